"""The c45 rule method on a tree of the user's choosing, or with rules pruned on validation rows."""

from dataclasses import replace

import numpy as np

from treerules.data.columns import LabelledTable
from treerules.learn.c45 import default_tree, rules_from_tree
from treerules.learn.core.binning import NOMINAL, Grid
from treerules.learn.core.clauses import ABOVE, AMONG, AT_MOST, COLUMN, KIND, MASK, BinRules, clause_width
from treerules.learn.core.problem import Problem, weigh_classes
from treerules.learn.rules.assemble import assemble
from treerules.learn.rules.finish import finish
from treerules.learn.rules.prune import prune_rules
from treerules.learn.settings import Settings
from treerules.learn.trees.build import build_tree
from treerules.learn.trees.grow import GrownTree
from treerules.learn.trees.holdout import hold_out, pose_tree_problem
from treerules.learn.trees.presets import TreeSettings
from treerules.learn.trees.routing import compacted
from treerules.model.rules import RuleModel

# At this level the upper limit is the median: the observed rate with no pessimism, and 0 of 1 still worse than 0 of 99.
_NO_PESSIMISM = 0.5


def learn_tree_rules(
    table: LabelledTable,
    settings: Settings,
    tree: TreeSettings | None = None,
    validation_fraction: float | None = None,
    validation: LabelledTable | None = None,
) -> RuleModel:
    """With `validation_fraction`, rules are pruned on the `validation` rows, or else on that part of the table."""
    table = weigh_classes(table, settings)
    problem, held = pose_tree_problem(table, settings, tree, validation and weigh_classes(validation, settings))
    growing = problem
    if validation_fraction is not None and held is None:
        growing, held = next(iter(hold_out(problem, validation_fraction)), (problem, None))
    grown = default_tree(growing) if tree is None else with_bounds(build_tree(growing, tree, held).tree, problem.grid)
    prune = prune_rules
    if validation_fraction is not None and held is not None:
        judge = replace(held, confidence=_NO_PESSIMISM, min_support=1)
        judge.prepare()

        def prune(rules: BinRules, problem: Problem) -> BinRules:
            return prune_rules(rules, judge)

    rules, default = rules_from_tree(grown, problem, lambda _step: None, prune)
    return assemble(finish(rules, default, problem), problem, table)


def with_bounds(tree: GrownTree, grid: Grid) -> GrownTree:
    """Rules test an order by bounds alone, so a branch for one level becomes two steps: above, then at most."""
    tree = compacted(tree)
    tree = tree._replace(clauses=tree.clauses[:, : clause_width(grid)].copy())
    nodes = np.flatnonzero(tree.clauses[:, KIND] == AMONG)
    nodes = nodes[grid.scales[tree.clauses[nodes, COLUMN]] != NOMINAL]
    parents = tree.parents[nodes]
    levels = nodes - tree.first_children[parents]
    tree.clauses[nodes, MASK:] = 0
    tree.clauses[nodes, KIND:MASK] = np.column_stack([np.where(levels, ABOVE, AT_MOST), np.maximum(levels - 1, 0)])
    inner = (levels > 0) & (levels < tree.n_children[parents] - 1)

    # Each inner level's node is doubled. The double, right after it, takes over its children.
    doubled = np.isin(np.arange(len(tree.parents)), nodes[inner])
    last_copies = np.append((1 + doubled).cumsum() - 1, -1)
    copies = np.repeat(np.arange(len(doubled)), 1 + doubled)
    longer = GrownTree._make(array[copies] for array in tree)
    doubles = last_copies[nodes[inner]]
    longer.parents[:] = last_copies[longer.parents]
    longer.parents[doubles], longer.n_children[doubles - 1] = doubles - 1, 1
    longer.clauses[doubles, KIND:MASK] = np.column_stack([np.full(len(doubles), AT_MOST), levels[inner]])
    # Siblings are no longer adjacent: the result serves to read paths from, by `parents`.
    return longer
