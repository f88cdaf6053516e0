import random
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tests.generators import probe_records, random_model
from treerules import TreeRulesError, parse
from treerules.data import bulk_text, inference
from treerules.data.frames import read_columns
from treerules.data.labels import read_labels
from treerules.data.training import labelled_table
from treerules.language.formatter import format_model
from treerules.model.conditions import IsMissing
from treerules.model.errors import DataError
from treerules.model.rules import Default, Rule, RuleModel
from treerules.model.schema import Input, InputType, Schema

NUMBER, CATEGORY, ORDERED, BOOLEAN, DATE, DATETIME, TEXT, TIME = InputType


def read(values, **options):
    return labelled_table({"x": values}, np.arange(len(values)) % 2, **options)


def x(kind, *categories, missing=(), **fields):
    return Input("x", kind, categories, missing_markers=missing, **fields)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (pd.array([1, None]), x(NUMBER)),
        (pd.array([1.5, None], "float64[pyarrow]"), x(NUMBER)),
        ([1, 2.5, Decimal(3), None], x(NUMBER)),
        (["1", " 2.5", "?", "-", ""], x(NUMBER, missing=("-", "?"))),
        ([1.5, "NA"], x(NUMBER, missing=("NA",))),
        (np.array([np.nan, np.nan]), x(NUMBER)),
        (["b", "a", "B", None], x(CATEGORY, "B", "a")),
        (["07:10", "23:59:59", "?"], x(InputType.TIME, missing=("?",))),
        (["10:15", "12:30", "45:10"], x(CATEGORY, "10:15", "12:30", "45:10")),
        (["b", "?", "None", "NA", "Na"], x(CATEGORY, "Na", "None", "b", missing=("?", "NA"))),
        (["007", "12"], x(CATEGORY, "007", "12")),
        (["yes", "no"], x(CATEGORY, "no", "yes")),
        (pd.Categorical(["b", "a"], ["c", "b", "a"]), x(CATEGORY, "a", "b")),
        (pd.Categorical([10, 9]), x(CATEGORY, 9.0, 10.0)),
        (pd.Categorical(["10", "9"]), x(CATEGORY, "10", "9")),
        (pd.Categorical(["b", "a"], ["c", "b", "a"], ordered=True), x(ORDERED, "c", "b", "a")),
        (pd.Categorical([1, 3], [3, 2, 1], ordered=True), x(ORDERED, 3.0, 2.0, 1.0)),
        (pd.cut([1, 3], [0, 2, 4]), x(ORDERED, "(0, 2]", "(2, 4]")),
        (pl.Series(["b"], dtype=pl.Enum(["c", "b"])), x(ORDERED, "c", "b")),
        (pl.Series(["b", "a"], dtype=pl.Categorical), x(CATEGORY, "a", "b")),
        (pa.array(["b", "a"], pa.string_view()), x(CATEGORY, "a", "b")),
        ([True, None], x(BOOLEAN)),
        (pd.array([True, None]), x(BOOLEAN)),
        (["TRUE", "false"], x(BOOLEAN)),
        ([date(2024, 1, 31), None], x(DATE)),
        (["2024-01-31", "?"], x(DATE, missing=("?",))),
        (pd.Categorical(["2024-01-31", "2024-02-01"]), x(DATE)),
        (pd.to_datetime(["2024-01-31", None]), x(DATE)),
        (pd.to_datetime(["2024-01-31 09:30", None]), x(DATETIME, aware=False)),
        (["2024-01-31", "2024-01-31T09:30"], x(DATETIME, aware=False)),
        ([datetime(2024, 1, 31, tzinfo=UTC)], x(DATETIME, aware=True)),
        (np.ma.array([1, 2], mask=[True, False]), x(NUMBER)),
    ],
)
def test_inferred_input(values, expected):
    assert read(values).columns[0].input == expected


