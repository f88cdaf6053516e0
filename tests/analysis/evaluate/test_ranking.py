import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics

from treerules import RuleClassifier, RuleRegressor, compare, frontier, parse, validate
from treerules.cli import main


def table(seed, n=2000):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 3)).round(1), columns=["a", "b", "c"])
    return X, np.where(rng.random(n) < 1 / (1 + np.exp(2 - 1.5 * X.a + X.b)), "<bad>", "good"), rng.random(n) + 0.5


X, Y, _ = table(0)
NEW_X, NEW_Y, WEIGHTS = table(1)


@pytest.mark.parametrize("method", ["compact", "points"])
def test_figures_agree_with_scikit_learn_row_by_row(method):
    model = RuleClassifier(method).fit(X, Y)
    risks, hits = model.predict_proba(NEW_X)[:, 0], NEW_Y == "<bad>"
    lazy = pl.from_pandas(NEW_X).with_columns(y=pl.Series(NEW_Y), w=pl.Series(WEIGHTS)).lazy()
    names = ("roc_auc_score", "average_precision_score", "brier_score_loss")
    expected = [getattr(metrics, name)(hits, risks, sample_weight=WEIGHTS) for name in names]
    for arguments, weights in (((NEW_X, NEW_Y), WEIGHTS), ((lazy, "y"), "w")):
        ranking = model.ruleset_.evaluate(*arguments, sample_weight=weights).ranking
        assert [ranking.auc, ranking.average_precision, ranking.brier] == pytest.approx(expected)
    assert np.mean([own.predicted for own in ranking.deciles]) == pytest.approx(np.average(risks, weights=WEIGHTS))
    assert ranking.calibration_error < 0.05


def test_deciles_share_out_ties():
    rules = parse('if x > 0 then "bad"\ndefault "good"')
    x, y = [1] * 15 + [0] * 85, ["bad"] * 9 + ["good"] * 74 + ["bad"] * 17
    ranking = rules.evaluate({"x": x}, y).ranking
    assert [own.observed for own in ranking.deciles[:3]] == pytest.approx([0.6, 0.4, 0.2])
    assert (ranking.deciles[0].caught, ranking.deciles[0].lift) == pytest.approx((6 / 26, 0.6 / 0.26))
    assert (ranking.fitted, ranking.brier, ranking.deciles[0].predicted) == (True, None, None)
    assert rules.evaluate({"x": x}, ["good"] * 100).ranking is None


def test_an_edit_is_compared_on_one_footing():
    old = RuleClassifier("points").fit(X, Y).ruleset_
    first = next(line for line in old.to_text().splitlines() if line.startswith("add"))
    result = old.diff(parse(old.to_text().replace(first, "")), NEW_X, NEW_Y)
    was, now = result.data.rankings
    assert (was.fitted, now.fitted) == (True, True)
    assert now.auc < was.auc == pytest.approx(old.evaluate(NEW_X, NEW_Y).ranking.auc)
    assert "average precision" in str(result)
    json.dumps(result.to_dict(), allow_nan=False)


def test_numbers_are_compared(tmp_path, capsys):
    y = 3 * X.a + (X.b > 0) + np.random.default_rng(0).normal(size=len(X))
    old, new = (RuleRegressor(max_rules=limit).fit(X, y).ruleset_ for limit in (1, None))
    errors = old.diff(new, X, y).data.errors
    assert errors["r2"] == pytest.approx([metrics.r2_score(y, own.predict(X)) for own in (old, new)])
    scores = {own.model: own for own in compare(X, y, test=(X, y)).scores}
    assert scores["rules"].mae == pytest.approx(errors["mae"].new)
    assert scores["rules"].r2 > scores["linear regression"].r2 > 0.85 > 0.001 > scores["mean guess"].r2
    files = [str(tmp_path / name) for name in ("old.rules", "new.rules", "rows.csv")]
    old.save(files[0])
    new.save(files[1])
    X.assign(target=y.mask(X.index == 3)).to_csv(files[2], index=False)
    main(["diff", *files])
    main(["compare", files[2], "--target", "target", "--folds", "2"])
    printed = capsys.readouterr().out
    assert f"R² {errors['r2'].old:.2f}"[:-1] in printed
    assert "linear regression" in printed


def test_held_out_figures_agree_with_an_evaluation():
    point = validate(X, Y, test=(NEW_X, NEW_Y), method="points")
    auc = point.ruleset.evaluate(NEW_X, NEW_Y).ranking.auc
    assert point.validation.ranking.auc == pytest.approx(auc)
    assert dict(point.model.held_out.others)["AUC"] == round(auc, 4)


def test_results_are_escaped_tables_in_a_notebook():
    rules = RuleClassifier().fit(X, Y).ruleset_
    comparison = compare(X[:400], Y[:400], network=True)
    for result in (rules.evaluate(X, Y), rules.diff(rules, X, Y), comparison, validate(X, Y), frontier(X, Y)):
        html = result._repr_html_()
        assert ("<table" in html, "AUC" in html, "<bad>" in html) == (True, True, False)
        json.dumps(result.to_dict(), allow_nan=False)
    assert comparison.dependencies == {}  # the inputs were drawn independently
    assert "no link" in str(comparison)


def test_the_gains_chart():
    pytest.importorskip("matplotlib").use("agg")
    ranking = RuleClassifier().fit(X, Y).ruleset_.evaluate(X, Y).ranking
    shares, caught = ranking.plot().lines[-1].get_data()
    assert np.interp(10, shares, caught) == pytest.approx(100 * ranking.deciles[0].caught)


def test_the_report_has_the_gains(tmp_path):
    rules = RuleClassifier("points").fit(X, Y).ruleset_
    rules.save(tmp_path / "a.rules")
    NEW_X.assign(target=NEW_Y).to_csv(tmp_path / "a.csv", index=False)
    assert not main(["report", str(tmp_path / "a.rules"), str(tmp_path / "a.csv"), "-o", str(tmp_path / "a.html")])
    page = (tmp_path / "a.html").read_text()
    assert f"AUC {rules.evaluate(NEW_X, NEW_Y).ranking.auc:.3f}" in page
    assert ('<svg class="gains"' in page, "<bad>" in page) == (True, False)
