"""Editing one rule so that it does more for its list.

Each row that the rule could change gets a score: the loss saved if the rule covered it. One histogram
of these scores per column then shows the best condition to add, or to swap for one that the rule has.
"""

from typing import NamedTuple

import numpy as np

from treerules.learn.compact.rule_list import RuleList, Stakes, free_slot
from treerules.learn.core.arrays import Bits, Codes, Floats, Ints, Rows
from treerules.learn.core.binning import NOMINAL, Grid
from treerules.learn.core.clauses import (
    ABOVE,
    AMONG,
    AT_MOST,
    COLUMN,
    KIND,
    KNOWN,
    MISSING,
    add_clause,
    against_direction,
    copy_words,
    flip_bin,
    set_clause,
)
from treerules.learn.core.coverage import RowIndex, clause_rows, near_misses
from treerules.learn.core.value_sets import written_form
from treerules.support.compiled import lowest_bit, subkernel

_MAX_EDITS = 16
GAIN_TOLERANCE = 1e-7


class Prices(NamedTuple):
    """What the parts of a list must save, in weighted errors, to be worth reading."""

    conditions: Floats  # per column
    blank_test: float
    value: float  # each listed value after the first
    rule: float
    group: float
    caution: float = 1.0  # how many times a newly spoilt row counts


class Bench(NamedTuple):
    """The table row by row, and scratch space."""

    row_codes: Codes  # (rows, columns)
    offsets: Rows  # per column, and one more: where its bins start in a histogram
    histograms: Floats  # (2, bins of all columns)
    passing: Bits  # (most conditions, words)
    rows: Bits  # (3, words)
    clauses: Ints  # (3, width)

    @classmethod
    def allocate(cls, grid: Grid, row_codes: Codes, rules: RuleList) -> "Bench":
        offsets = np.zeros(len(grid.n_bins) + 1, np.uint32)
        offsets[1:] = np.cumsum(grid.n_bins + 1)
        (_, max_length, width), n_words = rules.clauses.shape, rules.covers.shape[1]
        passing, rows = np.empty((max_length, n_words), np.int64), np.empty((3, n_words), np.int64)
        return cls(row_codes, offsets, np.empty((2, offsets[-1])), passing, rows, np.empty((3, width), np.int64))


@subkernel
def clause_price(clause: Ints, grid: Grid, prices: Prices) -> float:
    if clause[KIND] >= MISSING:
        return prices.blank_test
    extra_values = max(written_form(clause, grid)[0] - 1, 0) if clause[KIND] == AMONG else 0
    return float(prices.conditions[clause[COLUMN]] + prices.value * extra_values)


@subkernel
def rule_price(clauses: Ints, grid: Grid, prices: Prices) -> float:
    price = prices.rule
    for position in range(len(clauses)):
        price += clause_price(clauses[position], grid, prices)
    return price


@subkernel
def refine(
    rules: RuleList, position: int, grid: Grid, index: RowIndex, stakes: Stakes, prices: Prices, bench: Bench
) -> None:
    """Make the best edit to the rule in the free slot, as if it stood at `position`, while one pays. Sets its cover."""
    slot = free_slot(rules)
    own, label, cover = rules.clauses[slot], rules.labels[slot], rules.covers[slot]
    scope, one_short, relevant, passing = bench.rows[0], bench.rows[1], bench.rows[2], bench.passing
    base, widened, found, chosen = bench.histograms[0], bench.histograms[1], bench.clauses[0], bench.clauses[1]
    everything, already = index.planes[-1], rules.predicted[label]
    for word in range(len(scope)):
        scope[word] = everything[word] & ~already[word]
    for earlier in range(position):
        taken = rules.covers[rules.order[earlier]]
        for word in range(len(scope)):
            scope[word] &= ~taken[word]

    length = rules.lengths[slot]
    for edit in range(_MAX_EDITS + 1):
        for held in range(length):
            clause_rows(own[held], index, passing[held])
        if edit == _MAX_EDITS:
            break
        near_misses(passing[:length], scope, relevant, one_short)
        for cell in range(len(base)):
            base[cell] = 0.0
        now = _add_scores(relevant, label, rules, stakes, prices.caution, bench, base)
        best, replaced, adds = GAIN_TOLERANCE, -1, False
        if length < len(own):
            gain = _best_clause(base, now, label, grid, prices, bench) - now
            if gain > best or length == 0:
                best, adds = gain, True
                copy_words(found, chosen)
        for held in range(length):
            for word in range(len(scope)):
                relevant[word] = one_short[word] & ~passing[held, word]
            for cell in range(len(base)):
                widened[cell] = base[cell]
            without = now + _add_scores(relevant, label, rules, stakes, prices.caution, bench, widened)
            refund = clause_price(own[held], grid, prices) - now
            if length > 1 and without + refund > best:
                best, replaced, adds = without + refund, held, False
            gain = _best_clause(widened, without, label, grid, prices, bench) + refund
            if gain > best + GAIN_TOLERANCE:
                best, replaced, adds = gain, held, True
                copy_words(found, chosen)
        if best == -np.inf or (replaced < 0 and not adds):
            break
        if replaced >= 0:
            length -= 1
            for held in range(replaced, length):
                copy_words(own[held + 1], own[held])
        if adds:
            length = add_clause(own, length, chosen)
    rules.lengths[slot] = length
    near_misses(passing[:length], everything, cover, one_short)


