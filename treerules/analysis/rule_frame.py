"""A ruleset as a table."""

from typing import Any

import pandas as pd

from treerules.analysis.verdicts import plain_outcome
from treerules.language.formatter import format_condition
from treerules.model.conditions import count_conditions
from treerules.model.rules import Default, Rule, RuleModel

_TYPES = {"n_conditions": "int64", "pinned": "bool", "rows": "Int64", "errors": "Int64", "confidence": "float64"}


def to_frame(model: RuleModel) -> Any:
    """A pandas DataFrame with a row for each rule and the default. Stale or absent statistics are missing."""
    fresh = not model.stale
    rows = [
        {**_logic(rule), **_statistics(model, rule, fresh), "confidence": confidence, **_outputs(rule)}
        for rule, confidence in zip(model.deciders, model.confidences, strict=True)
    ]
    return pd.DataFrame(rows).astype(_TYPES)


def _logic(rule: Rule | Default) -> dict[str, object]:
    return {
        "rule": rule.name,
        "condition": format_condition(rule.condition) if isinstance(rule, Rule) else None,
        "outcome": plain_outcome(rule.outcome),
        "reason": rule.reason,
        "pinned": isinstance(rule, Rule) and rule.pinned,
        "n_conditions": count_conditions(rule.condition) if isinstance(rule, Rule) else 0,
    }


def _outputs(rule: Rule | Default) -> dict[str, object]:
    return {f"with {name}": plain_outcome(given) for name, given in rule.outputs}


def _statistics(model: RuleModel, rule: Rule | Default, fresh: bool) -> dict[str, int | None]:
    if rule.counts is None or not fresh:
        return {"rows": None, "errors": None}
    right = dict(rule.counts.rows).get(model.label_of(plain_outcome(rule.outcome)), 0)
    return {"rows": rule.counts.total, "errors": rule.counts.total - right}
