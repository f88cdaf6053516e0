import random
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from treerules import RuleSet, TreeRulesError, parse
from treerules.data import adapters as sources
from treerules.engine import table
from treerules.engine.table import compiled_index
from treerules.model.conditions import And, Between, Compare
from treerules.model.errors import UnknownValueWarning
from treerules.model.rules import Rule

RULES = parse("""
input age: number
input unused: number
input home: category {"owner", "rent"}
rule minor: if age < 18 then "refer"
rule tenant: if home = "rent" then "bad"
default "good"
""")


@pytest.fixture(params=["numpy", "compiled"])
def path(request, monkeypatch):
    if request.param == "compiled":
        monkeypatch.setattr(table, "FEWEST_COMPILED_ROWS", 0)
        monkeypatch.setattr(table, "LOOKUPS_BEFORE_COMPILING", 0)
        monkeypatch.setattr(compiled_index, "_MOST_AT_ONCE", 100)
        monkeypatch.setattr(compiled_index, "_FEWEST_FOR_A_THREAD", 100)


def test_columns_match_by_name_and_categories_by_value():
    frame = pd.DataFrame({"home": pd.Categorical(["rent", "owner", None], ["rent", 7, "owner"]), "age": [30, 30, 1]})
    assert RULES.predict(frame).tolist() == ["bad", "good", "refer"]
    assert RULES.apply(frame).tolist() == ["tenant", "default", "minor"]


def test_an_array_matches_by_position_with_exact_width():
    assert RULES.predict([[30, "anything", "rent"]]).tolist() == ["bad"]
    with pytest.raises(TreeRulesError, match="has 2 columns, but the rules declare 3"):
        RULES.predict([[30, "rent"]])
    with pytest.raises(TreeRulesError, match="need `input` lines"):
        parse("if age < 18 then 1 default 0").predict(np.zeros((1, 1)))


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pd.DataFrame({"Age": [1], "home": ["rent"]}), "no such field. Did you mean 'Age'"),
        (pd.DataFrame([[1, 2, "rent"]], columns=["age", "age", "home"]), "several columns"),
        (pd.DataFrame({"age": [1, "x", True], "home": "rent"}), "Row 2: Input 'age' needs a number, but got 'x'"),
        (pd.DataFrame({"age": [1, 1.0, True], "home": "rent"}), "Row 3: Input 'age' needs a number, but got True"),
        (pd.DataFrame({"age": [1, 2**53 + 1], "home": "rent"}), "Row 2: .* float64 holds"),
        (pa.table({"age": [None, 2**53 + 1], "home": ["rent"] * 2}), "Row 2: .* float64 holds"),
        (pl.DataFrame({"age": [1], "home": [1]}), "needs text"),
        ([{"age": 1, "home": "rent"}, {"age": 1}], "Record 2 has no field 'home'"),
        ({"age": 1, "home": "rent"}, "use decide"),
        ({"age": [1, 2], "home": ["rent"]}, "differ in length"),
        ([[1, 2, "rent"], [1, 2]], "equal length"),
        ("loans.csv", "Expected a table"),
    ],
)
def test_bad_tables(X, message):
    with pytest.raises(TreeRulesError, match=message):
        RULES.predict(X)


def test_one_warning_names_inputs_values_and_counts():
    frame = pd.DataFrame({"age": 30, "home": ["boat", "van", "boat", "RENT"]})
    with pytest.warns(UnknownValueWarning, match=r"'home' has 'boat' \(2 rows\), 'van' \(1 row\)\.") as caught:
        RULES.predict(frame)
    assert [warning.filename for warning in caught] == [__file__]
    with pytest.warns(UnknownValueWarning) as caught:
        RULES.evaluate(frame, ["good"] * 4)
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize("X", [[], pd.DataFrame({"age": [], "home": []}), pa.table({"age": [], "home": []})])
def test_no_rows(X):
    assert RULES.predict(X).shape == (0,)


@pytest.mark.usefixtures("path")
def test_a_ruleset_of_the_default_alone():
    assert parse("default true").predict(pd.DataFrame(index=range(2))).tolist() == [True, True]


