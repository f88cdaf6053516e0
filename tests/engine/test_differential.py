"""Every way of running rules gives the reference evaluator's answer."""

import random
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tests.generators import probe_records, random_model, random_policy
from treerules.data import adapters
from treerules.data.frames import read_columns
from treerules.engine import index, record, table
from treerules.engine.record import RecordEngine
from treerules.engine.table import TableEngine, compiled_index, scan
from treerules.engine.table.masks import condition_mask, with_lets
from treerules.model import reference
from treerules.model.conditions import And
from treerules.model.errors import UnknownValueWarning, ZeroDivisorWarning
from treerules.model.reasons import reasons
from treerules.model.schema import InputType

pytestmark = pytest.mark.filterwarnings("ignore::treerules.model.errors.TreeRulesWarning")

# Settings that force each path of the engines on rulesets of any size.
COMPILED = [(table, "FEWEST_COMPILED_ROWS", 0), (table, "LOOKUPS_BEFORE_COMPILING", 0), (table, "ROWS_AT_ONCE", 13)]
PATHS = {
    "usual": [],
    "index": [*COMPILED, (record, "_MOST_TRIED_IN_TURN", -1), (compiled_index, "scan_if_quicker", lambda *_: None)],
    "scan": [
        *COMPILED,
        (scan, "_INDEX_COST", 10**9),
        (index, "_BOXES_PER_CONDITION", 0),
    ],
    "many blocks": [(index, "_BLOCK_CONDITIONS", 5)],
    "unexpanded or": [(index, "_BOXES_PER_CONDITION", 0)],
}


@pytest.fixture(params=PATHS)
def path(request, monkeypatch):
    for module, name, value in PATHS[request.param]:
        monkeypatch.setattr(module, name, value)


def cases(count, rows=40, model_options=None, **record_options):
    for seed in range(count):
        rng = random.Random(seed)
        model = random_model(rng, **(model_options or {}))
        yield model, probe_records(model, rng, rows, **record_options)


def truths(model, one_record):
    values = reference.read_record(model, one_record)
    return [reference.truth(rule.condition, values, model.schema) for rule in model.rules]


def first_true(row):
    return next((position for position in range(len(row)) if row[position]), len(row))


def assert_engines_agree(model, records):
    expected = [truths(model, one) for one in records]
    one_by_one, whole = RecordEngine(model), TableEngine(model)
    for one, row in zip(records, expected, strict=True):
        decision, position = one_by_one.decide(one), first_true(row)
        decider = model.deciders[position]
        assert (decision.rule, decision.outcome, decision.reason) == (decider.name, decider.outcome, decider.reason)
        assert decision.confidence == model.confidences[position]
        assert one_by_one.matches(one) == [rule.name for rule, true in zip(model.rules, row, strict=True) if true]
    assert whole.first_matches(records).tolist() == [*map(first_true, expected)]


@pytest.mark.usefixtures("path")
def test_engines_agree_with_the_reference():
    for model, records in cases(120):
        assert_engines_agree(model, records)


@pytest.mark.parametrize("path", ["usual", "index", "scan"], indirect=True)
@pytest.mark.parametrize("n_rules", [64, 65, 255, 256, 600])
def test_long_rulesets_whose_late_rules_decide(path, n_rules):
    rng = random.Random(n_rules)
    model = random_model(rng, n_rules=3 * n_rules, n_inputs=12, nesting=False, counts=False)
    rare = [
        replace(rule, condition=And(tuple(part.condition for part in model.rules[position::n_rules])))
        for position, rule in enumerate(model.rules[:n_rules])
    ]
    model = replace(model, rules=tuple(rare))
    assert_engines_agree(model, probe_records(model, rng, 40))


def test_masks_tell_true_false_and_unknown_apart():
    for model, records in cases(120):
        columns = with_lets(model, read_columns(records, model), len(records))
        expected = [truths(model, one) for one in records]
        for position, rule in enumerate(model.rules):
            for truth in (True, False):
                mask = condition_mask(rule.condition, columns, truth)
                assert mask.tolist() == [row[position] is truth for row in expected]


def with_categorical_text(frame):
    text = [name for name in frame if pd.api.types.infer_dtype(frame[name]) == "string"]
    return frame.astype(dict.fromkeys(text, "category"))


