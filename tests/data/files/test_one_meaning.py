"""A value means the same when it is learned from and when it is decided, alone or among others, or it is refused."""

import json
import random
import re
import warnings
from datetime import date, time, timedelta
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from treerules import RuleClassifier, TreeRulesError, load, parse
from treerules.cli import main
from treerules.data.files.options import ReadOptions
from treerules.data.files.reader import read_table
from treerules.data.files.sources import quoting
from treerules.web.workbench.actions import Workbench


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        code = main([*arguments])
        printed = capsys.readouterr()
        return printed.out if code == 0 else "error: " + printed.err

    return run


def saved(data):
    if isinstance(data, Path):
        return str(data)
    Path("in.csv").write_bytes(data if isinstance(data, bytes) else data.encode())
    return "in.csv"


@pytest.fixture
def learn(run):
    return lambda data, *options: run(
        "learn", saved(data), "-t", "y", "--no-validate", "-o", "r.rules", "--force", *options
    )


@pytest.fixture
def decide(run):
    def decide(data, *options, rules=None):
        if rules:
            Path("r.rules").write_text(rules, encoding="utf-8")
        result = run("predict", "r.rules", saved(data), "--json", *options)
        return result if result.startswith("error") else [row["outcome"] for row in json.loads(result)]

    return decide


def table(cells, labels=None, delimiter=","):
    return pd.DataFrame({"x": cells, "y": labels or "?"}).to_csv(index=False, sep=delimiter)


def rising(cells, delimiter=","):
    """The first half is low and the second high."""
    return table(cells, ["low"] * (len(cells) // 2) + ["high"] * (len(cells) - len(cells) // 2), delimiter)


def sheet(rows, number_format):
    book = openpyxl.Workbook()
    for row in [["x", "y"], *rows]:
        book.active.append(row)
    for cell in book.active["A"][1:]:
        cell.number_format = number_format
    book.save("in.xlsx")
    return Path("in.xlsx")


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        ("Logroño", "cp1252"),
        ("Gdańsk", "cp1250"),
        ("Besançon", "mac-roman"),
        ("Çeşme", "cp1254"),
        ("Тверь", "cp1251"),
        ("Amérique", "cp850"),
        ("Amérique", "mac-roman"),
    ],
)
def test_a_guessed_encoding_changes_no_decision_and_no_rule(learn, decide, word, encoding):
    data = table([word, "Bonn"] * 8, ["a", "b"] * 8).encode(encoding)
    rules = f'if x = "{word}" then "a"\ndefault "b"'
    result = decide(data, rules=rules)
    assert result == ["a", "b"] * 8 or "--encoding" in result
    assert decide(data, "--encoding", encoding) == ["a", "b"] * 8
    Path("r.rules").write_text('if x = "Bonn" then "b"\ndefault "a"')
    assert main(["predict", "r.rules", "in.csv", "-o", "out.csv"]) == 0
    written = pd.read_csv("out.csv", encoding=encoding)
    assert written[["x", "outcome"]].values.tolist() == [[word, "a"], ["Bonn", "b"]] * 8
    result = learn(data)
    assert "--encoding" in result if result.startswith("error") else word in result


def test_a_stray_byte_in_utf8_names_its_line(learn, decide):
    data = table(["Maceió", "Natal"] * 10, ["a", "b"] * 10).encode() + b"Nat\xe9l,b\n"
    assert "Line 22 is not UTF-8" in learn(data)
    assert "Line 22 is not UTF-8" in decide(data, rules='if x = "Maceió" then "a"\ndefault "b"')


@pytest.mark.parametrize("learned_from", ["sheet", "text"])
@pytest.mark.parametrize("option", [(), ("--unit", "%")])
def test_percentages_decide_alike_in_sheets_and_text(learn, decide, learned_from, option):
    rows = [[n / 100, "low" if n < 20 else "high"] for n in range(40)]
    learn(sheet(rows, "0%") if learned_from == "sheet" else rising([f"{n}%" for n in range(40)]), *option)
    for given in ((), ("--unit", "%")):
        assert decide(table(["7%", "33.5 %"]), *given) == ["low", "high"]
        assert decide(sheet([[0.07], [0.335]], "0.0%"), *given) == ["low", "high"]


PERCENT = 'ruleset format 2\ninput u: number missing {{-999}} written "percent"\nif u > {} then "high"\ndefault "low"'


@pytest.mark.parametrize("cells", ["12 80", "12", "0 0 0 12", "12% 80% 30 0.1 0.2 0.3 0.4", "-12", "0.5 0.5 0.9 4"])
def test_percentages_that_lost_their_sign_are_refused(decide, cells):
    text = "u\n" + "\n".join(cells.split())
    assert "because the rules take 12% as 0.12" in decide(text, rules=PERCENT.format(0.5))


