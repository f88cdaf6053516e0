import json
import random
from dataclasses import replace
from itertools import combinations

import pandas as pd
import pytest

from tests.analysis.brute_force import all_records, decider, outcome
from tests.generators import random_model
from treerules.analysis.check import check, needless_tests
from treerules.analysis.check import reachability as check_logic
from treerules.analysis.evaluate.recount import measure
from treerules.analysis.solver import search as solver
from treerules.language.formatter import format_model
from treerules.language.parse import parse_model
from treerules.model.conditions import And, Not, Or
from treerules.model.errors import TreeRulesError
from treerules.model.reference import first_match, read_record, truth


def findings(text, *data, **options):
    return [(f.kind, f.rule) for f in check(parse_model(text), *data, **options)]


def only(text, *data, **options):
    (finding,) = check(parse_model(text), *data, **options)
    return finding


def small_models(seed, n, **options):
    """Parsed from text, so that each part of a condition has its own span; with the values of all their records."""
    rng = random.Random(seed)
    for _ in range(n):
        model = random_model(rng, n_inputs=rng.randint(1, 2), counts=False, **options)
        inputs = tuple(replace(item, required=rng.random() < 0.4) for item in model.schema.inputs)
        model = parse_model(format_model(replace(model, schema=replace(model.schema, inputs=inputs))))
        yield model, [read_record(model, record) for record in all_records(model) if decider(model, record)]


def rows_where(condition, model, rows):
    return {at for at, values in enumerate(rows) if truth(condition, values, model.schema)}


def outcomes(rules, model, rows):
    return [
        next((rule.outcome for rule in rules if truth(rule.condition, values, model.schema)), model.default.outcome)
        for values in rows
    ]


def without(node, spans):
    """None if nothing is left of the node."""
    if node.span in spans:
        return None
    if isinstance(node, Not):
        part = without(node.part, spans)
        return part and replace(node, part=part)
    if isinstance(node, And | Or):
        parts = tuple(filter(None, (without(part, spans) for part in node.parts)))
        return replace(node, parts=parts) if parts else None
    return node


def deletable_spans(node):
    if isinstance(node, Not):
        yield from deletable_spans(node.part)
    elif isinstance(node, And | Or):
        for part in node.parts:
            yield from [part.span] * (len(node.parts) > 1)
            yield from deletable_spans(part)


def acted_on(model, result):
    doomed = {f.rule for f in result if f.kind in ("never-true", "shadowed", "redundant-rule")}
    spans = {f.span for f in result if f.kind == "redundant-condition"}
    return [replace(rule, condition=without(rule.condition, spans)) for rule in model.rules if rule.name not in doomed]


def test_dead_rules_and_overlaps_are_exactly_those_of_brute_force():
    seen = set()
    for model, rows in small_models(1, 200, lets=False):
        result = check(model, overlaps=True)
        true_of = {rule.name: rows_where(rule.condition, model, rows) for rule in model.rules}
        taken, decided, expected = set(), {}, {}
        for name, own in true_of.items():
            decided[name] = own - taken
            taken |= own
            if not decided[name]:
                expected[name] = "shadowed" if own else "never-true"
        assert {f.rule: f.kind for f in result if f.kind in ("shadowed", "never-true")} == expected
        for finding in (f for f in result if f.kind == "shadowed"):
            own, culprits = true_of[finding.rule], [true_of[name] for name in finding.related]
            assert own <= set().union(*culprits)
            assert not any(own <= set().union(*fewer) for fewer in combinations(culprits, len(culprits) - 1))
            earlier = [name for name in list(true_of)[: list(true_of).index(finding.rule)] if name not in expected]
            assert (len(culprits) == 1) == any(own <= true_of[name] for name in earlier)
            seen.add(min(len(culprits), 2))
        pairs = combinations([rule for rule in model.rules if rule.name not in expected], 2)
        overlaps = {(a.name, b.name) for a, b in pairs if a.outcome != b.outcome and decided[a.name] & true_of[b.name]}
        assert {(f.rule, *f.related) for f in result if f.kind == "overlap"} == overlaps
        assert all(f.kind != "undecided" and f.span for f in result)
    assert seen == {1, 2}