@pytest.mark.parametrize(
    ("values", "options", "expected"),
    [
        ([3, 1], {"types": {"x": "category"}}, x(CATEGORY, 1.0, 3.0)),
        (["3", "1"], {"types": {"x": "category"}}, x(CATEGORY, "1", "3")),
        (["007"], {"types": {"x": "number"}}, x(NUMBER)),
        ([0, 1], {"types": {"x": "boolean"}}, x(BOOLEAN)),
        (["S", "l"], {"types": {"x": ["S", "M", "L"]}}, x(ORDERED, "S", "M", "L")),
        ([1, 3], {"types": {"x": ["3", "2", "1"]}}, x(ORDERED, 3.0, 2.0, 1.0)),
        (pd.to_datetime(["2024-01-31 09:30"]), {"types": {"x": "date"}}, x(DATE)),
        (["NA", "EU"], {"missing": []}, x(CATEGORY, "EU", "NA")),
        (["NA", "x", "X "], {"missing": {"x": ["x"]}}, x(CATEGORY, "NA", missing=("x",))),
        ([1, -999], {"missing": ["-999", "?"]}, x(NUMBER, missing=(-999.0, "?"))),
        (["1", "unknown"], {"missing": "unknown"}, x(NUMBER, missing=("unknown",))),
        (["2024-01-31"], {"missing": ["1900-01-01"]}, x(DATE, missing=(date(1900, 1, 1),))),
        (["a", "-9", "-9.0"], {"missing": [-9]}, x(CATEGORY, "a", missing=(-9.0,))),
        (["a", "007", "7"], {"missing": ["007"]}, x(CATEGORY, "7", "a", missing=("007",))),
        ([1, 0, -9], {"types": {"x": "boolean"}, "missing": ["-9"]}, x(BOOLEAN, missing=(-9.0,))),
        ([1, -9], {"types": {"x": "category"}, "missing": [-9]}, x(CATEGORY, 1.0, missing=(-9.0,))),
    ],
)
def test_stated_types_and_markers(values, options, expected):
    assert read(values, **options).columns[0].input == expected


def test_float32_is_the_decimal_that_it_prints_as():
    for values in (np.float32([0.1]), pd.array([0.1], "Float32"), pa.array([0.1], pa.float32())):
        column = read(values).columns[0]
        assert column.values.tolist() == [0.1]


def test_float_columns_are_not_copied():
    frame = pd.DataFrame({"x": [1.0, 2.0]})
    assert np.shares_memory(labelled_table(frame, [0, 1]).columns[0].values, frame["x"].to_numpy())


def test_names():
    def names(X, y=(0,)):
        table = labelled_table(X, y)
        return [column.input.name for column in table.columns], table.target.name

    assert names([[1, "a"]]) == (["x0", "x1"], "target")
    assert names(pd.DataFrame({3: [1], "target": [1]})) == (["3", "target"], "target_")
    assert names(np.zeros(1, [("a", float)]), pd.Series([0], name="status")) == (["a"], "status")


@pytest.mark.parametrize(
    ("values", "note", "learnable"),
    [
        ([f"id{row}" for row in range(40)], "nearly all its values differ", False),
        (pd.Categorical([f"id{row}" for row in range(40)]), "nearly all its values differ", False),
        (2**60 + np.arange(40), "too long", False),
        ([None] * 40, "no values", False),
        (np.random.default_rng(0).permutation(40) + 1000, "looks like an ID", True),
        (["a", "b"] * 20, "gives away the target", True),
        (np.arange(40) % 2 + np.linspace(0, 0.5, 40), "gives away the target", True),
        (["1", "2", "3", "4+"] * 3, "mixes numbers with '4+'", True),
    ],
)
def test_notes(values, note, learnable):
    table = read(values)
    assert [note in text for text in table.notes] == [True]
    assert (table.columns[0].learnable, table.columns[0].input.open) == (learnable, not learnable)


