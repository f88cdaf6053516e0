"""A ruleset as a table."""

from typing import Any

import pandas as pd

from treerules.language.formatter import format_condition
from treerules.model.conditions import count_conditions
from treerules.model.rules import Default, Rule, RuleModel

_TYPES = {"n_conditions": "int64", "pinned": "bool", "rows": "Int64", "errors": "Int64", "confidence": "float64"}


def to_frame(model: RuleModel) -> Any:
    """A pandas DataFrame with a row for each rule and the default. Stale or absent statistics are missing."""
    fresh = not model.stale
    rows = [
        {**_logic(rule), **_statistics(rule, fresh), "confidence": confidence}
        for rule, confidence in zip(model.deciders, model.confidences, strict=True)
    ]
    return pd.DataFrame(rows).astype(_TYPES)


def _logic(rule: Rule | Default) -> dict[str, object]:
    return {
        "rule": rule.name,
        "condition": format_condition(rule.condition) if isinstance(rule, Rule) else None,
        "outcome": rule.outcome,
        "reason": rule.reason,
        "pinned": isinstance(rule, Rule) and rule.pinned,
        "n_conditions": count_conditions(rule.condition) if isinstance(rule, Rule) else 0,
    }


def _statistics(rule: Rule | Default, fresh: bool) -> dict[str, int | None]:
    if rule.counts is None or not fresh:
        return {"rows": None, "errors": None}
    return {"rows": rule.counts.total, "errors": rule.counts.total - dict(rule.counts.rows).get(rule.outcome, 0)}
