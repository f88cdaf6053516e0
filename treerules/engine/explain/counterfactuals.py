"""The least change of each single input that would alter a record's outcome."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from typing import Any, Literal

from treerules.engine.explain.bisection import MOST_WORK, Bisection, OutOfWork
from treerules.engine.explain.intervals import Region
from treerules.engine.explain.slices import rules_in_play
from treerules.language.display import json_value, value_text
from treerules.language.literals import format_name
from treerules.model.algebra.axes import Axis, ListAxis, RangeAxis, first_member, make_axis, members, neighbour, run
from treerules.model.algebra.formulas import NEVER, Bound, Space, derived_tests, group_tests
from treerules.model.conditions import CompareNames, Test, TextMatch, names_in, tested_names
from treerules.model.errors import DataError
from treerules.model.expressions import Given, Score
from treerules.model.reference import Values, derive, first_true, given_value, truth
from treerules.model.rules import Default, Rule, RuleModel
from treerules.model.schema import Input, InputType, Outcome, Schema, Value
from treerules.model.tolerance import EPSILON, MOST_SLACK, scale_name
from treerules.model.values import ValueReader

# Losing a value, or giving one that the rules do not know, is offered last. Other sizes are at most 2.
_LAST_RESORT = 3.0
# The least divisor of a relative change, so that the step from zero to the next float counts as tiny.
_NEARLY_ZERO = 1e-300


@dataclass(frozen=True)
class InputChange:
    """Setting `input` to `new` gives `outcome` by `rule`.

    If `new` is the first value past a round `limit`, `relation` says on which side. `size` makes inputs
    comparable: the change as a share of the larger number, of a year or a day, or of an order's length; otherwise 1.
    """

    input: str
    old: Value | None
    new: Value | None
    relation: Literal["to", "above", "below"]
    limit: Value | None
    size: float
    outcome: Outcome | None
    rule: str

    def to_dict(self) -> dict[str, Any]:
        values = {"old": json_value(self.old), "new": json_value(self.new), "limit": json_value(self.limit)}
        return {**vars(self), **values, "text": str(self)}

    def __str__(self) -> str:
        new = value_text(self.new) if self.relation == "to" else f"just {self.relation} {value_text(self.limit)}"
        return f"{format_name(self.input)} from {value_text(self.old)} to {new}"


def smallest_changes(
    model: RuleModel, values: Values, outcome: Given
) -> tuple[tuple[InputChange, ...], tuple[str, ...]]:
    """The changes by rising size, and the inputs for which the search did not finish.

    A computed `outcome` counts as altered when a rule with another formula decides.
    """
    in_play = rules_in_play(model, values)
    changes, undecided = [], []
    for item in (item for item in model.used_inputs if not item.fixed):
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
        self._lets = [let for let in model.used_lets if item.name in model.inputs_behind[let.name]]
        conditions = [rule.condition for rule in rules]
        tested = {name for own in conditions for name in names_in(own)}
        conditions += [
            add.condition for let in self._lets if isinstance(let, Score) for add in let.adds if add.condition
        ]
        self._derived = [test for test in derived_tests(conditions) if item.name in tested_names(test)]
        self._indirect = bool(self._derived) or any(let.name in tested for let in self._lets)
        compared = (test for test in model.name_comparisons if item.name in tested_names(test))
        self._partners = [values[name] for test in compared for name in tested_names(test) if name != item.name]
        if item.type is InputType.DATETIME and item.aware is None:
            moments = (value for value in (self._old, *self._partners) if isinstance(value, datetime))
            item = replace(item, aware=next((value.tzinfo is not None for value in moments), None))
        self._axis = make_axis(item, group_tests(conditions).get(item.name, ()))

    def _with(self, value: Value | None) -> Values:
        values = {**self._values, self._name: value}
        derive(self._lets, values, self._model)
        return values

    def decider(self, value: Value | None) -> Rule | Default:
        position = first_true(self._rules, self._with(value), self._model.schema)
        return self._rules[position] if position < len(self._rules) else self._model.default

    def candidates(self, outcome: Given) -> Iterator[Value | None]:
        """Values that give another outcome. The nearest on either side is among them."""
        axis = self._axis
        if self._indirect:
            found = self._bisect(axis, outcome) if isinstance(axis, RangeAxis) else self._try_each(axis, outcome)
            yield from found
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

    def _try_each(self, axis: Axis, outcome: Given) -> list[Value]:
        """Text can match its patterns in too many combinations to try them all."""
        options = [axis.example(cell) for cell in members(axis.possible & ~1)]
        if any(isinstance(test, CompareNames) for test in self._derived) and isinstance(axis, ListAxis) and axis.other:
            known = tuple(value for value in self._partners if isinstance(value, str | float))
            apart = ListAxis(replace(axis.input, categories=(*axis.input.categories, *known)))
            options += [*known, apart.example(apart.size - 1)]
        patterns = [test for test in self._derived if isinstance(test, TextMatch)]
        for test in patterns:
            old = self._old or "other"
            options += [
                test.value + old if test.op == "starts with" else old + test.value,
                f"x{test.value}x",
                test.value,
            ]
        reader, found = ValueReader(axis.input), []
        for option in options:
            with suppress(DataError):  # a partner's value that this input does not take
                if (value := reader.read(option)) is not None and self.decider(value).outcome != outcome:
                    found.append(value)
        if not found and patterns and len(self._derived) > 1:
            raise OutOfWork
        return found

    def _bisect(self, axis: RangeAxis, outcome: Given) -> Iterator[Value]:
        region = Region(self._model, self._values, self._name, self._lets)

        def promising(low: Any, high: Any) -> bool:
            if region.work > MOST_WORK:
                raise OutOfWork
            region.move_to(low, high)
            for rule in self._rules:
                fires = region.maybe(rule.condition)
                if fires.true and (fires.sure or rule.outcome != outcome):
                    return rule.outcome != outcome
            return self._model.default.outcome != outcome

        search = Bisection(axis, lambda value: self.decider(value).outcome != outcome, promising)
        for value in search.nearest(self._old):
            on_paper = self._on_paper(value) if isinstance(value, float) else value
            yield on_paper if search.takes(on_paper) else value

    def _on_paper(self, limit: float) -> float:
        """The short number that a limit stands for: the slack of a `let` moves 1200 to 1199.9999999999857."""
        exact: Mapping[str, Any] = self._with(limit)
        for number in (0.0, *(float(f"{limit:.{digits}e}") for digits in range(12))):
            if abs(number - limit) <= 10 * EPSILON * abs(limit):
                return number
            if abs(number - limit) <= 2 * MOST_SLACK + 1e-9 * abs(limit):
                short: Mapping[str, Any] = self._with(number)
                for name in (let.name for let in self._lets if exact[let.name] is not None):
                    slack = min(EPSILON * (exact.get(scale_name(name)) or 0.0), MOST_SLACK)
                    if short[name] is not None and 0 < abs(short[name] - exact[name]) <= 2 * slack:
                        return number
        return limit

    def change(self, new: Any) -> InputChange:
        relation: Literal["to", "above", "below"] = "to"
        limit = None
        if isinstance(self._axis, RangeAxis) and new is not None and self._old is not None:
            before = neighbour(new, -1 if new > self._old else +1)
            if self._indirect and isinstance(new, float) and (self._on_paper(new) < new) == (new > self._old):
                before = self._on_paper(new)
            if len(value_text(before)) + 4 < len(value_text(new)):  # 0.4 against 0.4000000000000001
                relation, limit = "above" if new > self._old else "below", before
        rule = self.decider(new)
        outcome = given_value(self._model, rule.outcome, self._with(new))
        return InputChange(self._name, self._old, new, relation, limit, self._size(new), outcome, rule.name)

    def distance(self, change: InputChange) -> tuple[bool, Any]:
        """Orders the changes of this one input, in its own unit where it has one."""
        measurable = isinstance(self._axis, RangeAxis) and change.new is not None and self._old is not None
        return change.size == _LAST_RESORT, _apart(change.new, self._old) if measurable else change.size

    def _cells_without(self, outcome: Given) -> int:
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
        if new is None or (
            axis.cell(new) == unlisted and not axis.input.open and axis.input.type is not InputType.TEXT
        ):
            return _LAST_RESORT
        if old is None or axis.cell(old) == unlisted:
            return 1.0
        if axis.input.type is InputType.ORDERED:
            return abs(axis.cell(new) - axis.cell(old)) / len(axis.input.categories)
        if isinstance(new, time):
            return float(_apart(new, old) / timedelta(days=1))
        if isinstance(new, date):
            return float(min(abs(new - old) / timedelta(days=365), 2.0))
        if axis.input.type is InputType.NUMBER and math.isfinite(new - old):
            return float(abs(new - old) / max(abs(new), abs(old), _NEARLY_ZERO))
        return 1.0


def _apart(one: Any, other: Any) -> Any:
    if isinstance(one, time):
        one, other = (datetime.combine(date.min, own) for own in (one, other))
    return abs(one - other)
