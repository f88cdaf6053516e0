"""Cutting numbers into a few intervals, which a tree then treats as ordered levels."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from treerules.data.columns import LabelledTable
from treerules.learn.core.arrays import Floats, Ints
from treerules.learn.core.binning import ORDERED, Bins
from treerules.learn.core.problem import Problem
from treerules.learn.core.thresholds import shortest_decimal
from treerules.model.schema import Input, InputType

Narrow = type[np.floating[Any]] | None
# For a rounder number, an equal-width cut may move by this part of the width, if no value lies in the way.
_SLACK = 0.005


def equal_width_cuts(values: ArrayLike, n_intervals: int, narrow: Narrow = None) -> list[float]:
    """The upper ends, which are included, of all intervals but the last."""
    ascending = _finite(values)
    if not len(ascending) or ascending[0] == ascending[-1]:
        return []
    first, last = ascending[[0, -1]].tolist()
    width, cuts = last / n_intervals - first / n_intervals, set()
    for step in range(1, n_intervals):
        ideal = first * (1 - step / n_intervals) + last * (step / n_intervals)  # cannot overflow
        after = min(max(int(ascending.searchsorted(ideal + 1e-9 * width, "right")), 1), len(ascending) - 1)
        below, above = ascending[after - 1 : after + 1].tolist()
        cuts.add(shortest_decimal(max(below, ideal - _SLACK * width), min(above, ideal + _SLACK * width), narrow))
    return sorted(cuts)


def equal_frequency_cuts(values: ArrayLike, n_intervals: int, narrow: Narrow = None) -> list[float]:
    """The same for intervals with equal numbers of values. Equal values stay together, so there may be fewer."""
    distinct, counts = np.unique(_finite(values), return_counts=True)
    return counted_frequency_cuts(distinct, counts, n_intervals, narrow)


def counted_frequency_cuts(distinct: Floats, counts: Ints, n_intervals: int, narrow: Narrow) -> list[float]:
    """`equal_frequency_cuts` of ascending finite values, each with its number of rows."""
    if len(distinct) < 2:
        return []
    ranks = counts.cumsum()
    nearest = {np.abs(ranks[:-1] - ranks[-1] * step / n_intervals).argmin() for step in range(1, n_intervals)}
    return [shortest_decimal(float(distinct[at]), float(distinct[at + 1]), narrow) for at in sorted(nearest)]


def interval_bins(item: Input, cuts: Floats) -> Bins:
    """No number lies between these bins, so the threshold between two of them is the cut itself."""
    return Bins(item, np.append(-np.inf, np.nextafter(cuts, np.inf)), np.append(cuts, np.inf))


def discretize(problem: Problem, table: LabelledTable, method: str, n_intervals: int, n_rows: int) -> Problem:
    """The problem with each column of numbers binned anew, at cuts taken from the table's first `n_rows`."""
    find_cuts = equal_width_cuts if method == "equal_width" else equal_frequency_cuts
    grid, bins = problem.grid, list(problem.bins)
    codes, n_bins, scales = grid.codes.copy(), grid.n_bins.copy(), grid.scales.copy()
    columns = table.columns_by_name
    for position, column in enumerate(columns[own.input.name] for own in problem.bins):
        if column.input.type is InputType.NUMBER:
            cuts = np.array(find_cuts(column.values[:n_rows], n_intervals, column.narrow))
            n_bins[position], scales[position] = len(cuts) + 1, ORDERED
            codes[position] = np.where(np.isnan(column.values), len(cuts) + 1, cuts.searchsorted(column.values))
            bins[position] = interval_bins(column.input, cuts)
    return replace(problem, grid=grid._replace(codes=codes, n_bins=n_bins, scales=scales), bins=bins)


def _finite(values: ArrayLike) -> Floats:
    numbers = np.asarray(values, np.float64)
    return np.sort(numbers[np.isfinite(numbers)])
