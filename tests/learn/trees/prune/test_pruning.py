import numpy as np
import pytest
from scipy.stats import beta, chi2_contingency

from tests.learn.trees.tables import mixed_table, numeric_table, problem_of, repeated
from treerules import TreeClassifier, TreeRulesError
from treerules.learn.core.arrays import unpack
from treerules.learn.core.clauses import COLUMN
from treerules.learn.core.coverage import clause_covers
from treerules.learn.trees.build import grow
from treerules.learn.trees.presets import TreeSettings
from treerules.learn.trees.prune.subtree_raising import prune_with_raising
from treerules.learn.trees.prune.subtree_replacement import leaf_costs, prune_pessimistic
from treerules.learn.trees.routing import recounted
from treerules.learn.trees.rows import InMemory
from treerules.learn.trees.validation_rows import held_out_rows


def pessimistic_errors(model):
    tree = model.tree_.model
    leaves = np.array([tree.class_weights(node) for node, children in enumerate(tree.children) if not children])
    leaves = leaves[leaves.any(axis=1)]
    totals, right = leaves.sum(axis=1), leaves.max(axis=1)
    return totals @ beta.ppf(0.75, totals - right + 1, right)


def cheapest(tree, node, leaf_cost):
    """The lowest cost of any pruning of the subtree, and its fewest leaves."""
    below = [cheapest(tree, child, leaf_cost) for child in tree.children[node]]
    if below and sum(cost for cost, _ in below) < leaf_cost(node) - 1e-12:
        return tuple(map(sum, zip(*below, strict=True)))
    return leaf_cost(node), 1


def test_the_textbook_subtree_is_replaced_by_a_leaf():
    X, y = repeated(["x"], (["n"], "d", 6), (["y"], "d", 9), (["u"], "r", 1))
    whole, pruned = TreeClassifier(pruning=None).fit(X, y), TreeClassifier().fit(X, y)
    assert (whole.tree_.n_leaves, pruned.tree_.n_leaves) == (3, 1)
    assert pessimistic_errors(whole) == pytest.approx(3.273, abs=1e-3)


def test_raising_lifts_a_branch_over_a_needless_split():
    groups = [((True, True), 20), ((True, False), 20), ((False, True), 2), ((False, False), 2)]
    X, _ = repeated(["needless", "real"], *((values, None, count) for values, count in groups))
    settings = TreeSettings.of("id3", max_depth=2)
    # Grown where the first input matters most, then pruned where only the second does.
    misleading = problem_of(X, X.needless & (X.real | (X.index % 10 > 0)), settings)
    tree = grow(InMemory(misleading), settings)
    assert tree.clauses[1:, COLUMN].tolist() == [0, 0, 1, 1]
    raised = prune_with_raising(tree, InMemory(problem_of(X, X.real, settings)), 0.25)
    assert raised.clauses[1:, COLUMN].tolist() == [1, 1]
    assert raised.totals.tolist() == [[22, 22], [22, 0], [0, 22]]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("blanks", [0, 0.1])
def test_raising_keeps_the_class_weights_true(seed, blanks):
    X, y = mixed_table(seed, rows=800, blanks=blanks, noise=0.5)
    settings = TreeSettings.of("c45" if seed % 2 else "cart")
    problem = problem_of(X, y, settings)
    grown = grow(InMemory(problem), settings)
    before = [array.copy() for array in grown]
    tree = prune_with_raising(grown, InMemory(problem), 0.25)
    assert all((old == new).all() for old, new in zip(before, grown, strict=True))
    splits = np.flatnonzero(tree.n_children)
    below = [tree.totals[tree.first_children[node] :][: tree.n_children[node]].sum(axis=0) for node in splits]
    np.testing.assert_allclose(tree.totals[splits], below, atol=1e-6)
    totals = recounted(tree, InMemory(problem).routed(tree)).totals
    np.testing.assert_allclose(tree.totals, totals, atol=1.0 if blanks else 1e-9)


