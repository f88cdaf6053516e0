"""`treerules compare`."""

from pathlib import Path
from typing import Annotated

import typer

from treerules.cli.common import DataArgument, ForceOption, JsonOption, WeightOption, refuse_to_replace
from treerules.cli.holding_out import CountOption, GroupOption, Roles, TestOption, TimeOption, read_training
from treerules.cli.output import emit, emit_json, progress, say
from treerules.data.files.options import ReadOptions
from treerules.model.errors import TreeRulesError
from treerules.support.atomic import atomic_path

_PICTURE_FORMATS = ("png", "svg", "pdf")


def command(
    *,
    data: DataArgument,
    target: Annotated[str, typer.Option("--target", "-t", metavar="COLUMN", help="The column to predict.")],
    weight: WeightOption = None,
    count: CountOption = None,
    group: GroupOption = None,
    time: TimeOption = None,
    test: TestOption = None,
    folds: Annotated[int, typer.Option("--folds", min=2, metavar="N", help="The number of folds.")] = 5,
    estimates: Annotated[
        bool, typer.Option("--estimates", help="Add the training, pessimistic, upper-bound and validation errors.")
    ] = False,
    network: Annotated[
        bool, typer.Option("--network", help="Show which input depends on which in the Bayesian network.")
    ] = False,
    curve: Annotated[
        Path | None,
        typer.Option("--curve", metavar="PICTURE", help="Plot training and test error against a tree's size."),
    ] = None,
    force: ForceOption = False,
    as_json: JsonOption = False,
    reading: ReadOptions,
) -> None:
    """Cross-validate rules, a scorecard, trees, Bayesian models and gradient boosting on a table."""
    refuse_to_replace(curve, force, [data, test])
    if curve is not None:
        from treerules.support.plotting import load_pyplot

        if curve.suffix[1:].lower() not in _PICTURE_FORMATS:
            raise TreeRulesError(f"--curve writes .png, .svg or .pdf, not {curve.name!r}.")
        pyplot = load_pyplot()
    _, table, _, design = read_training(data, reading, Roles(target, weight, count, group, time), test, numeric=None)
    if table.numbers is not None and (estimates or network or curve):
        advice = f"If its numbers stand for classes, add --type {target + '=category'!r}."
        raise TreeRulesError(
            f"--estimates, --network and --curve are for classes, but {target!r} is a quantity. {advice}"
        )
    with progress("Loading the learners") as step:
        from treerules.estimators.tree_classifier import TreeClassifier
        from treerules.selection.comparison import compare_table
        from treerules.selection.size_curve import table_size_curve

        comparison = compare_table(table, folds, estimates, step, design, network)
        step("Measuring trees of every size")
        sizes = None if curve is None else table_size_curve(TreeClassifier("cart"), table, folds, design)
    if as_json:
        emit_json(comparison.to_dict() | ({} if sizes is None else {"curve": sizes.to_dict()}))
    else:
        emit(str(comparison))
    if curve is not None and sizes is not None:
        figure = sizes.plot().figure
        with atomic_path(curve, overwrite=force) as temporary:
            figure.savefig(temporary, format=curve.suffix[1:].lower(), dpi=150)
        pyplot.close(figure)
        say(f"Saved {curve}")
