"""JSONLogic. Null counts as 0 there, so a test that it could pass comes after a check that the value is present."""

import json
import re
from datetime import date, datetime
from typing import Any, assert_never

from treerules.formats.arithmetic import expand_lets
from treerules.formats.executable import answers, header, refuse_characters
from treerules.formats.lowering import (
    NEVER,
    Lowered,
    LoweredTest,
    holds_numbers,
    holds_text,
    lower,
    parts_of,
    text_markers,
    typed_markers,
)
from treerules.model.conditions import And, Compare, InSet, IsMissing, Or
from treerules.model.expressions import Arithmetic, Constant, Expression, Negate, Reference, operands
from treerules.model.rules import RuleModel
from treerules.model.schema import Input, InputType, Value

Logic = Any

_FORBIDDEN = re.compile(r"[\ud800-\udfff]")
# datalogic compares such text by meaning, so that "1d" equals "24h".
_LIKE_A_TIME = re.compile(r"\d.*[dhmsT]", re.DOTALL)


def write(model: RuleModel, *, gives: str = "outcome") -> str:
    given = answers(model, gives)
    refuse_characters(model, given, _FORBIDDEN, "JSONLogic")
    writer = _Writer(model)
    # The format has no comments, so the header is the result of a branch that is never taken.
    branches: list[list[Logic]] = [[False, " ".join(header(model, times_as_text=True))]]
    for item in model.used_inputs:
        if item.required:
            branches.append([writer.missing(item.name), None])
        if item.aware:
            branches.append([{"and": [{"!": [writer.missing(item.name)]}, {"!": [_is_utc(item)]}]}, None])
    for rule, answer in zip(model.rules, given, strict=False):
        branches.append([writer.condition(lower(rule.condition, model.schema), set()), answer])
    branches.append([given[-1]])
    lines = ",\n".join("  " + json.dumps(branch, ensure_ascii=False)[1:-1] for branch in branches)
    return f'{{"if": [\n{lines}\n]}}\n'


class _Writer:
    def __init__(self, model: RuleModel) -> None:
        self._inputs = {item.name: item for item in model.used_inputs}
        self._lets = expand_lets(model, "JSONLogic")

    def condition(self, condition: Lowered, present: set[str]) -> Logic:
        """`present` holds the names that earlier parts of the enclosing conjunctions have checked."""
        if condition == NEVER:
            return False
        if isinstance(condition, Or):
            return {"or": [self.condition(part, set(present)) for part in parts_of(condition)]}
        parts = []
        for part in parts_of(condition) if isinstance(condition, And) else (condition,):
            if isinstance(part, LoweredTest) and self._needs_check(part) and part.name not in present:
                present.add(part.name)
                parts.append({"!": [self.missing(part.name)]})
            parts.append(self._test(part) if isinstance(part, LoweredTest) else self.condition(part, present))
        return _joined("and", parts)

    def missing(self, name: str) -> Logic:
        if name in self._lets:
            # In order of evaluation, so that no engine meets a null operand or a zero divisor.
            checks: dict[str, Logic] = {}
            self._collect_checks(self._lets[name], checks)
            return {"or": [*checks.values(), _is_nan(self._value(name))]}
        item, raw = self._inputs[name], _variable(name)
        blanks: list[Value | None] = [None] if holds_text(item) else [None, "", *text_markers(item)]
        markers = typed_markers(item)
        if item.type in (InputType.DATE, InputType.DATETIME):
            found = [_among(raw, blanks), *([_among(self._value(name), list(markers))] if markers else [])]
        else:
            found = [_among(raw, [*blanks, *markers])]
        if holds_text(item):  # only a run of spaces reads the same with a space before it and after it
            found.append({"===": [{"cat": ["#", raw, " "]}, {"cat": ["# ", raw]}]})
        if holds_numbers(item) or (holds_text(item) and not item.categories):
            found.append(_is_nan(raw))
        return _joined("or", found)

    def _needs_check(self, test: LoweredTest) -> bool:
        if isinstance(test, InSet):
            return test.negated or test.name in self._lets or isinstance(test.values[0], date)
        return isinstance(test, Compare)

    def _test(self, test: LoweredTest) -> Logic:
        if isinstance(test, Compare):
            return {test.op: [self._value(test.name), _literal(test.value)]}
        if not isinstance(test, InSet | IsMissing):
            assert_never(test)
        holds = _among(self._value(test.name), [*test.values]) if isinstance(test, InSet) else self.missing(test.name)
        return {"!": [holds]} if test.negated else holds

    def _value(self, name: str) -> Logic:
        if name in self._lets:
            return _calculation(self._lets[name])
        item = self._inputs[name]
        if item.type is InputType.DATE:
            return {"substr": [_variable(name), 0, 10]}
        return _sortable_time(item) if item.type is InputType.DATETIME else _variable(name)

    def _collect_checks(self, expression: Expression, checks: dict[str, Logic]) -> None:
        if isinstance(expression, Reference):
            checks[f"input {expression.name}"] = self.missing(expression.name)
        for operand in operands(expression):
            self._collect_checks(operand, checks)
        if isinstance(expression, Arithmetic) and expression.op == "/":
            checks[f"divisor {id(expression.right)}"] = {"===": [_calculation(expression.right), 0]}


