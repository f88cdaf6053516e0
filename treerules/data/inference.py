"""The input that a column to learn from stands for: its type, categories and missing markers."""

import re
from collections.abc import Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import compress
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from treerules.data.bulk_text import with_stand_ins
from treerules.data.convert import CellError
from treerules.data.raw import Coded, Moments, Numbers, RawColumn
from treerules.data.spellings import is_tidy, usual_spellings
from treerules.data.unconverted import refuse_unconverted
from treerules.model.errors import DataError, TreeRulesError, did_you_mean
from treerules.model.phrases import plural
from treerules.model.schema import Category, Input, InputType, Value
from treerules.model.values import ValueReader, as_datetime, as_number, fold, plain, shown

MAX_CATEGORIES = 100_000
# Text that is taken as missing. "None" or "-" can be a real category, but not a number, date or boolean.
TEXT_MARKERS = frozenset({"?", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "NaN", "nan", "<NA>"})
_NOT_PLAIN = TEXT_MARKERS | {""}
OTHER_MARKERS = frozenset({*map(fold, TEXT_MARKERS), "none", "nat", "-", "--", "."})
_IDENTIFIER_SHARE, _IDENTIFIER_ROWS = 0.9, 10
_ALL_DIFFER = "nearly all its values differ, as in an ID or free text"
NO_VALUES = "it has no values"
_PROBES = 1_000
_TYPED_SHARE, _MANY_VALUES, _FEW_WORDS = 0.8, 10, 3

_MAY_BE_TYPED = re.compile(r"\s*([-+.\d]|(true|false)\s*$)", re.IGNORECASE)
_ISO_DAY = re.compile(r"\s*\d{4}-\d\d-\d\d")
_PADDED_CODE = re.compile(r"\s*0\d+\s*")
_CLOCK = re.compile(r"\s*([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d{1,6})?)?\s*")
# Capitals and digits, as in QX 1553 and 85123A, but no amount such as USD 12, 12 KG or 12K.
_CODE = re.compile(r"(?!(USD|EUR|GBP|CHF)|[\d.]+( [A-Z]+|[KM]B?|KG)$)(?=.*[A-Z])(?=.*\d)[A-Z\d][A-Z\d ./_-]*")
_STATED_TYPES = {kind.value: kind for kind in InputType} | {"text": InputType.CATEGORY}
CASE_SENSITIVE = "case-sensitive"  # a category whose spellings are not merged


class Inferred(NamedTuple):
    input: Input
    learnable: bool = True
    notes: tuple[str, ...] = ()


def infer_input(
    name: str, raw: RawColumn, stated: Any = None, markers: Sequence[Any] | None = None, keep_case: bool = False
) -> Inferred:
    """`stated` is the user's type or order of values, and `markers` the user's missing markers; None means guess."""
    if isinstance(stated, str) and stated == CASE_SENSITIVE:
        stated, keep_case = "category", True
    order = None if stated is None or isinstance(stated, str) else stated
    kind = InputType.ORDERED if order is not None else None if stated is None else _stated_type(name, stated)
    if isinstance(raw, Numbers) and kind in (None, InputType.NUMBER):
        if kind is None and raw.values.dtype.kind != "f" and raw.floats() is None:
            return left_out(name, "its whole numbers are too long to be quantities, as those of an ID are")
        return Inferred(Input(name, InputType.NUMBER, missing_markers=_typed_markers(markers, InputType.NUMBER)))
    if isinstance(raw, Moments) and kind in (None, InputType.DATE, InputType.DATETIME):
        aware = raw.local is not None
        if kind is None:
            timed = aware or (raw.values > raw.values.astype("datetime64[D]")).any()
            kind = InputType.DATETIME if timed else InputType.DATE
        zoned = aware if kind is InputType.DATETIME else None
        return Inferred(Input(name, kind, missing_markers=_typed_markers(markers, kind), aware=zoned))
    coded = raw.coded()
    if kind is None:
        refuse_unconverted(name, coded, OTHER_MARKERS.union(fold(str(marker)) for marker in markers or ()))
    if kind is None and _is_long_list_of_names(coded):
        return left_out(name, _ALL_DIFFER)
    if kind is None and not markers and (item := _of_plain_words(name, coded)):
        return Inferred(item)
    if kind in (None, InputType.NUMBER, InputType.DATETIME) and (few := with_stand_ins(coded)):
        inferred = _Cells(name, few, markers, keep_case).infer(kind, order)
        if inferred.input.type in (InputType.NUMBER, InputType.DATETIME):
            return inferred
    return _Cells(name, coded, markers, keep_case).infer(kind, order)


