"""Writing a file's rows, unchanged, with columns added."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treerules.data.files.cells import Added, Batch, Cells, Source, cell_text, is_text, kinds_of
from treerules.data.files.header import unused_name
from treerules.data.files.options import FORMAT_BY_SUFFIX
from treerules.data.files.reader import FileTable, TableReader
from treerules.data.files.write.plain_text import csv_header, csv_rows, json_rows
from treerules.model.errors import TreeRulesError, did_you_mean
from treerules.model.values import plain, shown
from treerules.support.atomic import atomic_path

OUTPUT_FORMATS = ("csv", "tsv", "xlsx", "parquet", "jsonl", "json")


def output_format(path: Path | None) -> str:
    suffix = path.suffix.lower() if path else ""
    kind = {"": "csv", ".txt": "csv", ".json": "json"}.get(suffix) or FORMAT_BY_SUFFIX.get(suffix)
    if kind is None or kind not in OUTPUT_FORMATS:
        known = [f".{kind}" for kind in OUTPUT_FORMATS]
        raise TreeRulesError(f"{path} must end in one of {', '.join(known)}. {did_you_mean(suffix, known)}".strip())
    return kind


def write_rows(path: Path, table: FileTable, rows: Any, added: Mapping[str, Sequence[Any]]) -> None:
    """Write the chosen rows of a table, given as a mask or as positions, with one added value each per column."""
    cells = table.cells.take(np.arange(len(table))[rows])
    columns = []
    for values in added.values():
        distinct: dict[Any, int] = {}
        codes = np.array([distinct.setdefault(value, len(distinct)) for value in values], np.intp)
        columns.append(Added([plain(value) for value in distinct], codes))
    write_batches(path, output_format(path), table.file, list(added), [(cells, columns)])


def write_batches(
    path: Path | None,
    kind: str,
    file: TableReader,
    new_names: Sequence[str],
    batches: Iterable[Batch],
    for_terminal: Callable[[str], str] | None = None,
) -> list[str]:
    """Write to `path`, all or nothing, or else to standard output. Returns the names that the new columns got."""
    width = len(file.source.headers) - file.source.n_paths
    names = file.layout.columns.names[:width]
    for name in new_names:
        names.append(unused_name(name, names))
    new_names = names[width:]
    headers = [*file.source.headers[:width], *new_names]
    keys = [header if header.strip() else name for header, name in zip(headers, names, strict=True)]
    batches = ((replace(cells, columns=cells.columns[:width]), added) for cells, added in batches)
    if kind != "xlsx":
        batches = ((_with_percent_signs(cells, file), added) for cells, added in batches)
    code_page = None
    if file.source.guessed_encoding:
        # Written back in the same code page, the file's own bytes stay as they are even if the guess is wrong.
        if kind in ("csv", "tsv") and file.source.delimiter and not for_terminal:
            code_page = file.source.guessed_encoding
        batches = _sure_of_spelling(file.source, headers, batches, code_page)
    with _opened(path) as stream:
        if kind == "parquet":
            _write_parquet(stream, keys, batches, file.source.metadata)
        elif kind == "xlsx":
            from treerules.data.files.write.excel import write_workbook

            write_workbook(stream, headers, batches)
        else:
            as_json = kind in ("json", "jsonl")
            # Excel takes UTF-8 without a byte-order mark for the local code page.
            mark = "\ufeff" if path is not None and file.source.needs_bom and not code_page else ""
            pieces = _json(keys, batches, kind) if as_json else _delimited(headers, batches, kind, file, path, mark)
            for piece in pieces:
                if code_page:
                    piece = bytes(piece).decode().encode(code_page)
                stream.write(for_terminal(bytes(piece).decode()).encode() if for_terminal else piece)
        stream.flush()
    return new_names


@contextmanager
def _opened(path: Path | None) -> Iterator[BinaryIO]:
    if path is None:
        yield sys.stdout.buffer
    else:
        with atomic_path(path) as temporary, temporary.open("wb") as stream:
            yield stream


def _with_percent_signs(cells: Cells, file: TableReader) -> Cells:
    """A workbook stores 12% as 0.12. Where it is read as 12, it stays the text "12%", to be read alike again."""
    read = file.decoder.notations
    as_text = {at for at, name in enumerate(file.layout.columns.names) if name in read and "%" in read[name].units}
    return replace(cells, originals={at: own for at, own in cells.originals.items() if at not in as_text})


def _sure_of_spelling(
    source: Source, headers: list[str], batches: Iterable[Batch], code_page: str | None
) -> Iterator[Batch]:
    """Refuses what a wrong guess would misspell: new text on its way into the code page, or the file's out of it."""
    width = len(source.headers) - source.n_paths
    for cells, added in batches:
        if code_page:
            new = (column.values for column in added if column.codes is not None)
            texts = [*headers[width:], *(value for values in new for value in values if isinstance(value, str))]
            for text in texts:
                if text.encode(code_page, "replace").decode(code_page) != text:
                    advice = "Name the encoding with --encoding, and the result is written as UTF-8."
                    raise source.error(f"The text seems to be {code_page}, which cannot hold {shown(text)}. {advice}")
            source.refuse_guesses(texts)
        else:
            source.refuse_guesses(headers[:width])
            for column in filter(is_text, cells.columns):
                source.refuse_guesses(column.filter(pc.invert(pc.string_is_ascii(column))).unique().to_pylist())
        yield cells, added


