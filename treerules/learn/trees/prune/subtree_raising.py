"""Pessimistic pruning in which a node may also give way to its heaviest branch."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from treerules.learn.core.arrays import Flags, Floats, Ints, Labels
from treerules.learn.core.binning import Grid
from treerules.learn.core.problem import Problem
from treerules.learn.trees.grow import GrownTree
from treerules.learn.trees.prune.subtree_replacement import PRUNING_MARGIN, leaf_cost, leaf_costs
from treerules.learn.trees.routing import Arrivals, class_totals, compacted, descend, route
from treerules.learn.trees.split import outweighs
from treerules.support.compiled import kernel

NO_BRANCH = _END = -1


class Sweep(NamedTuple):
    """The state of one pass up a tree, per node."""

    sizes: Floats  # as they were when the pass began
    costs: Floats
    unsettled: Flags  # where raising is to be tried; afterwards, what was raised
    extra: Floats  # (nodes, classes): what a leaf would gain if its branch were raised
    new_costs: Floats
    confidence: float

    @classmethod
    def of(cls, tree: GrownTree, unsettled: Flags, confidence: float) -> "Sweep":
        sizes, costs = tree.totals.sum(axis=1), leaf_costs(tree.totals, confidence)
        return cls(sizes, costs, unsettled, np.zeros(tree.totals.shape), np.empty(len(sizes)), confidence)


def prune_with_raising(tree: GrownTree, problem: Problem, confidence: float) -> GrownTree:
    """`problem` holds the rows that the tree grew on."""

    def swept(tree: GrownTree, unsettled: Flags) -> GrownTree:
        arrivals = route(tree, problem)
        tree = tree._replace(totals=class_totals(tree, arrivals, problem))
        sweep, parts = Sweep.of(tree, unsettled, confidence), Arrivals.allocate(len(unsettled))
        _sweep(tree, problem.grid, problem.labels, sweep, arrivals, parts)
        return tree

    return sweep_until_settled(tree, swept)


def sweep_until_settled(tree: GrownTree, swept: Callable[[GrownTree, Flags], GrownTree]) -> GrownTree:
    """A raised branch has new rows, so it is pruned again."""
    tree = compacted(tree)
    unsettled = np.ones(len(tree.parents), bool)
    while unsettled.any():
        tree = swept(tree, unsettled)
        _spread_downwards(tree.parents, unsettled)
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
def _sweep(tree: GrownTree, grid: Grid, labels: Labels, sweep: Sweep, arrivals: Arrivals, parts: Arrivals) -> None:
    """Settle every node, from the leaves upwards."""
    first_children, n_children, sizes, extra = tree.first_children, tree.n_children, sweep.sizes, sweep.extra
    ends, following = _linked_lists(arrivals.nodes, len(sizes))
    last_met, touched = np.full(len(sizes), _END, np.int64), np.empty(len(sizes), np.int64)
    for node in range(len(sizes) - 1, -1, -1):
        first, stop = first_children[node], first_children[node] + n_children[node]
        # The heaviest branch has its own rows already; only those of its siblings are sent down it.
        heaviest, n_touched = raisable_branch(tree, sweep, node), 0
        for child in range(first, first if heaviest == NO_BRANCH else stop):
            arrival = _END if child == heaviest else ends[child, 0]
            while arrival != _END:
                row = arrivals.rows[arrival]
                parts.rows[0], parts.nodes[0], parts.weights[0] = row, heaviest, arrivals.weights[arrival]
                for part in range(descend(tree, grid, sizes, np.bool_(True), parts, np.int64(0))):
                    leaf = parts.nodes[part]
                    touched[n_touched] = leaf
                    n_touched += last_met[leaf] != node
                    last_met[leaf] = node
                    extra[leaf, labels[row]] += parts.weights[part]
                arrival = following[arrival]
        for child in range(first, stop):
            if ends[child, 0] != _END:
                following[ends[child, 1]], ends[node, 0] = ends[node, 0], ends[child, 0]
                ends[node, 1] = ends[child, 1] if ends[node, 1] == _END else ends[node, 1]
        settle(tree, sweep, node, touched[:n_touched])


@kernel
def raisable_branch(tree: GrownTree, sweep: Sweep, node: int) -> int:
    """The node's heaviest child, if raising it is to be tried; else NO_BRANCH."""
    heaviest = first = tree.first_children[node]
    if not tree.n_children[node] or not sweep.unsettled[node]:
        return NO_BRANCH
    for child in range(first, first + tree.n_children[node]):
        heaviest = child if outweighs(sweep.sizes[child], sweep.sizes[heaviest]) else heaviest
    return int(heaviest) if tree.n_children[heaviest] else NO_BRANCH


@kernel
def settle(tree: GrownTree, sweep: Sweep, node: int, touched: Ints) -> None:
    """Keep, collapse or raise, in place. `touched` lists the leaves below the node that have `extra` weight."""
    parents, first_children, n_children, totals = tree.parents, tree.first_children, tree.n_children, tree.totals
    costs, new_costs, extra = sweep.costs, sweep.new_costs, sweep.extra
    first, stop = first_children[node], first_children[node] + n_children[node]
    heaviest, as_is = raisable_branch(tree, sweep, node), 0.0
    for child in range(first, stop):
        as_is += costs[child]
    as_raised = np.inf if heaviest == NO_BRANCH else costs[heaviest]
    for leaf in touched:
        for c in range(totals.shape[1]):
            extra[leaf, c] += totals[leaf, c]
        new_costs[leaf] = leaf_cost(extra[leaf], sweep.confidence)
        as_raised += new_costs[leaf] - costs[leaf]

    collapses = stop == first or costs[node] <= min(as_is, as_raised) + PRUNING_MARGIN
    sweep.unsettled[node] = raises = not collapses and as_raised <= as_is + PRUNING_MARGIN
    for leaf in touched:
        costs[leaf] = new_costs[leaf] if raises else costs[leaf]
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


@kernel
def _spread_downwards(parents: Ints, flags: Flags) -> None:
    for node in range(1, len(parents)):
        flags[node] |= flags[parents[node]]
