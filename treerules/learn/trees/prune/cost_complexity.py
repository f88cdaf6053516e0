"""Cost-complexity pruning: the nested trees that minimise training error + alpha * leaves as alpha rises."""

from dataclasses import dataclass

import numpy as np

from treerules.learn.core.arrays import Floats, Ints
from treerules.learn.trees.grow import GrownTree
from treerules.learn.trees.prune.bottom_up import errors_saved, validation_errors
from treerules.learn.trees.routing import compacted
from treerules.learn.trees.rows import TreeRows
from treerules.support.compiled import kernel

_EMPTY = -1


@dataclass(frozen=True)
class PruningPath:
    """The whole sequence, from the largest tree to the root alone. Errors are shares of the rows' weight.

    A tree is the best from its alpha up to the next. `validation_errors` is None if alpha was given.
    """

    alphas: Floats
    n_leaves: Ints
    training_errors: Floats
    validation_errors: Floats | None
    chosen: int


class TreeSequence:
    """The sequence of one tree, held as the alpha at which each split goes."""

    def __init__(self, tree: GrownTree) -> None:
        self._tree = tree = compacted(tree)
        self._errors = (tree.totals.sum(axis=1) - tree.totals.max(axis=1)) / tree.totals[0].sum()
        limits = _weakest_links(tree.parents, tree.n_children - 1, errors_saved(tree, self._errors))
        # Links that are equally weak but for rounding go in one step.
        distinct = np.unique(limits)
        self.alphas = distinct[np.diff(distinct, prepend=-1) > 1e-13]
        self._limits = self.alphas[self.alphas.searchsorted(limits, "right") - 1]

    def tree_at(self, alpha: float) -> GrownTree:
        return self._tree._replace(n_children=np.where(self._limits > alpha, self._tree.n_children, 0))

    def validation_errors(self, validation: TreeRows, alphas: Floats) -> Floats:
        return self._sums(validation_errors(self._tree, validation) / validation.weight, alphas)

    def path(self, chosen: int, validation_errors: Floats | None) -> PruningPath:
        n_leaves = self._sums(np.ones(len(self._limits)), self.alphas).round().astype(np.int64)
        return PruningPath(self.alphas, n_leaves, self._sums(self._errors, self.alphas), validation_errors, chosen)

    def _sums(self, amounts: Floats, alphas: Floats) -> Floats:
        """Per alpha, the sum of `amounts` over the leaves of its tree."""
        order = np.argsort(-self._limits, kind="stable")
        saved = np.append(0, errors_saved(self._tree, amounts)[order].cumsum())
        sums: Floats = np.maximum(amounts[0] - saved[(-self._limits[order]).searchsorted(-alphas)], 0).round(12)
        return sums


@kernel
def _weakest_links(parents: Ints, added_leaves: Ints, savings: Floats) -> Floats:
    """Per node, the smallest alpha at which it is no split. The last two arguments are overwritten.

    A split goes together with the blocks of splits below it that save more per leaf than it does.
    Each node hands its parent a heap of the blocks that are left, so the time is near linear.
    """
    limits, heaps = np.zeros(len(parents)), np.full(len(parents), _EMPTY)
    sides = np.full((len(parents), 2), _EMPTY)
    for node in range(len(parents) - 1, -1, -1):
        if added_leaves[node] < 1:
            continue
        top = heaps[node]
        while top != _EMPTY and limits[top] >= savings[node] / added_leaves[node]:
            savings[node] += savings[top]
            added_leaves[node] += added_leaves[top]
            top = _meld(sides[top, 0], sides[top, 1], limits, sides)
        limits[node], sides[node, 0] = max(savings[node] / added_leaves[node], 0.0), top
        if node:
            heaps[parents[node]] = _meld(heaps[parents[node]], node, limits, sides)
    for node in range(1, len(parents)):
        limits[node] = min(limits[node], limits[parents[node]])
    return limits


@kernel
def _meld(one: int, other: int, keys: Floats, sides: Ints) -> int:
    """Join two skew heaps, each with its largest key on top, and return the new top."""
    top = last = _EMPTY
    while one != _EMPTY or other != _EMPTY:
        if one == _EMPTY or (other != _EMPTY and keys[other] > keys[one]):
            one, other = other, one
        if last == _EMPTY:
            top = one
        else:
            sides[last, 0] = one
        last, one = one, sides[one, 1]
        sides[last, 1], sides[last, 0] = sides[last, 0], _EMPTY
    return top
