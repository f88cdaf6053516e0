"""The fields of a column of records, as a table of their own."""

from collections.abc import Sequence
from typing import Any

from treerules.data.adapters import MemoryTable, open_table
from treerules.data.raw import RawColumn, from_objects
from treerules.model.errors import DataError
from treerules.model.fields import find_fields, named_fields, path_root, record_fields
from treerules.model.values import plain


def find_roots(wanted: Sequence[str], names: Sequence[str]) -> list[int]:
    """Per wanted name, the column that has that name, or else the one that its path leads into."""
    present = set(names)
    return find_fields([name if name in present else path_root(name, present) for name in wanted], names)


def follow_path(table: MemoryTable, position: int, path: str) -> tuple[MemoryTable, int]:
    """The table and the column at the end of `path`, which starts at this column."""
    while (root := table.names[position]) != path:
        array = table.arrow(position)
        if array is None or not str(array.type).startswith("struct"):
            column = _in_objects(table.column(position), root, path)
            return MemoryTable([path], table.n_rows, [column].__getitem__), 0
        import pyarrow as pa

        table = open_table(pa.table({root: array}).flatten())  # names each field by its path
        (position,) = find_roots([path], table.names)
    return table, position


def _in_objects(column: RawColumn, root: str, path: str) -> RawColumn:
    """As in a struct column, a key that only some of the records have is missing in the others."""
    coded = column.coded()
    key, values = path[len(root) + 1 :], list[Any]()
    absence, found = None, False
    for record in coded.values:
        value = None
        if type(record) is dict and key in record:
            value, found = record[key], True
        elif plain(record) is not None:
            try:
                value, found = record_fields({root: record}, [path])[path], True
            except DataError as error:
                if named_fields(record) is None:
                    raise
                absence = error
        values.append(value)
    if absence and not found:
        raise absence
    return from_objects([*values, None]).take(coded.codes)  # the code of a blank picks the last
