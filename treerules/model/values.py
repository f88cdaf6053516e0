"""How a caller's raw value becomes the value of an input. Every engine reads through this module."""

import re
import unicodedata
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from numbers import Integral, Real
from typing import Any, NoReturn

from treerules.model.errors import DataError
from treerules.model.schema import Category, Input, InputType, Value

EXACT_INTEGERS = 2**53  # float64 holds every integer up to this size
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
# pandas writes a column of flags that has blanks as 1.0 and 0.0.
_BOOLEANS = dict.fromkeys(("true", "yes", "1", "1.0"), True) | dict.fromkeys(("false", "no", "0", "0.0"), False)


def fold(text: str) -> str:
    """The form in which spellings that differ only in case, outer spaces or Unicode form are equal."""
    if text.isascii():
        return text.lower().strip()
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).strip()


def shown(value: object) -> str:
    """The value as a message quotes it."""
    text = str(Decimal(value)) if type(value) is int else repr(value)  # repr() refuses very long integers
    return text if len(text) <= 80 else text[:77] + "..."


def plain(raw: Any) -> Any:
    """`raw` as a built-in value, or None if it is blank. Knows numpy and pandas without importing them.

    A duration is its seconds, and a float32 or float16 is the decimal that it prints as.
    """
    if type(raw) is str:
        return raw if raw.strip() else None
    kind = type(raw).__name__
    if raw is None or kind in ("NAType", "NaTType"):
        return None
    if kind == "datetime64":
        return raw.astype("datetime64[us]").item()
    if kind == "Timestamp":
        return raw.to_pydatetime(warn=False)
    if kind == "Timedelta":
        return plain(raw.to_timedelta64())
    if kind == "timedelta64":  # numpy counts it as an integer
        return None if raw != raw else float(raw / type(raw)(1, "s"))
    if isinstance(raw, timedelta):
        return raw.total_seconds()
    if kind in ("Interval", "Period", "UUID"):  # pandas.cut labels its bands with intervals
        return str(raw)
    if isinstance(raw, Enum):
        return plain(raw.value)
    if type(raw).__module__ == "numpy" and getattr(raw, "ndim", None) == 0:
        raw = float(str(raw)) if raw.dtype.kind == "f" and raw.itemsize < 8 else raw.item()
    if isinstance(raw, str):
        return str.__str__(raw) if raw.strip() else None
    if isinstance(raw, Decimal):
        return None if raw.is_nan() else raw
    return None if isinstance(raw, Real) and raw != raw else raw


def as_number(value: object) -> float | None:
    """The float64 that a plain value stands for; None if it is no number, or an integer that would be rounded."""
    if isinstance(value, float):
        return float(value)
    if isinstance(value, str):
        text = value.strip()
        if not _NUMBER.fullmatch(text):
            return None
        if not text.lstrip("+-").isdigit():
            return float(text)
        value = Decimal(text)
    if isinstance(value, bool) or not isinstance(value, Real | Decimal):
        return None
    try:
        number = float(value)
    except OverflowError:
        return None
    whole = isinstance(value, Integral) or (isinstance(value, Decimal) and value == value.to_integral_value())
    return None if whole and number != value else number


def as_boolean(value: object) -> bool | None:
    if isinstance(value, str):
        return _BOOLEANS.get(value.strip().lower())
    return bool(value) if isinstance(value, Real | Decimal) and value in (0, 1) else None


def as_datetime(value: object) -> datetime | None:
    """A date counts as its midnight."""
    if isinstance(value, str):
        try:
            return datetime.fromisoformat(value.strip())
        except ValueError:
            return None
    if isinstance(value, datetime):
        return value
    return datetime.combine(value, time()) if isinstance(value, date) else None


def as_time(value: object) -> time | None:
    """What the clock showed, in the value's own time zone."""
    if isinstance(value, str):
        text = value.strip()
        try:
            if text[1:2] == ":" or text[2:3] == ":":
                value = time.fromisoformat("0" + text if text[1] == ":" else text)
            elif ":" in text:
                value = datetime.fromisoformat(text)
        except ValueError:
            return None
    if isinstance(value, datetime):
        return value.time()
    return value.replace(tzinfo=None) if isinstance(value, time) else None


