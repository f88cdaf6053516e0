import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from treerules import DataError, parse
from treerules.cli import main

RULES = parse('target y\nif x > 5 then "bad"\ndefault "good"')
RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "x": RNG.uniform(0, 10, 400),
        "region": RNG.choice(["north", "south", None], 400),
        "day": pd.Timestamp("2024-11-20") + pd.to_timedelta(RNG.integers(60, size=400), "D"),
        "y": RNG.choice(["bad", "good"], 400),
        "n": RNG.integers(4, size=400),
    }
)


def test_rates_errors_intervals_and_ratios():
    found = RULES.evaluate(X, X.y, by="region").to_frame().fillna({"group": "-"})
    flagged = (X.x > 5).groupby(X.region.fillna("-"))
    rates = found[(found.kind == "outcome") & (found.outcome == "bad")].set_index("group")
    assert rates.value.to_dict() == pytest.approx(flagged.mean().to_dict())
    assert rates.ratio.to_dict() == pytest.approx((flagged.mean() / flagged.mean().max()).to_dict())
    test = stats.binomtest(int(flagged.sum()["north"]), int(flagged.size()["north"]))
    assert rates.interval["north"] == pytest.approx(tuple(test.proportion_ci(method="wilson")))
    missed = found[(found.kind == "mistake") & (found.label == "bad")].set_index("group")
    bad = X[X.y == "bad"]
    assert missed.value.to_dict() == pytest.approx((bad.x <= 5).groupby(bad.region.fillna("-")).mean().to_dict())


@pytest.mark.parametrize("days", [X.day, X.day.dt.date, X.day.astype(str), X.day.dt.tz_localize("Asia/Tokyo")])
def test_dates_are_grouped_by_their_own_month(days):
    found = RULES.evaluate(X, by=days)
    assert {group.name: group.rows for group in found.groups} == X.groupby(X.day.dt.strftime("%Y-%m")).size().to_dict()
    assert {measure.kind for measure in found.measures} == {"outcome"}


def test_spellings_are_one_group_and_stay_text():
    found = RULES.evaluate({"x": [1, 2, 3], "g": ["<b>", "<B> ", "<b>"]}, by="g")
    assert [(group.name, group.rows) for group in found.groups] == [("<b>", 3)]
    assert "<b>" not in found._repr_html_()


def test_counts_are_cases_but_weights_are_no_evidence():
    repeated = X.loc[X.index.repeat(X.n)]
    assert RULES.evaluate(X, X.y, by="region", count="n") == RULES.evaluate(repeated, repeated.y, by="region")
    plain, heavy = (RULES.evaluate(X, by="region", sample_weight=w).groups[0].figures[0] for w in (None, 50))
    assert heavy.interval == pytest.approx(plain.interval)


def test_an_action_that_means_no_label_is_no_error():
    found = parse('if x > 5 then "refer" default "good"').evaluate(X, X.y, by="region").to_frame()
    assert found[found.kind == "errors"].rows.sum() == ((X.x <= 5) & (X.y == "bad")).sum()


def test_computed_outcomes():
    north = parse("default x * 2").evaluate(X, X.n, by="region").groups[0]
    own = X[X.region == "north"]
    errors = own.x * 2 - own.n
    assert [figure.value for figure in north.figures] == pytest.approx(
        [2 * own.x.mean(), errors.abs().mean(), errors.mean()]
    )
    assert north.figures[2].interval == pytest.approx(tuple(stats.ttest_1samp(errors, 0).confidence_interval()))


def test_a_lazy_frame():
    lazy = pytest.importorskip("polars").from_pandas(X).lazy()
    assert RULES.evaluate(lazy, "y", by="day", count="n") == RULES.evaluate(X, X.y, by="day", count="n")


def test_bad_columns_are_named():
    with pytest.raises(DataError, match=r"regoin.*region"):
        RULES.evaluate(X, by="regoin")
    with pytest.raises(DataError, match="cut it into bands"):
        RULES.evaluate({"x": np.arange(2000)}, by="x")
    with pytest.raises(DataError, match="different orders"):
        RULES.evaluate(X, by=X.region[::-1])


@pytest.mark.parametrize("text", [RULES.to_text(), "target n default x * 2"])
@pytest.mark.parametrize("labelled", [True, False])
def test_the_command(tmp_path, capsys, text, labelled):
    (tmp_path / "a.rules").write_text(text)
    (X if labelled else X.drop(columns=["y", "n"])).to_csv(tmp_path / "a.csv", index=False)
    assert main(["eval", str(tmp_path / "a.rules"), str(tmp_path / "a.csv"), "--by", "day", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)["by"]
    assert [group["group"] for group in found["groups"]] == ["2024-11", "2024-12", "2025-01"]
    assert found["labelled"] == labelled


@pytest.mark.parametrize("last", ["7", "x"])
def test_a_file_without_labels_is_read_in_batches(tmp_path, capsys, monkeypatch, last):
    table = pd.DataFrame({"x": np.arange(300) % 10, "shop": ["7", "8", ""] * 50 + [last] * 150})
    (tmp_path / "a.rules").write_text(RULES.to_text())
    table.to_csv(tmp_path / "a.csv", index=False)
    monkeypatch.setattr("treerules.data.files.sources.quoting.BLOCK_CHARACTERS", 200)
    monkeypatch.delattr("treerules.data.files.reader.join_cells")
    assert main(["eval", str(tmp_path / "a.rules"), str(tmp_path / "a.csv"), "--by", "shop", "--json"]) == 0
    whole = RULES.evaluate(pd.read_csv(tmp_path / "a.csv"), by="shop")
    assert json.loads(capsys.readouterr().out)["by"] == json.loads(json.dumps(whole.to_dict()))
