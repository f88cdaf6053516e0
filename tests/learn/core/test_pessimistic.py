import numpy as np
import pytest
from scipy.stats import beta

from treerules.learn.core.pessimistic import error_limit, rough_error_limit
from treerules.learn.trees.prune.subtree_replacement import leaf_costs


@pytest.mark.parametrize(
    ("errors", "total", "limit"),
    [(0, 1, 0.75), (0, 6, 0.2063), (0, 9, 0.1428), (1, 16, 0.1596), (1, 2, 0.866), (5, 14, 0.4835), (10, 100, 0.1282)],
)
def test_textbook_limits(errors, total, limit):
    assert error_limit(float(errors), float(total), 0.25) == pytest.approx(limit, abs=5e-5)


@pytest.mark.parametrize("confidence", [0.001, 0.05, 0.25, 0.5, 0.9])
def test_limit_is_the_beta_quantile(confidence):
    rng = np.random.default_rng(0)
    totals = 10 ** rng.uniform(-0.5, 6.5, 1500)
    errors = totals * rng.random(1500) ** 4
    expected = beta.ppf(1 - confidence, errors + 1, totals - errors)
    found = [error_limit(e, n, confidence) for e, n in zip(errors, totals, strict=True)]
    np.testing.assert_allclose(found, expected, rtol=1e-6)


@pytest.mark.parametrize("confidence", [0.001, 0.05, 0.25, 0.5, 0.9])
def test_rough_limit_is_close_enough_to_screen_deletions(confidence):
    rng = np.random.default_rng(1)
    totals = np.ceil(10 ** rng.uniform(0, 6, 3000))
    for errors, total in zip(np.floor(totals * rng.random(3000) ** 4), totals, strict=True):
        exact = error_limit(errors, total, confidence)
        assert rough_error_limit(errors, total, confidence) == pytest.approx(exact, rel=0.04)


def test_textbook_pruning_check():
    assert leaf_costs(np.array([[6.0, 0], [9, 0], [0, 1]]), 0.25).sum() == pytest.approx(3.273, abs=5e-4)
    assert leaf_costs(np.array([[15.0, 1]]), 0.25)[0] == pytest.approx(16 * 0.1596, abs=1e-3)
