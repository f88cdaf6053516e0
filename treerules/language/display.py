"""Values and records as they appear in results: in JSON, and on a terminal."""

import json
import math
from collections.abc import Mapping
from datetime import date, time
from typing import Any

from treerules.language.literals import format_name, format_outcome, format_value
from treerules.model.rules import DEFAULT_RULE_NAME
from treerules.model.schema import Outcome, Value
from treerules.model.values import EXACT_INTEGERS


class TextResult:
    """A result that IPython and notebooks show as its `str()`."""

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def printable(value: object) -> str:
    """A name or value on one line, with control characters spelt out so that no terminal acts on them."""
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def value_text(value: Value | None) -> str:
    """Like `format_value`, for the values of records too, which may be missing or infinite."""
    if isinstance(value, float) and math.isinf(value):
        return "infinity" if value > 0 else "-infinity"
    return "missing" if value is None else format_value(value)


def decider_text(name: str) -> str:
    return "the default" if name == DEFAULT_RULE_NAME else f"rule {format_name(name)}"


def verdict_text(outcome: Outcome, rule: str) -> str:
    """`"bad" by rule high_debt`."""
    return f"{format_outcome(outcome)} by {decider_text(rule)}"


def json_value(value: Value | None) -> Outcome | None:
    """A value that strict JSON can hold and that an input reads back exactly. Infinity is the text "1e999"."""
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, float):
        if math.isinf(value):
            return "1e999" if value > 0 else "-1e999"
        return int(value) if value.is_integer() and abs(value) < EXACT_INTEGERS else value
    return value


def json_record(record: Mapping[str, Value | None]) -> dict[str, Outcome | None]:
    return {name: json_value(value) for name, value in record.items()}


def record_text(record: Mapping[str, Value | None]) -> str:
    """The record as JSON on one line, without its missing values."""
    present = {name: json_value(value) for name, value in record.items() if value is not None}
    if record and not present:
        return "{} (every input is missing)"
    return json.dumps(present, ensure_ascii=False) + " (other inputs are missing)" * (len(present) < len(record))
