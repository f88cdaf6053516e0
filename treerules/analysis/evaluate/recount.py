"""Fresh counts for a ruleset."""

from dataclasses import replace
from functools import partial
from typing import Any

from treerules.analysis.drift.profile import Profile, profile_cases, with_profile
from treerules.analysis.evaluate.platt_scaling import refitted
from treerules.analysis.evaluate.tally import Groups, Tally, known_classes, tally_table
from treerules.analysis.judging import Terms
from treerules.analysis.pieces import sum_pieces
from treerules.engine.table import TableEngine
from treerules.model.counts import Counts
from treerules.model.errors import DataError
from treerules.model.expressions import Computed
from treerules.model.rules import RuleModel
from treerules.model.schema import same_kind
from treerules.model.values import shown


def measure(model: RuleModel, X: Any, y: Any, *, sample_weight: Any = None, count: Any = None) -> RuleModel:
    """A copy in which each rule carries the class counts of the rows that it decides here, and a record of the rows."""
    terms = Terms.of(model, sample_weight, count, recounting=True)
    return remeasured(model, None if model.computes_outcome else tally_table(model, X, y, terms), X, terms)


def remeasured(model: RuleModel, tally: Tally | None, X: Any, terms: Terms) -> RuleModel:
    """The same, where the tally of these rows is at hand. Rules that compute their outcome have none."""
    if tally is None:
        rules = tuple(replace(rule, counts=None) for rule in model.rules)
        counted = replace(model, rules=rules, default=replace(model.default, counts=None))
    else:
        counted = replace(_with_tally(model, tally), seen=model.seen)
    # Counting the labels has warned of unknown values already.
    profile = sum_pieces(partial(profile_cases, TableEngine(counted)), Profile(), counted, X, None, terms, {})
    if not profile.rows:
        raise DataError("There are no rows to measure the rules on.")
    return with_profile(counted, profile)


def _with_tally(model: RuleModel, tally: Tally) -> RuleModel:
    """The counts alone, from the tally of all rows."""
    groups = Groups(model, tally)
    example = next(iter(model.means.values()), model.labels[0])
    if strays := [label for label in groups.classes[len(model.labels) :] if not same_kind(label, example)]:
        raise DataError(
            f"The label {shown(strays[0])} cannot be counted: it is not of the same type as "
            f"the outcomes, such as {shown(example)}."
        )
    rows = groups.by_decider_and_label(groups.rows).tolist()
    weights = [None] * len(rows) if tally.weights is None else groups.by_decider_and_label(groups.amounts).tolist()
    counts = [Counts.of(groups.classes, *own) for own in zip(rows, weights, strict=True)]
    # A class that these rows lack keeps a count of 0, or it would pass for an action from now on.
    lacking = known_classes(model).difference(model.means.values(), (label for _, _, label in tally.rows))
    for position, rule in enumerate(model.deciders):
        if not isinstance(rule.outcome, Computed) and (label := model.label_of(rule.outcome)) in lacking:
            own = counts[position]
            counts[position] = Counts((*own.rows, (label, 0)), own.weights and (*own.weights, (label, 0.0)))
    calibration = refitted(model.calibration, tally.by_score) if model.calibration and tally.by_score else None
    return replace(model.with_counts(counts), calibration=calibration)
