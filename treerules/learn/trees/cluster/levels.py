"""Growing a level in each pass, from class histograms that the partitions compute: the idea of SLIQ and SPRINT.

Far down a tree, the histograms of the many nodes would be larger than their rows. So small nodes fetch their binned
rows instead, a bounded number at a time, and are finished in memory.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from treerules.learn.core.arrays import Codes, Floats, Ints, Labels
from treerules.learn.core.binning import Grid
from treerules.learn.core.clauses import COLUMN, clause_width
from treerules.learn.core.problem import Problem
from treerules.learn.trees.cluster.piece_reader import BinnedFrame
from treerules.learn.trees.grow import ALL_BRANCHES, GrownTree, Sample, branches_of_bins, grow_tree, split_histograms
from treerules.learn.trees.routing import Arrivals, class_weights
from treerules.learn.trees.split import MAX_BRANCHES, Growth, Histogram, Proposals
from treerules.learn.trees.subtrees import grafted

# What one pass may bring back: 32 MB either way.
HISTOGRAM_CELLS = 2**22
FETCHED_CODES = 2**24
SMALL_NODE_ROWS = 20_000


class _Siblings(NamedTuple):
    nodes: range
    depth: int
    n_rows: int  # of their parent


class LevelGrower:
    def __init__(self, rows: BinnedFrame, grid: Grid, growth: Growth) -> None:
        self._rows, self._grid, self._growth = rows, grid, growth
        self._n_classes, width = len(rows.reader.target.outcomes), clause_width(grid, growth.multiway)
        self._starts = np.append(0, (grid.n_bins + 1).cumsum())  # of each column among a node's bins
        self._histogram = Histogram.allocate(int(grid.n_bins.max(initial=0)), self._n_classes)
        self._proposals = Proposals.allocate(len(grid.n_bins), width, 0)
        self._branches = np.empty((MAX_BRANCHES, width), np.int64)
        # Per node. Its share is the weight of its rows that had the parent's value: blank rows divide by that.
        self._parents, self._first_children, self._n_children = [-1], [0], [0]
        self._clauses, self._shares = [np.zeros((1, width), np.int64)], [1.0]
        self._totals: dict[int, Floats] = {}
        self._subtrees: dict[int, GrownTree] = {}

    def grow(self) -> GrownTree:
        per_pass = max(HISTOGRAM_CELLS // max(int(self._starts[-1]) * self._n_classes, 1), 1)
        level, small, depth = [0], list[_Siblings](), 0
        while level and depth < self._growth.max_depth and len(self._grid.n_bins):
            depth += 1
            batches = (level[start : start + per_pass] for start in range(0, len(level), per_pass))
            groups = [group for batch in batches for group in self._split(batch, depth)]
            fetches = [depth < self._growth.max_depth and group.n_rows <= SMALL_NODE_ROWS for group in groups]
            small += [group for group, fetched in zip(groups, fetches, strict=True) if fetched]
            level = [
                node for group, fetched in zip(groups, fetches, strict=True) if not fetched for node in group.nodes
            ]
        if level:
            totals = self._rows.routed(self._guide())(partial(class_weights, len(self._parents)))
            self._totals.update(zip(level, totals[level], strict=True))
        while small:
            room = FETCHED_CODES // (len(self._grid.n_bins) + 16)  # 16 for a row's label, weight and node
            batch: list[_Siblings] = []
            while small and (not batch or small[-1].n_rows <= room):
                batch.append(small.pop())
                room -= batch[-1].n_rows
            self._finish({node: group.depth for group in batch for node in group.nodes})
        return self._joined()

    def _guide(self) -> GrownTree:
        """The splits so far, with the shares in place of the class weights, since `route` divides rows by those."""
        links = (np.array(own, np.int64) for own in (self._parents, self._first_children, self._n_children))
        return GrownTree._make([*links, np.concatenate(self._clauses), np.array(self._shares)[:, None]])

    def _slots(self, nodes: list[int]) -> Ints:
        """Per node, its position among these, or -1."""
        slots = np.full(len(self._parents), -1)
        slots[nodes] = np.arange(len(nodes))
        return slots

    def _split(self, nodes: list[int], depth: int) -> list[_Siblings]:
        """One pass. Returns the children, which are at `depth`."""
        histograms, sizes = self._rows.routed(self._guide())(partial(_histograms, self._slots(nodes), self._starts))
        groups = []
        for node, cells, n_rows in zip(nodes, histograms, sizes.tolist(), strict=True):
            self._totals[node] = totals = cells[: self._starts[1]].sum(axis=0)
            histogram = self._histogram._replace(summed=cells[:, totals > 0].ravel())
            present, branches = totals[totals > 0], self._branches
            if size := split_histograms(self._grid, present, self._growth, histogram, self._proposals, branches):
                groups.append(_Siblings(self._add_children(node, branches[:size].copy(), cells), depth, n_rows))
        return groups

    def _add_children(self, node: int, clauses: Ints, cells: Floats) -> range:
        column, first, size = clauses[0, COLUMN], len(self._parents), len(clauses)
        branches = branches_of_bins(clauses, self._grid.n_bins[column])
        weights, known = cells[self._starts[column] : self._starts[column + 1]].sum(axis=1), branches != ALL_BRANCHES
        self._first_children[node], self._n_children[node] = first, size
        self._parents += [node] * size
        self._first_children += [0] * size
        self._n_children += [0] * size
        self._clauses.append(clauses)
        self._shares += np.bincount(branches[known], weights[known], size).tolist()
        return range(first, first + size)

    def _finish(self, depths: dict[int, int]) -> None:
        """One pass, which fetches the rows of these nodes."""
        parts = self._rows.routed(self._guide())(partial(_fetch, self._slots(list(depths))))
        codes, labels, weights, slots = (np.concatenate(own, axis=-1) for own in zip(*parts, strict=True))
        del parts
        order = slots.argsort(kind="stable")
        groups = np.split(order, slots[order].searchsorted(np.arange(1, len(depths))))
        for (node, depth), rows in zip(depths.items(), groups, strict=True):
            if len(rows):
                grid = self._grid._replace(codes=codes.take(rows, axis=1))
                growth = self._growth._replace(max_depth=self._growth.max_depth - depth)
                subtree = grow_tree(grid, labels[rows], self._n_classes, Sample.whole(weights[rows]), growth)
                self._subtrees[node], self._totals[node] = subtree, subtree.totals[0]

    def _joined(self) -> GrownTree:
        top = self._guide()._replace(totals=np.zeros((len(self._parents), self._n_classes)))
        top.totals[list(self._totals)] = list(self._totals.values())
        return grafted(top, self._subtrees.items())


def _histograms(slots: Ints, starts: Ints, problem: Problem, arrivals: Arrivals) -> tuple[Floats, Ints]:
    """(slots, bins of all columns, classes): the weight of the rows; and each slot's number of rows."""
    (rows, nodes, weights), n_slots = arrivals.moved(slots), slots.max() + 1
    cells = np.empty((n_slots, starts[-1], problem.n_classes))
    groups, n_groups = nodes * problem.n_classes + problem.labels[rows], n_slots * problem.n_classes
    for codes, start, end in zip(problem.grid.codes, starts, starts[1:], strict=False):
        sums = np.bincount(groups * (end - start) + codes[rows], weights, n_groups * (end - start))
        cells[:, start:end] = sums.reshape(n_slots, problem.n_classes, -1).transpose(0, 2, 1)
    return cells, np.bincount(nodes, minlength=n_slots)


def _fetch(slots: Ints, problem: Problem, arrivals: Arrivals) -> list[tuple[Codes, Labels, Floats, Ints]]:
    rows, nodes, weights = arrivals.moved(slots)
    return [(problem.grid.codes.take(rows, axis=1), problem.labels[rows], weights, nodes)]
