from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import treerules
from treerules import DataError, RuleClassifier, TreeRulesWarning, parse
from treerules.data.training import labelled_table
from treerules.learn.points import scorecard
from treerules.learn.points.tuning import Tuning
from treerules.learn.settings import Settings

pytestmark = pytest.mark.filterwarnings("ignore::treerules.TreeRulesWarning")


def loans(size=4000, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "debt": random.random(size),
            "age": random.integers(18, 80, size),
            "home": random.choice(["own", "rent", "other"], size),
            "income": np.where(random.random(size) < 0.1, np.nan, random.lognormal(10, 0.5, size)),
            "noise": random.normal(size=size),
        }
    )
    log_odds = -4 + 2 * (X.debt > 0.6) + 1.0 * (X.age <= 30) + 1.0 * (X.home == "rent") + 1.5 * X.income.isna()
    chances = 1 / (1 + np.exp(-log_odds))
    return X, pd.Series(np.where(random.random(size) < chances, "bad", "good"), name="status"), chances


def learn(X, y, sample_weight=None, **settings):
    return RuleClassifier("points", **settings).fit(X, y, sample_weight).ruleset_


def risks(rules, X):
    return rules.predict_proba(X)[:, rules.labels.index("bad")]


def test_a_planted_scorecard_is_found_with_small_whole_points_and_true_probabilities():
    rules, (X, y, chances) = learn(*loans()[:2]), loans(20_000, 1)
    assert {item.name for item in rules.model.used_inputs} == {"debt", "age", "home", "income"}
    assert "if income is missing" in rules.to_text()
    assert rules.n_conditions <= 10
    assert all(add.amount.value in range(-20, 21) for add in rules.model.lets[0].adds)
    assert roc_auc_score(y == "bad", risks(rules, X)) > roc_auc_score(y == "bad", chances) - 0.01
    assert np.abs(risks(rules, X) - chances).mean() < 0.02
    assert (rules.predict(X) == "bad").tolist() == (risks(rules, X) > 0.5).tolist()


def test_measuring_on_the_training_rows_only_takes_out_the_allowance_for_luck():
    X, y, _ = loans()
    rules = learn(X, y)
    assert rules == parse(rules.to_text()) == parse(rules.export("json"))
    measured = rules.measure(X, y).model
    assert replace(measured, calibration=rules.model.calibration) == rules.model
    assert 1 < measured.calibration.slope / rules.model.calibration.slope < 1.1


def test_a_weak_signal_is_not_overstated_on_new_rows():
    def weak(size, seed):
        random = np.random.default_rng(seed)
        X = pd.DataFrame(random.normal(size=(size, 12))).add_prefix("x")
        return X, np.where(random.logistic(size=size) < X.iloc[:, :4].sum(axis=1) * 0.35 - 2.3, "bad", "good")

    new, cards = weak(30_000, 99), [learn(*weak(1500, seed)) for seed in range(6)]
    ratios = [card.measure(*new).model.calibration.slope / card.model.calibration.slope for card in cards]
    assert 0.85 < np.mean(ratios) < 1.15


def test_costs_move_only_the_cut():
    X, y, _ = loans()
    plain, costly = learn(X, y), learn(X, y, costs={("bad", "good"): 9})
    assert (plain.model.lets, plain.model.calibration) == (costly.model.lets, costly.model.calibration)
    assert (costly.predict(X) == "bad").tolist() == (risks(costly, X) > 0.1).tolist()


def test_weights_restore_a_thinned_class():
    X, y, chances = loans(12_000)
    kept = (y == "bad") | (np.arange(len(y)) % 4 == 0)
    rules = learn(X[kept], y[kept], np.where(y[kept] == "bad", 1, 4))
    assert np.abs(risks(rules, X) - chances).mean() < 0.02


@pytest.mark.parametrize("default", [None, "bad", "good"])
@pytest.mark.parametrize("way", [1, -1])
def test_a_monotone_input_never_turns_back(way, default):
    X, y, _ = loans()
    X["age"] = X.age.where(X.age > 22, 79 + X.age)  # risky at both ends
    rules = learn(X, y, monotone={"age": way, "debt": way}, default_class=default)
    towards_bad = way if default == "good" else -way
    for name, steps in (("age", range(20, 105, 2)), ("debt", np.linspace(0, 1, 30))):
        curves = np.array([risks(rules, X[:100].assign(**{name: value})) for value in steps])
        assert (np.diff(curves, axis=0) * towards_bad >= 0).all()


