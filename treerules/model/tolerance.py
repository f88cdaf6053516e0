"""How computed numbers compare: those that are equal on paper are equal.

Floats get the last digits of a calculation wrong. So a computed number has a scale, the size of the amounts that
went into it, and a slack: `EPSILON` times that scale, and at most `MOST_SLACK`. Numbers that differ by no more than
their slack are equal. Inputs and literals have no slack, and a missing slack counts as none.
"""

import math
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import replace
from enum import IntEnum
from functools import reduce
from typing import assert_never

from treerules.model.expressions import (
    Arithmetic,
    Call,
    Constant,
    Expression,
    Let,
    Negate,
    Reference,
    Score,
    iter_nodes,
    operands,
)

EPSILON = 1e-14
MOST_SLACK = 0.001  # so that whole numbers and cents differ at any size
MOST_NUDGE = 0.01  # of the last digit kept: `round` must not move a number that is too large to have more digits
WHOLE_FROM = 2.0**52  # a float of this size has no fraction
# For a scale below DECADES[i], 14 digits are the multiples of 1 / GRIDS[i]. Zero stands for no rounding.
DECADES = [float(f"1e{exponent}") for exponent in range(-9, 13)]
GRIDS = [0.0, *(float(10**digits) for digits in range(22, 1, -1)), 0.0]
_SELECTING = ("min", "max", "abs")  # other functions give the float that is nearest to their result on paper


class Accuracy(IntEnum):
    EXACT = 0  # the float nearest to the number on paper
    RELATIVE = 1  # products and quotients: its scale is its own size, and it is zero only if it is zero on paper
    CANCELLING = 2  # sums: its scale may be far above its size


def scale_name(name: str) -> str:
    """The name under which the scale of a `let` or score is kept. No name in a rule file can hold a line break."""
    return f"scale\n{name}"


