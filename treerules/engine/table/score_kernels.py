"""The loops that add one term to a score, on one piece of a large table."""

from typing import Any

import numpy as np

from treerules.support.compiled import kernel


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
