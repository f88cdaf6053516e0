"""Workbooks, Parquet, JSON Lines and ARFF, written by other libraries."""

import json
from dataclasses import replace
from datetime import date
from decimal import Decimal
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
import scipy.io.arff

from treerules import TreeRulesError, parse
from treerules.data.files.cells import python_values
from treerules.data.files.options import ReadOptions
from treerules.data.files.reader import read_table
from treerules.data.files.sources import json_lines

LOANS = Path(__file__).parents[4] / "examples" / "loans.csv"


def write_arff(frame, path):
    def kind(name):
        if pd.api.types.is_float_dtype(frame[name]) or pd.api.types.is_integer_dtype(frame[name]):
            return "numeric"
        if name == "applied":
            return 'date "dd.MM.yyyy"'
        return "{" + ",".join(f"'{value}'" for value in frame[name].dropna().unique()) + "}"

    def cell(value):
        return "?" if pd.isna(value) else f"{value:%d.%m.%Y}" if isinstance(value, date) else repr(value)

    header = ["% Synthetic", "@RELATION loans", *(f"@attribute '{name}' {kind(name)}" for name in frame), "@data"]
    path.write_text("\n".join([*header, *(",".join(map(cell, row)) for row in frame.astype(object).values)]))


WRITERS = {
    "xlsx": lambda frame, path: frame.to_excel(path, index=False, engine="openpyxl"),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True, date_format="iso"),
    "json": lambda frame, path: frame.to_json(path, orient="records", date_format="iso", indent=2),
    "tsv": lambda frame, path: frame.to_csv(path, sep="\t", decimal=",", date_format="%d.%m.%Y", encoding="utf-16"),
    "arff": write_arff,
}


@pytest.mark.parametrize("suffix", WRITERS)
def test_every_format_gives_the_table_of_the_clean_file(tmp_path, suffix):
    frame = pd.read_csv(LOANS, parse_dates=["applied"]).sample(200, random_state=0)
    frame.to_csv(tmp_path / "clean.csv", index=False)
    WRITERS[suffix](frame, tmp_path / f"loans.{suffix}")
    unnamed = (tmp_path / f"loans.{suffix}").rename(tmp_path / "download")  # so the content has to tell the format
    clean, other = (read_table(path, target="status").for_learning() for path in (tmp_path / "clean.csv", unnamed))
    assert [replace(column.input, written=None) for column in other.columns] == [
        column.input for column in clean.columns
    ]
    for expected, found in zip(clean.columns, other.columns, strict=True):
        np.testing.assert_array_equal(found.values, expected.values)
    assert (other.target, other.labels.tolist()) == (clean.target, clean.labels.tolist())


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "jsonl", "arff", "csv.gz"])
def test_a_damaged_file_gets_a_message(tmp_path, suffix):
    path = tmp_path / f"table.{suffix}"
    path.write_bytes(b"\x1f\x8b" * suffix.endswith("gz") + b"no table")
    with pytest.raises(TreeRulesError, match="table"):
        read_table(path, target="y")


