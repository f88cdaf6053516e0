"""Bins that end at round numbers, so that the cuts which are fitted are the ones that are written."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from treerules.data.columns import Column
from treerules.learn.core.arrays import Floats
from treerules.learn.core.binning import Bins, grid_of
from treerules.learn.core.problem import Problem
from treerules.learn.core.thresholds import shortest_decimal
from treerules.model.schema import InputType

_STEPS = np.array([1000.0, 100.0, 50.0, 10.0, 5.0, 1.0])[:, None]


def is_quantity(bins: Bins) -> bool:
    return bins.input.type is InputType.NUMBER and len(bins.highs) > 2


def with_round_cuts(problem: Problem, columns: Mapping[str, Column]) -> Problem:
    """Each cut moves to the roundest number between the middles of the bins beside it, and is then `highs[cut]`."""
    moving = [at for at, own in enumerate(problem.bins) if is_quantity(own)]
    if not moving:
        return problem
    bins, codes = list(problem.bins), problem.grid.codes.copy()
    lows, highs = (np.concatenate([getattr(bins[at], edge) for at in moving]) for edge in ("lows", "highs"))
    with np.errstate(all="ignore"):
        # A bin's width says little where it holds a thin tail, so a cut moves no further than the narrower bin allows.
        reach = np.nan_to_num(np.minimum((highs - lows)[:-1], (highs - lows)[1:]) / 2, posinf=0)
        cuts = roundest(highs[:-1] - reach, lows[1:] + reach, highs[:-1])
    first = 0
    for at in moving:
        own, size = bins[at], len(bins[at].highs)
        ends, first = cuts[first : first + size - 1], first + size
        if own.narrow is not None:
            ends = _clear_of_values(ends, columns[own.input.name])
        if (own.lows < own.highs).any():
            values, edges = columns[own.input.name].values, np.concatenate([[np.nan], ends, [np.nan, np.nan]])
            above, below = values > edges[1:].take(codes[at]), values <= edges.take(codes[at])
            codes[at] += above
            codes[at] -= below
        bins[at] = Bins(own.input, np.append(own.lows[0], np.nextafter(ends, np.inf)), np.append(ends, own.highs[-1]))
    return replace(problem, grid=grid_of(codes, bins)._replace(directions=problem.grid.directions), bins=bins)


def _clear_of_values(ends: Floats, column: Column) -> Floats:
    """A float32 that prints as a cut may lie above it once it is widened, and must still fall on the same side."""
    values = np.unique(column.values)
    places = values.searchsorted(ends)
    for at in np.flatnonzero(values[places] == ends).tolist():
        if float(np.array(ends[at], column.narrow)) > ends[at]:
            ends[at] = shortest_decimal(float(ends[at]), float(values[places[at] + 1]), column.narrow)
    return ends


def roundest(lows: Floats, highs: Floats, otherwise: Floats) -> Floats:
    """For each pair, a number with few digits that is at least the low and below the high."""
    with np.errstate(all="ignore"):
        exponents = np.floor(np.log10(highs - lows)) - 1
        # Dividing by a power of ten gives the float that the decimal reads as; multiplying by its inverse does not.
        up, down = 10.0 ** np.maximum(exponents, 0), 10.0 ** np.maximum(-exponents, 0)
        middles = (lows / 2 + highs / 2) * down / up / _STEPS
        nearest = np.round(middles)
        other = nearest + np.where(middles < nearest, -1, 1)
        tried = (np.stack([nearest, other], axis=1) * _STEPS[:, None] * up / down).reshape(-1, len(lows))
        inside = (tried >= lows) & (tried < highs)
    return np.where(inside.any(axis=0), tried[inside.argmax(axis=0), np.arange(len(lows))], otherwise) + 0.0