def test_probabilities_need_fresh_counts():
    frame = pd.DataFrame({"age": [1, 30, 30], "home": ["rent", "rent", "owner"]})
    with pytest.raises(TreeRulesError, match="measure"):
        RULES.predict_proba(frame)
    measured = RULES.measure(frame, ["refer", "bad", "good"])
    assert measured.predict_proba(frame) == pytest.approx((np.eye(3) + 2 / 3) / 3)
    with pytest.raises(TreeRulesError, match="before the rules were edited"):
        parse(measured.to_text().replace("< 18", "< 21")).predict_proba(frame)


@pytest.mark.parametrize("convert", [pd.DataFrame, pa.table, pl.from_pandas])
def test_a_date_is_the_timestamps_own_day(convert):
    frame = pd.DataFrame({"at": pd.to_datetime(["2024-01-31 01:00", "2024-01-30 23:00"]).tz_localize("Asia/Tokyo")})
    assert parse("if at = 2024-01-31 then 1 default 0").predict(convert(frame)).tolist() == [1, 0]


def test_decimal_columns_read_as_single_decimals():
    values = [Decimal(number).scaleb(-9) for number in np.random.default_rng(0).integers(10**18, size=200).tolist()]
    rules = parse(f"if x in {{{', '.join(repr(float(value)) for value in values)}}} then 1 default 0")
    assert rules.predict({"x": pa.array([*values, None])}).tolist() == [1] * 200 + [0]
    with pytest.raises(TreeRulesError, match="float64 holds"):
        rules.predict({"x": pa.array([Decimal(2**53 + 1)])})


def test_equal_times_in_different_zones_keep_their_own_days():
    late = datetime(2024, 1, 30, 23, tzinfo=timezone(timedelta(0)))
    times = [late, late.astimezone(timezone(timedelta(hours=9)))]
    assert parse("if at = 2024-01-31 then 1 default 0").predict({"at": times}).tolist() == [0, 1]


def test_long_columns_of_objects_read_as_short_ones(monkeypatch):
    monkeypatch.setattr(sources, "_MANY_ROWS", 0)
    rules = parse('if x = "a\\u0000b" then 1 if x is missing then 2 default 0')
    for values, expected in [(["a\0b", "a\0c", None, np.nan, pd.NA, ""], [1, 0, 2, 2, 2, 2]), (["\ud800"], [0])]:
        assert rules.predict({"x": np.array(values, object)}).tolist() == expected
    with pytest.raises(TreeRulesError, match="needs text"):
        rules.predict({"x": np.array(["a", b"a"], object)})


@pytest.mark.usefixtures("path")
@pytest.mark.parametrize("library", [pa.table, pl.DataFrame])
@pytest.mark.parametrize("kind", ["float64", "float32", "float16", "int64", "int8"])
@pytest.mark.parametrize("index", ["int8", "uint8", "int32"])
def test_what_lies_under_a_null_is_not_read(library, kind, index, monkeypatch):
    monkeypatch.setattr(sources, "_MANY_ROWS", 0)
    rules = parse('if x is missing and c = "b" then 1 if c is missing and x > 3 then 2 if x <= 1 then 3 default 0')
    rng = np.random.default_rng(0)
    x = rng.choice([1, 2, 5, np.nan, np.inf, -np.inf] if "float" in kind else [1, 2, 5], 300).astype(kind)
    codes, (no_x, no_c) = rng.integers(2, size=300).astype(index), rng.random((2, 300)) < 0.3
    c = pa.DictionaryArray.from_arrays(pa.array(codes, mask=no_c), ["b", "a"])
    whole = pa.table({"x": pa.array(x, mask=no_x), "c": c})
    for part in (whole, whole[3:], whole[8:297], whole[77:78], pa.concat_tables([whole[5:50], whole[101:]])):
        assert rules.predict(library(part)).tolist() == [rules.decide(row).outcome for row in part.to_pylist()]


@pytest.mark.usefixtures("path")
@pytest.mark.parametrize("size", [126, 127, 128, 129, 254, 255, 256, 257, 40_000])
def test_category_codes_at_the_edges_of_integer_types(size):
    words = [f"w{number}" for number in range(size)]
    rules = parse(f'if x = "{words[-1]}" then 1 if x is missing then 2 if x != "w0" then 3 default 0')
    declared = replace(rules.inputs[0], categories=tuple(words), open=False)
    rules = RuleSet(replace(rules.model, schema=replace(rules.model.schema, inputs=(declared,))))
    values = [words[-1], None, words[0], words[-2]]
    for order in (words, words[::-1]):
        assert rules.predict(pd.DataFrame({"x": pd.Categorical(values, order)})).tolist() == [1, 2, 0, 3]
        assert rules.predict(pl.DataFrame({"x": values}, {"x": pl.Enum(order)})).tolist() == [1, 2, 0, 3]


