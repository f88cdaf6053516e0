"""What readability costs where the target is a number."""

from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

from treerules.analysis.figures import NO_VALUE, amount, decimals
from treerules.analysis.text_table import text_table
from treerules.estimators.rule_regressor import RuleRegressor
from treerules.language.display import TextResult
from treerules.selection.baselines import GradientBoosting, LinearRegression, MeanGuess
from treerules.selection.cross_validation import CrossValidation, TableModel
from treerules.selection.numeric.figures import errors_of, share_of_variance, squared_errors

_RULES, _CEILING = "rules", "gradient boosting"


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
class NumericComparison(TextResult):
    """`readability_cost` is the R² of gradient boosting minus that of the rules, on the same rows."""

    rows: int
    folds: int
    scores: tuple[EstimateScore, ...]
    readability_cost: float
    readability_standard_error: float
    method: str

    @classmethod
    def of(cls, trials: dict[str, CrossValidation]) -> "NumericComparison":
        rules, ceiling, plan = trials[_RULES].answers(), trials[_CEILING].answers(), trials[_RULES].plan
        cost, error = share_of_variance(rules, squared_errors(rules) - squared_errors(ceiling)) or (0.0, 0.0)
        scores = tuple(_score(name, own) for name, own in trials.items())
        return cls(int(rules.cases.sum()), len(plan.splits), scores, cost, error, plan.method)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def parts(self) -> list[str]:
        header = ["model", "R²", "+/-", "MAE", "RMSE", "terms", "conditions", "seconds"]
        cost, error = self.readability_cost, self.readability_standard_error
        return [
            f"On {self.rows:,} rows, by {self.method}. +/- is one standard error.",
            "",
            text_table(header, map(_score_row, self.scores)),
            "",
            f"Readability {'costs accuracy' if cost > 2 * error else 'has no clear cost'} here: the rules' R² is "
            f"{abs(cost):.3f} +/- {error:.3f} {'below' if cost > 0 else 'above'} that of {_CEILING}.",
        ]


def numeric_models() -> dict[str, TableModel]:
    return {
        _RULES: RuleRegressor(),
        "linear regression": LinearRegression(),
        "mean guess": MeanGuess(),
        _CEILING: GradientBoosting(),
    }


def _score(name: str, trials: CrossValidation) -> EstimateScore:
    terms, conditions = (trials.mean_size or (None, None))[:2]
    seconds = fmean(trial.fit_seconds for trial in trials.trials)
    return EstimateScore(name, *errors_of(trials.answers()), terms, conditions, seconds)


def _score_row(score: EstimateScore) -> list[str]:
    figures = decimals(score.r2), decimals(score.standard_error), amount(score.mae), amount(score.rmse)
    sizes = (NO_VALUE if size is None else f"{size:,.0f}" for size in (score.terms, score.conditions))
    return [score.model, *figures, *sizes, f"{score.fit_seconds:.3f}"]
