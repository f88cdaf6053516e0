"""One space of records for two rulesets, which may declare the same input differently."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import accumulate
from operator import xor
from typing import Any

from treerules.analysis.diff.identities import Identities
from treerules.model.algebra.axes import (
    RANGE_TYPES,
    Axis,
    ListAxis,
    RangeAxis,
    edges,
    make_axis,
    mask_of,
    masks_by_key,
    members,
    run,
)
from treerules.model.algebra.formulas import Bound, DerivedTest, Space, derived_tests, group_tests, truth_axis
from treerules.model.conditions import (
    Between,
    Compare,
    Test,
    ValueTest,
)
from treerules.model.errors import DataError
from treerules.model.rules import RuleModel
from treerules.model.schema import Input, InputType, Value
from treerules.model.values import ValueReader, fold

_LISTED_TYPES = (InputType.CATEGORY, InputType.ORDERED)


class View(Space):
    """The shared axes as one ruleset sees them.

    For an input in `readings`, tests are answered on the ruleset's own axis, and each shared cell takes the
    answer of the own cell that it is read as.
    """

    def __init__(
        self,
        axes: Sequence[Axis],
        positions: dict[str, int],
        readings: dict[str, tuple[Axis, list[int]]],
        derived: dict[DerivedTest, int],
    ) -> None:
        super().__init__(axes)
        self.positions, self.derived = positions, derived
        self._readings = {name: (axis, _translation(axis, cells)) for name, (axis, cells) in readings.items()}

    def bound(self, test: Test, truth: bool) -> Bound:
        if isinstance(test, DerivedTest) or test.name not in self._readings:
            return super().bound(test, truth)
        own, translate = self._readings[test.name]
        return self.positions[test.name], translate(own.where(test, truth))


def _translation(own: Axis, cells: list[int]) -> Callable[[int], int]:
    """From a set of own cells to the shared cells that are read as one of them."""
    if own.input.type is InputType.CATEGORY:
        return _by_members(own, cells)
    # For each own cell, the shared cells that are read as an earlier one. Two of these bracket a run of cells.
    shared = masks_by_key(cells)
    read_before = list(accumulate((shared.pop(cell, 0) for cell in range(own.size)), xor, initial=0))
    return lambda mask: reduce(xor, (read_before[edge] for edge in edges(mask)), 0)


def _by_members(own: Axis, cells: list[int]) -> Callable[[int], int]:
    """A test names few of the categories, and a mask for each of them would take the square of their number."""
    shared: list[list[int]] = [[] for _ in range(own.size)]
    for position, cell in enumerate(cells):
        shared[cell].append(position)

    def translate(mask: int) -> int:
        if 2 * mask.bit_count() > own.size:
            return run(0, len(cells)) ^ translate(run(0, own.size) ^ mask)
        return mask_of(position for cell in members(mask) for position in shared[cell])

    return translate


class JointSpace:
    """The records that both rulesets accept.

    `disputed` lists raw values that perhaps only one of them accepts. `sampled` names the inputs whose
    declarations differ so much that the cells do not cover every way in which they could be read.
    """

    def __init__(self, old: RuleModel, new: RuleModel) -> None:
        self.disputed: list[tuple[str, Value | None]] = []
        self.sampled: list[str] = []
        self._models = (old, new)
        self._tests = [group_tests(model.used_conditions) for model in self._models]
        self._axes: list[Axis] = []
        self._positions: tuple[dict[str, int], ...] = ({}, {})
        self._readings: tuple[dict[str, tuple[Axis, list[int]]], ...] = ({}, {})
        used = [
            {item.name: replace(item, fixed=False, written=None) for item in model.used_inputs}
            for model in self._models
        ]
        for name in {**used[0], **used[1]}:
            self._add_input(name, {side: items[name] for side, items in enumerate(used) if name in items})
        numbers: dict[Hashable, int] = {}
        self.identities = [Identities(model, numbers) for model in self._models]
        self._add_lets()
        sides = zip(self._positions, self._readings, self._add_derived_tests(), strict=True)
        self.views = [View(self._axes, *own) for own in sides]

    def _add_input(self, name: str, items: dict[int, Input]) -> None:
        for side in items:
            self._positions[side][name] = len(self._axes)
        tests = {side: self._tests[side].get(name, []) for side in items}
        if len(set(items.values())) == 1:
            self._axes.append(make_axis(next(iter(items.values())), (test for own in tests.values() for test in own)))
            declared = [model.schema.by_name[name] for model in self._models if name in model.schema.by_name]
            if len({item.required for item in declared}) > 1:
                self.disputed.append((name, None))
            if len({item.valid for item in declared}) > 1 and isinstance(axis := self._axes[-1], RangeAxis):
                self.disputed += [(name, axis.example(cell)) for cell in (1, axis.size - 1)]
            return
        own_axes = [make_axis(items[side], tests[side]) for side in (0, 1)]
        shared = self._shared_axis(own_axes, tests[0] + tests[1])
        samples = [shared.example(cell) for cell in range(shared.size)]
        readings = [list(_own_cells(axis, samples)) for axis in own_axes]
        for cell, cells in enumerate(zip(*readings, strict=True)):
            if None in cells:
                shared.possible &= ~(1 << cell)
                self.disputed += [(name, samples[cell])] * (cells != (None, None))
        for side, axis in enumerate(own_axes):
            self._readings[side][name] = axis, [cell or 0 for cell in readings[side]]
        self._axes.append(shared)

    def _shared_axis(self, own_axes: list[Axis], tests: list[ValueTest]) -> Axis:
        """An axis of raw values, fine enough that each ruleset treats all values of a cell alike."""
        one, other = (axis.input for axis in own_axes)
        markers = (*one.missing_markers, *other.missing_markers)
        if one.type in _LISTED_TYPES and other.type in _LISTED_TYPES:
            if len({type(category) for category in (*one.categories, *other.categories)}) > 1:
                self.sampled.append(one.name)
            values = dict.fromkeys((*one.categories, *other.categories, *markers))
            # Where the rulesets may read other spellings of a value differently, a trailing space samples those.
            namesakes = Counter(fold(str(value)) for value in values)
            respelt = [f"{value} " for value in values if namesakes[fold(str(value))] > 1 or value in markers]
            return _samples_axis(one.name, [*values, *respelt])
        if one.type is other.type is InputType.TEXT:
            named = [value for axis in own_axes if isinstance(axis, ListAxis) for value in axis.values]
            return make_axis(Input(one.name, one.type, tuple(map(str, (*named, *markers)))))
        words = [marker for marker in set(one.missing_markers) ^ set(other.missing_markers) if isinstance(marker, str)]
        self.disputed += [(one.name, word) for word in sorted(words)]
        alike = one.type is other.type and {one.aware, other.aware} != {True, False}
        # A marker such as "0" makes the text missing but not the number, which no cell can express.
        readable = any(cell is not None for cell in _own_cells(make_axis(Input(one.name, one.type)), words))
        if readable or not alike:
            self.sampled.append(one.name)
        if alike and one.type in RANGE_TYPES:
            bare = replace(one, required=False, missing_markers=(), valid=None, aware=one.aware or other.aware)
            cuts = [
                Compare(one.name, "=", value) for value in RangeAxis(replace(bare, missing_markers=markers)).markers
            ]
            ranges = [Between(one.name, *item.valid) for item in (one, other) if item.valid]
            return RangeAxis(bare, (*tests, *cuts, *ranges))
        examples = [axis.example(cell) for axis in own_axes for cell in members(axis.possible) if cell]
        return _samples_axis(one.name, [*examples, *markers])

    def _add_lets(self) -> None:
        """`let`s that calculate the same from inputs that are read alike share an axis, whatever their names."""
        tests: dict[int, list[ValueTest]] = {}
        for own, cutting in zip(self.identities, self._tests, strict=True):
            for name, number in own.lets.items():
                tests.setdefault(number, []).extend(cutting.get(name, ()))
        positions = {number: position for position, number in enumerate(tests, len(self._axes))}
        self._axes += [RangeAxis(Input("let", InputType.NUMBER), cutting) for cutting in tests.values()]
        for side, own in enumerate(self.identities):
            self._positions[side].update({name: positions[number] for name, number in own.lets.items()})

    def _add_derived_tests(self) -> list[dict[DerivedTest, int]]:
        """Likewise, tests that ask the same share an axis."""
        positions: dict[int, int] = {}
        sides = [
            {
                test: positions.setdefault(own.of_condition(test), len(self._axes) + len(positions))
                for test in derived_tests(model.used_conditions)
            }
            for model, own in zip(self._models, self.identities, strict=True)
        ]
        self._axes += [truth_axis() for _ in positions]
        return sides


def _samples_axis(name: str, samples: list[Any]) -> Axis:
    return ListAxis(Input(name, InputType.CATEGORY, tuple(samples)))


def _own_cells(axis: Axis, samples: Sequence[Value | None]) -> Iterator[int | None]:
    """The cell that each raw value is read as, or None where it is refused."""
    reader = ValueReader(axis.input)
    for sample in samples:
        try:
            yield axis.cell(reader.read(sample))
        except DataError:
            yield None
