"""A raw column as the values of an input.

Learning and the table engine both read through `typed_column`. Its shortcuts only take columns that are
wholly valid; all else goes, one distinct value at a time, through the `ValueReader` that reads single records.
"""

from collections import Counter
from datetime import UTC, date, datetime, timedelta
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.data.bulk_text import parse_in_bulk
from treerules.data.columns import MISSING_CODE, MISSING_TIME, Column
from treerules.data.raw import Coded, Moments, Numbers, RawColumn
from treerules.model.errors import DataError
from treerules.model.schema import Input, InputType, Value
from treerules.model.values import ValueReader, fold

_EPOCH = datetime(1970, 1, 1)
_FIRST_MOMENT, _LAST_MOMENT = np.datetime64(datetime.min), np.datetime64(datetime.max)


class CellError(DataError):
    """A value that cannot be used. `row` counts from 0, and `reason` is the message without the row."""

    def __init__(self, reason: str, field: str | None, row: int) -> None:
        super().__init__(f"Row {row + 1:,}: {reason}", field)
        self.reason = reason
        self.row = row

    def __reduce__(self) -> tuple[Any, ...]:
        return CellError, (self.reason, self.field, self.row)


def typed_column(raw: RawColumn, item: Input, unknown: Counter[Value] | None = None) -> Column:
    """The column as `item` reads it. The rows of each category that it does not list are added to `unknown`."""
    column = _in_one_step(raw, item)
    if column is None:
        coded = raw.coded()
        column = _in_bulk(coded, item) or Column(item, _value_by_value(coded, item, unknown))
    if item.required and (missing := missing_mask(column)).any():
        raise CellError(f"Input {item.name!r} is required, but its value is missing.", item.name, int(missing.argmax()))
    return column


def missing_mask(column: Column) -> NDArray[np.bool_]:
    numeric = column.input.type is InputType.NUMBER
    mask: NDArray[np.bool_] = np.isnan(column.values) if numeric else column.values == _missing(column.input)
    return mask


def stored(value: Value) -> float | int:
    """A number, boolean, date or time as a `Column` holds it."""
    if isinstance(value, datetime):
        return (value - (_EPOCH.replace(tzinfo=UTC) if value.tzinfo else _EPOCH)) // timedelta(microseconds=1)
    if isinstance(value, date):
        return (value - _EPOCH.date()).days
    assert not isinstance(value, str)
    return value


def _missing(item: Input) -> float | int:
    if item.type is InputType.NUMBER:
        return np.nan
    return MISSING_TIME if item.type in (InputType.DATE, InputType.DATETIME) else MISSING_CODE


def _in_one_step(raw: RawColumn, item: Input) -> Column | None:
    if isinstance(raw, Numbers) and item.type is InputType.NUMBER:
        floats = raw.floats()
        narrow = raw.values.dtype.type if raw.values.dtype.kind == "f" and raw.values.itemsize < 8 else None
        return None if floats is None else Column(item, _without_markers(floats, item, float), narrow)
    if isinstance(raw, Moments) and item.type in (InputType.DATE, InputType.DATETIME):
        if ((raw.values < _FIRST_MOMENT) | (raw.values > _LAST_MOMENT)).any():
            return None
        if item.type is InputType.DATE:
            days = (raw.values if raw.local is None else raw.local).astype("datetime64[D]")
            return Column(item, _without_markers(days.view(np.int64), item, date))
        aware = raw.local is not None
        if item.aware in (None, aware) and all(
            (marker.tzinfo is not None) == aware for marker in item.missing_markers if isinstance(marker, datetime)
        ):
            return Column(item, _without_markers(raw.values.view(np.int64), item, datetime))
    return None


def _in_bulk(raw: Coded, item: Input) -> Column | None:
    # Parsed text could itself be a marker, unless every text marker is a word such as "?".
    if any(isinstance(marker, str) and any(map(str.isdigit, fold(marker))) for marker in item.missing_markers):
        return None
    parsed = parse_in_bulk(raw, item)
    if parsed is None or (item.type is InputType.DATETIME and datetime in map(type, item.missing_markers)):
        return None
    positions, values = parsed
    table = np.full(len(raw.values) + 1, _missing(item))
    table[positions] = _without_markers(values, item, float) if item.type is InputType.NUMBER else values
    others = np.ones(len(table), np.bool_)
    others[positions] = others[MISSING_CODE] = False
    rest = np.where(others, np.cumsum(others) - 1, MISSING_CODE).take(raw.codes)
    slowly = _value_by_value(Coded(rest, [raw.values[position] for position in np.flatnonzero(others)]), item, None)
    return Column(item, np.where(rest == MISSING_CODE, table.take(raw.codes), slowly))


def _without_markers(values: NDArray[Any], item: Input, kind: type) -> NDArray[Any]:
    if not item.missing_markers:
        return values
    markers = [stored(marker) for marker in item.missing_markers if type(marker) is kind]
    return np.where(np.isin(values, markers), _missing(item), values)


def _value_by_value(raw: Coded, item: Input, unknown: Counter[Value] | None) -> NDArray[Any]:
    listed = item.type in (InputType.CATEGORY, InputType.ORDERED)
    positions = item.positions
    if listed and (codes := _plain_text_codes(raw.values, item, positions)) is not None:
        return _look_up(codes, raw.codes, item)

    reader, missing = ValueReader(item), _missing(item)
    table: list[Any] = [missing] * len(raw.values)
    unlisted: dict[int, Value] = {}
    counts = raw.counts().tolist()
    # A value is read only if a row holds it: an unused category of the dtype must not raise an error.
    for position in (position for position, count in enumerate(counts) if count):
        try:
            value = reader.read(raw.values[position])
        except DataError as error:
            raise CellError(str(error), item.name, raw.first_row([position]) or 0) from None
        if value is not None:
            table[position] = positions.get(value, len(positions)) if listed else stored(value)
            if listed and reader.is_unknown(value):
                unlisted[position] = value
    if unknown is not None:
        for position, value in unlisted.items():
            unknown[value] += counts[position]
    return _look_up(table, raw.codes, item)


def _plain_text_codes(values: list[Any], item: Input, positions: dict[Value, int]) -> list[int] | None:
    """None if some value is no text, is another spelling of a category, or must be reported as unknown."""
    if item.missing_markers or not all(type(value) is str for value in chain(values, item.categories)):
        return None
    codes: list[Any] = [positions.get(value) if value.strip() else MISSING_CODE for value in values]
    if None not in codes:
        return codes
    unlisted = (fold(value) for value, code in zip(values, codes, strict=True) if code is None)
    if item.open and (not positions or {fold(str(known)) for known in positions}.isdisjoint(unlisted)):
        return [len(positions) if code is None else code for code in codes]
    return None


def _look_up(table: list[Any], codes: NDArray[Any], item: Input) -> NDArray[Any]:
    if item.type is InputType.NUMBER:
        dtype: type = np.float64
    elif item.type in (InputType.DATE, InputType.DATETIME):
        dtype = np.int64
    elif table == list(range(len(table))) and len(item.categories) < 2 ** (8 * codes.itemsize - 1) - 1:
        return codes
    else:
        dtype = np.int8 if len(item.categories) < 127 else np.int32
    if dtype is np.int8 and codes.itemsize == 1 and len(table) <= 128:  # several times quicker than take()
        translation = np.array(table, np.int8).tobytes().ljust(256, b"\xff")
        return np.frombuffer(codes.tobytes().translate(translation), np.int8)
    return np.array([*table, _missing(item)], dtype).take(codes)  # MISSING_CODE picks the last entry
