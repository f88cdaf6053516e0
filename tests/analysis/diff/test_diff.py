import json
import random
from dataclasses import replace

import pandas as pd
import pytest

from tests.analysis.brute_force import all_records, outcome
from tests.generators import FORMAT_1_TYPES, random_model
from treerules.analysis.check import check
from treerules.analysis.diff import diff
from treerules.analysis.solver import queries as solver_records
from treerules.analysis.solver import search as solver
from treerules.language.parse import parse_model
from treerules.model.conditions import And, Not, Or
from treerules.model.errors import TreeRulesError, UnknownValueWarning
from treerules.model.schema import InputType


def compare(old, new, *data, **options):
    return diff(parse_model(old), parse_model(new), *data, **options)


def edited_rules(rng, model):
    rules = list(model.rules)
    at = rng.randrange(len(rules))
    rule, other = rules.pop(at), rng.choice(model.rules)
    edits = [
        [],
        [replace(rule, outcome=other.outcome)],
        [replace(rule, condition=Not(Not(rule.condition)))],
        [replace(rule, condition=rng.choice([And, Or])((rule.condition, other.condition)))],
        [rule],
    ]
    at = at if rng.random() < 0.5 else rng.randint(0, len(rules))
    return replace(model, rules=(*rules[:at], *rng.choice(edits), *rules[at:]))


def edited_inputs(rng, model):
    inputs = list(model.schema.inputs)
    at = rng.randrange(len(inputs))
    item = inputs[at]
    edits = [replace(item, required=not item.required), replace(item, missing_markers=())]
    if item.categories:
        more = 77.0 if isinstance(item.categories[0], float) else "stranger"
        edits += [replace(item, categories=item.categories[::-1]), replace(item, categories=(more, *item.categories))]
    if item.type is InputType.NUMBER:
        edits.append(replace(item, missing_markers=(*item.missing_markers, rng.choice([0.0, 1.0, 18.0]))))
    inputs[at] = rng.choice(edits)
    return replace(model, schema=replace(model.schema, inputs=tuple(inputs)))


@pytest.mark.parametrize(("edit", "lets"), [(edited_rules, False), (edited_inputs, False), (edited_rules, True)])
def test_verdicts_are_those_of_brute_force(edit, lets):
    rng, verdicts = random.Random(4), []
    for _ in range(200):
        kinds = ["number"] if lets else list(FORMAT_1_TYPES)
        old = random_model(rng, n_rules=rng.randint(1, 6), n_inputs=rng.randint(1, 2), lets=lets, types=kinds)
        new = edit(rng, old)
        result = diff(old, new)
        verdicts.append(result.verdict)
        if result.witness:
            record = json.loads(json.dumps(result.to_dict(), allow_nan=False))["witness"]["record"]
            assert outcome(old, record) == result.witness.old.outcome
            assert outcome(new, record) == result.witness.new.outcome != result.witness.old.outcome
        elif result.equivalent:
            pairs = {(outcome(old, record), outcome(new, record)) for record in all_records(old, new)}
            # An input that is declared alike may be unused, and so unchecked, on one side.
            alike = old.schema == new.schema
            assert all(was == now or (alike and None in (was, now)) for was, now in pairs)
    assert verdicts.count("equivalent") > 30
    assert verdicts.count("different") > 30
    assert verdicts.count("undecided") <= (20 if lets else 0)


def test_a_missing_value_tells_a_rule_from_its_mirror_image():
    old, new = 'if x < 5 then "a"\ndefault "b"', 'if x >= 5 then "b"\ndefault "a"'
    assert compare(old, new).witness.record == {"x": None}
    assert compare(f"input x: number required\n{old}", f"input x: number required\n{new}").equivalent


def test_an_unknown_category_tells_in_from_not_in():
    declared = 'input c: category {"a", "b"}\n'
    result = compare(declared + 'if c = "a" then 1\ndefault 0', declared + 'if c != "b" then 1\ndefault 0')
    assert result.witness.record == {"c": "other"}


def test_a_record_that_only_one_side_refuses_is_a_difference():
    rules = "\nif x < 5 then 1\ndefault 0"
    for new, value in [("input x: number required", None), ('input x: number missing {"?"}', "?")]:
        found = compare("input x: number" + rules, new + rules).witness
        assert found.record == {"x": value}
        assert (found.old.refusal is None) != (found.new.refusal is None)
    assert compare("if x = 1 then 1\ndefault 0", 'if x = "a" then 1\ndefault 0').verdict == "different"
    naive, aware = (f"input t: datetime required\nif t > 2024-01-01T00:00:00{z} then 1\ndefault 0" for z in ("", "Z"))
    assert compare(naive, aware).verdict == "different"


def test_a_date_that_becomes_a_time():
    result = compare("if d > 2024-01-31 then 1\ndefault 0", "if d >= 2024-02-01T00:00:00 then 1\ndefault 0")
    assert (result.verdict, result.doubt) == ("undecided", "the input d is read differently")


def test_true_is_not_the_outcome_one():
    assert compare("default true", "default 1").verdict == "different"
    assert compare("default 1.0", "default 1").equivalent


def test_lets_are_compared_by_what_they_calculate():
    def rules(name, expression, limit=1):
        return f"let {name} = {expression}\nif {name} > {limit} then 1\ndefault 0"

    assert compare(rules("r", "a * b"), rules("product", "b * a")).equivalent
    assert compare(rules("r", "a / b"), rules("r", "b / a")).verdict == "different"
    assert compare(rules("r", "a / b", 0.4), rules("r", "a / b", 0.4001)).verdict == "different"
    assert compare(rules("r", "a + a"), rules("r", "2 * a")).verdict == "undecided"


