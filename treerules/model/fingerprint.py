"""A short digest of a ruleset's logic.

Saved files hold it, so the encoding below is part of the file format: changing it would turn the
statistics of every saved ruleset stale.
"""

import hashlib
import json
from collections.abc import Iterable
from datetime import date
from typing import assert_never

from treerules.model.conditions import And, Between, Compare, Condition, InSet, IsMissing, Not, Or
from treerules.model.expressions import Arithmetic, Constant, Expression, Let, Negate, Reference
from treerules.model.schema import Input, InputType, Outcome, Value


def fingerprint(
    inputs: Iterable[Input], lets: Iterable[Let], rules: Iterable[tuple[Condition, Outcome]], default: Outcome
) -> str:
    logic = [
        [_input(item) for item in sorted(inputs, key=lambda item: item.name)],
        [[let.name, _expression(let.expression)] for let in sorted(lets, key=lambda let: let.name)],
        [[_condition(condition), outcome] for condition, outcome in rules],
        default,
    ]
    return hashlib.sha256(json.dumps(logic, default=_isoformat).encode()).hexdigest()[:16]


def _isoformat(value: date) -> str:
    return value.isoformat()


def _unordered(values: Iterable[Value]) -> list[Value]:
    return sorted(set(values), key=str)


def _input(item: Input) -> list[object]:
    categories = item.categories if item.type is InputType.ORDERED else _unordered(item.categories)
    return [item.name, item.type.value, categories, item.required, _unordered(item.missing_markers)]


def _condition(node: Condition) -> list[object]:
    if isinstance(node, Compare):
        return [node.op, node.name, node.value]
    if isinstance(node, Between):
        return ["between", node.name, node.low, node.high]
    if isinstance(node, InSet):
        return ["not in" if node.negated else "in", node.name, _unordered(node.values)]
    if isinstance(node, IsMissing):
        return ["is not missing" if node.negated else "is missing", node.name]
    if isinstance(node, Not):
        return ["not", _condition(node.part)]
    if isinstance(node, And | Or):
        return ["and" if isinstance(node, And) else "or", *map(_condition, node.parts)]
    assert_never(node)


def _expression(node: Expression) -> object:
    if isinstance(node, Constant):
        return node.value
    if isinstance(node, Reference):
        return node.name
    if isinstance(node, Negate):
        return ["-", _expression(node.operand)]
    if isinstance(node, Arithmetic):
        return [node.op, _expression(node.left), _expression(node.right)]
    assert_never(node)
