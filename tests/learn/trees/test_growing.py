import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from tests.learn.trees.tables import mixed_table, numeric_table, repeated
from treerules import TreeClassifier, TreeRulesError, UnknownValueWarning, parse
from treerules.learn.trees import measures
from treerules.model.conditions import iter_tests
from treerules.model.reference import read_record, truth

pytestmark = pytest.mark.filterwarnings("ignore:Column .* (gives away|looks like an ID)")

VARIANTS = [
    {"preset": "id3"},
    {"preset": "c45"},
    {"preset": "cart", "pruning": None},
    {"preset": "cart", "criterion": "error", "pruning": None, "missing_tests": True},
    {"preset": "id3", "discretize": "equal_width", "n_intervals": 7, "missing_tests": True},
    {"preset": "cart", "discretize": "equal_frequency"},
    {"preset": "c45", "splits": "binary", "pruning": "reduced_error", "class_weight": "balanced"},
]


def plain_probabilities(tree, node, values, inherited=None):
    """The naive twin of the tree engine."""
    weights = np.array(tree.class_weights(node))
    shares = weights / weights.sum() if weights.any() else inherited
    if not tree.children[node]:
        return shares
    taken = [child for child in tree.children[node] if truth(tree.condition(child), values, tree.schema)]
    if taken:
        (child,) = taken
        return plain_probabilities(tree, child, values, shares)
    parts = (sum(tree.class_weights(at)) * plain_probabilities(tree, at, values, shares) for at in tree.children[node])
    return sum(parts) / weights.sum()


@pytest.mark.parametrize("settings", VARIANTS, ids=str)
@pytest.mark.parametrize("blanks", [0, 0.1])
def test_the_engine_the_paths_and_a_plain_walk_agree(settings, blanks):
    X, y = mixed_table(1, blanks=blanks)
    model = TreeClassifier(**settings).fit(X, y)
    rules = parse(model.tree_.to_rules().to_text())
    complete = mixed_table(2)[0]
    complete["grade"] = pd.Categorical.from_codes(np.arange(300) % 6, dtype=complete.grade.dtype)
    assert (rules.predict(complete) == model.predict(complete)).all()
    assert "default" not in rules.apply(complete)
    assert len(rules.rules) == model.tree_.n_leaves or "missing_tests" in settings
    assert all(len(rules.matches(record)) == 1 for record in complete[:30].to_dict("records"))

    holed, tree = mixed_table(3, rows=60, blanks=0.2)[0], model.tree_.model
    records = holed.assign(narrow=holed.narrow.astype(float).round(2)).to_dict("records")  # float32, as it prints
    expected = [plain_probabilities(tree, 0, read_record(rules.model, row)) for row in records]
    np.testing.assert_allclose(model.predict_proba(holed), expected, atol=1e-9)
    assert (model.predict(holed) == model.classes_[model.predict_proba(holed).argmax(axis=1)]).all()

    measured = rules.measure(X, y).model
    assert [rule.counts.rows for rule in rules.model.deciders] == [rule.counts.rows for rule in measured.deciders]


@pytest.mark.parametrize("criterion", ["gini", "information_gain"])
@pytest.mark.parametrize("seed", range(4))
def test_every_cart_split_is_as_good_as_that_of_scikit_learn(criterion, seed):
    X, y = numeric_table(seed, rows=1500, classes=2 + seed)
    impurity, name = (measures.gini, "gini") if criterion == "gini" else (measures.entropy, "entropy")
    tree = TreeClassifier("cart", criterion=criterion, pruning=None, max_depth=4).fit(X, y).tree_.model
    rows = {0: np.arange(len(y))}
    for node, children in enumerate(tree.children):
        if children:
            test, own = tree.condition(children[0]), rows[node]
            left = X[own, int(test.name[1:])] <= test.value
            rows[children[0]], rows[children[1]] = own[left], own[~left]
            peer = DecisionTreeClassifier(criterion=name, max_depth=1).fit(X[own], y[own]).tree_
            best = peer.impurity[1:] @ peer.n_node_samples[1:] / len(own)
            counts = [np.bincount(y[rows[child]], minlength=2 + seed) for child in children]
            assert measures.weighted_impurity(counts, impurity) == pytest.approx(best, abs=1e-9)


def test_gain_ratio_resists_an_input_with_many_values():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=80)
    X = {"ticket": [f"t{n % 40}" for n in range(80)], "useful": np.where(rng.random(80) < 0.93, y, 1 - y) == 1}
    X["noise"] = rng.random(80) < 0.5

    def root(criterion):
        model = TreeClassifier("id3", criterion=criterion, max_depth=1, types={"ticket": "category"}).fit(X, y)
        return model.tree_.model.condition(1).name

    assert (root("information_gain"), root("gain_ratio")) == ("ticket", "useful")


def test_groupings_of_nominal_and_ordered_inputs():
    X, y = repeated(["x"], (["p"], "no", 9), (["q"], "yes", 5), (["r"], "no", 4), (["s"], "yes", 3))

    def branches(**settings):
        return TreeClassifier("id3", max_depth=1, **settings).fit(X, y).tree_.to_text().splitlines()

    assert len(branches()) == 4
    assert branches(splits="binary") == ['x in {"q", "s"}: "yes" {"yes": 8}', 'x in {"p", "r"}: "no" {"no": 13}']
    assert branches(splits="binary", types={"x": list("pqrs")})[0] == 'x <= "p": "no" {"no": 9}'


