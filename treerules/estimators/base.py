"""What the estimators share."""

import warnings
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.validation import check_is_fitted

from treerules.data.adapters import is_lazy
from treerules.data.columns import LabelledTable
from treerules.data.roles import read_amounts
from treerules.data.training import labelled_table, warn_of_notes
from treerules.learn.trees.validation_rows import read_validation
from treerules.model.errors import DataError, TreeRulesError
from treerules.model.schema import Outcome


class TableEstimator(BaseEstimator):  # type: ignore[misc]
    """Takes tables as they are: text, categories, dates and blanks need no encoding."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """What a notebook shows: scikit-learn's diagram, then the rules or the tree."""
        bundle: dict[str, str] = super()._repr_mimebundle_(**options)
        fitted = getattr(self, "ruleset_", None) or getattr(self, "tree_", None)
        if fitted is not None and "text/html" in bundle:
            bundle["text/html"] += fitted._repr_html_()
        return bundle

    def _checked(self, X: Any) -> Any:
        """`X`, once the estimator is fitted and an array is as wide as scikit-learn expects."""
        check_is_fitted(self)
        width = getattr(self, "n_features_in_", None)
        if isinstance(X, np.ndarray) and X.ndim == 2 and width not in (None, X.shape[1]):
            raise DataError(
                f"X has {X.shape[1]} features, but {type(self).__name__} is expecting {width} features as input. "
                "An array is matched by position; use a data frame to match by name."
            )
        return X

    def _record_inputs(self, X: Any, table: LabelledTable) -> None:
        self.n_features_in_ = len(table.columns)
        self.__dict__.pop("feature_names_in_", None)
        names = getattr(X, "column_names", getattr(X, "columns", None))
        if names is not None and all(isinstance(name, str) for name in list(names)):
            self.feature_names_in_ = np.array([column.input.name for column in table.columns], object)


class LearningEstimator(TableEstimator):
    """Reads the table that it is fitted to, by its `types` and `missing`."""

    types: Any
    missing: Any
    _numeric_target = False

    def _read_arguments(self, X: Any, y: Any, sample_weight: Any, count: Any) -> LabelledTable:
        if is_lazy(X):  # `fit` takes a lazy frame another way, unless there is a count
            raise DataError("count needs a table in memory. Collect it, or give the column as sample_weight.")
        if isinstance(y, np.ndarray) and y.shape[1:] == (1,):
            warnings.warn("A column-vector y was passed when a 1d array was expected.", DataConversionWarning, 3)
        inputs, amounts = read_amounts(X, y, sample_weight, count)
        stated = {"types": self.types, "missing": self.missing, "numeric": self._numeric_target}
        table = labelled_table(inputs, y, sample_weight=amounts.weights, **stated)
        warn_of_notes(table.notes)
        return amounts.applied_to(table)


class LearningClassifier(ClassifierMixin, LearningEstimator):  # type: ignore[misc]
    """Cross-validation reads a table once, then calls `fit_table` and `predict_table` on parts of it."""

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        count: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """`count` gives the cases that each row stands for. It and `sample_weight` may name a column of `X`.

        `X_val` and `y_val` are validation rows for the kinds of pruning that use them.
        """
        if is_lazy(X) and count is None:
            return self._fit_lazy(X, y, sample_weight, X_val=X_val, y_val=y_val, sample_weight_val=sample_weight_val)
        table = self._read_arguments(X, y, sample_weight, count)
        self.fit_table(table, read_validation(table, X_val, y_val, sample_weight_val))
        warn_of_notes(self._notes_on_fit(table))
        self._record_inputs(X, table)
        return self

    @abstractmethod
    def _fit_lazy(self, X: Any, y: Any, sample_weight: Any, **validation: Any) -> Self: ...

    def _notes_on_fit(self, table: LabelledTable) -> list[str]:
        return []

    @abstractmethod
    def fit_table(self, table: LabelledTable, validation: LabelledTable | None = None) -> Self:
        """Learn from rows that are already typed."""

    @abstractmethod
    def predict_table(self, table: LabelledTable) -> NDArray[Any]:
        """Per row, the position of the predicted class. `table` has the inputs and classes of the fitted one."""

    @abstractmethod
    def probabilities_of(self, table: LabelledTable) -> NDArray[np.float64]:
        """Per row, the probability of each of the table's classes."""

    @abstractmethod
    def decide_table(self, table: LabelledTable) -> NDArray[Any]:
        """Per row, the number of the rule or node that decides it."""

    @property
    @abstractmethod
    def size_(self) -> tuple[int, int]:
        """The number of rules, the default included, or of leaves; and the conditions that they have as rules."""


def fresh_copy(estimator: Any) -> LearningClassifier:
    """An unfitted clone, so that the caller's estimator stays as it is."""
    if not isinstance(estimator, LearningClassifier):
        raise TreeRulesError(f"This needs a RuleClassifier or a TreeClassifier, not a {type(estimator).__name__}.")
    copy: LearningClassifier = clone(estimator)
    return copy


def class_array(classes: Sequence[Outcome]) -> NDArray[Any]:
    return np.array(classes, object if isinstance(classes[0], str) else None)
