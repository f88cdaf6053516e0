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
from treerules.support.compiled import count_bits, kernel, lowest_bit, subkernel


class Candidates(NamedTuple):
    clauses: Ints
    starts: Ints
    labels: Ints
    covers: Covers


class _Placing(NamedTuple):
    """What rating a rule reads. Each array passed is reference counted, once per candidate."""

    order: Ints
    labels: Ints
    deciders: Rows
    predicted: Bits
    by_slot: Floats
    spare_groups: Ints  # per class: how many more runs of adjacent rules it may have
    harm_weight: float
    group_price: float


@subkernel
def _best_position(
    positions: Rows, words: Bits, first: int, end: int, label: int, size: int, loss: Loss, placing: _Placing
) -> tuple[float, int]:
    """The most that a rule with the cover `words[first:end]` can save, and where in a list of this `size`."""
    order, labels, deciders, predicted, by_slot, spare_groups, harm_weight, group_price = placing
    for entry in range(first, end):
        word = positions[np.uint64(entry)]
        bits = words[np.uint64(entry)] & ~predicted[label, word]
        while bits:
            row = np.uint64(word * 64 + lowest_bit(bits))
            bits &= bits - 1
            slot = deciders[row]
            score = row_saving(loss, row, labels[slot], label)
            by_slot[slot] += min(score, score * harm_weight)
    # At a position, the rule takes rows from all rules below it, so the savings add up from the bottom.
    best, best_position, saved = -np.inf, 0, 0.0
    for position in range(size, -1, -1):
        slot = order[position]
        saved += by_slot[slot]
        by_slot[slot] = 0.0
        if saved <= best:
            continue
        above, below = labels[order[position - 1]] if position else -1, labels[slot] if position < size else -2
        if label == above or label == below:  # noqa: SIM109
            best, best_position = saved, position
        elif spare_groups[label] > 0 and (above != below or spare_groups[above] > 0):
            net = saved - group_price * (1 + (above == below))  # splitting a group makes two new ones
            if net > best:
                best, best_position = net, position
    return best, best_position


@subkernel
def _count_groups(order: Ints, labels: Ints, size: int, max_groups: Ints, spare_groups: Ints) -> None:
    copy_words(max_groups, spare_groups)
    above = -1
    for position in range(size):
        label = labels[order[position]]
        spare_groups[label] -= label != above
        above = label


@subkernel
def _support(covers: Bits, order: Ints, slot: int, position: int, real_rows: Bits) -> int:
    support = 0
    for word in range(len(real_rows)):
        bits = covers[slot, word] & real_rows[word]
        for earlier in range(position):
            bits &= ~covers[order[earlier], word]
        support += count_bits(bits)
    return support


@kernel
def improve(rules: RuleList, candidates: Candidates, min_savings: Floats, search: Search) -> None:
    """One round: revisit every rule, then add the candidates that save more than their `min_savings`, best first.

    A revisited rule is taken out, and put back refined and in its best place if it still pays. If
    `min_savings` is empty, nothing is added.
    """
    order, labels, size = rules.order, rules.labels, rules.size
    work, loss, max_groups = search.work, search.loss, search.max_groups
    all_words, spare_groups = work.all_words, work.groups
    placing = _Placing(
        order,
        labels,
        rules.deciders,
        rules.predicted,
        work.by_slot,
        spare_groups,
        search.harm_weight,
        search.group_price,
    )
    starts, positions, words = candidates.covers

    slots, saved = np.empty(size[0], np.int64), np.empty(len(min_savings))
    copy_words(order[: size[0]], slots)
    # The first sweep revisits, the second rates the candidates, and the rest add. Three loops would compile for longer.
    sweep, threshold, failures, changed = 0, 0.0, 0, True
    while True:
        for rule in range(len(saved) if sweep else len(slots)):
            if sweep == 0:
                position, changed = rules.positions[slots[rule]], True
                remove(rules, position, loss)
            # Lazy greedy: savings mostly fall as the list grows, so only the seeming best are rated again.
            elif sweep > 1 and saved[rule] - min_savings[rule] <= threshold:
                continue
            if changed:
                _count_groups(order, labels, size[0], max_groups, spare_groups)
                changed = False
            if sweep:
                first, end, label = starts[rule], starts[rule + 1], candidates.labels[rule]
                saved[rule], position = _best_position(positions, words, first, end, label, size[0], loss, placing)
                if sweep == 1:
                    threshold = max(threshold, saved[rule] - min_savings[rule])
                if saved[rule] - min_savings[rule] <= threshold:
                    continue
                if size[0] + 1 == len(order) or failures == search.patience:
                    threshold = 0.0
                    break
                fill_free_slot(rules, candidates.clauses[candidates.starts[rule] : candidates.starts[rule + 1]], label)
                saved[rule] = -np.inf

            # Refine the rule in the free slot and move it to its best place, until it stays among the same rules.
            slot, moves, moved, gain = free_slot(rules), 0, True, 0.0
            label, cover = labels[slot], rules.covers[slot]
            while moved & (moves < search.max_moves):
                refine(rules, position, search)
                before, moves, moved = position, moves + 1, False
                gain, position = _best_position(all_words, cover, 0, len(cover), label, size[0], loss, placing)
                for passed in range(min(before, position), max(before, position)):
                    moved |= labels[order[passed]] != label
            gain -= rule_price(rules.clauses[slot], 0, rules.lengths[slot], search.grid, search.prices)
            changed = gain > GAIN_TOLERANCE and rules.lengths[slot] > 0
            if changed and search.min_support > 1:
                changed = _support(rules.covers, order, slot, position, search.real_rows) >= search.min_support
            if changed:
                insert(rules, position)
            failures = 0 if changed or sweep == 0 else failures + 1
        if (sweep > 0) & (threshold <= 0):
            return
        threshold *= search.threshold_decay if threshold > search.last_threshold * search.prices.rule else 0.0
        sweep += 1
