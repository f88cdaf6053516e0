"""Why a record got its outcome, as a notice would list it. Part of the reference evaluator."""

from collections.abc import Iterator

from treerules.model.conditions import And, Compare, CompareNames, Condition, IsMissing, Not, Or, tested_names
from treerules.model.expressions import Add, Computed, Score, names_used
from treerules.model.reference import Values, added, derive, given_value, truth
from treerules.model.rules import Rule, RuleModel

_DIRECTIONS = {">": 1, ">=": 1, "<": -1, "<=": -1}


def reasons(model: RuleModel, position: int, values: Values) -> tuple[str, ...]:
    """Those of the deciding rule, of later true rules with its outcome, and of the `add` lines that led to it.

    An `add` counts only if it pushed the way that the rule asks: points in favour are no reason for declining.
    """
    decider = model.deciders[position]
    outcome = given_value(model, decider.outcome, values)
    found = [decider.reason]
    for rule in model.rules[position + 1 :]:
        if rule.reason and given_value(model, rule.outcome, values) == outcome:
            found += [rule.reason] if truth(rule.condition, values, model.schema) else []
    if model.used_scores:
        asked = set(_asked(model, decider.condition, values, True)) if isinstance(decider, Rule) else set()
        if isinstance(decider.outcome, Computed):
            asked |= {(name, 0) for name in names_used(decider.outcome)}
        pushes = [
            (_push(model, score, add, values, asked), add.reason)
            for score in model.used_scores
            for add in score.adds
            if add.reason
        ]
        found += [reason for size, reason in sorted(pushes, key=lambda push: -push[0]) if size > 0]
    return tuple(dict.fromkeys(reason for reason in found if reason))


def _asked(model: RuleModel, condition: Condition, values: Values, wanted: bool) -> Iterator[tuple[str, int]]:
    """The names in the tests that made the condition come out as wanted: 1 if high was asked, -1 if low, else 0."""
    if truth(condition, values, model.schema) is not wanted or isinstance(condition, IsMissing):
        return
    if isinstance(condition, And | Or):
        for part in condition.parts:
            yield from _asked(model, part, values, wanted)
    elif isinstance(condition, Not):
        yield from _asked(model, condition.part, values, not wanted)
    else:
        direction = _DIRECTIONS.get(condition.op, 0) if isinstance(condition, Compare | CompareNames) else 0
        direction *= 1 if wanted else -1
        yield from zip(tested_names(condition), (direction, -direction), strict=False)


def _push(model: RuleModel, score: Score, add: Add, values: Values, asked: set[tuple[str, int]]) -> float:
    """How far this line moved an asked number in the asked direction."""
    amount = added(add, values, model.schema, model.tolerance)
    if not amount:
        return 0.0
    moves = {score.name: amount}
    if further := {let.name for let in model.used_lets if let is not score} & {name for name, _ in asked}:
        total = values[score.name]
        without = {**values, score.name: total - amount if isinstance(total, float) else None}
        derive(model.used_lets[model.used_lets.index(score) + 1 :], without, model)
        for name in further:
            now, then = values[name], without[name]
            moves[name] = now - then if isinstance(now, float) and isinstance(then, float) else 0.0
    sizes = (moves[name] * direction if direction else abs(moves[name]) for name, direction in asked if name in moves)
    return max(sizes, default=0.0)
