"""The inputs that an amount may be linear in."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.data.columns import Column
from treerules.learn.core.arrays import Flags, Floats
from treerules.learn.core.problem import Problem
from treerules.learn.points.round_bins import is_quantity, roundest

_FAR_OUT = 0.5  # beyond the middle 98% of the values by this share of their range, a value is clipped
_SIZES = 1e-100, 1e100  # of a range whose squares a float can hold


class Slopes(NamedTuple):
    """Per column. An input is held between `lows` and `highs`, and then measured in `units` from its `centres`."""

    usable: Flags
    values: NDArray[np.float32]  # (columns, rows), in those units; NaN where blank
    means: Floats  # (columns, bins): of the values in each bin
    cuts: Floats  # (columns, bins): where each bin ends
    lows: Floats
    highs: Floats
    centres: Floats
    units: Floats


def no_slopes(problem: Problem) -> Slopes:
    size = len(problem.bins)
    lows, highs, centres, units = np.zeros((4, size))
    nothing = np.zeros((size, 0))
    return Slopes(np.zeros(size, bool), nothing.astype(np.float32), nothing, nothing, lows, highs, centres, units)


def slopes_of(problem: Problem, columns: Mapping[str, Column]) -> Slopes:
    """For a problem `with_round_cuts`."""
    quantities = {at: columns[own.input.name].values for at, own in enumerate(problem.bins) if is_quantity(own)}
    marks = np.zeros((6, len(problem.bins)))
    for at, values in quantities.items():
        known = np.sort(values[np.isfinite(values)])
        marks[:, at] = known[(np.array([0, 0.01, 0.4, 0.6, 0.99, 1]) * (len(known) - 1)).round().astype(int)]
    with np.errstate(all="ignore"):
        least, low, below, above, high, most = marks
        span = np.where(high > low, high - low, most - least)
        least, most = np.maximum(least, low - _FAR_OUT * span), np.minimum(most, high + _FAR_OUT * span)
        lows, highs = outward(least, most)
        centres = roundest(below, above, below)
    usable, width = (span > _SIZES[0]) & (span < _SIZES[1]), int(problem.grid.n_bins[list(quantities)].max(initial=0))
    scaled = np.zeros(problem.grid.codes.shape, np.float32)
    (means, cuts), units = np.zeros((2, len(usable), width)), np.ones(len(usable))
    for at in np.flatnonzero(usable).tolist():
        held, codes, size = quantities[at].clip(lows[at], highs[at]), problem.grid.codes[at], problem.grid.n_bins[at]
        units[at] = span[at] / 4  # about a standard deviation
        scaled[at] = held = (held - centres[at]) / units[at]
        means[at, :size] = np.bincount(codes, held, size)[:size] / np.bincount(codes, None, size)[:size].clip(1)
        cuts[at, :size] = (problem.bins[at].highs.clip(lows[at], highs[at]) - centres[at]) / units[at]
    return Slopes(usable, scaled, means, cuts, lows, highs, centres, units)


def outward(lows: Floats, highs: Floats, to_zero: bool = True) -> tuple[Floats, Floats]:
    """Ranges widened a little, to round ends. None comes to cross zero, or without `to_zero` to reach it."""
    room = (highs - lows) / 20
    below, above = (np.where(end >= 0, np.minimum(room, end * 0.5), room) for end in (lows, -highs))
    near_zero = to_zero & (lows >= 0) & (lows <= room)
    return np.where(near_zero, 0, -roundest(-lows, below - lows, -lows)) + 0.0, roundest(highs, highs + above, highs)
