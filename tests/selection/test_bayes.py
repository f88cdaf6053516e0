import numpy as np
import pandas as pd
import pytest

from treerules.data.training import labelled_table
from treerules.selection.bayes import BayesianNetwork, NaiveBayes


def chain(n=4000):
    """b is a noisy copy of a, flipped in one class, and c one of b."""
    rng = np.random.default_rng(0)
    y = rng.random(n) < 0.5
    a = rng.random(n) < np.where(y, 0.6, 0.4)
    b = a ^ y ^ (rng.random(n) < 0.1)
    X = pd.DataFrame({"c": b ^ (rng.random(n) < 0.2), "a": a, "b": b, "shop": rng.integers(0, 150, n).astype(str)})
    return labelled_table(X, y, types={"shop": "category"})


def test_the_network_finds_the_chain_and_uses_it():
    table = chain()
    network = BayesianNetwork().fit_table(table)
    assert network.dependencies(table) == {"b": "a", "c": "b"}
    assert (network.predict_table(table) == table.labels).mean() > 0.88
    assert (NaiveBayes().fit_table(table).predict_table(table) == table.labels).mean() < 0.7


@pytest.mark.parametrize("seed", range(6))
def test_independent_inputs_show_no_links(seed):
    rng, n = np.random.default_rng(seed), 3000
    X = pd.DataFrame(rng.normal(size=(n, 8))).assign(state=rng.integers(0, 51, n).astype(str))
    X = X.assign(**{f"flag{at}": rng.random(n) < 0.3 for at in range(6)})
    weights = rng.lognormal(size=n) if seed % 2 else None
    table = labelled_table(X, rng.random(n) < 0.15, sample_weight=weights, types={"state": "category"})
    assert BayesianNetwork().fit_table(table).dependencies(table) == {}


def test_a_strong_link_shows_in_a_small_table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(80, 3)), columns=list("abc"))
    table = labelled_table(X.assign(b=X.a + 0.3 * X.b), np.arange(80) % 2)
    assert [*map(set, BayesianNetwork().fit_table(table).dependencies(table).items())] == [{"a", "b"}]


def test_without_its_parent_an_input_counts_as_in_naive_bayes():
    table = chain()
    network, naive = BayesianNetwork().fit_table(table), NaiveBayes().fit_table(table)
    for name in ("a", "c", "shop"):
        table.columns_by_name[name].values[:] = -1
    np.testing.assert_allclose(network.probabilities_of(table), naive.probabilities_of(table))
