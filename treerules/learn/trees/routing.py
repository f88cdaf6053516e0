"""Sending binned rows down a grown tree."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from treerules.analysis.evaluate.metrics import sum_by_pair
from treerules.learn.core.arrays import Codes, Floats, Ints, signed
from treerules.learn.core.clauses import COLUMN
from treerules.learn.core.problem import Problem
from treerules.learn.trees.grow import ALL_BRANCHES, GrownTree, branch_of
from treerules.learn.trees.split import Growth, outweighs
from treerules.support.compiled import kernel

_MIN_FRAGMENT = Growth().min_fragment


class Arrivals(NamedTuple):
    """The parts of rows at each node. A row that lacks a tested value may have several."""

    rows: Ints
    nodes: Ints
    weights: Floats

    def moved(self, nodes: Ints) -> "Arrivals":
        """Each at the item of `nodes` for its own node. It is left out where that is negative."""
        kept = np.flatnonzero((nodes >= 0).take(self.nodes))
        return Arrivals(self.rows.take(kept), nodes.take(self.nodes.take(kept)), self.weights.take(kept))


# Adds up a function of some rows and their arrivals at a tree's leaves, over all parts of a table.
Summed = Callable[[Callable[[Problem, Arrivals], Any]], Any]


def route(tree: GrownTree, problem: Problem, divide: bool = True) -> Arrivals:
    """Without `divide`, a row stays whole at the first node whose value it lacks."""
    at_root = Arrivals(np.arange(len(problem)), np.zeros(len(problem), np.int64), problem.weights)
    return send_down(tree, tree.totals.sum(axis=1) if divide else np.empty(0), problem, at_root)


def send_down(tree: GrownTree, sizes: Floats, problem: Problem, starts: Arrivals) -> Arrivals:
    """A row that lacks a tested value is divided by the `sizes` of the branches, if there are any."""
    room = len(starts.rows)
    while True:
        room = 4 * room + len(tree.parents)
        arrivals = Arrivals(np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room))
        if (count := _descend(tree, problem.grid.codes, problem.grid.n_bins, sizes, starts, arrivals)) >= 0:
            return Arrivals(arrivals.rows[:count], arrivals.nodes[:count], arrivals.weights[:count])


def class_weights(n_nodes: int, problem: Problem, arrivals: Arrivals) -> Floats:
    """(nodes, classes): the weight that has arrived at each node."""
    return sum_by_pair(arrivals.nodes, problem.labels[arrivals.rows], (n_nodes, problem.n_classes), arrivals.weights)


def recounted(tree: GrownTree, summed: Summed) -> GrownTree:
    """The same splits, with the class weights of the rows that were routed."""
    totals = summed(partial(class_weights, len(tree.parents))).copy()  # a cluster's result may be read-only
    _add_upwards(tree.parents, totals)
    return tree._replace(totals=totals)


def compacted(tree: GrownTree) -> GrownTree:
    """Without the nodes that pruning has cut off."""
    kept = tree.reachable()
    numbers = np.append(kept.cumsum() - 1, -1)
    first_children = np.where(tree.n_children > 0, numbers[tree.first_children], 0)[kept]
    return GrownTree(
        numbers[tree.parents[kept]], first_children, tree.n_children[kept], tree.clauses[kept], tree.totals[kept]
    )


@kernel
def _add_upwards(parents: Ints, totals: Floats) -> None:
    for node in range(len(totals) - 1, 0, -1):
        for c in range(totals.shape[1]):
            totals[parents[node], c] += totals[node, c]


@kernel
def _descend(tree: GrownTree, codes: Codes, n_bins: Ints, sizes: Floats, starts: Arrivals, arrivals: Arrivals) -> int:
    """The number of arrivals, or -1 if they may not fit."""
    first_children, n_children, clauses = tree.first_children, tree.n_children, tree.clauses
    rows, nodes, weights = arrivals
    at = end = 0
    for start, row in enumerate(starts.rows):
        if end + len(n_children) > len(rows):
            return -1
        nodes[end], weights[end] = starts.nodes[start], starts.weights[start]
        end += 1
        while at < end:
            node = nodes[at]
            while n_children[node]:
                first = first_children[node]
                column = clauses[first, COLUMN]
                branch = branch_of(clauses, first, n_children[node], signed(codes[column, row]), n_bins[column])
                if branch != ALL_BRANCHES:
                    node = first + branch
                    continue
                if not len(sizes):
                    break
                # As in growing: the heaviest branch takes the parts that would be too small.
                heaviest, whole, size = first, weights[at], 0.0
                for child in range(first, first + n_children[node]):
                    heaviest = child if outweighs(sizes[child], sizes[heaviest]) else heaviest
                    size += sizes[child]
                for child in range(first, first + n_children[node]):
                    part = whole * sizes[child] / size
                    if child != heaviest and part >= _MIN_FRAGMENT:
                        nodes[end], weights[end] = child, part
                        weights[at] -= part
                        end += 1
                node = heaviest
            rows[at], nodes[at] = row, node
            at += 1
    return end
