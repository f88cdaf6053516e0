"""Scorecards that flag a given share of the rows."""

from dataclasses import replace

import numpy as np

from treerules.data.columns import LabelledTable
from treerules.engine.table import TableEngine
from treerules.engine.table.masks import with_lets
from treerules.learn.evidence import counts_by_decider
from treerules.learn.rules.assemble import rule_names
from treerules.model.conditions import Compare
from treerules.model.rules import Default, Rule, RuleModel


class FlaggingCuts:
    """Moves the cut of a scorecard that was learned from `table`, and whose score rises with the risk of `flagged`."""

    def __init__(self, card: RuleModel, table: LabelledTable, flagged: int) -> None:
        self._card, self._table, self._flagged = card, table, flagged
        if not card.lets:  # nothing tells the classes apart
            return
        name = card.lets[-1].name
        scores = with_lets(self._cut_at(0.0), table.columns_by_name, len(table))[name].values
        levels, level = np.unique(-scores, return_inverse=True)
        weights = np.ones(len(table)) if table.weights is None else table.weights
        self._levels, self._shares = -levels + 0.0, np.bincount(level, weights).cumsum() / weights.sum()
        self._catches = np.bincount(level, weights * (table.labels == flagged)).cumsum()

    def __call__(self, share: float) -> RuleModel:
        """The highest cut that catches as much as any within the share. If there is none, it is above every row."""
        if not self._card.lets:
            return self._card
        catches = self._catches[self._shares <= share * (1 + 1e-12)]
        cut = self._levels[catches.argmax()] if catches.any() else self._levels[0] + 1
        model, table = self._cut_at(float(cut)), self._table
        deciders = TableEngine(model).match_columns(table.columns_by_name, len(table))
        model = model.with_counts(counts_by_decider(deciders, len(model.deciders), table))
        return replace(model, calibration=self._card.calibration)

    def _cut_at(self, cut: float) -> RuleModel:
        card, classes = self._card, self._table.classes
        outcome = classes[self._flagged]
        name = next((rule.name for rule in card.rules if rule.outcome == outcome), rule_names([outcome])[0])
        rule = Rule(name, Compare(card.lets[-1].name, ">=", cut), outcome)
        return replace(card, rules=(rule,), default=Default(classes[1 - self._flagged]))
