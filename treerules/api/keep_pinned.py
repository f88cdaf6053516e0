"""`relearn`: learning from a caller's table around the pinned rules of a ruleset."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from treerules.data.adapters import open_table
from treerules.data.labels import is_quantity, open_labels
from treerules.data.roles import Amounts, read_amounts, without
from treerules.data.training import labelled_table, warn_of_notes
from treerules.learn.remarks import remarks_on
from treerules.learn.revise.relearn import Relearner, gives_amounts, relearning_notes
from treerules.learn.settings import Settings, about_classes
from treerules.model.errors import DataError, TreeRulesError
from treerules.model.schema import Input, InputType
from treerules.model.size import learned_score
from treerules.ruleset import RuleSet


def relearn(
    rules: RuleSet,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    count: Any = None,
    types: Mapping[Any, Any] | None = None,
    missing: Any = None,
    **settings: Any,
) -> RuleSet:
    """Keep the pinned rules and all that they need, and learn the rest from the rows that they leave.

    The costs, class weights, weight column and count column that `rules` record apply unless others are given.
    """
    chosen, source = settings_for(rules, settings), open_table(X)
    inputs, amounts = read_amounts(X, y, *recorded_amounts(rules, source, sample_weight, count))
    learner = open_relearner(
        rules, inputs, y, amounts, types, missing, source, False if about_classes(vars(chosen)) else None
    )
    model = learner.learn(chosen)
    remarks = remarks_on(model, learner.table, learner.completed(chosen))
    warn_of_notes([*learner.table.notes, *relearning_notes(rules.model, model)[1:], *remarks])
    return RuleSet(model)


def settings_for(keep: RuleSet | None, given: Mapping[str, Any]) -> Settings:
    """A scorecard is relearned as one, unless a method is given."""
    is_scorecard = isinstance(keep, RuleSet) and keep.model.calibration is not None
    return Settings.from_keywords({"method": "points", **given} if is_scorecard else given)


def recorded_amounts(keep: RuleSet | None, X: Any, sample_weight: Any, count: Any) -> tuple[Any, Any]:
    """`sample_weight` and `count` or, where they are None, the columns that `keep` was learned with."""
    if not isinstance(keep, RuleSet):
        return sample_weight, count
    purpose, names = keep.model.purpose, open_table(X).names
    if sample_weight is None and purpose.weighted:
        if purpose.weight_column not in names:
            column = f" from {purpose.weight_column!r}, which the table lacks" if purpose.weight_column else ""
            raise DataError(f"The rules were learned with weights{column}. Give sample_weight; 1 means no weights.")
        sample_weight = purpose.weight_column
    if count is None and purpose.count_column is not None:
        if purpose.count_column not in names:
            problem = f"The rules were learned with counts from {purpose.count_column!r}, which the table lacks."
            raise DataError(f"{problem} Give count; 1 means a case a row.")
        count = purpose.count_column
    return sample_weight, count


def open_relearner(
    keep: RuleSet, X: Any, y: Any, amounts: Amounts, types: Any, missing: Any, whole: Any, numeric: bool | None
) -> Relearner:
    """Reads the inputs `X` with the types and markers that `keep` declares. Pinned rules read the `whole` table."""
    if not isinstance(keep, RuleSet):
        raise TreeRulesError(f"The rules to keep must be a RuleSet, not {type(keep).__name__}. Use load() first.")
    source, whole, target = open_table(X), open_table(whole), keep.model.schema.target
    if not source.named and len(source.names) == len(keep.inputs):
        source = whole = replace(source, names=[item.name for item in keep.inputs], named=True)
    if target and all(item.name != target.name for item in keep.inputs):
        source = without(source, target.name)  # callers may pass the whole table, as they do to `evaluate`
    source = without(source, *(item.name for item in keep.inputs if item.type is InputType.TEXT))
    declared = [item for item in keep.inputs if item.name in source.names]
    old_types = {
        item.name: list(item.categories) if item.type is InputType.ORDERED else item.type.value
        for item in declared
        if not item.open
    }
    if keep.model.computes_outcome:
        numeric = is_quantity(open_labels(y)) or learned_score(keep.model) is not None
    elif not gives_amounts(keep.model):
        numeric = False
    table = labelled_table(
        source,
        y,
        sample_weight=amounts.weights,
        types=old_types | dict(types or {}),
        missing=_with_declared_markers(missing, source.names, declared),
        target_name=target.name if target else None,
        numeric=numeric,
    )
    return Relearner(keep.model, amounts.applied_to(table), whole, amounts)


def _with_declared_markers(missing: Any, names: Sequence[str], declared: Sequence[Input]) -> dict[Any, Any]:
    if missing is None:
        missing = {}
    markers = dict(missing) if isinstance(missing, Mapping) else dict.fromkeys(names, missing)
    for item in declared:
        if item.missing_markers:
            stated = markers.get(item.name, ())
            listed = stated if isinstance(stated, list | tuple | set) else [stated]
            markers[item.name] = [*item.missing_markers, *listed]
    return markers
