"""The few edits that would help a ruleset most.

Each place in the rules gets its best edit. The most promising are chosen again without the rows that then test them,
and are offered if they gain more there than the luckiest of so many would.
"""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import numpy as np

from treerules.analysis.check.run_examples import run_example
from treerules.language.errors import RuleFileError
from treerules.language.formatter import format_model
from treerules.language.parse import is_json, parse_model
from treerules.language.rewriting import Rewriter
from treerules.learn.core.checks import is_whole
from treerules.learn.core.problem import MAX_BINS
from treerules.model.conditions import IsMissing, tested_names
from treerules.model.errors import TreeRulesError
from treerules.model.expressions import names_used
from treerules.model.rules import RuleModel
from treerules.ruleset import RuleSet
from treerules.suggestions.cautions import cautions
from treerules.suggestions.evidence import Gain, Judge, critical_value
from treerules.suggestions.goals import Tried
from treerules.suggestions.monotone import Monotone
from treerules.suggestions.proposals import Place, Proposer, places
from treerules.suggestions.refining import posed
from treerules.suggestions.results import Suggestion, Suggestions
from treerules.suggestions.setting import Options, Setting, read_setting
from treerules.suggestions.trial import Effect

__all__ = ["Suggestion", "Suggestions", "suggest"]

_MOST_TESTED = 20
_SHARED_GAIN = 0.7  # an edit that owes more of its gain to the rows of a better one mends the same fault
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
    found = sorted(search.suggestions(top), key=lambda own: setting.goal.rank(own.gain))
    n_cases = int(setting.data.cases.sum())
    return Suggestions(tuple(found), setting.goal.measure, setting.current, n_cases, setting.method, (*setting.notes,))


class _Search:
    def __init__(self, text: str, setting: Setting, monotone: Monotone) -> None:
        self._text, self._setting, self._monotone = text, setting, monotone
        self._goal, self._trial = setting.goal, setting.goal.trial
        self._judge = Judge(self._goal, setting.data, setting.groups)
        model, columns = self._trial.model, self._trial.columns
        varying = [let.name for let in model.lets if let.name in columns and any(True for _ in names_used(let))]
        testable = [columns[name] for name in (*self._trial.inputs, *varying) if name not in monotone.derived]
        labels = self._goal.labels.astype(np.uint16)
        whole = posed(testable, labels, max(len(self._goal.prices), 2), monotone.directions, MAX_BINS)
        self._proposer = cache(lambda at: Proposer(self._goal, whole, setting.folds[at].choosing.weights, monotone))
        self._crossed = len(setting.folds) > 1
        self._chooser = (
            Proposer(self._goal, whole, setting.data.weights, monotone) if self._crossed else self._proposer(0)
        )
        self._rewriter = cache(lambda: Rewriter(text))

    def suggestions(self, top: int) -> Iterator[Suggestion]:
        chooser, weights = self._chooser, self._chooser.weights
        found = [(place, tried) for place in places(self._trial) if (tried := chooser.best(place))]
        found.sort(key=lambda own: chooser.price * own[1].edit.growth - own[1].merit)
        # With folds, every row has a say in which edits look promising, so all that gain count as tried.
        critical = critical_value(len(found) if self._crossed else min(len(found), _MOST_TESTED))
        offered: list[np.ndarray] = []
        tests_left = _MOST_TESTED
        for place, tried in found:
            rows = tried.effect.rows
            saved = self._goal.savings(tried.effect) * weights[rows]
            if any(saved @ changed[rows] > _SHARED_GAIN * saved.sum() for changed in offered):
                continue
            if self._crossed and self._judge.gain([(tried.effect, self._setting.data)], critical).low <= 0:
                continue
            if self._trial.forbidden(*tried.effect).any() or not self._monotone.allows(tried.edit.model):
                continue
            gain, tests_left = self._held_out(place, tried, critical), tests_left - 1
            if gain.low > 0 and (suggestion := self._written(tried, gain)):
                offered.append(np.isin(np.arange(self._trial.n_rows), rows, kind="table"))
                yield suggestion
            if len(offered) == top or not tests_left:
                return

    def _held_out(self, place: Place, tried: Tried, critical: float) -> Gain:
        tests = []
        for at, fold in enumerate(self._setting.folds):
            own = self._proposer(at).best(place) if self._crossed else tried
            tests.append((own.effect if own else _NOTHING, fold.testing))
        return self._judge.gain(tests, critical)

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
