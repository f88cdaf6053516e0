"""Turning the paths of a tree into rules."""

import numpy as np

from treerules.learn.core.arrays import Floats, Ints
from treerules.learn.core.clauses import BinRules, add_clause
from treerules.learn.trees.grow import GrownTree
from treerules.support.compiled import kernel


def node_labels(tree: GrownTree, costs: Floats | None = None) -> Ints:
    """The cheapest class of each node, by default its majority. An empty branch takes its parent's."""
    labels: Ints = tree.totals.argmax(axis=1) if costs is None else (tree.totals @ costs).round(9).argmin(axis=1)
    empty = ~tree.totals.any(axis=1)
    labels[empty] = labels[tree.parents[empty]]
    return labels


def leaves(tree: GrownTree) -> Ints:
    return np.flatnonzero(tree.reachable() & (tree.n_children == 0))


def extract_rules(tree: GrownTree, nodes: Ints, labels: Ints) -> BinRules:
    """A rule for the path to each of `nodes`, with the tests on one input merged. `labels` is per node of the tree."""
    clauses, lengths = _paths(tree.parents, tree.clauses, nodes)
    return BinRules.from_lengths(clauses, lengths, labels[nodes])


@kernel
def _paths(parents: Ints, node_clauses: Ints, nodes: Ints) -> tuple[Ints, Ints]:
    depths, path = np.zeros(len(parents), np.int64), np.empty(len(parents), np.int64)
    for node in range(1, len(parents)):
        depths[node] = depths[parents[node]] + 1
    room = 0
    for node in nodes:
        room += depths[node]
    clauses, lengths = np.empty((room, node_clauses.shape[1]), np.int64), np.zeros(len(nodes), np.int64)
    start = 0
    for position, node in enumerate(nodes):
        step = node
        for depth in range(depths[node] - 1, -1, -1):
            path[depth], step = step, parents[step]
        for depth in range(depths[node]):
            lengths[position] = add_clause(clauses[start:], lengths[position], node_clauses[path[depth]])
        start += lengths[position]
    return clauses[:start], lengths
