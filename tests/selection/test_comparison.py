import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import CategoricalNB

from tests.learn.trees.tables import mixed_table, numeric_table, repeated
from treerules import RuleClassifier, TreeClassifier, TreeRulesError, compare, error_estimates, size_curve
from treerules.cli import main
from treerules.data.training import labelled_table
from treerules.selection.baselines import GradientBoosting
from treerules.selection.bayes import BayesianNetwork, NaiveBayes
from treerules.selection.splits import plan_validation


def test_the_estimates_of_a_known_tree():
    X, y = repeated(["x"], (["p"], "a", 14), (["p"], "b", 2), (["q"], "b", 9), (["q"], "a", 5))
    tree = TreeClassifier("id3")
    estimates = error_estimates(tree, X, y, X_val={"x": ["p", "p", "q", "q"]}, y_val=["a", "other", "b", "b"])
    assert estimates.training == pytest.approx(7 / 30)
    assert estimates.pessimistic == pytest.approx((7 + 2 * 0.5) / 30)
    assert estimates.upper_bound == pytest.approx((16 * beta.ppf(0.75, 3, 14) + 14 * beta.ppf(0.75, 6, 9)) / 30)
    assert estimates.validation == 0.25
    assert "pessimistic       26.7%" in str(estimates)
    assert not hasattr(tree, "tree_")


@pytest.mark.parametrize("estimator", [TreeClassifier(), RuleClassifier("c45")], ids=str)
def test_cross_validation_agrees_with_scikit_learn(estimator):
    X, y = mixed_table(0, blanks=0.05)
    folds = np.empty(len(y), int)
    for number, split in enumerate(plan_validation(labelled_table(X, y), folds=3).splits):
        folds[split.test.rows] = number
    wrong = cross_val_predict(estimator, X, y, cv=PredefinedSplit(folds)) != y
    estimates = error_estimates(estimator, X, y, folds=3)
    assert (estimates.cross_validation, estimates.validation) == pytest.approx((wrong.mean(), wrong[folds == 0].mean()))


def test_naive_bayes_agrees_with_scikit_learn_and_skips_blanks():
    X, y = mixed_table(0)
    X = X[["colour", "flag"]]
    table, codes = labelled_table(X, y), np.column_stack([pd.factorize(X[name])[0] for name in X])
    model = NaiveBayes().fit_table(table)
    np.testing.assert_array_equal(model.predict_table(table), CategoricalNB().fit(codes, table.labels).predict(codes))
    table.columns[1].values[:] = -1
    alone = CategoricalNB().fit(codes[:, :1], table.labels).predict(codes[:, :1])
    np.testing.assert_array_equal(model.predict_table(table), alone)


@pytest.mark.filterwarnings("ignore::treerules.TreeRulesWarning")
@pytest.mark.parametrize("baseline", [NaiveBayes, BayesianNetwork, GradientBoosting])
def test_baselines_take_awkward_columns(baseline):
    y = np.arange(900) % 2
    X = {
        "wide": pd.Categorical([f"v{n % 300}" for n in range(900)]),
        "blank": [None] * 900,
        "endless": np.where(y, np.inf, -np.inf) * np.where(np.arange(900) % 5, 1, np.nan),
        "number": np.where(y, 5.0, 1.0),
    }
    table = labelled_table(X, y)
    assert (baseline().fit_table(table).predict_table(table) == y).all()
    assert baseline().fit_table(table.take(y == 1)).predict_table(table).all()


def test_the_curve_shows_under_and_overfitting():
    curve = size_curve(TreeClassifier("cart"), *mixed_table(0, rows=600, noise=0.4), folds=3)
    assert (curve.limits[0], curve.sizes[0]) == (0, 1)
    assert (np.diff(curve.training_errors) <= 0).all()
    assert min(curve.test_errors) < min(curve.test_errors[0], curve.test_errors[-1]) - 0.04
    assert 2 <= curve.best_limit <= 6
    rules = size_curve(RuleClassifier("c45"), *numeric_table(0), folds=2)
    assert rules.sizes[:2] == (1, 2)
    assert str(rules).split()[:2] == ["max_rules", "rules"]


def test_the_command_compares_ten_models_as_python_does(tmp_path, capsys):
    pytest.importorskip("matplotlib")
    X, y = mixed_table(0, rows=240, blanks=0.05, classes=2, noise=0.1)
    X = X[["size", "colour", "flag"]]
    X.assign(label=y).to_csv(tmp_path / "t.csv", index=False)
    arguments = ["compare", str(tmp_path / "t.csv"), "--target", "label", "--folds", "2", "--estimates"]
    assert main([*arguments, "--json", "--curve", str(tmp_path / "curve.png")]) == 0
    result = json.loads(capsys.readouterr().out)
    scores = {score["model"]: score for score in result["scores"]}
    assert scores["majority guess"]["accuracy"] == pytest.approx(pd.Series(y).value_counts(normalize=True).max())
    assert result["readability_cost"] == pytest.approx(
        scores["gradient boosting"]["accuracy"] - scores["compact rules"]["accuracy"]
    )
    assert scores["id3 tree"]["rules"] > scores["c45 tree"]["rules"]
    assert scores["id3 tree"]["estimates"]["training"] < scores["id3 tree"]["estimates"]["cross_validation"]
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert result["curve"]["setting"] == "max_depth"

    comparison = compare(X, y, folds=2, estimates=True)
    assert {own.model: own.accuracy for own in comparison.scores} == {k: own["accuracy"] for k, own in scores.items()}
    assert len(scores) == 10
    assert all(word in str(comparison) for word in (*scores, "Readability", "upper bound"))

    assert main([*arguments, "--curve", str(tmp_path / "curve.png")]) == 2
    assert main([*arguments, "--curve", str(tmp_path / "curve.txt")]) == 2
    assert "--force" in capsys.readouterr().err


def test_bad_requests_are_refused():
    with pytest.raises(TreeRulesError, match="5 folds need at least 5 rows"):
        compare([[1], [2]], [0, 1])
    with pytest.raises(TreeRulesError, match="folds must be"):
        size_curve(TreeClassifier(), [[1], [2]], [0, 1], folds=1)
    with pytest.raises(TreeRulesError, match="not a CategoricalNB"):
        error_estimates(CategoricalNB(), [[1], [2]], [0, 1])


@pytest.mark.parametrize("option", [["--network"], ["--estimates"], ["--curve", "sizes.png"]])
def test_what_is_for_classes_does_not_turn_a_quantity_into_classes(tmp_path, monkeypatch, capsys, option):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame({"x": range(200), "price": range(1000, 1200)})
    table.to_csv("t.csv", index=False)
    assert main(["compare", "t.csv", "-t", "price", *option]) == 2
    assert "'price' is a quantity" in capsys.readouterr().err
    with pytest.raises(TreeRulesError, match="numeric=False"):
        compare(table[["x"]], table["price"], network=True)
