"""Turning the paths of a tree into rules."""

import numpy as np

from treerules.learn.core.arrays import Floats, Ints, unpack
from treerules.learn.core.binning import NOMINAL, Grid
from treerules.learn.core.clauses import (
    ABOVE,
    AMONG,
    AT_MOST,
    COLUMN,
    CUT,
    KIND,
    MASK,
    BinRules,
    add_clause,
    clause_width,
)
from treerules.learn.trees.grow import GrownTree
from treerules.learn.trees.split import MAX_BRANCHES
from treerules.support.compiled import kernel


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
    tests, counts = (
        (tree.clauses[:, None], np.ones_like(tree.parents)) if grid is None else _as_bounds(tree.clauses, grid)
    )
    lengths = np.empty(len(nodes), np.int64)
    clauses = _paths(tree.parents, np.ascontiguousarray(tests), counts, nodes, np.zeros_like(counts), lengths)
    return BinRules.from_lengths(clauses[: lengths.sum()], lengths, labels[nodes])


def _as_bounds(clauses: Ints, grid: Grid) -> tuple[Ints, Ints]:
    """Per node, room for two clauses, and how many it has."""
    tests, counts = np.repeat(clauses[:, None, : clause_width(grid)], 2, axis=1), np.ones(len(clauses), np.int64)
    sets = np.flatnonzero(clauses[:, KIND] == AMONG)
    if len(nodes := sets[grid.scales[clauses[sets, COLUMN]] != NOMINAL]):
        levels = unpack(clauses[nodes, MASK : MASK + 1], MAX_BRANCHES).argmax(axis=1)
        above, below = levels > 0, levels < grid.n_bins[clauses[nodes, COLUMN]] - 1
        tests[nodes, :, MASK:], tests[nodes, :, KIND], tests[nodes, :, CUT] = 0, AT_MOST, levels[:, None]
        tests[nodes[above], 0, KIND], tests[nodes[above], 0, CUT] = ABOVE, levels[above] - 1
        counts[nodes] = above.astype(np.int64) + below
    return tests, counts


@kernel
def _paths(parents: Ints, tests: Ints, counts: Ints, nodes: Ints, scratch: Ints, lengths: Ints) -> Ints:
    """The clauses of all paths, with room to spare. `scratch` has a zero per node."""
    room, start = 0, 0
    for node in range(1, len(parents)):
        scratch[node] = scratch[parents[node]] + counts[node]
    for rule in range(len(nodes)):
        room += scratch[nodes[rule]]
    clauses = np.empty((room, tests.shape[2]), np.int64)
    for rule in range(len(nodes)):
        length, depth, node = 0, 0, nodes[rule]
        while node:
            scratch[depth], depth, node = node, depth + 1, parents[node]
        while depth:
            depth -= 1
            for test in range(counts[scratch[depth]]):
                length = add_clause(clauses[start:], length, tests[scratch[depth], test])
        lengths[rule] = length
        start += length
    return clauses
