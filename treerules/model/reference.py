"""The reference evaluator: slow, plain, and the definition of what a ruleset means.

Truth has three values, as in SQL: True, False and None for unknown. A missing value is None.
"""

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, assert_never

from treerules.model.conditions import (
    And,
    Between,
    Comparator,
    Compare,
    CompareNames,
    Condition,
    InSet,
    IsMissing,
    Not,
    Or,
    TextMatch,
)
from treerules.model.errors import DataError
from treerules.model.expressions import (
    Add,
    Arithmetic,
    Call,
    Computed,
    Constant,
    Derived,
    Expression,
    Given,
    Let,
    Negate,
    Passed,
    Reference,
    operands,
)
from treerules.model.fields import record_fields
from treerules.model.rules import Rule, RuleModel
from treerules.model.schema import InputType, Outcome, Schema, Value
from treerules.model.tolerance import EPSILON, Accuracy, Tolerance, equal, on_paper, round_half_away, scale_name
from treerules.model.values import ValueReader, fold

Values = Mapping[str, Value | None]

COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
# All but `round`. A time with a zone is held in UTC, so its day and hour are those of UTC.
FUNCTIONS: dict[str, Callable[..., float]] = {
    "min": min,
    "max": max,
    "abs": abs,
    "days_between": lambda first, last: last.toordinal() - first.toordinal(),
    "year": lambda day: day.year,
    "month": lambda day: day.month,
    "weekday": lambda day: day.isoweekday(),
    "hour": lambda moment: moment.hour,
}
TEXT_MATCHES: dict[str, Callable[[str, str], bool]] = {
    "contains": operator.contains,
    "starts with": str.startswith,
    "ends with": str.endswith,
}


def first_match(model: RuleModel, record: Mapping[str, object]) -> int:
    """The position in `model.deciders` of the rule that decides the record."""
    return first_true(model.rules, read_record(model, record), model.schema)


def first_true(rules: Sequence[Rule], values: Values, schema: Schema) -> int:
    """The position of the first rule that is true, or the number of rules if none is."""
    for position, rule in enumerate(rules):
        if truth(rule.condition, values, schema):
            return position
    return len(rules)


def read_record(model: RuleModel, record: Mapping[str, object]) -> dict[str, Value | None]:
    """The typed value of every input, `let` and score that the rules use, and the scales of the inexact ones."""
    raw = record_fields(record, [item.name for item in model.used_inputs])
    values = {item.name: ValueReader(item).read(raw[item.name]) for item in model.used_inputs}
    for test in model.name_comparisons:
        refuse_mixed_zones(test, values.get(test.name), values.get(test.other))
    derive(model.used_lets, values, model)
    return values


def refuse_mixed_zones(test: CompareNames, left: object, right: object) -> None:
    if isinstance(left, datetime) and isinstance(right, datetime) and (left.tzinfo is None) != (right.tzinfo is None):
        message = f"The rules compare {test.name!r} with {test.other!r}, but only one of them has a time zone."
        raise DataError(message, test.other if left.tzinfo else test.name)


def outcome(model: RuleModel, position: int, values: Values) -> Outcome | None:
    """The outcome that the decider at `position` gives. Only a computed one can be missing."""
    return given_value(model, model.deciders[position].outcome, values)


def outputs(model: RuleModel, position: int, values: Values) -> dict[str, Outcome | None]:
    return {name: given_value(model, given, values) for name, given in model.deciders[position].outputs}


def given_value(model: RuleModel, given: Given, values: Values) -> Outcome | None:
    if not isinstance(given, Computed):
        return given
    if isinstance(given, Passed):
        text = values[given.expression.name]
        return None if text is None else str(text)
    tolerance = model.tolerance
    number = calculate(given.expression, values, tolerance)
    if number is None or tolerance.accuracy(given.expression) is Accuracy.EXACT:
        return number
    scale = calculate(tolerance.scale(given.expression), values)
    return number if scale is None else on_paper(number, scale)


def derive(lets: Iterable[Derived], values: dict[str, Value | None], model: RuleModel) -> None:
    """Puts each of these `let`s and scores into `values`, with its scale if it has one."""
    for let in lets:
        values[let.name] = _derived(let, values, model.schema, model.tolerance)
        if scale := model.tolerance.scales.get(let.name):
            values[scale.name] = _derived(scale, values, model.schema, None)


def _derived(let: Derived, values: Values, schema: Schema, tolerance: Tolerance | None) -> float | None:
    if isinstance(let, Let):
        return calculate(let.expression, values, tolerance)
    total = float(let.start)
    for add in let.adds:
        total += added(add, values, schema, tolerance)
    return total if total == total else None


