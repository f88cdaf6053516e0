"""Builds typed conditions from their syntax, within the limit on depth."""

from datetime import time
from typing import Any, Literal, assert_never

from treerules.language.declarations import members
from treerules.language.errors import shorten
from treerules.language.lark_parser import Branch
from treerules.language.limits import MAX_CONDITION_DEPTH
from treerules.language.literals import format_name, format_value
from treerules.language.scope import Scope
from treerules.language.usage import is_name, ungrouped
from treerules.model.conditions import (
    And,
    Between,
    Compare,
    CompareNames,
    Condition,
    InSet,
    IsMissing,
    Not,
    Or,
    TextMatch,
    TextOperator,
)
from treerules.model.schema import Input, InputType, NamedConstant, Value
from treerules.model.source import Span

# The types that the grammar gives to the nodes of a condition.
_ConditionKind = Literal["and", "or", "not", "compare", "between", "in_set", "text_match", "is_missing"]
_TEXT_OPERATORS: dict[str, TextOperator] = {"CONTAINS": "contains", "STARTS": "starts with", "ENDS": "ends with"}


def build_condition(scope: Scope, node: Any, depth: int = 0) -> Condition:
    node = ungrouped(node)
    kind: _ConditionKind = node.type
    children, span = node.children, scope.source.span(node)
    if depth == MAX_CONDITION_DEPTH and kind in ("and", "or", "not"):
        hint = f"'and', 'or' and 'not' may nest {MAX_CONDITION_DEPTH} deep. Split the rule."
        scope.source.fail(node, "This condition is nested too deeply.", hint)
    match kind:
        case "compare":
            return _compare(scope, node, span)
        case "and" | "or":
            parts = tuple([build_condition(scope, part, depth + 1) for part in children[::2]])
            return And(parts, span=span) if kind == "and" else Or(parts, span=span)
        case "not":
            return Not(build_condition(scope, children[1], depth + 1), span=span)
        case "is_missing":
            return IsMissing(scope.find(children[0]).name, children[2].type == "NOT", span=span)
        case "in_set":
            return _in_set(scope, node, span)
        case "between":
            item = scope.find(children[0])
            (low, first), (high, second) = (_value(scope, item, end) for end in children[2::2])
            scope.require_order(item, children[1])
            if isinstance(low, time) and isinstance(high, time) and low > high:
                name = shorten(format_name(item.name))
                hint = f"Across midnight, write: ({name} >= {format_value(low)} or {name} <= {format_value(high)})"
                scope.source.fail(node, "No time of day is in this range.", hint)
            return Between(item.name, low, high, span=span, constants=(first, second) if first or second else ())
        case "text_match":
            return _text_match(scope, node, span)
        case _:
            assert_never(kind)


def _compare(scope: Scope, node: Branch, span: Span) -> Compare | CompareNames:
    name, sign, right = node.children
    item, op = scope.find(name), sign.text.replace("==", "=")
    test: Compare | CompareNames
    if is_name(right) and not scope.constant(ungrouped(right)):
        test = CompareNames(item.name, op, scope.partner(item, ungrouped(right)).name, span=span)
    else:
        value, constant = _value(scope, item, ungrouped(right))
        test = Compare(item.name, op, value, span=span, constants=(constant,) if constant else ())
    if op not in ("=", "!="):
        scope.require_order(item, sign)
    return test


def _in_set(scope: Scope, node: Branch, span: Span) -> InSet:
    item, negated, listed = scope.find(node.children[0]), node.children[1].type == "NOT", node.children[-1]
    if listed.type == "set":
        values = [scope.literal(item, member) for member in members(scope.source, listed)]
        return InSet(item.name, tuple(values), negated, span=span)
    constant = scope.named_set(listed)
    return InSet(item.name, scope.members_for(item, constant, listed), negated, span=span, constants=(constant,))


def _text_match(scope: Scope, node: Branch, span: Span) -> TextMatch:
    item, word, right = scope.find(node.children[0]), node.children[1], node.children[-1]
    op = _TEXT_OPERATORS[word.type]
    if item.type is not InputType.TEXT:
        hint = f"Declare it as text on line {item.span.line}." if scope.declared and item.span else ""
        scope.source.fail(word, f"'{op}' works on text, but the type of {shorten(item.name)!r} is {item.type}.", hint)
    value, constant = _value(scope, item, right, blank=True)
    if not value:
        scope.source.fail(right, "All text holds the empty text.", "Test for any text with 'is not missing'.")
    return TextMatch(item.name, op, str(value), span=span, constants=(constant,) if constant else ())


def _value(scope: Scope, item: Input, node: Any, blank: bool = False) -> tuple[Value, NamedConstant | None]:
    """A literal, or the value of a constant with that constant."""
    if node.type != "NAME":
        return scope.literal(item, node, blank), None
    constant = scope.constant(node) or scope.refuse_word(node, item)
    if isinstance(constant.value, tuple):
        scope.source.fail(node, f"{shorten(constant.name)!r} is a set.", "Test it with 'in' or 'not in'.")
    return scope.checked(item, node, constant.value, blank), constant
