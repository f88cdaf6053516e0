"""Files that users have saved must keep their meaning. The expected values here never change."""

import pickle
from pathlib import Path

import pytest

from treerules import load

SAMPLES = Path(__file__).parent / "format_1"
USUAL = {
    "age": 40,
    "annual income": 1000,
    "debt": 0,
    "home": "rent",
    "zone": 1,
    "note": None,
    "grade": "medium",
    "has_records": False,
    "applied": "2024-01-31",
    "seen\tat": "2024-06-01T12:00:01Z",
}
DEFAULT_CONFIDENCE = (96 + 2 / 3) / 100
DECISIONS = [
    ({}, "good", "default", DEFAULT_CONFIDENCE),
    ({"age": 17.9}, "refer", "underage", (2 / 3) / 10),
    ({"debt": 400}, "bad", "burdened", (7.2 + 2 / 3) / 10),
    ({"debt": 400, "home": "boat"}, "bad", "burdened", (7.2 + 2 / 3) / 10),
    ({"debt": 400, "home": " OWNER"}, "good", "default", DEFAULT_CONFIDENCE),
    ({"debt": 400, "note": "x"}, "good", "default", DEFAULT_CONFIDENCE),
    ({"debt": 400, "annual income": 0}, "good", "default", DEFAULT_CONFIDENCE),
    ({"debt": -999, "annual income": -1}, "good", "default", DEFAULT_CONFIDENCE),
    ({"age": 25}, "bad", "rule_9c5ab5", (8 + 2 / 3) / 10),
    ({"age": 25, "grade": "high"}, "good", "default", DEFAULT_CONFIDENCE),
    ({"zone": "2"}, "refer", "late", 1 / 3),
    ({"zone": None}, "good", "default", DEFAULT_CONFIDENCE),
    ({"zone": 2, "seen\tat": "2024-06-01T14:00:00+02:00"}, "good", "default", DEFAULT_CONFIDENCE),
]


@pytest.mark.parametrize("name", ["everything.rules", "everything.json"])
def test_a_file_with_every_feature(name):
    rules = load(SAMPLES / name)
    assert (rules.fingerprint, rules.stale) == ("a0f6d7482c7fd776", False)
    for change, outcome, rule, confidence in DECISIONS:
        decision = rules.decide(USUAL | change)
        assert (decision.outcome, decision.rule, decision.confidence) == (outcome, rule, pytest.approx(confidence))


def test_a_ruleset_pickled_by_the_first_release():
    rules = pickle.loads((SAMPLES / "everything.pickle").read_bytes())
    assert rules.to_text() == load(SAMPLES / "everything.rules").to_text()
    assert (rules.fingerprint, rules.model.format_version) == ("a0f6d7482c7fd776", 1)
    assert rules.decide(USUAL | {"debt": 400}).rule == "burdened"


def test_the_smallest_file():
    rules = load(SAMPLES / "smallest.rules")
    assert rules.fingerprint == "930496bb81a7df92"
    assert [rules.decide({"age": age}).rule for age in (17, 18, None)] == ["rule_a53428", "default", "default"]
