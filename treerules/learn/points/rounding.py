"""From fitted amounts to numbers that people can work with."""

import math

import numpy as np

from treerules.learn.core.arrays import Floats, Ints


def whole_points(amounts: Floats, hessian: Floats, most_points: int, affordable: float) -> Floats:
    """The smallest whole numbers in about these proportions that lose no more than is `affordable`.

    The first amount is the start value. It gets no points, and is refitted along with the worth of a point.
    """
    spread = hessian[1:, 1:] - np.outer(hessian[0, 1:], hessian[0, 1:]) / hessian[0, 0]
    amounts = amounts[1:]
    tried = np.round(np.arange(4, 4 * most_points + 1)[:, None] / 4 * amounts / np.abs(amounts).max(initial=1e-12))
    pulled = tried @ spread
    losses = (amounts @ spread @ amounts - (pulled @ amounts) ** 2 / (pulled * tried).sum(axis=1).clip(1e-12)) / 2
    points: Floats = tried[np.argmax(losses <= max(affordable, losses.min()))] + 0.0
    return points


def round_amounts(amounts: Floats, hessian: Floats, signs: Ints, noise: float) -> Floats:
    """Each with as few digits as the `noise`, a variance, lets pass. Those not yet rounded make up for the others."""
    amounts, scales = amounts.copy(), np.sqrt(hessian.diagonal())
    # Row i of the factor says how the amounts before i follow when amount i is moved and those after it stay.
    factor = np.linalg.inv(np.linalg.cholesky(hessian / np.outer(scales, scales))) / scales
    for at in reversed(range(len(amounts))):
        own, room = float(amounts[at]), math.sqrt(noise) * factor[at, at]
        rounded = 0.0 if own * signs[at] < 0 else round(own, -math.floor(math.log10(room)))
        amounts[:at] += factor[at, :at] / factor[at, at] * (rounded - own)
        amounts[at] = rounded + 0.0
    return amounts
