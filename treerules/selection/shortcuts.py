"""`frontier` and `relearn`: learning that ends in rulesets, with no estimator and no scikit-learn."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from typing import Any

from treerules.data.adapters import MemoryTable, open_table
from treerules.data.labels import warn_if_misaligned
from treerules.data.training import labelled_table
from treerules.data.weights import read_weights
from treerules.learn.learner import Learner
from treerules.learn.revise.relearn import Relearner, relearning_notes
from treerules.learn.settings import Settings
from treerules.model.errors import TreeRulesError, TreeRulesWarning, did_you_mean
from treerules.model.schema import InputType
from treerules.ruleset import RuleSet
from treerules.selection.frontier import Frontier, trace_frontier


def frontier(
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    types: Mapping[Any, Any] | None = None,
    missing: Any = None,
    keep: RuleSet | None = None,
    **settings: Any,
) -> Frontier[RuleSet]:
    """Rulesets from one rule upward, each with its held-out accuracy. `settings` are those of `RuleClassifier`."""
    chosen = _settings(settings)
    learner = _learner(X, y, sample_weight, types, missing, keep)
    _warn(learner.table.notes)
    return trace_frontier(learner, chosen, RuleSet)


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
    chosen = _settings(settings)
    learner = _learner(X, y, sample_weight, types, missing, rules)
    model = learner.learn(chosen)
    _warn([*learner.table.notes, *relearning_notes(rules.model, model)[1:]])
    return RuleSet(model)


def _settings(given: Mapping[str, Any]) -> Settings:
    known = [field.name for field in fields(Settings)]
    for name in sorted(given.keys() - known):
        raise TreeRulesError(f"There is no setting {name!r}. {did_you_mean(name, known)}".strip())
    return Settings(**given)


def _learner(X: Any, y: Any, sample_weight: Any, types: Any, missing: Any, keep: RuleSet | None) -> Learner:
    if keep is None:
        return Learner(labelled_table(X, y, sample_weight=sample_weight, types=types, missing=missing))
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
    markers = (
        dict(missing) if isinstance(missing, Mapping) else dict.fromkeys(source.names * (missing is not None), missing)
    )
    for item in declared:
        if item.missing_markers:
            stated = markers.get(item.name, ())
            markers[item.name] = [
                *item.missing_markers,
                *(stated if isinstance(stated, list | tuple | set) else [stated]),
            ]
    table = labelled_table(
        source,
        y,
        sample_weight=sample_weight,
        types=old_types | dict(types or {}),
        missing=markers,
        target_name=target.name if target else None,
    )
    return Relearner(keep.model, table, source, read_weights(sample_weight, source.n_rows))


def _without(source: MemoryTable, name: str) -> MemoryTable:
    kept = [position for position, own in enumerate(source.names) if own != name]
    return replace(source, names=[source.names[at] for at in kept], column=lambda at: source.column(kept[at]))


def _warn(notes: Iterable[str]) -> None:
    for note in notes:
        warnings.warn(note, TreeRulesWarning, stacklevel=3)
