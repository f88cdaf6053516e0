"""Predicting rows by models that have not seen them. Imports no scikit-learn, since `treerules learn` runs it."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self, cast

import numpy as np
from numpy.typing import NDArray

from treerules.analysis.evaluate.ranking import Ranking
from treerules.data.columns import LabelledTable
from treerules.learn.core.arrays import Floats
from treerules.learn.core.problem import unit_mean
from treerules.learn.learner import Progress, Rows
from treerules.model.schema import Outcome
from treerules.selection.splits import Plan, Split

Limit = int | None  # on the size of a model; None is no limit


class Trial(NamedTuple):
    """One model, fitted to a split's training rows: the class that it gives each test row, and what else is known.

    `size` is in rules, conditions and listed values. Of two classes, `risks` are the second's probabilities.
    """

    predicted: NDArray[Any]
    size: tuple[int, ...] | None = None
    fit_seconds: float = 0.0
    training_error: float = np.nan
    risks: Floats | None = None


@dataclass(frozen=True)
class Answers:
    """Per tested row: its class or number and the one predicted,
    the weight of each of its cases, their number, and its group."""

    actual: NDArray[Any]
    predicted: NDArray[Any]
    weights: Floats
    cases: NDArray[np.int64]
    groups: Rows | None

    @property
    def amounts(self) -> Floats:
        return self.weights * self.cases

    @property
    def right(self) -> Floats:
        right: Floats = (self.actual == self.predicted).astype(float)
        return right

    def take(self, rows: NDArray[Any]) -> "Answers":
        groups = None if self.groups is None else self.groups[rows]
        return Answers(self.actual[rows], self.predicted[rows], self.weights[rows], self.cases[rows], groups)

    def mean(self, values: Floats) -> float:
        return float(np.average(values, weights=self.amounts))

    def standard_error(self, values: Floats) -> float:
        """Of the mean. The rows of a group count as one observation, and otherwise each case does."""
        deviations = self.weights * (values - self.mean(values))
        if self.groups is None:
            variance = self.cases @ np.square(deviations)
        else:
            variance = np.square(np.bincount(self.groups, deviations * self.cases)).sum()
        return float(np.sqrt(variance) / self.amounts.sum())

    @property
    def squared_errors(self) -> Floats:
        squares: Floats = np.square(self.predicted - self.actual)
        return squares

    def share_of_variance(self, squares: Floats) -> tuple[float, float] | None:
        """The mean of `squares` over the variance of the true numbers, and its standard error to first order."""
        if not np.ptp(self.actual):
            return None
        spreads = np.square(self.actual - self.mean(self.actual))
        share = self.mean(squares) / (variance := self.mean(spreads))
        return share, self.standard_error(squares - share * spreads) / variance

    def errors(self) -> tuple[float | None, float | None, float, float]:
        """R² and its standard error, which are None if all true numbers are equal; then MAE and RMSE."""
        share, error = self.share_of_variance(self.squared_errors) or (None, None)
        mae, rmse = self.mean(np.abs(self.predicted - self.actual)), self.mean(self.squared_errors) ** 0.5
        return None if share is None else 1 - share, error, mae, rmse


@dataclass(frozen=True)
class CrossValidation:
    """A trial for each split of `plan`."""

    plan: Plan
    trials: tuple[Trial, ...]

    def answers(self, splits: slice = slice(None)) -> Answers:
        table, groups = self.plan.tested, self.plan.groups
        parts = [split.test for split in self.plan.splits[splits]]
        rows = np.concatenate([part.rows for part in parts])
        cases = np.ones(len(rows), np.int64) if table.counts is None else table.counts[rows]
        weights = np.ones(len(rows)) if table.weights is None else unit_mean(table.weights[rows])
        if parts[0].cases is not None:
            cases = np.concatenate([part.cases for part in parts if part.cases is not None])
            weights = np.ones(len(rows)) if table.counts is None else weights  # the weights were the counts
        predicted = np.concatenate([trial.predicted for trial in self.trials[splits]])
        actual = table.labels if table.numbers is None else table.numbers
        return Answers(actual[rows], predicted, weights, cases, None if groups is None else groups[rows])

    def ranking(self, label: Outcome | None) -> Ranking | None:
        """Of all tested rows together, for one of two classes."""
        risks, classes = [trial.risks for trial in self.trials if trial.risks is not None], self.plan.tested.classes
        if len(risks) < len(self.trials) or label is None or label not in classes[:2]:
            return None
        answers, code, joined = self.answers(), classes.index(label), np.concatenate(risks)
        return Ranking.of(label, joined if code else 1 - joined, answers.actual == code, answers.amounts)

    @property
    def class_totals(self) -> dict[Outcome, float]:
        answers, classes = self.answers(), self.plan.tested.classes
        return dict(zip(classes, np.bincount(answers.actual, answers.amounts, len(classes)).tolist(), strict=True))

    def error(self, splits: slice = slice(None)) -> float:
        answers = self.answers(splits)
        return answers.mean(1 - answers.right)

    @property
    def fit_seconds(self) -> float:
        return float(np.mean([trial.fit_seconds for trial in self.trials]))

    @property
    def mean_size(self) -> list[float] | None:
        """None for a model that is not made of rules."""
        sizes = [trial.size for trial in self.trials]
        return None if None in sizes else np.array(sizes).mean(axis=0).tolist()


def cross_validate(run: Callable[[Split], Trial], plan: Plan, progress: Progress | None = None) -> CrossValidation:
    trials = []
    for number, split in enumerate(plan.splits, 1):
        if progress:
            progress(f"Measuring held-out accuracy ({number} of {len(plan.splits)})")
        trials.append(run(split))
    return CrossValidation(plan, tuple(trials))


class TableModel(Protocol):
    @property
    def size_(self) -> tuple[int, int] | None:
        """Rules and conditions; None for a model that is not made of them."""

    def fit_table(self, table: LabelledTable) -> Self: ...

    def predict_table(self, table: LabelledTable) -> NDArray[Any]: ...


def try_model(
    model: TableModel,
    table: LabelledTable,
    tested: LabelledTable,
    split: Split,
    *,
    on_training: bool = False,
    ranked: bool = False,
) -> Trial:
    """Fits `model` in place. With `on_training`, it is also tested on the rows that it learned from.

    If `ranked`, the table has two classes, and the model gives `probabilities_of` them.
    """
    training = split.training.of(table)
    start = time.perf_counter()
    model.fit_table(training)
    seconds = time.perf_counter() - start
    training_error = error_rate(training, model.predict_table(training)) if on_training else np.nan
    size = model.size_ and (*model.size_, getattr(model, "n_values_", 0))
    test = split.test.of(tested)
    risks = cast(Any, model).probabilities_of(test)[:, 1] if ranked else None
    return Trial(model.predict_table(test), size, seconds, training_error, risks)


def typed_test_rows(table: LabelledTable, plan: Plan) -> LabelledTable:
    """The `tested` of `try_model`."""
    return table if plan.apart is None else plan.apart.typed(table)


def row_weights(table: LabelledTable) -> Floats:
    """They add up to about the number of cases."""
    weights = np.ones(len(table)) if table.weights is None else unit_mean(table.weights)
    return weights if table.counts is None else weights * table.counts


def error_rate(table: LabelledTable, predicted: NDArray[Any]) -> float:
    return float(np.average(predicted != table.labels, weights=row_weights(table)))


def rising_limits(largest: int, growth: float) -> list[int]:
    """From 0 to `largest`: every small limit, then ever wider steps, so that the work grows with the logarithm."""
    limits = [0]
    while limits[-1] < largest:
        limits.append(min(max(limits[-1] + 1, int(limits[-1] * growth)), largest))
    return limits
