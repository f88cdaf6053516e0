import numpy as np
import pytest

from tests.learn.tables import mixed_table
from treerules import RuleClassifier, RuleSet
from treerules.data.training import labelled_table
from treerules.learn.compact.tuning import Tuning
from treerules.learn.pipeline import learn_rules
from treerules.learn.settings import Settings


def test_compact_is_the_default_and_needs_far_fewer_conditions_than_c45():
    X, y = mixed_table(0, n=6000)
    models = [model.fit(X[:3000], y[:3000]) for model in (RuleClassifier(), RuleClassifier("c45"))]
    compact, c45 = (model.score(X[3000:], y[3000:]) for model in models)
    assert compact > c45 - 0.01
    assert models[0].ruleset_.n_conditions < 0.6 * models[1].ruleset_.n_conditions


def test_simplicity_trades_accuracy_for_size():
    X, y = mixed_table(1, n=2000)
    models = [RuleClassifier(simplicity=simplicity).fit(X, y) for simplicity in (0.3, 1, 4, 15)]
    assert (np.diff([model.ruleset_.n_conditions for model in models]) < 0).all()
    assert (np.diff([model.score(X, y) for model in models]) < 0).all()


@pytest.mark.parametrize("rows", [200, 4000])
def test_pure_noise_gives_no_rules(rows):
    rng = np.random.default_rng(0)
    assert RuleClassifier().fit(rng.random((rows, 8)), rng.integers(3, size=rows)).ruleset_.rules == ()


def test_an_interaction_that_no_single_input_shows():
    X = np.random.default_rng(0).random((2000, 6))
    y = (X[:, 0] > 0.5) ^ (X[:, 1] > 0.5)
    model = RuleClassifier().fit(X[:1500], y[:1500])
    assert model.score(X[1500:], y[1500:]) > 0.97
    assert model.ruleset_.n_conditions <= 4


def test_a_wide_table_is_screened_without_losing_its_signal():
    rng = np.random.default_rng(0)
    X = rng.random((600, 400))
    y = ((X[:, 17] > 0.5) & (X[:, 388] > 0.3)) ^ (rng.random(600) < 0.05)
    rules = RuleClassifier().fit(X, y).ruleset_
    assert {item.name for item in rules.model.used_inputs} == {"x17", "x388"}
    assert rules.measure(X, y).model == rules.model


def test_a_rare_class_does_not_become_the_default_for_a_few_rows():
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(2000, 4))
        y = rng.random(2000) < np.where(X[:, 0] > 1, 0.25, 0.012)
        assert RuleClassifier().fit(X, y).ruleset_.default.outcome is False


def test_a_table_larger_than_the_search_sample():
    X, y = mixed_table(0, n=5000, noise=0)
    steps = []
    model = learn_rules(labelled_table(X, y), Settings(min_support=15), steps.append, Tuning(min_search_rows=1000))
    rules = RuleSet(model)
    assert "Refining on all rows" in steps
    assert (rules.predict(X) == y).mean() > 0.8
    assert rules.measure(X, y).model.deciders == model.deciders
    assert min(rule.counts.total for rule in rules.rules) >= 15
