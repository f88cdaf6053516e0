import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier

from tests.learn.trees.tables import numeric_table
from treerules import TreeRulesError, from_sklearn, parse


def probes(tree, X, rng):
    """For each split, rows that reach it, with values on both sides of where float32 rounds across its threshold."""
    reached, rows = tree.decision_path(X).tocsc(), []
    for node in np.flatnonzero((tree.tree_.children_left >= 0) & np.isfinite(tree.tree_.threshold)):
        threshold = tree.tree_.threshold[node]
        singles = [float(np.nextafter(np.float32(threshold), np.float32(way))) for way in (-np.inf, np.inf)]
        edges = [threshold, *singles, *((single + float(np.float32(threshold))) / 2 for single in singles)]
        # In older versions of scikit-learn, decision_path ignores where missing values go, and so misses nodes.
        sources = reached[:, node].indices if reached[:, node].nnz else len(X)
        for value in (np.nan, *edges, *np.nextafter(edges, np.inf), *np.nextafter(edges, -np.inf)):
            rows.append(X[rng.choice(sources)].copy())
            rows[-1][tree.tree_.feature[node]] = value
    return np.array(rows)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("blanks", [0, 0.2])
@pytest.mark.parametrize("kind", [DecisionTreeClassifier, ExtraTreeClassifier])
def test_the_rules_predict_exactly_as_the_tree(seed, blanks, kind):
    rng = np.random.default_rng(seed)
    X, y = numeric_table(seed, rows=200)
    X = X.round(1) * [1, 1e-3, 1e9, 1e30, 1]
    X[rng.random(X.shape) < blanks * (1 + y[:, None]) / 2] = np.nan
    tree = kind(random_state=seed, class_weight="balanced" if seed == 2 else None).fit(X, y)
    rules = parse(from_sklearn(tree).to_text())
    asked = np.vstack([probes(tree, X, rng), np.where(rng.random(X.shape) < 0.4, np.nan, X)])
    np.testing.assert_array_equal(rules.predict(asked), tree.predict(asked))
    complete = asked[~np.isnan(asked).any(axis=1)]
    np.testing.assert_array_equal(from_sklearn(tree, missing=False).predict(complete), tree.predict(complete))
    if seed == 2:
        assert rules.default.counts is None
    elif counts_its_own_rows(tree, X):
        assert [own.counts for own in rules.measure(X, y).model.deciders] == [
            own.counts for own in rules.model.deciders
        ]
        assert not rules.stale
    else:
        assert blanks


def counts_its_own_rows(tree, X):
    """With missing values, older versions of scikit-learn send some rows elsewhere than they did in training."""
    leaves, rows = np.unique(tree.apply(X), return_counts=True)
    return (tree.tree_.n_node_samples[leaves] == rows).all()


def test_short_rules_refuse_a_missing_value():
    X = pd.DataFrame({"target": [1.0, 2, 3, 4]})
    rules = from_sklearn(DecisionTreeClassifier().fit(X, list("aabb")), missing=False)
    assert (rules.n_conditions, rules.decide({"target": 2.5}).outcome) == (2, "a")
    assert parse(rules.to_text()) == rules
    with pytest.raises(TreeRulesError, match="required"):
        rules.decide({"target": None})


def test_a_tree_of_one_leaf_is_a_default():
    rules = from_sklearn(DecisionTreeClassifier().fit([[1], [1], [1]], [True, False, True]), feature_names=["a"])
    assert (rules.rules, rules.default.outcome, rules.default.counts.total) == ((), True, 3)


@pytest.mark.parametrize("missing", [True, False])
def test_imported_rules_can_be_pruned_and_ranked(missing):
    (X, y), test = numeric_table(0, rows=600), numeric_table(1, rows=2000)
    rules = from_sklearn(DecisionTreeClassifier(random_state=0).fit(X, y), missing=missing)
    pruned = rules.prune(X, y).rank(X, y)
    assert pruned.n_conditions < 0.8 * rules.n_conditions
    assert pruned.evaluate(*test).accuracy > rules.evaluate(*test).accuracy - 0.02


def test_other_models_are_refused():
    X, y = numeric_table(0, rows=20)
    for tree, options, message in [
        (DecisionTreeRegressor().fit(X, y), {}, "not a DecisionTreeRegressor"),
        (DecisionTreeClassifier(), {}, "not fitted"),
        (DecisionTreeClassifier().fit(X, np.c_[y, y]), {}, "one target"),
        (DecisionTreeClassifier().fit(X, y), {"feature_names": list("abcdd")}, "5 different names"),
    ]:
        with pytest.raises(TreeRulesError, match=message):
            from_sklearn(tree, **options)


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, ExtraTreeClassifier])
def test_dummy_columns_become_booleans(kind):
    rng = np.random.default_rng(0)
    X = pd.get_dummies(pd.DataFrame({"n": rng.integers(0, 3, 200), "home": rng.choice(["rent", "own", "boat"], 200)}))
    X["home_own"] = X["home_own"].astype("boolean").mask(rng.random(200) < 0.2)
    tree = kind(random_state=0).fit(X, rng.integers(0, 3, 200))
    rules = parse(from_sklearn(tree, X).to_text())
    assert [item.type for item in rules.inputs] == ["number", "boolean", "boolean", "boolean"]
    np.testing.assert_array_equal(rules.predict(X), tree.predict(X))
