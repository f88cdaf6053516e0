"""The classic method: one tree, its paths pruned, a subset per class by description length."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from treerules.learn.core.binning import ORDERED
from treerules.learn.core.clauses import BinRules
from treerules.learn.core.coverage import dense_covers
from treerules.learn.core.objective import Loss
from treerules.learn.core.problem import Problem
from treerules.learn.core.rule_list import RuleList
from treerules.learn.core.value_sets import shorten_value_sets
from treerules.learn.rules.extract import extract_rules, leaves, node_labels
from treerules.learn.rules.finish import default_for, drop_weakest
from treerules.learn.rules.prune import drop_duplicates, prune_rules
from treerules.learn.rules.rank import order_classes
from treerules.learn.rules.select import select_rules
from treerules.learn.trees.grow import GrownTree, Sample, grow_tree
from treerules.learn.trees.prune.subtree_replacement import undo_idle_splits
from treerules.learn.trees.split import Growth
from treerules.support.compiled import map_threads

TINY_TABLE = 40
# Every rule is tried on every row, so the time would grow with the square of the rows if leaves stayed small.
_ROWS_PER_LEAF_ROW = 10_000
_CELLS_WORTH_THREADS = 2_000_000


def _as_evidence(problem: Problem) -> Problem:
    """The problem with weights that sum to its effective number of rows (Kish's).

    Every step of this method reads a weight as so many cases, and one row of weight 10 is not ten witnesses.
    """
    inflation = np.square(problem.weights).mean()
    return problem if inflation == 1 else replace(problem, weights=problem.weights / inflation)


def default_tree(problem: Problem) -> GrownTree:
    problem = _as_evidence(problem)
    # A tiny table cannot pay for choosing a grouping, so there each category gets a branch.
    multiway = len(problem) < TINY_TABLE and ORDERED not in problem.grid.scales
    growth = Growth(multiway=multiway, min_leaf=max(2.0, len(problem) / _ROWS_PER_LEAF_ROW))
    tree = grow_tree(problem.grid, problem.labels, problem.n_classes, Sample.whole(problem.weights), growth)
    return undo_idle_splits(tree, problem.costs)


def rules_from_tree(
    tree: GrownTree,
    problem: Problem,
    progress: Callable[[str], None],
    prune: Callable[[BinRules, Problem], BinRules] = prune_rules,
) -> tuple[BinRules, int]:
    """The rules, grouped by class, and the default class."""
    progress("Pruning rules")
    problem = _as_evidence(problem)
    labels, nodes = node_labels(tree, problem.costs), leaves(tree)
    nodes = nodes[tree.totals[nodes].any(axis=1) & (labels[nodes] != problem.default_class)]
    threads = problem.threads if len(nodes) * len(problem) > _CELLS_WORTH_THREADS else 1
    problem.prepare()
    parts = map_threads(
        lambda part: prune(extract_rules(tree, part, labels), problem), np.array_split(nodes, threads), threads
    )

    progress("Selecting rules")
    rules = shorten_value_sets(select_rules(drop_duplicates(BinRules.join(parts)), problem), problem)
    covers = dense_covers(rules, problem.index)
    order = order_classes(covers, rules.labels, problem.weighing)
    listed = RuleList.of(rules.take(order), default_for(covers, problem), problem)
    drop_weakest(listed, Loss.of(problem), problem.max_rules)
    return listed.rules(), listed.default