@subkernel
def _add_scores(
    rows: Bits, label: int, rules: RuleList, stakes: Stakes, caution: float, bench: Bench, histogram: Floats
) -> float:
    """Add the score of each of `rows` to its bin in every column, and return the sum."""
    weights, profiles, losses = stakes
    labels, deciders, row_codes, offsets = rules.labels, rules.deciders, bench.row_codes, bench.offsets
    total = 0.0
    for word in range(len(rows)):
        bits = rows[word]
        while bits:
            row = np.uint64(word * 64 + lowest_bit(bits))
            bits &= bits - 1
            score = weights[row] * (losses[profiles[row], labels[deciders[row]]] - losses[profiles[row], label])
            if score != 0:
                score = min(score, score * caution)
                total += score
                for column in range(row_codes.shape[1]):
                    histogram[offsets[column] + row_codes[row, column]] += score
    return total


@subkernel
def _best_clause(histogram: Floats, total: float, label: int, grid: Grid, prices: Prices, bench: Bench) -> float:
    """The highest score, less its price, that one clause can keep. The clause is left in `bench.clauses[0]`."""
    found, trial, offsets = bench.clauses[0], bench.clauses[2], bench.offsets
    best = -np.inf
    for column in range(len(grid.n_bins)):
        n_bins, start = grid.n_bins[column], np.int64(offsets[column])
        blank = histogram[start + n_bins]
        known, price = total - blank, prices.conditions[column]
        if blank != 0 and not grid.pooled[column] and max(blank, known) - prices.blank_test > best + GAIN_TOLERANCE:
            best = max(blank, known) - prices.blank_test
            set_clause(found, column, MISSING if blank > known else KNOWN, 0)
        if n_bins < 2:
            continue
        if grid.scales[column] == NOMINAL:
            ceiling, top, bottom = 0.0, 0, 0
            for code in range(n_bins):
                ceiling += max(histogram[start + code], 0.0)
                top = code if histogram[start + code] > histogram[start + top] else top
                bottom = code if histogram[start + code] < histogram[start + bottom] else bottom
            if ceiling - price <= best + GAIN_TOLERANCE:
                continue
            for floor in (prices.value, -prices.value):  # list the values that help, or those that hurt
                set_clause(trial, column, AMONG, 0)
                kept = 0.0
                for code in range(n_bins):
                    if code == top or (code != bottom and histogram[start + code] > floor):
                        flip_bin(trial, code)
                        kept += histogram[start + code]
                kept -= clause_price(trial, grid, prices)
                if kept > best + GAIN_TOLERANCE:
                    best = kept
                    copy_words(trial, found)
            continue
        running, highest, lowest = 0.0, -np.inf, np.inf
        for code in range(n_bins - 1):
            running += histogram[np.uint64(start + code)]
            highest = running if running > highest else highest
            lowest = running if running < lowest else lowest
        for kind in range(AT_MOST, ABOVE + 1):
            extreme, kept = (highest, highest) if kind == AT_MOST else (lowest, known - lowest)
            if kept - price > best + GAIN_TOLERANCE and not against_direction(kind, grid.directions[column], label):
                best = kept - price
                set_clause(found, column, kind, _middle_cut(histogram[start : start + n_bins - 1], extreme))
    return best


@subkernel
def _middle_cut(scores: Floats, wanted: float) -> int:
    """The middle of the first stretch of cuts at which the running sum of `scores` is `wanted`."""
    first, running = 0, scores[0]
    while first + 1 < len(scores) and abs(running - wanted) > GAIN_TOLERANCE:
        first += 1
        running += scores[first]
    last = first
    while last + 1 < len(scores) and abs(scores[last + 1]) <= GAIN_TOLERANCE:
        last += 1
    return (first + last) // 2
