"""Choosing each class's subset of rules by minimum description length."""

import math
from typing import NamedTuple

import numpy as np

from treerules.learn.core.arrays import Bits, Flags, Floats, Ints
from treerules.learn.core.binning import Grid
from treerules.learn.core.clauses import AMONG, COLUMN, KIND, MASK, BinRules
from treerules.learn.core.coverage import Covers, Weighing, cover_rules, weigh_word
from treerules.learn.core.problem import Problem
from treerules.learn.trees.split import sort_by_key
from treerules.support.compiled import count_bits, kernel, lowest_bit, map_threads, subkernel

# Rules can be written in many equivalent ways, so their plain length overstates what they say.
THEORY_WEIGHT = 0.5
MAX_ENUMERATED = 10
_START_SHARES = (0.0, 0.3, 1.0)


class _Subset(NamedTuple):
    """The chosen rules, and per row how many of them cover it, as one bitset per binary digit."""

    chosen: Flags
    digits: Bits  # (words, digits)
    once: Bits  # rows covered at least once
    twice: Bits
    sums: Floats  # rules, their bits, false positives, weight covered


def encoding_bits(n_values: Ints, n_listed: Ints, lengths: Ints, n_inputs: int) -> Floats:
    """The bits that it takes to write down each rule, whose `lengths` tests may stand in any order.

    Per test, `n_values` is the number of values of its input, or 1 for a test of missingness. `n_listed` is how many
    of them it lists, or -1 if it is no set.
    """
    log_factorials = np.zeros(int(max(n_values.max(initial=0), lengths.max(initial=0))) + 1)
    np.cumsum(np.log2(np.arange(1, len(log_factorials))), out=log_factorials[1:])
    set_bits = log_factorials[n_values] - log_factorials[n_listed] - log_factorials[n_values - n_listed.clip(0)]
    bits = math.log2(max(n_inputs, 1)) + np.where(n_listed >= 0, set_bits, 1 + np.log2(np.maximum(n_values, 1)) / 2)
    sums: Floats = np.add.reduceat(bits, lengths.cumsum() - lengths) + np.log2(lengths) - log_factorials[lengths]
    return sums


def rule_bits(rules: BinRules, grid: Grid) -> Floats:
    kinds = rules.clauses[:, KIND]
    n_values = np.where(kinds <= AMONG, grid.n_bins[rules.clauses[:, COLUMN]], 1)
    n_listed = np.bitwise_count(rules.clauses[:, MASK:].view(np.uint64)).sum(axis=1, dtype=np.int64)
    return encoding_bits(n_values, np.where(kinds == AMONG, n_listed, -1), rules.lengths, len(grid.n_bins))


def select_rules(rules: BinRules, problem: Problem) -> BinRules:
    """For each class, the subset of its rules that describes its rows in the fewest bits."""
    if not len(rules):
        return rules
    bits, index, weighing = rule_bits(rules, problem.grid), problem.index, problem.weighing

    def select_for(label: int) -> Ints:
        own = np.flatnonzero(rules.labels == label)
        return own[best_subset(cover_rules(rules.take(own), index), bits[own], label, weighing, problem.class_weights)]

    threads = problem.threads if len(rules) * len(problem) > 10**7 else 1
    return rules.take(np.concatenate(map_threads(select_for, np.unique(rules.labels).tolist(), threads)))


def best_subset(covers: Covers, bits: Floats, label: int, weighing: Weighing, class_weights: Floats) -> Flags:
    """Which of one class's rules give the shortest description of its rows."""
    # Multiples of the golden ratio spread evenly, so they serve as random starts that need no seed.
    starts = np.arange(1, len(bits) + 1) * 0.6180339887498949 % 1 < np.array(_START_SHARES)[:, None]
    return search_subset(covers, bits, label, weighing, class_weights[label], float(class_weights.sum()), starts)


@subkernel
def _exception_bits(total: float, errors: float, expected: float) -> float:
    """The bits that identify `errors` among `total` cases, in a code built for `expected` errors."""
    bits, rate = 0.0, min(max(expected / max(total, 1e-9), 1e-12), 1 - 1e-12)
    if errors > 1e-9:
        bits -= errors * math.log2(rate)
    if total - errors > 1e-9:
        bits -= (total - errors) * math.log2(1 - rate)
    return bits


