"""What holds of every learned ruleset, by either method."""

import itertools
import math
import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest

from tests.generators import probe_records
from tests.learn.tables import mixed_table, rare_table
from treerules import RuleClassifier, TreeRulesError, parse
from treerules.learn.core.binning import MAX_TESTED_CATEGORIES
from treerules.model.conditions import InSet, IsMissing, count_conditions, iter_tests
from treerules.model.reference import first_match

pytestmark = [
    pytest.mark.parametrize("method", ["c45", "compact"]),
    pytest.mark.filterwarnings("ignore::treerules.TreeRulesWarning"),
]


def learn(method, X, y, sample_weight=None, **settings):
    return RuleClassifier(method, **settings).fit(X, y, sample_weight).ruleset_


def text_of(method, n_jobs=None):
    return learn(method, *mixed_table(5, n=3000), n_jobs=n_jobs).to_text()


@pytest.mark.parametrize("seed", range(4))
def test_every_way_of_running_the_rules_agrees(method, seed):
    X, y = mixed_table(seed)
    estimator = RuleClassifier(method).fit(X, y)
    reloaded = parse(estimator.ruleset_.to_text())
    model = reloaded.model
    assert model == estimator.ruleset_.model
    assert len(model.rules) > 3
    assert not reloaded.stale
    records = X.to_dict("records") + list(probe_records(model, random.Random(seed), 300))
    expected = [model.deciders[first_match(model, record)] for record in records]
    assert [reloaded.decide(record).rule for record in records] == [rule.name for rule in expected]
    assert reloaded.apply(records).tolist() == [rule.name for rule in expected]
    assert estimator.predict(X).tolist() == [rule.outcome for rule in expected[: len(X)]]
    np.testing.assert_array_equal(estimator.predict_proba(X), reloaded.predict_proba(X))
    # The counts were taken on bins; the printed thresholds must part the rows in just the same way.
    assert reloaded.measure(X, y).model == model


def test_a_planted_rule_is_found_with_round_thresholds(method):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"income": rng.choice([20_300.5, 79_999, 80_250, 140_000], 400), "noise": rng.random(400)})
    X["home"] = rng.choice(["own", "rent", "other"], 400)
    rules = learn(method, X, (X.income < 80_000) & (X.home == "rent"), default_class=False)
    assert [rule.outcome for rule in rules.rules] == [True]
    assert rules.n_conditions == 2
    assert "income <= 80000" in rules.to_text()
    assert 'home = "rent"' in rules.to_text()


def test_the_text_depends_on_neither_threads_nor_process(method):
    expected = text_of(method, n_jobs=1)
    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(text_of, [method] * 3, [2, 3, 4])) == {expected}
    assert joblib.Parallel(2)(joblib.delayed(text_of)(method) for _ in range(2)) == [expected] * 2
    script = f"from tests.learn.test_learning import text_of; print(ascii(text_of({method!r})))"
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parents[2], env=environment)
    assert printed.decode().strip() == ascii(expected)


@pytest.mark.parametrize(
    ("X", "y"),
    [
        ({"x": [1.0]}, ["a"]),
        ({"x": [1.0, 1.0]}, ["a", "b"]),
        ({"x": np.arange(50.0)}, ["a"] * 50),
        ({"x": [3.0] * 50, "k": ["same"] * 50}, ["a"] * 30 + ["b"] * 20),
        ({"x": [np.nan] * 50, "k": [None] * 50}, ["a"] * 30 + ["b"] * 20),
        ({"id": [f"customer {i}" for i in range(500)]}, ["a"] * 300 + ["b"] * 200),
    ],
)
def test_tables_with_nothing_to_learn_give_the_majority(method, X, y):
    rules = parse(learn(method, pd.DataFrame(X), y).to_text())
    assert (rules.rules, rules.default.outcome, rules.default.counts.total) == ((), "a", len(y))


def test_an_empty_table_is_an_error(method):
    with pytest.raises(TreeRulesError, match="empty"):
        learn(method, pd.DataFrame({"x": []}), [])


