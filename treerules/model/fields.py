"""Finding the used inputs among the keys of a record, or the columns of a table."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from typing import Any

from treerules.model.errors import DataError, did_you_mean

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
    if isinstance(record, Mapping) or _has_keys(kind):
        keys = list(record.keys())  # a pandas row would iterate over its values
        spelt = [str(key) for key in keys]
        return {name: record[keys[at]] for name, at in zip(names, find_fields(names, spelt), strict=True)}
    found = {}
    for name in names:
        found[name] = value = getattr(record, name, _ABSENT)
        if value is _ABSENT:
            raise absent_input(name, [key for key in dir(record) if not key.startswith("_")])
    return found


def _has_keys(kind: type) -> bool:
    return hasattr(kind, "__getitem__") and callable(getattr(kind, "keys", None))
