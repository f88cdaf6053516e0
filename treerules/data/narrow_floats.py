"""A float32 or float16 is the decimal that it prints as: 0.4, and not 0.4000000059604645."""

import sys
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

_FEWEST_BY_ARROW = 20
_FEWEST_COMPILED, _WORTH_LOADING_COMPILER = 200, 500_000


def widen(values: NDArray[Any]) -> NDArray[np.float64]:
    """Floats of any width as float64. Those that are float64 already are not copied."""
    if values.itemsize >= 8:
        return values.astype(np.float64, copy=False)
    if values.itemsize == 2:
        return _every_half().take(values.astype(np.float16, copy=False).view(np.uint16))
    values = np.ascontiguousarray(values, np.float32)
    if len(values) < (_FEWEST_COMPILED if "numba" in sys.modules else _WORTH_LOADING_COMPILER):
        return _through_text(values)
    from treerules.data.shortest_digits import shortest_decimals

    wide, undone = shortest_decimals(values)
    wide[undone] = _through_text(values[undone])
    return wide


def _through_text(values: NDArray[Any]) -> NDArray[np.float64]:
    if len(values) < _FEWEST_BY_ARROW or values.itemsize == 2:
        return np.array([float(np.format_float_scientific(value)) for value in values], np.float64)
    import pyarrow as pa

    return np.asarray(pa.array(values).cast(pa.large_string()).cast(pa.float64()))


@cache
def _every_half() -> NDArray[np.float64]:
    positive = _through_text(np.arange(2**15, dtype=np.uint16).view(np.float16))
    return np.concatenate([positive, -positive])
