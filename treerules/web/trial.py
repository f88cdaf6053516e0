"""A ruleset tried on a table: all that the workbench and the report show of it."""

from collections.abc import Callable, Sequence
from datetime import date, timedelta
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.analysis.diff.changed_rows import Decided, changed_rows
from treerules.analysis.diff.edits import find_changes
from treerules.analysis.evaluate import summarise
from treerules.analysis.evaluate.histogram import Histogram, threshold_histograms
from treerules.analysis.evaluate.performance import RuleScore
from treerules.analysis.evaluate.recount import with_tally
from treerules.analysis.evaluate.tally import find_matches, label_codes, read_true_labels, tally_matches, tally_table
from treerules.analysis.terms import Terms
from treerules.data.files.reader import FileTable
from treerules.data.frames import read_columns
from treerules.engine.table.masks import with_lets
from treerules.language.display import value_text
from treerules.model.costs import Costs
from treerules.model.rules import Default, Rule, RuleModel
from treerules.model.schema import Outcome
from treerules.model.values import plain

# Costs are typed as text, and can only be read once the classes are known.
CostReader = Callable[[Sequence[Outcome]], Costs | None]
Positions = NDArray[np.intp]


class Row(NamedTuple):
    """`position` is in the table; `number` counts the file's data rows from 1."""

    position: int
    number: int
    label: Outcome
    rule: Rule | Default
    old_rule: Rule | Default | None
    cells: list[str]
    right: bool
    was_right: bool


class Rows(NamedTuple):
    names: list[str]
    rows: list[Row]


class Trial:
    """`sample_weight` and `count` overrule the columns that the rules record, as in `evaluate`."""

    def __init__(
        self, model: RuleModel, table: FileTable, read_costs: CostReader, sample_weight: Any = None, count: Any = None
    ) -> None:
        self.model, self.table = model, table
        self.weights = {"sample_weight": sample_weight, "count": count}
        self.labels, self.classes = read_true_labels(model, table.y)
        # Passing `unknown` turns off the warnings about unknown categories, which the findings report.
        self.columns = read_columns(table.X, model, unknown={})
        terms = Terms.of(model, sample_weight, count)
        terms.refuse_doubtful_columns(table)
        weighting = terms.read(table.X)
        matches = find_matches(model, self.columns, len(table), weighting.counts)
        self.first = matches.first
        if weighting.evidence() is None:
            self.tally = tally_matches(model, matches, self.labels, self.classes, weighting)
        else:
            self.tally = tally_table(model, table.X, table.y, terms, unknown={})
        self.costs = read_costs(tuple(dict.fromkeys((*self.classes, *model.outcomes))))
        self.evaluation = summarise(model, self.tally, costs=self.costs)

    @cached_property
    def predicted(self) -> NDArray[np.int32]:
        """Per row, the position in `classes` of the label that its outcome means."""
        return label_codes(self.model)[self.first]

    def measured(self) -> RuleModel:
        """The rules with the counts of these rows."""
        Terms.of(self.model, self.weights["sample_weight"], recounting=True)
        return with_tally(self.model, self.tally)

    def rows_of(self, position: int, *, mistakes: bool) -> Positions:
        """The rows that the decider at `position` decides, or only those that it gets wrong."""
        rows = np.flatnonzero(self.first == position)
        return rows[self.predicted[rows] != self.labels[rows]] if mistakes else rows

    def inputs_of(self, position: int) -> list[str]:
        return self._inputs_by_decider[position]

    def histograms(self, position: int) -> list[Histogram]:
        rule = self.model.deciders[position]
        if isinstance(rule, Default):
            return []
        columns = with_lets(self.model, self.columns, len(self.table))
        return threshold_histograms(rule.condition, columns, self.labels, len(self.classes), self.first >= position)

    def record(self, position: int) -> dict[str, str]:
        """The used inputs of a row, as text that reads back to the same values."""
        return {name: _cell_text(self.table.X[name].iloc[position]) for name in self.columns}

    def show(self, positions: Positions, names: Sequence[str], old: "Trial | None" = None) -> Rows:
        """These rows with the columns `names`, and the rule that decided each in the `old` trial."""
        names = list(dict.fromkeys(names))
        columns = [list(map(_cell_text, self.table.X[name].iloc[positions].tolist())) for name in names]
        rows = [
            Row(
                position,
                int(self.table.cells.records[position]) + 1,
                self.classes[self.labels[position]],
                self.model.deciders[self.first[position]],
                old.model.deciders[old.first[position]] if old else None,
                [column[index] for column in columns],
                bool(self.predicted[position] == self.labels[position]),
                bool(old and old.predicted[position] == old.labels[position]),
            )
            for index, position in enumerate(positions.tolist())
        ]
        return Rows(names, rows)

    @cached_property
    def _inputs_by_decider(self) -> list[list[str]]:
        return [*(self.model.inputs_of(rule.condition) for rule in self.model.rules), []]


class TrialPair:
    """A trial beside an older one on the same rows."""

    def __init__(self, old: Trial, new: Trial) -> None:
        self.old, self.new = old, new
        self.changed = changed_rows(*(Decided(own.model, own.columns, own.first) for own in (old, new)))
        was_right, is_right = ((own.predicted == own.labels)[self.changed] for own in (old, new))
        self.mended = int(np.count_nonzero(is_right & ~was_right))
        self.spoiled = int(np.count_nonzero(was_right & ~is_right))
        changes = [] if old is new else find_changes(old.model, new.model)
        self._edits = {change.name: change for change in changes if change.subject == "rule" and change.new}
        self._old_scores = {score.name: score for score in old.evaluation.rules}

    def origin(self, name: str) -> tuple[str | None, RuleScore | None]:
        """How the rule of this name was edited, if it was, and the figures of the old rule that it stems from."""
        edit = self._edits.get(name)
        if edit is None:
            return None, self._old_scores.get(name)
        return edit.kind, self._old_scores.get(edit.old_name or "")


def costs_among(costs: Costs | None, classes: Sequence[Outcome]) -> Costs | None:
    """Without the costs of outcomes that only another version of the rules has."""
    return costs and {pair: cost for pair, cost in costs.items() if set(pair) <= set(classes)}


def _cell_text(raw: Any) -> str:
    value = plain(raw)
    if isinstance(value, timedelta):
        value = value.total_seconds()
    if isinstance(value, date):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, float | bool):
        return value_text(value).replace("infinity", "1e999")
    return "" if value is None else str(value)
