"""A file's column with its numbers and dates in plain form, for the layers that give it a type and check it.

Categories pass as they are: their markers and spellings are read as in any table.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from treerules.data.adapters import open_column
from treerules.data.convert import CellError
from treerules.data.files.cells import LOCAL_CURRENCY, Cells, PercentagePoints, Source, is_text
from treerules.data.files.expected import Expected
from treerules.data.files.options import ReadOptions
from treerules.data.files.values import dates, numbers
from treerules.data.files.values.conventions import Conventions, UnsettledError, readable
from treerules.data.files.values.notation import Notation
from treerules.data.files.values.numbers import Mask, Readings, matches
from treerules.data.files.values.percentages import has_percentages, refuse_other_scale, refuse_unit_among_fractions
from treerules.data.inference import OTHER_MARKERS, infer_input
from treerules.data.raw import Coded, Moments, Numbers, RawColumn
from treerules.data.unconverted import refuse_unconverted
from treerules.data.written import CURRENCIES, MANY_AMOUNTS
from treerules.model.phrases import listing
from treerules.model.values import EXACT_INTEGERS, as_boolean, as_datetime, as_number, fold, shown

_PADDING = " \t\r\n\0\u00a0\u3000"
_SAMPLE_TEXTS = 200
_STARTS = {
    "number": re.compile(r"\W*\d"),
    "date": dates.STARTS_WITH_DAY,
    "time": re.compile(r"\d\d?:\d\d"),
    "duration": re.compile(r"-?\d+(:| day)"),
}
# What a column of each form may hold, in the order in which it is tried.
_NOUNS: dict[str | None, tuple[str, ...]] = {
    None: tuple(_STARTS),
    "label": ("number",),
    "category": ("number",),
    "number": ("number",),
    "date": ("date",),
    "datetime": ("date",),
    "time": ("time",),
}


class Decoder:
    """Reads the columns of one file, batch after batch.

    By column, `markers` holds the words taken as missing, and `notations` what later files need to be read alike.
    """

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self._source, self._options = source, options
        self.conventions = Conventions(source, options)
        self.markers: dict[str, set[str]] = {}
        self.notations: dict[str, Notation] = {}
        self._scales: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def notes(self) -> list[str]:
        columns: dict[tuple[str, ...], list[str]] = {}
        for name, markers in self.markers.items():
            columns.setdefault(tuple(sorted(markers)), []).append(name)
        assumed = (
            f"Read {listing(found)} as missing in {listing(names)} (--missing)." for found, names in columns.items()
        )
        return [*self._source.notes, *assumed]

    @contextmanager
    def locating(self, cells: Cells, hint: str = "") -> Iterator[None]:
        """Gives an error about a cell the row that the file has it in."""
        try:
            yield
        except CellError as error:
            hint = "See --missing, --type and --ignore." if "missing marker" in error.reason else hint
            if re.search(r"needs a date.* got '?\d{5}\b", error.reason):
                hint = "If that is a spreadsheet's day number, add --dates serial."
            if self._source.guessed_encoding and not error.reason.isascii():
                hint += " If the value is misspelt, use --encoding."
            record = int(cells.records[error.row])
            raise self._source.cell_error(record, f"{error.reason} {hint.strip()}", error.field) from None

    def read(self, cells: Cells, position: int, expected: Expected) -> RawColumn:
        if expected.form in ("date", "datetime") and (self._options.dates or expected.written.way) == "serial":
            days = self.read(cells, position, replace(expected, form="label"))
            if isinstance(days, Numbers):
                self.notations[expected.name] = Notation("serial")
                return dates.serial_moments(days)
        array = _plain_type(cells.columns[position], expected.form)
        raw = self._from_text(array, cells, position, expected) if is_text(array) else open_column(array, expected.name)
        if isinstance(raw, Numbers) and position in self._source.currencies:
            self._note_currency(cells, self._source.currencies[position], expected)
        if expected.form is None and isinstance(raw, Coded) and raw.declared and not raw.ordered:
            # ARFF has no booleans, and declares them as two categories.
            raw = replace(raw, declared=not {str(value).lower() for value in raw.values} <= {"true", "false"})
        if expected.form is None and isinstance(raw, Numbers) and dates.look_like_serials(raw):
            advice = f"If they are, add --type {expected.name + '=date'!r} --dates serial."
            self._source.note(f"The numbers in {expected.name!r} could be a spreadsheet's day numbers. {advice}")
        raw = _without_markers(raw, expected.stated_markers) if expected.stated_markers else raw
        if "%" in expected.written.symbols and isinstance(raw, Numbers):
            refuse_other_scale(array, raw, expected, self._scales[expected.name])
        return raw

    def _from_text(self, array: pa.ChunkedArray, cells: Cells, position: int, expected: Expected) -> RawColumn:
        name, form = expected.name, expected.form
        marks = self._options.decimal or self.conventions.settled.get(name), expected.written.way
        if form in (None, "number", "label") and "," not in marks and (plain := numbers.plain_numbers(array)):
            values, has_decimals = plain
            if not (
                has_decimals and self._source.delimiter == ";" and matches(array, numbers.POINT_OR_THOUSANDS).any()
            ):
                self.conventions.settled |= {name: "."} if has_decimals else {}
                return Numbers(values)
        encoded = (array.fill_null("") if array.null_count else array).dictionary_encode().combine_chunks()
        codes, text = np.asarray(encoded.indices), pc.utf8_trim(encoded.dictionary.cast(pa.string()), _PADDING)
        if form in (None, "number", "label") and self._source.delimiter in (",", ";", "\t"):
            text = _with_accounting_zeros(text, encoded.dictionary, expected)
        guessed = form in (None, "label") and not (expected.known or expected.stated_type) and len(text) > MANY_AMOUNTS
        try:
            if self._source.formulas and (found := pc.is_in(text, pa.array(self._source.formulas))).true_count:
                advice = "Open and save the workbook to get its value."
                raise UnsettledError(np.asarray(found), f"is a formula that was never calculated. {advice}")
            for noun in _NOUNS.get(form, ()):
                if (typed := self._typed(noun, codes, text, cells, position, expected)) is not None:
                    return typed
            if guessed:
                _refuse_amounts_with_unit(text, ", or as categories with --type")
        except UnsettledError as doubt:
            row = int(doubt.where[codes].argmax())
            raise CellError(
                f"In column {name!r}, {shown(text[codes[row]].as_py())} {doubt.problem}", name, row
            ) from None
        texts = text.to_pylist()
        if guessed and form == "label":  # inputs are checked when their types are inferred
            refuse_unconverted(name, Coded(codes, texts), OTHER_MARKERS, keep_dates=True)
        if form == "boolean":
            absent, assumed = _absent(text, expected)
            self._assume(name, assumed)
            truths = (cell if (truth := as_boolean(cell)) is None else truth for cell in texts)
            texts = [None if gone else value for value, gone in zip(truths, absent, strict=True)]
        elif expected.known:
            texts = self._as_known(texts, encoded.dictionary.to_pylist(), cells, position, expected)
        return Coded(codes, texts)

    def _typed(
        self, noun: str, codes: NDArray[np.int32], text: pa.Array, cells: Cells, position: int, expected: Expected
    ) -> RawColumn | None:
        """None if the type was only a guess, and a wrong one. What cannot be read stays, to be refused later."""
        name, guessing = expected.name, expected.form in (None, "label", "category")
        in_points = any(isinstance(cell, PercentagePoints) for cell in cells.originals.get(position, ()))
        units = (*self._options.units, *expected.written.units, *"%" * in_points)
        units = tuple(unit for unit in dict.fromkeys(units) if unit != "%" or not expected.written.percent)
        if guessing and not _may_be(noun, text, bool(units)):
            return None
        absent, assumed = _absent(text, expected)
        present = pc.if_else(
            absent, None, _with_exact_floats(text, codes, cells, position) if noun == "number" else text
        )
        if noun == "date" and (moments := dates.iso_moments(present, expected.form == "date")) is not None:
            self._assume(name, assumed)
            return moments.take(codes)
        first_year = self._options.first_year or expected.written.first_year
        readings = _readings(noun, present, units, first_year, expected.form == "number")
        strays = ~readable(readings) & ~absent
        if guessing and strays.any():
            if expected.form is None and noun in ("number", "date") and readable(readings).any():
                # The one test for files and frames: a few stray words are refused, and many make categories.
                infer_input(
                    name, Coded(codes, pc.coalesce(*readings.values(), pc.if_else(strays, text, None)).to_pylist())
                )
            return None
        way, needed = self.conventions.settle(readings, present, expected, cells, position)
        plain, notation = readings[way], Notation(way if needed else None)
        raw: RawColumn | None = None
        if noun == "date":
            notation = replace(notation, first_year=_first_year(present, plain, first_year))
            raw = None if strays.any() else dates.iso_moments(plain, expected.form == "date")
        elif noun != "time":
            values = np.asarray(plain.cast(pa.float64()))
            exact = not matches(plain.filter(np.abs(values) >= EXACT_INTEGERS), r"^[-+]?\d+$").any()
            # As categories, 3.1 and 3.10 are two.
            alike = expected.form == "category" and len(set(values[~absent])) < len(plain.drop_null().unique())
            if guessing and (alike or not exact):
                return None
            if strays.any() and set(units) <= set(CURRENCIES):
                _refuse_amounts_with_unit(text, "")
            earlier = self.notations.get(name, Notation())
            if "%" in units and "%" not in earlier.units:
                refuse_unit_among_fractions(present, values, expected, in_points)
            percent = "%" not in units and has_percentages(present, values, expected, earlier.percent)
            units = tuple(unit for unit in units if pc.any(pc.match_substring(present, unit)).as_py())
            signs = [sign for sign in numbers.currency_signs(present) if not any(sign in unit for unit in units)]
            notation = replace(notation, units=(*units, *signs), percent=percent)
            if expected.declared and not strays.any():
                notation = self._in_same_units(notation, text, expected)
            raw = Numbers(values) if exact and not strays.any() else None
        self._assume(name, assumed)
        self.notations[name] = notation
        return Coded(codes, pc.if_else(strays, text, plain).to_pylist()) if raw is None else raw.take(codes)

    def _in_same_units(self, found: Notation, text: pa.Array, expected: Expected) -> Notation:
        """Refuses a unit other than the rule file's or, if that names none, a sign other than the earlier rows'."""
        recorded, earlier = expected.written.symbols, self.notations.get(expected.name, Notation())
        allowed = recorded or (earlier.symbols and (*earlier.symbols, *self._options.units))
        for unit in found.symbols:
            if allowed and unit not in allowed:
                whose = "the rules were" if recorded else "earlier rows are"
                advice = f"Convert the values or, if it is the same unit, add `; unit {unit}` to the input's `written`."
                raise UnsettledError(
                    np.asarray(pc.match_substring(text, unit)),
                    f"is in {unit!r}, but {whose} written in {allowed[0]!r}. {advice if recorded else ''}".strip(),
                )
        return found if found.symbols else replace(found, units=earlier.units, percent=earlier.percent)

    def _note_currency(self, cells: Cells, signs: Mapping[int, str], expected: Expected) -> None:
        """A sign in a workbook's number format counts as one that is typed in the cell."""
        name, notation = expected.name, self.notations.get(expected.name, Notation())
        shown_in = [signs.get(self._source.row_number(record)) for record in cells.records.tolist()]
        found = [sign for sign in dict.fromkeys(shown_in) if sign]
        if {*found, *notation.symbols} == {LOCAL_CURRENCY}:  # which says no more than bare numbers do
            return
        recorded = expected.written.symbols
        allowed = recorded or (*(notation.symbols or found[:1]), *self._options.units)
        for sign in found:
            if sign not in allowed:
                whose = "the rules were written" if recorded else "other rows are"
                remedy = f"add `; unit {sign}` to the input's `written`" if recorded else f"add --unit {sign!r}"
                raise CellError(
                    f"In column {name!r}, the number is formatted as {sign!r}, but {whose} in {allowed[0]!r}. "
                    f"Convert the values or, if it is the same unit, {remedy}.",
                    name,
                    shown_in.index(sign),
                )
        self.notations[name] = replace(notation, units=tuple(dict.fromkeys((*notation.units, *found))))

    def _assume(self, column: str, markers: list[str]) -> None:
        if markers:
            self.markers.setdefault(column, set()).update(markers)

    def _as_known(
        self, texts: list[str], padded: list[str], cells: Cells, position: int, expected: Expected
    ) -> list[str]:
        """A spreadsheet stores the code 01234 as the number 1234, and pandas writes 94105 as 94105.0.

        Such a cell has no spelling of its own, so it is the one category of its value. Text stays as it is.
        """
        texts = [own if own in expected.known else text for text, own in zip(texts, padded, strict=True)]
        if is_text(cells.columns[position]) and position not in cells.originals:
            return texts
        spelt = {value.strip() for value in cells.originals.get(position, ()) if isinstance(value, str)}
        by_value: dict[object, list[str]] = {}
        for category in expected.known:
            if isinstance(category, str) and (value := _value_of(category)) is not None:
                by_value.setdefault(value, []).append(category)
        for at, text in enumerate(texts):
            alike = () if text in expected.known or text in spelt else by_value.get(_value_of(text), ())
            if len(alike) == 1 and fold(text) != fold(alike[0]):
                texts[at] = alike[0]
                self._source.note(
                    f"Read the numbers or booleans in {expected.name!r} as the categories of their values."
                )
        return texts


