"""Columns that are no inputs, but say how much a row counts, whom it belongs to, or when it happened."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.data.adapters import MemoryTable, open_column, open_table
from treerules.data.columns import LabelledTable
from treerules.data.convert import CellError, missing_mask, typed_column
from treerules.data.inference import infer_input
from treerules.data.labels import refuse_misaligned
from treerules.data.raw import RawColumn
from treerules.data.weights import read_weights
from treerules.model.errors import DataError, did_you_mean
from treerules.model.schema import Input, InputType
from treerules.model.values import fold, plain

_MOST_CASES = 10**15  # float64 still counts these exactly


class Role(NamedTuple):
    """`name` is the column's, if the values came with one."""

    name: str | None
    raw: RawColumn

    def title(self, otherwise: str) -> str:
        return otherwise if self.name is None else repr(self.name)


def find_role(source: MemoryTable, given: Any, option: str) -> Role | None:
    """`given` is the name of a column of `source`, or has a value for each row."""
    if given is None:
        return None
    if isinstance(given, str):
        if given not in source.names:
            hint = did_you_mean(given, source.names)
            raise DataError(f"{option} names {given!r}, which is not a column. {hint}".strip(), given)
        return Role(given, source.column(source.names.index(given)))
    raw, name = open_column(given, option), getattr(given, "name", None)
    if len(raw) != source.n_rows:
        raise DataError(f"The table has {source.n_rows:,} rows, but {option} has {len(raw):,} values.")
    return Role(name if isinstance(name, str) and name else None, raw)


def without(source: MemoryTable, *names: Any) -> MemoryTable:
    """Those of `names` that are not text name no column."""
    dropped = {name for name in names if isinstance(name, str)}
    kept = [position for position, own in enumerate(source.names) if own not in dropped]
    if len(kept) == len(source.names):
        return source
    return replace(source, names=[source.names[at] for at in kept], column=lambda at: source.column(kept[at]))


@dataclass(frozen=True)
class Amounts:
    """Per row of a caller's table: its weight, and the number of cases that it stands for. None is 1 for all."""

    weights: NDArray[np.float64] | None = None
    counts: NDArray[np.int64] | None = None
    weight_column: str | None = None
    count_column: str | None = None

    @property
    def per_row(self) -> NDArray[Any] | None:
        """What each row adds to a weighted total."""
        if self.weights is None or self.counts is None:
            return self.counts if self.weights is None else self.weights
        return self.weights * self.counts

    @property
    def kept(self) -> NDArray[np.intp] | slice:
        """The rows that count for something. Only all rows are a slice."""
        per_row = self.per_row
        return slice(None) if per_row is None or per_row.all() else np.flatnonzero(per_row)

    def take(self, rows: NDArray[Any]) -> "Amounts":
        return Amounts(*(None if own is None else own[rows] for own in (self.weights, self.counts)))

    def applied_to(self, table: LabelledTable) -> LabelledTable:
        """`table` was read with these weights, and so lacks the rows of weight 0."""
        table = replace(table, weight_column=self.weight_column, count_column=self.count_column)
        if self.counts is None:
            return table
        counts = self.counts if self.weights is None else self.counts[self.weights > 0]
        if not counts.any():
            raise DataError("No row has a count above zero, so there are no cases.")
        return replace(table, counts=counts).take(counts > 0)


def read_amounts(X: Any, y: Any, sample_weight: Any, count: Any) -> tuple[MemoryTable, Amounts]:
    """Each of `sample_weight` and `count` holds the values or names a column, which the table returned then lacks."""
    source, given = open_table(X), sample_weight
    refuse_misaligned(X, y, sample_weight=sample_weight, count=count)
    if isinstance(given, str) and (named := find_role(source, given, "sample_weight")):
        given = named.raw
    weights = read_weights(given, source.n_rows)
    counted = None if isinstance(count, int) and count == 1 else find_role(source, count, "count")
    counts = None if counted is None else read_counts(counted)
    names = _own_name(source, y, sample_weight, weights), _own_name(source, y, count, counts)
    return without(source, sample_weight, count), Amounts(weights, counts, *names)


def read_counts(role: Role) -> NDArray[np.int64]:
    name = role.name or "count"
    counts = typed_column(role.raw, Input(name, InputType.NUMBER)).values
    whole = (counts >= 0) & (counts == np.floor(counts))
    if not whole.all():
        row = int(whole.argmin())
        found = "a blank" if np.isnan(counts[row]) else f"{counts[row]:g}"
        reason = f"A count is a whole number of cases, 0 or more, but {name!r} holds {found}."
        raise CellError(f"{reason} Fractions can serve as weights.", name, row)
    if counts.sum() > _MOST_CASES:
        raise DataError(f"The counts in {name!r} add up to more than the limit of {_MOST_CASES:,} cases.", name)
    return counts.astype(np.int64)


def read_groups(raw: RawColumn) -> NDArray[np.intp]:
    """A number per row, equal for values that are equal as categories. Each blank is a group of its own."""
    coded, numbers = raw.coded(), dict[Any, int]()
    values = (fold(value) if isinstance(value, str) else value for value in map(plain, coded.values))
    groups = np.array([*(-1 if own is None else numbers.setdefault(own, len(numbers)) for own in values), -1], np.intp)
    return with_blanks_apart(groups[coded.codes])


def with_blanks_apart(codes: NDArray[Any]) -> NDArray[np.intp]:
    """Each negative code becomes a new one."""
    return np.where(codes < 0, codes.max(initial=0) + 1 + np.arange(len(codes)), codes)


def read_times(role: Role) -> NDArray[Any]:
    """Values that rise with time."""
    name = role.name or "time"
    item = infer_input(name, role.raw).input
    if item.type not in (InputType.NUMBER, InputType.DATE, InputType.DATETIME, InputType.TIME, InputType.ORDERED):
        raise DataError(f"To order the rows in time, {name!r} must hold dates, numbers or ordered categories.", name)
    column = typed_column(role.raw, item)
    if (blank := missing_mask(column)).any():
        raise CellError(f"Column {name!r} is blank here, so the row has no place in time.", name, int(blank.argmax()))
    return column.values


def _own_name(source: MemoryTable, y: Any, given: Any, values: NDArray[Any] | None) -> str | None:
    """A series keeps its name through arithmetic, so the name of the labels or of a different input is not its own."""
    name = given if isinstance(given, str) else getattr(given, "name", None)
    if not isinstance(name, str) or not name or values is None or name == getattr(y, "name", None):
        return None
    if name in source.names and not isinstance(given, str):
        try:
            column = read_weights(source.column(source.names.index(name)), source.n_rows)
        except DataError:
            return None
        return name if column is not None and np.array_equal(column, values) else None
    return name
