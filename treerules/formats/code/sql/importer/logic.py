"""Conditions of which only "true or not" matters, as in a WHEN. None has a `Not` but directly around a text match."""

from collections.abc import Iterable
from typing import TypeGuard

from treerules.formats.lowering import NEVER, negated_match, without_not
from treerules.model.conditions import (
    And,
    Compare,
    Condition,
    InSet,
    IsMissing,
    Not,
    Or,
    conjuncts,
    iter_tests,
    names_in,
    tested_names,
)

ALWAYS = And(())


def blank(name: str) -> Condition:
    """SQL's `= ''`. Rules cannot tell that from NULL, so it must vanish beside an `is missing`."""
    return InSet(name, ("",))


def has_blank(condition: Condition) -> bool:
    return any(test == blank(test.name) for test in iter_tests(condition))


def every(conditions: Iterable[Condition]) -> Condition:
    parts = list(dict.fromkeys(part for condition in conditions for part in conjuncts(condition)))
    # A true test has a value, so beside it `is missing` is false and `is not missing` says nothing.
    tests = [p for p in parts if not isinstance(p, And | Or | IsMissing) and not has_blank(p)]
    valued = {name for part in tests for name in names_in(part)}
    present = valued | {part.name for part in parts if isinstance(part, IsMissing) and part.negated}
    equal = {part.name: part.value for part in parts if isinstance(part, Compare) and part.op == "="}
    kept: list[Condition] = []
    for part in parts:
        left = some(p for p in _alternatives(part) if not (_asks_missing(p) and p.name in present))
        if left == NEVER:
            return NEVER
        known = isinstance(left, IsMissing) and left.negated and left.name in valued
        other = isinstance(left, Compare) and left.op == "!=" and equal.get(left.name, left.value) != left.value
        kept += () if known or other else conjuncts(left)
    return kept[0] if len(kept) == 1 else And(tuple(kept))


def some(conditions: Iterable[Condition]) -> Condition:
    parts = [part for condition in conditions for part in _alternatives(condition)]
    if len(parts) == 1:
        return parts[0]
    parts = list(dict.fromkeys(parts))
    missing = {part.name for part in parts if _asks_missing(part)}
    if ALWAYS in parts or any(IsMissing(name, negated=True) in parts for name in missing):
        return ALWAYS
    parts = [part for part in parts if not any(blank(name) in conjuncts(part) for name in missing)]
    return parts[0] if len(parts) == 1 else Or(tuple(parts))


def not_true(condition: Condition) -> Condition:
    """True where the condition is false or unknown."""
    if isinstance(condition, And | Or):
        return (some if isinstance(condition, And) else every)(map(not_true, condition.parts))
    if isinstance(condition, IsMissing):
        return without_not(condition, negate=True)
    test = negated_match(condition) if isinstance(condition, Not) else condition
    if test == blank(test.name):
        return some([IsMissing(test.name, negated=True), test])
    return some([without_not(condition, negate=True), *map(IsMissing, tested_names(test))])


def _asks_missing(condition: Condition) -> TypeGuard[IsMissing]:
    return isinstance(condition, IsMissing) and not condition.negated


def _alternatives(condition: Condition) -> tuple[Condition, ...]:
    return condition.parts if isinstance(condition, Or) else (condition,)
