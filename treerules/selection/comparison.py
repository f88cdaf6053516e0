"""What readability costs on one table: rules and trees beside simpler and stronger models."""

from dataclasses import asdict, dataclass
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np

from treerules.analysis.evaluate import metrics
from treerules.analysis.figures import NO_VALUE, percent
from treerules.analysis.text_table import text_table
from treerules.data.columns import LabelledTable
from treerules.estimators.base import LearningClassifier
from treerules.estimators.rule_classifier import RuleClassifier
from treerules.estimators.tree_classifier import TreeClassifier
from treerules.language.display import TextResult
from treerules.learn.core.arrays import Floats
from treerules.learn.core.folds import FOLDS
from treerules.learn.learner import Progress
from treerules.learn.trees.presets import PRESETS
from treerules.selection.baselines import GradientBoosting, MajorityGuess, NaiveBayes
from treerules.selection.cross_validation import HeldOut, TableModel, cross_validate, row_weights, try_model
from treerules.selection.error_estimates import HEADINGS, ErrorEstimates, estimate_errors
from treerules.selection.splits import k_fold

_DEFAULT, _CEILING = "compact rules", "gradient boosting"
_WARM_UP_ROWS = 300


@dataclass(frozen=True)
class ModelScore:
    """Sizes and `fit_seconds` are means over the folds. A tree is measured as its paths, and the default is a rule."""

    model: str
    accuracy: float
    standard_error: float
    balanced_accuracy: float
    rules: float | None
    conditions: float | None
    fit_seconds: float
    estimates: ErrorEstimates | None = None


@dataclass(frozen=True)
class Comparison(TextResult):
    """`readability_cost` is the accuracy of gradient boosting minus that of the compact rules, on the same rows."""

    rows: int
    folds: int
    scores: tuple[ModelScore, ...]
    readability_cost: float
    readability_standard_error: float

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        header = ["model", "accuracy", "+/-", "balanced", "rules", "conditions", "seconds"]
        parts = [
            f"{self.folds}-fold cross-validation on {self.rows:,} rows. +/- is one standard error, in points.",
            text_table(header, map(_score_row, self.scores)),
            self._verdict(),
        ]
        estimates = [
            [own.model, *map(percent, own.estimates.to_dict().values())] for own in self.scores if own.estimates
        ]
        return "\n\n".join([*parts, text_table(["error estimate", *HEADINGS], estimates)] if estimates else parts)

    def _verdict(self) -> str:
        cost, error = 100 * self.readability_cost, 100 * self.readability_standard_error
        gap = f"{_DEFAULT} are {abs(cost):.1f} +/- {error:.1f} points {'behind' if cost > 0 else 'ahead of'} {_CEILING}"
        if not cost:
            gap = f"{_DEFAULT} are as accurate as {_CEILING}"
        return f"Readability {'costs accuracy' if cost > 2 * error else 'has no clear cost'} here: {gap}."


def compare(
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    folds: int = FOLDS,
    estimates: bool = False,
    types: Any = None,
    missing: Any = None,
) -> Comparison:
    """Cross-validate every model, with its default settings, on the same stratified folds."""
    table = RuleClassifier(types=types, missing=missing).read_table(X, y, sample_weight)
    return compare_table(table, folds, estimates)


def compare_table(
    table: LabelledTable, folds: int = FOLDS, estimates: bool = False, progress: Progress | None = None
) -> Comparison:
    """With `estimates`, rules and trees also get every estimate of their error."""
    report, plan = progress or (lambda _step: None), k_fold(table, folds)
    test_rows = np.concatenate([split.test for split in plan.splits])
    sample, tested = table.take(test_rows[:_WARM_UP_ROWS]), table.take(np.sort(test_rows))
    weights = row_weights(tested)
    scores, right = [], {}
    for name, model in _models().items():
        report(f"Preparing {name}")
        model.fit_table(sample)  # so that no time includes loading code
        report(f"Measuring {name}")
        held_out = cross_validate(partial(try_model, model, table), plan)
        own = estimate_errors(model, table, held_out) if estimates and isinstance(model, LearningClassifier) else None
        right[name] = (held_out.predicted == tested.labels).astype(float)
        scores.append(_score(name, tested, held_out, _mean_and_error(right[name], weights), own))
    return Comparison(len(tested), folds, tuple(scores), *_mean_and_error(right[_CEILING] - right[_DEFAULT], weights))


def _models() -> dict[str, TableModel]:
    return {
        _DEFAULT: RuleClassifier("compact"),
        "c45 rules": RuleClassifier("c45"),
        **{f"{preset} tree": TreeClassifier(preset) for preset in PRESETS},
        "naive Bayes": NaiveBayes(),
        "majority guess": MajorityGuess(),
        _CEILING: GradientBoosting(),
    }


def _mean_and_error(values: Floats, weights: Floats) -> tuple[float, float]:
    mean = float(np.average(values, weights=weights))
    return mean, float(np.linalg.norm(weights * (values - mean)) / weights.sum())


def _score(
    name: str, table: LabelledTable, held_out: HeldOut, accuracy: tuple[float, float], estimates: ErrorEstimates | None
) -> ModelScore:
    confusion = metrics.confusion_matrix(table.labels, held_out.predicted, len(table.classes), row_weights(table))
    rules, conditions = held_out.mean_size or (None, None)
    seconds = fmean(trial.fit_seconds for trial in held_out.trials)
    return ModelScore(name, *accuracy, metrics.balanced_accuracy(confusion), rules, conditions, seconds, estimates)


def _score_row(score: ModelScore) -> list[str]:
    return [
        score.model,
        percent(score.accuracy),
        f"{100 * score.standard_error:.1f}",
        percent(score.balanced_accuracy),
        *(NO_VALUE if size is None else f"{size:,.0f}" for size in (score.rules, score.conditions)),
        f"{score.fit_seconds:.3f}",
    ]
