"""`RuleClassifier`: the rule learners as a scikit-learn estimator."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from treerules.data.columns import LabelledTable
from treerules.data.training import warn_of_notes
from treerules.engine.table import TableEngine
from treerules.estimators.base import LearningClassifier
from treerules.estimators.ruleset_classifier import RunsRules
from treerules.learn.core.checks import is_number, is_whole, require
from treerules.learn.learner import class_codes, learn_from
from treerules.learn.remarks import remarks_on
from treerules.learn.settings import Settings
from treerules.learn.trees.validation_rows import read_validation
from treerules.model.costs import Costs
from treerules.model.errors import TreeRulesError
from treerules.model.rules import RuleModel
from treerules.ruleset import RuleSet

if TYPE_CHECKING:
    from treerules.data.lazy.labelled import LabelledFrame
    from treerules.estimators.tree_classifier import TreeClassifier


class RuleClassifier(RunsRules, LearningClassifier):
    """Learns a `RuleSet`, kept as `ruleset_`, and predicts by running it. See docs/learning.md.

    With `method="c45"`, `tree` is an unfitted `TreeClassifier` whose settings grow the tree, and
    `rule_pruning="validation"` prunes conditions on `X_val`, or else on `validation_fraction` of the rows.
    From a Dask, Spark or lazy Polars frame it learns on `sample_size` rows, and measures the rules on all.
    A `tree` grows on all rows.
    """

    # For pickles from 0.1.0, which lack these settings.
    flag_rate: float | None = None
    min_precision: float | None = None

    def __init__(
        self,
        method: str = "compact",
        *,
        confidence: float = 0.25,
        max_rules: int | None = None,
        max_conditions: int | None = None,
        min_support: float = 1,
        simplicity: float = 1.0,
        class_weight: str | Mapping[Any, float] | None = None,
        costs: Costs | None = None,
        flag_rate: float | None = None,
        min_precision: float | None = None,
        default_class: Any = None,
        monotone: Mapping[str, str | int] | None = None,
        tree: "TreeClassifier | None" = None,
        rule_pruning: str = "pessimistic",
        validation_fraction: float = 0.25,
        types: Mapping[Any, Any] | None = None,
        missing: Any = None,
        sample_size: int = 200_000,
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.confidence = confidence
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.min_support = min_support
        self.simplicity = simplicity
        self.class_weight = class_weight
        self.costs = costs
        self.flag_rate = flag_rate
        self.min_precision = min_precision
        self.default_class = default_class
        self.monotone = monotone
        self.tree = tree
        self.rule_pruning = rule_pruning
        self.validation_fraction = validation_fraction
        self.types = types
        self.missing = missing
        self.sample_size = sample_size
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self.method != "points"
        return tags

    def fit_table(
        self, table: LabelledTable, validation: LabelledTable | None = None, frame: "LabelledFrame | None" = None
    ) -> Self:
        settings = self._settings()
        valid = self.rule_pruning in ("pessimistic", "validation")
        require(self, "rule_pruning", valid, '"pessimistic" or "validation"')
        valid = is_number(self.validation_fraction) and 0 < self.validation_fraction < 1
        require(self, "validation_fraction", valid, "between 0 and 1")
        usual = self.tree is None and self.rule_pruning == "pessimistic" and validation is None
        if settings.has_budget and not usual:
            raise TreeRulesError("flag_rate and min_precision cannot go with `tree` or validation rows.")
        if usual:
            model = learn_from(table, settings)
        else:
            model = learn_from(
                table, settings, search=lambda rows, own, _: self._from_tree(rows, own, validation, frame)
            )
        self.ruleset_ = RuleSet(model)
        return self

    def _notes_on_fit(self, table: LabelledTable) -> list[str]:
        return remarks_on(self.ruleset_.model, table, self._settings())

    def predict_table(self, table: LabelledTable) -> NDArray[Any]:
        return class_codes(self.ruleset_.model, table.classes).take(self.decide_table(table))

    def probabilities_of(self, table: LabelledTable) -> NDArray[np.float64]:
        model = self.ruleset_.model
        columns = [model.labels.index(label) for label in table.classes if label in model.labels]
        return TableEngine(model).probabilities_of(table.columns_by_name, len(table))[:, columns]

    def decide_table(self, table: LabelledTable) -> NDArray[Any]:
        return TableEngine(self.ruleset_.model).match_columns(table.columns_by_name, len(table))

    @property
    def size_(self) -> tuple[int, int]:
        return len(self._rules.model.deciders), self._rules.n_conditions

    @property
    def n_values_(self) -> int:
        return self._rules.model.n_values

    def _fit_lazy(self, X: Any, y: Any, sample_weight: Any, **validation: Any) -> Self:
        from treerules.data.lazy.labelled import LabelledFrame
        from treerules.learn.beyond_sample import measure_on_all_rows
        from treerules.learn.trees.cluster.inputs import typed_sample

        require(self, "sample_size", is_whole(self.sample_size, 1), "a whole number, 1 or more")
        self._settings()  # a bad setting is reported before the frame is read
        frame = LabelledFrame(X, y, sample_weight)
        sample, n_rows = frame.sample(self.sample_size)
        # A tree must not have seen the rows that its rules are pruned on, and those are drawn from the sample.
        holds_out = self.rule_pruning == "validation" and validation["X_val"] is None
        if self.tree is not None and sample.X.n_rows < n_rows and not holds_out:
            table = typed_sample(frame, sample, n_rows, self.types, self.missing)
            self.fit_table(table, read_validation(table, **validation), frame)._record_inputs(sample.X, table)
            how = "The tree grew on all rows. Its paths were pruned and selected on"
        else:
            self.fit(sample.X, sample.y, sample.weights, **validation)
            how = "Learned from"
        if sample.X.n_rows < n_rows:
            note = f"{how} a stratified sample of {sample.X.n_rows:,} of the {n_rows:,} rows (see sample_size)."
            warn_of_notes([f"{note} The rules' counts are of all rows."])
        model = self.ruleset_.model
        if sample_weight is not None:
            model = replace(model, purpose=replace(model.purpose, weighted=True, weight_column=frame.weight_name))
        self.ruleset_ = RuleSet(measure_on_all_rows(model, X, y, sample_weight, frame.target_name))
        self.feature_names_in_ = np.array(frame.input_names, object)
        return self

    def _settings(self) -> Settings:
        return Settings(**{field.name: getattr(self, field.name) for field in fields(Settings)})

    def _from_tree(
        self, table: LabelledTable, settings: Settings, validation: LabelledTable | None, frame: "LabelledFrame | None"
    ) -> RuleModel:
        from treerules.estimators.tree_classifier import TreeClassifier
        from treerules.learn.c45.variants import learn_tree_rules

        require(self, "method", self.method == "c45", '"c45" to use `tree` or validation rows')
        require(self, "tree", self.tree is None or isinstance(self.tree, TreeClassifier), "a TreeClassifier")
        for name in ("class_weight", "types", "missing"):
            if getattr(self.tree, name, None) is not None:
                raise TreeRulesError(f"Set {name} on the RuleClassifier, not on its tree.")
        tree = None if self.tree is None else self.tree.tree_settings()
        fraction = self.validation_fraction if self.rule_pruning == "validation" else None
        if validation is not None and fraction is None and not (tree and tree.needs_validation):
            raise TreeRulesError('Nothing here uses X_val. Set rule_pruning="validation" to prune the rules on it.')
        return learn_tree_rules(table, settings, tree, fraction, validation, frame)
