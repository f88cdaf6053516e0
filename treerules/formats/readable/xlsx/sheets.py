"""The values that a workbook shows, sheet by sheet."""

import io
import re
import warnings
from dataclasses import dataclass, field
from datetime import datetime, time, timedelta
from decimal import Decimal
from typing import Any
from zipfile import ZipFile

from openpyxl import load_workbook
from openpyxl.utils import get_column_letter, range_boundaries

from treerules.language.errors import RuleFileError
from treerules.language.limits import MAX_FILE_BYTES

MAX_CELLS = 2_000_000


@dataclass
class Sheet:
    """`rows` maps row and column numbers to values; every cell of a merged range has the range's value.

    `faults` says why a cell has no usable value, and `merged` gives the first cell of the range that a cell is in.
    """

    name: str
    hidden: bool
    rows: dict[int, dict[int, object]] = field(default_factory=dict)
    faults: dict[tuple[int, int], str] = field(default_factory=dict)
    merged: dict[tuple[int, int], tuple[int, int]] = field(default_factory=dict)

    def place(self, row: int, column: int | None = None) -> str:
        where = f"row {row}" if column is None else f"cell {get_column_letter(column)}{row}"
        return f"{where} of sheet {self.name!r}"


def read_sheets(content: bytes, filename: str) -> list[Sheet]:
    """The sheets that are not empty."""
    try:
        has_formulas = _check_parts(content, filename)
        with warnings.catch_warnings(action="ignore"):  # about drawings and the like, which saving would lose
            book = load_workbook(io.BytesIO(content), data_only=True, keep_links=False)
            formulas = load_workbook(io.BytesIO(content), keep_links=False) if has_formulas else book
    except RuleFileError:
        raise
    except Exception as error:  # the library raises whatever its parsers do
        hint = "Save it as .xlsx, without a password."
        raise RuleFileError(f"The file is no readable workbook: {error}", hint=hint, filename=filename) from None
    if sum(own.max_row * own.max_column for own in book.worksheets) > MAX_CELLS:
        hint = "Copy the table into a new workbook."
        raise RuleFileError(f"The sheets span over {MAX_CELLS:,} cells.", hint=hint, filename=filename)
    sheets = (_sheet(own, formulas[own.title]) for own in book.worksheets)
    return [sheet for sheet in sheets if sheet.rows]


def _check_parts(content: bytes, filename: str) -> bool:
    """Refuses what would take the library too long, and tells whether there are formulas."""
    with ZipFile(io.BytesIO(content)) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_FILE_BYTES:
            raise RuleFileError(
                f"Unpacked, a workbook may hold at most {MAX_FILE_BYTES // 10**6} MB.", filename=filename
            )
        text = b"".join(archive.read(part) for part in archive.infolist()).replace(b"\0", b"")
    if b"<!ENTITY" in text:
        raise RuleFileError("The workbook's XML declares entities, which are not read.", filename=filename)
    spans = map(range_boundaries, map(bytes.decode, re.findall(rb"""\bref=["']([A-Z]+\d+:[A-Z]+\d+)""", text)))
    if any((right - left + 1) * (bottom - top + 1) > MAX_CELLS for left, top, right, bottom in spans):
        raise RuleFileError(f"A sheet or merged range spans over {MAX_CELLS:,} cells.", filename=filename)
    return bool(re.search(rb"<(\w+:)?f[ >]", text))


def _sheet(source: Any, formulas: Any) -> Sheet:
    sheet = Sheet(source.title, source.sheet_state != "visible")
    for cells in source.iter_rows():
        for cell in cells:
            value, at = _shown(cell), (cell.row, cell.column)
            if cell.data_type == "e":
                sheet.faults[at] = f"It shows the error {value}."
            elif cell.value is None and cell.data_type == "n" and formulas.cell(*at).data_type == "f":
                value = formulas.cell(*at).value
                sheet.faults[at] = "It is a formula whose result was not saved."
            elif value is not None and cell.has_style and cell.font.strike:
                sheet.faults[at] = "It is struck out, so it is unclear whether it counts."
            if value is not None:
                sheet.rows.setdefault(cell.row, {})[cell.column] = value
    for area in source.merged_cells.ranges:
        first = (area.min_row, area.min_col)
        value = sheet.rows.get(area.min_row, {}).get(area.min_col)
        for row, column in area.cells if value is not None else ():
            sheet.rows.setdefault(row, {})[column] = value
            sheet.merged[row, column] = first
    sheet.rows = {number: dict(sorted(cells.items())) for number, cells in sorted(sheet.rows.items())}
    return sheet


def _shown(cell: Any) -> object:
    value = cell.value
    if isinstance(value, str):
        return re.sub(r"_x([0-9A-Fa-f]{4})_", lambda found: chr(int(found[1], 16)), value).strip() or None
    if isinstance(value, datetime) and value.time() == time():
        return value.date()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if type(value) in (int, float) and "%" in re.sub(r'"[^"]*"|[\\_*].|\[.*?\]', "", cell.number_format):
        return f"{Decimal(f'{value:.15g}').scaleb(2):f}%"
    if type(value) is int and re.fullmatch("00+", cell.number_format):
        return f'"{value:0{len(cell.number_format)}}"'
    return float(f"{value:.15g}") if isinstance(value, float) else value  # a spreadsheet shows 15 digits
