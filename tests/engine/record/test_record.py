import pickle
import subprocess
import sys
from collections import defaultdict, namedtuple
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from types import MappingProxyType, SimpleNamespace

import pandas as pd
import pytest

from treerules import TreeRulesError, parse
from treerules.engine.record import Decision, RecordEngine

TEXT = """
input age: number
input name: category {"ann", "bob"}
input unused: number
rule minor: if age < 18 then "refer" because "A minor"
rule bob: if name = "bob" then "bad"
default "good"
"""
RULES = parse(TEXT)
MINOR = Decision("refer", "minor", "A minor")


@dataclass
class Applicant:
    age: int
    name: str


@pytest.mark.parametrize(
    "record",
    [
        {"age": 17, "name": "bob", "unused": "not a number", "extra": object()},
        MappingProxyType({"age": 17, "name": "bob"}),
        Applicant(17, "bob"),
        SimpleNamespace(age=17, name="bob"),
        namedtuple("Row", "age name")(17, "bob"),
        pd.Series({"age": 17, "name": "bob"}, name="the row's own name"),
    ],
    ids=lambda record: type(record).__name__,
)
def test_kinds_of_record(record):
    assert RULES.decide(record) == MINOR
    assert RULES.matches(record) == ["minor", "bob"]


def test_pydantic_model():
    pydantic = pytest.importorskip("pydantic")
    assert RULES.decide(pydantic.create_model("Form", age=(int, 17), name=(str, "bob"))()) == MINOR


@pytest.mark.parametrize(
    "record", [{"age": 17, "Name": "bob"}, defaultdict(str, age=17, Name="bob"), SimpleNamespace(age=17, Name="bob")]
)
def test_an_absent_field_is_an_error_even_if_an_earlier_rule_decides(record):
    with pytest.raises(TreeRulesError, match=r"use 'name', but .* Did you mean 'Name'\?"):
        RULES.decide(record)


def test_all_inputs_are_validated_before_any_rule_runs():
    with pytest.raises(TreeRulesError, match="'name' needs text, but got 5"):
        RULES.decide({"age": 17, "name": 5})


@pytest.mark.parametrize("record", [None, "age", [17, "bob"], 17])
def test_what_is_no_record(record):
    with pytest.raises(TreeRulesError, match="A record is a dict or an object"):
        RULES.decide(record)


def test_a_table_is_no_record():
    with pytest.raises(TreeRulesError, match="use predict"):
        RULES.decide(pd.DataFrame({"age": [17], "name": ["bob"]}))


def test_keys_that_are_not_text_match_as_column_names_do():
    assert parse("if `0` > 1 then 1 default 0").decide({0: 2}).outcome == 1


def test_an_unknown_category_is_reported_on_that_decision_alone():
    decision = RULES.decide({"age": 17, "name": "eve"})
    assert decision.to_dict() == MINOR.to_dict() | {
        "digest": RULES.digest,
        "warnings": ["Input 'name' has the value 'eve', which the rules do not know."],
    }
    assert RULES.decide({"age": 17, "name": " ANN"}) == MINOR
    assert parse('if name = "bob" then 1 default 0').decide({"name": "eve"}).warnings == ()


def test_names_and_values_never_become_code():
    code = "\"]); raise SystemExit #\n'''"
    literal = code.replace('"', '\\"').replace("\n", "\\n")
    rules = parse(f'if `{code[:20]}` = "{literal}" then "{literal}" default "no"')
    assert rules.decide({code[:20]: code}).outcome == code


def test_threads_and_pickles_agree():
    engine = pickle.loads(pickle.dumps(RecordEngine(RULES.model)))
    records = [{"age": age, "name": name} for age in range(40) for name in ("ann", "bob", "eve")]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(engine.decide, records)) == [RULES.decide(record) for record in records]


def test_what_is_imported():
    script = f"""
import sys, treerules
rules = treerules.parse({TEXT!r})
rules.decide(dict(age=1, name="ann"))
assert not {{"numpy", "pandas", "numba", "sklearn"}} & set(sys.modules)
assert len(rules.predict([dict(age=1, name="ann")] * 10_000)) == 10_000
assert not {{"pandas", "numba", "sklearn"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
