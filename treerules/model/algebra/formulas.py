"""Sets of records, as formulas over the cells of `axes`.

A condition has three truth values, but "the records on which it is true" is an ordinary set, because the
missing value is a cell like any other. So formulas have two truth values and need no `not`. A formula is
never larger than its condition: `or` is not multiplied out.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import NamedTuple

from treerules.model.algebra.axes import Axis, ListAxis, make_axis
from treerules.model.conditions import And, CompareNames, Condition, Not, Or, Test, TextMatch, ValueTest, iter_tests
from treerules.model.rules import RuleModel
from treerules.model.schema import Input, InputType

Bound = tuple[int, int]  # the position of an axis, and a set of its cells
Box = dict[int, int]  # the cells allowed on each axis that is restricted
# These tests cut no single name's values, so each is a boolean axis of its own, with a cell for each truth value.
DerivedTest = CompareNames | TextMatch
TRUTH_CELLS = {None: 0, False: 1, True: 2}


class Formula(NamedTuple):
    """True if all (`conjunctive`) or else any of its bounds and parts hold.

    An axis has at most one bound, and parts are of the other kind. A conjunction without parts is a box.
    """

    conjunctive: bool
    bounds: tuple[Bound, ...] = ()
    parts: tuple[Formula, ...] = ()

    def holds(self, point: Sequence[int]) -> bool:
        """`point` has, for each axis, the mask of one cell."""
        conjunctive, bounds, parts = self
        for axis, cells in bounds:
            if (not cells & point[axis]) is conjunctive:
                return not conjunctive
        for part in parts:
            if part.holds(point) is not conjunctive:
                return not conjunctive
        return conjunctive

    def all_bounds(self) -> Iterator[Bound]:
        """Its own, and those of its parts."""
        yield from self.bounds
        for part in self.parts:
            yield from part.all_bounds()

    def axes(self) -> Iterator[int]:
        """The axes that it restricts, with repeats."""
        return (axis for axis, _ in self.all_bounds())


ALWAYS = Formula(True)
NEVER = Formula(False)


class Space:
    """The axes that formulas refer to by position: those given, then one for each of the `derived` tests."""

    def __init__(self, axes: Iterable[Axis], derived: Iterable[DerivedTest] = ()) -> None:
        self.axes = list(axes)
        self.positions = {axis.input.name: position for position, axis in enumerate(self.axes)}
        self.derived = {test: position for position, test in enumerate(derived, len(self.axes))}
        self.axes += [truth_axis() for _ in self.derived]
        self.possible = [axis.possible for axis in self.axes]

    def formula(self, condition: Condition, truth: bool = True) -> Formula:
        """The records on which the condition is true, or false. Where it is unknown, neither formula holds."""
        if isinstance(condition, Not):
            return self.formula(condition.part, not truth)
        if isinstance(condition, And | Or):
            parts = [self.formula(part, truth) for part in condition.parts]
            return self.join(isinstance(condition, And) == truth, parts)
        return self.within(*self.bound(condition, truth))

    def bound(self, test: Test, truth: bool) -> Bound:
        if isinstance(test, DerivedTest):
            return self.derived[test], 1 << TRUTH_CELLS[truth]
        position = self.positions[test.name]
        return position, self.axes[position].where(test, truth)

    def within(self, axis: int, cells: int) -> Formula:
        cells &= self.possible[axis]
        if cells == self.possible[axis]:
            return ALWAYS
        return Formula(True, ((axis, cells),)) if cells else NEVER

    def all_of(self, *formulas: Formula) -> Formula:
        return self.join(True, formulas)

    def any_of(self, *formulas: Formula) -> Formula:
        return self.join(False, formulas)

    def complement(self, formula: Formula) -> Formula:
        """All other records. Unlike `not`, this takes in those on which the condition is unknown."""
        bounds = tuple((axis, self.possible[axis] ^ cells) for axis, cells in formula.bounds)
        single = len(bounds) == 1 and not formula.parts
        return Formula(single or not formula.conjunctive, bounds, tuple(map(self.complement, formula.parts)))

    def join(self, conjunctive: bool, formulas: Iterable[Formula]) -> Formula:
        """The intersection or the union, with the bounds on each axis merged into one."""
        settled = NEVER if conjunctive else ALWAYS
        bounds: dict[int, int] = {}
        parts: dict[Formula, None] = {}
        for formula in formulas:
            if formula.conjunctive is conjunctive or (len(formula.bounds) == 1 and not formula.parts):
                for axis, cells in formula.bounds:
                    if axis in bounds:
                        cells = cells & bounds[axis] if conjunctive else cells | bounds[axis]
                        if cells == (0 if conjunctive else self.possible[axis]):
                            return settled
                    bounds[axis] = cells
                if formula.parts:
                    parts.update(dict.fromkeys(formula.parts))
            elif formula == settled:
                return settled
            else:
                parts[formula] = None
        if len(parts) == 1 and not bounds:
            return next(iter(parts))
        return Formula(conjunctive or (len(bounds) == 1 and not parts), tuple(sorted(bounds.items())), tuple(parts))

    def hull(self, formula: Formula) -> Box:
        """A box that contains the formula, as the cells of each axis that it restricts."""
        if formula.conjunctive:
            return reduce(intersection, map(self.hull, formula.parts), dict(formula.bounds))
        first, *others = [{axis: cells} for axis, cells in formula.bounds] + [*map(self.hull, formula.parts)] or [{}]
        for other in others:
            first = {axis: cells | other[axis] for axis, cells in first.items() if axis in other}
        return first


def intersection(box: Box, other: Box) -> Box:
    """The box of the records that are in both. It is empty if an axis is left with no cell."""
    return box | {axis: cells & box.get(axis, cells) for axis, cells in other.items()}


def truth_axis() -> Axis:
    return ListAxis(Input("", InputType.BOOLEAN))


def group_tests(conditions: Iterable[Condition]) -> dict[str, list[ValueTest]]:
    """The tests that cut each name's values."""
    found: dict[str, list[ValueTest]] = {}
    for condition in conditions:
        for test in iter_tests(condition):
            if not isinstance(test, DerivedTest):
                found.setdefault(test.name, []).append(test)
    return found


def derived_tests(conditions: Iterable[Condition]) -> list[DerivedTest]:
    """Each only once."""
    tests = (test for condition in conditions for test in iter_tests(condition))
    return list(dict.fromkeys(test for test in tests if isinstance(test, DerivedTest)))


def space_of(model: RuleModel) -> Space:
    """An axis for each used input, each used `let` or score, and each derived test, in this order.

    They are cut by the tests of all rules and `add` lines. The axes are independent, so a `let` may be any number or
    missing whatever its inputs are.
    """
    tests = group_tests(model.used_conditions)
    items = (*model.used_inputs, *(Input(let.name, InputType.NUMBER) for let in model.used_lets))
    return Space((make_axis(item, tests.get(item.name, ())) for item in items), derived_tests(model.used_conditions))
