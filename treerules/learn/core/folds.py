"""Dealing rows into folds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

FOLDS = 5


def stratified_folds(labels: NDArray[np.int32], folds: int = FOLDS, seed: Any = 0) -> NDArray[np.intp]:
    """Each row's fold. Rows are shuffled by the seed, then dealt out class by class."""
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    fold = np.empty(len(labels), np.intp)
    fold[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(len(labels)) % folds
    return fold
