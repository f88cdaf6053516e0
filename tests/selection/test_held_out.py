"""Held-out accuracy and the frontier."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_predict

import treerules
from treerules import parse, validate
from treerules.data.training import labelled_table
from treerules.learn.core.folds import stratified_folds
from treerules.learn.learner import Learner
from treerules.selection import splits
from treerules.selection.held_out import plan_for


def three_patterns(n_rows, noise=0.05):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 10, (n_rows, 4)), columns=list("abcd"))
    risky = (X.a > 7) | (X.b > 8) | (X.c > 8)
    return X, np.where(risky ^ (rng.random(n_rows) < noise), "bad", "good")


def test_folds_are_stratified():
    labels = np.repeat([0, 1, 2], [103, 11, 2]).astype(np.int32)
    sizes = pd.crosstab(labels, stratified_folds(labels))
    assert (sizes.max(axis=1) - sizes.min(axis=1)).max() == 1


def test_agrees_with_scikit_learn_on_the_same_folds():
    X, y = three_patterns(300)
    table = labelled_table(X, y)
    folds = [(split.training.rows, split.test.rows) for split in splits.plan_validation(table).splits]
    predicted = cross_val_predict(treerules.RuleClassifier(costs={("bad", "good"): 3}), X, y, cv=folds)
    result = treerules.validate(X, y, costs={("bad", "good"): 3}).validation
    assert result.accuracy == pytest.approx((predicted == y).mean())
    assert result.cost == pytest.approx(((predicted != y) * np.where(y == "bad", 3, 1)).mean())
    assert result.majority_accuracy == pytest.approx((y == "good").mean())


def test_noise_is_not_mistaken_for_skill():
    result = treerules.validate(*three_patterns(600, noise=0.5), method="c45", confidence=0.9).validation
    assert abs(result.accuracy - 0.5) < 3 * result.standard_error


def test_large_tables_get_one_hold_out_and_tiny_ones_none(monkeypatch):
    monkeypatch.setattr(splits, "MOST_CROSS_VALIDATED_ROWS", 100)
    assert treerules.validate(*three_patterns(200)).validation.rows == 40
    assert plan_for(Learner(labelled_table(*three_patterns(9)))) is None


def test_frontier_rises_to_the_true_size():
    X, y = three_patterns(500, noise=0)
    points = treerules.frontier(X, y, default_class="good")
    assert [point.n_rules for point in points] == [1, 2, 3]
    assert points[0].accuracy < points[1].accuracy < points[2].accuracy == 1
    assert points.suggested is points.pick(3) is points.pick(7)
    assert points[1].model.rules == treerules.RuleClassifier(max_rules=2, default_class="good").fit(X, y).ruleset_.rules
    with pytest.raises(treerules.TreeRulesError, match="Its sizes are 1, 2, 3"):
        points.pick(0)
    with pytest.raises(treerules.TreeRulesError, match="Did you mean 'max_rules'"):
        treerules.frontier(X, y, maxrules=2)


def test_a_pinned_literal_counts_as_a_number_where_only_a_replaced_rule_computed():
    X = pd.DataFrame({"a": np.arange(200.0) % 50})
    keep = parse("rule top pinned: if a >= 40 then 1000\nrule rest: if a > 0 then a * 2\ndefault 0")
    assert validate(X, np.where(X.a >= 40, 1000, X.a * 2), keep=keep).validation.mae < 5


@pytest.mark.parametrize(
    ("settings", "heading"),
    [
        ({"costs": {("bad", "good"): 3}}, "Cost"),
        ({"class_weight": "balanced"}, "Balanced"),
        ({"flag_rate": 0.5}, "Caught"),
    ],
)
def test_the_frontier_suggests_by_what_the_settings_aim_at(settings, heading):
    points = treerules.frontier(*three_patterns(800, noise=0), default_class="good", **settings)
    assert points.suggested.n_rules == 3
    assert heading in str(points)


def test_a_number_has_a_frontier_and_can_be_tested_on_separate_rows():
    X, _ = three_patterns(600)
    y = 10.5 * (X.a > 4) + 7.25 * (X.b > 6) + np.random.default_rng(1).normal(0, 0.1, len(X))
    assert treerules.frontier(X, y).suggested.validation.r2 > 0.99
    point = validate(X[:400], y[:400], test=(X[400:], y[400:]))
    assert point.validation.mae == pytest.approx((point.ruleset.predict(X[400:]) - y[400:]).abs().mean())
