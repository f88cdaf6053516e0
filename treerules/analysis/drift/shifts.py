"""Which differences between the recorded rows and new ones are both large and beyond chance."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from treerules.analysis.drift.profile import (
    Profile,
    calculated_inputs,
    conditional_adds,
    lists_its_values,
)
from treerules.analysis.drift.results import Comparison, Kind
from treerules.analysis.evaluate.metrics import Moments
from treerules.language.formatter import format_condition, format_expression
from treerules.language.literals import format_name
from treerules.model.conditions import And, Condition, IsMissing, Not, Or, tested_names
from treerules.model.errors import TreeRulesError
from treerules.model.expressions import Computed
from treerules.model.rules import RuleModel
from treerules.model.schema import Outcome

# The chance of any finding on a fresh sample, shared among all comparisons. It is well below the promised 1 in 20,
# because a learner fits its rules to the rows that it counts.
FALSE_ALARMS = 0.01
# A share has moved far if by this many points, or by this factor and at least the points of its kind.
LARGE_POINTS, LARGE_FACTOR = 0.05, 1.5
_LEAST_POINTS = {"outcome": 0.0, "rule": 0.01, "add": 0.01, "blank": 0.02, "unknown": 0.02}
LARGE_STEP = 0.2  # of a mean, in standard deviations

_MEASURE = "Measure the rules on labelled rows of a normal period: `treerules eval RULES DATA --update`, or `measure`."


def recorded_rows(model: RuleModel) -> list[int]:
    """The rows of each decider, as the file has them."""
    counted = [rule.counts.total for rule in model.deciders if rule.counts]
    if (counted or model.seen) and model.measured != model.fingerprint:
        raise TreeRulesError(f"The rules were edited after they were measured, so their counts are stale. {_MEASURE}")
    if len(counted) < len(model.deciders):
        decided = {} if model.seen is None else dict(model.seen.decided) if model.rules else {1: model.seen.rows}
        counted = [decided.get(number, 0) for number in range(1, len(model.deciders) + 1)]
    if not any(counted):
        raise TreeRulesError(f"Drift is judged against the counts in the rule file, and it has none. {_MEASURE}")
    return counted


def has_record(model: RuleModel) -> bool:
    """Whether there is a `seen` line of the same rows as the counts."""
    return model.fresh_seen is not None and model.fresh_seen.rows == sum(recorded_rows(model))


def compare(model: RuleModel, now: Profile, by_weight: bool) -> list[Comparison]:
    """With `by_weight`, the file's rows may be a reweighted sample of rows like these, so either share is normal."""
    found = [*_decisions(model, now, by_weight), *_inputs(model, now), *_calculations(model, now)]
    limit = FALSE_ALARMS / max(1, sum(own.p_value is not None for own in found))
    return [replace(own, shifted=own.shifted and own.p_value is not None and own.p_value < limit) for own in found]


def _decisions(model: RuleModel, now: Profile, by_weight: bool) -> Iterator[Comparison]:
    rows = recorded_rows(model)
    whole = sum(rows)
    weights = [sum(dict(rule.counts.weights or ()).values()) if rule.counts else 0.0 for rule in model.deciders]
    weighed = [own * whole / sum(weights) for own in weights] if by_weight and any(weights) else rows

    def share(kind: Kind, name: Outcome, members: list[int]) -> Comparison:
        count = sum(now.decided[at + 1] for at in members)
        ends = sum(rows[at] for at in members), sum(weighed[at] for at in members)
        return _share(kind, name, ends[0], whole, count, now.rows, (min(ends), max(ends)))

    giving: dict[Outcome, list[int]] = {}
    for at, rule in enumerate(model.deciders):
        if not model.computes_outcome and not isinstance(rule.outcome, Computed):
            giving.setdefault(rule.outcome, []).append(at)
    yield from (share("outcome", outcome, members) for outcome, members in giving.items())
    lines = {rule.name: rule.span.line for rule in model.rules if rule.span and not rule.named}
    for at, rule in enumerate(model.deciders if model.rules else ()):
        yield replace(share("rule", rule.name, [at]), line=lines.get(rule.name))