def _is_long_list_of_names(raw: Coded) -> bool:
    """A shortcut for a large ID or free-text column: a spread of its values shows that it is no other type."""
    if raw.ordered or len(raw.values) < 5 * _PROBES:
        return False
    counts = raw.counts()
    present = np.flatnonzero(counts)
    probes = [raw.values[position] for position in present[:: len(present) // _PROBES + 1]]
    words = [value for value in probes if _looks_like(value) is InputType.CATEGORY]
    return len(words) > _TYPED_SHARE * len(probes) and _nearly_all_distinct(len(present), int(counts.sum()))


def _of_plain_words(name: str, raw: Coded) -> Input | None:
    """A shortcut for the commonest text column, in which nothing needs a closer look."""
    words = raw.values
    if len(words) > MAX_CATEGORIES:
        return None
    for word in words:
        if type(word) is not str or word.strip() in _NOT_PLAIN or _MAY_BE_TYPED.match(word):
            return None
    if not raw.ordered:
        if len(set(map(fold, words))) < len(words) or not all(map(is_tidy, words)):
            return None
        counts = raw.counts().tolist()
        words = sorted(compress(words, counts))
        if _nearly_all_distinct(len(words), sum(counts)):
            return None
    categories = tuple(dict.fromkeys(words))
    return Input(name, InputType.ORDERED if raw.ordered else InputType.CATEGORY, categories) if categories else None


def _nearly_all_distinct(distinct: int, rows: int) -> bool:
    return rows >= _IDENTIFIER_ROWS and distinct > _IDENTIFIER_SHARE * rows


def _stated_type(name: str, stated: str) -> InputType:
    if stated not in _STATED_TYPES:
        raise TreeRulesError(
            f"The type of {name!r} must be number, category, boolean, date, datetime, time, "
            f"{CASE_SENSITIVE} or a list of values in order, not {stated!r}. "
            f"{did_you_mean(stated, _STATED_TYPES)}".strip()
        )
    return _STATED_TYPES[stated]


def left_out(name: str, why: str) -> Inferred:
    return Inferred(Input(name, InputType.CATEGORY, open=True), False, (f"Column {name!r} is left out: {why}.",))


def _typed_markers(markers: Sequence[Any] | None, kind: InputType) -> tuple[Value, ...]:
    """Text is read as the input's type where it can be. A number stays a number, which matches text such as "-999"."""
    typed: list[Value] = []
    for marker in map(plain, markers or ()):
        number = as_number(marker)
        if number is not None and (kind is InputType.NUMBER or not isinstance(marker, str)):
            if np.isinf(number):
                raise TreeRulesError("A rule file cannot hold infinity as a missing marker. Replace it with NaN.")
            typed.append(number)
        elif kind in (InputType.DATE, InputType.DATETIME) and number is None and as_datetime(marker):
            typed.append(ValueReader(Input("missing", kind)).read(marker) or "")
        elif marker is not None:
            typed.append(str(marker).strip())
    return tuple(dict.fromkeys(typed))


def _looks_like(value: object) -> InputType | None:
    """The type that one plain value suggests; CATEGORY for ordinary text, None for what no input can hold."""
    if isinstance(value, str):
        if not _MAY_BE_TYPED.match(value):
            return InputType.CATEGORY
        if as_number(value) is not None:
            return InputType.NUMBER
        if _CLOCK.fullmatch(value):
            return InputType.TIME
        if _ISO_DAY.match(value) and as_datetime(value):
            return InputType.DATE
        return InputType.BOOLEAN if value.strip().lower() in ("true", "false") else InputType.CATEGORY
    if isinstance(value, bool):
        return InputType.BOOLEAN
    if isinstance(value, Real | Decimal):
        return InputType.NUMBER
    if isinstance(value, timedelta):
        return InputType.NUMBER
    return InputType.DATE if isinstance(value, date) else InputType.TIME if isinstance(value, time) else None


class _Cells:
    """The distinct values that a column really holds, without blanks and without the user's markers."""

    def __init__(self, name: str, raw: Coded, markers: Sequence[Any] | None, keep_case: bool) -> None:
        self.name, self.raw, self.markers, self.keep_case = name, raw, markers, keep_case
        self.counts: list[int] = raw.counts().tolist()
        self.all_values = [value if type(value) is str and value.strip() else plain(value) for value in raw.values]
        if markers:
            as_text = all(value is None or isinstance(value, str) for value in self.all_values)
            stated = _typed_markers(markers, InputType.CATEGORY if as_text else InputType.NUMBER)
            reader = ValueReader(Input(name, InputType.CATEGORY, missing_markers=stated))
            self.all_values = [None if reader.is_marker(value) else value for value in self.all_values]
        self.values = {at: value for at, value in enumerate(self.all_values) if self.counts[at] and value is not None}
        self.assumed: list[str] = []
        self.notes: list[str] = []
        self.padded_notes: list[str] = []

    def infer(self, kind: InputType | None, order: Any) -> Inferred:
        guessed = kind is None
        kind = kind or self._guess_type()
        listed = kind in (InputType.CATEGORY, InputType.ORDERED)
        if self.markers is None and not (kind is InputType.ORDERED and order is None):
            self._assume_markers(listed, () if order is None else order)
        nominal = guessed and kind is InputType.CATEGORY
        if nominal and _nearly_all_distinct(len(set(self.values.values())), self._rows(self.values)):
            without = left_out(self.name, _ALL_DIFFER)
            return without._replace(notes=(*self.padded_notes, *without.notes))
        self.notes += self.padded_notes
        categories = self._categories(kind, order) if listed else ()
        if listed and not categories:
            return left_out(self.name, NO_VALUES)
        aware = None
        if kind in (InputType.DATE, InputType.DATETIME):
            moments = [moment for value in self.values.values() if (moment := as_datetime(value))]
            if guessed and any(moment.tzinfo or moment.time() != time() for moment in moments):
                kind = InputType.DATETIME
            if kind is InputType.DATETIME:
                aware = bool(moments) and moments[0].utcoffset() is not None
        numeric = kind is InputType.BOOLEAN or (bool(categories) and isinstance(categories[0], float))
        markers = _typed_markers(self.markers or self.assumed, InputType.NUMBER if numeric else kind)
        return Inferred(Input(self.name, kind, categories, missing_markers=markers, aware=aware), True, (*self.notes,))

    def _rows(self, positions: Any) -> int:
        return sum(self.counts[position] for position in positions)

    def _fail(self, positions: list[int], before: str, after: str) -> CellError:
        row = self.raw.first_row(positions) or 0
        value = self.all_values[self.raw.codes[row]]
        return CellError(f"Column {self.name!r} {before} {shown(value)}. {after}", self.name, row)

    def _guess_type(self) -> InputType:
        text = InputType.ORDERED if self.raw.ordered else InputType.CATEGORY
        groups: dict[InputType | None, list[int]] = {}
        for position, value in self.values.items():
            groups.setdefault(_looks_like(value), []).append(position)
        if None in groups:
            raise self._fail(
                groups[None], "holds", "Only numbers, text, booleans, dates and times can be learned from."
            )
        words = groups.pop(InputType.CATEGORY, [])
        if not groups:
            return text
        if self.markers is None:
            words = [position for position in words if fold(self.values[position]) not in OTHER_MARKERS]
        kind, typed = max(groups.items(), key=lambda group: (self._rows(group[1]), group[0]))
        assert kind is not None
        strays = words + [position for group in groups.values() if group is not typed for position in group]
        all_text = all(isinstance(value, str) for value in self.values.values())
        if self.raw.declared and (strays or kind is InputType.NUMBER or (all_text and kind is InputType.BOOLEAN)):
            return text
        if kind is InputType.NUMBER and all_text:
            if padded := [self.values[at] for at in typed if _PADDED_CODE.fullmatch(self.values[at])]:
                self.padded_notes.append(
                    f"Column {self.name!r} is read as codes, because {shown(min(padded))} would lose its zeros. "
                    f"If it holds amounts, give it the type number (--type {self.name + '=number'!r})."
                )
                return text
            codes = [at for at in strays if _CODE.fullmatch(self.values[at].strip())]
            whole = all(self.values[at].strip().isdecimal() for at in typed)
            if whole and len(codes) > max(_FEW_WORDS, _TYPED_SHARE * len(strays)):
                return text
        if kind is InputType.TIME and all_text and any(":" in self.values[at] for at in strays):
            return text  # scores, ratios or minutes and seconds, of which some only look like a time of day
        if not strays:
            return kind
        share = self._rows(typed) / self._rows(typed + strays)
        many = len(typed) >= _MANY_VALUES and (share > 0.5 or len(strays) <= _FEW_WORDS)
        if not all_text or share >= _TYPED_SHARE or many:
            advice = "Correct the value, or name it as a missing marker"
            advice += ", or give the column the type category." if all_text else ", or turn the whole column into text."
            raise self._fail(strays, f"holds {kind.value}s, but also", advice)
        if share >= 0.5:
            example = shown(min(self.values[position] for position in strays))
            self.notes.append(f"Column {self.name!r} mixes {kind.value}s with {example}, so it is read as categories.")
        return text

    def _assume_markers(self, listed: bool, kept: Any) -> None:
        texts = {at: value.strip() for at, value in self.values.items() if isinstance(value, str)}
        if listed:
            found = [at for at, text in texts.items() if text in TEXT_MARKERS and text not in kept]
        else:
            found = [at for at, text in texts.items() if len(text) <= 4 and fold(text) in OTHER_MARKERS]
        if found:
            self.assumed = sorted({texts[position] for position in found})
            spelt = ", ".join(map(repr, self.assumed))
            self.notes.append(f"Column {self.name!r}: {spelt} is read as missing ({plural(self._rows(found), 'row')}).")
            for position in found:
                del self.values[position]

    def _categories(self, kind: InputType, order: Any) -> tuple[Category, ...]:
        if order is not None:
            return self._stated_order(order)
        if kind is InputType.ORDERED and not self.raw.ordered:
            raise TreeRulesError(f"To make {self.name!r} ordered, give its values as a list, from lowest to highest.")
        values = self.all_values if kind is InputType.ORDERED else self.values.values()
        categories = self._of_one_kind([value for value in values if value is not None])
        if kind is InputType.CATEGORY and categories and isinstance(categories[0], str):
            counts = ((value, self.counts[at]) for at, value in self.values.items())
            usual, notes = usual_spellings(self.name, counts, keep_case=self.keep_case)
            categories = categories if self.keep_case else tuple(set(usual.values()))
            self.notes += notes
        if len(categories) > MAX_CATEGORIES:
            raise DataError(
                f"Column {self.name!r} has {len(categories):,} categories; the limit is {MAX_CATEGORIES:,}. "
                "Leave it out, or group its rare values.",
                self.name,
            )
        return categories if kind is InputType.ORDERED else tuple(sorted(categories))

    def _of_one_kind(self, values: list[Any]) -> tuple[Any, ...]:
        if all(type(value) is str for value in values):
            return tuple(dict.fromkeys(values))
        numbers = [None if isinstance(value, str) else as_number(value) for value in values]
        if None in numbers or not np.isfinite(np.array(numbers, float)).all():
            odd = next(
                value for value, number in zip(values, numbers, strict=True) if number is None or np.isinf(number)
            )
            raise DataError(
                f"The categories of {self.name!r} must be all text or all numbers that float64 holds, but {shown(odd)} "
                "is among them. Turn the whole column into text.",
                self.name,
            )
        return tuple(dict.fromkeys(number + 0.0 for number in numbers if number is not None))  # -0.0 is 0.0

    def _stated_order(self, order: Any) -> tuple[Category, ...]:
        if not isinstance(order, list | tuple | range | np.ndarray) or not len(order):
            raise TreeRulesError(f"The type of {self.name!r} must be a name or a list of values in order: {order!r}.")
        values = [plain(value) for value in order]
        if not all(isinstance(value, str) for value in self.values.values()):
            values = [value if as_number(value) is None else as_number(value) for value in values]
        categories = self._of_one_kind(values)
        if len(categories) < len(values):
            raise TreeRulesError(f"The order given for {self.name!r} names a value twice.")
        reader = ValueReader(Input(self.name, InputType.ORDERED, categories))
        for position, value in self.values.items():
            try:
                unlisted = reader.is_unknown(reader.read(value))
            except DataError:
                unlisted = True
            if unlisted:
                raise self._fail([position], "has an order that does not list", did_you_mean(value, categories))
        return categories
