"""Rows as CSV or JSON, built a column at a time. No text that is added can become a formula."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treerules.data.files.cells import Added, Cells, cell_text, python_values
from treerules.model.values import as_number

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠].", re.DOTALL)
_ENCODE_JSON = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=cell_text).encode


def csv_header(names: Sequence[str], delimiter: str) -> str:
    return delimiter.join(_csv_cells(pa.array(names), delimiter).to_pylist()) + "\n"


def csv_rows(cells: Cells, added: Sequence[Added], delimiter: str, decimal: str) -> pa.Buffer:
    columns = [_csv_cells(as_text(column), delimiter) for column in cells.columns]

    def added_cells(values: Sequence[Any]) -> pa.Array:
        return _csv_cells(pa.array([_safe_text(value, decimal) for value in values], pa.string()), delimiter)

    columns += [column.converted(added_cells) for column in added]
    columns[-1] = pc.binary_join_element_wise(columns[-1], "", "\n")
    return bytes_of(pc.binary_join_element_wise(*columns, delimiter))


def json_rows(names: Sequence[str], cells: Cells, added: Sequence[Added], before: str, after: str) -> pa.Buffer:
    """One object a row, each between `before` and `after`."""
    columns = [_json_cells(cells, position) for position in range(len(cells.columns))]
    columns += [column.converted(_json_values) for column in added]
    keys = [(", " if at else before + "{") + _ENCODE_JSON(name) + ": " for at, name in enumerate(names)]
    parts = [part for pair in zip(keys, columns, strict=True) for part in pair]
    return bytes_of(pc.binary_join_element_wise(*parts, "}" + after, ""))


def as_text(column: pa.ChunkedArray) -> pa.Array:
    text = None
    if not pa.types.is_duration(column.type):  # Arrow would drop a duration's unit
        with suppress(pa.ArrowNotImplementedError, pa.ArrowInvalid):
            text = column.cast(pa.string())
    if text is None:
        text = pa.chunked_array([[None if v is None else cell_text(v) for v in python_values(column)]], pa.string())
    text = text.fill_null("") if text.null_count else text
    return text.chunk(0) if text.num_chunks == 1 else text.combine_chunks()


def bytes_of(text: pa.Array) -> pa.Buffer:
    """All the texts end to end, without a copy."""
    _, offsets, data = text.buffers()
    start, end = np.frombuffer(offsets, np.int32, text.offset + len(text) + 1)[[text.offset, -1]].tolist()
    return data[start:end] if data is not None else pa.py_buffer(b"")


def _holds_any(text: pa.Array, characters: bytes) -> bool:
    content = bytes_of(text).to_pybytes()
    return any(character in content for character in characters)


def _csv_cells(text: pa.Array, delimiter: str) -> pa.Array:
    """Quoted only where they must be. Arrow's own writer quotes all text, numbers read as text included."""
    special = delimiter + '"\r\n'
    if not _holds_any(text, special.encode()):
        return text
    enclosed = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(text, f"[{re.escape(special)}]"), enclosed, text)


def _safe_text(value: object, decimal: str) -> str:
    if isinstance(value, float):
        return repr(value).replace(".", decimal)
    text = "" if value is None else cell_text(value)
    return "'" + text if _FORMULA.match(text) and as_number(text) is None else text


def _json_cells(cells: Cells, position: int) -> pa.Array:
    column = cells.columns[position]
    kind = column.type
    if position in cells.originals:
        return _json_values(cells.originals[position])
    finite = kind == pa.float64() and pc.all(pc.is_finite(column)).as_py()
    if finite or pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        return as_text(column.cast(pa.string()).fill_null("null"))
    if kind in (pa.string(), pa.large_string()):
        text = as_text(column)
        if not _holds_any(text, b'"\\' + bytes(range(32))):
            return pc.if_else(
                column.is_null().combine_chunks(), "null", pc.binary_join_element_wise('"', text, '"', "")
            )
    return _json_values(python_values(column))


def _json_values(values: Sequence[Any]) -> pa.Array:
    return pa.array(map(_json_value, values), pa.string(), size=len(values))


def _json_value(value: object) -> str:
    try:
        return _ENCODE_JSON(value)
    except ValueError:  # JSON has no NaN or infinity
        lenient = json.dumps(value, default=cell_text)
        return _ENCODE_JSON(json.loads(lenient, parse_constant=lambda name: None if name == "NaN" else name))
