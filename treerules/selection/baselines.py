"""The models that rules and trees are compared with. They learn from typed tables and predict class positions."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import ThreadpoolController

from treerules.analysis.evaluate.metrics import sum_by_pair
from treerules.data.columns import Column, LabelledTable
from treerules.data.convert import missing_mask
from treerules.learn.core.arrays import Floats
from treerules.learn.evidence import expanded
from treerules.learn.trees.discretize import equal_frequency_cuts
from treerules.model.schema import InputType
from treerules.model.tree import known_values
from treerules.selection.cross_validation import row_weights

_INTERVALS = 10
_MOST_BOOSTED_CATEGORIES = 255
# On fewer rows, boosting's threads gain little, and on a busy machine they wait for each other a hundred times over.
_ROWS_WORTH_THREADS = 200_000


class MajorityGuess:
    size_ = (1, 0)

    def fit_table(self, table: LabelledTable) -> Self:
        self._label = np.bincount(table.labels, row_weights(table)).argmax()
        return self

    def predict_table(self, table: LabelledTable) -> NDArray[Any]:
        return np.full(len(table), self._label)


class NaiveBayes:
    """Numbers and times are cut into tenths, counts get Laplace's correction, and a missing value is no evidence."""

    size_ = None

    def fit_table(self, table: LabelledTable) -> Self:
        weights = row_weights(table)
        with np.errstate(divide="ignore"):  # a class without rows is never predicted
            self._log_priors = np.log(np.bincount(table.labels, weights, len(table.classes)))
        self._cuts = [np.array(_cuts(column)) for column in _learnable(table)]
        self._log_likelihoods = []
        for column, cuts in zip(_learnable(table), self._cuts, strict=True):
            shape = (len(known_values(column.input)) or len(cuts) + 1) + 1, len(table.classes)
            counts = sum_by_pair(_levels(column, cuts), table.labels, shape, weights)
            seen = counts.any(axis=1) & (np.arange(len(counts)) > 0)
            counts[seen] = np.log((counts[seen] + 1) / (counts[seen] + 1).sum(axis=0))
            self._log_likelihoods.append(counts * seen[:, None])
        return self

    def predict_table(self, table: LabelledTable) -> NDArray[Any]:
        scores = np.tile(self._log_priors, (len(table), 1))
        for column, cuts, evidence in zip(_learnable(table), self._cuts, self._log_likelihoods, strict=True):
            scores += evidence[_levels(column, cuts)]
        labels: NDArray[Any] = scores.argmax(axis=1)
        return labels


class GradientBoosting:
    """scikit-learn's histogram gradient boosting: what a model that nobody can read reaches."""

    size_ = None

    def __init__(self) -> None:
        self._pools = ThreadpoolController()

    def fit_table(self, table: LabelledTable) -> Self:
        table = expanded(table)  # its smallest leaf is in rows
        self._majority = MajorityGuess().fit_table(table)
        columns = {at: column for at, column in enumerate(table.columns) if column.learnable}
        self._codes = {at: _commonest(column) for at, column in columns.items() if not missing_mask(column).all()}
        # Early stopping cannot hold rows out of a rare class; without the penalty, rare classes make it diverge.
        self._model = HistGradientBoostingClassifier(
            categorical_features=np.array([codes is not None for codes in self._codes.values()], bool),
            early_stopping=False,
            l2_regularization=1,
            random_state=0,
        )
        if not self._codes or table.labels.min() == table.labels.max():
            self._codes = {}
        else:
            weights = None if table.weights is None else row_weights(table)
            with self._threads(table):
                self._model.fit(self._matrix(table), table.labels, sample_weight=weights)
        return self

    def predict_table(self, table: LabelledTable) -> NDArray[Any]:
        with self._threads(table):
            return self._model.predict(self._matrix(table)) if self._codes else self._majority.predict_table(table)

    def _threads(self, table: LabelledTable) -> Any:
        return self._pools.limit(limits=1 if len(table) < _ROWS_WORTH_THREADS else None, user_api="openmp")

    def _matrix(self, table: LabelledTable) -> Floats:
        columns = ((table.columns[at], codes) for at, codes in self._codes.items())
        numbers = np.column_stack([_numbers(own) if codes is None else codes[own.values] for own, codes in columns])
        return np.clip(numbers, -1e300, 1e300)


def _learnable(table: LabelledTable) -> list[Column]:
    return [column for column in table.columns if column.learnable]


def _numbers(column: Column) -> Floats:
    return np.where(missing_mask(column), np.nan, column.values)


def _cuts(column: Column) -> list[float]:
    return [] if known_values(column.input) else equal_frequency_cuts(_numbers(column), _INTERVALS)


def _levels(column: Column, cuts: Floats) -> NDArray[Any]:
    """0 for a missing value, else from 1."""
    levels = column.values if known_values(column.input) else cuts.searchsorted(_numbers(column))
    return np.where(missing_mask(column), 0, levels + 1)


def _commonest(column: Column) -> Floats | None:
    """For a category, its codes numbered anew. Those that are too rare to keep become missing, as does -1."""
    if column.input.type is not InputType.CATEGORY:
        return None
    frequencies = np.bincount(column.values[column.values >= 0], minlength=len(column.input.categories))
    kept = np.argsort(-frequencies, kind="stable")[:_MOST_BOOSTED_CATEGORIES]
    codes = np.full(len(frequencies) + 1, np.nan)
    codes[kept] = np.arange(len(kept))
    return codes
