"""Learning to a flag rate or a precision, and what respects it afterwards."""

import numpy as np
import pandas as pd
import pytest

from treerules import RuleClassifier, TreeRulesError, TreeRulesWarning, parse, relearn, validate
from treerules.cli import main

METHODS = ["compact", "c45", "points"]


def loans(seed, n):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, 6)).round(2), columns=["debt", "age", "a", "b", "c", "d"])
    X["town"] = rng.choice(list("pqrs"), n)
    risk = 1 / (1 + np.exp(3.3 - X.debt + 0.6 * X.age - (X.town == "q")))
    return X, np.where(rng.random(n) < risk, "bad", "good"), risk.to_numpy()


X, Y, _ = loans(0, 3000)
NEW_X, NEW_Y, NEW_RISK = loans(1, 30_000)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("rate", [0.02, 0.1, 0.3])
def test_a_flag_rate_is_used_and_kept(method, rate):
    rules = parse(RuleClassifier(method, flag_rate=rate).fit(X, Y).ruleset_.to_text())
    assert (rules.purpose.flag_rate, rules.purpose.flagged) == (rate, "bad")
    assert 0.7 * rate < (rules.predict(X) == "bad").mean() <= rate
    flags = np.asarray(rules.predict(NEW_X)) == "bad"
    assert flags.mean() < rate + 2.5 * (rate / len(X)) ** 0.5
    best = np.sort(NEW_RISK)[-int(rate * len(NEW_X)) :].sum()
    assert NEW_RISK[flags].sum() > (0.5 if method == "c45" else 0.65) * best


@pytest.mark.parametrize("method", METHODS)
def test_a_precision_holds_on_new_rows(method):
    rules = RuleClassifier(method, min_precision=0.25).fit(X, Y).ruleset_
    flagging = rules.evaluate(NEW_X, NEW_Y).flagging
    assert flagging.precision > 0.23
    assert flagging.caught > (0.1 if method == "c45" else 0.25)


def test_a_precision_out_of_reach_is_reported_with_the_best():
    with pytest.warns(TreeRulesWarning, match=r"90.0% cannot be met on new rows.*held-out precision of \d"):
        rules = RuleClassifier(min_precision=0.9).fit(X, Y).ruleset_
    assert abs(rules.model.held_out.value - rules.evaluate(NEW_X, NEW_Y).flagging.precision) < 0.15


def test_noise_does_not_meet_a_precision():
    with pytest.warns(TreeRulesWarning, match="cannot be met|nothing is flagged"):
        RuleClassifier(min_precision=0.3).fit(X, np.random.default_rng(0).permutation(Y))


def test_no_flags_are_wasted_once_all_is_caught():
    y = np.where((X.debt > 1.5) & (X.age < 0), "bad", "good")
    assert (RuleClassifier(flag_rate=0.2).fit(X, y).predict(X) == y).mean() > 0.99


def test_the_rate_is_of_the_weights_and_limits_hold():
    weights = np.where(X.debt > 1, 5.0, 1.0)
    settings = {"flag_rate": 0.1, "max_rules": 2, "max_conditions": 2, "monotone": {"debt": "increasing"}}
    rules = RuleClassifier(**settings).fit(X, Y, weights).ruleset_
    assert 0.07 < np.average(rules.predict(X) == "bad", weights=weights) <= 0.1
    assert rules.n_conditions <= 4
    assert "debt <" not in rules.to_text()


@pytest.mark.parametrize("method", ["compact", "c45"])
def test_rules_keep_their_support(method):
    rules = RuleClassifier(method, flag_rate=0.1, min_support=200).fit(X, Y).ruleset_.model.rules
    assert min(rule.counts.total for rule in rules) >= 200


def test_row_order_changes_nothing():
    order = np.random.default_rng(0).permutation(len(X))
    one, other = (RuleClassifier(min_precision=0.25).fit(X.iloc[rows], Y[rows]) for rows in (order, np.sort(order)))
    assert one.ruleset_.to_text() == other.ruleset_.to_text()


@pytest.mark.parametrize(
    ("settings", "y", "message"),
    [
        ({"flag_rate": 10}, Y, "flag_rate must be a share"),
        ({"flag_rate": 0.1, "class_weight": "balanced"}, Y, "one or the other"),
        ({"min_precision": 0.1}, np.arange(len(Y)) % 3, "two classes"),
    ],
)
def test_bad_budgets_are_refused(settings, y, message):
    with pytest.raises(TreeRulesError, match=message):
        RuleClassifier(**settings).fit(X, y)


