"""Trees as the source of the c45 rule method."""

import numpy as np
import pytest

from tests.learn.trees.tables import mixed_table, problem_of, repeated
from treerules import RuleClassifier, TreeClassifier, TreeRulesError, parse
from treerules.learn.core.arrays import unpack
from treerules.learn.core.coverage import dense_covers
from treerules.learn.rules.extract import extract_rules, leaves, node_labels
from treerules.learn.trees.build import grow
from treerules.learn.trees.presets import TreeSettings
from treerules.learn.trees.rows import InMemory

pytestmark = pytest.mark.filterwarnings("ignore:Column .* (gives away|looks like an ID)")

TREES = [
    TreeClassifier("id3"),
    TreeClassifier("c45", missing_tests=True),
    TreeClassifier("cart"),
    TreeClassifier("id3", discretize="equal_frequency", n_intervals=5, pruning="mdl"),
    TreeClassifier("cart", criterion="error", pruning="reduced_error", significance=0.1),
]


@pytest.mark.parametrize("tree", [None, *TREES], ids=str)
@pytest.mark.parametrize("rule_pruning", ["pessimistic", "validation"])
def test_any_tree_gives_rules_whose_text_does_what_was_learned(tree, rule_pruning):
    X, y = mixed_table(0, rows=900, blanks=0.03, noise=0.1)
    rules = RuleClassifier("c45", tree=tree, rule_pruning=rule_pruning, max_conditions=4).fit(X, y).ruleset_
    assert parse(rules.to_text()).measure(X, y) == rules
    assert rules.evaluate(*mixed_table(1, noise=0)).accuracy > 0.7
    assert rules.n_conditions <= 4 * len(rules.rules)


def test_bounds_cover_the_rows_of_the_branches_that_they_replace():
    X, y = mixed_table(0)
    settings = TreeSettings.of("id3", discretize="equal_width", n_intervals=5)
    problem = problem_of(X, y, settings)
    tree = grow(InMemory(problem), settings)
    rules = extract_rules(tree, leaves(tree), node_labels(tree), problem.grid)
    covers = unpack(dense_covers(rules, problem.index), len(y))
    np.testing.assert_array_equal(covers @ np.eye(3)[problem.labels], tree.totals[leaves(tree)])


def test_the_trees_settings_reach_the_rules():
    X, y = np.arange(101.0)[:, None], (np.arange(101) > 25) & (np.arange(101) <= 51)
    tree = TreeClassifier("id3", discretize="equal_width")
    rules = RuleClassifier("c45", tree=tree, default_class=False).fit(X, y).ruleset_
    assert rules.to_frame().condition[0] == "x0 > 25 and x0 <= 50"
    assert not RuleClassifier("c45", tree=tree).set_params(tree__max_depth=0).fit(X, y).ruleset_.rules


def test_validation_rows_decide_which_conditions_stay():
    def table(odd_label):
        groups = [((True, True), "yes", 60), ((True, False), odd_label, 15), ((False, True), "no", 50)]
        return repeated(["a", "b"], *groups, ((False, False), "no", 50))

    def conditions(validation):
        model = RuleClassifier("c45", rule_pruning="validation", default_class="no")
        rules = model.fit(*table("no"), X_val=validation[0], y_val=validation[1]).ruleset_
        assert sum(rule.counts.total for rule in rules.model.deciders) == 175
        return rules.to_frame().condition[0]

    assert conditions(table("no")) == "a = true and b = true"
    assert conditions(table("yes")) == "a = true"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tree": TreeClassifier()}, 'method must be "c45"'),
        ({"rule_pruning": "validation"}, 'method must be "c45"'),
        ({"method": "c45", "tree": "cart"}, "tree must be a TreeClassifier"),
        ({"method": "c45", "tree": TreeClassifier(class_weight="balanced")}, "Set class_weight on the RuleClassifier"),
        ({"rule_pruning": "none"}, "rule_pruning must be"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(settings, message):
    with pytest.raises(TreeRulesError, match=message):
        RuleClassifier(**settings).fit([[1], [2]], [0, 1])
