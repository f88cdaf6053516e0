"""Subtree raising on a frame. Nodes of one height have no rows in common, so one pass serves them all."""

from functools import partial

import numpy as np

from treerules.learn.core.arrays import Flags, Floats, Ints, Labels
from treerules.learn.core.binning import Grid
from treerules.learn.core.problem import Problem
from treerules.learn.trees.cluster.reading import BinnedFrame
from treerules.learn.trees.grow import GrownTree
from treerules.learn.trees.prune.subtree_raising import NO_BRANCH, Sweep, raisable_branch, settle
from treerules.learn.trees.routing import Arrivals, class_totals, descend, route
from treerules.support.compiled import kernel


def frame_totals(rows: BinnedFrame, tree: GrownTree) -> Floats:
    return rows.sum(partial(_totals, tree))


def _totals(tree: GrownTree, problem: Problem) -> Floats:
    return class_totals(tree, route(tree, problem), problem)


def swept(rows: BinnedFrame, confidence: float, before: GrownTree, unsettled: Flags) -> GrownTree:
    """What one sweep in memory makes of the tree. `unsettled` then marks what was raised."""
    tree = GrownTree._make(array.copy() for array in before)._replace(totals=frame_totals(rows, before))
    sweep, heights = Sweep.of(tree, unsettled, confidence), _heights(before.parents)
    unsettled[heights == 0] = False
    for height in range(1, heights[0] + 1):
        nodes = np.flatnonzero(heights == height)
        raised = np.full(len(heights), NO_BRANCH)
        raised[nodes] = [raisable_branch(tree, sweep, node) for node in nodes.tolist()]
        owners, entries = _entries(before.parents, raised)
        if (raised != NO_BRANCH).any():
            sweep.extra[:] = rows.sum(partial(_extra_weights, before, tree, sweep.sizes, entries))
        touched = np.flatnonzero(sweep.extra.any(axis=1))
        touched = touched[owners[touched].argsort(kind="stable")]
        for node, own in zip(nodes.tolist(), np.split(touched, owners[touched].searchsorted(nodes[1:])), strict=True):
            settle(tree, sweep, node, own)
    return tree


def _extra_weights(before: GrownTree, tree: GrownTree, sizes: Floats, entries: Ints, problem: Problem) -> Floats:
    arrivals, extra = route(before, problem), np.zeros(tree.totals.shape)
    arrivals = arrivals._replace(nodes=entries[arrivals.nodes])
    _send_down(tree, problem.grid, problem.labels, sizes, arrivals, Arrivals.allocate(len(sizes)), extra)
    return extra


@kernel
def _heights(parents: Ints) -> Ints:
    heights = np.zeros(len(parents), np.int64)
    for node in range(len(parents) - 1, 0, -1):
        heights[parents[node]] = max(heights[parents[node]], heights[node] + 1)
    return heights


@kernel
def _entries(parents: Ints, raised: Ints) -> tuple[Ints, Ints]:
    """Per node: the ancestor that may raise a branch; and that branch, if the node lies beside it."""
    owners, entries = np.full(len(parents), NO_BRANCH), np.full(len(parents), NO_BRANCH)
    for node in range(1, len(parents)):
        parent = parents[node]
        if raised[parent] == NO_BRANCH:
            owners[node], entries[node] = owners[parent], entries[parent]
        else:
            owners[node], entries[node] = parent, NO_BRANCH if node == raised[parent] else raised[parent]
    return owners, entries


@kernel
def _send_down(
    tree: GrownTree, grid: Grid, labels: Labels, sizes: Floats, arrivals: Arrivals, parts: Arrivals, extra: Floats
) -> None:
    for arrival, row in enumerate(arrivals.rows):
        if arrivals.nodes[arrival] != NO_BRANCH:
            parts.rows[0], parts.nodes[0], parts.weights[0] = row, arrivals.nodes[arrival], arrivals.weights[arrival]
            for part in range(descend(tree, grid, sizes, np.bool_(True), parts, np.int64(0))):
                extra[parts.nodes[part], labels[row]] += parts.weights[part]
