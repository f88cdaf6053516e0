"""A first look at a table: how noisy it is, whether it holds any signal, and which columns matter."""

import math
from dataclasses import dataclass

import numpy as np

from treerules.learn.compact.boosting import boost
from treerules.learn.compact.tuning import Tuning
from treerules.learn.core.arrays import Floats
from treerules.learn.core.clauses import COLUMN
from treerules.learn.core.problem import Problem, effective_weights
from treerules.learn.rules.extract import node_labels
from treerules.learn.trees.grow import GrownTree, Sample, find_leaves, grow_tree
from treerules.learn.trees.split import INFORMATION_GAIN, Growth
from treerules.support.compiled import map_threads


@dataclass(frozen=True)
class Pilot:
    trees: list[GrownTree]  # ordinary trees, each grown without one fold
    error: float  # their error rate on the rows left out
    explained: float  # their agreement with those rows' classes: 0 by chance, 1 if perfect
    signal: bool  # false if, on those rows, they do no better than chance, and no single test does either


def run_pilot(problem: Problem, tuning: Tuning) -> Pilot:
    groups = np.arange(len(problem)) if problem.groups is None else problem.groups
    folds = np.random.default_rng(0).permutation(int(groups.max()) + 1)[groups] % tuning.pilot_folds
    growth = Growth(max_depth=tuning.pilot_depth, min_fragment=tuning.pilot_min_fragment)
    plain = problem.without_costs
    prior = plain.class_weights / plain.class_weights.sum()

    def grow_and_test(fold: int) -> tuple[GrownTree, Floats]:
        rows, leaves = np.flatnonzero(folds != fold).astype(np.uint32), np.empty(len(problem), np.uint32)
        tree = grow_tree(problem.grid, problem.labels, problem.n_classes, Sample(rows, plain.weights[rows]), growth)
        find_leaves(tree, problem.index, growth.max_depth, leaves)
        leaves, labels, weights = (array[folds == fold] for array in (leaves, problem.labels, problem.weights))
        wrong = node_labels(tree, problem.stakes[:, None] * problem.costs)[leaves] != labels
        # How much a row's leaf raises its class's share: 0 on average if the class is independent of the inputs.
        lift = tree.totals / tree.totals.sum(axis=1, keepdims=True).clip(1e-12)
        lift = lift - lift[0]
        own = plain.weights[folds == fold]
        agreement = own * (lift[leaves, labels] - (lift @ prior)[leaves])
        agreement = np.bincount(groups[folds == fold], agreement)
        perfect = own @ (1 - 2 * prior[labels] + prior @ prior)
        return tree, np.array([weights.sum(), weights[wrong].sum(), agreement.sum(), agreement @ agreement, perfect])

    problem.prepare()
    n_folds = tuning.pilot_folds if len(problem) < tuning.rows_for_two_folds else 2
    trees, sums = zip(*map_threads(grow_and_test, range(n_folds), problem.threads), strict=True)
    tried, wrong, agreement, variance, perfect = np.sum(sums, axis=0)
    explained = float(np.clip(agreement / max(perfect, 1e-9), 0, 1))
    signal = len(problem) < tuning.rows_to_test_signal or agreement > tuning.signal_z * variance**0.5
    return Pilot(list(trees), wrong / tried, explained, signal or _has_clear_split(plain, tuning))


def _has_clear_split(problem: Problem, tuning: Tuning) -> bool:
    """Whether one test gains more bits than it takes to name it. Deep trees can miss so weak a signal."""
    weights = effective_weights(problem.weights) / problem.design_effects.max(initial=1)
    bits = math.log2(max(len(problem.bins), 1)) + tuning.signal_bits
    growth = Growth(INFORMATION_GAIN, max_depth=1, min_gain=bits / float(weights.sum()))
    return len(grow_tree(problem.grid, problem.labels, problem.n_classes, Sample.whole(weights), growth).parents) > 1


def screen_columns(problem: Problem, tuning: Tuning) -> Problem:
    """A very wide problem, narrowed to the columns by which some trees on a sample part the most rows."""
    if len(problem.bins) <= tuning.max_columns:
        return problem
    sample, use = problem.with_rows_in_order().sampled(tuning.candidate_rows), np.zeros(len(problem.bins))
    for tree in boost(sample, sample.index, tuning.screening_trees, tuning)[0]:
        np.add.at(use, tree.clauses[1:, COLUMN], tree.totals[1:].sum(axis=1))
    return problem.with_columns(np.sort(np.argsort(-use, kind="stable")[: tuning.max_columns]))
