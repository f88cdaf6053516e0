"""An index of the rules: for each value of each input, a bitmask of the rules that the value allows.

A rule is a union of boxes, and each box has a slot, that is, a bit. ANDing the masks of a record's values leaves
the boxes that hold the record, and the lowest bit belongs to the rule that decides. Standard library only.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any

from treerules.engine.layout import Layout
from treerules.model.algebra.axes import RangeAxis, members
from treerules.model.algebra.formulas import Box, Formula, intersection
from treerules.model.conditions import count_conditions

# Both the length and the number of masks grow with the rules. Indexing them in blocks keeps memory linear.
_BLOCK_CONDITIONS = 12_000
_BOXES_PER_CONDITION = 4


class Block:
    """The index of the consecutive rules `model.rules[start:stop]`.

    A rule whose `or`s would multiply into too many boxes is `unexpanded`: it gets one box that contains it,
    and a record in that box must still be tried on the rule's formula.
    """

    def __init__(self, layout: Layout, start: int, stop: int) -> None:
        conditions = layout.conditions[start:stop]
        self.n_conditions = sum(map(count_conditions, conditions))
        self.space = layout.space(conditions)
        self.formulas = [self.space.formula(condition) for condition in conditions]
        self.boxes: list[Box] = []
        self.owners: list[int] = []
        self.unexpanded: dict[int, Formula] = {}
        for position, (condition, formula) in enumerate(zip(conditions, self.formulas, strict=True), start):
            if formula.conjunctive and not formula.parts:
                boxes = [dict(formula.bounds)]
            elif _count_boxes(formula) <= _BOXES_PER_CONDITION * count_conditions(condition):
                boxes = _expand(formula)
            else:
                boxes = [self.space.hull(formula)]
                self.unexpanded[position] = formula
            self.boxes += boxes
            self.owners += [position] * len(boxes)

    @cached_property
    def masks(self) -> dict[int, list[int]]:
        """For each axis that some box restricts, and each of its cells, the slots that allow the cell."""
        everything = (1 << len(self.boxes)) - 1
        flips: dict[int, list[int]] = {}  # the slots that change from one cell to the next
        for slot, box in enumerate(self.boxes):
            bit = 1 << slot
            for axis, cells in box.items():
                if axis not in flips:
                    flips[axis] = [everything] + [0] * self.space.axes[axis].size
                for cell in members(cells ^ (cells << 1) ^ 1):
                    flips[axis][cell] ^= bit
        return {axis: list(accumulate(flips[axis][:-1], _flipped)) for axis in sorted(flips)}

    def true_rules(self, values: Sequence[Any]) -> Iterator[int]:
        """The positions of the rules that are true, in order.

        `values` has, per axis, the number, date or time (NaN if missing), or else the cell.
        """
        slots = (1 << len(self.boxes)) - 1
        ranged, listed = self._lookups
        for axis, starts, masks in ranged:
            value = values[axis]
            slots &= masks[bisect_right(starts, value) if value == value else 0]
        for axis, masks in listed:
            slots &= masks[values[axis]]
        previous, point = -1, None
        for slot in members(slots):
            position = self.owners[slot]
            if position in self.unexpanded:
                point = point or self._point(values)
                if self.unexpanded[position].holds(point):
                    yield position
            elif position != previous:
                yield position
            previous = position

    @cached_property
    def _lookups(self) -> tuple[list[tuple[int, list[Any], list[int]]], list[tuple[int, list[int]]]]:
        axes = [(position, self.space.axes[position], masks) for position, masks in self.masks.items()]
        return (
            [(position, axis.starts, masks) for position, axis, masks in axes if isinstance(axis, RangeAxis)],
            [(position, masks) for position, axis, masks in axes if not isinstance(axis, RangeAxis)],
        )

    def _point(self, values: Sequence[Any]) -> list[int]:
        return [
            1 << (axis.cell(value if value == value else None) if isinstance(axis, RangeAxis) else value)
            for axis, value in zip(self.space.axes, values, strict=True)
        ]


def index_blocks(layout: Layout) -> list[Block]:
    """At least one block, even if there are no rules."""
    starts, size = [0], 0
    for position, condition in enumerate(layout.conditions):
        if size >= _BLOCK_CONDITIONS:
            starts.append(position)
            size = 0
        size += count_conditions(condition)
    stops = [*starts[1:], len(layout.conditions)]
    return [Block(layout, start, stop) for start, stop in zip(starts, stops, strict=True)]


def _flipped(slots: int, flips: int) -> int:
    return slots ^ flips if flips else slots  # equal neighbours share one object


def _count_boxes(formula: Formula) -> int:
    count = 1 if formula.conjunctive else len(formula.bounds)
    for part in formula.parts:
        count = count * _count_boxes(part) if formula.conjunctive else count + _count_boxes(part)
    return count


def _expand(formula: Formula) -> list[Box]:
    if not formula.conjunctive:
        return [dict([bound]) for bound in formula.bounds] + [b for part in formula.parts for b in _expand(part)]
    boxes = [dict(formula.bounds)]
    for part in formula.parts:
        options = _expand(part)
        boxes = [intersection(box, option) for box in boxes for option in options]
    return [box for box in boxes if all(box.values())]
