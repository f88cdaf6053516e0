"""`treerules import`."""

from pathlib import Path
from typing import Annotated

import typer

from treerules.cli.common import ForceOption, refuse_to_replace
from treerules.cli.output import emit, say
from treerules.cli.read_options import split_pair
from treerules.model.errors import TreeRulesError
from treerules.model.phrases import plural
from treerules.model.schema import Outcome

_FILE_HELP = "A .sql file with a CASE expression, a .dmn decision table, or an .xlsx decision table."
_DEFAULT_HELP = "The outcome for records to which the file gives none."
_DIALECT_HELP = "For SQL: the database that it was written for, such as postgres or mysql."
_TYPE_HELP = "For SQL: the type of a column, where the SQL leaves it open. Also integer."
_COLUMN_HELP = "For SQL: which column of a SELECT is the outcome."
_DECISION_HELP = "For DMN: which decision, if the file has several."
_SHEET_HELP = "For a workbook: which sheet, if several hold a table."
_OUTCOME_HELP = "For a workbook: the column of the outcome. Repeat it for further outputs."
_POLICY_HELP = "For a workbook: first (the default), unique, any, or sum for a table of points."


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help=_FILE_HELP)],
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="RULES", help="Write to a file.")] = None,
    default: Annotated[str | None, typer.Option("--default", metavar="OUTCOME", help=_DEFAULT_HELP)] = None,
    dialect: Annotated[str | None, typer.Option("--dialect", metavar="NAME", help=_DIALECT_HELP)] = None,
    types: Annotated[list[str] | None, typer.Option("--type", metavar="COLUMN=TYPE", help=_TYPE_HELP)] = None,
    column: Annotated[str | None, typer.Option("--column", metavar="NAME", help=_COLUMN_HELP)] = None,
    decision: Annotated[str | None, typer.Option("--decision", metavar="NAME", help=_DECISION_HELP)] = None,
    sheet: Annotated[str | None, typer.Option("--sheet", metavar="NAME", help=_SHEET_HELP)] = None,
    outcomes: Annotated[list[str] | None, typer.Option("--outcome", metavar="COLUMN", help=_OUTCOME_HELP)] = None,
    hit_policy: Annotated[str | None, typer.Option("--hit-policy", metavar="NAME", help=_POLICY_HELP)] = None,
    force: ForceOption = False,
) -> None:
    """Make a rule file from a policy in SQL, DMN or a workbook. What cannot be translated exactly is an error."""
    from treerules.ruleset import import_rules

    refuse_to_replace(output, force, [file])
    rules = import_rules(
        file,
        default=None if default is None else _outcome(default),
        dialect=dialect,
        types=dict(split_pair("--type", text, "COLUMN=TYPE") for text in types) if types else None,
        column=column,
        decision=decision,
        sheet=sheet,
        outcomes=outcomes or None,
        hit_policy=hit_policy,
    )
    if output:
        rules.save(output, overwrite=force)
        say(f"Wrote {plural(len(rules.rules), 'rule')} and the default to {output}")
    else:
        emit(rules.to_text())


def _outcome(text: str) -> Outcome:
    """As a rule file writes it, except that text needs no quotes."""
    from treerules.language.parse import parse_model

    try:
        outcome = parse_model(f"default {text}").default.outcome
    except TreeRulesError:
        return text
    return outcome if isinstance(outcome, str | int | float) else text
