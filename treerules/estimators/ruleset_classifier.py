"""Running a ruleset as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from treerules.estimators.base import Classifier, class_array
from treerules.learn.importances import rule_importances
from treerules.model.errors import TreeRulesError
from treerules.ruleset import RuleSet


class RunsRules(Classifier):
    """Every answer comes from `ruleset_`, so the estimator and the saved file cannot differ."""

    @property
    def classes_(self) -> NDArray[Any]:
        return class_array(sorted(self._rules.outcomes))

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Per input, its share of the entropy that the rules remove from the rows that they were measured on."""
        return rule_importances(self._rules.model)

    def predict(self, X: Any) -> Any:
        return self._rules.predict(self._checked(X))

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The smoothed class shares of the deciding rule, in the order of `classes_`."""
        probabilities, outcomes = self._rules.predict_proba(self._checked(X)), self._rules.outcomes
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
    """A given ruleset as a classifier that is always fitted. `fit` and `clone` keep the rules as they are."""

    def __init__(self, ruleset: RuleSet) -> None:
        self.ruleset = ruleset

    @property
    def ruleset_(self) -> RuleSet:
        if not isinstance(self.ruleset, RuleSet):
            kind = type(self.ruleset).__name__
            raise TreeRulesError(f"RuleSetClassifier needs a RuleSet, from load() or parse(), not a {kind}.")
        return self.ruleset

    def fit(self, X: Any = None, y: Any = None, sample_weight: Any = None) -> Self:
        """Learns nothing."""
        _ = self.ruleset_
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags
