"""Keeping a learner from memorising a column with many values.

Among many values, some subset always fits the rows by luck. So a value may be named in a rule only if its own rows
show that it matters. All others share one bin, which no rule lists and which also stands for values never seen.
"""

from collections.abc import Callable
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from treerules.learn.core.arrays import Codes, Flags, Floats, Labels
from treerules.learn.core.binning import NOMINAL, Bins, grid_of
from treerules.learn.core.interactions import Interactions
from treerules.learn.core.problem import Problem
from treerules.learn.trees.grow import Sample, find_leaves, grow_tree
from treerules.learn.trees.split import GINI, Growth

FEW_VALUES = 12
FALSE_DISCOVERY_RATE = 0.1
_FAMILY_ERROR = 0.02  # the chance that one of the two tests keeps any value of a random column
_STRATA_DEPTH = 5
_MIN_STRATUM = 30.0
_TILTS = np.geomspace(0.005, 15, 64)  # among which the saddlepoint is sought

_upper_tail: Callable[[Floats], Floats] = np.vectorize(lambda z: NormalDist().cdf(-z), otypes=[float])


def pool_values(problem: Problem, few_values: int = FEW_VALUES, rate: float = FALSE_DISCOVERY_RATE) -> Problem:
    """The problem with the unproven values of each many-valued column pooled. A column left constant is dropped."""
    grid = problem.grid
    many = (grid.scales == NOMINAL) & (grid.n_bins > few_values)
    if not many.any():
        return problem
    labels, weights = problem.labels, problem.row_weights
    overall = (np.bincount(labels, weights, problem.n_classes) / weights.sum())[None, :]
    strata, shares = _strata(problem.with_columns(np.flatnonzero(~many)))
    pairs = Interactions(problem, int(many.sum()))
    codes, bins, informative = grid.codes.copy(), list(problem.bins), np.ones(len(many), bool)
    for column in np.flatnonzero(many):
        own, size = codes[column], int(grid.n_bins[column])
        effect = float(problem.design_effects[column])
        chances = p_values(own, size, labels, weights, strata, shares, effect)
        proven = discoveries(chances, rate) & discoveries(chances, _FAMILY_ERROR).any()
        # Another column may stand in for this one and hide its effect, but the rules are shorter with this one.
        proven |= p_values(own, size, labels, weights, np.zeros_like(strata), overall, effect) < _FAMILY_ERROR / size
        if size - proven.sum() > 1:
            proven |= discoveries(pairs.p_values(int(column), _FAMILY_ERROR), rate)
        if size - proven.sum() > 1:
            bins[column] = _pooled(bins[column], proven, own)
            informative[column] = own.min() < own.max()
    pooled = replace(problem, grid=grid_of(codes, bins)._replace(directions=grid.directions), bins=bins)
    return pooled.with_columns(np.flatnonzero(informative)).with_columns_in_order()


def p_values(
    codes: Codes, n_values: int, labels: Labels, weights: Floats, strata: Codes, shares: Floats, effect: float = 1.0
) -> Floats:
    """Per value, the chance of so many rows of some class, if each row had the class `shares` of its stratum.

    The tail comes from the signed root of the deviance at the saddlepoint. Unlike a normal or binomial approximation,
    that holds for few rows, rare classes and strata that are nearly pure. `effect` rows are worth one independent row.
    """
    n_strata, n_classes = shares.shape
    codes = codes.astype(np.intp)

    def per_value(groups: Codes, n_groups: int, amounts: Floats) -> Floats:
        sums = np.bincount(codes * n_groups + groups, amounts, (n_values + 1) * n_groups)
        return sums.reshape(-1, n_groups)[:n_values].astype(float)

    rows = per_value(strata, n_strata, weights)
    squares = per_value(strata, n_strata, weights**2).sum(axis=1, keepdims=True)
    worth = rows.sum(axis=1, keepdims=True) / (effect * squares.clip(1e-24))  # of a unit of weight, in independent rows
    found = per_value(labels, n_classes, weights) * worth - 0.5  # half a row less, as counts are whole
    deviance = np.zeros(n_values)
    for label in range(n_classes):
        cumulants = (rows * worth) @ np.log1p(np.outer(shares[:, label], np.expm1(_TILTS)))
        deviance = np.maximum(deviance, 2 * (np.outer(found[:, label], _TILTS) - cumulants).max(axis=1))
    chances: Floats = np.minimum(n_classes * _upper_tail(np.sqrt(deviance)), 1)
    return chances


def discoveries(chances: Floats, rate: float) -> Flags:
    """The Benjamini-Hochberg procedure, with Storey's estimate of how many of the tests are null."""
    nulls = min(2 * (1 + int((chances > 0.5).sum())), len(chances))
    ascending = np.sort(chances)
    passing = ascending[ascending <= rate * np.arange(1, len(chances) + 1) / nulls]
    found: Flags = chances <= passing.max(initial=-1)
    return found


def _strata(problem: Problem) -> tuple[Codes, Floats]:
    """Each row's leaf in a small tree, and the class shares of the leaves: what these columns already explain."""
    growth = Growth(GINI, penalised=False, min_leaf=_MIN_STRATUM, max_depth=_STRATA_DEPTH, min_fragment=np.inf)
    labels, weights, n_classes = problem.labels, problem.row_weights, problem.n_classes
    tree = grow_tree(problem.grid, labels, n_classes, Sample.whole(weights), growth)
    leaves = np.empty(len(problem), np.uint32)
    find_leaves(tree, problem.index, _STRATA_DEPTH, leaves)
    totals = np.bincount(leaves.astype(np.intp) * n_classes + labels, weights, len(tree.parents) * n_classes)
    totals = totals.reshape(-1, n_classes)
    return leaves, totals / totals.sum(axis=1, keepdims=True).clip(1e-12)


def _pooled(bins: Bins, proven: Flags, codes: Codes) -> Bins:
    """Recodes `codes` in place. Where rare values already share the code of a blank, the unproven ones join them."""
    assert bins.shares is not None
    n_proven, has_rest = int(proven.sum()), not bins.rare_as_missing
    codes[:] = np.append(np.where(proven, proven.cumsum() - 1, n_proven), n_proven + has_rest)[codes]
    size = n_proven + has_rest
    values = np.append(bins.highs[proven], bins.highs[~proven][0])[:size]
    shares = np.append(bins.shares[proven], bins.shares[~proven].sum())[:size]
    return replace(bins, lows=values, highs=values, shares=shares, has_rest=has_rest)
