import random
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from tests.generators import probe_records, random_model
from treerules import TreeRulesError, from_sklearn, parse
from treerules.analysis.check.run_examples import failing_examples
from treerules.analysis.diff import diff
from treerules.engine.table import TableEngine
from treerules.language.formatter import format_condition, format_model
from treerules.language.parse import parse_model
from treerules.learn.revise.refit import refit

X = pd.DataFrame(np.random.default_rng(0).integers(0, 100, (2000, 4)), columns=["a", "b", "c", "noise"])
Y = np.where(((X.a > 80) | (X.b > 90)) & (X.c / (X.a + 1) > 0.3), "bad", "good")
TRUE_RULE = "(a > 80 or b > 90) and ratio > 0.3"
HEAD = "input a: number\ninput b: number\ninput c: number\ninput noise: number\nlet ratio = c / (a + 1)\n"


def conditions(rules):
    return {rule.name: format_condition(rule.condition) for rule in rules.rules}


def test_noise_goes_and_names_and_comments_stay():
    pruned = parse(f"""{HEAD}
        # Risk team, 2024.
        rule main: if noise > 30  # a hunch
            and {TRUE_RULE} then "bad"
        # Nobody remembers why.
        rule folklore: if noise < 5 then "bad"
        rule repeat: if a > 500 and ratio > 0.3 then "bad"
        default "good"
    """).prune(X, Y)
    assert conditions(pruned) == {"main": TRUE_RULE}
    assert dict(pruned.rules[0].counts.rows) == {"bad": (Y == "bad").sum()}
    assert not pruned.stale
    text = pruned.to_text()
    assert "# Risk team, 2024.\n# a hunch\nrule main" in text
    assert text.endswith('# Removed by pruning:\n# Nobody remembers why.\n# rule folklore: if noise < 5 then "bad"\n')
    assert parse(text).to_text() == text


def test_no_reason_becomes_false():
    text = f'{HEAD}rule main: if noise > 30 and {TRUE_RULE} then "bad" because "Noisy"\n'
    assert conditions(parse(text + 'default "good"').prune(X, Y)) == {"main": f"noise > 30 and {TRUE_RULE}"}
    assert parse(text + 'default "good" because "Fine"').prune(X, Y).default.reason == "Fine"
    pruned = parse(text + 'if noise < 20 then "bad"\ndefault "good" because "Some noise"').prune(X, Y)
    assert (list(conditions(pruned)), pruned.default.reason) == (["main"], None)
    assert '"Some noise"' in pruned.to_text()


def test_nothing_goes_for_lack_of_rows():
    good = X[Y == "good"].iloc[0]
    rules = parse(f"""{HEAD}
        rule plain: if noise > 500 then "bad"
        rule main: if {TRUE_RULE} and noise < 900 then "bad"
        rule sanctioned: if c > 500 then "bad" because "Sanctioned"
        rule once: if a = {good.a} and b = {good.b} and c = {good.c} then "bad" because "Known fraud"
        default "good"
    """)
    assert conditions(refit(rules.model, X, Y)) == conditions(rules)


def test_an_overfitted_tree_shrinks_on_new_rows_but_a_policy_with_its_rules_keeps_the_untried():
    noisy = np.where((X.a > 50) != (np.random.default_rng(1).random(len(X)) < 0.15), "bad", "good")
    tree = from_sklearn(DecisionTreeClassifier(random_state=0).fit(X[:500], noisy[:500]), missing=False)
    new = X[1500:], noisy[1500:]
    pruned = tree.prune(*new)
    assert len(pruned.rules) < len(tree.rules) / 20
    assert pruned.evaluate(*new).cost < tree.evaluate(*new).cost
    policy = parse(tree.to_text().replace("rule bad_", "rule policy_"))
    untried = [own.name for own in policy.evaluate(*new).rules if not own.matched]
    theirs = X[[policy.decide(record).rule in untried for record in X.to_dict("records")]]
    assert len(theirs) > 10
    assert (policy.prune(*new).predict(theirs) == policy.predict(theirs)).all()


def test_no_rule_is_widened_over_one_that_the_rows_did_not_try():
    text = 'rule low: if a <= 80 and noise < 50 then "good"\n{}if a <= 80 then "good"\ndefault "bad"'
    labels = np.where(X.a > 80, "bad", "good")
    rules = parse(text.format('if noise > 500 then "bad"\n')).prune(X, labels)
    assert rules.decide({"a": 1, "noise": 600}).outcome == "bad"


def test_the_real_cost_matrix_judges():
    rules = parse('target y: "a", "b", "c"\nrule r: if x > 0 then "b"\ndefault "c"')
    table, labels = {"x": [1] * 50 + [0] * 4}, ["a"] * 50 + ["b"] + ["c"] * 3
    assert conditions(rules.prune(table, labels, costs={("a", "c"): 40})) == {"r": "x > 0"}
    assert conditions(rules.prune(table, labels, costs={("a", "b"): 40})) == {}


