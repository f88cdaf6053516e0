"""FEEL, the expression language of DMN: names, literals and tests."""

import re
from collections.abc import Sequence
from datetime import date, datetime, time
from decimal import Decimal
from hashlib import sha256

from treerules.model.conditions import Compare, Condition, InSet, IsMissing, Or
from treerules.model.schema import Outcome, Value

# Keywords, type names, and the functions that the export calls. An input must not hide one.
_RESERVED_WORDS = """
    abs and between boolean contains context count date days decimal duration else every external false floor for
    function get if in instance item list matches max min not null number of or partial range record replace return
    satisfies some string substring then time true value years
"""
RESERVED = frozenset(_RESERVED_WORDS.split())
# Hex digits after a \u escape are escaped too, since some engines would read them as part of it.
_SPECIAL = re.compile(r'["\\\n\r\t]|[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff][0-9A-Fa-f]*')
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}


def is_name(name: str) -> bool:
    """Whether a FEEL parser is sure to read this as one name. Camunda's takes no spaces."""
    return name.isascii() and name.isidentifier() and name not in RESERVED


def literal(value: Value | Outcome | None) -> str:
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    if isinstance(value, str):
        return f'"{_SPECIAL.sub(_escaped, value)}"'
    if isinstance(value, datetime):
        return f'date and time("{value.isoformat().replace("+00:00", "Z")}")'
    if isinstance(value, date):
        return f'date("{value}")'
    if isinstance(value, time):
        return f'time("{value}")'
    return f"{Decimal(repr(value)):f}".removesuffix(".0")  # FEEL has no exponents before DMN 1.5


def _escaped(found: re.Match[str]) -> str:
    return _ESCAPES.get(found[0]) or "".join(f"\\u{ord(letter):04x}" for letter in found[0])


def listed(values: Sequence[Value]) -> str:
    return ", ".join(map(literal, values))


def unary_tests(parts: Sequence[Condition], slack: str | None = None) -> str | None:
    """The table cell for lowered conditions on one name that must all hold, or None if a cell cannot say it."""

    def end(op: str, value: Value) -> str:
        return f"{literal(value)} {'+' if op in ('>', '<=') else '-'} {slack}" if slack else literal(value)

    match parts:
        case [InSet(_, values, negated)] if not slack and not isinstance(values[0], datetime | time):
            return f"not({listed(values)}, null)" if negated else listed(values)
        case [IsMissing(_, negated)]:
            return "not(null)" if negated else "null"
        case [Compare(_, op, value)] if not needs_fractions(op, value):
            return f"{op} {end(op, value)}"
        case [Compare(_, "<" | "<=") as upper, Compare(_, ">" | ">=") as lower]:
            return unary_tests([lower, upper], slack)
        case [Compare(_, ">" | ">=" as above, low), Compare(_, "<" | "<=" as below, high)] if low < high:  # type: ignore[operator]
            if not (needs_fractions(above, low) or needs_fractions(below, high)):
                return (
                    f"{'(' if above == '>' else '['}{end(above, low)}..{end(below, high)}{')' if below == '<' else ']'}"
                )
        case [Or(options)] if options:
            cells = [unary_tests([option], slack) for option in options]
            if all(cell and not cell.startswith("not(") for cell in cells):
                return ", ".join(map(str, cells))
    return None


def needs_fractions(op: str, value: Value) -> bool:
    """Whether the comparison goes wrong in Drools, which compares times by their whole seconds."""
    return isinstance(value, datetime | time) and (op not in ("<", ">=") or value.microsecond > 0)


def seal(text: str) -> str:
    """Identifies a FEEL text, so that the import can tell whether it is still as it was exported."""
    return sha256(text.strip().encode()).hexdigest()[:16]
