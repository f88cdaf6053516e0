"""Learn readable IF-THEN rules from a table, save them as text, edit them and run them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from treerules.model.errors import DataError, TreeRulesError, TreeRulesWarning, UnknownValueWarning, ZeroDivisorWarning
from treerules.ruleset import RuleSet, import_rules, load, parse
from treerules.support.libraries import naming_missing_libraries

if TYPE_CHECKING:
    from treerules.api.keep_pinned import relearn
    from treerules.api.sklearn_import import from_sklearn
    from treerules.engine.record import Decision
    from treerules.estimators.rule_classifier import RuleClassifier
    from treerules.estimators.rule_regressor import RuleRegressor
    from treerules.estimators.ruleset_classifier import RuleSetClassifier
    from treerules.estimators.tree_classifier import TreeClassifier
    from treerules.language.errors import RuleFileError
    from treerules.live import LiveRules
    from treerules.selection.comparison import compare
    from treerules.selection.distillation import distill
    from treerules.selection.error_estimates import error_estimates
    from treerules.selection.frontier import frontier, validate
    from treerules.selection.size_curve import size_curve

__version__ = "0.2.0"
__all__ = [
    "DataError",
    "Decision",
    "LiveRules",
    "RuleClassifier",
    "RuleFileError",
    "RuleRegressor",
    "RuleSet",
    "RuleSetClassifier",
    "TreeClassifier",
    "TreeRulesError",
    "TreeRulesWarning",
    "UnknownValueWarning",
    "ZeroDivisorWarning",
    "compare",
    "distill",
    "error_estimates",
    "from_sklearn",
    "frontier",
    "import_rules",
    "load",
    "parse",
    "relearn",
    "size_curve",
    "validate",
]

# Imported on first use, so that a program that only runs rules never loads numpy or scikit-learn.
_LAZY = {
    "Decision": "treerules.engine.record",
    "LiveRules": "treerules.live",
    "RuleClassifier": "treerules.estimators.rule_classifier",
    "RuleFileError": "treerules.language.errors",
    "RuleRegressor": "treerules.estimators.rule_regressor",
    "TreeClassifier": "treerules.estimators.tree_classifier",
    "RuleSetClassifier": "treerules.estimators.ruleset_classifier",
    "from_sklearn": "treerules.api.sklearn_import",
    "compare": "treerules.selection.comparison",
    "distill": "treerules.selection.distillation",
    "error_estimates": "treerules.selection.error_estimates",
    "size_curve": "treerules.selection.size_curve",
    "frontier": "treerules.selection.frontier",
    "validate": "treerules.selection.frontier",
    "relearn": "treerules.api.keep_pinned",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'treerules' has no attribute {name!r}")
    with naming_missing_libraries():
        return getattr(import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
