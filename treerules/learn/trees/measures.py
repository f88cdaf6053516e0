"""Impurity and split measures.

`counts` holds a count or weight per class. `branches` holds such counts for each branch of a split.
Logarithms are to base 2. The impurities also take an array of counts, with the classes along its last axis.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from treerules.learn.core.arrays import Floats
from treerules.model.errors import TreeRulesError

Impurity = Callable[[ArrayLike], Any]


def entropy(counts: ArrayLike) -> Any:
    shares = _shares(counts)
    return _plain(0.0 - (shares * np.log2(np.where(shares > 0, shares, 1))).sum(axis=-1))


def gini(counts: ArrayLike) -> Any:
    shares = _shares(counts)
    return _plain((shares * (1 - shares)).sum(axis=-1))


def classification_error(counts: ArrayLike) -> Any:
    shares = _shares(counts)
    return _plain(shares.sum(axis=-1) - shares.max(axis=-1))


def weighted_impurity(branches: ArrayLike, impurity: Impurity = gini) -> float:
    """The impurity that a split leaves: that of each branch, weighted by its size."""
    table = _table(branches)
    return float(_shares(table.sum(axis=1)) @ impurity(table))


def gain(branches: ArrayLike, impurity: Impurity) -> float:
    """How far a split lowers the impurity."""
    return max(float(impurity(_table(branches).sum(axis=0))) - weighted_impurity(branches, impurity), 0.0)


def information_gain(branches: ArrayLike) -> float:
    return gain(branches, entropy)


def split_information(branches: ArrayLike) -> float:
    """The entropy of the branches' sizes."""
    return float(entropy(_table(branches).sum(axis=1)))


def gain_ratio(branches: ArrayLike) -> float:
    """0 if all rows take one branch."""
    bits = split_information(branches)
    return information_gain(branches) / bits if bits else 0.0


def _counts(counts: ArrayLike) -> Floats:
    try:
        numbers = np.asarray(counts, np.float64)
    except (TypeError, ValueError):
        raise TreeRulesError("Counts must be numbers, one per class, and as many in every branch.") from None
    if not numbers.ndim or not numbers.size or not ((numbers >= 0) & (numbers < np.inf)).all():
        raise TreeRulesError("Counts must be a list of finite numbers, each 0 or more.")
    return numbers


def _table(branches: ArrayLike) -> Floats:
    table = _counts(branches)
    if table.ndim != 2:
        raise TreeRulesError("A split is given as the class counts of each branch, such as [(2, 3), (4, 0)].")
    return table


def _shares(counts: ArrayLike) -> Floats:
    numbers = _counts(counts)
    totals = numbers.sum(axis=-1, keepdims=True)
    shares: Floats = numbers / np.where(totals > 0, totals, 1)
    return shares


def _plain(result: Any) -> Any:
    return result if result.ndim else float(result)
