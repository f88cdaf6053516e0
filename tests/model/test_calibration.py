import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

from treerules import RuleFileError, TreeRulesError, parse
from treerules.cli import main
from treerules.language.statistics import rewrite_counts

LINE = 'probability of "bad" is 0.2 at risk = 3 and the odds double every 2 points'
CARD = f"""
score risk starts at 1
add 2 to risk if late > 0
add 4 to risk if late > 2
add 2 to risk if age < 30
rule high: if risk >= 8 then "bad"
default "good"
{LINE}
"""
ROWS = pd.DataFrame({"late": [0, 1, 1, 3, 3], "age": [50, 50, 20, None, 20]})
RISKS = [1 / 9, 1 / 5, 1 / 3, 1 / 2, 2 / 3]


def applicants(size=3000):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"late": random.integers(5, size=size), "age": random.integers(18, 70, size)})
    return X, np.where(random.random(size) < 0.05 + 0.1 * X.late, "bad", "good")


@pytest.mark.parametrize("reason", ["", ' because "Late"'])
def test_every_engine_follows_the_line(reason):
    rules, confidences = parse(CARD.replace("late > 2", "late > 2" + reason)), [8 / 9, 4 / 5, 2 / 3, 1 / 2, 2 / 3]
    np.testing.assert_allclose(rules.predict_proba(ROWS), np.array([RISKS, np.subtract(1, RISKS)]).T)
    np.testing.assert_allclose(rules.decisions(ROWS)["confidence"], confidences)
    np.testing.assert_allclose([rules.decide(row).confidence for row in ROWS.to_dict("records")], confidences)


def test_the_command_follows_the_line(tmp_path):
    (tmp_path / "a.rules").write_text(CARD)
    ROWS.to_csv(tmp_path / "in.csv", index=False)
    paths = [str(tmp_path / name) for name in ("a.rules", "in.csv", "out.csv")]
    assert main(["predict", *paths[:2], "--probabilities", "-o", paths[2]]) == 0
    np.testing.assert_allclose(pd.read_csv(paths[2])["probability_bad"], RISKS, atol=1e-4)


@pytest.mark.parametrize("line", [LINE, LINE.replace("double", "halve"), 'probability of "bad" is 0.2 at risk = -3'])
def test_the_line_survives_text_and_json(line):
    rules = parse(CARD.replace(LINE, line))
    assert line in rules.to_text()
    assert parse(rules.to_text()) == parse(rules.export("json")) == rules


def test_measuring_fits_a_logistic_regression_in_memory_and_in_pieces():
    X, y = applicants()
    weights = 1.0 + X.late % 2
    rules = parse(CARD).measure(X, y, sample_weight=weights.to_numpy())
    scores = rules.decisions(X)[["risk"]]
    expected = LogisticRegression(C=1e9).fit(scores, y, weights).predict_proba(scores)
    np.testing.assert_allclose(rules.predict_proba(X), expected, atol=0.003)
    lazy = pl.from_pandas(X.assign(y=y, w=weights)).lazy()
    assert parse(CARD).measure(lazy, "y", sample_weight="w").model.calibration == rules.model.calibration
    assert parse(rewrite_counts(CARD, rules.model)).model.calibration == rules.model.calibration


def test_an_edit_makes_the_line_stale_until_it_is_measured():
    X, y = applicants()
    measured = parse(CARD).measure(X, y)
    edited = parse(measured.to_text().replace("add 4", "add 40"))
    assert edited.decide({"late": 3, "age": 20}).confidence is None
    with pytest.raises(TreeRulesError, match="edited"):
        edited.predict_proba(X)
    assert edited.measure(X, y).model.calibration.doubling > 3 * measured.model.calibration.doubling
    assert "probability" not in measured.to_text(counts=False)


def test_other_rules_keep_their_counts_and_an_action_takes_no_probability():
    X, y = applicants()
    rules = parse(CARD.replace("rule high", 'rule young: if age < 21 then "refer"\nrule high')).measure(X, y)
    found, young = pd.DataFrame(rules.predict_proba(X), columns=rules.labels), X.age < 21
    np.testing.assert_allclose(found.sum(axis=1), 1)
    assert (found.bad[young].nunique(), found.bad[~young].nunique(), found.refer[~young].max()) == (1, 5, 0)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("at risk", "at risks", "no score named 'risks'"),
        ("0.2 at", "20 at", "below 1"),
        ("every 2", "every 0", "above 0"),
        (LINE, f"{LINE}\n{LINE}", "only one"),
        ('default "good"', 'default "bad"', "two classes"),
    ],
)
def test_mistakes_are_named(old, new, message):
    with pytest.raises(RuleFileError, match=message):
        parse(CARD.replace(old, new))
