"""Synthetic rows that lie between real ones.

Labelled by the ensemble, they tell the search where a rule's edges belong in places that the
table leaves empty. They never count as support, and never appear in a rule's counts.
"""

import numpy as np
from numpy.typing import NDArray

from treerules.learn.compact.tuning import Tuning
from treerules.learn.core.arrays import Codes, Ints
from treerules.learn.core.binning import NOMINAL
from treerules.learn.core.problem import Problem
from treerules.support.compiled import kernel


def synthetic_rows(problem: Problem, row_codes: Codes, count: int, tuning: Tuning) -> Codes:
    """Each blends two rows that are drawn by weight and are similar, so that related columns stay in step."""
    random, grid = np.random.default_rng(0), problem.grid
    n_neighbours = min(tuning.neighbours_per_class * problem.n_classes, tuning.max_neighbours)
    cumulative = problem.weights.cumsum()
    firsts = cumulative.searchsorted((np.arange(count) + 0.5) * (cumulative[-1] / count))
    others = firsts[random.integers(count, size=(count, n_neighbours))]
    nominal = grid.scales == NOMINAL
    steps = np.where(nominal, tuning.category_distance, 1 / np.maximum(grid.n_bins, 1)).astype(np.float32)
    limits = np.where(nominal, tuning.category_distance, 1).astype(np.float32)
    seconds = _nearest(row_codes, firsts, others, steps, limits)
    # A category or a blank comes whole from either row; a number falls anywhere between the two.
    first, second = row_codes[firsts], row_codes[seconds]
    shares = random.random(first.shape, np.float32)
    np.rint(shares, out=shares, where=nominal | (first == grid.n_bins) | (second == grid.n_bins))
    blends: Codes = np.rint(first + shares * (second.astype(np.float32) - first)).astype(first.dtype)
    return blends


@kernel
def _nearest(
    row_codes: Codes, firsts: Ints, others: Ints, steps: NDArray[np.float32], limits: NDArray[np.float32]
) -> Ints:
    seconds = np.empty(len(firsts), np.int64)
    for position, first in enumerate(firsts):
        seconds[position], least = first, np.int32(2**31 - 1)
        for other in others[position]:
            distance = np.int32(0)
            for column in range(len(steps)):
                apart = abs(np.float32(row_codes[first, column]) - np.float32(row_codes[other, column]))
                # Whole numbers, because a sum of floats is not vectorised.
                distance += np.int32(np.float32(1024) * min(apart * steps[column], limits[column]))
            if other != first and distance < least:
                seconds[position], least = other, distance
    return seconds
