"""For each input of a record, the parts of the rules that matter while only that input changes."""

from dataclasses import replace
from typing import NamedTuple, assert_never

from treerules.model.conditions import And, Condition, Not, Or, Test, conjuncts
from treerules.model.reference import Values, truth
from treerules.model.rules import Rule, RuleModel

_TRUTH_ORDER = {False: 0, None: 1, True: 2}  # `and` gives the least of its parts, `or` the greatest


class _Slices(NamedTuple):
    """Short stand-ins for a condition: `fixed` while none of its inputs changes, `varied[name]` while that one does."""

    fixed: Condition
    varied: dict[str, Condition]


def rules_in_play(model: RuleModel, values: Values) -> dict[str, list[Rule]]:
    """Per input, the rules that might decide after it has changed. Most rules fail on two inputs, and are in none."""
    in_play: dict[str, list[Rule]] = {item.name: [] for item in model.used_inputs}
    unsettled = set(in_play)
    for rule in model.rules:
        able, fires = unsettled, True
        for part in conjuncts(rule.condition):
            if able and not truth(part, values, model.schema):
                able, fires = able.intersection(model.inputs_of(part)), False
        if not able:
            continue
        fixed, varied = _slices(rule.condition, values, model)
        for name in able:
            in_play[name].append(replace(rule, condition=varied.get(name, fixed)))
        if fires and not (unsettled := unsettled & varied.keys()):
            break
    return in_play


def _slices(node: Condition, values: Values, model: RuleModel) -> _Slices:
    if isinstance(node, Not):
        fixed, varied = _slices(node.part, values, model)
        return _Slices(Not(fixed), {name: Not(part) for name, part in varied.items()})
    if isinstance(node, Test):
        return _Slices(node, dict.fromkeys(model.inputs_of(node), node))
    if not isinstance(node, And | Or):
        assert_never(node)
    parts = [_slices(part, values, model) for part in node.parts]
    parts.sort(key=lambda part: _TRUTH_ORDER[truth(part.fixed, values, model.schema)], reverse=isinstance(node, Or))
    kept: dict[str, list[Condition]] = {}
    for part in parts:
        for name, condition in part.varied.items():
            kept.setdefault(name, []).append(condition)
    # Of the parts that do not depend on an input, the first in this order has their combined truth value.
    for name, own in kept.items():
        if unmoved := next((part.fixed for part in parts if name not in part.varied), None):
            own.append(unmoved)
    return _Slices(parts[0].fixed, {name: type(node)(tuple(own)) for name, own in kept.items()})
