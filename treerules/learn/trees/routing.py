"""Sending binned rows down a grown tree."""

from typing import Any, NamedTuple

import numpy as np

from treerules.learn.core.arrays import Floats, Ints, signed
from treerules.learn.core.binning import Grid
from treerules.learn.core.clauses import COLUMN
from treerules.learn.core.problem import Problem
from treerules.learn.trees.grow import ALL_BRANCHES, GrownTree, branch_of
from treerules.learn.trees.split import Growth, outweighs
from treerules.support.compiled import kernel

_MIN_FRAGMENT = Growth().min_fragment


class Arrivals(NamedTuple):
    """The parts of rows that reach each leaf. A row that lacks a tested value may have several."""

    rows: Ints
    nodes: Ints
    weights: Floats

    @classmethod
    def allocate(cls, size: int) -> "Arrivals":
        return cls(np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size))


def route(tree: GrownTree, problem: Problem, divide: bool = True) -> Arrivals:
    """Without `divide`, a row stays whole at the first node whose value it lacks."""
    sizes, room = tree.totals.sum(axis=1), len(problem) + len(tree.parents)
    while True:
        arrivals = Arrivals.allocate(room := 2 * room)
        count = _route(tree, problem.grid, sizes, problem.weights, divide, arrivals)
        if count >= 0:
            return Arrivals(*(array[:count] for array in arrivals))  # type: ignore[arg-type]


def class_totals(tree: GrownTree, arrivals: Arrivals, problem: Problem) -> Floats:
    """(nodes, classes): the weight that passes through each node."""
    cells = arrivals.nodes * problem.n_classes + problem.labels[arrivals.rows]
    totals: Floats = np.bincount(cells, arrivals.weights, tree.totals.size).astype(np.float64, copy=False)
    totals = totals.reshape(tree.totals.shape)
    _add_upwards(tree.parents, totals)
    return totals


def recounted(tree: GrownTree, problem: Problem) -> GrownTree:
    """The same splits, with the class weights of these rows."""
    return tree._replace(totals=class_totals(tree, route(tree, problem), problem))


def compacted(tree: GrownTree) -> GrownTree:
    """Without the nodes that pruning has cut off."""
    kept = tree.reachable()
    numbers = np.append(kept.cumsum() - 1, -1)
    first_children = np.where(tree.n_children > 0, numbers[tree.first_children], 0)[kept]
    return GrownTree(
        numbers[tree.parents[kept]], first_children, tree.n_children[kept], tree.clauses[kept], tree.totals[kept]
    )


@kernel
def descend(tree: GrownTree, grid: Grid, sizes: Floats, divide: Any, arrivals: Arrivals, start: Any) -> int:
    """Move the arrival at `start` down to the leaves, appending its parts. Returns the end of the arrivals."""
    first_children, n_children, clauses = tree.first_children, tree.n_children, tree.clauses
    codes, n_bins = grid.codes, grid.n_bins
    rows, nodes, weights = arrivals
    row, end = rows[start], start + 1
    while start < end:
        node = nodes[start]
        while n_children[node]:
            first = first_children[node]
            column = clauses[first, COLUMN]
            branch = branch_of(clauses, first, n_children[node], signed(codes[column, row]), n_bins[column])
            if branch != ALL_BRANCHES:
                node = first + branch
                continue
            if not divide:
                break
            # As in growing: the heaviest branch takes the parts that would be too small.
            heaviest, whole, size = first, weights[start], 0.0
            for child in range(first, first + n_children[node]):
                heaviest = child if outweighs(sizes[child], sizes[heaviest]) else heaviest
                size += sizes[child]
            for child in range(first, first + n_children[node]):
                part = whole * sizes[child] / size
                if child != heaviest and part >= _MIN_FRAGMENT:
                    rows[end], nodes[end], weights[end] = row, child, part
                    weights[start] -= part
                    end += 1
            node = heaviest
        nodes[start] = node
        start += 1
    return int(end)


@kernel
def _route(tree: GrownTree, grid: Grid, sizes: Floats, weights: Floats, divide: bool, arrivals: Arrivals) -> int:
    """The number of arrivals, or -1 if they may not fit."""
    end = np.int64(0)
    for row in range(len(weights)):
        if end + len(sizes) > len(arrivals.rows):
            return -1
        arrivals.rows[end], arrivals.nodes[end], arrivals.weights[end] = row, 0, weights[row]
        end = np.int64(descend(tree, grid, sizes, divide, arrivals, end))
    return int(end)


@kernel
def _add_upwards(parents: Ints, totals: Floats) -> None:
    for node in range(len(parents) - 1, 0, -1):
        for c in range(totals.shape[1]):
            totals[parents[node], c] += totals[node, c]