class ValueReader:
    """Reads the raw values of one input."""

    def __init__(self, item: Input) -> None:
        self.input = item
        self._known = frozenset(item.categories)
        self._listed = item.type in (InputType.CATEGORY, InputType.ORDERED) and not item.open
        self._by_folded: dict[str, list[str]] = {}
        for category in item.categories:
            if isinstance(category, str):
                self._by_folded.setdefault(fold(category), []).append(category)
        self._text_markers = {fold(marker) for marker in item.missing_markers if isinstance(marker, str)}
        self._number_markers = {marker for marker in item.missing_markers if isinstance(marker, float)}
        self._convert: Callable[[Any], Value] = getattr(self, f"_{item.type.value}")

    def read(self, raw: object) -> Value | None:
        """The typed value, or None if it is missing. An unknown category comes back as it is."""
        value = plain(raw)
        if value is not None and not (self.input.missing_markers and self.is_marker(value)):
            typed = self._convert(value)
            if typed not in self.input.missing_markers:
                return self._in_range(typed) if self.input.valid else typed
        if self.input.required:
            raise DataError(
                f"Input {self.input.name!r} is required, but its value is missing.", self.input.name
            ) from None
        return None

    def is_unknown(self, value: Value | None) -> bool:
        """Whether a value from `read` is one to report: a category that the input does not list."""
        return self._listed and value is not None and value not in self._known

    def is_marker(self, value: object) -> bool:
        """Whether a plain value is one of the input's text or number markers."""
        if isinstance(value, str):
            if value in self._known:
                return False
            if self._text_markers and fold(value) in self._text_markers:
                return True
        return bool(self._number_markers) and as_number(value) in self._number_markers

    def _refuse(self, value: object, expected: str) -> NoReturn:
        raise DataError(
            f"Input {self.input.name!r} needs {expected}, but got {shown(value)}.", self.input.name
        ) from None

    def _in_range(self, value: Any) -> Value:
        assert self.input.valid
        low, high = self.input.valid
        if not low <= value <= high:
            self._refuse(_written(value), f"a value between {_written(low)} and {_written(high)}")
        typed: Value = value
        return typed

    def _number(self, value: object) -> float:
        number = as_number(value)
        if number is None:
            too_long = type(value) in (int, Decimal) or (isinstance(value, str) and _NUMBER.fullmatch(value.strip()))
            self._refuse(value, "a number that float64 holds exactly" if too_long else "a number")
        return number

    def _category(self, value: object) -> Category:
        if not self.input.categories:
            # No literal says what kind it is. It may be compared with another input, where 1 must equal 1.0.
            number = None if isinstance(value, str) else as_number(value)
            return str(value if number is None else _written(number))
        if isinstance(self.input.categories[0], float):
            return self._number(value)
        if not isinstance(value, str):
            self._refuse(value, "text")
        if value in self._known:
            return value
        alike = self._by_folded.get(fold(value), ())
        return alike[0] if len(alike) == 1 else value

    _ordered = _category

    def _text(self, value: object) -> str:
        if not isinstance(value, str):
            self._refuse(value, "text")
        return value

    def _time(self, value: object) -> time:
        clock = as_time(value)
        if clock is None:
            self._refuse(value, "a time of day such as 09:30")
        return clock

    def _boolean(self, value: object) -> bool:
        truth = as_boolean(value)
        if truth is None:
            self._refuse(value, "true or false (or yes/no, 1/0)")
        return truth

    def _date(self, value: object) -> date:
        moment = as_datetime(value)
        if moment is None:
            self._refuse(value, "a date such as 2024-01-31")
        return moment.date()

    def _datetime(self, value: object) -> datetime:
        moment = as_datetime(value)
        if moment is None:
            self._refuse(value, "a date and time such as 2024-01-31T09:30:00")
        aware = moment.utcoffset() is not None
        if self.input.aware is not None and aware != self.input.aware:
            self._refuse(value, f"a time {'with' if self.input.aware else 'without'} a time zone, as in its rules")
        try:
            return moment.astimezone(UTC) if aware else moment
        except OverflowError:
            self._refuse(value, "a time within the years 1 to 9999 in UTC")


def _written(value: Value) -> object:
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) <= EXACT_INTEGERS else value
    return value.isoformat() if isinstance(value, date | time) else value
