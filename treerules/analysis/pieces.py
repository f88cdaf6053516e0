"""A table in memory, a lazy frame or a file, as pieces of typed rows that are summed one at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self, TypeVar

from treerules.analysis.judging import Terms, find_column
from treerules.data.adapters import MemoryTable, is_lazy, open_table
from treerules.data.columns import Column, take_rows
from treerules.data.frames import UnknownValues, add_unknown, find_columns, read_columns, warn_of_unknown
from treerules.data.labels import refuse_misaligned
from treerules.data.lazy.partitions import open_lazy, rows_at
from treerules.data.roles import Amounts
from treerules.model.rules import RuleModel

if TYPE_CHECKING:
    from treerules.data.files.reader import TableReader


class _Addable(Protocol):
    def __add__(self, other: Self, /) -> Self: ...


Sums = TypeVar("Sums", bound=_Addable)


class Cases(NamedTuple):
    """The rows that count, with the used inputs as `columns`. They are those `kept` of `table` and its labels `y`."""

    columns: dict[str, Column]
    weighting: Amounts
    n_rows: int
    kept: Any
    table: MemoryTable
    y: Any

    @classmethod
    def of(cls, columns: dict[str, Column], weighting: Amounts, table: MemoryTable, y: Any = None) -> "Cases":
        if isinstance(kept := weighting.kept, slice):
            return cls(columns, weighting, table.n_rows, kept, table, y)
        return cls(take_rows(columns, kept), weighting.take(kept), len(kept), kept, table, y)


def read_cases(
    model: RuleModel, X: Any, y: Any, terms: Terms, unknown: UnknownValues | None, *, whole: bool = False
) -> Cases:
    """Of a table in memory. `unknown` is as in `read_columns`, and `whole` as in `Terms.read`."""
    refuse_misaligned(X, y)
    weighting = terms.read(X, whole=whole)
    return Cases.of(read_columns(X, model, unknown), weighting, open_table(X), y)


def column_names(X: Any) -> list[str]:
    return open_lazy(X).names if is_lazy(X) else open_table(X).names


def sum_pieces(
    summing: Callable[[Cases], Sums],
    zero: Sums,
    model: RuleModel,
    X: Any,
    y: Any,
    terms: Terms,
    unknown: UnknownValues | None = None,
    others: Sequence[str] = (),
) -> Sums:
    """A lazy frame is summed where its rows are. `others` name further columns that `summing` needs of it."""
    if not is_lazy(X):
        return summing(read_cases(model, X, y, terms, unknown, whole=True))
    frame, names = open_lazy(X), dict[str, Any]()
    positions = [*find_columns(frame.names, model), *map(frame.names.index, others)]
    for role, given in (("y", y), ("sample_weight", terms.sample_weight), ("count", terms.count)):
        if isinstance(given, str) and role != "y":
            given = frame.names[find_column(frame.names, given, role.removeprefix("sample_"))]
        if given is not None:
            frame, position = frame.locate(given, role)
            names[role] = frame.names[position]
            positions.append(position)
    work = partial(_sum_partition, summing, zero, model, names.pop("y", None), Terms(**names))
    parts = frame.map_partitions(list(dict.fromkeys(positions)) or [0], work)  # some column must count the rows
    found: UnknownValues = {} if unknown is None else unknown
    for _, strangers in parts:
        add_unknown(found, strangers)
    if unknown is None:
        warn_of_unknown(found)
    return sum((sums for sums, _ in parts), zero)


def file_pieces(
    file: "TableReader", terms: Terms, unknown: UnknownValues, others: Sequence[int] = ()
) -> Iterator[Cases]:
    """Batch by batch, so the file need not fit in memory. `others` are the positions of further columns."""
    roles = {"weight": terms.sample_weight, "count": terms.count}
    names = file.layout.columns.names
    positions = list({find_column(names, name, role) for role, name in roles.items() if name is not None})
    others = [at for at in others if at not in positions]
    for cells, columns in file.typed_batches(unknown):
        raws = [file.read(cells, at, replace(file.layout.expected[at], form="number")) for at in positions]
        raws += [file.read(cells, at) for at in others]
        table = MemoryTable([names[at] for at in positions + others], len(cells), raws.__getitem__)
        with file.decoder.locating(cells):
            weighting = terms.read(table, whole=False)
        yield Cases.of(columns, weighting, table)


def _sum_partition(
    summing: Callable[[Cases], Sums],
    total: Sums,
    model: RuleModel,
    y: str | None,
    terms: Terms,
    _number: int,
    tables: Iterable[Any],
) -> tuple[Sums, UnknownValues]:
    unknown: UnknownValues = {}
    for rows in tables:
        # As in learning from the frame, a row of weight 0 is not read.
        kept = Terms(terms.sample_weight).read(rows, whole=False).kept
        if (table := open_table(rows if isinstance(kept, slice) else rows_at(rows, kept))).n_rows:
            labels = None if y is None else table.column(table.names.index(y))
            total = total + summing(read_cases(model, table, labels, terms, unknown))
    return total, unknown
