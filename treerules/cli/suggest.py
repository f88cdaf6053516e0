"""`treerules suggest`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from treerules.cli.common import DataArgument, JsonOption, RulesArgument, parse_label, parse_monotone, parse_share
from treerules.cli.holding_out import GroupOption, TestOption
from treerules.cli.judge_options import Judging
from treerules.cli.output import emit, emit_json, progress, say
from treerules.data.files.options import ReadOptions
from treerules.model.errors import TreeRulesError
from treerules.model.phrases import plural

if TYPE_CHECKING:
    from treerules.suggestions import Suggestions


def command(
    *,
    rules: RulesArgument,
    data: DataArgument,
    apply: Annotated[
        int | None, typer.Option("--apply", metavar="N", min=1, help="Make the Nth edit in RULES, and nothing else.")
    ] = None,
    top: Annotated[int, typer.Option("--top", metavar="N", min=1, help="List at most this many edits.")] = 5,
    judging: Judging,
    flag_rate: Annotated[
        str | None, typer.Option("--flag-rate", metavar="SHARE", help="Catch the most, flagging at most this share.")
    ] = None,
    min_precision: Annotated[
        str | None,
        typer.Option("--min-precision", metavar="SHARE", help="Catch the most, with this share of the flags right."),
    ] = None,
    monotone: Annotated[
        list[str] | None,
        typer.Option(metavar="INPUT=DIRECTION", help="As for learn. Replaces the rules' own, as does `none`."),
    ] = None,
    default_class: Annotated[
        str | None, typer.Option(metavar="CLASS", help="For --monotone: the class that increasing makes less likely.")
    ] = None,
    group: GroupOption = None,
    time: Annotated[
        str | None,
        typer.Option("--time", metavar="COLUMN", help="Choose edits on the past, and test on the latest rows."),
    ] = None,
    test: TestOption = None,
    as_json: JsonOption = False,
    reading: ReadOptions,
) -> None:
    """List the few edits that would help most, each with its gain on rows that did not choose it.

    An edit whose gain may be luck is not listed. Pinned rules and passing examples stay as they are.
    """
    from treerules.language.parse import is_json, parse_model, read_rule_text
    from treerules.suggestions.experiment import refuse_computed_outcome

    text = read_rule_text(rules)
    model = parse_model(text, str(rules))
    refuse_computed_outcome(model)
    if apply is not None and is_json(text):
        raise TreeRulesError(f"{rules} is JSON, and --apply edits rule text only.")
    options: dict[str, Any] = {
        "flag_rate": parse_share("--flag-rate", flag_rate),
        "min_precision": parse_share("--min-precision", min_precision),
        "monotone": parse_monotone(monotone),
    }
    table = judging.read(data, reading, [model])
    labels = table.y.dropna().unique().tolist()
    if default_class is not None:
        options["default_class"] = parse_label(default_class, [*model.labels, *labels], "--default-class")
    if test is not None:
        tested = judging.read(test, reading, [model])
        options["test"] = tested.X, tested.y
    with progress("Trying edits"):
        from treerules.suggestions import suggest

        costs = judging.costs([model], labels)
        found = suggest(
            text, table.X, table.y, top=top, costs=costs, group=group, time=time, **judging.weights, **options
        )
    if apply is not None:
        _apply(found, apply, rules, text)
    if as_json:
        emit_json({**found.to_dict(), "applied": apply})
    elif apply is None:
        emit(str(found))
        if found:
            say("To make an edit, run this again with --apply and its number.")
    else:
        emit(str(found[apply - 1]))
        stale = " Its counts are now stale: take them again with `treerules eval RULES DATA --update`."
        say(f"Edited {rules}." + stale * found[apply - 1].ruleset.stale)


def _apply(found: "Suggestions", number: int, path: Path, text: str) -> None:
    from treerules.language.parse import read_rule_text
    from treerules.support.atomic import write_text

    if number > len(found):
        listed = f"only {plural(len(found), 'edit')}" if found else "no edit"
        raise TreeRulesError(f"There is no suggestion {number}: these rules, data and options give {listed}.")
    if read_rule_text(path) != text:
        raise TreeRulesError(f"{path} changed while the edits were tried, so it was left as it is.")
    write_text(path, found[number - 1].text)
