"""Finding the used inputs among the keys of a record, or the columns of a table.

A name with dots is a path into nested records, unless there is a field of that very name.
"""

from collections.abc import Container, Mapping, Sequence
from dataclasses import fields, is_dataclass
from typing import Any

from treerules.model.errors import DataError, did_you_mean
from treerules.model.values import plain, shown

_ABSENT = object()
_NO_RECORDS = (type(None), str, bytes, int, float, bool, list, tuple, set)
_TABLES = ("DataFrame", "LazyFrame", "ndarray")


def absent_input(name: str, present: Any) -> DataError:
    """The error for a used input that is not among the keys or columns `present`."""
    return DataError(
        f"The rules use {name!r}, but the data has no such field. {did_you_mean(name, present)}".strip(), name
    )


def find_fields(wanted: Sequence[str], present: Sequence[str]) -> list[int]:
    """Where each wanted name stands among the keys or columns `present`. It must be there exactly once."""
    positions = {name: position for position, name in enumerate(present)}
    for name in wanted:
        if name not in positions:
            raise absent_input(name, present) from None
        if len(positions) < len(present) and present.count(name) > 1:
            raise DataError(f"The rules use {name!r}, but several columns have that name.", name) from None
    return [positions[name] for name in wanted]


def path_root(name: str, present: Container[str]) -> str:
    """The field that holds `name`: the longest start of its path that is `present`, or else the name itself."""
    root = name
    while root and root not in present:
        root = root.rpartition(".")[0]
    return root or name


def named_fields(row: Any) -> Mapping[Any, Any] | None:
    """All fields of a row that names them, so that a list of such rows is never matched by position."""
    if type(row) is dict or isinstance(row, Mapping):
        return row
    kind = type(row)
    if kind in _NO_RECORDS:
        return None
    if _has_keys(kind):
        keys = list(row.keys())
        return {key: row[key] for key in keys} if any(isinstance(key, str) for key in keys) else None
    if isinstance(row, tuple) and hasattr(kind, "asDict"):  # a Spark row
        try:
            named: dict[str, Any] = row.asDict()  # type: ignore[attr-defined]
        except TypeError:  # it was made without names
            return None
        return named
    if hasattr(kind, "__len__"):  # named tuples and SQLAlchemy's rows, which both document `_fields`
        names = getattr(row, "_fields", None)
        return dict(zip(names, row, strict=True)) if names else None
    if is_dataclass(kind):
        return {field.name: getattr(row, field.name) for field in fields(kind)}
    return {name: value for name, value in getattr(row, "__dict__", {}).items() if not name.startswith("_")} or None


def record_fields(record: Any, names: Sequence[str]) -> dict[str, Any]:
    """The named fields of a mapping, a data frame's row, or an object with attributes. All must be there."""
    kind = type(record)
    if kind in _NO_RECORDS or kind.__name__ in _TABLES:
        raise DataError(
            f"A record is a dict or an object with attributes, not a {kind.__name__}. For a table, use predict()."
        )
    return _fields(record, names, "")


def _fields(record: Any, names: Sequence[str], parent: str) -> dict[str, Any]:
    keyed = isinstance(record, Mapping) or _has_keys(type(record))
    keys = list(record.keys()) if keyed else []  # a pandas row would iterate over its values
    spelt = [parent + str(key) for key in keys]
    present = set(spelt) if keyed else _Attributes(record, parent)
    roots = [name if not keyed and "." not in name else path_root(name, present) for name in names]
    if keyed:
        values = [record[keys[at]] for at in find_fields(roots, spelt)]
    else:
        values = [getattr(record, root[len(parent) :], _ABSENT) for root in roots]
    found = {}
    for name, root, value in zip(names, roots, values, strict=True):
        # Paths keep out of private attributes, through which a rule file could read any part of the program.
        if value is _ABSENT or (not keyed and root.startswith("_", len(parent)) and (parent or name != root)):
            raise absent_input(name, [parent + key for key in dir(record) if not key.startswith("_")]) from None
        found[name] = value if name == root else _nested(value, name, root)
    return found


def _nested(value: Any, name: str, root: str) -> Any:
    if type(value) is dict and (key := name[len(root) + 1 :]) in value:
        return value[key]
    if plain(value) is None:
        return None
    if type(value) in _NO_RECORDS:
        raise no_record(name, root, value) from None
    return _fields(value, [name], root + ".")[name]


def no_record(name: str, root: str, value: object) -> DataError:
    return DataError(f"The rules use {name!r}, but {root!r} holds {shown(value)}, which has no fields.", name)


class _Attributes:
    def __init__(self, record: Any, parent: str) -> None:
        self._record, self._parent = record, parent

    def __contains__(self, path: object) -> bool:
        return hasattr(self._record, str(path)[len(self._parent) :])


def _has_keys(kind: type) -> bool:
    return hasattr(kind, "__getitem__") and callable(getattr(kind, "keys", None))
