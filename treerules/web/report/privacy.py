"""What of the data may stand in a report. A report is passed round, so by default it quotes no cell."""

from dataclasses import replace

from treerules.analysis.check.findings import Finding
from treerules.analysis.evaluate.breakdown import Breakdown
from treerules.language.formatter import format_name
from treerules.model.phrases import plural
from treerules.model.rules import RuleModel
from treerules.model.schema import Outcome
from treerules.web.trial import Trial

FEWEST_ROWS = 10  # behind a group's name or a mean of the true numbers


class Discretion:
    """Everything that may hold a cell passes through here. What a rule file spells out itself is no secret."""

    def __init__(self, trial: Trial, old: RuleModel | None, *, shows_cells: bool) -> None:
        self.shows_cells = shows_cells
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
        if self.shows_cells or finding.kind not in ("unknown-value", "unknown-label"):
            return finding
        what = "labels that are no outcome of these rules"
        if finding.kind == "unknown-value":
            what = f"values of {format_name(finding.related[0])} that are not listed"
        return replace(finding, message=f"The data has {what}. `treerules check` names them.")

    def groups(self, groups: Breakdown) -> Breakdown:
        """A column that `--by` names is meant to be shown, but a value that few rows have can point to a person."""
        if self.shows_cells:
            return groups
        inputs = (item for model in self._models for item in model.schema.inputs if item.name == groups.column)
        listed = {None, *(value for item in inputs for value in item.categories)}
        named, small = [], []
        for group in groups.groups:
            (named if group.rows >= FEWEST_ROWS or group.name in listed else small).append(group)
        small.sort(key=lambda group: -group.rows)
        small = [replace(group, name=f"(small group {number})") for number, group in enumerate(small, 1)]
        measures = (
            replace(own, label=self.label(own.label)) if own.label is not None else own for own in groups.measures
        )
        return replace(groups, groups=(*named, *small), measures=tuple(measures))
