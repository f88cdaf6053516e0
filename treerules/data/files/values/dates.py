"""Dates, times and durations as people write them."""

import re
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal
from functools import cache, lru_cache

import numpy as np
import pyarrow as pa

from treerules.data.files.values.numbers import Readings
from treerules.data.raw import Moments, Numbers
from treerules.data.written import NAMED_DAY, WEEKDAY
from treerules.model.values import as_datetime

_DAY = rf"{WEEKDAY}(\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|{NAMED_DAY})"
STARTS_WITH_DAY = re.compile(_DAY, re.ASCII)
_DAY_AND_CLOCK = re.compile(rf"{_DAY}(?:(?:[T:]|,? +(?:at )?)(\d.*))?", re.ASCII)
_ISO_START = re.compile(r"\d{4}-\d\d-\d\d($|[T ])")
_CLOCK = re.compile(r"(\d\d?):(\d\d?)(?::(\d\d?)(\.\d{1,6})?)?\s*(?:([AaPp])[Mm])?\s*(Z|UTC|GMT|[-+][\d:]+)?", re.ASCII)
_UNAMBIGUOUS_FORMATS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d", "%d %b %y", "%d %B %y")
_ORDERED_FORMATS = {"dmy": ("%d %m %Y", "%d %m %y"), "mdy": ("%m %d %Y", "%m %d %y"), "ymd": ("%y %m %d",)}
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d(:\d\d(\.\d{1,6})?)?\s*([AaPp][Mm])?")
_DURATION = re.compile(
    r"(?:(?P<days>-?\d+) days?,? )?(?P<sign>[-+]?)(?P<hours>\d+):(?P<minutes>[0-5]\d):(?P<seconds>[0-5]\d(\.\d+)?)"
)
FIRST_YEAR = 1969  # as in POSIX
_SERIAL_EPOCH = np.datetime64("1899-12-30", "us")
_RECENT_SERIALS = 36_526, 51_136  # the years 2000 to 2039
_FIRST_SERIAL, _LAST_SERIAL = 61, 2_958_466  # Excel's count is a day out before March 1900, and ends with 9999


def look_like_serials(days: Numbers) -> bool:
    """Whether the numbers could all be recent dates, as a spreadsheet counts days."""
    first, last = _RECENT_SERIALS
    if len(days) < 10 or days.values[0] < first or days.values[0] > last:
        return False
    values = days.values[~np.isnan(days.values)] if days.blank is None else days.values[~days.blank]
    return len(values) >= 10 and bool(((values >= first) & (values <= last) & (values % 1 == 0)).all())


def serial_moments(days: Numbers) -> Moments | Numbers:
    """Day numbers of the 1900 date system as times, to the millisecond. Others stay numbers, to be refused."""
    values = days.floats()
    if values is None or ((values < _FIRST_SERIAL) | (values >= _LAST_SERIAL)).any():
        return days
    return Moments(_SERIAL_EPOCH + np.rint(values * 86_400_000).astype("timedelta64[ms]"))


def iso_moments(text: pa.ChunkedArray, keep_zones: bool) -> Moments | None:
    """A shortcut for a column of nothing but ISO dates or times. With `keep_zones`, only for those without one."""
    if not all(_ISO_START.match(cell) for cell in text.slice(0, 32).to_pylist() if cell is not None):
        return None
    for zone in (None,) if keep_zones else (None, "UTC"):
        try:
            values = np.asarray(text.cast(pa.timestamp("us", zone)).cast(pa.timestamp("us")))
        except pa.ArrowInvalid:
            continue
        return Moments(values, values if zone else None)
    return None


def date_readings(text: pa.Array, first_year: int | None = None) -> Readings:
    """By the order of day, month and year. A year of two digits is `first_year` or one of the 99 after it."""
    days, clocks = cache(lambda day: _read_day(day, first_year or FIRST_YEAR)), cache(_read_clock)

    def read(cell: str | None) -> dict[str, str]:
        if cell and _ISO_START.match(cell) and as_datetime(cell):
            return dict.fromkeys(_ORDERED_FORMATS, cell)
        found = _DAY_AND_CLOCK.fullmatch(cell or "")
        clock = clocks(found[2]) if found and found[2] else ""
        return {} if not found or clock is None else {order: day + clock for order, day in days(found[1]).items()}

    cells = [read(cell) for cell in text.to_pylist()]
    return {order: pa.array([cell.get(order) for cell in cells], pa.string()) for order in _ORDERED_FORMATS}


def time_readings(text: pa.Array) -> Readings:
    """Times of day, without a zone."""
    clocks = [_read_clock(cell) if cell and _TIME_OF_DAY.fullmatch(cell) else None for cell in text.to_pylist()]
    return {"": pa.array([clock and clock[1:] for clock in clocks], pa.string())}


def duration_readings(text: pa.Array) -> Readings:
    """The seconds of 26:30:00, and of days and a clock as Python, pandas and PostgreSQL write them."""

    def seconds(cell: str | None) -> str | None:
        found = _DURATION.fullmatch(cell or "")
        if not found:
            return None
        days, hours, minutes, rest = (Decimal(found[part] or 0) for part in ("days", "hours", "minutes", "seconds"))
        return str(days * 86_400 + (hours * 3600 + minutes * 60 + rest) * (-1 if found["sign"] == "-" else 1))

    return {"": pa.array(map(seconds, text.to_pylist()), pa.string())}


def _read_day(text: str, first_year: int) -> dict[str, str]:
    if "." in text and text[-3:-2] == "." and len(text) < 8:
        return {}  # a version such as 1.2.10
    parts = " ".join(re.findall(r"\d+|[A-Za-z]{3,}", re.sub(r"(?i)sept\b", "Sep", text)))
    plain = _parse(parts, _UNAMBIGUOUS_FORMATS)
    days = {order: plain or _parse(parts, formats) for order, formats in _ORDERED_FORMATS.items()}
    short = not re.search(r"\d{4}", parts)
    return {
        order: f"{first_year + (day.year - first_year) % 100 if short else day.year:04}-{day:%m-%d}"
        for order, day in days.items()
        if day
    }


def _read_clock(text: str) -> str | None:
    """Not by `strptime`: a column has tens of thousands of distinct clock times."""
    if not (found := _CLOCK.fullmatch(text.replace("\u202f", " "))):
        return None
    hours, minutes, seconds, fraction, half, zone = found.groups("")
    hour, minute, second, offset = int(hours), int(minutes), int(seconds or 0), _read_zone(zone)
    if hour not in (range(1, 13) if half else range(24)) or minute > 59 or second > 59 or offset is None:
        return None
    if half:
        hour = hour % 12 + 12 * (half in "Pp")
    return f"T{hour:02}:{minute:02}:{second:02}{fraction}{offset}"


@lru_cache
def _read_zone(text: str) -> str | None:
    moment = _parse("Z" if text.isalpha() else text, ("", "%z"))
    return moment.timetz().isoformat().removeprefix("00:00:00") if moment else None


def _parse(text: str, formats: Sequence[str]) -> datetime | None:
    for layout in formats:
        try:
            return datetime.strptime(text, layout)
        except ValueError:
            continue
    return None
