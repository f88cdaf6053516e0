"""Which rows are held out together."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from treerules import DataError, RuleClassifier, TreeClassifier, TreeRulesError, compare, parse, validate
from treerules.data.training import labelled_table
from treerules.learn import evidence
from treerules.learn.core.copies import find_copies
from treerules.selection.splits import plan_validation


def noise(n_rows=150, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.random((n_rows, 5)).round(2), columns=list("abcde")), rng.choice(["p", "q"], n_rows)


def customers():
    """Each has a class of its own, by luck, and traits that give the customer away."""
    X, y = noise(60)
    X = X.assign(customer=[f"c{number}" for number in X.index]).loc[X.index.repeat(6)].reset_index(drop=True)
    return X.assign(visit=np.random.default_rng(1).random(len(X))), y.repeat(6)


def counted():
    rows = [
        (shop, label, 160 + 100 * ((shop < "C") == (label == "yes"))) for shop in "ABCDE" for label in ("yes", "no")
    ]
    table = pd.DataFrame(rows, columns=["shop", "y", "n"])
    return table.drop(columns="y"), table.y


def test_copies_fool_neither_the_figure_nor_the_learner():
    X, y = noise()
    result = validate(pd.concat([X] * 3), np.tile(y, 3))
    assert "copies of a row" in result.validation.method
    assert result.accuracy < 0.62
    assert result.validation.standard_error == pytest.approx((result.accuracy * (1 - result.accuracy) / 150) ** 0.5)
    once = RuleClassifier().fit(X, y).ruleset_
    assert result.ruleset.fingerprint == once.fingerprint
    assert result.ruleset.default.counts.total == 3 * once.default.counts.total


@pytest.mark.parametrize("n_columns", [2, 6, 14])
@pytest.mark.parametrize("independence", [1, 0.15])
def test_rows_that_coincide_are_no_copies(n_columns, independence):
    rng = np.random.default_rng(0)
    side = rng.random((900, 1)) < 0.5
    X = np.where(rng.random((900, n_columns)) < independence, rng.random((900, n_columns)) < 0.5, side)
    assert find_copies(labelled_table(X, side[:, 0])) is None


def test_the_order_of_rows_and_columns_changes_no_fold():
    X, y = noise()
    order = np.random.default_rng(1).permutation(len(X))
    first = plan_validation(labelled_table(X, y))
    second = plan_validation(labelled_table(X.iloc[order, ::-1], y[order]))
    for one, other in zip(first.splits, second.splits, strict=True):
        assert one.test.rows.tolist() == order[other.test.rows].tolist()


def test_groups_are_held_out_whole():
    X, y = customers()
    assert validate(X.drop(columns="customer"), y, group=np.arange(len(X))).accuracy > 0.8
    assert validate(X.drop(columns="customer"), y).accuracy < 0.65  # their attributes give the customers away
    for result in (validate(X, y, group="customer"), validate(X.drop(columns="customer"), y, group=X.customer)):
        assert result.accuracy < 0.68
        assert "customer" not in [item.name for item in result.ruleset.inputs]
    assert "rows of one 'customer'" in validate(X, y).validation.method
    with pytest.raises(DataError, match="at least 5 groups, but the rows form 2"):
        validate(X, y, group=y)


def test_time_tests_on_what_follows():
    X, _ = noise(200)
    X["day"] = pd.date_range("2024-01-01", periods=20).repeat(10)
    y = (X.a > 0.5) != (X.day > "2024-01-16")
    result = validate(X[::-1], y[::-1], time="day")
    assert (result.validation.rows, result.accuracy < 0.1) == (40, True)
    assert validate(X, y, time="day", group=np.minimum(np.arange(200), 170) % 165).validation.rows == 5
    with pytest.raises(DataError, match="no place in time"):
        validate(X.assign(day=X.day.where(X.index != 3)), y, time="day")


def test_test_rows_meet_the_rules_that_are_saved():
    X, _ = noise(300)
    y = np.where((X.a > 0.5) ^ (X.index % 7 == 0), "p", "q")
    y[-5:] = "r"
    test = X[200:], y[200:]
    result = validate(X[:200], y[:200], test=test)
    assert result.accuracy == pytest.approx(result.ruleset.evaluate(*test).accuracy)
    assert compare(X[:200], y[:200], test=test).scores[0].accuracy == pytest.approx(result.accuracy)
    with pytest.raises(TreeRulesError, match="one or the other"):
        validate(X, y, test=test, time="a")


def test_counts_are_the_cases_that_they_stand_for():
    X, y = counted()
    cases = X[["shop"]].loc[X.index.repeat(X.n)], y.repeat(X.n)
    result = validate(X, y, count="n")
    assert result.model.deciders == RuleClassifier().fit(*cases).ruleset_.model.deciders
    assert (result.validation.rows, result.accuracy) == (2100, pytest.approx(65 / 105, abs=0.03))
    assert validate(X, y, sample_weight="n").accuracy == pytest.approx(65 / 105, abs=0.03)
    by_count, by_case = TreeClassifier().fit(X, y, count="n"), TreeClassifier().fit(*cases)
    assert by_count.tree_.to_rules().model.deciders == by_case.tree_.to_rules().model.deciders
    with pytest.raises(DataError, match=r"whole number of cases.*32\.5"):
        validate(X.assign(n=X.n / 8), y, count="n")


def test_the_folds_of_counted_cases_share_each_class_evenly():
    X, y = counted()
    table = replace(labelled_table(X[["shop"]], y), counts=X.n.to_numpy())
    shares = [np.bincount(table.labels[own.test[0]], own.test[1]) for own in plan_validation(table).splits]
    assert np.ptp(shares, axis=0).max() <= 1
    assert np.sum(shares) == X.n.sum()


def test_huge_counts_stay_exact(monkeypatch):
    monkeypatch.setattr(evidence, "MOST_EXPANDED_CASES", 2000)
    X, y = counted()
    rules = RuleClassifier().fit(X.assign(n=X.n * 10**9), y, count="n").ruleset_
    assert sum(rule.counts.total for rule in rules.model.deciders) == 2100 * 10**9
    assert (rules.predict(X) == np.where(X.shop < "C", "yes", "no")).all()


def test_the_cost_baseline_is_the_cheapest_constant_answer():
    X, _ = noise(100)
    figures = validate(X, ["bad"] * 20 + ["good"] * 80, costs={("bad", "good"): 10}).validation
    assert (figures.baseline_answer, figures.baseline_cost) == ("bad", pytest.approx(0.8))


def test_the_figure_is_saved_and_goes_stale():
    X, _ = noise()
    y = X.a > 0.5
    result = validate(X, y)
    saved = parse(result.ruleset.to_text())
    assert (saved.held_out.value, saved.held_out.rows) == (pytest.approx(result.accuracy, abs=1e-4), 150)
    edited = parse(saved.to_text().replace("if a", "if b"))
    assert edited.held_out is None
    assert edited.measure(X, y).held_out is None


def test_resampled_rows_are_copies_even_where_others_coincide():
    X, y = noise(400)
    X.iloc[:150] = (X.iloc[:150] > 0.6) * 1.0
    rows = np.random.default_rng(0).integers(0, 400, 800)
    firsts = find_copies(labelled_table(X.iloc[rows], y[rows]))
    assert len(set(firsts[rows >= 150])) == len(set(rows[rows >= 150]))