def naive_raising(grown, problem):
    """The class weights of the leaves, by recursion on rows without blanks. A node is (clauses, children, raisable)."""

    def nested(node):
        own = range(grown.first_children[node], grown.first_children[node] + grown.n_children[node])
        return grown.clauses[own], [nested(child) for child in own], True

    def parts(clauses, rows):
        passing = unpack(clause_covers(clauses, problem.index), len(problem))
        return [rows[own[rows]] for own in passing]

    def leaves(node, rows):
        if not node[1]:
            return np.bincount(problem.labels[rows], minlength=problem.n_classes)[None].astype(float)
        return np.vstack([leaves(*pair) for pair in zip(node[1], parts(node[0], rows), strict=True)])

    def reopened(node):
        return node[0], [reopened(child) for child in node[1]], True

    def swept(node, rows):
        leaf = None, [], False
        if not node[1]:
            return leaf
        branches = parts(node[0], rows)
        kept = node[0], [swept(*pair) for pair in zip(node[1], branches, strict=True)], False
        heaviest = kept[1][np.argmax([len(own) for own in branches])]
        as_leaf, as_is, as_raised = (leaf_costs(leaves(own, rows), 0.25).sum() for own in (leaf, kept, heaviest))
        as_raised = as_raised if node[2] else np.inf
        if as_leaf <= min(as_is, as_raised) + 0.1:
            return leaf
        return reopened(heaviest) if as_raised <= as_is + 0.1 else kept

    def is_open(node):
        return node[2] or any(map(is_open, node[1]))

    root, rows = nested(0), np.arange(len(problem))
    while is_open(root):
        root = swept(root, rows)
    return leaves(root, rows)


@pytest.mark.parametrize("seed", range(4))
def test_raising_agrees_with_a_naive_twin(seed):
    settings = TreeSettings.of("cart")
    problem = problem_of(*mixed_table(seed, rows=1200, noise=0.6), settings)
    grown = grow(InMemory(problem), settings)
    tree = prune_with_raising(grown, InMemory(problem), 0.25)
    assert sorted(tree.totals[tree.n_children == 0].tolist()) == sorted(naive_raising(grown, problem).tolist())
    assert len(tree.parents) != prune_pessimistic(grown, 0.25).reachable().sum()  # some branch was raised


def test_raising_gives_trees_with_fewer_expected_errors():
    tables = [numeric_table(seed, rows=1500) for seed in range(4)]
    figures = []
    for raising in (True, False):
        models = [TreeClassifier("cart", pruning="pessimistic", subtree_raising=raising).fit(*own) for own in tables]
        figures.append(sum(pessimistic_errors(model) for model in models))
    assert figures[0] < figures[1]


@pytest.mark.parametrize("preset", ["cart", "id3"])
def test_chi_squared_stops_exactly_at_the_insignificant_splits(preset):
    X, y = mixed_table(0, rows=600)
    whole = TreeClassifier(preset, pruning=None).fit(X, y).tree_.model

    def leaves(node):
        table = np.array([whole.class_weights(child) for child in whole.children[node]])
        if not len(table):
            return 1
        p = chi2_contingency(table[table.any(axis=1)][:, table.any(axis=0)], correction=False).pvalue
        return sum(map(leaves, whole.children[node])) if p <= 0.01 else 1

    stopped = TreeClassifier(preset, pruning=None, significance=0.01).fit(X, y)
    assert 1 < stopped.tree_.n_leaves == leaves(0) < whole.n_leaves


@pytest.mark.parametrize(("preset", "weighted"), [("cart", False), ("cart", True), ("id3", False)])
def test_each_tree_of_the_sequence_is_the_cheapest_for_its_alphas(preset, weighted):
    X, y = mixed_table(4, noise=0.4)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y)) if weighted else None
    whole = TreeClassifier(preset, pruning=None).fit(X, y, weights).tree_.model
    path = TreeClassifier(preset, pruning="cost_complexity").fit(X, y, weights).pruning_path_
    assert path.alphas[0] == 0
    assert path.n_leaves[-1] == 1
    assert (np.diff(path.n_leaves) < 0).all()
    errors = [(sum(own) - max(own)) / len(y) for own in map(whole.class_weights, range(len(whole)))]
    for step, (low, high) in enumerate(zip(path.alphas, [*path.alphas[1:], 1], strict=True)):
        for alpha in (low + 1e-9, high - 1e-9):
            cost, leaves = cheapest(whole, 0, lambda node, alpha=alpha: errors[node] + alpha)
            assert leaves == path.n_leaves[step]
            assert cost == pytest.approx(path.training_errors[step] + alpha * leaves)


