"""The distinct values of a column of numbers or times, counted in parts and in bounded memory."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.data.columns import Column
from treerules.data.convert import missing_mask
from treerules.learn.core.arrays import Ints

MAX_DISTINCT = 100_000


@dataclass(frozen=True)
class Distinct:
    """Ascending ranges of values, with their numbers of rows.

    Up to MAX_DISTINCT values, each is a range of its own. Beyond that, values that differ only in their last `shift`
    bits share one. The least shift that suffices is taken, so the sum does not depend on the parts.
    """

    lows: NDArray[Any]
    highs: NDArray[Any]
    counts: Ints
    shift: int = 0

    @classmethod
    def of(cls, column: Column) -> "Distinct":
        values, counts = np.unique(column.values[~missing_mask(column)] + 0, return_counts=True)  # -0.0 + 0 is 0.0
        return _merged(values, values, counts, 0)

    def __add__(self, other: "Distinct") -> "Distinct":
        lows = np.concatenate([self.lows, other.lows])
        order = lows.argsort(kind="stable")
        highs, counts = np.concatenate([self.highs, other.highs]), np.concatenate([self.counts, other.counts])
        return _merged(lows[order], highs[order], counts[order], max(self.shift, other.shift))


def _merged(lows: NDArray[Any], highs: NDArray[Any], counts: Ints, shift: int) -> Distinct:
    if not len(lows):
        return Distinct(lows, highs, counts, shift)
    bits = lows.view(np.uint64)
    changes = bits[1:] ^ bits[:-1]
    if len(changes) >= MAX_DISTINCT:
        shift = max(shift, int(np.partition(changes, -MAX_DISTINCT)[-MAX_DISTINCT]).bit_length())
    starts = np.append(0, np.flatnonzero(changes >> np.uint64(shift)) + 1)
    return Distinct(lows[starts], np.maximum.reduceat(highs, starts), np.add.reduceat(counts, starts), shift)