def _variable(name: str) -> Logic:
    # `var` reads a dot as a step into an object and "" as the whole record. `val` takes any key, and an
    # engine that lacks it says so.
    return {"val" if "." in name or not name else "var": name}


def _calculation(expression: Expression) -> Logic:
    match expression:
        case Constant(value):
            return _literal(value)
        case Reference(name):
            return _variable(name)
        case Negate(operand):
            return {"-": [_calculation(operand)]}
        case Arithmetic(op, left, right):
            return {op: [_calculation(left), _calculation(right)]}
    assert_never(expression)


def _sortable_time(item: Input) -> Logic:
    """ISO text with one separator, six decimals and no zone, which sorts as time does."""
    raw = _variable(item.name)
    fraction: Logic = {"substr": [raw, 20]}
    if item.aware:
        fraction = {"if": [_ends_with(raw, "Z"), {"substr": [raw, 20, -1]}, {"substr": [raw, 20, -6]}]}
    decimals = {"substr": [{"cat": [fraction, "000000"]}, 0, 6]}
    return {"cat": [{"substr": [raw, 0, 10]}, " ", {"substr": [raw, 11, 8]}, ".", decimals]}


def _is_utc(item: Input) -> Logic:
    return {"or": [_ends_with(_variable(item.name), zone) for zone in ("Z", "+00:00")]}


def _ends_with(text: Logic, ending: str) -> Logic:
    return {"===": [{"substr": [text, -len(ending)]}, ending]}


def _is_nan(number: Logic) -> Logic:
    return {"!==": [number, number]}


def _among(operand: Logic, values: list[Value | None]) -> Logic:
    timelike = [value for value in values if isinstance(value, str) and _LIKE_A_TIME.match(value)]
    if timelike:
        others = [value for value in values if value not in timelike]
        prefixed = _among({"cat": ["#", operand]}, [f"#{text}" for text in timelike])
        return {"or": [_among(operand, others), prefixed]} if others else prefixed
    listed = [_literal(value) for value in values]
    return {"===": [operand, listed[0]]} if len(listed) == 1 else {"in": [operand, listed]}


def _literal(value: Value | None) -> Logic:
    if isinstance(value, datetime):
        return value.replace(tzinfo=None).isoformat(" ", "microseconds")
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    return value.isoformat() if isinstance(value, date) else value


def _joined(operator: str, parts: list[Logic]) -> Logic:
    return parts[0] if len(parts) == 1 else {operator: parts}
