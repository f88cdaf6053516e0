"""`treerules predict`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from treerules.cli.common import DataArgument, RulesArgument, refuse_to_replace
from treerules.cli.output import note, progress, say, terminal_safe
from treerules.cli.reading import one_of, reads_data
from treerules.data.files.options import ReadOptions
from treerules.model.errors import TreeRulesError
from treerules.model.phrases import listing, plural
from treerules.model.rules import RuleModel
from treerules.ruleset import load


@reads_data
def command(
    rules: RulesArgument,
    data: DataArgument,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="OUT", help="A .csv, .tsv, .xlsx, .parquet, .jsonl or .json file."),
    ] = None,
    to: Annotated[
        str | None, typer.Option(metavar="FORMAT", help="The output's format, if its name does not tell.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Write one JSON array; the same as --to json.")] = False,
    reasons: Annotated[bool, typer.Option("--reasons", help="Add the deciding rule's `because` text.")] = False,
    probabilities: Annotated[bool, typer.Option("--probabilities", help="Add each outcome's probability.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Allow OUT to be DATA itself.")] = False,
    *,
    reading: ReadOptions,
) -> None:
    """Add the outcome, rule and confidence to each row of a table.

    The table's own cells pass through unchanged, and it need not fit in memory.
    """
    from treerules.data.files.cells import Added, Batch
    from treerules.data.files.reader import TableReader
    from treerules.data.files.write import OUTPUT_FORMATS, output_format, write_batches
    from treerules.data.frames import UnknownValues, warn_of_unknown
    from treerules.engine.table import TableEngine

    output = None if str(output) == "-" else output
    kind = one_of("--to", to, OUTPUT_FORMATS) or ("json" if as_json else output_format(output))
    on_terminal = output is None and sys.stdout.isatty()
    if on_terminal and kind in ("xlsx", "parquet"):
        raise TreeRulesError(f"A terminal cannot show {kind}. Name a file with -o.")
    is_input = output is not None and output.is_file() and any(p.exists() and output.samefile(p) for p in (rules, data))
    refuse_to_replace(output, force or not is_input)
    model = load(rules).model
    new_columns = _per_decider(model, reasons, probabilities)
    engine = TableEngine(model)
    unknown: UnknownValues = {}
    rows = 0

    with progress(f"Reading {data}", shown=not on_terminal) as step:
        file = TableReader.open(data, reading, [model])

        def decided() -> Iterator[Batch]:
            nonlocal rows
            for cells, columns in file.typed_batches(unknown):
                deciders = engine.match_columns(columns, len(cells))
                yield cells, [Added(values, deciders) for values in new_columns.values()]
                rows += len(cells)
                step(f"Decided {rows:,} rows")

        names = write_batches(output, kind, file, list(new_columns), decided(), terminal_safe if on_terminal else None)
    for text in file.decoder.notes():
        note(text)
    warn_of_unknown(unknown)
    if renamed := [name for name, usual in zip(names, new_columns, strict=True) if name != usual]:
        note(f"The table has columns with the usual names, so the new ones are {listing(renamed)}.")
    if model.stale:
        note("The confidence is blank because the rules were edited. Measure them with `treerules eval --update`.")
    if output is not None:
        say(f"Saved {output} ({plural(rows, 'row')})")


def _per_decider(model: RuleModel, reasons: bool, probabilities: bool) -> dict[str, list[Any]]:
    """The columns to add, each with its value for every rule and the default."""
    columns: dict[str, list[Any]] = {
        "outcome": [rule.outcome for rule in model.deciders],
        "rule": [rule.name for rule in model.deciders],
        "confidence": list(model.confidences),
    }
    if reasons:
        columns["reason"] = [rule.reason or "" for rule in model.deciders]
    if probabilities:
        if None in model.probabilities:
            raise TreeRulesError("Probabilities need fresh counts. Measure the rules with `treerules eval --update`.")
        for outcome, shares in zip(model.outcomes, zip(*filter(None, model.probabilities), strict=True), strict=True):
            columns[f"probability_{outcome}"] = list(shares)
    return columns
