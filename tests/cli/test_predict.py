import csv
import io
import json
import random
from datetime import date, datetime
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from tests.generators import probe_records, random_model
from treerules import RuleSet, load
from treerules.cli import main
from treerules.data.files.sources import quoting
from treerules.model.reference import first_match

EXAMPLES = Path(__file__).parents[2] / "examples"
RULES = 'rule high: if x > 1 then "=1+1" because "@risk"\ndefault "ok"'


@pytest.fixture
def predict(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def predict(data, *options, rules=RULES, code=0):
        Path("r.rules").write_text(rules, encoding="utf-8")
        if not isinstance(data, Path):
            Path("in.csv").write_bytes(data if isinstance(data, bytes) else data.encode())
            data = "in.csv"
        assert main(["predict", "r.rules", str(data), *options]) == code
        return capsys.readouterr()

    return predict


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "jsonl", "json"])
def test_streamed_batches_give_the_decisions_of_python(predict, monkeypatch, suffix):
    monkeypatch.setattr(quoting, "BLOCK_CHARACTERS", 30_000)
    frame = pd.read_csv(EXAMPLES / "loans.csv")
    rules = load(EXAMPLES / "loans.rules").measure(frame, frame["status"])
    predict(EXAMPLES / "loans.csv", "-o", f"out.{suffix}", rules=rules.to_text())
    read = {"csv": pd.read_csv, "tsv": pd.read_table, "parquet": pd.read_parquet, "json": pd.read_json}
    written = read.get(suffix, lambda path: pd.read_json(path, lines=True))(f"out.{suffix}")
    assert list(written) == [*frame, "outcome", "rule", "confidence"]
    assert written["outcome"].tolist() == rules.predict(frame).tolist()
    assert written["rule"].tolist() == rules.apply(frame).tolist()
    assert written["confidence"][1] == pytest.approx(rules.decide(frame.iloc[1].to_dict()).confidence)


@pytest.mark.parametrize("seed", range(25))
def test_random_rules_on_csv_agree_with_the_reference(predict, seed):
    rng = random.Random(seed)
    model = random_model(rng, required=False)
    records = probe_records(model, rng, 40, loose_types=False)
    text = io.StringIO()
    writer = csv.DictWriter(text, ["row", *records[0]])
    writer.writeheader()
    writer.writerows({"row": number, **record} for number, record in enumerate(records))
    options = "--json", "--decimal", "point", "--missing", ""
    rows = json.loads(predict(text.getvalue(), *options, rules=RuleSet(model).to_text()).out)
    names = [list(row.values())[-2] for row in rows]
    assert names == [model.deciders[first_match(model, record)].name for record in records]


def test_own_cells_pass_through_and_added_text_is_no_formula(predict):
    printed = predict('x,Outcome,note\n007.50,=A1," a,""b"""\n,,\n1,NA,\n', "--reasons")
    assert printed.out.splitlines() == [
        "x,Outcome,note,outcome_2,rule,confidence,reason",
        '007.50,=A1," a,""b""",\'=1+1,high,,\'@risk',
        ",,,ok,default,,",
        "1,NA,,ok,default,,",
    ]
    assert "'outcome_2'" in printed.err


def test_a_european_file_stays_one(predict):
    rules = RuleSet.measure(load(EXAMPLES / "loans.rules"), pd.read_csv(EXAMPLES / "loans.csv"), ["good"] * 2000)
    header = "age;income;amount;debt_ratio;home;grade;late_payments;Straße"
    predict(
        f"{header}\r\n40;45.000;900;0,5;owner;A;no;Köln\r\n".encode("cp1252"), "-o", "out.csv", rules=rules.to_text()
    )
    first, second = Path("out.csv").read_text(encoding="cp1252").splitlines()
    assert first == f"{header};outcome;rule;confidence"
    assert second.startswith("40;45.000;900;0,5;owner;A;no;Köln;good;default;0,99")


def test_workbooks_keep_cell_types_and_get_no_formula(predict):
    book = openpyxl.Workbook()
    markup = "<r><t>x</t></r>"
    for row in [["x", "mixed", "day"], [2.5, 7, date(2024, 1, 31)], [1, "{=SUM(A1)}", None], [0, markup, None]]:
        book.active.append(row)
    book.save("in.xlsx")
    predict(Path("in.xlsx"), "-o", "out.xlsx")
    rows = list(openpyxl.load_workbook("out.xlsx").active.iter_rows(min_row=2, max_col=4))
    assert [[cell.value for cell in row] for row in rows] == [
        [2.5, 7, datetime(2024, 1, 31), "=1+1"],
        [1, "{=SUM(A1)}", None, "ok"],
        [0, markup, None, "ok"],
    ]
    assert "f" not in {cell.data_type for row in rows for cell in row}
    assert "does not fit" in predict("x,t\n1," + "a" * 40_000, "-o", "long.xlsx", code=2).err


