"""How the classes are spread around a rule's thresholds."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from functools import cache, partial
from itertools import pairwise
from typing import Any, NamedTuple, assert_never

import numpy as np
from numpy.typing import NDArray

from treerules.analysis.evaluate.metrics import sum_by_pair
from treerules.data.columns import Column
from treerules.data.convert import missing_mask, stored, stored_moment
from treerules.engine.table.masks import condition_mask
from treerules.model.conditions import (
    OPPOSITE,
    And,
    Between,
    Bounded,
    Comparator,
    Compare,
    CompareNames,
    Condition,
    InSet,
    IsMissing,
    Not,
    Or,
    Test,
    TextMatch,
    constraint,
)
from treerules.model.schema import Input, InputType, Value

BINS = 32
# This share of the rows at each end joins the outermost bar, so that a few extremes do not flatten the rest.
TAIL = 0.01
_NEAR = 0.3  # unless they would widen the axis by less than this

# About how many round values an axis has to label, and to move a cut to.
TICKS, STOPS = 5, 100

_MOST_DECIMALS = 4
_FARTHEST = 1e300  # leaves room to calculate with places
_CLOCK_STEPS = [seconds * 1e6 for seconds in (1, 10, 60, 300, 900, 3600, 6 * 3600, 86_400)]
_DAYS = stored(date.min), stored(date.max)
# The places that stand for a value.
_LIMITS: dict[InputType, tuple[float, float]] = {
    InputType.DATE: _DAYS,
    InputType.DATETIME: (_DAYS[0] * _CLOCK_STEPS[-1], _DAYS[1] * _CLOCK_STEPS[-1]),
    InputType.TIME: (0, _CLOCK_STEPS[-1] - 1),
}


class Point(NamedTuple):
    place: float
    value: Value


class Bound(NamedTuple):
    """The literal number `operand` of a `test`. `op` is what the condition asks, which under `not` is the opposite."""

    op: Comparator
    value: Value
    test: Compare | Between
    operand: int


@dataclass(frozen=True)
class Cut:
    """`place` is the edge, on the histogram's axis, between the values that pass and those that fail.

    `stops` are round values that it could be moved to, each with the place that it would then have.
    """

    op: Comparator
    value: Value
    place: float
    test: Compare | Between = field(compare=False)
    operand: int = field(compare=False)
    stops: tuple[Point, ...] = field(compare=False)


class Zone(NamedTuple):
    """A stretch between cuts where the condition is true: of all the rows shown, or of some, by its other tests."""

    left: float
    right: float
    for_all: bool


@dataclass(frozen=True)
class Histogram:
    """`counts[bar][class]` of the rows from `edges[bar]` up to `edges[bar + 1]`.

    `ranges` has the lowest and highest value in each bar, or None for an empty one. `overflows` says whether the
    first and the last bar also hold values from beyond the axis.
    """

    name: str
    cuts: tuple[Cut, ...]
    edges: tuple[float, ...]
    counts: tuple[tuple[int, ...], ...]
    ranges: tuple[tuple[Value, Value] | None, ...]
    missing: int
    ticks: tuple[Point, ...]
    overflows: tuple[bool, bool]
    passing: tuple[Zone, ...] = ()


def threshold_histograms(
    condition: Condition, columns: Mapping[str, Column], labels: NDArray[Any], n_classes: int, reached: NDArray[Any]
) -> list[Histogram]:
    """One for each input or `let` that the condition cuts.

    It shows the rows that moving its cuts could affect: those that are `reached`, and for which the other tests
    leave the condition open. `reached` is a mask, or the number of cases that each row stands for.
    """
    mask_of = cache(lambda test, truth: condition_mask(test, columns, truth))
    bounds_by_name: dict[str, list[Bound]] = {}
    for bound in _bounds(condition, False):
        bounds_by_name.setdefault(bound.test.name, []).append(bound)

    def holds(name: str, assumed: Callable[[Test, bool], bool]) -> Any:
        """Per row, whether the condition is true if the tests that cut `name` come out as `assumed`."""
        cutting = {bound.test for bound in bounds_by_name[name]}

        def of_test(part: Condition, truth: bool) -> Any:
            return (assumed if part in cutting else mask_of)(part, truth) if isinstance(part, Test) else None

        return condition_mask(condition, columns, True, of_test)

    histograms = []
    for name, bounds in bounds_by_name.items():
        rows = (reached > 0) & (holds(name, lambda *_: True) != holds(name, lambda *_: False))
        column = _on_paper(name, bounds, columns).take(rows)
        histogram = _histogram(column, bounds, labels[rows], n_classes, reached[rows])
        places = {cut.place for cut in histogram.cuts}
        zones = []
        for left, right in pairwise(sorted({histogram.edges[0], *places, histogram.edges[-1]})):
            true = holds(name, partial(_passes_after, left, histogram.cuts))
            if np.any(true := true[rows] if np.ndim(true) else true):
                zones.append(Zone(left, right, bool(np.all(true))))
        histograms.append(replace(histogram, cuts=tuple(dict.fromkeys(histogram.cuts)), passing=tuple(zones)))
    return histograms


def error_histogram(
    errors: NDArray[np.float64], labels: NDArray[Any], n_classes: int, cases: NDArray[Any]
) -> Histogram:
    """With an edge at zero, but no cut. Each row stands for its number of `cases`."""
    zero, rows = _bounds(Compare("Error", ">", 0.0), False), cases > 0
    column = Column(Input("Error", InputType.NUMBER), errors[rows])
    return replace(_histogram(column, [*zero], labels[rows], n_classes, cases[rows]), cuts=())


def _bounds(node: Condition, negated: bool) -> Iterator[Bound]:
    if isinstance(node, Not):
        yield from _bounds(node.part, not negated)
    elif isinstance(node, And | Or):
        for part in node.parts:
            yield from _bounds(part, negated)
    elif isinstance(node, Compare | Between) and isinstance(asked := constraint(node), Bounded):
        for operand, (op, value) in enumerate(asked.bounds):
            yield Bound(OPPOSITE[op] if negated else op, value, node, operand)
    elif not isinstance(node, Compare | Between | InSet | IsMissing | CompareNames | TextMatch):
        assert_never(node)


def _passes_after(place: float, cuts: Sequence[Cut], test: Test, truth: bool) -> bool:
    """Whether the values just to the right of `place` pass a test that is among the `cuts`."""
    own = (cut for cut in cuts if cut.test == test)
    upper = test.op.startswith("<") if isinstance(test, Compare) else None
    return all((place < cut.place) == (cut.operand == 1 if upper is None else upper) for cut in own) == truth


def _on_paper(name: str, bounds: Sequence[Bound], columns: Mapping[str, Column]) -> Column:
    """A computed number that counts as equal to a cut is drawn at it, not a last digit to one side."""
    column = columns[name]
    for bound in bounds:
        if isinstance(cut := bound.value, float) and column.input.type is InputType.NUMBER:
            column = replace(
                column, values=np.where(condition_mask(Compare(name, "=", cut), columns), cut, column.values)
            )
    return column


def _histogram(
    column: Column, bounds: Sequence[Bound], labels: NDArray[Any], n_classes: int, cases: NDArray[Any]
) -> Histogram:
    item, present, cases = column.input, _present(column), cases.astype(np.int64)
    order = np.argsort(column.values[present])
    values, labels = column.values[present][order], labels[present][order]
    sides = [(float(_place(item, bound.value)), bound.op in ("<=", ">")) for bound in bounds]
    places, scale = _axis(values.astype(np.float64), [number for number, _ in sides], item.type is InputType.NUMBER)
    cut_places = [_cut_place(number, left, scale) for number, left in sides]
    edges = _edges(places, cut_places, scale is not None)
    stops = _round_values(item, edges[0], edges[-1], scale, STOPS)
    cuts = []
    for (op, value, test, operand), place, (_, left) in zip(bounds, cut_places, sides, strict=True):
        shift = 0 if scale is None else 0.5 if left else -0.5
        low, high = -math.inf, math.inf
        if isinstance(test, Between):  # neither end may pass the other
            low, high = (_place(item, test.low), high) if operand else (low, _place(item, test.high))
        within = (Point(at + shift, own) for at, own in stops if low <= _place(item, own) <= high)
        cuts.append(Cut(op, value, place, test, operand, tuple(within)))
    bars = np.searchsorted(edges[1:-1], places, side="right")
    counts = sum_by_pair(bars, labels, (len(edges) - 1, n_classes), cases[present][order])
    sizes = np.bincount(bars, minlength=len(counts))
    ranges = tuple(
        (_value(item, values[end - size]), _value(item, values[end - 1])) if size else None
        for size, end in zip(sizes, sizes.cumsum(), strict=True)
    )
    return Histogram(
        item.name,
        tuple(cuts),
        tuple(edges.tolist()),
        tuple(map(tuple, counts.tolist())),
        ranges,
        int(cases[~present].sum()),
        _round_values(item, edges[0], edges[-1], scale, BINS if item.type is InputType.ORDERED else TICKS),
        (bool(np.any(places[:1] < edges[0])), bool(np.any(places[-1:] > edges[-1]))),
    )


def _present(column: Column) -> NDArray[Any]:
    present = ~missing_mask(column)
    if column.input.type is InputType.ORDERED:
        present &= column.values < len(column.input.categories)  # an unknown value has no place in the order
    return present


def _place(item: Input, value: Value) -> float:
    return item.categories.index(value) if item.type is InputType.ORDERED else stored(value)


def _value(item: Input, number: Any) -> Value:
    if item.type is InputType.ORDERED:
        return item.categories[int(number)]
    return stored_moment(item, int(number)) if item.type in _LIMITS else float(number)


def _axis(
    values: NDArray[np.float64], thresholds: list[float], divisible: bool
) -> tuple[NDArray[np.float64], int | None]:
    """The places of the sorted values. Those of few decimals are counted in their last digit, by the scale returned."""
    largest = max(map(abs, (*thresholds, *values[:1].tolist(), *values[-1:].tolist())))
    for decimals in range(_MOST_DECIMALS + 1 if divisible else 1):
        scale = 10**decimals
        if largest * scale < 1e14 and np.array_equal((places := np.rint(values * scale)) / scale, values):
            return places, scale
    return np.clip(values, -_FARTHEST, _FARTHEST), None


def _cut_place(threshold: float, equal_goes_left: bool, scale: int | None) -> float:
    """Where the values are at whole places, midway between two of them."""
    if scale is None:
        place = math.nextafter(threshold, math.inf) if equal_goes_left else threshold
        return min(max(place, -_FARTHEST), _FARTHEST)
    exact = Decimal(repr(threshold)) * scale
    return math.floor(exact) + 0.5 if equal_goes_left else math.ceil(exact) - 0.5


def _round_values(item: Input, low: float, high: float, scale: int | None, about: int) -> tuple[Point, ...]:
    """Evenly spaced values on the axis, no finer than the data."""
    least = (high - low) / about / 1.5
    unit = 1.0
    if item.type in (InputType.DATETIME, InputType.TIME):
        unit = next((step for step in _CLOCK_STEPS if step >= least), _CLOCK_STEPS[-1])
    wanted = max(least / unit, 1) if scale or unit > 1 else least
    power = Decimal(10) ** math.floor(math.log10(wanted))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= wanted) * Decimal(unit)
    first, last = _LIMITS.get(item.type, (-math.inf, math.inf))
    if item.type is InputType.ORDERED:
        first, last = 0, len(item.categories) - 1
    low, high = max(low, first), min(high, last)
    places = (step * count for count in range(math.ceil(Decimal(low) / step), math.floor(Decimal(high) / step) + 1))
    return tuple(Point(float(place), _value(item, place / (scale or 1))) for place in places)


def _edges(places: NDArray[np.float64], cuts: list[float], whole: bool) -> NDArray[np.float64]:
    """Even steps from the first cut, and the other cuts too: no bar holds rows from both sides of one."""
    tails = np.quantile(places, [TAIL, 1 - TAIL], method="nearest").tolist() if len(places) else []
    low, high = min(tails + cuts), max(tails + cuts)
    if len(places):
        near = (high - low) * _NEAR
        low = min(low, places[0]) if low - places[0] <= near else low
        high = max(high, places[-1]) if places[-1] - high <= near else high
    size = max(abs(low), abs(high), 1e-280)
    step = (high - low if high - low > size * 1e-12 else size) / BINS
    if whole:
        # Bars that hold unequal numbers of whole values would show a pattern that is not in the data.
        step = max(1, math.ceil((high - low) / BINS))
    below, above = (cuts[0] - low) // step + 1, (high - cuts[0]) // step + 1
    grid = cuts[0] + step * np.arange(-below, above + 1, dtype=np.float64)
    # A cut next to a step of the grid takes its place, which avoids slivers.
    apart = np.abs(grid[:, None] - np.array(cuts)).min(axis=1) > step / 4
    return np.concatenate([grid[:1], np.unique(np.concatenate([grid[1:-1][apart[1:-1]], cuts])), grid[-1:]])
