"""Sets of the values of one input, as bitmasks.

An axis cuts an input's values into cells that none of the given tests tells apart, and numbers them. A set
of values is then an int with one bit per cell, so `&`, `|` and `^` are exact set operations. Cell 0 is the
missing value; no other cell is empty, so a set is empty exactly when its mask is 0.
"""

import math
import re
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property
from itertools import count
from typing import Any, TypeVar, assert_never

from treerules.model.conditions import Among, Bounded, IsMissing, ValueTest, constraint, literals
from treerules.model.schema import Input, InputType, Value
from treerules.model.values import fold, plain

Key = TypeVar("Key")
MISSING = 1  # the set that holds only the missing value
RANGE_TYPES = (InputType.NUMBER, InputType.DATE, InputType.DATETIME, InputType.TIME)
_SOME_DAY = date(2000, 1, 1)  # times of day have no arithmetic of their own
_MOST_BITS_PEELED = 32  # taking off a bit copies the whole mask, so further ones are read from its digits


def members(mask: int) -> Iterator[int]:
    """The positions of the set bits, lowest first."""
    for _ in range(_MOST_BITS_PEELED):
        if not mask:
            return
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest
    yield from (bit.start() for bit in re.finditer("1", f"{mask:b}"[::-1]))


def mask_of(positions: Iterable[int]) -> int:
    """Built in bytes, since each change to an int copies all of it."""
    listed = list(positions)
    packed = bytearray(max(listed, default=0) // 8 + 1)
    for position in listed:
        packed[position >> 3] |= 1 << (position & 7)
    return int.from_bytes(packed, "little")


def edges(mask: int) -> Iterator[int]:
    """The start and the stop of each run of set bits, in turn."""
    return members(mask ^ mask << 1)


def first_member(mask: int) -> int:
    return (mask & -mask).bit_length() - 1


def run(start: int, stop: int) -> int:
    """The mask of `range(start, stop)`."""
    return (1 << stop) - (1 << start) if start < stop else 0


def masks_by_key(keys: Iterable[Key], start: int = 0) -> dict[Key, int]:
    """For each key, the mask of the positions where it stands, counted from `start`."""
    masks: dict[Key, int] = {}
    for position, key in enumerate(keys, start):
        masks[key] = masks.get(key, 0) | 1 << position
    return masks


class Axis(ABC):
    """`possible` leaves out the values that are refused, and those that are read as missing."""

    def __init__(self, item: Input, size: int, markers: Iterable[Value]) -> None:
        self.input = item
        self.size = size
        self.possible = run(item.required, size)
        for marker in markers:
            self.possible &= ~(1 << self.cell(marker))

    @abstractmethod
    def cell(self, value: Value | None) -> int:
        """The cell of a typed value."""

    @abstractmethod
    def example(self, cell: int) -> Value | None:
        """A value in the cell, as round or as short as possible."""

    def where(self, test: ValueTest, truth: bool = True) -> int:
        """The cells on which the test is true, or false. It is unknown on those that are in neither set."""
        asked = constraint(test)
        if isinstance(asked, IsMissing):
            return self.possible & (MISSING if truth != asked.negated else ~MISSING)
        if isinstance(asked, Among):
            equal = mask_of(map(self.cell, asked.values))
            return self.possible & (equal if truth != asked.negated else ~(equal | MISSING))
        if not isinstance(asked, Bounded):
            assert_never(asked)
        stop, inside = self._comparable_stop(), self.possible
        for op, value in asked.bounds:
            edge = self.cell(value) + (op in ("<=", ">"))
            inside &= run(1, edge) if op in ("<", "<=") else run(edge, stop)
        return self.possible & (inside if truth else run(1, stop) & ~inside)

    def _comparable_stop(self) -> int:
        return self.size


class ListAxis(Axis):
    """Cell i + 1 is `values[i]`. Except for booleans, one last cell, `other`, holds every value not listed."""

    def __init__(self, item: Input, tests: Iterable[ValueTest] = ()) -> None:
        boolean = item.type is InputType.BOOLEAN
        named = (value for test in tests for value in literals(test))
        self.values: tuple[Value, ...] = (False, True) if boolean else tuple(dict.fromkeys((*item.categories, *named)))
        self.other = None if boolean else len(self.values) + 1
        self._cells = {value: cell for cell, value in enumerate(self.values, start=1)}
        markers = [value for value in self.values if value in item.missing_markers or plain(value) is None]
        super().__init__(item, len(self.values) + 2 - boolean, markers)

    def cell(self, value: Value | None) -> int:
        return 0 if value is None else self._cells.get(value, len(self.values) + 1)

    def example(self, cell: int) -> Value | None:
        if cell != self.other:
            return self.values[cell - 1] if cell else None
        taken = {fold(v) if isinstance(v, str) else v for v in (*self.values, *self.input.missing_markers)}
        numeric = bool(self.values) and isinstance(self.values[0], float)
        spare: Iterator[Value] = (float(n) if numeric else f"other {n + 1}" if n else "other" for n in count())
        return next(value for value in spare if value not in taken)

    def _comparable_stop(self) -> int:
        return len(self.values) + 1


class RangeAxis(Axis):
    """Numbers, dates or times. Cell i + 1 runs from `starts[i]` up to just before the next start."""

    def __init__(self, item: Input, tests: Iterable[ValueTest] = ()) -> None:
        self.lowest, self.highest = _extremes(item)
        self.markers = markers = [marker for marker in item.missing_markers if _same_kind(marker, self.lowest)]
        starts: set[Any] = {self.lowest, *markers}
        ends: set[Any] = set(markers)
        if item.valid:
            starts.add(item.valid[0])
            ends.add(item.valid[1])
        for asked in map(constraint, tests):
            if isinstance(asked, Bounded):
                for op, value in asked.bounds:
                    (starts if op in ("<", ">=") else ends).add(value)
            elif isinstance(asked, Among):
                starts.update(asked.values)
                ends.update(asked.values)
            elif not isinstance(asked, IsMissing):
                assert_never(asked)
        self.lows, self.highs = starts, ends  # the values with which a cell must start, and end
        self.starts: list[Any] = sorted(starts.union(neighbour(end, +1) for end in ends if end != self.highest))
        super().__init__(item, len(self.starts) + 1, markers)
        if item.valid:
            self.possible &= MISSING | run(self.cell(item.valid[0]), self.cell(item.valid[1]) + 1)

    def cell(self, value: Value | None) -> int:
        return 0 if value is None else bisect_right(self.starts, value)

    @cached_property
    def cuts(self) -> list[Any]:
        """The values that the tests name, in order."""
        return sorted(self.lows | self.highs)

    def bounds(self, cell: int) -> tuple[Any, Any]:
        """The least and the greatest value of the cell."""
        return self.starts[cell - 1], neighbour(self.starts[cell], -1) if cell < len(self.starts) else self.highest

    def example(self, cell: int) -> Any:
        if not cell:
            return None
        low, high = self.bounds(cell)
        if low == self.lowest and high == self.highest:
            if isinstance(low, time):
                return low
            return 0.0 if isinstance(low, float) else self.lowest.replace(year=2000)
        edge, inward = (high, -1) if low == self.lowest else (low, +1)
        return next((value for value in _round_values(edge, inward) if low <= value <= high), edge)


class TextAxis(ListAxis):
    """Texts are equal if they fold alike, so `values` are folded."""

    def __init__(self, item: Input, tests: Iterable[ValueTest] = ()) -> None:
        texts = (*item.categories, *(value for test in tests for value in literals(test)))
        markers = tuple(fold(marker) for marker in item.missing_markers if isinstance(marker, str))
        super().__init__(replace(item, categories=tuple(fold(str(text)) for text in texts), missing_markers=markers))
        self.input = item

    def cell(self, value: Value | None) -> int:
        return super().cell(fold(value) if isinstance(value, str) else value)


def make_axis(item: Input, tests: Iterable[ValueTest] = ()) -> Axis:
    """The axis of an input from `RuleModel.used_inputs`. It can answer for these tests only."""
    if item.type is InputType.TEXT:
        return TextAxis(item, tests)
    return RangeAxis(item, tests) if item.type in RANGE_TYPES else ListAxis(item, tests)


def neighbour(value: Any, direction: int) -> Any:
    """The next float64, day or microsecond above (+1) or below (-1) a value."""
    if isinstance(value, float):
        return math.nextafter(value, direction * math.inf)
    if isinstance(value, time):
        return neighbour(datetime.combine(_SOME_DAY, value), direction).time()
    return value + direction * (timedelta(microseconds=1) if isinstance(value, datetime) else timedelta(days=1))


def _extremes(item: Input) -> tuple[Any, Any]:
    if item.type is InputType.NUMBER:
        return -math.inf, math.inf
    if item.type is InputType.DATE:
        return date.min, date.max
    if item.type is InputType.TIME:
        return time.min, time.max
    zone = UTC if item.aware else None
    return datetime.min.replace(tzinfo=zone), datetime.max.replace(tzinfo=zone)


def _same_kind(one: Value, other: Value) -> bool:
    if isinstance(one, datetime) and isinstance(other, datetime):
        return (one.tzinfo is None) == (other.tzinfo is None)
    return type(one) is type(other)


def _round_values(edge: Any, inward: int) -> Iterator[Any]:
    """Values on either side of `edge`, the roundest first."""
    if isinstance(edge, float):
        for digits in range(17):
            yield round(edge, digits) + 0.0  # adding zero turns -0.0 into 0.0
            yield round(edge + inward * 10.0**-digits, digits) + 0.0
    elif isinstance(edge, time):
        moment = datetime.combine(_SOME_DAY, edge)
        for unit in (timedelta(hours=1), timedelta(minutes=1), timedelta(seconds=1)):
            rounded = moment - (moment - datetime.min) % unit
            yield from (rounded.time(), (rounded + unit).time())
    elif isinstance(edge, datetime):
        second = edge.replace(microsecond=0)
        midnight = second.replace(hour=0, minute=0, second=0)
        for rounded, step in ((midnight, timedelta(days=1)), (second, timedelta(seconds=1))):
            yield rounded
            with suppress(OverflowError):
                yield rounded + step