def test_typed_percentages_that_count_to_a_hundred_are_refused(decide):
    pd.DataFrame({"u": pd.array([None, 12, 80], "Int64")}).to_parquet("in.parquet")
    assert "12 would be 1200%" in decide(Path("in.parquet"), rules=PERCENT.format(0.5))


@pytest.mark.parametrize(
    ("limit", "cells", "outcomes"),
    [
        (0.5, "0.1 0.2 0.3 0.8 3.5", "low low low high high"),
        (0.5, "1200% 0.12", "high low"),
        (0.5, "-999 -999 0.8", "low low high"),
        (1.5, "1.2 2.8", "low high"),
        (1.25, "1.2 3.5 4 8", "low high high high"),
        (0.003, "0.002 0.004", "low high"),
    ],
)
def test_fractions_stand_for_percentages(decide, limit, cells, outcomes):
    assert decide("u\n" + "\n".join(cells.split()), rules=PERCENT.format(limit)) == outcomes.split()


@pytest.mark.parametrize(("learned", "later"), [("%", ""), ("", "%")])
def test_an_estimate_refuses_percentages_on_the_other_scale(learn, decide, learned, later):
    learn("u,y\n" + "".join(f"{n % 90}{learned},{n % 90 * 2.5 + n % 7 / 10}\n" for n in range(400)))
    assert decide(f"u\n40{learned}") == [pytest.approx(100, abs=2)]
    assert "percent" in decide(f"u\n40{later}")


@pytest.mark.parametrize(
    ("written", "limit", "cells"),
    [
        ('written "percent"', 0.003, "0.2 0.4"),
        ('written "percent"', 1.25, "80 140"),
        ('written "unit %"', 30, "0.12 0.8"),
        ("", 0.3, "0.2% 0.4%"),
    ],
)
def test_small_and_large_rates_on_the_other_scale_are_refused(decide, written, limit, cells):
    rules = f'input u: number {written}\nif u > {limit} then "high"\ndefault "low"'
    assert "`written" in decide("u\n" + "\n".join(cells.split()), rules=rules)


def test_small_numbers_among_large_ones_count_to_a_hundred(decide):
    rules = 'input u: number written "unit %"\nif u > 30 then "high"\ndefault "low"'
    assert decide("u\n0.2\n0.5\n45", rules=rules) == ["low", "low", "high"]


@pytest.mark.parametrize(
    ("written", "limit", "usual", "last"),
    [('written "percent"', 0.5, "0.4", "3.5"), ('written "unit %"', 30, "45", "0.5"), ("", 0.5, "40%", "1%")],
)
def test_the_last_rows_of_a_long_file_are_not_judged_alone(decide, monkeypatch, written, limit, usual, last):
    monkeypatch.setattr(quoting, "BLOCK_CHARACTERS", 16)
    rules = f'input u: number {written}\nif u > {limit} then "high"\ndefault "low"'
    assert len(decide("u,v\n" + f"{usual},1\n" * 50 + f"{last},1\n" * 10, rules=rules)) == 60


def test_the_unit_option_does_not_spoil_a_column_of_fractions(decide):
    data, rules = "a,b\n30%,70%\n30%,90%", 'if a > 20 and b > 0.8 then "high"\ndefault "low"'
    assert "In column 'a'" in decide(data, rules=rules)
    assert "In column 'b'" in decide(data, "--unit", "%")
    inputs = 'input a: number written "unit %"\ninput b: number\n'
    assert decide(data, rules=inputs + rules) == ["low", "high"]


def rates(name, u="", y=""):
    rows = (f"{n % 90}{u},{n % 90 / 2 + n % 7 / 10}{y}\n" for n in range(400))
    Path(name).write_text("u,y\n" + "".join(rows))
    return name


@pytest.mark.parametrize("column", ["u", "y"])
@pytest.mark.parametrize(("learned", "later"), [("%", ""), ("", "%")])
def test_a_test_file_on_the_other_scale_is_refused(run, column, learned, later):
    learn = ("learn", rates("a.csv", **{column: learned}), "-t", "y", "--test")
    assert "held out" in run(*learn, rates("b.csv", **{column: learned}))
    assert re.search(f"error.*In column '{column}'.*percent", run(*learn, rates("b.csv", **{column: later})), re.S)


def test_a_target_in_percent_is_refused_by_an_estimate_that_counts_to_a_hundred(run):
    run("learn", rates("a.csv"), "-t", "y", "--no-validate", "-o", "r.rules")
    assert "--unit '%'" in run("eval", "r.rules", rates("b.csv", y="%"))
    assert run("eval", "r.rules", "b.csv", "--unit", "%", "--json") == run("eval", "r.rules", "a.csv", "--json")


