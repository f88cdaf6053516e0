"""first_release.pickle was written by 0.1.0, from estimators fitted to these rows."""

import pickle
from pathlib import Path

import pytest
from sklearn.base import clone

X = [{"age": age, "home": home} for age in range(10, 50) for home in ("own", "rent")]
Y = ["bad" if row["age"] < 30 and row["home"] == "rent" else "good" for row in X]


@pytest.fixture
def saved():
    return pickle.loads((Path(__file__).parent / "first_release.pickle").read_bytes())


@pytest.mark.parametrize("name", ["tree", "cart", "rules", "given"])
def test_an_estimator_predicts_prints_and_clones(saved, name):
    estimator = saved[name]
    assert estimator.predict(X).tolist() == Y
    assert estimator.classes_[estimator.predict_proba(X).argmax(axis=1)].tolist() == Y
    assert repr(clone(estimator)) == repr(estimator)


def test_a_tree_still_gives_its_rules(saved):
    assert saved["tree"].tree_.to_rules().predict(X).tolist() == Y


def test_a_decision_gains_the_newer_fields(saved):
    decision = saved["decision"]
    assert decision == saved["rules"].ruleset_.decide(X[1])
    assert (decision.outcome, decision.outputs, decision.reasons) == ("bad", {}, ())
