"""Names and values, written so that they read back exactly, and read from their tokens."""

import json
import math
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import lru_cache

from treerules.language.errors import shorten
from treerules.language.lark_parser import Branch, Token
from treerules.language.source_text import SourceText
from treerules.model.errors import TreeRulesError
from treerules.model.schema import Outcome, Value
from treerules.model.values import as_number

# Keywords that would be ambiguous or hard to read as names. Others, such as `default`, need no backticks.
RESERVED = frozenset({"and", "between", "false", "if", "in", "is", "not", "or", "pinned", "then", "true"})
_WORD = re.compile(r"\w+")
_TIME = re.compile(r"\d\d?:\d\d(:\d\d(\.\d{1,6})?)?")
_QUOTE = json.JSONEncoder(ensure_ascii=False).encode


@lru_cache(maxsize=4096)
def format_name(name: str) -> str:
    if name.isidentifier() and _WORD.fullmatch(name) and name.lower() not in RESERVED and name.isprintable():
        return name
    # Editors change line ends and hide control characters, so such names are written with a string's escapes.
    return f"`{name.replace('`', '``')}`" if name.isprintable() else _format_text(name)


def is_path(name: str) -> bool:
    """Whether it is a name such as `customer.country`, which needs no backticks from format 2 on."""
    return "." in name and all(part.isidentifier() and _WORD.fullmatch(part) for part in name.split("."))


def format_value(value: Value | int) -> str:
    """A whole number is written without `.0`; see `format_outcome` for where that matters."""
    if isinstance(value, str):
        return _format_text(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, datetime) and value.tzinfo:
        return value.astimezone(UTC).isoformat().replace("+00:00", "Z")
    if isinstance(value, time) and not (value.second or value.microsecond):
        return value.isoformat("minutes")
    if isinstance(value, date | time):
        return value.isoformat()
    return _format_float(value).removesuffix(".0") if isinstance(value, float) else str(value)


def format_outcome(outcome: Outcome) -> str:
    """Outcomes keep their type, so 1 and 1.0 differ."""
    return _format_float(outcome) if isinstance(outcome, float) else format_value(outcome)


def braces(items: Iterable[str]) -> str:
    return "{" + ", ".join(items) + "}"


def _format_float(number: float) -> str:
    if not math.isfinite(number):
        raise TreeRulesError(f"A rule file cannot hold the number {number}.")
    text = float.__repr__(number)
    return format(Decimal(text), "f") if 1e-7 <= abs(number) < 1e-4 else text


def _format_text(text: str) -> str:
    quoted = _QUOTE(text)
    if quoted.isprintable():
        return quoted
    return "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in quoted)


def read_name(source: SourceText, token: Token) -> str:
    if token.text[0] == '"':
        return read_text(source, token)
    if token.text[0] == "`":
        return token.text[1:-1].replace("``", "`").replace("\r\n", "\n")
    return token.text


def read_text(source: SourceText, token: Token) -> str:
    if "\\" not in token.text:
        return token.text[1:-1]
    try:
        return str(json.loads(token.text, strict=False))
    except ValueError:
        source.fail(token, "This text has an unknown escape.", r"Write \\ for a backslash, \" for a quote.")


def read_value(source: SourceText, node: Token | Branch) -> Value:
    kind = node.type
    if kind in ("NUMBER", "negative"):
        return _read_number(source, node)
    if isinstance(node, Branch):
        return _read_time(source, node)
    token = node
    if kind == "STRING":
        return read_text(source, token)
    if kind == "NAME":
        source.fail(token, "Expected a value.", f"Text needs double quotes: {format_value(shorten(token.text))}.")
    return _read_date(source, token) if kind == "DATE" else kind == "TRUE"


def read_outcome(source: SourceText, node: Token | Branch) -> Outcome:
    if node.type in ("NUMBER", "negative"):
        text = _number_text(source, node)
        if text.lstrip("-").isdigit() and len(text) <= 20:
            return int(text)
    value = read_value(source, node)
    if isinstance(value, date | time):
        source.fail(node, "An outcome or output cannot be a date or time.", "Put it in double quotes.")
    return value


def _number_text(source: SourceText, node: Token | Branch) -> str:
    children = getattr(node, "children", None)
    digits: str = children[1].text if children else node.text  # type: ignore[union-attr]
    if digits[0] == "0" and digits[1:2].isdigit():
        hint = f'Write a code as text, "{shorten(digits)}", and a number without thousands separators.'
        source.fail(node, "A number cannot start with an extra zero.", hint)
    return "-" + digits if children else digits


def _read_number(source: SourceText, node: Token | Branch) -> float:
    text = _number_text(source, node)
    number = float(text)
    if math.isinf(number) or (number == 0 and text.lower().partition("e")[0].strip("-0.")):
        source.fail(node, f"{shorten(text)} is beyond the range of float64.")
    if abs(number) >= 2**53 and as_number(re.sub(r"\.0*$", "", text)) is None:
        hint = "If it is an identifier, make the input a category and write it in double quotes."
        source.fail(node, f"float64 cannot hold {shorten(text)} exactly.", hint)
    return number


def _read_time(source: SourceText, node: Branch) -> time:
    text = "".join(token.text for token in node.children)
    if _TIME.fullmatch(text):
        with suppress(ValueError):
            return time.fromisoformat(text if text[2] == ":" else "0" + text)
    source.fail(node, f"There is no such time of day as {shorten(text)}.", "Write one from 00:00 to 23:59:59.")


def _read_date(source: SourceText, token: Token) -> date:
    if re.search(r"\.\d{7}", token.text):
        source.fail(token, "A time is exact to the microsecond.", "Write at most six digits after the point.")
    try:
        if len(token.text) == len("2024-01-31"):
            return date.fromisoformat(token.text)
        moment = datetime.fromisoformat(token.text.upper())
        return moment.astimezone(UTC) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        hint = "Write year-month-day, as in 2024-01-31 or 2024-01-31T09:30:00."
        source.fail(token, f"There is no such date or time as {shorten(token.text)}.", hint)