def test_a_target_that_lost_its_sign_is_pointed_out(run, capsys):
    run("learn", rates("a.csv", y="%"), "-t", "y", "--no-validate", "-o", "r.rules")
    assert "Leave that option out" in run("eval", "r.rules", "a.csv", "--unit", "%")
    for name, far in (("a.csv", False), (rates("b.csv"), True)):
        assert main(["eval", "r.rules", name]) == 0
        assert ("far from the outcomes" in capsys.readouterr().err) == far


@pytest.mark.parametrize("cells", ["12 80", "12% 80%"])
@pytest.mark.parametrize(("limit", "refused"), [(50, True), (0.4, False)])
def test_two_rulesets_on_two_scales_are_not_compared(run, cells, limit, refused):
    Path("a.rules").write_text(PERCENT.format(0.5))
    Path("b.rules").write_text(f'if u > {limit} then "high"\ndefault "low"')
    for pair in (("a.rules", "b.rules"), ("b.rules", "a.rules")):
        assert ("One ruleset reads 12%" in run("diff", *pair, saved("u\n" + "\n".join(cells.split())))) == refused


@pytest.mark.parametrize("written", ["out.parquet", "out.jsonl", "out.xlsx", "out.csv"])
@pytest.mark.parametrize(("words", "limit"), [("unit %", 0.5), ("percent", 0.005)])
def test_a_written_table_of_percentages_decides_as_its_source_did(run, decide, written, words, limit):
    rules = f'input x: number written "{words}"\nif x > {limit} then "high"\ndefault "low"'
    assert decide(sheet([[0.002], [0.009]], "0.0%"), rules=rules) == ["low", "high"]
    run("predict", "r.rules", "in.xlsx", "-o", written)
    assert [row["outcome_2"] for row in json.loads(run("predict", "r.rules", written, "--json"))] == ["low", "high"]


def test_percentages_under_rules_that_do_not_say_how_they_are_written(decide):
    assert decide(table(["7%", "7.1%"]), rules="if x > 0.07 then 1\ndefault 0") == [0, 1]
    assert "--unit '%'" in decide(table(["7%", "7.1%"]), rules="if x > 7 then 1\ndefault 0")
    assert decide(table(["7%", "7.1%"]), "--unit", "%") == [0, 1]


def test_the_rule_file_records_how_a_column_is_written(learn, decide):
    assert 'written "decimal comma; unit €"' in learn(rising([f"{n}.060,50 €" for n in range(1, 41)]))
    assert decide(table(["25.000 €"])) == ["high"]
    assert decide(table(["25.125", "0.5"])) == ["low", "low"]
    assert "--decimal" in decide(table(["25.125"]))
    learn(rising([f"{date(2024, 1, 1) + timedelta(3 * n):%d/%m/%Y}" for n in range(40)]))
    assert decide(table(["04/01/2024"])) == ["low"]
    assert "--dates" in decide(table(["04/01/2024", "04/30/2024"]))
    learn(rising([f"{n},5" for n in range(40)]))
    assert "--decimal" in decide(table(["1,250"]))
    assert decide(table(["1,250"], delimiter=";")) == ["low"]
    learn(rising([f"{n} kg" for n in range(40)]), "--unit", "kg")
    assert decide(table(["39 kg"])) == ["high"]
    for plain in ([f"{n}.5" for n in range(40)], [f"{n},000" for n in range(1, 41)]):
        assert "written" not in learn(rising(plain))
    assert "decimal coma" in decide(table(["1"]), rules='input x: number written "decimal coma"\ndefault 0')


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize("written", ["", ' written "decimal comma"', ' written "decimal point"'])
def test_neighbours_never_change_a_rows_answer(decide, delimiter, written):
    Path("r.rules").write_text(f"input x: number{written}\nif x > 100 then 1\ndefault 0")
    cells, rng = ["2.500", "2,500", "2.500 €", "0,5", "0.5", "1.234,5", "1,234.5", "7"], random.Random(0)
    alone = {cell: decide(table([cell], delimiter=delimiter)) for cell in cells}
    answered = 0
    for _ in range(12):
        some = rng.sample(cells, 2)
        if isinstance(together := decide(table(some, delimiter=delimiter)), list):
            answered += 1
            assert all(isinstance(alone[c], str) or alone[c] == [one] for c, one in zip(some, together, strict=True))
    assert answered


def test_two_digit_years(learn, decide):
    rules = "if x > 2020-01-01 then 1\ndefault 0"
    assert "--dates dmy or --dates ymd" in decide(table(["23/04/02", "23/05/17"]), rules=rules)
    assert decide(table(["23/04/02", "23/05/17"]), "--dates", "ymd") == [1, 1]
    births = rising([f"25/03/{year}" for year in range(50, 90)])
    assert "--first-year" in learn(births)
    assert "x > 1969" in learn(births, "--first-year", "1930").replace("<=", ">")
    assert decide(table(["01/02/55"])) == ["low"]


