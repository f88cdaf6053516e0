"""The few values of a target that lie so far out that they would decide every amount."""

import numpy as np

from treerules.learn.core.arrays import Floats

_FEW = 5  # at each end: too few rows for a line of their own
_FAR_OUT = 1.0  # times the range of all others


def fences(numbers: Floats) -> tuple[float, float]:
    """Values beyond these are held there while the lines are fitted."""
    few = min(_FEW, len(numbers) // 50)
    low, high = np.partition(numbers, [few, -1 - few])[[few, -1 - few]].tolist()
    return (low - _FAR_OUT * (high - low), high + _FAR_OUT * (high - low)) if low < high else (-np.inf, np.inf)
