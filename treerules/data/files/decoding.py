"""A file's column with its spelling made plain, for the layers that give it a type and check it."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from treerules.data.adapters import open_column
from treerules.data.convert import CellError
from treerules.data.files.cells import Cells, Source
from treerules.data.files.conventions import Conventions
from treerules.data.files.dates import look_like_serials, serial_moments
from treerules.data.files.expected import Expected
from treerules.data.files.markers import Markers
from treerules.data.files.numbers import plain_numbers, shared_unit
from treerules.data.files.options import ReadOptions
from treerules.data.files.spellings import Spellings
from treerules.data.files.typed_text import TypedText
from treerules.data.inference import MAX_CATEGORIES
from treerules.data.raw import Coded, Numbers, RawColumn
from treerules.data.written import MANY_AMOUNTS
from treerules.model.values import as_boolean, shown

_PADDING = " \t\r\n\0\u00a0\u3000"


class Decoder:
    """Reads the columns of one file, batch after batch."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self._source = source
        self._serial_dates = options.dates == "serial"
        self.conventions = Conventions(source, options)
        self.markers = Markers()
        self._spellings = Spellings(options.keep_case)

    def notes(self) -> list[str]:
        return [*self._source.notes, *self.markers.notes(), *self._spellings.notes()]

    @contextmanager
    def locating(self, cells: Cells, hint: str = "") -> Iterator[None]:
        """Gives an error about a cell the row that the file has it in."""
        try:
            yield
        except CellError as error:
            hint = "See --missing, --type and --ignore." if "missing marker" in error.reason else hint
            record = int(cells.records[error.row])
            raise self._source.cell_error(record, f"{error.reason} {hint}", error.field) from None

    def read(self, cells: Cells, position: int, expected: Expected) -> RawColumn:
        if self._serial_dates and expected.form in ("date", "datetime"):
            days = self.read(cells, position, replace(expected, form="label"))
            if isinstance(days, Numbers):
                return serial_moments(days)
        array = _plain_type(cells.columns[position], expected.form)
        if array.type in (pa.string(), pa.large_string()):
            raw = self._from_text(array, cells, position, expected)
        elif isinstance(raw := open_column(array, expected.name), Coded) and raw.declared:
            raw = self._categories(raw, expected)
        if expected.form is None and isinstance(raw, Numbers) and look_like_serials(raw):
            advice = f"If they are, add --type {expected.name + '=date'!r} --dates serial."
            self._source.note(f"The numbers in {expected.name!r} could be a spreadsheet's day numbers. {advice}")
        return self.markers.without_stated(raw, expected)

    def _from_text(self, array: pa.ChunkedArray, cells: Cells, position: int, expected: Expected) -> RawColumn:
        form = expected.form
        numeric = form in (None, "number", "label")
        wary = self._source.delimiter == ";"
        if numeric and self.conventions.allows_point(expected.name) and (plain := plain_numbers(array, wary)):
            values, has_decimals = plain
            if has_decimals:
                self.conventions.saw_point(expected.name)
            return Numbers(values)
        encoded = (array.fill_null("") if array.null_count else array).dictionary_encode().combine_chunks()
        codes = np.asarray(encoded.indices)
        if form not in ("text", "boolean"):
            text = pc.utf8_trim(encoded.dictionary, _PADDING)
            column = TypedText(codes, text, cells, expected, self.conventions, self.markers)
            typed = None
            if numeric:
                typed = replace(column, text=_with_exact_floats(text, codes, cells, position)).read("number")
            if typed is None and form in (None, "date", "datetime"):
                typed = column.read("date")
            if form == "number" and isinstance(typed, Coded) and not self.conventions.has_units:
                _refuse_amounts_with_unit(text, codes, expected.name, "")
            if typed is not None:
                return typed
            if form is None and len(text) > MANY_AMOUNTS:
                _refuse_amounts_with_unit(text, codes, expected.name, ", or as categories with --type")
        texts = encoded.dictionary.to_pylist()
        if form == "text" and expected.known:
            texts = self._spellings.restore(expected.name, texts, expected.known, _typed_cells(cells, position, texts))
        return self._categories(Coded(codes, texts), expected)

    def _categories(self, raw: Coded, expected: Expected) -> Coded:
        too_many = len(raw.values) > MAX_CATEGORIES and not expected.declared
        if too_many or not all(isinstance(value, str) for value in raw.values):
            return raw
        counts = raw.counts().tolist()
        texts = self.markers.among_categories(raw.values, counts, expected)
        words = {text.strip().lower() for text in texts if text is not None} - {""}
        truths = expected.form in (None, "label") and words and words <= {"true", "false"} and not raw.ordered
        if truths or expected.form == "boolean":
            values = [text if (truth := as_boolean(text)) is None else truth for text in texts]
            return replace(raw, values=values, declared=False)
        return replace(raw, values=self._spellings.merge(expected.name, texts, counts, expected.known))


def _plain_type(array: pa.ChunkedArray, form: str | None) -> pa.ChunkedArray:
    """Typed cells stay as they are, unless text is expected or their type is none that an input has."""
    kind = array.type
    if pa.types.is_dictionary(kind) and form not in (None, "text", "label"):
        return _plain_type(array.cast(kind.value_type), form)
    if pa.types.is_decimal(kind) and kind.scale > 0 and form != "text":
        return array.cast(pa.string()).cast(pa.float64())  # by way of text, which rounds correctly
    scalar = pa.types.is_primitive(kind) or pa.types.is_decimal(kind)
    if pa.types.is_time(kind) or pa.types.is_null(kind) or pa.types.is_string_view(kind) or (scalar and form == "text"):
        return array.cast(pa.string())
    return array


def _typed_cells(cells: Cells, position: int, texts: list[str]) -> Collection[str]:
    """Those of a column's texts that the file holds as numbers or booleans."""
    if position in cells.originals:
        return set(texts).difference(value for value in cells.originals[position] if isinstance(value, str))
    kind = cells.columns[position].type
    return set(texts) if pa.types.is_primitive(kind) or pa.types.is_decimal(kind) else ()


def _with_exact_floats(text: pa.Array, codes: NDArray[np.int32], cells: Cells, position: int) -> pa.Array:
    """Where a sheet mixes numbers and text, a cell that is the number 1.234 must never be read as 1234."""
    if position not in cells.originals:
        return text
    texts = text.to_pylist()
    for code, value in zip(codes.tolist(), cells.originals[position], strict=True):
        if isinstance(value, float) and texts[code][-4:-3] == ".":
            texts[code] += "0"
    return pa.array(texts, pa.string())


def _refuse_amounts_with_unit(text: pa.Array, codes: NDArray[np.int32], name: str, otherwise: str) -> None:
    if unit := shared_unit(text):
        first = pc.index(pc.match_substring(text, unit), True).as_py()
        reason = f"Column {name!r} holds numbers with the unit {unit!r}, such as {shown(text[first].as_py())}."
        advice = f"Read them as numbers with --unit {unit!r}{otherwise}."
        raise CellError(f"{reason} {advice}", name, int((codes == first).argmax()))
