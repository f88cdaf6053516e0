"""One self-contained, printable page about a ruleset, for whoever has to approve it."""

from dataclasses import replace
from datetime import date
from importlib.resources import files
from pathlib import Path

from markupsafe import Markup

from treerules import __version__
from treerules.analysis.check import check
from treerules.analysis.check.findings import CheckResult, Finding
from treerules.analysis.diff import diff
from treerules.analysis.drift.watch import drift
from treerules.analysis.evaluate.breakdown import Breakdown
from treerules.analysis.evaluate.by_group import evaluate_by
from treerules.analysis.usage import input_usage
from treerules.formats.readable.english import HOW_TO_READ
from treerules.language.formatter import format_name
from treerules.web.rendering import Palette, render
from treerules.web.trial import ClassTrial, TrialPair

_SIGNATURE = b'<meta name="generator" content="treerules '


def render_report(
    trial: ClassTrial,
    name: str,
    old: ClassTrial | None = None,
    old_name: str = "",
    rows: int = 0,
    *,
    by: str | None = None,
    with_drift: bool = False,
) -> str:
    """With `rows`, the page shows up to that many mistakes of each rule, and as many changed rows."""
    model, table = trial.model, trial.table
    palette = Palette()
    for label in trial.classes:
        palette(label)
    comparison = TrialPair(old, trial) if old else None
    mistakes = {
        score.name: trial.show(trial.rows_of(at, mistakes=True)[:rows], trial.inputs_of(at) or list(trial.columns))
        for at, score in enumerate(trial.evaluation.rules)
        if rows and score.errors
    }
    findings = check(model, table.X, table.y, costs=trial.costs, **trial.weights)
    styles = (files("treerules.web").joinpath(sheet) for sheet in ("static/common.css", "report/static/report.css"))
    return render(
        "report.html",
        trial=trial,
        name=name,
        data=Path(table.file.source.label).name,
        old_name=old_name,
        comparison=comparison,
        diff=diff(old.model, model, table.X, table.y, **trial.weights) if old else None,
        changed_rows=trial.show(comparison.changed[:rows], list(trial.columns), old) if comparison and rows else None,
        mistakes=mistakes,
        groups=None if by is None else _groups(trial, by),
        drift=drift(model, table.X, **trial.weights) if with_drift else None,
        findings=findings if rows else CheckResult(tuple(map(_without_values, findings))),
        usage=input_usage(model, trial.evaluation, trial.columns),
        colour=palette,
        how_to_read=HOW_TO_READ,
        style=Markup("\n".join(sheet.read_text("utf-8") for sheet in styles)),
        today=date.today(),
        version=__version__,
    )


def _without_values(finding: Finding) -> Finding:
    if finding.kind != "unknown-value":
        return finding
    name = format_name(finding.related[0])
    return replace(finding, message=f"The data has values of {name} that are not listed. `treerules check` names them.")


def _groups(trial: ClassTrial, by: str) -> Breakdown:
    table = trial.table
    column = table.column(by, "which --by names")
    return evaluate_by(trial.model, table.X, table.y, column, name=by, quiet=True, **trial.weights)


def is_report(path: Path) -> bool:
    """Whether the file is a page that `render_report` made."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _SIGNATURE in file.read(200)