def test_parquet_columns_keep_their_types(predict):
    table = pa.table({"x": pa.array([2, None], pa.int8()), "tags": [["a"], []], "f": [float("nan"), 0.5]})
    pyarrow.parquet.write_table(table, "in.parquet")
    predict(Path("in.parquet"), "-o", "out.parquet")
    assert pyarrow.parquet.read_table("out.parquet").select([0, 1]).to_pylist() == table.select([0, 1]).to_pylist()
    assert pyarrow.parquet.read_schema("out.parquet").field("x").type == pa.int8()
    first = json.loads(predict(Path("in.parquet"), "--json").out)[0]
    assert first == {"x": 2, "tags": ["a"], "f": None, "outcome": "=1+1", "rule": "high", "confidence": None}
    assert predict(Path("in.parquet")).out.splitlines()[1].startswith('2,"[""a""]"')


def test_a_late_fault_names_its_row_and_leaves_the_old_file(predict, monkeypatch):
    monkeypatch.setattr(quoting, "BLOCK_CHARACTERS", 20)
    Path("out.csv").write_text("old")
    for fault, message in [("ten,a", "row 52: Input 'x' needs a number"), ('1,"a', "quote that opens in row 52")]:
        assert message in predict("x,y\n" + "1,a\n" * 50 + fault, "-o", "out.csv", code=2).err
    assert Path("out.csv").read_text() == "old"
    assert sorted(path.name for path in Path().iterdir()) == ["in.csv", "out.csv", "r.rules"]


def test_a_column_keeps_its_decimal_mark_through_all_batches(predict, monkeypatch):
    monkeypatch.setattr(quoting, "BLOCK_CHARACTERS", 1)
    assert predict("x;y\n0,5;a\n1.000;a\n").out.count("high") == 1
    assert "row 3" in predict("x\ty\n1.000\ta\n0,5\ta\n", code=2).err


def test_unknown_values_are_counted_over_all_batches(predict, monkeypatch):
    monkeypatch.setattr(quoting, "BLOCK_CHARACTERS", 10)
    rules = 'input c: category {"a"}\nif c = "a" then 1\ndefault 0'
    assert predict("c\n" + "a\nb\n" * 20, rules=rules).err.count("'b' (20 rows)") == 1


def test_edges(predict):
    assert predict("x,y\n").out == "x,y,outcome,rule,confidence\n"
    assert json.loads(predict("x,y\n", "--json").out) == []
    assert predict("x\n\n2\n").out.splitlines()[1] == ",ok,default,"
    assert "no column 'x', which the rules use" in predict("y\n1\n", code=2).err
    assert "is an input" in predict("x\n1\n", "-o", "in.csv", "--force", code=2).err
    assert "must end in" in predict("x\n1\n", "-o", "out.xls", code=2).err
    assert "eval --update" in predict("x\n1\n", "--probabilities", code=2).err


def test_outputs_scores_and_reasons_are_columns(tmp_path, capsys):
    (tmp_path / "a.rules").write_text(
        'score s starts at 0.1\nadd 0.2 to s if x > 1 because "Large"\n'
        'rule high: if s >= 0.3 then x / y with {rule: "a"} because "High"\ndefault 0 with {rule: "b"}\n'
    )
    (tmp_path / "a.csv").write_text("x,y\n1,1\n3,2\n3,0\n")
    assert main(["predict", str(tmp_path / "a.rules"), str(tmp_path / "a.csv"), "--reasons"]) == 0
    printed = capsys.readouterr()
    assert printed.out.splitlines() == [
        "x,y,outcome,rule,confidence,rule_,s,reason,reasons",
        "1,1,0.0,default,,b,0.1,,",
        "3,2,1.5,high,,a,0.3,High,High; Large",
        "3,0,,high,,a,0.3,High,High; Large",
    ]
    assert "Division by zero gave missing values in the outcome (1 row)" in printed.err


@pytest.mark.parametrize(("other", "code"), [("844", 2), ('"844,50"', 0)])
def test_another_column_does_not_overrule_a_recorded_decimal_comma(tmp_path, capsys, other, code):
    rules, data = tmp_path / "w.rules", tmp_path / "w.csv"
    rules.write_text('input amount: number written "decimal comma"\nif amount > 1000 then "big"\ndefault "small"\n')
    data.write_text(f"amount,lat\n1.115,38.59368\n{other},38.689591\n")
    assert main(["predict", str(rules), str(data)]) == code
    printed = capsys.readouterr()
    assert "--decimal" in printed.err if code else "38.59368,big" in printed.out
