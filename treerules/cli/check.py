"""`treerules check`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from treerules.analysis.check import check
from treerules.analysis.check.findings import CheckResult
from treerules.cli.common import JsonOption
from treerules.cli.judge_options import Judging
from treerules.cli.output import emit, emit_json, error, progress
from treerules.data.files.options import ReadOptions
from treerules.language.errors import RuleFileError
from treerules.language.parse import load_model

_FILES_HELP = "Rule files, then perhaps a table. The last of several is the table unless its name ends in .rules."


class Threshold(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    INFO = "info"


def command(
    *,
    files: Annotated[list[Path], typer.Argument(metavar="RULES [DATA]", help=_FILES_HELP)],
    overlaps: Annotated[bool, typer.Option("--overlaps", help="List where order decides between outcomes.")] = False,
    fail_on: Annotated[Threshold, typer.Option(help="The least severity that gives exit code 1.")] = Threshold.WARNING,
    judging: Judging,
    as_json: JsonOption = False,
    reading: ReadOptions,
) -> None:
    """Find dead, redundant and harmful rules, stale statistics and failing examples."""
    data = files.pop() if len(files) > 1 and files[-1].suffix.lower() != ".rules" else None
    results: dict[str, CheckResult] = {}
    unreadable = False
    for path in files:
        try:
            model = load_model(path)
        except RuleFileError as problem:  # a hook should hear of every file at once
            error(str(problem))
            unreadable = True
            continue
        table = None if data is None else judging.read(data, reading, [model], "optional")
        X, y = (None, None) if table is None else (table.X, table.y)
        with progress(f"Checking {path}"):
            results[str(path)] = check(model, X, y, overlaps=overlaps, costs=judging.costs([model]), **judging.weights)
    whole = CheckResult(tuple(finding for result in results.values() for finding in result))
    if as_json and not unreadable:
        findings = [{"file": name, **finding.to_dict()} for name, result in results.items() for finding in result]
        emit_json({**whole.to_dict(), "findings": findings})
    elif not as_json and (whole or not unreadable):
        emit("\n".join((*(line for name, result in results.items() for line in result.lines(name)), whole.summary())))
    if unreadable or whole.at_least(fail_on.value):
        raise typer.Exit(2 if unreadable else 1)
