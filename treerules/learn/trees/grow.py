"""Growing a decision tree on binned columns."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from treerules.learn.core.arrays import Codes, Flags, Floats, Ints, Labels, Rows, signed
from treerules.learn.core.binning import Grid
from treerules.learn.core.clauses import (
    ABOVE,
    AMONG,
    AT_MOST,
    COLUMN,
    CUT,
    KIND,
    KNOWN,
    MASK,
    MISSING,
    clause_width,
    copy_words,
    flip_bin,
    set_clause,
)
from treerules.learn.core.coverage import RowIndex, clause_rows
from treerules.learn.trees.split import (
    EACH_VALUE,
    MAX_BRANCHES,
    ROUNDING,
    TOLERANCE,
    Growth,
    Histogram,
    Proposals,
    choose_split,
    outweighs,
)
from treerules.support.compiled import kernel, lowest_bit, section, subkernel

_OUT_OF_NODES, _OUT_OF_ENTRIES = -1, -2
ALL_BRANCHES = -1


class GrownTree(NamedTuple):
    """A tree as flat arrays. Node 0 is the root; siblings are adjacent and come after their parent."""

    parents: Ints
    first_children: Ints
    n_children: Ints  # 0 for a leaf; pruning sets it to 0 and leaves the nodes below unreachable
    clauses: Ints  # (nodes, width): what leads from the parent to the node
    totals: Floats  # (nodes, classes): the weight of each class

    def reachable(self) -> Flags:
        """Which nodes pruning has left in the tree."""
        reached = np.ones(len(self.parents), bool)
        _mark_reachable(self.parents, self.n_children, reached)
        return reached

    def tied_totals(self) -> Floats:
        """The `totals`, in which classes that lead a node but for rounding have exactly the same weight."""
        largest = self.totals.max(axis=1, keepdims=True)
        return np.where(self.totals * (1 + ROUNDING) < largest, self.totals, largest)


class _Entries(NamedTuple):
    """The rows of the nodes that wait to be split, as a stack. A row with a missing value may be in several."""

    rows: Rows
    weights: Floats
    spans: Ints  # (nodes, 3): start, end and depth
    waiting: Ints
    branches: Ints  # per row of the node being split
    local_labels: Labels
    shares: Floats  # per branch
    cursors: Ints


@dataclass(frozen=True)
class Sample:
    """The rows that a tree grows on, ascending, with their positive weights."""

    rows: Rows
    weights: Floats

    @classmethod
    def whole(cls, weights: Floats) -> "Sample":
        return cls(np.arange(len(weights), dtype=np.uint32), weights)


def grow_tree(grid: Grid, labels: Labels, n_classes: int, sample: Sample, growth: Growth, seed: int = 0) -> GrownTree:
    """Split until every node is pure, too small, too deep or without an admissible split."""
    return _grown(grid, labels, n_classes, sample, growth, seed)[0]


def split_once(
    grid: Grid, labels: Labels, n_classes: int, sample: Sample, growth: Growth
) -> tuple[GrownTree, list[Sample]]:
    """The root with its children, and each child's rows."""
    tree, entries = _grown(grid, labels, n_classes, sample, growth._replace(max_depth=min(growth.max_depth, 1)), 0)
    spans = entries.spans[1 : len(tree.parents), :2]
    return tree, [Sample(entries.rows[start:end].copy(), entries.weights[start:end].copy()) for start, end in spans]


