import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from treerules import DataError, RuleClassifier, RuleSet, TreeClassifier, TreeRulesError, load, parse
from treerules.cli import main
from treerules.learn import extract, grow

POLICY = """
target status
input income: number
input debt: number
input home: category {"own", "rent", "other"}
rule poor: if income < 30 and debt > 4 then "bad"
rule renting: if home = "rent" and debt > 7 then "bad"
default "good"
"""
CARD = """
input income: number
input debt: number
input home: category {"own", "rent", "other"}
score risk starts at 0
add 2 to risk if income < 30
add 3 to risk if home = "rent"
add 0.5 * debt to risk
"""


def rows(n=3000, seed=0, blank=0.0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"income": rng.uniform(0, 100, n), "debt": rng.uniform(0, 10, n)})
    X["home"] = rng.choice(["own", "rent", "other"], n)
    X["income"] = X.income.mask(rng.random(n) < blank)
    return X


def measured(text=POLICY, X=None, **options):
    X = rows(blank=0.05) if X is None else X
    return parse(text).measure(X, np.where(X.debt > 6, "bad", "good"), **options)


def behind(result):
    return {name for finding in result for name in finding.inputs}


def test_measuring_records_blanks_and_unknown_values_in_text_and_json():
    X = pd.DataFrame({"income": [1, None, None], "debt": [1, 7, 3], "home": ["own", "boat", None]})
    with pytest.warns(match="boat") as caught:
        rules = measured(X=X)
    assert len(caught) == 1
    assert "seen 3 rows blank {income: 2, home: 1} unknown {home: 1}\nmeasured" in rules.to_text()
    assert parse(rules.to_text()) == parse(rules.export("json")) == rules
    assert "seen" not in rules.to_text(counts=False)


@pytest.mark.parametrize(
    "made",
    [
        lambda X, y: parse("if income > 90 then true default false").measure(X, y),
        lambda X, y: RuleClassifier().fit(X, y).ruleset_,
        lambda X, y: extract(grow(X, y)),
        lambda X, y: TreeClassifier().fit(X, y).tree_.to_rules(),
    ],
)
def test_a_few_blanks_are_found_where_none_were_seen(made):
    X = pd.DataFrame({"income": np.arange(1000) % 100.0})
    rules = parse(made(X, X.income > 90).to_text())
    found = rules.drift(X.mask(X.income % 10 == 0))
    assert [(own.kind, own.name, own.before) for own in found if own.kind != "rule"] == [("blank", "income", 0)]


def test_learning_records_the_blanks_of_used_inputs():
    X = rows(600, blank=0.2)
    rules = RuleClassifier().fit(X, X.income > 50).ruleset_
    assert f"seen 600 rows blank {{income: {X.income.isna().sum()}}}" in rules.to_text()


def test_fresh_samples_seldom_raise_an_alarm():
    alarms = [bool(measured(X=rows(300, seed, 0.05)).drift(rows(500, 100 + seed, 0.05))) for seed in range(60)]
    assert sum(alarms) <= 2


def test_a_small_shift_is_no_finding_however_sure():
    result = measured(X=rows(200_000, blank=0.2)).drift(rows(200_000, 1, blank=0.22))
    assert not result
    assert min(own.p_value for own in result.comparisons) < 1e-9


@pytest.mark.parametrize("blank", [0, 0.05], ids=["clean", "with blanks"])
@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("income", lambda X: X.income.mask(np.arange(len(X)) % 5 > 0)),
        ("income", lambda X: X.income * 100),
        ("debt", lambda X: X.debt / 100),
        ("home", lambda X: X.home.replace("rent", "tenant")),
    ],
)
def test_the_input_behind_a_shift_is_named(name, spoil, blank):
    X = rows(seed=1, blank=blank)
    result = measured(X=rows(blank=blank)).drift(X.assign(**{name: spoil(X)}))
    assert behind(result) == {name}
    assert all(finding.inputs for finding in result)


def test_a_rule_without_a_name_is_found_by_its_line():
    rules = parse("# Policy\n\nif x > 5 then 1\ndefault 0").measure({"x": [0, 9] * 99}, [0, 1] * 99)
    assert ", on line 3, decides 100.0% of the rows" in str(rules.drift({"x": [9] * 99}))


def test_one_fault_does_not_hide_another():
    X = rows(seed=1, blank=0.05)
    assert behind(measured().drift(X.assign(debt=X.debt / 100, home=X.home.replace("rent", "tenant")))) == {
        "debt",
        "home",
    }


def test_blanks_are_no_finding_where_the_file_does_not_say_what_was_seen():
    old = RuleSet(replace(measured(X=rows(blank=0.6)).model, seen=None))
    result = old.drift(rows(seed=1, blank=0.6))
    assert not result
    assert "no `seen` line" in result.notes[0]


