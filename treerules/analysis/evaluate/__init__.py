"""How well a ruleset decides labelled rows."""

import math
from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.analysis.evaluate import metrics
from treerules.analysis.evaluate.performance import AbsentOutcome, ClassScore, Evaluation, Removal, RuleScore
from treerules.analysis.evaluate.tally import Groups, Tally, outcome_codes, tally_table
from treerules.model.costs import Costs, cost_matrix
from treerules.model.errors import TreeRulesError
from treerules.model.rules import RuleModel
from treerules.model.schema import Outcome


def evaluate(
    model: RuleModel, X: Any, y: Any, *, sample_weight: Any = None, costs: Costs | None = None, beta: float = 1.0
) -> Evaluation:
    """Measure the rules on the table `X` with labels `y`, which are read as the outcomes' type."""
    return summarise(model, tally_table(model, X, y, sample_weight), costs=costs, beta=beta)


def summarise(model: RuleModel, tally: Tally, *, costs: Costs | None = None, beta: float = 1.0) -> Evaluation:
    """Every figure, from the tally of all rows."""
    if not isinstance(beta, Real) or not 0 < beta * beta < math.inf or beta < 0:
        raise TreeRulesError(f"beta must be a finite number above 0, not {beta!r}.")
    groups = Groups(model, tally)
    classes = groups.classes
    prices = np.array(cost_matrix(costs, classes))
    predicted = outcome_codes(model)[groups.decider]
    counted = metrics.confusion_matrix(groups.label, predicted, len(classes), groups.rows)
    confusion = metrics.confusion_matrix(groups.label, predicted, len(classes), groups.amounts)
    in_data = counted.any(axis=1)
    shown = np.flatnonzero(in_data | counted.any(axis=0))
    whole, right, cost = float(confusion.sum()), float(np.trace(confusion)), metrics.total_cost(confusion, prices)
    return Evaluation(
        rows=int(counted.sum()),
        weighted=tally.weights is not None,
        classes=tuple(classes[code] for code in shown),
        confusion=tuple(map(tuple, confusion[np.ix_(shown, shown)].tolist())),
        accuracy=metrics.accuracy(confusion),
        error_rate=(whole - right) / whole,
        balanced_accuracy=metrics.balanced_accuracy(confusion),
        majority_accuracy=metrics.majority_accuracy(confusion),
        accuracy_on_rest=_known(metrics.ratio(right, (confusion * in_data).sum())),
        cost=cost,
        mean_cost=cost / whole,
        has_costs=bool(costs),
        beta=float(beta),
        per_class=tuple(_class_scores(classes, counted, confusion, float(beta))),
        absent_outcomes=tuple(_absent_outcome(classes, counted, code) for code in shown if not in_data[code]),
        unknown_labels=classes[len(model.outcomes) :],
        rules=tuple(_rule_scores(model, tally, groups, confusion.sum(axis=1) / whole, prices)),
    )


def _known(figure: Any) -> float | None:
    return None if math.isnan(figure) else float(figure)


def _class_scores(
    classes: tuple[Outcome, ...], counted: NDArray[Any], confusion: NDArray[Any], beta: float
) -> Iterator[ClassScore]:
    figures = zip(
        classes,
        counted.sum(axis=1).tolist(),
        counted.sum(axis=0).tolist(),
        map(_known, metrics.precision(confusion)),
        metrics.recall(confusion).tolist(),
        metrics.f_beta(confusion).tolist(),
        metrics.f_beta(confusion, beta).tolist(),
        strict=True,
    )
    return (score for score in (ClassScore(*own) for own in figures) if score.rows)


def _absent_outcome(classes: tuple[Outcome, ...], counted: NDArray[Any], code: int) -> AbsentOutcome:
    rows = counted[:, code].tolist()
    labels = tuple((label, count) for label, count in zip(classes, rows, strict=True) if count)
    return AbsentOutcome(classes[code], sum(rows), labels)


def _rule_scores(
    model: RuleModel, tally: Tally, groups: Groups, class_shares: NDArray[Any], prices: NDArray[Any]
) -> Iterator[RuleScore]:
    outcomes = outcome_codes(model)
    predicted = outcomes[groups.decider]
    is_right = groups.label == predicted
    decided, errors = groups.by_decider(groups.rows), groups.by_decider(groups.rows * ~is_right)
    amounts = groups.by_decider(groups.amounts)
    judged = class_shares[outcomes] > 0
    precision = metrics.ratio(groups.by_decider(groups.amounts * is_right), amounts * judged)
    low, high = metrics.wilson_interval(precision, decided)
    lift = metrics.ratio(precision, class_shares[outcomes])
    coverage = amounts / amounts.sum()
    least, most = metrics.wilson_interval(coverage, decided.sum())
    # The default is true of every row, and cannot be removed.
    matched = (*tally.matched, int(decided.sum()))
    removals = (*_removals(groups, predicted, prices)[:-1], None)
    for at, rule in enumerate(model.deciders):
        yield RuleScore(
            name=rule.name,
            outcome=rule.outcome,
            matched=matched[at],
            decided=int(decided[at]),
            errors=int(errors[at]) if judged[at] else None,
            coverage=float(coverage[at]),
            coverage_interval=(float(least[at]), float(most[at])),
            precision=_known(precision[at]),
            interval=None if math.isnan(precision[at]) else (float(low[at]), float(high[at])),
            lift=_known(lift[at]),
            removal=removals[at],
        )


def _removals(groups: Groups, predicted: NDArray[Any], prices: NDArray[Any]) -> list[Removal]:
    gained = (groups.label == groups.fallback).astype(np.int64) - (groups.label == predicted)
    extra_cost = prices[groups.label, groups.fallback] - prices[groups.label, predicted]
    figures = zip(
        groups.by_decider(groups.rows * (groups.fallback != predicted)).tolist(),
        (groups.by_decider(groups.amounts * gained) / groups.amounts.sum()).tolist(),
        groups.by_decider(groups.amounts * extra_cost).tolist(),
        strict=True,
    )
    return [Removal(*own) for own in figures]