@pytest.mark.parametrize("word", ["N/A", "?", "NA", "null", " Owner"])
@pytest.mark.parametrize("markers", ["", ' missing {"N/A"}'])
def test_the_command_and_the_library_agree_on_markers(decide, word, markers):
    rules = f'input x: category {{"owner", "rent"}}{markers}\nif x != "owner" then "review"\ndefault "accept"'
    with warnings.catch_warnings(action="ignore"):
        assert decide(table([word]), rules=rules) == [parse(rules).decide({"x": word}).outcome]


def test_the_command_and_fit_infer_alike(learn):
    frame = pd.DataFrame({"x": ["Yes", "yes", "YES", "Yes", "No", "no ", "No", "?"] * 5, "y": list("aaaabbbb") * 5})
    learn(frame.to_csv(index=False))
    with warnings.catch_warnings(action="ignore"):
        model = RuleClassifier().fit(frame[["x"]], frame["y"])
        apart = RuleClassifier(types={"x": "case-sensitive"}).fit(frame[["x"]], frame["y"])
    (item,) = model.ruleset_.model.schema.inputs
    assert (item.categories, item.missing_markers) == (("No", "Yes"), ("?",))
    assert load("r.rules").model.schema.inputs == (item,)
    assert model.predict(pd.DataFrame({"x": ["NO", "yEs"]})).tolist() == ["b", "a"]
    assert len(apart.ruleset_.model.schema.inputs[0].categories) == 5


def test_codes(learn, capsys):
    assert '{"2.1", "2.10"}' in learn(table(["2.1", "2.10"] * 9, ["a", "b"] * 9), "--type", "x=category")
    assert "input x: category\n" in learn(rising([f"{'AB ' * (n % 5 == 0)}{700 + n}" for n in range(40)]))
    padded = saved(rising([f"{n // 2:04}" for n in range(40)]))
    assert main(["learn", padded, "-t", "y", "--no-validate"]) == 0
    assert "--type 'x=number'" in capsys.readouterr().err


def test_a_class_that_looks_like_a_marker(learn):
    data = table(range(40), ["EU"] * 20 + ["NA"] * 20)
    assert "row 22: The target 'NA' can be a class" in learn(data)
    assert 'target y: "EU", "NA"' in learn(data, "--missing", "y=")
    assert "from 20 rows" in learn(data, "--missing", "y=NA")


def test_rows_that_are_no_records(learn, decide):
    rules = 'if kind = "u" then 1\ndefault 0'
    assert "row 2: This looks like a row of units" in decide("kind,mass\n,kg\nu,1\nv,2\n", rules=rules)
    assert decide("kind,mass\n,kg\nu,1\nv,2\n", "--header-row", "1") == [0, 1, 0]
    assert decide("kind,mass\nu,1\nv,2\nTotal,3\n") == [1, 0]
    assert decide("kind,mass\nu,5\nTotal Wine,7\nTotal Oil,\n") == [1, 0, 0]
    assert decide("kind,mass\nu,5\nTotal Wine,7\n") == [1, 0]
    assert decide("kind,mass\nu,5\nv,2\ntotal,3\n") == [1, 0, 0]
    assert decide('kind  mass\n   u     1\n"v  w"  2\n') == [1, 0]
    assert decide('"kind","mass"\n"Ann","u",1\n"Bob","v",2\n') == [1, 0]
    assert "Row 3 has 1 cell" in decide("kind,mass\nu,1\nv\n")
    headless = "".join(f"{n},{'uv'[n % 2]},{'ab'[n % 2]}\n" for n in range(5, 25))
    assert "--header-row 0" in learn(headless)
    assert decide(headless, "--header-row", "0", rules="if column_1 > 5 then 1\ndefault 0") == [0] + [1] * 19
    assert "2020" in learn("2019,2020,y\n" + "".join(f"{n},{n % 3},{'ab'[n > 9]}\n" for n in range(20)))


def test_another_column_confirms_three_decimals(learn):
    rows = [f"0.5;{50 + n}.{125 if n else 5};{'ab'[n > 19]}\n" for n in range(40)]
    assert 'written "decimal point"' in learn("rate;x;y\n" + "".join(rows))


