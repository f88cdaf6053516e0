"""Values that matter only together with another column, as in a look-up table or an exclusive or.

A cell is one value beside one value, or range, of the other column. If cells matter, two rows of one cell are more
alike in their class than each column explains by itself.
"""

import math

import numpy as np

from treerules.learn.core.arrays import Floats, Ints
from treerules.learn.core.binning import NOMINAL
from treerules.learn.core.problem import Problem

_RANGES = 4  # that a number is cut into
_MOST_ROWS, _FEWEST_ROWS = 10_000, 2000
_MOST_STEPS = 5_000_000  # rows times classes times pairs of columns
_MOST_CELLS_PER_ROW = 4
_STRICTNESS = 0.01  # the tail of the statistic is only approximate, and the search has many pairs to choose from


class Interactions:
    """Tests `n_tested` columns of a problem, each against all others."""

    def __init__(self, problem: Problem, n_tested: int) -> None:
        n_classes = 1 if problem.n_classes == 2 else problem.n_classes  # the second of two tells nothing more
        size = np.clip(_MOST_STEPS // (n_tested * len(problem.bins) * n_classes), _FEWEST_ROWS, _MOST_ROWS)
        problem = problem.without_costs
        self._problem = problem = problem if len(problem) <= size else problem.with_rows_in_order().sampled(int(size))
        self._members = (problem.labels == np.arange(n_classes)[:, None]).astype(float)
        self._partners = [self._partner(column) for column in range(len(problem.bins))]

    def p_values(self, column: int, level: float) -> Floats:
        """Per value, beside the column with which this one interacts most. All 1 if none passes at `level`."""
        problem = self._problem
        size, own = int(problem.grid.n_bins[column]) + 1, problem.grid.codes[column].astype(np.int64)
        least, found = level * _STRICTNESS / len(self._partners), None
        for other, (codes, width, residuals) in enumerate(self._partners):
            if other == column or size * width > _MOST_CELLS_PER_ROW * len(problem):
                continue
            cells, shape = own * width + codes, (size, width)
            residuals = _centred(residuals, own, problem.row_weights) * problem.row_weights
            if problem.groups is not None:  # rows of one group are alike anyway, so they act as one
                joint, units = np.unique(problem.groups * (size * width) + cells, return_inverse=True)
                cells, residuals = joint % (size * width), np.array([np.bincount(units, each) for each in residuals])
            squares = np.square(residuals).sum(axis=0)
            chance, fourths = _sums(cells, squares, shape), _sums(cells, squares**2, shape)
            seen = sum(_sums(cells, each, shape) ** 2 for each in residuals)
            moments = np.array([seen, chance, 2 * (chance**2 - fourths)]).sum(axis=2)
            if (overall := _upper_tail(*moments.sum(axis=1))) < least:
                least, found = overall, moments
        return np.ones(size - 1) if found is None else np.array([_upper_tail(*own) for own in found.T[:-1]])

    def _partner(self, column: int) -> tuple[Ints, int, Floats]:
        """The column's codes and their number; and per class, what it leaves unexplained of each row."""
        grid = self._problem.grid
        codes, width = grid.codes[column].astype(np.int64), int(grid.n_bins[column])
        if grid.scales[column] != NOMINAL and width > _RANGES:
            codes, width = codes * _RANGES // width, _RANGES
        return codes, width + 1, _centred(self._members, codes, self._problem.row_weights)


def _centred(amounts: Floats, codes: Ints, weights: Floats) -> Floats:
    """Each line of `amounts`, less its mean over the rows with the same code."""
    totals = np.bincount(codes, weights).clip(1e-12)
    return np.array([own - (np.bincount(codes, own * weights) / totals)[codes] for own in amounts])


def _sums(cells: Ints, amounts: Floats, shape: tuple[int, int]) -> Floats:
    return np.bincount(cells, amounts, shape[0] * shape[1]).reshape(shape).astype(float, copy=False)


def _upper_tail(seen: float, mean: float, variance: float) -> float:
    """Of a scaled chi-square with this mean and variance, by the cube root of Wilson and Hilferty."""
    if variance <= 1e-9:
        return 1.0
    spread = variance / (9 * mean**2)
    return math.erfc((math.cbrt(seen / mean) - 1 + spread) / math.sqrt(2 * spread)) / 2
