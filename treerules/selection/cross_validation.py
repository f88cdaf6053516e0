"""Predicting each row of a table by a model that has not seen it."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from treerules.data.columns import LabelledTable
from treerules.estimators.base import LearningClassifier
from treerules.learn.core.arrays import Floats
from treerules.learn.core.checks import is_whole
from treerules.learn.core.folds import stratified_folds
from treerules.learn.core.problem import unit_mean
from treerules.model.errors import TreeRulesError


class TableModel(Protocol):
    @property
    def size_(self) -> tuple[int, int] | None:
        """Rules and conditions; None for a model that is not made of them."""

    def fit_table(self, table: LabelledTable) -> Self: ...

    def predict_table(self, table: LabelledTable) -> NDArray[Any]: ...


@dataclass(frozen=True)
class HeldOut:
    """Per row, its fold and its predicted class. The size and the time of one fit are means over the folds."""

    fold: NDArray[np.intp]
    predicted: NDArray[np.intp]
    size: tuple[float, float] | None
    seconds: float


def cross_validate(model: TableModel, table: LabelledTable, folds: int) -> HeldOut:
    fold, predicted, sizes, seconds = fold_numbers(table, folds), np.empty(len(table), np.intp), [], 0.0
    for number, (training, test) in enumerate(parts(table, fold)):
        start = time.perf_counter()
        model.fit_table(training)
        seconds += time.perf_counter() - start
        predicted[fold == number] = model.predict_table(test)
        sizes.append(model.size_)
    size = None if None in sizes else tuple(np.array(sizes).mean(axis=0).tolist())
    return HeldOut(fold, predicted, size, seconds / folds)


def fold_numbers(table: LabelledTable, folds: int) -> NDArray[np.intp]:
    if not is_whole(folds, 2):
        raise TreeRulesError(f"folds must be a whole number, 2 or more, not {folds!r}.")
    if folds > len(table):
        raise TreeRulesError(f"{folds} folds need at least {folds} rows, but the table has {len(table)}.")
    return stratified_folds(table.labels, folds)


def parts(table: LabelledTable, fold: NDArray[np.intp]) -> Iterator[tuple[LabelledTable, LabelledTable]]:
    """The training and the test rows of each fold."""
    return ((table.take(fold != number), table.take(fold == number)) for number in range(fold.max() + 1))


def row_weights(table: LabelledTable) -> Floats:
    return np.ones(len(table)) if table.weights is None else unit_mean(table.weights)


def error_rate(table: LabelledTable, predicted: NDArray[Any]) -> float:
    return float(np.average(predicted != table.labels, weights=row_weights(table)))


def fresh_copy(estimator: Any) -> LearningClassifier:
    """An unfitted clone, so that the caller's estimator stays as it is."""
    if not isinstance(estimator, LearningClassifier):
        raise TreeRulesError(f"This needs a RuleClassifier or a TreeClassifier, not a {type(estimator).__name__}.")
    copy: LearningClassifier = clone(estimator)
    return copy
