"""Hill climbing on the conditions of one rule, with the rest of its list held fixed.

Each row that the rule could change gets a score: the loss saved if the rule covered it. One histogram
of these scores per column then shows the best condition to add, or to swap for one that the rule has.
"""

import numpy as np

from treerules.learn.compact.workspace import GAIN_TOLERANCE, Search
from treerules.learn.core.arrays import Bits, Codes, Floats, Ints, Rows
from treerules.learn.core.binning import NOMINAL, Grid
from treerules.learn.core.clauses import (
    ABOVE,
    AMONG,
    AT_MOST,
    KNOWN,
    MISSING,
    add_clause,
    against_direction,
    copy_words,
    flip_bin,
    set_clause,
)
from treerules.learn.core.coverage import clause_rows, exclude, near_misses
from treerules.learn.core.objective import Loss, Prices, clause_price, row_saving, value_price
from treerules.learn.core.rule_list import RuleList, free_slot
from treerules.support.compiled import lowest_bit, section, subkernel


@section
def refine(rules: RuleList, position: int, search: Search) -> None:
    """Make the best edit to the rule in the free slot, as if it stood at `position`, while one pays. Sets its cover."""
    work, index, row_codes = search.work, search.row_index, search.row_codes
    grid, prices, loss = search.grid, search.prices, search.loss
    harm_weight, max_edits = search.harm_weight, search.max_edits
    scope, one_short, relevant = work.rows[0], work.rows[1], work.rows[2]
    found, chosen, trial = work.clauses[0], work.clauses[1], work.clauses[2]
    passing, histograms, offsets = work.passing, work.histograms, work.offsets
    slot, labels, deciders = free_slot(rules), rules.labels, rules.deciders
    own, label, cover = rules.clauses[slot], labels[slot], rules.covers[slot]
    # The rule can change only rows that reach it and do not get its class yet.
    everything, lengths = index.planes[-1], rules.lengths
    copy_words(everything, scope)
    for earlier in range(-1, position):
        exclude(scope, rules.covers[rules.order[earlier]] if earlier >= 0 else rules.predicted[label], scope)

    length, edits = lengths[slot], 0
    while True:
        for held in range(length):
            clause_rows(own[held], index, passing[held])
        near_misses(passing, length, scope, relevant, one_short)
        best, replaced, adds, now = GAIN_TOLERANCE, -1, False, 0.0
        # First the rule as it is, then without each clause in turn, which admits the rows that fail only that one.
        for held in range(-1, length if edits < max_edits else -1):
            histogram = histograms[np.int64(held >= 0)]
            for cell in range(len(histogram)):
                histogram[cell] = histograms[0, cell] if held >= 0 else 0.0
            if held >= 0:
                exclude(one_short, passing[held], relevant)
            score = now + _add_scores(
                relevant, label, labels, deciders, loss, harm_weight, row_codes, offsets, histogram
            )
            if held < 0:
                now, refund = score, -score
                if length == len(own):
                    continue
            else:
                refund = clause_price(own[held], grid, prices) - now
                if length > 1 and score + refund > best:
                    best, replaced, adds = score + refund, held, False
            gain = _best_clause(histogram, score, label, grid, prices, offsets, found, trial) + refund
            if gain > best + GAIN_TOLERANCE * (held >= 0) or length == 0:
                best, replaced, adds = gain, held, True
                copy_words(found, chosen)
        if (best == -np.inf) | ((replaced < 0) & (not adds)):
            break
        if replaced >= 0:
            length -= 1
            for held in range(replaced, length):
                copy_words(own[held + 1], own[held])
        if adds:
            length = add_clause(own, length, chosen)
        edits += 1
    lengths[slot] = length
    near_misses(passing, length, everything, cover, one_short)


@subkernel
def _add_scores(
    rows: Bits,
    label: int,
    labels: Ints,
    deciders: Rows,
    loss: Loss,
    harm_weight: float,
    row_codes: Codes,
    offsets: Rows,
    histogram: Floats,
) -> float:
    """Add the score of each of `rows` to its bin in every column, and return the sum."""
    total = 0.0
    for word in range(len(rows)):
        bits = rows[word]
        while bits:
            row = np.uint64(word * 64 + lowest_bit(bits))
            bits &= bits - 1
            score = row_saving(loss, row, labels[deciders[row]], label)
            if score != 0:
                score = min(score, score * harm_weight)
                total += score
                for column in range(row_codes.shape[1]):
                    histogram[offsets[column] + row_codes[row, column]] += score
    return total


@subkernel
def _best_clause(
    histogram: Floats, total: float, label: int, grid: Grid, prices: Prices, offsets: Rows, found: Ints, trial: Ints
) -> float:
    """The highest score, less its price, that one clause can keep. The clause is left in `found`."""
    best = -np.inf
    for column in range(len(grid.n_bins)):
        n_bins, start = grid.n_bins[column], np.int64(offsets[column])
        missing = histogram[start + n_bins]
        known, price = total - missing, prices.conditions[column]
        kept = max(missing, known) - prices.missing_test
        if missing != 0 and not grid.rare_as_missing[column] and kept > best + GAIN_TOLERANCE:
            best = kept
            set_clause(found, column, MISSING if missing > known else KNOWN, 0)
        if n_bins < 2:
            continue
        if grid.scales[column] == NOMINAL:
            ceiling, top, bottom, rest = 0.0, 0, 0, n_bins - 1 if grid.has_rest[column] else -1
            for code in range(n_bins):
                ceiling += max(histogram[start + code], 0.0)
                top = code if histogram[start + code] > histogram[start + top] else top
                bottom = code if histogram[start + code] < histogram[start + bottom] else bottom
            if ceiling - price <= best + GAIN_TOLERANCE:
                continue
            per_value = value_price(grid.has_rest[column], prices)
            for floor in (per_value, -per_value):  # list the values that help, or those that hurt
                set_clause(trial, column, AMONG, 0)
                kept = 0.0
                for code in range(n_bins):
                    inside = code == top or (code != bottom and histogram[start + code] > floor)
                    if floor < 0 if code == rest else inside:  # pooled values cannot be listed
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