def _delimited(
    headers: list[str], batches: Iterable[Batch], kind: str, file: TableReader, path: Path | None, mark: str
) -> Any:
    """In the input's own dialect, so that the program that wrote it opens the result."""
    delimiter = "\t" if kind == "tsv" else file.source.delimiter or ","
    if delimiter in "\t " and kind == "csv" and path is not None and path.suffix.lower() == ".csv":
        delimiter = ","
    decimal = None
    for cells, added in batches:
        if decimal is None:  # the header waits until the first rows were read without fault
            decimal = "," if delimiter != "," and file.decoder.conventions.uses_comma(cells) else "."
            yield (mark + csv_header(headers, delimiter)).encode()
        if len(cells):
            yield csv_rows(cells, added, delimiter, decimal)


def _json(names: list[str], batches: Iterable[Batch], kind: str) -> Any:
    started = False
    for cells, added in (batch for batch in batches if len(batch[0])):
        if kind == "jsonl":
            yield json_rows(names, cells, added, "", "\n")
            continue
        rows = json_rows(names, cells, added, ",\n", "")
        yield from [rows] if started else [b"[", rows[1:]]
        started = True
    if kind == "json":
        yield b"\n]\n" if started else b"[]\n"


def _write_parquet(stream: BinaryIO, names: list[str], batches: Iterable[Batch], metadata: Any) -> None:
    import pyarrow.parquet

    def as_table(cells: Cells, added: Sequence[Added]) -> pa.Table:
        columns = [column.values if column.codes is None else column.converted(_as_array) for column in added]
        own = [_stored(cells, position) for position in range(len(cells.columns))]
        return pa.table([*own, *columns], names, metadata=metadata)

    tables = (as_table(*batch) for batch in batches)
    first = next(tables)
    # Floats seldom repeat, and finding that out would take longer than the rest of the writing.
    repeating = [field.name for field in first.schema if not pa.types.is_floating(field.type)]
    with pyarrow.parquet.ParquetWriter(stream, first.schema, use_dictionary=repeating) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def _stored(cells: Cells, position: int) -> pa.ChunkedArray | pa.Array:
    """A workbook's percentages are text only for reading."""
    kinds = kinds_of(values := cells.originals.get(position, []))
    numeric = bool(kinds - {float, int}) and all(kind is int or issubclass(kind, float) for kind in kinds)
    return pa.array(values, pa.float64()) if numeric else cells.columns[position]


def _as_array(values: Sequence[Any]) -> pa.Array:
    try:
        array = pa.array(values)
    except (pa.ArrowException, OverflowError):
        return pa.array([None if value is None else cell_text(value) for value in values], pa.string())
    return array.cast(pa.float64()) if pa.types.is_null(array.type) else array
