"""Computed numbers in the few operations that DMN, JSONLogic and PMML all have, with the tolerance folded in."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import date, datetime, time
from functools import reduce
from typing import Literal, NamedTuple, assert_never

from treerules.formats.executable import ExportError
from treerules.model.conditions import Comparator
from treerules.model.expressions import (
    CALENDAR_FUNCTIONS,
    Arithmetic,
    Call,
    Constant,
    Expression,
    Negate,
    Reference,
    operands,
)
from treerules.model.schema import Value
from treerules.model.tolerance import MOST_NUDGE, WHOLE_FROM, Tolerance

MAX_TERMS = 500_000
Operator = Literal["+", "-", "*", "/", "min", "max", "abs", "floor", "if", "<", "<=", ">", ">=", "=", "!="]
CalendarPart = Literal["year", "month", "day", "hour"]


class Part(NamedTuple):
    """Of a date or time input."""

    name: str
    part: CalendarPart


class Operation(NamedTuple):
    """`floor` only ever gets a number that is not negative. `size` counts the terms that it has, written out."""

    operator: Operator
    operands: tuple[Term, ...]
    size: int


# A `Call` is a calendar function, and is left only for targets that have a calendar.
Term = float | Reference | Part | Call | Operation


def moment_digits(moment: Value) -> tuple[int, float]:
    """A date or time for an engine that has neither: its digits down to the second as one number, and the fraction."""
    assert isinstance(moment, date | time)
    whole = int(re.sub(r"\D", "", moment.isoformat()[: 8 if isinstance(moment, time) else 19]))
    return whole, moment.microsecond / 10**6 if isinstance(moment, datetime | time) else 0


class Terms:
    """A term is evaluated only once its references are present and its `zero_divisors` are all false."""

    def __init__(self, tolerance: Tolerance, target: str, *, has_calendar: bool = False) -> None:
        self._tolerance, self._target, self._has_calendar = tolerance, target, has_calendar

    def of(self, expression: Expression, plain: bool = False) -> Term:
        """`plain` is for scales and slacks, inside which nothing has a slack of its own."""
        match expression:
            case Constant(value):
                return float(value)
            case Reference():
                return expression
            case Negate(operand):
                return self.apply("-", 0.0, self.of(operand, plain))
            case Arithmetic(op, left, right):
                return self.apply(op, self.of(left, plain), self.of(right, plain))
            case Call("min" | "max" | "abs" as function, arguments):
                return self.apply(function, *(self.of(argument, plain) for argument in arguments))
            case Call("round", arguments):
                slack = 0.0 if plain else self.of(self._tolerance.rounding_slack(arguments[0]), True)
                return self._rounded(self.of(arguments[0], plain), expression.digits, slack)
            case Call():
                return expression if self._has_calendar else self._calendar(expression)
        assert_never(expression)

    def zero_divisors(self, expression: Expression, plain: bool = False) -> Iterator[Term]:
        """A test for each divisor, the innermost first."""
        for operand in operands(expression):
            yield from self.zero_divisors(operand, plain)
        if isinstance(expression, Arithmetic) and expression.op == "/":
            divisor = self.of(expression.right, plain)
            if slack := None if plain else self._tolerance.divisor_slack(expression.right):
                yield self.apply("<=", self.apply("abs", divisor), self.of(slack, True))
            elif not isinstance(divisor, float) or divisor == 0:
                yield self.apply("=", divisor, 0.0)

    def slack(self, *names: str) -> Term | None:
        """Of a test on these names, or None if it is exact."""
        slack = self._tolerance.slack(*map(Reference, names))
        return None if slack is None else self.of(slack, True)

    def compare(self, name: str, op: Comparator, other: Value | Reference) -> Term | None:
        """The test with its slack, or None if it is exact."""
        if (slack := self.slack(name, *([other.name] if isinstance(other, Reference) else []))) is None:
            return None
        assert isinstance(other, float | Reference)
        sides = (other, Reference(name)) if op in ("<", ">=") else (Reference(name), other)
        gap = self.apply("-", *sides)
        return self.apply(
            "<=" if op in ("=", "<=", ">=") else ">", self.apply("abs", gap) if op in ("=", "!=") else gap, slack
        )

    def apply(self, operator: Operator, *parts: Term) -> Operation:
        size = 1 + sum(part.size if isinstance(part, Operation) else 1 for part in parts)
        if size > MAX_TERMS:
            cause = f"written out, a formula has over {MAX_TERMS:,} terms. Give its parts a `let` each."
            raise ExportError(self._target, cause)
        return Operation(operator, parts, size)

    def _rounded(self, value: Term, digits: int, slack: Term) -> Term:
        """As `round_half_away`."""
        apply, unit = self.apply, float(10 ** abs(digits))

        def scaled(term: Term, up: bool) -> Term:
            return apply("*" if up == (digits > 0) else "/", term, unit) if digits else term

        size = scaled(apply("abs", value), True)
        half = 0.5 if slack == 0 else apply("+", 0.5, apply("min", scaled(slack, True), MOST_NUDGE))
        rounded = scaled(apply("floor", apply("+", size, half)), False)
        signed = apply("*", apply("if", apply("<", value, 0.0), -1.0, 1.0), rounded)
        return apply("if", apply("<", size, WHOLE_FROM), signed, value)

    def _calendar(self, call: Call) -> Term:
        assert call.function in CALENDAR_FUNCTIONS
        names = [argument.name for argument in call.arguments if isinstance(argument, Reference)]
        match call.function:
            case "year" | "month" | "hour" as part:
                return Part(names[0], part)
            case "days_between":
                return self.apply("-", self._day_number(names[1]), self._day_number(names[0]))
        since_monday = self.apply("+", self._day_number(names[0]), 1.0)
        whole_weeks = self.apply("*", 7.0, self._quotient(since_monday, 7))
        return self.apply("+", self.apply("-", since_monday, whole_weeks), 1.0)

    def _day_number(self, name: str) -> Term:
        """Counts from 1 March of the year 0, a Wednesday. In years that start in March, the leap day comes last."""
        apply, month = self.apply, Part(name, "month")
        early = apply("<", month, 3.0)
        year = apply("-", Part(name, "year"), apply("if", early, 1.0, 0.0))
        months = apply("+", month, apply("if", early, 9.0, -3.0))
        parts = [
            apply("*", 365.0, year),
            apply("-", self._quotient(year, 4), self._quotient(year, 100)),
            self._quotient(year, 400),
            self._quotient(apply("+", apply("*", 153.0, months), 2.0), 5),
        ]
        first: Term = Part(name, "day")
        return reduce(lambda total, part: apply("+", total, part), parts, first)

    def _quotient(self, term: Term, divisor: float) -> Term:
        return self.apply("floor", self.apply("/", term, float(divisor)))