def test_pinned_rules_use_up_the_budget_when_relearning():
    head = 'target y: "bad", "good"\npurpose flag rate 0.1\n'
    old = parse(head + 'rule watch pinned: if a > 1.7 then "bad"\ndefault "good"')
    new = relearn(old, X, Y)
    assert new.purpose.flag_rate == 0.1
    assert 0.08 < (new.predict(X) == "bad").mean() <= 0.1
    assert 0.08 < validate(X, Y, keep=old).validation.flagging.flag_rate < 0.115
    with pytest.warns(TreeRulesWarning, match="pinned rules break the budget"):
        relearn(parse(head + 'rule watch pinned: if a > 0 then "bad"\ndefault "good"'), X, Y)
    with pytest.warns(TreeRulesWarning, match="replace the old limit"):
        assert relearn(old, X, Y, class_weight="balanced").purpose.flag_rate is None


def test_pruning_keeps_the_catch_and_the_limit():
    text = """purpose flag rate 0.1
        rule risky: if debt > 1 and a > 0 then "bad"
        rule safe: if debt < -2 then "bad"
        default "good"
    """
    pruned = parse(text).prune(X, Y)
    assert [rule.name for rule in pruned.model.rules] == ["risky"]
    assert 0.05 < (pruned.predict(X) == "bad").mean() <= 0.1


def test_check_reports_a_broken_budget():
    def found(cut, *labels):
        text = f'purpose flag rate 0.1\npurpose min precision 0.2\nif debt > {cut} then "bad"\ndefault "good"'
        return [own.message for own in parse(text).check(X, *labels) if own.kind == "over-budget"]

    wasteful = parse(
        'purpose flag rate 0.2\nif debt > 1.4 then "bad"\nrule safe: if debt < -1.4 then "bad"\ndefault "good"'
    )
    assert [own.rule for own in wasteful.check(X, Y) if own.kind == "harmful-rule"] == ["safe"]
    assert not found(1.4, Y)
    assert len(found(0, Y)) == 2
    assert "of the rows are flagged, and the limit is 10.0%" in found(0)[0]


def test_the_command_takes_percentages(tmp_path, capsys):
    X.assign(y=Y).to_csv(path := tmp_path / "loans.csv", index=False)
    arguments = ["learn", str(path), "--target", "y", "--flag-rate"]
    assert not main([*arguments, "7%"])
    printed = capsys.readouterr().out
    assert parse(printed).purpose.flag_rate == 0.07
    assert "(at most 7.0%)" in printed
    assert main([*arguments, "10"])
    assert "such as 10% or 0.1" in capsys.readouterr().err


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize("rate", [0.05, 0.6])
def test_a_scorecard_spends_its_budget_although_many_rows_tie(way, rate):
    debts = pd.DataFrame({"debt": way * X.debt})
    rules = RuleClassifier("points", flag_rate=rate, max_rules=1).fit(debts, Y).ruleset_
    flags = np.asarray(rules.predict(debts)) == "bad"
    assert 0.8 * rate < flags.mean() <= rate
    assert X.debt[flags].min() > X.debt[~flags].max()
    assert all(rules.model.calibrated)


def test_values_without_an_effect_are_not_listed():
    for seed in range(4):
        noisy = X.assign(job=np.random.default_rng(seed).choice(list("abcdefghijk"), len(X)))
        assert "job" not in {own.name for own in RuleClassifier(flag_rate=0.1).fit(noisy, Y).ruleset_.model.used_inputs}


def test_a_precision_holds_for_new_customers():
    def visits(seed, n):
        rng, owners = np.random.default_rng(seed), np.repeat(np.arange(n), 12)
        X = pd.DataFrame(rng.normal(size=(n, 6)).round(3)[owners]).add_prefix("x")
        X = X.assign(spend=rng.normal(size=len(X)).round(2), customer_id=owners)
        return X, X.x0 + 0.3 * X.spend + rng.normal(size=n)[owners] + 0.3 * rng.normal(size=len(X)) > 1.5

    (new, bad), card = visits(99, 2000), RuleClassifier("points", min_precision=0.45)
    with pytest.warns(TreeRulesWarning, match="customer_id"):
        card.fit(*visits(1, 300))
    assert bad[card.predict(new)].mean() > 0.45