@subkernel
def description_length(
    n_rules: float, bits: float, false_positives: float, covered: float, positives: float, total: float
) -> float:
    """The bits of the rules and of their mistakes. Unequal false positives and negatives cost extra."""
    false_negatives = positives - (covered - false_positives)
    half = (false_positives + false_negatives) / 2
    wide = covered > total / 2
    return (
        THEORY_WEIGHT * (bits - math.lgamma(n_rules + 1) / math.log(2))
        + math.log2(total)
        + _exception_bits(covered, false_positives, half if wide else false_positives)
        + _exception_bits(total - covered, false_negatives, false_negatives if wide else half)
    )


@subkernel
def _toggled(
    rule: int, subset: _Subset, covers: Covers, bits: Floats, label: int, weighing: Weighing
) -> tuple[float, float, float, float]:
    """What `subset.sums` would be with the rule added or, if it is chosen, removed."""
    others, sign = (subset.twice, -1.0) if subset.chosen[rule] else (subset.once, 1.0)
    members, wrong, right, sums = weighing.members[label], 0.0, 0.0, subset.sums
    positions = covers.positions[covers.starts[rule] : covers.starts[rule + 1]]
    words = covers.words[covers.starts[rule] : covers.starts[rule + 1]]
    for entry in range(len(words)):
        word = positions[entry]
        alone = words[entry] & ~others[word]
        if weighing.uniform:
            wrong += count_bits(alone & ~members[word])
            right += count_bits(alone & members[word])
        elif alone:
            wrong += weigh_word(alone & ~members[word], word, weighing.weights)
            right += weigh_word(alone & members[word], word, weighing.weights)
    return sums[0] + sign, sums[1] + sign * bits[rule], sums[2] + sign * wrong, sums[3] + sign * (wrong + right)


@subkernel
def _toggle(rule: int, subset: _Subset, covers: Covers, sums: tuple[float, float, float, float]) -> None:
    subset.sums[0], subset.sums[1], subset.sums[2], subset.sums[3] = sums
    digits, borrow = subset.digits, -1 if subset.chosen[rule] else 0
    subset.chosen[rule] = not subset.chosen[rule]
    for entry in range(covers.starts[rule], covers.starts[rule + 1]):
        word, carry, higher = covers.positions[entry], covers.words[entry], 0
        for digit in range(digits.shape[1]):
            before = digits[word, digit]
            digits[word, digit] = before ^ carry
            carry &= before ^ borrow
            higher |= digits[word, digit] if digit else 0
        subset.twice[word], subset.once[word] = higher, higher | digits[word, 0]


@kernel
def search_subset(
    covers: Covers, bits: Floats, label: int, weighing: Weighing, positives: float, total: float, starts: Flags
) -> Flags:
    n_rules, n_words = len(bits), weighing.members.shape[1]
    digits = np.zeros((n_words, int(math.log2(n_rules)) + 1), np.int64)
    chosen, best = np.zeros(n_rules, np.bool_), np.zeros(n_rules, np.bool_)
    subset = _Subset(chosen, digits, np.zeros(n_words, np.int64), np.zeros(n_words, np.int64), np.zeros(4))
    length = shortest = description_length(0.0, 0.0, 0.0, 0.0, positives, total)
    lengths, promising = np.empty(n_rules), np.empty(n_rules, np.int64)
    enumerate_all = n_rules <= MAX_ENUMERATED
    for attempt in range(2**n_rules - 1 if enumerate_all else len(starts)):
        for rule in range(n_rules):
            # Enumeration follows a Gray code: each subset differs from the last in one rule.
            if rule == lowest_bit(attempt + 1) if enumerate_all else chosen[rule] != starts[attempt, rule]:
                sums = _toggled(rule, subset, covers, bits, label, weighing)
                _toggle(rule, subset, covers, sums)
                length = description_length(*sums, positives, total)
        # Hill climbing: rate every change, then make them best first, each if half of its rated saving is left.
        count = 0 if enumerate_all else 1
        while count:
            count, before = 0, length
            for rule in range(n_rules):
                lengths[rule] = description_length(
                    *_toggled(rule, subset, covers, bits, label, weighing), positives, total
                )
                promising[count] = rule
                count += lengths[rule] < length - 1e-6
            sort_by_key(promising, count, lengths)
            for rule in promising[:count]:
                sums = _toggled(rule, subset, covers, bits, label, weighing)
                after = description_length(*sums, positives, total)
                if length - after > 0.5 * (before - lengths[rule]):
                    _toggle(rule, subset, covers, sums)
                    length = after
        if length < shortest - 1e-6:
            shortest = length
            for rule in range(n_rules):
                best[rule] = chosen[rule]
    return best