def test_size_limits_hold():
    X, y, _ = loans()
    rules = learn(X, y, max_rules=2, max_conditions=1)
    assert (rules.n_terms, rules.n_conditions) == (3, 3)
    assert "missing" not in learn(X, y, min_support=0.15).to_text()
    assert learn(X, y, simplicity=100).n_conditions < learn(X, y).n_conditions


def test_the_order_of_rows_and_columns_changes_nothing():
    X, y, _ = loans()
    order = np.random.default_rng(1).permutation(len(y))
    assert learn(X.iloc[order, ::-1], y.iloc[order]).fingerprint == learn(X, y).fingerprint


@pytest.mark.parametrize("n_values", [10, 300])
def test_a_column_of_noise_with_many_values_is_not_listed(n_values):
    X, y, _ = loans()
    X["town"] = [f"t{number}" for number in np.random.default_rng(5).integers(n_values, size=len(y))]
    assert "town" not in {item.name for item in learn(X, y).model.used_inputs}


def test_a_sample_stands_for_a_large_table():
    X, y, chances = loans(30_000)
    model = scorecard.learn_scorecard(labelled_table(X, y), Settings("points"), Tuning(max_rows=5000))
    assert sum(rule.counts.total for rule in model.deciders) == 30_000
    assert np.abs(risks(treerules.RuleSet(model), X) - chances).mean() < 0.015


def test_a_cut_that_no_row_reaches_is_pointed_out():
    X, y, _ = loans()
    with pytest.warns(TreeRulesWarning, match="No row has the points.*flag_rate"):
        learn(X[["age"]], y)


def test_tables_with_nothing_to_learn():
    X, y, _ = loans(300)
    assert learn(X, ["good"] * 300).n_conditions == learn(X[["age"]] * 0, y).n_conditions == 0
    assert learn(X[["age"]] * 0, y, flag_rate=0.1).predict(X).tolist() == ["good"] * 300
    with pytest.raises(DataError, match="3 classes"):
        learn(X, X.home)


def test_relearning_replaces_the_score_and_keeps_pinned_rules():
    X, y, _ = loans()
    pinned = 'rule old pinned: if age > 75 then "good"\nrule bad_1'
    old = parse(learn(X[:800], y[:800]).to_text().replace("rule bad_1", pinned))
    new = treerules.relearn(old, X, y)
    assert [rule.name for rule in new.rules] == ["old", "bad_1"]
    assert [let.name for let in new.model.lets] == ["points"]
    assert new.model.calibration != old.model.calibration
    assert np.abs(risks(new, X) - risks(new.measure(X, y), X)).mean() < 0.005
    assert len(set(risks(new, X[X.age > 75]))) == 1


def test_a_score_that_a_pinned_rule_tests_stays_beside_the_new_one():
    X, y, _ = loans()
    old = parse(learn(X[:800], y[:800]).to_text().replace("rule bad_1", "rule top pinned"))
    new = treerules.relearn(old, X, y)
    assert new.model.lets[0] == old.model.lets[0]
    assert new.model.calibration.score == "points_"


def test_the_frontier_counts_add_lines():
    points = treerules.frontier(*loans(1500)[:2], method="points")
    assert [point.n_rules for point in points][:3] == [1, 2, 3]
    assert points.suggested.n_rules > 1


def test_importances_follow_the_points():
    X, y, _ = loans()
    importances = dict(zip(X, RuleClassifier("points").fit(X, y).feature_importances_, strict=True))
    assert importances["debt"] > 1.5 * importances["home"] > importances["noise"] == 0


def test_a_sharp_threshold_is_found_inside_a_bin():
    X, _, _ = loans()
    rules = learn(X, X.debt > 0.8765)
    assert (rules.n_conditions, (rules.predict(X) != (X.debt > 0.8765)).sum()) == (2, 0)


def test_noise_gives_no_scorecard():
    X, y, _ = loans()
    shuffled = (np.random.default_rng(seed).permutation(y) for seed in range(8))
    assert sum(learn(X, own).n_conditions > 0 for own in shuffled) <= 2


@pytest.mark.parametrize("seed", range(4))
def test_a_decisive_test_is_not_written_twice(seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"blocked": random.choice(["yes", "no"], 1000), "late": random.random(1000) < 0.3})
    y = random.random(1000) < np.where(X.blocked == "yes", 0.97, np.where(X.late, 0.1, 0.02))
    lines = RuleClassifier("points").fit(X, y).ruleset_.to_text().splitlines()
    tests = [line.partition(" if ")[2] for line in lines if line.startswith("add ")]
    assert 1 <= len(tests) == len(set(tests))
