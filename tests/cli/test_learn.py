import json
import subprocess
import sys
import warnings
from pathlib import Path

import pandas as pd
import pytest

from treerules import RuleClassifier, load, parse, relearn
from treerules.cli import main
from treerules.model.conditions import count_conditions

EXAMPLES = Path(__file__).parents[2] / "examples"
LOANS = EXAMPLES / "loans.csv"


@pytest.fixture
def learn(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pd.read_csv(LOANS).iloc[::5].to_csv("small.csv", index=False)

    def learn(*options, data="small.csv", code=0):
        if "\n" in str(data):
            Path("table.csv").write_text(data)
            data = "table.csv"
        assert main(["learn", str(data), "--target", "status", *options]) == code
        return capsys.readouterr()

    return learn


def test_the_sample_is_what_its_script_writes():
    written = subprocess.run([sys.executable, EXAMPLES / "make_loans.py"], capture_output=True, text=True, check=True)
    assert written.stdout == LOANS.read_text()


def test_learns_what_the_estimator_learns_and_reports_held_out_accuracy(learn):
    result = json.loads(learn("-o", "out.rules", "--json", data=LOANS).out)
    frame = pd.read_csv(LOANS)
    expected = RuleClassifier().fit(frame.drop(columns="status"), frame["status"]).ruleset_
    assert result["rules"] == Path("out.rules").read_text()
    assert load("out.rules").model.deciders == expected.model.deciders
    assert result["validation"]["majority_accuracy"] == pytest.approx((frame["status"] == "good").mean())
    assert 0.9 < result["validation"]["accuracy"] < 0.96  # chance overturns about one outcome in twenty


def test_the_whole_output_is_a_rule_file(learn):
    printed = learn("-o", "out.rules").out
    assert parse(printed) == load("out.rules")
    assert "# Held-out accuracy" in printed
    assert "# Always guessing the majority" in printed


def test_never_replaces_a_file_without_force(learn):
    Path("out.rules").write_text("mine")
    assert "--force" in learn("-o", "out.rules", code=2).err
    assert Path("out.rules").read_text() == "mine"
    learn("-o", "out.rules", "--force", "--no-validate")
    assert load("out.rules").rules
    assert "would be lost" in learn("-o", "small.csv", "--force", code=2).err


def test_limits(learn):
    limits = "--max-rules", "3", "--max-conditions", "2", "--min-support", "10", "--default-class", "GOOD"
    rules = parse(learn(*limits, "--ignore", "age", "--type", "grade=A<B<C<D<E", "--no-validate").out)
    assert 1 <= len(rules.rules) <= 3
    assert all(count_conditions(rule.condition) <= 2 and rule.counts.total >= 10 for rule in rules.rules)
    assert rules.default.outcome == "good"
    assert "age" not in rules.model.schema.by_name
    assert rules.model.schema.by_name["grade"].type == "ordered"


@pytest.mark.parametrize(
    "remedy", [["--class-weight", "balanced"], ["--class-weight", "1=20"], ["--cost", "1:0=20"], ["--weight", "w"]]
)
def test_a_class_without_a_rule_is_named_with_its_remedy(learn, remedy):
    labels = [int(n % 10 == 0 and n % 30 == 0) for n in range(600)]
    data = "x,w,status\n" + "".join(f"{n % 10},{1 + 19 * label},{label}\n" for n, label in enumerate(labels))
    assert "No rule gives 1. Try --flag-rate 10%" in learn("--ignore", "w", "--no-validate", data=data).err
    printed = learn("--ignore", "w", "--no-validate", *remedy, data=data)
    assert [parse(printed.out).decide({"x": x}).outcome for x in (0, 5)] == [1, 0]
    assert not printed.err


def test_monotone_says_which_class_it_raises(learn):
    printed = learn("--monotone", "debt_ratio=increasing", "--default-class", "good", "--no-validate")
    assert "increasing means more likely 'bad'" in printed.err
    frame, rules = pd.read_csv("small.csv"), parse(printed.out)
    low, high = (rules.predict(frame.assign(debt_ratio=ratio)) == "bad" for ratio in (0.2, 0.6))
    assert (high >= low).all()
    assert high.sum() > low.sum()


def test_frontier_saves_the_point_picked(learn):
    result = json.loads(learn("--frontier", "--max-rules", "3", "--pick", "2", "-o", "out.rules", "--json").out)
    assert [point["n_rules"] for point in result["frontier"]["points"]] == [1, 2, 3]
    assert result["validation"] == result["frontier"]["points"][1]["validation"]
    assert load("out.rules") == parse(learn("--max-rules", "2").out)


def test_keep(learn):
    printed = learn("--keep", str(EXAMPLES / "loans.rules"))
    assert "Kept 1 pinned rule and replaced 3 other rules." in printed.err
    assert "# Policy: a person looks at every very young applicant.\nrule young pinned:" in printed.out
    assert parse(printed.out).model.schema.by_name["grade"].type == "ordered"


@pytest.mark.parametrize(
    "data", ["x,status\n1,a\n", "x,y,status\n" + "1,,a\n1,,b\n" * 10, "x,status\n" + "1,a\n2,a\n" * 9]
)
def test_degenerate_tables_give_a_ruleset(learn, data):
    assert parse(learn(data=data).out).default.outcome == "a"


def test_notes(learn):
    rows = "".join(f"N{n},{n},{n % 2},{'ab'[n % 2]}\n" for n in range(60))
    notes = learn("--no-validate", data="name,id,leak,status\n" + rows + "N60,60,0,\n").err
    assert "Left out 1 row with a blank target" in notes
    assert "'name' is left out" in notes
    assert "'id' is left out" in notes
    assert "'leak' all but gives away" in notes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--max-rules", "-1"], "--max-rules must be"),
        (["--method", "c4.5"], "Did you mean 'c45'"),
        (["--cost", "bda:good=5"], "--cost names 'bda'"),
        (["--cost", "bad=5"], "ACTUAL:PREDICTED=COST"),
        (["--class-weight", "bad=lots"], "needs a number"),
        (["--monotone", "home=increasing"], "--monotone names 'home'"),
        (["--type", "age=numbr"], "Did you mean 'number'"),
        (["--ignore", "agee"], "Did you mean 'age'"),
        (["--weight", "income"], "Weights come from the column 'income'"),
        (["-o", "nowhere/out.rules"], "does not exist"),
    ],
)
def test_mistakes_get_a_message(learn, options, message):
    printed = learn(*options, code=2)
    assert message in printed.err
    assert not printed.out


