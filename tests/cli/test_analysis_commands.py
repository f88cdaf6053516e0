"""check, diff, explain and prune as commands."""

import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import pytest

from treerules import load
from treerules.cli import main

RULES = """target y: "bad", "good"
input x: number
input code: category {"007", "NA"}
rule high: if x > 50 and code = "007" then "bad"
default "good"
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("a.rules").write_text(RULES)
    Path("b.rules").write_text(RULES.replace("50", "45"))
    rows = (f"{x:03},{x},{'007' if x % 2 else 'NA'},{'bad' if x > 50 else 'good'}\n" for x in range(100))
    Path("data.csv").write_text("id,x,code,y\n" + "".join(rows))
    return lambda *arguments: (main(list(arguments)), *capsys.readouterr())


def test_check_fails_only_for_findings_that_matter(run):
    assert run("check", "a.rules", "data.csv")[:2] == (0, "No findings.\n")
    Path("unused.rules").write_text(RULES.replace("input x", "input z: number\ninput x"))
    assert run("check", "unused.rules")[0] == 0
    assert run("check", "unused.rules", "--fail-on", "info")[0] == 1
    Path("dead.rules").write_text(RULES.replace("default", 'if x > 60 and code = "007" then "good"\ndefault'))
    code, out, _ = run("check", "dead.rules")
    assert (code, out.split(" Rule")[0]) == (1, "dead.rules:5:1: error:")
    (finding,) = json.loads(run("check", "dead.rules", "--json")[1])["findings"]
    assert (finding["kind"], finding["line"], finding["column"], finding["related"]) == ("shadowed", 5, 1, ["high"])
    assert run("check", "absent.rules")[0] == 2


def test_diff_gives_a_record_that_explain_takes(run):
    assert run("diff", "a.rules", "a.rules")[0] == 0
    code, out, _ = run("diff", "a.rules", "b.rules", "--json")
    record = json.dumps(json.loads(out)["witness"]["record"])
    outcomes = [json.loads(run("explain", name, record, "--json")[1])["outcome"] for name in ("a.rules", "b.rules")]
    assert (code, outcomes) == (1, ["good", "bad"])


def test_diff_writes_the_changed_rows_as_they_were(run):
    code, out, _ = run("diff", "a.rules", "b.rules", "data.csv", "-o", "changed.csv", "--cost", "good:bad=3")
    assert code == 1
    assert "changes on 2 of 100 rows" in out
    assert "Cost 24 -> 30 (+6)" in out
    assert list(csv.reader(Path("changed.csv").read_text().splitlines())) == [
        ["id", "x", "code", "y", "old_outcome", "old_rule", "new_outcome", "new_rule"],
        ["047", "47", "007", "good", "good", "default", "bad", "high"],
        ["049", "49", "007", "good", "good", "default", "bad", "high"],
    ]
    assert "--force" in run("diff", "a.rules", "b.rules", "data.csv", "-o", "changed.csv")[2]
    assert run("diff", "a.rules", "a.rules", "data.csv", "-o", "none.csv")[0] == 0
    assert len(Path("none.csv").read_text().splitlines()) == 1
    assert "needs DATA" in run("diff", "a.rules", "b.rules", "-o", "other.csv")[2]


def test_explain_reads_text_a_file_or_standard_input(run, monkeypatch):
    record = '{"x": 60, "code": "007"}'
    expected = run("explain", "a.rules", record)
    assert expected[1].startswith('"bad" by rule high\n')
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        Path("record.json").write_text(record, encoding=encoding)
        assert run("explain", "a.rules", "record.json") == expected
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(record.encode())))
    assert run("explain", "a.rules", "-") == expected
    assert "code is missing" in run("explain", "a.rules", '{"x": 60}', "--partial")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (['{"x": 60}'], "lacks 'code'"),
        (['{"x": 60, "cdoe": "007"}', "--partial"], "Did you mean 'code'?"),
        (['{"x": 1, "x": 2}'], "more than once"),
        (['{"x": "many", "code": null}'], "needs a number"),
        (["{x: 60}"], "double quotes"),
        (["[1, 2]"], "one JSON object"),
        (["[" * 100_000], "not valid JSON"),
        (["data.csv"], "not valid JSON"),
        (["x=60"], "neither JSON nor a file"),
    ],
)
def test_explain_names_what_is_wrong_with_a_record(run, arguments, message):
    code, _, err = run("explain", "a.rules", *arguments)
    assert code == 2
    assert message in err


def test_prune_prints_or_saves_the_rules_and_reports_its_edits(run):
    code, out, err = run("prune", "a.rules", "data.csv")
    assert code == 0
    assert 'rule high: if x > 50 then "bad" counts {"bad": 49}' in out
    assert "Accuracy 76.0% -> 100.0%" in err
    result = json.loads(run("prune", "a.rules", "data.csv", "-o", "new.rules", "--json")[1])
    assert result["text"] == out == Path("new.rules").read_text()
    assert (result["old"]["conditions"], result["new"]["conditions"]) == (2, 1)
    assert run("prune", "a.rules", "data.csv", "-o", "a.rules")[0] == 2
    assert run("prune", "a.rules", "data.csv", "--rank-only", "-o", "a.rules", "--force")[0] == 0
    assert load("a.rules").n_conditions == 2


def test_without_data_no_numpy_is_imported(run):
    script = """if True:
        import sys
        from treerules.cli import main
        main(["check", "a.rules", "--overlaps"])
        main(["diff", "a.rules", "b.rules"])
        main(["explain", "a.rules", '{"x": 1, "code": null}'])
        sys.exit(", ".join({"numpy", "pandas", "numba", "sklearn"} & set(sys.modules)) or 0)
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_check_takes_the_many_files_that_a_hook_passes(run):
    Path("dead.rules").write_text("if x > 1 and x < 0 then 1\ndefault 0")
    Path("broken.rules").write_text("if x >")
    assert run("check", "a.rules", "b.rules")[:2] == (0, "No findings.\n")
    assert run("check", "a.rules", "b.rules", "data.csv")[0] == 0
    code, out, _ = run("check", "a.rules", "dead.rules", "--json")
    assert (code, [finding["file"] for finding in json.loads(out)["findings"]]) == (1, ["dead.rules"])
    code, out, err = run("check", "broken.rules", "dead.rules")
    assert (code, "broken.rules:1:" in err, "dead.rules:1:1: error" in out) == (2, True, True)
    assert run("check", "broken.rules")[:2] == (2, "")
