"""Columns of bounds, such as "Age from" and "Age to", which together test one input."""

import re
from collections.abc import Sequence
from datetime import date, time
from typing import NamedTuple

from treerules.formats.readable.xlsx import cells
from treerules.model.values import fold

_GAP = r"[ _]|(?-i:(?<=[a-z])(?=[A-Z]))"  # between words, also in "MinAge"
# The test that a word in a heading stands for. "to" does not say whether its end is included.
_WORDS = {
    "<=": r"<=|=<|≤|(?:up )?to and including|at most|through|(?:to|max\.?) \(?incl(?:\.|usive)?\)?",
    "<": r"<|below|under|before|less than|(?:to|max\.?) \(?excl(?:\.|usive)?\)?",
    ">=": r">=|=>|≥|from|min\.?|minimum|at least|low(?:er)?(?: bound)?",
    ">": r">|above|over|after|more than",
    "to": r"(?:up )?to|until|max\.?|maximum|high|upper(?: bound)?",
}
# Anywhere in a heading, these speak of a bound without making clear which test it stands for.
_VAGUE_WORDS = (
    r"cut[- ]?offs?|thresholds?|limits?|floors?|ceilings?|caps?|bounds?|boundary|breakpoints?|hurdles?"
    r"|start(?:s|ing)?|end(?:s|ing)?|min|max|minimum|maximum|lowest|highest|least|most|exceed(?:s|ing)?|than"
    r"|from|to|until|through|over|under|above|below|before|after|within|(?:or|and) (?:higher|lower|more|less|up|older)"
    r"|required|pass ?mark|breaks?|thru|greater|more|less|fewer|upto|[gl]te?"
    r"|max[a-z]+|min(?!ute|or|us|ing|s\b)[a-z]+|[a-z]+(?:max|(?<!ad|ta)min)"
)
_NO_NAME = re.compile(r"[<>≤≥]|^[(\[]|\([^)]*$")  # such as "(kg)", or what is left of "Weight (kg, max)"
_ROUND = re.compile(r"0|50|[1-9][\d,' ]*[05]0(?:\.0+)?")  # a multiple of 50
_NO_LIMIT = {"+", "∞", "no limit", "none", "and above", "and over", "and up", "or more", "unlimited"}
_OPEN = cells.ALWAYS | cells.OTHERWISE | _NO_LIMIT


class End(NamedTuple):
    """`name` is empty under a heading such as "From"."""

    name: str
    op: str

    @property
    def is_lower(self) -> bool:
        return self.op.startswith(">")


def end_of(heading: str) -> End | None:
    """The name keeps a unit that follows the words, as in "Weight from (kg)"."""
    with_unit = re.fullmatch(r"(.+?)( ?(?:\([^()]*\)|\[[^][]*\]))", heading)
    for text, unit in [(heading, ""), *([with_unit.groups()] if with_unit else [])]:
        for op, words in _WORDS.items():
            for form in (
                rf"()(?:{words})",
                rf"(.+?)(?:{_GAP}|(?==?[<>≤≥]))\(?(?:{words})\)?",
                rf"(?:{words})(?:{_GAP})(.+)",
            ):
                # A sign outranks a word, as in "Duration <= (min)".
                if (found := re.fullmatch(form, text, re.IGNORECASE)) and not _NO_NAME.search(found[1]):
                    # As in "Score no less than", but not in "Item no >=".
                    turned = re.search(r"\b(?:no|not|or|and)$", found[1], re.IGNORECASE) and not re.search(
                        r"(?i)\bno ?[<>≤≥]", text
                    )
                    return None if turned else End(found[1] and found[1] + unit, op)
    return None


def may_be_bounds(heading: str, values: Sequence[object]) -> bool:
    """As under "Score cutoff". "Floor" or "Cap" alone is as likely the name of a thing, and 0 and 1 are flags."""
    words = fold(re.sub(_GAP, " ", heading))
    spoken = re.search(rf"(?<![a-z])(?:{_VAGUE_WORDS})(?![a-z])|[<>≤≥]|\+$", words)
    texts = {_text(value) for value in values} - {""}
    bare = all(is_point(value) or is_open(value) for value in values)
    if (
        bare
        and re.search(r"\b(?:band|bracket|slab|range)s?\b", words)
        and any(len(text) > 1 for text in texts - {"10"})
    ):
        return True  # with smaller numbers, they are the bands' own
    return bool(spoken) and words not in ("floor", "cap") and not texts <= {"0", "1"}


def looks_like_steps(values: Sequence[object]) -> bool:
    """Round or signed amounts, as in a lookup table of 0, 20000 and 50000. Few quantities are ever equal to those."""
    texts = {_text(value) for value in values if cells.is_number(value)}
    return len(texts) > 1 and all(cells.signs(text) or _ROUND.fullmatch(text.strip()) for text in texts)


def is_point(value: object) -> bool:
    return cells.is_number(value) or isinstance(value, date | time)


def shared_end(lows: Sequence[object], highs: Sequence[object]) -> str | None:
    """A value at which one range stops and another starts. A range of one value shows that both ends count."""
    pairs = [(_text(low), _text(high)) for low, high in zip(lows, highs, strict=True)]
    starts = {low for low, _ in pairs}
    if any(low and low == high for low, high in pairs):
        return None
    return next((high for _, high in pairs if high and high in starts), None)


def as_cell(above: str, low: object, below: str, high: object) -> str | None:
    first, last = _text(low), _text(high)
    if first and last and first.endswith("%") != last.endswith("%"):  # in a range, the first would borrow the sign
        return f"{as_bound(above, low)} and {as_bound(below, high)}"
    if first and last:
        return f"{'[' if above == '>=' else '('}{first}..{last}{')' if below == '<' else ']'}"
    return as_bound(above, low) or as_bound(below, high)


def as_bound(op: str, value: object) -> str | None:
    return None if is_open(value) else f"{op.replace('to', '<=')} {_text(value)}"


def is_open(value: object) -> bool:
    return value is None or fold(str(value)) in _OPEN


def _text(value: object) -> str:
    return "" if is_open(value) else cells.as_text(value)
