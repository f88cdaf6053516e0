"""What readability costs on one table: rules and trees beside simpler and stronger models."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from statistics import fmean
from typing import Any

from treerules.analysis.evaluate import metrics
from treerules.analysis.figures import NO_VALUE, percent
from treerules.analysis.text_table import text_table
from treerules.data.columns import LabelledTable
from treerules.estimators.base import LearningClassifier
from treerules.estimators.rule_classifier import RuleClassifier
from treerules.estimators.tree_classifier import TreeClassifier
from treerules.language.display import TextResult
from treerules.learn.core.folds import FOLDS
from treerules.learn.learner import Progress
from treerules.learn.trees.presets import PRESETS
from treerules.selection.baselines import GradientBoosting, MajorityGuess, NaiveBayes
from treerules.selection.cross_validation import CrossValidation, TableModel, cross_validate, try_model, typed_test_rows
from treerules.selection.design import Design, read_design
from treerules.selection.error_estimates import HEADINGS, ErrorEstimates, estimate_errors
from treerules.selection.splits import plan_validation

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
    listed_values: float | None = None


@dataclass(frozen=True)
class Comparison(TextResult):
    """`readability_cost` is the accuracy of gradient boosting minus that of the compact rules, on the same rows."""

    rows: int
    folds: int
    scores: tuple[ModelScore, ...]
    readability_cost: float
    readability_standard_error: float
    method: str

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        header = ["model", "accuracy", "+/-", "balanced", "rules", "conditions", "listed values", "seconds"]
        parts = [
            f"On {self.rows:,} rows, by {self.method}. +/- is one standard error, in points.",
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
    count: Any = None,
    group: Any = None,
    time: Any = None,
    test: Any = None,
    folds: int = FOLDS,
    estimates: bool = False,
    types: Any = None,
    missing: Any = None,
) -> Comparison:
    """Test every model, with its default settings, on the same held-out rows. See `validate` for the arguments."""
    read = RuleClassifier(types=types, missing=missing).read_table
    table, design = read_design(read, X, y, sample_weight, count, group, time, test)
    return compare_table(table, folds, estimates, design=design)


def compare_table(
    table: LabelledTable,
    folds: int = FOLDS,
    estimates: bool = False,
    progress: Progress | None = None,
    design: Design | None = None,
) -> Comparison:
    """With `estimates`, rules and trees also get every estimate of their error."""
    report, plan = progress or (lambda _step: None), plan_validation(table, design, folds, every_fold=True)
    tested, sample = typed_test_rows(table, plan), table.take(plan.splits[0].training.rows[:_WARM_UP_ROWS])
    scores, answers = [], {}
    for name, model in _models().items():
        report(f"Preparing {name}")
        model.fit_table(replace(sample, counts=None))  # so that no time includes loading code
        report(f"Measuring {name}")
        trials = cross_validate(partial(try_model, model, table, tested), plan)
        own = estimate_errors(model, table, trials) if estimates and isinstance(model, LearningClassifier) else None
        answers[name] = trials.answers()
        scores.append(_score(name, trials, own))
    rules = answers[_DEFAULT]
    gaps = answers[_CEILING].right - rules.right
    rows, n_splits = int(rules.cases.sum()), len(plan.splits)
    return Comparison(rows, n_splits, tuple(scores), rules.mean(gaps), rules.standard_error(gaps), plan.method)


def _models() -> dict[str, TableModel]:
    return {
        _DEFAULT: RuleClassifier("compact"),
        "c45 rules": RuleClassifier("c45"),
        **{f"{preset} tree": TreeClassifier(preset) for preset in PRESETS},
        "naive Bayes": NaiveBayes(),
        "majority guess": MajorityGuess(),
        _CEILING: GradientBoosting(),
    }


def _score(name: str, trials: CrossValidation, estimates: ErrorEstimates | None) -> ModelScore:
    answers, n_classes = trials.answers(), len(trials.plan.tested.classes)
    confusion = metrics.confusion_matrix(answers.actual, answers.predicted, n_classes, answers.amounts)
    accuracy = answers.mean(answers.right), answers.standard_error(answers.right), metrics.balanced_accuracy(confusion)
    rules, conditions, values = trials.mean_size or (None, None, None)
    seconds = fmean(trial.fit_seconds for trial in trials.trials)
    return ModelScore(name, *accuracy, rules, conditions, seconds, estimates, values)


def _score_row(score: ModelScore) -> list[str]:
    return [
        score.model,
        percent(score.accuracy),
        f"{100 * score.standard_error:.1f}",
        percent(score.balanced_accuracy),
        *(
            NO_VALUE if size is None else f"{size:,.0f}"
            for size in (score.rules, score.conditions, score.listed_values)
        ),
        f"{score.fit_seconds:.3f}",
    ]
