"""A file's cells as it holds them, before any is given a meaning."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from types import MappingProxyType
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from treerules.model.errors import DataError
from treerules.model.values import EXACT_INTEGERS

BATCH_ROWS = 65_536
BLOCK_CHARACTERS = 1 << 23
LOCAL_CURRENCY = "local currency"  # in place of a sign that a workbook does not state
_ENCODE_JSON = json.JSONEncoder(ensure_ascii=False, default=str).encode


class Percentage(float):
    """A workbook's number that is shown in per cent."""


class PercentagePoints(Percentage):
    """One whose format only adds the sign, so that 12 is shown as 12%."""


@dataclass(frozen=True)
class Cells:
    """Some rows of a file. `records` holds each row's position among all of its data rows.

    A column that mixes kinds of value is text in `columns`; `originals` keeps its values, by column
    position, so that they can be written out again unchanged.
    """

    columns: Sequence[pa.ChunkedArray]
    records: NDArray[np.int64]
    originals: dict[int, list[Any]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.records)

    def take(self, rows: NDArray[np.intp]) -> "Cells":
        positions = pa.array(rows)
        originals = {at: [values[row] for row in rows] for at, values in self.originals.items()}
        return Cells([column.take(positions) for column in self.columns], self.records[rows], originals)


@dataclass(frozen=True)
class Added:
    """A new column: each row's position in `values` or, without `codes`, an Arrow array of each row's value."""

    values: Sequence[Any]
    codes: NDArray[Any] | None = None

    def converted(self, convert: Callable[[Sequence[Any]], pa.Array]) -> pa.Array:
        """One item a row. `convert` gets Python values."""
        return convert(python_values(self.values)) if self.codes is None else convert(self.values).take(self.codes)


Batch = tuple[Cells, Sequence[Added]]


def join_cells(batches: Sequence[Cells]) -> Cells:
    columns = [
        pa.chunked_array([chunk for part in parts for chunk in part.chunks], parts[0].type)
        for parts in zip(*(batch.columns for batch in batches), strict=True)
    ]
    originals = {at: [value for batch in batches for value in batch.originals[at]] for at in batches[0].originals}
    return Cells(columns, np.concatenate([batch.records for batch in batches]), originals)


class Source(ABC):
    """An open file of one format. `headers` are the column names as it spells them.

    The last `n_paths` columns are the fields of nested ones, by path. They are read, but never written.
    """

    headers: Sequence[str]
    n_paths = 0
    nested: Collection[str] = ()  # the columns of objects or lists
    delimiter: str | None = None
    laid_out_by_hand = False  # whether titles, units and totals can stand around the records
    guessed_encoding: str | None = None  # a code page that nobody stated
    formulas: Collection[str] = ()  # those that stand in cells because they were never calculated
    # By column, and then by `row_number`: the currency that a number is shown in, though its cell does not hold it.
    currencies: Mapping[int, Mapping[int, str]] = MappingProxyType({})
    metadata: Mapping[bytes, bytes] | None = None
    needs_bom = False  # whether it came from a program that takes UTF-8 for a code page unless it is marked

    def __init__(self, label: str) -> None:
        self.label = label
        self.notes: list[str] = []

    @abstractmethod
    def batches(self) -> Iterator[Cells]:
        """All data rows in at least one batch, each with the same column types."""

    def row_number(self, record: int) -> int:
        """Where a user finds this data row in the file."""
        return record + 1

    def refuse_guesses(self, texts: Iterable[object]) -> None:
        """Raise an error if one of the texts could as well be spelt otherwise, in another encoding."""
        return

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def error(self, message: str, column: str | None = None) -> DataError:
        return DataError(f"{self.label}: {message}".strip(), column)

    def cell_error(self, record: int, message: str, column: str | None = None) -> DataError:
        return DataError(f"{self.label}, row {self.row_number(record)}: {message}".strip(), column)


def is_text(column: pa.ChunkedArray) -> bool:
    return column.type in (pa.string(), pa.large_string())


def python_values(column: pa.ChunkedArray) -> list[Any]:
    """Python's times stop at microseconds, so those with nanoseconds come as text."""
    return list(column.cast(_without_nanoseconds(column.type)).to_pylist())


def _without_nanoseconds(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_struct(kind):
        return pa.struct([each.with_type(_without_nanoseconds(each.type)) for each in kind])
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.large_list(_without_nanoseconds(kind.value_type))
    return pa.string() if kind == pa.time64("ns") else kind


def kinds_of(values: Sequence[Any]) -> set[type]:
    """The Python types among the values. An integer that float64 would round counts as `object`."""
    kinds = set(map(type, values)) - {type(None)}
    if int in kinds and any(type(value) is int and abs(value) > EXACT_INTEGERS for value in values):
        kinds.add(object)
    return kinds


def arrow_type(kinds: set[type]) -> pa.DataType | None:
    """The type that holds values of all these kinds, if one does."""
    return _ARROW_TYPES.get(frozenset(kinds))


def cells_from_values(columns: Sequence[list[Any]], kinds: Sequence[set[type]], first_record: int) -> Cells:
    """Cells from columns of Python values, where `kinds` holds each column's types over the whole file."""
    arrays, originals = [], {}
    for position, (values, own) in enumerate(zip(columns, kinds, strict=True)):
        common = arrow_type(own)
        if common is None:
            originals[position] = values
            values = [None if value is None else cell_text(value) for value in values]
        elif own == {date, datetime}:
            values = [datetime.combine(value, time()) if type(value) is date else value for value in values]
        arrays.append(pa.chunked_array([pa.array(values, common or pa.string())]))
    return Cells(arrays, np.arange(first_record, first_record + len(columns[0])), originals)


def cell_text(value: object) -> str:
    """A value as a CSV file would hold it."""
    if isinstance(value, bool | list | dict):
        return _ENCODE_JSON(value)
    if isinstance(value, Percentage):
        return f"{Decimal(repr(value)).scaleb(0 if isinstance(value, PercentagePoints) else 2).normalize():f}%"
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return value.isoformat() if isinstance(value, date) else value.hex() if isinstance(value, bytes) else str(value)


_ARROW_TYPES = {
    frozenset(kinds): arrow_type
    for kinds, arrow_type in [
        ((), pa.string()),
        ((str,), pa.string()),
        ((bool,), pa.bool_()),
        ((int,), pa.int64()),
        ((float,), pa.float64()),
        ((int, float), pa.float64()),
        ((time,), pa.time64("us")),
        ((timedelta,), pa.duration("us")),
        ((date,), pa.date32()),
        ((datetime,), pa.timestamp("us")),
        ((date, datetime), pa.timestamp("us")),
    ]
}
