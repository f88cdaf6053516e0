"""A tree from a frame in partitions is the tree of the same rows in memory."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from treerules import RuleClassifier, TreeClassifier, TreeRulesError
from treerules.data.columns import Column
from treerules.learn.trees import large_holdout
from treerules.learn.trees.cluster import build, distinct, levels
from treerules.model.errors import TreeRulesWarning
from treerules.model.schema import Input, InputType

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    """So that a small table takes every path of a large one."""
    monkeypatch.setattr(build, "SAMPLE_ROWS", 300)
    monkeypatch.setattr(levels, "SMALL_NODE_ROWS", 200)
    monkeypatch.setattr(levels, "HISTOGRAM_CELLS", 4_000)
    monkeypatch.setattr(levels, "FETCHED_CODES", 30_000)
    with dask.config.set(scheduler="synchronous"):
        yield


def orders(n_rows=2_000, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "amount": rng.lognormal(7, 1, n_rows).round(2),
            "age": rng.integers(18, 80, n_rows).astype(float),
            "region": rng.choice(["north", "south", "east", "west"], n_rows),
            "member": rng.random(n_rows) < 0.4,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(400, size=n_rows), "D"),
        }
    )
    risk = 1 * (table.amount > 1500) + (table.age < 30) + (table.region == "west") * ~table.member
    risk += table.day > "2024-12-01"
    table["status"] = np.where(rng.random(n_rows) < 0.15, rng.integers(3, size=n_rows), risk.clip(0, 2))
    table["twin"] = table.age + 1  # ties with age at every node
    table.loc[rng.choice(n_rows, 6), "region"] = list("uvwxyz")  # too rare for the sample
    for name in ("amount", "region", "day"):
        table.loc[rng.random(n_rows) < 0.1, name] = None
    return table.assign(weight=rng.choice([0, 0.3, 1, 2.5], n_rows))


def assert_same_tree(model, frame, table, weight=None, **validation):
    expected = model.fit(table.drop(columns="status"), table.status, weight, **validation).tree_
    found = model.fit(frame, "status", weight, **validation).tree_
    assert expected.n_leaves > 3
    assert (found.model.schema, found.model.tests) == (expected.model.schema, expected.model.tests)
    np.testing.assert_allclose(found.model.weights, expected.model.weights, atol=1e-6)
    assert found.to_rules().to_text() == expected.to_rules().to_text()


@pytest.mark.parametrize(
    ("settings", "weight", "partitions"),
    [
        ({"preset": "c45"}, None, 2),
        ({"preset": "c45", "splits": "binary", "missing_tests": True, "max_depth": 6}, "weight", 3),
        ({"preset": "cart", "alpha": 0.001, "class_weight": "balanced"}, "weight", 6),
        ({"preset": "id3", "max_depth": 3, "class_weight": {0: 0, 1: 2}}, None, 1),
        ({"preset": "id3", "discretize": "equal_frequency", "significance": 0.01}, None, 2),
        ({"preset": "id3", "discretize": "equal_width", "pruning": "mdl"}, None, 2),
    ],
)
def test_the_same_tree_as_in_memory(settings, weight, partitions):
    table = orders() if weight else orders().drop(columns="weight")
    frame = dd.from_pandas(table.sort_values("status", ignore_index=True), npartitions=partitions)
    assert_same_tree(TreeClassifier(**settings, max_bins=32), frame, table, weight)


@pytest.mark.parametrize("pruning", ["cost_complexity", "reduced_error"])
def test_pruning_on_validation_rows(pruning):
    table, other = (orders(seed=seed).drop(columns="weight") for seed in (1, 2))
    other = other[~other.region.isin(list("uvwxyz"))]
    model, frame = TreeClassifier("cart", pruning=pruning, max_bins=32), pl.from_pandas(table).lazy()
    assert_same_tree(model, frame, table, X_val=other.drop(columns="status"), y_val=other.status)
    given = model.score(other, other.status)
    assert model.fit(frame, "status").score(other, other.status) > given - 0.04  # holds rows out itself
    assert model.tree_.n_leaves < 150
    assert sum(model.tree_.model.decided_rows) == len(table)


@pytest.mark.parametrize(
    ("pruning", "shuffled_rows", "weight"),
    [("cost_complexity", 300, "weight"), ("reduced_error", 300, None), ("cost_complexity", 5_000, "weight")],
)
def test_the_same_rows_are_held_out_as_in_memory(monkeypatch, pruning, shuffled_rows, weight):
    monkeypatch.setattr(large_holdout, "SHUFFLED_ROWS", shuffled_rows)
    monkeypatch.setattr(large_holdout, "COMMON_ONE_IN", 400)
    table = orders() if weight else orders().drop(columns="weight")
    frame = dd.from_pandas(table.sort_values("status", ignore_index=True), npartitions=2)
    model = TreeClassifier("cart", pruning=pruning, max_bins=4, max_depth=6)
    expected = model.fit(table.drop(columns="status"), table.status, weight).pruning_path_
    assert_same_tree(model, frame, table, weight)
    if pruning == "cost_complexity":
        np.testing.assert_allclose(model.pruning_path_.validation_errors, expected.validation_errors)


@pytest.mark.parametrize("seed", range(3))
def test_common_rows_fall_on_both_sides(monkeypatch, seed):
    monkeypatch.setattr(large_holdout, "SHUFFLED_ROWS", 300)
    member = np.arange(4_000) % 2 == 0
    status = member ^ (np.arange(4_000) % 5 == 0)
    model = TreeClassifier("cart", random_state=seed).fit(pd.DataFrame({"member": member}), status)
    assert model.tree_.n_leaves == 2
    assert model.pruning_path_.validation_errors[0] == pytest.approx(0.2, abs=0.04)


def test_rules_take_their_paths_from_the_tree_of_all_rows():
    table = pd.DataFrame({"amount": np.arange(3_000) % 250 * 1.0})
    frame = pl.from_pandas(table.assign(large=table.amount > 137)).lazy()
    with pytest.warns(TreeRulesWarning, match="The tree grew on all rows"):
        model = RuleClassifier("c45", tree=TreeClassifier(), sample_size=20).fit(frame, "large")
    assert (model.predict(table) == (table.amount > 137)).all()  # 20 rows could not place the cut


@pytest.mark.filterwarnings("error:.*it has no values")
@pytest.mark.parametrize(
    ("usual", "rare"),
    [(None, "fraud"), (None, True), ("NA", "7"), (pd.Timestamp("2024-01-01"), pd.Timestamp("2024-01-01 05:00"))],
)
def test_a_type_that_only_rows_beyond_the_sample_show(monkeypatch, usual, rare):
    monkeypatch.setattr(build, "SAMPLE_ROWS", 20)
    table = pd.DataFrame({"note": [usual] * 2_997 + [rare] * 3, "status": [0, 0, 1] * 999 + [1] * 3})
    model = TreeClassifier("id3", missing_tests=True)
    expected = model.fit(table[["note"]], table.status).tree_
    found = model.fit(pl.from_pandas(table).lazy(), "status").tree_
    assert found.n_leaves == 2
    assert (found.model.schema, found.model.tests) == (expected.model.schema, expected.model.tests)


def test_a_bad_value_beyond_the_sample_is_named():
    amounts = [str(number % 50) for number in range(20_000)]
    frame = pl.LazyFrame({"amount": [*amounts, "plenty"], "status": np.arange(20_001) % 2})
    with pytest.raises(TreeRulesError, match="plenty"):
        TreeClassifier().fit(frame, "status")


def test_many_distinct_values_are_summed_alike_in_any_parts(monkeypatch):
    monkeypatch.setattr(distinct, "MAX_DISTINCT", 100)
    values = np.random.default_rng(0).normal(size=5_000)

    def summed(n_parts):
        parts = [distinct.Distinct.of(Column(Input("x", InputType.NUMBER), own)) for own in np.split(values, n_parts)]
        return sum(parts[1:], parts[0])

    whole, pieces = summed(1), summed(100)
    assert 50 <= len(whole.lows) <= 100
    for name in ("lows", "highs", "counts"):
        np.testing.assert_array_equal(getattr(whole, name), getattr(pieces, name))
    inside = (whole.lows[:, None] <= values) & (values <= whole.highs[:, None])
    np.testing.assert_array_equal(inside.sum(axis=1), whole.counts)