def test_a_workbook_whose_number_formats_cannot_be_seen_is_refused(tmp_path):
    """Under `--unit %`, the 12% of an xls file was 0.12, where the same cell of an xlsx file is 12."""
    with ZipFile(tmp_path / "book.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
    (tmp_path / "book.xls").write_bytes(bytes.fromhex("d0cf11e0a1b11ae1").ljust(512, b"\0"))
    for name in ("book.ods", "book.xls"):
        with pytest.raises(TreeRulesError, match=r"save it as \.xlsx"):
            read_table(tmp_path / name, target="y")


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_the_sheet_and_header_that_hold_the_target_are_found(tmp_path):
    data = [[], [None, "Report"], [None, "x", "y"], [None, 1, "a"], [], [None, 2, "b"]]
    path = workbook(tmp_path / "book.xlsx", Notes=[["p", "q", "r"]], Data=data, Old=[["x", "y"], [9, "c"]])
    table = read_table(path, target="y")
    assert table.X["x"].tolist() == [1, 2]
    assert table.file.source.row_number(1) == 6
    assert "Read the sheet 'Data', not 'Notes', 'Old' (--sheet)." in table.notes
    assert read_table(path, ReadOptions(sheet="Old"), target="y").X["x"].tolist() == [9]
    with pytest.raises(TreeRulesError, match=r"'Old', 'Wider' all have the columns.*--sheet"):
        read_table(workbook(path, Old=[["x", "y"], [9, "c"]], Wider=[["x", "z", "y"], [1, 2, "a"]]), target="y")


def test_a_merged_cell_counts_for_all_its_rows(tmp_path):
    path = workbook(tmp_path / "book.xlsx", Data=[[], [None, "x", "y"], [None, "north", "a"], [None, None, "b"]])
    book = openpyxl.load_workbook(path)
    book.active.merge_cells("B3:B4")
    book.save(path)
    assert read_table(path, target="y").X["x"].tolist() == ["north", "north"]


def test_workbook_cells_of_mixed_kinds(tmp_path):
    def read(cells, rules=None):
        path = workbook(tmp_path / "book.xlsx", Data=[["x", "y"], *([cell, "a"] for cell in cells)])
        return read_table(path, None, rules and parse(rules + '\ndefault "a"').model, target="y").X["x"].tolist()

    assert read([1.5, "2", 3]) == [1.5, 2, 3]
    assert read([7, "007"], 'if x = "7" then "a"') == ["7", "007"]
    with pytest.raises(TreeRulesError, match="no number with a decimal"):
        read([1.234, "12,5"])
    with pytest.raises(TreeRulesError, match=r"row 22: .*'#DIV/0!'"):
        read([*range(20), "#DIV/0!"])


def test_parquet_types_are_kept(tmp_path):
    columns = {
        "grade": pa.DictionaryArray.from_arrays([1, 0], ["low", "high"], ordered=True),
        "code": pa.array(["1", "2"]).dictionary_encode(),
        "narrow": pa.array([0.1, None], pa.float32()),
        "money": pa.array([Decimal("1.234"), None]),
        "y": [1, 2],
    }
    pyarrow.parquet.write_table(pa.table(columns), tmp_path / "table.parquet")
    grade, code, narrow, money = read_table(tmp_path / "table.parquet", target="y").for_learning().columns
    assert (grade.input.type, grade.input.categories) == ("ordered", ("low", "high"))
    assert code.input.categories == ("1", "2")
    assert narrow.values[0] == 0.1
    assert money.values[0] == 1.234


@pytest.mark.parametrize("block", [1, 10_000])
def test_json_lines_whose_keys_and_kinds_change(tmp_path, monkeypatch, block):
    monkeypatch.setattr(json_lines, "BLOCK_CHARACTERS", block)
    records = [{"n": 1, "t": None, "y": "a"}, {"y": "b", "t": "2024-01-31", "n": 2.5}, {"n": 3, "new": True, "y": "a"}]
    path = tmp_path / "table.jsonl"
    path.write_text("\n".join(map(json.dumps, records)))
    table = read_table(path, target="y")
    cells = [values(table.cells, position) for position in range(4)]
    assert cells == [[1, 2.5, 3], [None, "2024-01-31", None], ["a", "b", "a"], [None, None, True]]
    assert "'t' in 1 record, 'new' in 2 records" in table.notes[0]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"x": 1, "x": 2}', "Line 3 .*duplicate key 'x'"),
        ('{"x": 1,', "Line 3 is not valid JSON"),
        ("[1]", "Row 3 is not"),
    ],
)
def test_json_faults_name_the_line(tmp_path, line, message):
    (tmp_path / "table.jsonl").write_text('{"x": 1, "y": "a"}\n\n' + line)
    with pytest.raises(TreeRulesError, match=message):
        read_table(tmp_path / "table.jsonl", target="y")


def test_arff_agrees_with_scipy(tmp_path):
    path = tmp_path / "table.arff"
    write_arff(pd.read_csv(LOANS, usecols=["income", "debt_ratio", "home", "status"], nrows=200), path)
    theirs, ours = scipy.io.arff.loadarff(path)[0], read_table(path, target="status").X
    np.testing.assert_array_equal(ours[["income", "debt_ratio"]].T, [theirs["income"], theirs["debt_ratio"]])
    assert ours["home"].astype(object).fillna("?").tolist() == theirs["home"].astype(str).tolist()


def test_sparse_arff_with_strings(tmp_path):
    header = "@relation r\n@attribute n real\n@attribute s string\n@attribute y {no, yes}\n@data\n"
    path = tmp_path / "table.arff"
    path.write_text(header + "{0 2.5, 1 'it\\'s, 5%', 2 yes} % comment\n{}\n1, \"x\", no\n")
    cells = read_table(path, target="y").cells
    assert [values(cells, n) for n in range(3)] == [[2.5, 0, 1], ["it's, 5%", None, "x"], ["yes", "no", "no"]]
    path.write_text(header + "1,x,no\n1,x,maybe\n")
    with pytest.raises(TreeRulesError, match="row 7: Column 'y' is declared as nominal, which 'maybe' does not fit"):
        read_table(path, target="y")


@pytest.mark.parametrize("engine", ["openpyxl", "xlsxwriter"])
def test_a_formula_that_was_never_calculated_is_no_blank_or_zero(tmp_path, engine):
    path = tmp_path / "table.xlsx"
    pd.DataFrame({"x": [7, "=IF(A2<9,1,2)"], "y": ["a", "b"]}).to_excel(path, index=False, startcol=27, engine=engine)
    with pytest.raises(TreeRulesError, match=r"row 3: .* '=IF\(A2<9,1,2\)' is a formula that was never calculated"):
        read_table(path, model=parse('if x > 1 then "a" default "b"').model, target="y")
    with pytest.raises(TreeRulesError, match="never calculated"):
        read_table(path, model=parse('if x = "7" then "a" default "b"').model, target="y")
    assert read_table(path, model=parse('default "b"').model, target="y").X["x"][0] == "7"


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "jsonl"])
def test_a_stored_number_or_boolean_is_the_category_of_its_value(tmp_path, suffix):
    rules = parse('if zip = "01234" and member = "Yes" then "a" default "b"')
    frame = pd.DataFrame({"zip": [1234, 1234, 94105, None], "member": [True, False, True, True]})
    WRITERS[suffix](frame, path := tmp_path / f"table.{suffix}")
    table = read_table(path, model=rules.model, labels="none")
    assert rules.predict(table.X).tolist() == ["a", "b", "b", "b"]
    assert "'zip' as the categories of their values" in table.notes[0]


def values(cells, position):
    return cells.originals.get(position) or python_values(cells.columns[position])
