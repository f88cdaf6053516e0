"""A ruleset tried on a table: all that the workbench and the report show of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.analysis.diff.changed_rows import Decided, changed_rows
from treerules.analysis.diff.changes import find_changes
from treerules.analysis.evaluate import summarise
from treerules.analysis.evaluate.histogram import Histogram, threshold_histograms
from treerules.analysis.evaluate.numeric import (
    NumericEvaluation,
    RuleError,
    given_numbers,
    sum_errors,
    summarise_errors,
    true_numbers,
)
from treerules.analysis.evaluate.performance import Evaluation, RuleScore
from treerules.analysis.evaluate.ranking import Ranking
from treerules.analysis.evaluate.tally import find_matches, label_codes, read_true_labels, tally_cases, tally_matches
from treerules.analysis.judging import Terms
from treerules.analysis.pieces import Cases
from treerules.data.adapters import open_table
from treerules.data.columns import Column, take_rows
from treerules.data.files.reader import FileTable
from treerules.data.frames import read_columns
from treerules.engine.table.masks import with_lets
from treerules.language.display import value_text
from treerules.model.conditions import Condition
from treerules.model.costs import Costs
from treerules.model.rules import Default, Rule, RuleModel
from treerules.model.schema import Outcome
from treerules.model.values import plain

# Costs are typed as text, and can only be read once the classes are known.
CostReader = Callable[[Sequence[Outcome]], Costs | None]
Positions = NDArray[np.intp]


class Verdict(NamedTuple):
    """What a row gets. A computed outcome or output is None if it is missing."""

    rule: Rule | Default
    outcome: Outcome | None
    outputs: dict[str, Outcome | None]
    right: bool


class Row(NamedTuple):
    """`position` is in the table; `number` counts the file's data rows from 1. `label` is the true class or number."""

    position: int
    number: int
    label: Outcome
    verdict: Verdict
    old_verdict: Verdict | None
    cells: list[str]


class Rows(NamedTuple):
    names: list[str]
    rows: list[Row]


class Trial(ABC):
    """`sample_weight` and `count` overrule the columns that the rules record, as in `evaluate`."""

    numeric: bool
    evaluation: Evaluation | NumericEvaluation
    # The groups that histograms show, and each row's position among them.
    classes: Sequence[Outcome]
    labels: NDArray[Any]
    # Per row, how far its outcome is from the truth: 0 if it is right.
    misses: NDArray[Any]
    costs: Costs | None = None

    def __init__(self, model: RuleModel, table: FileTable, sample_weight: Any, count: Any) -> None:
        self.model, self.table = model, table
        self.weights = {"sample_weight": sample_weight, "count": count}
        # Passing `unknown` turns off the warnings about unknown categories, which the findings report.
        self.columns = read_columns(table.X, model, unknown={})
        self.terms = Terms.of(model, sample_weight, count)
        self.terms.refuse_doubtful_columns(table)
        self.weighting = self.terms.read(table.X)
        self.cases = np.ones(len(table), np.int64) if self.weighting.counts is None else self.weighting.counts
        self._matches = find_matches(model, self.columns, len(table), self.weighting.counts)
        self.first = self._matches.first
        self.decided = Decided(model, self.columns, self.first)

    @abstractmethod
    def truth(self, position: int) -> Outcome:
        """The true class or number of a row."""

    @cached_property
    def values(self) -> dict[str, Column]:
        """The used inputs, `let`s and scores."""
        return with_lets(self.model, self.columns, len(self.table))

    def rows_of(self, position: int) -> Positions:
        """The rows that the decider at `position` decides. None has weight 0."""
        rows, amounts = np.flatnonzero(self.first == position), self.weighting.per_row
        return rows if amounts is None else rows[amounts[rows] > 0]

    def mistakes_among(self, rows: Positions) -> Positions:
        """The worst first, and otherwise in the order of the table."""
        wrong = rows[self.misses[rows] > 0]
        return wrong[np.argsort(-self.misses[wrong], kind="stable")]

    def histograms(self, condition: Condition, position: int = 0) -> list[Histogram]:
        """Of the rows that reach the rule at `position`."""
        reached = self.cases * (self.first >= position)
        return threshold_histograms(condition, self.values, self.labels, len(self.classes), reached)

    def gains(self, score: str) -> Ranking | None:
        """How well the score alone finds the class of interest, from the end where that class is commoner."""
        if not (isinstance(self.evaluation, Evaluation) and self.evaluation.ranking and score in self.values):
            return None
        label, scores, amounts = self.evaluation.ranking.label, self.values[score].values, self.weighting.per_row
        known = np.isfinite(scores)
        hits, scores = (self.labels == self.classes.index(label))[known], scores[known]
        amounts = np.ones(len(scores)) if amounts is None else amounts[known]
        rising = (amounts * hits) @ scores * amounts.sum() >= amounts @ scores * (amounts @ hits)
        # A ranking takes risks from 0 to 1, and only their order matters here.
        levels, places = np.unique(scores if rising else -scores, return_inverse=True)
        return Ranking.of(label, places / max(len(levels), 1), hits, amounts, fitted=True)

    def record(self, position: int) -> dict[str, str]:
        """The used inputs of a row, as text that reads back to the same values."""
        return {name: _cell_text(self.table.X[name].iloc[position]) for name in self.columns}

    def show(self, positions: Positions, names: Sequence[str], old: "Trial | None" = None) -> Rows:
        """These rows with the columns, `let`s and scores `names`, and what each got in the `old` trial."""
        names = list(dict.fromkeys(names))
        columns = [list(map(_cell_text, self._cells(name, positions))) for name in names]
        verdicts, old_verdicts = self._verdicts(positions), old._verdicts(positions) if old else None
        rows = [
            Row(
                position,
                int(self.table.cells.records[position]) + 1,
                self.truth(position),
                verdicts[index],
                old_verdicts[index] if old_verdicts else None,
                [column[index] for column in columns],
            )
            for index, position in enumerate(positions.tolist())
        ]
        return Rows(names, rows)

    def _counted(self, y: Any) -> Cases:
        return Cases.of(self.columns, self.weighting, open_table(self.table.X), y)

    def _verdicts(self, positions: Positions) -> list[Verdict]:
        if not len(positions):
            return []
        taken = take_rows(self.columns, positions)
        decided, every = Decided(self.model, taken, self.first[positions]), np.arange(len(positions))
        outcomes = decided.values(None, every)
        outputs = {name: decided.values(name, every) for name in self.model.output_names}
        return [
            Verdict(
                self.model.deciders[self.first[position]],
                outcomes[index],
                {name: values[index] for name, values in outputs.items()},
                not self.misses[position],
            )
            for index, position in enumerate(positions.tolist())
        ]

    def _cells(self, name: str, positions: Positions) -> list[Any]:
        if name in self.values and name not in self.columns:
            return [float(f"{number:.10g}") for number in self.values[name].values[positions]]
        return list(self.table.X[name].iloc[positions].tolist())


