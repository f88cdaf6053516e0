"""How the classes are spread around a rule's thresholds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any, assert_never

import numpy as np
from numpy.typing import NDArray

from treerules.analysis.evaluate.metrics import sum_by_pair
from treerules.data.columns import Column
from treerules.data.convert import missing_mask, stored
from treerules.engine.table.masks import condition_mask
from treerules.model.algebra.formulas import group_tests
from treerules.model.conditions import (
    Among,
    Bounded,
    Comparator,
    Compare,
    Condition,
    IsMissing,
    conjuncts,
    constraint,
    iter_tests,
    tested_names,
)
from treerules.model.schema import Input, InputType, Value

BINS = 32
# This share of the rows at each end joins the outermost bar, so that a few extremes do not flatten the rest.
TAIL = 0.01

_MOST_DECIMALS = 4
_FARTHEST = 1e300  # leaves room to calculate with places
_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)


@dataclass(frozen=True)
class Cut:
    """`place` is the edge, on the histogram's axis, between the values that pass and those that fail."""

    op: Comparator
    value: Value
    place: float


@dataclass(frozen=True)
class Histogram:
    """`counts[bar][class]` of the rows from `edges[bar]` up to `edges[bar + 1]`; the outer bars are open-ended.

    `ranges` has the lowest and highest value in each bar, or None for an empty one.
    """

    name: str
    cuts: tuple[Cut, ...]
    edges: tuple[float, ...]
    counts: tuple[tuple[int, ...], ...]
    ranges: tuple[tuple[Value, Value] | None, ...]
    missing: int


def threshold_histograms(
    condition: Condition, columns: Mapping[str, Column], labels: NDArray[Any], n_classes: int, reached: NDArray[Any]
) -> list[Histogram]:
    """One for each input or `let` that the condition cuts.

    It shows the rows that moving the cut could affect: those among the mask `reached` that pass
    the parts of the condition which do not mention this input.
    """
    parts = [
        ({name for test in iter_tests(part) for name in tested_names(test)}, condition_mask(part, columns))
        for part in conjuncts(condition)
    ]
    histograms = []
    for name, bounds in _bounds_by_name(condition).items():
        rows = np.logical_and.reduce([reached, *(mask for names, mask in parts if name not in names)])
        histograms.append(_histogram(_on_paper(name, bounds, columns).take(rows), bounds, labels[rows], n_classes))
    return histograms


def _on_paper(name: str, bounds: Sequence[tuple[Comparator, Value]], columns: Mapping[str, Column]) -> Column:
    """A computed number that counts as equal to a cut is drawn at it, not a last digit to one side."""
    column = columns[name]
    for _, cut in bounds:
        if isinstance(cut, float) and column.input.type is InputType.NUMBER:
            column = replace(
                column, values=np.where(condition_mask(Compare(name, "=", cut), columns), cut, column.values)
            )
    return column


def _bounds_by_name(condition: Condition) -> dict[str, list[tuple[Comparator, Value]]]:
    bounds: dict[str, list[tuple[Comparator, Value]]] = {}
    for name, tests in group_tests([condition]).items():
        for asked in map(constraint, tests):
            if isinstance(asked, Bounded):
                bounds.setdefault(name, []).extend(asked.bounds)
            elif not isinstance(asked, Among | IsMissing):
                assert_never(asked)
    return bounds


def _histogram(
    column: Column, bounds: Sequence[tuple[Comparator, Value]], labels: NDArray[Any], n_classes: int
) -> Histogram:
    item, present = column.input, _present(column)
    order = np.argsort(column.values[present], kind="stable")
    values, labels = column.values[present][order], labels[present][order]
    numbers = [float(_place(item, value)) for _, value in bounds]
    places, cut_places, whole = _axis(values.astype(np.float64), numbers, [op in ("<=", ">") for op, _ in bounds])
    cuts = tuple(dict.fromkeys(Cut(*bound, place) for bound, place in zip(bounds, cut_places, strict=True)))
    edges = _edges(places, cut_places, whole)
    bars = np.searchsorted(edges[1:-1], places, side="right")
    counts = sum_by_pair(bars, labels, (len(edges) - 1, n_classes))
    sizes = counts.sum(axis=1)
    ranges = tuple(
        (_value(item, values[end - size]), _value(item, values[end - 1])) if size else None
        for size, end in zip(sizes, sizes.cumsum(), strict=True)
    )
    missing = len(present) - len(values)
    return Histogram(item.name, cuts, tuple(edges.tolist()), tuple(map(tuple, counts.tolist())), ranges, missing)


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
    if item.type is InputType.DATE:
        return _EPOCH.date() + timedelta(days=int(number))
    if item.type is InputType.DATETIME:
        return (_EPOCH + int(number) * _MICROSECOND).replace(tzinfo=UTC if item.aware else None)
    if item.type is InputType.TIME:
        return (_EPOCH + int(number) * _MICROSECOND).time()
    return float(number)


def _axis(
    values: NDArray[np.float64], thresholds: list[float], equal_goes_left: list[bool]
) -> tuple[NDArray[np.float64], list[float], bool]:
    """The places of the sorted values and of the cuts, and whether all values are at whole places.

    Values of few decimals are counted in their last digit, with each cut midway between two of them.
    """
    sides = list(zip(thresholds, equal_goes_left, strict=True))
    largest = max(map(abs, (*thresholds, *values[:1].tolist(), *values[-1:].tolist())))
    for decimals in range(_MOST_DECIMALS + 1):
        scale = 10**decimals
        if largest * scale < 1e14 and np.array_equal((places := np.rint(values * scale)) / scale, values):
            exact = ((Decimal(repr(threshold)) * scale, left) for threshold, left in sides)
            return places, [math.floor(at) + 0.5 if left else math.ceil(at) - 0.5 for at, left in exact], True
    cuts = [math.nextafter(threshold, math.inf) if left else threshold for threshold, left in sides]
    return np.clip(values, -_FARTHEST, _FARTHEST), np.clip(cuts, -_FARTHEST, _FARTHEST).tolist(), False


def _edges(places: NDArray[np.float64], cuts: list[float], whole: bool) -> NDArray[np.float64]:
    """Even steps from the first cut, and the other cuts too: no bar holds rows from both sides of one."""
    tails = np.quantile(places, [TAIL, 1 - TAIL], method="nearest").tolist() if len(places) else []
    low, high = min(tails + cuts), max(tails + cuts)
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
