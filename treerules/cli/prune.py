"""`treerules prune`."""

from pathlib import Path
from typing import Annotated

import typer

from treerules.cli.common import DataArgument, ForceOption, JsonOption, RulesArgument, refuse_to_replace
from treerules.cli.judge_options import Judging
from treerules.cli.output import emit, emit_json, note, progress, say
from treerules.data.files.options import ReadOptions
from treerules.model.errors import TreeRulesError
from treerules.model.rules import RuleModel
from treerules.ruleset import RuleSet


def command(
    *,
    rules: RulesArgument,
    data: DataArgument,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Save the rules here instead of printing them."),
    ] = None,
    force: ForceOption = False,
    keep_order: Annotated[bool, typer.Option("--keep-order", help="Prune, but do not rank.")] = False,
    rank_only: Annotated[bool, typer.Option("--rank-only", help="Rank, but delete nothing.")] = False,
    confidence: Annotated[float, typer.Option(help="Between 0 and 1; lower prunes harder.")] = 0.25,
    judging: Judging,
    as_json: JsonOption = False,
    reading: ReadOptions,
) -> None:
    """Delete the conditions and rules that the data speaks against, rank the rest, and count afresh.

    No edit raises the cost on DATA. Pinned rules, rules that few rows meet, and passing examples stay as they are.
    """
    from treerules.analysis.diff import diff
    from treerules.analysis.evaluate.flagging import counted_rows
    from treerules.analysis.evaluate.tally import refuse_computed_outcome
    from treerules.language.formatter import format_model
    from treerules.language.parse import load_model

    if keep_order and rank_only:
        raise TreeRulesError("--keep-order and --rank-only together leave nothing to do.")
    refuse_to_replace(output, force, [data])
    old = load_model(rules)
    costs = judging.costs([old])
    refuse_computed_outcome(old)
    table = judging.read(data, reading, [old])
    with progress("Pruning"):
        from treerules.learn.revise.judged_rows import looks_like_leaves
        from treerules.learn.revise.refit import refit

        new = refit(
            old,
            table.X,
            table.y,
            costs=costs,
            confidence=confidence,
            pruning=not rank_only,
            ranking=not keep_order,
            **judging.weights,
        )
        effect = diff(old, new, table.X, table.y, costs=costs, **judging.weights)
    if counted_rows(old) == len(table) and looks_like_leaves(old) and not rank_only:
        note("If a tree was grown on these rows, each of its leaves pays here and few can go. Prune it on other rows.")
    text = format_model(new)
    if output is not None:
        RuleSet(new).save(output, overwrite=force)
    if as_json:
        emit_json({"text": text, "old": _size(old), "new": _size(new), **effect.to_dict()})
        return
    if output is None:
        emit(text)
    report = say if output is None else emit
    report("\n".join(map(str, effect.changes)) or "No edits.")
    listed = f", listed values {old.n_values:,} -> {new.n_values:,}" if old.n_values else ""
    conditions = f"conditions {old.n_conditions:,} -> {new.n_conditions:,}{listed}"
    report(f"\nRules {len(old.rules):,} -> {len(new.rules):,}, {conditions}")
    report(effect.data.summary() if effect.data else "")
    if effect.data and effect.data.changed:
        report("These are the rows that guided the edits; check on others with `treerules diff OLD NEW DATA`.")
    if output is not None:
        say(f"Saved the rules to {output}")


def _size(model: RuleModel) -> dict[str, int]:
    return {"rules": len(model.rules), "conditions": model.n_conditions, "listed_values": model.n_values}