def test_a_code_keeps_the_zeros_that_a_sheet_shows(run):
    Path("r.rules").write_text("if x > 2000 then 1\ndefault 0")
    run("predict", "r.rules", str(sheet([[501], [94105]], "00000")), "-o", "out.xlsx")
    assert list(openpyxl.load_workbook("out.xlsx").active.values)[1][::2] == ("00501", 0, None)


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_a_sheets_percentages_stay_numbers(run, suffix):
    Path("r.rules").write_text("if x > 0.1 then 1\ndefault 0")
    run("predict", "r.rules", str(sheet([[0.07], [1]], "0%")), "-o", f"out.{suffix}")
    written = (pd.read_excel if suffix == "xlsx" else pd.read_parquet)(f"out.{suffix}")
    assert (written["x"].tolist(), written["outcome"].tolist()) == ([0.07, 1], [0, 1])


@pytest.mark.parametrize("block", [1, 9, 20, 1000])
def test_totals_are_skipped_at_any_block_size(decide, monkeypatch, block):
    monkeypatch.setattr(quoting, "BLOCK_CHARACTERS", block)
    data = "kind,mass\n" + "u,2\n" * 7 + "Total,14\n\nPrinted on Monday\n"
    assert decide(data, rules="if mass > 5 then 1\ndefault 0") == [0] * 7


@pytest.mark.parametrize("number_format", ['0.00"%"', r"0.00\%", '0.0" %"'])
def test_a_percent_sign_that_a_format_only_adds_is_a_unit(run, learn, decide, number_format):
    assert 'written "unit %"' in learn(sheet([[n, "ab"[n > 19]] for n in range(40)], number_format))
    book = sheet([[7], [12.615]], number_format)
    assert "holds 12 for 12%" in decide(book, rules="if x > 0.125 then 1\ndefault 0")
    assert decide(book, rules='input x: number written "percent"\nif x > 0.125 then 1\ndefault 0') == [0, 1]
    run("predict", "r.rules", str(book), "-o", "out.xlsx")
    assert openpyxl.load_workbook("out.xlsx").active["A3"].value == 12.615
    assert decide(Path("out.xlsx")) == [0, 1]
    assert decide(book, rules="if x > 12.5 then 1\ndefault 0") == [0, 1]


@pytest.mark.parametrize(
    ("rules", "refused"),
    [
        ("let a = x - 5\nif a > 7.5 then 1", True),
        ("let base = 12\nlet a = abs(base - x)\nlet b = a * 2\nif b > 1 then 1", True),
        ("if x > 0 then 2000 * x / 100", True),
        ("let a = x - 0.05\nif a > 0.075 then 1", False),
        ("let a = 1 + x\nif a > 1.125 then 1", False),
        ("let a = round(x * 100, 1)\nif a > 12.5 then 1", False),
    ],
)
def test_a_percentage_is_checked_through_calculations(decide, rules, refused):
    outcomes = decide(table(["7%", "13%"]), rules=rules + "\ndefault 0")
    assert "--unit" in outcomes if refused else outcomes == [0, 1]


@pytest.mark.parametrize("scale", [1, 0.01])
def test_a_small_limit_does_not_hide_the_scale_that_was_learned(learn, decide, scale):
    learn(rising([scale * x for x in (*(n / 25 for n in range(20)), *(0.9 + 5 * n for n in range(20)))]))
    outcomes = decide(table(["0.5%", "40%"]))
    assert "--unit" in outcomes if scale == 1 else outcomes == ["low", "high"]


def test_a_target_above_a_hundred_percent_is_measured(run, learn):
    learn(table(list(range(60)), [f"{100 + n}.5%" for n in range(60)]))
    assert run("eval", "r.rules", "in.csv").startswith(("R² 1.0", "R² 0.99"))


@pytest.mark.parametrize(
    "layout",
    ["{} 525,30 kr", "kr {}\u00a0525,30", "RM{},525.30", "({}.56) USD", "{}.56 CR", "${}K", "¥{},000-", "({})"],
)
def test_amounts_with_letters_are_no_categories_or_classes(learn, layout):
    cells = [layout.format(n) for n in range(1, 21)] * 3
    assert learn(rising(cells)).startswith("error")
    if layout != "({})":
        with pytest.raises(TreeRulesError, match="amounts written as text"):
            RuleClassifier().fit(pd.DataFrame({"x": cells}), [0, 1] * 30)
    assert learn(table(list(range(60)), cells)).startswith("error")
    assert not learn(rising(cells), "--type", "x=category").startswith("error")


@pytest.mark.parametrize("layout", ["E{}.65", "v1.{}0", "Mon {}.00", "Art. {}.01"])
def test_codes_with_two_decimals_stay_categories(learn, layout):
    assert "input x: category" in learn(rising([layout.format(n) for n in range(1, 21) for _ in range(9)]))


def test_a_gap_or_a_stated_scale_leaves_right_values_alone(decide):
    inputs = 'input x: number written "percent"\ninput y: number written "percent"\n'
    assert decide("x,y\n0.95,0.91\n", rules=inputs + "let gap = x - y\nif gap > 0.02 then 1\ndefault 0") == [1]
    assert decide(table([0.25]), rules='input x: number written "unit %"\ndefault 400 * x / 100') == [1]


