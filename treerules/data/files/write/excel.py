"""Rows as an Excel workbook. Text is typed as text, so it never becomes a formula, a link or a number.

XlsxWriter makes all but the sheet. Cell by cell it would take several times as long as Arrow does column by column.
"""

import io
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import xlsxwriter
from xlsxwriter.utility import xl_col_to_name

from treerules.data.files.cells import Batch, Cells, Percentage, PercentagePoints, cell_text, python_values
from treerules.data.files.write.plain_text import as_text, bytes_of
from treerules.model.errors import TreeRulesError

_MAX_ROWS, _MAX_COLUMNS, _MAX_CHARACTERS = 1_048_576, 16_384, 32_767
_LONGEST_WHOLE = 10**15  # Excel keeps 15 digits
_CELLS_AT_ONCE = 250_000
_DAY_ZERO = datetime(1899, 12, 30)
# Styles 1 to 6.
_LAYOUTS: dict[type, str] = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
    Percentage: "0.00%",
    PercentagePoints: '0.00"%"',
}

_SHEET = "xl/worksheets/sheet1.xml"
_OPENING = (
    b'<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
    b'<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetData>'
)
_CLOSING = b"</sheetData></worksheet>"
# What XML cannot hold or would alter is written _xHHHH_, and so is the underscore of text that looks like that.
_CODED = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}[_\x00-\x1f\ufffe\uffff])")
_NEEDS_CARE = r"[\x00-\x1f&<>\x{fffe}\x{ffff}]|_x|^ | $"


def write_workbook(stream: BinaryIO, headers: Sequence[str], batches: Iterable[Batch]) -> None:
    # The sheet goes to disk first: only a size known in advance spares a small workbook the Zip64 headers.
    with TemporaryDirectory(prefix="treerules-", ignore_cleanup_errors=True) as scratch:
        with Path(scratch, "sheet.xml").open("wb") as sheet:
            sheet.writelines(_sheet(headers, batches))
        with _empty_workbook() as empty, ZipFile(stream, "w", ZIP_DEFLATED, compresslevel=1) as book:
            for name in empty.namelist():
                book.write(sheet.name, name) if name == _SHEET else book.writestr(name, empty.read(name))


def _empty_workbook() -> ZipFile:
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for column, layout in enumerate(_LAYOUTS.values()):  # styles are numbered in the order of their first use
            sheet.write_blank(0, column, None, book.add_format({"num_format": layout}))
    return ZipFile(content)


def _sheet(headers: Sequence[str], batches: Iterable[Batch]) -> Iterator[Any]:
    if len(headers) > _MAX_COLUMNS:
        raise _too_large(f"A table of {len(headers):,} columns")
    yield _OPENING
    yield _rows([_each([header]) for header in headers], 1)
    next_row, step = 2, _CELLS_AT_ONCE // len(headers)
    for cells, added in batches:
        if next_row + len(cells) - 1 > _MAX_ROWS:
            raise _too_large(f"Row {_MAX_ROWS + 1:,}")
        new = [column.converted(_each) for column in added]
        for start in range(0, len(cells), step):
            rows = slice(start, start + step)
            own = [_column(cells, position, rows) for position in range(len(cells.columns))]
            yield _rows([*own, *(values[rows] for values in new)], next_row + start)
        next_row += len(cells)
    yield _CLOSING


def _rows(columns: Sequence[pa.Array], first: int) -> pa.Buffer:
    """`columns` hold what follows each cell's address; null for a blank cell."""
    numbers = pa.array(np.arange(first, first + len(columns[0]))).cast(pa.string())
    cells = [_join(f'<c r="{xl_col_to_name(at)}', numbers, '"', column) for at, column in enumerate(columns)]
    return bytes_of(_join('<row r="', numbers, '">', *cells, "</row>", null_handling="replace"))


def _column(cells: Cells, position: int, rows: slice) -> pa.Array:
    if position in cells.originals:
        return _each(cells.originals[position][rows])
    column = cells.columns[position][rows]
    kind = column.type
    if kind in (pa.string(), pa.large_string()):
        text = as_text(column)
        length = pc.binary_length(text)
        odd = pc.or_(pc.match_substring_regex(text, _NEEDS_CARE), pc.greater(length, _MAX_CHARACTERS))
        plain = pc.if_else(pc.equal(length, 0), None, _join(' t="inlineStr"><is><t>', text, "</t></is></c>"))
        return pc.replace_with_mask(plain, odd, _each(text.filter(odd).to_pylist()))
    if kind == pa.float64() or pa.types.is_integer(kind):
        size = pc.abs(column.cast(pa.float64(), safe=False))
        if pc.all(pc.less(size, _LONGEST_WHOLE)).as_py():
            return _join("><v>", column.combine_chunks().cast(pa.string()), "</v></c>")
    return _each(python_values(column))


def _each(values: Sequence[Any]) -> pa.Array:
    return pa.array([_cell(value) for value in values], pa.string())


def _cell(value: Any) -> str | None:
    if value is None or value == "" or value != value:
        return None
    if isinstance(value, bool):
        return f' t="b"><v>{value:d}</v></c>'
    if isinstance(value, Percentage):
        return f' s="{6 if isinstance(value, PercentagePoints) else 5}"><v>{value}</v></c>'
    if isinstance(value, timedelta) and value.days >= 0:
        return f' s="4"><v>{value / timedelta(days=1)}</v></c>'
    largest = math.inf if isinstance(value, float) else _LONGEST_WHOLE
    if isinstance(value, int | float | Decimal) and -largest < value < largest:
        return f"><v>{value}</v></c>"
    if isinstance(value, date | time) and not getattr(value, "tzinfo", None) and getattr(value, "year", 1901) > 1900:
        style = next(style for style, kind in enumerate(_LAYOUTS, 1) if isinstance(value, kind))
        return f' s="{style}"><v>{_days(value)}</v></c>'
    text = cell_text(value)
    if len(text.encode("utf-16-le", "surrogatepass")) > 2 * _MAX_CHARACTERS:
        raise _too_large(f"The text that starts {text[:40]!r}")
    text = escape(_CODED.sub(lambda found: f"_x{ord(found[0]):04X}_", text))
    return f' t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>'


def _days(value: date | time) -> float:
    if isinstance(value, time):
        value = datetime.combine(_DAY_ZERO, value)
    if not isinstance(value, datetime):
        return (value - _DAY_ZERO.date()).days
    return (datetime.combine(value, value.time()) - _DAY_ZERO) / timedelta(days=1)


def _join(*parts: Any, null_handling: str = "emit_null") -> pa.Array:
    return pc.binary_join_element_wise(*parts, "", null_handling=null_handling)


def _too_large(what: str) -> TreeRulesError:
    limits = f"{_MAX_ROWS:,} rows, {_MAX_COLUMNS:,} columns and {_MAX_CHARACTERS:,} characters a cell"
    return TreeRulesError(f"{what} does not fit: a sheet holds {limits}. Write CSV or Parquet.")
