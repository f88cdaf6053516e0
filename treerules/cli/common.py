"""Arguments and steps that several commands share."""

import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from treerules.cli.output import note, progress
from treerules.cli.read_options import one_of, split_pair
from treerules.data.files.options import ReadOptions
from treerules.model.costs import Costs, class_position
from treerules.model.errors import TreeRulesError
from treerules.model.rules import RuleModel
from treerules.model.schema import Outcome
from treerules.model.values import as_boolean, as_number, fold

if TYPE_CHECKING:
    from treerules.data.files.expected import Consumer
    from treerules.data.files.reader import FileTable, TableReader

_DATA_HELP = "A table: CSV, TSV, xlsx, Parquet, JSON Lines, ARFF, or - for standard input."

RulesArgument = Annotated[Path, typer.Argument(metavar="RULES", help="A rule file.")]
DataArgument = Annotated[Path, typer.Argument(metavar="DATA", help=_DATA_HELP)]
OptionalDataArgument = Annotated[Path | None, typer.Argument(metavar="DATA", help=_DATA_HELP)]
JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
ForceOption = Annotated[bool, typer.Option("--force", help="Replace the output file if it exists.")]
TargetOption = Annotated[
    str | None,
    typer.Option("--target", "-t", metavar="COLUMN", help="The column of true outcomes, if not the rules' target."),
]
WeightOption = Annotated[str | None, typer.Option("--weight", metavar="COLUMN", help="The column of row weights.")]
CostOption = Annotated[
    list[str] | None,
    typer.Option("--cost", metavar="ACTUAL:PREDICTED=COST", help="The cost of one kind of error; others cost 1."),
]


def read_data(
    path: "Path | TableReader",
    reading: ReadOptions,
    model: "RuleModel | Sequence[Consumer] | None" = None,
    *,
    target: str | None = None,
    weight: str | None = None,
    labels: Literal["required", "optional", "none"] = "required",
) -> "FileTable":
    """`read_table`, with progress and its notes printed."""
    with progress(f"Reading {path if isinstance(path, Path) else path.source.label}"):
        from treerules.data.files.reader import read_table

        table = read_table(path, reading, model, target=target, weight=weight, labels=labels)
    for text in table.notes:
        note(text)
    return table


def parse_label(text: str, classes: Sequence[Outcome], flag: str) -> Outcome:
    """The class that `text` names on the command line, where every label is text."""
    found = _find_label(text, classes)
    return classes[class_position(text, classes, flag)] if found is None else found


def parse_amount(text: str, flag: str) -> float:
    amount = as_number(text)
    if amount is None or not 0 <= amount < math.inf:
        raise TreeRulesError(f"{flag} needs a number of 0 or more, not {text!r}.")
    return amount


def parse_costs(texts: Sequence[str] | None, classes: Sequence[Outcome]) -> Costs | None:
    """`{(actual, predicted): cost}` from the values of --cost."""
    costs = {}
    for text in texts or ():
        pair, amount = split_pair("--cost", text, "ACTUAL:PREDICTED=COST")
        # A label may hold a colon itself.
        splits = [(pair[:at], pair[at + 1 :]) for at, character in enumerate(pair) if character == ":"]
        if not splits:
            raise TreeRulesError(f"--cost takes ACTUAL:PREDICTED=COST, not {text!r}.")
        actual, predicted = max(splits, key=lambda sides: sum(_find_label(s, classes) is not None for s in sides))
        key = parse_label(actual, classes, "--cost"), parse_label(predicted, classes, "--cost")
        costs[key] = parse_amount(amount, "--cost")
    return costs or None


def parse_share(flag: str, text: str | None) -> float | None:
    if text is None:
        return None
    number = text.strip().removesuffix("%")
    with suppress(ValueError):
        if 0 < (share := float(number + "e-2" * (number != text.strip()))) <= 1:
            return share
    raise TreeRulesError(f"{flag} must be a share above 0 and up to 100%, such as 10% or 0.1, not {text!r}.")


def parse_monotone(texts: Sequence[str] | None) -> dict[str, str | int] | None:
    """`none` asks for none, whatever a rule file records."""
    if list(texts or ()) == ["none"]:
        return {}
    pairs = [split_pair("--monotone", text, "INPUT=increasing or INPUT=decreasing") for text in texts or ()]
    return {name: one_of("--monotone", way, ("increasing", "decreasing")) for name, way in pairs} or None


def refuse_to_replace(path: Path | None, force: bool, spare: Sequence[Path | None] = ()) -> None:
    """Stop before the work starts if its result could not be saved. Not even `force` replaces a file in `spare`."""
    if path is None:
        return
    if path.exists() and any(other is not None and other.exists() and path.samefile(other) for other in spare):
        raise TreeRulesError(f"{path} is an input of this command, and would be lost. Name another file.")
    if path.is_dir():
        raise TreeRulesError(f"{path} is a folder; name a file.")
    if path.exists() and not force:
        raise TreeRulesError(f"{path} exists. Add --force to replace it.")
    if not path.parent.is_dir():
        raise TreeRulesError(f"The folder {path.parent} does not exist.")


def _find_label(text: str, classes: Sequence[Outcome]) -> Outcome | None:
    if text in classes:
        return text
    for label in classes:
        if isinstance(label, str):
            if fold(label) == fold(text):
                return label
        elif label == (as_boolean(text) if isinstance(label, bool) else as_number(text)):
            return label
    return None
