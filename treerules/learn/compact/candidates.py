"""The rules that the compact method chooses from."""

import math

import numpy as np

from treerules.learn.compact.tuning import Tuning
from treerules.learn.core.arrays import Ints
from treerules.learn.core.clauses import BinRules
from treerules.learn.core.problem import Problem, unit_mean
from treerules.learn.rules.extract import extract_rules, node_labels
from treerules.learn.rules.prune import drop_duplicates, prune_rules
from treerules.learn.trees.grow import GrownTree, Sample, grow_tree
from treerules.learn.trees.prune.subtree_replacement import prune_pessimistic
from treerules.learn.trees.split import GINI, Growth
from treerules.support.compiled import map_threads


def candidate_rules(trees: list[GrownTree], problem: Problem) -> BinRules:
    """The path to every node that survives pruning, itself pruned, for the node's class.

    The trees were grown `without_costs`.
    """

    def from_tree(tree: GrownTree) -> BinRules:
        tree = tree._replace(totals=tree.totals * problem.stakes)
        return _pruned_paths(prune_pessimistic(tree, problem.confidence), node_labels(tree, problem.costs), problem)

    problem.prepare()
    return drop_duplicates(BinRules.join(map_threads(from_tree, trees, problem.threads)))


def residual_rules(problem: Problem, predicted: Ints, sample: Problem, seed: int, tuning: Tuning) -> BinRules:
    """Rules for where a list's errors cluster, from a tree that tells them from its right answers.

    They are pruned on `sample`.
    """
    wrong, right_answer = predicted != problem.labels, problem.n_classes
    n_wrong = int(wrong.sum())
    chances = tuning.residual_rows / np.where(wrong, n_wrong, len(problem) - n_wrong)
    rows = np.flatnonzero(np.random.default_rng(seed).random(len(problem)) < chances).astype(np.uint32)
    weights = unit_mean(problem.weights[rows] * np.maximum(chances[rows], 1))  # the two sides weigh about the same
    labels = np.where(wrong, problem.labels, right_answer).astype(np.uint16)
    depth = tuning.residual_depth + int(math.log2(problem.n_classes))
    growth = Growth(GINI, penalised=False, min_leaf=tuning.residual_leaf, max_depth=depth, min_fragment=math.inf)
    free = problem.grid._replace(directions=np.zeros_like(problem.grid.directions))  # these labels have no order
    tree = grow_tree(free, labels, right_answer + 1, Sample(rows, weights), growth)
    return drop_duplicates(_pruned_paths(tree, node_labels(tree), sample))


def _pruned_paths(tree: GrownTree, labels: Ints, problem: Problem) -> BinRules:
    wanted = tree.reachable() & (tree.parents >= 0) & (labels < problem.n_classes) & (labels != problem.default_class)
    return prune_rules(extract_rules(tree, np.flatnonzero(wanted), labels), problem)
