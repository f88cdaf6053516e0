"""Deleting the conditions of a rule that do not lower its pessimistic error rate."""

import numpy as np

from treerules.learn.core.arrays import Bits, Floats, Ints
from treerules.learn.core.clauses import COLUMN, KIND, BinRules, against_direction, copy_words
from treerules.learn.core.coverage import RowIndex, Weighing, clause_rows, near_misses, weigh
from treerules.learn.core.pessimistic import error_limit, rough_error_limit
from treerules.learn.core.problem import Problem
from treerules.support.compiled import count_bits, kernel, section


def prune_rules(rules: BinRules, problem: Problem) -> BinRules:
    """Prune every rule, and drop those left without conditions, with too few rows or worse than a guess."""
    clauses, lengths = np.empty_like(rules.clauses), np.empty(len(rules), np.int64)
    n_clauses = _prune_all(
        rules.clauses,
        rules.starts,
        rules.labels,
        problem.index,
        problem.weighing,
        problem.grid.directions,
        prior_errors(problem.class_weights),
        problem.confidence,
        problem.max_conditions,
        problem.min_support,
        clauses,
        lengths,
    )
    return BinRules.from_lengths(clauses[:n_clauses], lengths[lengths > 0], rules.labels[lengths > 0])


def prior_errors(class_weights: Floats) -> Floats:
    """Per class, the Laplace error rate of always guessing it. A rule must do no worse."""
    errors: Floats = 1 - (class_weights + 1) / (class_weights.sum() + 2)
    return errors


def drop_duplicates(rules: BinRules) -> BinRules:
    """Keep the first of the rules that have the same class and the same conditions in any order."""
    if not len(rules):
        return rules
    # A rule's hash is the sum of its clauses' hashes; two different rules collide once in 2^64.
    digests = np.zeros(len(rules.clauses), np.uint64)
    for field in rules.clauses.view(np.uint64).T:
        digests = (digests + field + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        digests ^= digests >> np.uint64(29)
    keys = np.add.reduceat(digests * digests, rules.starts[:-1]) + rules.labels.astype(np.uint64)
    return rules.take(np.sort(np.unique(keys, return_index=True)[1]))


@section
def prune_conditions(
    passing: Bits, kept: Ints, scope: Bits, label: int, weighing: Weighing, confidence: float, max_conditions: int
) -> tuple[int, float, int]:
    """Prune one rule for class `label`, given the rows that pass each of its conditions, among those in `scope`.

    While some deletion leaves the pessimistic or the observed error rate no higher, or the rule is
    too long, the deletion with the lowest pessimistic rate is made; of equals, the last condition
    goes. One condition always stays. `passing` and `kept`, an item per condition, are compacted in
    place. Returns the number of conditions left, the pessimistic rate, and the number of rows covered.
    """
    covered, one_short = np.empty(len(scope), np.int64), np.empty(len(scope), np.int64)
    errors_without, totals_without, rough = np.empty(len(kept)), np.empty(len(kept)), np.empty(len(kept))
    length = len(kept)
    near_misses(passing, length, scope, covered, one_short)
    errors, total = weigh(covered, one_short, label, weighing)  # the two sets are disjoint
    limit = error_limit(errors, total, confidence)
    while length > 1:
        worthwhile, lowest_rough = length > max_conditions, np.inf
        for position in range(length):
            more_errors, more = weigh(one_short, passing[position], label, weighing)
            errors_without[position], totals_without[position] = errors + more_errors, total + more
            worthwhile |= more_errors * total <= errors * more + 1e-9
            rough[position] = rough_error_limit(errors + more_errors, total + more, confidence)
            lowest_rough = min(lowest_rough, rough[position])
        if not worthwhile and lowest_rough > 1.1 * limit:
            break
        best, best_limit = 0, np.inf
        for position in range(length):
            if rough[position] <= 1.1 * lowest_rough:  # the exact limit is slow, and the others cannot be lowest
                exact = error_limit(errors_without[position], totals_without[position], confidence)
                if exact <= best_limit:
                    best, best_limit = position, exact
        if not worthwhile and best_limit > limit:
            break
        errors, total, limit = errors_without[best], totals_without[best], best_limit
        length -= 1
        for position in range(best, length):
            kept[position] = kept[position + 1]
            copy_words(passing[position + 1], passing[position])
        near_misses(passing, length, scope, covered, one_short)
    support = 0
    for word in range(len(covered)):
        support += count_bits(covered[word])
    return length, limit, support


@kernel
def _prune_all(
    clauses: Ints,
    starts: Ints,
    labels: Ints,
    index: RowIndex,
    weighing: Weighing,
    directions: Ints,
    max_errors: Floats,
    confidence: float,
    max_conditions: int,
    min_support: int,
    pruned: Ints,
    lengths: Ints,
) -> int:
    longest = 0
    for rule in range(len(labels)):
        longest = max(longest, starts[rule + 1] - starts[rule])
    passing, kept = np.empty((longest, index.planes.shape[1]), np.int64), np.empty(longest, np.int64)
    top = 0
    for rule in range(len(labels)):
        label, length = labels[rule], 0
        for clause in range(starts[rule], starts[rule + 1]):
            if not against_direction(clauses[clause, KIND], directions[clauses[clause, COLUMN]], label):
                clause_rows(clauses[clause], index, passing[length])
                kept[length] = clause
                length += 1
        length, limit, support = prune_conditions(
            passing, kept[:length], index.planes[-1], label, weighing, confidence, max_conditions
        )
        lengths[rule] = length if support >= min_support and limit <= max_errors[label] + 1e-9 else 0
        for position in range(lengths[rule]):
            copy_words(clauses[kept[position]], pruned[top])
            top += 1
    return top
