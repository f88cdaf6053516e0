"""Searching along a number, date or time that feeds `let`s or scores, or is compared with another name.

The line is bisected, the nearer half first, and an interval is dropped once no value in it can alter the outcome.
"""

import struct
import sys
from collections.abc import Callable, Iterator
from datetime import date, datetime, time, timedelta
from typing import Any

from treerules.model.algebra.axes import RangeAxis, run

MOST_WORK = 300_000  # operations and tests on intervals
_MICROSECOND = timedelta(microseconds=1)


class OutOfWork(Exception):
    """The search was given up."""


class Bisection:
    """`promising(low, high)` is false only if no value of the interval is `wanted`. It may raise OutOfWork."""

    def __init__(self, axis: RangeAxis, wanted: Callable[[Any], bool], promising: Callable[[Any, Any], bool]) -> None:
        self._axis, self._wanted, self._promising = axis, wanted, promising

    def nearest(self, old: Any) -> Iterator[Any]:
        """The nearest wanted value, perhaps after a farther one."""
        axis = self._axis
        if isinstance(axis.lowest, float):
            yield from self._nearest_number(old)
            return
        start = _rank(old or axis.example(axis.possible.bit_length() - 1))
        sides = (self._nearest_between(start, _rank(end)) for end in (axis.highest, axis.lowest))
        yield from (value for value in sides if value is not None)

    def takes(self, value: Any) -> bool:
        return bool(self._axis.possible >> self._axis.cell(value) & 1) and self._wanted(value)

    def _nearest_number(self, old: float | None) -> list[float]:
        largest = sys.float_info.max
        start = max(-largest, min(old or 0.0, largest))
        # Both sides are searched in widening rings, so that a near answer ends the search before a long empty side.
        reach = max(abs(start), 1.0)
        inner = [_rank(start)] * 2
        while inner != [_rank(largest), _rank(-largest)]:
            outer = [_rank(min(start + reach, largest)), _rank(max(start - reach, -largest))]
            sides = (self._nearest_between(near, far) for near, far in zip(inner, outer, strict=True))
            if found := [value for value in sides if value is not None]:
                # No value is nearest to a missing one, so prefer a round one.
                return [value for value in (0.0, 1.0, -1.0) if old is None and self.takes(value)] or found
            inner, reach = outer, reach * reach * 16
        return []

    def _nearest_between(self, near: int, far: int) -> Any:
        axis, pending = self._axis, [(near, far)]
        while pending:
            near, far = pending.pop()
            low, high = sorted((_value(near, axis.lowest), _value(far, axis.lowest)))
            if not axis.possible & run(axis.cell(low), axis.cell(high) + 1) or not self._promising(low, high):
                continue
            if near == far:
                if self._wanted(low):
                    return low
                continue
            step = 1 if far > near else -1
            middle = near + step * (abs(far - near) // 2)
            pending += [(middle + step, far), (near, middle)]
        return None


def _rank(value: Any) -> int:
    """Neighbouring values have neighbouring ranks."""
    if isinstance(value, time):
        value = datetime.combine(date.min, value)
    if isinstance(value, datetime):
        return (value.replace(tzinfo=None) - datetime.min) // _MICROSECOND
    if isinstance(value, date):
        return value.toordinal()
    bits: int = struct.unpack("<q", struct.pack("<d", abs(value)))[0]
    return -bits if value < 0 else bits


def _value(rank: int, lowest: Any) -> Any:
    if isinstance(lowest, time):
        return (datetime.min + rank * _MICROSECOND).time()
    if isinstance(lowest, datetime):
        return lowest + rank * _MICROSECOND
    if isinstance(lowest, date):
        return date.fromordinal(rank)
    size: float = struct.unpack("<d", struct.pack("<q", abs(rank)))[0]
    return -size if rank < 0 else size