@pytest.mark.usefixtures("path")
@pytest.mark.parametrize(
    "thresholds",
    [
        np.arange(-20.0, 20),
        np.arange(127.0),
        np.geomspace(1e-300, 1e300, 200),
        np.array([-1.7e308, -1.6e308, *range(20), 1.6e308, 1.7e308]),
        5e-324 * np.arange(30),
        np.sort(np.random.default_rng(0).lognormal(0, 3, 700)),
    ],
    ids=["even", "more", "every size", "widest", "narrowest", "skewed"],
)
def test_many_thresholds_on_one_input(thresholds):
    base = parse("if x <= 0 then 0 default -1").model
    steps = tuple(Rule(f"r{at}", Compare("x", "<=", limit), at) for at, limit in enumerate(thresholds.tolist()))
    rules = RuleSet(replace(base, rules=steps))
    near = [np.nextafter(thresholds, side) for side in (-np.inf, np.inf)]
    values = np.concatenate([thresholds, *near, [np.nan, np.inf, -np.inf]])
    expected = np.where(values <= thresholds[-1], thresholds.searchsorted(values), -1)
    assert rules.predict({"x": np.tile(values, 3)}).tolist() == np.tile(expected, 3).tolist()
    assert [rules.decide({"x": value}).outcome for value in values.tolist()] == expected.tolist()


def test_twenty_thousand_rules_on_a_large_table():
    base = parse("if x <= 0 and y <= 0 then 0 default -1").model
    cells = random.Random(0).sample([(x, y) for x in range(200) for y in range(101)], 20_000)
    grid = tuple(
        Rule(f"r{at}", And((Between("x", x + 0.0, x + 0.5), Compare("y", "=", y + 0.0))), at)
        for at, (x, y) in enumerate(cells)
    )
    rules = RuleSet(replace(base, rules=grid))
    expected = np.full((200, 101), -1)
    expected[tuple(zip(*cells, strict=True))] = range(len(cells))
    x, y = np.random.default_rng(0).integers([200, 101], size=(600_000, 2)).T
    assert np.array_equal(rules.predict({"x": x + 0.25, "y": y}), expected[x, y])
    assert rules.decide(dict(zip("xy", cells[-1], strict=True))).outcome == 19_999


def test_many_choices_are_not_multiplied_out():
    rules = parse(f"if {' and '.join(f'(a{i} > 0 or b{i} > 0)' for i in range(600))} then 1 default 0")
    true = {f"{letter}{i}": float(letter == "ab"[i % 2]) for i in range(600) for letter in "ab"}
    records = [true, true | {"b599": 0.0}]
    assert rules.predict(records).tolist() == [rules.decide(record).outcome for record in records] == [1, 0]


def test_spark_rows_are_matched_by_name_if_they_have_names():
    Row = pytest.importorskip("pyspark.sql").Row
    rules = parse("input a: number\ninput b: number\nif a > 1 then 1\ndefault 0")
    assert rules.predict([Row(b=0, a=2), Row(b=2, a=0)]).tolist() == [1, 0]
    assert rules.predict([Row(0, 2), Row(2, 0)]).tolist() == [0, 1]


def test_pandas_columns_are_found_by_label_or_by_position():
    frame = pd.DataFrame(
        {
            "n": [1.0, None, 3.0],
            "c": pd.Categorical(["a", "b", None]),
            "t": pd.to_datetime(["2024-01-01", "2025-01-01", "2023-01-01"]),
            "o": pd.Series(["x", "y", "z"], dtype=object),
        }
    )
    rules = 'if n > 2 and o = "z" then 3 if c = "b" and t > 2024-06-01 then 2 default 1'
    assert parse(rules).predict(frame).tolist() == [1, 2, 3]
    frame[0] = 0  # a label that is no text
    assert parse(rules).predict(frame).tolist() == [1, 2, 3]
