"""A ruleset as JSON. grammar/rules.schema.json describes the format; comments are no part of it."""

import json
from collections.abc import Iterable
from datetime import date, datetime, time
from typing import Any, assert_never

from treerules.language.formatter import as_written
from treerules.model.calibration import Calibration
from treerules.model.conditions import (
    And,
    Between,
    Compare,
    CompareNames,
    Condition,
    InSet,
    IsMissing,
    LiteralTest,
    Not,
    Or,
    TextMatch,
)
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
    Reference,
)
from treerules.model.purpose import HeldOut, Purpose
from treerules.model.rules import Default, Example, Rule, RuleModel
from treerules.model.schema import Input, NamedConstant, Outcome, Target, Value

Json = dict[str, Any]


def model_to_json(model: RuleModel) -> str:
    """JSON text with a line for each input, rule and example, so that versions diff well."""
    model = as_written(model)
    target, seen = model.schema.target, model.seen
    document = _given(
        format=model.format_version,
        name=model.name,
        version=model.version,
        target=target and _target(target),
        purpose=_purpose(model.purpose) or None,
        inputs=[_input(item) for item in model.schema.inputs if model.schema.declared] or None,
        constants=[_constant(constant) for constant in model.constants] or None,
        lets=[_derived(let) for let in model.lets] or None,
        rules=[_rule(rule) for rule in model.rules],
        default=_verdict(model.default),
        examples=[_example(example) for example in model.examples] or None,
        probability=model.calibration and _calibration(model.calibration),
        held_out=model.held_out and _held_out(model.held_out),
        seen=seen and {"rows": seen.rows, **{part: dict(pairs) for part, pairs in seen.parts.items()}},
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


def _tagged(value: date | time) -> Json:
    kind = "time" if isinstance(value, time) else "datetime" if isinstance(value, datetime) else "date"
    return {kind: value.isoformat()}


def _target(target: Target) -> Json:
    means = [{"outcome": outcome, "label": label} for outcome, label in target.means]
    return _given(name=target.name, outcomes=target.outcomes or None, means=means or None)


def _purpose(purpose: Purpose) -> Json:
    costs = [{"actual": actual, "predicted": predicted, "cost": cost} for (actual, predicted), cost in purpose.costs]
    monotone = purpose.monotone
    return _given(
        costs=costs or None,
        class_weights=[{"label": label, "weight": weight} for label, weight in purpose.class_weights] or None,
        weighted=(purpose.weighted or None) if purpose.weight_column is None else purpose.weight_column,
        counted=purpose.count_column,
        flags=purpose.flagged,
        flag_rate=purpose.flag_rate,
        min_precision=purpose.min_precision,
        monotone=monotone and _given(**{"inputs": dict(monotone.ways), "for": monotone.raised}),
    )


def _held_out(result: HeldOut) -> Json:
    first = {"metric": result.metric, "value": result.value, "rows": result.rows, "method": result.method}
    others = [{"metric": metric, "value": value} for metric, value in result.others]
    return first | {"others": others} if others else first


def _calibration(line: Calibration) -> Json:
    stated = {"label": line.label, "is": line.probability, "score": line.score, "at": line.anchor}
    return stated if line.doubling is None else stated | {"odds_double_every": line.doubling}


def _constant(constant: NamedConstant) -> Json:
    return {"name": constant.name, "values" if isinstance(constant.value, tuple) else "value": constant.value}


def _derived(let: Derived) -> Json:
    if isinstance(let, Let):
        return {"name": let.name, "expression": _expression(let.expression)}
    return {"name": let.name, "start": let.start, "adds": list(map(_add, let.adds))}


def _add(add: Add) -> Json:
    condition = add.condition and _condition(add.condition)
    return _given(**{"amount": _expression(add.amount), "if": condition, "because": add.reason})


def _example(example: Example) -> Json:
    return _given(record=dict(example.record), gives=example.outcome, by=example.rule)


def _input(item: Input) -> Json:
    return _given(
        name=item.name,
        type=item.type.value,
        values=None if item.open else item.categories or None,
        required=item.required or None,
        missing=item.missing_markers or None,
        between=item.valid,
        fixed=item.fixed or None,
        written=item.written,
    )


def _rule(rule: Rule) -> Json:
    return {**_given(name=rule.name, pinned=rule.pinned or None), "if": _condition(rule.condition), **_verdict(rule)}


def _verdict(rule: Rule | Default) -> Json:
    rows, weights = (rule.counts.rows, rule.counts.weights) if rule.counts else (None, None)
    outputs = {name: _result(given) for name, given in rule.outputs}
    results = {"then": _result(rule.outcome), "with": outputs or None}
    return _given(**results, because=rule.reason, counts=_totals(rows), weights=_totals(weights))


def _result(given: Given) -> object:
    return {"computed": _expression(given.expression)} if isinstance(given, Computed) else given


def _totals(totals: Iterable[tuple[Outcome, float]] | None) -> list[Json] | None:
    return None if totals is None else [{"outcome": outcome, "total": total} for outcome, total in totals]


def _condition(condition: Condition) -> Json:
    match condition:
        case And(parts) | Or(parts):
            return {"and" if isinstance(condition, And) else "or": list(map(_condition, parts))}
        case Not(part):
            return {"not": _condition(part)}
        case Compare(name, op, value) | TextMatch(name, op, value):
            return {"name": name, "op": op, "value": _literal(condition, 0, value)}
        case CompareNames(name, op, other):
            return {"name": name, "op": op, "value": {"name": other}}
        case Between(name, low, high):
            ends = {"low": _literal(condition, 0, low), "high": _literal(condition, 1, high)}
            return {"name": name, "op": "between", **ends}
        case InSet(name, values, negated):
            return {"name": name, "op": "not in" if negated else "in", "values": _literal(condition, 0, values)}
        case IsMissing(name, negated):
            return {"name": name, "op": "is not missing" if negated else "is missing"}
        case _:
            assert_never(condition)


def _literal(test: LiteralTest, position: int, value: Value | tuple[Value, ...]) -> object:
    constant = test.constant(position, value)
    return {"name": constant.name} if constant and constant.name.isprintable() else value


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
        case Call(function, arguments):
            return {"function": function, "arguments": list(map(_expression, arguments))}
        case _:
            assert_never(expression)
