"""Predicting rows by models that have not seen them. Imports no scikit-learn, since `treerules learn` runs it."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from treerules.data.columns import LabelledTable
from treerules.learn.core.arrays import Floats
from treerules.learn.core.problem import unit_mean
from treerules.learn.learner import Progress, Rows
from treerules.selection.splits import Plan, Split


class Trial(NamedTuple):
    """One model, fitted to a split's training rows: the class that it gives each test row, and what else is known."""

    predicted: NDArray[Any]
    size: tuple[int, int] | None = None
    fit_seconds: float = 0.0
    training_error: float = np.nan


@dataclass(frozen=True)
class HeldOut:
    """A trial for each split of `plan`. `rows` are all tested rows, in the table's order, and `predicted` is theirs."""

    plan: Plan
    trials: tuple[Trial, ...]
    rows: Rows
    predicted: NDArray[Any]

    def split_errors(self, table: LabelledTable) -> list[float]:
        """The error rate on each split's test rows."""
        pairs = zip(self.plan.splits, self.trials, strict=True)
        return [error_rate(table.take(split.test), trial.predicted) for split, trial in pairs]

    @property
    def mean_size(self) -> list[float] | None:
        """Rules and conditions; None for a model that is not made of them."""
        sizes = [trial.size for trial in self.trials]
        return None if None in sizes else np.array(sizes).mean(axis=0).tolist()


def cross_validate(run: Callable[[Split], Trial], plan: Plan, progress: Progress | None = None) -> HeldOut:
    trials = []
    for number, split in enumerate(plan.splits, 1):
        if progress:
            progress(f"Measuring held-out accuracy ({number} of {len(plan.splits)})")
        trials.append(run(split))
    rows = np.concatenate([split.test for split in plan.splits])
    order = np.argsort(rows)
    return HeldOut(plan, tuple(trials), rows[order], np.concatenate([trial.predicted for trial in trials])[order])


class TableModel(Protocol):
    @property
    def size_(self) -> tuple[int, int] | None:
        """Rules and conditions; None for a model that is not made of them."""

    def fit_table(self, table: LabelledTable) -> Self: ...

    def predict_table(self, table: LabelledTable) -> NDArray[Any]: ...


def try_model(model: TableModel, table: LabelledTable, split: Split, *, on_training: bool = False) -> Trial:
    """Fits `model` in place. With `on_training`, it is also tested on the rows that it learned from."""
    training = table.take(split.training)
    start = time.perf_counter()
    model.fit_table(training)
    seconds = time.perf_counter() - start
    training_error = error_rate(training, model.predict_table(training)) if on_training else np.nan
    return Trial(model.predict_table(table.take(split.test)), model.size_, seconds, training_error)


def row_weights(table: LabelledTable) -> Floats:
    return np.ones(len(table)) if table.weights is None else unit_mean(table.weights)


def error_rate(table: LabelledTable, predicted: NDArray[Any]) -> float:
    return float(np.average(predicted != table.labels, weights=row_weights(table)))
