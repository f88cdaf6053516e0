"""The best way to split the rows of a term, by each column: one level of a tree on the gradients."""

from typing import NamedTuple

import numpy as np

from treerules.learn.core.arrays import Bits, Flags, Floats, Ints
from treerules.learn.core.binning import NOMINAL, Grid
from treerules.learn.core.clauses import AMONG, AT_MOST, CUT, KIND, MISSING, flip_bin, set_clause
from treerules.learn.points.terms import CONSTANT, Singles
from treerules.support.compiled import kernel, lowest_bit, subkernel

STEP, BEND = range(2)
GRADIENT, CURVATURE, ROWS = range(3)


class Nodes(NamedTuple):
    """What to split. A node sees the gradients as they would be without the chosen term that it `replaces`, if any."""

    covers: Bits
    slopes: Ints
    knots: Floats
    replaces: Ints
    columns: Flags  # (nodes, columns): those to try


class Residuals(NamedTuple):
    gradients: Floats
    curvatures: Floats
    values: Singles  # (chosen terms, rows)
    amounts: Floats


class Limits(NamedTuple):
    ridge: float
    min_rows: float
    value_price: float


@kernel
def best_splits(
    nodes: Nodes,
    residuals: Residuals,
    grid: Grid,
    sloping: tuple[Flags, Singles, Floats, Floats],
    limits: Limits,
    gains: Floats,
    clauses: Ints,
) -> None:
    """Fill in, per node and column, the gain and clause of the best STEP and of the best BEND in a slope."""
    usable, values, means, cuts = sloping
    n_rows = grid.codes.shape[1]
    rows, pulls, curves = np.empty(n_rows, np.uint32), np.empty(n_rows), np.empty(n_rows)
    widest = 0
    for size in grid.n_bins:
        widest = max(widest, size + 1)
    sums, order = np.empty((widest, 3)), np.empty(widest, np.int64)
    for node in range(len(nodes.slopes)):
        count, slope, replaced = 0, nodes.slopes[node], nodes.replaces[node]
        for word in range(nodes.covers.shape[1]):
            bits = nodes.covers[node, word]
            while bits:
                row = word * 64 + lowest_bit(bits)
                bits &= bits - 1
                pull, curve = residuals.gradients[row], residuals.curvatures[row]
                if replaced >= 0:
                    pull += curve * residuals.amounts[replaced] * residuals.values[replaced, row]
                factor = 1.0 if slope == CONSTANT else values[slope, row] - nodes.knots[node]
                rows[count], pulls[count], curves[count] = row, pull * factor, curve * factor * factor
                count += factor == factor
        for column in range(len(grid.n_bins)):
            if not nodes.columns[node, column]:
                continue
            size, codes = grid.n_bins[column], grid.codes[column]
            for code in range(size + 1):
                sums[code, GRADIENT] = sums[code, CURVATURE] = sums[code, ROWS] = 0.0
            for at in range(count):
                own = codes[rows[at]]
                sums[own, GRADIENT] += pulls[at]
                sums[own, CURVATURE] += curves[at]
                sums[own, ROWS] += 1
            gains[node, column, STEP] = _step(sums, column, grid, limits, order, clauses[node, column, STEP])
            if slope == CONSTANT and usable[column]:
                set_clause(clauses[node, column, BEND], column, AT_MOST, -1)
                gain, cut = _bend(sums, size, means[column], cuts[column], limits)
                gains[node, column, BEND], clauses[node, column, BEND, CUT] = gain, cut


@subkernel
def _step(sums: Floats, column: int, grid: Grid, limits: Limits, order: Ints, clause: Ints) -> float:
    size, nominal = grid.n_bins[column], grid.scales[column] == NOMINAL
    pull, curve, rows, present = 0.0, 1e-12, 0.0, 0
    for code in range(size + 1):
        pull, curve, rows = pull + sums[code, GRADIENT], curve + sums[code, CURVATURE], rows + sums[code, ROWS]
    for code in range(size + 1):
        sums[code, GRADIENT] -= sums[code, CURVATURE] * pull / curve
    for code in range(size):
        if sums[code, ROWS]:
            at, present = present, present + 1
            while nominal and at and _rate(sums, order[at - 1], limits) > _rate(sums, code, limits):
                order[at], at = order[at - 1], at - 1
            order[at] = code
    best, best_length, blank = 0.0, 0, sums[size]
    pull, below, count = 0.0, 0.0, 0.0
    for length in range(1, present):
        code = order[length - 1]
        pull, below, count = pull + sums[code, GRADIENT], below + sums[code, CURVATURE], count + sums[code, ROWS]
        if min(count, rows - blank[ROWS] - count) >= limits.min_rows:
            gain = _gain(pull, below, curve, limits)
            if blank[ROWS]:  # they fail the test, whichever way it is put
                gain = max(gain, _gain(pull + blank[GRADIENT], below + blank[CURVATURE], curve, limits))
            gain -= nominal * limits.value_price * (min(length, present - length) - 1)
            if gain > best:
                best, best_length = gain, length
    set_clause(clause, column, AMONG if nominal else AT_MOST, 0)
    if min(blank[ROWS], rows - blank[ROWS]) >= limits.min_rows and not grid.rare_as_missing[column]:
        gain = _gain(blank[GRADIENT], blank[CURVATURE], curve, limits)
        if gain > best:
            clause[KIND] = MISSING
            return gain
    if nominal:  # the shorter side is listed
        for at in range(present):
            if (at < best_length) == (2 * best_length <= present):
                flip_bin(clause, order[at])
    elif best_length:
        clause[CUT] = (order[best_length - 1] + order[best_length] - 1) // 2
    return best


@subkernel
def _rate(sums: Floats, code: int, limits: Limits) -> float:
    return float(sums[code, GRADIENT] / (sums[code, CURVATURE] + limits.ridge))


@subkernel
def _gain(pull: float, curve: float, whole: float, limits: Limits) -> float:
    return pull * pull / (2 * (curve * (1 - curve / whole) + limits.ridge))


@subkernel
def _bend(sums: Floats, size: int, means: Floats, cuts: Floats, limits: Limits) -> tuple[float, int]:
    """The gain of a line through the node's rows plus that of its best bend, and the bin at whose end that is."""
    weight, first, second, pull, moment, rows = 1e-12, 0.0, 0.0, 0.0, 0.0, 0.0
    for code in range(size):
        own, value = sums[code], means[code]
        weight, first, second = weight + own[1], first + own[1] * value, second + own[1] * value * value
        pull, moment, rows = pull + own[0], moment + own[0] * value, rows + own[ROWS]
    mean = first / weight
    spread, moment = second - first * mean + limits.ridge, moment - pull * mean
    best, best_cut = 0.0, -1
    h0, h1, h2, g0, g1, count = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0  # of curvatures and gradients, by powers of the value
    for code in range(size - 1):
        own, value, knot = sums[code], means[code] - mean, cuts[code] - mean
        h0, h1, h2 = h0 + own[1], h1 + own[1] * value, h2 + own[1] * value * value
        g0, g1, count = g0 + own[0], g1 + own[0] * value, count + own[ROWS]
        if own[ROWS] and min(count, rows - count) >= 2 * limits.min_rows:
            level, tilt = h1 - knot * h0, h2 - knot * h1
            left = tilt - knot * level - level * level / weight - tilt * tilt / spread
            gain = (g1 - knot * g0 - level * pull / weight - tilt * moment / spread) ** 2 / (left + limits.ridge)
            if gain > best:
                best, best_cut = gain, code
    return (best + moment * moment / spread) / 2, best_cut
