"""What labels cannot judge about an edit, and its owner must."""

from collections import Counter
from collections.abc import Iterator
from datetime import date

import numpy as np

from treerules.data.suspects import suspect_notes
from treerules.language.display import decider_text
from treerules.language.formatter import format_given, format_verdict
from treerules.language.literals import format_name, format_value
from treerules.learn.core.arrays import Floats, Ints
from treerules.learn.purpose import derived_from
from treerules.model.conditions import And, Condition, conjuncts, literals
from treerules.model.expressions import Add, Score, names_used
from treerules.model.phrases import plural, series
from treerules.model.rules import Rule, RuleModel
from treerules.suggestions.edits import Line
from treerules.suggestions.goals import Goal, Tried


def cautions(tried: Tried, edited: RuleModel, goal: Goal, cases: Floats) -> Iterator[str]:
    """`edited` is the model that the edited text gives."""
    old, edit = goal.trial.model, tried.edit
    yield from edit.cautions
    deciders = goal.trial.deciders(edit.model)
    yield from _reasons(tried, deciders, goal, cases)
    yield from _idled(edit.model, deciders, goal, cases)
    yield from _equal_verdicts(tried, goal, cases)
    if new := [own.name for own in edited.used_inputs if own.name not in old.inputs_behind]:
        yield f"Callers must then pass {series(map(format_name, new), 'and')}, which no rule reads now."
        rows = np.flatnonzero(cases)
        columns = [goal.trial.inputs[name].take(rows) for name in new]
        yield from suspect_notes(columns, goal.labels[rows].astype(np.int32))
    for name in _dated(edited) - _dated(old):
        yield (
            f"It tests {format_name(name)} against a fixed date. If that is when a row arises, all new rows fall on "
            "one side: ask again with this column as the time."
        )
    for outcome in {own.outcome for own in edited.rules} - {own.outcome for own in old.deciders}:
        yield f"Callers must then expect the outcome {format_given(outcome)}, which no rule gives now."
    if edit.kind == "add rule" and any(rule.reason for rule in old.rules):
        yield "The new rule has no reason yet."
    if edit.kind == "add rule" and old.output_names:
        yield "The new rule's outputs are copied from another. Check them."
    changed = {let.name for let, was in zip(edit.model.lets, old.lets, strict=True) if let != was}
    changed = derived_from(old, changed)
    if any(changed.intersection(names_used(given)) for given in old.computed):
        yield "Outputs that are calculated from the score change too."


def _dated(model: RuleModel) -> Counter[str]:
    """How many tests compare each input with a date."""
    return Counter(test.name for test in model.used_tests if any(isinstance(own, date) for own in literals(test)))


def _reasons(tried: Tried, deciders: Ints, goal: Goal, cases: Floats) -> Iterator[str]:
    """A reason is free text, so any line that is worded differently or decides new rows may make it false."""
    trial, new = goal.trial, tried.edit.model
    changed = set()
    before = {rule.name: rule for rule in trial.model.rules}
    pairs: list[tuple[Line, Rule | Add]] = [(Line(before[own.name]), own) for own in new.rules if own.name in before]
    for was, now in zip(trial.model.lets, new.lets, strict=True):
        if isinstance(was, Score) and isinstance(now, Score):
            pairs += [(Line(one, was.name), other) for one, other in zip(was.adds, now.adds, strict=True)]
    for line, node in pairs:
        if node.reason is not None and not _only_narrowed(line.node.condition, node.condition):
            changed.add(getattr(node, "name", None))
            yield f"The reason {format_value(node.reason)} of {line.title} may become false. Check it."
    positions = {own.name: at for at, own in enumerate(trial.model.deciders)}
    moved = np.array([positions.get(own.name, -1) for own in new.deciders])[deciders] != trial.first
    for own, gained in zip(new.deciders, np.bincount(deciders, cases * moved, len(new.deciders)), strict=True):
        if gained and own.reason is not None and own.name not in changed:
            title = Line(own).title if isinstance(own, Rule) else decider_text(own.name)
            given = f"{plural(int(gained), 'more row')} would get the reason {format_value(own.reason)} of {title}"
            yield f"{given}, which may be false of them."


def _idled(new: RuleModel, deciders: Ints, goal: Goal, cases: Floats) -> Iterator[str]:
    busy = {new.deciders[at].name for at in np.flatnonzero(np.bincount(deciders, cases))}
    idle = {rule.name for rule in new.rules} - busy
    for rule, rows in zip(goal.trial.model.rules, np.bincount(goal.trial.first, cases), strict=False):
        if rows and rule.name in idle:
            yield f"None of these rows would be left for {Line(rule).title}, which now decides {int(rows):,}."


def _only_narrowed(old: Condition | None, new: Condition | None) -> bool:
    return old == new or (old is not None and isinstance(new, And) and new.parts[:-1] == conjuncts(old))


def _equal_verdicts(tried: Tried, goal: Goal, cases: Floats) -> Iterator[str]:
    trial, (rows, verdicts) = goal.trial, tried.effect
    size = len(trial.givers)
    pairs, kinds = np.unique(trial.now[rows] * size + verdicts, return_inverse=True)
    for pair, count in zip(pairs.tolist(), np.bincount(kinds, cases[rows]).tolist(), strict=True):
        old, new = (format_verdict(trial.givers[own], reason=False) for own in divmod(pair, size))
        if count and old != new and (goal.prices[:, pair // size] == goal.prices[:, pair % size]).all():
            yield f"{plural(int(count), 'row')} would go from {old} to {new}, which the labels cannot tell apart."
