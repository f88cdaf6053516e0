import json
import math
import random
from dataclasses import dataclass
from datetime import date

import pytest

from tests.analysis.brute_force import decider, outcome, telling_values
from tests.generators import FORMAT_1_TYPES, probe_records, random_model, random_policy
from treerules.engine.explain import counterfactuals, explain
from treerules.engine.record import RecordEngine
from treerules.language.parse import parse_model
from treerules.model.errors import DataError
from treerules.model.reference import _compare, read_record

LOANS = parse_model("""
    input age: number required
    input debt: number
    input income: number
    input home: category {"owner", "rent"}
    input grade: ordered {"A", "B", "C", "D"}
    let burden = debt / income
    rule minor: if age < 18 then "refer" because "Too young"
    rule poor: if grade >= "C" or not (home = "rent" or age > 20) then "bad"
    rule indebted: if home = "rent" and burden > 0.5 then "bad" because "High debt"
    default "good"
""")
RECORD = {"age": 30, "debt": 600, "income": 1000, "home": "rent", "grade": None}


def test_the_text_of_an_explanation():
    assert str(explain(LOANS, RECORD)).splitlines() == [
        '"bad" by rule indebted',
        '  home = "rent" (home is "rent")',
        "  burden > 0.5 (burden is 0.6)",
        'Reason: "High debt"',
        "",
        "Earlier rules, and what stopped each:",
        "  minor: age < 18 is false (age is 30)",
        '  poor: grade >= "C" is unknown (grade is missing); not (home = "rent") is false (home is "rent")',
        "",
        "Changes of one input that would alter the outcome, the smallest first:",
        '  debt from 600 to 500 gives "good" by the default',
        '  income from 1000 to 1200 gives "good" by the default',
        '  age from 30 to just below 18 gives "refer" by rule minor',
        '  home from "rent" to "owner" gives "good" by the default',
    ]


@pytest.mark.parametrize("lets", [False, True])
def test_explanations_agree_with_the_engine_and_with_brute_force(lets):
    rng, n_changes = random.Random(5), 0
    for _ in range(30 if lets else 150):
        model = random_model(rng, lets=lets, types=["number"] if lets else list(FORMAT_1_TYPES))
        engine = RecordEngine(model)
        for record in probe_records(model, rng, 3):
            result, values = explain(model, record), read_record(model, record)
            assert result.decision == engine.decide(record)
            assert [stop.rule for stop in result.stopped] == [r.name for r in model.rules[: len(result.stopped)]]
            assert all(stop.tests and not any(test.result for test in stop.tests) for stop in result.stopped)
            assert all(test.result and test.value == result.values[test.name] for test in result.tests)
            changes = {change["input"]: change for change in json.loads(json.dumps(result.to_dict()))["changes"]}
            for change in changes.values():
                rule = decider(model, {**record, change["input"]: change["new"]})
                assert (rule.name, rule.outcome) == (change["rule"], change["outcome"])
                assert rule.outcome != result.outcome
                n_changes += 1
            for item in (item for item in model.used_inputs if item.name not in result.undecided):
                assert_least(model, record, item.name, values[item.name], result)
    assert n_changes > 50


def assert_least(model, record, name, old, result):
    found = next((change for change in result.changes if change.input == name), None)
    tried = telling_values(name, model)
    if found and isinstance(found.new, float) and old is not None:
        tried += [math.nextafter(found.new, old), (found.new + old) / 2]
    for value in tried:
        if outcome(model, {**record, name: value}) not in (result.outcome, None):
            assert found
            new = read_record(model, {**record, name: value})[name]
            if model.schema.by_name[name].type in ("number", "date", "datetime") and None not in (old, new):
                distance = abs(new - old)  # a limit is shown as it is on paper, which may be a hair further
                assert abs(found.new - old) <= distance or math.isclose(found.new, new, abs_tol=0.002)


def least(text, **record):
    return explain(parse_model(text), record).smallest_change


def test_a_change_skips_rules_with_the_same_outcome_and_missing_markers():
    assert least("if x > 1 and x < 9 then 0\nif x > 1 then 1\ndefault 0", x=0).new == 9
    assert least("input x: number missing {5}\nif x >= 5 then 1\ndefault 0", x=0).new == math.nextafter(5, 6)
    assert least("if d > 2024-02-28 then 1\ndefault 0", d="2024-01-01").new == date(2024, 2, 29)
    assert least("if x is missing then 1\ndefault 0", x=3).new is None
    assert least("if x > 1 and y > 1 then 1\ndefault 0", x=0, y=0) is None


def test_a_narrow_window_behind_arithmetic_is_found():
    change = least("let spike = 1 / (x - 5000)\nif spike >= 1024 then 1\ndefault 0", x=1)
    assert (change.new, str(change)) == (pytest.approx(5000, rel=1e-13), "x from 1 to just above 5000")


def test_an_unfinished_search_says_so(monkeypatch):
    monkeypatch.setattr(counterfactuals, "MOST_WORK", 500)
    result = explain(parse_model("let zero = x - x\nif zero > 0 then 1\ndefault 0"), {"x": 1})
    assert (result.changes, result.undecided) == ((), ("x",))
    assert "No change" not in str(result)


def test_objects_are_records_and_bad_records_are_refused():
    @dataclass
    class Point:
        x: float

    assert explain(parse_model("if x > 1 then 1\ndefault 0"), Point(math.inf)).to_dict()["values"] == {"x": "1e999"}
    with pytest.raises(DataError, match="'age' is required"):
        explain(LOANS, {**RECORD, "age": None})


def test_the_work_on_a_wide_rule_grows_with_its_width(monkeypatch):
    calls = []
    monkeypatch.setattr("treerules.model.reference._compare", lambda *test: calls.append(test) or _compare(*test))
    names = [f"x{number}" for number in range(200)]
    for word, value in (("and", 0), ("or", 2)):
        model = parse_model(f"if {f' {word} '.join(f'{name} < 1' for name in names)} then 1\ndefault 0")
        assert len(explain(model, dict.fromkeys(names, value)).changes) == len(names)
    assert len(calls) < 20 * len(names)


def test_format_2_changes_are_real_and_none_is_overlooked(monkeypatch):
    monkeypatch.setattr(counterfactuals, "MOST_WORK", 10_000)
    n_changes = 0
    for seed in range(60):
        rng = random.Random(seed)
        model = random_policy(rng)
        record, *others = probe_records(model, rng, 12)
        result = explain(model, record)
        assert json.dumps(result.to_dict(), allow_nan=False)
        assert str(result)
        given = decider(model, record).outcome
        for change in result.changes:
            rule = decider(model, {**record, change.input: change.new})
            assert rule.name == change.rule
            assert rule.outcome != given
            n_changes += 1
        offered = {change.input for change in result.changes}
        for item in model.used_inputs:
            alters = any(decider(model, {**record, item.name: other[item.name]}).outcome != given for other in others)
            if item.fixed:
                assert item.name not in offered
            elif alters:
                assert item.name in {*offered, *result.undecided}, (seed, item.name)
    assert n_changes > 30
