"""A raw column as the values of an input.

Learning and the table engine both read through `typed_column`. Its shortcuts only take columns that are
wholly valid; all else goes, one distinct value at a time, through the `ValueReader` that reads single records.
"""

from collections import Counter
from datetime import UTC, date, datetime, time, timedelta
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.data.bulk_text import parse_in_bulk
from treerules.data.columns import MISSING_CODE, MISSING_TIME, Column
from treerules.data.folding import fold_all
from treerules.data.raw import Coded, Moments, Numbers, RawColumn
from treerules.model.errors import DataError
from treerules.model.schema import Input, InputType, Value
from treerules.model.values import ValueReader, fold

MOST_UNKNOWN = 100_000  # distinct unknown categories that are counted for one input
TIME_TYPES = (InputType.DATE, InputType.DATETIME, InputType.TIME)
DAY = 86_400_000_000  # in microseconds
_NUMBER, _FLOAT64 = InputType.NUMBER, np.dtype(np.float64)
_EPOCH = datetime(1970, 1, 1)
_FIRST_TICK, _LAST_TICK = np.array([datetime.min, datetime.max], "datetime64[us]").view(np.int64).tolist()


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
    if type(raw) is Numbers and item.type is _NUMBER and raw.values.dtype == _FLOAT64 and not item.missing_markers:
        return _checked(Column(item, raw.values))  # the usual case, whose cost counts on a small table
    if item.type is InputType.TEXT:
        return _checked(_text_by_value(raw.coded(), item))
    column = _in_one_step(raw, item)
    if column is None:
        coded = raw.coded()
        column = _in_bulk(coded, item) or _value_by_value(coded, item, unknown)
    return _checked(column)


def text_column(texts: Any, item: Input) -> Column:
    """`typed_column` for an Arrow array of strings and a `text` input, whose values may all differ."""
    if item.missing_markers:
        coded = texts.dictionary_encode()
        return typed_column(
            Coded(np.asarray(coded.indices.fill_null(MISSING_CODE)), coded.dictionary.to_pylist()), item
        )
    return _checked(coded_texts(fold_all(texts), item))


def _checked(column: Column) -> Column:
    item = column.input
    if item.valid:
        outside = (column.values < stored(item.valid[0])) | (column.values > stored(item.valid[1]))
        if outside.any() and (outside := outside & ~missing_mask(column)).any():
            row = int(outside.argmax())
            try:
                ValueReader(item).read(python_values(column.take(slice(row, row + 1)))[0])
            except DataError as error:
                raise CellError(str(error), item.name, row) from None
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
    if isinstance(value, time):
        return stored(datetime.combine(_EPOCH, value))
    assert not isinstance(value, str)
    return value


def stored_moment(item: Input, number: int) -> date | time:
    """The date, datetime or time that a `Column` of this input holds as `number`: the inverse of `stored`."""
    if item.type is InputType.DATE:
        return _EPOCH.date() + timedelta(days=number)
    moment = _EPOCH + timedelta(microseconds=number)
    return moment.time() if item.type is InputType.TIME else moment.replace(tzinfo=UTC if item.aware else None)


def python_values(column: Column) -> list[Any]:
    """The typed value of each row, or None. Text comes back folded."""
    item, values = column.input, column.values
    found: list[Any]
    if item.type is InputType.TEXT:
        found = column.texts.to_pylist()
    elif item.type is InputType.NUMBER:
        found = values.tolist()
    elif item.type is InputType.DATE:
        found = values.view("datetime64[D]").tolist()
    elif item.type is InputType.TIME:
        found = [moment and moment.time() for moment in values.view("datetime64[us]").tolist()]
    elif item.type is InputType.DATETIME:
        zoned = np.broadcast_to(bool(item.aware) if column.zoned is None else column.zoned, len(values)).tolist()
        moments = zip(values.view("datetime64[us]").tolist(), zoned, strict=True)
        found = [moment.replace(tzinfo=UTC) if moment and aware else moment for moment, aware in moments]
    else:
        codes, listed = column.unlisted or (
            values,
            (False, True) if item.type is InputType.BOOLEAN else item.categories,
        )
        found = [listed[code] if code >= 0 else None for code in codes.tolist()]
    for row in np.flatnonzero(missing_mask(column)).tolist():
        found[row] = None
    return found


def _text_by_value(raw: Coded, item: Input) -> Column:
    import pyarrow as pa

    values = raw.values
    if item.missing_markers or not set(map(type, values)) <= {str, type(None)}:
        values = _read_each(raw, item, raw.counts().tolist())
    try:
        texts = fold_all(pa.array(values, pa.large_string()))
    except UnicodeError:  # half of a surrogate pair, which Arrow cannot hold
        texts = fold_all(pa.array([value and value.encode(errors="replace").decode() for value in values]))
    return coded_texts(texts.take(pa.array(raw.codes, mask=raw.codes < 0)), item)


def coded_texts(texts: Any, item: Input) -> Column:
    """The column of an Arrow array of folded texts."""
    import pyarrow as pa
    import pyarrow.compute as pc

    literals = pa.array([fold(str(literal)) for literal in item.categories], texts.type)
    if len(literals):
        codes = np.array(pc.index_in(texts, literals).fill_null(len(literals)))
    else:
        codes = np.zeros(len(texts), np.int8)
    if texts.null_count:
        codes[np.asarray(texts.is_null())] = MISSING_CODE
    return Column(item, codes, texts=texts)


