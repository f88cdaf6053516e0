"""Dealing rows into folds."""

import heapq
from typing import Any

import numpy as np
from numpy.typing import NDArray

FOLDS = 5


def fold_rows(
    labels: NDArray[np.int32], groups: NDArray[np.intp] | None, order: NDArray[np.intp], folds: int = FOLDS
) -> list[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """For each fold, the rows to learn from and those to test. `labels` and `groups` are of the rows in `order`."""
    fold = stratified_folds(labels, folds) if groups is None else _grouped_folds(labels, groups, folds)
    return [(order[fold != number], order[fold == number]) for number in range(folds)]


def stratified_folds(labels: NDArray[np.int32], folds: int = FOLDS, seed: Any = 0) -> NDArray[np.intp]:
    """Each row's fold. Rows are shuffled by the seed, then dealt out class by class."""
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    fold = np.empty(len(labels), np.intp)
    fold[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(len(labels)) % folds
    return fold


def _grouped_folds(labels: NDArray[np.int32], groups: NDArray[np.intp], folds: int) -> NDArray[np.intp]:
    """Each row's fold, with every group whole. `groups` count up from 0 without gaps.

    A group counts as its rarest class. Class by class and the largest first, each goes to the smallest fold.
    """
    sizes = np.bincount(groups)
    rarity = np.full(len(sizes), len(labels) * (int(labels.max()) + 1) * 2)
    np.minimum.at(rarity, groups, np.bincount(labels)[labels] * (int(labels.max()) + 1) + labels)
    order = np.lexsort((np.random.default_rng(0).permutation(len(sizes)), -sizes, rarity))
    smallest, fold = [(0, number) for number in range(folds)], np.empty(len(sizes), np.intp)
    for group, size in zip(order.tolist(), sizes[order].tolist(), strict=True):
        filled, number = smallest[0]
        fold[group] = number
        heapq.heapreplace(smallest, (filled + size, number))
    return fold[groups]
