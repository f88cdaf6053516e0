"""Models that rules are compared with. They learn from typed tables, and predict class positions or numbers."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from threadpoolctl import ThreadpoolController

from treerules.data.columns import Column, LabelledTable
from treerules.data.convert import missing_mask
from treerules.learn.core.arrays import Floats
from treerules.learn.evidence import expanded
from treerules.model.schema import InputType
from treerules.selection.cross_validation import row_weights

_MOST_BOOSTED_CATEGORIES = 255
# On fewer rows, boosting's threads gain little, and on a busy machine they wait for each other a hundred times over.
_ROWS_WORTH_THREADS = 200_000


class ConstantGuess:
    """The commonest class, or the mean."""

    size_ = (1, 0)

    def fit_table(self, table: LabelledTable) -> Self:
        self._totals = np.bincount(table.labels, row_weights(table), len(table.classes))
        numbers = table.numbers
        self._guess = self._totals.argmax() if numbers is None else np.average(numbers, weights=row_weights(table))
        return self

    def predict_table(self, table: LabelledTable) -> NDArray[Any]:
        return np.full(len(table), self._guess)

    def probabilities_of(self, table: LabelledTable) -> Floats:
        return np.tile(self._totals / self._totals.sum(), (len(table), 1))


class LinearRegression:
    """Ridge regression on standardised inputs. A blank is the median, and each common category is an input."""

    size_ = None

    def fit_table(self, table: LabelledTable) -> Self:
        self._encoding = _Encoding(table)
        categories = self._encoding.categorical
        endless = FunctionTransformer(lambda numbers: np.where(np.abs(numbers) < 1e150, numbers, np.nan))
        numbers = make_pipeline(endless, SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler())
        one_hot = OneHotEncoder(handle_unknown="ignore")
        inputs = make_column_transformer((numbers, ~categories), (one_hot, categories))
        self._model, self._mean = make_pipeline(inputs, Ridge()), ConstantGuess().fit_table(table)
        if len(categories):
            self._model.fit(self._encoding.matrix(table), table.numbers, ridge__sample_weight=row_weights(table))
        return self

    def predict_table(self, table: LabelledTable) -> NDArray[Any]:
        if not len(self._encoding.categorical):
            return self._mean.predict_table(table)
        return np.asarray(self._model.predict(self._encoding.matrix(table)))


class GradientBoosting:
    """scikit-learn's histogram gradient boosting: what a model that nobody can read reaches."""

    size_ = None

    def __init__(self) -> None:
        self._pools = ThreadpoolController()

    def fit_table(self, table: LabelledTable) -> Self:
        table, numeric = expanded(table), table.numbers is not None  # its smallest leaf is in rows
        self._encoding = _Encoding(table)
        self._model: Any = None
        self._constant = ConstantGuess().fit_table(table)
        if len(self._encoding.categorical) and np.ptp(_targets(table)):
            # Early stopping cannot hold rows out of a rare class; without the penalty, rare classes make it diverge.
            self._model = (HistGradientBoostingRegressor if numeric else HistGradientBoostingClassifier)(
                categorical_features=self._encoding.categorical,
                early_stopping=False,
                l2_regularization=1,
                random_state=0,
            )
            weights = None if table.weights is None else row_weights(table)
            with self._threads(table):
                self._model.fit(self._encoding.matrix(table), _targets(table), sample_weight=weights)
        return self

    def predict_table(self, table: LabelledTable) -> NDArray[Any]:
        if self._model is None:
            return self._constant.predict_table(table)
        with self._threads(table):
            return np.asarray(self._model.predict(self._encoding.matrix(table)))

    def probabilities_of(self, table: LabelledTable) -> Floats:
        if self._model is None:
            return self._constant.probabilities_of(table)
        with self._threads(table):
            return np.asarray(self._model.predict_proba(self._encoding.matrix(table)))

    def _threads(self, table: LabelledTable) -> Any:
        return self._pools.limit(limits=1 if len(table) < _ROWS_WORTH_THREADS else None, user_api="openmp")


class _Encoding:
    """A table as a matrix of numbers and category codes, with NaN for blanks."""

    def __init__(self, table: LabelledTable) -> None:
        columns = {at: column for at, column in enumerate(table.columns) if column.learnable}
        self._codes = {at: _commonest(column) for at, column in columns.items() if not missing_mask(column).all()}
        self.categorical = np.array([codes is not None for codes in self._codes.values()], bool)

    def matrix(self, table: LabelledTable) -> Floats:
        columns = ((table.columns[at], codes) for at, codes in self._codes.items())
        numbers = np.column_stack([as_numbers(own) if codes is None else codes[own.values] for own, codes in columns])
        return np.clip(numbers, -1e300, 1e300)


def learnable(table: LabelledTable) -> list[Column]:
    return [column for column in table.columns if column.learnable]


def as_numbers(column: Column) -> Floats:
    return np.where(missing_mask(column), np.nan, column.values)


def _targets(table: LabelledTable) -> NDArray[Any]:
    return table.labels if table.numbers is None else table.numbers


def _commonest(column: Column) -> Floats | None:
    """For a category, its codes numbered anew. Those that are too rare to keep become missing, as does -1."""
    if column.input.type is not InputType.CATEGORY:
        return None
    frequencies = np.bincount(column.values[column.values >= 0], minlength=len(column.input.categories))
    kept = np.argsort(-frequencies, kind="stable")[:_MOST_BOOSTED_CATEGORIES]
    codes = np.full(len(frequencies) + 1, np.nan)
    codes[kept] = np.arange(len(kept))
    return codes
