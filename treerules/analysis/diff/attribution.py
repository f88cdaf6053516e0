"""Which edits have a part in each changed decision.

A decision changes because its old rule no longer holds, a new one does, the two swapped places, a rule that would have
caught it no longer does, or the deciding rule gives something else. Each of these leads back to edits of those rules,
or of the names that they use.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.analysis.diff.changed_rows import Cases, Decided, Flags
from treerules.analysis.diff.changes import paired_adds, rule_origins
from treerules.analysis.diff.results import Change
from treerules.analysis.verdicts import names_given
from treerules.data.columns import Column, take_rows
from treerules.engine.table.masks import calculate_column, condition_mask, with_lets
from treerules.language.formatter import format_condition
from treerules.model.conditions import Compare, Condition, LiteralTest, Not, iter_tests, tested_names
from treerules.model.expressions import Add, Computed, Score, names_used
from treerules.model.rules import Default, Rule, RuleModel
from treerules.model.schema import InputType

Rows = NDArray[np.intp]


class _Side(NamedTuple):
    """One version of the rules on the changed rows. `values` are its inputs, `let`s and scores."""

    model: RuleModel
    values: dict[str, Column]
    deciders: NDArray[Any]

    def take(self, rows: Rows) -> "_Side":
        return _Side(self.model, take_rows(self.values, rows), self.deciders[rows])

    def truth(self, test: Condition) -> NDArray[np.int8]:
        """1 where it is true, -1 where it is false, and 0 where it is unknown."""
        return condition_mask(test, self.values).astype(np.int8) - condition_mask(Not(test), self.values)

    def points(self, add: Add | None) -> Any:
        if add is None:
            return 0.0
        amounts = np.nan_to_num(calculate_column(self.model, add.amount, self.values, len(self.deciders)))
        return amounts * condition_mask(add.condition, self.values) if add.condition else amounts


def with_rows(
    changes: Sequence[Change], before: Decided, after: Decided, changed: Sequence[int], cases: Cases
) -> tuple[Change, ...]:
    """The `changes`, each with the number of cases in the `changed` rows that it has a part in."""
    rows = np.array(changed, np.intp)
    counts = {at: 0 for at, change in enumerate(changes) if _can_decide(change, before, after)}
    if len(rows):
        counts |= _Attribution(changes, before, after, rows).counts(cases[rows])
    return tuple(replace(own, rows=counts.get(at), alone=len(counts) == 1) for at, own in enumerate(changes))


def _can_decide(change: Change, before: Decided, after: Decided) -> bool:
    """A name that comes or goes acts only through the rules that use it."""
    if change.subject == "add":
        return all(any(let.name == change.name for let in side.model.lets) for side in (before, after))
    return change.subject in ("rule", "default") or (
        change.kind == "changed" and change.subject in ("input", "let", "score")
    )


def names_behind(model: RuleModel, names: Iterable[str]) -> set[str]:
    """These names, and every input, `let`, score and constant that they are made from."""
    found = set(names)
    for let in reversed(model.lets):
        if let.name in found:
            found.update(names_used(let))
            for add in let.adds if isinstance(let, Score) else ():
                found.update(names_tested(add.condition) if add.condition else ())
    return found


def names_of_rule(rule: Rule | Default) -> list[str]:
    """Those that it gives or tests, constants included."""
    return [*names_given(rule), *(names_tested(rule.condition) if isinstance(rule, Rule) else ())]


def names_tested(condition: Condition) -> Iterator[str]:
    for test in iter_tests(condition):
        yield from tested_names(test)
        yield from (own.name for own in (test.constants if isinstance(test, LiteralTest) else ()) if own)


class _Attribution:
    def __init__(self, changes: Sequence[Change], before: Decided, after: Decided, changed: Rows) -> None:
        self._changes = changes
        self._old, self._new = _side(before, changed), _side(after, changed)
        self._origins = rule_origins(before.model, after.model)
        self._heirs = {old: new for new, old in self._origins.items()}
        self._found: dict[int, list[Rows]] = defaultdict(list)
        self._suspected: dict[str, list[Rows]] = defaultdict(list)  # where a name may have flipped a test
        self._given: dict[str, list[Rows]] = defaultdict(list)  # where it is calculated into a result
        # Positions in `changes`, by the identity of the rule and by the name that they edit.
        self._edits: dict[int, int] = {}
        self._moves: dict[int, int] = {}
        self._definitions: dict[str, list[int]] = defaultdict(list)
        for at, change in enumerate(changes):
            if change.subject in ("rule", "default"):
                (self._moves if change.kind == "moved" else self._edits).update(
                    (id(node), at) for node in change.nodes if node
                )
            elif change.subject in ("input", "let", "score", "add") and (
                change.kind == "changed" or (change.name in self._old.values and change.name in self._new.values)
            ):
                self._definitions[change.name].append(at)

    def counts(self, cases: Cases) -> dict[int, int]:
        old, new = self._old, self._new
        kept, held = np.zeros((2, len(old.deciders)), np.bool_)
        for position, rows in _groups(old.deciders):
            kept[rows] = self._trace_condition(position, self._heirs.get(position), rows)
        for position, rows in _groups(new.deciders):
            held[rows] = self._trace_condition(self._origins.get(position), position, rows)
            self._trace_result(position, rows)
        heir = np.array([self._heirs.get(at, -1) for at in range(len(old.model.deciders))])[old.deciders]
        origin = np.array([self._origins.get(at, -1) for at in range(len(new.model.deciders))])[new.deciders]
        swapped = (heir >= 0) & (origin >= 0) & ((origin > old.deciders) == (heir > new.deciders))
        swapped = np.flatnonzero(swapped & (heir != new.deciders) & (kept | held))
        for side in (old, new):
            for position, rows in _groups(side.deciders[swapped]):
                self._credit(self._moves.get(id(side.model.deciders[position])), swapped[rows])
        self._trace_fallbacks(origin)
        self._trace_definitions(given=True)
        self._trace_definitions(given=False)
        return {at: int(cases[np.unique(np.concatenate(parts))].sum()) for at, parts in self._found.items()}

    def _trace_fallbacks(self, origin: NDArray[Any]) -> None:
        """Credits the edits of rules that would have caught a row after its old rule let it go, and now do not."""
        old, new = self._old, self._new
        # Where the new rule of each row stands among the old ones. An added one stands before the next that stays.
        places = np.array([self._origins.get(at, len(old.model.rules)) for at in range(len(new.model.deciders))])
        limit = np.where(origin >= 0, origin, np.minimum.accumulate(places[::-1])[::-1][new.deciders])
        codes: dict[Hashable, int] = {}
        was, now = (
            np.array(
                [codes.setdefault((own.outcome, frozenset(own.outputs)), len(codes)) for own in side.model.deciders]
            )
            for side in (old, new)
        )
        results = now[new.deciders]
        for position, rule in enumerate(old.model.rules):
            if id(rule) not in self._edits and not self._definitions:
                continue
            passing = (old.deciders < position) & (position < limit) & (results != was[position])
            if passing.any() and len(rows := np.flatnonzero(passing & condition_mask(rule.condition, old.values))):
                self._trace_condition(position, self._heirs.get(position), rows)

    def _credit(self, edit: int | None, rows: Rows) -> None:
        if edit is not None:
            self._found[edit].append(rows)

    def _trace_condition(self, old_position: int | None, new_position: int | None, rows: Rows) -> Flags | bool:
        """Credits what makes a rule hold in one version only. Returns where it holds in both."""
        was = None if old_position is None else self._old.model.deciders[old_position]
        now = None if new_position is None else self._new.model.deciders[new_position]
        if was is None or now is None:
            self._credit(self._edits[id(was or now)], rows)
            return False
        if isinstance(was, Default) or isinstance(now, Default):
            return True
        both = condition_mask(was.condition, self._old.take(rows).values)
        both = both & condition_mask(now.condition, self._new.take(rows).values)
        if not both.all():
            edited = self._trace_tests(was.condition, now.condition, rows[~both])
            self._credit(self._edits.get(id(now)), edited)
        return both

    def _trace_tests(self, was: Condition, now: Condition, rows: Rows) -> Rows:
        """Follows the tests that flipped on these rows. Returns those in which an edit of the condition has a part."""
        old, new = self._old.take(rows), self._new.take(rows)
        before, after = ({format_condition(test): test for test in iter_tests(own)} for own in (was, now))
        flipped = np.zeros(len(rows), np.bool_)
        for text in before.keys() & after.keys():
            flips = old.truth(before[text]) != new.truth(after[text])
            self._trace_names(names_tested(after[text]), rows[flips])
            flipped |= flips
        if format_condition(was) == format_condition(now):
            return rows[:0]
        gone = [test for text, test in before.items() if text not in after]
        come = [test for text, test in after.items() if text not in before]
        edited = np.full(len(rows), len(gone) != len(come))
        for one, other in zip(gone, come, strict=False):
            names = set(names_tested(one)) & set(names_tested(other))
            moved = differs = old.truth(one) != new.truth(other)
            if isinstance(one, Compare) and isinstance(other, Compare) and self._is_number(one.name, other.name):
                # Each cut can be tried on both values, which tells a moved cut from a moved number.
                differs = (old.truth(one) != old.truth(other)) | (new.truth(one) != new.truth(other))
                moved = (old.truth(one) != new.truth(one)) | (old.truth(other) != new.truth(other))
            self._trace_names(names, rows[moved])
            edited, flipped = edited | differs, flipped | moved
        return rows.compress(edited | ~flipped)

    def _trace_result(self, position: int, rows: Rows) -> None:
        rule = self._new.model.deciders[position]
        edit = self._edits.get(id(rule))
        if edit is not None and {"outcome", "outputs"} & set(self._changes[edit].parts):
            self._credit(edit, rows)
        self._trace_names(names_given(rule), rows, given=True)

    def _trace_names(self, names: Iterable[str], rows: Rows, *, given: bool = False) -> None:
        for name in set(names) if len(rows) and self._definitions else ():
            (self._given if given else self._suspected)[name].append(rows)

    def _trace_definitions(self, *, given: bool) -> None:
        """Credits the edits that moved the suspected names. Each `let` comes before the names that it uses."""
        suspected = self._given if given else self._suspected
        old, new = ({let.name: let for let in side.model.lets} for side in (self._old, self._new))
        for name in (*reversed(new), *(self._definitions.keys() - new.keys())):
            if name not in suspected:
                continue
            rows = np.unique(np.concatenate(suspected[name]))
            rows = rows[self._shift(name, rows) != 0]
            shift, before, after = self._shift(name, rows), self._old.take(rows), self._new.take(rows)
            for edit in self._definitions.get(name, ()):
                self._credit(edit, rows[_pushes(self._changes[edit], shift, before, after, given)])
            was, now = old.get(name), new.get(name)
            if isinstance(was, Score) and isinstance(now, Score) and self._is_number(name):
                for one, other in paired_adds(was, now):
                    pushed = rows[_counts(after.points(other) - before.points(one), shift, given)]
                    self._trace_names(names_used(Computed(other.amount)), pushed, given=given)
                    if one.condition and other.condition and len(pushed):
                        self._trace_tests(one.condition, other.condition, pushed)
            elif was and now:
                self._trace_names(set(names_used(was)) & set(names_used(now)), rows, given=given)

    def _is_number(self, *names: str) -> bool:
        columns = (side.values.get(name) for side in (self._old, self._new) for name in names)
        return all(column is not None and column.input.type is InputType.NUMBER for column in columns)

    def _shift(self, name: str, rows: Rows) -> NDArray[np.float64]:
        """The new value minus the old; NaN if that cannot be said."""
        if not self._is_number(name):
            return np.full(len(rows), np.nan)
        was, now = (side.values[name].values[rows] for side in (self._old, self._new))
        with np.errstate(all="ignore"):
            return np.where((was == now) | (np.isnan(was) & np.isnan(now)), 0, now - was)


def _counts(push: Any, shift: NDArray[np.float64], given: bool) -> Flags:
    """Any push on a score has a part in a result. Only one in the way that the score went can have flipped a test."""
    counts: Flags = np.abs(push * shift) > 0 if given else push * shift > 0
    return counts


def _pushes(change: Change, shift: NDArray[np.float64], old: _Side, new: _Side, given: bool) -> Flags:
    """Where the edit moves its name."""
    was, now = change.nodes
    pushes: Flags = shift != 0
    if change.subject in ("add", "score") and change.name in old.values and change.name in new.values:
        with np.errstate(all="ignore"):
            if change.subject == "add":
                pushes = _counts(new.points(now) - old.points(was), shift, given)
            elif was and now:
                pushes = _counts(now.start - was.start, shift, given)
    return pushes


def _side(decided: Decided, rows: Rows) -> _Side:
    columns = take_rows(decided.columns, rows)
    return _Side(decided.model, with_lets(decided.model, columns, len(rows)), decided.deciders[rows])


def _groups(positions: NDArray[Any]) -> Iterator[tuple[int, Rows]]:
    order = np.argsort(positions, kind="stable")
    distinct, starts = np.unique(positions[order], return_index=True)
    return zip(distinct.tolist(), np.split(order, starts[1:]), strict=False)
