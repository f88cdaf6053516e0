"""`RuleRegressor`: rules that add up to a number, as a scikit-learn estimator."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from treerules.data.adapters import is_lazy
from treerules.data.columns import LabelledTable
from treerules.data.training import warn_of_notes
from treerules.estimators.base import LearningEstimator
from treerules.learn.core.checks import is_whole, require
from treerules.learn.learner import learn_from, predict_columns
from treerules.learn.remarks import remarks_on
from treerules.learn.settings import Settings
from treerules.model.schema import Target
from treerules.ruleset import RuleSet


class RuleRegressor(RegressorMixin, LearningEstimator):  # type: ignore[misc]
    """Learns a start value and `add` lines, kept as `ruleset_`, and predicts by running them. See docs/learning.md.

    `max_rules` limits the `add` lines. From a Dask, Spark or lazy Polars frame it learns on `sample_size` rows.
    """

    _numeric_target = True

    def __init__(
        self,
        *,
        max_rules: int | None = None,
        max_conditions: int | None = None,
        min_support: float = 1,
        simplicity: float = 1.0,
        monotone: Mapping[str, str | int] | None = None,
        types: Mapping[Any, Any] | None = None,
        missing: Any = None,
        sample_size: int = 200_000,
        n_jobs: int | None = None,
    ) -> None:
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.min_support = min_support
        self.simplicity = simplicity
        self.monotone = monotone
        self.types = types
        self.missing = missing
        self.sample_size = sample_size
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, count: Any = None) -> Self:
        """`count` gives the cases that each row stands for. It and `sample_weight` may name a column of `X`."""
        self._settings()  # a bad setting is reported before the table is read
        if is_lazy(X) and count is None:
            return self._fit_lazy(X, y, sample_weight)
        table = self._read_arguments(X, y, sample_weight, count)
        self.fit_table(table)
        self._record_inputs(X, table)
        warn_of_notes(remarks_on(self.ruleset_.model, table, self._settings()))
        return self

    def predict(self, X: Any) -> Any:
        X = self._checked(X)
        return self.ruleset_.predict(X)

    def fit_table(self, table: LabelledTable) -> Self:
        self.ruleset_ = RuleSet(learn_from(table, self._settings()))
        return self

    def predict_table(self, table: LabelledTable) -> NDArray[np.float64]:
        return predict_columns(self.ruleset_.model, table.columns_by_name, len(table), ()).outcomes

    @property
    def size_(self) -> tuple[int, int]:
        """The number of terms, the start value included, and of conditions."""
        check_is_fitted(self)
        return self.ruleset_.n_terms, self.ruleset_.n_conditions

    def _fit_lazy(self, X: Any, y: Any, sample_weight: Any) -> Self:
        from treerules.data.lazy.labelled import LabelledFrame

        require(self, "sample_size", is_whole(self.sample_size, 1), "a whole number, 1 or more")
        frame = LabelledFrame(X, y, sample_weight)
        sample, n_rows = frame.sample(self.sample_size, stratified=False)
        model = self.fit(sample.X, sample.y, sample.weights).ruleset_.model
        if sample.X.n_rows < n_rows:
            warn_of_notes([f"Learned from a sample of {sample.X.n_rows:,} of the {n_rows:,} rows (see sample_size)."])
        if sample_weight is not None:
            model = replace(model, purpose=replace(model.purpose, weighted=True, weight_column=frame.weight_name))
        if frame.target_name:
            model = replace(model, schema=replace(model.schema, target=Target(frame.target_name)))
        self.ruleset_, self.feature_names_in_ = RuleSet(model), np.array(frame.input_names, object)
        return self

    def _settings(self) -> Settings:
        names = "max_rules", "max_conditions", "min_support", "simplicity", "monotone", "n_jobs"
        return Settings("points", **{name: getattr(self, name) for name in names})
