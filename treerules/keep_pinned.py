"""`relearn`: learning from a caller's table around the pinned rules of a ruleset."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from treerules.data.adapters import MemoryTable, open_table
from treerules.data.labels import warn_if_misaligned
from treerules.data.training import labelled_table, warn_of_notes
from treerules.data.weights import read_weights
from treerules.learn.revise.relearn import Relearner, relearning_notes
from treerules.learn.settings import Settings
from treerules.model.errors import TreeRulesError
from treerules.model.schema import Input, InputType
from treerules.ruleset import RuleSet


def relearn(
    rules: RuleSet,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    types: Mapping[Any, Any] | None = None,
    missing: Any = None,
    **settings: Any,
) -> RuleSet:
    """Keep the pinned rules, `let` lines and examples, and learn the rest from the rows that they leave."""
    chosen = Settings.from_keywords(settings)
    learner = open_relearner(rules, X, y, sample_weight, types, missing)
    model = learner.learn(chosen)
    warn_of_notes([*learner.table.notes, *relearning_notes(rules.model, model)[1:]])
    return RuleSet(model)


def open_relearner(keep: RuleSet, X: Any, y: Any, sample_weight: Any, types: Any, missing: Any) -> Relearner:
    """Reads the table with the types and the markers of missing values that `keep` declares."""
    if not isinstance(keep, RuleSet):
        raise TreeRulesError(f"The rules to keep must be a RuleSet, not {type(keep).__name__}. Use load() first.")
    source, target = open_table(X), keep.model.schema.target
    if not source.named and len(source.names) == len(keep.inputs):
        source = replace(source, names=[item.name for item in keep.inputs], named=True)
    warn_if_misaligned(X, y)
    if target and target.name in source.names and all(item.name != target.name for item in keep.inputs):
        source = _without(source, target.name)  # callers may pass the whole table, as they do to `evaluate`
    declared = [item for item in keep.inputs if item.name in source.names]
    old_types = {
        item.name: list(item.categories) if item.type is InputType.ORDERED else item.type.value
        for item in declared
        if not item.open
    }
    table = labelled_table(
        source,
        y,
        sample_weight=sample_weight,
        types=old_types | dict(types or {}),
        missing=_with_declared_markers(missing, source.names, declared),
        target_name=target.name if target else None,
    )
    return Relearner(keep.model, table, source, read_weights(sample_weight, source.n_rows))


def _without(source: MemoryTable, name: str) -> MemoryTable:
    kept = [position for position, own in enumerate(source.names) if own != name]
    return replace(source, names=[source.names[at] for at in kept], column=lambda at: source.column(kept[at]))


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
