"""`treerules drift`."""

import typer

from treerules.cli.common import DataArgument, JsonOption, RulesArgument
from treerules.cli.judge_options import CountOption, UnweightedOption, WeightOption, weight_arguments
from treerules.cli.output import emit_result, note, progress
from treerules.data.files.options import ReadOptions


def command(
    *,
    rules: RulesArgument,
    data: DataArgument,
    weight: WeightOption = None,
    count: CountOption = None,
    unweighted: UnweightedOption = False,
    as_json: JsonOption = False,
    reading: ReadOptions,
) -> None:
    """Compare new rows with those that the rules were measured on. Exits with 1 if something has shifted.

    The table needs no labels, and need not fit in memory.
    """
    from treerules.analysis.drift.shifts import recorded_rows
    from treerules.analysis.drift.watch import drift_of_file
    from treerules.data.files.reader import TableReader
    from treerules.language.parse import load_model

    model = load_model(rules)
    recorded_rows(model)  # refuses rules without fresh counts before any data is read
    with progress(f"Reading {data}"):
        file = TableReader.open(data, reading, [model])
        result = drift_of_file(model, file, **weight_arguments(weight, count, unweighted))
    for text in file.decoder.notes():
        note(text)
    emit_result(result, as_json)
    if result:
        raise typer.Exit(1)
