"""Opening a table, whatever its format and wherever it comes from."""

import gzip
import re
import sys
import weakref
import zlib
from collections.abc import Collection
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from pathlib import Path

from treerules.data.files.cells import Source
from treerules.data.files.options import FORMAT_BY_SUFFIX, STANDARD_STREAM, Format, ReadOptions
from treerules.model.errors import DataError
from treerules.support.temporary import copy_to_disk

_FORMAT_BY_SIGNATURE: dict[bytes, Format] = {b"PAR1": "parquet", b"PK\3\4": "xlsx", b"\xd0\xcf\x11\xe0": "xlsx"}


def open_source(path: Path, options: ReadOptions, wanted: Collection[str]) -> Source:
    """`wanted` are the column names that the caller expects; they help to find the sheet and the header."""
    piped = str(path) == STANDARD_STREAM
    label = "standard input" if piped else str(path)
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if options.header_row is not None and options.header_row < 0:
        raise DataError(f"--header-row counts from 1, with 0 for none, so {options.header_row} is no row.")
    with ExitStack() as stack:
        # Readers go through a file more than once, so a pipe is first copied to disk.
        if piped or not path.is_file():
            with nullcontext(sys.stdin.buffer) if piped else path.open("rb") as stream:
                path = copy_to_disk(stream, stack)
        if _head(path).startswith(b"\x1f\x8b"):
            try:
                with gzip.open(path) as unpacked:
                    path = copy_to_disk(unpacked, stack)
            except (EOFError, zlib.error, gzip.BadGzipFile) as problem:
                raise DataError(f"{label}: The compressed file is damaged ({problem}).") from None
        head = _head(path)
        if not head:
            raise DataError(f"{label}: The file is empty.")
        source = _reader(options.format or _guess_format(head, suffix), path, label, options, wanted)
        weakref.finalize(source, stack.pop_all().close)
    return source


def _head(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(1 << 16)


def _guess_format(head: bytes, suffix: str) -> Format:
    named, signed = FORMAT_BY_SUFFIX.get(suffix), _FORMAT_BY_SIGNATURE.get(head[:4])
    if signed and (signed != "parquet" or head[4:5] == b"\x15"):  # a CSV's first column may be named PAR1
        return signed
    if named:
        return "csv" if named == "tsv" else named
    text = head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
    if re.match(rb'\s*\[?\s*\{\s*"', text):
        return "jsonl"
    return "arff" if re.match(rb"(\s*%.*)*+\s*@relation", text, re.IGNORECASE) else "csv"


def _reader(kind: Format, path: Path, label: str, options: ReadOptions, wanted: Collection[str]) -> Source:
    """Each format's library is imported only when it is needed."""
    if kind == "parquet":
        from treerules.data.files.sources.parquet import ParquetSource

        return ParquetSource(path, label)
    if kind == "xlsx":
        from treerules.data.files.sources.workbook import WorkbookSource

        return WorkbookSource(path, label, options, wanted)
    if kind == "jsonl":
        from treerules.data.files.sources.json_lines import JsonLinesSource

        return JsonLinesSource(path, label, options.encoding)
    if kind == "arff":
        from treerules.data.files.sources.arff import ArffSource

        return ArffSource(path, label, options.encoding)
    from treerules.data.files.sources.delimited import DelimitedSource

    if kind == "tsv":
        options = replace(options, delimiter=options.delimiter or "\t")
    return DelimitedSource(path, label, options, wanted)
