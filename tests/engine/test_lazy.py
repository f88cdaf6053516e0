"""A real two-worker Dask cluster, local Spark and lazy Polars give what a table in memory gives."""

import random
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tests.generators import probe_records, random_model
from tests.spark import spark  # noqa: F401
from treerules import RuleClassifier, RuleSet, TreeClassifier, TreeRulesError, parse
from treerules.data.lazy.labelled import LabelledFrame
from treerules.learn.trees.cluster import build, levels
from treerules.model.errors import TreeRulesWarning, UnknownValueWarning

pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")

RULES = parse("""
input `age.years`: number
input `^home$`: category {"owner", "rent"}
rule minor: if `age.years` < 18 then "refer"
rule tenant: if `^home$` = "rent" and `age.years` < 40 then "bad"
default "good"
""")


class Engine(NamedTuple):
    lazy: Callable  # from an Arrow table
    last_column: Callable  # of a lazy result, as a list
    column: Callable  # of a lazy frame, as an expression


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed", reason="dask[dataframe,distributed] is not installed")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as local, distributed.Client(local) as client:
        assert len(set(client.run(lambda: __import__("os").getpid()).values())) == 2
        yield client


@pytest.fixture(params=["dask", "spark", "polars"])
def engine(request):
    if request.param == "dask":
        request.getfixturevalue("cluster")
        import dask.dataframe as dd

        return Engine(
            lambda table: dd.from_pandas(table.to_pandas(types_mapper=pd.ArrowDtype), npartitions=3),
            lambda result: result.compute().tolist(),
            lambda frame, name: frame[name],
        )
    if request.param == "spark":
        session = request.getfixturevalue("spark")
        from pyspark.sql.pandas.types import from_arrow_schema

        return Engine(
            lambda table: session.createDataFrame(table, from_arrow_schema(table.schema, prefer_timestamp_ntz=True)),
            lambda result: [row[-1] for row in result.collect()],
            lambda frame, name: frame[name],
        )
    return Engine(
        lambda table: pl.from_arrow(table).lazy(),
        lambda result: result.collect().to_series(-1).to_list(),
        lambda frame, name: pl.col(name),
    )