def _plain_type(array: pa.ChunkedArray, form: str | None) -> pa.ChunkedArray:
    """Typed cells stay as they are, unless text is expected."""
    kind = array.type
    if pa.types.is_dictionary(kind) and form not in (None, "text", "label", "category"):
        return _plain_type(array.cast(kind.value_type), form)
    scalar = pa.types.is_primitive(kind) or pa.types.is_decimal(kind)
    if pa.types.is_time(kind):
        return array.cast(pa.time64("us"), safe=False).cast(pa.string())
    as_text = pa.types.is_null(kind) or pa.types.is_string_view(kind) or (scalar and form == "text")
    return array.cast(pa.string()) if as_text else array


def _may_be(noun: str, text: pa.Array, has_units: bool) -> bool:
    """A quick look, which spares a column of names or IDs the long one."""
    if noun == "number" and numbers.has_padded_code(text):
        return False
    return (has_units and noun == "number") or any(map(_STARTS[noun].match, text.slice(0, _SAMPLE_TEXTS).to_pylist()))


def _readings(noun: str, text: pa.Array, units: tuple[str, ...], first_year: int | None, durations: bool) -> Readings:
    if noun != "number":
        others = {"time": dates.time_readings, "duration": dates.duration_readings}
        return others[noun](text) if noun in others else dates.date_readings(text, first_year)
    readings = numbers.number_readings(text, units)
    if durations and pc.any(pc.match_substring(text, ":")).as_py():
        seconds = dates.duration_readings(text)[""]
        return {mark: pc.coalesce(plain, seconds) for mark, plain in readings.items()}
    return readings


