"""What numbers and conditions may come to while one input is anywhere in an interval.

Floating-point operations are monotone, so the ends of an interval bound every value between them.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, assert_never

from treerules.model.conditions import (
    Among,
    And,
    Bounded,
    CompareNames,
    Condition,
    IsMissing,
    Not,
    Or,
    Test,
    TextMatch,
    constraint,
    tested_names,
)
from treerules.model.expressions import Arithmetic, Call, Constant, Derived, Expression, Let, Negate, Reference
from treerules.model.reference import ARITHMETIC, COMPARISONS, FUNCTIONS, Values, truth
from treerules.model.rules import RuleModel
from treerules.model.tolerance import EPSILON, MOST_SLACK, round_half_away, scale_name


class Interval(NamedTuple):
    """With `gaps`, the value may also be missing. None stands for a value that is missing throughout."""

    low: Any
    high: Any
    gaps: bool = False


class Maybe(NamedTuple):
    """What a condition may be."""

    true: bool
    false: bool
    unknown: bool

    @property
    def sure(self) -> bool:
        return not (self.false or self.unknown)

    def negated(self) -> "Maybe":
        return Maybe(self.false, self.true, self.unknown)


_ANY = Interval(-math.inf, math.inf, True)
_NONE = Interval(0.0, 0.0)
_CYCLES = {"month": (1.0, 12.0, 300), "weekday": (1.0, 7.0, 6), "hour": (0.0, 23.0, 0)}  # ends, and safely short days


class Region:
    """The records that have `values`, but for the input `name` and the `lets` that it feeds."""

    def __init__(self, model: RuleModel, values: Values, name: str, lets: Sequence[Derived]) -> None:
        self._model, self._values, self._name, self._lets = model, values, name, lets
        self._moving: dict[str, Interval | None] = dict.fromkeys((name, *(let.name for let in lets)))
        self._settled: dict[int, Maybe] = {}
        self.work = 0

    def move_to(self, low: Any, high: Any) -> None:
        self._moving[self._name] = Interval(low, high)
        for let in self._lets:
            self._moving[let.name] = self._derived(let, True)
            if scale := self._model.tolerance.scales.get(let.name):
                self._moving[scale.name] = self._derived(scale, False)

    def maybe(self, condition: Condition) -> Maybe:
        self.work += 1
        if isinstance(condition, Not):
            return self.maybe(condition.part).negated()
        if isinstance(condition, And):
            return _all([self.maybe(part) for part in condition.parts])
        if isinstance(condition, Or):
            return _all([self.maybe(part).negated() for part in condition.parts]).negated()
        if id(condition) not in self._settled:
            if not self._moving.keys().isdisjoint(tested_names(condition)):
                return self._test(condition)
            result = truth(condition, self._values, self._model.schema)
            self._settled[id(condition)] = Maybe(result is True, result is False, result is None)
        return self._settled[id(condition)]

    def _of(self, name: str) -> Interval | None:
        if name in self._moving:
            return self._moving[name]
        value = self._values.get(name)
        return None if value is None else Interval(value, value)

    def _test(self, test: Test) -> Maybe:
        assert not isinstance(test, TextMatch)  # text has no intervals
        own = self._of(test.name)
        if isinstance(test, IsMissing):
            missing = Maybe(own is None or own.gaps, own is not None, False)
            return missing.negated() if test.negated else missing
        scales = [_or_zero(self._of(scale_name(name))) for name in tested_names(test)]
        slack = [min(EPSILON * sum(scale[end] for scale in scales), MOST_SLACK) for end in (0, 1)]
        if isinstance(test, CompareNames):
            return _compare(own, test.op, self._of(test.other), slack)
        asked = constraint(test)
        if isinstance(asked, Among):
            differs = _all([_compare(own, "!=", Interval(value, value), slack) for value in asked.values])
            return differs if asked.negated else differs.negated()
        assert isinstance(asked, Bounded)
        return _all([_compare(own, op, Interval(value, value), slack) for op, value in asked.bounds])

    def _derived(self, let: Derived, guarded: bool) -> Interval | None:
        if isinstance(let, Let):
            return self._bounds(let.expression, guarded)
        low = high = float(let.start)
        for add in let.adds:
            applies = Maybe(True, False, False) if add.condition is None else self.maybe(add.condition)
            if applies.true and (amount := self._bounds(add.amount, guarded)):
                amount = _or_zero(amount._replace(gaps=amount.gaps or not applies.sure))
                low, high = low + amount.low, high + amount.high
        return Interval(low, high) if math.isfinite(high - low) else _ANY

    def _bounds(self, expression: Expression, guarded: bool) -> Interval | None:
        self.work += 1
        if isinstance(expression, Constant):
            return Interval(expression.value, expression.value)
        if isinstance(expression, Reference):
            return self._of(expression.name)
        if isinstance(expression, Negate):
            operand = self._bounds(expression.operand, guarded)
            return operand and Interval(-operand.high, -operand.low, operand.gaps)
        if isinstance(expression, Call):
            return self._call(expression, guarded)
        if not isinstance(expression, Arithmetic):
            assert_never(expression)
        op, left, right = expression.op, self._bounds(expression.left, guarded), self._bounds(expression.right, guarded)
        if left is None or right is None:
            return None
        if op == "/":
            slack = self._slack(self._model.tolerance.divisor_slack(expression.right) if guarded else None)
            if -slack.low <= right.low and right.high <= slack.low:
                return None
            if right.low <= slack.high and right.high >= -slack.high:
                return _ANY
        corners = [ARITHMETIC[op](one, other) for one in left[:2] for other in right[:2]]
        if all(map(math.isnan, corners)) and left.low == left.high and right.low == right.high:
            return None
        crosses_zero = left.low < 0 < left.high or right.low < 0 < right.high
        if any(map(math.isnan, corners)) or (op == "*" and crosses_zero and any(map(math.isinf, left + right))):
            return _ANY
        return Interval(min(corners), max(corners), left.gaps or right.gaps)

    def _slack(self, slack: Expression | None) -> Interval:
        return _or_zero(None if slack is None else self._bounds(slack, False))

    def _call(self, call: Call, guarded: bool) -> Interval | None:
        parts = [part for argument in call.arguments if (part := self._bounds(argument, guarded))]
        if len(parts) < len(call.arguments):
            return None
        (low, high, _), gaps, name = parts[0], any(part.gaps for part in parts), call.function
        if name == "round":
            slack = self._slack(self._model.tolerance.rounding_slack(call.arguments[0]) if guarded else None)
            ends = [round_half_away(end, call.digits, own) for end in (low, high) for own in slack[:2]]
        elif name == "abs":
            ends = [abs(low), abs(high), *([0.0] if low < 0 < high else [])]
        elif name == "days_between":
            ends = [FUNCTIONS[name](one, other) for one in (low, high) for other in parts[1][:2]]
        else:
            ends = [FUNCTIONS[name](*(part[end] for part in parts)) for end in (0, 1)]
        if name in _CYCLES:
            days = high.toordinal() - low.toordinal() if hasattr(low, "toordinal") else 0
            if days > _CYCLES[name][2] or ends[0] > ends[1]:
                ends = list(_CYCLES[name][:2])
        return Interval(float(min(ends)), float(max(ends)), gaps)


def _or_zero(interval: Interval | None) -> Interval:
    if interval is None:
        return _NONE
    return Interval(min(interval.low, 0.0), max(interval.high, 0.0)) if interval.gaps else interval


def _all(parts: list[Maybe]) -> Maybe:
    unknown = any(part.unknown for part in parts) and all(part.true or part.unknown for part in parts)
    return Maybe(all(part.true for part in parts), any(part.false for part in parts), unknown)


def _compare(left: Interval | None, op: str, right: Interval | None, slack: list[float]) -> Maybe:
    if left is None or right is None:
        return Maybe(False, False, True)
    if op in ("=", "!="):
        equal = _all([_compare(left, side, right, slack) for side in ("<=", ">=")])
        return equal if op == "=" else equal.negated()
    low, high = left.low, left.high
    if slack[1]:
        least = max(slack[0], 0.0)
        low, high = (low - slack[1], high - least) if op in (">", "<=") else (low + least, high + slack[1])
    results = COMPARISONS[op](low, right.high), COMPARISONS[op](high, right.low)
    return Maybe(any(results), not all(results), left.gaps or right.gaps)