NULLABLE = {pa.float64(): pd.Float64Dtype(), pa.bool_(): pd.BooleanDtype(), pa.string(): pd.StringDtype("python")}
CONTAINERS = {
    "pandas": lambda arrow: arrow.to_pandas(),
    "pandas with datetime64": lambda arrow: arrow.to_pandas(date_as_object=False),
    "pandas nullable": lambda arrow: arrow.to_pandas(types_mapper=NULLABLE.get),
    "pandas arrow": lambda arrow: arrow.to_pandas(types_mapper=pd.ArrowDtype),
    "pandas categorical": lambda arrow: with_categorical_text(arrow.to_pandas()),
    "pandas objects": lambda arrow: arrow.to_pandas().astype(object),
    "arrow": lambda arrow: arrow,
    "arrow in chunks": lambda arrow: pa.concat_tables(
        pa.table(
            [column.dictionary_encode() if column.type == "string" else column for column in part], arrow.schema.names
        )
        for part in (arrow[:7], arrow[7:7], arrow[7:])
    ),
    "arrow batch": lambda arrow: arrow.to_batches()[0],
    "polars": pl.from_arrow,
    "polars categorical": lambda arrow: pl.from_arrow(arrow).cast({pl.String: pl.Categorical}),
    "dict of lists": lambda arrow: arrow.to_pydict(),
    "array": lambda arrow: np.array([list(row.values()) for row in arrow.to_pylist()], object),
    "nested lists": lambda arrow: [list(row.values()) for row in arrow.to_pylist()],
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_kind_of_table(container):
    for model, records in cases(30, loose_types=False):
        X = CONTAINERS[container](pa.Table.from_pylist(records))
        deciders = [model.deciders[reference.first_match(model, one)] for one in records]
        engine = TableEngine(model)
        assert engine.apply(X).tolist() == [rule.name for rule in deciders]
        assert [(type(value), value) for value in engine.predict(X).tolist()] == [
            (type(rule.outcome), rule.outcome) for rule in deciders
        ]


@pytest.mark.parametrize("path", ["index", "scan"], indirect=True)
@pytest.mark.parametrize("container", ["pandas categorical", "arrow", "arrow in chunks", "arrow batch", "polars"])
def test_long_tables_whose_buffers_are_read_in_place(path, container, monkeypatch):
    monkeypatch.setattr(adapters, "_MANY_ROWS", 0)
    for model, records in cases(30, loose_types=False):
        X = CONTAINERS[container](pa.Table.from_pylist(records))
        deciders = [model.deciders[reference.first_match(model, one)] for one in records]
        engine = TableEngine(model)
        for rows in (slice(None), slice(11, 38)):
            assert engine.apply(X[rows]).tolist() == [rule.name for rule in deciders[rows]]
            assert repr(engine.predict(X[rows]).tolist()) == repr([rule.outcome for rule in deciders[rows]])


def test_a_row_gets_the_same_answer_alone():
    for model, records in cases(25, rows=12):
        frame, engine = pd.DataFrame(records, dtype=object), TableEngine(model)
        alone = [engine.first_matches(frame.iloc[[row]])[0] for row in range(len(frame))]
        assert alone == engine.first_matches(frame).tolist() == [reference.first_match(model, one) for one in records]
        assert engine.predict(frame[:0]).shape == (0,)


def test_both_engines_report_the_same_unknown_values():
    reported = 0
    for model, records in cases(40, model_options={"types": [InputType.CATEGORY, InputType.ORDERED]}):
        engine = RecordEngine(model)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UnknownValueWarning)
            TableEngine(model).predict(records)
        assert len(caught) == any(engine.decide(one).warnings for one in records)
        reported += len(caught)
    assert reported > 10


def policies(count, rows=40, **record_options):
    for seed in range(count):
        rng = random.Random(seed)
        model = random_policy(rng)
        yield model, probe_records(model, rng, rows, **record_options)


def expected_answer(model, one):
    values = reference.read_record(model, one)
    at = reference.first_true(model.rules, values, model.schema)
    given = reference.outcome(model, at, values), reference.outputs(model, at, values)
    return model.deciders[at].name, *given, reasons(model, at, values)


@pytest.mark.usefixtures("path")
def test_engines_agree_with_the_reference_on_format_2():
    for model, records in policies(100):
        expected = [expected_answer(model, one) for one in records]
        one_by_one, whole = RecordEngine(model), TableEngine(model)
        decisions = [one_by_one.decide(one) for one in records]
        assert [(own.rule, own.outcome, own.outputs, own.reasons) for own in decisions] == expected
        for one in records[:10]:
            true = [rule.name for rule, true in zip(model.rules, truths(model, one), strict=True) if true]
            assert one_by_one.matches(one) == true
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            frame = whole.decisions(records, reasons=True)
        rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
        assert [(r[1], r[0], dict(zip(model.output_names, r[3:], strict=False)), r[-1]) for r in rows] == expected
        by_zero = any("by zero" in warning for own in decisions for warning in own.warnings)
        assert any(own.category is ZeroDivisorWarning for own in caught) == by_zero


def test_masks_agree_with_the_reference_on_format_2():
    for model, records in policies(100):
        columns = with_lets(model, read_columns(records, model), len(records))
        values = [reference.read_record(model, one) for one in records]
        for condition in model.used_conditions:
            expected = [reference.truth(condition, own, model.schema) for own in values]
            for truth in (True, False):
                assert condition_mask(condition, columns, truth).tolist() == [own is truth for own in expected]


def nested(flat):
    record = {}
    for name, value in flat.items():
        *path, key = name.split(".")
        if not all((*path, key)) or any(name.startswith(other + ".") for other in flat):
            path, key = [], name
        holder = record
        for part in path:
            holder = holder.setdefault(part, {})
        holder[key] = value
    return record


def test_paths_into_nested_records_and_struct_columns_give_the_flat_answers():
    n_nested = 0
    for model, records in policies(100, loose_types=False):
        if all("." not in item.name for item in model.used_inputs) or any(i.missing_markers for i in model.used_inputs):
            continue
        n_nested += 1
        expected = [expected_answer(model, one)[0] for one in records]
        deep = [nested({item.name: one[item.name] for item in model.used_inputs}) for one in records]
        assert [RecordEngine(model).decide(one).rule for one in deep[:10]] == expected[:10]
        arrow = pa.Table.from_pylist(deep)
        for X in (deep, pd.DataFrame(deep), arrow, pl.DataFrame(arrow), arrow.to_pandas(types_mapper=pd.ArrowDtype)):
            assert TableEngine(model).apply(X).tolist() == expected
    assert n_nested > 3
