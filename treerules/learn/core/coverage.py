"""Which rows a clause or a rule covers, as bitsets."""

from typing import NamedTuple

import numpy as np

from treerules.learn.core.arrays import Bits, Codes, Floats, Ints, Labels, Rows, pack, signed
from treerules.learn.core.binning import NOMINAL, Grid
from treerules.learn.core.clauses import ABOVE, AMONG, COLUMN, CUT, KIND, KNOWN, MISSING, BinRules, copy_words, has_bin
from treerules.support.compiled import count_bits, kernel, lowest_bit, subkernel

# Nominal columns with more values than this are read row by row: a bitset per value would be too large.
_MAX_INDEXED_VALUES = 64


class RowIndex(NamedTuple):
    """Bitsets from which any clause's rows follow in a few operations per 64 rows.

    A column's planes are its known rows, then one per value if it is nominal, else one per binary
    digit of its codes. The last plane holds every row.
    """

    planes: Bits  # (planes, words)
    offsets: Ints  # per column, and one more: its first plane
    codes: Codes
    n_bins: Ints


class Covers(NamedTuple):
    """The rows of many rules. Most rules are small, so only words with a row in them are kept."""

    starts: Ints  # per rule, and one more
    positions: Rows
    words: Bits


class Weighing(NamedTuple):
    """The classes and weights of the rows."""

    members: Bits  # (classes, words)
    weights: Floats
    uniform: bool  # every weight is 1, so that weighing is counting

    @classmethod
    def of(cls, labels: Labels, n_classes: int, weights: Floats) -> "Weighing":
        members = np.stack([pack(labels == label) for label in range(n_classes)])
        return cls(members, weights, bool((weights == 1).all()))


def index_rows(grid: Grid) -> RowIndex:
    nominal = grid.scales == NOMINAL
    digits = np.frexp(grid.n_bins)[1]
    sizes = 1 + np.where(nominal, np.where(grid.n_bins <= _MAX_INDEXED_VALUES, grid.n_bins, 0), digits)
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    everything = pack(np.ones(grid.codes.shape[1], bool))
    planes = np.zeros((offsets[-1] + 1, len(everything)), np.int64)
    planes[-1] = everything
    _fill_planes(grid, offsets, planes)
    return RowIndex(planes, offsets, grid.codes, grid.n_bins)


def cover_rules(rules: BinRules, index: RowIndex) -> Covers:
    starts, n_words = np.zeros(len(rules) + 1, np.int64), index.planes.shape[1]
    room = min(len(rules) * n_words, max(2**25, n_words))  # pages that are never written take no memory
    positions, words = np.empty(room, np.uint32), np.empty(room, np.int64)
    done = 0
    while (done := _cover_rules(rules.clauses, rules.starts, index, done, Covers(starts, positions, words))) < len(
        rules
    ):
        positions, words = np.pad(positions, (0, room)), np.pad(words, (0, room))
    return Covers(starts, positions, words)


def dense_covers(rules: BinRules, index: RowIndex) -> Bits:
    """(rules, words): for lists short enough to hold in full."""
    covers, scratch = np.empty((len(rules), index.planes.shape[1]), np.int64), np.empty_like(index.planes[-1])
    for rule in range(len(rules)):
        rule_rows(rules[rule], index, covers[rule], scratch)
    return covers


@kernel
def _fill_planes(grid: Grid, offsets: Ints, planes: Bits) -> None:
    for column in range(len(grid.n_bins)):
        first, n_planes, n_bins = offsets[column], offsets[column + 1] - offsets[column] - 1, grid.n_bins[column]
        for word in range(planes.shape[1]):
            codes, known = grid.codes[column, word * 64 : word * 64 + 64], 0
            for i in range(len(codes)):
                known |= signed(codes[i] != n_bins) << i
            planes[first, word] = known
            if grid.scales[column] != NOMINAL:
                for digit in range(n_planes):
                    bits = 0
                    for i in range(len(codes)):
                        bits |= ((signed(codes[i]) >> digit) & 1) << i
                    planes[first + 1 + digit, word] = bits
            elif n_planes:
                for i in range(len(codes)):
                    if codes[i] != n_bins:
                        planes[first + 1 + codes[i], word] |= signed(1) << i