def test_tiers_can_be_classes(learn, decide):
    learn(table(list(range(40)), ["5%"] * 20 + ["12.5%"] * 20), "--type", "y=category")
    assert decide(table([1, 39])) == ["5%", "12.5%"]


def test_keys_that_differ_in_case_are_refused(decide):
    assert "'x' and others 'X'" in decide('{"x": 1}\n{"X": 1}\n', "--data-format", "jsonl", rules="default 0")


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_nested_fields_are_read_by_path_and_written_unchanged(run, learn, suffix):
    records = [{"shop": {"till": {"sum": n}, "tags": ["t"]}, "y": "ab"[n > 19]} for n in range(40)]
    records[0]["shop"] = None
    path = Path(f"in.{suffix}")
    path.write_text("\n".join(map(json.dumps, records)))
    if suffix == "parquet":
        pyarrow.parquet.write_table(pa.Table.from_pylist(records), path)
    assert "if shop.till.sum " in learn(path).replace("`", "")
    written = json.loads(run("predict", "r.rules", str(path), "--json"))
    assert [list(row.items())[:3] for row in written[1:]] == [[*r.items(), ("outcome", r["y"])] for r in records[1:]]
    frame = pd.DataFrame(records)
    with warnings.catch_warnings(action="ignore"):
        assert "shop.till.sum" in RuleClassifier().fit(frame[["shop"]], frame["y"]).ruleset_.to_text()


