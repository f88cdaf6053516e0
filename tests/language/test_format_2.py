"""Saved files of format 2 must keep their meaning, and a file states the lowest format that holds it."""

import pickle
import re
from dataclasses import replace
from pathlib import Path

import pytest

from treerules import RuleSet, load, parse
from treerules.language.lark_parser import KEYWORDS
from treerules.language.literals import RESERVED
from treerules.model import reference
from treerules.model.reasons import reasons

SAMPLES = Path(__file__).parent / "format_2"
USUAL = {
    "amount": 100.005,
    "limit": 1000,
    "buyer": {"country": "FR", "age": 30},
    "ship_to": "fr",
    "email": "kim@shop.test",
    "joined": "2024-03-01",
    "placed": "2024-06-01T12:00:00",
    "at": "12:00",
    "gift": False,
}
NEW_AND_ABROAD = {"joined": "2024-05-03", "ship_to": "DE"}
DECISIONS = [
    ({}, "go", "default", 100.01, ()),
    ({"buyer": {"country": "kp", "age": 30}}, "stop", "refused", 0, ("Blocked party",)),
    ({"email": "KIM@EXAMPLE.ORG"}, "stop", "refused", 0, ("Blocked party",)),
    ({"amount": 1000.01}, "look", "over", 500, ()),
    ({"amount": 5001, "limit": None}, "look", "over", None, ()),
    (NEW_AND_ABROAD, "look", "risky", 0, ("High risk", "New account", "Ships abroad")),
    (NEW_AND_ABROAD | {"joined": "2024-05-02"}, "go", "default", 100.01, ()),
    (NEW_AND_ABROAD | {"gift": True}, "go", "default", 100.01, ()),
    ({"at": "18:00", "email": "a+b@shop.test"}, "look", "late", 1.5, ("After hours",)),
    ({"at": "17:59:59", "email": "a+b@shop.test"}, "go", "default", 100.01, ()),
]


@pytest.mark.parametrize("name", ["everything.rules", "everything.json"])
def test_a_file_with_every_feature(name):
    rules = load(SAMPLES / name)
    model = rules.model
    assert (rules.fingerprint, rules.digest, rules.stale) == ("941b44a74d14f6cc", "176badf290d8ddf8", False)
    assert (rules.version, rules.output_names, rules.labels) == ("spring", ("queue", "cover"), ("fraud", "fine"))
    assert (rules.n_conditions, rules.n_terms, rules.n_values) == (15, 5, 2)
    assert (dict(rules.purpose.costs)["fraud", "fine"], rules.held_out.value, model.confidences[-1]) == (20, 0.97, 0.98)
    for change, *expected in DECISIONS:
        values = reference.read_record(model, USUAL | change)
        at = reference.first_true(model.rules, values, model.schema)
        cover = reference.outputs(model, at, values)["cover"]
        found = reference.outcome(model, at, values), model.deciders[at].name, cover, reasons(model, at, values)
        assert found == tuple(expected), change


@pytest.mark.parametrize("name", ["scorecard.rules", "scorecard.json", "scorecard.pickle"])
def test_a_learned_scorecard(name):
    path = SAMPLES / name
    rules = pickle.loads(path.read_bytes()) if path.suffix == ".pickle" else load(path)
    assert rules.to_text() == (SAMPLES / "scorecard.rules").read_text("utf-8")
    assert (rules.fingerprint, rules.stale) == ("6373922cb2cb7944", False)
    decision = rules.decide({"debt_ratio": 0.5, "home": "rent", "income": 30000, "late_payments": True})
    odds = 0.272 / 0.728 * 2 ** ((14 - 1) / 2.04)
    assert (decision.outcome, decision.confidence) == ("bad", pytest.approx(odds / (1 + odds)))


def test_a_computed_outcome():
    model = load(SAMPLES / "computed.rules").model
    assert model.fingerprint == "8c2801d4a3efd9b4"
    assert reference.outcome(model, 0, reference.read_record(model, {"weight": 11})) == 1.3


@pytest.mark.parametrize("name", ["everything.rules", "computed.rules"])
@pytest.mark.parametrize("stated", ["format 2", "format 1"])
def test_the_text_comes_back_as_it_was_whatever_format_it_states(name, stated):
    text = (SAMPLES / name).read_text("utf-8")
    assert parse(re.sub(r"(ruleset.*)format 2", rf"\1{stated}", text)).to_text() == text


