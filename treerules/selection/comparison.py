"""What readability costs on one table: rules and trees beside simpler and stronger models."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

from treerules.analysis.evaluate import metrics
from treerules.analysis.evaluate.ranking import Ranking, rarer_label
from treerules.analysis.figures import NO_VALUE, Figures, amount, decimals, percent
from treerules.analysis.text_table import text_table
from treerules.data.columns import LabelledTable
from treerules.estimators.base import LearningClassifier
from treerules.estimators.rule_classifier import RuleClassifier
from treerules.estimators.rule_regressor import RuleRegressor
from treerules.estimators.tree_classifier import TreeClassifier
from treerules.learn.core.folds import FOLDS
from treerules.learn.learner import Progress
from treerules.learn.trees.presets import PRESETS
from treerules.model.errors import TreeRulesError
from treerules.model.values import shown
from treerules.selection.baselines import ConstantGuess, GradientBoosting, LinearRegression
from treerules.selection.bayes import BayesianNetwork, NaiveBayes
from treerules.selection.cross_validation import CrossValidation, TableModel, cross_validate, try_model, typed_test_rows
from treerules.selection.design import Arguments, Design
from treerules.selection.error_estimates import HEADINGS, ErrorEstimates, estimate_errors
from treerules.selection.splits import plan_validation

_DEFAULT, _RULES, _SCORECARD, _CEILING = "compact rules", "rules", "scorecard", "gradient boosting"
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
    ranking: Ranking | None = field(default=None, compare=False)  # for two classes

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"ranking": self.ranking and self.ranking.to_dict()}


@dataclass(frozen=True)
class Comparison(Figures):
    """`readability_cost` is the accuracy of gradient boosting minus that of the compact rules, on the same rows.

    `dependencies` has the links of the Bayesian network that are beyond chance, if those were asked for.
    """

    rows: int
    folds: int
    scores: tuple[ModelScore, ...]
    readability_cost: float
    readability_standard_error: float
    method: str
    dependencies: Mapping[str, str] | None = None

    def plot(self, ax: Any = None) -> Any:
        """Draw the gains of the rules, the scorecard and gradient boosting with matplotlib. Returns the Axes."""
        for score in (own for own in self.scores if own.model in (_DEFAULT, _SCORECARD, _CEILING)):
            if score.ranking is None:
                raise TreeRulesError("A gains chart needs a target with two classes.")
            ax = score.ranking.plot(ax, score.model)
        return ax

    def parts(self) -> Iterator[str]:
        header = ["model", "accuracy", "+/-", "balanced", "rules", "conditions", "listed values", "seconds"]
        yield f"On {self.rows:,} rows, by {self.method}. +/- is one standard error, in points."
        yield from ("", text_table(header, map(_score_row, self.scores)), "", self._verdict())
        if rankings := {own.model: own.ranking for own in self.scores if own.ranking}:
            title = f"ranking {shown(next(iter(rankings.values())).label)}"
            header = [title, "AUC", "avg. precision", "caught in top 10%", "Brier score", "calibration gap"]
            yield from ("", text_table(header, ([name, *_ranking_cells(own)] for name, own in rankings.items())))
            best = max((name for name in (_SCORECARD, _DEFAULT) if name in rankings), key=lambda own: rankings[own].auc)
            aucs = (decimals(rankings[name].auc) for name in (best, _CEILING))
            yield from ("", "For ranking, take the {}: AUC {}, against {} for {}.".format(best, *aucs, _CEILING))
        estimates = [
            [own.model, *map(percent, own.estimates.to_dict().values())] for own in self.scores if own.estimates
        ]
        if estimates:
            yield from ("", text_table(["error estimate", *HEADINGS], estimates))
        if self.dependencies is not None:
            links = text_table(["input", "depends on the class and on"], self.dependencies.items(), 2)
            yield from (
                "",
                links if self.dependencies else "These rows show no link between inputs that is beyond chance.",
            )

    def _verdict(self) -> str:
        cost, error = 100 * self.readability_cost, 100 * self.readability_standard_error
        gap = f"{_DEFAULT} are {abs(cost):.1f} +/- {error:.1f} points {'behind' if cost > 0 else 'ahead of'} {_CEILING}"
        if not cost:
            gap = f"{_DEFAULT} are as accurate as {_CEILING}"
        return _verdict(cost, error, gap)


@dataclass(frozen=True)
class EstimateScore:
    """`standard_error` is that of `r2`. Sizes and `fit_seconds` are means over the folds."""

    model: str
    r2: float | None
    standard_error: float | None
    mae: float
    rmse: float
    terms: float | None
    conditions: float | None
    fit_seconds: float


@dataclass(frozen=True)
class NumericComparison(Figures):
    """`readability_cost` is the R² of gradient boosting minus that of the rules, on the same rows."""

    rows: int
    folds: int
    scores: tuple[EstimateScore, ...]
    readability_cost: float
    readability_standard_error: float
    method: str

    def parts(self) -> Iterator[str]:
        header = ["model", "R²", "+/-", "MAE", "RMSE", "terms", "conditions", "seconds"]
        cost, error = self.readability_cost, self.readability_standard_error
        gap = f"the rules' R² is {abs(cost):.3f} +/- {error:.3f} {'below' if cost > 0 else 'above'} that of {_CEILING}"
        yield f"On {self.rows:,} rows, by {self.method}. +/- is one standard error."
        yield from ("", text_table(header, map(_estimate_row, self.scores)), "", _verdict(cost, error, gap))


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
    network: bool = False,
    numeric: bool | None = None,
    types: Any = None,
    missing: Any = None,
) -> Comparison | NumericComparison:
    """Test every model, with its default settings, on the same held-out rows. See `validate` for the arguments.

    With `network`, the result says which input depends on which in the Bayesian network.
    """
    given = Arguments(X, y, sample_weight, count, group, time, test)
    table, design = given.design(given.table(types=types, missing=missing, numeric=numeric))
    return compare_table(table, folds, estimates, design=design, network=network)


def compare_table(
    table: LabelledTable,
    folds: int = FOLDS,
    estimates: bool = False,
    progress: Progress | None = None,
    design: Design | None = None,
    network: bool = False,
) -> Comparison | NumericComparison:
    """With `estimates`, rules and trees also get every estimate of their error."""
    numeric = table.numbers is not None
    if numeric and (estimates or network):
        advice = "If its numbers stand for classes, give numeric=False."
        raise TreeRulesError(f"Error estimates and the network are for classes, but the target is a quantity. {advice}")
    report, plan = progress or (lambda _step: None), plan_validation(table, design, folds, every_fold=True)
    tested, sample = typed_test_rows(table, plan), table.take(plan.splits[0].training.rows[:_WARM_UP_ROWS])
    two_classes, trials, errors = not numeric and len(table.classes) == 2, {}, {}
    for name, model in _models(numeric, two_classes).items():
        report(f"Preparing {name}")
        model.fit_table(replace(sample, counts=None))  # so that no time includes loading code
        report(f"Measuring {name}")
        trials[name] = cross_validate(partial(try_model, model, table, tested, ranked=two_classes), plan)
        if estimates and isinstance(model, LearningClassifier):
            errors[name] = estimate_errors(model, table, trials[name])
    rules, ceiling = trials[_RULES if numeric else _DEFAULT].answers(), trials[_CEILING].answers()
    sizes = int(rules.cases.sum()), len(plan.splits)
    if numeric:
        cost = rules.share_of_variance(rules.squared_errors - ceiling.squared_errors) or (0.0, 0.0)
        return NumericComparison(*sizes, tuple(map(_estimate_score, trials, trials.values())), *cost, plan.method)
    scores = tuple(_score(name, own, errors.get(name)) for name, own in trials.items())
    gaps = ceiling.right - rules.right
    parents = BayesianNetwork().fit_table(table).dependencies(table) if network else None
    return Comparison(*sizes, scores, rules.mean(gaps), rules.standard_error(gaps), plan.method, parents)


def _models(numeric: bool, two_classes: bool) -> dict[str, TableModel]:
    if numeric:
        baselines: dict[str, TableModel] = {"linear regression": LinearRegression(), "mean guess": ConstantGuess()}
        return {_RULES: RuleRegressor(), **baselines, _CEILING: GradientBoosting()}
    return {
        _DEFAULT: RuleClassifier("compact"),
        **({_SCORECARD: RuleClassifier("points")} if two_classes else {}),
        "c45 rules": RuleClassifier("c45"),
        **{f"{preset} tree": TreeClassifier(preset) for preset in PRESETS},
        "naive Bayes": NaiveBayes(),
        "Bayesian network": BayesianNetwork(),
        "majority guess": ConstantGuess(),
        _CEILING: GradientBoosting(),
    }


def _score(name: str, trials: CrossValidation, estimates: ErrorEstimates | None) -> ModelScore:
    answers, n_classes = trials.answers(), len(trials.plan.tested.classes)
    confusion = metrics.confusion_matrix(answers.actual, answers.predicted, n_classes, answers.amounts)
    accuracy = answers.mean(answers.right), answers.standard_error(answers.right), metrics.balanced_accuracy(confusion)
    rules, conditions, values = trials.mean_size or (None, None, None)
    ranking = trials.ranking(rarer_label(trials.class_totals))
    return ModelScore(name, *accuracy, rules, conditions, trials.fit_seconds, estimates, values, ranking)


def _estimate_score(name: str, trials: CrossValidation) -> EstimateScore:
    terms, conditions, _ = trials.mean_size or (None, None, None)
    return EstimateScore(name, *trials.answers().errors(), terms, conditions, trials.fit_seconds)


def _verdict(cost: float, error: float, gap: str) -> str:
    return f"Readability {'costs accuracy' if cost > 2 * error else 'has no clear cost'} here: {gap}."


def _ranking_cells(ranking: Ranking) -> list[str]:
    figures = decimals(ranking.auc), decimals(ranking.average_precision), percent(ranking.caught(0.1))
    return [*figures, f"{ranking.brier:.4f}", percent(ranking.calibration_error)]


def _score_row(score: ModelScore) -> list[str]:
    figures = percent(score.accuracy), f"{100 * score.standard_error:.1f}", percent(score.balanced_accuracy)
    return _row(score, figures, score.rules, score.conditions, score.listed_values)


def _estimate_row(score: EstimateScore) -> list[str]:
    figures = decimals(score.r2), decimals(score.standard_error), amount(score.mae), amount(score.rmse)
    return _row(score, figures, score.terms, score.conditions)


def _row(score: ModelScore | EstimateScore, figures: tuple[str, ...], *sizes: float | None) -> list[str]:
    written = (NO_VALUE if size is None else f"{size:,.0f}" for size in sizes)
    return [score.model, *figures, *written, f"{score.fit_seconds:.3f}"]
