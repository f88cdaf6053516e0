"""How well learned rules do on rows that they were not learned from."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from treerules.analysis.evaluate import metrics
from treerules.analysis.evaluate.flagging import Flagging, flagging_of
from treerules.analysis.evaluate.ranking import Ranking, label_of_interest
from treerules.analysis.figures import NO_VALUE, Figures, amount, decimals, percent
from treerules.data.frames import read_columns
from treerules.engine.table import TableEngine
from treerules.learn.learner import NO_CLASS, Learner, Progress, predict_columns
from treerules.learn.settings import Settings
from treerules.model.costs import cost_matrix
from treerules.model.purpose import HeldOut
from treerules.model.rules import RuleModel
from treerules.model.schema import Outcome
from treerules.model.values import shown
from treerules.selection.cross_validation import CrossValidation, Trial, cross_validate
from treerules.selection.design import Design
from treerules.selection.splits import Plan, Split, plan_validation

FEWEST_ROWS = 10
_RARE = 1 / 3


@dataclass(frozen=True)
class Validation(Figures):
    """Figures on `rows` held-out rows, or counted cases, weighted by sample weights but not by class weights.

    `set_aside` more rows got an outcome that is no class of the table, and count as neither right nor wrong.
    Costs are per row, and None unless the settings have costs. `baseline_cost` is that of always answering
    `baseline_answer`, the cheapest constant answer.
    """

    method: str
    rows: int
    accuracy: float
    standard_error: float
    balanced_accuracy: float
    balanced_standard_error: float
    majority_accuracy: float
    cost: float | None = None
    cost_standard_error: float | None = None
    majority_cost: float | None = None
    baseline_cost: float | None = None
    baseline_answer: Outcome | None = None
    set_aside: int = 0
    flagging: Flagging | None = None
    ranking: Ranking | None = field(default=None, compare=False)  # for two classes
    ranked: bool = False  # whether the ranking says more than the accuracy, and so is shown

    def on_record(self) -> list[tuple[str, float]]:
        """For the `held out` line: the figure that the rules aim at, then any others."""
        caught = self.flagging.caught if self.flagging else None
        figures = {"accuracy": self.accuracy} if caught is None else {"recall": caught}
        figures |= {"AUC": self.ranking.auc} if self.ranking and self.ranked else {}
        return [(name, round(value, 4)) for name, value in figures.items()]

    def cells(self) -> dict[str, str]:
        """For a line of a table, by heading."""
        cells = {"Held-out accuracy": percent(self.accuracy), "Balanced": percent(self.balanced_accuracy)}
        if self.cost is not None:
            cells["Cost"] = amount(self.cost)
        if flagging := self.flagging:
            shares = map(percent, (flagging.flag_rate, flagging.caught, flagging.precision))
            cells |= dict(zip(("Flagged", "Caught", "Precision"), shares, strict=True))
        if ranking := self.ranking:
            cells |= {"AUC": decimals(ranking.auc), "Avg. precision": decimals(ranking.average_precision)}
        return cells

    def parts(self) -> list[str]:
        lines = [
            f"Held-out accuracy: {percent(self.accuracy)} +/- {100 * self.standard_error:.1f} "
            f"(balanced: {percent(self.balanced_accuracy)}) on {self.rows:,} rows, by {self.method}",
            f"Always guessing the majority: {percent(self.majority_accuracy)}",
        ]
        if self.cost is not None:
            baseline = (
                f"always {shown(self.baseline_answer)}, the cheapest constant answer: {amount(self.baseline_cost)}"
            )
            lines.append(f"Held-out cost per row: {amount(self.cost)} ({baseline})")
        if self.flagging:
            lines.append(f"Held out: {self.flagging}")
        if self.set_aside:
            lines.append(f"Not counted: {self.set_aside:,} more, whose outcome is no label in the data")
        return [*lines, *(("", "On the held-out rows:", *self.ranking.parts()) if self.ranking and self.ranked else ())]


@dataclass(frozen=True)
class NumericValidation(Figures):
    """Figures on `rows` held-out rows, or counted cases. `r2` is None if all of them have the same target.

    `baseline_mae` is that of always guessing their mean.
    """

    method: str
    rows: int
    r2: float | None
    standard_error: float | None  # of `r2`
    mae: float
    rmse: float
    baseline_mae: float

    def on_record(self) -> list[tuple[str, float]]:
        return [*([] if self.r2 is None else [("R2", round(self.r2, 4))]), ("MAE", float(f"{self.mae:.4g}"))]

    def cells(self) -> dict[str, str]:
        r2 = NO_VALUE if self.r2 is None else f"{self.r2:.4f}"
        return {"Held-out R²": r2, "MAE": amount(self.mae), "RMSE": amount(self.rmse)}

    def parts(self) -> list[str]:
        figures = ", ".join(f"{title} {text}" for title, text in self.cells().items())
        baseline = f"Always guessing the mean: MAE {amount(self.baseline_mae)}"
        return [f"{figures} on {self.rows:,} rows, by {self.method}", baseline]


def plan_for(learner: Learner, design: Design | None = None) -> Plan | None:
    """None if there are too few rows to hold any out."""
    if learner.table.n_cases < FEWEST_ROWS and not (design and design.test):
        return None
    return plan_validation(learner.table, design)


def measure_held_out(
    learner: Learner, settings: Settings, model: RuleModel, plan: Plan, progress: Progress | None = None
) -> Validation | NumericValidation | None:
    """`model` is what these settings give on all rows. None if no held-out row got a class or a number."""
    trials = cross_validate(partial(_try_learner, learner, settings, model, plan), plan, progress)
    if learner.table.numbers is None:
        return _figures(trials, learner.completed(settings), model)
    every = trials.answers()
    answers = every.take(np.isfinite(every.predicted))  # a pinned rule may give a row no number
    if not len(answers.cases):
        return None
    baseline = answers.mean(np.abs(answers.actual - answers.mean(answers.actual)))
    return NumericValidation(plan.method, int(answers.cases.sum()), *answers.errors(), baseline)


def with_validation(model: RuleModel, validation: Validation | NumericValidation | None) -> RuleModel:
    """The model with the figure that it aims at on record, unless it has one of a budget that could not be met."""
    if validation is None or model.held_out:
        return model
    (metric, value), *others = validation.on_record()
    return replace(model, held_out=HeldOut(metric, value, validation.method, validation.rows, tuple(others)))


def _try_learner(learner: Learner, settings: Settings, model: RuleModel, plan: Plan, split: Split) -> Trial:
    if plan.apart is None:
        predicted, risks = learner.predict_held_out(settings, split.training, split.test.rows)
        return Trial(predicted, risks=risks)
    X, kept = plan.apart.X, plan.apart.amounts.kept
    if learner.table.numbers is not None:
        return Trial(TableEngine(model).predict(X)[kept])
    predicted, risks = predict_columns(model, read_columns(X, model), X.n_rows, plan.tested.classes)
    return Trial(predicted[kept], risks=None if risks is None else risks[kept])


def _figures(trials: CrossValidation, settings: Settings, model: RuleModel) -> Validation | None:
    every, classes = trials.answers(), trials.plan.tested.classes
    if (every.predicted == NO_CLASS).all():
        return None
    answers = every.take(every.predicted != NO_CLASS)
    confusion = metrics.confusion_matrix(answers.actual, answers.predicted, len(classes), answers.amounts)
    shares = confusion.sum(axis=1) / confusion.sum()
    # What each row adds to the mean recall, to first order.
    off_recall = answers.right - metrics.recall(confusion)[answers.actual]
    balanced = off_recall / shares[answers.actual] / np.count_nonzero(shares)
    costly: dict[str, Any] = {}
    if settings.costs is not None:
        costs = np.array(cost_matrix(settings.costs, classes))
        paid, constant = costs[answers.actual, answers.predicted], shares @ costs
        costly = {
            "cost": answers.mean(paid),
            "cost_standard_error": answers.standard_error(paid),
            "majority_cost": float(constant[shares.argmax()]),
            "baseline_cost": float(constant.min()),
            "baseline_answer": classes[constant.argmin()],
        }
    flagging = flagging_of(model, classes, every.predicted, every.actual, every.amounts, int(every.cases.sum()))
    ranking = trials.ranking(label_of_interest(model, trials.class_totals))
    return Validation(
        trials.plan.method,
        int(answers.cases.sum()),
        metrics.accuracy(confusion),
        answers.standard_error(answers.right),
        metrics.balanced_accuracy(confusion),
        answers.standard_error(balanced),
        metrics.majority_accuracy(confusion),
        set_aside=int(every.cases.sum() - answers.cases.sum()),
        flagging=flagging,
        ranking=ranking,
        ranked=ranking is not None and (ranking.base_rate < _RARE or bool(flagging or model.calibration)),
        **costly,
    )
