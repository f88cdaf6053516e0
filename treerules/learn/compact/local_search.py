"""Local search for the list with the least loss plus price."""

from typing import NamedTuple

import numpy as np

from treerules.learn.compact.refine import GAIN_TOLERANCE, Bench, Prices, refine, rule_price
from treerules.learn.compact.rule_list import RuleList, Stakes, free_slot, insert, remove
from treerules.learn.core.arrays import Bits, Floats, Ints, Rows
from treerules.learn.core.binning import Grid
from treerules.learn.core.clauses import BinRules, copy_words
from treerules.learn.core.coverage import Covers, RowIndex
from treerules.support.compiled import count_bits, kernel, lowest_bit, subkernel

# A round ends when this many candidates in a row have come to nothing.
_PATIENCE = 8


class Shape(NamedTuple):
    """What a list may look like."""

    max_groups: Ints  # per class: how many runs of adjacent rules it may have
    min_support: int
    real_rows: Bits  # those that count towards support


class Search(NamedTuple):
    grid: Grid
    row_index: RowIndex
    stakes: Stakes
    shape: Shape
    bench: Bench
    by_slot: Floats
    groups: Ints
    all_words: Rows

    @classmethod
    def allocate(
        cls, rules: RuleList, grid: Grid, index: RowIndex, stakes: Stakes, shape: Shape, bench: Bench
    ) -> "Search":
        groups, all_words = np.empty(len(shape.max_groups), np.int64), np.arange(rules.covers.shape[1], dtype=np.uint32)
        return cls(grid, index, stakes, shape, bench, np.zeros(len(rules.order)), groups, all_words)


class Candidates(NamedTuple):
    clauses: Ints
    starts: Ints
    labels: Ints
    covers: Covers

    @classmethod
    def of(cls, rules: BinRules, covers: Covers) -> "Candidates":
        return cls(rules.clauses, rules.starts, rules.labels, covers)


@kernel
def prices_of(clauses: Ints, starts: Ints, grid: Grid, prices: Prices) -> Floats:
    each = np.empty(len(starts) - 1)
    for rule in range(len(each)):
        each[rule] = rule_price(clauses[starts[rule] : starts[rule + 1]], grid, prices)
    return each


@subkernel
def _best_position(
    positions: Rows,
    words: Bits,
    label: int,
    rules: RuleList,
    stakes: Stakes,
    caution: float,
    group_price: float,
    max_groups: Ints,
    groups: Ints,
    by_slot: Floats,
) -> tuple[float, int]:
    """The most that a rule with this cover can save, and where in the list. `groups` must be up to date."""
    weights, profiles, losses = stakes
    order, labels, deciders, already = rules.order, rules.labels, rules.deciders, rules.predicted[label]
    for entry in range(len(words)):
        word = positions[entry]
        bits = words[entry] & ~already[word]
        while bits:
            row = np.uint64(word * 64 + lowest_bit(bits))
            bits &= bits - 1
            slot = deciders[row]
            score = weights[row] * (losses[profiles[row], labels[slot]] - losses[profiles[row], label])
            by_slot[slot] += min(score, score * caution)
    best, best_position, saved, size = -np.inf, 0, 0.0, rules.size[0]
    for position in range(size, -1, -1):
        slot = order[position]
        saved += by_slot[slot]
        by_slot[slot] = 0.0
        if saved <= best:
            continue
        above, below = labels[order[position - 1]] if position else -1, labels[slot] if position < size else -2
        if label == above or label == below:  # noqa: SIM109
            best, best_position = saved, position
        elif groups[label] < max_groups[label] and (above != below or groups[above] < max_groups[above]):
            net = saved - group_price * (1 + (above == below))
            if net > best:
                best, best_position = net, position
    return best, best_position


@subkernel
def _count_groups(rules: RuleList, groups: Ints) -> None:
    for label in range(len(groups)):
        groups[label] = 0
    above = -1
    for position in range(rules.size[0]):
        label = rules.labels[rules.order[position]]
        groups[label] += label != above
        above = label


