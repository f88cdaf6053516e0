"""A generated Python function that reads and validates a record, and then runs the lines that it is given.

The source is made of fixed words, numbers and numbered variables alone. Every name and text of the ruleset reaches
it as an object in its globals, so nothing that a rule file holds can become code.
"""

import math
import sys
from collections.abc import Callable
from datetime import date
from operator import itemgetter
from typing import Any

from treerules.engine.index import Block
from treerules.model.algebra.axes import Axis, ListAxis
from treerules.model.expressions import Constant, Expression, Negate, Reference
from treerules.model.rules import RuleModel
from treerules.model.schema import Input, InputType
from treerules.model.values import EXACT_INTEGERS, ValueReader, shown

Warnings = tuple[str, ...]
_OPERATIONS = {"+": "{0} + {1}", "-": "{0} - {1}", "*": "{0} * {1}", "/": "{0} / {1} if {1} else nan"}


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
            slowly = f"{v}, w = {self.constant(_cell_reader(reader, axis))}({v}, w)"
            if axis.values and isinstance(axis.values[0], float):  # True equals 1, but is no number
                self._reading += [
                    f"if type({v}) in (int, float) and {v} in {known}: {v} = {known}[{v}]",
                    f"else: {slowly}",
                ]
            else:
                self._reading += [f"try: {v} = {known}[{v}]", f"except (KeyError, TypeError): {slowly}"]
            return
        slowly = f"{v} = {self.constant(_value_reader(reader))}({v})"
        markers = frozenset(marker for marker in item.missing_markers if not isinstance(marker, str))
        marked = f"{v} in {self.constant(markers)}" if markers else ""
        if item.type is InputType.NUMBER:
            self._reading += [
                f"if {v}.__class__ is not float:",
                f"    if {v}.__class__ is int and {-EXACT_INTEGERS} <= {v} <= {EXACT_INTEGERS}: {v} = float({v})",
                *([] if item.required else [f"    elif {v} is None: {v} = nan"]),
                f"    else: {slowly}",
            ]
            if doubts := " or ".join(filter(None, [marked, f"{v} != {v}" * item.required])):
                self._reading.append(f"if {doubts}: {slowly}")
        elif item.type is InputType.DATE and not markers:
            self._reading.append(f"if type({v}) is not {self.constant(date)}: {slowly}")
        else:
            self._reading.append(slowly)

    def _calculate(self, expression: Expression) -> str:
        """One statement per operation, since Python's compiler limits nesting. NaN carries a missing value along."""
        if isinstance(expression, Constant):
            return self.constant(float(expression.value))
        if isinstance(expression, Reference):
            return f"v{self._positions[expression.name]}"
        if isinstance(expression, Negate):
            result = f"-{self._calculate(expression.operand)}"
        else:
            left, right = self._calculate(expression.left), self._calculate(expression.right)
            result = _OPERATIONS[expression.op].format(left, right)
        name = f"t{len(self._reading)}"
        self._reading.append(f"{name} = {result}")
        return name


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
