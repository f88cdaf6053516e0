"""What learning records, and how its rules read."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from treerules import DataError, RuleClassifier, TreeClassifier, TreeRulesWarning, parse, relearn
from treerules.learn.rules.assemble import rule_names

RNG = np.random.default_rng(0)
X = pd.DataFrame({"x": RNG.integers(0, 100, 600), "flag": RNG.integers(0, 2, 600), "w": RNG.integers(1, 4, 600) / 2})
Y = np.where(RNG.random(600) < np.where(X.x > 70, 0.25, 0.02), "bad", "good")
COSTS = {("bad", "good"): 8}


def test_every_learner_records_its_purpose():
    settings = {"costs": COSTS, "class_weight": {"bad": 2}}
    lazy = pl.from_pandas(X).with_columns(y=pl.Series(Y)).lazy()
    for fitted in (
        RuleClassifier(**settings).fit(X, Y, "w"),
        RuleClassifier("c45", **settings).fit(X[["x"]], Y, X.w),
        RuleClassifier(**settings).fit(lazy, "y", "w"),
    ):
        purpose = parse(fitted.ruleset_.to_text()).purpose
        assert (dict(purpose.costs), purpose.class_weights, purpose.weight_column) == (COSTS, (("bad", 2),), "w")
    assert not RuleClassifier().fit(X, X.x > 50).ruleset_.purpose


def test_a_series_computed_from_an_input_is_not_that_column():
    purpose = RuleClassifier(costs=COSTS).fit(X, Y, X.w**2).ruleset_.purpose
    assert (purpose.weighted, purpose.weight_column) == (True, None)


def test_a_trees_confidence_is_the_real_share():
    rules = TreeClassifier(class_weight="balanced", max_depth=1).fit(X, Y).tree_.to_rules()
    assert dict(rules.purpose.class_weights)["bad"] == pytest.approx(300 / (Y == "bad").sum(), rel=1e-5)
    at = [rule.outcome for rule in rules.rules].index("bad")
    assert rules.model.confidences[at] == pytest.approx((Y[rules.predict(X) == "bad"] == "bad").mean(), abs=0.01)


def test_relearning_uses_the_purpose_unless_told_otherwise():
    rules = RuleClassifier(costs=COSTS).fit(X, Y, "w").ruleset_
    assert rules.rules
    assert relearn(rules, X, Y) == rules
    with pytest.warns(TreeRulesWarning, match="No rule gives 'bad'"):
        assert not relearn(rules, X, Y, costs={}, sample_weight=1).purpose
    with pytest.raises(DataError, match="weights from 'w', which the table lacks"):
        relearn(rules, X.drop(columns="w"), Y)


def test_flags_and_ranges_read_as_people_write_them():
    y = X.x.between(30, 59) & (X.flag == 1)
    rules = RuleClassifier(default_class=False).fit(X, y).ruleset_
    assert "x between 30 and 59" in str(rules)
    assert "flag = 1" in str(rules)
    assert (rules.predict(X) == y).all()


def test_names_tell_classes_apart():
    names = rule_names(["<=50K", ">50K", "<=50K", "A+", "A-", "a b", "a.b", -1, 1])
    assert names == [
        *["at_most_50k_1", "over_50k_1", "at_most_50k_2", "a_plus_1", "a_minus_1", "a_b_1", "a_b_v2_1"],
        *["minus_1_1", "class_1_1"],
    ]


def test_fit_warns_of_what_an_expert_would_object_to():
    with pytest.warns(TreeRulesWarning, match="No rule gives 'bad'. Try flag_rate"):
        RuleClassifier().fit(X[["flag"]], Y)
    with pytest.warns(TreeRulesWarning, match="'door' all but gives away the target by whether it is filled"):
        RuleClassifier().fit(X.assign(door=X.w.where((Y == "bad") ^ (X.index % 200 == 0))), Y)
    days = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=300)})
    with pytest.warns(TreeRulesWarning, match="of 'day' lie wholly in the past"):
        RuleClassifier(default_class=False).fit(days, days.day.between("2020-03-01", "2020-05-01"))


@pytest.mark.parametrize(
    "values",
    [
        np.sort(RNG.normal(size=200)).astype(np.float32),
        np.arange(200) / 100,
        pd.date_range("2020-01-01", periods=200, freq="3D"),
        pd.date_range("2020-01-01", periods=200, freq="37min", tz="Europe/Oslo"),
        pd.date_range("2020-01-01", periods=200, freq="7min").time,
    ],
    ids=["float32", "cents", "date", "zoned", "time"],
)
def test_a_range_holds_exactly_its_rows(values):
    table, y = pd.DataFrame({"x": values}), np.abs(np.arange(200) - 90) < 30
    rules = parse(RuleClassifier(default_class=False).fit(table, y).ruleset_.to_text())
    assert (len(rules.rules), rules.n_conditions) == (1, 2)
    assert (rules.predict(table) == y).all()
