"""Lines that calculate `let`s, scores and computed results.

There is one statement per operation, since Python's compiler limits nesting. NaN carries a missing value along.
Variable `e<i>` holds the slack of axis i, and `z` the zero divisors that were met.
"""

from functools import reduce
from typing import NamedTuple, assert_never

from treerules.engine.layout import SIDES, edge_name
from treerules.engine.record.matching import by_cell, conditions_hold
from treerules.engine.record.program import Program
from treerules.engine.scorecard import PointsTable, score_terms
from treerules.model.expressions import (
    CALENDAR_FUNCTIONS,
    Add,
    Arithmetic,
    Call,
    Computed,
    Constant,
    Expression,
    Let,
    Negate,
    Reference,
    Score,
)
from treerules.model.tolerance import EPSILON, MOST_SLACK, Accuracy, on_paper, round_half_away

_CALENDAR = {
    "days_between": "{1}.toordinal() - {0}.toordinal()",
    "year": "{0}.year",
    "month": "{0}.month",
    "weekday": "{0}.isoweekday()",
    "hour": "{0}.hour",
}
_PAIRWISE = {
    "min": "{0} if {0} <= {1} else {1} if {1} < {0} else nan",
    "max": "{0} if {0} >= {1} else {1} if {1} > {0} else nan",
}


class ZeroDivisor(NamedTuple):
    """`relying` says, per decider, whether its decisions carry the warning. None stands for all."""

    warning: str
    relying: list[bool] | None


class Calculator:
    """A `place` is what a warning about a zero divisor names. Inside a scale, which has no guards, it is None."""

    def __init__(self, program: Program) -> None:
        self._program, self._layout = program, program.layout
        self._tolerance = program.layout.model.tolerance
        self._scales: dict[str, str] = {}
        self._zero_divisors: dict[str, str] = {}
        self._lets = {repr(let.name): let.name for let in program.layout.model.used_lets}
        self._round, self._on_paper = program.constant(round_half_away), program.constant(on_paper)

    @property
    def divides(self) -> bool:
        return bool(self._zero_divisors)

    def derive(self, edges: set[str] | None = None) -> None:
        """Sets the variables of all used `let`s and scores, and of those `edges` that are tested: by default, all."""
        program = self._program
        for let in self._layout.model.used_lets:
            v, own = program.variable(let.name), self._tolerance.scales.get(let.name)
            s, e = program.variable(let.name, "s"), program.variable(let.name, "e")
            if isinstance(let, Score):
                self._score(let, v, s if isinstance(own, Score) else None, own.start if isinstance(own, Score) else 0)
            else:
                program.add(f"{v} = {self.number(let.expression, repr(let.name))}")
            if own is None:
                continue
            self._scales[own.name] = s = self.number(own.expression, None) if isinstance(own, Let) else s
            sides = [side for side in SIDES if edges is None or edge_name(let.name, side) in edges]
            if sides or (edges is not None and let.name in edges):
                program.add(
                    f"{e} = {EPSILON} * {s}", f"if not {e} <= {MOST_SLACK}: {e} = {MOST_SLACK} if {e} == {e} else 0.0"
                )
            for side in sides:
                program.add(f"{program.variable(edge_name(let.name, side))} = {v} {'-' if side == 'low' else '+'} {e}")

    def given(self, computed: Computed, place: str) -> str:
        """A number as the caller gets it, or None."""
        number = result = self.number(computed.expression, place)
        if self._tolerance.accuracy(computed.expression) is not Accuracy.EXACT:
            result = f"{self._on_paper}({number}, {self.number(self._tolerance.scale(computed.expression), None)})"
        return f"({result} if {number} == {number} else None)"

    def number(self, expression: Expression, place: str | None) -> str:
        program = self._program
        if isinstance(expression, Constant):
            return program.constant(float(expression.value))
        if isinstance(expression, Reference):
            return self._scales.get(expression.name) or program.variable(expression.name)
        if isinstance(expression, Negate):
            return program.value(f"-{self.number(expression.operand, place)}")
        if isinstance(expression, Call):
            return self._call(expression, place)
        if not isinstance(expression, Arithmetic):
            assert_never(expression)
        left, right = self.number(expression.left, place), self.number(expression.right, place)
        if expression.op != "/" or (isinstance(expression.right, Constant) and expression.right.value):
            return program.value(f"{left} {expression.op} {right}")
        slack = None if place is None else self._tolerance.divisor_slack(expression.right)
        usable = f"{right} and not abs({right}) <= {self.number(slack, None)}" if slack else right
        quotient = program.value(f"{left} / {right} if {usable} else nan")
        if place is not None:
            noted = f"{left} == {left} and not ({usable}): z += {self._zero_divisor(place)}"
            program.add(f"if {quotient} != {quotient} and {noted}")
        return quotient

    def _zero_divisor(self, place: str) -> str:
        if place not in self._zero_divisors:
            relying = self._layout.relying_on(self._lets[place]) if place in self._lets else None
            warning = f"Division by zero gave a missing value in {place}."
            self._zero_divisors[place] = self._program.constant((ZeroDivisor(warning, relying),))
        return self._zero_divisors[place]

    def _call(self, call: Call, place: str | None) -> str:
        program, function = self._program, call.function
        parts = [self.number(argument, place) for argument in call.arguments]
        if function in CALENDAR_FUNCTIONS:
            present = " and ".join(f"{part} == {part}" for part in parts)
            return program.value(f"float({_CALENDAR[function].format(*parts)}) if {present} else nan")
        if function in _PAIRWISE:
            return reduce(lambda one, other: program.value(_PAIRWISE[function].format(one, other)), parts)
        if function == "abs":
            return program.value(f"abs({parts[0]})")
        slack = "0.0" if place is None else self.number(self._tolerance.rounding_slack(call.arguments[0]), None)
        return program.value(f"{self._round}({parts[0]}, {call.digits}, {slack} if {slack} == {slack} else 0.0)")

    def _score(self, score: Score, v: str, s: str | None, least_scale: float) -> None:
        program = self._program
        program.add(f"{v} = {program.constant(float(score.start))}")
        if s:
            program.add(f"{s} = {program.constant(float(least_scale))}")
        terms = score_terms(self._layout, score)
        tests = iter(conditions_hold(program, [t.condition for t in terms if isinstance(t, Add) and t.condition]))
        for term in terms:
            if isinstance(term, PointsTable):
                program.add(f"{v} += {by_cell(program, program.variable(term.axis.input.name), *term)}")
            elif term.condition is None:
                self._add(term.amount, score, v, s)
            else:
                with program.block(f"if {next(tests)}:"):
                    self._add(term.amount, score, v, s)

    def _add(self, amount: Expression, score: Score, v: str, s: str | None) -> None:
        number = self.number(amount, repr(score.name))
        if isinstance(amount, Constant):
            self._program.add(f"{v} += {number}")
        elif self._tolerance.is_own_scale(amount):
            self._program.add(
                f"if {number} > 0.0: {v} += {number}; {s} += {number}",
                f"elif {number} < 0.0: {v} += {number}; {s} -= {number}",
            )
        else:
            scale = self.number(self._tolerance.scale(amount), None)
            self._program.add(f"if {number} == {number}: {v} += {number}", f"if {scale} == {scale}: {s} += {scale}")
