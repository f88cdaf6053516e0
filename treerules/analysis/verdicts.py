"""What a rule gives: its outcome and its outputs, literal or computed."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import Any

from treerules.language.formatter import format_given
from treerules.model.expressions import Computed, Expression, Given, names_used
from treerules.model.rules import Default, Rule
from treerules.model.schema import Outcome
from treerules.model.tolerance import EPSILON, equal


def outcome_key(outcome: Given | None) -> Hashable:
    """Equal for equal outcomes. Python alone would take `true` for 1."""
    return isinstance(outcome, bool), outcome


def verdict_key(rule: Rule | Default, identify: Callable[[Expression], Hashable] = lambda node: node) -> Hashable:
    """Equal for rules that give every record the same. `identify` is equal for expressions that are."""
    return frozenset(
        (name, ("computed", identify(given.expression)) if isinstance(given, Computed) else outcome_key(given))
        for name, given in ((None, rule.outcome), *rule.outputs)
    )


def same_value(one: Any, other: Any) -> bool:
    """Whether two outcomes or outputs, as calculated for a record, are equal on paper. None is missing."""
    if {type(one), type(other)} in ({float}, {int, float}) and math.isfinite(one - other):
        return equal(one, other, EPSILON * (abs(one) + abs(other)))
    return outcome_key(one) == outcome_key(other)


def same_outputs(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    return one.keys() == other.keys() and all(same_value(value, other[name]) for name, value in one.items())


def plain_outcome(given: Given) -> Outcome:
    """For a table's cell: a literal as it is, an expression as its text."""
    return format_given(given) if isinstance(given, Computed) else given


def names_given(rule: Rule | Default) -> Iterator[str]:
    """The names in its computed outcome and outputs."""
    given = (rule.outcome, *dict(rule.outputs).values())
    return (name for own in given if isinstance(own, Computed) for name in names_used(own))