@pytest.mark.parametrize("labels", [(3, 7), (False, True), (1.0, 2.0), ("1", "2")])
def test_labels_keep_their_type(method, labels):
    rules = parse(learn(method, np.arange(40.0)[:, None], [labels[0]] * 20 + [labels[1]] * 20).to_text())
    outcomes = [rules.decide({"x0": value}).outcome for value in (0, 39)]
    assert [(type(outcome), outcome) for outcome in outcomes] == [(type(label), label) for label in labels]


def test_the_default_is_the_majority_of_the_uncovered_rows(method):
    for seed in range(3):
        default = learn(method, *mixed_table(seed)).default
        rows = dict(default.counts.rows)
        assert rows.get(default.outcome, 0) == max(rows.values(), default=0)


def test_rules_stand_in_groups_by_class(method):
    rules = learn(method, *mixed_table(1, n=3000, n_classes=4))
    groups = [outcome for outcome, _ in itertools.groupby(rule.outcome for rule in rules.rules)]
    assert max(map(groups.count, groups)) <= {"c45": 1, "compact": 3}[method]


@pytest.mark.parametrize("max_rules", [0, 1, 3, 8])
def test_max_rules(method, max_rules):
    rules = learn(method, *mixed_table(0, n=1500), max_rules=max_rules)
    assert max_rules * 3 // 4 <= len(rules.rules) <= max_rules


@pytest.mark.parametrize("max_conditions", [1, 2])
def test_max_conditions(method, max_conditions):
    rules = learn(method, *mixed_table(0), max_conditions=max_conditions)
    assert max(count_conditions(rule.condition) for rule in rules.rules) == max_conditions


@pytest.mark.parametrize("min_support", [60, 0.1])
def test_min_support_counts_the_rows_that_a_rule_decides(method, min_support):
    rules = learn(method, *mixed_table(0), min_support=min_support)
    assert min(rule.counts.total for rule in rules.rules) >= 60


def test_weight_zero_is_leaving_the_row_out_and_the_unit_of_weights_is_free(method):
    X, y = mixed_table(3)
    weights = np.random.default_rng(0).integers(0, 4, len(y)).astype(float)
    kept = weights > 0
    rules = learn(method, X, y, weights)
    assert rules.to_text() == learn(method, X[kept], y[kept], weights[kept]).to_text()
    assert rules.fingerprint == learn(method, X, y, weights / 1024).fingerprint
    assert sum(rule.counts.total for rule in rules.model.deciders) == kept.sum()


@pytest.mark.parametrize(
    "control", [{"class_weight": "balanced"}, {"class_weight": {"fraud": 19}}, {"costs": {("fraud", "fine"): 19}}]
)
def test_weights_and_costs_find_a_rare_class(method, control):
    (X, y), (X_new, y_new) = rare_table(0), rare_table(1)
    assert (learn(method, X, y).predict(X_new)[y_new == "fraud"] == "fraud").mean() < 0.2
    rules = learn(method, X, y, **control)
    flagged = rules.predict(X_new) == "fraud"
    assert flagged[y_new == "fraud"].mean() > 0.7
    assert flagged[y_new == "fine"].mean() < 0.2
    assert "fraud" in {rule.outcome for rule in rules.rules}
    assert sum(rule.counts.total for rule in rules.model.deciders) == len(y)


def test_costs_depend_on_the_predicted_class_too(method):
    X = pd.DataFrame({"x": [0.0] * 300 + [1.0] * 300})
    y = ["a"] * 160 + ["b"] * 130 + ["refer"] * 10 + ["a"] * 300
    costs = {("a", "b"): 10, ("b", "a"): 10, ("a", "refer"): 1, ("b", "refer"): 1}
    assert learn(method, X, y, costs=costs).predict(X.iloc[[0, -1]]).tolist() == ["refer", "a"]


def test_default_class_gets_no_rules(method):
    X, y = mixed_table(2)
    for label in set(y):
        rules = learn(method, X, y, default_class=label)
        assert rules.default.outcome == label
        assert {rule.outcome for rule in rules.rules} == set(y) - {label}