def _grown(
    grid: Grid, labels: Labels, n_classes: int, sample: Sample, growth: Growth, seed: int
) -> tuple[GrownTree, _Entries]:
    size, width = len(sample.rows), clause_width(grid, growth.multiway)
    max_nodes, max_entries = min(2 * size + 1, 2**24 // (n_classes + width)), 4 * size
    while True:
        parents, first_children, n_children = np.empty((3, max_nodes), np.int64)
        clauses, totals = np.empty((max_nodes, width), np.int64), np.empty((max_nodes, n_classes))
        tree = GrownTree(parents, first_children, n_children, clauses, totals)
        entries = _Entries(
            np.empty(max_entries, np.uint32),
            np.empty(max_entries),
            np.empty((max_nodes, 3), np.int64),
            np.empty(max_nodes, np.int64),
            np.empty(size, np.int64),
            np.empty(size, np.uint16),
            np.empty(MAX_BRANCHES),
            np.empty(MAX_BRANCHES, np.int64),
        )
        entries.rows[:size], entries.weights[:size], entries.spans[0] = sample.rows, sample.weights, (0, size, 0)
        tree.totals[0] = np.bincount(labels[sample.rows], sample.weights, n_classes)
        tree.parents[0], tree.clauses[0] = -1, 0
        histogram = Histogram.allocate(int(grid.n_bins.max(initial=0)), n_classes)
        n_nodes = _grow(
            grid, labels, growth, tree, entries, histogram, Proposals.allocate(len(grid.n_bins), width, seed)
        )
        if n_nodes > 0:
            return GrownTree._make(array[:n_nodes].copy() for array in tree), entries
        if n_nodes == _OUT_OF_NODES:
            max_nodes *= 4
        else:
            max_entries *= 4


@kernel
def _grow(
    grid: Grid,
    labels: Labels,
    growth: Growth,
    tree: GrownTree,
    entries: _Entries,
    histogram: Histogram,
    proposals: Proposals,
) -> int:
    n_classes = tree.totals.shape[1]
    present, local_class = np.empty(n_classes), np.empty(n_classes, np.int64)
    n_nodes, n_waiting = 1, 1
    entries.waiting[0] = 0
    while n_waiting:
        n_waiting -= 1
        node = entries.waiting[n_waiting]
        start, end, depth = entries.spans[node, 0], entries.spans[node, 1], entries.spans[node, 2]
        tree.first_children[node], tree.n_children[node] = n_nodes, 0
        # Deep nodes hold few of the classes, so the split search gets only those, renumbered.
        n_present, weight = 0, 0.0
        for c in range(n_classes):
            local_class[c], present[n_present] = n_present, tree.totals[node, c]
            n_present += tree.totals[node, c] > 0
            weight += tree.totals[node, c]
        if not _may_split(n_present, weight, growth) or depth >= growth.max_depth:
            continue
        rows, weights, local_labels = entries.rows[start:end], entries.weights[start:end], entries.local_labels
        for i in range(len(rows)):
            local_labels[i] = local_class[labels[rows[i]]]
        best = choose_split(grid, rows, local_labels, weights, present[:n_present], growth, histogram, proposals)
        if best < 0:
            continue
        split = proposals.clauses[best]
        codes, n_bins = grid.codes[split[COLUMN]], grid.n_bins[split[COLUMN]]
        n_branches = n_bins if split[KIND] == EACH_VALUE else 2
        if n_nodes + n_branches > len(tree.parents):
            return _OUT_OF_NODES
        tree.n_children[node] = n_branches
        _label_branches(split, n_bins, tree.clauses[n_nodes:])
        if not _distribute(codes, n_bins, labels, node, growth.min_fragment, tree, entries):
            return _OUT_OF_ENTRIES
        for child in range(n_nodes, n_nodes + n_branches):
            tree.parents[child], entries.spans[child, 2], entries.waiting[n_waiting] = node, depth + 1, child
            n_waiting += 1
        n_nodes += n_branches
    return n_nodes


@kernel
def split_histograms(
    grid: Grid, present: Floats, growth: Growth, histogram: Histogram, proposals: Proposals, clauses: Ints
) -> int:
    """Split the node of `histogram.summed`, which has the classes that weigh `present`.

    Returns the number of branches, whose `clauses` it fills in.
    """
    if not _may_split(len(present), present.sum(), growth):
        return 0
    rows, labels = np.empty(0, np.uint32), np.empty(0, np.uint16)
    best = choose_split(grid, rows, labels, present[:0], present, growth, histogram, proposals)
    if best < 0:
        return 0
    split = proposals.clauses[best]
    _label_branches(split, grid.n_bins[split[COLUMN]], clauses)
    return int(grid.n_bins[split[COLUMN]]) if split[KIND] == EACH_VALUE else 2


@kernel
def branches_of_bins(clauses: Ints, n_bins: int) -> Ints:
    """The branch of each bin, the missing one last, at the split with these `clauses`."""
    branches = np.empty(n_bins + 1, np.int64)
    for code in range(n_bins + 1):
        branches[code] = branch_of(clauses, signed(0), len(clauses), code, n_bins)
    return branches


@section
def _may_split(n_classes: int, weight: float, growth: Growth) -> bool:
    return n_classes > 1 and weight >= 2 * growth.min_leaf - TOLERANCE


@subkernel
def _label_branches(split: Ints, n_bins: int, clauses: Ints) -> None:
    if split[KIND] == EACH_VALUE:
        for code in range(n_bins):
            set_clause(clauses[code], split[COLUMN], AMONG, 0)
            flip_bin(clauses[code], code)
        return
    copy_words(split, clauses[0])
    copy_words(split, clauses[1])
    if split[KIND] == AMONG:  # values that the node has not seen join the second, heavier group
        for code in range(n_bins):
            flip_bin(clauses[1], code)
    else:
        clauses[1, KIND] = ABOVE if split[KIND] == AT_MOST else KNOWN


@subkernel
def branch_of(clauses: Ints, first: int, n_branches: int, code: int, n_bins: int) -> int:
    """The branch of a bin at the split whose first child is `first`. A missing value may take ALL_BRANCHES."""
    kind = clauses[first, KIND]
    if kind == MISSING:
        return signed(code != n_bins)
    if code == n_bins:
        return ALL_BRANCHES
    if kind == AT_MOST:
        return signed(code > clauses[first, CUT])
    return code if n_branches > 2 else 1 - ((clauses[first, MASK + (code >> 6)] >> (code & 63)) & 1)


@subkernel
def _distribute(
    codes: Codes, n_bins: int, labels: Labels, node: int, min_fragment: float, tree: GrownTree, entries: _Entries
) -> bool:
    """Replace the node's entries, which are on top of the stack, by its children's. False if they do not fit."""
    rows, weights, branches = entries.rows, entries.weights, entries.branches
    spans, totals = entries.spans, tree.totals
    start, end = spans[node, 0], spans[node, 1]
    first, n_branches = tree.first_children[node], tree.n_children[node]
    clauses = tree.clauses
    shares, cursors, n_blank = entries.shares, entries.cursors, 0
    for branch in range(n_branches):
        shares[branch], cursors[branch] = 0.0, 0
    for i in range(start, end):
        branch = branch_of(clauses, first, n_branches, signed(codes[rows[np.uint64(i)]]), n_bins)
        branches[np.uint64(i - start)] = branch
        if branch == ALL_BRANCHES:
            n_blank += 1
            continue
        shares[branch] += weights[np.uint64(i)]
        cursors[branch] += 1

    # Children are built above the node, each with room for every blank row, then moved down over it.
    heaviest, known_weight, top = 0, 0.0, end
    for branch in range(n_branches):
        known_weight += shares[branch]
        if outweighs(shares[branch], shares[heaviest]):
            heaviest = branch
        room = cursors[branch] + (n_blank if shares[branch] > 0 else 0)
        spans[first + branch, 0] = cursors[branch] = top
        top += room
    if top > len(rows):
        return False
    for i in range(start, end):
        row, weight, branch = rows[np.uint64(i)], weights[np.uint64(i)], branches[np.uint64(i - start)]
        if branch >= 0:
            slot = np.uint64(cursors[branch])
            rows[slot], weights[slot] = row, weight
            cursors[branch] += 1
            continue
        # A row without the value is divided among the branches. Tiny parts go to the heaviest one, or else every
        # node of a mostly blank table would hold every row.
        undivided = weight
        for branch in range(n_branches):
            part = weight * shares[branch] / known_weight
            if branch != heaviest and part >= min_fragment:
                rows[cursors[branch]], weights[cursors[branch]] = row, part
                cursors[branch] += 1
                undivided -= part
        rows[cursors[heaviest]], weights[cursors[heaviest]] = row, undivided
        cursors[heaviest] += 1
    top = start
    for branch in range(n_branches):
        child = first + branch
        for c in range(totals.shape[1]):
            totals[child, c] = 0.0
        built, spans[child, 0] = spans[child, 0], top
        for i in range(built, cursors[branch]):
            row, weight = rows[np.uint64(i)], weights[np.uint64(i)]
            rows[np.uint64(top)], weights[np.uint64(top)] = row, weight
            totals[child, labels[row]] += weight
            top += 1
        spans[child, 1] = top
    return True


@kernel
def find_leaves(tree: GrownTree, index: RowIndex, max_depth: int, found: Rows) -> None:
    """The leaf of a binary tree that each row reaches. A missing value follows the heavier branch."""
    n_words = index.planes.shape[1]
    waiting, rows = np.empty(max_depth + 1, np.int64), np.empty((max_depth + 1, n_words), np.int64)
    copy_words(index.planes[-1], rows[0])
    top = waiting[0] = 0
    while top >= 0:
        node, own = waiting[top], rows[top]
        if not tree.n_children[node]:
            for word in range(n_words):
                bits = own[word]
                while bits:
                    found[np.uint64(word * 64 + lowest_bit(bits))] = node
                    bits &= bits - 1
            top -= 1
            continue
        first, lead = tree.first_children[node], 0.0
        for c in range(tree.totals.shape[1]):
            lead += tree.totals[first, c] - tree.totals[first + 1, c]
        waiting[top], waiting[top + 1] = first + (lead < 0), first + (lead >= 0)
        top += 1
        lighter = rows[top]
        clause_rows(tree.clauses[waiting[top]], index, lighter)
        for word in range(n_words):
            lighter[word] &= own[word]
            own[word] ^= lighter[word]


@kernel
def _mark_reachable(parents: Ints, n_children: Ints, reached: Flags) -> None:
    for node in range(1, len(parents)):
        reached[node] = reached[parents[node]] and n_children[parents[node]] > 0
