"""Labels: the true outcome of each row."""

import re
import sys
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.data.adapters import library, open_column
from treerules.data.convert import CellError, typed_column
from treerules.data.raw import Coded, Numbers, RawColumn
from treerules.model.errors import DataError
from treerules.model.schema import Input, InputType, Outcome
from treerules.model.values import ValueReader, as_boolean, as_number, plain, shown

MAX_CLASSES = 1_000
MOST_NUMBERED_CLASSES = 30  # a target with more whole numbers than this is taken for a quantity
_INTEGER = re.compile(r"\s*[+-]?\d{1,99}\s*")
Labels = tuple[NDArray[np.int32], tuple[Outcome, ...]]


def open_labels(y: Any, n_rows: int | None = None) -> RawColumn:
    if y is None:
        raise DataError("This requires y to be passed, but the target y is None.")
    raw = open_column(y, "y")
    if n_rows is not None and len(raw) != n_rows:
        raise DataError(f"The table has {n_rows:,} rows, but there are {len(raw):,} labels.")
    return raw


def refuse_misaligned(X: Any, y: Any = None, **others: Any) -> None:
    """Rows are paired by position, as in scikit-learn, though pandas has taught its users to count on the index.

    Where the two ways differ, either can be meant: one side may have been sorted, or had its index reset.
    """
    for name, column in {"y": y, **others}.items() if library(X) == "pandas" else ():
        if library(column) != "pandas" or not hasattr(column, "iloc") or X.index.equals(column.index):
            continue
        if len(X) == len(column) and X.index.isin(column.index).all() and column.index.isin(X.index).all():
            raise DataError(
                f"X and {name} have the same index in different orders, so it is unclear which values go together. "
                f"Pass {name}.loc[X.index] to pair them by index, or {name}.to_numpy() to pair them by position."
            )


def learn_labels(raw: RawColumn) -> Labels:
    """Each row's position among the classes, and the classes, sorted."""
    coded, labels = _present_labels(raw)
    kinds = {type(label) for label in labels.values()}
    if kinds == {int, float}:
        labels = {position: float(label) for position, label in labels.items()}
    elif len(kinds) > 1:
        examples = " and ".join(map(shown, {type(label): label for label in labels.values()}.values()))
        raise DataError(f"The labels must be all text, all numbers or all booleans, but there are {examples}.")
    for label in labels.values():
        if isinstance(label, float) and not label.is_integer():
            raise _continuous(label)
    return _encode(coded, labels, tuple(sorted(set(labels.values()))))


def is_quantity(raw: RawColumn) -> bool:
    """Whether a target holds fractions, or more whole numbers than are likely to be classes."""
    if isinstance(raw, Numbers):
        values = np.unique(raw.values).tolist() if raw.floats() is not None else []  # else too long for quantities
    else:
        coded = raw.coded()
        values = [plain(coded.values[position]) for position in np.flatnonzero(coded.counts()).tolist()]
    values = [value for value in values if value is not None and value == value]
    if not all(type(value) in (int, float, Decimal) for value in values):
        return False
    return len(values) > MOST_NUMBERED_CLASSES or any(abs(value) < 2**53 and value % 1 for value in values)


def read_numbers(raw: RawColumn, problem: str, *, blanks: bool = False) -> NDArray[np.float64]:
    """The values of a numeric target, finite unless `blanks` are allowed. `problem` begins the error."""
    numbers = typed_column(raw, Input("y", InputType.NUMBER)).values
    if not (blanks or (finite := np.isfinite(numbers)).all()):
        reason = f"{problem} or infinite, as in {int((~finite).sum()):,} or more rows. Leave those out."
        raise CellError(reason, None, int(finite.argmin()))
    return numbers


