"""Each input's column, read in SQL as treerules reads its values: typed, or NULL where it is missing."""

import struct
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Literal

from treerules.formats.case_variants import spared_categories, twin_categories
from treerules.formats.code.sql.dialects.base import Dialect, Reading, fill
from treerules.formats.lowering import holds_numbers, holds_text, text_markers, typed_markers
from treerules.model.schema import Input, InputType, Value
from treerules.model.values import fold

_MOST_SHORTCUTS = 12  # they are listed in each test
_MOST_REPLACEMENTS = 3  # more are left to TRANSLATE
# For two columns that are compared, no literal says which letters matter. These are Latin, Greek and Cyrillic.
_CAPITALS = "".join(
    letter
    for codes in (range(0xC0, 0x180), range(0x386, 0x3AC), range(0x400, 0x430))
    for letter in map(chr, codes)
    if len(fold(letter)) == 1 and fold(letter) == letter.lower() != letter
)


class Column:
    def __init__(self, item: Input, sql: str, dialect: Dialect) -> None:
        self.item, self._dialect, self._sql = item, dialect, sql
        self.kind = _kind(item)
        self._untyped = item.type is InputType.CATEGORY and not item.categories
        usual = [text for text in item.categories if isinstance(text, str) and text.isascii() and text == text.strip()]
        self._usual = self._listed(usual) if dialect.trims_slowly and len(usual) <= _MOST_SHORTCUTS else ""
        self._source = sql
        if self.kind != "text" and (markers := text_markers(item)):
            listed = self._listed(dict.fromkeys(map(fold, markers)))
            self._source = f"CASE WHEN {self._folded(dialect.key, markers)} NOT IN ({listed}) THEN {sql} END"
        self.twins = twin_categories(item)

    def no_answer(self, exact: bool) -> list[str]:
        """Conditions under which treerules would raise an error. With `exact`, rounding an integer is one."""
        dialect, item = self._dialect, self.item
        name = dialect.string(item.name)
        conditions = [fill(template, self._source, n=name) for template in dialect.unreadable(self.kind)]
        if self._usual and conditions:
            conditions = [fill(dialect.quick_guard, " OR ".join(conditions), c=self._sql, l=self._usual)]
        if exact and self.kind == "number":
            conditions.append(fill(dialect.too_long, self._source))
        if item.required:
            conditions.append(f"{self.present()} IS NULL")
        if item.valid:
            value, (low, high) = self.present(item.valid), map(dialect.literal, item.valid)
            conditions.append(f"{value} < {low} OR {value} > {high}")
        return conditions

    def value(self, against: Sequence[Value] | None = None) -> str:
        """The value, to be compared with these literals, or with anything. It may still be NaN or empty text."""
        dialect, markers = self._dialect, typed_markers(self.item)
        if self.kind == "text":
            return self._text(against, [str(marker) for marker in markers])
        if self.kind == "boolean":
            value = fill(dialect.boolean, self._source)
        elif self.kind == "number":
            value = self._number(None if against is None else [*against, *markers])
        else:
            value = fill(dialect.reading(self.kind), self._source)
        return f"CASE WHEN {value} NOT IN ({self._listed(markers)}) THEN {value} END" if markers else value

    def present(self, against: Sequence[Value] | None = ()) -> str:
        """The value, or NULL if it is missing in any way."""
        value = self.value(against)
        if self.kind == "text":
            return f"NULLIF({value}, '')"
        return fill(self._dialect.without_nan, value) if self.kind == "number" else value

    def as_read(self) -> str:
        """A known category is spelt as declared, and any other as it came."""
        string, known = self._dialect.string, [str(own) for own in self.item.categories if own not in self.twins]
        spellings = " ".join(f"WHEN {string(fold(own))} THEN {string(own)}" for own in known)
        declared = f"CASE {self.value(known)} {spellings} END" if known else "NULL"
        return fill(self._dialect.passed, self.present(), y=declared, c=self._sql)

    def is_truth(self, truth: bool) -> str:
        return fill(self._dialect.is_truth(truth), self._source)

    def exactly(self, values: Iterable[str], negated: bool = False) -> str:
        return f"{fill(self._dialect.text, self._sql)} {'NOT IN' if negated else 'IN'} ({self._listed(values)})"

    def _number(self, against: Sequence[Value] | None) -> str:
        """A float32 differs from the decimal that it prints as only in tests against a number that rounds to it."""
        dialect, literals = self._dialect, [v for v in against or () if isinstance(v, float) and not _is_float32(v)]
        if not dialect.narrow or (against is not None and not literals):
            return fill(dialect.reading("number"), self._source)
        if dialect.narrow_between and literals and max(map(abs, literals)) < 1e38:
            low, high = (dialect.number(_as_float32(end(literals))) for end in (min, max))
            return fill(dialect.narrow_between, self._source, y=low, z=high)
        return fill(dialect.narrow, self._source)

    def _text(self, against: Sequence[Value] | None, markers: list[str]) -> str:
        template = self._dialect.untyped if self._untyped else self._dialect.key
        known = [str(value) for value in self.item.categories]
        if against is None:
            alphabet = [_CAPITALS] * bool(self._dialect.translated and (self.item.open or not known))
            value = self._folded(template, [*known, *alphabet, "ß"], decomposed=False)
        else:
            value = self._folded(template, map(str, against))
        if not markers:
            return value
        present = f"{self._folded(template, markers)} NOT IN ({self._listed(dict.fromkeys(map(fold, markers)))})"
        if spared := spared_categories(self.item):
            present += f" OR {self.exactly(spared)}"
        return f"CASE WHEN {present} THEN {value} END"

    def _folded(self, template: str, texts: Iterable[str], decomposed: bool = True) -> str:
        """The column in the form that `fold` gives, as far as the letters of these texts go."""
        dialect = self._dialect
        sql, pairs = fill(template, self._sql), _unfolded(texts, dialect.lowers_only_ascii)
        if self._usual:
            sql = fill(dialect.quick_key, sql, c=self._sql, l=self._usual)
        letters = {old: new for old, new in pairs.items() if len(old) == len(new) == 1}
        if dialect.translated and len(letters) > _MOST_REPLACEMENTS:
            old, new = dialect.string("".join(letters)), dialect.string("".join(letters.values()))
            sql = fill(dialect.translated, sql, y=old, z=new)
            pairs = {old: new for old, new in pairs.items() if old not in letters}
        for old, new in pairs.items():
            if not unicodedata.combining(old[-1]) or (decomposed and not dialect.composes):
                sql = f"REPLACE({sql}, {dialect.string(old)}, {dialect.string(new)})"
        return sql

    def _listed(self, values: Iterable[Value]) -> str:
        return ", ".join(map(self._dialect.literal, values))


