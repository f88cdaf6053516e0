"""The IF part of a rule. A test's `name` is that of an input or of a `let`.

Every dispatch on a kind of node ends in `assert_never`, so the type check lists the places that a new kind must reach.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, assert_never

from treerules.model.schema import Value
from treerules.model.source import Node

Comparator = Literal["<", "<=", ">", ">=", "=", "!="]


@dataclass(frozen=True)
class Compare(Node):
    name: str
    op: Comparator
    value: Value


@dataclass(frozen=True)
class Between(Node):
    """Both ends are included."""

    name: str
    low: Value
    high: Value


@dataclass(frozen=True)
class InSet(Node):
    name: str
    values: tuple[Value, ...]
    negated: bool = False


@dataclass(frozen=True)
class IsMissing(Node):
    name: str
    negated: bool = False


@dataclass(frozen=True)
class And(Node):
    parts: tuple[Condition, ...]


@dataclass(frozen=True)
class Or(Node):
    parts: tuple[Condition, ...]


@dataclass(frozen=True)
class Not(Node):
    part: Condition


Test = Compare | Between | InSet | IsMissing
Condition = Test | And | Or | Not


class Among(NamedTuple):
    """The value is present and is one of `values` or, if `negated`, none of them."""

    values: tuple[Value, ...]
    negated: bool


class Bounded(NamedTuple):
    """The value passes each comparison, made with `<`, `<=`, `>` or `>=`."""

    bounds: tuple[tuple[Comparator, Value], ...]


def constraint(test: Test) -> Among | Bounded | IsMissing:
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


def literals(test: Test) -> tuple[Value, ...]:
    if isinstance(test, Compare):
        return (test.value,)
    if isinstance(test, Between):
        return (test.low, test.high)
    if isinstance(test, InSet):
        return test.values
    if isinstance(test, IsMissing):
        return ()
    assert_never(test)


def count_conditions(condition: Condition) -> int:
    """A comparison, set test or missing test is 1; `between` is 2."""
    return sum(2 if isinstance(test, Between) else 1 for test in iter_tests(condition))
