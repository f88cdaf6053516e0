"""Searching along an input that feeds `let`s.

The number line is bisected until, on an interval, the input and each `let` stay within one cell, so that any value
of the interval gets the same decision. Floating-point operations are monotone, so interval arithmetic is exact.
"""

import math
import struct
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, assert_never

from treerules.model.algebra.axes import RangeAxis
from treerules.model.conditions import Test
from treerules.model.expressions import Arithmetic, Constant, Expression, Let, Negate, Reference
from treerules.model.reference import ARITHMETIC, Values
from treerules.model.schema import Input, InputType

MOST_INTERVALS = 20_000

Interval = tuple[float, float] | None  # the least and the greatest value, or None if it is missing throughout


class OutOfWork(Exception):
    """The search was given up."""


class _PartlyMissing(Exception):
    """A `let` may be missing on part of an interval."""


class LetLine:
    """The finite values of the input on `axis`, with the record's other `values` fixed."""

    def __init__(self, axis: RangeAxis, lets: Sequence[Let], tests: Mapping[str, list[Test]], values: Values) -> None:
        self._axis, self._lets = axis, lets
        self._old: Any = values[axis.input.name]
        self._fixed: dict[str, Interval] = {
            name: (value, value) if isinstance(value, float) else None for name, value in values.items()
        }
        self._watched = {axis.input.name: axis} | {
            let.name: RangeAxis(Input(let.name, InputType.NUMBER), tests[let.name]) for let in lets if let.name in tests
        }
        self._work_left = MOST_INTERVALS

    def nearest(self, wanted: Callable[[float], bool]) -> Iterator[float]:
        """The nearest wanted value, perhaps after a farther one. `wanted` may depend on the cells only."""
        largest = sys.float_info.max
        start = max(-largest, min(self._old or 0.0, largest))
        # Both sides are searched in widening rings, so that a near answer ends the search before a long empty side.
        reach = max(abs(start), 1.0)
        inner = [_rank(start)] * 2
        while inner != [_rank(largest), _rank(-largest)]:
            outer = [_rank(min(start + reach, largest)), _rank(max(start - reach, -largest))]
            sides = (self._nearest_between(near, far, wanted) for near, far in zip(inner, outer, strict=True))
            if found := [value for value in sides if value is not None]:
                if self._old is None:  # no value is nearest to a missing one, so prefer a round one
                    found = [value for value in (0.0, 1.0, -1.0) if self._allowed(value) and wanted(value)] or found
                yield from found
                return
            inner, reach = outer, reach * reach * 16

    def _nearest_between(self, near: int, far: int, wanted: Callable[[float], bool]) -> float | None:
        pending = [(near, far)]
        while pending:
            self._work_left -= 1
            if self._work_left < 0:
                raise OutOfWork
            near, far = pending.pop()
            value = _number(near)
            if near == far or self._uniform(*sorted((value, _number(far)))):
                if self._allowed(value) and wanted(value):
                    return value
            else:
                step = 1 if far > near else -1
                middle = near + step * (abs(far - near) // 2)
                pending += [(middle + step, far), (near, middle)]
        return None

    def _allowed(self, value: float) -> bool:
        return bool(self._axis.possible >> self._axis.cell(value) & 1)

    def _uniform(self, low: float, high: float) -> bool:
        intervals = {**self._fixed, self._axis.input.name: (low, high)}
        try:
            for let in self._lets:
                intervals[let.name] = _bounds(let.expression, intervals)
        except _PartlyMissing:
            return False
        ends = ((axis, intervals[name]) for name, axis in self._watched.items())
        return all(own is None or axis.cell(own[0]) == axis.cell(own[1]) for axis, own in ends)


def _bounds(expression: Expression, intervals: Mapping[str, Interval]) -> Interval:
    if isinstance(expression, Constant):
        return expression.value, expression.value
    if isinstance(expression, Reference):
        return intervals[expression.name]
    if isinstance(expression, Negate):
        operand = _bounds(expression.operand, intervals)
        return operand and (-operand[1], -operand[0])
    if not isinstance(expression, Arithmetic):
        assert_never(expression)
    op, left, right = expression.op, _bounds(expression.left, intervals), _bounds(expression.right, intervals)
    if left is None or right is None or (op == "/" and right == (0, 0)):
        return None
    if op == "/" and right[0] <= 0 <= right[1]:
        raise _PartlyMissing
    corners = [ARITHMETIC[op](one, other) for one in left for other in right]
    if all(map(math.isnan, corners)) and left[0] == left[1] and right[0] == right[1]:
        return None
    crosses_zero = left[0] < 0 < left[1] or right[0] < 0 < right[1]
    if any(map(math.isnan, corners)) or (op == "*" and crosses_zero and any(map(math.isinf, left + right))):
        raise _PartlyMissing
    return min(corners), max(corners)


def _rank(number: float) -> int:
    """Neighbouring floats have neighbouring ranks."""
    bits: int = struct.unpack("<q", struct.pack("<d", abs(number)))[0]
    return -bits if number < 0 else bits


def _number(rank: int) -> float:
    size: float = struct.unpack("<d", struct.pack("<q", abs(rank)))[0]
    return -size if rank < 0 else size
