"""Guesses at the input values that give a `let`, a score or a derived test a wanted value.

A guess may be wrong: whoever uses it calculates its effect.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from random import Random
from typing import Any, assert_never

from treerules.analysis.solver.derived_axes import Calculated, Record
from treerules.model.algebra.axes import Axis, RangeAxis, first_member, members
from treerules.model.algebra.formulas import TRUTH_CELLS
from treerules.model.conditions import CompareNames, TextMatch
from treerules.model.expressions import (
    CALENDAR_FUNCTIONS,
    Arithmetic,
    Call,
    Constant,
    Expression,
    Let,
    Negate,
    Reference,
    Score,
    iter_references,
)
from treerules.model.reference import added, calculate, truth


def some_value(axis: Axis, cell_mask: int, rng: Random, spread: int) -> Any:
    """The cell's example, or a random number in it. The first tries stay near the example, for a plain record."""
    cell = first_member(cell_mask)
    example = axis.example(cell)
    if not isinstance(axis, RangeAxis) or not isinstance(example, float):
        return example
    if not spread:
        # A zero operand would fix a product, or void a quotient.
        return 1.0 if example == 0 and axis.cell(1.0) == cell else example
    low, high = axis.bounds(cell)
    drawn = round(example + rng.choice((-1, 1, 1)) * 10 ** rng.uniform(-2, spread), 2)
    if not low <= drawn <= high and math.isfinite(high - low):
        drawn = rng.uniform(low, high)
    return drawn if low <= drawn <= high and rng.random() < 0.7 else example


