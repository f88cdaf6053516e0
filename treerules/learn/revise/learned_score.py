"""Taking a learned score out of a ruleset, so that relearning can put a new one in its place."""

from dataclasses import replace

from treerules.model.expressions import Call, Computed, Constant, Let, names_used
from treerules.model.rules import RuleModel
from treerules.model.size import learned_score


def without_learned_score(old: RuleModel) -> RuleModel:
    """It goes, with the `let`s that cap its inputs, unless a pinned rule, an output or another `let` needs it."""
    if (score := learned_score(old)) is None:
        return old
    computed = isinstance(old.default.outcome, Computed)
    default = replace(old.default, outcome=Computed(Constant(0.0))) if computed else old.default
    pinned = replace(old, rules=tuple(rule for rule in old.rules if rule.pinned), default=default, calibration=None)
    used = set(names_used(score))
    caps = {let.name for let in old.lets if isinstance(let, Let) and let.name in used and _is_cap(let)}
    needed = {let.name for let in pinned.used_lets}
    for let in reversed(old.lets):
        if let.name in needed or let.name not in {score.name, *caps}:
            needed |= {let.name, *names_used(let)}
    return replace(old, default=default, calibration=None, lets=tuple(let for let in old.lets if let.name in needed))


def _is_cap(let: Let) -> bool:
    return let.name.rstrip("_").endswith("_capped") and isinstance(let.expression, Call)
