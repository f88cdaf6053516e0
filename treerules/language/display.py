"""Values and records as they appear in results: in JSON, and on a terminal."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from datetime import date, time
from html import escape
from typing import Any

from treerules.language.literals import format_name, format_value, is_path
from treerules.model.rules import DEFAULT_RULE_NAME
from treerules.model.schema import Outcome, Value
from treerules.model.values import EXACT_INTEGERS

# Spaces and joiners that ordinary text holds, such as the Japanese space and the Persian half-space.
_PART_OF_TEXT = frozenset(map(chr, (0xA0, 0x1680, *range(0x2000, 0x200B), 0x200C, 0x200D, 0x202F, 0x205F, 0x3000)))
_QUOTED = re.compile(r'"(?:[^"\\\n]|\\.)*"|`(?:[^`\n]|``)*`|#.*')  # a comment counts too


class Table(str):
    """The text of a table, which also knows its cells. The first `text_columns` are aligned left."""

    lines: list[list[str]]
    text_columns: int

    def html(self) -> str:
        def row(cells: list[str], tag: str) -> str:
            sides = ("left" if at < self.text_columns else "right" for at in range(len(cells)))
            pairs = zip(sides, map(escape, cells), strict=True)
            return "<tr>" + "".join(f'<{tag} style="text-align: {side}">{own}</{tag}>' for side, own in pairs) + "</tr>"

        body = "".join(row(cells, "td") for cells in self.lines[1:])
        # The classes keep a notebook from reading "$" in a label as the start of a formula.
        head = f'<table class="tex2jax_ignore mathjax_ignore"><thead>{row(self.lines[0], "th")}</thead>'
        return f"{head}<tbody>{body}</tbody></table>"


class TextResult:
    """A result that IPython shows as its `str()`, and notebooks likewise but with real tables."""

    def parts(self) -> Iterable[str]:
        """Stretches of lines, and tables. A result defines this or `__str__`."""
        return (str(self),)

    def __str__(self) -> str:
        return "\n".join(self.parts())

    def _repr_html_(self) -> str:
        shown = (own.html() if isinstance(own, Table) else f"<pre>{escape(own)}</pre>" for own in self.parts() if own)
        return f"<div>{''.join(shown)}</div>"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def printable(value: object) -> str:
    """A name or value on one line, with control characters spelt out so that no terminal acts on them."""
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in _PART_OF_TEXT else ascii(c)[1:-1] for c in text)


def bare_paths(text: str) -> str:
    """Text in the rule language, without the backticks that only format 1 needs around `customer.country`."""
    return _QUOTED.sub(lambda own: own[0][1:-1] if own[0][0] == "`" and is_path(own[0][1:-1]) else own[0], text)


def for_reading(text: str) -> str:
    """Text in the rule language, for a sentence: with bare paths, and with escapes only for control characters."""
    return _QUOTED.sub(lambda found: _unescaped(found[0]), bare_paths(text))


def _unescaped(quoted: str) -> str:
    if quoted[0] != '"' or "\\" not in quoted:
        return quoted
    try:
        text = json.loads(quoted)
    except ValueError:
        return quoted
    if printable(text) != text or re.search("[“”]", text):
        return quoted
    # Between curly quotes every character is itself, so that a workbook reads back as it was written.
    return f"“{text}”" if '"' in text or "\\" in text else f'"{text}"'


def value_text(value: Value | None) -> str:
    """Like `format_value`, for the values of records too, which may be missing or infinite."""
    if isinstance(value, float) and math.isinf(value):
        return "infinity" if value > 0 else "-infinity"
    return "missing" if value is None else format_value(value)


def decider_text(name: str) -> str:
    return "the default" if name == DEFAULT_RULE_NAME else f"rule {format_name(name)}"


def json_value(value: Value | None) -> Outcome | None:
    """A value that strict JSON can hold and that an input reads back exactly. Infinity is the text "1e999"."""
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, float):
        if math.isinf(value):
            return "1e999" if value > 0 else "-1e999"
        return int(value) if value.is_integer() and abs(value) < EXACT_INTEGERS else value
    return value


def json_outcome(outcome: Outcome | None) -> Outcome | None:
    """Unlike `json_value`, this keeps 1.0 apart from 1."""
    return json_value(outcome) if isinstance(outcome, float) and math.isinf(outcome) else outcome


def json_record(record: Mapping[str, Value | None]) -> dict[str, Outcome | None]:
    return {name: json_value(value) for name, value in record.items()}


def record_text(record: Mapping[str, Value | None]) -> str:
    """The record as JSON on one line, without its missing values."""
    present = {name: json_value(value) for name, value in record.items() if value is not None}
    if record and not present:
        return "{} (every input is missing)"
    return json.dumps(present, ensure_ascii=False) + " (other inputs are missing)" * (len(present) < len(record))
