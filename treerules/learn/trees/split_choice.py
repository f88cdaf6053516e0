"""Choosing the split of one node among all columns."""

from typing import NamedTuple

import numpy as np

from treerules.learn.core.arrays import Floats, Ints, Labels, Rows
from treerules.learn.core.binning import NOMINAL, NUMERIC, Grid
from treerules.learn.core.clauses import AMONG, AT_MOST, CUT, KIND, MISSING, set_clause
from treerules.learn.trees.split_search import (
    GAIN_RATIO,
    TOLERANCE,
    Histogram,
    best_grouping,
    best_prefix,
    fill,
    impurity,
    x_log_x,
)
from treerules.support.compiled import subkernel

# The kind of a proposal that gives every bin a branch of its own.
EACH_VALUE = -1
# A column with more values is split in two even in a multiway tree, or its branches would fill the memory.
MAX_BRANCHES = 64


class Growth(NamedTuple):
    """How a tree grows. Weights count in rows: they are scaled to a mean of 1."""

    criterion: int = GAIN_RATIO
    multiway: bool = False  # a branch per value of a nominal or ordered column, in place of two groups
    penalised: bool = True  # charge a split, in bits, for the choice of its threshold or grouping
    blank_tests: bool = True  # `is missing` may be a split
    min_leaf: float = 2.0
    max_depth: int = 2**31
    min_gain: float = 0.0
    column_share: float = 1.0  # the part of the columns that each node draws at random
    min_fragment: float = 0.01  # a row with a missing value is not divided into parts smaller than this


class Proposals(NamedTuple):
    """Scratch space: two proposals per column, one on its values and one on its blanks."""

    clauses: Ints  # the clause of the first branch
    gains: Floats
    split_bits: Floats
    columns: Ints  # all columns, in the order of the last draw
    random_state: Ints

    @classmethod
    def allocate(cls, n_columns: int, width: int, seed: int) -> "Proposals":
        gains, split_bits = np.empty((2, 2 * n_columns))
        clauses = np.empty((2 * n_columns, width), np.int64)
        return cls(clauses, gains, split_bits, np.arange(n_columns, dtype=np.int64), np.array([seed], np.int64))


@subkernel
def draw(state: Ints, bound: int) -> int:
    """A number below `bound` from a 64-bit linear congruential generator: the same on every platform."""
    state[0] = np.int64(np.uint64(state[0]) * np.uint64(6364136223846793005) + np.uint64(1442695040888963407))
    return int((((state[0] >> 33) & 0x7FFFFFFF) * bound) >> 31)


@subkernel
def choose_split(
    grid: Grid,
    rows: Rows,
    labels: Labels,
    weights: Floats,
    totals: Floats,
    growth: Growth,
    histogram: Histogram,
    proposals: Proposals,
) -> int:
    """The position of the best proposal for the node with these rows and class `totals`, or -1 if it stays a leaf."""
    cells, used, known, table = histogram.cells, histogram.used, histogram.known, histogram.x_log_x
    clauses, gains, split_bits, columns = proposals.clauses, proposals.gains, proposals.split_bits, proposals.columns
    n_classes, criterion, min_leaf = len(totals), growth.criterion, growth.min_leaf - TOLERANCE
    before, weight = impurity(totals, 0, n_classes, criterion, table)
    found = 0
    for drawn in range(len(columns)):
        if growth.column_share < 1:
            if found and drawn >= growth.column_share * len(columns):
                break
            other = drawn + draw(proposals.random_state, len(columns) - drawn)
            columns[drawn], columns[other] = columns[other], columns[drawn]
        column = columns[drawn]
        n_bins, scale = grid.n_bins[column], grid.scales[column]
        count = fill(grid.codes[column], n_bins, rows, labels, weights, n_classes, histogram)
        blank_start, blank = n_bins * n_classes, 0.0
        for c in range(n_classes):
            known[c] = totals[c] - cells[blank_start + c]
            blank += cells[blank_start + c]
        among_known, known_weight = before, weight
        if blank > 0:
            among_known, known_weight = impurity(known, 0, n_classes, criterion, table)
        unsplit_bits = x_log_x(weight, table) - x_log_x(blank, table)

        if count > 1 and among_known > TOLERANCE:
            remaining, branch_bits, penalty = np.inf, 0.0, 0.0
            if growth.multiway and scale != NUMERIC and n_bins <= MAX_BRANCHES:
                set_clause(clauses[found], column, EACH_VALUE, 0)
                summed, large = 0.0, 0
                for position in range(count):
                    own, size = impurity(cells, used[position] * n_classes, n_classes, criterion, table)
                    summed += own
                    branch_bits += x_log_x(size, table)
                    large += size >= min_leaf
                remaining = summed if large >= 2 else np.inf
            else:
                set_clause(clauses[found], column, AMONG, 0)
                if scale == NOMINAL:
                    remaining, side = best_grouping(count, n_classes, criterion, min_leaf, histogram, clauses[found])
                    penalty = count - 1 + np.log2(1 - 0.5 ** (count - 1.0)) if count > 2 else 0.0
                else:
                    min_side = min_leaf
                    if growth.penalised and scale == NUMERIC:
                        min_side = max(min_leaf, min(25.0, 0.1 * known_weight / len(known)))
                    remaining, length, side, cuts = best_prefix(
                        used, count, n_classes, criterion, min_side, grid.directions[column], histogram
                    )
                    clauses[found, KIND] = AT_MOST
                    clauses[found, CUT] = (used[max(length, 1) - 1] + used[length] - 1) // 2  # the middle of the gap
                    penalty = np.log2(cuts) if cuts > 1 else 0.0
                branch_bits = x_log_x(side, table) + x_log_x(known_weight - side, table)
            gains[found] = (among_known - remaining - (penalty if growth.penalised else 0.0)) / weight
            split_bits[found] = (unsplit_bits - branch_bits) / weight
            found += gains[found] >= growth.min_gain - TOLERANCE

        if growth.blank_tests and min(blank, known_weight) >= min_leaf and not grid.pooled[column]:
            set_clause(clauses[found], column, MISSING, 0)
            among_blank, _ = impurity(cells, blank_start, n_classes, criterion, table)
            gains[found] = (before - among_known - among_blank) / weight
            split_bits[found] = (unsplit_bits - x_log_x(known_weight, table)) / weight
            found += gains[found] > growth.min_gain + TOLERANCE

        used[count] = n_bins
        for position in range(count + 1):
            for c in range(n_classes):
                cells[np.uint64(used[position] * n_classes + c)] = 0.0
    return _best_proposal(gains, split_bits, found, criterion)


@subkernel
def _best_proposal(gains: Floats, split_bits: Floats, found: int, criterion: int) -> int:
    # Gain ratio favours lopsided splits, so only those with at least the mean gain compete.
    floor = -0.001
    for position in range(found):
        floor += gains[position] / found
    best, best_score = -1, -np.inf
    for position in range(found):
        score = gains[position]
        if criterion == GAIN_RATIO:
            if score < floor or split_bits[position] <= 0:
                continue
            score /= max(split_bits[position], 0.001)
        if score > best_score + 1e-12:
            best, best_score = position, score
    return best