def applicants(n_rows):
    rng = np.random.default_rng(0)
    age, home = rng.integers(10, 70, n_rows), rng.choice(["owner", "rent"], n_rows)
    status = np.where((home == "rent") & (age < 40) ^ (rng.random(n_rows) < 0.05), "bad", "good").astype(object)
    status[n_rows // 2], home[n_rows // 3] = "rare", "boat"
    weight = rng.integers(3, size=n_rows) * (np.arange(n_rows) > n_rows * 0.4)  # all 0 in the first partition
    return pa.table({"age.years": age, "^home$": home, "status": status, "weight": weight})


@pytest.mark.filterwarnings("ignore::treerules.model.errors.UnknownValueWarning")
def test_predict_and_apply(engine):
    for seed, outcomes in enumerate(["text", "int", "float", "bool"]):
        rng = random.Random(seed)
        rules = RuleSet(random_model(rng, n_rules=8 * bool(seed), n_inputs=10, outcomes=[outcomes]))
        records = probe_records(rules.model, rng, 60, loose_types=False)
        frame = engine.lazy(pa.Table.from_pylist(records))
        predicted = engine.last_column(rules.predict(frame))
        assert [(type(one), one) for one in predicted] == [(type(one), one) for one in rules.predict(records).tolist()]
    assert engine.last_column(rules.apply(frame)) == rules.apply(records).tolist()


def test_evaluate(engine):
    table = applicants(3000)
    frame = engine.lazy(table)
    with pytest.warns(UnknownValueWarning, match=r"'boat' \(1 row\)"):
        assert RULES.evaluate(frame, "status") == RULES.evaluate(table, table["status"])
    weighted = RULES.evaluate(frame, engine.column(frame, "status"), sample_weight="weight")
    kept = table.filter(table["weight"].to_numpy() > 0)
    assert weighted == RULES.evaluate(kept, kept["status"], sample_weight=kept["weight"])
    by_age = parse('if `age.years` < 40 then "bad" default "good"')  # an input may give the weights too
    expected = by_age.evaluate(table, table["status"], sample_weight="age.years")
    assert by_age.evaluate(frame, "status", sample_weight="age.years") == expected


def test_errors_reach_the_caller(engine):
    frame = engine.lazy(pa.table({"age.years": ["1", "old"], "^home$": ["rent"] * 2, "status": ["bad"] * 2}))
    with pytest.raises(TreeRulesError, match=r"^Input 'age.years' needs a number, but got 'old'"):
        RULES.evaluate(frame, "status")
    with pytest.raises(TreeRulesError, match="Did you mean 'status'"):
        RULES.evaluate(frame, "Status")
    with pytest.raises(TreeRulesError, match="name of one of its columns"):
        RULES.evaluate(frame, ["bad", "bad"])
    with pytest.raises(TreeRulesError, match="no such field"):
        parse("if height > 1 then 1 default 0").predict(frame)


def test_learning_samples_and_then_measures_on_all_rows(engine):
    table = applicants(6000).drop_columns("weight")
    with pytest.warns(TreeRulesWarning, match="sample of 500 of the 6,000 rows"):
        model = RuleClassifier(sample_size=500).fit(engine.lazy(table), "status")
    rules = parse(model.ruleset_.to_text())
    assert model.classes_.tolist() == ["bad", "good", "rare"]
    assert model.feature_names_in_.tolist() == ["age.years", "^home$"]
    assert rules.model.schema.target.name == "status"
    assert rules.inputs[1].categories == ("boat", "owner", "rent")
    assert rules == rules.measure(table, table["status"])
    assert rules.evaluate(table, table["status"]).accuracy > 0.93  # 5% of the labels are noise


def test_a_tree_grows_on_all_rows(engine, monkeypatch):
    monkeypatch.setattr(build, "SAMPLE_ROWS", 300)
    monkeypatch.setattr(levels, "SMALL_NODE_ROWS", 3000)  # the root is counted, and some nodes below it are fetched
    table, model = applicants(6000), TreeClassifier("id3", max_bins=32, max_depth=4)
    expected = model.fit(table.drop_columns("status"), table["status"], "weight").tree_
    found = model.fit(engine.lazy(table), "status", "weight").tree_
    assert found.n_leaves > 4
    assert found.to_text() == expected.to_text()
    assert found.model.decided_rows == expected.model.decided_rows


def test_spark_keeps_the_columns_and_takes_the_day_in_the_sessions_zone(spark):  # noqa: F811
    frame = spark.sql("SELECT TIMESTAMP '2024-01-30 23:00:00Z' AS at, array(1) AS Outcome")
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    try:
        result = parse("if at = 2024-01-31 then 1 default 0").predict(frame)
        assert result.columns == ["at", "Outcome", "outcome_"]
        assert result.first()[1:] == ([1], 1)
    finally:
        spark.conf.set("spark.sql.session.timeZone", "UTC")


@pytest.mark.usefixtures("cluster")
def test_dask_partitions_with_their_own_categories():
    import dask.dataframe as dd

    table = pd.DataFrame({"code": np.repeat([1, 2, 3], 20), "y": np.repeat(["a", "b", "a"], 20)}, index=range(5, 65))
    frame = dd.from_pandas(table, npartitions=3).astype({"code": "category"})
    model = RuleClassifier()
    with pytest.warns(TreeRulesWarning, match="gives away"):
        model.fit(frame[["code"]], frame["y"])
    assert model.ruleset_.inputs[0].categories == (1, 2, 3)
    assert frame.assign(outcome=model.predict(frame)).compute()["outcome"].tolist() == table["y"].tolist()


def test_a_frame_that_fits_the_sample_gives_the_rules_of_the_same_table_in_memory():
    table = pl.from_arrow(applicants(600))
    model = RuleClassifier(class_weight="balanced")
    in_memory = model.fit(table.drop("status", "weight"), table["status"], table["weight"]).ruleset_
    assert model.fit(table.lazy(), "status", "weight").ruleset_.to_text() == in_memory.to_text()


def test_the_sample_is_stratified_spread_and_repeatable():
    labels = np.repeat(["a", "b", "c"], [90_000, 9_999, 1])
    frame = LabelledFrame(pl.LazyFrame({"row": range(len(labels)), "y": labels}), "y")
    sample = frame.sample(1000)[0].table
    assert dict(sample["y"].value_counts().rows()) == {"a": 899, "b": 100, "c": 1}
    assert np.bincount(sample["row"] // 10_000).min() > 60
    assert sample.equals(frame.sample(1000)[0].table)


@pytest.mark.parametrize(("yes", "no", "kind"), [(1, 0, "bigint"), (0.5, 2.5, "double"), (True, False, "boolean")])
def test_spark_gets_the_type_of_the_outcomes(spark, yes, no, kind):  # noqa: F811
    result = parse(f"if id > 0 then {yes}\ndefault {no}".lower()).predict(spark.range(2, numPartitions=1))
    assert result.dtypes[-1] == ("outcome", kind)
    assert [row.outcome for row in result.collect()] == [no, yes]


POLICY = parse("""
input order.total: number
input email: text
input share: number
score risk starts at 0.1
add 0.2 to risk if share > 0.4 because "High share"
rule blocked: if email contains "spam" then 0 with {queue: "legal"} because "Blocked"
rule risky: if risk >= 0.3 then order.total * 3 with {queue: "fraud"}
default order.total with {queue: "none"}
""")


def test_outputs_scores_and_reasons_of_struct_text_and_float32_columns(engine):
    orders = [{"total": 1.1}, {"total": 1.1}, {"total": 2.0}] * 2
    shares = pa.array([0.4, 0.5, 0.5] * 2, pa.float32())
    frame = engine.lazy(pa.table({"order": orders, "email": ["a", "b", "SPAM"] * 2, "share": shares}))
    assert engine.last_column(POLICY.predict(frame)) == [1.1, 3.3, 0] * 2
    decided = POLICY.decisions(frame, reasons=True)
    result = decided.compute() if hasattr(decided, "compute") else decided.collect()
    rows = (
        result.to_dict("records")
        if isinstance(result, pd.DataFrame)
        else getattr(result, "to_dicts", result.__iter__)()
    )
    assert [(row["email"], row["queue"], row["risk"], list(row["reasons"])) for row in rows] == [
        ("a", "none", 0.1, []),
        ("b", "fraud", 0.3, ["High share"]),
        ("SPAM", "legal", 0.3, ["Blocked"]),
    ] * 2


def test_spark_passes_columns_that_arrow_cannot_hold(spark, monkeypatch):  # noqa: F811
    from pyspark.sql import functions

    rules = parse("if x > 1 then 1\ndefault 0")
    frame = spark.sql("SELECT 2 AS x, INTERVAL '1-2' YEAR TO MONTH AS term, make_interval(1, 0, 0, 3) AS mixed")
    decided = rules.predict(frame).selectExpr("CAST(term AS INT)", "CAST(mixed AS STRING)", "outcome")
    assert tuple(decided.first()) == (14, "1 years 3 days", 1)
    monkeypatch.delattr(functions, "arrow_udf")  # as before Spark 4.1
    assert tuple(rules.predict(frame.select("x")).first()) == (2, 1)
