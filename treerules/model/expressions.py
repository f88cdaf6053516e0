"""Derived numbers: `let`s, scores, and computed outcomes and outputs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, assert_never

from treerules.model.conditions import Condition, names_in
from treerules.model.schema import InputType, Outcome
from treerules.model.source import Node

Function = Literal["min", "max", "abs", "round", "days_between", "year", "month", "weekday", "hour"]
_DAYS = (InputType.DATE, InputType.DATETIME)
# The input types that each of these takes. All other functions take numbers.
CALENDAR_FUNCTIONS: dict[str, tuple[InputType, ...]] = {
    "days_between": _DAYS,
    "year": _DAYS,
    "month": _DAYS,
    "weekday": _DAYS,
    "hour": (InputType.DATETIME, InputType.TIME),
}


@dataclass(frozen=True)
class Constant(Node):
    value: float


@dataclass(frozen=True)
class Reference(Node):
    """A number input, or an earlier `let` or score. Within a calendar function, a date or time input."""

    name: str


@dataclass(frozen=True)
class Negate(Node):
    operand: Expression


@dataclass(frozen=True)
class Arithmetic(Node):
    op: Literal["+", "-", "*", "/"]
    left: Expression
    right: Expression


@dataclass(frozen=True)
class Call(Node):
    """Missing if any argument is.

    `min` and `max` have two arguments or more. The second of `round`, which may be left out, is a whole `Constant`.
    Each argument of a calendar function is a `Reference` to an input.
    """

    function: Function
    arguments: tuple[Expression, ...]

    @property
    def digits(self) -> int:
        """Of `round`: how many stay after the point."""
        given = self.arguments[1:]
        return int(given[0].value) if given and isinstance(given[0], Constant) else 0


Expression = Constant | Reference | Negate | Arithmetic | Call


def precedence(expression: Expression) -> int:
    """How tightly it binds when written out: higher needs parentheses less often."""
    if isinstance(expression, Arithmetic):
        return 1 if expression.op in "+-" else 2
    if isinstance(expression, Constant | Reference | Negate | Call):
        return 3
    assert_never(expression)


@dataclass(frozen=True)
class Let(Node):
    name: str
    expression: Expression


@dataclass(frozen=True)
class Add(Node):
    """Adds nothing unless its condition is true, or absent, and its amount is present."""

    amount: Expression
    condition: Condition | None = None
    reason: str | None = None


@dataclass(frozen=True)
class Score(Node):
    """Its start, plus each of `adds` in turn."""

    name: str
    start: float
    adds: tuple[Add, ...] = ()


Derived = Let | Score


@dataclass(frozen=True)
class Computed(Node):
    """An outcome or output that is calculated for each record. It may come out missing."""

    expression: Expression


@dataclass(frozen=True)
class Passed(Computed):
    """An output that is the text of a category input, as the rules read it."""

    expression: Reference


Given = Outcome | Computed
Outputs = tuple[tuple[str, Given], ...]


def operands(expression: Expression) -> tuple[Expression, ...]:
    """The expressions directly inside this one, from left to right."""
    if isinstance(expression, Constant | Reference):
        return ()
    if isinstance(expression, Negate):
        return (expression.operand,)
    if isinstance(expression, Arithmetic):
        return expression.left, expression.right
    if isinstance(expression, Call):
        return expression.arguments
    assert_never(expression)


def iter_nodes(expression: Expression) -> Iterator[Expression]:
    """The expression and all that it holds, from right to left."""
    pending = [expression]
    while pending:
        yield (node := pending.pop())
        pending += operands(node)


def iter_references(expression: Expression) -> Iterator[Reference]:
    """Every name in the expression, from left to right."""
    return reversed([node for node in iter_nodes(expression) if isinstance(node, Reference)])


def names_used(derived: Derived | Computed) -> Iterator[str]:
    """The names that its value is made from directly, in the order of its text, with repeats."""
    if not isinstance(derived, Score):
        yield from (reference.name for reference in iter_references(derived.expression))
        return
    for add in derived.adds:
        yield from (reference.name for reference in iter_references(add.amount))
        if add.condition:
            yield from names_in(add.condition)
