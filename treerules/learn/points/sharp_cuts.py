"""Moving the end of a bin to a sharp threshold inside it, such as one that a policy set."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from treerules.data.columns import Column
from treerules.learn.core.arrays import Flags, Floats
from treerules.learn.core.clauses import ABOVE, COLUMN, KIND
from treerules.learn.core.problem import Problem
from treerules.learn.core.thresholds import shortest_decimal
from treerules.learn.points.losses import Loss
from treerules.learn.points.round_bins import is_quantity
from treerules.learn.points.search import Fit, Search
from treerules.learn.points.terms import CONSTANT, Basis

_BEYOND_CHANCE = 15.0  # the log-likelihood that a less round number must gain
_SLACK = 0.5  # and that a rounder one near it may give up


def with_sharp_cuts(search: Search, fit: Fit, loss: Loss, columns: Mapping[str, Column]) -> Problem | None:
    """The problem to search again, or None if no cut of the fit is clearly misplaced by this loss."""
    problem = search.problem
    cuts = [
        (at, clause)
        for at, term in enumerate(fit.terms)
        for clause in term.clauses
        if term.slope == CONSTANT and clause[KIND] <= ABOVE and is_quantity(problem.bins[clause[COLUMN]])
    ]
    if not cuts:
        return None
    others = Basis.of([fit.terms[at].without(clause) for at, clause in cuts], problem, search.slopes).values()
    unit, moved = max(loss.dispersion(fit.sums, len(fit.terms)), 1e-9), dict[tuple[int, int], float]()
    for (at, (column, kind, cut, *_)), passing in zip(cuts, others, strict=True):
        source = columns[problem.bins[column].input.name]
        codes, values = problem.grid.codes[column], source.values
        rows = np.flatnonzero(((codes == cut) | (codes == cut + 1)) & (passing > 0))
        rows = rows[values[rows].argsort(kind="stable")]
        without = fit.sums[rows] - fit.amounts[at] * fit.values[at, rows]
        saved = loss.of_rows(without, rows) - loss.of_rows(without + fit.amounts[at], rows)
        gains, below = -saved if kind == ABOVE else saved, codes[rows] == cut
        # The noise may be far larger here than elsewhere, so it is estimated from the best cut's residuals.
        left = loss.of_rows(fit.sums[rows], rows).sum() + gains @ below - gains.cumsum().max(initial=0)
        noise = max(unit, 2 * left / max(len(rows), 1)) if loss.quadratic else unit
        found = _better_cut(values[rows], gains / noise, below, source)
        if found is not None and not moved.keys() & {(column, cut - 1), (column, cut + 1)}:
            moved.setdefault((column, cut), found)
    return _rebinned(problem, moved, columns) if moved else None


def _better_cut(values: Floats, gains: Floats, below: Flags, source: Column) -> float | None:
    """`gains` are what each of the ascending values gains from lying below the cut, as some do now."""
    gaps = np.flatnonzero(values[1:] != values[:-1])
    sums = gains.cumsum()[gaps] - gains @ below
    if sums.max(initial=0) < _BEYOND_CHANCE:
        return None
    best, worse = sums.argmax(), np.flatnonzero(sums < sums.max() - _SLACK)
    first, last = worse[worse < best].max(initial=-1) + 1, worse[worse > best].min(initial=len(sums)) - 1
    return shortest_decimal(float(values[gaps[first]]), float(values[gaps[last] + 1]), source.narrow)


def _rebinned(problem: Problem, moved: dict[tuple[int, int], float], columns: Mapping[str, Column]) -> Problem:
    codes, bins = problem.grid.codes.copy(), list(problem.bins)
    for (column, cut), threshold in moved.items():
        own = bins[column] = replace(bins[column], lows=bins[column].lows.copy(), highs=bins[column].highs.copy())
        own.highs[cut], own.lows[cut + 1] = threshold, np.nextafter(threshold, np.inf)
        near = (codes[column] == cut) | (codes[column] == cut + 1)
        codes[column, near] = cut + (columns[own.input.name].values[near] > threshold)
    return replace(problem, grid=problem.grid._replace(codes=codes), bins=bins)
