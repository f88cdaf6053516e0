"""The rows that `--rows` puts in a report, each with the values that explain its decision."""

import math
from typing import NamedTuple

import numpy as np

from treerules.analysis.diff.attribution import names_behind, names_of_rule
from treerules.analysis.diff.changes import rule_origins
from treerules.language.display import value_text
from treerules.model.rules import Default, Rule
from treerules.web.trial import Positions, Row, Trial, TrialPair


class Fact(NamedTuple):
    """An input or a derived number of a row. `was` is its value under the old rules, if that differs."""

    name: str
    value: str
    was: str | None = None


class Case(NamedTuple):
    row: Row
    size: int  # of the cases that the row stands for
    facts: list[Fact]


def mistakes_by_rule(trial: Trial, most: int) -> dict[str, tuple[list[Case], int]]:
    """Each rule's worst mistakes, and how many it makes."""
    found = {}
    for at, rule in enumerate(trial.model.deciders if most else ()):
        wrong = trial.mistakes_among(trial.rows_of(at))
        if len(wrong) and (trial.numeric or getattr(trial.evaluation.rules[at], "errors", None)):
            found[rule.name] = _cases(trial, None, wrong[:most]), int(trial.cases[wrong].sum())
    return found


def changed_cases(pair: TrialPair, most: int) -> list[Case]:
    """A row for each pair of an old and a new rule in turn, and first those whose outcome changes."""
    if not most:
        return []
    changed = pair.changed
    kinds = pair.old.first[changed].astype(np.int64) << 32 | pair.new.first[changed]
    order = np.argsort(kinds, kind="stable")
    turns = np.empty_like(order)
    turns[order] = np.arange(len(order)) - kinds[order].searchsorted(kinds[order])
    was, now = (np.array(own.decided.values(None, changed), object) for own in (pair.old, pair.new))
    return _cases(pair.new, pair.old, changed[np.lexsort((turns, was == now))[:most]])


def _cases(trial: Trial, old: Trial | None, positions: Positions) -> list[Case]:
    trials = [trial, *([old] if old else [])]
    shown = trial.show(positions, [name for own in trials for name in own.columns], old)
    # A rule that took a row, or let it go, is explained by its other version too.
    versions: dict[int, Rule | Default] = {}
    for now_at, was_at in rule_origins(old.model, trial.model).items() if old else ():
        one, other = trial.model.deciders[now_at], trials[-1].model.deciders[was_at]
        versions[id(one)], versions[id(other)] = other, one
    cases = []
    for row in shown.rows:
        rules = [verdict.rule for verdict in (row.verdict, row.old_verdict) if verdict]
        rules += [versions[id(rule)] for rule in rules if id(rule) in versions]
        used = [name for rule in rules for name in names_of_rule(rule)]
        names = {name for own in trials for name in names_behind(own.model, used)}
        # A mistake of the default is explained by no rule being true, which takes every input.
        everything = old is None and isinstance(rules[0], Default)
        cells = zip(shown.names, row.cells, strict=True)
        facts = [Fact(name, cell or "missing") for name, cell in cells if everything or name in names]
        now, was = _derived(trial, row.position), _derived(old, row.position) if old else {}
        facts += (
            Fact(name, value, was[name] if was.get(name, value) != value else None)
            for name, value in (was | now).items()
            if everything or name in names
        )
        cases.append(Case(row, int(trial.cases[row.position]), facts))
    return cases


def _derived(trial: Trial, position: int) -> dict[str, str]:
    """The `let`s and scores of a row, and the constants."""
    numbers = {let.name: float(trial.values[let.name].values[position]) for let in trial.model.used_lets}
    constants = trial.model.used_constants.items()
    return {name: value_text(own.value) for name, own in constants if not isinstance(own.value, tuple)} | {
        name: value_text(None if math.isnan(number) else float(f"{number:.10g}")) for name, number in numbers.items()
    }
