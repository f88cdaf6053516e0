"""Turning the paths of a tree into rules."""

import numpy as np

from treerules.learn.core.arrays import Floats, Ints
from treerules.learn.core.binning import NOMINAL, Grid
from treerules.learn.core.clauses import (
    ABOVE,
    AMONG,
    AT_MOST,
    COLUMN,
    KIND,
    MASK,
    BinRules,
    add_clause,
    clause_width,
    set_clause,
)
from treerules.learn.trees.grow import GrownTree
from treerules.support.compiled import kernel, lowest_bit


def node_labels(tree: GrownTree, costs: Floats | None = None) -> Ints:
    """The cheapest class of each node, by default its majority. An empty branch takes its parent's."""
    labels: Ints = tree.tied_totals().argmax(axis=1) if costs is None else (tree.totals @ costs).round(9).argmin(axis=1)
    empty = ~tree.totals.any(axis=1)
    labels[empty] = labels[tree.parents[empty]]
    return labels


def leaves(tree: GrownTree) -> Ints:
    return np.flatnonzero(tree.reachable() & (tree.n_children == 0))


def extract_rules(tree: GrownTree, nodes: Ints, labels: Ints, grid: Grid | None = None) -> BinRules:
    """A rule for the path to each of `nodes`, with the tests on one input merged. `labels` is per node of the tree.

    Rules test an ordered input by bounds alone. A multiway tree's branch for one level becomes two, given its `grid`.
    """
    width, n_levels = tree.clauses.shape[1], np.zeros(len(tree.parents), np.int64)
    if grid is not None:
        sets = np.flatnonzero(tree.clauses[:, KIND] == AMONG)
        width, n_levels[sets] = clause_width(grid), (grid.n_bins * (grid.scales != NOMINAL))[tree.clauses[sets, COLUMN]]
    clauses, lengths = _paths(tree.parents, tree.clauses, n_levels, width, nodes)
    return BinRules.from_lengths(clauses, lengths, labels[nodes])


@kernel
def _paths(parents: Ints, node_clauses: Ints, n_levels: Ints, width: int, nodes: Ints) -> tuple[Ints, Ints]:
    sizes, path = np.zeros(len(parents), np.int64), np.empty(len(parents), np.int64)
    for node in range(1, len(parents)):
        sizes[node] = sizes[parents[node]] + (2 if n_levels[node] else 1)
    room = 0
    for node in nodes:
        room += sizes[node]
    clauses, lengths = np.empty((room, width), np.int64), np.zeros(len(nodes), np.int64)
    start, bound = 0, np.empty(width, np.int64)
    for position, end in enumerate(nodes):
        rule, length, depth, node = clauses[start:], 0, 0, end
        while node:
            path[depth], depth, node = node, depth + 1, parents[node]
        for node in path[:depth][::-1]:
            clause = node_clauses[node]
            if not n_levels[node]:
                length = add_clause(rule, length, clause[:width])
                continue
            level = lowest_bit(clause[MASK])
            for kind, cut in ((ABOVE, level - 1), (AT_MOST, level)):
                if 0 <= cut < n_levels[node] - 1:
                    set_clause(bound, clause[COLUMN], kind, cut)
                    length = add_clause(rule, length, bound)
        lengths[position] = length
        start += length
    return clauses[:start], lengths
