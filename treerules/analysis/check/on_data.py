"""What a table says about a ruleset."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.analysis.check.findings import Finding, Severity
from treerules.analysis.check.memorised_lists import lists_by_rows
from treerules.analysis.evaluate import summarise
from treerules.analysis.evaluate.flagging import Flagging, counted_rows, flagged_label
from treerules.analysis.evaluate.performance import Evaluation
from treerules.analysis.evaluate.tally import Matches, case_labels, find_matches, label_codes, tally_matches
from treerules.analysis.figures import amount
from treerules.analysis.judging import Terms, aims_at_a_rate, was_weighted
from treerules.analysis.pieces import read_cases
from treerules.data.columns import Column
from treerules.data.frames import UnknownValues, read_columns, row_count
from treerules.data.roles import Amounts
from treerules.language.display import value_text
from treerules.language.literals import format_name, format_value
from treerules.model.conditions import InSet
from treerules.model.costs import Costs
from treerules.model.errors import DataError, did_you_mean
from treerules.model.phrases import listing, plural
from treerules.model.rules import RuleModel
from treerules.model.schema import Outcome

_VALUES_LISTED = 10


def data_findings(
    model: RuleModel, X: Any, y: Any, sample_weight: Any, count: Any, costs: Costs | None
) -> Iterator[Finding]:
    n_rows = row_count(X)
    if not n_rows:
        raise DataError("There are no rows to check the rules on.")
    unknown: UnknownValues = {}
    terms = Terms.of(model, sample_weight, count, costs)
    if y is None or model.computes_outcome:
        cases = None
        columns, weighting = read_columns(X, model, unknown), Amounts()
    else:
        cases = read_cases(model, X, y, terms, unknown)
        columns, weighting, n_rows = cases.columns, cases.weighting, cases.n_rows
        labels, classes = case_labels(model, cases)
    matches = find_matches(model, columns, n_rows, weighting.counts)
    yield from _unknown_values(model, unknown)
    yield from _idle_rules(model, matches, weighting.counts)
    if cases is None and (label := flagged_label(model)) is not None:
        yield from _over_budget(_unlabelled_flagging(model, label, matches))
    if cases or terms.count is None:
        yield from lists_by_rows(model, partial(_rows_by_value, columns, weighting.counts))
    if cases:
        tally = tally_matches(model, matches, labels, classes, weighting)
        evaluation = summarise(model, tally, costs=costs)
        yield from _unknown_labels(model, evaluation)
        yield from _over_budget(evaluation.flagging)
        if evaluation.flagging and aims_at_a_rate(model) and costs is None:
            costs = evaluation.flagging.costs(model.labels)
            terms, evaluation = Terms.of(model, sample_weight, count, costs), summarise(model, tally, costs=costs)
        mean_weight = sum(map(sum, evaluation.confusion)) / evaluation.rows
        # The rules aim at something else than what is measured here, so what looks like harm may be meant.
        unweighted = was_weighted(model) and terms.sample_weight is None and not terms.has_costs
        other_aim = unweighted or (aims_at_a_rate(model) and not costs)
        dearest_error = mean_weight * float(terms.prices(model, classes).max())
        yield from _harmful_rules(model, evaluation, dearest_error, other_aim)


def is_clear(gain: float, rows: float, dearest_error: float) -> bool:
    """Whether a fall in cost, from changing the outcome of so many rows, is more than chance would give."""
    # If both outcomes were equally good, the gain's standard deviation would be at most sqrt(rows) errors.
    return gain > 2 * dearest_error * math.sqrt(rows)


def _rows_by_value(columns: dict[str, Column], counts: NDArray[np.int64] | None, test: InSet) -> list[int]:
    column = columns[test.name]
    present = column.values >= 0
    rows = np.bincount(
        column.values[present], None if counts is None else counts[present], len(column.input.categories)
    )
    return [int(rows[column.input.positions[value]]) for value in test.values if value in column.input.positions]


def _unknown_values(model: RuleModel, unknown: UnknownValues) -> Iterator[Finding]:
    for item in model.used_inputs:
        if counts := unknown.get(item.name):
            commonest = counts.most_common()
            values = listing(commonest, _VALUES_LISTED, lambda own: f"{value_text(own[0])} ({plural(own[1], 'row')})")
            hint = did_you_mean(commonest[0][0], item.categories) if isinstance(commonest[0][0], str) else ""
            message = f"The data has values of {format_name(item.name)} that are not listed: {values}. {hint}"
            yield Finding("unknown-value", "warning", message.strip(), span=item.span, related=(item.name,))


def _over_budget(flagging: Flagging | None) -> Iterator[Finding]:
    for breach in flagging.breaches() if flagging else ():
        yield Finding("over-budget", "warning", f"The rules break their budget by more than chance explains: {breach}.")


def _unlabelled_flagging(model: RuleModel, label: Outcome, matches: Matches) -> Flagging | None:
    """The flag rate needs no labels. One that is of weights or counted cases is left to a check with them."""
    if model.computes_outcome or model.purpose.weighted or model.purpose.count_column:
        return None
    flags = (label_codes(model) == model.labels.index(label))[matches.first]
    rate, most = float(flags.mean()), model.purpose.flag_rate
    return Flagging(label, len(flags), rate, None, None, most, None, counted_rows(model))


def _unknown_labels(model: RuleModel, evaluation: Evaluation) -> Iterator[Finding]:
    if labels := evaluation.unknown_labels:
        values = listing(labels, _VALUES_LISTED, format_value)
        message = f"The data has labels that are no outcome of these rules: {values}."
        yield Finding("unknown-label", "warning", message, span=(model.schema.target or model.default).span)


def _idle_rules(model: RuleModel, matches: Matches, counts: NDArray[np.int64] | None) -> Iterator[Finding]:
    decided = np.bincount(matches.first, counts, minlength=len(model.deciders))
    for rule, n_decided, n_matched in zip(model.rules, decided, matches.matched, strict=False):
        if not n_decided:
            why = f"it is true of {n_matched:,}, but earlier rules come first" if n_matched else "it is true of none"
            message = f"Rule {format_name(rule.name)} decides no row of {int(decided.sum()):,}: {why}."
            yield Finding("decides-no-row", "info" if rule.pinned else "warning", message, rule.name, rule.span)


def _harmful_rules(
    model: RuleModel, evaluation: Evaluation, dearest_error: float, other_aim: bool
) -> Iterator[Finding]:
    for rule, score in zip(model.rules, evaluation.rules, strict=False):
        if score.errors is None or score.removal is None or score.removal.cost_change > -1e-9:
            continue
        gain, changed = -score.removal.cost_change, score.removal.changed
        clear = is_clear(gain, changed, dearest_error)
        severity: Severity = "warning" if clear and not (rule.pinned or other_aim) else "info"
        effect = (
            f"the cost would fall by {amount(gain)}" if evaluation.has_costs else f"{amount(gain)} more would be right"
        )
        message = (
            f"Rule {format_name(rule.name)} does harm: without it, {plural(changed, 'row')} would change "
            f"and {effect}{'' if clear else ', which may be chance'}."
        )
        yield Finding("harmful-rule", severity, message, rule.name, rule.span)
