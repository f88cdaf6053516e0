"""The `add` lines of a score, with each run of constant points on one name merged into a table."""

from typing import NamedTuple

from treerules.engine.layout import Layout
from treerules.model.algebra.axes import Axis, RangeAxis, members
from treerules.model.algebra.formulas import DerivedTest
from treerules.model.conditions import iter_tests
from treerules.model.expressions import Add, Constant, Score

_MOST_MERGED = 100  # the work of merging grows with the square of this


class PointsTable(NamedTuple):
    """What is added for each cell of the axis."""

    axis: Axis
    points: list[float]

    def steps(self) -> tuple[list[float], list[float]]:
        """For a range of values: those at which the points change, and the points below, between and above them."""
        assert isinstance(self.axis, RangeAxis)
        changes = [cell for cell in range(2, self.axis.size) if self.points[cell] != self.points[cell - 1]]
        return [self.axis.starts[cell - 1] for cell in changes], [self.points[cell] for cell in (1, *changes)]


def score_terms(layout: Layout, score: Score) -> list[Add | PointsTable]:
    """Adding these in turn gives the score to the last bit: lines are merged only where their order cannot matter."""
    whole = score.name not in layout.model.tolerance.scales
    runs: list[tuple[str | None, list[Add]]] = []
    by_name: dict[str, list[Add]] = {}
    for add in score.adds:
        name = _sole_name(layout, add)
        if name is not None and 0 < len(by_name.get(name, ())) < _MOST_MERGED and (whole or runs[-1][0] == name):
            by_name[name].append(add)
        else:
            runs.append((name, [add]))
            by_name[name or ""] = runs[-1][1]
    return [term for name, adds in runs for term in (adds if name is None else _tables(layout, name, adds, whole))]


def _sole_name(layout: Layout, add: Add) -> str | None:
    if add.condition is None or not isinstance(add.amount, Constant):
        return None
    tests = list(iter_tests(layout.exact(add.condition)))
    if any(isinstance(test, DerivedTest) or test.name != tests[0].name for test in tests):
        return None
    return tests[0].name


def _tables(layout: Layout, name: str, adds: list[Add], whole: bool) -> list[Add | PointsTable]:
    conditions = [layout.exact(add.condition) for add in adds if add.condition]
    space = layout.space_of_one(name, conditions)
    (axis,) = space.axes
    tables: list[Add | PointsTable] = []
    points, taken = [0.0] * axis.size, 0
    for add, condition in zip(adds, conditions, strict=True):
        assert isinstance(add.amount, Constant)
        formula = space.formula(condition)
        cells = formula.bounds[0][1] if formula.bounds else axis.possible if formula.conjunctive else 0
        if cells & taken and not whole:
            tables.append(PointsTable(axis, points))
            points, taken = [0.0] * axis.size, 0
        taken |= cells
        for cell in members(cells):
            points[cell] += add.amount.value
    return [*tables, PointsTable(axis, points)]
