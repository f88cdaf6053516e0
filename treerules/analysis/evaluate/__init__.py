"""How well a ruleset decides labelled rows."""

import math
from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.analysis.evaluate import metrics
from treerules.analysis.evaluate.flagging import flagging_of
from treerules.analysis.evaluate.numeric import NumericEvaluation, evaluate_numbers
from treerules.analysis.evaluate.performance import AbsentOutcome, ClassScore, Evaluation, Removal, RuleScore
from treerules.analysis.evaluate.ranking import has_risks, label_of_interest, ranking_of
from treerules.analysis.evaluate.tally import Groups, Tally, known_classes, label_codes, tally_table
from treerules.analysis.judging import Terms
from treerules.analysis.verdicts import plain_outcome
from treerules.model.costs import Costs
from treerules.model.errors import TreeRulesError
from treerules.model.rules import RuleModel
from treerules.model.schema import Outcome


def evaluate(
    model: RuleModel,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    count: Any = None,
    costs: Costs | None = None,
    beta: float = 1.0,
) -> Evaluation | NumericEvaluation:
    """Measure the rules on the table `X` with labels `y`, or with true numbers if they compute their outcome."""
    terms = Terms.of(model, sample_weight, count, costs)
    if not model.computes_outcome:
        return summarise(model, tally_table(model, X, y, terms), costs=costs, beta=beta)
    if costs:
        raise TreeRulesError("Costs are for classes, and these rules compute their outcome.")
    return evaluate_numbers(model, X, y, terms)


def summarise(model: RuleModel, tally: Tally, *, costs: Costs | None = None, beta: float = 1.0) -> Evaluation:
    """Every figure, from the tally of all rows. Without `costs`, the file's own apply."""
    if not isinstance(beta, Real) or not 0 < beta * beta < math.inf or beta < 0:
        raise TreeRulesError(f"beta must be a finite number above 0, not {beta!r}.")
    groups, terms = Groups(model, tally), Terms.of(model, costs=costs)
    classes = groups.classes
    prices = terms.prices(model, classes)
    counted = metrics.confusion_matrix(groups.label, groups.predicted, len(classes), groups.rows)
    confusion = metrics.confusion_matrix(groups.label, groups.predicted, len(classes), groups.amounts)
    in_data, known = counted.any(axis=1), known_classes(model)
    is_class = in_data | np.array([label in known for label in classes])
    shown = np.flatnonzero(in_data | counted.any(axis=0))
    whole, right = float(confusion.sum()), float(np.trace(confusion))
    cost = float(groups.amounts @ prices[groups.label, groups.outcome])
    interest = label_of_interest(model, dict(zip(classes, confusion.sum(axis=1).tolist(), strict=True)))
    return Evaluation(
        rows=int(counted.sum()),
        weighted=tally.weights is not None,
        classes=tuple(classes[code] for code in shown),
        confusion=tuple(map(tuple, confusion[np.ix_(shown, shown)].tolist())),
        accuracy=metrics.accuracy(confusion),
        error_rate=(whole - right) / whole,
        balanced_accuracy=metrics.balanced_accuracy(confusion),
        majority_accuracy=metrics.majority_accuracy(confusion),
        accuracy_on_rest=metrics.or_none(metrics.ratio(right, (confusion * is_class).sum())),
        cost=cost,
        mean_cost=cost / whole,
        has_costs=terms.has_costs,
        beta=float(beta),
        per_class=tuple(_class_scores(classes, counted, confusion, float(beta))),
        absent_outcomes=tuple(_absent_outcome(classes, counted, code) for code in shown if not is_class[code]),
        unknown_labels=classes[len(model.labels) :],
        rules=tuple(_rule_scores(model, tally, groups, confusion.sum(axis=1) / whole, is_class, prices)),
        flagging=flagging_of(model, classes, groups.predicted, groups.label, groups.amounts, int(counted.sum())),
        ranking=ranking_of(model, tally, groups, interest, fitted=not has_risks(model)),
    )


def _class_scores(
    classes: tuple[Outcome, ...], counted: NDArray[Any], confusion: NDArray[Any], beta: float
) -> Iterator[ClassScore]:
    figures = zip(
        classes,
        counted.sum(axis=1).tolist(),
        counted.sum(axis=0).tolist(),
        map(metrics.or_none, metrics.precision(confusion)),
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
    model: RuleModel,
    tally: Tally,
    groups: Groups,
    class_shares: NDArray[Any],
    is_class: NDArray[Any],
    prices: NDArray[Any],
) -> Iterator[RuleScore]:
    meant = label_codes(model)
    is_right = groups.label == groups.predicted
    decided, errors = groups.by_decider(groups.rows), groups.by_decider(groups.rows * ~is_right)
    amounts = groups.by_decider(groups.amounts)
    judged = is_class[meant]
    precision = metrics.ratio(groups.by_decider(groups.amounts * is_right), amounts * judged)
    low, high = metrics.wilson_interval(precision, decided)
    lift = metrics.ratio(precision, class_shares[meant])
    coverage = amounts / amounts.sum()
    least, most = metrics.wilson_interval(coverage, decided.sum())
    # The default is true of every row, and cannot be removed.
    matched = (*tally.matched, int(decided.sum()))
    removals = (*_removals(groups, prices)[:-1], None)
    for at, rule in enumerate(model.deciders):
        yield RuleScore(
            name=rule.name,
            outcome=plain_outcome(rule.outcome),
            matched=matched[at],
            decided=int(decided[at]),
            errors=int(errors[at]) if judged[at] else None,
            coverage=float(coverage[at]),
            coverage_interval=(float(least[at]), float(most[at])),
            precision=metrics.or_none(precision[at]),
            interval=None if math.isnan(precision[at]) else (float(low[at]), float(high[at])),
            lift=metrics.or_none(lift[at]),
            removal=removals[at],
        )


def _removals(groups: Groups, prices: NDArray[Any]) -> list[Removal]:
    gained = (groups.label == groups.fallback_label).astype(np.int64) - (groups.label == groups.predicted)
    extra_cost = prices[groups.label, groups.fallback] - prices[groups.label, groups.outcome]
    figures = zip(
        groups.by_decider(groups.rows * (groups.fallback != groups.outcome)).tolist(),
        (groups.by_decider(groups.amounts * gained) / groups.amounts.sum()).tolist(),
        groups.by_decider(groups.amounts * extra_cost).tolist(),
        strict=True,
    )
    return [Removal(*own) for own in figures]
