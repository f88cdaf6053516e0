"""The loops that add one term to a score, and that round the result, on one piece of a large table."""

from typing import Any

import numpy as np

from treerules.model.tolerance import DECADES, GRIDS
from treerules.support.compiled import kernel

# The floats of one binary exponent lie in at most two decades: per exponent, where the upper starts, and both grids.
_LOWER = np.searchsorted(DECADES, np.append(2.0 ** np.arange(-1023, 1024), np.inf), "right")
_SPLITS = np.append(DECADES, np.nan)[_LOWER]
_GRIDS = np.append(GRIDS, 0.0)[np.stack([_LOWER, _LOWER + 1], axis=1).ravel()]


def on_paper(values: Any, scales: Any) -> Any:
    """`tolerance.on_paper` of each."""
    rounded = np.empty(len(values))
    _round_to_grids(values, scales, scales.view(np.uint64), _SPLITS, _GRIDS, rounded)
    return rounded


@kernel
def _round_to_grids(values: Any, scales: Any, bits: Any, splits: Any, grids: Any, out: Any) -> None:
    for i in range(len(values)):
        exponent = (bits[i] >> np.uint64(52)) & np.uint64(2047)
        out[i] = grids[np.uint64(2) * exponent + np.uint64(scales[i] >= splits[exponent])]
    for i in range(len(values)):  # apart from the look-up, so that it vectorises
        out[i] = (np.rint(values[i] * out[i]) / out[i] if out[i] else values[i]) + 0.0


@kernel
def add_products(factor: float, values: Any, applying: Any, total: Any, scale: Any) -> None:
    """`applying` is a mask, or empty for all rows. The scale gets each product's size."""
    everywhere = len(applying) == 0
    for i in range(len(values)):
        amount = factor * values[i]
        amount = amount if (amount == amount) & (everywhere or applying[i]) else 0.0
        total[i] += amount
        scale[i] += abs(amount)


@kernel
def add_by_code(codes: Any, points: Any, total: Any) -> None:
    last = np.uint32(len(points) - 1)
    for i in range(len(codes)):
        total[i] += points[min(np.uint32(codes[i]), last)]  # the missing code wraps round to a large number
