"""Pruning by significance, by validation errors and by description length."""

import numpy as np
from scipy.special import chdtrc, gammaln

from treerules.learn.core.arrays import Floats
from treerules.learn.core.binning import Grid
from treerules.learn.core.clauses import AMONG, AT_MOST, COLUMN, KIND
from treerules.learn.rules.extract import node_labels
from treerules.learn.trees.grow import GrownTree
from treerules.learn.trees.prune.subtree_replacement import collapse
from treerules.learn.trees.routing import compacted, recounted
from treerules.learn.trees.rows import TreeRows


def stop_at_insignificant(tree: GrownTree, significance: float) -> GrownTree:
    """The tree that grows if a node stays a leaf where Pearson's test finds class and branch independent."""
    tree = compacted(tree)
    observed, parents = tree.totals[1:], tree.parents[1:]
    sizes = tree.totals.sum(axis=1)
    expected = tree.totals[parents] * (sizes[1:] / sizes[parents])[:, None]
    terms = np.divide((observed - expected) ** 2, expected, out=np.zeros_like(expected), where=expected > 0)
    statistics = _sum_of_children(tree, np.append(0, terms.sum(axis=1)))
    freedom = (_sum_of_children(tree, np.sign(sizes)) - 1) * (np.count_nonzero(tree.totals, axis=1) - 1)
    significant = chdtrc(np.maximum(freedom, 1), statistics) <= significance
    return tree._replace(n_children=np.where(significant, tree.n_children, 0))


def prune_reduced_error(tree: GrownTree, validation: TreeRows) -> GrownTree:
    """The smallest subtree with the fewest errors on the validation rows."""
    tree = compacted(tree)
    return collapse(tree, validation_errors(tree, validation), 1e-9)


def prune_mdl(tree: GrownTree, grid: Grid) -> GrownTree:
    """The subtree that takes fewest bits to write down, together with the labels of the training rows."""
    tree = compacted(tree)
    sizes, prior = tree.totals.sum(axis=1), 1 / tree.totals.shape[1]
    # The code length of a node's labels under a Dirichlet prior whose parameters sum to 1.
    label_nats = gammaln(sizes + 1) - (gammaln(tree.totals + prior) - gammaln(prior)).sum(axis=1)
    split_bits, splits = np.zeros(len(sizes)), np.flatnonzero(tree.n_children)
    tests = tree.clauses[tree.first_children[splits]]
    n_values = np.clip(sizes[splits], 2, np.maximum(grid.n_bins[tests[:, COLUMN]], 2))
    cut, grouping = tests[:, KIND] == AT_MOST, (tests[:, KIND] == AMONG) & (tree.n_children[splits] == 2)
    detail = cut * np.log2(n_values - 1) + grouping * (n_values - 1 + np.log2(1 - 0.5 ** (n_values - 1)))
    split_bits[splits] = 1 + np.log2(max(len(grid.n_bins), 1)) + detail
    return collapse(tree, 1 + label_nats / np.log(2), 1e-9, split_bits)  # one bit tells a leaf from a split


def validation_errors(tree: GrownTree, validation: TreeRows) -> Floats:
    """Per node of a compacted tree, the weight of the validation rows that it would get wrong as a leaf."""
    totals = recounted(tree, validation.routed(tree)).totals
    errors: Floats = totals.sum(axis=1) - totals[np.arange(len(totals)), node_labels(tree)]
    return errors


def errors_saved(tree: GrownTree, errors: Floats) -> Floats:
    """Per node of a compacted tree, how far its split alone lowers `errors`; 0 for a leaf."""
    return np.where(tree.n_children > 0, errors - _sum_of_children(tree, errors), 0.0)


def _sum_of_children(tree: GrownTree, amounts: Floats) -> Floats:
    return np.bincount(tree.parents[1:], amounts[1:], len(amounts)).astype(np.float64)
