"""A generated Python function that reads and validates a record, and finds the rule that decides it.

The source is made of fixed words, numbers and numbered variables alone. Every name and text of the ruleset reaches
it as an object in its globals, so nothing that a rule file holds can become code.
"""

import math
import sys
from bisect import bisect_right
from collections.abc import Callable
from datetime import date
from operator import itemgetter
from typing import Any, assert_never

from treerules.engine.index import Block
from treerules.model.algebra.axes import MISSING, Axis, ListAxis, RangeAxis, edges, members
from treerules.model.algebra.formulas import Formula
from treerules.model.expressions import Arithmetic, Constant, Expression, Negate, Reference
from treerules.model.rules import RuleModel
from treerules.model.schema import Input, InputType
from treerules.model.values import EXACT_INTEGERS, ValueReader, shown

Warnings = tuple[str, ...]
_OPERATIONS = {"+": "{0} + {1}", "-": "{0} - {1}", "*": "{0} * {1}", "/": "{0} / {1} if {1} else nan"}
_MOST_CELLS_SPELT_OUT = 100  # a binary search written as comparisons beats `bisect`, but takes time to compile
_MOST_RANGES_TRIED = 4


class Program:
    """Variable `v<i>` holds axis i as `Block.true_rules` takes it, and `w` the warnings."""

    def __init__(self, model: RuleModel, block: Block, as_dict: Callable[[Any], dict[str, Any]]) -> None:
        self._globals: dict[str, Any] = {"nan": math.nan, "as_dict": as_dict}
        self._axes = block.space.axes
        self._positions = block.space.positions
        self._reading: list[str] = []
        self._fetch([item.name for item in model.used_inputs])
        for position in range(len(model.used_inputs)):
            self._validate(f"v{position}", self._axes[position])
        for let in model.used_lets:
            self._reading.append(f"v{self._positions[let.name]} = {self._calculate(let.expression)}")

    def constant(self, value: object) -> str:
        if type(value) is float and math.isfinite(value):
            return f"({value!r})"  # quicker to load than a global
        name = f"k{len(self._globals)}"
        self._globals[name] = value
        return name

    def values(self) -> str:
        return f"({''.join(f'v{position}, ' for position in range(len(self._axes)))})"

    def function(self, lines: list[str]) -> Callable[[Any], Any]:
        """A function of a record that reads it and then runs these lines."""
        source = "\n    ".join(["def run(record, float=float):", *self._reading, *lines])
        exec(compile(source, "<treerules>", "exec"), self._globals)
        function: Callable[[Any], Any] = self._globals.pop("run")
        return function

    def _fetch(self, names: list[str]) -> None:
        variables = ", ".join(f"v{position}" for position in range(len(names)))
        fetch = f"{variables} = {self.constant(itemgetter(*map(sys.intern, names)))}(record)" if names else "pass"
        self._reading += [
            "w = ()",
            "if type(record) is not dict: record = as_dict(record)",
            f"try: {fetch}",
            f"except KeyError: record = as_dict(record); {fetch}",
        ]

    def _validate(self, v: str, axis: Axis) -> None:
        item, reader = axis.input, ValueReader(axis.input)
        if isinstance(axis, ListAxis):
            cells: dict[object, int] = {
                value: cell for cell, value in enumerate(axis.values, 1) if axis.possible >> cell & 1
            }
            known = self.constant(cells if item.required else {None: 0, **cells})
            general = f"{v}, w = {self.constant(_cell_reader(reader, axis))}({v}, w)"
            if axis.values and isinstance(axis.values[0], float):  # True equals 1, but is no number
                self._reading += [
                    f"if type({v}) in (int, float) and {v} in {known}: {v} = {known}[{v}]",
                    f"else: {general}",
                ]
            else:
                self._reading += [f"try: {v} = {known}[{v}]", f"except (KeyError, TypeError): {general}"]
            return
        general = f"{v} = {self.constant(_value_reader(reader))}({v})"
        markers = frozenset(marker for marker in item.missing_markers if not isinstance(marker, str))
        marked = f"{v} in {self.constant(markers)}" if markers else ""
        if item.type is InputType.NUMBER:
            self._reading += [
                f"if {v}.__class__ is not float:",
                f"    if {v}.__class__ is int and {-EXACT_INTEGERS} <= {v} <= {EXACT_INTEGERS}: {v} = float({v})",
                *([] if item.required else [f"    elif {v} is None: {v} = nan"]),
                f"    else: {general}",
            ]
            if suspect := " or ".join(filter(None, [marked, f"{v} != {v}" * item.required])):
                self._reading.append(f"if {suspect}: {general}")
        elif item.type is InputType.DATE and not markers:
            self._reading.append(f"if type({v}) is not {self.constant(date)}: {general}")
        else:
            self._reading.append(general)

    def _calculate(self, expression: Expression) -> str:
        """One statement per operation, since Python's compiler limits nesting. NaN carries a missing value along."""
        if isinstance(expression, Constant):
            return self.constant(float(expression.value))
        if isinstance(expression, Reference):
            return f"v{self._positions[expression.name]}"
        if isinstance(expression, Negate):
            result = f"-{self._calculate(expression.operand)}"
        elif isinstance(expression, Arithmetic):
            left, right = self._calculate(expression.left), self._calculate(expression.right)
            result = _OPERATIONS[expression.op].format(left, right)
        else:
            assert_never(expression)
        name = f"t{len(self._reading)}"
        self._reading.append(f"{name} = {result}")
        return name


