"""Money, narrow floats and the features of format 2, with answers worked out on paper."""

import copy
import dataclasses
import json
import pickle
import random
import warnings
from collections import Counter
from datetime import date, time, timedelta
from decimal import ROUND_HALF_UP, Decimal
from types import SimpleNamespace

import numba  # noqa: F401  (with the compiler loaded, long columns take the compiled paths)
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from treerules import DataError, ZeroDivisorWarning, parse
from treerules.cli import main
from treerules.data import convert
from treerules.data.frames import read_columns
from treerules.data.narrow_floats import widen
from treerules.data.text_codes import code_few_texts

ORDERS = parse("""ruleset "orders" format 2 version "7"
input amount: number between 0 and 1000000
input limit: number
input age: number fixed
input customer.country: category
input ship: category
input email: text

score risk starts at -12
add 14 to risk if age < 25 because "Young"
add 9 to risk if customer.country != ship because "Abroad"
add -1 to risk if limit > 500 because "Trusted"
add 0.1 * amount to risk if amount > 100 because "Large"

rule blocked: if email ends with "@example.org" then "decline" with {queue: "legal", cap: 0} because "Blocked"
rule over: if amount > limit then "review" with {queue: "credit", cap: limit / 10 * 3} because "Over the limit"
rule risky: if risk >= 17 then "review" with {queue: "fraud", cap: 0} because "Risky"
default "approve" with {queue: "none", cap: round(amount, 2)}
""")
ORDER = {"amount": 203, "limit": 900, "age": 20, "customer": {"country": "de"}, "ship": "FR", "email": "a@b.c"}


def answers(rules, records):
    """The outcomes, on which a record and every kind of table must agree."""
    outcomes = [rules.decide(record).outcome for record in records]
    arrow = pa.Table.from_pylist(records)
    for X in (records, pd.DataFrame(records), arrow, pl.DataFrame(arrow), arrow.to_pandas(types_mapper=pd.ArrowDtype)):
        assert rules.predict(X).tolist() == outcomes
    assert rules.predict(pl.LazyFrame(arrow)).collect()["outcome"].to_list() == outcomes
    return outcomes


def test_amounts_equal_on_paper_are_equal_and_a_cent_apart_differ():
    rules = parse("let due = total - first - second\nif due > 0 then 1\nif due != 0 then -1\ndefault 0")
    rng, records, expected = random.Random(0), [], []
    for _ in range(3000):
        first, second, off = *(rng.randrange(10 ** rng.randint(1, 11)) for _ in "ab"), rng.choice([-1, 0, 1])
        records.append({"total": (first + second + off) / 100, "first": first / 100, "second": second / 100})
        expected.append(off)
    assert answers(rules, records) == expected


@pytest.mark.parametrize(
    ("expression", "test", "a", "b", "holds"),
    [
        ("a + b", "> 0.3", 0.1, 0.2, False),
        ("a * b", "= 3.3", 1.1, 3.0, True),
        ("a - b", "> 0", 2e-12, 1e-12, True),
        ("a - b", "= 1", 4000123412341235.0, 4000123412341234.0, True),
        ("a - b", "= 0", 4000123412341235.0, 4000123412341234.0, False),
        ("(a - b) * (a - b)", "> 99", 1700000010.0, 1700000000.0, True),
        ("min(a + b, 1e18)", "> 0.0001", 0.0001, 0.0001, True),
        ("a + b", "> 5", float("inf"), 1.0, True),
    ],
)
def test_the_slack_follows_the_amounts(expression, test, a, b, holds):
    assert answers(parse(f"let x = {expression}\nif x {test} then true\ndefault false"), [{"a": a, "b": b}]) == [holds]


def test_computed_outcomes_read_as_on_paper():
    amounts = [Decimal(thousandths) / 1000 for thousandths in range(-3005, 3005, 10)]
    records = [{"a": float(amount)} for amount in amounts]
    cents = [float(amount.quantize(Decimal("0.01"), ROUND_HALF_UP)) for amount in amounts]
    assert answers(parse("default round(a, 2)"), records) == cents
    assert answers(parse("default a * 3 + 0.1"), records) == [float(a * 3 + Decimal("0.1")) for a in amounts]


def test_a_zero_divisor_warns_where_it_had_a_part_in_the_decision():
    rules = parse('let r = a / (b - c - 0.2)\nif a < 0 then "bad"\nif r > 1 then "high"\ndefault "low"')
    records = [{"a": a, "b": 0.3, "c": 0.1} for a in (1, -1, None, 2)]
    assert [(d.outcome, d.warnings) for d in map(rules.decide, records[:3])] == [
        ("low", ("Division by zero gave a missing value in 'r'.",)),
        ("bad", ()),
        ("low", ()),
    ]
    with pytest.warns(ZeroDivisorWarning, match=r"'r' \(2 rows\)") as caught:
        rules.predict(records)
    assert caught[0].filename == __file__
    assert parse("default a / b").decide({"a": 1, "b": 0}).outcome is None
    assert not parse("score s starts at 0\nadd a / b to s if b > 0\ndefault s").decide({"a": 1, "b": 0}).warnings


