"""What the workbench's page can ask for. Each action takes and returns plain data."""

import threading
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from treerules.analysis.check import check
from treerules.data.files.options import ReadOptions
from treerules.language.errors import RuleFileError
from treerules.language.parse import is_json, parse_model
from treerules.language.statistics import rewrite_counts
from treerules.model.conditions import iter_tests
from treerules.model.costs import Costs
from treerules.model.errors import DataError, TreeRulesError
from treerules.model.rules import RuleModel
from treerules.model.schema import Outcome
from treerules.model.source import Span
from treerules.web.rendering import Palette, gravest_first, render
from treerules.web.rule_file import ChangedOnDiskError, Revision, read_revision, replace_revision
from treerules.web.trial import ClassTrial, CostReader, TrialPair, costs_among
from treerules.web.workbench.completion import complete, token_styles
from treerules.web.workbench.held_table import HeldTable
from treerules.web.workbench.panels import render_panel

MOST_FINDINGS = 500


class Workbench:
    """Edits the file at `path`, and writes no other. Faulty rule text opens; a table that does not fit is refused."""

    def __init__(
        self, path: Path, data: Path, reading: ReadOptions, target: str | None, read_costs: CostReader, **weights: Any
    ) -> None:
        self.path = path
        self._read_costs, self._weights = read_costs, weights
        self._costs: Costs | None = None
        self._palette = Palette()
        self._saving = threading.Lock()
        # By version: each tab saves over the revision that it has seen, or not at all.
        self._revisions: dict[str, Revision] = {}
        self._trial = lru_cache(maxsize=4)(self._try)
        text = self.file()["text"]
        try:
            model = parse_model(text)
        except RuleFileError:
            model = None
        self._table = HeldTable(data, reading, target, model)
        self.notes = self._trial(text).table.notes if model else ()

    @property
    def actions(self) -> dict[str, Callable[..., Any]]:
        actions = (self.file, self.figures, self.findings, self.complete, self.measure, self.save)
        return {"tokens": token_styles, **{action.__name__: action for action in actions}}

    def page(self) -> str:
        return render("workbench.html", file=self.path, data=self._table.label)

    def file(self) -> dict[str, str]:
        return self._remember(read_revision(self.path))

    def figures(self, text: str, version: str, view: dict[str, Any]) -> dict[str, Any]:
        """The summary and the panel `view`, beside the saved `version`; or else the error in `text`."""
        saved = self._saved_trial(version)  # first, which keeps it in the cache
        try:
            trial = self._trial(text)
        except TreeRulesError as error:
            return {"error": _problems([_as_problem(error, text)], checked=False)}
        same_rows = saved and np.array_equal(saved.table.cells.records, trial.table.cells.records)
        comparison = TrialPair(saved, trial) if saved and same_rows else None
        shared: dict[str, Any] = {"trial": trial, "comparison": comparison, "colour": self._palette}
        return {"figures": {"summary": render("summary.html", **shared), "panel": render_panel(view, **shared)}}

    def findings(self, text: str) -> dict[str, Any]:
        trial = self._trial(text)
        found = check(trial.model, trial.table.X, trial.table.y, costs=trial.costs, **trial.weights)
        problems = [{"severity": f.severity, "message": f.message, "span": f.span} for f in gravest_first(found)]
        problems += [{"severity": "note", "message": note, "span": None} for note in trial.table.notes]
        return _problems(problems, checked=True, stale=trial.model.stale)

    def complete(self, text: str | None, before: str, explicit: bool) -> dict[str, Any]:
        """`text` is the last that was valid; its inputs and outcomes are the ones offered."""
        return complete(before, None if text is None else self._trial(text), explicit)

    def measure(self, text: str) -> dict[str, str]:
        """The text with fresh counts. Nothing is saved."""
        trial = self._trial(text)
        return {"text": rewrite_counts(text, trial.measured())}

    def save(self, text: str, version: str) -> dict[str, str]:
        try:
            self._trial(text)
        except TreeRulesError as error:
            problem = _as_problem(error, text)
            place = f" in line {problem['span'].line}" if problem["span"] else ""
            raise TreeRulesError(f"Not saved: the text has an error{place}. {problem['message']}") from None
        with self._saving:
            old = self._revisions.get(version)
            if old is None:
                raise ChangedOnDiskError("Not saved: this text is not based on a version that was opened here.")
            new = old.edited(text)
            replace_revision(self.path, old, new)
            return self._remember(new)

    def _remember(self, revision: Revision) -> dict[str, str]:
        self._revisions[revision.version] = revision
        return {"text": revision.text, "version": revision.version}

    def _saved_trial(self, version: str) -> ClassTrial | None:
        try:
            return self._trial(self._revisions[version].text)
        except (KeyError, TreeRulesError):
            return None

    def _try(self, text: str) -> ClassTrial:
        if is_json(text):
            raise RuleFileError("This is JSON, not the text of rules.", Span(1, 1, 1, 2))
        model = parse_model(text, self.path.name)
        trial = ClassTrial(model, self._table.typed_for(model), self._costs_among, **self._weights)
        for label in trial.classes:
            self._palette(label)
        return trial

    def _costs_among(self, classes: Sequence[Outcome]) -> Costs | None:
        """Read strictly once. After that, an edit may drop an outcome that a cost names."""
        self._costs = self._costs or self._read_costs(classes)
        return costs_among(self._costs, classes)


def _problems(problems: list[dict[str, Any]], *, checked: bool, stale: bool = False) -> dict[str, Any]:
    listed = problems[:MOST_FINDINGS]
    html = render("problems.html", problems=listed, count=len(problems), checked=checked, stale=stale)
    return {"problems": listed, "html": html}


def _as_problem(error: TreeRulesError, text: str) -> dict[str, Any]:
    if isinstance(error, RuleFileError):
        return {"severity": "error", "message": f"{error.message} {error.hint}".strip(), "span": error.span}
    field = error.field if isinstance(error, DataError) else None
    return {"severity": "error", "message": str(error), "span": _first_mention(parse_model(text), field)}


def _first_mention(model: RuleModel, name: str | None) -> Span | None:
    """Where to show an error about a column of the data."""
    tests = (test for rule in model.rules for test in iter_tests(rule.condition))
    nodes = (*model.schema.inputs, *tests, *filter(None, [model.schema.target]))
    return next((node.span for node in nodes if node.name == name and node.span), None)
