"""Narrows a long list of formulas down to those that may hold at a point, or within a box."""

from collections.abc import Sequence
from functools import reduce
from operator import or_

from treerules.model.algebra.axes import edges, run
from treerules.model.algebra.formulas import NEVER, Formula, Space

# An exact index has a bit for each cell and formula. Beyond this many, neighbouring cells share a bucket.
MAX_BITS = 800_000_000
_FAN_OUT = 16


class FormulaIndex:
    """Answers are masks of positions in the list. They may name too many formulas, never too few."""

    def __init__(self, space: Space, formulas: Sequence[Formula]) -> None:
        self._space = space
        self._all = run(0, len(formulas))
        bounds: dict[int, list[tuple[int, int]]] = {}
        for position, formula in enumerate(formulas):
            if formula == NEVER:
                self._all ^= 1 << position
            for axis, cells in space.hull(formula).items():
                bounds.setdefault(axis, []).append((position, cells))
        self._width = 1 + len(formulas) * sum(space.axes[axis].size for axis in bounds) // MAX_BITS
        # The most tested axes come first: they empty the answer soonest.
        busiest = sorted(bounds, key=lambda axis: -len(bounds[axis]))
        self._buckets = {axis: self._fill(space.axes[axis].size, bounds[axis]) for axis in busiest}
        self._levels = {axis: _levels(buckets) for axis, buckets in self._buckets.items()}

    def at(self, point: Sequence[int], among: int) -> int:
        among &= self._all
        width = self._width
        for axis, buckets in self._buckets.items():
            among &= buckets[(point[axis].bit_length() + width - 2) // width]
            if not among:
                break
        return among

    def overlapping(self, formula: Formula, among: int) -> int:
        among &= self._all
        for axis, cells in self._space.hull(formula).items():
            if among and axis in self._levels:
                turns = list(edges(cells))
                runs = zip(turns[::2], turns[1::2], strict=True)
                unions = (_union(self._levels[axis], self._bucket(a), self._bucket(b - 1) + 1) for a, b in runs)
                among &= reduce(or_, unions, 0)
        return among

    def _bucket(self, cell: int) -> int:
        """The missing value has a bucket of its own."""
        return (cell + self._width - 1) // self._width

    def _fill(self, size: int, bounds: list[tuple[int, int]]) -> list[int]:
        """Per bucket, the formulas that allow one of its cells."""
        turning: dict[int, list[int]] = {}
        allowed = self._all
        for position, cells in bounds:
            allowed &= ~(1 << position)
            for edge in edges(cells):
                turning.setdefault(edge, []).append(position)
        buckets = [0] * (self._bucket(size - 1) + 1)
        for cell in range(size):
            for position in turning.get(cell, ()):
                allowed ^= 1 << position
            buckets[self._bucket(cell)] |= allowed
        return buckets


def _levels(buckets: list[int]) -> list[list[int]]:
    """The buckets, then their unions in ever larger groups."""
    levels = [buckets]
    while len(last := levels[-1]) > _FAN_OUT:
        levels.append([reduce(or_, last[start : start + _FAN_OUT]) for start in range(0, len(last), _FAN_OUT)])
    return levels


def _union(levels: list[list[int]], start: int, stop: int) -> int:
    """Of the buckets in `range(start, stop)`: the whole groups among them are taken from the next level."""
    first_group, group_stop = -(-start // _FAN_OUT), stop // _FAN_OUT
    if first_group >= group_stop or len(levels) == 1:
        return reduce(or_, levels[0][start:stop], 0)
    fringe = levels[0][start : first_group * _FAN_OUT] + levels[0][group_stop * _FAN_OUT : stop]
    return reduce(or_, fringe, _union(levels[1:], first_group, group_stop))
