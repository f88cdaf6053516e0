import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from tests.formats import cases, code_cases
from treerules.formats.targets import export
from treerules.language.parse import parse_model

RUN = """
import pickle, sys
answers = []
for source, records in pickle.load(sys.stdin.buffer):
    module = {}
    exec(source.encode(), module)
    answers.append([tuple(module["decide"](record)) for record in records])
pickle.dump(answers, sys.stdout.buffer)
"""


def load(rules):
    module = {}
    exec(export(parse_model(rules), "python"), module)
    return module["decide"]


def test_a_bare_interpreter_agrees_with_the_reference():
    clashing = cases.for_each_name(
        ["record", "float", "class", "None", "MISSING", "_read", "Decision", "a b", "a-b", ""]
    )
    control = cases.for_each_value(["\0", "\x1b[31m", "\ud800", "x\x0c"])
    chosen = [*cases.WRITTEN, cases.INFINITY, clashing, control, *cases.generated(150, seed=1)]
    work = pickle.dumps([(export(case.model, "python"), case.records) for case in chosen])
    bare = [sys.executable, "-I", "-S", "-W", "error", "-c", RUN]
    output = subprocess.run(bare, input=work, stdout=subprocess.PIPE, check=True).stdout
    for case, decisions in zip(chosen, pickle.loads(output), strict=True):
        case.check([outcome for outcome, _, _ in decisions], "outcome")
        case.check([rule for _, rule, _ in decisions], "rule")
        reasons = {rule.name: rule.reason for rule in case.model.deciders}
        assert all(reason == reasons.get(rule) for _, rule, reason in decisions)


def test_values_from_pandas():
    decide = load('if n > 0.1 and b = true and d = 2024-01-31 then "all" if d is missing then "no day" default "no"')
    assert decide({"n": np.float32(0.2), "b": np.True_, "d": pd.Timestamp("2024-01-31 23:00")}).outcome == "all"
    assert decide({"n": pd.NA, "b": pd.NA, "d": pd.NaT}).outcome == "no day"


@pytest.mark.parametrize("wrong", [{"n": "many"}, {"c": 3}, {"b": "maybe"}, {"n": "1_0"}, {"n": True}, {"d": "soon"}])
def test_a_value_of_another_type_is_an_error(wrong):
    decide = load('if n > 1 and c = "a" and b = true and d > 2024-01-31 then 1 default 0')
    with pytest.raises(ValueError, match=f"Input '{next(iter(wrong))}'"):
        decide({"n": 1, "c": "a", "b": True, "d": None, **wrong})


def test_an_absent_input_is_an_error():
    with pytest.raises(KeyError, match="age"):
        load("if age > 1 then 1 default 0")({})


def decided(case):
    module = {}
    exec(export(case.model, "python"), module)
    for record in case.records:
        try:
            outcome, rule, _, *outputs = module["decide"](record)
        except ValueError:
            outcome, rule, outputs = None, None, [None]
        given = outputs[0] if outputs and outputs[0] else dict.fromkeys(case.model.output_names)
        yield [outcome, rule, *given.values()]


def test_format_2_and_other_spellings():
    for case in [*code_cases.WRITTEN, *code_cases.AS_TEXT, code_cases.SPACES, *code_cases.policies(150, seed=1)]:
        assert list(decided(case)) == [code_cases.decision(case.model, record) for record in case.records]


def test_a_float32_is_the_decimal_that_it_prints_as():
    assert load("if f > 0.4 then 1 default 0")({"f": np.float32(0.4)}).outcome == 0


def test_paths():
    decide = load("if a.b.c > 1 then 1 default 0")
    records = [{"a": {"b": {"c": 2}}}, {"a": None}, {"a.b": {"c": 2}}, {"a.b.c": 0, "a": {"b": {"c": 2}}}]
    assert [decide(record).outcome for record in records] == [1, 0, 1, 0]


def test_times_with_and_without_a_zone_are_not_compared():
    decide = load("input a: datetime input b: datetime if a != b then 1 default 0")
    assert decide({"a": "2024-01-31T10:00+01:00", "b": "2024-01-31T09:00Z"}).outcome == 0
    with pytest.raises(ValueError, match="only one has a time zone"):
        decide({"a": "2024-01-31T09:00", "b": "2024-01-31T09:00Z"})
