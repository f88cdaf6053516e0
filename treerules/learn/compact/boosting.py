"""Gradient boosting of small trees on the log loss, each grown on rows drawn by the size of their gradient.

The ensemble is more accurate than any short list, and smoother than the labels, so a list that is
fitted to it spends no rules on noise.
"""

import math

import numpy as np

from treerules.learn.compact.tuning import Tuning
from treerules.learn.core.arrays import Floats, Ints, Labels, Rows
from treerules.learn.core.coverage import RowIndex
from treerules.learn.core.problem import Problem
from treerules.learn.trees.grow import GrownTree, Sample, find_leaves, grow_tree
from treerules.learn.trees.split import GINI, Growth, draw
from treerules.support.compiled import kernel
from treerules.support.interrupts import stop_if_interrupted


def boost(problem: Problem, scored: RowIndex, n_trees: int, tuning: Tuning) -> tuple[list[GrownTree], Floats]:
    """The trees, and their class probabilities for each row of `scored`, whose first rows are the problem's."""
    n_rows, n_scored, n_classes = len(problem), scored.codes.shape[1], problem.n_classes
    growth = Growth(
        GINI,
        penalised=False,
        max_depth=tuning.tree_depth + int(math.log2(n_classes * max(1, n_rows / tuning.rows_for_depth))),
        column_share=tuning.column_share,
        min_fragment=math.inf,
    )
    proba = np.tile((problem.class_weights + 1) / (n_rows + n_classes), (n_scored, 1))
    rows, weights, leaves = np.empty(n_rows + 1, np.uint32), np.empty(n_rows + 1), np.empty(n_scored, np.uint32)
    state, trees = np.ones(1, np.int64), []
    size = float(min(n_rows, max(tuning.min_tree_rows, n_rows * tuning.tree_row_share)))
    labels, step = problem.labels, (tuning.learning_rate, tuning.ridge, tuning.max_step)
    for seed in range(n_trees):
        stop_if_interrupted()
        if count := _draw_rows(proba, labels, problem.weights, size, tuning.max_row_chance, state, rows, weights):
            tree = grow_tree(problem.grid, labels, n_classes, Sample(rows[:count], weights[:count]), growth, seed)
            find_leaves(tree, scored, growth.max_depth, leaves)
            steps, curvatures = np.zeros(tree.totals.shape), np.zeros(tree.totals.shape)
            _newton_step(leaves, labels, problem.weights, step, steps, curvatures, proba)
            trees.append(tree)
    return trees, proba


@kernel
def _newton_step(
    leaves: Rows,
    labels: Labels,
    weights: Floats,
    limits: tuple[float, float, float],
    steps: Floats,
    curvatures: Floats,
    proba: Floats,
) -> None:
    """Move each row's probabilities by its leaf's Newton step. Rows past `labels` have no say in the step."""
    (rate, ridge, max_step), n_classes = limits, proba.shape[1]
    for row in range(len(labels)):
        leaf, weight = leaves[row], weights[row]
        steps[leaf, labels[row]] += weight
        for c in range(n_classes):
            steps[leaf, c] -= weight * proba[row, c]
            curvatures[leaf, c] += weight * proba[row, c] * (1 - proba[row, c])
    for node in range(len(steps)):
        for c in range(n_classes):
            step = rate * (n_classes - 1) / n_classes * steps[node, c] / (curvatures[node, c] + ridge)
            steps[node, c] = math.exp(min(max(step, -max_step), max_step)) if step != 0 else 1.0
    for row in range(len(proba)):
        leaf, total = leaves[row], 1e-300
        for c in range(n_classes):
            proba[row, c] = proba[row, c] * steps[leaf, c] + 1e-12
            total += proba[row, c]
        total = 1 / total
        for c in range(n_classes):
            proba[row, c] *= total


@kernel
def _draw_rows(
    proba: Floats,
    labels: Labels,
    weights: Floats,
    size: float,
    cap: float,
    state: Ints,
    rows: Rows,
    drawn_weights: Floats,
) -> int:
    """Draw about `size` rows, each with a chance that is proportional to its gradient, up to `cap`."""
    total = 0.0
    for row in range(len(labels)):
        total += weights[row] * (1 - proba[row, labels[row]])
    count, drawn_total, scale = 0, 0.0, size / max(total, 1e-300)
    for row in range(len(labels)):
        wanted = weights[row] * (1 - proba[row, labels[row]]) * scale
        rows[count], drawn_weights[count] = row, max(wanted / cap, 1.0)
        taken = draw(state, 2**30) < min(wanted, cap) * 2**30
        drawn_total += drawn_weights[count] * taken
        count += taken
    for position in range(count):
        drawn_weights[position] *= count / drawn_total
    return count