@subkernel
def clause_rows(clause: Ints, index: RowIndex, out: Bits) -> None:
    column, kind = clause[COLUMN], clause[KIND]
    first, n_bins = index.offsets[column], index.n_bins[column]
    n_planes, known = index.offsets[column + 1] - first - 1, index.planes[first]
    if kind == MISSING or kind == KNOWN:  # noqa: SIM109 (a tuple compiles to a loop)
        everything = index.planes[-1]
        for word in range(len(out)):
            out[word] = known[word] if kind == KNOWN else everything[word] & ~known[word]
        return
    for word in range(len(out)):
        out[word] = 0
    if kind != AMONG:
        # "Above the cut", digit by digit from the lowest: a higher digit overrules the lower ones.
        for digit in range(n_planes):
            plane = index.planes[first + 1 + digit]
            if (clause[CUT] >> digit) & 1:
                for word in range(len(out)):
                    out[word] &= plane[word]
            else:
                for word in range(len(out)):
                    out[word] |= plane[word]
        flip = 0 if kind == ABOVE else -1
        for word in range(len(out)):
            out[word] = (out[word] ^ flip) & known[word]
    elif n_planes:
        for code in range(n_bins):
            if has_bin(clause, code):
                plane = index.planes[first + 1 + code]
                for word in range(len(out)):
                    out[word] |= plane[word]
    else:
        codes = index.codes[column]
        for row in range(len(codes)):
            if codes[row] != n_bins:
                out[row >> 6] |= signed(has_bin(clause, signed(codes[row]))) << (row & 63)


@kernel
def clause_covers(clauses: Ints, index: RowIndex) -> Bits:
    """(clauses, words): the rows that pass each."""
    covers = np.empty((len(clauses), index.planes.shape[1]), np.int64)
    for position in range(len(clauses)):
        clause_rows(clauses[position], index, covers[position])
    return covers


@kernel
def rule_rows(clauses: Ints, index: RowIndex, out: Bits, scratch: Bits) -> None:
    copy_words(index.planes[-1], out)
    for position in range(len(clauses)):
        clause_rows(clauses[position], index, scratch)
        for word in range(len(out)):
            out[word] &= scratch[word]


@subkernel
def near_misses(passing: Bits, scope: Bits, covered: Bits, one_short: Bits) -> None:
    """Of the rows in `scope`: those in every bitset of `passing`, and those in all but exactly one."""
    for word in range(len(scope)):
        covered[word], one_short[word] = scope[word], 0
    for position in range(len(passing)):
        passes = passing[position]
        for word in range(len(scope)):
            one_short[word] = (one_short[word] & passes[word]) | (covered[word] & ~passes[word])
            covered[word] &= passes[word]


@subkernel
def weigh_word(bits: int, word: int, weights: Floats) -> float:
    """The weight of the rows in one word of a bitset."""
    total = 0.0
    while bits:
        total += weights[word * 64 + lowest_bit(bits)]
        bits &= bits - 1
    return total


@kernel
def weigh(rows: Bits, excluded: Bits, label: int, weighing: Weighing) -> tuple[float, float]:
    """The weight of the `rows` that are not `excluded`: of those in other classes than `label`, and of all."""
    members, weights = weighing.members[label], weighing.weights
    if weighing.uniform:
        n_wrong, n_all = 0, 0
        for word in range(len(rows)):
            bits = rows[word] & ~excluded[word]
            n_wrong += count_bits(bits & ~members[word])
            n_all += count_bits(bits)
        return float(n_wrong), float(n_all)
    wrong, right = 0.0, 0.0
    for word in range(len(rows)):
        bits = rows[word] & ~excluded[word]
        if bits:
            wrong += weigh_word(bits & ~members[word], word, weights)
            right += weigh_word(bits & members[word], word, weights)
    return wrong, wrong + right


@kernel
def _cover_rules(clauses: Ints, starts: Ints, index: RowIndex, first_rule: int, covers: Covers) -> int:
    """Continue from `first_rule` while there is room, and return the number of rules done."""
    n_words = index.planes.shape[1]
    rows, scratch = np.empty(n_words, np.int64), np.empty(n_words, np.int64)
    for rule in range(first_rule, len(starts) - 1):
        top = covers.starts[rule]
        if top + n_words > len(covers.words):
            return rule
        rule_rows(clauses[starts[rule] : starts[rule + 1]], index, rows, scratch)
        for word in range(n_words):
            covers.positions[top], covers.words[top] = word, rows[word]
            top += rows[word] != 0
        covers.starts[rule + 1] = top
    return len(starts) - 1
