"""Running a ruleset as a scikit-learn classifier."""

from dataclasses import replace
from functools import lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from treerules.estimators.base import TableEstimator, class_array
from treerules.learn.importances import rule_importances
from treerules.learn.learner import given_labels
from treerules.model.errors import DataError, TreeRulesError
from treerules.model.phrases import listing
from treerules.model.schema import Target
from treerules.ruleset import RuleSet


class RunsRules(ClassifierMixin, TableEstimator):  # type: ignore[misc]
    """Every answer comes from `ruleset_`, so the estimator and the saved file cannot differ."""

    @property
    def classes_(self) -> NDArray[Any]:
        return class_array(sorted(self._rules.model.labels))

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Per input, its share of the entropy that the rules remove from the rows that they were measured on."""
        return rule_importances(self._rules.model)

    def predict(self, X: Any) -> Any:
        return self._rules.predict(self._checked(X))

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The smoothed class shares of the deciding rule, in the order of `classes_`."""
        probabilities, outcomes = self._rules.predict_proba(self._checked(X)), self._rules.model.labels
        order = sorted(range(len(outcomes)), key=outcomes.__getitem__)
        return probabilities if order == sorted(order) else probabilities[:, order]

    def apply(self, X: Any) -> Any:
        """The name of the rule that decides each row."""
        return self._rules.apply(self._checked(X))

    @property
    def _rules(self) -> RuleSet:
        check_is_fitted(self)
        rules: RuleSet = self.ruleset_
        return rules


class RuleSetClassifier(RunsRules):
    """A given ruleset as a classifier that is always fitted. `fit` and `clone` keep the rules as they are.

    It predicts the labels that the outcomes mean.
    """

    _encoded = False

    def __init__(self, ruleset: RuleSet) -> None:
        self.ruleset = ruleset

    @property
    def ruleset_(self) -> RuleSet:
        if not isinstance(self.ruleset, RuleSet):
            kind = type(self.ruleset).__name__
            raise TreeRulesError(f"RuleSetClassifier needs a RuleSet, from load() or parse(), not a {kind}.")
        if self.ruleset.model.computes_outcome:
            raise TreeRulesError("These rules calculate their outcome, so they are no classifier. Use their predict.")
        return self.ruleset

    @property
    def classes_(self) -> NDArray[Any]:
        classes = super().classes_
        return np.arange(len(classes)) if self._encoded else classes

    def fit(self, X: Any = None, y: Any = None, sample_weight: Any = None) -> Self:
        """Learns nothing. An ensemble hands its members the positions of the sorted labels, and wants those back."""
        labels = sorted(self.ruleset_.model.labels)
        seen = np.unique(y).tolist() if isinstance(y, np.ndarray) and y.dtype.kind == "i" else []
        self._encoded = bool(seen) and seen == list(range(len(seen))) and not set(seen) <= set(labels)
        if self._encoded and len(seen) != len(labels):
            self._encoded = False
            if isinstance(labels[0], str):
                raise DataError(f"y has {len(seen)} numbered classes, but the rules have {listing(labels)}.")
        return self

    def predict(self, X: Any) -> Any:
        rules = self._rules
        if self._encoded or rules.model.means:
            rules = _giving_labels(rules, self._encoded)
        return rules.predict(self._checked(X))

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


@lru_cache(maxsize=16)
def _giving_labels(rules: RuleSet, encoded: bool) -> RuleSet:
    """The same conditions, with labels or their positions as the outcomes."""
    model, labels = rules.model, sorted(rules.model.labels)
    given = [labels.index(label) if encoded else label for label in given_labels(model)]
    relabelled = (
        replace(rule, outcome=outcome, outputs=(), counts=None)
        for rule, outcome in zip(model.rules, given[:-1], strict=True)
    )
    default = replace(model.default, outcome=given[-1], outputs=(), counts=None)
    schema = replace(model.schema, target=model.schema.target and Target(model.schema.target.name))
    return RuleSet(replace(model, schema=schema, rules=tuple(relabelled), default=default, examples=()))
