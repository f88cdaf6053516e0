"""Short digests of a ruleset: the fingerprint of its logic, and the digest of all that a caller can see.

Saved files and audit logs hold them, so the encoding below is part of the file format: changing it would turn the
statistics of every saved ruleset stale.
"""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import fields
from datetime import date, time
from typing import Any, assert_never

from treerules.model.conditions import (
    And,
    Between,
    Compare,
    CompareNames,
    Condition,
    InSet,
    IsMissing,
    Not,
    Or,
    TextMatch,
)
from treerules.model.expressions import (
    Arithmetic,
    Call,
    Computed,
    Constant,
    Derived,
    Expression,
    Given,
    Let,
    Negate,
    Outputs,
    Reference,
)
from treerules.model.schema import Input, InputType, Outcome, Value


def fingerprint(
    inputs: Iterable[Input],
    lets: Iterable[Derived],
    rules: Iterable[tuple[Condition, Given, Outputs]],
    default: tuple[Given, Outputs],
    means: Iterable[tuple[Outcome, Outcome]],
) -> str:
    """What format 2 added is encoded only where it is used."""
    logic = [
        [_input(item) for item in sorted(inputs, key=lambda item: item.name)],
        [[let.name, _derived(let)] for let in sorted(lets, key=lambda let: let.name)],
        [[_condition(condition), _verdict(outcome, outputs)] for condition, outcome, outputs in rules],
        _verdict(*default),
        *sorted(means, key=str),
    ]
    return digest(logic)


def digest(parts: object) -> str:
    """Of values and nodes, in lists."""
    return hashlib.sha256(json.dumps(parts, default=_encoded).encode()).hexdigest()[:16]


def _encoded(value: Any) -> object:
    if isinstance(value, date | time):
        return value.isoformat()
    # A field at its default is left out, so that adding a field changes no digest.
    own = ((item, getattr(value, item.name)) for item in fields(value) if item.compare)
    return {item.name: content for item, content in own if content != item.default}


def _verdict(outcome: Given, outputs: Outputs) -> object:
    if outputs:
        return ["with", _verdict(outcome, ()), sorted([name, _verdict(given, ())] for name, given in outputs)]
    return ["computed", _expression(outcome.expression)] if isinstance(outcome, Computed) else outcome


def _derived(let: Derived) -> object:
    if isinstance(let, Let):
        return _expression(let.expression)
    adds = ([_expression(add.amount), add.condition and _condition(add.condition)] for add in let.adds)
    return ["score", float(let.start), *adds]


def _unordered(values: Iterable[Value]) -> list[Value]:
    return sorted(set(values), key=str)


def _input(item: Input) -> list[object]:
    categories = item.categories if item.type is InputType.ORDERED else _unordered(item.categories)
    return [
        item.name,
        item.type.value,
        categories,
        item.required,
        _unordered(item.missing_markers),
        *(item.valid or ()),
    ]


def _condition(node: Condition) -> list[object]:
    if isinstance(node, Compare | TextMatch):
        return [node.op, node.name, node.value]
    if isinstance(node, CompareNames):
        return [node.op, node.name, [node.other]]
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
    if isinstance(node, Call):
        return [node.function, *map(_expression, node.arguments)]
    assert_never(node)
