"""Five estimates of the error that a model will make on new rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from treerules.analysis.figures import Figures, percent
from treerules.analysis.text_table import text_table
from treerules.data.columns import LabelledTable
from treerules.estimators.base import LearningClassifier, fresh_copy
from treerules.learn.core.checks import is_number
from treerules.learn.core.folds import FOLDS
from treerules.learn.core.pessimistic import error_limit
from treerules.learn.trees.validation_rows import read_validation
from treerules.model.errors import TreeRulesError
from treerules.selection.cross_validation import CrossValidation, cross_validate, error_rate, row_weights, try_model
from treerules.selection.design import Arguments
from treerules.selection.splits import plan_validation

HEADINGS = ("training", "pessimistic", "upper bound", "validation", "cross-validation")
PENALTY, CONFIDENCE = 0.5, 0.25


@dataclass(frozen=True)
class ErrorEstimates(Figures):
    """Shares of the rows. The first three come from the training rows alone."""

    training: float
    pessimistic: float
    upper_bound: float
    validation: float
    cross_validation: float

    def parts(self) -> Iterator[str]:
        yield text_table(["estimate", "error"], zip(HEADINGS, map(percent, self.to_dict().values()), strict=True))


def error_estimates(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    count: Any = None,
    group: Any = None,
    time: Any = None,
    X_val: Any = None,
    y_val: Any = None,
    folds: int = FOLDS,
    penalty: float = PENALTY,
    confidence: float = CONFIDENCE,
) -> ErrorEstimates:
    """Estimates for what a `RuleClassifier` or `TreeClassifier` learns from `X`. The estimator is not changed.

    The pessimistic estimate adds `penalty` errors per leaf or rule. The upper bound takes, for each, the
    error rate that is exceeded with probability `confidence`. Without `X_val`, validation is the first fold.
    """
    if not is_number(penalty) or penalty < 0:
        raise TreeRulesError(f"penalty must be a number, 0 or more, not {penalty!r}.")
    if not is_number(confidence) or not 0 < confidence < 1:
        raise TreeRulesError(f"confidence must be between 0 and 1, not {confidence!r}.")
    model = fresh_copy(estimator)
    arguments = Arguments(X, y, sample_weight, count, group, time)
    table, design = arguments.design(arguments.table(types=model.types, missing=model.missing))
    given = read_validation(table, X_val, y_val)
    plan = plan_validation(table, design, folds, every_fold=True)
    held_out = cross_validate(partial(try_model, model, table, table), plan)
    estimates = estimate_errors(model, table, held_out, penalty, confidence)
    return estimates if given is None else replace(estimates, validation=error_rate(given, model.predict_table(given)))


def estimate_errors(
    model: LearningClassifier,
    table: LabelledTable,
    held_out: CrossValidation,
    penalty: float = PENALTY,
    confidence: float = CONFIDENCE,
) -> ErrorEstimates:
    """Leaves `model` fitted to the whole table."""
    predicted, weights = model.fit_table(table).predict_table(table), row_weights(table)
    deciders, training = model.decide_table(table), error_rate(table, predicted)
    groups = zip(
        np.bincount(deciders, weights * (predicted != table.labels)), np.bincount(deciders, weights), strict=True
    )
    return ErrorEstimates(
        training,
        min(training + penalty * model.size_[0] / table.n_cases, 1.0),
        float(sum(total * error_limit(errors, total, float(confidence)) for errors, total in groups) / table.n_cases),
        held_out.error(slice(1)),
        held_out.error(),
    )
