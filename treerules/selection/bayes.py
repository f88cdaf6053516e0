"""Naive Bayes, and the tree-augmented Bayesian network (Friedman, Geiger and Goldszmidt, 1997)."""

from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree
from scipy.special import entr, softmax

from treerules.analysis.evaluate.metrics import sum_by_pair
from treerules.data.columns import Column, LabelledTable
from treerules.data.convert import missing_mask
from treerules.learn.core.arrays import Floats, Ints
from treerules.learn.core.problem import effective_weights, unit_mean
from treerules.learn.trees.discretize import equal_frequency_cuts
from treerules.model.tree import known_values
from treerules.selection.baselines import as_numbers, learnable
from treerules.selection.cross_validation import row_weights

_INTERVALS = 10
_PRIOR_ROWS = 5.0  # at least, of a level's share in its class, added to its share under each level of its parent
# Every pair of inputs is counted, so the tree joins only so many, with few enough levels, on a sample of the rows.
_MOST_JOINED, _MOST_CELLS, _MOST_ROWS = 100, 2**20, 50_000
# A link is the best of many pairs, so it must clear chance widely. The margin, in nats, is for few levels.
_DRAWS, _DEVIATIONS, _MARGIN = 30, 5.0, 4.0


class NaiveBayes:
    """Numbers and times are cut into tenths, counts get Laplace's correction, and a missing value is no evidence."""

    size_ = None

    def fit_table(self, table: LabelledTable) -> Self:
        weights, columns = row_weights(table), learnable(table)
        with np.errstate(divide="ignore"):  # a class without rows is never predicted
            self._log_priors = np.log(np.bincount(table.labels, weights, len(table.classes)))
        self._cuts = [np.array(_cuts(column)) for column in columns]
        # Per input: (levels, classes), and 0 for a level that is no evidence.
        self._likelihoods: list[Floats] = []
        for column, cuts, levels in zip(columns, self._cuts, self._levels(table), strict=True):
            shape = (len(known_values(column.input)) or len(cuts) + 1) + 2, len(table.classes)
            counts = sum_by_pair(levels, table.labels, shape, weights)
            seen = counts.any(axis=1) & (np.arange(len(counts)) > 0)
            counts[seen] = (counts[seen] + 1) / (counts[seen] + 1).sum(axis=0)
            self._likelihoods.append(counts * seen[:, None])
        return self

    def probabilities_of(self, table: LabelledTable) -> Floats:
        scores, levels = np.tile(self._log_priors, (len(table), 1)), self._levels(table)
        for at in range(len(levels)):
            likelihoods = self._likelihoods_of(at, levels)
            scores += np.log(np.where(likelihoods > 0, likelihoods, 1))
        probabilities: Floats = softmax(scores, axis=1)
        return probabilities

    def predict_table(self, table: LabelledTable) -> NDArray[Any]:
        labels: NDArray[Any] = self.probabilities_of(table).argmax(axis=1)
        return labels

    def _likelihoods_of(self, at: int, levels: list[Ints]) -> Floats:
        return self._likelihoods[at][levels[at]]

    def _levels(self, table: LabelledTable) -> list[Ints]:
        """Per input and row: 0 for a missing value, else from 1."""
        levels = []
        for column, cuts in zip(learnable(table), self._cuts, strict=True):
            own = column.values if known_values(column.input) else cuts.searchsorted(as_numbers(column))
            levels.append(np.where(missing_mask(column), 0, own.astype(np.int32) + 1))
        return levels