def _kind(item: Input) -> Reading | Literal["boolean", "text"]:
    if holds_text(item):
        return "text"
    if holds_numbers(item):
        return "number"
    if item.type is InputType.DATETIME:
        zones = [marker.tzinfo for marker in item.missing_markers if isinstance(marker, datetime)]
        return "naive" if item.aware is False or (item.aware is None and None in zones) else "utc"
    return "boolean" if item.type is InputType.BOOLEAN else "date" if item.type is InputType.DATE else "time"


def _as_float32(value: float) -> float:
    return float(struct.unpack("f", struct.pack("f", value))[0])


def _is_float32(value: float) -> bool:
    """Whether a float32 is on the same side of this number as the decimal that it prints as."""
    return abs(value) < 1e7 and float(f"{value:.6g}") == value == _as_float32(value)


def _unfolded(texts: Iterable[str], only_ascii: bool) -> dict[str, str]:
    """What SQL's LOWER leaves of the spellings of these texts' letters, with what `fold` makes of it. Longest last."""
    pairs = {}
    for letter in dict.fromkeys(letter for text in texts if not text.isascii() for letter in text + fold(text)):
        for form in (letter, letter.upper(), letter.lower(), *"ς"[: letter == "σ"]):
            for spelling in (form, unicodedata.normalize("NFD", form)):
                ascii_lowered = "".join(char.lower() if char.isascii() else char for char in spelling)
                for left in (spelling.lower(), *[ascii_lowered] * only_ascii):
                    folded = fold(f"|{left}|")[1:-1]
                    if left != folded:
                        pairs[left] = folded
    return dict(sorted(pairs.items(), key=lambda pair: len(pair[0])))
