"""The reference evaluator: slow, plain, and the definition of what a ruleset means.

Truth has three values, as in SQL: True, False and None for unknown. A missing value is None.
"""

import operator
from collections.abc import Mapping, Sequence
from typing import Any, assert_never

from treerules.model.conditions import And, Between, Comparator, Compare, Condition, InSet, IsMissing, Not, Or
from treerules.model.expressions import Arithmetic, Constant, Expression, Negate, Reference
from treerules.model.fields import absent_input
from treerules.model.rules import Rule, RuleModel
from treerules.model.schema import InputType, Schema, Value
from treerules.model.values import ValueReader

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
    """The typed value of every input and `let` that the rules use."""
    values = {}
    for item in model.used_inputs:
        if item.name not in record:
            raise absent_input(item.name, record)
        values[item.name] = ValueReader(item).read(record[item.name])
    for let in model.used_lets:
        values[let.name] = calculate(let.expression, values)
    return values


def calculate(expression: Expression, values: Mapping[str, Any]) -> float | None:
    if isinstance(expression, Constant):
        return expression.value
    if isinstance(expression, Reference):
        number: float | None = values[expression.name]
        return number
    if isinstance(expression, Negate):
        operand = calculate(expression.operand, values)
        return None if operand is None else -operand
    if not isinstance(expression, Arithmetic):
        assert_never(expression)
    left, right = calculate(expression.left, values), calculate(expression.right, values)
    if left is None or right is None or (expression.op == "/" and right == 0):
        return None
    result: float = ARITHMETIC[expression.op](left, right)
    return result if result == result else None  # infinity minus infinity is no number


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
            return None if values[name] is None else (values[name] in members) != negated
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
    return bool(COMPARISONS[op](value, literal))