def learn_numbers(raw: RawColumn) -> tuple[NDArray[np.float64], Labels]:
    """A numeric target, and each row's quartile as its label."""
    numbers = read_numbers(raw, "The target is blank (NaN)")
    ranked = np.sort(numbers)
    cuts = np.unique(ranked[np.arange(1, 4) * (len(ranked) - 1) // 4])
    cuts = cuts[cuts < ranked[-1]] if cuts[0] < ranked[-1] else ranked[ranked < ranked[-1]][-1:]
    labels = sum((numbers > cut for cut in cuts), np.zeros(len(numbers), np.int32))
    return numbers, (labels, tuple(range(len(cuts) + 1)))


def read_labels(y: Any, outcomes: Sequence[Outcome], n_rows: int | None = None) -> Labels:
    """Each row's position among the classes, and the classes: `outcomes`, then the labels that match none.

    Labels are read as the type of the outcomes. With `n_rows`, there must be that many.
    """
    coded, labels = _present_labels(open_labels(y, n_rows))
    matched = dict(zip(labels, match_labels(list(labels.values()), outcomes), strict=True))
    others = sorted(set(matched.values()) - set(outcomes), key=lambda label: (isinstance(label, str), label))
    return _encode(coded, matched, (*outcomes, *others))


def match_labels(labels: Sequence[Outcome], outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Each label as the outcome that it stands for or, failing that, as a value of the outcomes' type."""
    if isinstance(outcomes[0], str):
        reader = ValueReader(Input("label", InputType.CATEGORY, tuple(map(str, outcomes))))
        by_number: dict[object, Outcome] = {as_number(outcome): outcome for outcome in reversed(outcomes)}
        by_truth: dict[object, Outcome] = {as_boolean(outcome): outcome for outcome in reversed(outcomes)}
        return [
            str(reader.read(label))
            if isinstance(label, str)
            else (by_truth if isinstance(label, bool) else by_number).get(label, str(label))
            for label in labels
        ]
    read = as_boolean if isinstance(outcomes[0], bool) else _as_numeric_label
    known = {outcome: outcome for outcome in outcomes}
    typed = [label if (value := read(label)) is None else value for label in labels]
    return [known.get(label, label) for label in typed]


def _as_numeric_label(label: Outcome) -> Outcome | None:
    if isinstance(label, str) and _INTEGER.fullmatch(label):
        return int(label)
    return as_number(label) if isinstance(label, str) else int(label) if isinstance(label, bool) else label


def _continuous(example: float) -> DataError:
    return DataError(
        f"Unknown label type: the target is continuous, with values such as {example!r}, but this is about classes. "
        "Use RuleRegressor for a number, or cut it into bands first, for example with pandas.cut."
    )


def _present_labels(raw: RawColumn) -> tuple[Coded, dict[int, Outcome]]:
    """The column in coded form, and the label at each position that a row holds."""
    if isinstance(raw, Numbers) and len(raw) > MAX_CLASSES:
        refuse_too_many_classes(np.unique(raw.values[: 20 * MAX_CLASSES]).tolist())  # spares coding a huge column
    coded = raw.coded()
    counts = coded.counts()
    present = np.flatnonzero(counts).tolist()
    refuse_too_many_classes([coded.values[position] for position in present[: 20 * MAX_CLASSES]])
    values = {position: plain(coded.values[position]) for position in present}
    blanks = [position for position, value in values.items() if value is None]
    if n_blank := len(coded) - int(counts.sum()) + int(counts[blanks].sum()):
        reason = f"The label is blank (None, NaN or empty text), as in {n_blank:,} or more rows. Leave those rows out."
        raise CellError(reason, None, coded.first_row([-1, *blanks]) or 0)
    labels: dict[int, Outcome] = {}
    for position, value in values.items():
        if isinstance(value, str | bool):
            labels[position] = value
        elif isinstance(value, int | float | Decimal) and -sys.float_info.max <= value <= sys.float_info.max:
            labels[position] = int(value) if isinstance(value, int) else float(value) + 0.0
        else:
            reason = f"Unknown label type: a label must be text, a finite number or a boolean, not {shown(value)}."
            raise CellError(reason, None, coded.first_row([position]) or 0)
    return coded, labels


def refuse_too_many_classes(values: list[Any]) -> None:
    if len(values) > MAX_CLASSES and len(set(map(repr, values))) > MAX_CLASSES:
        for value in values:
            if isinstance(value, float) and value % 1 > 0:
                raise _continuous(value)
        raise DataError(
            f"The target has more than {MAX_CLASSES:,} distinct values, which is the limit on classes. "
            "If it is a quantity, use RuleRegressor; if it is an ID, choose another column."
        )


def _encode(coded: Coded, labels: dict[int, Outcome], classes: tuple[Outcome, ...]) -> Labels:
    positions = {label: position for position, label in enumerate(classes)}
    table = np.zeros(len(coded.values), np.int32)
    table[list(labels)] = [positions[label] for label in labels.values()]
    return table.take(coded.codes), classes
