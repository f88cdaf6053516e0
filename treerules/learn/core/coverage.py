"""Which rows a clause or a rule covers, as bitsets."""

from typing import NamedTuple

import numpy as np

from treerules.learn.core.arrays import Bits, Codes, Floats, Ints, Labels, Rows, pack, signed
from treerules.learn.core.binning import NOMINAL, Grid
from treerules.learn.core.clauses import ABOVE, AMONG, COLUMN, CUT, KIND, MISSING, BinRules, copy_words, has_bin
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
    while (done := _cover_rules(rules.clauses, rules.starts, index, done, starts, positions, words)) < len(rules):
        positions, words = np.pad(positions, (0, room)), np.pad(words, (0, room))
    return Covers(starts, positions, words)


def dense_covers(rules: BinRules, index: RowIndex) -> Bits:
    """(rules, words): for lists short enough to hold in full."""
    covers = np.empty((len(rules), index.planes.shape[1]), np.int64)
    fill_covers(rules.clauses, rules.starts, index, covers)
    return covers


def clause_covers(clauses: Ints, index: RowIndex) -> Bits:
    """(clauses, words): the rows that pass each."""
    covers = np.empty((len(clauses), index.planes.shape[1]), np.int64)
    fill_covers(clauses, np.arange(len(clauses) + 1, dtype=np.int64), index, covers)
    return covers


def fill_covers(clauses: Ints, starts: Ints, index: RowIndex, covers: Bits) -> None:
    _cover_rules(clauses, starts, index, 0, np.zeros_like(starts), np.empty(0, np.uint32), covers.reshape(-1))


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


@kernel
def clause_rows(clause: Ints, index: RowIndex, out: Bits) -> None:
    planes, offsets, codes, all_bins = index
    column, kind = clause[COLUMN], clause[KIND]
    known, n_bins = offsets[column], all_bins[column]
    n_planes, everything = offsets[column + 1] - known - 1, len(planes) - 1
    for word in range(len(out)):
        out[word] = 0
    # A set is the union of its values. "Above the cut" goes digit by digit: a higher digit overrules the lower ones.
    for digit in range(n_planes if kind <= AMONG else 0):
        unites = has_bin(clause, digit) if kind == AMONG else (clause[CUT] >> digit) & 1 == 0
        if unites or kind != AMONG:
            either, plane = -signed(unites), np.uint64(known + 1 + digit)
            for word in range(len(out)):
                out[word] = (out[word] & planes[plane, word]) | ((out[word] | planes[plane, word]) & either)
    if kind == AMONG:
        for row in range(0 if n_planes else codes.shape[1]):
            if codes[column, row] != n_bins:
                out[row >> 6] |= signed(has_bin(clause, signed(codes[column, row]))) << (row & 63)
    else:
        flip, blank = -signed(kind != ABOVE), -signed(kind == MISSING)
        for word in range(len(out)):
            out[word] = (out[word] ^ flip) & (planes[known, word] ^ (planes[everything, word] & blank))


@subkernel
def exclude(rows: Bits, excluded: Bits, out: Bits) -> None:
    for word in range(len(out)):
        out[word] = rows[word] & ~excluded[word]


@subkernel
def near_misses(passing: Bits, length: int, scope: Bits, covered: Bits, one_short: Bits) -> None:
    """Of the rows in `scope`: those in every bitset of `passing[:length]`, and those in all but exactly one."""
    for word in range(len(scope)):
        covered[word], one_short[word] = scope[word], 0
    for position in range(length):
        for word in range(len(scope)):
            passes, so_far = passing[position, word], covered[word]
            one_short[word] = (one_short[word] & passes) | (so_far & ~passes)
            covered[word] = so_far & passes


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
def _cover_rules(
    clauses: Ints, starts: Ints, index: RowIndex, first_rule: int, ends: Ints, positions: Rows, words: Bits
) -> int:
    """Continue from `first_rule` while there is room, and return the number of rules done.

    The last three are those of `Covers`. If `positions` is empty, every word is kept.
    """
    everything, done = index.planes[-1], first_rule
    passing = np.empty(len(everything), np.int64)
    while (done < len(starts) - 1) & (ends[done] + len(passing) <= len(words)):
        top = ends[done]
        rows = words[top : top + len(passing)]
        copy_words(everything, rows)
        for position in range(starts[done], starts[done + 1]):
            clause_rows(clauses[position], index, passing)
            for word in range(len(rows)):
                rows[word] &= passing[word]
        for word in range(len(rows) if len(positions) else 0):
            positions[top], words[top] = word, rows[word]
            top += words[top] != 0
        done += 1
        ends[done] = top if len(positions) else top + len(rows)
    return done
