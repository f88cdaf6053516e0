"""`check` and `diff` on scores, valid ranges, times, texts and outputs, against brute force."""

import json
import random
from itertools import product

import pytest

from tests.analysis.brute_force import all_records
from tests.analysis.check.test_check import acted_on, findings, only, rows_where
from tests.generators import probe_records, random_policy
from treerules import parse
from treerules.analysis.check import check
from treerules.analysis.diff import diff
from treerules.language.formatter import format_model
from treerules.language.parse import parse_model
from treerules.model.errors import DataError
from treerules.model.reference import first_true, outcome, outputs, read_record

OPS = ("<", "<=", ">", ">=", "=", "!=")
EXACT_HEAD = 'input x: number between 1 and 4\ninput at: time\ninput c: category\nlet far = {"a", "b"}\nlet top = 3\n'
LOOSE_HEAD = (
    "input x: number\ninput z: number\ninput mail: text\ninput day: date\n"
    "let gap = abs(x - z)\nlet part = round(x / z, 1)\nlet named = weekday(day)\n"
)
LOOSE_VALUES = {
    "x": [None, 0.0, 0.1, 1.0, 2.0, 3.5],
    "z": [None, 0.0, 1.0, 2.0, 3.5],
    "mail": [None, "a", "AB", "b a", "ba", "x"],
    "day": [None, "2024-01-01", "2024-01-06"],
}


def exact_test(rng):
    op = rng.choice(OPS)
    return rng.choice(
        [f"x {op} {rng.randint(0, 5)}", f"x {op} top", f"at {op} 18:00", "c in far", 'c = "a"', "x is missing"]
    )


def loose_test(rng):
    op, piece = rng.choice(OPS), rng.choice(["a", "b", "ab", "A"])
    match = rng.choice(["contains", "starts with", "ends with", "="])
    tests = [f"x {op} z", f"z {op} x", f"gap {op} x", f'mail {match} "{piece}"', "mail is missing"]
    return rng.choice([*tests, f"{rng.choice(['gap', 'part', 'named', 'x'])} {op} {rng.randint(0, 2)}"])


def condition(rng, test):
    parts = [f"{'not ' * (rng.random() < 0.15)}{test(rng)}" for _ in range(rng.randint(1, 3))]
    return rng.choice([" and ", " or "]).join(parts)


def policy(rng, exact):
    """The lines of a ruleset with a score and an output, after its declarations."""
    test = exact_test if exact else loose_test
    amounts = ["0.1", "0.2", "-0.1", "0.3", "1"] + ["0.1 * x"] * (not exact)
    adds = [f"add {rng.choice(amounts)} to risk if {condition(rng, test)}" for _ in range(rng.randint(1, 4))]

    def tested(rng):
        return f"risk {rng.choice(OPS)} {rng.choice([0, 0.1, 0.3, 0.5, 1.3])}" if rng.random() < 0.5 else test(rng)

    def verdict():
        return f'"{rng.choice("pq")}" with {{limit: {rng.choice(["0", "0", "1"] + ["x * 2"] * (not exact))}}}'

    rules = [f"rule r{at}: if {condition(rng, tested)} then {verdict()}" for at in range(rng.randint(1, 4))]
    return [*adds, *rules, f"default {verdict()}"]


def built(lines, exact):
    return parse_model((EXACT_HEAD if exact else LOOSE_HEAD) + "score risk starts at 0\n" + "\n".join(lines))


def records(exact, *models):
    return (
        all_records(*models)
        if exact
        else [dict(zip(LOOSE_VALUES, row, strict=True)) for row in product(*LOOSE_VALUES.values())]
    )


def read(model, record):
    try:
        return read_record(model, record)
    except DataError:
        return None


def given(model, values, rules=None):
    if values is None:
        return None
    rules = model.rules if rules is None else rules
    name = (*rules, model.default)[first_true(rules, values, model.schema)].name
    position = [rule.name for rule in model.deciders].index(name)
    return outcome(model, position, values), outputs(model, position, values)


