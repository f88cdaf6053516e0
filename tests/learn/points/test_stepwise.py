import numpy as np
import pytest

from treerules.learn.points.round_bins import roundest
from treerules.learn.points.stepwise import stepwise


@pytest.mark.parametrize("seed", range(10))
def test_no_single_add_drop_or_swap_improves_the_choice(seed):
    random = np.random.default_rng(seed)
    values = np.vstack([np.ones(80), random.normal(size=(11, 4)) @ random.normal(size=(4, 80))])
    values[1:] += random.normal(size=(11, 80))
    targets, prices = random.normal(size=12) @ values / 3 + random.normal(size=80), random.uniform(1, 6, 12)

    def fitted(terms):
        amounts = np.linalg.lstsq(values[sorted(terms)].T, targets)[0]
        return np.square(targets - amounts @ values[sorted(terms)]).sum() / 2 + prices[list(terms)].sum(), amounts

    bordered, chosen = np.vstack([values, targets]), np.arange(12) < 4
    matrix = bordered @ bordered.T
    stepwise(matrix, chosen, prices, np.zeros(12, np.int64), 100, 100)
    terms = set(np.flatnonzero(chosen).tolist())
    cost, amounts = fitted(terms)
    np.testing.assert_allclose(matrix[-1, :-1][chosen], amounts)
    assert min(fitted(terms - {old} | {0, new})[0] for old in terms for new in range(12)) > cost - 0.02


def test_the_roundest_number_in_a_range():
    lows, highs = np.array([[0.27, 0.33], [41_237, 46_000], [-3, 2], [4, 5], [7, 7], [1, np.inf], [1e-9, 1.4e-9]]).T
    assert roundest(lows, highs, lows).tolist() == [0.3, 45_000, 0, 4, 7, 1, 1e-9]
