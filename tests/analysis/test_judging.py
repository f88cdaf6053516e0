"""What a file records of its purpose is used by everything that judges it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from treerules import DataError, RuleSet, TreeRulesError, load, parse
from treerules.cli import main
from treerules.model.purpose import Purpose

TEXT = 'target y: "good", "bad"\nrule flag: if x > 0 then "bad"\ndefault "good"'
# The rule is right on 20 of its 100 rows, and those weigh 9.
TABLE = pd.DataFrame({"x": [1] * 100 + [0] * 100, "y": ["bad"] * 20 + ["good"] * 180})
TABLE["w"] = np.where(TABLE.y == "bad", 9, 1)
Y = TABLE.y
PURPOSES = [
    Purpose(costs=((("bad", "good"), 9.0),)),
    Purpose(class_weights=(("bad", 9.0),)),
    Purpose(weight_column="w"),
]
POLICY = """
target y: "decline" means "bad", "review" means "bad", "approve" means "good"
rule harmful: if z > 0 then "decline"
rule large: if x > 1 then "decline"
rule some: if x > 0 then "review"
default "approve"
"""
CASES = pd.DataFrame({"x": [2] * 10 + [1] * 10 + [0] * 40, "z": [0] * 40 + [1] * 20, "y": ["bad"] * 18 + ["good"] * 42})


def made_for(purpose, text=TEXT):
    return parse(RuleSet(replace(parse(text).model, purpose=purpose)).to_text())


@pytest.mark.parametrize("purpose", PURPOSES)
def test_the_recorded_purpose_applies_unless_told_otherwise(purpose):
    rules, plain = made_for(purpose), {"costs": {}, "sample_weight": 1}
    assert rules.evaluate(TABLE, Y).rules[0].removal.cost_change == 100
    assert rules.evaluate(TABLE, Y, **plain).rules[0].removal.cost_change == -60
    assert [finding.kind for finding in rules.check(TABLE, Y)] == []
    assert [finding.kind for finding in rules.check(TABLE, Y, **plain)] == ["harmful-rule"]
    assert (len(rules.prune(TABLE, Y).rules), len(rules.prune(TABLE, Y, **plain).rules)) == (1, 0)
    assert rules.prune(TABLE, Y).model.purpose == purpose
    change = rules.diff(parse('default "good"'), TABLE, Y)
    assert change.data.cost == (80, 180)
    assert "purpose" in [edit.subject for edit in change.changes]


def test_only_row_weights_change_the_confidence():
    costs, classes, rows = (made_for(purpose).measure(TABLE, Y).decide({"x": 1}).confidence for purpose in PURPOSES)
    assert costs == classes == pytest.approx(21 / 102)
    assert rows == pytest.approx((100 * 180 / 260 + 1) / 102)


def test_weights_never_vanish_unasked():
    rules = made_for(Purpose(weight_column="w"))
    for judge in (rules.evaluate, rules.measure, rules.prune, rules.check, lambda *data: rules.diff(rules, *data)):
        with pytest.raises(DataError, match="'w', but the data has no such column"):
            judge(TABLE[["x"]], Y)
    for unnamed in (made_for(Purpose(weighted=True)), parse(TEXT).measure(TABLE, Y, sample_weight=TABLE.w)):
        with pytest.raises(DataError, match="measured with row weights"):
            unnamed.measure(TABLE, Y)
        assert unnamed.measure(TABLE, Y, sample_weight=1).rules[0].counts.weights is None


def test_counts_stand_for_rows():
    counted = TABLE.value_counts().reset_index(name="n")
    rules, plain = made_for(Purpose(count_column="n", weight_column="w")), made_for(Purpose(weight_column="w"))
    expected = plain.evaluate(TABLE, Y)
    assert rules.evaluate(counted, counted.y) == rules.evaluate(pl.from_pandas(counted).lazy(), "y") == expected
    assert rules.prune(counted, counted.y).rules == plain.prune(TABLE, Y).rules
    with pytest.raises(DataError, match="whole number"):
        rules.evaluate(counted.assign(n=0.5), counted.y)


def test_the_commands_and_pages_use_the_recorded_weights(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    made_for(Purpose(weight_column="w")).save("a.rules")
    TABLE.to_csv("a.csv", index=False)
    TABLE.drop(columns="w").to_csv("bare.csv", index=False)
    assert main(["eval", "a.rules", "a.csv", "--update"]) == 0
    assert dict(load("a.rules").rules[0].counts.weights) == {"bad": 180, "good": 80}
    commands = [["eval", "a.rules"], ["check", "a.rules"], ["prune", "a.rules"], ["diff", "a.rules", "a.rules"]]
    for command in (*commands, ["report", "-o", "a.html", "a.rules"]):
        assert main([*command, "a.csv"]) == 0
        assert main([*command, "bare.csv"]) == 2
        assert "--unweighted" in capsys.readouterr().err
        assert main([*command, "bare.csv", "--unweighted", "--cost", "none"]) == 0
    assert "60.0%" in Path("a.html").read_text()


def test_a_policy_is_measured_pruned_and_compared_on_the_labels_that_it_means():
    rules = parse(POLICY)
    result = rules.evaluate(CASES, CASES.y, costs={("good", "bad"): 4, ("good", "review"): 0.5})
    assert (result.accuracy, result.cost, result.absent_outcomes) == (38 / 60, 81, ())
    assert [(score.outcome, score.errors) for score in result.rules] == [
        ("decline", 20),
        ("decline", 0),
        ("review", 2),
        ("approve", 0),
    ]
    assert rules.measure(CASES, CASES.y).to_frame().errors.tolist() == [20, 0, 2, 0]
    pruned = rules.prune(CASES, CASES.y)
    # No label can say whether "review" would do in place of "decline".
    assert [rule.name for rule in pruned.rules] == ["large", "some"]
    assert [(shift.rows, shift.mended) for shift in rules.diff(pruned, CASES, CASES.y).data.by_outcome] == [(20, 20)]


def test_a_respelt_outcome_mends_and_spoils_nothing():
    old, new = parse(TEXT), parse(TEXT.replace("good", "Good"))
    data = old.diff(new, TABLE, Y, costs={("good", "bad"): 2}).data
    assert data.accuracy == (old.evaluate(TABLE, Y).accuracy, new.evaluate(TABLE, Y).accuracy) == (0.6, 0.6)
    assert data.cost == (160, 160)
    assert [(shift.rows, shift.mended, shift.spoiled) for shift in data.by_outcome] == [(100, 0, 0)]


def test_a_learned_class_that_the_data_lacks_has_errors_also_after_recounting():
    rules, good = parse(TEXT).measure(TABLE, Y), TABLE[Y == "good"]
    for each in (rules, parse(rules.measure(good, good.y).to_text())):
        result = each.evaluate(good, good.y)
        assert (result.rules[0].errors, result.rules[0].precision, result.absent_outcomes) == (80, 0, ())


def test_computed_outcomes_are_measured_and_compared_as_numbers(tmp_path, capsys):
    from sklearn import metrics

    table = pd.DataFrame({"a": np.arange(3000) / 7})
    table["fee"] = table.a * 0.1 + np.sin(table.a)
    text = "target fee\ninput a: number\nif a < 10 then 1\ndefault a * 0.1"
    rules, predicted = parse(text), np.where(table.a < 10, 1, table.a * 0.1)
    expected = [
        score(table.fee, predicted)
        for score in (metrics.r2_score, metrics.mean_absolute_error, metrics.root_mean_squared_error)
    ]
    for result in (rules.evaluate(table, table.fee), rules.evaluate(pl.from_pandas(table).lazy(), "fee")):
        assert [result.r2, result.mae, result.rmse] == pytest.approx(expected)
    assert rules.evaluate({"a": [20, None]}, [2, 3]).missing == 1
    assert rules.diff(parse(text.replace("a * 0.1", "a / 10")), table).data.changed == 0
    assert rules.diff(parse(text.replace("a * 0.1", "min(a, 400) / 10")), table).data.changed == (table.a > 400).sum()
    with pytest.raises(TreeRulesError, match="compute their outcome"):
        rules.prune(table, table.fee)
    rules.save(tmp_path / "a.rules")
    table.to_csv(tmp_path / "a.csv", index=False)
    assert main(["eval", str(tmp_path / "a.rules"), str(tmp_path / "a.csv")]) == 0
    assert f"R² {expected[0]:.4f}" in capsys.readouterr().out


def test_a_list_that_fits_single_rows_is_reported():
    table = pd.DataFrame({"ticket": [f"t{at}" for at in range(40)], "y": ["bad"] * 12 + ["good"] * 28})
    listed = ", ".join(f'"t{at}"' for at in range(12))
    rules = parse(f'rule r: if ticket in {{{listed}}} then "bad"\ndefault "good"')
    for result in (rules.check(table), rules.measure(table, table.y).check()):
        assert [(finding.kind, finding.severity) for finding in result] == [("memorised-list", "warning")]
    assert not rules.check(pd.concat([table] * 3))
    assert not parse(f'let blocked = {{{listed}}}\nif ticket in blocked then "bad"\ndefault "good"').check(table)