@pytest.mark.parametrize("wide", [False, True])
def test_redundancies_can_all_be_removed_together_and_none_is_left(wide, monkeypatch):
    if wide:
        monkeypatch.setattr(needless_tests, "_MOST_IN_ONE_GOAL", -1)
    kinds = set()
    for model, rows in small_models(2, 120, lets=False):
        result = check(model)
        kinds |= {(f.kind, f.severity) for f in result}
        rules, expected = acted_on(model, result), outcomes(model.rules, model, rows)
        assert outcomes(rules, model, rows) == expected
        taken, unedited = set(), acted_on(model, [f for f in result if f.kind != "redundant-condition"])
        for at, rule in enumerate(rules):
            assert outcomes(unedited[:at] + unedited[at + 1 :], model, rows) != expected
            decided = rows_where(rule.condition, model, rows) - taken
            for span in deletable_spans(rule.condition):
                assert rows_where(without(rule.condition, {span}), model, rows) - taken != decided
            taken |= decided
    assert {("redundant-rule", "info"), ("redundant-condition", "warning"), ("redundant-condition", "info")} <= kinds


def test_with_lets_every_claim_holds_and_every_record_is_real():
    n_records = 0
    for model, rows in small_models(3, 80, types=["number"]):
        result = check(model, overlaps=True)
        assert outcomes(acted_on(model, result), model, rows) == outcomes(model.rules, model, rows)
        for finding in (f for f in result if f.kind == "overlap"):
            record = json.loads(json.dumps(finding.to_dict(), allow_nan=False))["record"]
            assert model.rules[first_match(model, record)].name == finding.rule
            later = [rule for rule in model.rules if rule.name in finding.related]
            assert outcome(replace(model, rules=(*later, *model.rules)), record) == later[0].outcome
            n_records += 1
    assert n_records > 50


def test_a_rule_that_can_never_be_true_names_the_tests_that_clash():
    finding = only('\n  rule a: if age < 18 and x = 1 and age > 30 then "no"\ndefault "ok"')
    assert finding.to_text("f.rules") == (
        "f.rules:2:3: error: Rule a can never be true: no record has age < 18 and age > 30. [never-true]"
    )


def test_opposite_tests_leave_room_for_a_missing_value_unless_it_is_required():
    rules = "rule a: if x < 5 then 1\nrule b: if x >= 5 then 2\nrule c: if y > 0 then 3\ndefault 4"
    assert findings(f"input x: number\ninput y: number\n{rules}") == []
    finding = only(f"input x: number required\ninput y: number\n{rules}")
    assert (finding.kind, finding.rule, finding.related) == ("shadowed", "c", ("a", "b"))


def test_a_redundant_condition_points_at_itself():
    finding = only('if x > 3 and y = 1 and x > 5 then "a"\ndefault "b"')
    assert (finding.kind, finding.severity, tuple(finding.span)) == ("redundant-condition", "warning", (1, 4, 1, 9))


def test_a_repeated_list_of_ors_is_not_multiplied_out():
    condition = " and ".join(f"(a{at} > 0 or b{at} > 0)" for at in range(40))
    assert findings(f"rule a: if {condition} then 1\nrule b: if {condition} then 2\ndefault 3") == [("shadowed", "b")]


LETS = "input debt: number\ninput income: number\nlet burden = debt / income\n"


def test_lets_are_decided_where_arithmetic_is_not_needed():
    text = LETS + "rule a: if burden > 0.4 and income < 900 then 1\nrule b: if burden = 3 then 2\ndefault 0"
    assert findings(text) == [("zero-divisor", "a")]
    assert findings(LETS + "rule a: if burden > 1 then 1\nrule b: if burden > 2 then 2\ndefault 0") == [
        ("zero-divisor", "a"),
        ("shadowed", "b"),
    ]
    assert findings(LETS + "rule a: if burden > 1 and debt is missing then 1\ndefault 0") == [("never-true", "a")]


def test_arithmetic_that_needs_a_proof_is_undecided():
    finding = only(LETS + "rule a: if debt > 0 and income > 0 and burden < 0 then 1\ndefault 0")
    assert (finding.kind, finding.rule) == ("undecided", "a")
    assert "arithmetic" in finding.message


def test_the_work_limit_gives_undecided_and_never_a_wrong_answer(monkeypatch):
    # Six pigeons in five holes: some two share one, but no short proof says so.
    inputs = "".join(f'input p{at}: ordered {{"a", "b", "c", "d", "e"}} required\n' for at in range(6))
    rules = "".join(f'if p{i} = "{h}" and p{j} = "{h}" then 1\n' for i, j in combinations(range(6), 2) for h in "abcde")
    text = inputs + rules + "rule last: if " + " and ".join(f'p{at} >= "a"' for at in range(6)) + " then 2\ndefault 0"
    assert ("shadowed", "last") in findings(text)
    monkeypatch.setattr(solver, "SHARED_WORK", 100)
    monkeypatch.setattr(solver, "WORK_PER_FORMULA", 0)
    assert {kind for kind, rule in findings(text) if rule == "last"} == {"undecided"}