@pytest.mark.parametrize(
    ("text", "first_line"),
    [
        ('ruleset "a" format 2 let k = 5 if a.b > 1 then 1', 'ruleset "a" format 1'),
        ("ruleset format 2 # note\nif a > 1 then 1", "# note"),
        ("if a > b then 1", "ruleset format 2"),
        ("let k = 5 if a > k then 1", "ruleset format 2"),
        ("purpose weighted", "ruleset format 2"),
        ("input a: number fixed", "ruleset format 2"),
    ],
)
def test_the_lowest_format_is_written(text, first_line):
    rules = parse(f"{text} default 0")
    assert rules.to_text().splitlines()[0] == first_line
    assert parse(rules.to_text()) == rules


@pytest.mark.parametrize("word", sorted({*KEYWORDS.values(), "round", "hour"} - RESERVED))
def test_every_keyword_is_a_name_without_backticks(word):
    rules = parse(f"""
        input {word}: number input b: number
        score s starts at 0 add {word} to s if {word} > b add 1 to s
        if b < {word} and s > 0 then {word} with {{{word}: min({word}, 1)}}
        default {word} with {{{word}: {word}}}
        example {{{word}: 1}} gives 1
    """)
    assert ([item.name for item in rules.model.used_inputs], rules.output_names) == ([word, "b"], (word,))
    assert "`" not in rules.to_text()
    assert parse(rules.to_text()) == rules


@pytest.mark.parametrize(
    ("text", "types"),
    [
        ("if a > b then 1", {"a": "number", "b": "number"}),
        ("if a > b and b > 2024-01-31 then 1", {"a": "date", "b": "date"}),
        ('if a != b and b = "x" then 1', {"a": "category", "b": "category"}),
        ('if a = "x" or a contains "y" then 1', {"a": "text"}),
        (
            "let n = days_between(a, b) + hour(b) if n > 1 and c > 6:30 then 1",
            {"a": "date", "b": "datetime", "c": "time"},
        ),
        ('let k = "x" let t = true if a = k and b = t then 1', {"a": "category", "b": "boolean"}),
        (
            'let x = "a" let y = true let z = "b" + 1 if x > 1 and y > 1 and z > 1 then 1',
            dict.fromkeys(["a", "true", "b"], "number"),
        ),
    ],
)
def test_types_follow_from_use(text, types):
    assert {item.name: item.type for item in parse(f"{text} default 0").inputs} == types


def test_a_rule_may_follow_an_add_that_has_no_condition():
    model = parse("score s starts at 0\nadd a to s\nif s > 1 then 1\ndefault 0").model
    assert (model.lets[0].adds[0].condition, len(model.rules)) == (None, 1)


def test_counts_of_numbered_classes_are_no_times():
    assert parse("default 10 counts {10:30, 11:45}").default.counts.rows == ((10, 30), (11, 45))


def test_text_opens_again_after_a_program_removed_rules():
    model = parse("""
        let k = {"x"}
        rule dated: if a > 2024-01-31 then 1
        if a > b and c in k then 1
        default 0
        example {} gives 0 by dated
    """).model
    fewer = RuleSet(replace(model, rules=model.rules[1:], constants=()))
    for write in (fewer.to_text, lambda: fewer.export("json")):
        with pytest.warns(UserWarning, match="without `by dated`"):
            text = write()
        assert parse(text).fingerprint == fewer.fingerprint


def test_a_changed_value_loses_the_name_of_its_constant():
    model = parse("let k = 5 if a > k then 1 default 0").model
    moved = replace(model.rules[0], condition=replace(model.rules[0].condition, value=7.0))
    assert "a > 7" in RuleSet(replace(model, rules=(moved,))).to_text()


@pytest.mark.parametrize(
    ("old", "new", "same_logic"),
    [
        ("High risk", "Risky", True),
        ("New account", "Young account", True),
        ("rule over", "rule above", True),
        ('"spring"', '"summer"', True),
        ("number fixed", "number", True),
        ('"fine": 97', '"fine": 96', True),
        ('"night"', '"late"', False),
        ("large = 5000", "large = 5001", False),
        ("and 100000", "and 200000", False),
        ("add 9", "add 8", False),
    ],
)
def test_the_digest_follows_all_that_a_caller_sees(old, new, same_logic):
    text = (SAMPLES / "everything.rules").read_text("utf-8")
    before, after = parse(text), parse(text.replace(old, new))
    assert before.digest != after.digest
    assert (before.fingerprint == after.fingerprint) == same_logic
    assert parse(text.replace("# the commonest", "\n")).digest == before.digest
