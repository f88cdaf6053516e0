"""The few edits that would help a ruleset most.

Each place in the rules gets its best edit. The most promising are chosen again without the rows that then test them,
and are offered if they gain more there than the luckiest of so many would.
"""

from collections.abc import Iterator, Mapping
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from treerules.analysis.check.run_examples import run_example
from treerules.language.errors import RuleFileError
from treerules.language.formatter import format_model
from treerules.language.parse import is_json, parse_model
from treerules.language.rewriting import Rewriter
from treerules.learn.core.arrays import Flags
from treerules.learn.core.checks import is_whole
from treerules.learn.core.problem import MAX_BINS
from treerules.model.conditions import IsMissing, tested_names
from treerules.model.errors import TreeRulesError
from treerules.model.expressions import names_used
from treerules.model.rules import RuleModel
from treerules.ruleset import RuleSet
from treerules.suggestions.cautions import cautions
from treerules.suggestions.effects import Effect
from treerules.suggestions.experiment import Options, Setting, read_setting
from treerules.suggestions.goals import Tried
from treerules.suggestions.monotone import Monotone
from treerules.suggestions.proposals import Proposer, places
from treerules.suggestions.refining import posed
from treerules.suggestions.results import Suggestion, Suggestions
from treerules.suggestions.significance import Gain, Judge, Sample, critical_value

__all__ = ["Suggestion", "Suggestions", "suggest"]

_MOST_TESTED = 20
# Folds share the rows that they choose on, so luck carries over between them, and more so the freer the choice. With
# these factors, labels that are coin tosses get a suggestion about once in twenty times.
_FREEDOM = {"add rule": 4, "add condition": 2, "move threshold": 2}
_SHARED_GAIN = 0.7  # an edit that owes more of its gain to the rows of a better one mends the same fault
_NEARLY = 0.9  # the share of a longer edit's gain at which a shorter one makes it needless
_NOTHING = Effect(np.zeros(0, np.int64), np.zeros(0, np.int64))


def suggest(
    text: str,
    X: Any,
    y: Any,
    *,
    top: int = 5,
    monotone: Mapping[str, str | int] | None = None,
    default_class: Any = None,
    **options: Any,
) -> Suggestions:
    """For the rule file with this text, in which each suggestion's `edit` is placed. See `RuleSet.suggest`."""
    if not is_whole(top, 1):
        raise TreeRulesError(f"top must be a whole number, 1 or more, not {top!r}.")
    text = format_model(parse_model(text)) if is_json(text) else text
    setting = read_setting(parse_model(text), X, y, Options(**options))
    search = _Search(text, setting, Monotone(setting.goal.trial, setting.classes, monotone, default_class))
    found = islice(search.suggestions(), top)
    n_cases = int(setting.data.cases.sum())
    notes = (*setting.goal.notes(setting.data.weights), *setting.notes)
    return Suggestions(tuple(found), setting.goal.measure, setting.current, n_cases, setting.method, notes)


class _Proven(NamedTuple):
    tried: Tried
    gain: Gain
    worth: float
    size: int  # the conditions that it adds
    changed: Flags


