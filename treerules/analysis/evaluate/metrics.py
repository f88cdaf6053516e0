"""Figures from sums, such as `confusion[actual, predicted]`. A figure that has no value is NaN."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

Z_95 = 1.959963984540054
_FARTHEST = 1e140  # its square can be summed


class Moments(NamedTuple):
    """Of the finite values of a number. `squares` is their sum of squares around the mean."""

    rows: float = 0
    mean: float = 0.0
    squares: float = 0.0

    @classmethod
    def of(cls, values: NDArray[Any], amounts: NDArray[Any] | None = None) -> "Moments":
        finite = np.abs(values) < _FARTHEST
        values, amounts = values[finite], None if amounts is None else amounts[finite]
        if not (rows := len(values) if amounts is None else float(amounts.sum())):
            return cls()
        mean = float(np.average(values, weights=amounts))
        return cls(rows, mean, rows * float(np.average((values - mean) ** 2, weights=amounts)))

    def joined(self, other: "Moments") -> "Moments":
        if not (self.rows and other.rows):
            return self if self.rows else other
        rows, step = self.rows + other.rows, other.mean - self.mean
        between = step**2 * self.rows * other.rows / rows
        return Moments(rows, self.mean + step * other.rows / rows, self.squares + other.squares + between)

    @property
    def spread(self) -> float:
        return math.sqrt(self.squares / self.rows) if self.rows else 0.0


def or_none(figure: Any) -> float | None:
    return None if math.isnan(figure) else float(figure)


def ratio(part: ArrayLike, whole: ArrayLike) -> Floats:
    """`part / whole`, or NaN where `whole` is 0."""
    divisor = np.asarray(whole, dtype=np.float64)
    return np.asarray(np.asarray(part) / np.where(divisor == 0, np.nan, divisor))


def sum_by_pair(
    first: NDArray[Any], second: NDArray[Any], shape: tuple[int, int], amounts: NDArray[Any] | None = None
) -> NDArray[Any]:
    """A matrix of how often each pair of positions occurs, or of the sum of its `amounts`."""
    cells = np.bincount(first.astype(np.int64) * shape[1] + second, amounts, minlength=shape[0] * shape[1])
    return cells.reshape(shape).astype(np.int64 if amounts is None else amounts.dtype)


def confusion_matrix(
    actual: NDArray[Any], predicted: NDArray[Any], n_classes: int, weights: NDArray[Any] | None = None
) -> NDArray[Any]:
    """From class positions."""
    return sum_by_pair(actual, predicted, (n_classes, n_classes), weights)


def accuracy(confusion: NDArray[Any]) -> float:
    return float(ratio(np.trace(confusion), confusion.sum()))


def balanced_accuracy(confusion: NDArray[Any]) -> float:
    """The mean recall of the classes that have rows."""
    recalls = recall(confusion)[confusion.sum(axis=1) > 0]
    return float(ratio(recalls.sum(), len(recalls)))


def majority_accuracy(confusion: NDArray[Any]) -> float:
    """The accuracy of always guessing the most common class."""
    return float(ratio(confusion.sum(axis=1).max(), confusion.sum()))


def precision(confusion: NDArray[Any]) -> Floats:
    return ratio(np.diag(confusion), confusion.sum(axis=0))


def recall(confusion: NDArray[Any]) -> Floats:
    return ratio(np.diag(confusion), confusion.sum(axis=1))


def f_beta(confusion: NDArray[Any], beta: float = 1.0) -> Floats:
    """Per class; recall counts `beta` times as much as precision."""
    return ratio((1 + beta**2) * np.diag(confusion), beta**2 * confusion.sum(axis=1) + confusion.sum(axis=0))


def wilson_interval(share: ArrayLike, rows: ArrayLike, z: float = Z_95) -> tuple[Floats, Floats]:
    """The Wilson score interval around a share that was seen on this many rows."""
    seen, doubt = np.asarray(share, dtype=np.float64), ratio(z * z, rows)
    centre = (seen + doubt / 2) / (1 + doubt)
    radius = np.sqrt(doubt * seen * (1 - seen) + doubt**2 / 4) / (1 + doubt)
    # Rounding must not push a limit past the share itself.
    return np.clip(centre - radius, 0, seen), np.clip(centre + radius, seen, 1)
