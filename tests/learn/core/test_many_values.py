import math

import numpy as np
import pandas as pd
import pytest

from treerules import RuleClassifier
from treerules.learn.core.many_values import discoveries, p_values
from treerules.model.conditions import iter_tests, literals

pytestmark = pytest.mark.filterwarnings("ignore::treerules.TreeRulesWarning")


def codes(rng, n_values, n_rows):
    return np.array([f"v{code}" for code in rng.integers(n_values, size=n_rows)], object)


def listed(rules, name):
    tests = [test for rule in rules.rules for test in iter_tests(rule.condition) if test.name == name]
    return {value for test in tests for value in literals(test)}


@pytest.mark.parametrize("control", [{}, {"class_weight": "balanced"}, {"costs": {(True, False): 6}}, "weights"])
def test_random_columns_with_many_values_change_nothing(control):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((1500, 3)), columns=list("abc"))
    y = rng.random(1500) < X.a * X.b
    weights, settings = (rng.lognormal(size=1500), {}) if control == "weights" else (None, control)
    noisy = X.assign(state=codes(rng, 50, 1500), prefix=codes(rng, 300, 1500))
    plain, with_noise = (RuleClassifier(**settings).fit(own, y, weights).ruleset_ for own in (X, noisy))
    assert plain.rules
    assert with_noise.rules == plain.rules


def test_fifteen_values_among_two_hundred_are_found():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"town": codes(rng, 200, 5000), "age": rng.random(5000)})
    risky = {f"v{code}" for code in range(15)}
    y = rng.random(5000) < np.where(X.town.isin(risky), 0.8, 0.1 + 0.2 * X.age)
    rules = RuleClassifier().fit(X, y).ruleset_
    assert listed(rules, "town") == risky
    assert rules.measure(X, y).model == rules.model
    assert rules.decide({"town": "never seen", "age": 0.5}).outcome is False


def test_a_policy_on_half_of_the_values_is_learned_exactly():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"product": codes(rng, 60, 3000), "amount": rng.integers(100, size=3000)})
    y = X["product"].isin([f"v{code}" for code in range(30)]) & (X.amount > 50)
    rules = RuleClassifier().fit(X, y).ruleset_
    assert (rules.predict(X) == y).all()
    assert rules.n_conditions == 2


@pytest.mark.parametrize("partner", ["flag", "amount", "region"])
def test_values_whose_effects_cancel_are_kept(partner):
    rng = np.random.default_rng(0)
    product, region, flag, amount = rng.integers([20, 16, 2, 100], size=(3000, 4)).T
    X = pd.DataFrame({"product": product, "region": region}).map("v{}".format).assign(flag=flag, amount=amount)
    y = product % 2 == {"flag": flag, "amount": amount > 49, "region": region % 2}[partner]
    rules = RuleClassifier().fit(X[:2000], y[:2000]).ruleset_
    assert (rules.predict(X[2000:]) == y[2000:]).all()
    assert rules.n_conditions == 4


def test_values_shared_by_a_few_related_rows_are_not_listed():
    rng = np.random.default_rng(0)
    families = rng.integers(700, size=1300)
    X = pd.DataFrame({"ticket": [f"T {family}" for family in families], "fare": rng.random(1300)})
    y = X.fare + rng.normal(0, 0.4, 700)[families] > 0.6
    assert not listed(RuleClassifier(types={"ticket": "category"}).fit(X, y).ruleset_, "ticket")


@pytest.mark.parametrize(("rows", "hits", "share"), [(20, 15, 0.3), (200, 12, 0.02), (8, 7, 0.5), (3, 2, 0.01)])
def test_p_values_are_near_the_exact_binomial_tail(rows, hits, share):
    labels, zeros = (np.arange(rows) < hits).astype(np.uint16), np.zeros(rows, np.uint32)
    exact = sum(math.comb(rows, k) * share**k * (1 - share) ** (rows - k) for k in range(hits, rows + 1))
    [found] = p_values(zeros, 1, labels, np.ones(rows), zeros, np.array([[1 - share, share]]))
    assert 0.8 < found / (2 * exact) < 4  # for very few rows, they err on the safe side


def test_one_odd_row_among_nearly_pure_strata_proves_nothing():
    strata, shares = np.repeat([0, 1, 2], [5, 5, 1]), np.array([[1, 0], [0, 1], [0.98, 0.02]])
    [found] = p_values(np.zeros(11, np.uint32), 1, np.repeat([0, 1], [5, 6]), np.ones(11), strata, shares)
    assert found > 0.02  # the chance of that one row


def test_discoveries_step_up():
    # With five null tests the limits are 0.02, 0.04, 0.06, ...: the second value passes and carries the first.
    assert discoveries(np.array([0.03, 0.9, 0.035, 0.07, 0.8]), 0.1).tolist() == [True, False, True, False, False]


def test_an_unused_column_is_declared_without_its_many_values():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"job": codes(rng, 100, 600), "state": codes(rng, 20, 600), "age": rng.random(600)})
    rules = RuleClassifier().fit(X, X.age > 0.5).ruleset_
    assert [len(item.categories) for item in rules.model.schema.inputs] == [0, 20, 0]
    assert not rules.model.stale
    assert rules.decide({"job": "never seen", "age": 0.9}).outcome is True
