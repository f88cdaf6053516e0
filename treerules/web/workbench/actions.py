"""What the workbench's page can ask for. Each action takes and returns plain data."""

import threading
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from treerules.analysis.check import check
from treerules.analysis.evaluate.histogram import error_histogram
from treerules.analysis.evaluate.recount import measure
from treerules.data.files.options import ReadOptions
from treerules.language.errors import RuleFileError
from treerules.language.parse import is_json, parse_model
from treerules.language.rule_file import ChangedOnDiskError, Revision, read_revision, replace_revision
from treerules.language.statistics import rewrite_counts
from treerules.model.conditions import iter_tests
from treerules.model.costs import Costs
from treerules.model.errors import DataError, TreeRulesError
from treerules.model.rules import RuleModel
from treerules.model.schema import Outcome
from treerules.model.source import Span
from treerules.web.rendering import Palette, gravest_first, render
from treerules.web.trial import CostReader, NumericTrial, Trial, TrialPair, costs_among, try_rules
from treerules.web.workbench.colouring import token_styles
from treerules.web.workbench.completion import complete
from treerules.web.workbench.completion.vocabulary import Vocabulary
from treerules.web.workbench.held_table import HeldTable
from treerules.web.workbench.histogram_chart import chart_of, groups_of
from treerules.web.workbench.panels import Scene, render_panel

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
        self._saving, self._suggesting = threading.Lock(), threading.Lock()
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
        actions = (self.file, self.figures, self.findings, self.suggestions, self.complete, self.measure, self.save)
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
        comparison = TrialPair(saved, trial) if saved and same_rows and saved.numeric == trial.numeric else None
        scene = Scene(text, trial, comparison, self._palette)
        view, panel = render_panel(view, scene)
        return {"figures": {"summary": _summary(scene), "panel": panel, "view": view}}

    def findings(self, text: str) -> dict[str, Any]:
        trial = self._trial(text)
        found = check(trial.model, trial.table.X, trial.table.y, costs=trial.costs, **trial.weights)
        problems = [{"severity": f.severity, "message": f.message, "span": f.span} for f in gravest_first(found)]
        problems += [{"severity": "note", "message": note, "span": None} for note in trial.table.notes]
        return _problems(problems, checked=True, stale=trial.model.stale)

    def suggestions(self, text: str) -> dict[str, Any]:
        """The list, and the text that each edit would give."""
        from treerules.suggestions import suggest  # loads the learner's kernels, which editing alone does not need

        trial = self._trial(text)
        try:
            with self._suggesting:
                found = suggest(text, trial.table.X, trial.table.y, costs=trial.costs, **trial.weights)
        except TreeRulesError as error:
            return {"html": render("suggested.html", found=None, error=error), "texts": []}
        edits = [(own, *_changed_lines(text, own.text)) for own in found]
        return {"html": render("suggested.html", found=found, edits=edits), "texts": [own.text for own in found]}

    def complete(self, text: str, before: str, after: str, explicit: bool) -> dict[str, Any]:
        """The inputs and outcomes offered are those of `text`: the last that was valid, if any was."""
        try:
            known = Vocabulary.of_trial(self._trial(text))
        except TreeRulesError:
            known = Vocabulary.of_faulty(text, self._table)
        return complete(before, after, known, explicit)

    def measure(self, text: str) -> dict[str, str]:
        """The text with fresh counts. Nothing is saved."""
        trial = self._trial(text)
        return {"text": rewrite_counts(text, measure(trial.model, trial.table.X, trial.table.y, **trial.weights))}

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
            try:
                replace_revision(self.path, old, new)
            except RuleFileError as error:
                raise TreeRulesError(f"Not saved: the file on disk can no longer be read. {error.message}") from None
            except OSError as error:
                raise TreeRulesError(f"Not saved: {self.path} cannot be written. {error.strerror}.") from None
            return self._remember(new)

    def _remember(self, revision: Revision) -> dict[str, str]:
        self._revisions[revision.version] = revision
        return {"text": revision.text, "version": revision.version}

    def _saved_trial(self, version: str) -> Trial | None:
        try:
            return self._trial(self._revisions[version].text)
        except (KeyError, TreeRulesError):
            return None

    def _try(self, text: str) -> Trial:
        if is_json(text):
            raise RuleFileError("This is JSON, not the text of rules.", Span(1, 1, 1, 2))
        model = parse_model(text, self.path.name)
        trial = try_rules(model, self._table.typed_for(model), self._costs_among, **self._weights)
        for label in trial.classes:
            self._palette(label)
        return trial

    def _costs_among(self, classes: Sequence[Outcome]) -> Costs | None:
        """Read strictly once. After that, an edit may drop an outcome that a cost names."""
        self._costs = self._costs or self._read_costs(classes)
        return costs_among(self._costs, classes)


def _summary(scene: Scene) -> str:
    if not isinstance(trial := scene.trial, NumericTrial):
        return render("summary.html", **scene._asdict())
    errors = error_histogram(trial.errors, trial.labels, len(trial.classes), trial.cases)
    groups = groups_of([errors], trial.classes, scene.colour, None)
    return render("summary.html", **scene._asdict(), chart=chart_of(errors, groups), groups=groups)


def _changed_lines(old: str, new: str) -> tuple[list[str], list[str]]:
    """Those that an edit takes out, and those that it puts in."""
    before, after = old.split("\n"), new.split("\n")
    changes = [own for own in SequenceMatcher(None, before, after).get_opcodes() if own[0] != "equal"]
    return (
        [line for _, start, end, _, _ in changes for line in before[start:end] if line.strip()],
        [line for _, _, _, start, end in changes for line in after[start:end] if line.strip()],
    )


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