class ClassTrial(Trial):
    numeric = False
    evaluation: Evaluation

    def __init__(
        self, model: RuleModel, table: FileTable, read_costs: CostReader, sample_weight: Any = None, count: Any = None
    ) -> None:
        self.labels, classes = read_true_labels(model, table.y)
        self.classes = classes
        super().__init__(model, table, sample_weight, count)
        if isinstance(self.weighting.kept, slice):
            tally = tally_matches(model, self._matches, self.labels, classes, self.weighting)
        else:
            tally = tally_cases(model, self._counted(table.y))
        self.costs = read_costs(tuple(dict.fromkeys((*classes, *model.outcomes))))
        self.evaluation = summarise(model, tally, costs=self.costs)
        self.misses = (label_codes(model)[self.first] != self.labels).astype(np.int8)

    def truth(self, position: int) -> Outcome:
        return self.classes[int(self.labels[position])]


class NumericTrial(Trial):
    """For rules that compute their outcome. `errors` are outcome minus truth, and NaN where there is no outcome."""

    numeric = True
    evaluation: NumericEvaluation
    classes = ("outcome too low", "outcome too high", "exact", "no outcome")

    def __init__(self, model: RuleModel, table: FileTable, sample_weight: Any = None, count: Any = None) -> None:
        super().__init__(model, table, sample_weight, count)
        self.truths = true_numbers(table.y, len(table))
        sums = sum_errors(model, self._counted(self.truths))
        self.evaluation = summarise_errors(model, sums, self.terms.sample_weight is not None)
        self.outcomes = given_numbers(model, self.decided.given(None), self.values, self.first)
        self.errors = self.outcomes - self.truths
        self.errors[np.isinf(self.errors)] = np.nan
        self.misses = np.nan_to_num(np.abs(self.errors), nan=np.inf)
        self.labels = np.select([self.errors < 0, self.errors > 0, self.errors == 0], [0, 1, 2], 3)

    def truth(self, position: int) -> Outcome:
        return float(self.truths[position])


def try_rules(model: RuleModel, table: FileTable, read_costs: CostReader, **weights: Any) -> Trial:
    if model.computes_outcome:
        return NumericTrial(model, table, **weights)
    return ClassTrial(model, table, read_costs, **weights)


class TrialPair:
    """A trial beside an older one of its kind on the same rows. A number is mended by coming closer to the truth."""

    def __init__(self, old: Trial, new: Trial) -> None:
        self.old, self.new = old, new
        self.changed = np.zeros(0, np.intp) if old is new else changed_rows(old.decided, new.decided, new.cases)
        before, after = old.misses[self.changed], new.misses[self.changed]
        cases = new.cases[self.changed]
        self.n_changed = int(cases.sum())
        self.mended, self.spoiled = int(cases[after < before].sum()), int(cases[after > before].sum())
        changes = [] if old is new else find_changes(old.model, new.model)
        self._edits = {change.name: change for change in changes if change.subject == "rule" and change.new}
        self._old_scores = {score.name: score for score in old.evaluation.rules}

    def origin(self, name: str) -> tuple[str | None, RuleScore | RuleError | None]:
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