def test_outputs_and_the_rule_that_an_example_names_are_kept():
    text = '{}rule first: if a > 90 then "bad"{}\nrule rest: if a > 80 then "bad"{}\ndefault "good"{}'
    labels = np.where(X.a > 80, "bad", "good")
    assert list(conditions(parse(text.format("", "", "", "")).prune(X, labels))) == ["rest"]
    for parts in (
        ("", " with {q: 1}", " with {q: 2}", " with {q: 2}"),
        ("", "", "", '\nexample {a: 95} gives "bad" by first'),
    ):
        assert list(conditions(refit(parse(text.format(*parts)).model, X, labels))) == ["first", "rest"]


def test_pinned_rules_and_absent_outcomes_are_left_alone():
    rules = parse(f"""{HEAD}
        rule main: if noise > 2 and {TRUE_RULE} then "bad"
        rule review: if noise <= 2 and c > 50 then "refer"
        rule policy pinned: if noise = 50 and c > 10 then "bad"
        default "good"
    """)
    pruned = rules.prune(X, Y)
    assert list(conditions(pruned)) == ["policy", "main", "review"]
    assert conditions(pruned) == conditions(rules)
    assert ((pruned.predict(X) == "refer") == (rules.predict(X) == "refer")).all()


def test_examples_keep_passing():
    text = f"""{HEAD}
        rule rare: if a > 500 then "bad"
        rule main: if noise > 30 and {TRUE_RULE} then "bad"
        default "good"
        example {{a: 501}} gives "bad"
        example {{a: 90, c: 90, noise: 1}} gives "good"
    """
    pruned = parse(text).prune(X, Y)
    assert conditions(pruned) == conditions(parse(text))
    assert failing_examples(pruned.model) == []


def test_an_exception_that_relies_on_its_place_survives():
    rules = parse(
        f'{HEAD}rule spare: if ratio <= 0.3 then "good"\nrule rest: if a > 80 or b > 90 then "bad"\ndefault "good"'
    )
    assert conditions(refit(rules.model, X, Y)) == conditions(rules)


def test_ranking_puts_the_surer_rules_first():
    rules = parse(f"""{HEAD}
        rule vague: if a > 70 then "bad"
        rule sure: if {TRUE_RULE} then "bad"
        rule exception: if ratio <= 0.3 then "good"
        default "good"
    """)
    ranked = rules.rank(X, Y)
    assert list(conditions(ranked)) == ["exception", "sure", "vague"]
    assert conditions(ranked) == conditions(rules)


def test_weights_decide_what_pays_and_rows_without_weight_are_no_evidence():
    rules, table = parse('rule r: if x > 0 then "bad"\ndefault "good"'), {"x": [1] * 30 + [0] * 30}
    labels = ["bad"] * 10 + ["good"] * 49 + ["bad"]
    assert conditions(rules.prune(table, labels)) == {}
    assert conditions(rules.prune(table, labels, costs={("bad", "good"): 5})) == {"r": "x > 0"}
    for weights in ([5] * 10 + [1] * 50, [1] * 10 + [0] * 20 + [1] * 30):
        assert conditions(rules.prune(table, labels, sample_weight=weights)) == {"r": "x > 0"}


def test_no_edit_of_any_ruleset_raises_its_cost_or_widens_a_reason():
    rng, edited = random.Random(6), 0
    for _ in range(60):
        model = parse_model(format_model(random_model(rng, counts=False)))
        records = probe_records(model, rng, 120, unknown=False)
        labels = [rng.choice(model.outcomes) if rng.random() < 0.5 else o for o in TableEngine(model).predict(records)]
        costs = {(one, other): rng.choice([0, 1, 1, 7, 50]) for one in model.outcomes for other in model.outcomes}
        terms = {"costs": rng.choice([None, costs]), "sample_weight": [rng.choice([0, 1, 3]) for _ in labels]}
        before = {rule.name: rule for rule in model.rules if rule.named}
        result = refit(model, records, labels, pruning=rng.random() < 0.8, **terms)
        change = diff(model, result, records, labels, **terms)
        assert change.data.cost.change <= 1e-9
        edited += bool(change.changes)
        assert {rule.condition for rule in model.rules if rule.pinned} == {
            r.condition for r in result.rules if r.pinned
        }
        for rule in result.rules:
            if rule.reason is not None and rule.named:
                alone = [
                    replace(model, rules=(replace(rule, condition=own.condition),)) for own in (rule, before[rule.name])
                ]
                assert diff(*alone, records).data.changed == 0
    assert edited > 20


@pytest.mark.parametrize(
    ("table", "labels", "options", "message"),
    [
        (X[:0], Y[:0], {}, "no rows"),
        (X, Y[:5], {}, "5 labels"),
        (X, Y, {"confidence": 2}, "between 0 and 1"),
        (X, ["other"] * len(X), {}, "No label matches"),
    ],
)
def test_bad_input_is_refused(table, labels, options, message):
    with pytest.raises(TreeRulesError, match=message):
        parse('if a > 1 then "bad"\ndefault "good"').prune(table, labels, **options)
