"""A first look at a table: how noisy it is, whether it holds any signal, and which columns matter."""

from dataclasses import dataclass, replace

import numpy as np

from treerules.learn.compact.boosting import convene, find_leaves
from treerules.learn.core.arrays import Floats
from treerules.learn.core.binning import Grid
from treerules.learn.core.clauses import COLUMN
from treerules.learn.core.problem import Problem
from treerules.learn.rules.extract import node_labels
from treerules.learn.trees.grow import GrownTree, Sample, grow_tree
from treerules.learn.trees.split import Growth
from treerules.support.compiled import map_threads

_FOLDS = 3
# From this many rows, two folds fix the error rate well enough.
_ROWS_FOR_TWO_FOLDS = 2000
# With fewer rows, a real signal too often fails the test.
_ROWS_TO_TEST_SIGNAL = 300
_SIGNAL_Z = 2.0
# The search reads every column at every step, and no readable list uses more than this.
MAX_COLUMNS = 150
_SCOUTS = 12


@dataclass(frozen=True)
class Survey:
    trees: list[GrownTree]  # ordinary trees, each grown without a third of the rows
    error: float  # their error rate on the rows left out
    signal: bool  # false if, on those rows, they do no better than chance


def survey(problem: Problem) -> Survey:
    folds = np.random.default_rng(0).permutation(len(problem)) % _FOLDS
    growth, prior = Growth(max_depth=32, min_fragment=0.2), problem.class_weights / problem.class_weights.sum()

    def grow_and_test(fold: int) -> tuple[GrownTree, Floats]:
        rows, leaves = np.flatnonzero(folds != fold).astype(np.uint32), np.empty(len(problem), np.uint32)
        tree = grow_tree(problem.grid, problem.labels, problem.n_classes, Sample(rows, problem.weights[rows]), growth)
        find_leaves(tree, problem.index, growth.max_depth, leaves)
        leaves, labels, weights = (array[folds == fold] for array in (leaves, problem.labels, problem.weights))
        wrong = node_labels(tree, problem.costs)[leaves] != labels
        # How far a row's leaf leans towards its class: 0 on average if the class is independent of the inputs.
        leaning = tree.totals / tree.totals.sum(axis=1, keepdims=True).clip(1e-12)
        leaning = leaning - leaning[0]
        agreement = weights * (leaning[leaves, labels] - (leaning @ prior)[leaves])
        return tree, np.array([weights.sum(), weights[wrong].sum(), agreement.sum(), np.square(agreement).sum()])

    problem.prepare()
    n_folds = _FOLDS if len(problem) < _ROWS_FOR_TWO_FOLDS else 2
    trees, sums = zip(*map_threads(grow_and_test, range(n_folds), problem.threads), strict=True)
    tried, wrong, agreement, variance = np.sum(sums, axis=0)
    return Survey(
        list(trees), wrong / tried, len(problem) < _ROWS_TO_TEST_SIGNAL or agreement > _SIGNAL_Z * variance**0.5
    )


def screen_columns(problem: Problem, sample_size: int) -> Problem:
    """A very wide problem, narrowed to the columns by which some trees on a sample part the most rows."""
    if len(problem.bins) <= MAX_COLUMNS:
        return problem
    few, use = problem.sampled(sample_size), np.zeros(len(problem.bins))
    for tree in convene(few, few.index, _SCOUTS)[0]:
        np.add.at(use, tree.clauses[1:, COLUMN], tree.totals[1:].sum(axis=1))
    kept = np.sort(np.argsort(-use, kind="stable")[:MAX_COLUMNS])
    grid = Grid._make(array[kept] for array in problem.grid)
    return replace(problem, grid=grid, bins=[problem.bins[column] for column in kept])
