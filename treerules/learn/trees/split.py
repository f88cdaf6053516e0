"""Finding the best split of one node, from a histogram of class weights per bin of each column."""

from typing import NamedTuple

import numpy as np

from treerules.learn.core.arrays import Codes, Floats, Ints, Labels, Rows, signed
from treerules.learn.core.binning import NOMINAL, NUMERIC, Grid
from treerules.learn.core.clauses import AMONG, AT_MOST, COLUMN, CUT, KIND, MISSING, flip_bin, set_clause
from treerules.support.compiled import lowest_bit, section, subkernel

GAIN_RATIO, INFORMATION_GAIN, GINI, ERROR = range(4)
TOLERANCE = 1e-9
ROUNDING = 1e-10  # of a sum of weights, as a part of that sum
# The kind of a proposal that gives every bin a branch of its own.
EACH_VALUE = -1
# A column with more values is split in two even in a multiway tree, or its branches would fill the memory.
MAX_BRANCHES = 64

# x·log2(x) in steps of 1/8: exact for whole weights, interpolated between, and far faster than a logarithm.
_STEPS = 8
_POINTS = np.arange(4096 * _STEPS + 1) / _STEPS
X_LOG_X = _POINTS * np.log2(np.maximum(_POINTS, 1 / _STEPS))
# A grouping is sought by ordering the values by their share of a class. Only this many largest classes are tried.
_MAX_GROUPING_ORDERS = 6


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


