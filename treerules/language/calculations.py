"""Builds `let`s, scores and computed outcomes from their syntax, within the limits on their size."""

import re
from collections.abc import Callable
from typing import Any, Literal, assert_never, cast, get_args

from treerules.language.declarations import separate_values, suggest
from treerules.language.errors import shorten
from treerules.language.lark_parser import Branch, Token
from treerules.language.limits import MAX_EXPRESSION_DEPTH, MAX_EXPRESSION_TERMS, MAX_ROUNDING_DIGITS
from treerules.language.literals import read_name, read_text, read_value
from treerules.language.logic import build_condition
from treerules.language.mistakes import CLOCK_HINT, CLOCK_WORDS
from treerules.language.scope import Scope
from treerules.language.usage import add_condition, is_name, ungrouped
from treerules.model.conditions import iter_tests, tested_names
from treerules.model.errors import did_you_mean
from treerules.model.expressions import (
    CALENDAR_FUNCTIONS,
    Add,
    Arithmetic,
    Call,
    Computed,
    Constant,
    Derived,
    Expression,
    Function,
    Let,
    Negate,
    Passed,
    Reference,
    Score,
)
from treerules.model.phrases import series
from treerules.model.schema import InputType

Origin = Callable[[Branch], dict[str, Any]]  # a statement's span and comments

# The types that the grammar gives to the nodes of an expression.
_ExpressionKind = Literal["arithmetic", "negate", "call", "NUMBER", "negative", "NAME", "STRING"]
FUNCTION_NAMES: tuple[Function, ...] = get_args(Function)
# The least and most arguments, and an example. Any other function takes one.
_FORMS: dict[str, tuple[int, int, str]] = {
    "min": (2, MAX_EXPRESSION_TERMS, "amount, 500"),
    "max": (2, MAX_EXPRESSION_TERMS, "amount, 0"),
    "abs": (1, 1, "balance"),
    "round": (1, 2, "amount, 2"),
    "days_between": (2, 2, "opened, closed"),
}
_OTHER_FUNCTION_NAMES = {"least": "min", "greatest": "max", "datediff": "days_between", "days": "days_between"}
_TEXT_HINT = "Only an output can pass on text, and only that of a category input. Other text needs double quotes."
_BAND = re.compile(r"\d+(-\d+)+")  # such as 18-25


