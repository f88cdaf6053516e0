"""The least change of each single input that would alter a record's outcome."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any, Literal

from treerules.engine.explain.slices import rules_in_play
from treerules.engine.explain.through_lets import LetLine, OutOfWork
from treerules.language.display import json_value, value_text
from treerules.language.formatter import format_name
from treerules.model.algebra.axes import Axis, ListAxis, RangeAxis, first_member, make_axis, neighbour, run
from treerules.model.algebra.formulas import NEVER, Bound, Space, group_tests
from treerules.model.conditions import Test
from treerules.model.reference import Values, calculate, first_true, truth
from treerules.model.rules import Default, Rule, RuleModel
from treerules.model.schema import Input, InputType, Outcome, Schema, Value

# Losing a value, or giving one that the rules do not know, is offered last. Other sizes are at most 2.
_LAST_RESORT = 3.0
# The least divisor of a relative change, so that the step from zero to the next float counts as tiny.
_NEARLY_ZERO = 1e-300


@dataclass(frozen=True)
class InputChange:
    """Setting `input` to `new` gives `outcome` by `rule`.

    If `new` is the first value past a round `limit`, `relation` says on which side. `size` makes inputs
    comparable: the change as a share of the larger number, of a year, or of an order's length; otherwise 1.
    """

    input: str
    old: Value | None
    new: Value | None
    relation: Literal["to", "above", "below"]
    limit: Value | None
    size: float
    outcome: Outcome
    rule: str

    def to_dict(self) -> dict[str, Any]:
        values = {"old": json_value(self.old), "new": json_value(self.new), "limit": json_value(self.limit)}
        return {**vars(self), **values, "text": str(self)}

    def __str__(self) -> str:
        new = value_text(self.new) if self.relation == "to" else f"just {self.relation} {value_text(self.limit)}"
        return f"{format_name(self.input)} from {value_text(self.old)} to {new}"


def smallest_changes(
    model: RuleModel, values: Values, outcome: Outcome
) -> tuple[tuple[InputChange, ...], tuple[str, ...]]:
    """The changes by rising size, and the inputs for which the search did not finish."""
    in_play = rules_in_play(model, values)
    changes, undecided = [], []
    for item in model.used_inputs:
        varied = _Varied(model, values, item, in_play[item.name])
        try:
            found = [varied.change(value) for value in varied.candidates(outcome)]
        except OutOfWork:
            undecided.append(item.name)
            continue
        if found:
            changes.append(min(found, key=varied.distance))
    return tuple(sorted(changes, key=lambda change: change.size)), tuple(undecided)


class _Line(Space):
    """The records that differ from one record in at most one input."""

    def __init__(self, axis: Axis, values: Values, schema: Schema) -> None:
        super().__init__([axis])
        self._values, self._schema = values, schema

    def bound(self, test: Test, wanted: bool) -> Bound:
        if test.name in self.positions:
            return super().bound(test, wanted)
        return 0, self.possible[0] if truth(test, self._values, self._schema) is wanted else 0


class _Varied:
    """One input of a record, free to change while the others stay."""

    def __init__(self, model: RuleModel, values: Values, item: Input, rules: list[Rule]):
        self._model, self._values, self._name, self._rules = model, values, item.name, rules
        self._old: Any = values[item.name]
        self._tests = group_tests(rule.condition for rule in rules)
        self._axis = make_axis(item, self._tests.get(item.name, ()))
        self._lets = [let for let in model.used_lets if item.name in model.inputs_behind[let.name]]

    def decider(self, value: Value | None) -> Rule | Default:
        values = {**self._values, self._name: value}
        for let in self._lets:
            values[let.name] = calculate(let.expression, values)
        position = first_true(self._rules, values, self._model.schema)
        return self._rules[position] if position < len(self._rules) else self._model.default

    def candidates(self, outcome: Outcome) -> Iterator[Value | None]:
        """Values that give another outcome. The nearest on either side is among them."""
        axis = self._axis
        if isinstance(axis, RangeAxis) and any(let.name in self._tests for let in self._lets):
            line = LetLine(axis, self._lets, self._tests, self._values)
            yield from line.nearest(lambda value: self.decider(value).outcome != outcome)
            yield from [None] * (not axis.input.required and self.decider(None).outcome != outcome)
            return
        cells, here = self._cells_without(outcome), axis.cell(self._old)
        above, below = cells & ~run(0, here + 1), cells & run(1, here)
        if isinstance(axis, RangeAxis) and here:
            yield from [axis.bounds(first_member(above))[0]] if above else ()
            yield from [axis.bounds(below.bit_length() - 1)[1]] if below else ()
        else:
            yield from [axis.example(first_member(above))] if above else ()
            yield from [axis.example(below.bit_length() - 1)] if below else ()
        yield from [None] * (cells & 1)

    def change(self, new: Any) -> InputChange:
        relation: Literal["to", "above", "below"] = "to"
        limit = None
        if isinstance(self._axis, RangeAxis) and new is not None and self._old is not None:
            before = neighbour(new, -1 if new > self._old else +1)
            if len(value_text(before)) + 4 < len(value_text(new)):  # 0.4 against 0.4000000000000001
                relation, limit = "above" if new > self._old else "below", before
        rule = self.decider(new)
        return InputChange(self._name, self._old, new, relation, limit, self._size(new), rule.outcome, rule.name)

    def distance(self, change: InputChange) -> tuple[bool, Any]:
        """Orders the changes of this one input, in its own unit where it has one."""
        measurable = isinstance(self._axis, RangeAxis) and change.new is not None and self._old is not None
        return change.size == _LAST_RESORT, abs(change.new - self._old) if measurable else change.size

    def _cells_without(self, outcome: Outcome) -> int:
        line = _Line(self._axis, self._values, self._model.schema)
        undecided, others = self._axis.possible, 0
        for rule in self._rules:
            formula = line.formula(rule.condition)
            taken = 0 if formula == NEVER else undecided & line.hull(formula).get(0, undecided)
            undecided ^= taken
            others |= taken if rule.outcome != outcome else 0
        return others | (undecided if self._model.default.outcome != outcome else 0)

    def _size(self, new: Any) -> float:
        axis, old = self._axis, self._old
        unlisted = axis.other if isinstance(axis, ListAxis) else None
        if new is None or (axis.cell(new) == unlisted and not axis.input.open):
            return _LAST_RESORT
        if old is None or axis.cell(old) == unlisted:
            return 1.0
        if axis.input.type is InputType.ORDERED:
            return abs(axis.cell(new) - axis.cell(old)) / len(axis.input.categories)
        if isinstance(new, date):
            return float(min(abs(new - old) / timedelta(days=365), 2.0))
        if axis.input.type is InputType.NUMBER and math.isfinite(new - old):
            return float(abs(new - old) / max(abs(new), abs(old), _NEARLY_ZERO))
        return 1.0