def test_rare_categories_that_the_sample_missed_are_expected():
    def cities(seed):
        return pd.DataFrame({"city": np.random.default_rng(seed).integers(600, size=500).astype(str)})

    listed = ", ".join(f'"{city}"' for city in cities(0).city.unique())
    text = f'ruleset version "1" input city: category {{{listed}}} if city is missing then 1 default 0'
    assert not parse(text).measure(cities(0), [0] * 500).drift(cities(1))


@pytest.mark.parametrize("ending", ['if risk > 5 then "bad" default "good"', "default risk * 10"])
def test_scores_and_computed_outcomes(ending):
    rules, X = parse(measured(CARD + ending).to_text()), rows(seed=1, blank=0.05)
    assert not rules.drift(X)
    assert behind(rules.drift(X.assign(debt=X.debt * 3))) == {"debt"}
    assert behind(rules.drift(X.assign(income=X.income / 12))) == {"income"}


def test_counted_rows_are_cases_and_a_weight_of_zero_leaves_a_row_out():
    X = rows(blank=0.05).assign(n=lambda X: np.where(X.debt > 7, 9, 1))
    rules = measured("purpose counted by n" + POLICY, X)
    assert rules.drift(X).rows == rules.drift(X).rows_before == X.n.sum()
    assert not rules.drift(X.loc[X.index.repeat(X.n)].drop(columns="n"))
    assert rules.drift(X, count=1)
    assert rules.drift(X, sample_weight=(X.debt < 5) * 1.0).rows == (X.debt < 5).sum()


def test_a_reweighted_sample_stands_for_the_rows_that_it_was_drawn_from():
    X = rows(20_000)
    sample = X[(X.debt > 4) | (X.index % 10 == 0)].assign(w=lambda X: np.where(X.debt > 4, 1, 10))
    assert not measured("purpose weighted by w" + POLICY, sample).drift(rows(seed=1))


@pytest.mark.parametrize("engine", ["polars", "dask.dataframe"])
def test_lazy_frames_give_the_same(engine):
    library, X = pytest.importorskip(engine), rows(seed=1, blank=0.7).assign(status="good")
    lazy = library.from_pandas(X).lazy() if engine == "polars" else library.from_pandas(X, npartitions=3)
    assert measured().drift(lazy) == measured().drift(X)
    assert parse(POLICY).measure(lazy, "status") == parse(POLICY).measure(X, X.status)


def test_what_is_lacking_is_named():
    with pytest.raises(TreeRulesError, match=r"it has none.*--update"):
        parse(POLICY).drift(rows())
    with pytest.raises(TreeRulesError, match="stale"):
        parse(measured().to_text().replace("< 30", "< 31")).drift(rows())
    with pytest.raises(DataError, match="debt"):
        measured().drift(rows().drop(columns="debt"))
    with pytest.raises(DataError, match="no rows"):
        measured().drift(rows()[:0])


def test_names_stay_text_in_a_notebook():
    X = rows(seed=1, blank=0.05)
    page = measured().drift(X.assign(home=X.home.replace("rent", "<i>")))._repr_html_()
    assert "&lt;i&gt;" in page
    assert "<i>" not in page


def test_the_command_after_an_update(tmp_path, capsys):
    rules, data = str(tmp_path / "a.rules"), str(tmp_path / "a.csv")
    (tmp_path / "a.rules").write_text(POLICY)
    rows(blank=0.05).assign(status="good").to_csv(data, index=False)
    assert main(["drift", rules, data]) == 2
    assert main(["eval", rules, data, "--update"]) == 0
    assert load(rules).model.fresh_seen.blank == (("income", rows(blank=0.05).income.isna().sum()),)
    assert main(["drift", rules, data]) == 0
    rows(seed=1, blank=0.8).to_csv(data, index=False)
    capsys.readouterr()
    assert main(["drift", rules, data, "--json"]) == 1
    findings = json.loads(capsys.readouterr().out)["findings"]
    assert {(own["kind"], own["name"]) for own in findings} >= {("blank", "income"), ("rule", "poor")}


def test_the_report_has_both_tables_and_no_cell_but_the_group_names(tmp_path):
    rules, data, page = (tmp_path / name for name in ("a.rules", "a.csv", "a.html"))
    measured().save(rules)
    X = rows(seed=1, blank=0.05).assign(status="good", team="<Team A>", note="private")
    X.assign(home=X.home.replace("rent", "secret")).to_csv(data, index=False)
    assert main(["report", str(rules), str(data), "-o", str(page), "--by", "team", "--drift"]) == 0
    text = page.read_text("utf-8")
    assert "&lt;Team A&gt;" in text
    shifted = text.partition("<h3>Shifted</h3>")[2].partition("</table>")[0]
    assert "Unknown value of home" in re.sub("<[^>]*>", "", shifted)
    assert "secret" not in text
    assert "private" not in text
