"""`treerules eval`."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from treerules.cli.common import DataArgument, JsonOption, RulesArgument
from treerules.cli.judge_options import NO_TARGET, ByOption, Judging
from treerules.cli.output import emit, emit_json, error, note, progress, say
from treerules.data.files.options import ReadOptions
from treerules.model.errors import TreeRulesError

_POLL_SECONDS = 0.1


def command(
    *,
    rules: RulesArgument,
    data: DataArgument,
    judging: Judging,
    beta: Annotated[float, typer.Option(help="Also give F-beta, where recall counts beta times as much.")] = 1.0,
    by: ByOption = None,
    update: Annotated[bool, typer.Option("--update", help="Write these counts into RULES, and nothing else.")] = False,
    watch: Annotated[bool, typer.Option("--watch", help="Measure again whenever RULES or DATA is saved.")] = False,
    as_json: JsonOption = False,
    reading: ReadOptions,
) -> None:
    """Measure rules on labelled rows: together, by class and one by one."""
    from treerules.analysis.check.percent_limits import percent_limits
    from treerules.analysis.evaluate import evaluate, summarise
    from treerules.analysis.evaluate.by_group import evaluate_by, rates_of_file
    from treerules.analysis.evaluate.numeric import NumericEvaluation
    from treerules.analysis.evaluate.performance import Evaluation
    from treerules.analysis.evaluate.recount import remeasured
    from treerules.analysis.evaluate.tally import tally_table
    from treerules.analysis.judging import Terms
    from treerules.data.files.reader import TableReader
    from treerules.language.parse import load_model, parse_model
    from treerules.language.rule_file import Revision, read_revision, replace_revision
    from treerules.language.statistics import rewrite_counts

    def run() -> None:
        old = read_revision(rules) if update else None
        model = parse_model(old.content, str(rules)) if old else load_model(rules)
        for finding in percent_limits(model):
            note(finding.message)
        labelled_by = judging.target or (model.schema.target and model.schema.target.name)
        with progress(f"Reading {data}"):
            file = TableReader.open(data, reading, [model], [labelled_by] if labelled_by else [])
        if by and not (update or judging.target or (labelled_by and file.layout.columns.find(labelled_by) is not None)):
            with progress("Measuring"):
                rates = rates_of_file(model, file, by, **judging.weights)
            for text in (*file.decoder.notes(), NO_TARGET):
                note(text)
            return emit_json({"by": rates.to_dict()}) if as_json else emit(str(rates))
        table = judging.read(file, reading, [model])
        terms = Terms.of(model, **judging.weights, recounting=update)
        X, y, groups = table.X, table.y, None if by is None else table.column(by, "which --by names")
        if model.computes_outcome and table.target not in X:  # the true numbers may be the weights too
            X = X.assign(**{str(table.target): y})
        evaluation: Evaluation | NumericEvaluation
        tally = breakdown = None
        with progress("Measuring"):
            if model.computes_outcome:
                evaluation = evaluate(model, X, y, costs=judging.costs([model]), **judging.weights)
            else:
                tally = tally_table(model, X, y, terms)
                costs = judging.costs([model], (label for _, _, label in tally.rows))
                evaluation = summarise(model, tally, costs=costs, beta=beta)
            if groups is not None:
                breakdown = evaluate_by(model, X, y, groups, name=by, quiet=True, **judging.weights)
        if old:
            new = Revision(rewrite_counts(old.content, remeasured(model, tally, X, terms)))
            if new != old:
                replace_revision(rules, old, new)
            say(f"Updated the counts in {rules}" if new != old else f"The counts in {rules} are up to date")
        if as_json:
            emit_json(evaluation.to_dict() | ({"by": breakdown.to_dict()} if breakdown else {}))
        else:
            emit("\n\n".join(str(result) for result in (evaluation, breakdown) if result))

    if not watch:
        return run()
    if update:
        raise TreeRulesError("--update would rewrite the file that you are editing. Run it once, without --watch.")
    for path in (rules, data):
        if not path.is_file():
            raise TreeRulesError(f"--watch follows files, and {path} is none.")
    _watch([rules, data], run)


def _watch(paths: list[Path], run: Callable[[], None]) -> None:
    """Run now and after each save, until interrupted. A faulty save is reported, and the watch goes on."""
    done, previous = None, _stamps(paths)
    while True:
        current = _stamps(paths)
        # Two equal looks in a row: the editor has finished writing.
        if current == previous and current != done:
            done = current
            try:
                run()
            except (TreeRulesError, OSError) as problem:
                error(str(problem))
            say(f"\n[{time.strftime('%H:%M:%S')}] Watching for changes. Press Ctrl+C to stop.\n")
        previous = current
        time.sleep(_POLL_SECONDS)


def _stamps(paths: list[Path]) -> list[tuple[int, int, int]]:
    try:
        return [(found.st_ino, found.st_mtime_ns, found.st_size) for found in map(Path.stat, paths)]
    except OSError:  # some editors delete the file before they write it
        return []
