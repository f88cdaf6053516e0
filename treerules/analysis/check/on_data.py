"""What a table says about a ruleset."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from treerules.analysis.check.findings import Finding, Severity
from treerules.analysis.evaluate import summarise
from treerules.analysis.evaluate.performance import Evaluation
from treerules.analysis.evaluate.tally import Matches, find_matches, tally_matches
from treerules.analysis.figures import amount
from treerules.data.frames import UnknownValues, read_columns, row_count
from treerules.data.labels import read_labels, warn_if_misaligned
from treerules.language.display import value_text
from treerules.language.formatter import format_name, format_value
from treerules.model.costs import Costs
from treerules.model.errors import DataError, did_you_mean
from treerules.model.phrases import listing, plural
from treerules.model.rules import RuleModel

_VALUES_LISTED = 10


def data_findings(model: RuleModel, X: Any, y: Any, costs: Costs | None) -> Iterator[Finding]:
    n_rows = row_count(X)
    if not n_rows:
        raise DataError("There are no rows to check the rules on.")
    unknown: UnknownValues = {}
    matches = find_matches(model, read_columns(X, model, unknown), n_rows)
    yield from _unknown_values(model, unknown)
    yield from _idle_rules(model, matches)
    if y is not None:
        warn_if_misaligned(X, y)
        labels = read_labels(y, model.outcomes, n_rows)
        evaluation = summarise(model, tally_matches(model, matches, *labels), costs=costs)
        yield from _unknown_labels(model, evaluation)
        yield from _harmful_rules(model, evaluation, max([1.0, *(costs or {}).values()]))


def _unknown_values(model: RuleModel, unknown: UnknownValues) -> Iterator[Finding]:
    for item in model.used_inputs:
        if counts := unknown.get(item.name):
            commonest = counts.most_common()
            values = listing(commonest, _VALUES_LISTED, lambda own: f"{value_text(own[0])} ({plural(own[1], 'row')})")
            hint = did_you_mean(commonest[0][0], item.categories) if isinstance(commonest[0][0], str) else ""
            message = f"The data has values of {format_name(item.name)} that are not listed: {values}. {hint}"
            yield Finding("unknown-value", "warning", message.strip(), span=item.span, related=(item.name,))


def _unknown_labels(model: RuleModel, evaluation: Evaluation) -> Iterator[Finding]:
    if labels := evaluation.unknown_labels:
        values = listing(labels, _VALUES_LISTED, format_value)
        message = f"The data has labels that are no outcome of these rules: {values}."
        yield Finding("unknown-label", "warning", message, span=(model.schema.target or model.default).span)


def _idle_rules(model: RuleModel, matches: Matches) -> Iterator[Finding]:
    decided = np.bincount(matches.first, minlength=len(model.deciders))
    for rule, n_decided, n_matched in zip(model.rules, decided, matches.matched, strict=False):
        if not n_decided:
            why = f"it is true of {n_matched:,}, but earlier rules come first" if n_matched else "it is true of none"
            message = f"Rule {format_name(rule.name)} decides no row of {len(matches.first):,}: {why}."
            yield Finding("decides-no-row", "info" if rule.pinned else "warning", message, rule.name, rule.span)


def _harmful_rules(model: RuleModel, evaluation: Evaluation, dearest_error: float) -> Iterator[Finding]:
    for rule, score in zip(model.rules, evaluation.rules, strict=False):
        if score.errors is None or score.removal is None or score.removal.cost_change > -1e-9:
            continue
        gain, changed = -score.removal.cost_change, score.removal.changed
        # If the rule were as good as the later ones, the gain's standard deviation would be about sqrt(rows).
        clear = gain > 2 * dearest_error * math.sqrt(changed)
        # A pinned rule is policy, and one that was learned with weights does not aim at the plain error count.
        deliberate = rule.pinned or (
            rule.counts is not None and rule.counts.weights is not None and not evaluation.has_costs
        )
        severity: Severity = "warning" if clear and not deliberate else "info"
        effect = (
            f"the cost would fall by {amount(gain)}" if evaluation.has_costs else f"{amount(gain)} more would be right"
        )
        message = (
            f"Rule {format_name(rule.name)} does harm: without it, {plural(changed, 'row')} would change "
            f"and {effect}{'' if clear else ', which may be chance'}."
        )
        yield Finding("harmful-rule", severity, message, rule.name, rule.span)
