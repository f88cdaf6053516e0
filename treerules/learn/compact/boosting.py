"""A committee of small trees, each grown on the rows that the earlier ones still doubt.

Their joint vote is more accurate than any short list, and smoother than the labels. A list that
follows it spends no rules on noise.
"""

import math

import numpy as np

from treerules.learn.core.arrays import Floats, Ints, Labels, Rows
from treerules.learn.core.clauses import copy_words
from treerules.learn.core.coverage import RowIndex, clause_rows
from treerules.learn.core.problem import Problem
from treerules.learn.trees.grow import GrownTree, Sample, grow_tree
from treerules.learn.trees.split import GINI, Growth, draw
from treerules.support.compiled import kernel, lowest_bit

_LEARNING_RATE = 0.15
_ROWS_PER_TREE = 2000  # or a tenth of the table
_MAX_CHANCE = 0.7  # no row is in every tree
_DEPTH = 5
# Larger tables hold finer patterns: from this size, each doubling of the rows adds a level.
_ROWS_FOR_DEPTH = 10_000
_COLUMN_SHARE = 0.3


def convene(problem: Problem, voters: RowIndex, n_trees: int) -> tuple[list[GrownTree], Floats]:
    """The trees, and their class shares for each row of `voters`, whose first rows are the problem's."""
    n_rows, n_voters, n_classes = len(problem), voters.codes.shape[1], problem.n_classes
    growth = Growth(
        GINI,
        penalised=False,
        max_depth=_DEPTH + int(math.log2(n_classes * max(1, n_rows / _ROWS_FOR_DEPTH))),
        column_share=_COLUMN_SHARE,
        min_fragment=math.inf,
    )
    shares = np.tile((problem.class_weights + 1) / (n_rows + n_classes), (n_voters, 1))
    rows, weights, leaves = np.empty(n_rows + 1, np.uint32), np.empty(n_rows + 1), np.empty(n_voters, np.uint32)
    random_state, trees = np.ones(1, np.int64), []
    for seed in range(n_trees):
        size = float(min(n_rows, max(_ROWS_PER_TREE, n_rows / 10)))
        if count := _draw_doubtful(shares, problem.labels, problem.weights, size, random_state, rows, weights):
            tree = grow_tree(
                problem.grid, problem.labels, n_classes, Sample(rows[:count], weights[:count]), growth, seed
            )
            find_leaves(tree, voters, growth.max_depth, leaves)
            _vote(leaves, len(tree.parents), problem.labels, problem.weights, _LEARNING_RATE, shares)
            trees.append(tree)
    return trees, shares


@kernel
def find_leaves(tree: GrownTree, index: RowIndex, max_depth: int, found: Rows) -> None:
    """The leaf of a binary tree that each row reaches. A missing value follows the heavier branch."""
    n_words = index.planes.shape[1]
    waiting, rows = np.zeros(max_depth + 1, np.int64), np.empty((max_depth + 1, n_words), np.int64)
    copy_words(index.planes[-1], rows[0])
    top = 0
    while top >= 0:
        node, own = waiting[top], rows[top]
        if not tree.n_children[node]:
            for word in range(n_words):
                bits = own[word]
                while bits:
                    found[np.uint64(word * 64 + lowest_bit(bits))] = node
                    bits &= bits - 1
            top -= 1
            continue
        first, lead = tree.first_children[node], 0.0
        for c in range(tree.totals.shape[1]):
            lead += tree.totals[first, c] - tree.totals[first + 1, c]
        waiting[top], waiting[top + 1] = first + (lead < 0), first + (lead >= 0)
        top += 1
        lighter = rows[top]
        clause_rows(tree.clauses[waiting[top]], index, lighter)
        for word in range(n_words):
            lighter[word] &= own[word]
            own[word] ^= lighter[word]


@kernel
def _vote(leaves: Rows, n_nodes: int, labels: Labels, weights: Floats, rate: float, shares: Floats) -> None:
    """Move each row's class `shares` by a Newton step of its leaf on the log loss. Rows past `labels` only follow."""
    n_classes = shares.shape[1]
    steps, curvatures = np.zeros((n_nodes, n_classes)), np.zeros((n_nodes, n_classes))
    for row in range(len(labels)):
        leaf, weight = leaves[row], weights[row]
        steps[leaf, labels[row]] += weight
        for c in range(n_classes):
            steps[leaf, c] -= weight * shares[row, c]
            curvatures[leaf, c] += weight * shares[row, c] * (1 - shares[row, c])
    for node in range(n_nodes):
        for c in range(n_classes):
            step = rate * (n_classes - 1) / n_classes * steps[node, c] / (curvatures[node, c] + 1.0)
            steps[node, c] = math.exp(min(max(step, -2.0), 2.0)) if step != 0 else 1.0
    for row in range(len(shares)):
        leaf, total = leaves[row], 1e-300
        for c in range(n_classes):
            shares[row, c] = shares[row, c] * steps[leaf, c] + 1e-12
            total += shares[row, c]
        total = 1 / total
        for c in range(n_classes):
            shares[row, c] *= total


@kernel
def _draw_doubtful(
    shares: Floats, labels: Labels, weights: Floats, size: float, state: Ints, rows: Rows, drawn_weights: Floats
) -> int:
    """Draw about `size` rows, each with a chance that follows the doubt about its class."""
    total = 0.0
    for row in range(len(labels)):
        total += weights[row] * (1 - shares[row, labels[row]])
    count, drawn_total, scale = 0, 0.0, size / max(total, 1e-300)
    for row in range(len(labels)):
        wanted = weights[row] * (1 - shares[row, labels[row]]) * scale
        rows[count], drawn_weights[count] = row, max(wanted / _MAX_CHANCE, 1.0)
        taken = draw(state, 2**30) < min(wanted, _MAX_CHANCE) * 2**30
        drawn_total += drawn_weights[count] * taken
        count += taken
    for position in range(count):
        drawn_weights[position] *= count / drawn_total
    return count
