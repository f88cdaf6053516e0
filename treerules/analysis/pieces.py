"""A table in memory, a lazy frame or a file, as pieces of typed rows that are summed one at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from treerules.analysis.judging import RowWeights, Terms, find_column
from treerules.data.adapters import MemoryTable, is_lazy, open_table
from treerules.data.columns import Column
from treerules.data.frames import UnknownValues, add_unknown, find_columns, read_columns
from treerules.data.lazy.partitions import open_lazy
from treerules.model.errors import DataError
from treerules.model.rules import RuleModel

if TYPE_CHECKING:
    from treerules.data.files.reader import TableReader

Sums = TypeVar("Sums")


class Piece(NamedTuple):
    """`columns` are the used inputs. `table` has the other columns that were asked for."""

    columns: dict[str, Column]
    weighting: RowWeights
    table: MemoryTable


def column_names(X: Any) -> list[str]:
    return open_lazy(X).names if is_lazy(X) else open_table(X).names


def sum_pieces(
    summing: Callable[[Iterable[Piece]], Sums],
    model: RuleModel,
    X: Any,
    terms: Terms,
    unknown: UnknownValues,
    others: Sequence[str] = (),
) -> list[Sums]:
    """The sums of each partition. Unknown categories are counted in `unknown`. `others` are exact column names."""
    if not is_lazy(X):
        return [summing([Piece(read_columns(X, model, unknown), terms.read(X), open_table(X))])]
    frame = open_lazy(X)
    positions = [*find_columns(frame.names, model), *map(frame.names.index, others)]
    for role, name in (("weight", terms.sample_weight), ("count", terms.count)):
        if not isinstance(name, str | None):
            raise DataError(f"With a lazy or distributed table, the {role}s are given as the name of a column.")
        positions += [] if name is None else [find_column(frame.names, name, role)]
    positions = list(dict.fromkeys(positions)) or [0]  # some column must tell the number of rows
    parts = frame.map_partitions(positions, partial(_sum_partition, summing, model, terms))
    for _, strangers in parts:
        add_unknown(unknown, strangers)
    return [sums for sums, _ in parts]


def file_pieces(
    file: "TableReader", terms: Terms, unknown: UnknownValues, others: Sequence[int] = ()
) -> Iterator[Piece]:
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
        yield Piece(columns, weighting, table)


def _sum_partition(
    summing: Callable[[Iterable[Piece]], Sums], model: RuleModel, terms: Terms, _number: int, tables: Iterable[Any]
) -> tuple[Sums, UnknownValues]:
    unknown: UnknownValues = {}
    filled = (table for table in map(open_table, tables) if table.n_rows)
    pieces = (Piece(read_columns(table, model, unknown), terms.read(table, whole=False), table) for table in filled)
    return summing(pieces), unknown
