"""Exact reasoning about a score whose `add` lines all give constant points.

The score is an axis of its own, so the solver may try a point whose score cell is not the one that its other cells
add up to. `PointScore.gap` then answers with a box of points that are wrong in the same way.
"""

import math
from collections.abc import Callable, Sequence
from decimal import Decimal
from fractions import Fraction

from treerules.model.algebra.axes import MISSING, RangeAxis, first_member, members, run
from treerules.model.algebra.formulas import Box, Formula, Space

# Sums of more digits than this could come within the tolerance of a threshold that they do not equal.
_MOST_STEPS = 10**11

# Narrows a box around the point until a formula has, throughout it, the truth that it has at the point.
Pin = Callable[[Formula, bool, list[int], Box], Box]


def decimals_needed(points: Sequence[float], thresholds: Sequence[float]) -> int | None:
    """The decimals in which all these numbers are whole, or None if their sums would not be exact."""
    numbers = [*points, *thresholds]
    if not all(map(math.isfinite, numbers)):
        return None
    written = [Decimal(repr(number)).normalize() for number in numbers]
    decimals = max(0, *(-int(number.as_tuple().exponent) for number in written))
    return decimals if sum(map(abs, written)).scaleb(decimals) < _MOST_STEPS else None  # type: ignore[union-attr]


class PointScore:
    """Points are held as integers, in units of their last decimal."""

    def __init__(
        self, space: Space, axis: int, start: float, adds: Sequence[tuple[Formula, float]], decimals: int
    ) -> None:
        own = space.axes[axis]
        assert isinstance(own, RangeAxis)
        self.axis, self._cells, self._unit = axis, own, 10**decimals
        self._start = self._whole(start)
        # Lines that test one input are merged, which tells the search that two bins of it never both count.
        by_cell: dict[int, dict[int, int]] = {}
        self._compound: list[tuple[Formula, int]] = []
        for formula, amount in adds:
            if len(formula.bounds) == 1 and not formula.parts:
                ((tested, cells),) = formula.bounds
                if tested not in by_cell:
                    by_cell[tested] = dict.fromkeys(members(space.possible[tested]), 0)
                for cell in members(cells):
                    by_cell[tested][cell] += self._whole(amount)
            elif formula.bounds or formula.parts:
                self._compound.append((formula, self._whole(amount)))
            elif formula.conjunctive:
                self._start += self._whole(amount)
        self._levels = {tested: _cells_by_points(points) for tested, points in by_cell.items()}
        self._by_cell = by_cell
        self.axes = {axis, *(tested for formula, _ in adds for tested in formula.axes())}
        self.effort = 1 + (len(by_cell) + len(self._compound)) // 2

    def gap(self, point: list[int], pin: Pin) -> Box | None:
        """None if the point's score is right."""
        if point[self.axis] == MISSING:
            return {self.axis: MISSING}
        points = {axis: by_cell[first_member(point[axis])] for axis, by_cell in self._by_cell.items()}
        truths = [formula.holds(point) for formula, _ in self._compound]
        total = (
            self._start + sum(points.values()) + sum(a for (_, a), t in zip(self._compound, truths, strict=True) if t)
        )
        claimed, real = first_member(point[self.axis]), self._cell(total)
        if claimed == real:
            return None
        # The sum may move by `slack` towards the claimed cell, and still miss it.
        sign = 1 if claimed > real else -1
        if sign > 0:
            slack, cells = self._first_total(claimed) - 1 - total, run(claimed, self._cells.size)
        else:
            slack, cells = total - self._first_total(claimed + 1), run(1, claimed + 1)
        box = {self.axis: cells}
        reach = {axis: max(sign * level for level in self._levels[axis]) - sign * own for axis, own in points.items()}
        for axis in sorted(reach, key=reach.__getitem__):
            if reach[axis] <= slack:
                slack -= reach[axis]
                continue
            moves = {sign * (level - points[axis]): own for level, own in self._levels[axis].items()}
            step = max(move for move in moves if move <= slack)
            box[axis] = sum(own for move, own in moves.items() if move <= step)
            slack -= step
        for (formula, amount), truth in zip(self._compound, truths, strict=True):
            move = sign * (-amount if truth else amount)
            if move > slack:
                pin(formula, truth, point, box)
            elif move > 0:
                slack -= move
        return box

    def _whole(self, number: float) -> int:
        return int(Fraction(repr(number)) * self._unit)

    def _cell(self, total: int) -> int:
        return self._cells.cell(total / self._unit)

    def _first_total(self, cell: int) -> int:
        """The least sum that lies in this cell or above it."""
        total: int = math.floor(Fraction(self._cells.bounds(cell)[0]) * self._unit) - 1
        while self._cell(total) < cell:
            total += 1
        return total


def _cells_by_points(points: dict[int, int]) -> dict[int, int]:
    masks: dict[int, int] = {}
    for cell, level in points.items():
        masks[level] = masks.get(level, 0) | 1 << cell
    return masks
