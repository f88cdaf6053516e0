"""`treerules explain`."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from treerules.cli.common import JsonOption, RulesArgument
from treerules.cli.output import emit_result
from treerules.model.errors import DataError, did_you_mean
from treerules.model.fields import path_root
from treerules.model.json_objects import refusing_repeats
from treerules.model.phrases import listing
from treerules.model.rules import RuleModel
from treerules.model.values import shown

_RECORD_HELP = """JSON such as '{"age": 30}', a file that holds it, or - for standard input."""


def command(
    rules: RulesArgument,
    record: Annotated[str, typer.Argument(metavar="RECORD", help=_RECORD_HELP)],
    partial: Annotated[
        bool, typer.Option("--partial", help="Take the inputs that RECORD leaves out as missing.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Say why a record gets its outcome, and what would change it."""
    from treerules.engine.explain import explain
    from treerules.language.parse import load_model

    model = load_model(rules)
    explanation = explain(model, _completed(_read_record(record), model, partial))
    emit_result(explanation, as_json)


def _read_record(argument: str) -> dict[str, Any]:
    source: str | bytes = argument
    if argument == "-":
        source = sys.stdin.buffer.read()
    elif os.path.exists(argument):
        source = Path(argument).read_bytes()
    elif not argument.lstrip().startswith(("{", "[")):
        raise DataError(f"{shown(argument)} is neither JSON nor a file. RECORD is {_RECORD_HELP}")
    try:
        record = json.loads(source, object_pairs_hook=_without_repeats)
    except DataError:
        raise
    except (ValueError, RecursionError) as error:
        hint = """Put names and text in double quotes, as in {"age": 30, "home": "rent", "debt": null}."""
        raise DataError(f"The record is not valid JSON: {error}. {hint}") from None
    if isinstance(record, list) and len(record) == 1:
        record = record[0]
    if not isinstance(record, dict):
        raise DataError("""The record must be one JSON object, such as {"age": 30}.""")
    return record


@refusing_repeats
def _without_repeats(name: str) -> DataError:
    return DataError(f"The record gives {name!r} more than once.", name)


def _with_paths(record: dict[str, Any], model: RuleModel) -> dict[str, Any]:
    """Each nested object that an input's path leads into gives way to its fields, named by their paths."""
    flat: dict[str, Any] = {}
    pending = list(record.items())
    for name, value in pending:
        if isinstance(value, dict) and any(own.startswith(f"{name}.") for own in model.schema.by_name):
            pending += [(f"{name}.{key}", inner) for key, inner in value.items()]
        else:
            flat.setdefault(name, value)
    return flat


def _completed(record: dict[str, Any], model: RuleModel, partial: bool) -> dict[str, Any]:
    record = _with_paths(record, model)
    absent = [item.name for item in model.used_inputs if path_root(item.name, record) not in record]
    strangers = [name for name in record if name not in model.schema.by_name]
    # A misspelt name must not pass for a missing value.
    for name in strangers:
        if hint := did_you_mean(name, absent):
            raise DataError(f"The record has {name!r}, which is no input of the rules. {hint}", name)
    if absent and not partial:
        names = listing(absent, 10)
        raise DataError(f"The record lacks {names}. Give null for a missing value, or add --partial.", absent[0])
    return {**dict.fromkeys(absent), **record}
