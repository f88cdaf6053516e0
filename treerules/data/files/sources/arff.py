"""ARFF, dense and sparse. SciPy's reader has neither strings nor sparse rows, and liac-arff has no dates."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treerules.data.files.cells import BATCH_ROWS, Cells
from treerules.data.files.sources.text import TextSource
from treerules.model.phrases import plural
from treerules.model.values import as_number, shown

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_TOKEN = re.compile(rf"{_QUOTED}|[{{}},]|%.*|[^\s{{}},%]+")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_NEEDS_TOKENS = re.compile(r"""['"{%\s]""")
_DATE_FIELDS = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d", "d": "%d"}
_DATE_FIELDS |= {"HH": "%H", "H": "%H", "hh": "%I", "mm": "%M", "ss": "%S", "SSS": "%f", "a": "%p", "Z": "%z"}


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str
    values: tuple[str, ...] = ()
    date_format: str | None = None


class ArffSource(TextSource):
    def __init__(self, path: Path, label: str, encoding: str | None) -> None:
        super().__init__(path, label, encoding)
        self._attributes: list[_Attribute] = []
        for number, line in self._numbered_lines(0):
            keyword, *tokens = _tokens(line)
            if keyword.lower() == "@attribute" and len(tokens) > 1:
                self._attributes.append(self._attribute(number, tokens))
            elif keyword.lower() == "@data" and self._attributes:
                self._header_lines = number
                break
            elif keyword.lower() != "@relation":
                raise self.error(f"Line {number} is no part of an ARFF header: {shown(line)}.")
        else:
            raise self.error("The file has no @data line.")
        self.headers = [attribute.name for attribute in self._attributes]
        self._unlisted = [a.values[0] if a.values else "0" if a.kind == "numeric" else "?" for a in self._attributes]

    def batches(self) -> Iterator[Cells]:
        lines, done = self._numbered_lines(self._header_lines), 0
        while (chunk := list(islice(lines, BATCH_ROWS))) or not done:
            rows = [self._row(*line) for line in chunk]
            columns = [self._column(a, [row[at] for row in rows], done) for at, a in enumerate(self._attributes)]
            yield Cells([pa.chunked_array([column]) for column in columns], np.arange(done, done + len(rows)))
            done += BATCH_ROWS

    def row_number(self, record: int) -> int:
        return next(islice(self._numbered_lines(self._header_lines), record, None))[0]

    def _numbered_lines(self, skip: int) -> Iterator[tuple[int, str]]:
        with self.open() as stream:
            for number, line in enumerate(map(str.strip, stream), 1):
                if number > skip and line and not line.startswith("%"):
                    yield number, line

    def _attribute(self, number: int, tokens: list[str]) -> _Attribute:
        name, kind = _unquoted(tokens[0]), tokens[1].lower()
        if kind == "{":
            return _Attribute(name, "nominal", tuple(dict.fromkeys(map(_unquoted, _items(tokens[2:-1])))))
        if kind in ("numeric", "real", "integer"):
            return _Attribute(name, "numeric")
        if kind not in ("string", "date"):
            raise self.error(f"Line {number}: attributes of the type {tokens[1]!r} cannot be read.", name)
        return _Attribute(name, kind, date_format=_strptime_format(_unquoted(tokens[2])) if tokens[2:] else None)

    def _row(self, number: int, line: str) -> list[str]:
        """The cells of one line, still in their quotes."""
        width = len(self._attributes)
        if not _NEEDS_TOKENS.search(line):
            cells = line.split(",")
        elif "{" in (tokens := _tokens(line))[1:]:
            raise self.error(f"Row {number} has an instance weight. Put weights in a column, and use --weight.")
        elif tokens[0] == "{":
            cells = list(self._unlisted)
            for item in _items(tokens[1:-1]):
                position, _, value = item.partition(" ")
                if not position.isdecimal() or int(position) >= width or tokens[-1] != "}":
                    raise self.error(f"Row {number} is not a valid sparse row: {shown(line)}.")
                cells[int(position)] = value
        else:
            cells = _items(tokens) if "," in tokens else tokens
        if len(cells) != width:
            raise self.error(f"Row {number} has {plural(len(cells), 'cell')}, but the header has {width}.")
        return cells

    def _column(self, attribute: _Attribute, cells: list[str], first_record: int) -> pa.Array:
        encoded = pc.dictionary_encode(pa.array(cells, pa.string()))
        known = {value: position for position, value in enumerate(attribute.values)}
        values: list[object] = []
        for cell in encoded.dictionary.to_pylist():
            try:
                values.append(None if cell in ("?", "") else _value(attribute, _unquoted(cell), known))
            except (ValueError, re.error):
                message = (
                    f"Column {attribute.name!r} is declared as {attribute.kind}, which {shown(cell)} does not fit."
                )
                raise self.cell_error(first_record + cells.index(cell), message, attribute.name) from None
        arrow_type = {"numeric": pa.float64(), "nominal": pa.int32()}.get(attribute.kind, pa.string())
        column = pa.array(values, arrow_type).take(encoded.indices)
        if attribute.kind == "nominal":
            return pa.DictionaryArray.from_arrays(column, pa.array(attribute.values, pa.string()))
        return column


def _value(attribute: _Attribute, text: str, known: dict[str, int]) -> object:
    if attribute.kind in ("numeric", "nominal"):
        value = as_number(text) if attribute.kind == "numeric" else known.get(text)
        if value is None:
            raise ValueError(text)
        return value
    return datetime.strptime(text, attribute.date_format).isoformat() if attribute.date_format else text


def _tokens(line: str) -> list[str]:
    return [token for token in _TOKEN.findall(line) if not token.startswith("%")]


def _items(tokens: list[str]) -> list[str]:
    """What stands between the commas."""
    groups: list[list[str]] = [[]] if tokens else []
    for token in tokens:
        if token == ",":
            groups.append([])
        else:
            groups[-1].append(token)
    return [" ".join(group) for group in groups]


def _unquoted(token: str) -> str:
    if len(token) < 2 or token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1])


def _strptime_format(pattern: str) -> str:
    """From the pattern letters of Java's SimpleDateFormat."""
    return re.sub(r"'([^']*)'|([A-Za-z])\2*", lambda found: found[1] or _DATE_FIELDS.get(found[0], found[0]), pattern)
