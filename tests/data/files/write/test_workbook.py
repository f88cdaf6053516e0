"""Written workbooks, read back by two libraries that are not ours."""

import io
from datetime import date, datetime, time
from decimal import Decimal

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from openpyxl.utils.escape import unescape
from python_calamine import CalamineWorkbook

from treerules import TreeRulesError
from treerules.data.files.cells import Added, Cells
from treerules.data.files.write import excel as module

TEXTS = [
    "plain",
    " padded ",
    "a&b<c>",
    "=1+1",
    "007",
    "line\r\nbreak",
    "bell\x07",
    "_x000D_",
    "_x0041\x07",
    "é😀",
    "\t",
]


def written(*columns, batches=1):
    n_rows, stream = len(columns[0]), io.BytesIO()
    cells = Cells([pa.chunked_array([column]) for column in columns], np.arange(n_rows))
    added = [Added(["even", None], np.arange(n_rows) % 2)]
    module.write_workbook(stream, [f"c{at}" for at in range(len(columns))] + ["new"], [(cells, added)] * batches)
    return io.BytesIO(stream.getvalue())


def first_column(values):
    return [row[0] for row in openpyxl.load_workbook(written(values)).active.iter_rows(min_row=2, values_only=True)]


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()])
def test_text_reads_back_exactly(kind):
    column = pa.array([*TEXTS, "", None, "last"], kind)
    assert [text and unescape(text) for text in first_column(column)] == [*TEXTS, None, None, "last"]
    rows = (
        CalamineWorkbook.from_filelike(written(column)).get_sheet_by_name("Sheet1", load_merged_cells=False).to_python()
    )
    assert [row[0] for row in rows[1:]] == [*TEXTS, "", "", "last"]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0.1 + 0.2, None, 1e-300], None),
        ([float("nan"), float("inf"), 1e300], [None, "inf", 1e300]),
        ([-5, None, 7], None),
        ([10**15 - 1, -(2**63)], [10**15 - 1, str(-(2**63))]),
        ([True, False], None),
        ([Decimal("1.50")], [1.5]),
        ([date(2024, 2, 29), date(1899, 1, 1)], [datetime(2024, 2, 29), "1899-01-01"]),
        ([datetime(2024, 2, 29, 23, 59, 58)], None),
        ([time(9, 30)], None),
    ],
)
def test_values_keep_their_kind_if_a_sheet_can_hold_them(values, expected):
    assert first_column(values) == (expected or values)


def test_rows_and_columns_line_up_across_pieces_and_batches(monkeypatch):
    monkeypatch.setattr(module, "_CELLS_AT_ONCE", 62)
    book = written(*([100 * at + row for row in range(5)] for at in range(30)), batches=2)
    expected = [(*range(row, 3000, 100), None if row % 2 else "even") for row in range(5)]
    assert list(openpyxl.load_workbook(book).active.values)[1:] == expected * 2


def test_what_a_sheet_cannot_hold_is_refused(monkeypatch):
    monkeypatch.setattr(module, "_MAX_ROWS", 3)
    monkeypatch.setattr(module, "_MAX_COLUMNS", 2)
    assert first_column(["é" * 32_767, "b"]) == ["é" * 32_767, "b"]
    for columns in ([["a" * 32_768]], [["😀" * 16_384]], [[1, 2, 3]], [[1], [2]]):
        with pytest.raises(TreeRulesError, match="does not fit"):
            written(*columns)
