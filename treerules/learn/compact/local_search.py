"""Local search for the list with the least loss plus price."""

from typing import NamedTuple

import numpy as np

from treerules.learn.compact.refine import refine
from treerules.learn.compact.workspace import GAIN_TOLERANCE, Search
from treerules.learn.core.arrays import Bits, Floats, Ints, Rows
from treerules.learn.core.clauses import copy_words
from treerules.learn.core.coverage import Covers
from treerules.learn.core.objective import Loss, row_saving, rule_price
from treerules.learn.core.rule_list import RuleList, fill_free_slot, free_slot, insert, remove
from treerules.support.compiled import count_bits, kernel, lowest_bit, section, subkernel


class Candidates(NamedTuple):
    clauses: Ints
    starts: Ints
    labels: Ints
    covers: Covers


class _Placing(NamedTuple):
    """The part of a `Search` that rates a rule. Each array passed is reference counted, once per candidate."""

    loss: Loss
    by_slot: Floats
    groups: Ints
    max_groups: Ints
    harm_weight: float
    group_price: float


@subkernel
def _best_position(positions: Rows, words: Bits, label: int, rules: RuleList, placing: _Placing) -> tuple[float, int]:
    """The most that a rule with this cover can save, and where in the list. Call `_count_groups` first."""
    order, labels, deciders, already = rules.order, rules.labels, rules.deciders, rules.predicted[label]
    loss, by_slot, groups, max_groups, harm_weight, group_price = placing
    for entry in range(len(words)):
        word = positions[entry]
        bits = words[entry] & ~already[word]
        while bits:
            row = np.uint64(word * 64 + lowest_bit(bits))
            bits &= bits - 1
            slot = deciders[row]
            score = row_saving(loss, row, labels[slot], label)
            by_slot[slot] += min(score, score * harm_weight)
    # At a position, the rule takes rows from all rules below it, so the savings add up from the bottom.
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
            net = saved - group_price * (1 + (above == below))  # splitting a group makes two new ones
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


@section
def _refine_and_insert(rules: RuleList, position: int, search: Search, placing: _Placing) -> bool:
    """Refine the rule in the free slot, and insert it at its best place if it pays. Returns whether it did."""
    slot, net = free_slot(rules), 0.0
    cover = rules.covers[slot]
    _count_groups(rules, search.work.groups)
    for _ in range(search.max_moves):
        refine(rules, position, search)
        before = position
        saved, position = _best_position(search.work.all_words, cover, rules.labels[slot], rules, placing)
        net = saved - rule_price(rules.clauses[slot, : rules.lengths[slot]], search.grid, search.prices)
        moved = False  # past a rule of another class, which changes the rows to refine it on
        for passed in range(min(before, position), max(before, position)):
            moved |= rules.labels[rules.order[passed]] != rules.labels[slot]
        if not moved:
            break
    if net <= GAIN_TOLERANCE or rules.lengths[slot] == 0:
        return False
    if search.min_support > 1:
        support = 0
        for word in range(len(cover)):
            bits = cover[word] & search.real_rows[word]
            for earlier in range(position):
                bits &= ~rules.covers[rules.order[earlier], word]
            support += count_bits(bits)
        if support < search.min_support:
            return False
    insert(rules, position)
    return True


@kernel
def improve(rules: RuleList, candidates: Candidates, min_savings: Floats, search: Search) -> None:
    """One round: revisit every rule, then add the candidates that save more than their `min_savings`, best first.

    A revisited rule is taken out, and put back refined and in its best place if it still pays. If
    `min_savings` is empty, nothing is added.
    """
    count, size = len(min_savings), rules.size[0]
    work, (starts, positions, words) = search.work, candidates.covers
    placing = _Placing(
        search.loss, work.by_slot, work.groups, search.max_groups, search.harm_weight, search.group_price
    )
    slots, saved = np.empty(size, np.int64), np.empty(count)
    copy_words(rules.order[:size], slots)
    # The revisits are the first sweep of this loop, since a second call of `_refine_and_insert` takes long to compile.
    revisiting, threshold, failures = True, 0.0, 0
    while True:
        for rule in range(size if revisiting else count):
            if revisiting:
                position = rules.positions[slots[rule]]
                remove(rules, position, search.loss)
            else:
                # Lazy greedy: savings mostly fall as the list grows, so only the seeming best are rated again.
                if saved[rule] - min_savings[rule] <= threshold:
                    continue
                _count_groups(rules, work.groups)
                first, end, label = starts[rule], starts[rule + 1], candidates.labels[rule]
                saved[rule], position = _best_position(positions[first:end], words[first:end], label, rules, placing)
                if saved[rule] - min_savings[rule] <= threshold:
                    continue
                if rules.size[0] + 1 == len(rules.order) or failures == search.patience:
                    return
                fill_free_slot(rules, candidates.clauses[candidates.starts[rule] : candidates.starts[rule + 1]], label)
                saved[rule] = -np.inf
            inserted = _refine_and_insert(rules, position, search, placing)
            failures = 0 if inserted or revisiting else failures + 1
        if revisiting:
            revisiting = False
            _count_groups(rules, work.groups)
            for rule in range(count):
                first, end, label = starts[rule], starts[rule + 1], candidates.labels[rule]
                saved[rule], _ = _best_position(positions[first:end], words[first:end], label, rules, placing)
                threshold = max(threshold, saved[rule] - min_savings[rule])
        if threshold <= 0:
            return
        threshold *= search.threshold_decay if threshold > search.last_threshold * search.prices.rule else 0.0