class _Search:
    def __init__(self, text: str, setting: Setting, monotone: Monotone) -> None:
        self._text, self._setting, self._monotone = text, setting, monotone
        self._goal, self._trial = setting.goal, setting.goal.trial
        self._judges = [Judge(own, setting.data, setting.groups) for own in self._goal.hurdles(setting.data.weights)]
        model, columns = self._trial.model, self._trial.columns
        varying = [let.name for let in model.lets if let.name in columns and any(True for _ in names_used(let))]
        testable = [columns[name] for name in (*self._trial.inputs, *varying) if name not in monotone.derived]
        labels = self._goal.labels.astype(np.uint16)
        whole = posed(testable, labels, max(len(self._goal.prices), 2), monotone.directions, MAX_BINS)
        self._proposer = cache(lambda at: Proposer(self._goal, whole, setting.folds[at].choosing, monotone))
        self._crossed = len(setting.folds) > 1
        self._chooser = Proposer(self._goal, whole, setting.data, monotone) if self._crossed else self._proposer(0)
        self._rewriter = cache(lambda: Rewriter(text))

    def suggestions(self) -> Iterator[Suggestion]:
        """The best first. Of two that mend the same fault, the longer must gain clearly more."""
        proven = self._proven()
        for own in sorted(proven, key=lambda own: -own.worth):
            rivals = (other for other in proven if other.size < own.size and self._overlaps(own.tried, other))
            needless = any(other.worth >= _NEARLY * own.worth for other in rivals)
            if not needless and (suggestion := self._written(own.tried, own.gain)):
                yield suggestion

    def _proven(self) -> list[_Proven]:
        chooser, trial, crossed = self._chooser, self._trial, self._crossed
        found = [(place, tried) for place in places(trial) if (tried := chooser.best(place))]
        found.sort(key=lambda own: chooser.price * own[1].edit.growth - own[1].merit)
        proven: list[_Proven] = []
        tests_left = _MOST_TESTED
        for place, tried in found:
            # With folds, every row has a say in which edits look promising, so all that gain count as tried.
            tries = len(found) * _FREEDOM.get(tried.edit.kind, 1) if crossed else min(len(found), _MOST_TESTED)
            critical, size = critical_value(tries), max(tried.edit.growth, 0)
            if any(other.size <= size and self._overlaps(tried, other) for other in proven):
                continue
            if crossed and not self._gain([(tried.effect, self._setting.data)], critical):
                continue
            if trial.forbidden(*tried.effect).any() or not self._monotone.allows(tried.edit.model):
                continue
            chosen = (self._proposer(at).best(place) if crossed else tried for at in range(len(self._setting.folds)))
            effects = [own.effect if own else _NOTHING for own in chosen]
            if gain := self._gain(
                [*zip(effects, (fold.testing for fold in self._setting.folds), strict=True)], critical
            ):
                changed = np.bincount(tried.effect.rows, minlength=trial.n_rows) > 0
                proven.append(_Proven(tried, gain, self._goal.worth(tried, gain.value), size, changed))
            if not (tests_left := tests_left - 1):
                break
        return proven

    def _gain(self, tests: list[tuple[Effect, Sample]], critical: float) -> Gain | None:
        """None if it may be luck."""
        gains = [judge.gain(tests, critical) for judge in self._judges]
        return gains[0] if all(own.low > 0 for own in gains) else None

    def _overlaps(self, tried: Tried, other: _Proven) -> bool:
        rows = tried.effect.rows
        saved = self._goal.savings(tried.effect) * self._chooser.weights[rows]
        return bool(saved @ other.changed[rows] > _SHARED_GAIN * saved.sum())

    def _written(self, tried: Tried, gain: Gain) -> Suggestion | None:
        """None if the edit fails an example or, in a file without `input` lines, changes or loses an input's type."""
        edit, old, cases = tried.edit, self._trial.model, self._setting.data.cases
        change = edit.write(self._rewriter())
        text = change.applied_to(self._text)
        try:
            new = parse_model(text)
        except RuleFileError:
            return None
        if _retyped(old, new) or any(run_example(new, own) and not run_example(old, own) for own in old.examples):
            return None
        saved, counted = self._goal.mending(tried.effect), cases[tried.effect.rows]
        return Suggestion(
            kind=edit.kind,
            description=edit.description,
            rule=getattr(edit.line and edit.line.node, "name", None),
            gain=gain.value,
            interval=(gain.low, gain.high),
            measure=self._goal.measure,
            mended=int(counted @ (saved > 0)),
            spoiled=int(counted @ (saved < 0)),
            cautions=tuple(cautions(tried, new, self._goal, cases)),
            edit=change,
            text=text,
            ruleset=RuleSet(new),
        )


def _retyped(old: RuleModel, new: RuleModel) -> bool:
    typed = {name for test in new.used_tests if not isinstance(test, IsMissing) for name in tested_names(test)}
    types = {item.name: item.type for item in old.used_inputs if item.name in typed}
    return any(types.get(item.name, item.type) is not item.type for item in new.used_inputs)