def _missing(item: Input) -> float | int:
    if item.type is InputType.NUMBER:
        return np.nan
    return MISSING_TIME if item.type in TIME_TYPES else MISSING_CODE


def _in_one_step(raw: RawColumn, item: Input) -> Column | None:
    if isinstance(raw, Numbers) and item.type is InputType.NUMBER:
        floats = raw.floats()
        return None if floats is None else Column(item, _without_markers(floats, item, float))
    if isinstance(raw, Moments) and item.type is InputType.TIME:
        clock = (raw.values if raw.local is None else raw.local).view(np.int64)
        return Column(item, _without_markers(np.where(clock == MISSING_TIME, clock, clock % DAY), item, time))
    if isinstance(raw, Moments) and item.type in (InputType.DATE, InputType.DATETIME):
        ticks = raw.values.view(np.int64)
        blanks = ticks.min(initial=0) < _FIRST_TICK
        if ticks.max(initial=0) > _LAST_TICK or (blanks and (ticks[ticks < _FIRST_TICK] != MISSING_TIME).any()):
            return None
        if item.type is InputType.DATE:
            days = (ticks if raw.local is None else raw.local.view(np.int64)) // DAY
            if blanks:
                days[ticks == MISSING_TIME] = MISSING_TIME
            return Column(item, _without_markers(days, item, date))
        aware = raw.local is not None
        if item.aware in (None, aware) and all(
            (marker.tzinfo is not None) == aware for marker in item.missing_markers if isinstance(marker, datetime)
        ):
            zoned = np.broadcast_to(True, len(raw)) if aware and item.aware is None else None
            return Column(item, _without_markers(raw.values.view(np.int64), item, datetime), zoned=zoned)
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
    return Column(item, np.where(rest == MISSING_CODE, table.take(raw.codes), slowly.values), zoned=slowly.zoned)


def _without_markers(values: NDArray[Any], item: Input, kind: type) -> NDArray[Any]:
    if not item.missing_markers:
        return values
    markers = [stored(marker) for marker in item.missing_markers if type(marker) is kind]
    return np.where(np.isin(values, markers), _missing(item), values)


def _value_by_value(raw: Coded, item: Input, unknown: Counter[Value] | None) -> Column:
    listed = item.type in (InputType.CATEGORY, InputType.ORDERED)
    positions = item.positions
    values = raw.values
    if listed and _are_the_categories(raw, item):
        return Column(item, raw.codes)
    table = _plain_text_codes(values, item, positions) if listed else None
    if table is None:
        counts, missing = raw.counts().tolist(), _missing(item)
        values = _read_each(raw, item, counts)
        if not listed:
            table = [missing if value is None else stored(value) for value in values]
            zoned = None
            if item.type is InputType.DATETIME and item.aware is None:
                zoned = np.array([bool(value and value.tzinfo) for value in (*values, None)]).take(raw.codes)
            return Column(item, _look_up(table, raw.codes, item), zoned=zoned)
        table = [missing if value is None else positions.get(value, len(positions)) for value in values]
        if unknown is not None and not item.open:
            for value, code, count in zip(values, table, counts, strict=True):
                if code == len(positions) and (len(unknown) < MOST_UNKNOWN or value in unknown):
                    unknown[value] += count
    unlisted = (raw.codes, values) if len(positions) in table else None
    return Column(item, _look_up(table, raw.codes, item), unlisted=unlisted)


def _are_the_categories(raw: Coded, item: Input) -> bool:
    """Whether the codes can stay as they are, with room for that of an unknown value."""
    fits = 0 < len(raw.values) < 2 ** (8 * raw.codes.itemsize - 1) - 1
    plain_text = fits and not item.missing_markers and type(raw.values[0]) is str
    return plain_text and raw.declared and tuple(raw.values) == item.categories and all(map(str.strip, raw.values))


def _read_each(raw: Coded, item: Input, counts: list[int]) -> list[Any]:
    """A value is read only if a row holds it: an unused category of the dtype must not raise an error."""
    reader, values = ValueReader(item), []
    for position, (value, count) in enumerate(zip(raw.values, counts, strict=True)):
        try:
            values.append(reader.read(value) if count else None)
        except DataError as error:
            raise CellError(str(error), item.name, raw.first_row([position]) or 0) from None
    return values


def _plain_text_codes(values: list[Any], item: Input, positions: dict[Value, int]) -> list[Any] | None:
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
    elif item.type in TIME_TYPES:
        dtype = np.int64
    elif table == list(range(len(table))) and len(item.categories) < 2 ** (8 * codes.itemsize - 1) - 1:
        return codes
    else:
        dtype = np.int8 if len(item.categories) < 127 else np.int32
    if dtype is np.int8 and codes.itemsize == 1 and len(table) <= 128:  # several times quicker than take()
        translation = np.array(table, np.int8).tobytes().ljust(256, b"\xff")
        return np.frombuffer(codes.tobytes().translate(translation), np.int8)
    return np.array([*table, _missing(item)], dtype).take(codes)  # MISSING_CODE picks the last entry
