"""Excel workbooks."""

from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from treerules.data.files.cells import Cells, Source, cell_text, cells_from_values, kinds_of
from treerules.data.files.header import SAMPLE_ROWS, find_header, names_found, numbered_names, take_header
from treerules.data.files.options import ReadOptions
from treerules.data.files.sources.sheet_xml import correct_cells, is_xlsx
from treerules.model.phrases import listing, plural
from treerules.model.values import EXACT_INTEGERS


class WorkbookSource(Source):
    """One sheet, held in memory: the format has at most 1,048,576 rows."""

    needs_bom = laid_out_by_hand = True

    def __init__(self, path: Path, label: str, options: ReadOptions, wanted: Collection[str]) -> None:
        super().__init__(label)
        # calamine opens the other formats too, but their percentages, currencies and codes would go unseen.
        if not is_xlsx(path):
            raise self.error(
                "This is no .xlsx workbook. If it is .xls, .xlsb or .ods, or has a password, "
                "open it in a spreadsheet program and save it as .xlsx without a password."
            )
        try:
            with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
                sheet = self._choose_sheet(book, options.sheet, wanted)
                rows = sheet.to_python(preserve_errors=True, empty_as_none=True)
        except CalamineError as problem:
            raise self.error(f"This cannot be read as a workbook ({problem}).") from None
        if not rows or sheet.start is None:
            raise self.error(f"The sheet {sheet.name!r} is empty.")
        self.formulas, self.currencies = correct_cells(path, sheet.name, sheet.start, rows)
        first_number = sheet.start[0] + 1
        if options.header_row is None:
            top = _as_text(rows[:SAMPLE_ROWS])
            header = find_header(top, wanted)
            take_header(self, top, header, first_number + header)
        else:
            header = options.header_row - first_number if options.header_row else -1
            if options.header_row and not 0 <= header < len(rows):
                raise self.error(f"Row {options.header_row} of the sheet {sheet.name!r} is empty.")
        self.headers = numbered_names(len(rows[0])) if header < 0 else _as_text([rows[header]])[0]
        self._fill_merged(sheet.merged_cell_ranges, sheet.start, rows, header)
        filled = [at for at in range(header + 1, len(rows)) if rows[at].count(None) < len(self.headers)]
        if empty := len(rows) - header - 1 - len(filled):
            self.note(f"Skipped {plural(empty, 'empty row')}.")
        self._numbers = [first_number + at for at in filled]
        self._rows = [rows[at] for at in filled]

    def batches(self) -> Iterator[Cells]:
        columns = [_tidied([row[position] for row in self._rows]) for position in range(len(self.headers))]
        yield cells_from_values(columns, [kinds_of(values) for values in columns], 0)

    def row_number(self, record: int) -> int:
        return self._numbers[record]

    def _fill_merged(self, ranges: Iterable[Any], origin: tuple[int, int], rows: list[list[Any]], header: int) -> None:
        """A cell merged over several rows shows its value in all of them, but stores it in the first."""
        for (first, column), (last, _) in ranges:
            first, column = first - origin[0], column - origin[1]
            if header < first < len(rows) and 0 <= column < len(self.headers):
                for row in rows[first + 1 : last - origin[0] + 1]:
                    row[column] = rows[first][column]
                    self.note("Read each cell that is merged over several rows as the value of all of them.")

    def _choose_sheet(self, book: CalamineWorkbook, name: str | None, wanted: Collection[str]) -> CalamineSheet:
        if name is not None:
            if name not in book.sheet_names:
                raise self.error(f"There is no sheet {name!r}. The sheets are {listing(book.sheet_names, 20)}.")
            return book.get_sheet_by_name(name, load_merged_cells=True)
        sheets = [
            book.get_sheet_by_name(about.name, load_merged_cells=True)
            for about in book.sheets_metadata
            if about.visible == SheetVisibleEnum.Visible and about.typ == SheetTypeEnum.WorkSheet
        ]
        filled = [sheet for sheet in sheets if sheet.height]
        if not filled:
            raise self.error("The workbook is empty.")
        if len(filled) == 1:
            return filled[0]

        def fit(sheet: CalamineSheet) -> tuple[int, int]:
            top = _as_text(sheet.to_python(nrows=SAMPLE_ROWS))
            return max(names_found(row, wanted) for row in top), sheet.width

        fits = [fit(sheet) for sheet in filled]
        chosen = filled[fits.index(max(fits))]
        rivals = [sheet.name for sheet, (found, _) in zip(filled, fits, strict=True) if found == max(fits)[0] > 0]
        if rivals and rivals[0] != chosen.name:  # the first would be as good a guess as the widest
            raise self.error(f"The sheets {listing(rivals)} all have the columns. Choose one with --sheet.")
        others = [sheet.name for sheet in filled if sheet is not chosen]
        self.note(f"Read the sheet {chosen.name!r}, not {listing(others)} (--sheet).")
        return chosen


def _as_text(rows: list[list[Any]]) -> list[list[str]]:
    return [["" if cell is None else cell_text(cell) for cell in _tidied(row)] for row in rows]


def _tidied(values: list[Any]) -> list[Any]:
    """Errors such as #DIV/0! as their text; whole numbers, which the format stores as floats, as integers."""
    kinds = set(map(type, values))
    if CellError in kinds:
        values = [value.value if isinstance(value, CellError) else value for value in values]
    if float in kinds:
        values = [int(v) if type(v) is float and v.is_integer() and abs(v) <= EXACT_INTEGERS else v for v in values]
    return values
