import numpy as np
import pandas as pd
import pytest

from treerules import TreeRulesError, TreeRulesWarning, frontier, parse, relearn
from treerules.learn.revise.relearn import relearning_notes

OLD = """# Opening words.
ruleset "policy" format 1
target status: "good", "bad", "refer"

input age: number required  # in years
input debt: number missing {-999}
input income: number
input home: category {"rent", "boat"}

let burden = debt / income

rule guess: if age > 70 then "bad"

# The committee's rule.
rule bad_1 pinned: if age < 25 and home = "rent" then "refer" because "Young tenant"

default "good" because "Nothing against"

example {age: 20, home: "rent"} gives "refer"
"""


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "age": rng.integers(18, 60, 400),
            "debt": rng.integers(1, 100, 400),
            "income": rng.integers(50, 150, 400),
            "home": rng.choice(["Rent", "own"], 400),
        }
    )
    young_tenant = (X.age < 25) & (X.home == "Rent")
    return X, np.where(young_tenant | (X.debt / X.income > 0.8), "bad", "good"), young_tenant


def test_no_let_gets_round_a_monotone_input(data):
    X, y, _ = data
    new = relearn(parse(OLD), X, y, default_class="good", monotone={"debt": "decreasing"})
    assert new.model.used_lets == ()
    assert not ((new.predict(X.assign(debt=1)) == "good") & (new.predict(X.assign(debt=99)) == "bad")).any()


def test_keeps_what_is_pinned_and_learns_from_the_rows_left(data):
    X, y, young_tenant = data
    old = parse(OLD)
    new = relearn(old, X, y, default_class="good")
    text = new.to_text(counts=False)
    for kept in old.to_text().split("\n\n"):
        assert (kept in text) == ("guess" not in kept and "boat" not in kept)
    assert "input age: number required  # in years\ninput debt: number missing {-999}" in text
    assert 'input home: category {"rent", "boat", "own"}' in text
    assert [rule.name for rule in new.rules] == ["bad_1", "bad_2"]
    assert new.rules[1].condition.name == "burden"
    assert new.predict(X).tolist() == np.where(young_tenant, "refer", y).tolist()
    assert new == new.measure(X, y)


def test_a_column_that_becomes_an_input_is_named(data):
    X, old = data[0].assign(arrears=np.arange(400) % 3), parse(OLD)
    new = relearn(old, X, np.where((X.arrears > 0) & (X.age > 35), "bad", "good"))
    assert relearning_notes(old.model, new.model)[0].endswith("no input before: 'arrears'.")


def test_the_target_column_is_never_an_input(data):
    X, y, _ = data
    assert relearn(parse(OLD), X.assign(status=y), y) == relearn(parse(OLD), X, y)


def test_a_weight_of_zero_leaves_the_row_out(data):
    X, y, _ = data
    weights = np.arange(400) % 3
    kept = weights > 0
    expected = relearn(parse(OLD), X[kept], y[kept], sample_weight=weights[kept])
    assert relearn(parse(OLD), X, y, sample_weight=weights) == expected


def test_a_pinned_rule_may_test_an_id(data):
    X, y, _ = data
    X["id"] = [f"A{n}" for n in range(400)]
    with pytest.warns(TreeRulesWarning, match="'id' is left out"):
        new = relearn(parse('rule vip pinned: if id = "A7" then "good"\ndefault "bad"'), X, y)
    assert new.rules[0].counts.total == 1
    assert new.apply(X)[7] == "vip"
    assert new.to_text().count('"A') == 1


def test_pinned_rules_that_leave_no_row(data):
    X, y, _ = data
    new = relearn(parse('rule all pinned: if age > 0 then "good"\ndefault "bad"'), X, y)
    assert ([rule.name for rule in new.rules], new.default.outcome) == (["all"], "bad")


def test_examples_that_now_fail_are_reported(data):
    X, y, _ = data
    with pytest.warns(TreeRulesWarning, match='Line 20 of the old rules: This example should give "bad"'):
        relearn(parse(OLD + 'example {age: 80, debt: 1, income: 99} gives "bad"'), X, y)


def test_validation_sets_aside_outcomes_that_are_no_label(data):
    X, y, young_tenant = data
    validation = frontier(X, y, keep=parse(OLD)).suggested.validation
    assert (validation.set_aside, validation.rows) == (young_tenant.sum(), 400 - young_tenant.sum())


def test_refusals(data):
    X, y, _ = data
    with pytest.raises(TreeRulesError, match="The rules use 'age'"):
        relearn(parse(OLD), X.drop(columns="age"), y)
    with pytest.raises(TreeRulesError, match="not of the same type"):
        relearn(parse("if age > 1 then 1\ndefault 0"), X, y)
