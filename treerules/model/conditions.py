"""The IF part of a rule. A test's `name` is that of an input, a `let` or a score.

Every dispatch on a kind of node ends in `assert_never`, so the type check lists the places that a new kind must reach.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time
from typing import Literal, NamedTuple, assert_never

from treerules.model.schema import NamedConstant, Value
from treerules.model.source import Node
from treerules.model.values import fold

Comparator = Literal["<", "<=", ">", ">=", "=", "!="]
TextOperator = Literal["contains", "starts with", "ends with"]
OPPOSITE: dict[Comparator, Comparator] = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "!=", "!=": "="}
# With its two sides swapped.
MIRRORED: dict[Comparator, Comparator] = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}


@dataclass(frozen=True)
class LiteralTest(Node):
    """`constants` has, for each operand in turn, the name under which the text gave it.

    A name is written back only while its value is still the operand's, so `replace` may change operands freely.
    """

    constants: tuple[NamedConstant | None, ...] = field(default=(), compare=False, repr=False, kw_only=True)

    def constant(self, position: int, operand: Value | tuple[Value, ...]) -> NamedConstant | None:
        """The constant that stands for this operand."""
        constant = self.constants[position] if self.constants else None
        return (
            constant
            if constant and (constant.value == operand or _moments(constant.value) == _moments(operand))
            else None
        )


def _moments(operand: Value | tuple[Value, ...]) -> list[Value]:
    """A date that was written for a datetime input became its midnight."""
    values = operand if isinstance(operand, tuple) else (operand,)
    return [datetime.combine(value, time()) if type(value) is date else value for value in values]


@dataclass(frozen=True)
class Compare(LiteralTest):
    name: str
    op: Comparator
    value: Value


@dataclass(frozen=True)
class Between(LiteralTest):
    """Both ends are included."""

    name: str
    low: Value
    high: Value


@dataclass(frozen=True)
class InSet(LiteralTest):
    name: str
    values: tuple[Value, ...]
    negated: bool = False


@dataclass(frozen=True)
class IsMissing(Node):
    name: str
    negated: bool = False


@dataclass(frozen=True)
class CompareNames(Node):
    """Two names of one type. Unknown if either is missing."""

    name: str
    op: Comparator
    other: str


@dataclass(frozen=True)
class TextMatch(LiteralTest):
    """Looks for plain text in a `text` input."""

    name: str
    op: TextOperator
    value: str

    @property
    def needle(self) -> str:
        """What to look for in the input's folded value. Outer spaces count here, as in `contains " ltd"`."""
        return fold(f"|{self.value}|")[1:-1]


@dataclass(frozen=True)
class And(Node):
    parts: tuple[Condition, ...]


@dataclass(frozen=True)
class Or(Node):
    parts: tuple[Condition, ...]


@dataclass(frozen=True)
class Not(Node):
    part: Condition


ValueTest = Compare | Between | InSet | IsMissing  # these cut one name's values into ranges and lists
Test = ValueTest | CompareNames | TextMatch
Condition = Test | And | Or | Not


class Among(NamedTuple):
    """The value is present and is one of `values` or, if `negated`, none of them."""

    values: tuple[Value, ...]
    negated: bool


class Bounded(NamedTuple):
    """The value passes each comparison, made with `<`, `<=`, `>` or `>=`."""

    bounds: tuple[tuple[Comparator, Value], ...]


def constraint(test: ValueTest) -> Among | Bounded | IsMissing:
    """What a test asks of its value, however it is written. Code that does not print tests can work on this alone."""
    if isinstance(test, Compare):
        if test.op in ("=", "!="):
            return Among((test.value,), test.op == "!=")
        return Bounded(((test.op, test.value),))
    if isinstance(test, Between):
        return Bounded(((">=", test.low), ("<=", test.high)))
    if isinstance(test, InSet):
        return Among(test.values, test.negated)
    if isinstance(test, IsMissing):
        return test
    assert_never(test)


def all_of(parts: Sequence[Condition]) -> Condition:
    """The conjunction of one or more conditions."""
    return parts[0] if len(parts) == 1 else And(tuple(parts))


def conjuncts(condition: Condition) -> tuple[Condition, ...]:
    """The parts that must all hold: the inverse of `all_of`."""
    return condition.parts if isinstance(condition, And) else (condition,)


def iter_tests(condition: Condition) -> Iterator[Test]:
    """Every test in the condition, from left to right."""
    pending = [condition]
    while pending:
        node = pending.pop()
        if isinstance(node, And | Or):
            pending.extend(reversed(node.parts))
        elif isinstance(node, Not):
            pending.append(node.part)
        else:
            yield node


def tested_names(test: Test) -> tuple[str, ...]:
    return (test.name, test.other) if isinstance(test, CompareNames) else (test.name,)


def names_in(condition: Condition) -> Iterator[str]:
    """The names that its tests are about, from left to right, with repeats."""
    return (name for test in iter_tests(condition) for name in tested_names(test))


def spread(compared: Iterable[tuple[str, str]], pass_on: Callable[[str, str], bool]) -> None:
    """Calls `pass_on(one, other)` on names that are compared, both ways, and goes on from `other` if it learned any."""
    partners: dict[str, list[str]] = {}
    for left, right in compared:
        partners.setdefault(left, []).append(right)
        partners.setdefault(right, []).append(left)
    pending = list(partners)
    while pending:
        known = pending.pop()
        pending += [name for name in partners[known] if pass_on(known, name)]


def literals(test: Test) -> tuple[Value, ...]:
    """The whole values that the test compares its name with."""
    if isinstance(test, Compare):
        return (test.value,)
    if isinstance(test, Between):
        return (test.low, test.high)
    if isinstance(test, InSet):
        return test.values
    if isinstance(test, IsMissing | CompareNames | TextMatch):
        return ()
    assert_never(test)


def count_conditions(condition: Condition) -> int:
    """A comparison, set test or missing test is 1; `between` is 2."""
    return sum(2 if isinstance(test, Between) else 1 for test in iter_tests(condition))
