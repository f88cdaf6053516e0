"""How well learned rules do on rows that they were not learned from."""

from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np

from treerules.analysis.evaluate import metrics
from treerules.analysis.figures import amount, percent
from treerules.data.columns import LabelledTable
from treerules.learn.learner import NO_CLASS, Learner, Progress
from treerules.learn.settings import Settings
from treerules.model.costs import cost_matrix
from treerules.selection.cross_validation import HeldOut, Trial, cross_validate
from treerules.selection.splits import Split, k_fold_or_hold_out

FEWEST_ROWS = 10


@dataclass(frozen=True)
class Validation:
    """Figures on `rows` held-out rows, weighted by sample weights but not by class weights.

    `set_aside` more rows got an outcome that is no class of the table, and count as neither right nor wrong.
    Costs are per row, and None unless the settings have costs.
    """

    method: str
    rows: int
    accuracy: float
    standard_error: float
    balanced_accuracy: float
    majority_accuracy: float
    cost: float | None = None
    majority_cost: float | None = None
    set_aside: int = 0

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        lines = [
            f"Held-out accuracy: {percent(self.accuracy)} (balanced: {percent(self.balanced_accuracy)}), "
            f"by {self.method} on {self.rows:,} rows",
            f"Always guessing the majority: {percent(self.majority_accuracy)}",
        ]
        if self.cost is not None:
            lines.append(f"Held-out cost per row: {amount(self.cost)} (the majority: {amount(self.majority_cost)})")
        if self.set_aside:
            lines.append(f"Not counted: {self.set_aside:,} more, whose outcome is no label in the data")
        return "\n".join(lines)


def validate(learner: Learner, settings: Settings, progress: Progress | None = None) -> Validation | None:
    """None if there are too few rows to hold any out."""
    if len(learner.table) < FEWEST_ROWS:
        return None
    held_out = cross_validate(partial(try_learner, learner, settings), k_fold_or_hold_out(learner.table), progress)
    return held_out_figures(held_out, learner.table, settings)


def try_learner(learner: Learner, settings: Settings, split: Split) -> Trial:
    return Trial(learner.predict_held_out(settings, split.training, split.test))


def held_out_figures(held_out: HeldOut, table: LabelledTable, settings: Settings) -> Validation | None:
    """None if no held-out row got one of the table's classes."""
    has_class = held_out.predicted != NO_CLASS
    scored, predicted = held_out.rows[has_class], held_out.predicted[has_class]
    if not len(scored):
        return None
    weights = np.ones(len(scored)) if table.weights is None else table.weights[scored] / table.weights[scored].max()
    confusion = metrics.confusion_matrix(table.labels[scored], predicted, len(table.classes), weights)
    accuracy = metrics.accuracy(confusion)
    cost = majority_cost = None
    if settings.costs is not None:
        costs, totals = np.array(cost_matrix(settings.costs, table.classes)), confusion.sum(axis=1)
        cost = metrics.total_cost(confusion, costs) / float(totals.sum())
        majority_cost = float(totals @ costs[:, totals.argmax()] / totals.sum())
    return Validation(
        held_out.plan.method,
        len(scored),
        accuracy,
        float(np.sqrt(max(0.0, accuracy * (1 - accuracy)) * (weights**2).sum()) / weights.sum()),
        metrics.balanced_accuracy(confusion),
        metrics.majority_accuracy(confusion),
        cost,
        majority_cost,
        len(held_out.rows) - len(scored),
    )