class Moves:
    """From the `operands` as they are, towards the point `aim`. Each move gives new values for some of them."""

    def __init__(self, own: Calculated, operands: Record, aim: Sequence[int], rng: Random, spread: int) -> None:
        self._own, self._aim, self._rng, self._spread = own, aim, rng, spread
        self._values = own.values(operands) or {}

    def towards(self, axis: int) -> Record:
        for test, position in self._own.tests.items():
            if position == axis:
                return self._text(test.name) if isinstance(test, TextMatch) else self._comparison(test)
        name = next(name for name, position in self._own.axes.items() if position == axis)
        return self._number(Reference(name), self._aimed_at(name))

    def _number(self, node: Expression, target: Any) -> Record:
        """Undoes the arithmetic, down to one input. A `target` of None is missing."""
        while not isinstance(node, Constant):
            if target != target:  # infinity minus infinity
                target = None
            if isinstance(node, Arithmetic):
                node, target = self._undo(node, target)
            elif isinstance(node, Negate):
                node, target = node.operand, target and -target
            elif isinstance(node, Call):
                if node.function in CALENDAR_FUNCTIONS:
                    return self._calendar(node, target)
                arguments = node.arguments[:1] if node.function == "round" else node.arguments
                sign = self._rng.choice((1, -1)) if node.function == "abs" else 1
                node, target = self._one_of(arguments), target and sign * target
            elif not isinstance(node, Reference):
                assert_never(node)
            elif isinstance(let := self._own.lets.get(node.name), Let):
                node = let.expression
            else:
                return {node.name: target} if let is None else self._score(let, target)
        return {}

    def _undo(self, node: Arithmetic, target: Any) -> tuple[Expression, Any]:
        """One side of the operation, and the value that it needs for the result to be `target`."""
        side = self._one_of((node.left, node.right))
        leftward = side is node.left
        other = calculate(node.right if leftward else node.left, self._values)
        if target is None:
            return side, 0.0 if node.op == "/" and not leftward else None
        if other is None:
            return side, 1.0
        if node.op == "+":
            return side, target - other
        if node.op == "-":
            return side, target + other if leftward else other - target
        if node.op == "*":
            return side, target / other if other else 1.0
        return side, target * other if leftward else other / target if target else 1.0

    def _one_of(self, expressions: Sequence[Expression]) -> Expression:
        return self._rng.choice([node for node in expressions if self._varies(node)] or expressions)

    def _varies(self, expression: Expression) -> bool:
        return any(self._own.model.inputs_behind[reference.name] for reference in iter_references(expression))

    def _score(self, score: Score, target: Any) -> Record:
        schema, now = self._own.model.schema, self._values[score.name]
        counting = (add for add in score.adds if add.condition is None or truth(add.condition, self._values, schema))
        free = [add for add in counting if self._varies(add.amount)]
        if free and None not in (target, now) and self._rng.random() < 0.8:
            add = self._rng.choice(free)
            return self._number(add.amount, target - now + added(add, self._values, schema, None))
        names = self._own.model.inputs_behind[score.name]
        return {name: self._any_value(name) for name in self._rng.sample(names, (len(names) + 2) // 3)}

    def _calendar(self, node: Call, target: Any) -> Record:
        names = [reference.name for reference in iter_references(node)]
        name = self._rng.choice(names)
        if target is None:
            return {name: None}
        moments = {name: self._values[name] or self._any_value(name) for name in names}
        with suppress(OverflowError, ValueError, AttributeError, TypeError):  # the target is no date
            whole, moment = self._rng.choice((math.floor, math.ceil))(target), moments[name]
            if node.function == "days_between":
                gap = whole - (moments[names[1]].toordinal() - moments[names[0]].toordinal())
                moments[name] += timedelta(days=gap if name == names[1] else -gap)
            elif node.function == "weekday":
                moments[name] += timedelta(days=(whole - moment.isoweekday()) % 7 - self._rng.choice((0, 7)))
            else:
                moments[name] = moment.replace(**{node.function: whole})
        return moments

    def _comparison(self, test: CompareNames) -> Record:
        name, other = self._rng.sample((test.name, test.other), 2)
        if not self._own.model.inputs_behind[name]:
            name, other = other, name
        aim = self._aim[self._own.tests[test]]
        if self._values[other] is None and aim != 1 << TRUTH_CELLS[None]:
            return self._set(other, self._any_value(other))
        axis, position = self._axis(name), self._own.space.positions[name]
        choices = [None, *_around(self._values[other], self._rng), self._any_value(name)]
        fitting: list[tuple[bool, int, Any]] = []
        for value in choices:
            with suppress(TypeError):  # only one of two times has a zone
                if aim == 1 << TRUTH_CELLS[truth(test, {**self._values, name: value}, self._own.model.schema)]:
                    fitting.append((1 << axis.cell(value) != self._aim[position], len(fitting), value))
        return self._set(name, min(fitting)[2]) if fitting else {}

    def _text(self, name: str) -> Record:
        """A text with all the pieces that the aim wants in it."""
        wanted: dict[str, list[str]] = {"starts with": [], "contains": [], "ends with": []}
        for test, axis in self._own.tests.items():
            if isinstance(test, TextMatch) and test.name == name and self._aim[axis] == 1 << TRUTH_CELLS[True]:
                wanted[test.op].append(test.needle)
        filler = self._rng.choice("x0_#") if self._spread else "x"
        start, end = (max(wanted[op], key=len, default="") for op in ("starts with", "ends with"))
        return {name: filler.join((start, *wanted["contains"], end)) if any(wanted.values()) else self._aimed_at(name)}

    def _set(self, name: str, value: Any) -> Record:
        return self._number(Reference(name), value) if name in self._own.lets else {name: value}

    def _axis(self, name: str) -> Axis:
        return self._own.space.axes[self._own.space.positions[name]]

    def _aimed_at(self, name: str) -> Any:
        return some_value(self._axis(name), self._aim[self._own.space.positions[name]], self._rng, self._spread)

    def _any_value(self, name: str) -> Any:
        cells = [cell for cell in members(self._axis(name).possible) if cell] or [0]
        return some_value(self._axis(name), 1 << self._rng.choice(cells), self._rng, self._spread)


def _around(value: Any, rng: Random) -> Iterator[Any]:
    """The value, and others just below and above it."""
    yield value
    if isinstance(value, bool):
        yield not value
    elif isinstance(value, str):
        yield f"{value} {rng.randrange(2, 10)}"
    elif isinstance(value, float):
        yield from (value + sign * step for step in (1, 0.01, abs(value) / 2) for sign in (1, -1))
    elif isinstance(value, time):
        yield from (moment.time() for moment in _around(datetime.combine(date(2000, 1, 1), value), rng))
    elif isinstance(value, date):
        for step in (timedelta(days=1), timedelta(days=-1), timedelta(minutes=1), timedelta(minutes=-1)):
            with suppress(OverflowError):
                yield value + step