@pytest.mark.parametrize("exact", [True, False])
def test_check_claims_only_what_brute_force_finds_and_on_scorecards_all_of_it(exact):
    rng, kinds = random.Random(1), set()
    for _ in range(150 if exact else 40):
        model = built(policy(rng, exact), exact)
        rows = [values for record in records(exact, model) if (values := read(model, record)) is not None]
        result = check(model, overlaps=True)
        kinds |= {finding.kind for finding in result}
        deciding = {first_true(model.rules, values, model.schema) for values in rows}
        dead = {rule.name for position, rule in enumerate(model.rules) if position not in deciding}
        claimed = {finding.rule for finding in result if finding.kind in ("shadowed", "never-true")} - {None}
        assert claimed == dead if exact else claimed <= dead
        for rule in model.rules:
            if ("never-true", rule.name) in {(finding.kind, finding.rule) for finding in result}:
                assert not rows_where(rule.condition, model, rows)
        adds = [add for score in model.used_scores for add in score.adds]
        idle = {add.span for add in adds if not rows_where(add.condition, model, rows)}
        claimed = {finding.span for finding in result if finding.kind == "never-true" and finding.rule is None}
        assert claimed == idle if exact else claimed <= idle
        rest = acted_on(model, result)
        assert all(given(model, values) == given(model, values, rest) for values in rows)
        for finding in (finding for finding in result if finding.kind == "overlap"):
            assert decider_name(model, finding.record) == finding.rule
    assert {"shadowed", "never-true", "redundant-rule", "redundant-condition", "overlap"} <= kinds
    assert not exact or "undecided" not in kinds


def decider_name(model, record):
    return model.deciders[first_true(model.rules, read_record(model, record), model.schema)].name


@pytest.mark.parametrize("exact", [True, False])
def test_diff_agrees_with_brute_force(exact):
    rng, verdicts = random.Random(2), []
    for _ in range(150 if exact else 60):
        lines, other = policy(rng, exact), policy(rng, exact)
        at = rng.randrange(len(lines))
        alike = [line for line in other if line.split(":")[0].split()[0] == lines[at].split()[0]]
        line = rng.choice(alike).replace("rule r", "rule new")
        old, new = built(lines, exact), built([*lines[:at], line, *lines[at + 1 :]], exact)
        result = diff(old, new)
        verdicts.append(result.verdict)
        tried = [result.witness.record] if result.witness else records(exact, old, new)
        if not result.witness:  # only one may use, and so check, an input with a valid range
            tried = [record for record in tried if (read(old, record) is None) == (read(new, record) is None)]
        differs = any(given(old, read(old, record)) != given(new, read(new, record)) for record in tried)
        assert differs == (result.verdict == "different") or (result.verdict == "undecided" and not exact)
    assert {"different", "equivalent"} <= set(verdicts)
    assert verdicts.count("undecided") <= (0 if exact else 9)


def test_a_large_scorecard_is_decided():
    rng = random.Random(3)
    bins = [(f"x{name}", low, rng.randint(-20, 30)) for name in range(15) for low in range(4)]
    adds = "".join(f"add {points} to s if {name} >= {low} and {name} < {low + 1}\n" for name, low, points in bins)
    best = sum(max(0, *(points for own, _, points in bins if own == f"x{name}")) for name in range(15))
    text = (
        f'score s starts at 0\n{adds}rule over: if s > {best} then "a"\nrule top: if s >= {best} then "b"\ndefault "c"'
    )
    assert findings(text) == [("never-true", "over")]
    cut = text.replace(f">= {best}", ">= 100")
    name, low, points = bins[7]
    edited = cut.replace(f"add {points} to s if {name} >= {low} ", f"add {points + 1} to s if {name} >= {low} ")
    result = parse(cut).diff(parse(edited))
    assert (result.verdict, [(change.kind, change.subject) for change in result.changes]) == (
        "different",
        [("changed", "add")],
    )


def test_money_is_compared_on_paper():
    head = (
        "input a: number between 0.1 and 0.1 required\ninput b: number between 0.2 and 0.2 required\nlet sum = a + b\n"
    )
    old, new = (parse(f'{head}if sum {test} then "x"\ndefault "y"') for test in ("> 0.3", ">= 0.3"))
    witness = old.diff(new).witness
    assert (witness.old.outcome, witness.new.outcome) == ("y", "x")


def test_nothing_is_claimed_where_a_number_can_equal_two_thresholds():
    text = 'let d = a - b\nrule one: if d > 0 then "x"\nrule two: if d >= 0.0005 then "y"\ndefault "z"'
    assert decider_name(parse_model(text), {"a": 1e12, "b": 1e12}) == "two"
    assert findings(text) == [("undecided", "two")]
    others = (
        'rule big: if n > 5 then "x"\nrule bigger: if n > 9 and d > 0 then "y"\nrule odd: if n > 2 and n < 1 then "y"'
    )
    found = findings(text.replace("rule one", others + "\nrule one"))
    assert sorted(found) == [("never-true", "odd"), ("shadowed", "bigger"), ("undecided", "two")]
    # As intervals these two parts exclude each other, yet a large amount passes both.
    both = 'let d = a - b\nrule both: if d <= 0 and d >= 0.0005 then "x"\nrule late: if n > 1 then "z"\ndefault "z"'
    assert decider_name(parse_model(both), {"a": 1e12, "b": 1e12, "n": 0}) == "both"
    assert sorted(findings(both)) == [("redundant-rule", "late"), ("undecided", "both")]
    scored = (
        "let d = a - b score s starts at 0 add 1 to s if d <= 0 add 1 to s if d >= 0.0005 rule high: if s > 1 then 1"
    )
    assert findings(scored + " default 0") == [("undecided", "high")]
    assert findings(text.replace("0.0005", "0.01")) == [("shadowed", "two")]


