"""The report and the workbench on a policy that uses all of format 2."""

from pathlib import Path

import pytest

from treerules import parse
from treerules.cli import main
from treerules.data.files.options import ReadOptions
from treerules.web.workbench.actions import Workbench

POLICY = """\
ruleset "orders" format 2 version "1"
target status: "decline" means "fraud", "review" means "fraud", "approve" means "fine"
purpose weighted by w
input amount: number between 0 and 1000000
input limit: number
input customer.country: category
input ship: category
input email: text
input opened: date
input day: date
input at: time
let blocked = {"KP", "IR"}
let age = days_between(opened, day)
score risk starts at -1
add 14 to risk if age < 30 because "New account"
add 9 to risk if customer.country != ship
rule listed pinned: if customer.country in blocked or email ends with "@example.org" then "decline" with {cap: 0}
rule over: if amount > limit and at > 18:00 then "review" with {cap: min(amount, limit / 2)}
rule risky: if risk >= 17 then "review" with {cap: 0}
default "approve" with {cap: round(amount, 2)}
"""
ROWS = """\
amount,limit,customer.country,ship,email,opened,day,at,w,status
10,50,KP,KP,a@b.org,2020-01-01,2024-01-01,10:00,1,fraud
90,50,DE,DE,a@b.org,2020-01-01,2024-01-01,19:30,3,fraud
20,50,DE,FR,a@b.org,2023-12-30,2024-01-01,,1,fine
30,50,DE,DE,,2020-01-01,2024-01-01,20:00,0,fine
40,50,DE,DE,c@b.org,2020-01-01,2024-01-01,08:00,3,fine
"""


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.rules").write_text(POLICY)
    Path("b.rules").write_text(POLICY.replace("limit / 2", "limit / 4").replace(">= 17", ">= 30"))
    Path("a.csv").write_text(ROWS)


def test_the_report_judges_a_policy_on_its_labels_and_weights():
    assert main(["report", "b.rules", "a.csv", "--against", "a.rules", "--rows", "3", "-o", "a.html"]) == 0
    assert "87.5%" in Path("a.html").read_text("utf-8")


def test_the_workbench_shows_every_panel_and_keeps_the_weights():
    bench = Workbench(Path("a.rules"), Path("a.csv"), ReadOptions(), None, lambda classes: None)
    version, edited = bench.file()["version"], Path("b.rules").read_text()
    views = [{"name": "rules"}, {"name": "changed"}, *({"name": "record", "row": row} for row in range(5))]
    views += [{"name": "rule", "line": name} for name in ("listed", "over", "risky", "default")]
    for view in views:
        assert "100.0%" in bench.figures(edited, version, {"back": {"name": "rules"}, **view})["figures"]["summary"]
    assert any("risky" in problem["message"] for problem in bench.findings(edited)["problems"])
    assert parse(bench.measure(POLICY)["text"]).rules[1].counts.weights == (("fraud", 3),)


def test_a_report_does_not_set_numbers_against_classes(capsys):
    Path("b.rules").write_text("target limit\ninput amount: number\ndefault amount * 2")
    assert main(["report", "b.rules", "a.csv", "--against", "a.rules", "-o", "a.html"]) == 2
    assert "the other gives classes" in capsys.readouterr().err