def try_in_turn(program: Program, block: Block) -> list[str]:
    """Lines that test rule after rule, and set `found` to the first true one's position, or to -1."""

    def holds(formula: Formula) -> str:
        parts = [_within(program, f"v{axis}", block.space.axes[axis], cells) for axis, cells in formula.bounds]
        parts += map(holds, formula.parts)
        return f"({(' and ' if formula.conjunctive else ' or ').join(parts) or formula.conjunctive})"

    tries = [f"    if {holds(formula)}: found = {position}; break" for position, formula in enumerate(block.formulas)]
    return ["while True:", *tries, "    found = -1; break"]


def look_up(program: Program, block: Block) -> list[str]:
    """Lines that set `found` from the index: `Block.true_rules`, unrolled. No rule may be unexpanded."""
    lines = [f"slots = {program.constant((1 << len(block.boxes)) - 1)}"]
    for position, masks in block.masks.items():
        v, axis = f"v{position}", block.space.axes[position]
        if not isinstance(axis, RangeAxis):
            mask = f"{program.constant(masks)}[{v}]"
        elif axis.input.type is InputType.NUMBER and axis.size <= _MOST_CELLS_SPELT_OUT:
            mask = _binary_search(program, v, axis, masks, 1, axis.size)
        else:
            mask = f"{program.constant(masks)}[{_cell(program, v, axis)}]"
        lines.append(f"slots &= {mask}")
    return [*lines, f"found = {program.constant([-1, *block.owners])}[(slots & -slots).bit_length()]"]


def _cell(program: Program, v: str, axis: RangeAxis) -> str:
    return f"({program.constant(bisect_right)}({program.constant(axis.starts)}, {v}) if {v} == {v} else 0)"


def _binary_search(program: Program, v: str, axis: RangeAxis, masks: list[int], first: int, stop: int) -> str:
    if stop - first > 1:
        middle = (first + stop) // 2
        below, above = (_binary_search(program, v, axis, masks, *half) for half in ((first, middle), (middle, stop)))
        return f"({below} if {v} < {program.constant(axis.starts[middle - 1])} else {above})"
    if stop == axis.size:  # NaN fails every `<`, so it ends up in the last cell
        return f"({program.constant(masks[first])} if {v} == {v} else {program.constant(masks[0])})"
    return program.constant(masks[first])


def _within(program: Program, v: str, axis: Axis, cells: int) -> str:
    if not isinstance(axis, RangeAxis):
        if cells.bit_count() == 1:
            return f"{v} == {cells.bit_length() - 1}"
        if 2 * cells.bit_count() <= axis.size:
            return f"{v} in {program.constant(frozenset(members(cells)))}"
        return f"{v} not in {program.constant(frozenset(members(axis.possible & ~cells)))}"
    ends = list(edges(cells & ~MISSING))
    if len(ends) > 2 * _MOST_RANGES_TRIED:
        return f"{_cell(program, v, axis)} in {program.constant(frozenset(members(cells)))}"
    options = [f"{v} != {v}"] if cells & MISSING else []
    for first, stop in zip(ends[::2], ends[1::2], strict=True):
        tests = [f"{v} >= {program.constant(axis.starts[first - 1])}"] if first > 1 else []
        tests += [f"{v} < {program.constant(axis.starts[stop - 1])}"] if stop < axis.size else []
        if not tests or axis.input.type is not InputType.NUMBER:  # a date cannot be compared with NaN
            tests.insert(0, f"{v} == {v}")
        options.append(" and ".join(tests))
    return f"({' or '.join(options) or False})"


def unknown_value_warning(item: Input, value: object) -> str:
    return f"Input {item.name!r} has the value {shown(value)}, which the rules do not know."


def _value_reader(reader: ValueReader) -> Callable[[object], Any]:
    return lambda raw: math.nan if (value := reader.read(raw)) is None else value


def _cell_reader(reader: ValueReader, axis: Axis) -> Callable[[object, Warnings], tuple[int, Warnings]]:
    def read(raw: object, warnings: Warnings) -> tuple[int, Warnings]:
        value = reader.read(raw)
        if reader.is_unknown(value):
            warnings += (unknown_value_warning(axis.input, value),)
        return axis.cell(value), warnings

    return read
