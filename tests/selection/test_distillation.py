import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from treerules import TreeRulesError, distill, parse


def table(seed, n=1500):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"age": rng.integers(18, 80, n), "debt": rng.random(n).round(2), "town": rng.choice(list("pqr"), n)}
    )
    return X, X.debt + 0.3 * (X.town == "q") - X.age / 200 + rng.normal(0, 0.1, n)


def pipeline(last):
    return make_pipeline(make_column_transformer((OneHotEncoder(), ["town"]), remainder="passthrough"), last)


X, RISK = table(0)


def test_the_fidelity_to_a_forest_holds_on_new_rows():
    forest = pipeline(RandomForestClassifier(20, random_state=0)).fit(X, np.where(RISK > 0.5, "bad", "good"))
    result, new = distill(forest, table(1)[0], target="risk"), table(2, 5000)[0]
    rules = parse(result.ruleset.to_text())
    assert result.fidelity > 0.92
    assert (rules.predict(new) == forest.predict(new)).mean() == pytest.approx(result.fidelity, abs=0.025)
    assert (rules.model.fresh_held_out.metric, rules.model.schema.target.name) == ("fidelity", "risk")
    assert set(result.by_class) == {"bad", "good"}
    assert distill(forest, X, max_rules=1).fidelity < result.fidelity


def test_a_regressor_is_imitated_by_lines_that_add():
    line, new = pipeline(LinearRegression()).fit(X, RISK), table(2)[0]
    result = distill(line, X)
    assert result.fidelity > 0.99
    assert np.abs(parse(result.ruleset.to_text()).predict(new) - line.predict(new)).mean() < 0.02
    assert "R² " in str(result)


@pytest.mark.filterwarnings("error")
def test_functions_of_arrays_and_probabilities():
    rows = X[["age", "debt"]].to_numpy()
    assert distill(lambda own: own[:, 0] > 40, rows).fidelity == 1
    assert distill(lambda own: np.eye(3)[own[:, 0].astype(int) // 30], rows).by_class == {0: 1, 1: 1, 2: 1}


def test_whole_numbers_are_quantities_if_the_caller_says_so():
    rows = np.arange(1500.0)[:, None]
    with pytest.raises(TreeRulesError, match="numeric=True"):
        distill(lambda own: own[:, 0] * 2, rows)
    assert distill(lambda own: own[:, 0].astype(int) * 2, rows, numeric=True).fidelity > 0.99


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        (RandomForestClassifier(), {}, "not fitted"),
        ("forest", {}, "predict method"),
        (lambda own: own[["age", "debt"]], {}, "one prediction"),
        (lambda own: own.debt, {"costs": {}}, "no setting 'costs' for a model of numbers"),
    ],
)
def test_refusals(model, settings, message):
    with pytest.raises(TreeRulesError, match=message):
        distill(model, X, **settings)