class BayesianNetwork(NaiveBayes):
    """Each input depends on the class and on at most one other input, its parent.

    The parents form the maximum spanning tree on the mutual information of two inputs, given the class. Where its
    parent is missing, an input counts as in naive Bayes.
    """

    def fit_table(self, table: LabelledTable) -> Self:
        super().fit_table(table)
        levels, weights = self._levels(table), row_weights(table)
        self._parents, self._conditional = self._tree(levels, table.labels, weights), {}
        for child, parent in self._parents.items():
            counts, alone = self._counts(parent, child, levels, table.labels, weights), self._likelihoods[child]
            prior = max(_PRIOR_ROWS, float(np.count_nonzero(alone[:, 0])))
            self._conditional[child] = (counts + prior * alone) / (counts.sum(axis=1, keepdims=True) + prior)
        return self

    def dependencies(self, table: LabelledTable) -> dict[str, str]:
        """Each input's parent, by name, where the link is beyond chance in these rows. The tree joins even noise."""
        weights = np.ones(len(table)) if table.weights is None else unit_mean(table.weights)
        levels, cases = self._levels(table), effective_weights(weights, table.counts)
        names = [column.input.name for column in learnable(table)]
        links = {}
        for child, parent in self._parents.items():
            counts = halves = self._counts(parent, child, levels, table.labels, cases)
            for at in (parent, child):  # few rows can show a link between halves, but not between tenths
                halves = (_halved(halves) if len(self._cuts[at]) else halves).swapaxes(0, 1)
            if _beyond_chance(counts) or _beyond_chance(halves):
                links[names[child]] = names[parent]
        return links

    def _likelihoods_of(self, at: int, levels: list[Ints]) -> Floats:
        if at not in self._parents:
            return super()._likelihoods_of(at, levels)
        likelihoods: Floats = self._conditional[at][levels[self._parents[at]], levels[at]]
        return likelihoods

    def _counts(self, one: int, other: int, levels: list[Ints], labels: NDArray[Any], weights: Floats) -> Floats:
        """(levels of one, levels of the other, classes), of the rows that have both."""
        height, (width, n_classes) = len(self._likelihoods[one]), self._likelihoods[other].shape
        counts = sum_by_pair(levels[one] * width + levels[other], labels, (height * width, n_classes), weights)
        counts = counts.reshape(height, width, n_classes)
        counts[0] = counts[:, 0] = 0
        return counts

    def _tree(self, levels: list[Ints], labels: NDArray[Any], weights: Floats) -> dict[int, int]:
        """Each input's parent, from the top down. The root is the input that tells most about the class."""
        rows = np.random.default_rng(0).permutation(len(labels))[:_MOST_ROWS]
        levels, labels, weights = [own[rows] for own in levels], labels[rows], weights[rows]
        about_class = {
            at: _information(sum_by_pair(levels[at], labels, own.shape, weights)[1:, :, None])
            for at, own in enumerate(self._likelihoods)
            if len(own) * own.size <= _MOST_CELLS
        }
        joined = sorted(about_class, key=lambda at: -about_class[at])[:_MOST_JOINED]
        if len(joined) < 2:
            return {}
        shared = np.zeros((len(joined), len(joined)))
        for (i, one), (j, other) in combinations(enumerate(joined), 2):
            shared[i, j] = _information(self._counts(one, other, levels, labels, weights)) / weights.sum()
        # SciPy finds the lightest tree, and takes 0 for no edge.
        order, parents = breadth_first_order(minimum_spanning_tree(np.triu(shared.max() + 1 - shared, 1)), 0, False)
        return {joined[child]: joined[parents[child]] for child in order[1:]}


def _information(counts: Floats) -> float:
    """The mutual information of the first two axes given the third, times the rows, less what chance alone gives.

    Without that correction, an input with many values would be the parent of all.
    """
    first, second = counts.sum(axis=1), counts.sum(axis=0)
    seen = entr(first).sum() + entr(second).sum() - entr(counts).sum() - entr(first.sum(axis=0)).sum()
    freedom = (np.count_nonzero(first, axis=0) - 1).clip(0) @ (np.count_nonzero(second, axis=0) - 1).clip(0)
    return float(seen - freedom / 2)


def _halved(counts: Floats) -> Floats:
    """The levels of the first axis, joined below and above each class's median."""
    totals = counts.sum(axis=1, keepdims=True)
    lower = totals.cumsum(axis=0) - totals / 2 < totals.sum(axis=0) / 2
    return np.stack([(counts * side).sum(axis=0) for side in (lower, ~lower)])


def _beyond_chance(counts: Floats) -> bool:
    """Against draws in which the two inputs are independent. A sparse table is far from the chi-squared law."""
    expected = counts.sum(axis=1, keepdims=True) * counts.sum(axis=0) / counts.sum(axis=(0, 1)).clip(1e-12)
    random = np.random.default_rng(0)
    drawn = [_information(random.poisson(expected).astype(float)) for _ in range(_DRAWS)]
    return bool(_information(counts) > np.mean(drawn) + _DEVIATIONS * np.std(drawn) + _MARGIN)


def _cuts(column: Column) -> list[float]:
    return [] if known_values(column.input) else equal_frequency_cuts(as_numbers(column), _INTERVALS)
