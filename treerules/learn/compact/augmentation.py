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
    """Each takes every value from one of two rows, drawn by weight and similar, so related columns stay in step."""
    random, grid = np.random.default_rng(0), problem.grid
    n_neighbours = min(tuning.neighbours_per_class * problem.n_classes, tuning.max_neighbours)
    cumulative = problem.weights.cumsum()
    firsts = cumulative.searchsorted((np.arange(count) + 0.5) * (cumulative[-1] / count))
    others = firsts[random.integers(count, size=(count, n_neighbours))]
    nominal = grid.scales == NOMINAL
    steps = np.where(nominal, tuning.category_distance, 1 / np.maximum(grid.n_bins, 1)).astype(np.float32)
    limits = np.where(nominal, tuning.category_distance, 1).astype(np.float32)
    seconds = _nearest(row_codes, firsts, others, steps, limits)
    from_first = random.integers(2, size=(count, row_codes.shape[1]), dtype=bool)
    return np.where(from_first, row_codes[firsts], row_codes[seconds])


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
