"""The most readable threshold in the gap between two training values."""

import math
import sys
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any

import numpy as np

_EXACT = Context(prec=1200)  # holds any float64 in full
_MICROSECONDS = (86_400_000_000, 3_600_000_000, 60_000_000, 1_000_000, 1_000, 1)


def shortest_decimal(below: float, above: float, narrow: type[np.floating[Any]] | None = None) -> float:
    """The shortest decimal t with `below <= t < above`; of equally short ones, that nearest the middle.

    Values of a `narrow` float type are given as they print. They must fall on the same side once they are widened,
    as `DataFrame.to_dict` does.
    """
    if narrow is not None:
        below, above = max(below, float(narrow(below))), min(above, float(narrow(above)))
    if math.isinf(below) and math.isinf(above):
        return 0.0
    if math.isinf(below):
        below = max(above - max(1.0, abs(above)), -sys.float_info.max)
    if math.isinf(above):
        above = min(below + max(1.0, abs(below)), sys.float_info.max)
    if below >= above:
        return below
    low, high = Decimal(repr(below)), Decimal(repr(above))
    middle = _EXACT.divide(_EXACT.add(low, high), 2)
    # A step wider than the gap has at most one multiple inside it, so no wider step need be tried.
    gap = _EXACT.subtract(high, low).adjusted()
    for exponent in range(min(max(middle.adjusted(), 0), gap + 1), gap - 3, -1):
        step = Decimal((0, (1,), exponent))
        nearest = (middle.quantize(step, rounding, _EXACT) for rounding in (ROUND_FLOOR, ROUND_CEILING))
        inside = [value for value in nearest if below <= float(value) < above]
        if inside:
            return float(min(inside, key=lambda value: _EXACT.abs(_EXACT.subtract(value, middle)))) + 0.0  # not -0.0
    return below  # neighbouring floats: whatever lies near their middle reads back as `above`


def roundest_time(below: int, above: int) -> int:
    """The microsecond t with `below <= t < above` that is a whole day, else hour, and so on, nearest the middle."""
    middle = (below + above) // 2
    nearest = ((middle // unit + up) * unit for unit in _MICROSECONDS for up in _nearer_first(middle, unit))
    return next(time for time in nearest if below <= time < above)


def _nearer_first(value: int, unit: int) -> tuple[int, int]:
    return (0, 1) if 2 * (value % unit) <= unit else (1, 0)
