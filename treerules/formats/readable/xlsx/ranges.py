"""Columns of bounds, such as "Age from" and "Age to", which together test one input."""

import re
from collections.abc import Sequence
from datetime import date, time
from typing import NamedTuple

from treerules.formats.readable.xlsx import cells
from treerules.model.values import fold

# The test that a word in a heading stands for. "to" does not say whether its end is included.
_WORDS = {
    "<=": r"<=|≤|(?:up )?to and including|at most|through|(?:to|max\.?) \(?incl(?:\.|usive)?\)?",
    "<": r"<|below|under|before|less than|(?:to|max\.?) \(?excl(?:\.|usive)?\)?",
    ">=": r">=|≥|from|min\.?|minimum|at least|low(?:er)?(?: bound)?",
    ">": r">|above|over|after|more than",
    "to": r"(?:up )?to|until|max\.?|maximum|high|upper(?: bound)?",
}
# Anywhere in a heading, these speak of a bound without making clear which test it stands for.
_VAGUE_WORDS = (
    r"cut[- ]?offs?|thresholds?|limits?|floors?|ceilings?|caps?|bounds?|boundary|breakpoints?|hurdles?"
    r"|start(?:s|ing)?|end(?:s|ing)?|min|max|minimum|maximum|lowest|highest|at least|at most|up to"
)
_NO_LIMIT = {"+", "∞", "no limit", "none", "and above", "and over", "and up", "or more", "unlimited"}
_OPEN = cells.ALWAYS | cells.OTHERWISE | _NO_LIMIT


class End(NamedTuple):
    """`name` is empty under a heading such as "From"."""

    name: str
    op: str

    @property
    def is_lower(self) -> bool:
        return self.op.startswith(">")


def end_of(heading: str, values: Sequence[object]) -> End | None:
    if not _are_points(values):
        return None
    for op, words in _WORDS.items():
        for form in (rf"()(?:{words})", rf"(.+?)(?:[ _]|(?=[<>≤≥]))\(?(?:{words})\)?", rf"(?:{words})[ _](.+)"):
            if found := re.fullmatch(form, heading, re.IGNORECASE):
                return End(found[1], op)
    return None


def may_be_bounds(heading: str, values: Sequence[object]) -> bool:
    """As under "Score cutoff". "Floor" or "Cap" alone is as likely the name of a thing."""
    spoken = re.search(rf"(?<![a-z])(?:{_VAGUE_WORDS})(?![a-z])", heading, re.IGNORECASE)
    return bool(spoken) and fold(heading) not in ("floor", "cap") and _are_points(values)


def _are_points(values: Sequence[object]) -> bool:
    return all(is_open(value) or cells.is_number(value) or isinstance(value, date | time) for value in values)


def shared_end(lows: Sequence[object], highs: Sequence[object]) -> str | None:
    """A value at which one range stops and another starts. A range of one value shows that both ends count."""
    pairs = [(_text(low), _text(high)) for low, high in zip(lows, highs, strict=True)]
    starts = {low for low, _ in pairs}
    if any(low and low == high for low, high in pairs):
        return None
    return next((high for _, high in pairs if high and high in starts), None)


def as_cell(above: str, low: object, below: str, high: object) -> str | None:
    first, last = _text(low), _text(high)
    if first and last:
        return f"{'[' if above == '>=' else '('}{first}..{last}{')' if below == '<' else ']'}"
    return as_bound(above, low) or as_bound(below, high)


def as_bound(op: str, value: object) -> str | None:
    return None if is_open(value) else f"{op.replace('to', '<=')} {_text(value)}"


def is_open(value: object) -> bool:
    return value is None or fold(str(value)) in _OPEN


def _text(value: object) -> str:
    return "" if is_open(value) else cells.as_text(value)
