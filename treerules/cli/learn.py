"""`treerules learn`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from treerules.cli.common import (
    CostOption,
    DataArgument,
    ForceOption,
    JsonOption,
    WeightOption,
    parse_amount,
    parse_costs,
    parse_label,
    parse_monotone,
    parse_share,
    refuse_to_replace,
)
from treerules.cli.holding_out import CountOption, GroupOption, Roles, TestOption, TimeOption, read_training
from treerules.cli.judge_options import UnweightedOption
from treerules.cli.output import emit, emit_json, note, progress, say
from treerules.cli.read_options import one_of, split_pair
from treerules.data.files.options import ReadOptions
from treerules.learn.settings import METHODS, Settings, about_classes
from treerules.model.errors import TreeRulesError
from treerules.model.phrases import plural
from treerules.model.purpose import Purpose
from treerules.model.rules import RuleModel
from treerules.model.schema import Outcome
from treerules.model.size import count_rules, size_in_words
from treerules.ruleset import RuleSet, load

if TYPE_CHECKING:
    from treerules.data.columns import LabelledTable
    from treerules.learn.learner import Learner
    from treerules.selection.design import Design
    from treerules.selection.frontier import Frontier
    from treerules.selection.held_out import NumericValidation, Validation

_DEFAULTS = Settings()


def _option(*flags: str, metavar: str, help: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=help)


def command(
    *,
    data: DataArgument,
    target: Annotated[str | None, _option("--target", "-t", metavar="COLUMN", help="The column to predict.")] = None,
    output: Annotated[Path | None, _option("--output", "-o", metavar="RULES", help="Save the rules here.")] = None,
    force: ForceOption = False,
    as_json: JsonOption = False,
    method: Annotated[
        str | None, _option(metavar="compact|c45|points", help="The learner for classes; the default is compact.")
    ] = None,
    max_rules: Annotated[int | None, _option(metavar="N", help="At most this many learned rules or add lines.")] = None,
    max_conditions: Annotated[int | None, _option(metavar="N", help="At most this many conditions a rule.")] = None,
    min_support: Annotated[
        float, _option(metavar="ROWS", help="The fewest rows that a rule must decide; below 1, a share.")
    ] = _DEFAULTS.min_support,
    simplicity: Annotated[
        float, _option(metavar="X", help="Higher gives shorter rules (not for c45).")
    ] = _DEFAULTS.simplicity,
    confidence: Annotated[
        float, _option(metavar="P", help="Pruning confidence; lower prunes more.")
    ] = _DEFAULTS.confidence,
    class_weight: Annotated[
        list[str] | None, _option(metavar="balanced|LABEL=W", help="Weigh the classes, to find a rare one.")
    ] = None,
    flag_rate: Annotated[
        str | None, _option(metavar="SHARE", help="Catch the most of the rare class, flagging at most this, say 10%.")
    ] = None,
    min_precision: Annotated[
        str | None, _option(metavar="SHARE", help="Catch the most of it, with at least this share of the flags right.")
    ] = None,
    weight: WeightOption = None,
    count: CountOption = None,
    group: GroupOption = None,
    time: TimeOption = None,
    test: TestOption = None,
    cost: CostOption = None,
    unweighted: UnweightedOption = False,
    default_class: Annotated[
        str | None, _option(metavar="LABEL", help="The default outcome; the rules describe the others.")
    ] = None,
    monotone: Annotated[
        list[str] | None,
        _option(metavar="INPUT=increasing|decreasing", help="The input's effect on the non-default class."),
    ] = None,
    keep: Annotated[
        Path | None, _option(metavar="OLD", help="Keep this file's pinned rules and all that they need.")
    ] = None,
    frontier: Annotated[
        bool, typer.Option("--frontier", help="Compare rulesets from one rule upward, and choose one.")
    ] = False,
    pick: Annotated[int | None, _option(metavar="N", help="From the frontier, take at most N rules.")] = None,
    skip_validation: Annotated[bool, typer.Option("--no-validate", help="Skip the held-out accuracy.")] = False,
    jobs: Annotated[int | None, _option(metavar="N", help="Threads to use; the default is all cores.")] = None,
    reading: ReadOptions,
) -> None:
    """Learn rules from a table.

    Prints the rules, learned from all rows, and then, as comments, their accuracy on held-out rows.
    A target with fractions, or with over 30 whole numbers, is a number; --type TARGET=number or category decides that.
    """
    with _naming_options():
        settings = Settings(
            one_of("--method", method or _DEFAULTS.method, METHODS),
            confidence,
            max_rules,
            max_conditions,
            min_support,
            simplicity,
            monotone=parse_monotone(monotone),
            n_jobs=jobs,
            flag_rate=parse_share("--flag-rate", flag_rate),
            min_precision=parse_share("--min-precision", min_precision),
        )
    frontier = frontier or pick is not None
    if frontier and skip_validation:
        raise TreeRulesError("A frontier is made of held-out accuracies, so it cannot go with --no-validate.")
    if skip_validation and test is not None:
        raise TreeRulesError("--test asks for the held-out accuracy, so it cannot go with --no-validate.")
    refuse_to_replace(output, force, [data, test])
    old = None if keep is None else load(keep).model
    if method is None and old is not None and old.calibration:
        settings = replace(settings, method="points")
    # These can be parsed only once the classes are known.
    texts = {"class_weight": class_weight, "costs": cost, "default_class": default_class}
    naming_classes = {name: text for name, text in texts.items() if text and text != ["none"]}
    for_classes = about_classes(vars(settings) | naming_classes) or method == "compact"
    numeric = False if for_classes else None
    from treerules.cli.compiling import announcing_compiles, starting_helpers

    with starting_helpers(jobs):
        learner, design = _prepare(
            data, reading, Roles(target, weight, count, group, time), test, old, unweighted, numeric
        )
        classes = learner.table.classes
        if learner.table.numbers is not None and naming_classes:
            raise TreeRulesError(
                "--class-weight, --cost and --default-class are for classes, but the target is a number."
            )
        settings = replace(
            settings,
            class_weight=_parse_class_weight(class_weight, classes),
            costs={} if cost == ["none"] else parse_costs(cost, classes),
            default_class=None if default_class is None else parse_label(default_class, classes, "--default-class"),
        )
        points, validation = None, None
        from treerules.selection.held_out import measure_held_out, plan_for, with_validation

        with _naming_options(), progress("Learning") as show, announcing_compiles(show) as step:
            if frontier:
                from treerules.selection.frontier import trace_frontier

                points = trace_frontier(learner, settings, design, step)
                point = points.suggested if pick is None else points.pick(pick)
                model, validation = point.model, point.validation
            else:
                plan = None if skip_validation else plan_for(learner, design)
                model = learner.learn(settings, step)
                validation = None if plan is None else measure_held_out(learner, settings, model, plan, step)
                model = with_validation(model, validation)
    if pick is not None and count_rules(model) != pick:
        note(f"No point of the frontier has {plural(pick, 'rule')}; the nearest smaller one has {count_rules(model)}.")
    for text in _remarks(model, old, learner.table, replace(learner.completed(settings), monotone=settings.monotone)):
        note(text)
    if validation is None and not skip_validation:
        note("There are too few rows to hold any out, so the accuracy on new rows is unknown.")
    try:
        if output is not None:  # first, so that a reader that closes the pipe early costs nothing
            RuleSet(model).save(output, overwrite=force)
            say(f"Saved {output}")
    finally:
        _print(model, learner.table.n_cases, validation, points, as_json)


def _prepare(
    data: Path,
    reading: ReadOptions,
    roles: Roles,
    test: Path | None,
    old: RuleModel | None,
    unweighted: bool,
    numeric: bool | None,
) -> tuple["Learner", "Design"]:
    if roles.target is None and (old is None or old.schema.target is None):
        raise TreeRulesError("Name the column to predict with --target.")
    with progress("Starting"):
        from treerules.learn.learner import Learner
    if old is None:
        training = read_training(data, reading, roles, test, numeric=numeric)
        return Learner(training.table), training.design
    from treerules.learn.revise.learned_score import without_learned_score
    from treerules.learn.revise.relearn import Relearner, gives_amounts, pinned_part

    numeric = numeric if gives_amounts(old) else old.computes_outcome
    purpose = Purpose() if unweighted else old.purpose
    roles = roles._replace(weight=roles.weight or purpose.weight_column, count=roles.count or purpose.count_column)
    if purpose.weighted and roles.weight is None:
        raise TreeRulesError("The rules to keep were learned with weights. Give --weight, or --unweighted.")
    training = read_training(data, reading, roles, test, pinned_part(without_learned_score(old)), numeric)
    return Relearner(old, training.table, training.file.X, training.amounts), training.design


@contextmanager
def _naming_options() -> Iterator[None]:
    """The learners name a setting as Python does; here it is an option."""
    try:
        yield
    except TreeRulesError as problem:
        flags = {field.name: "--" + field.name.replace("_", "-") for field in fields(Settings)}
        flags |= {"n_jobs": "--jobs", "costs": "--cost"}
        message = re.sub(r"^\w+", lambda word: flags.get(word[0], word[0]), str(problem))
        raise TreeRulesError(message.replace("`types`", "--type")) from None


def _parse_class_weight(texts: list[str] | None, classes: Sequence[Outcome]) -> str | dict[Outcome, float] | None:
    if texts == ["balanced"]:
        return "balanced"
    if texts == ["none"]:
        return {}
    flag = "--class-weight"
    pairs = [split_pair(flag, text, "balanced, or LABEL=WEIGHT for each class") for text in texts or ()]
    return {parse_label(label, classes, flag): parse_amount(amount, flag) for label, amount in pairs} or None


def _remarks(model: RuleModel, old: RuleModel | None, table: "LabelledTable", settings: Settings) -> Iterator[str]:
    from treerules.learn.purpose import raised_class
    from treerules.learn.remarks import remarks_on

    if old is not None:
        from treerules.learn.revise.relearn import relearning_notes

        yield from relearning_notes(old, model)
    if len(table.classes) == 1:
        yield f"Every row has the same target, {table.classes[0]!r}, so there is nothing to tell apart."
    if table.numbers is not None and old is None and not (table.numbers % 1).any():
        yield f"The target is learned as a number. If its values are classes, give --type {table.target.name}=category."
    if settings.monotone and len(table.classes) == 2 and table.numbers is None:
        raised = raised_class(table, settings)
        yield f"For --monotone, increasing means more likely {raised!r}. --default-class names the other class."
    yield from remarks_on(model, table, settings, command=True)


def _print(
    model: RuleModel,
    rows: int,
    validation: "Validation | NumericValidation | None",
    points: "Frontier | None",
    as_json: bool,
) -> None:
    text = RuleSet(model).to_text()
    if as_json:
        size = {"n_rules": len(model.rules), "n_conditions": model.n_conditions, "n_values": model.n_values}
        size |= {"n_terms": model.n_terms} if model.n_terms else {}
        figures = {"validation": validation and validation.to_dict(), "frontier": points and points.to_dict()}
        emit_json({"rules": text, **size, "rows": rows, **figures})
        return
    summary = (
        f"{size_in_words(model)}, learned from {plural(rows, 'case' if model.purpose.count_column else 'row')}"
        + (f"\n{validation}" if validation else "")
    )
    if points:
        summary += f"\n\n{points}\n\nChoose another ruleset with --pick N, its number of rules."
    # As comments, so that the whole output is a rule file.
    emit(text + "\n" + "\n".join(f"# {line}".rstrip() for line in summary.split("\n")))
