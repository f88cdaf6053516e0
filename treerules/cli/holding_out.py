"""The options of `learn` and `compare` that say what rows stand for, and which to hold out."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from treerules.cli.common import read_data
from treerules.cli.output import note, progress
from treerules.data.files.options import ReadOptions
from treerules.model.errors import DataError, TreeRulesError
from treerules.model.rules import RuleModel
from treerules.model.schema import Input, InputType
from treerules.model.seen import Seen

if TYPE_CHECKING:
    from treerules.data.columns import LabelledTable
    from treerules.data.files.reader import FileTable
    from treerules.data.raw import RawColumn
    from treerules.data.roles import Amounts
    from treerules.selection.design import Design, TestRows

CountOption = Annotated[
    str | None, typer.Option("--count", metavar="COLUMN", help="The number of cases that each row stands for.")
]
GroupOption = Annotated[
    str | None, typer.Option("--group", metavar="COLUMN", help="Hold out whole groups, such as customers.")
]
TimeOption = Annotated[
    str | None, typer.Option("--time", metavar="COLUMN", help="Test on the latest rows, by learning on those before.")
]
TestOption = Annotated[Path | None, typer.Option("--test", metavar="FILE", help="Test on this table's rows.")]


class Roles(NamedTuple):
    """The columns that are no inputs."""

    target: str | None
    weight: str | None
    count: str | None  # type: ignore[assignment]
    group: str | None
    time: str | None


class Training(NamedTuple):
    file: "FileTable"
    table: "LabelledTable"
    amounts: "Amounts"
    design: "Design"


def read_training(
    data: Path,
    reading: ReadOptions,
    roles: Roles,
    test: Path | None,
    kept: RuleModel | None = None,
    numeric: bool | None = False,
) -> Training:
    """`kept` are rules that must be able to run on the table. `numeric` is as in `FileTable.for_learning`."""
    if test is not None and (roles.group or roles.time):
        raise TreeRulesError("--test takes the place of --group and --time. Give one or the other.")
    named = [name for name in roles if name is not None]
    for name in (name for name in named if named.count(name) > 1):
        flags = [f"--{flag}" for flag, own in roles._asdict().items() if own == name]
        raise TreeRulesError(f"{' and '.join(flags)} cannot both name the column {name!r}.")
    apart = [name for name in (roles.count, roles.group, roles.time) if name is not None]
    try:
        ignoring = replace(reading, ignore=[*reading.ignore, *apart])
        file = read_data(data, ignoring, kept, target=roles.target, weight=roles.weight)
    except DataError as problem:
        message = str(problem)
        for flag, name in roles._asdict().items():
            message = message.replace(f"{name!r}, which --ignore names", f"{name!r}, which --{flag} names")
        raise (problem if message == str(problem) else DataError(message)) from None
    with progress("Checking columns"):
        from treerules.data.roles import Role
        from treerules.selection.design import design_for

        amounts = _amounts(file, roles)
        table = amounts.applied_to(file.for_learning(numeric))
        columns = (replace(own, learnable=False) if own.input.name in apart else own for own in table.columns)
        table = replace(table, columns=tuple(columns))
        group, time = (None if name is None else Role(name, file.column(name)) for name in (roles.group, roles.time))
    for text in table.notes:
        note(text)
    tested = None if test is None else _read_test(test, reading, roles, file, table, kept)
    table, design = design_for(table, amounts, group, time, tested, _readable(file, reading.ignore))
    return Training(file, table, amounts, design)


def _read_test(
    path: Path,
    reading: ReadOptions,
    roles: Roles,
    training: "FileTable",
    table: "LabelledTable",
    kept: RuleModel | None,
) -> "TestRows":
    """Read by the inputs of `table`, so that each value means what it does in the training rows."""
    from treerules.data.adapters import open_table
    from treerules.data.files.expected import Consumer, Declared
    from treerules.learn.rules.assemble import schema_of
    from treerules.selection.design import TestRows

    schema = schema_of(table)
    used = [item for item, column in zip(schema.inputs, table.columns, strict=True) if column.learnable]
    if table.numbers is not None and (written := training.file.decoder.notations.get(name := str(training.target))):
        schema = replace(schema, inputs=(*schema.inputs, Input(name, InputType.NUMBER, written=str(written) or None)))
    declared = Declared(schema, used, table.classes, table.numbers is not None, _sizes(table), table.target.name)
    models: list[Consumer] = [kept, declared] if kept else [declared]
    file = read_data(path, replace(reading, ignore=()), models, target=training.target, weight=roles.weight)
    return TestRows(path.name, open_table(file.X), file.y, _amounts(file, roles))


def _sizes(table: "LabelledTable") -> Seen:
    """The mean size of each number, which tells whether a percentage counts to 1 or to 100."""
    import numpy as np

    numbers = {own.input.name: own.values for own in table.columns if own.input.type is InputType.NUMBER}
    numbers |= {} if table.numbers is None else {table.target.name: table.numbers}
    sizes = ((name, np.abs(values[np.isfinite(values) & (values != 0)])) for name, values in numbers.items())
    return Seen(len(table), mean=tuple((name, float(own.mean())) for name, own in sizes if len(own)))


def _amounts(file: "FileTable", roles: Roles) -> "Amounts":
    from treerules.data.roles import Amounts, Role, read_counts

    with file.file.decoder.locating(file.cells):
        counts = None if roles.count is None else read_counts(Role(roles.count, file.column(roles.count)))
    return Amounts(file.weights, counts, roles.weight, roles.count)


def _readable(file: "FileTable", names: Sequence[str]) -> dict[str, "RawColumn"]:
    columns = {}
    for name in names:
        with suppress(DataError):  # a column may be ignored because it cannot be read
            columns[name] = file.column(name)
    return columns