@pytest.mark.parametrize(
    ("name", "values", "learnable"),
    [
        ("rownames", np.arange(1, 201), False),
        ("Unnamed: 0", np.arange(200) * 3, False),
        ("PassengerId", np.arange(200.0), False),
        ("ticket_no", np.arange(200) * 7919, False),
        ("id", np.arange(200) // 5 * 31, False),
        ("patient", np.arange(200) // 5, False),
        ("store_id", np.arange(200) % 8, True),
        ("account", np.arange(200) ** 2 // 90, True),  # a balance
        ("index", np.arange(200) / 7, True),
        ("row", np.arange(200) % 30, True),  # in a theatre
        ("week_number", np.arange(200), True),
    ],
)
def test_numbers_that_only_name_rows_are_left_out(name, values, learnable):
    X, y = {name: values}, np.random.default_rng(0).random(200) < 0.5
    table = labelled_table(X, y)
    assert table.columns[0].learnable == learnable
    assert any("its numbers are IDs" in note for note in table.notes) != learnable
    assert labelled_table(X, y, types={name: "number"}).columns[0].learnable


@pytest.mark.parametrize(
    ("name", "n_values", "kind"), [("StoreID", 8, "category"), ("has_id", 2, "number"), ("bid", 8, "number")]
)
def test_numbers_that_name_a_few_shops_have_no_order(name, n_values, kind):
    table = labelled_table({name: np.arange(200) % n_values}, np.arange(200) % 3)
    assert table.columns[0].input.type.value == kind


def test_a_column_of_frequencies_draws_a_note():
    X = {
        "dept": list("abcdef") * 4,
        "sex": ["f"] * 6 + ["m"] * 6 + ["f"] * 6 + ["m"] * 6,
        "Freq": np.arange(24) * 7 % 11,
    }
    assert ["--count Freq" in note for note in labelled_table(X, np.arange(24) < 12).notes] == [True]
    assert not labelled_table(X | {"age": np.arange(24) * 5 % 24 / 2}, np.arange(24) < 12).notes


def test_ordinary_columns_draw_no_note():
    rng = np.random.default_rng(0)
    X = {"income": rng.choice(10**6, 200, False), "same": np.ones(200), "word": rng.choice(list("abcdefgh"), 200)}
    assert labelled_table(X, np.sort(rng.random(200) < 0.1)).notes == ()


def test_a_stated_category_is_learned_from_even_if_all_values_differ():
    assert read([f"id{row}" for row in range(40)], types={"x": "category"}).columns[0].learnable


@pytest.mark.parametrize(
    ("X", "y", "options", "message"),
    [
        (pd.DataFrame({"x": []}), [], {}, "table is empty"),
        (np.empty((2, 0)), [0, 1], {}, "no inputs"),
        (pd.DataFrame([[1, 2]], columns=[1, "1"]), [0], {}, "2 columns are named '1'"),
        ({"x": ["1", "2", "3", "4", "five"]}, [0] * 5, {}, "Row 5: Column 'x' holds numbers, but also 'five'"),
        ({"x": [1, "two"]}, [0, 1], {}, "Row 2: Column 'x' holds numbers, but also 'two'"),
        ({"x": [9, 1, 2, "two"]}, [0] * 4, {"sample_weight": [0, 1, 1, 1]}, "Row 4: "),
        ({"x": ["2024-01-31"] * 4 + ["2024-02-30"]}, [0] * 5, {}, "holds dates, but also '2024-02-30'"),
        ({"x": ["31/01/2024", "01/02/2024"]}, [0, 1], {}, "not in ISO form"),
        ({"x": ["?", "Jan 31, 2024", "Friday, 2 February 2024"]}, [0] * 3, {}, "Row 2: .* not in ISO form"),
        (
            {"x": [f"{n * 100:,}" for n in range(40)]},
            [0] * 40,
            {},
            "Row 11: .* amounts written as text, such as '1,000'",
        ),
        ({"x": [f"${n:,.2f}" for n in range(9000)]}, [0] * 9000, {}, "amounts written as text"),
        ({"x": [f"{n}%" for n in range(20)] * 5}, [0] * 100, {}, "amounts written as text"),
        ({"x": ["2024-01-31T09:30", "2024-01-31T09:30Z"]}, [0, 1], {}, "Row 2: .* time zone"),
        ({"x": [b"a", b"b"]}, [0, 1], {}, "Only numbers, text, booleans, dates"),
        ({"x": pd.Categorical([1, "a"])}, [0, 1], {}, "all text or all numbers"),
        ({"x": ["S", "XL"]}, [0, 1], {"types": {"x": ["S", "L"]}}, "Row 2: .* does not list 'XL'"),
        ({"x": ["S"]}, [0], {"types": {"x": "ordered"}}, "give its values as a list"),
        ({"x": [1]}, [0], {"types": {"x": "numbr"}}, "Did you mean 'number'"),
        ({"age": [1]}, [0], {"types": {"Age": "number"}}, "not a column. Did you mean 'age'"),
        ([[1]], [0], {"missing": [np.inf]}, "infinity as a missing marker"),
        ([[1], [2]], [0], {}, "2 rows, but there are 1 labels"),
        ([[1], [2]], None, {}, "y is None"),
        ([[1], [2]], [[0, 1], [1, 0]], {}, "1d array"),
        ([[1], [2]], ["a", " "], {}, "Row 2: The label is blank"),
        ([[1], [2]], pd.Categorical([None, "a"]), {}, "Row 1: The label is blank"),
        ([[1], [2]], [1, "a"], {}, "all text, all numbers or all booleans"),
        ([[1], [2]], [0.5, 1.0], {}, "continuous.* bands"),
        ([[1], [2]], [np.inf, 1.0], {}, "a finite number"),
        ([[1], [2]], [0, 1], {"sample_weight": [1, -1]}, "Row 2: sample_weight must be"),
        ([[1], [2]], [0, 1], {"sample_weight": [np.nan, 1]}, "Row 1: sample_weight must be"),
        ([[1], [2]], [0, 1], {"sample_weight": [0, 0]}, "Every sample_weight is zero"),
        ([[1], [2]], [0, 1], {"sample_weight": [1]}, "sample_weight has 1 values"),
    ],
)
def test_errors(X, y, options, message):
    with pytest.raises(TreeRulesError, match=message):
        labelled_table(X, y, **options)


def test_limits(monkeypatch):
    X = np.zeros((1_000_000, 1))
    assert len(labelled_table(X, np.arange(len(X)) % 1000).classes) == 1000
    for y in (np.arange(len(X)), np.arange(len(X)) // 999, pa.array(np.arange(len(X))).cast("string")):
        with pytest.raises(TreeRulesError, match="more than 1,000 distinct values"):
            labelled_table(X, y)
    with pytest.raises(TreeRulesError, match="continuous"):
        labelled_table(X, np.linspace(0, 1, len(X)))
    monkeypatch.setattr(inference, "MAX_CATEGORIES", 2)
    with pytest.raises(TreeRulesError, match="3 categories; the limit is 2"):
        read(["a", "b", "c"])


@pytest.mark.parametrize(
    "y", [["b", "B", "a"], [10, 9, 10], [2.0, 1.0, 2.0], [True, False, True], pd.Categorical(list("bab"), list("cba"))]
)
def test_classes_are_sorted_and_keep_their_type(y):
    table = labelled_table(np.zeros((3, 1)), y)
    classes, codes = np.unique(np.asarray(y), return_inverse=True)
    assert [(type(label), label) for label in table.classes] == [(type(label), label) for label in classes.tolist()]
    assert table.labels.tolist() == codes.tolist()


@pytest.mark.parametrize(
    ("y", "outcomes", "codes", "others"),
    [
        (["Bad ", "good", "odd"], ("good", "bad"), [1, 0, 2], ("odd",)),
        (["1", "0.0", "7"], (0, 1), [1, 0, 2], (7,)),
        ([1.0, 0.0], ("0", "1"), [1, 0], ()),
        (["yes", "FALSE", 1], (False, True), [1, 0, 1], ()),
        ([True, False], ("no", "yes"), [1, 0], ()),
    ],
)
def test_labels_are_read_as_the_outcomes_type(y, outcomes, codes, others):
    labels, classes = read_labels(y, outcomes)
    assert (labels.tolist(), classes) == (codes, (*outcomes, *others))


@pytest.mark.parametrize(
    ("plain", "odd"),
    [
        ("numbers", ["?", "", " 1", "+.5", "1e400", "-999", "9007199254740992"]),
        ("numbers", ["9007199254740993"]),
        ("numbers", ["many"]),
        ("numbers", ["007"]),
        ("times", ["?", "2024-01-31", "2024-01-31T09:30:00.1234567"]),
        ("times", ["2024-02-30 09:30"]),
        ("times", ["2024-01-31T09:30Z"]),
        ("zoned times", ["2024-01-31T09:30Z", "2024-01-31 09:30:00.5-03:30"]),
        ("midnights", ["2024-01-31 09:30"]),
    ],
)
@pytest.mark.parametrize("missing", [None, ["?", -999]])
def test_text_parsed_in_bulk_reads_as_value_by_value(monkeypatch, plain, odd, missing):
    rng = np.random.default_rng(0)
    times = pd.Series(pd.to_datetime(rng.integers(-(10**15), 10**15, 60), unit="us"))
    values = {
        "numbers": rng.normal(size=60) * 10.0 ** rng.integers(-30, 30, 60),
        "times": times,
        "zoned times": times.dt.tz_localize("+05:30"),
        "midnights": times.dt.strftime("%Y-%m-%d 00:00"),
    }[plain]

    def outcome():
        try:
            return contents(read([*map(str, values), *odd, None], missing=missing))
        except TreeRulesError as error:
            return error.field, error.row

    expected = outcome()
    monkeypatch.setattr(bulk_text, "_FEWEST_VALUES", 0)
    monkeypatch.setattr(bulk_text, "_STAND_INS", 12)
    assert outcome() == expected


def random_tables(count):
    for seed in range(count):
        rng = random.Random(seed)
        records = probe_records(random_model(rng), rng, 30, loose_types=False)
        yield pd.DataFrame(records), np.array(rng.choices("abc", k=30)), np.array(rng.choices([0, 1, 2], k=30))


def contents(table):
    columns = [(column.input, column.learnable, column.values.tobytes()) for column in table.columns]
    return columns, table.target, table.labels.tolist(), table.notes


def test_weight_zero_equals_leaving_the_row_out():
    for X, y, weights in random_tables(40):
        kept = weights > 0
        assert contents(labelled_table(X, y, sample_weight=weights)) == contents(labelled_table(X[kept], y[kept]))


def test_inputs_depend_on_neither_row_order_nor_library():
    for X, y, _ in random_tables(40):
        inputs = [column.input for column in labelled_table(X, y).columns]
        for same in (X[::-1], pa.table(X), pl.from_pandas(X), X.to_dict("records")):
            others = [column.input for column in labelled_table(same, y).columns]
            assert others == inputs


def test_the_saved_inputs_read_the_table_as_learning_did():
    for X, y, _ in random_tables(40):
        table = labelled_table(X, y)
        rules = tuple(Rule(f"r{at}", IsMissing(column.input.name), "a") for at, column in enumerate(table.columns))
        model = RuleModel(Schema(tuple(column.input for column in table.columns)), rules, Default("b"))
        columns = read_columns(X, parse(format_model(model)).model)
        for column in table.columns:
            np.testing.assert_array_equal(columns[column.input.name].values, column.values)


@pytest.mark.parametrize("layout", ["10.0.{}.1", "{0}-{0}9", "May {}", "1,2,{}"])
def test_codes_are_neither_amounts_nor_dates(layout):
    table = labelled_table({"x": [layout.format(n) for n in range(20)] * 5}, [0] * 100)
    assert len(table.columns[0].input.categories) == 20


def test_a_quantity_as_the_target_draws_a_note():
    X = {"x": [0.5] * 400}
    assert "The target has 40 different values" in labelled_table(X, list(range(40)) * 10).notes[0]
    assert not labelled_table(X, [f"class {n}" for n in range(40)] * 10).notes


def test_weights_of_zero_and_one_are_no_weights():
    assert labelled_table({"x": [1, 2, 3]}, [0, 1, 0], sample_weight=[1, 0, 1]).weights is None


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", ["learn", "evaluate", "measure", "prune", "check", "diff"])
def test_labels_in_another_order_than_the_rows_are_refused(method):
    rules = parse("if x > 1 then 1 default 0")
    calls = {"learn": labelled_table, "diff": lambda X, y, **given: rules.diff(rules, X, y, **given)}
    call = calls.get(method) or getattr(rules, method)
    X, y = pd.DataFrame({"x": [3, 2, 1]}, index=[2, 1, 0]), pd.Series([0, 1, 1])
    with pytest.raises(DataError, match="same index in different orders"):
        call(X, y)
    with pytest.raises(DataError, match="X and sample_weight have the same index"):
        call(X, y.to_numpy(), sample_weight=y + 1)
    call(X, y.loc[X.index])
    call(X, y.set_axis([7, 8, 9]))


def test_a_stream_is_refused():
    class Query:
        def __arrow_c_stream__(self, requested_schema=None):
            return pa.table({"x": [1]}).__arrow_c_stream__(requested_schema)

    with pytest.raises(TreeRulesError, match=r"pyarrow\.table"):
        labelled_table(Query(), [0])
