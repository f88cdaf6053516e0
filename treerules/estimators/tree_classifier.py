"""`TreeClassifier`: the decision-tree family as a scikit-learn estimator."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from treerules.data.adapters import open_table
from treerules.data.columns import Column, LabelledTable
from treerules.data.frames import read_inputs
from treerules.engine.tree import TreeEngine
from treerules.estimators.base import LearningClassifier, class_array
from treerules.estimators.decision_tree import DecisionTree
from treerules.learn.evidence import expanded
from treerules.learn.importances import tree_importances
from treerules.learn.purpose import purpose_of
from treerules.learn.settings import Settings
from treerules.learn.trees.build import learn_tree
from treerules.learn.trees.freeze import leaf_tallies, with_tallies
from treerules.learn.trees.presets import FROM_PRESET, TreeSettings
from treerules.learn.trees.validation_rows import read_validation
from treerules.model.errors import TreeRulesError


class TreeClassifier(LearningClassifier):
    """Learns a `DecisionTree`, kept as `tree_`. See docs/trees.md.

    `preset` is "id3", "c45" or "cart", and fills in the settings that are left at "preset".
    A row that lacks a tested value, or has an unknown one, gets the mixture of all the branches.
    From a Dask, Spark or lazy Polars frame it grows on all rows, which stay where they are.
    """

    def __init__(
        self,
        preset: str = "c45",
        *,
        criterion: str = FROM_PRESET,
        splits: str = FROM_PRESET,
        min_leaf: float | str = FROM_PRESET,
        pruning: str | None = FROM_PRESET,
        discretize: str | None = None,
        n_intervals: int = 4,
        max_bins: int | None = None,
        missing_tests: bool = False,
        max_depth: int | None = None,
        min_gain: float = 0.0,
        significance: float | None = None,
        confidence: float = 0.25,
        subtree_raising: bool = True,
        alpha: float | None = None,
        validation_fraction: float = 0.25,
        random_state: Any = None,
        class_weight: str | Mapping[Any, float] | None = None,
        types: Mapping[Any, Any] | None = None,
        missing: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.preset = preset
        self.criterion = criterion
        self.splits = splits
        self.min_leaf = min_leaf
        self.pruning = pruning
        self.discretize = discretize
        self.n_intervals = n_intervals
        self.max_bins = max_bins
        self.missing_tests = missing_tests
        self.max_depth = max_depth
        self.min_gain = min_gain
        self.significance = significance
        self.confidence = confidence
        self.subtree_raising = subtree_raising
        self.alpha = alpha
        self.validation_fraction = validation_fraction
        self.random_state = random_state
        self.class_weight = class_weight
        self.types = types
        self.missing = missing
        self.n_jobs = n_jobs

    def tree_settings(self) -> TreeSettings:
        """The settings, checked, with the preset's filled in."""
        stated = {field.name: getattr(self, field.name) for field in fields(TreeSettings)}
        if isinstance(self.random_state, np.random.RandomState):
            stated["random_state"] = self.random_state.randint(2**31 - 1)
        elif self.random_state is None:  # the same rows give the same tree
            del stated["random_state"]
        return TreeSettings.of(self.preset, **stated)

    def fit_table(self, table: LabelledTable, validation: LabelledTable | None = None) -> Self:
        tree, settings = self._settings(validation is not None)
        model, self.pruning_path_ = learn_tree(expanded(table), tree, settings, validation)
        if model.decided_rows is not None and (table.counts is not None or self.class_weight is not None):
            # The confidence of its rules comes from the real cases, which class weights must not change.
            model = with_tallies(model, *leaf_tallies(TreeEngine(model), table))
        self.tree_ = DecisionTree(model, purpose_of(table, settings)).with_rows_seen(table)
        self.classes_ = class_array(table.classes)
        return self

    def _fit_lazy(self, X: Any, y: Any, sample_weight: Any, **validation: Any) -> Self:
        from treerules.data.lazy.labelled import LabelledFrame
        from treerules.learn.trees.cluster.build import SAMPLE_ROWS, learn_frame_tree
        from treerules.learn.trees.cluster.inputs import typed_sample

        tree, settings = self._settings(validation["X_val"] is not None)
        frame = LabelledFrame(X, y, sample_weight)
        sample, n_rows = frame.sample(SAMPLE_ROWS)
        table = typed_sample(frame, sample, n_rows, self.types, self.missing)
        held = read_validation(table, **validation)
        if len(table) == n_rows:
            self.fit_table(table, held)
        else:
            model, self.pruning_path_, classes, gaps = learn_frame_tree(frame, table, tree, settings, held)
            purpose = purpose_of(replace(classes, weight_column=table.weight_column), settings)
            self.tree_, self.classes_ = DecisionTree(model, purpose, gaps), class_array(table.classes)
        self.n_features_in_, self.feature_names_in_ = len(table.columns), np.array([*table.columns_by_name], object)
        return self

    def _settings(self, has_validation: bool) -> tuple[TreeSettings, Settings]:
        tree = self.tree_settings()
        if has_validation and not tree.needs_validation:
            raise TreeRulesError('X_val serves only "reduced_error" pruning, and "cost_complexity" without an alpha.')
        return tree, Settings(class_weight=self.class_weight, n_jobs=self.n_jobs)

    def predict(self, X: Any) -> NDArray[Any]:
        columns, n_rows = self._read(X)
        return self.classes_.take(self.tree_.engine.labels(columns, n_rows))

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The class distribution of each row's leaf, in the order of `classes_`."""
        columns, n_rows = self._read(X)
        return self.tree_.engine.probabilities(columns, n_rows)

    def apply(self, X: Any) -> NDArray[np.int64]:
        """The number of each row's leaf, or else of the first node whose test it cannot answer."""
        columns, n_rows = self._read(X)
        return self.tree_.engine.stops(columns, n_rows)

    def predict_table(self, table: LabelledTable) -> NDArray[Any]:
        return self.tree_.engine.labels(table.columns_by_name, len(table))

    def probabilities_of(self, table: LabelledTable) -> NDArray[np.float64]:
        return self.tree_.engine.probabilities(table.columns_by_name, len(table))

    def decide_table(self, table: LabelledTable) -> NDArray[Any]:
        return self.tree_.engine.stops(table.columns_by_name, len(table))

    @property
    def size_(self) -> tuple[int, int]:
        check_is_fitted(self)
        return self.tree_.n_leaves, self.tree_.to_rules().n_conditions

    @property
    def n_values_(self) -> int:
        return self.tree_.to_rules().model.n_values

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Per input, its share of the entropy that the splits remove from the training rows."""
        check_is_fitted(self)
        return tree_importances(self.tree_.model)

    def _read(self, X: Any) -> tuple[dict[str, Column], int]:
        source = open_table(self._checked(X))
        return read_inputs(source, self.tree_.engine.inputs, self.tree_.model.schema), source.n_rows