class Calculations:
    """Builds the calculations of one file. Each may use what is complete above it."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._source = scope.source
        self._sizes: dict[str, tuple[int, int]] = {}  # depth and terms, with other `let`s written out
        self._depth = self._terms = 0

    def build(self, statements: list[Branch], origin: Origin) -> tuple[Derived, ...]:
        """From the `let`, `score` and `add` lines, in order. A score is complete at its last line."""
        names = [read_name(self._source, node.children[3 if node.type == "add" else 1]) for node in statements]
        last = dict(zip(names, statements, strict=True))
        self._scope.pending = {name for name, node in zip(names, statements, strict=True) if node.type != "add"}
        scores: dict[str, tuple[Branch, list[Add]]] = {}
        built: list[Derived] = []
        for name, node in zip(names, statements, strict=True):
            self._depth, self._terms = self._sizes.get(name, (0, 0))
            if node.type == "let":
                built.append(Let(name, self._expression(node.children[3], 0), **origin(node)))
            elif node.type == "score":
                scores[name] = (node, [])
            elif name in scores:
                scores[name][1].append(self._add(node, origin))
            else:
                hint = did_you_mean(shorten(name), scores) or f"Start it above: score {shorten(name)} starts at 0"
                self._source.fail(node.children[3], f"{shorten(name)!r} is not a score.", hint)
            self._sizes[name] = (self._depth, self._terms)
            if name in scores and node is last[name]:
                first, adds = scores[name]
                built.append(Score(name, self._start(first.children[-1]), tuple(adds), **origin(first)))
            if node.type == "let" or node is last[name]:
                self._scope.add_let(name)
        return tuple(built)

    def output(self, node: Any) -> Computed:
        """A calculation, or the name of a category."""
        if is_name(node) and self._scope.knows(ungrouped(node)):
            item, span = self._scope.find(ungrouped(node)), self._source.span(node)
            if item.type in (InputType.CATEGORY, InputType.ORDERED):
                self._scope.require_text(item, node)
                return Passed(Reference(item.name, span=span), span=span)
        return self.computed(node)

    def computed(self, node: Any) -> Computed:
        """An outcome or output that is a number."""
        if is_name(node) and not self._scope.knows(ungrouped(node)):
            self._scope.refuse_word(ungrouped(node))
        if _BAND.fullmatch(self._source.text, node.start, node.end):
            hint = "Put a label in double quotes, or spaces around the minus sign."
            self._source.fail(node, "This could be a label or a subtraction.", hint)
        self._depth = self._terms = 0
        return Computed(self._expression(node, 0), span=self._source.span(node))

    def _start(self, node: Any) -> float:
        value = read_value(self._source, node)
        if not isinstance(value, float):
            self._source.fail(node, "A score starts at a number.", "Write, for example, 'starts at 0'.")
        return value

    def _add(self, statement: Branch, origin: Origin) -> Add:
        amount = self._expression(statement.children[1], 0)
        tested = add_condition(statement)
        condition = build_condition(self._scope, tested) if tested else None
        for test in iter_tests(condition) if condition else ():
            for name in self._sizes.keys() & tested_names(test):
                self._add_size(tested, self._sizes[name][0] + 1, self._sizes[name][1])
        word, text = statement.children[-2:]
        reason = read_text(self._source, text) if word.type == "BECAUSE" else None
        return Add(amount, condition, reason, **origin(statement))

    def _expression(self, node: Any, depth: int) -> Expression:
        node = ungrouped(node)
        span = self._source.span(node)
        self._add_size(node, depth, 0)
        kind: _ExpressionKind = node.type
        match kind:
            case "arithmetic":
                left, right = (self._expression(side, depth + 1) for side in node.children[::2])
                return Arithmetic(node.children[1].text, left, right, span=span)
            case "negate":
                return Negate(self._expression(node.children[1], depth + 1), span=span)
            case "call":
                return self._call(node, depth)
            case "NUMBER" | "negative":
                self._add_size(node, depth, 1)
                return Constant(cast(float, read_value(self._source, node)), span=span)
            case "NAME" | "STRING":
                return Reference(self._number_name(node, depth), span=span)
            case _:
                assert_never(kind)

    def _number_name(self, node: Token, depth: int) -> str:
        item = self._scope.find(node)
        if item.type is not InputType.NUMBER:
            message = f"A calculation works on numbers, but the type of {shorten(item.name)!r} is {item.type}."
            dated = item.type in CALENDAR_FUNCTIONS["days_between"]
            self._source.fail(node, message, "Count days with days_between(first, last)." if dated else _TEXT_HINT)
        below, terms = self._sizes.get(item.name, (-1, 1))
        self._add_size(node, depth + below + 1, max(terms, 1))
        return item.name

    def _call(self, node: Branch, depth: int) -> Call:
        function, given = self._function(node.children[0]), separate_values(self._source, node.children[2:-1:2])
        least, most, example = _FORMS.get(function, (1, 1, "opened"))
        if not least <= len(given) <= most:
            wanted = "two values or more" if most > 2 else series(dict.fromkeys(map(str, (least, most))), "or")
            message = f"'{function}' takes {wanted}{'' if most > 2 else ' value' + 's' * (most > 1)}, not {len(given)}."
            self._source.fail(node, message, f"Write it as in {function}({example}).")
        if function in CALENDAR_FUNCTIONS:
            arguments: list[Expression] = [self._moment(function, ungrouped(argument), depth) for argument in given]
        else:
            arguments = [self._expression(argument, depth + 1) for argument in given]
        if function == "round" and given[1:]:
            digits = arguments[1].value if isinstance(arguments[1], Constant) else None
            if digits not in range(-MAX_ROUNDING_DIGITS, MAX_ROUNDING_DIGITS + 1):
                hint = f"Write a whole number from -{MAX_ROUNDING_DIGITS} to {MAX_ROUNDING_DIGITS}: round(amount, 2)."
                self._source.fail(given[1], "This is no number of digits.", hint)
        return Call(function, tuple(arguments), span=self._source.span(node))

    def _function(self, token: Token) -> Function:
        word = token.text.lower()
        if word in CLOCK_WORDS:
            self._source.fail(token, f"There is no {word}().", CLOCK_HINT)
        if word not in FUNCTION_NAMES:
            hint = suggest(_OTHER_FUNCTION_NAMES.get(word, word), FUNCTION_NAMES, "functions")
            self._source.fail(token, f"Unknown function {shorten(token.text)!r}.", hint)
        return word

    def _moment(self, function: str, node: Any, depth: int) -> Reference:
        types = CALENDAR_FUNCTIONS[function]
        if node.type == "call":
            self._function(node.children[0])
        item = self._scope.find(node) if node.type in ("NAME", "STRING") else None
        if item is None or item.type not in types:
            hint = f"The type of {shorten(item.name)!r} is {item.type}." if item else ""
            self._source.fail(node, f"'{function}' takes the name of a {series(types, 'or')} input.", hint)
        self._add_size(node, depth + 1, 1)
        return Reference(item.name, span=self._source.span(node))

    def _add_size(self, node: Any, depth: int, terms: int) -> None:
        self._depth = max(self._depth, depth)
        self._terms += terms
        if self._depth > MAX_EXPRESSION_DEPTH or self._terms > MAX_EXPRESSION_TERMS:
            hint = (
                f"With the 'let's that it uses, it may be {MAX_EXPRESSION_DEPTH} steps deep and have "
                f"{MAX_EXPRESSION_TERMS:,} terms. Group a long sum in parentheses, or compute it beforehand."
            )
            self._source.fail(node, "This calculation is too long.", hint)
