"""Without --rows, no cell reaches the page. Each cell that must not is a canary."""

import re

import pytest

from tests.web.report.making import report
from treerules import parse

RULES = """\
target status
input age: number
input home: category {"owner", "rent"}
input email: text
let months = age * 12
rule young: if months < 360 and home != "owner" then "bad"
rule mail: if email contains "+" then "bad"
default "good"
"""
CANARIES = re.compile("canary|7319", re.IGNORECASE)


def table(label):
    lines = [
        f"{20 + n}.7319,{('rent', 'owner', f'canary-home-{n}')[n % 3]},canary{n}@example.org,canary-{n},{label(n)}"
        for n in range(30)
    ]
    return "\n".join(["Canary export,,,,", "age,home,email,who,status", *lines, "25,rent,canary,canary,", ""])


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "canary").mkdir()
    return tmp_path / "canary"


@pytest.mark.parametrize("options", [(), ("--by", "who"), ("--by", "home"), ("--by", "age"), ("--drift",)])
@pytest.mark.parametrize("old", [RULES.replace("360", "420"), RULES.replace("360", "360.001")])
def test_labels_values_notes_witnesses_groups_and_paths_stay_out(folder, options, old, capsys):
    rules = parse(RULES).measure({"age": [20, 50], "home": ["rent"] * 2, "email": ["a"] * 2}, ["bad", "good"])
    files = {"rules": rules.to_text(), "old": old, "data": table(lambda n: ("good", "bad", "canary-label")[n % 7 % 3])}
    page = report(folder, *options, **files).read_text("utf-8")
    assert CANARIES.findall(page) == []
    assert all(text in page for text in ("(unlisted label 1)", "left out here", "values of home that are not listed"))
    asked = report(folder, *options, "--rows", "9", **files).read_text("utf-8")
    assert all(text in asked for text in ("canary-label", "canary-home", ".7319"))
    assert "may hold rows" in asked


@pytest.mark.parametrize("others", [0, 11])
def test_a_mean_or_quantile_that_is_one_rows_number_stays_out(folder, others):
    rules = parse("target price input size: number input extra: number if extra > 0 then extra * 0 default size * 0")
    rules = rules.measure({"size": [1, 2], "extra": [1, 0]}, [1, 2]).to_text()
    files = {"rules": rules, "data": "size,extra,who,price\n1,27319,a,7319\n" + "1,,b,1\n" * others}
    page = report(folder, "--by", "who", "--drift", **files).read_text("utf-8")
    assert re.findall("7,?319", page) == []
    assert "so it is left out" in page
    asked = report(folder, "--by", "who", "--drift", "--rows", "1", **files).read_text("utf-8")
    assert all(text in asked for text in ("bias -7,319", "27,319"))


@pytest.mark.parametrize("costs", [(), ("--cost", "a:b=1")])
def test_the_weight_of_one_row_stays_out(folder, costs):
    rules = 'target y if x > 8 then "b" if x > 1 then "a" default "b"'
    files = {"rules": rules, "old": rules.replace("8", "9"), "data": "x,w,y\n9,7319,a\n" + "1,20,b\n2,20,a\n" * 9}
    page = report(folder, "--weight", "w", *costs, **files).read_text("utf-8")
    assert re.findall("7,?319", page) == []
    assert "does harm" in page
    assert "7,319" in report(folder, "--weight", "w", *costs, "--rows", "1", **files).read_text("utf-8")


def test_an_unused_column_stays_out_even_with_rows(tmp_path):
    assert "secret" not in report(tmp_path, "--rows", "9").read_text("utf-8")
