"""Pessimistic pruning in which a node may also give way to its heaviest branch."""

import numpy as np

from treerules.learn.core.arrays import Flags, Floats, Ints, Labels
from treerules.learn.core.binning import Grid
from treerules.learn.core.problem import Problem
from treerules.learn.trees.grow import GrownTree
from treerules.learn.trees.prune.subtree_replacement import PRUNING_MARGIN, leaf_cost, leaf_costs
from treerules.learn.trees.routing import Arrivals, class_totals, compacted, descend, route
from treerules.support.compiled import kernel

_END = -1


def prune_with_raising(tree: GrownTree, problem: Problem, confidence: float) -> GrownTree:
    """`problem` holds the rows that the tree grew on. A raised branch has new rows, so it is pruned again."""
    tree = compacted(tree)
    unsettled = np.ones(len(tree.parents), bool)
    while unsettled.any():
        arrivals = route(tree, problem)
        tree = tree._replace(totals=class_totals(tree, arrivals, problem))
        sizes, costs = tree.totals.sum(axis=1), leaf_costs(tree.totals, confidence)
        parts = Arrivals.allocate(len(sizes))
        _sweep(tree, problem.grid, problem.labels, confidence, sizes, costs, arrivals, parts, unsettled)
        unsettled = unsettled[tree.reachable()]
        tree = compacted(tree)
    return tree


@kernel
def _linked_lists(nodes: Ints, n_nodes: int) -> tuple[Ints, Ints]:
    """The arrivals of each node as a linked list: its first and last, and each arrival's next."""
    ends, following = np.full((n_nodes, 2), _END, np.int64), np.empty(len(nodes), np.int64)
    for arrival in range(len(nodes) - 1, -1, -1):
        node = nodes[arrival]
        following[arrival], ends[node, 0] = ends[node, 0], arrival
        ends[node, 1] = max(ends[node, 1], arrival)
    return ends, following


@kernel
def _sweep(
    tree: GrownTree,
    grid: Grid,
    labels: Labels,
    confidence: float,
    sizes: Floats,
    costs: Floats,
    arrivals: Arrivals,
    parts: Arrivals,
    unsettled: Flags,
) -> None:
    """One pass upwards, in place. Raising is tried where `unsettled`, which then marks what was raised."""
    parents, first_children, n_children, totals = tree.parents, tree.first_children, tree.n_children, tree.totals
    ends, following = _linked_lists(arrivals.nodes, len(sizes))
    extra, gained = np.zeros(totals.shape), np.zeros(len(sizes))
    touched, new_costs = np.empty(len(sizes), np.int64), np.empty(len(sizes))
    for node in range(len(sizes) - 1, -1, -1):
        first, stop = first_children[node], first_children[node] + n_children[node]
        heaviest, as_is = first, 0.0
        for child in range(first, stop):
            heaviest = child if sizes[child] > sizes[heaviest] else heaviest
            as_is += costs[child]
        # The heaviest branch has its own rows already; only those of its siblings are sent down it.
        as_raised, n_touched = np.inf, 0
        if stop > first and unsettled[node] and n_children[heaviest]:
            for child in range(first, stop):
                arrival = _END if child == heaviest else ends[child, 0]
                while arrival != _END:
                    row = arrivals.rows[arrival]
                    parts.rows[0], parts.nodes[0], parts.weights[0] = row, heaviest, arrivals.weights[arrival]
                    for part in range(descend(tree, grid, sizes, np.bool_(True), parts, np.int64(0))):
                        leaf = parts.nodes[part]
                        touched[n_touched] = leaf
                        n_touched += gained[leaf] == 0
                        gained[leaf] += parts.weights[part]
                        extra[leaf, labels[row]] += parts.weights[part]
                    arrival = following[arrival]
            as_raised = costs[heaviest]
            for leaf in touched[:n_touched]:
                for c in range(totals.shape[1]):
                    extra[leaf, c] += totals[leaf, c]
                new_costs[leaf] = leaf_cost(extra[leaf], confidence)
                as_raised += new_costs[leaf] - costs[leaf]
        for child in range(first, stop):
            if ends[child, 0] != _END:
                following[ends[child, 1]], ends[node, 0] = ends[node, 0], ends[child, 0]
                ends[node, 1] = ends[child, 1] if ends[node, 1] == _END else ends[node, 1]

        collapses = stop == first or costs[node] <= min(as_is, as_raised) + PRUNING_MARGIN
        unsettled[node] = raises = not collapses and as_raised <= as_is + PRUNING_MARGIN
        for leaf in touched[:n_touched]:
            costs[leaf], gained[leaf] = new_costs[leaf] if raises else costs[leaf], 0.0
            for c in range(totals.shape[1]):
                totals[leaf, c] = extra[leaf, c] if raises else totals[leaf, c]
                extra[leaf, c] = 0.0
        if collapses:
            n_children[node] = 0
        elif raises:
            costs[node] = as_raised
            first_children[node], n_children[node] = first_children[heaviest], n_children[heaviest]
            for child in range(first_children[node], first_children[node] + n_children[node]):
                parents[child] = node
            # Put the old branches below a leaf, so that `compacted` drops them.
            n_children[heaviest] = 0
            for child in range(first, stop):
                parents[child] = heaviest
        else:
            costs[node] = as_is
    for node in range(1, len(sizes)):
        unsettled[node] |= unsettled[parents[node]]
