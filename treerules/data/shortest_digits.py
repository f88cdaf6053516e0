"""The shortest decimal of each float32 of a long column, by arithmetic: printing and parsing is far slower."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.support.compiled import kernel

# Per binary exponent, the least power of ten that gives each float a whole number of its own. One tenth of it gives
# at most one number that reads back as the float, so that is the shortest if it does.
_SPACINGS = 2.0 ** (np.arange(256) - 150.0)
_DIGITS = np.ceil(-np.log10(_SPACINGS))
# Beyond these, powers of ten or their products with a float32 are not exact.
_FINE = np.where((_DIGITS >= 1) & (_DIGITS <= 12), 10.0 ** np.clip(_DIGITS, 1, 12), np.nan)
_STRIP = 32_768  # the second loop finds the first one's results in the cache


def shortest_decimals(values: NDArray[np.float32]) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """The decimals, and the positions of the very large and very small values, which are left undone."""
    wide, undone = np.empty(len(values)), np.empty(len(values), np.bool_)
    values = values.view()
    values.setflags(write=False)  # so that one compiled version serves all callers
    for first in range(0, len(values), _STRIP):
        rows = slice(first, first + _STRIP)
        _shorten(values[rows], values[rows].view(np.uint32), _FINE, wide[rows], undone[rows])
    return wide, np.flatnonzero(undone)


@kernel
def _shorten(values: Any, bits: Any, powers: Any, wide: Any, undone: Any) -> None:
    for i in range(len(values)):
        wide[i] = powers[(bits[i] >> np.uint32(23)) & np.uint32(255)]
    for i in range(len(values)):  # apart from the look-up, so that it vectorises
        value, fine = np.float64(values[i]), wide[i]
        coarse = np.rint(fine * 0.1)
        short = np.rint(value * coarse) / coarse
        found = short if np.float32(short) == values[i] else np.rint(value * fine) / fine
        special = (value == 0.0) | (value != value)
        wide[i] = value if special else found
        undone[i] = (np.float32(found) != values[i]) & ~special