class Tolerance:
    """The scales of a ruleset's computed numbers, as expressions, so that every engine and export has the same.

    `scales[name]` defines the scale of each `let` or score that is not exact. Calculate it right after `name`.
    Inside a scale, divisors and `round` need no slack of their own, which keeps its size at most quadratic.
    """

    def __init__(self, lets: Iterable[Let | Score]) -> None:
        self.scales: dict[str, Let | Score] = {}
        self._accuracies: dict[str, Accuracy] = {}
        for let in lets:
            if isinstance(let, Score):
                self._add_score(let)
                continue
            self._accuracies[let.name] = accuracy = self.accuracy(let.expression)
            if accuracy is not Accuracy.EXACT:
                source = Reference(let.name) if accuracy is Accuracy.RELATIVE else let.expression
                self.scales[let.name] = Let(scale_name(let.name), self.scale(source))

    def accuracy(self, expression: Expression) -> Accuracy:
        if isinstance(expression, Constant):
            return Accuracy.EXACT
        if isinstance(expression, Reference):
            return self._accuracies.get(expression.name, Accuracy.EXACT)
        if isinstance(expression, Call) and expression.function not in _SELECTING:
            return Accuracy.EXACT
        if isinstance(expression, Arithmetic) and expression.op in "+-":
            return Accuracy.CANCELLING
        if not isinstance(expression, Arithmetic | Negate | Call):
            assert_never(expression)
        least = Accuracy.RELATIVE if isinstance(expression, Arithmetic) else Accuracy.EXACT
        return max([least, *map(self.accuracy, operands(expression))])

    def is_own_scale(self, expression: Expression) -> bool:
        """Whether the scale is just the number's size, so that an engine need not calculate it apart."""
        rounds = any(isinstance(node, Call) and node.function == "round" for node in iter_nodes(expression))
        return not self._cancels(expression) and not rounds

    def slack(self, *expressions: Expression) -> Expression | None:
        """How far apart the sides of a test may be, and still be equal. None if the test is exact."""
        scales = [self.scale(side) for side in expressions if self.accuracy(side) is not Accuracy.EXACT]
        if not scales:
            return None
        slack = _product(Constant(EPSILON), reduce(_sum, scales))
        if isinstance(slack, Constant):
            return Constant(min(slack.value, MOST_SLACK))
        return Call("min", (slack, Constant(MOST_SLACK)))

    def divisor_slack(self, divisor: Expression) -> Expression | None:
        """A divisor no larger than this is zero. None if only zero itself is."""
        return self.slack(divisor) if self._cancels(divisor) else None

    def rounding_slack(self, operand: Expression) -> Expression:
        """The slack for `round_half_away`. Here an input has one too: as a float, 1.005 is below 1.005."""
        return _product(Constant(EPSILON), self.scale(operand))

    def scale(self, expression: Expression) -> Expression:
        """At least the size of the number, and missing if the number is."""
        if not self._cancels(expression):
            return _size(expression)
        match expression:
            case Reference(name):
                own = self.scales[name]
                return (
                    own.expression
                    if isinstance(own, Let) and isinstance(own.expression, Constant)
                    else Reference(own.name)
                )
            case Negate(operand) | Call("abs", (operand,)):
                return self.scale(operand)
            case Call(_, arguments):  # a far-off bound, as in min(x, 1e12), must not loosen the result
                return reduce(_sum, [self.scale(part) for part in arguments if self._cancels(part)], _size(expression))
            case Arithmetic("+" | "-", left, right):
                return _sum(self.scale(left), self.scale(right))
            case Arithmetic(op, left, right):
                # Each side's error, times how much the result depends on that side.
                weights = (right, left) if op == "*" else (None, expression)
                terms = [
                    self.scale(side) if weight is None else _product(self.scale(side), _size(weight))
                    for side, weight in zip((left, right), weights, strict=True)
                    if self._cancels(side)
                ]
                return reduce(_sum, terms) if op == "*" else Arithmetic("/", reduce(_sum, terms), _size(right))
            case Constant():
                return _size(expression)
        assert_never(expression)

    def _cancels(self, expression: Expression) -> bool:
        return self.accuracy(expression) is Accuracy.CANCELLING

    def _add_score(self, score: Score) -> None:
        """Constant points count whether they are added or not, so that a scorecard's scale is a constant."""
        points = [score.start, *(add.amount.value for add in score.adds if isinstance(add.amount, Constant))]
        computed = [add for add in score.adds if not isinstance(add.amount, Constant)]
        size, name = math.fsum(map(abs, points)), scale_name(score.name)
        if not computed and size < WHOLE_FROM and all(float(point).is_integer() for point in points):
            return
        adds = tuple(replace(add, amount=self.scale(add.amount), reason=None) for add in computed)
        self.scales[score.name] = Score(name, size, adds) if adds else Let(name, Constant(size))
        self._accuracies[score.name] = Accuracy.CANCELLING


def equal(left: float, right: float, slack: float) -> bool:
    """Every other comparison follows: `left < right` holds if it does for the floats, and they are not equal."""
    slack = min(slack, MOST_SLACK)
    return left - slack <= right <= left + slack


def round_half_away(value: float, digits: int, slack: float) -> float:
    unit = float(10 ** abs(digits))
    size, nudge = (abs(value) * unit, slack * unit) if digits >= 0 else (abs(value) / unit, slack / unit)
    if not size < WHOLE_FROM:
        return value
    whole = math.floor(size + (0.5 + (nudge if nudge < MOST_NUDGE else MOST_NUDGE)))
    return math.copysign(whole / unit if digits >= 0 else whole * unit, value) + 0.0  # adding zero turns -0 into 0


def on_paper(value: float, scale: float) -> float:
    """A computed number as a caller gets it: to 14 digits of its scale, so 0.3 and not 0.30000000000000004."""
    grid = GRIDS[bisect_right(DECADES, scale)]
    return round(value * grid) / grid if grid else value + 0.0


def _size(expression: Expression) -> Expression:
    if isinstance(expression, Constant):
        return Constant(abs(expression.value))
    if isinstance(expression, Negate):
        return _size(expression.operand)
    return expression if isinstance(expression, Call) and expression.function == "abs" else Call("abs", (expression,))


def _sum(left: Expression, right: Expression) -> Expression:
    if isinstance(left, Constant) and isinstance(right, Constant) and math.isfinite(left.value + right.value):
        return Constant(left.value + right.value)
    return Arithmetic("+", left, right)


def _product(left: Expression, right: Expression) -> Expression:
    if isinstance(left, Constant) and isinstance(right, Constant) and math.isfinite(left.value * right.value):
        return Constant(left.value * right.value)
    return Arithmetic("*", left, right)
