"""How close learned estimates come to numbers that they were not learned from."""

from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np

from treerules.analysis.figures import NO_VALUE, amount
from treerules.engine.table import TableEngine
from treerules.language.display import TextResult
from treerules.learn.learner import Learner, Progress
from treerules.learn.settings import Settings
from treerules.model.purpose import HeldOut
from treerules.model.rules import RuleModel
from treerules.selection.cross_validation import Trial, cross_validate
from treerules.selection.numeric.figures import errors_of
from treerules.selection.splits import Plan, Split


@dataclass(frozen=True)
class NumericValidation(TextResult):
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

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def cells(self) -> dict[str, str]:
        """For a line of a table, by heading."""
        r2 = NO_VALUE if self.r2 is None else f"{self.r2:.4f}"
        return {"Held-out R²": r2, "MAE": amount(self.mae), "RMSE": amount(self.rmse)}

    def parts(self) -> list[str]:
        figures = ", ".join(f"{title} {text}" for title, text in self.cells().items())
        baseline = f"Always guessing the mean: MAE {amount(self.baseline_mae)}"
        return [f"{figures} on {self.rows:,} rows, by {self.method}", baseline]

    def on_record(self) -> HeldOut:
        mae = "MAE", float(f"{self.mae:.4g}")
        if self.r2 is None:
            return HeldOut(*mae, self.method, self.rows)
        return HeldOut("R2", round(self.r2, 4), self.method, self.rows, (mae,))


def measure_estimates(
    learner: Learner, settings: Settings, model: RuleModel, plan: Plan, progress: Progress | None = None
) -> NumericValidation | None:
    """Rows that a pinned rule gives no number are left out. None if that is all of them."""
    trials = cross_validate(partial(_try_learner, learner, settings, model, plan), plan, progress)
    answers = trials.answers()
    if not (known := np.isfinite(answers.predicted)).any():
        return None
    answers = answers.take(known)
    baseline = answers.mean(np.abs(answers.actual - answers.mean(answers.actual)))
    return NumericValidation(plan.method, int(answers.cases.sum()), *errors_of(answers), baseline)


def _try_learner(learner: Learner, settings: Settings, model: RuleModel, plan: Plan, split: Split) -> Trial:
    if plan.apart is None:
        return Trial(learner.estimate_held_out(settings, split.training, split.test.rows))
    return Trial(TableEngine(model).predict(plan.apart.X)[plan.apart.amounts.kept])
