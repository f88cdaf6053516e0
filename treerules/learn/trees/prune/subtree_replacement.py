"""Pessimistic pruning of a grown tree, from the class weights of its nodes alone."""

import numpy as np

from treerules.learn.core.arrays import Floats, Ints
from treerules.learn.core.pessimistic import error_limit
from treerules.learn.trees.grow import GrownTree
from treerules.support.compiled import kernel, section

# A subtree must be expected to save this many errors to stay.
PRUNING_MARGIN = 0.1


def prune_pessimistic(tree: GrownTree, confidence: float) -> GrownTree:
    """Replace by a leaf each subtree whose pessimistic errors are no lower than the leaf's."""
    return collapse(tree, leaf_costs(tree.totals, confidence), PRUNING_MARGIN)


def collapse_useless_splits(tree: GrownTree, costs: Floats | None = None) -> GrownTree:
    """Replace by a leaf each subtree that saves no training errors, or nothing under `costs`."""
    losses = tree.totals.sum(axis=1, keepdims=True) - tree.totals if costs is None else tree.totals @ costs
    return collapse(tree, losses.min(axis=1), 1e-6)


def collapse(tree: GrownTree, costs: Floats, margin: float, split_costs: Floats | None = None) -> GrownTree:
    """Bottom up, make a leaf of each node whose subtree saves no more than `margin` of its cost as a leaf."""
    n_children, own = tree.n_children.copy(), np.zeros(len(costs)) if split_costs is None else split_costs
    _collapse(tree.first_children, n_children, costs.copy(), own, float(margin))
    return tree._replace(n_children=n_children)


@section
def leaf_cost(totals: Floats, confidence: float) -> float:
    """The pessimistic errors of a leaf with these class weights: N·U(E, N)."""
    total, largest = 0.0, 0.0
    for weight in totals:
        total, largest = total + weight, max(largest, weight)
    return total * error_limit(total - largest, total, confidence)


@kernel
def leaf_costs(totals: Floats, confidence: float) -> Floats:
    costs = np.empty(len(totals))
    for node in range(len(totals)):
        costs[node] = leaf_cost(totals[node], confidence)
    return costs


@kernel
def _collapse(first_children: Ints, n_children: Ints, costs: Floats, split_costs: Floats, margin: float) -> None:
    for node in range(len(costs) - 1, -1, -1):
        below = split_costs[node]
        for child in range(first_children[node], first_children[node] + n_children[node]):
            below += costs[child]
        if n_children[node] and below + margin < costs[node]:
            costs[node] = below
        else:
            n_children[node] = 0