def test_an_empty_branch_takes_its_parents_majority_and_twins_make_a_majority_leaf():
    groups = [(("p", "u"), "no", 5), (("p", "v"), "yes", 2), (("p", "v"), "no", 1)]
    X, y = repeated(["a", "b"], *groups, *((("q", value), "yes", 7) for value in "uvw"))
    model = TreeClassifier("id3").fit(X, y)
    asked = pd.DataFrame({"a": ["p", "p"], "b": ["w", "v"]})
    assert model.predict(asked).tolist() == ["no", "yes"]
    np.testing.assert_allclose(model.predict_proba(asked), [[6 / 8, 2 / 8], [1 / 3, 2 / 3]])
    assert '|   b = "w": "no" {}' in model.tree_.to_text()


@pytest.mark.parametrize("settings", [{}, {"splits": "binary"}, {"splits": "binary", "types": {"x": list("pqr")}}])
def test_missing_and_unknown_values_mix_the_branches(settings):
    X, y = repeated(["x"], (["p"], "no", 3), (["q"], "yes", 5), (["r"], "yes", 2))
    with pytest.warns(UnknownValueWarning, match="'zzz'"):
        mixed = TreeClassifier("id3", **settings).fit(X, y).predict_proba({"x": [None, "zzz", "P"]})
    np.testing.assert_allclose(mixed, [[0.3, 0.7], [0.3, 0.7], [1, 0]])


def test_a_wide_category_is_split_in_two():
    rng = np.random.default_rng(0)
    codes = rng.integers(5000, size=30_000)
    X = {"shop": pd.Categorical.from_codes(codes, [f"s{n}" for n in range(5000)])}
    model = TreeClassifier("id3").fit(X, codes % 2)
    assert len(model.tree_.model.children[0]) == 2
    assert (model.predict(X) == model.tree_.to_rules().predict(X)).all()
    assert model.score(X, codes % 2) > 0.9


def test_limits_on_depth_leaves_and_gain():
    X, y = numeric_table(0)

    def grown(**settings):
        return TreeClassifier("cart", pruning=None, **settings).fit(X, y).tree_.model

    assert [grown(max_depth=depth).depth for depth in (0, 3)] == [0, 3]
    tree = grown(min_leaf=17)
    assert min(sum(tree.class_weights(node)) for node in range(len(tree))) == 17
    tree = grown(min_gain=0.06)
    gains = [measures.gain([*map(tree.class_weights, own)], measures.gini) for own in tree.children if own]
    assert min(gains) >= 0.06
    assert 1 < tree.n_leaves < grown().n_leaves


def test_no_depth_meets_the_recursion_limit():
    X, y = np.arange(1500.0)[:, None], np.arange(1500) % 2
    model = pickle.loads(pickle.dumps(TreeClassifier("cart", pruning=None).fit(X, y)))
    assert model.tree_.depth > 1000
    assert model.score(X, y) == 1
    assert model.tree_.to_rules().n_conditions == 2 * 1500 - 2
    assert model.tree_.to_text().count("\n") == 2 * 1499


@pytest.mark.parametrize("pruning", ["pessimistic", "cost_complexity", "reduced_error", "mdl", None])
@pytest.mark.parametrize("discretize", [None, "equal_width"])
def test_degenerate_tables_give_a_single_leaf(pruning, discretize):
    for X, y in [([[1.0]], ["a"]), ([[1.0], [2.0]], ["a", "a"]), ([[1.0, np.nan]] * 9, list("aaaaaaabb"))]:
        model = TreeClassifier(pruning=pruning, discretize=discretize, significance=0.05).fit(np.array(X), y)
        assert (model.tree_.n_leaves, set(model.predict(np.array(X)))) == (1, {"a"})
        assert model.tree_.to_rules().default.counts.total == len(y)
        assert not model.feature_importances_.any()
        assert model.predict_proba(np.array(X)[:0]).shape == (0, len(set(y)))


def test_aware_times_stay_aware():
    X = pd.DataFrame({"at": pd.date_range("2024-01-01", periods=20, freq="h", tz="Asia/Tokyo")})
    model = TreeClassifier().fit(X, np.arange(20) < 7)
    assert model.score(X, np.arange(20) < 7) == 1
    with pytest.raises(TreeRulesError, match="time zone"):
        model.predict(X.assign(at=X["at"].dt.tz_localize(None)))


def test_only_tested_inputs_are_needed_and_important():
    X, y = mixed_table(0, noise=0)
    model = TreeClassifier(max_depth=1).fit(X, y)
    name = next(iter_tests(model.tree_.model.condition(1))).name
    assert (model.predict(X[[name]]) == model.predict(X)).all()
    assert model.feature_importances_.tolist() == [float(column == name) for column in X]


@pytest.mark.parametrize(
    "settings",
    [
        {"preset": "c50"},
        {"criterion": "entropy"},
        {"splits": 2},
        {"pruning": "none"},
        {"min_leaf": 0},
        {"max_depth": -1},
        {"max_depth": 2.5},
        {"significance": 5},
        {"alpha": 0.1},
        {"n_intervals": 1},
        {"validation_fraction": 1},
        {"min_gain": float("nan")},
        {"random_state": "x"},
        {"missing_tests": "no"},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(TreeRulesError, match=f"^{next(iter(settings))} must be"):
        TreeClassifier(**settings).fit([[1], [2]], [0, 1])
