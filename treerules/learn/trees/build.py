"""Growing and pruning a tree as its settings say."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from treerules.data.columns import LabelledTable
from treerules.learn.core.problem import Problem, weigh_classes
from treerules.learn.settings import Settings
from treerules.learn.trees.freeze import freeze
from treerules.learn.trees.grow import GrownTree
from treerules.learn.trees.presets import TreeSettings
from treerules.learn.trees.prune.bottom_up import prune_mdl, prune_reduced_error, stop_at_insignificant
from treerules.learn.trees.prune.cost_complexity import PruningPath, TreeSequence
from treerules.learn.trees.prune.subtree_raising import prune_with_raising
from treerules.learn.trees.prune.subtree_replacement import collapse_useless_splits, prune_pessimistic
from treerules.learn.trees.routing import compacted, recounted
from treerules.learn.trees.rows import InMemory, TreeRows
from treerules.learn.trees.validation_rows import pose_tree_problem
from treerules.model.tree import Tree
from treerules.support.compiled import map_threads
from treerules.support.interrupts import interruptible

# Below this, one set of validation rows is too noisy to choose alpha by, and more trees are cheap.
_ROWS_FOR_ONE_HOLDOUT = 10_000
_MAX_HOLDOUTS = 10


@interruptible
def learn_tree(
    table: LabelledTable, tree: TreeSettings, settings: Settings, validation: LabelledTable | None = None
) -> tuple[Tree, PruningPath | None]:
    """Of `settings`, the class weights and the threads apply."""
    table, validation = weigh_classes(table, settings), validation and weigh_classes(validation, settings)
    problem, held = pose_tree_problem(table, replace(settings, class_weight=None), tree, validation)
    grown, path = build_tree(InMemory(problem), tree, held)
    return freeze(grown, problem, table), path


def grow(rows: TreeRows, settings: TreeSettings, n_at_once: int = 1) -> GrownTree:
    """The tree before post-pruning. Trees that grow at once share the threads."""
    tree = rows.grow(settings.growth, max(rows.threads // n_at_once, 1))
    return tree if settings.significance is None else stop_at_insignificant(tree, float(settings.significance))


def build_tree(
    rows: TreeRows, settings: TreeSettings, held: Problem | None = None
) -> tuple[GrownTree, PruningPath | None]:
    """Where pruning needs validation rows and none are given, it holds some out."""
    validation = None if held is None else InMemory(held)
    if settings.pruning == "cost_complexity":
        return _by_cost_complexity(rows, settings, validation)
    if settings.pruning == "reduced_error":
        return _by_reduced_error(rows, settings, validation), None
    tree, confidence = grow(rows, settings), float(settings.confidence)
    if settings.pruning == "mdl":
        tree = prune_mdl(tree, rows.grid)
    elif settings.pruning == "pessimistic" and settings.subtree_raising:
        tree = prune_with_raising(collapse_useless_splits(tree), rows, confidence)
    elif settings.pruning == "pessimistic":
        tree = prune_pessimistic(collapse_useless_splits(tree), confidence)
    return tree, None


def _by_reduced_error(rows: TreeRows, settings: TreeSettings, validation: TreeRows | None) -> GrownTree:
    if validation is not None:
        return prune_reduced_error(grow(rows, settings), validation)
    for training, held in rows.hold_out(settings.validation_fraction, settings.random_state):
        tree = compacted(prune_reduced_error(grow(training, settings), held))
        return recounted(tree, rows.routed(tree))
    return grow(rows, settings)


def _by_cost_complexity(
    rows: TreeRows, settings: TreeSettings, validation: TreeRows | None
) -> tuple[GrownTree, PruningPath | None]:
    """The tree grows on all rows. Each alpha is rated on held-out rows, with trees grown without them."""
    holdouts: Sequence[tuple[TreeRows, TreeRows]] = []
    if validation is None and settings.alpha is None:
        limit = _MAX_HOLDOUTS if len(rows) < _ROWS_FOR_ONE_HOLDOUT else 1
        holdouts = rows.hold_out(settings.validation_fraction, settings.random_state, limit)
    sequence, *auxiliary = map_threads(
        lambda own: TreeSequence(grow(own, settings, 1 + len(holdouts))),
        [rows, *(training for training, _ in holdouts)],
        rows.threads,
    )
    errors = None
    if validation is not None and settings.alpha is None:
        errors = sequence.validation_errors(validation, sequence.alphas)
    elif holdouts:
        # Each tree is rated at the geometric middle of its range of alphas.
        alphas = np.append(np.sqrt(sequence.alphas[:-1] * sequence.alphas[1:]), np.inf)
        pairs = zip(auxiliary, holdouts, strict=True)
        errors = np.mean([own.validation_errors(held, alphas) for own, (_, held) in pairs], axis=0)
    if errors is None:
        chosen = int(sequence.alphas.searchsorted(settings.alpha or 0.0, "right")) - 1
    else:
        chosen = int(np.flatnonzero(errors <= errors.min() + 1e-9)[-1])  # the simplest of the best
    return sequence.tree_at(sequence.alphas[chosen]), sequence.path(chosen, errors)
