import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks

from tests.learn.trees.tables import mixed_table, numeric_table
from treerules import RuleClassifier, RuleRegressor, RuleSetClassifier, TreeClassifier, TreeRulesError, load, parse

ESTIMATORS = [RuleClassifier(), RuleClassifier("c45"), TreeClassifier(), TreeClassifier("cart")]
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": (
        "Weights are relative and are scaled to a mean of 1: a weight of 3 is not the evidence of three rows."
    ),
    "check_sample_weight_equivalence_on_sparse_data": "scikit-learn 1.6 runs this even without sparse support.",
}
each_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=str)


@pytest.mark.filterwarnings("ignore::treerules.TreeRulesWarning")
@parametrize_with_checks(
    [*ESTIMATORS, RuleClassifier("points"), RuleRegressor()],
    expected_failed_checks=lambda estimator: {} if isinstance(estimator, RuleRegressor) else EXPECTED_FAILURES,
)
def test_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


def text(model):
    return str(getattr(model, "ruleset_", None) or model.tree_)


@each_estimator
def test_weights_are_relative_and_zero_leaves_a_row_out(estimator):
    X, y = mixed_table(0)
    weights = np.random.default_rng(0).integers(3, size=len(y)).astype(float)
    kept = weights > 0
    whole, part = clone(estimator).fit(X, y, weights), clone(estimator).fit(X[kept], y[kept], 1024 * weights[kept])
    np.testing.assert_allclose(whole.predict_proba(X), part.predict_proba(X), atol=1e-5)


@each_estimator
def test_every_kind_of_table_gives_the_same_model(estimator):
    polars = pytest.importorskip("polars")
    X, y = mixed_table(0, blanks=0.05)
    X = X[["size", "colour", "flag"]]
    model = clone(estimator).fit(X, y)
    arrow = pa.Table.from_pandas(X)
    for table in (X.convert_dtypes(), X.convert_dtypes(dtype_backend="pyarrow"), arrow, polars.from_arrow(arrow)):
        other = clone(estimator).fit(table, y)
        assert text(other) == text(model)
        assert other.feature_names_in_.tolist() == ["size", "colour", "flag"]
        np.testing.assert_array_equal(model.predict_proba(table), model.predict_proba(X))
    array = X.to_numpy(object)
    np.testing.assert_array_equal(model.predict(array), model.predict(X[X.columns[::-1]]))
    assert (other.fit(array, y).predict(array) == model.predict(X)).all()
    assert not hasattr(other, "feature_names_in_")


@each_estimator
def test_pickles_and_clones(estimator):
    X, y = mixed_table(0, blanks=0.05)
    model = clone(estimator).fit(X, y)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X), model.predict_proba(X))
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert model.feature_importances_[X.columns.get_loc("size")] > model.feature_importances_[X.columns.get_loc("day")]
    for name in ("feature_importances_", "size_"):
        with pytest.raises(NotFittedError):
            getattr(clone(model), name)


@pytest.mark.parametrize("labels", [[False, True], [-3, 7], [1.0, 2.0], ["10", "9"]], ids=str)
@pytest.mark.parametrize("estimator", [RuleClassifier("c45"), TreeClassifier()], ids=str)
def test_labels_keep_their_type(estimator, labels):
    y = np.repeat(labels, 10)
    model = clone(estimator).fit(np.arange(20.0)[:, None] // 4, y)
    assert list(map(repr, model.predict([[0], [19]]).tolist())) == list(map(repr, model.classes_.tolist()))
    assert list(map(repr, model.classes_.tolist())) == list(map(repr, labels))


def test_a_grid_search_over_both_estimators_in_worker_processes():
    X, y = mixed_table(0, rows=400, noise=0.05)
    grid = [
        {"treeclassifier": [TreeClassifier()], "treeclassifier__max_depth": [0, 5]},
        {"treeclassifier": [RuleClassifier("c45", tree=TreeClassifier())], "treeclassifier__tree__max_depth": [0, 5]},
    ]
    pipeline = make_pipeline(FunctionTransformer(), TreeClassifier())
    scores = [
        GridSearchCV(pipeline, grid, cv=2, n_jobs=jobs).fit(X, y).cv_results_["mean_test_score"] for jobs in (1, 2)
    ]
    np.testing.assert_array_equal(*scores)
    assert (scores[0][1::2] > scores[0][::2] + 0.1).all()


def test_probabilities_and_importances_survive_the_file(tmp_path):
    X, y = mixed_table(0, blanks=0.05)
    model = RuleClassifier(class_weight="balanced").fit(X, y)
    model.ruleset_.save(tmp_path / "a.rules")
    loaded = RuleSetClassifier(load(tmp_path / "a.rules"))
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    np.testing.assert_array_equal(loaded.feature_importances_, model.feature_importances_)
    np.testing.assert_array_equal(loaded.apply(X), model.apply(X))


def test_a_written_ruleset_is_a_fitted_classifier_that_never_relearns():
    X, y = numeric_table(0, classes=2)
    X, y = pd.DataFrame(X).add_prefix("x"), np.where(y, "yes", "no")
    rules = parse('let sum = x0 + x1 * x2\nrule high: if sum > -0.5 then "yes"\ndefault "no"')
    model = RuleSetClassifier(rules)
    assert model.classes_.tolist() == ["no", "yes"]
    assert cross_val_score(make_pipeline(model), X, y, cv=2).mean() == pytest.approx(rules.evaluate(X, y).accuracy)
    assert not hasattr(model, "feature_importances_")
    with pytest.raises(TreeRulesError, match="measure"):
        model.predict_proba(X)
    measured = RuleSetClassifier(rules.measure(X, y))
    assert roc_auc_score(y, measured.predict_proba(X)[:, 1]) > 0.8
    assert measured.feature_importances_ == pytest.approx([1 / 3] * 3)
    with pytest.raises(TreeRulesError, match="needs a RuleSet"):
        RuleSetClassifier("loans.rules").predict(X)
