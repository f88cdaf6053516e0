import numpy as np
import pandas as pd
import pytest

from treerules import RuleClassifier
from treerules.model.conditions import iter_tests, literals

pytestmark = pytest.mark.filterwarnings("ignore::treerules.TreeRulesWarning")


def payments(seed, n=20_000):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"amount": rng.lognormal(8.5, 1, n).round(2), "age": rng.integers(18, 90, n)})
    return X.assign(income=rng.lognormal(10, 0.5, n).round(), abroad=rng.random(n) < 0.3)


def bounds(rules):
    return {(test.name, *literals(test)) for rule in rules.rules for test in iter_tests(rule.condition)}


@pytest.mark.parametrize("method", ["compact", "c45"])
@pytest.mark.parametrize("seed", range(4))
def test_a_threshold_inside_a_bin_is_found_exactly(method, seed):
    X = payments(seed)
    rules = RuleClassifier(method).fit(X, X.amount > 10_000).ruleset_
    assert bounds(rules) == {("amount", 10_000)}


@pytest.mark.parametrize("seed", range(4))
def test_a_policy_of_several_rules_needs_no_patches(seed):
    X = payments(seed)
    y = (X.amount > 10_000) | ((X.amount > 2500) & (X.income <= 15_000))
    rules = RuleClassifier(default_class=False).fit(X, y).ruleset_
    assert bounds(rules) == {("amount", 10_000), ("amount", 2500), ("income", 15_000)}
    assert rules.n_conditions == 3
    assert rules.measure(X, y).model == rules.model


def test_a_threshold_that_few_rows_pass_is_found():
    X = payments(0)
    y = X.amount > 120_000
    rules = RuleClassifier().fit(X, y).ruleset_
    assert 5 < y.sum() < 25
    assert (rules.predict(X) == y).all()
    assert rules.n_conditions == 1


def test_a_threshold_need_not_be_round():
    X = payments(0)
    y = X.amount > 10_037.42
    rules = RuleClassifier().fit(X, y).ruleset_
    assert (rules.predict(X) == y).all()
    assert rules.n_conditions == 1


def test_wrong_labels_do_not_pull_a_threshold_off():
    X = payments(0)
    y = (X.amount > 10_000) ^ (np.random.default_rng(1).random(len(X)) < 0.05)
    assert bounds(RuleClassifier().fit(X, y).ruleset_) == {("amount", 10_000)}


@pytest.mark.parametrize("unit", ["D", "m"])
def test_dates_and_moments_are_cut_exactly(unit):
    offsets = np.random.default_rng(0).integers(-4000, 4000, 6000).astype(f"timedelta64[{unit}]")
    start = np.datetime64("2020-03-01", unit)
    X = pd.DataFrame({"opened": (start + offsets).astype(object)})
    y = start + offsets > start
    rules = RuleClassifier().fit(X, y).ruleset_
    assert (rules.predict(X) == y).all()
    assert rules.n_conditions == 1
    assert rules.measure(X, y).model == rules.model
