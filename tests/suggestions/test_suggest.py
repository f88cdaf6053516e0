import numpy as np
import pandas as pd
import pytest

import treerules
from treerules import DataError, RuleClassifier, TreeRulesError, parse, relearn


def table(n=3000, seed=0, noise=0.1):
    """Bad where a > 0.5, but for the noise."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.random(n).round(3), "b": rng.random(n).round(3), "c": rng.choice(list("wxyz"), n)})
    return X, np.where((X.a > 0.5) != (rng.random(n) < noise), "bad", "good")


def graded(n=6000, seed=0):
    """The risk rises evenly with a, up to 0.5."""
    X, _ = table(n, seed)
    return X, np.where(np.random.default_rng(seed + 1).random(n) < X.a / 2, "bad", "good")


def policy(cut=0.8, head="", tail=""):
    return parse(f'{head}\nrule high: if a > {cut} then "bad"\ndefault "good"\n{tail}')


def flagged(rules, X):
    return rules.predict(X) == "bad"


def test_the_gain_holds_on_new_rows():
    rules, (X, y), (new_X, new_y) = policy(), table(), table(100_000, seed=1)
    found = rules.suggest(X, y)
    assert [(own.kind, own.rule) for own in found] == [("move threshold", "high")]  # and not the same cure thrice
    best = found[0]
    real = (best.ruleset.predict(new_X) == new_y).mean() - (rules.predict(new_X) == new_y).mean()
    assert best.interval[0] < real < best.interval[1] < real + 0.06
    assert best.description == "In rule high, change `a > 0.8` to `a > 0.5`."
    assert best.edit.applied_to(rules.to_text()) == best.text
    assert found.current == pytest.approx((rules.predict(X) == y).mean())


@pytest.mark.parametrize("noise", [0.4, 0.5])
def test_a_right_policy_gets_none(noise):
    """Coin tosses are the worst case, since no edit loses either."""
    assert sum(bool(policy(0.5).suggest(*table(400, seed, noise))) for seed in range(60)) <= (5 if noise == 0.5 else 1)


def test_copies_and_groups_are_no_evidence():
    X, y = table(150, noise=0.5)
    rows = np.tile(np.arange(150), 8)
    assert not policy(0.5).suggest(X.iloc[rows], y[rows])
    near = X.iloc[rows].assign(b=X.b.to_numpy()[rows] + np.arange(1200) * 1e-7, who=rows)
    assert policy(0.5).suggest(near.drop(columns="who"), y[rows])
    assert not policy(0.5).suggest(near, y[rows], group="who")
    assert "'customer_id'" in policy(0.5).suggest(near.rename(columns={"who": "customer_id"}), y[rows]).method


def test_an_edit_must_hold_on_later_rows_and_on_test_rows():
    X, y = table()
    X["t"] = np.arange(len(X))
    changed = np.where(X.t < 2400, y, policy().predict(X))
    assert policy().suggest(X, y, time="t")
    assert not policy().suggest(X, changed, time="t")
    assert policy().suggest(X, y, test=table(seed=1))[0].kind == "move threshold"
    assert not policy().suggest(X, y, test=(X, policy().predict(X)))


def test_counts_are_evidence_and_weights_are_not():
    X, y = pd.DataFrame({"a": [0.1, 0.6, 0.9], "n": [300, 200, 100]}), ["good", "bad", "bad"]
    best = policy(head="purpose counted by n").suggest(X, y)[0]
    assert (best.mended, best.spoiled, best.gain) == (200, 0, pytest.approx(1 / 3))
    X, y = table(20, noise=0)
    assert not policy().suggest(X, y, sample_weight=np.full(20, 1000.5))
    with pytest.raises(DataError, match="row weights"):
        policy(head="purpose weighted").suggest(X, y)


def test_costs_are_the_files_unless_given():
    X, y = graded()
    rules = policy(head='purpose costs {"bad" as "good": 5}')
    best = rules.suggest(X, y)[0]
    assert best.measure == "cost"
    assert flagged(best.ruleset, X).mean() == pytest.approx(2 / 3, abs=0.1)  # where the risk is above 1 in 6
    assert flagged(rules.suggest(X, y, costs={("good", "bad"): 5})[0].ruleset, X).mean() < 0.02


def test_a_run_of_cheap_wins_is_not_enough():
    X = pd.DataFrame({"a": np.arange(1000) / 1000})
    y = np.where((X.a > 0.83) & (np.arange(1000) % 10 == 0), "bad", "good")
    assert not policy().suggest(X, y, costs={("bad", "good"): 50})


def test_a_budget_is_used_and_kept():
    X, y = graded()
    best = policy(0.95, "purpose flag rate 0.2").suggest(X, y)[0]
    assert best.measure == "recall"
    assert 0.15 < flagged(best.ruleset, X).mean() <= 0.2
    assert not policy(0.8).suggest(X, y, flag_rate=0.2)
    best = policy(0.5).suggest(X, y, flag_rate=0.2)[0]
    assert best.measure == "flag rate"
    assert 0.15 < flagged(best.ruleset, X).mean() <= 0.2
    for cut, measure in ((0.95, "recall"), (0.1, "precision")):
        best = policy(cut).suggest(X, y, min_precision=0.4)[0]
        assert best.measure == measure
        assert 0.4 <= (y[flagged(best.ruleset, X)] == "bad").mean() < 0.44


def test_pinned_rules_keep_their_rows_and_their_constants():
    X, y = table()
    rules = parse("""let top = 0.8
        rule vip pinned: if c = "x" and a < top then "good"
        rule high: if a > top then "bad"
        default "good" """)
    found = rules.suggest(X, y)
    assert "no longer follows top" in found[0].cautions[0]
    for own in found:
        assert own.ruleset.rules[0] == rules.rules[0]
        assert ((own.ruleset.apply(X) == "vip") == (rules.apply(X) == "vip")).all()


def test_an_edit_stops_short_of_an_example():
    X, y = table()
    edited = policy(tail='example {a: 0.6} gives "good"').suggest(X, y)[0].ruleset
    assert 0.6 <= edited.rules[0].condition.value < 0.65


def test_monotone_inputs_keep_their_direction():
    X, _ = table()
    y = np.where((X.a > 0.5) & (X.a <= 0.8), "bad", "good")
    assert policy(0.5).suggest(X, y)[0].description == "In rule high, add `and a <= 0.8`."
    assert not policy(0.5).suggest(X, y, monotone={"a": "increasing"}, default_class="good")
    bands = parse('if a between 0.5 and 0.7 then "bad" if a > 0.7 then "bad" default "good"')
    y = np.where((X.a > 0.85) | X.a.between(0.5, 0.7), "bad", "good")
    assert bands.suggest(X, y)
    assert not bands.suggest(X, y, monotone={"a": "decreasing"})


@pytest.mark.parametrize("default_class", [None, "good"])
def test_the_file_records_its_monotone_inputs(default_class):
    X, _ = table()
    way, raised = ("increasing", "bad") if default_class else ("decreasing", "good")
    y = np.where((X.a > 0.5) & (X.a <= 0.85), "bad", "good")
    learned = RuleClassifier(monotone={"a": way}, default_class=default_class).fit(X, y).ruleset_
    assert f'purpose monotone {{a: "{way}"}} for "{raised}"' in learned.to_text()
    rules = parse(learned.to_text())
    assert rules == learned == parse(learned.export("json"))
    assert not rules.suggest(X, y)
    assert rules.suggest(X, y, monotone={})[0].ruleset.decide({**X.iloc[0], "a": 0.9}).outcome == "good"
    for other_default in (None, "good"):
        again = relearn(rules, X, y, default_class=other_default)
        assert again.purpose == rules.purpose
        assert [again.decide({**X.iloc[0], "a": a}).outcome for a in (0.1, 0.7, 0.9)] == ["good", "bad", "bad"]
    assert relearn(rules, X, y, monotone={}).purpose.monotone is None
    assert relearn(rules, X.drop(columns="a"), y).purpose.monotone is None


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ('{a: "increasing"}', "which class"),
        ('{a: "up"} for "bad"', '"increasing" or "decreasing"'),
        ('{a: "increasing"} for "bda"', "purpose monotone.*'bda'"),
        ('{aa: "increasing"} for "bad"', "'aa', which is not an input"),
    ],
)
def test_a_faulty_monotone_line_is_refused(setting, message):
    with pytest.raises(TreeRulesError, match=message):
        parse(f'purpose monotone {setting} if a > 0.5 then "bad" default "good"').suggest(*table())


def test_the_limit_the_lines_and_a_fixed_date_are_pointed_out():
    X, y = graded()
    found = parse('if a > 0.95 then "bad" default "good"').suggest(X, y, flag_rate=0.2)
    assert found.notes == (
        f"The limit is a flag rate of 20.0%, and the rules are at {(X.a > 0.95).mean():.1%}.",
        "Line numbers are those of to_text().",
    )
    X = pd.DataFrame({"a": 0.0, "day": pd.date_range("2024-01-01", periods=300)})
    found = policy().suggest(X, np.where(X.index > 200, "bad", "good"))
    assert any("tests day against a fixed date" in text for text in found[0].cautions)


def test_a_rule_that_an_edit_leaves_idle_is_named():
    X, y = table()
    text = 'rule high: if a > 0.8 then "bad" rule next: if a > 0.7 then "bad" default "good"'
    widened = next(own for own in parse(text).suggest(X, y) if own.rule == "high")
    rows = ((X.a > 0.7) & (X.a <= 0.8)).sum()
    assert f"None of these rows would be left for rule next, which now decides {rows}." in widened.cautions


def test_actions_outputs_and_reasons():
    X, y = table()
    rules = parse("""target y: "decline" means "bad", "review" means "bad", "accept" means "good", "refer"
        rule manual: if c = "w" then "refer" with {queue: 0}
        rule high: if a > 0.8 then "decline" with {queue: 1} because "Above 0.8"
        rule odd: if a > 0.6 and b > 0.9 then "review" with {queue: 2}
        default "accept" with {queue: 3}""")
    found = rules.suggest(X, y)
    assert "No label is 'refer'" in found.notes[0]
    for own in found:
        assert ((own.ruleset.predict(X) == "refer") == (X.c == "w")).all()
    rules = parse(rules.to_text().replace("a > 0.6 and b > 0.9", 'a > 0.6 and b > 0.9 and c = "x"'))
    cautions = " ".join(rules.suggest(X, y)[0].cautions)
    assert 'The reason "Above 0.8" of rule high may become false' in cautions
    assert 'go from "review" with {queue: 2} to "decline" with {queue: 1}' in cautions


def test_the_points_of_an_add():
    X, _ = table()
    card = """score s starts at 0 add {} to s if a > 0.5 because "High a" add 4 to s if b > 0.5 add 3 to s if c = "x"
        if s >= 7 then "bad" default "good" """
    y = parse(card.format(5)).predict(X)
    best = parse(card.format(-2)).suggest(X, y)[0]
    assert (best.kind, best.spoiled) == ("change points", 0)
    assert (best.ruleset.predict(X) == y).all()
    assert "change sign" in best.cautions[0]


def test_only_declared_inputs_are_tested_and_never_the_labels():
    X, y = table()
    assert "Callers must then pass a" in parse('default "good"').suggest(X, y)[0].cautions[0]
    assert not parse('input b: number if b > 2 then "bad" default "good" ').suggest(
        X, np.where(X.a > 0.7, "bad", "good")
    )
    assert not policy(0.5).suggest(X.assign(y=y), pd.Series(y, name="y"))
    leak = policy(0.5).suggest(X.assign(lost=(y == "bad") * 1.0), y)[0]
    assert any("'lost'" in text for text in leak.cautions)


def test_nested_records():
    X, y = table()
    records = [{"p": {"a": a}, "tags": [a]} for a in X.a]
    assert "`p.a > 0.5`" in parse('if p.a > 0.8 then "bad" default "good"').suggest(records, y)[0].description


def test_what_is_lacking_is_named():
    X, y = table(100)
    with pytest.raises(DataError, match="true outcome"):
        policy().suggest(X, None)
    with pytest.raises(DataError, match="'a'"):
        policy().suggest(X[["b"]], y)
    with pytest.raises(DataError, match="No label matches"):
        policy().suggest(X, ["yes"] * 100)
    with pytest.raises(TreeRulesError, match="compute their outcome"):
        treerules.parse("default a * 2").suggest(X, y)
    with pytest.raises(TreeRulesError, match="only one of"):
        policy().suggest(X, y, flag_rate=0.1, min_precision=0.5)
