import numpy as np
import pytest

from tests.learn.tables import mixed_table
from treerules import RuleClassifier, TreeClassifier

pytestmark = pytest.mark.filterwarnings("ignore::treerules.TreeRulesWarning")
LEARNERS = {
    "compact": RuleClassifier,
    "balanced": lambda: RuleClassifier(class_weight="balanced"),
    "c45": lambda: RuleClassifier("c45"),
    "c45 tree": lambda: TreeClassifier("c45"),
    "cart tree": lambda: TreeClassifier("cart"),
    "reduced error": lambda: TreeClassifier("c45", pruning="reduced_error"),
}


@pytest.mark.parametrize("learner", LEARNERS.values(), ids=LEARNERS)
@pytest.mark.parametrize("weighted", [False, True])
def test_rows_and_columns_in_any_order_give_the_same_decisions(learner, weighted):
    rng, (X, y) = np.random.default_rng(0), mixed_table(0, n=1500, noise=0.3)
    X["town"] = [
        f"{label}{code}"
        for label, code in zip(np.where(rng.random(1500) < 0.5, y, ""), rng.integers(8, size=1500), strict=False)
    ]
    weights = rng.uniform(0.5, 3, 500) if weighted else np.ones(500)
    expected = learner().fit(X[:500], y[:500], weights).predict(X)
    for _ in range(2):
        rows, shuffled = rng.permutation(500), X[rng.permutation(X.columns)]
        assert (learner().fit(shuffled.iloc[rows], y[rows], weights[rows]).predict(shuffled) == expected).all()


@pytest.mark.parametrize("learner", LEARNERS.values(), ids=LEARNERS)
def test_the_same_holds_for_an_array_whose_columns_often_tie(learner):
    rng = np.random.default_rng(0)
    X = (rng.random((600, 25)) < 0.2).astype(float)
    y = X[:, :6].sum(axis=1) + rng.normal(0, 0.5, 600) > 1
    rows, columns = rng.permutation(120), rng.permutation(25)
    shuffled = learner().fit(X[rows][:, columns], y[rows])
    assert (shuffled.predict(X[:, columns]) == learner().fit(X[:120], y[:120]).predict(X)).all()
