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
from treerules.data.files.header import SAMPLE_ROWS, find_header, names_found, numbered_names, take_header
from treerules.data.files.options import ReadOptions
from treerules.data.files.sources.quoting import Quoting, UnclosedQuoteError, count_lines
from treerules.data.files.sources.text import TextSource
from treerules.data.files.totals import FOOTER
from treerules.model.errors import DataError
from treerules.model.phrases import plural
from treerules.model.values import shown
from treerules.support.interrupts import interruptible

# Where two fit equally, the earlier wins: commas are common inside the cells of the others.
_DELIMITERS = "\t;,|"
_SAMPLE_CHARACTERS = 1 << 18
_LONGEST_FOOTER = 4096
_LINE = re.compile(r"[^\r\n]*(\r\n?|\n|$)")
_ALIGNMENT = re.compile(r'("[^"]*")|^ +| +(?= |\r|$)', re.MULTILINE)


class DelimitedSource(TextSource):
    delimiter: str
    laid_out_by_hand = True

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
        self._stated_dialect = options.delimiter is not None
        rows, ends = _first_rows(sample, self.delimiter)
        # Spaces that line columns up count as one, unless the rows are as wide as each other with them.
        self._aligned = self.delimiter == " " and (len(set(map(len, filter(None, rows)))) > 1 or "" in rows[0])
        if self._aligned:
            rows, ends = _first_rows([_unaligned(line) for line in sample], " ")
        header = find_header(rows, wanted) if options.header_row is None else 0
        self.headers = numbered_names(len(rows[0])) if options.header_row == 0 else rows[header]
        if not self.headers or sum(name.count("\0") for name in self.headers) > len(self.headers):
            raise self.error("Found no header. Check --data-format, --encoding and --header-row.")
        before_data = 0 if options.header_row == 0 else ends[header]
        self._lines_before_data = skipped + before_data
        if options.header_row is None:
            take_header(self, rows, header, self._lines_before_data)
        below = [row for row in rows[header + 1 :] if row]
        if below and {len(row) for row in below} == {len(self.headers) + 1}:
            if not any(row[-1].strip() for row in below):
                self.headers = [*self.headers, ""]
            elif _are_row_names([row[0] for row in below], quoted=sample[before_data].startswith('"')):
                self.headers = ["", *self.headers]

    def batches(self) -> Iterator[Cells]:
        done = 0
        for block in self._without_footer(self._blocks()):
            columns = self._parse(block)
            self._refuse_repeated_header(columns, done)
            if '"' in block and block.count("\n") > len(columns[0]) and not self._stated_dialect:
                self._refuse_swallowed_rows(columns, done)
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
                    yield _unaligned(block) if self._aligned else block
                    done += 1
            except UnclosedQuoteError as fault:
                row = self._lines_before_data + sum(map(count_lines, islice(self._blocks(), done))) + fault.lines + 1
                advice = 'Close it before the next delimiter, and write a quote inside a cell as "".'
                raise self.error(f"A quote that opens in row {row} is not closed properly. {advice}") from None

    def _without_footer(self, blocks: Iterator[str]) -> Iterator[str]:
        """Without the rows of bare delimiters, and the lines of remarks, that no record follows."""
        held = ""
        for block in blocks:
            end = self._end_of_records(block)
            if end:
                yield held + block[:end]
                held = ""
            held += block[end:]
        lines = held.splitlines()
        remarks = [line for line in lines if line.strip(self.delimiter + " \t")]
        if remarks and remarks[0] == lines[0] and not (FOOTER.match(lines[0]) or lines[0].startswith("#")):
            yield held  # a row that was cut short
        elif remarks:
            self.note(f"Skipped {plural(len(remarks), 'line')} below the table, from {shown(remarks[0])}.")
        elif count := sum(self.delimiter in line for line in lines):
            self.note(f"Skipped {plural(count, 'empty row')} at the end.")

    def _end_of_records(self, block: str) -> int:
        """Where the last line ends that has several cells, or the only one."""
        end = len(block)
        while end := len(block[:end].rstrip(self.delimiter + " \t\r\n")):
            start = block.rfind("\n", 0, end) + 1
            start = max(start, block.rfind("\r", start, end) + 1)
            line = _LINE.match(block, start)
            assert line
            if len(self.headers) == 1 or self.delimiter in line[0] or line[0].count('"') % 2 or '""' in line[0]:
                return line.end()
            end = start
            if len(block) - end > _LONGEST_FOOTER:
                return len(block)
        return 0

    @interruptible  # in the main thread, Arrow takes over Ctrl-C and SIGTERM while it reads, and can lose them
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

    def _refuse_swallowed_rows(self, columns: list[pa.ChunkedArray], first_record: int) -> None:
        """Two stray quotes in a column, such as ditto marks, make one valid cell of all the rows between them."""
        per_row = len(columns) - 1
        for position, column in enumerate(columns if per_row else ()):
            lines, delimiters = (np.asarray(pc.count_substring(column, text)) for text in ("\n", self.delimiter))
            for row in np.flatnonzero((lines > 0) & (delimiters == lines * per_row) & (delimiters > 2)).tolist():
                if column[row].as_py().rpartition("\n")[2].count(self.delimiter) == position:
                    raise self.cell_error(
                        first_record + row,
                        f"A quoted cell holds what looks like {plural(int(lines[row]), 'further row')}. If its quote "
                        'is part of the text, put the cell in quotes and write that one as "". '
                        "If it is one cell, state --delimiter.",
                    )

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


def _unaligned(text: str) -> str:
    return _ALIGNMENT.sub(r"\1", text)


def _are_row_names(cells: list[str], quoted: bool) -> bool:
    """R writes them without a header. Only their quotes or their counting tell them from a stray delimiter."""
    counting = any(cells == [str(first + n) for n in range(len(cells))] for first in (0, 1)) and len(cells) > 2
    return counting or (quoted and len(set(cells)) == len(cells))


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
    if fits and fits[best][1]:
        return best
    # Spaces separate cells only if all rows agree and that shows a wanted name. Otherwise there is one column.
    rows = [row for row in _first_rows([_unaligned(line) for line in lines], " ")[0] if row]
    widths = {len(row) for row in rows[1:]}
    spaced = len(widths) == 1 and widths <= {len(rows[0]), len(rows[0]) + 1} and len(rows[0]) > 1
    return " " if spaced and names_found(rows[0], wanted) else ","
