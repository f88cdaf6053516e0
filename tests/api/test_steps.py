"""The public steps of the c45 method."""

import subprocess
import sys

import numpy as np
import pytest

from tests.learn.trees.tables import mixed_table, repeated
from treerules import RuleClassifier, TreeClassifier, TreeRulesError, parse
from treerules.learn import extract, grow, prune, rank, select

pytestmark = pytest.mark.filterwarnings("ignore:Column .* (gives away|looks like an ID)")

# The label follows `a`; `b` is noise.
X, Y = repeated(["a", "b"], ((1, 1), "yes", 30), ((1, 0), "yes", 30), ((0, 1), "no", 40), ((0, 0), "no", 40))


def conditions(rules):
    return rules.to_frame().condition[: len(rules.rules)].tolist()


@pytest.mark.parametrize("seed", range(3))
def test_the_steps_in_turn_decide_nearly_as_the_method_does(seed):
    X, y = mixed_table(seed, rows=600, blanks=0.02, noise=0.1)
    rules = rank(select(prune(extract(grow(X, y)), X, y), X, y), X, y)
    assert (rules.predict(X) == RuleClassifier("c45").fit(X, y).predict(X)).mean() > 0.97
    assert parse(rules.to_text()) == rules


def test_prune_shortens_typed_rules_and_drops_repeats_and_bad_guesses():
    rules = parse("""
        if a = 1 and b = 1 then "yes"  # a note
        if b = 0 and  # inside
           a = 1 then "yes"
        if a = 0 then "yes"
        rule kept pinned: if a = 0 and b = 1 then "no"
        default "no"
    """)
    assert conditions(prune(rules, X, Y)) == ["a = 1", "a = 0 and b = 1"]


def test_select_drops_a_rule_that_adds_nothing():
    rules = parse('if a = 1 and b = 1 then "yes"\nif a = 1 then "yes"\ndefault "no"')
    assert conditions(select(rules, X, Y)) == ["a = 1"]


def test_rank_puts_the_surer_class_first_and_chooses_the_default():
    ranked = rank(parse('if b = 1 then "no"\nif a = 1 then "yes"\ndefault "yes"'), X, Y)
    assert (conditions(ranked), ranked.default.outcome) == (["a = 1", "b = 1"], "no")


@pytest.mark.parametrize("step", [prune, select, rank])
def test_a_weight_of_zero_leaves_a_row_out(step):
    X, y = mixed_table(0)
    rules, kept = extract(TreeClassifier("cart").fit(X, y).tree_), np.arange(len(y)) % 3 > 0
    assert conditions(step(rules, X, y, sample_weight=kept * 1.0)) == conditions(step(rules, X[kept], y[kept]))


@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("step", [prune, select, rank])
def test_a_counted_row_is_as_much_evidence_as_its_cases(step, weight):
    cells = ((1, 1), "yes", 90), ((1, 1), "no", 10), ((1, 0), "yes", 10), ((1, 0), "no", 60), ((0, 1), "no", 200)
    X, y = repeated(["a", "b"], *cells, ((0, 0), "yes", 3), ((0, 0), "no", 1))
    cases = X.assign(y=y, w=1 + X.b / 2)
    counted = cases.value_counts().reset_index(name="n")
    text = 'if a = 0 and b = 0 then "yes"\nif a = 1 and b = 1 then "yes"\ndefault "no"'
    found = step(parse("ruleset format 2\npurpose counted by n\n" + text), counted, counted.y, sample_weight=weight)
    assert conditions(found) == conditions(step(parse(text), cases, y, sample_weight=weight))
    assert "a = 1 and b = 1" in conditions(found)


@pytest.mark.parametrize("step", [prune, select, rank])
def test_a_ruleset_without_rules_passes_and_a_tree_is_refused(step):
    assert not step(extract(grow(X, Y, max_depth=0)), X, Y).rules
    with pytest.raises(TreeRulesError, match="takes a RuleSet"):
        step(grow(X, Y), X, Y)


def test_importing_one_module_does_not_import_the_steps():
    code = "import sys, treerules.learn.trees.measures; assert 'treerules.api.steps' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_an_outcome_is_judged_as_the_label_that_it_means():
    target = 'target y: "accept" means "yes", "decline" means "no"\n'
    rules = parse(target + 'if a = 1 and b = 1 then "accept"\nif b = 0 then "accept"\ndefault "accept"')
    rules = rank(select(prune(rules, X, Y), X, Y), X, Y)
    assert (conditions(rules), rules.default.outcome) == (["a = 1"], "decline")
