"""CSV and TSV. Every cell is read as text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from treerules.data.files.cells import Cells
from treerules.data.files.header import SAMPLE_ROWS, find_header, names_found, note_title_rows
from treerules.data.files.options import ReadOptions
from treerules.data.files.quoting import Quoting, UnclosedQuoteError, count_lines
from treerules.data.files.text import TextSource
from treerules.model.errors import DataError
from treerules.model.phrases import plural

# Where two fit equally, the earlier wins: commas are common inside the cells of the others.
_DELIMITERS = "\t;,|"
_SAMPLE_CHARACTERS = 1 << 18


class DelimitedSource(TextSource):
    delimiter: str
    _swallowed_rows = False

    def __init__(self, path: Path, label: str, options: ReadOptions, wanted: Collection[str]) -> None:
        super().__init__(path, label, options.encoding)
        csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))  # `Quoting` is what refuses a runaway cell
        with self.open() as stream:
            lines = list(islice(stream, (options.header_row or 1) - 1))
            skipped = len(lines)
            lines += stream.readlines(_SAMPLE_CHARACTERS) + list(islice(stream, 2))
        declared = re.match(r'"?sep=(.)', lines[0], re.IGNORECASE) if lines else None  # Excel's own hint
        skipped = max(skipped, 1 if declared else 0)
        if not "".join(lines[skipped:]).strip():
            raise self.error(f"There is no row {options.header_row}." if options.header_row else "The file is empty.")
        sample = lines[skipped:]
        self.delimiter = options.delimiter or (declared[1] if declared else _sniff_delimiter(sample, wanted))
        if len(self.delimiter) != 1 or not self.delimiter.isascii() or self.delimiter in '"\r\n\0':
            raise self.error(f"{self.delimiter!r} cannot be the delimiter: it must be one ASCII character, or tab.")
        rows, ends = _first_rows(sample, self.delimiter)
        header = 0 if options.header_row else find_header(rows, wanted)
        self.headers = rows[header]
        if not self.headers or sum(name.count("\0") for name in self.headers) > len(self.headers):
            raise self.error("Found no header. Check --data-format, --encoding and --header-row.")
        self._lines_before_data = skipped + ends[header]
        note_title_rows(self, rows[:header], self._lines_before_data)

    def batches(self) -> Iterator[Cells]:
        done = 0
        for block in self._without_empty_end(self._blocks()):
            columns = self._parse(block)
            self._refuse_repeated_header(columns, done)
            if '"' in block and block.count("\n") > len(columns[0]) and not self._swallowed_rows:
                self._note_swallowed_rows(columns, done)
            yield Cells(columns, np.arange(done, done + len(columns[0])))
            done += len(columns[0])
        if not done:
            yield Cells([pa.chunked_array([], pa.string())] * len(self.headers), np.arange(0))

    def row_number(self, record: int) -> int:
        return next(islice(self._numbered_rows(), record, None))[0]

    def _blocks(self) -> Iterator[str]:
        with self.open() as stream:
            for _ in range(self._lines_before_data):
                stream.readline()
            done = 0
            try:
                for block in Quoting(self.delimiter).blocks(stream):
                    yield block
                    done += 1
            except UnclosedQuoteError as fault:
                row = self._lines_before_data + sum(map(count_lines, islice(self._blocks(), done))) + fault.lines + 1
                advice = 'Close it before the next delimiter, and write a quote inside a cell as "".'
                raise self.error(f"A quote that opens in row {row} is not closed properly. {advice}") from None

    def _without_empty_end(self, blocks: Iterator[str]) -> Iterator[str]:
        """Rows of bare delimiters are records with every value missing, unless nothing follows them."""
        held = ""
        for block in blocks:
            filled = len(block.rstrip(self.delimiter + " \t\r\n"))
            if not filled:
                held += block
                continue
            line_end = re.compile(r"\r\n?|\n|$").search(block, filled)
            end = line_end.end() if line_end else len(block)
            yield held + block[:end]
            held = block[end:]
        if count := sum(self.delimiter in line for line in held.splitlines()):
            self.note(f"Skipped {plural(count, 'empty row')} at the end.")

    def _parse(self, block: str) -> list[pa.ChunkedArray]:
        names = [str(position) for position in range(len(self.headers))]
        data = block.encode("utf-8-sig" if block.startswith("\ufeff") else "utf-8")  # Arrow drops one such mark
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
                pyarrow.csv.ParseOptions(
                    delimiter=self.delimiter,
                    newlines_in_values=True,
                    ignore_empty_lines=len(names) > 1,  # in a single column, an empty line is a missing value
                    invalid_row_handler=lambda row: "error" if row.text.strip(self.delimiter + ' \t"') else "skip",
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            )
        except pa.ArrowInvalid as problem:
            raise self._ragged_row() or self.error(str(problem)) from None
        return list(table.columns)

    def _refuse_repeated_header(self, columns: list[pa.ChunkedArray], first_record: int) -> None:
        if len(columns) > 1 and (row := pc.index(columns[-1], self.headers[-1] or "\0").as_py()) >= 0:
            cells = [column[row].as_py().lstrip("\ufeff") for column in columns]
            if cells == list(self.headers):
                raise self.cell_error(first_record + row, "The header is repeated, as in joined files. Delete it here.")

    def _note_swallowed_rows(self, columns: list[pa.ChunkedArray], first_record: int) -> None:
        """Two stray quotes in a column, such as ditto marks, make one valid cell of all the rows between them."""
        per_row = len(columns) - 1
        for position, column in enumerate(columns if per_row else ()):
            lines, delimiters = (np.asarray(pc.count_substring(column, text)) for text in ("\n", self.delimiter))
            for row in np.flatnonzero((lines > 0) & (delimiters == lines * per_row)).tolist():
                if column[row].as_py().rpartition("\n")[2].count(self.delimiter) == position:
                    self._swallowed_rows = True
                    self.note(
                        f"A quoted cell in row {self.row_number(first_record + row)} holds what looks like "
                        f"{plural(int(lines[row]), 'further row')}. If its quote is part of the text, "
                        'put the cell in quotes and write that one as "".'
                    )
                    return

    def _numbered_rows(self) -> Iterator[tuple[int, list[str]]]:
        """The data rows again, slowly, with the line on which each starts. Only messages need this."""
        lines = (line for block in self._blocks() for line in io.StringIO(block, newline=""))
        reader = csv.reader(lines, delimiter=self.delimiter)
        start = 1
        for row in reader:
            if len(self.headers) in (1, len(row)) or "".join(row).strip():
                yield self._lines_before_data + start, row
            start = reader.line_num + 1

    def _ragged_row(self) -> DataError | None:
        width = len(self.headers)
        for number, row in self._numbered_rows():
            if row and len(row) != width:
                hint = f"Put quotes around cells that hold {self.delimiter!r}." if len(row) > width else ""
                start = self.delimiter.join(row)[:60]
                return self.error(
                    f"Row {number} has {plural(len(row), 'cell')}, but the header has {width}: {start!r}. {hint}"
                )
        return None


def _first_rows(lines: list[str], delimiter: str) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the number of lines up to the end of each."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ")
    numbered = [(row, reader.line_num) for row in islice(reader, SAMPLE_ROWS)]
    return [row for row, _ in numbered], [end for _, end in numbered]


def _sniff_delimiter(lines: list[str], wanted: Collection[str]) -> str:
    """The delimiter that shows the wanted names and splits most rows alike.

    `csv.Sniffer` is misled by titles and decimal commas, and cannot use the names.
    """

    def fit(delimiter: str) -> tuple[int, int]:
        rows = _first_rows(lines, delimiter)[0]
        widths = Counter(len(row) for row in rows)
        header = rows[find_header(rows, wanted)]
        return names_found(header, wanted), widths[len(header)] if len(header) > 1 else 0

    present = [delimiter for delimiter in _DELIMITERS if any(delimiter in line for line in lines)]
    fits = {delimiter: fit(delimiter) for delimiter in present}
    best = max(fits, key=fits.__getitem__, default=",")
    return best if fits and fits[best][1] else ","  # a single column
