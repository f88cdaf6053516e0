"""Relearning around a policy in format 2."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import VotingClassifier

from treerules import RuleClassifier, RuleSetClassifier, TreeRulesError, load, parse, relearn, validate
from treerules.cli import main

POLICY = """ruleset "orders" format 2 version "2027-01"
target status: "decline" means "fraud", "review" means "fraud", "approve" means "fine"

input amount: number between 0 and 10000
input country: category fixed
input email: text
input opened: date
input ordered: date

let large = 9000
let embargoed = {"KP", "IR"}
let age = days_between(opened, ordered)

score risk starts at 0
add 14 to risk if email contains "spam"

rule blocked pinned: if country in embargoed or (risk > 5 and amount > large)
    then "decline" with {queue: "sanctions", limit: 0}
rule guess: if amount > 5000 then "review" with {queue: "credit", limit: amount / 2}
default "approve" with {queue: "none", limit: round(amount, 2)}

example {country: "KP"} gives "decline" by blocked
example {amount: 6000, opened: 2024-01-01, ordered: 2024-01-02} gives "review" by guess
"""
RNG = np.random.default_rng(0)
AGES = RNG.integers(0, 100, 300)
OPENED = pd.Timestamp("2023-01-01") + pd.to_timedelta(RNG.integers(0, 900, 300), "D")
X = pd.DataFrame(
    {
        "amount": RNG.integers(0, 10000, 300),
        "country": RNG.choice(["KP", "DE", "FR", "US"], 300),
        "email": [f"{'spam' * (number % 9 == 0)}{number}@example.org" for number in range(300)],
        "opened": OPENED,
        "ordered": OPENED + pd.to_timedelta(AGES, "D"),
    }
)
Y = np.where((X.country == "KP") | (AGES < 20), "fraud", "fine")


@pytest.mark.parametrize("through", ["python", "command"])
def test_all_that_a_pinned_rule_needs_is_kept(through, tmp_path, monkeypatch):
    old = parse(POLICY)
    if through == "python":
        new = relearn(old, X, Y)
    else:
        monkeypatch.chdir(tmp_path)
        old.save("old.rules")
        X.assign(status=Y).to_csv("orders.csv", index=False)
        assert main(["learn", "orders.csv", "--keep", "old.rules", "--test", "orders.csv", "-o", "new.rules"]) == 0
        new = load("new.rules")
        assert new.held_out.value > 0.97
    assert (new.model.lets, new.model.constants) == (old.model.lets, old.model.constants)
    assert (new.inputs, new.model.schema.target) == (old.inputs, old.model.schema.target)
    assert new.rules[0].condition == old.rules[0].condition
    assert "country in embargoed" in str(new)
    assert [(rule.name, rule.condition.name, rule.outputs) for rule in new.rules[1:]] == [
        ("review_1", "age", old.rules[1].outputs)
    ]
    assert new.version is None
    assert [example.rule for example in new.model.examples] == ["blocked", None]


def test_actions_are_validated_and_predicted_as_the_labels_that_they_mean():
    result = validate(X, Y, keep=parse(POLICY))
    assert (result.accuracy > 0.95, result.validation.set_aside) == (True, 0)
    model = RuleSetClassifier(result.ruleset)
    assert model.classes_.tolist() == ["fine", "fraud"]
    assert model.score(X, Y) > 0.97
    assert (model.classes_[model.predict_proba(X).argmax(axis=1)] == model.predict(X)).all()
    assert model.feature_importances_.sum() == pytest.approx(1)


@pytest.mark.parametrize("voting", ["hard", "soft"])
def test_text_labels_in_a_voting_ensemble(voting):
    policy = RuleSetClassifier(relearn(parse(POLICY), X, Y))
    members = [("one", policy), ("two", policy), ("learned", RuleClassifier(max_rules=1))]
    assert (VotingClassifier(members, voting=voting).fit(X, Y).predict(X) == policy.predict(X)).all()


def test_calculated_outcomes_are_refused():
    fees = parse("ruleset format 2\nrule a pinned: if amount > 5 then amount * 0.02\ndefault 0")
    with pytest.raises(TreeRulesError, match="calculate their outcome"):
        relearn(fees, X, Y)
    with pytest.raises(TreeRulesError, match="calculate their outcome"):
        RuleSetClassifier(fees).predict(X)