def _absent(text: pa.Array, expected: Expected) -> tuple[Mask, list[str]]:
    """Which texts are blank or a marker, in a column that holds no categories; and the markers that are assumed."""
    markers = (*expected.declared_markers, *(expected.stated_markers or ()))
    given = {fold(marker) for marker in markers if isinstance(marker, str)}
    short = pc.less_equal(pc.utf8_length(text), max(map(len, given | OTHER_MARKERS)))
    if not any(character.isdigit() for marker in given for character in marker):
        short = pc.and_not(short, pc.match_substring_regex(text, r"\d"))
    found = [word for word in text.filter(short).to_pylist() if fold(word) in {"", *given, *OTHER_MARKERS}]
    absent = np.asarray(pc.is_in(text, pa.array(found, text.type)))
    return absent, [word for word in found if word and fold(word) not in given]


def _with_accounting_zeros(text: pa.Array, padded: pa.Array, expected: Expected) -> pa.Array:
    """Excel's Comma style writes 0 as a dash. Its own padding tells it from a dash for a missing value."""
    if "-" in (*expected.declared_markers, *(expected.stated_markers or ())) or pc.index(text, "-").as_py() < 0:
        return text
    # With one space, it could be a file that has spaces around all its cells.
    zeros = matches(padded, r"^ -( |   )$" if matches(text, r"^\(|\d[,.' ]\d{3}$").any() else r"^ -   $")
    in_style = zeros | matches(padded, r"^$|^ ?\(\d[\d.,' ]*\)$|^[ -]\d([\d.,' ]*\d)? $")
    return pc.if_else(zeros, "0", text) if in_style.all() else text


