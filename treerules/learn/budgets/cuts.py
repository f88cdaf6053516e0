"""Scorecards that flag a given share of the rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from treerules.data.columns import LabelledTable
from treerules.engine.table import TableEngine
from treerules.engine.table.masks import with_lets
from treerules.learn.core.thresholds import shortest_decimal
from treerules.learn.evidence import counts_by_decider
from treerules.learn.rules.assemble import rule_names
from treerules.learn.settings import Settings
from treerules.model.conditions import And, Compare, Condition
from treerules.model.expressions import Constant, Score
from treerules.model.rules import Default, Rule, RuleModel

_WORTH_A_RULE = 0.1  # of the flags: fewer than this stay unused


class FlaggingCuts:
    """Moves the cut of a scorecard that was learned from `table`, and whose score rises with the risk of `flagged`."""

    def __init__(self, card: RuleModel, table: LabelledTable, flagged: int, settings: Settings) -> None:
        self._card, self._table, self._flagged = card, table, flagged
        if not card.lets:  # nothing tells the classes apart
            return
        self._name, support = card.lets[-1].name, settings.min_support
        self._min_rows = support * len(table) if support < 1 else support
        self._splits_ties = settings.flag_rate is not None and settings.max_conditions != 1
        scores = with_lets(self._flagging([self._reaches(0.0)]), table.columns_by_name, len(table))[self._name].values
        levels, self._level = np.unique(-scores, return_inverse=True)
        weights = np.ones(len(table)) if table.weights is None else table.weights
        self._levels, self._weights = -levels + 0.0, weights / weights.sum()
        self._shares = np.bincount(self._level, weights).cumsum() / weights.sum()
        self._catches = np.bincount(self._level, weights * (table.labels == flagged)).cumsum()

    def __call__(self, share: float) -> RuleModel:
        """The highest cut that catches as much as any within the share. If there is none, it is above every row."""
        if not self._card.lets:
            return self._card
        catches, table = self._catches[self._shares <= share * (1 + 1e-12)], self._table
        cuts: list[Condition] = [self._reaches(self._levels[catches.argmax()] if any(catches) else self._levels[0] + 1)]
        tied, caught = len(catches), catches.max(initial=0)
        if self._splits_ties and caught < self._catches[: tied + 1].max() and (test := self._tie_break(tied, share)):
            last = And((self._reaches(self._levels[tied]), test))
            cuts = [self._reaches(self._levels[tied] + 1), last] if tied else [last]
        model = self._flagging(cuts)
        deciders = TableEngine(model).match_columns(table.columns_by_name, len(table))
        model = model.with_counts(counts_by_decider(deciders, len(model.deciders), table))
        return replace(model, calibration=self._card.calibration)

    def _tie_break(self, level: int, share: float) -> Compare | None:
        """A test for the riskier rows of a level that is too large to flag, by the strongest input that can tell."""
        room, rows = share - (self._shares[level - 1] if level else 0), np.flatnonzero(self._level == level)
        for name, way in _steady_inputs(self._card).items():
            column = self._table.columns_by_name[name]
            known = rows[np.isfinite(column.values[rows])]
            values, place = np.unique(-way * column.values[known], return_inverse=True)
            shares = np.bincount(place, self._weights[known]).cumsum()[:-1]
            if not (fitting := int((shares <= room).sum())):
                continue
            first = int(shares.searchsorted(0.9 * shares[fitting - 1]))  # a rounder number may flag a few less
            if shares[first] >= max(room / 2, _WORTH_A_RULE * share) and (place <= first).sum() >= self._min_rows:
                below, above = sorted((-way * values[[first, fitting]]).tolist())
                return Compare(name, ">" if way > 0 else "<=", shortest_decimal(below, above, column.narrow))
        return None

    def _reaches(self, cut: float) -> Compare:
        return Compare(self._name, ">=", float(cut))

    def _flagging(self, conditions: Sequence[Condition]) -> RuleModel:
        outcome, other = self._table.classes[self._flagged], self._table.classes[1 - self._flagged]
        names = rule_names([outcome] * len(conditions))
        rules = tuple(Rule(name, condition, outcome) for name, condition in zip(names, conditions, strict=True))
        return replace(self._card, rules=rules, default=Default(other))


def _steady_inputs(card: RuleModel) -> dict[str, int]:
    """The numbers whose own lines all raise the risk (1) or all lower it (-1) as they grow, the strongest first."""
    score, ways = card.lets[-1], dict[str, set[int]]()
    assert isinstance(score, Score)
    for add in score.adds:
        test = add.condition
        if isinstance(test, Compare) and test.op in (">", "<=") and isinstance(test.value, float):
            assert isinstance(add.amount, Constant)
            ways.setdefault(test.name, set()).add(1 if (add.amount.value > 0) == (test.op == ">") else -1)
    return {name: own.pop() for name, own in ways.items() if len(own) == 1}
