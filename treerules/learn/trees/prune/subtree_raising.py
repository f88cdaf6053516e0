"""Pessimistic pruning in which a node may also give way to its heaviest branch.

Nodes of one height have no rows in common, so one pass over the rows serves them all.
"""

from functools import partial

import numpy as np

from treerules.learn.core.arrays import Flags, Floats, Ints
from treerules.learn.core.problem import Problem
from treerules.learn.trees.grow import GrownTree
from treerules.learn.trees.prune.subtree_replacement import PRUNING_MARGIN, leaf_cost, leaf_costs
from treerules.learn.trees.routing import Arrivals, Summed, class_weights, compacted, recounted, send_down
from treerules.learn.trees.rows import TreeRows
from treerules.learn.trees.split import outweighs
from treerules.support.compiled import kernel

_NONE = -1


def prune_with_raising(tree: GrownTree, rows: TreeRows, confidence: float) -> GrownTree:
    """`rows` are those that the tree grew on. A raised branch has new rows, so it is pruned again."""
    tree = compacted(tree)
    unsettled = np.ones(len(tree.parents), bool)
    while unsettled.any():
        tree, unsettled = _swept(tree, rows.routed(tree), unsettled, confidence)
        _spread_downwards(tree.parents, unsettled)
        tree, unsettled = compacted(tree), unsettled[tree.reachable()]
    return tree


def _swept(before: GrownTree, summed: Summed, unsettled: Flags, confidence: float) -> tuple[GrownTree, Flags]:
    """The tree after one sweep from the leaves upwards, and which of the `unsettled` nodes raised a branch."""
    tree, heights = recounted(GrownTree._make(map(np.copy, before)), summed), _heights(before.parents)
    sizes, costs, raised = tree.totals.sum(axis=1), leaf_costs(tree.totals, confidence), np.zeros(len(heights), bool)
    for height in range(1, heights[0] + 1):
        nodes = np.flatnonzero(heights == height)
        branches = _raisable_branches(tree, sizes, nodes[unsettled[nodes]])
        owners, entries, extra = branches, branches, tree.totals[:0]
        if branches.max() != _NONE:
            owners, entries = _entries(before.parents, branches)
            extra = summed(partial(_extra_weights, tree, sizes, entries))
        _settle(tree, nodes, branches, owners, extra, confidence, costs, raised)
    return tree, raised


def _extra_weights(tree: GrownTree, sizes: Floats, entries: Ints, problem: Problem, arrivals: Arrivals) -> Floats:
    """What each leaf would gain. The heaviest branch has its own rows already, so only its siblings' are sent."""
    return class_weights(len(sizes), problem, send_down(tree, sizes, problem, arrivals.moved(entries)))


@kernel
def _heights(parents: Ints) -> Ints:
    heights = np.zeros(len(parents), np.int64)
    for node in range(len(parents) - 1, 0, -1):
        heights[parents[node]] = max(heights[parents[node]], heights[node] + 1)
    return heights


@kernel
def _raisable_branches(tree: GrownTree, sizes: Floats, nodes: Ints) -> Ints:
    """Per node of the tree: its heaviest child, if it is among `nodes` and that child is a split."""
    branches = np.full(len(sizes), _NONE)
    for node in nodes:
        heaviest = first = tree.first_children[node]
        for child in range(first, first + tree.n_children[node]):
            heaviest = child if outweighs(sizes[child], sizes[heaviest]) else heaviest
        branches[node] = heaviest if tree.n_children[heaviest] else _NONE
    return branches


@kernel
def _entries(parents: Ints, branches: Ints) -> tuple[Ints, Ints]:
    """Per node: the ancestor that may raise a branch; and that branch, if the node lies beside it."""
    owners, entries = np.full(len(parents), _NONE), np.full(len(parents), _NONE)
    for node in range(1, len(parents)):
        parent = parents[node]
        if branches[parent] == _NONE:
            owners[node], entries[node] = owners[parent], entries[parent]
        else:
            owners[node], entries[node] = parent, _NONE if node == branches[parent] else branches[parent]
    return owners, entries


@kernel
def _settle(
    tree: GrownTree,
    nodes: Ints,
    branches: Ints,
    owners: Ints,
    extra: Floats,
    confidence: float,
    costs: Floats,
    raised: Flags,
) -> None:
    """Keep, collapse or raise at each of `nodes`, in place. `costs` are those of the subtrees settled so far."""
    parents, first_children, n_children, _, totals = tree
    changes, touched = np.zeros(len(costs)), [leaf for leaf in range(len(extra)) if extra[leaf].any()]
    for leaf in touched:
        changes[leaf] = leaf_cost(totals[leaf] + extra[leaf], confidence) - costs[leaf]
        changes[owners[leaf]] += changes[leaf]
    for node in nodes:
        heaviest, first, stop = branches[node], first_children[node], first_children[node] + n_children[node]
        as_is, as_raised = costs[first:stop].sum(), np.inf if heaviest == _NONE else costs[heaviest] + changes[node]
        if costs[node] <= min(as_is, as_raised) + PRUNING_MARGIN:
            n_children[node] = 0
        elif as_raised > as_is + PRUNING_MARGIN:
            costs[node] = as_is
        else:
            costs[node], raised[node] = as_raised, True
            first_children[node], n_children[node] = first_children[heaviest], n_children[heaviest]
            parents[first_children[node] : first_children[node] + n_children[node]] = node
            # Put the old branches below a leaf, so that `compacted` drops them.
            parents[first:stop], n_children[heaviest] = heaviest, 0
    for leaf in touched:
        if raised[owners[leaf]]:
            costs[leaf] += changes[leaf]
            for c in range(totals.shape[1]):
                totals[leaf, c] += extra[leaf, c]


@kernel
def _spread_downwards(parents: Ints, flags: Flags) -> None:
    for node in range(1, len(parents)):
        flags[node] |= flags[parents[node]]