def test_the_work_limit_is_never_taken_for_equivalence(monkeypatch):
    def rules(template):
        return "".join(template.format(at, at % 3) for at in range(30)) + "default 9"

    old, new = rules("if x{} > 0 then {}\n"), rules("if x{0} > 1 then {1}\nif x{0} > 0 then {1}\n")
    new = new.replace("> 0 then", "between 5e-324 and 1 then")
    assert compare(old, new).equivalent
    monkeypatch.setattr(solver, "SHARED_WORK", 10)
    monkeypatch.setattr(solver, "WORK_PER_FORMULA", 0)
    assert compare(old, new).verdict == "undecided"


OLD = """input x: number
    input y: number
    rule a: if x > 90 then "bad"
    rule b: if x > 80 then "good"
    rule c: if x > 70 then "bad"
    rule d: if y > 1 then "bad"
    rule e: if y > 2 then "bad"
    if x < 0 then "bad"
    default "good"
"""
NEW = """input x: number
    input y: number
    let z = x + y
    rule d: if y > 1 then "bad"  # a comment is no edit
    rule a: if x > 95 then "bad" because "High"
    rule renamed: if x > 80 then "good"
    rule c: if x > 70 then "refer"
    rule f: if z < -5 then "bad"
    if x < -1 then "bad"
    default "good" because "Fine"
"""


def test_edits_are_listed():
    changes = compare(OLD, NEW).changes
    assert [(change.kind, change.subject, change.name, change.parts) for change in changes] == [
        ("added", "let", "z", ()),
        ("removed", "rule", "e", ()),
        ("moved", "rule", "d", ()),
        ("changed", "rule", "a", ("condition", "reason")),
        ("changed", "rule", "renamed", ("name",)),
        ("changed", "rule", "c", ("outcome",)),
        ("added", "rule", "f", ()),
        ("changed", "rule", parse_model(NEW).rules[-1].name, ("condition",)),
        ("changed", "default", "", ("reason",)),
    ]
    assert str(changes[2]) == "moved rule d from position 4 to 1"
    assert str(compare(OLD, OLD)) == "No edits.\n\nThe rulesets are equivalent: every record gets the same outcome."


def test_inserting_an_unnamed_rule_changes_no_other():
    old = "if x > 2 then 1\nif x > 1 then 2\ndefault 0"
    assert [change.kind for change in compare(old, "if x > 3 then 2\n" + old).changes] == ["added"]


def test_changes_on_data():
    table = pd.DataFrame({"x": range(100), "y": 0}, index=range(500, 600))
    labels = ["bad" if x > 93 or 70 < x <= 75 else "good" for x in range(100)]
    data = compare(OLD, NEW, table, labels, costs={("bad", "refer"): 0, ("bad", "good"): 5}).data
    assert list(data.positions) == [*range(71, 81), *range(91, 96)]
    assert [tuple(vars(shift).values()) for shift in data.by_rule] == [
        ("bad", "refer", 10, 0, 5, "c", "c"),
        ("bad", "good", 5, 3, 2, "a", "renamed"),
    ]
    assert [shift.rows for shift in data.by_outcome] == [10, 5]
    assert (data.accuracy, data.cost) == ((0.92, 0.88), (8, 15))
    assert data.columns["new_rule"] == ["c"] * 10 + ["renamed"] * 5
    assert "Accuracy 92.0% -> 88.0% (-4.00 points)" in str(data)
    unlabelled = compare(OLD, NEW, table)
    assert (unlabelled.data.changed, unlabelled.to_dict()["data"]["accuracy"]) == (15, None)
    assert compare(OLD, OLD, table, labels).data.by_rule == ()
    with pytest.raises(TreeRulesError, match="no rows"):
        compare(OLD, NEW, table[:0])
    with pytest.raises(TreeRulesError, match="right target column"):
        compare(OLD, NEW, table, ["other"] * 100)


def test_a_spelling_that_becomes_ambiguous_is_a_difference():
    rules = "\nif c in {%s} then 1\ndefault 0"
    old, new = 'input c: category {"a"}' + rules % '"a"', 'input c: category {"a", "A"}' + rules % '"a", "A"'
    assert compare(old, new).witness.record == {"c": "a "}


def test_rulesets_too_large_to_reason_about_are_undecided(monkeypatch):
    monkeypatch.setattr(solver_records, "MAX_MASK_BITS", 10)
    result = compare(OLD, NEW)
    assert (result.verdict, len(result.changes)) == ("undecided", 9)
    assert [finding.kind for finding in check(parse_model(OLD))] == ["undecided"]


def test_unknown_values_draw_one_warning_for_both_rulesets():
    inputs = 'input a: category {"x"}\ninput b: category {"x"}\n'
    rows = pd.DataFrame({"a": ["x", "p"], "b": ["q", "q"]})
    with pytest.warns(UnknownValueWarning) as caught:
        compare(inputs + 'if a = "x" then 1 default 0', inputs + 'if a = "x" and b = "x" then 1 default 0', rows)
    assert [str(own.message).partition(": ")[2] for own in caught] == ["'a' has 'p' (1 row); 'b' has 'q' (2 rows)."]