@pytest.mark.parametrize("kind", [np.float32, np.float16])
def test_a_narrow_float_is_the_decimal_that_it_prints_as(kind):
    rules, values = parse("if f > 0.4 then 2\nif f = 0.4 then 1\ndefault 0"), kind([0.3, 0.4, 0.5] * 100)
    assert [rules.decide({"f": value}).outcome for value in values[:3]] == [0, 1, 2]
    tables = [pd.DataFrame({"f": values}), pa.table({"f": values}), {"f": values}, [{"f": value} for value in values]]
    if kind is np.float32:
        tables += [pl.DataFrame({"f": values}), tables[0].astype("Float32"), tables[0].astype("category")]
    for X in tables:
        assert rules.predict(X).tolist() == [0, 1, 2] * 100


def test_widening_agrees_with_printing():
    rng = np.random.default_rng(0)
    any_bits = rng.integers(0, 2**32, 20_000, np.uint32).view(np.float32)
    for values in (any_bits, rng.lognormal(0, 5, 20_000).astype(np.float32), np.float32(2.0 ** np.arange(-149, 128))):
        for length in (5, 100, len(values)):
            with np.errstate(invalid="ignore"):
                np.testing.assert_array_equal(widen(values[:length]), values[:length].astype(str).astype(float))


def test_the_codes_of_few_texts_are_those_of_arrow():
    rng = random.Random(0)
    texts = [None, "", "a", "a\0", "abcdefgh", "abcdefghi", "abcdefghj", "größe" * 5, "x" * 64]
    for kind in (pa.string(), pa.large_string()):
        for size in (1, 2, 500):
            values = rng.choices(texts, k=size + 3)
            array = pa.array(values, kind)
            coded = code_few_texts(pa.chunked_array([array[:2], array[2:]]))
            assert [None if code < 0 else coded.values[code] for code in coded.codes] == values
    assert code_few_texts(pa.array(["a", "x" * 13], pa.string_view())) is None
    short = [*rng.choices(texts[:-2], k=500), "x" * 12]
    coded = code_few_texts(pa.array(short, pa.string_view())[1:])
    assert [None if code < 0 else coded.values[code] for code in coded.codes] == short[1:]
    assert code_few_texts(pa.array(map(str, range(200)))) is None


def test_times_durations_and_the_calendar():
    rules = parse("""input at: time\ninput took: number\ninput day: date\nlet w = weekday(day)
        if at > 18:00 then "late"\nif took > 90 then "slow"\nif w > 5 then "weekend"\ndefault "fine" """)
    usual = {"at": time(18), "took": timedelta(seconds=90), "day": date(1969, 12, 26)}
    changes = [{}, {"at": time(18, 0, 0, 1)}, {"took": timedelta(seconds=90.5)}, {"day": date(1969, 12, 27)}]
    assert answers(rules, [usual | change for change in changes]) == ["fine", "late", "slow", "weekend"]
    assert [rules.decide(usual | {"at": at}).outcome for at in ("9:30", "2024-01-31T19:00+09:00")] == ["fine", "late"]
    with pytest.raises(DataError, match="a time of day"):
        rules.decide(usual | {"at": "1900"})


def test_text_ignores_case_and_outer_spaces_in_any_script():
    rules = parse(
        'input t: text\nif t ends with "strasse" then 1\nif t is missing then 2\nif t = "Ab" then 3\ndefault 0'
    )
    texts = ["HauptSTRAßE ", "x STRASSE\t", " ", None, " aB", "strasse 1"]
    assert answers(rules, [{"t": text} for text in texts]) == [1, 1, 2, 2, 3, 0]


def test_categories_that_no_rule_lists_are_compared_by_value():
    rules = parse("input a: category\ninput b: category\nif a != b then 1\nif a = b then 0\ndefault -1")
    assert answers(rules, [{"a": a, "b": b} for a, b in [("de", "DE "), ("de", "fr"), ("de", None)]]) == [0, 1, -1]
    assert answers(rules, [{"a": 1, "b": 1.0}, {"a": 1, "b": 2.5}]) == [0, 1]


def test_only_one_of_two_compared_times_with_a_zone_is_an_error():
    rules = parse("input a: datetime\ninput b: datetime\nif a > b then 1\ndefault 0")
    records = [{"a": "2024-01-02T00:00", "b": "2024-01-01T00:00"}, {"a": "2024-01-02T00:00Z", "b": "2024-01-01T00:00"}]
    with pytest.raises(DataError, match="only one of them has a time zone"):
        rules.decide(records[1])
    with pytest.raises(DataError, match=r"Row 2: .* only one of them"):
        rules.predict(records)


def test_paths():
    assert answers(ORDERS, [ORDER, ORDER | {"customer": None, "amount": 101}]) == ["review", "approve"]
    assert ORDERS.decide(SimpleNamespace(**ORDER | {"customer": SimpleNamespace(country="de")})).rule == "risky"
    assert answers(ORDERS, [ORDER | {"customer.country": "fr", "amount": 101}]) == ["approve"]  # the flat key wins
    for wrong, message in (({"county": "de"}, "Did you mean 'customer.county'"), ("de", "has no fields")):
        for run in (ORDERS.decide, lambda record: ORDERS.predict([record])):
            with pytest.raises(DataError, match=message):
                run(ORDER | {"customer": wrong})
    with pytest.raises(DataError, match="no such field"):
        parse('if `a.__class__.__name__` = "x" then 1\ndefault 0').decide({"a": SimpleNamespace()})