def test_cost_complexity_chooses_on_the_validation_rows():
    (X, y), (X_val, y_val) = numeric_table(0), numeric_table(1)
    model = TreeClassifier("cart").fit(X, y, X_val=X_val, y_val=y_val)
    path = model.pruning_path_
    assert 0 < path.chosen < len(path.alphas) - 1
    assert 1 - model.score(X_val, y_val) == pytest.approx(path.validation_errors.min())
    assert model.tree_.n_leaves == path.n_leaves[path.chosen]
    for alpha, leaves, error in zip(path.alphas, path.n_leaves, path.training_errors, strict=True):
        fixed = TreeClassifier("cart", alpha=alpha).fit(X, y)
        assert (fixed.tree_.n_leaves, 1 - fixed.score(X, y)) == (leaves, pytest.approx(error))


def test_reduced_error_finds_the_smallest_best_subtree():
    (X, y), (X_val, y_val) = mixed_table(0, noise=0.4), mixed_table(1, noise=0.4)
    inputs = ["colour", "grade", "flag"]
    whole = TreeClassifier("id3").fit(X[inputs], y)
    tree, stops = whole.tree_.model, whole.apply(X_val[inputs])

    def rows_under(node):
        return np.any([stops == node, *map(rows_under, tree.children[node])], axis=0)

    errors, leaves = cheapest(tree, 0, lambda node: (y_val[rows_under(node)] != tree.outcome(node)).sum())
    model = TreeClassifier("id3", pruning="reduced_error").fit(X[inputs], y, X_val=X_val[inputs], y_val=y_val)
    assert ((model.predict(X_val) != y_val).sum(), model.tree_.n_leaves) == (errors, leaves)
    assert 1 < leaves < tree.n_leaves


def test_description_length_keeps_the_signal_and_no_noise():
    rng = np.random.default_rng(0)
    X = rng.random((2000, 4))
    y = ((X[:, 0] > 0.5) & (X[:, 1] > 0.3)) ^ (rng.random(2000) < 0.15)
    assert TreeClassifier("cart", pruning="mdl").fit(X, y).tree_.n_leaves == 3
    assert TreeClassifier("cart", pruning="mdl").fit(X, rng.permutation(y)).tree_.n_leaves == 1


@pytest.mark.parametrize("pruning", ["pessimistic", "cost_complexity", "reduced_error", "mdl"])
def test_pruning_helps_on_noisy_rows_and_counts_them_all(pruning):
    (X, y), test = mixed_table(0, rows=1500, blanks=0.05, noise=0.4), mixed_table(1, rows=1500, noise=0.4)
    whole, pruned = (TreeClassifier("cart", pruning=own).fit(X, y) for own in (None, pruning))
    assert pruned.score(*test) > whole.score(*test) + 0.02
    assert sum(pruned.tree_.model.class_weights(0)) == pytest.approx(1500)


@pytest.mark.parametrize("fraction", [0.1, 0.25, 0.3, 1 / 3, 0.8])
def test_held_out_rows_are_stratified_and_disjoint(fraction):
    labels = np.repeat([0, 1, 2], [600, 90, 30])
    sets = held_out_rows(labels, fraction, limit=10)
    assert len(sets) == int(1 / fraction)
    assert np.sum(sets, axis=0).max() == 1
    for held in sets:
        np.testing.assert_allclose(np.bincount(labels[held]), fraction * np.bincount(labels), atol=1)


def test_validation_rows_are_never_ignored():
    X, y = numeric_table(0)
    for settings, given, message in [
        ({"preset": "c45"}, {"X_val": X, "y_val": y}, "serves only"),
        ({"preset": "cart"}, {"X_val": X}, "both X_val and y_val"),
        ({"preset": "cart"}, {"X_val": X, "y_val": y[1:]}, "400 rows, but y_val has 399"),
        ({"preset": "cart"}, {"X_val": X, "y_val": y + 7}, "No validation row has a class"),
    ]:
        with pytest.raises(TreeRulesError, match=message):
            TreeClassifier(**settings).fit(X, y, **given)