@pytest.mark.parametrize(("way", "sign"), [("increasing", 1), ("decreasing", -1)])
@pytest.mark.parametrize("default_class", [None, 0, 1])
def test_monotone_directions_hold_everywhere(method, way, sign, default_class):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"debt": rng.uniform(0, 10, 2000), "other": rng.random(2000)})
    y = (np.sin(2 * X.debt) + 2 * X.other + rng.normal(0, 0.3, 2000) > 1).astype(int)
    grid = pd.DataFrame(itertools.product(np.linspace(0, 1, 30), np.linspace(0, 10, 99)), columns=["other", "debt"])

    def steps(**settings):
        rules = learn(method, X, y, default_class=default_class, **settings)
        return np.diff(rules.predict(grid).reshape(30, 99)) * (-sign if default_class == 1 else sign)

    assert steps().min() < 0
    assert steps(monotone={"debt": way}).min() == 0


def test_a_blank_that_predicts_is_learned(method):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"income": np.where(rng.random(300) < 0.2, np.nan, rng.random(300)), "noise": rng.random(300)})
    rules = learn(method, X, np.where(X.income.isna(), "bad", "good"), default_class="good")
    assert [rule.condition for rule in rules.rules] == [IsMissing("income")]


@pytest.mark.parametrize(("rows_of_z", "unseen"), [(20, "yes"), (600, "no")])
def test_not_in_is_used_only_for_broad_sets(method, rows_of_z, unseen):
    X = pd.DataFrame({"k": list("abcde") * 20 + ["z"] * rows_of_z})
    rules = learn(method, X, np.where(X.k == "z", "no", "yes"), default_class="no")
    assert ('k != "z"' in rules.to_text()) == (unseen == "yes")
    assert rules.decide({"k": "never seen"}).outcome == unseen


def test_more_categories_than_a_mask_holds(method):
    codes = np.concatenate([np.arange(MAX_TESTED_CATEGORIES + 500), np.arange(20_000) % 200])
    X, y = pd.DataFrame({"shop": pd.Categorical([f"s{code}" for code in codes])}), (codes < 200) & (codes % 3 == 0)
    rules = learn(method, X, y)
    assert (rules.predict(X) == y).all()
    assert rules.measure(X, y).model == rules.model
    tests = [test for rule in rules.rules for test in iter_tests(rule.condition)]
    assert all(isinstance(test, InSet) and not test.negated for test in tests)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"confidence": 25}, "confidence must be between 0 and 1"),
        ({"max_conditions": 0}, "max_conditions must be"),
        ({"min_support": math.nan}, "min_support must be"),
        ({"default_class": "frad"}, "Did you mean 'fraud'"),
        ({"class_weight": {"fraud": 0, "fine": 0}}, "weight of zero"),
        ({"costs": {"fraud": 3}}, "keyed by"),
        ({"monotone": {"aa": "increasing"}}, "Did you mean 'a'"),
        ({"monotone": {"a": "up"}}, "monotone must be"),
    ],
)
def test_bad_settings_are_named(method, settings, message):
    with pytest.raises(TreeRulesError, match=message):
        learn(method, *rare_table(0, n=200), **settings)


def test_four_rows_are_enough_for_a_clear_rule(method):
    assert learn(method, [[0], [1], [2], [3]], [0, 0, 1, 1]).predict([[0], [1], [2], [3]]).tolist() == [0, 0, 1, 1]


def test_a_textbook_sized_table_is_learned_exactly(method):
    rows = list(itertools.product(["sunny", "overcast", "rain"], ["high", "normal"], [True, False], ["hot", "cool"]))
    X = pd.DataFrame(rows, columns=["outlook", "humidity", "windy", "temperature"])
    y = ~(((X.outlook == "sunny") & (X.humidity == "high")) | ((X.outlook == "rain") & X.windy))
    assert (learn(method, X, y).predict(X) == y).all()


def test_a_heavy_row_is_not_taken_for_many_witnesses(method):
    rng = np.random.default_rng(0)
    X = rng.random((16_000, 10))
    y = rng.random(16_000) < np.where(X[:, 0] > 0.7, 0.12, 0.02)
    rules = learn(method, X[:8000], y[:8000], class_weight="balanced")
    flagged, truth = rules.predict(X[8000:]), y[8000:]
    assert (flagged[truth].mean() + 1 - flagged[~truth].mean()) / 2 > 0.66
    assert rules.n_conditions < 150