@pytest.mark.parametrize(
    ("first", "second"),
    [("a >= b", "b < a"), ('t contains "@ex"', 't ends with "@EXAMPLE.org"'), ('t starts with "ab"', 't = "Abc"')],
)
def test_related_tests_shadow_each_other(first, second):
    head = "input t: text\n" if "t " in first else "input a: number\ninput b: number\n"
    assert findings(f'{head}rule one: if {first} then "x"\nrule two: if {second} then "y"\ndefault "z"') == [
        ("shadowed", "two")
    ]


def test_calendar_functions_keep_to_their_whole_numbers():
    text = 'input d: date\nlet day = weekday(d)\nrule r: if {} then "x"\ndefault "y"'
    for never in ("day = 0", "day > 7", "day > 5 and day < 6", "day is missing and d is not missing"):
        assert findings(text.format(never)) == [("never-true", "r")]
    assert parse(text.format("day > 5")).diff(parse(text.format("day in {6, 7}"))).equivalent


def test_random_policies_get_no_false_claim():
    rng = random.Random(4)
    for _ in range(40):
        model = parse_model(format_model(random_policy(rng)))
        rows = [values for record in probe_records(model, rng, 60) if (values := read(model, record)) is not None]
        rest = acted_on(model, check(model))
        assert all(given(model, values) == given(model, values, rest) for values in rows)


def test_a_zero_divisor_is_shown_unless_the_rules_handle_it():
    text = 'let lti = amount / (income - 5)\nrule high: if lti > 3 then "no"\n{}default "yes"'
    finding = only(text.format(""))
    assert (finding.kind, finding.rule, finding.record["income"]) == ("zero-divisor", "high", 5)
    assert finding.record["amount"] is not None
    assert 'rule high is skipped: in one such case, the default gives "yes"' in finding.message
    assert findings(text.format('if lti is missing then "no"\n')) == []
    assert findings("input amount: number\ninput income: number between 6 and 9\n" + text.format("")) == []
    assert "gives a missing outcome" in only("input a: number\ninput b: number\ndefault a / b").message
    assert "adds nothing to s" in only('score s starts at 0\nadd a / b to s\nif s > 1 then "x"\ndefault "y"').message


def test_an_example_can_name_its_rule_and_meet_a_computed_outcome():
    text = "input a: number\nrule big: if a > 1 then a * 0.1\ndefault 0.3\nexample {a: 3} gives 0.3"
    assert findings(text) == findings(text + " by big") == []
    assert findings(text + " by default") == [("failing-example", "big")]


def test_diff_sees_every_declaration():
    text = (
        'ruleset "r" format 2 version "1"\ninput a: number between 0 and 9\ninput c: category\nlet far = {"x"}\n'
        'score s starts at 1\nadd 2 to s if c in far because "Far"\n'
        'if s > 2 then "no" with {limit: a * 2}\ndefault "yes" with {limit: 0}'
    )
    edits = {
        ('"1"', '"2"'): (["version"], "equivalent"),
        ('{"x"}', '{"x", "y"}'): (["let"], "different"),
        ("at 1", "at 1.5"): (["score"], "equivalent"),
        ("add 2", "add 1"): (["add"], "different"),
        ("a * 2", "2 * a"): (["rule"], "equivalent"),
        ("a * 2", "a + a"): (["rule"], "undecided"),
        ("a * 2", "a * 3"): (["rule"], "different"),
        ("limit: 0", "limit: 1"): (["default"], "different"),
        ("and 9", "and 8"): (["input"], "different"),
    }
    for edit, expected in edits.items():
        result = parse(text).diff(parse(text.replace(*edit)))
        assert ([change.subject for change in result.changes], result.verdict) == expected, edit
        assert str(result)


def test_a_wide_rule_is_examined_in_full():
    wide = " and ".join(f"x{at} > {at}" for at in range(3000))
    assert findings(f'if x1 < 0 then "c"\nrule wide: if {wide} and x7 > 1 then "a"\ndefault "b"') == [
        ("redundant-condition", "wide")
    ]


def test_an_infinite_result_is_shown():
    text = "input a: number between 9 and 9 required\ndefault a * 1e308"
    result = parse(text).diff(parse(text.replace("1e308", "1")))
    assert "old: infinity" in str(result)
    assert json.dumps(result.to_dict(), allow_nan=False)
    assert "gives infinity" in only(text + "\nexample {a: 9} gives 1").message
