"""One self-contained, printable page about a ruleset, for whoever has to approve it."""

from datetime import date
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup

from treerules import __version__
from treerules.analysis.check import check
from treerules.analysis.diff import diff
from treerules.analysis.drift.watch import drift
from treerules.analysis.evaluate.breakdown import Breakdown
from treerules.analysis.evaluate.by_group import evaluate_by
from treerules.analysis.input_usage import input_usage
from treerules.analysis.judging import Terms
from treerules.formats.readable import english
from treerules.model.rules import RuleModel
from treerules.web.rendering import Palette, gravest_first, render
from treerules.web.report.cases import changed_cases, mistakes_by_rule
from treerules.web.report.edit_wording import describe_edits, edit_tags
from treerules.web.report.privacy import Discretion
from treerules.web.report.residuals import error_profile
from treerules.web.report.scorecards import scorecards
from treerules.web.trial import NumericTrial, Trial, TrialPair

_SIGNATURE = b'<meta name="generator" content="treerules '


class Earlier(NamedTuple):
    """An older rule file. Its `trial` is on the terms of the new one, so that their figures can be compared."""

    name: str
    model: RuleModel
    trial: Trial


def render_report(
    trial: Trial,
    name: str,
    data_name: str,
    earlier: Earlier | None = None,
    rows: int = 0,
    *,
    by: str | None = None,
    with_drift: bool = False,
) -> str:
    """With `rows`, the page shows up to that many mistakes of each rule, and as many changed rows."""
    model, table = trial.model, trial.table
    discretion = Discretion(trial, earlier and earlier.model, shows_cells=rows > 0)
    palette = Palette()
    for label in () if trial.numeric else trial.classes:
        palette(label)
    comparison = earlier and TrialPair(earlier.trial, trial)
    difference = earlier and diff(earlier.model, model, table.X, table.y, **trial.weights)
    changes = difference.changes if difference else ()
    findings = check(model, table.X, table.y, costs=trial.costs, **trial.weights)
    styles = (files("treerules.web").joinpath(sheet) for sheet in ("static/common.css", "report/static/report.css"))
    return render(
        "report.html",
        trial=trial,
        name=name,
        data=data_name,
        terms=Terms.of(model, costs=trial.costs, **trial.weights),
        findings=gravest_first(map(discretion.finding, findings)),
        finding_counts=findings.counts,
        errors=error_profile(trial) if isinstance(trial, NumericTrial) else None,
        scorecards=scorecards(trial, earlier and earlier.trial),
        old_name=earlier and earlier.name,
        comparison=comparison,
        diff=difference,
        edits=describe_edits(changes, str(table.target)),
        tags=edit_tags(changes, model),
        changed_cases=changed_cases(comparison, rows) if comparison else [],
        mistakes=mistakes_by_rule(trial, rows),
        groups=None if by is None else discretion.groups(_groups(trial, by)),
        drift=discretion.drift(drift(model, table.X, **trial.weights)) if with_drift else None,
        usage=input_usage(model, trial.evaluation, trial.columns, trial.weighting.counts),
        rule_numbers={rule.name: number for number, rule in enumerate(model.deciders, 1)},
        discretion=discretion,
        label_text=discretion.label,
        colour=palette,
        english=english,
        style=Markup("\n".join(sheet.read_text("utf-8") for sheet in styles)),
        today=date.today(),
        version=__version__,
    )


def _groups(trial: Trial, by: str) -> Breakdown:
    table = trial.table
    column = table.column(by, "which --by names")
    return evaluate_by(trial.model, table.X, table.y, column, name=by, quiet=True, **trial.weights)


def is_report(path: Path) -> bool:
    """Whether the file is a page that `render_report` made."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _SIGNATURE in file.read(200)