@pytest.mark.parametrize("layout", ["%H:%M", "%I:%M %p", "%H:%M:%S", "sheet"])
def test_times_of_day_get_one_cut(learn, decide, layout):
    rows = [[time(8 + n // 4, n % 4 * 15), "low" if n <= 20 else "high"] for n in range(40)]
    data = (
        sheet(rows, "hh:mm") if layout == "sheet" else table([f"{t:{layout}}" for t, _ in rows], [y for _, y in rows])
    )
    assert "x > 13:00 " in learn(data).replace("<=", ">")
    assert decide(table(["9:05", "1:01 pm", ""]))[:2] == ["low", "high"]


@pytest.mark.parametrize("form", ["python", "pandas", "hours", "sheet"])
def test_durations_are_seconds(learn, decide, form):
    spans = [timedelta(hours=2 * n) for n in range(40)]
    texts = {"python": map(str, spans), "pandas": map(str, map(pd.Timedelta, spans))}
    texts["hours"] = (f"{2 * n}:00:00" for n in range(40))
    rows = [[span, "low" if n < 20 else "high"] for n, span in enumerate(spans)]
    assert "x > 140000 " in learn(sheet(rows, "[h]:mm:ss") if form == "sheet" else rising([*texts[form]])).replace(
        "<=", ">"
    )
    assert decide(table(["01:30:00", "2 days, 0:00:00", "150000"])) == ["low", "high", "high"]


def test_text_inputs_keep_their_spelling(decide):
    assert decide(table(["0042", "42", "NA"]), rules='input x: text\nif x starts with "00" then 1\ndefault 0') == [
        1,
        0,
        0,
    ]


@pytest.mark.parametrize("suffix", ["csv", "json", "xlsx"])
def test_nanoseconds_pass_through(run, suffix):
    kinds = {
        "at": pa.time64("ns"),
        "when": pa.timestamp("ns"),
        "zoned": pa.timestamp("ns", "UTC"),
        "span": pa.duration("ns"),
    }
    columns = {name: pa.array([1_000_000_001], kind) for name, kind in kinds.items()}
    columns |= {f"{name}s": pa.array([[1_000_000_001]], pa.list_(kind)) for name, kind in kinds.items()}
    pyarrow.parquet.write_table(pa.table({"x": [1], **columns}), "in.parquet")
    Path("r.rules").write_text("if x > 0 then 1\ndefault 0")
    assert run("predict", "r.rules", "in.parquet", "-o", f"out.{suffix}") == ""
    read = {"csv": pd.read_csv, "xlsx": pd.read_excel}
    written = read.get(suffix, lambda path: pd.read_json(path, dtype=False))(f"out.{suffix}")
    assert written["outcome"].tolist() == [1]
    assert written["at"][0] == "00:00:01.000000001"


@pytest.mark.parametrize(("word", "encoding"), [("España", "cp1252"), ("Gdańsk", "cp1250"), ("Amérique", "cp850")])
@pytest.mark.parametrize("suffix", ["json", "xlsx", "parquet"])
def test_text_that_no_rule_reads_is_never_misspelt(run, word, encoding, suffix):
    Path("r.rules").write_text("if x > 1 then 1\ndefault 0")
    command = "predict", "r.rules", saved(table([1, 2], [word, "Italia"]).encode(encoding)), "-o", f"out.{suffix}"
    assert "--encoding" in run(*command)
    run(*command, "--encoding", encoding)
    assert read_table(f"out.{suffix}", target="y").y[0] == word


@pytest.mark.parametrize("outcome", ["señal", "да"])
def test_new_text_is_never_misspelt_in_a_guessed_code_page(run, outcome):
    Path("r.rules").write_text(f'default "{outcome}"', encoding="utf-8")
    assert "--encoding" in run("predict", "r.rules", saved(table([1], ["España"]).encode("cp1252")), "-o", "out.csv")


def test_a_unit_that_changes_is_refused(learn, decide, monkeypatch):
    assert 'written "unit $"' in learn(rising([f"${n}" for n in range(40)]))
    assert decide(table(["$3", "($30.00)", "35", "$ -"])) == ["low", "low", "high", "low"]
    for other in ("35 €", "£35"):
        assert "written in '$'" in decide(table([other]))
    assert "row 3" in decide(table(["$35", "35 €"]))
    learn(rising([f"{n} kg" for n in range(40)]), "--unit", "kg")
    assert "'35 lb' is in 'lb', but the rules were written in 'kg'" in decide(table(["35 lb"]), "--unit", "lb")
    rules = 'input x: number written "unit $; unit USD"\nif x > 9 then 1\ndefault 0'
    assert decide(table(["$3", "USD 30"]), rules=rules) == [0, 1]
    monkeypatch.setattr(quoting, "BLOCK_CHARACTERS", 1)
    assert "earlier rows" in decide(table(["$3", "4", "5 €"]), rules="if x > 9 then 1\ndefault 0")


@pytest.mark.parametrize("cells", [["5%", "10%"], ["$5", "$10"], ["0,5", "1,5"]])
def test_fit_never_takes_for_categories_what_the_command_takes_for_numbers(learn, cells):
    frame = pd.DataFrame({"x": cells * 10, "y": ["a", "b"] * 10})
    assert "input x: number" in learn(frame.to_csv(index=False))
    with pytest.raises(TreeRulesError, match="amounts written as text"):
        RuleClassifier().fit(frame[["x"]], frame["y"])


def test_an_accent_that_cannot_be_one_of_the_rules_needs_no_encoding(run):
    Path("r.rules").write_text('input x: category {"Köln", "Straße"}\nif x = "Köln" then 1\ndefault 0', "utf-8")
    run("predict", "r.rules", saved(table(["Köln", "España"]).encode("cp1252")), "-o", "out.csv")
    assert pd.read_csv("out.csv", encoding="cp1252")["outcome"].tolist() == [1, 0]
    Path("r.rules").write_text('if x = "Straße" then 1\ndefault 0', "utf-8")
    assert "--encoding" in run("predict", "r.rules", saved(table(["Straße"]).encode("cp850")), "-o", "out.csv")


def test_an_unknown_category_that_looks_like_a_marker_says_how_to_make_it_one():
    rules = parse('input x: category {"a"}\nif x != "a" then 1\ndefault 0')
    with pytest.warns(UserWarning, match='add `missing {"NA"}`'):
        rules.predict(pd.DataFrame({"x": ["NA"]}))


@pytest.mark.parametrize("row", ["-,-", "---,-----", "[-],\u2013"])
def test_a_first_row_of_dashes_is_no_record(decide, row):
    rules = 'if x = "a" then "yes"\ndefault "no"'
    assert "row 2: This row has only dashes" in decide(f"x,y\n{row}\na,1\nb,2\n", rules=rules)
    assert decide(f"x,y\n{row}\na,1\nb,2\n", "--header-row", "1") == ["no", "yes", "no"]
    assert decide("x,y\na,-\na,1\nb,2\n") == ["yes", "yes", "no"]


@pytest.mark.parametrize(
    ("number_format", "sign"),
    [
        ('_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$"),
        ("[$£-809]#,##0.00", "£"),
        ("#,##0.00\\ [$USD]", "USD"),
        ('#,##0\\ "kr"', "kr"),
    ],
)
def test_a_currency_format_counts_as_a_typed_sign(learn, decide, number_format, sign):
    rows = [[1.25, "low"], [1.5, "low"], [2.125, "high"], [2.5, "high"]] * 5
    labels = [label for _, label in rows]
    learn(sheet(rows, "#,##0.00\\ [$€-407]"))
    assert 'written "unit €"' in Path("r.rules").read_text("utf-8")
    for alike in ('0.00\\ "€"', "General", "[$-409]0.00", "#,##0.00\\ _$"):
        assert decide(sheet(rows, alike)) == labels
    refusal = f"row 2: In column 'x', the number is formatted as '{sign}', but the rules were written in '€'"
    assert refusal in decide(sheet(rows, number_format))
    book = openpyxl.load_workbook("in.xlsx")
    book.active["A5"].number_format = "[$€-407]0"
    book.save("in.xlsx")
    mixed, refusal = (
        Path("in.xlsx"),
        f"row 5: In column 'x', the number is formatted as '€', but other rows are in '{sign}'",
    )
    assert refusal in learn(mixed)
    assert refusal in decide(mixed, rules='if x > 2 then "high"\ndefault "low"')
    assert decide(mixed, "--unit", "€") == labels


def test_a_built_in_currency_format_is_not_taken_for_a_named_one(learn, decide):
    rows = [[1.25, "low"], [2.5, "high"]] * 10
    learn(sheet(rows, "0.00\\ [$€-407]"))
    local = sheet(rows, openpyxl.styles.numbers.BUILTIN_FORMATS[7])
    assert decide(local) == ["low", "high"] * 10  # alone, it says no more than bare numbers
    book = openpyxl.load_workbook(local)
    book.active["A5"].number_format = "[$€-407]0"
    book.save(local)
    assert "row 2: In column 'x', the number is formatted as 'local currency', but the rules" in decide(local)
    assert "formatted as '€', but other rows are in 'local currency'" in learn(local)
    assert not learn(local, "--unit", "€").startswith("error")
    assert decide(local) == ["low", "high"] * 10


def rewritten(path, change):
    with ZipFile(path) as old:
        parts = {name: old.read(name) for name in old.namelist()}
    with ZipFile(path, "w") as new:
        for name, content in parts.items():
            new.writestr(name, change(content))
    return path


def prefixed(part):
    if b"<sheetData>" not in part:
        return part
    return re.sub(rb"(</?)(?=\w)", rb"\1x:", part).replace(b"xmlns=", b"xmlns:x=")


def strict(part):
    old = b"http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    return part.replace(old, b"http://purl.oclc.org/ooxml/officeDocument/relationships")


def reordered(part):
    return re.sub(rb'<c( r="\w+")( s="\d+")', rb"<c\2\1", part)


def without_addresses(part):
    return re.sub(rb' r="\w+"', b"", part)


def single_quoted(part):
    return part.replace(b'"', b"'") if b"<sheetData>" in part else part


@pytest.mark.parametrize("change", [prefixed, strict, reordered, without_addresses, single_quoted])
def test_formats_are_seen_however_the_xml_is_written(decide, change):
    book = rewritten(sheet([[0.12, "low"], [0.6, "high"]], "0%"), change)
    assert decide(book, rules='input x: number written "unit %"\nif x > 50 then 1\ndefault 0') == [0, 1]


def indented(part):
    return re.sub(rb"<f>.*?</f>", rb"\n  \g<0>\n", part)


@pytest.mark.parametrize("change", [bytes, without_addresses, indented])
def test_a_formula_without_a_result_is_refused_though_the_book_does_not_ask_to_be_calculated(decide, change):
    book = sheet([[1, "low"], ["=A2+5", "high"]], "General")
    rewritten(book, lambda part: change(re.sub(rb' fullCalcOnLoad="1"|<v ?/>|<v></v>', b"", part)))
    assert "'=A2+5' is a formula that was never calculated" in decide(book, rules="if x > 2 then 1\ndefault 0")


def test_a_result_of_zero_counts_in_a_book_that_declines_to_be_calculated(decide):
    book = sheet([[1, "high"], ["=A2-1", "low"]], "General")
    rewritten(book, lambda part: re.sub(rb"<v ?/>|<v></v>", b"<v>0</v>", part).replace(b'Load="1"', b'Load="0"'))
    assert decide(book, rules="if x = 0 then 1\ndefault 0") == [0, 1]


def test_the_workbench_reads_a_workbook_as_the_commands_do(run):
    Path("r.rules").write_text('input x: number written "unit €"\nif x > 2 then "high"\ndefault "low"', "utf-8")
    book = sheet([[1, "low"], [3, "high"]], "[$£-809]0")
    with pytest.raises(TreeRulesError, match="formatted as '£'"):
        Workbench(Path("r.rules"), book, ReadOptions(), "y", lambda classes: None)


@pytest.mark.parametrize(("word", "encoding"), [("Jõgeva", "cp850"), ("Toruń", "cp852"), ("Gdańsk", "mac-latin2")])
def test_an_older_page_is_not_taken_for_a_baltic_one(learn, word, encoding):
    data = table([word, "Bonn", "Paris"] * 8, ["a", "b", "b"] * 8).encode(encoding)
    assert "the encoding matters" in learn(data)