def test_a_long_list_of_overlaps_says_where_it_stops(monkeypatch):
    monkeypatch.setattr(check_logic, "MAX_OVERLAPS", 2)
    text = "".join(f"if x{at} > 0 then {at}\n" for at in range(4)) + "default 9"
    assert [kind for kind, _ in findings(text, overlaps=True)] == ["overlap", "overlap", "undecided"]


def test_unused_inputs_are_information_and_share_a_line():
    result = check(
        parse_model("input a: number\ninput b: number\ninput c: number\nlet d = b\nif a > 1 then 1\ndefault 0")
    )
    assert [(f.kind, f.span.line) for f in result] == [("unused-input", 2), ("unused-input", 3), ("unused-let", 4)]
    assert result.ok
    assert str(result).splitlines()[0] == "2:1: info: No rule uses the inputs b and c. [unused-input]"


def test_statistics_turn_stale_with_an_edit():
    text = format_model(measure(parse_model("if x > 1 then 1\ndefault 0"), {"x": [0, 2]}, [0, 1]))
    assert findings(text) == []
    assert findings(text.replace("x > 1", "x > 2")) == [("stale-statistics", None)]


def test_failing_examples():
    text = """input age: number required
        input x: number
        rule minor: if age < 18 and x is missing then "refer"
        default "good"
        example {age: 17} gives "refer"
        example {age: 18} gives "refer"
    """
    finding = only(text)
    assert (finding.kind, finding.span.line, finding.record) == ("failing-example", 6, {"age": 18, "x": None})
    assert finding.message == 'This example should give "refer", but the default gives "good".'


POLICY = """input x: number
    input home: category {"owner", "rent"}
    rule referral: if x > 90 then "refer"
    rule harmful: if x < 20 then "bad"
    rule late: if x < 10 or x > 500 and home = "rent" or x = 50.5 then "bad"
    rule idle: if home = "rent" then "bad"
    rule unlucky: if x = 30 then "bad"
    default "good"
"""
TABLE = pd.DataFrame({"x": range(100), "home": ["owner"] * 98 + ["ownr"] * 2})
LABELS = ["bad"] * 2 + ["good"] * 97 + ["gone"]


@pytest.mark.filterwarnings("error")
def test_data_adds_idle_and_harmful_rules_and_unknown_values():
    result = [f for f in check(parse_model(POLICY), TABLE, LABELS) if not f.kind.startswith("redundant")]
    assert [(f.kind, f.rule, f.severity) for f in result] == [
        ("unknown-value", None, "warning"),
        ("harmful-rule", "harmful", "warning"),
        ("decides-no-row", "late", "warning"),
        ("decides-no-row", "idle", "warning"),
        ("harmful-rule", "unlucky", "info"),
        ("unknown-label", None, "warning"),
    ]
    assert '"ownr" (2 rows)' in result[0].message
    assert "10 rows would change and 10 more would be right" in result[1].message
    assert "true of 10," in result[2].message


def test_harm_follows_the_costs_and_needs_labels():
    text, table, labels = 'rule a: if x > 0 then "bad"\ndefault "good"', {"x": [1] * 30}, ["bad"] * 5 + ["good"] * 25
    assert findings(text, table, labels) == [("harmful-rule", "a")]
    assert findings(text, table, labels, costs={("bad", "good"): 10}) == []
    assert findings(text, table) == []
    with pytest.raises(TreeRulesError, match="30 rows, but there are 2 labels"):
        findings(text, table, ["bad", "good"])
    with pytest.raises(TreeRulesError, match="no table"):
        findings(text, None, labels)


def test_an_open_category_has_no_unknown_values():
    assert findings('if home = "rent" then 1\ndefault 0', {"home": ["rent", "boat"]}) == []


@pytest.mark.parametrize("test", ["x < {}", "x > -{}", "x between {0} and {0}.5", 'x = "code {}"'])
def test_long_look_up_tables_need_little_work_per_rule(test, monkeypatch):
    monkeypatch.setattr(solver, "SHARED_WORK", 0)
    assert findings("".join(f"if {test.format(at)} then {at % 3}\n" for at in range(1, 600)) + "default 9") == []


@pytest.mark.parametrize("alternative", ["x{0} < 0", "x0 = {0}", "x0 = {0} and x1 = {0}", "x{0} < 0 and y{0} < 0"])
def test_a_long_or_needs_work_in_proportion(alternative, monkeypatch):
    monkeypatch.setattr(solver, "SHARED_WORK", 200_000)
    inputs = "".join(f"input {name}{at}: number required\n" for name in "xy" for at in range(1000))
    condition = " or ".join(alternative.format(at) for at in [*range(1000), 7])
    found = findings(f"{inputs}rule long: if {condition} then 1\nif x1 > 0 then 2\ndefault 0")
    assert [own for own in found if own[0] != "unused-input"] == [("redundant-condition", "long")]