class Histogram(NamedTuple):
    """Scratch space. `cells` and the marks are all zero between uses."""

    cells: Floats  # (bins + 1) by the classes present in the node, flat
    marks: Ints  # a bit per bin in use
    summary: Ints  # a bit per word of `marks` in use
    used: Ints  # the bins in use, ascending
    order: Ints
    keys: Floats
    known: Floats  # class weights of the rows whose value is not missing
    left: Floats
    x_log_x: Floats
    summed: Floats  # the cells of all columns in turn, where others have added up the rows; else empty

    @classmethod
    def allocate(cls, max_bins: int, n_classes: int) -> "Histogram":
        size = max_bins + 1
        marks, summary = np.zeros(size // 64 + 1, np.int64), np.zeros(size // 4096 + 1, np.int64)
        used, order = np.empty((2, size), np.int64)
        known, left = np.empty((2, n_classes))
        cells, keys = np.zeros(size * n_classes), np.empty(size)
        return cls(cells, marks, summary, used, order, keys, known, left, X_LOG_X, np.empty(0))


class Proposals(NamedTuple):
    """Scratch space: two proposals per column, one on its values and one on whether it is missing."""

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


@section
def draw(state: Ints, bound: int) -> int:
    """A number below `bound` from a 64-bit linear congruential generator: the same on every platform."""
    state[0] = np.int64(np.uint64(state[0]) * np.uint64(6364136223846793005) + np.uint64(1442695040888963407))
    return signed((((state[0] >> 33) & 0x7FFFFFFF) * bound) >> 31)


@section
def outweighs(weight: float, other: float) -> bool:
    """By more than rounding. The order in which fractions were added up must not decide a tie."""
    return weight > other * (1 + ROUNDING)


@section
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
    cells, marks, summary, used, order, keys, known, left, table, summed = histogram
    clauses, gains, split_bits, columns, random_state = proposals
    n_classes, criterion, min_leaf = len(totals), growth.criterion, growth.min_leaf - TOLERANCE
    before, weight = impurity(totals, 0, n_classes, criterion, table)
    found, copied = 0, 0
    for drawn in range(len(columns)):
        if growth.column_share < 1:
            if found and drawn >= growth.column_share * len(columns):
                break
            other = drawn + draw(random_state, len(columns) - drawn)
            columns[drawn], columns[other] = columns[other], columns[drawn]
        column = columns[drawn]
        n_bins, scale = grid.n_bins[column], grid.scales[column]
        if len(summed):
            for cell in range((n_bins + 1) * n_classes):
                cells[cell] = summed[copied + cell]
            copied += (n_bins + 1) * n_classes
        if len(rows) >= n_bins or len(summed):
            count = _fill(grid.codes[column], n_bins, rows, labels, weights, n_classes, cells, used)
        else:
            count = _fill_few(grid.codes[column], n_bins, rows, labels, weights, n_classes, cells, used, marks, summary)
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
                remaining, large = 0.0, 0
                for position in range(count):
                    own, size = impurity(cells, used[position] * n_classes, n_classes, criterion, table)
                    remaining += own
                    branch_bits += x_log_x(size, table)
                    large += size >= min_leaf
                remaining = remaining if large >= 2 else np.inf
            else:
                set_clause(clauses[found], column, AMONG, 0)
                if scale == NOMINAL:
                    remaining, side = best_grouping(
                        used,
                        count,
                        n_classes,
                        criterion,
                        min_leaf,
                        cells,
                        known,
                        left,
                        table,
                        order,
                        keys,
                        clauses[found],
                    )
                    penalty = count - 1 + np.log2(1 - 0.5 ** (count - 1.0)) if count > 2 else 0.0
                else:
                    min_side = min_leaf
                    if growth.penalised and scale == NUMERIC:
                        min_side = max(min_leaf, min(25.0, 0.1 * known_weight / len(known)))
                    remaining, length, side, cuts = best_prefix(
                        used, count, n_classes, criterion, min_side, grid.directions[column], cells, known, left, table
                    )
                    clauses[found, KIND] = AT_MOST
                    clauses[found, CUT] = (used[max(length, 1) - 1] + used[length] - 1) // 2  # the middle of the gap
                    penalty = np.log2(cuts) if cuts > 1 else 0.0
                branch_bits = x_log_x(side, table) + x_log_x(known_weight - side, table)
            gains[found] = (among_known - remaining - (penalty if growth.penalised else 0.0)) / weight
            split_bits[found] = (unsplit_bits - branch_bits) / weight
            found += gains[found] >= growth.min_gain - TOLERANCE

        if growth.blank_tests and min(blank, known_weight) >= min_leaf and not grid.rare_as_missing[column]:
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
    # Gain ratio favours very uneven splits, so as in C4.5 only those with at least the mean gain compete.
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


@subkernel
def x_log_x(x: float, table: Floats) -> float:
    position = max(x, 0.0) * _STEPS
    if position >= len(table) - 1:
        return float(x * np.log2(x))
    step = np.uint32(position)
    return float(table[step] + (position - step) * (table[step + np.uint32(1)] - table[step]))


@subkernel
def impurity(weights: Floats, start: int, n_classes: int, criterion: int, table: Floats) -> tuple[float, float]:
    """The impurity of the class weights at `start`, times their total; and that total."""
    total, term = 0.0, 0.0
    for c in range(start, start + n_classes):
        total += weights[c]
        if criterion == GINI:
            term += weights[c] * weights[c]
        elif criterion == ERROR:
            term = max(term, weights[c])
        else:
            term += x_log_x(weights[c], table)
    if criterion == GINI:
        return (total - term / total if total > 0 else 0.0), total
    return (total if criterion == ERROR else x_log_x(total, table)) - term, total


@subkernel
def _fill(
    codes: Codes, n_bins: int, rows: Rows, labels: Labels, weights: Floats, n_classes: int, cells: Floats, used: Ints
) -> int:
    """Add up the rows and list the bins in use, the missing one aside. Returns their number."""
    stride, count = np.uint64(n_classes), 0
    for i in range(len(rows)):
        cells[codes[rows[i]] * stride + labels[i]] += weights[i]
    for code in range(n_bins):
        total = 0.0
        for c in range(n_classes):
            total += cells[np.uint64(code * n_classes + c)]
        used[count] = code
        count += total > 0
    return count


@subkernel
def _fill_few(
    codes: Codes,
    n_bins: int,
    rows: Rows,
    labels: Labels,
    weights: Floats,
    n_classes: int,
    cells: Floats,
    used: Ints,
    marks: Ints,
    summary: Ints,
) -> int:
    """With fewer rows than bins, a scan of all bins would dominate. A two-level bitmap lists the used ones in order."""
    stride, count = np.uint64(n_classes), 0
    for i in range(len(rows)):
        code = codes[rows[i]]
        cells[code * stride + labels[i]] += weights[i]
        marks[code >> 6] |= signed(1) << (code & 63)
        summary[code >> 12] |= signed(1) << ((code >> 6) & 63)
    for block in range((n_bins >> 12) + 1):
        while summary[block]:
            word = block * 64 + lowest_bit(summary[block])
            summary[block] &= summary[block] - 1
            pending, marks[word] = marks[word], 0
            while pending:
                used[count] = word * 64 + lowest_bit(pending)
                count += used[count] < n_bins
                pending &= pending - 1
    return count


@subkernel
def best_prefix(
    order: Ints,
    count: int,
    n_classes: int,
    criterion: int,
    min_side: float,
    direction: int,
    cells: Floats,
    known: Floats,
    left: Floats,
    table: Floats,
) -> tuple[float, int, float, int]:
    """The best way to part the bins `order[:count]` into a prefix and the rest.

    Returns the impurity that remains, the prefix's length and weight, and the number of admissible cuts.
    """
    total = 0.0
    for c in range(n_classes):
        left[c] = 0.0
        total += known[c]
    best, best_length, best_weight, admissible, weight = np.inf, 0, 0.0, 0, 0.0
    for position in range(count - 1):
        start = order[position] * n_classes
        for c in range(n_classes):
            left[c] += cells[np.uint64(start + c)]
            weight += cells[np.uint64(start + c)]
        rest = total - weight
        if weight < min_side:
            continue
        if rest < min_side:
            break
        admissible += 1
        if direction != 0 and direction * ((known[1] - left[1]) / rest - left[1] / weight) < 0:
            continue
        # `impurity` for both sides at once: this loop is where growing spends its time.
        on_left, on_right = 0.0, 0.0
        if criterion == GINI:
            for c in range(n_classes):
                on_left += left[c] * left[c]
                on_right += (known[c] - left[c]) * (known[c] - left[c])
            remaining = total - on_left / weight - on_right / rest
        elif criterion == ERROR:
            for c in range(n_classes):
                on_left, on_right = max(on_left, left[c]), max(on_right, known[c] - left[c])
            remaining = total - on_left - on_right
        else:
            remaining = x_log_x(weight, table) + x_log_x(rest, table)
            for c in range(n_classes):
                remaining -= x_log_x(left[c], table) + x_log_x(known[c] - left[c], table)
        if remaining < best - TOLERANCE:
            best, best_length, best_weight = remaining, position + 1, weight
    return best, best_length, best_weight, admissible


@subkernel
def sort_by_key(items: Ints, count: int, keys: Floats) -> None:
    """Sort `items[:count]` by `keys[item]`. A Shell sort, because numba's argsort takes seconds to compile."""
    gap = 1
    while gap < count // 3:
        gap = 3 * gap + 1
    while gap:
        for i in range(gap, count):
            item, j = items[i], i
            while j >= gap and keys[items[j - gap]] > keys[item]:
                items[j] = items[j - gap]
                j -= gap
            items[j] = item
        gap //= 3


@section
def best_grouping(
    used: Ints,
    count: int,
    n_classes: int,
    criterion: int,
    min_side: float,
    cells: Floats,
    known: Floats,
    left: Floats,
    table: Floats,
    order: Ints,
    keys: Floats,
    clause: Ints,
) -> tuple[float, float]:
    """Part the values in use into two groups, and mark the lighter one in `clause`, whose mask starts empty.

    Ordering values by their share of a class finds the best grouping for two classes, and a good one
    for more. Returns the impurity that remains and the weight of the marked group.
    """
    total, best, best_weight = 0.0, np.inf, 0.0
    for c in range(n_classes):
        total += known[c]
    for c in range(1 if n_classes == 2 or count == 2 else n_classes):
        larger = 0
        for other in range(n_classes):
            larger += not outweighs(known[c], known[other]) if other < c else outweighs(known[other], known[c])
        if larger >= _MAX_GROUPING_ORDERS and count > 2:
            continue
        for position in range(count):
            code, weight = used[position], 0.0
            for other in range(n_classes):
                weight += cells[code * n_classes + other]
            order[position], keys[code] = code, np.rint(cells[code * n_classes + c] / weight / ROUNDING)
        sort_by_key(order, count, keys)
        remaining, length, weight, _ = best_prefix(
            order, count, n_classes, criterion, min_side, 0, cells, known, left, table
        )
        if remaining < best - TOLERANCE:
            best, best_weight = remaining, min(weight, total - weight)
            set_clause(clause, clause[COLUMN], AMONG, 0)
            for position in range(count):
                if (position < length) != outweighs(2 * weight, total):
                    flip_bin(clause, order[position])
    return best, best_weight
