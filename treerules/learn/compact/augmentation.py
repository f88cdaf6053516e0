"""Imagined rows that lie between real ones.

Labelled by the committee, they tell the search where a rule's edges belong in places that the
table leaves empty. They never count as support, and never appear in a rule's counts.
"""

import numpy as np
from numpy.typing import NDArray

from treerules.learn.core.arrays import Codes, Floats, Ints
from treerules.learn.core.binning import NOMINAL, Grid
from treerules.support.compiled import kernel

# A row blends with the nearest of this many others per class, so that related columns stay in step.
_TRIES_PER_CLASS = 8
_MAX_TRIES = 64


def blend_rows(grid: Grid, row_codes: Codes, weights: Floats, n_classes: int, count: int) -> Codes:
    """`count` rows, each taking every value from one of two similar rows. Rows are drawn by weight."""
    random = np.random.default_rng(0)
    reach = weights.cumsum()
    firsts = reach.searchsorted((np.arange(count) + 0.5) * (reach[-1] / count))
    others = firsts[random.integers(count, size=(count, min(_TRIES_PER_CLASS * n_classes, _MAX_TRIES)))]
    # Any two categories are as far apart as two numbers half the range apart.
    steps = np.where(grid.scales == NOMINAL, 0.5, 1 / np.maximum(grid.n_bins, 1)).astype(np.float32)
    limits = np.where(grid.scales == NOMINAL, 0.5, 1).astype(np.float32)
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
                distance += np.int32(
                    np.float32(1024) * min(apart * steps[column], limits[column])
                )  # whole, to vectorise
            if other != first and distance < least:
                seconds[position], least = other, distance
    return seconds