def test_a_value_outside_the_valid_range_is_an_error():
    with pytest.raises(DataError, match="'amount' needs a value between 0 and 1000000, but got -1"):
        ORDERS.decide(ORDER | {"amount": -1})
    with pytest.raises(DataError, match=r"Row 2: Input 'amount' needs a value between"):
        ORDERS.predict(pd.DataFrame([ORDER, ORDER | {"amount": 1e7}]))


def test_a_decision_has_outputs_reasons_version_and_digest():
    record = ORDER | {"limit": 1}
    decision = ORDERS.decide(record)
    record["amount"] = 0  # the reasons are those of the record as it was
    assert (decision.outputs, decision.reasons) == ({"queue": "credit", "cap": 0.3}, ("Over the limit", "Risky"))
    assert ORDERS.decide(ORDER).reasons == ("Risky", "Large", "Young", "Abroad")
    assert (decision.version, decision.digest) == ("7", ORDERS.digest)
    for same in (pickle.loads(pickle.dumps(decision)), copy.deepcopy(decision)):
        assert (same, hash(same), same.to_dict()) == (decision, hash(decision), decision.to_dict())
    assert json.loads(json.dumps(dataclasses.asdict(decision)))["outputs"]["cap"] == 0.3
    with pytest.raises(dataclasses.FrozenInstanceError):
        decision.outcome = "approve"


def test_decisions_of_a_table_come_in_its_own_library():
    records = [ORDER, ORDER | {"amount": 1.005}]
    expected = {
        "outcome": ["review", "approve"],
        "rule": ["risky", "default"],
        "confidence": [None, None],
        "queue": ["fraud", "none"],
        "cap": [0, 1.01],
        "risk": [30.3, 10],
        "reasons": [["Risky", "Large", "Young", "Abroad"], []],
    }
    arrow = pa.Table.from_pylist(records)
    assert ORDERS.decisions(arrow, reasons=True).to_pydict() == expected
    assert ORDERS.decisions(pl.DataFrame(arrow), reasons=True).to_dict(as_series=False) == expected
    lazily = ORDERS.decisions(pl.LazyFrame(arrow), reasons=True).collect()
    assert lazily.drop(*ORDER).to_dict(as_series=False) == expected
    frame = ORDERS.decisions(pd.DataFrame(records, index=[7, 3]), reasons=True)
    assert (frame.loc[3, "cap"], frame.loc[7, "reasons"]) == (1.01, tuple(expected["reasons"][0]))
    assert ORDERS.decisions(arrow[:0]).column_names == list(expected)[:-1]


def test_an_explanation_shows_the_score_and_never_offers_a_fixed_input():
    explanation = ORDERS.explain(ORDER)
    assert [points.amount for points in explanation.points] == [-12, 14, 9, -1, 20.3]
    assert str(explanation.smallest_change) == "amount from 203 to 100"
    assert "age" not in {change.input for change in explanation.changes}
    assert "amount > limit is false (amount is 203, limit is 900)" in str(explanation)
    waiting = parse("input a: date\ninput b: date fixed\nlet d = days_between(a, b)\nif d < 30 then 1\ndefault 0")
    assert waiting.explain({"a": "2024-03-01", "b": "2024-03-10"}).smallest_change.new == date(2024, 2, 9)


def test_unknown_categories_are_counted_up_to_a_limit(monkeypatch):
    monkeypatch.setattr(convert, "MOST_UNKNOWN", 10)
    model, unknown = parse('input c: category {"a"}\nif c = "a" then 1\ndefault 0').model, {}
    with warnings.catch_warnings(action="error"):
        for start in (0, 5, 100):
            read_columns({"c": [f"v{n}" for n in range(start, start + 50)]}, model, unknown)
    assert unknown["c"] == Counter({f"v{n}": 1 + (n >= 5) for n in range(10)})


def test_the_explain_command_takes_nested_records(tmp_path, capsys):
    ORDERS.save(path := str(tmp_path / "orders.rules"))
    assert main(["explain", path, json.dumps(ORDER)]) == 0
    assert capsys.readouterr().out.strip() == str(ORDERS.explain(ORDER))
    assert main(["explain", path, json.dumps(ORDER | {"customer": {}}), "--partial"]) == 0
    assert main(["explain", path, json.dumps(ORDER | {"customer": {"county": "de"}}), "--partial"]) == 2


def test_deeply_nested_arithmetic_stays_small_and_right():
    fraction = "1 / (x + " * 45 + "1" + ")" * 45
    assert answers(parse(f"let f = {fraction}\nif f > 0.6 then f\ndefault 0.0"), [{"x": 1.0}]) == [
        pytest.approx(0.618034)
    ]