def _inputs(model: RuleModel, now: Profile) -> Iterator[Comparison]:
    rows = recorded_rows(model)
    whole, seen = sum(rows), model.seen if has_record(model) else None
    blank, unknown = (dict(seen.blank), dict(seen.unknown)) if seen else ({}, {})
    filled: Counter[str] = Counter()
    for rule, count in zip(model.rules, rows, strict=False):
        filled.update(dict.fromkeys(_needed(rule.condition, True), count))
    for item in model.used_inputs:
        name, before = item.name, blank.get(item.name, 0)
        # Without a record, the counts still set a limit: a rule that needs the input decided none of its blanks.
        normal = (before, before) if seen else (0, whole - filled[name])
        own = _share("blank", name, before, whole, now.blank[name], now.rows, normal)
        yield replace(own, before=own.before if seen else None, inputs=(name,))
        if lists_its_values(item):
            # A sample misses rare values: about as many new rows have one as there were values that it met just once.
            before = unknown.get(name, 0)
            normal = (before, min(whole, before + len(item.categories))) if seen else (0, whole)
            own = _share("unknown", name, before, whole, now.unknown[name], now.rows, normal)
            yield replace(own, inputs=(name,)) if seen else replace(own, before=None, p_value=None, inputs=(name,))


def _calculations(model: RuleModel, now: Profile) -> Iterator[Comparison]:
    if model.seen is None or not has_record(model):
        return
    seen = model.seen
    added, means, spreads = dict(seen.added), dict(seen.mean), dict(seen.spread)
    for number, (score, add) in conditional_adds(model).items():
        if number in added and add.condition:
            line = f"{format_expression(add.amount)} to {format_name(score.name)} if {format_condition(add.condition)}"
            own = _share("add", line, added[number], seen.rows, now.added[number], now.rows)
            yield replace(own, inputs=tuple(model.inputs_of(add.condition)))
    inputs = calculated_inputs(model)
    for name in (*inputs, *(score.name for score in model.used_scores), model.seen_outcome):
        if name in means and name in spreads:
            rows = max(1, seen.rows - dict(seen.blank).get(name, 0))
            own = _mean(name, Moments(rows, means[name], rows * spreads[name] ** 2), now.moments.get(name, Moments()))
            yield replace(own, inputs=(name,)) if name in inputs else own


def _needed(condition: Condition, truth: bool) -> set[str]:
    """The names that must have a value for the condition to be true, or to be false."""
    if isinstance(condition, Not):
        return _needed(condition.part, not truth)
    if isinstance(condition, And | Or):
        parts = [_needed(part, truth) for part in condition.parts]
        return set.union(*parts) if isinstance(condition, And) == truth else set.intersection(*parts)
    return set() if isinstance(condition, IsMissing) and condition.negated != truth else set(tested_names(condition))


def _share(
    kind: Kind, name: Outcome, before: int, whole: int, count: int, rows: int, normal: tuple[float, float] | None = None
) -> Comparison:
    """`shifted` says only that it is large. Where a range of old rows is `normal`, its nearer end is compared."""
    low, high = normal or (before, before)
    nearest = min(max(count / rows * whole, low), high)
    old, new = nearest / whole, count / rows
    step = abs(new - old)
    by_factor = any(max(pair) >= LARGE_FACTOR * min(pair) for pair in ((old, new), (1 - old, 1 - new)))
    large = step >= LARGE_POINTS or (by_factor and step >= _LEAST_POINTS[kind])
    return Comparison(kind, name, before / whole, new, _two_shares(nearest, whole, count, rows), large)


def _two_shares(one: float, of_one: int, other: float, of_other: int) -> float:
    """The two-sided p-value of a likelihood-ratio test, with Yates's correction so that few rows prove little."""
    pooled = (one + other) / (of_one + of_other)
    excess = one - pooled * of_one
    excess = math.copysign(max(0.0, abs(excess) - 0.5), excess)
    cells = (
        (pooled * of_one, excess),
        ((1 - pooled) * of_one, -excess),
        (pooled * of_other, -excess),
        ((1 - pooled) * of_other, excess),
    )
    half = sum((due + more) * math.log1p(more / due) for due, more in cells if due > 0 and more / due > -1)
    return math.erfc(math.sqrt(max(0.0, half)))


def _mean(name: str, old: Moments, new: Moments) -> Comparison:
    if not new.rows:  # no row gets a number any more
        return Comparison("mean", name, old.mean, None, None, False)
    step = abs(new.mean - old.mean)
    # A sample that misses a long tail has too small a spread as well, so the larger of the two stands for both.
    error = max(old.spread, new.spread) * math.sqrt(1 / old.rows + 1 / new.rows)
    p_value = math.erfc(step / error / math.sqrt(2)) if error else 0.5 ** min(old.rows, new.rows, 1000) if step else 1.0
    large = step > max(LARGE_STEP * old.spread, 1e-9 * abs(old.mean))
    return Comparison("mean", name, old.mean, new.mean, p_value, large)
