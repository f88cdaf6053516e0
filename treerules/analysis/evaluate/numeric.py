"""How close computed outcomes come to the true numbers."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.analysis.evaluate.metrics import Moments, or_none, ratio
from treerules.analysis.evaluate.tally import find_matches
from treerules.analysis.figures import NO_VALUE, Figures, amount
from treerules.analysis.judging import Terms
from treerules.analysis.pieces import Cases, sum_pieces
from treerules.analysis.text_table import text_table
from treerules.analysis.verdicts import plain_outcome
from treerules.data.columns import Column, take_rows
from treerules.data.labels import open_labels, read_numbers
from treerules.engine.table.masks import calculate_column, with_lets
from treerules.model.errors import DataError
from treerules.model.expressions import Computed, Given
from treerules.model.phrases import plural
from treerules.model.rules import RuleModel
from treerules.model.schema import Outcome


@dataclass(frozen=True)
class RuleError:
    """`bias` is the mean of outcome minus truth. The figures are None if the rule gives no row a number."""

    name: str
    outcome: Outcome
    matched: int
    decided: int
    bias: float | None
    mae: float | None
    rmse: float | None


@dataclass(frozen=True)
class NumericEvaluation(Figures):
    """The figures leave out the `missing` rows, which get no finite number. `r2` is None if all truths are equal."""

    rows: int
    missing: int
    weighted: bool
    r2: float | None
    mae: float
    rmse: float
    rules: tuple[RuleError, ...]

    def parts(self) -> list[str]:
        lines = [self._summary()]
        if self.missing:
            lines.append(f"Not in these figures: {plural(self.missing, 'row')} for which the outcome is missing.")
        rows = (
            [rule.name, rule.outcome, *map(amount, (rule.matched, rule.decided, rule.mae, rule.rmse, rule.bias))]
            for rule in self.rules
        )
        table = text_table(["rule", "outcome", "matched", "decided", "MAE", "RMSE", "bias"], rows, 2)
        return [*lines, "", table]

    def __repr__(self) -> str:
        return f"<NumericEvaluation: {self._summary()}>"

    def _summary(self) -> str:
        rows = plural(self.rows - self.missing, "weighted row" if self.weighted else "row")
        r2 = NO_VALUE if self.r2 is None else f"{self.r2:.4f}"
        return f"R² {r2}, MAE {amount(self.mae)}, RMSE {amount(self.rmse)} on {rows}"


@dataclass(frozen=True)
class ErrorSums:
    # Per decider: rows matched, decided and without a number; then the weight, and the sums of e, |e| and e².
    by_decider: NDArray[np.float64]
    truths: Moments

    def __add__(self, other: "ErrorSums") -> "ErrorSums":
        return ErrorSums(self.by_decider + other.by_decider, self.truths.joined(other.truths))


def evaluate_numbers(model: RuleModel, X: Any, y: Any, terms: Terms) -> NumericEvaluation:
    zero = ErrorSums(np.zeros((7, len(model.deciders))), Moments())
    sums = sum_pieces(partial(sum_errors, model), zero, model, X, y, terms)
    return summarise_errors(model, sums, terms.sample_weight is not None)


def true_numbers(y: Any, n_rows: int, *, blanks: bool = False) -> NDArray[np.float64]:
    return read_numbers(open_labels(y, n_rows), "The true value is blank", blanks=blanks)


def given_numbers(
    model: RuleModel, given: Sequence[Given], values: Mapping[str, Column], deciders: NDArray[Any]
) -> NDArray[np.float64]:
    """Per row, the number that its decider gives; NaN if it is missing. `values` are the inputs and `let`s."""
    numbers = np.array([math.nan if isinstance(own, Computed) else own for own in given], np.float64).take(deciders)
    order = np.argsort(deciders, kind="stable")
    starts = deciders[order].searchsorted(np.arange(len(given) + 1))
    for position, own in enumerate(given):
        if isinstance(own, Computed) and len(rows := order[starts[position] : starts[position + 1]]):
            numbers[rows] = calculate_column(model, own.expression, take_rows(values, rows), len(rows))
    return numbers


def sum_errors(model: RuleModel, cases: Cases, *, blanks: bool = False) -> ErrorSums:
    """With `blanks`, a row without a true number counts like one without an outcome."""
    columns, weights, n_rows = cases.columns, cases.weighting, cases.n_rows
    truths = true_numbers(cases.y, cases.table.n_rows, blanks=blanks)[cases.kept]
    matches = find_matches(model, columns, n_rows, weights.counts)
    outcomes = [rule.outcome for rule in model.deciders]
    errors = given_numbers(model, outcomes, with_lets(model, columns, n_rows), matches.first) - truths
    known = np.isfinite(errors)
    errors[~known] = 0
    counts = np.ones(n_rows) if weights.counts is None else weights.counts
    amounts = known * (1.0 if weights.per_row is None else weights.per_row)
    summed = (counts, counts * ~known, amounts, amounts * errors, amounts * np.abs(errors), amounts * errors**2)
    sums = [np.bincount(matches.first, own, len(outcomes)) for own in summed]
    return ErrorSums(np.array([(*matches.matched, counts.sum()), *sums]), Moments.of(truths, amounts))


def summarise_errors(model: RuleModel, sums: ErrorSums, weighted: bool) -> NumericEvaluation:
    matched, decided, missing, weight, signed, absolute, squared = sums.by_decider
    if not weight.any():
        raise DataError("There are no rows that get a number from the rules, so there is nothing to measure.")
    varied = sums.truths.spread > 1e-14 * abs(sums.truths.mean)
    figures = zip(ratio(signed, weight), ratio(absolute, weight), np.sqrt(ratio(squared, weight)), strict=True)
    rules = (
        RuleError(rule.name, plain_outcome(rule.outcome), int(matched[at]), int(decided[at]), *map(or_none, own))
        for at, (rule, own) in enumerate(zip(model.deciders, figures, strict=True))
    )
    return NumericEvaluation(
        rows=int(decided.sum()),
        missing=int(missing.sum()),
        weighted=weighted,
        r2=float(1 - squared.sum() / sums.truths.squares) if varied else None,
        mae=float(absolute.sum() / weight.sum()),
        rmse=math.sqrt(squared.sum() / weight.sum()),
        rules=tuple(rules),
    )
