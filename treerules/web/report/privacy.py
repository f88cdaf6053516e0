"""What of the data may stand in a report. A report is passed round, so by default it quotes no cell."""

from dataclasses import replace

import numpy as np

from treerules.analysis.check.findings import Finding
from treerules.analysis.drift.results import Comparison, Drift
from treerules.analysis.evaluate.breakdown import Breakdown, Figure, GroupFigures
from treerules.analysis.evaluate.performance import RuleScore
from treerules.language.literals import format_name
from treerules.model.phrases import plural
from treerules.model.rules import RuleModel
from treerules.model.schema import Outcome
from treerules.web.trial import NumericTrial, Trial

FEWEST_ROWS = 10  # behind a group's name or a mean, which for one row is its cell


class Discretion:
    """Everything that may hold a cell passes through here. What a rule file spells out itself is no secret."""

    def __init__(self, trial: Trial, old: RuleModel | None, *, shows_cells: bool) -> None:
        self.shows_cells, self._trial = shows_cells, trial
        self.withheld = False  # whether a figure has been left out so far
        self._models = [trial.model, *([old] if old else [])]
        written = {label for model in self._models for label in (*model.labels, *model.outcomes)}
        unlisted = [] if shows_cells or trial.numeric else [own for own in trial.classes if own not in written]
        self._aliases = {label: f"(unlisted label {number})" for number, label in enumerate(unlisted, 1)}
        self.notes = trial.table.notes
        if self.notes and not shows_cells:
            count = plural(len(self.notes), "note")
            self.notes = (f"Reading the data gave {count}, left out here. The command prints notes as it runs.",)

    def label(self, label: Outcome) -> Outcome:
        return self._aliases.get(label, label)

    def finding(self, finding: Finding) -> Finding:
        if finding.kind == "harmful-rule" and not self.allows_total(self._changed_without(finding.rule)):
            return replace(finding, message=f"Rule {format_name(str(finding.rule))} does harm, on a few rows.")
        if self.shows_cells or finding.kind not in ("unknown-value", "unknown-label"):
            return finding
        what = "labels that are no outcome of these rules"
        if finding.kind == "unknown-value":
            what = f"values of {format_name(finding.related[0])} that are not listed"
        return replace(finding, message=f"The data has {what}. The check command names them.")

    def allows_total(self, rows: int) -> bool:
        """Of the weights of so many rows. Weights are cells too, and often amounts of money."""
        return self._trial.weighting.weights is None or self._allows_figure(rows)

    def allows_errors(self, trial: NumericTrial, decider: int | None = None) -> bool:
        """Of all rows, or of those that one rule decides. An error beside its outcome gives the true number away."""
        known = ~np.isnan(trial.errors)
        return self._allows_figure(self._rows(known if decider is None else known & (trial.first == decider)))

    def drift(self, drift: Drift) -> Drift:
        def passed(own: Comparison) -> Comparison:
            private = own.kind == "mean" and not self._allows_figure(self._rows_with(str(own.name)))
            return replace(own, now=None if private else own.now, values=())

        return replace(drift, comparisons=tuple(map(passed, drift.comparisons)))

    def groups(self, groups: Breakdown) -> Breakdown:
        """A column that `--by` names is meant to be shown, but a value that few rows have can point to a person."""
        if self.shows_cells:
            return groups
        inputs = (item for model in self._models for item in model.used_inputs if item.name == groups.column)
        listed = {None, *(value for item in inputs for value in item.categories)}
        named: list[GroupFigures] = []
        small: list[GroupFigures] = []
        for group in (self._without_thin_means(own, groups) for own in groups.groups):
            (named if group.rows >= FEWEST_ROWS or group.name in listed else small).append(group)
        small.sort(key=lambda group: -group.rows)
        small = [replace(group, name=f"(small group {number})") for number, group in enumerate(small, 1)]
        measures = (
            replace(own, label=self.label(own.label)) if own.label is not None else own for own in groups.measures
        )
        return replace(groups, groups=(*named, *small), measures=tuple(measures))

    def _without_thin_means(self, group: GroupFigures, groups: Breakdown) -> GroupFigures:
        figures = (
            own if measure.is_rate or self._allows_figure(own.rows) else Figure(own.rows, own.of, None, None)
            for measure, own in zip(groups.measures, group.figures, strict=True)
        )
        return replace(group, figures=tuple(figures))

    def _allows_figure(self, rows: int) -> bool:
        allowed = self.shows_cells or not 0 < rows < FEWEST_ROWS
        self.withheld |= not allowed
        return allowed

    def _changed_without(self, rule: str | None) -> int:
        score = next(own for own in self._trial.evaluation.rules if own.name == rule)
        return score.removal.changed if isinstance(score, RuleScore) and score.removal else 1

    def _rows_with(self, name: str) -> int:
        """The rows with a number for this input or score, or else for the computed outcome."""
        trial = self._trial
        if isinstance(trial, NumericTrial) and name not in trial.values:
            return self._rows(np.isfinite(trial.outcomes))
        return self._rows(np.isfinite(trial.values[name].values))

    def _rows(self, chosen: np.ndarray) -> int:
        return int((self._trial.cases * chosen)[self._trial.weighting.kept].sum())
