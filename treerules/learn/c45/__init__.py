"""The classic method: one tree, its paths pruned, a subset per class by description length."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from treerules.learn.core.binning import ORDERED
from treerules.learn.core.clauses import BinRules
from treerules.learn.core.coverage import dense_covers
from treerules.learn.core.objective import Loss
from treerules.learn.core.problem import UNLIMITED, Problem, effective_weights
from treerules.learn.core.rule_list import RuleList
from treerules.learn.core.value_sets import shorten_value_sets
from treerules.learn.rules.extract import extract_rules, leaves, node_labels
from treerules.learn.rules.finish import default_for, drop_weakest
from treerules.learn.rules.prune import drop_duplicates, prune_rules
from treerules.learn.rules.rank import order_classes
from treerules.learn.rules.select import select_rules
from treerules.learn.trees.grow import GrownTree
from treerules.learn.trees.prune.subtree_replacement import collapse_useless_splits
from treerules.learn.trees.split import Growth
from treerules.learn.trees.subtrees import grow_on_threads
from treerules.support.compiled import map_threads

TINY_TABLE = 40
# Every rule is tried on every row, so the time would grow with the square of the rows if leaves stayed small.
_ROWS_PER_LEAF_ROW = 10_000
_CELLS_WORTH_THREADS = 2_000_000


def _with_effective_weights(problem: Problem) -> Problem:
    """Every step of this method reads a weight as a number of cases."""
    return problem if (problem.weights == 1).all() else replace(problem, weights=effective_weights(problem.weights))


def default_tree(problem: Problem, max_depth: int = UNLIMITED, min_leaf: float = 2.0) -> GrownTree:
    problem = _with_effective_weights(problem)
    # On a tiny table no grouping of categories gains more than its penalty, so each category gets a branch.
    multiway = len(problem) < TINY_TABLE and ORDERED not in problem.grid.scales
    growth = Growth(multiway=multiway, max_depth=max_depth, min_leaf=max(min_leaf, len(problem) / _ROWS_PER_LEAF_ROW))
    return collapse_useless_splits(grow_on_threads(problem, growth, problem.threads), problem.costs)


def rules_from_tree(
    tree: GrownTree,
    problem: Problem,
    progress: Callable[[str], None],
    pruning_rows: Problem | None = None,
) -> tuple[BinRules, int]:
    """The rules, grouped by class, and the default class. Conditions are pruned on `pruning_rows`, if given."""
    progress("Pruning rules")
    problem = _with_effective_weights(problem)
    labels, nodes = node_labels(tree, problem.costs), leaves(tree)
    nodes = nodes[tree.totals[nodes].any(axis=1) & (labels[nodes] != problem.default_class)]
    threads = problem.threads if len(nodes) * len(problem) > _CELLS_WORTH_THREADS else 1
    pruning_rows = problem if pruning_rows is None else pruning_rows
    pruning_rows.prepare()
    parts = map_threads(
        lambda part: prune_rules(extract_rules(tree, part, labels, problem.grid), pruning_rows),
        np.array_split(nodes, threads),
        threads,
    )

    progress("Selecting rules")
    rules = shorten_value_sets(select_rules(drop_duplicates(BinRules.join(parts)), problem), problem)
    covers = dense_covers(rules, problem.index)
    order = order_classes(covers, rules.labels, problem.weighing)
    listed = RuleList.of(rules.take(order), default_for(covers, problem), problem)
    drop_weakest(listed, Loss.of(problem), problem.max_rules)
    return listed.rules(), listed.default
