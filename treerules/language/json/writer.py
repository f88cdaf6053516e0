"""A ruleset as JSON. grammar/rules.schema.json describes the format; comments are no part of it."""

import json
from collections.abc import Iterable
from datetime import date, datetime
from typing import Any, assert_never

from treerules.model.conditions import And, Between, Compare, Condition, InSet, IsMissing, Not, Or
from treerules.model.expressions import Arithmetic, Constant, Expression, Negate, Reference
from treerules.model.rules import Default, Rule, RuleModel
from treerules.model.schema import Input, Outcome

Json = dict[str, Any]


def model_to_json(model: RuleModel) -> str:
    """JSON text with a line for each input, rule and example, so that versions diff well."""
    target = model.schema.target
    document = _given(
        format=model.format_version,
        name=model.name,
        target=target and _given(name=target.name, outcomes=target.outcomes or None),
        inputs=[_input(item) for item in model.schema.inputs if model.schema.declared] or None,
        lets=[{"name": let.name, "expression": _expression(let.expression)} for let in model.lets] or None,
        rules=[_rule(rule) for rule in model.rules],
        default=_verdict(model.default),
        examples=[{"record": dict(example.record), "gives": example.outcome} for example in model.examples] or None,
        measured=model.measured,
    )
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_tagged).encode
    members = []
    for key, value in document.items():
        listed = value and isinstance(value, list)
        text = "[\n    " + ",\n    ".join(map(encode, value)) + "\n  ]" if listed else encode(value)
        members.append(f'  "{key}": {text}')
    # UTF-8 cannot hold half a surrogate pair, but an escape can.
    return ("{\n" + ",\n".join(members) + "\n}\n").encode(errors="backslashreplace").decode()


def _given(**members: object) -> Json:
    return {key: value for key, value in members.items() if value is not None}


def _tagged(value: date) -> Json:
    return {"datetime" if isinstance(value, datetime) else "date": value.isoformat()}


def _input(item: Input) -> Json:
    return _given(
        name=item.name,
        type=item.type.value,
        values=None if item.open else item.categories or None,
        required=item.required or None,
        missing=item.missing_markers or None,
    )


def _rule(rule: Rule) -> Json:
    return {**_given(name=rule.name, pinned=rule.pinned or None), "if": _condition(rule.condition), **_verdict(rule)}


def _verdict(rule: Rule | Default) -> Json:
    rows, weights = (rule.counts.rows, rule.counts.weights) if rule.counts else (None, None)
    return _given(then=rule.outcome, because=rule.reason, counts=_totals(rows), weights=_totals(weights))


def _totals(totals: Iterable[tuple[Outcome, float]] | None) -> list[Json] | None:
    return None if totals is None else [{"outcome": outcome, "total": total} for outcome, total in totals]


def _condition(condition: Condition) -> Json:
    match condition:
        case And(parts) | Or(parts):
            return {"and" if isinstance(condition, And) else "or": list(map(_condition, parts))}
        case Not(part):
            return {"not": _condition(part)}
        case Compare(name, op, value):
            return {"name": name, "op": op, "value": value}
        case Between(name, low, high):
            return {"name": name, "op": "between", "low": low, "high": high}
        case InSet(name, values, negated):
            return {"name": name, "op": "not in" if negated else "in", "values": values}
        case IsMissing(name, negated):
            return {"name": name, "op": "is not missing" if negated else "is missing"}
        case _:
            assert_never(condition)


def _expression(expression: Expression) -> object:
    match expression:
        case Constant(value):
            return value
        case Reference(name):
            return {"name": name}
        case Negate(operand):
            return {"negate": _expression(operand)}
        case Arithmetic(op, left, right):
            return {"op": op, "left": _expression(left), "right": _expression(right)}
        case _:
            assert_never(expression)
