"""`treerules predict`."""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from treerules.cli.common import DataArgument, RulesArgument, refuse_to_replace
from treerules.cli.output import note, progress, say, terminal_safe
from treerules.cli.read_options import one_of
from treerules.data.files.options import ReadOptions
from treerules.engine.record.reasons import reasons_vary
from treerules.model.errors import TreeRulesError
from treerules.model.phrases import listing, plural
from treerules.model.rules import RuleModel
from treerules.ruleset import load


def command(
    *,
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
    reasons: Annotated[
        bool, typer.Option("--reasons", help="Add the deciding rule's `because` text, and all reasons.")
    ] = False,
    probabilities: Annotated[bool, typer.Option("--probabilities", help="Add each outcome's probability.")] = False,
    force: Annotated[bool, typer.Option("--force", hidden=True)] = False,
    reading: ReadOptions,
) -> None:
    """Add the outcome, rule, confidence, outputs and scores to each row of a table.

    The table's own cells pass through unchanged, and it need not fit in memory.
    """
    from treerules.data.files.cells import Added, Batch
    from treerules.data.files.reader import TableReader
    from treerules.data.files.write import OUTPUT_FORMATS, output_format, write_batches
    from treerules.data.frames import UnknownValues, warn_of_unknown
    from treerules.engine.table import TableEngine, warn_of_zero_divisors
    from treerules.engine.table.probabilities import row_probabilities
    from treerules.engine.table.result_frame import arrow_array
    from treerules.engine.table.results import Listed, distinct_names, result_columns

    output = None if str(output) == "-" else output
    kind = one_of("--to", to, OUTPUT_FORMATS) or ("json" if as_json else output_format(output))
    on_terminal = output is None and sys.stdout.isatty()
    if on_terminal and kind in ("xlsx", "parquet"):
        raise TreeRulesError(f"A terminal cannot show {kind}. Name a file with -o.")
    refuse_to_replace(output, True, [rules, data])
    model = load(rules).model
    if probabilities and None in model.probability_lines:
        raise TreeRulesError("Probabilities need fresh counts. Measure the rules with `treerules eval --update`.")
    scored = [f"probability_{label}" for label in model.labels if probabilities and model.fresh_calibration]
    per_decider = _per_decider(model, reasons, probabilities and not scored)
    all_reasons = reasons and any(reasons_vary(model))
    new_columns = ["outcome", "rule", "confidence", *model.output_names, *(score.name for score in model.used_scores)]
    new_columns = distinct_names([*new_columns, *per_decider, *scored, *["reasons"] * all_reasons])
    zero_divisors: Counter[str] = Counter()
    engine = TableEngine(model)
    unknown: UnknownValues = {}
    rows = 0

    with progress(f"Reading {data}", shown=not on_terminal) as step:
        file = TableReader.open(data, reading, [model])

        def decided() -> Iterator[Batch]:
            nonlocal rows
            for cells, columns in file.typed_batches(unknown):
                found = engine.decide_columns(columns, len(cells))
                zero_divisors.update(found.zero_divisors)
                results = (result for _, result in result_columns(model, found))
                added = [Added(*own) if isinstance(own, Listed) else Added(arrow_array(own)) for own in results]
                added += [Added(values, found.deciders) for values in per_decider.values()]
                if scored:
                    added += [
                        Added(arrow_array(own)) for own in row_probabilities(model, found.deciders, found.scores).T
                    ]
                if all_reasons:
                    lists, codes = engine.reasons(columns, found.deciders)
                    added.append(Added(["; ".join(own) for own in lists], codes))
                yield cells, added
                rows += len(cells)
                step(f"Decided {rows:,} rows")

        names = write_batches(output, kind, file, new_columns, decided(), terminal_safe if on_terminal else None)
    for text in file.decoder.notes():
        note(text)
    warn_of_unknown(unknown)
    warn_of_zero_divisors(zero_divisors)
    if renamed := [name for name, usual in zip(names, new_columns, strict=True) if name != usual]:
        note(f"The table has columns with the usual names, so the new ones are {listing(renamed)}.")
    if model.stale:
        note("The confidence is blank because the rules were edited. Measure them with `treerules eval --update`.")
    if output is not None:
        say(f"Saved {output} ({plural(rows, 'row')})")


def _per_decider(model: RuleModel, reasons: bool, probabilities: bool) -> dict[str, list[Any]]:
    """The optional columns, each with its value for every rule and the default."""
    columns: dict[str, list[Any]] = {}
    if reasons:
        columns["reason"] = [rule.reason or "" for rule in model.deciders]
    if probabilities:
        for outcome, shares in zip(model.labels, zip(*filter(None, model.probabilities), strict=True), strict=True):
            columns[f"probability_{outcome}"] = list(shares)
    return columns