@subkernel
def _settle(rules: RuleList, position: int, search: Search, prices: Prices) -> bool:
    """Refine the rule in the free slot, and insert it at its best place if it pays. Returns whether it did."""
    slot, shape, net = free_slot(rules), search.shape, 0.0
    cover = rules.covers[slot]
    _count_groups(rules, search.groups)
    for _ in range(2):
        refine(rules, position, search.grid, search.row_index, search.stakes, prices, search.bench)
        before = position
        saved, position = _best_position(
            search.all_words,
            cover,
            rules.labels[slot],
            rules,
            search.stakes,
            prices.caution,
            prices.group,
            shape.max_groups,
            search.groups,
            search.by_slot,
        )
        net = saved - rule_price(rules.clauses[slot, : rules.lengths[slot]], search.grid, prices)
        moved = False
        for passed in range(min(before, position), max(before, position)):
            moved |= rules.labels[rules.order[passed]] != rules.labels[slot]
        if not moved:
            break
    if net <= GAIN_TOLERANCE or rules.lengths[slot] == 0:
        return False
    if shape.min_support > 1:
        support = 0
        for word in range(len(cover)):
            bits = cover[word] & shape.real_rows[word]
            for earlier in range(position):
                bits &= ~rules.covers[rules.order[earlier], word]
            support += count_bits(bits)
        if support < shape.min_support:
            return False
    insert(rules, position)
    return True


@subkernel
def _rate(
    rules: RuleList,
    candidates: Candidates,
    first: int,
    end: int,
    search: Search,
    prices: Prices,
    saved: Floats,
    places: Ints,
) -> None:
    """What each of these candidates would save at its best place."""
    _count_groups(rules, search.groups)
    starts, positions, words = candidates.covers
    stakes, max_groups, groups, by_slot = search.stakes, search.shape.max_groups, search.groups, search.by_slot
    for rule in range(first, end):
        own_positions, own_words = positions[starts[rule] : starts[rule + 1]], words[starts[rule] : starts[rule + 1]]
        saved[rule], places[rule] = _best_position(
            own_positions,
            own_words,
            candidates.labels[rule],
            rules,
            stakes,
            prices.caution,
            prices.group,
            max_groups,
            groups,
            by_slot,
        )


@kernel
def improve(rules: RuleList, candidates: Candidates, hurdles: Floats, search: Search, prices: Prices) -> None:
    """One round: revisit every rule, then add the candidates that save more than their `hurdles`, best first.

    A revisited rule is taken out, and put back refined and in its best place if it still pays. With
    no hurdles, nothing is added.
    """
    count, size = len(hurdles), rules.size[0]
    slots = np.empty(size, np.int64)
    copy_words(rules.order[:size], slots)
    for slot in slots:
        position = rules.positions[slot]
        remove(rules, position, search.stakes)
        _settle(rules, position, search, prices)

    saved, places = np.empty(count), np.empty(count, np.int64)
    _rate(rules, candidates, 0, count, search, prices, saved, places)
    bar, failures = 0.0, 0
    for rule in range(count):
        bar = max(bar, saved[rule] - hurdles[rule])
    while bar > 0:
        bar = bar * 0.8 if bar > 0.1 * prices.rule else 0.0
        for rule in range(count):
            # Savings mostly fall as the list grows, so a candidate is rated again only when it seems among the best.
            if saved[rule] - hurdles[rule] > bar:
                _rate(rules, candidates, rule, rule + 1, search, prices, saved, places)
            if saved[rule] - hurdles[rule] <= bar:
                continue
            if rules.size[0] + 1 == len(rules.order) or failures == _PATIENCE:
                return
            slot, own = free_slot(rules), candidates.clauses[candidates.starts[rule] : candidates.starts[rule + 1]]
            for position in range(len(own)):
                copy_words(own[position], rules.clauses[slot, position])
            rules.lengths[slot], rules.labels[slot], saved[rule] = len(own), candidates.labels[rule], -np.inf
            failures = 0 if _settle(rules, places[rule], search, prices) else failures + 1
