import json
import re
from pathlib import Path

import pytest

from treerules import load
from treerules.analysis.evaluate import tally
from treerules.cli import eval as eval_command
from treerules.cli import main

RULES = '\ufeff# Keep me.\r\nrule  young :  IF age<30 then "bad"   # and me\r\ndefault "good"\r\n'
EVAL = ["eval", "a.rules", "a.csv", "--target", "status"]


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.rules").write_bytes(RULES.encode())
    Path("a.csv").write_text("age,w,status\n20,1,bad\n25,1,good\n40,2,good\n50,4,bad\n60,2,good\n70,1,\n")


def test_prints_the_matrix_the_classes_and_the_rules(capsys):
    assert main([*EVAL, "--beta", "2", "--cost", "bad:good=5"]) == 0
    out, err = capsys.readouterr()
    lines = [line.split() for line in out.splitlines()]
    assert "Accuracy 60.0% on 5 rows" in out
    assert "Cost 6 in all" in out
    assert ["good", "1", "2"] in lines
    assert ["class", "rows", "precision", "recall", "F1", "F2"] in lines
    assert ["young", "bad", "2", "2", "1", "50.0%", "9.5%", "to", "90.5%", "1.25", "0", "+4"] in lines
    assert "Left out 1 row with a blank target" in err


def test_json_with_weights(capsys):
    assert main([*EVAL, "--json", "--weight", "w"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["accuracy"], result["rows"], result["confusion"]) == (0.5, 5, [[1, 4], [1, 4]])


def test_a_cost_may_name_a_label_that_no_rule_gives(capsys):
    Path("a.csv").write_text("age,status\n20,bad\n40,fraud\n")
    assert main([*EVAL, "--json", "--cost", "fraud:good=9"]) == 0
    assert json.loads(capsys.readouterr().out)["cost"] == 9


def test_update_writes_statistics_and_nothing_else(capsys):
    assert main([*EVAL, "--update"]) == 0
    updated = Path("a.rules").read_bytes().decode()
    statistics = r'ruleset format 2\r\n\r\n| counts \{.*?\}|\r\n\r\nseen .*\r\nmeasured "\w+"'
    assert re.sub(statistics, "", updated) == RULES
    assert dict(load("a.rules").default.counts.rows) == {"good": 2, "bad": 1}
    assert main([*EVAL, "--update"]) == 0
    assert "up to date" in capsys.readouterr().err


def test_update_drops_weights_only_when_told_to(capsys):
    assert main([*EVAL, "--update", "--weight", "w"]) == 0
    assert main([*EVAL, "--update"]) == 2
    assert "measured with row weights" in capsys.readouterr().err
    assert load("a.rules").default.counts.weights
    assert main([*EVAL, "--update", "--unweighted"]) == 0
    assert load("a.rules").default.counts.weights is None


def test_update_keeps_an_edit_that_was_saved_meanwhile(monkeypatch, capsys):
    find_matches = tally.find_matches

    def edit_then_match(*arguments):
        Path("a.rules").write_text('default "bad"')
        return find_matches(*arguments)

    monkeypatch.setattr(tally, "find_matches", edit_then_match)
    assert main([*EVAL, "--update"]) == 2
    assert "changed on disk" in capsys.readouterr().err
    assert Path("a.rules").read_text() == 'default "bad"'


def test_watch_measures_each_save_and_outlives_a_broken_one(monkeypatch, capsys):
    saves = ['if age < then "bad"', None, None, 'default "bad"', None, None, None]

    def user_saves(seconds):
        if not saves:
            raise KeyboardInterrupt
        if text := saves.pop(0):
            Path("a.rules").write_text(text)

    monkeypatch.setattr(eval_command.time, "sleep", user_saves)
    assert main([*EVAL, "--watch"]) == 130
    out, err = capsys.readouterr()
    assert re.findall(r"Accuracy (\S+)", out) == ["60.0%", "40.0%"]
    assert err.count("error: a.rules:1:") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (EVAL[:3], "--target"),
        ([*EVAL[:4], "w"], "No label matches an outcome"),
        ([*EVAL, "--watch", "--update"], "without --watch"),
        (["eval", "a.rules", "-", "--watch"], "--watch follows files"),
    ],
)
def test_mistakes_get_a_message(arguments, message, capsys):
    assert main(arguments) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("command", [["eval"], ["report", "-o", "page.html"]])
def test_a_word_among_the_true_numbers_is_named_with_its_column_and_row(tmp_path, monkeypatch, capsys, command):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "n.rules").write_text("target price\ndefault 2 * a")
    (tmp_path / "n.csv").write_text("a,price\n1,2.5\n2,\n3,lots\n")
    assert main([*command, "n.rules", "n.csv"]) == 2
    assert "n.csv, row 4: Input 'price' needs a number, but got 'lots'" in capsys.readouterr().err
