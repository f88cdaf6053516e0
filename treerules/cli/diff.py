"""`treerules diff`."""

from pathlib import Path
from typing import Annotated

import typer

from treerules.cli.common import ForceOption, JsonOption, OptionalDataArgument, refuse_to_replace
from treerules.cli.judge_options import Judging
from treerules.cli.output import emit_result, progress, say
from treerules.data.files.options import ReadOptions
from treerules.model.errors import TreeRulesError
from treerules.model.phrases import plural


def command(
    *,
    old: Annotated[Path, typer.Argument(metavar="OLD", help="The rule file before the edit.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The rule file after it.")],
    data: OptionalDataArgument = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the rows whose outcome changes here.")
    ] = None,
    force: ForceOption = False,
    judging: Judging,
    as_json: JsonOption = False,
    reading: ReadOptions,
) -> None:
    """Show what was edited, and which decisions it changes.

    The exit code is 1 if an outcome or output changes: with DATA on one of its rows, otherwise on any possible record.
    """
    from treerules.analysis.diff import diff
    from treerules.language.parse import load_model

    if output is not None and data is None:
        raise TreeRulesError("--output writes the changed rows of DATA, so it needs DATA.")
    refuse_to_replace(output, force, [old, new, data])
    before, after = load_model(old), load_model(new)
    table = None if data is None else judging.read(data, reading, [before, after], "optional")
    X, y = (None, None) if table is None else (table.X, table.y)
    if table is not None and (before.computes_outcome or after.computes_outcome):
        from treerules.analysis.judging import find_column

        declared = after.schema.target or before.schema.target
        present = declared.name if declared and table.file.layout.columns.find(declared.name) is not None else None
        if name := judging.target or present:  # unlike labels, it may be blank in some rows
            position = find_column(list(table.X.columns), name, "true number", advice="See --target.")
            table.column(name)  # refuses numbers that can be read in two ways
            y = table.X.iloc[:, position]
    with progress("Comparing"):
        costs = judging.costs([before, after])
        result = diff(before, after, X, y, costs=costs, **judging.weights)
    if output is not None and table is not None and result.data is not None:
        from treerules.data.files.write import write_rows

        write_rows(output, table, result.data.positions, added=result.data.columns)
        say(f"Wrote {plural(len(result.data.positions), 'changed row')} to {output}")
    emit_result(result, as_json)
    if result.data.changed if result.data else not result.equivalent:
        raise typer.Exit(1)