def test_an_empty_table_is_an_error(learn):
    assert "no rows" in learn(data="x,status\n", code=2).err


def test_holding_out_by_option(learn):
    loans = pd.read_csv("small.csv")
    loans.assign(n=2, branch=loans.index % 7, month=loans.index // 40).to_csv("more.csv", index=False)

    def figures(*options):
        result = json.loads(learn("--json", "--max-rules", "2", *options, data="more.csv").out)
        assert f"input {options[1]}:" not in result["rules"]
        assert parse(result["rules"]).held_out.method == result["validation"]["method"]
        return result["validation"]["rows"], result["validation"]["method"]

    assert figures("--group", "branch") == (400, "5-fold cross-validation, keeping together rows of one 'branch'")
    assert figures("--time", "month")[0] == 80
    assert figures("--count", "n")[0] == 800
    assert figures("--ignore", "n", "--test", "more.csv") == (400, "a test on more.csv")
    assert "which --group names" in learn("--group", "brunch", data="more.csv", code=2).err


def test_the_file_remembers_its_purpose_and_the_report_its_figure(learn):
    pd.read_csv("small.csv").assign(w=lambda loans: 1 + loans.index % 2).to_csv("more.csv", index=False)
    learn("--weight", "w", "--cost", "bad:good=4", "-o", "old.rules", data="more.csv")
    assert parse(learn("--keep", "old.rules", data="more.csv").out) == load("old.rules")
    plain = parse(learn("--keep", "old.rules", "--unweighted", "--cost", "none", data="more.csv").out)
    assert plain == parse(learn().out)
    assert main(["report", "old.rules", "more.csv", "-o", "page.html"]) == 0
    assert f"<h3>Held-out accuracy</h3><b>{load('old.rules').held_out.value:.1%}" in Path("page.html").read_text()


def test_a_test_file_of_amounts_is_read_as_the_training_file_is(learn):
    rows = pd.DataFrame({"size": range(300), "code": ["01", "02", "x3"] * 100})
    rows["status"] = (rows["size"] * 10.5 + 2000 * (rows["code"] == "01")).map("${:,.2f}".format)
    rows.to_csv("more.csv", index=False)
    rows[rows["code"] != "x3"].to_csv("test.csv", index=False)  # by themselves, its codes look like numbers
    validation = json.loads(learn("--json", "--test", "test.csv", data="more.csv").out)["validation"]
    assert validation["rows"] == 200
    assert validation["r2"] > 0.999
    rows.assign(status=rows["status"].str.replace("$", "€")).to_csv("test.csv", index=False)
    assert "is in '€'" in learn("--test", "test.csv", data="more.csv", code=2).err


def test_fixed_amounts_are_relearned_as_a_number_unless_the_file_lists_them_as_classes(learn):
    rows = pd.DataFrame({"size": range(300), "status": [size // 3 * 10 for size in range(300)]})
    rows.to_csv("more.csv", index=False)
    rules = "rule top pinned: if size > 290 then 990\ndefault 500\n"
    for target, computes in (("target status\n", True), ("target status: 500, 990\n", False)):
        Path("old.rules").write_text(target + rules)
        learned = parse(learn("--keep", "old.rules", "--no-validate", data="more.csv").out)
        assert learned.model.computes_outcome is computes
        assert learned.decide({"size": 295}).outcome == 990
        with warnings.catch_warnings(action="ignore"):
            assert relearn(load("old.rules"), rows[["size"]], rows["status"]).model.computes_outcome is computes