def _without_markers(raw: RawColumn, stated: Collection[str]) -> RawColumn:
    """With the user's markers blanked by value, so that -999 also matches -999.0."""
    amounts = [number for text in stated if (number := as_number(text)) is not None]
    moments = [moment for text in stated if (moment := as_datetime(text)) and not moment.tzinfo]
    if isinstance(raw, Numbers):
        if raw.values.dtype.kind == "f":
            return Numbers(np.where(np.isin(raw.values, np.array(amounts, raw.values.dtype)), np.nan, raw.values))
        found = np.isin(raw.values, amounts)
        return Numbers(raw.values, found if raw.blank is None else found | raw.blank)
    if isinstance(raw, Moments):
        found, never = np.isin(raw.values, np.array(moments, "datetime64[us]")), np.datetime64("NaT", "us")
        return Moments(
            np.where(found, never, raw.values), None if raw.local is None else np.where(found, never, raw.local)
        )
    words = set(map(fold, stated))

    def is_marker(value: object) -> bool:
        return fold(value) in words if isinstance(value, str) else type(value) in (int, float) and value in amounts

    return replace(
        raw, values=[None if is_marker(v) or (moments and as_datetime(v) in moments) else v for v in raw.values]
    )


def _first_year(text: pa.Array, plain: pa.Array, stated: int | None) -> int | None:
    """The stated start of the century of two-digit years, if there are any. Without one, far years are refused."""
    short = np.asarray(plain.is_valid()) & ~matches(text, r"^[^:]*\d{4}")
    if stated is None and (far := short & matches(plain, "^20[4-6]")).any():
        raise UnsettledError(far, "can be in either century. Give the earliest year, as in --first-year 1930.")
    return stated if short.any() else None


def _with_exact_floats(text: pa.Array, codes: NDArray[np.int32], cells: Cells, position: int) -> pa.Array:
    """Where a sheet mixes numbers and text, a cell that is the number 1.234 must never be read as 1234."""
    if position not in cells.originals:
        return text
    stored = np.zeros(len(text), bool)
    stored[codes[[isinstance(value, float) for value in cells.originals[position]]]] = True
    return pc.if_else(stored, pc.replace_substring_regex(text, r"(\.\d{3})(%?)$", r"\10\2"), text)


def _value_of(text: str) -> float | str | None:
    number, truth = as_number(text), as_boolean(text)
    return number if number is not None or truth is None else str(truth)  # as text, because True == 1


def _refuse_amounts_with_unit(text: pa.Array, otherwise: str) -> None:
    if unit := numbers.shared_unit(text):
        advice = f"Read the column as numbers with --unit {unit!r}{otherwise}."
        raise UnsettledError(np.asarray(pc.match_substring(text, unit)), f"has the unit {unit!r}. {advice}")
