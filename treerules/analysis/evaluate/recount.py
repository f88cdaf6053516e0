"""Fresh counts for a ruleset."""

from typing import Any

from treerules.analysis.evaluate.tally import Groups, Tally, tally_table
from treerules.model.counts import Counts
from treerules.model.errors import DataError
from treerules.model.rules import RuleModel
from treerules.model.schema import same_kind
from treerules.model.values import shown


def measure(model: RuleModel, X: Any, y: Any, *, sample_weight: Any = None) -> RuleModel:
    """A copy in which each rule carries the class counts of the rows that it decides here."""
    return with_tally(model, tally_table(model, X, y, sample_weight))


def with_tally(model: RuleModel, tally: Tally) -> RuleModel:
    """The same, from the tally of all rows."""
    groups = Groups(model, tally)
    if strays := [label for label in groups.classes if not same_kind(label, model.default.outcome)]:
        raise DataError(
            f"The label {shown(strays[0])} cannot be counted: it is not of the same type as "
            f"the outcomes, such as {shown(model.default.outcome)}."
        )
    rows = groups.by_decider_and_label(groups.rows).tolist()
    weights = [None] * len(rows) if tally.weights is None else groups.by_decider_and_label(groups.amounts).tolist()
    return model.with_counts([Counts.of(groups.classes, *own) for own in zip(rows, weights, strict=True)])