def added(add: Add, values: Values, schema: Schema, tolerance: Tolerance | None) -> float:
    """What one line adds to its score."""
    if add.condition is not None and not truth(add.condition, values, schema):
        return 0.0
    return calculate(add.amount, values, tolerance) or 0.0


def calculate(expression: Expression, values: Mapping[str, Any], tolerance: Tolerance | None = None) -> float | None:
    """Without `tolerance`, divisors and `round` get no slack: that is how a scale is calculated."""
    if isinstance(expression, Constant):
        return expression.value
    if isinstance(expression, Reference):
        number: float | None = values[expression.name]
        return number
    parts: list[Any] = [calculate(operand, values, tolerance) for operand in operands(expression)]
    if None in parts:
        return None
    result: float
    if isinstance(expression, Negate):
        result = -parts[0]
    elif isinstance(expression, Call):
        if expression.function != "round":
            return float(FUNCTIONS[expression.function](*parts))
        slack = tolerance.rounding_slack(expression.arguments[0]) if tolerance else None
        result = round_half_away(parts[0], expression.digits, _amount(slack, values))
    elif isinstance(expression, Arithmetic):
        if expression.op == "/":
            slack = tolerance.divisor_slack(expression.right) if tolerance else None
            if abs(parts[1]) <= _amount(slack, values):
                return None
        result = ARITHMETIC[expression.op](*parts)
    else:
        assert_never(expression)
    return result if result == result else None  # infinity minus infinity is no number


def _amount(slack: Expression | None, values: Values) -> float:
    return (slack and calculate(slack, values)) or 0.0


def truth(condition: Condition, values: Values, schema: Schema) -> bool | None:
    match condition:
        case And(parts):
            return _all([truth(part, values, schema) for part in parts])
        case Or(parts):
            return _not(_all([_not(truth(part, values, schema)) for part in parts]))
        case Not(part):
            return _not(truth(part, values, schema))
        case IsMissing(name, negated):
            return (values[name] is None) != negated
        case InSet(name, members, negated):
            if values[name] is None:
                return None
            if _is_text(name, schema) or scale_name(name) in values:
                return any(_compare(name, "=", member, values, schema) for member in members) != negated
            return (values[name] in members) != negated
        case TextMatch(name, match):
            return None if values[name] is None else TEXT_MATCHES[match](fold(str(values[name])), condition.needle)
        case CompareNames():
            return _compare_names(condition, values, schema)
        case Between(name, low, high):
            return _all([_compare(name, ">=", low, values, schema), _compare(name, "<=", high, values, schema)])
        case Compare(name, op, literal):
            return _compare(name, op, literal, values, schema)
    assert_never(condition)


def _all(truths: list[bool | None]) -> bool | None:
    if False in truths:
        return False
    return None if None in truths else True


def _not(value: bool | None) -> bool | None:
    return None if value is None else not value


def _compare(name: str, op: Comparator, literal: Value, values: Values, schema: Schema) -> bool | None:
    value = values[name]
    if value is None:
        return None
    item = schema.by_name.get(name)
    if item is not None and item.type is InputType.ORDERED and op not in ("=", "!="):
        if value not in item.categories:
            return None
        value, literal = item.categories.index(value), item.categories.index(literal)
    if _is_text(name, schema):
        value, literal = fold(str(value)), fold(str(literal))
    return _holds(value, op, literal, [values.get(scale_name(name))])


def _compare_names(test: CompareNames, values: Values, schema: Schema) -> bool | None:
    left, right = values[test.name], values[test.other]
    if left is None or right is None:
        return None
    item = schema.by_name.get(test.name)
    if item is not None and item.type is InputType.ORDERED and test.op not in ("=", "!="):
        if left not in item.positions or right not in item.positions:
            return None
        left, right = item.positions[left], item.positions[right]
    if isinstance(left, str) and isinstance(right, str):
        left, right = fold(left), fold(right)
    return _holds(left, test.op, right, [values.get(scale_name(name)) for name in (test.name, test.other)])


def _holds(left: Any, op: Comparator, right: Any, scales: list[Any]) -> bool:
    if any(scales) and equal(left, right, EPSILON * sum(filter(None, scales))):
        right = left
    return bool(COMPARISONS[op](left, right))


def _is_text(name: str, schema: Schema) -> bool:
    return name in schema.by_name and schema.by_name[name].type is InputType.TEXT
