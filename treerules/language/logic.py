"""Builds typed conditions and `let` expressions from their syntax, within the limits on depth."""

from typing import Any, Literal, assert_never

from treerules.language.errors import shorten
from treerules.language.lark_parser import Branch
from treerules.language.limits import MAX_CONDITION_DEPTH, MAX_EXPRESSION_DEPTH, MAX_EXPRESSION_TERMS
from treerules.language.literals import read_name, read_value
from treerules.language.scope import Scope, literal_nodes
from treerules.model.conditions import And, Between, Compare, Condition, InSet, IsMissing, Not, Or
from treerules.model.expressions import Arithmetic, Constant, Expression, Let, Negate, Reference
from treerules.model.schema import InputType

# The types that the grammar gives to the nodes of a condition and of an expression.
_ConditionKind = Literal["and", "or", "not", "compare", "between", "in_set", "is_missing"]
_ExpressionKind = Literal["arithmetic", "negate", "NUMBER", "negative", "NAME"]


def _ungrouped(node: Any) -> Any:
    while node.type == "group":
        node = node.children[1]
    return node


def build_condition(scope: Scope, node: Any, depth: int = 0) -> Condition:
    node = _ungrouped(node)
    kind: _ConditionKind = node.type
    children, span = node.children, scope.source.span(node)
    if depth == MAX_CONDITION_DEPTH and kind in ("and", "or", "not"):
        hint = f"'and', 'or' and 'not' may nest {MAX_CONDITION_DEPTH} deep. Split the rule."
        scope.source.fail(node, "This condition is nested too deeply.", hint)
    match kind:
        case "and" | "or":
            parts = tuple([build_condition(scope, part, depth + 1) for part in children[::2]])
            return And(parts, span=span) if kind == "and" else Or(parts, span=span)
        case "not":
            return Not(build_condition(scope, children[1], depth + 1), span=span)
        case "is_missing":
            return IsMissing(scope.find(children[0]).name, children[2].type == "NOT", span=span)
        case "in_set" | "between" | "compare":
            item = scope.find(children[0])
            values = [scope.literal(item, value) for value in literal_nodes(scope.source, node)]
            if kind == "in_set":
                return InSet(item.name, tuple(values), children[1].type == "NOT", span=span)
            op = children[1].text.replace("==", "=")
            if op not in ("=", "!="):
                scope.require_order(item, children[1])
            if kind == "between":
                return Between(item.name, values[0], values[1], span=span)
            return Compare(item.name, op, values[0], span=span)
        case _:
            assert_never(kind)


class LetBuilder:
    """Builds the `let`s of one file, in order."""

    def __init__(self, scope: Scope, statements: list[Branch]) -> None:
        self._scope = scope
        self._source = scope.source
        self._names = {read_name(scope.source, statement.children[1]) for statement in statements}
        self._sizes: dict[str, tuple[int, int]] = {}  # depth and terms, with other `let`s written out
        self._depth = self._terms = 0

    def build(self, statement: Branch, **origin: Any) -> Let:
        _, token, _, body = statement.children
        name = read_name(self._source, token)
        self._depth = self._terms = 0
        expression = self._expression(body, 0)
        self._sizes[name] = (self._depth + 1, self._terms)
        self._scope.add_let(name)
        return Let(name, expression, **origin)

    def _expression(self, node: Any, depth: int) -> Expression:
        node = _ungrouped(node)
        span = self._source.span(node)
        self._add_size(node, depth, 0)
        kind: _ExpressionKind = node.type
        match kind:
            case "arithmetic":
                left, right = (self._expression(side, depth + 1) for side in node.children[::2])
                return Arithmetic(node.children[1].text, left, right, span=span)
            case "negate":
                return Negate(self._expression(node.children[1], depth + 1), span=span)
            case "NUMBER" | "negative":
                self._add_size(node, depth, 1)
                return Constant(read_value(self._source, node), span=span)  # type: ignore[arg-type]
            case "NAME":
                return Reference(self._referenced_name(node, depth), span=span)
            case _:
                assert_never(kind)

    def _referenced_name(self, node: Any, depth: int) -> str:
        name = read_name(self._source, node)
        if name in self._names and name not in self._sizes:
            hint = "A 'let' can use inputs and the 'let's above it."
            self._source.fail(node, f"{shorten(name)!r} is used before it is defined.", hint)
        item = self._scope.find(node)
        if item.type is not InputType.NUMBER:
            self._source.fail(node, f"'let' works on numbers, but the type of {shorten(name)!r} is {item.type}.")
        below, terms = self._sizes.get(name, (0, 1))
        self._add_size(node, depth + below, terms)
        return name

    def _add_size(self, node: Any, depth: int, terms: int) -> None:
        self._depth = max(self._depth, depth)
        self._terms += terms
        if self._depth > MAX_EXPRESSION_DEPTH or self._terms > MAX_EXPRESSION_TERMS:
            hint = (
                f"With the 'let's that it uses, it may be {MAX_EXPRESSION_DEPTH} steps deep and have "
                f"{MAX_EXPRESSION_TERMS:,} terms. Group a long sum in parentheses, or compute it beforehand."
            )
            self._source.fail(node, "This calculation is too long.", hint)
