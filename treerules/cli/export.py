"""`treerules export`."""

from pathlib import Path
from typing import Annotated

import typer

from treerules.cli.common import ForceOption, RulesArgument, refuse_to_replace
from treerules.cli.output import emit, say
from treerules.formats.targets import TARGET_BY_SUFFIX, TARGETS, export
from treerules.model.errors import TreeRulesError

_TO_HELP = f"One of {', '.join(TARGETS)}. Without it, the extension of --output decides."
_DIALECT_HELP = "For SQL: standard (the default), sqlite, duckdb, postgres, spark, or another that the manual lists."
_GIVES_HELP = "For SQL, JSONLogic, DMN and PMML: outcome (the default), rule, or an output's name. For SQL also all."
_DOTTED_HELP = "For SQL and JSONLogic: whether a name with a dot is a path into nested values, or one key."


def command(
    rules: RulesArgument,
    to: Annotated[str | None, typer.Option("--to", metavar="FORMAT", help=_TO_HELP)] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write to a file.")] = None,
    dialect: Annotated[str | None, typer.Option("--dialect", metavar="NAME", help=_DIALECT_HELP)] = None,
    gives: Annotated[str | None, typer.Option("--gives", metavar="WHAT", help=_GIVES_HELP)] = None,
    dotted: Annotated[str | None, typer.Option("--dotted", metavar="path|key", help=_DOTTED_HELP)] = None,
    force: ForceOption = False,
) -> None:
    """Write the rules as SQL, Python, JSON, JSONLogic, DMN, PMML, Markdown, plain English or a spreadsheet."""
    from treerules.language.parse import load_model
    from treerules.support.atomic import atomic_path

    target = to or (TARGET_BY_SUFFIX.get(output.suffix.lower()) if output else None)
    if target is None:
        raise TreeRulesError(f"Name the format with --to: {', '.join(TARGETS)}.")
    refuse_to_replace(output, force, [rules])
    model = load_model(rules)
    options = {"dialect": dialect, "gives": gives, "dotted": dotted}
    written = export(model, target, **{name: value for name, value in options.items() if value})
    if output:
        with atomic_path(output, overwrite=force) as temporary:
            temporary.write_bytes(written.encode() if isinstance(written, str) else written)
        say(f"Wrote {output}")
    elif isinstance(written, str):
        emit(written)
    else:
        raise TreeRulesError("A spreadsheet cannot be printed. Name a file with -o, such as -o rules.xlsx.")
