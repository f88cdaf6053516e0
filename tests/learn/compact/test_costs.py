import numpy as np
import pandas as pd
import pytest

from treerules import RuleClassifier
from treerules.data.training import labelled_table
from treerules.learn.compact.tuning import Tuning
from treerules.learn.pipeline import learn_rules
from treerules.learn.settings import Settings

pytestmark = pytest.mark.filterwarnings("ignore::treerules.TreeRulesWarning")


def loans(seed, n=3000):
    """5% bad, with a signal too weak for a deep tree to show."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 6)).round(3), columns=list("abcdef"))
    return X, rng.random(n) < 1 / (1 + np.exp(3.15 - 0.7 * X.a.to_numpy() - 0.3 * X.b.to_numpy()))


def best_threshold_cost(X, y, cost):
    savings = [
        np.where(y, cost, -1)[np.argsort(sign * X[name].to_numpy())].cumsum().max() for name in X for sign in (1, -1)
    ]
    return cost * y.sum() - max(0, *savings)


@pytest.mark.parametrize("seed", range(3))
def test_a_rising_cost_flags_steadily_more_and_beats_one_threshold(seed):
    (X, y), shares = loans(seed), []
    for cost in (5, 8, 10, 12, 13, 20):
        flagged = RuleClassifier(costs={(True, False): cost}).fit(X, y).predict(X)
        shares.append(flagged.mean())
        assert cost * (y & ~flagged).sum() + (flagged & ~y).sum() <= 1.02 * best_threshold_cost(X, y, cost)
    assert np.diff(shares).min() > -0.025
    assert shares[0] < shares[2] < shares[-1]


def test_one_test_replaces_a_list_that_is_dearer():
    X, y = loans(0)
    no_search = Tuning(trial_share=np.inf)
    model = learn_rules(labelled_table(X, y), Settings(costs={(True, False): 13}), tuning=no_search)
    assert [item.name for item in model.used_inputs] == ["a"]
    assert model.default.outcome is False


@pytest.mark.parametrize("method", ["compact", "c45"])
def test_class_weights_are_costs_and_leave_the_counts_alone(method):
    X, y = loans(0)
    weighted = RuleClassifier(method, class_weight={True: 12}).fit(X, y).ruleset_
    assert weighted.rules
    assert weighted.rules == RuleClassifier(method, costs={(True, False): 12}).fit(X, y).ruleset_.rules
    assert all(rule.counts.weights is None for rule in weighted.rules)


@pytest.mark.parametrize("seed", range(2))
def test_no_rules_stand_in_for_the_default(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"year": rng.integers(7, size=3000), **{name: rng.random(3000).round(2) for name in "abc"}})
    y = rng.random(3000) < np.where((X.a > 0.6) & (X.b > 0.5) & (X.c > 0.3), 0.03, 0.33)
    rules = RuleClassifier(costs={(True, False): 6}).fit(X, y).ruleset_
    assert [rule.outcome for rule in rules.model.deciders] == [False, True]
