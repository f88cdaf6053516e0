"""A tree's paths as rules."""

from collections.abc import Sequence

from treerules.learn.rules.assemble import rule_names
from treerules.model.conditions import Condition, IsMissing, Test, all_of, iter_tests, literals
from treerules.model.rules import Default, Rule, RuleModel
from treerules.model.schema import Input, Value
from treerules.model.tree import Tree, excludes, known_values, membership, role

# Per input, its tests so far, by their `role`.
Path = dict[str, dict[str, Test]]


def path_rules(tree: Tree) -> RuleModel:
    """A rule per leaf, with the tests on one input merged. The default takes the rows that lack a tested value."""
    leaves, conditions = [], []
    trail: list[Path | None] = []
    for node, depth in tree.walk():
        del trail[depth:]
        path = _extended(trail[-1], tree.condition(node), tree) if node else {}
        trail.append(path)
        if path and not tree.children[node]:
            leaves.append(node)
            conditions.append(all_of([own[kind] for own in path.values() for kind in sorted(own, reverse=True)]))
    outcomes = [tree.outcome(leaf) for leaf in leaves]
    rules = tuple(
        Rule(name, condition, outcome, counts=tree.counts(leaf))
        for name, condition, outcome, leaf in zip(rule_names(outcomes), conditions, outcomes, leaves, strict=True)
    )
    model = RuleModel(tree.schema, rules, Default(tree.outcome(0), counts=tree.counts(0)))
    return model.with_seen(None) if model.default.counts else model


def value_test(item: Input, values: Sequence[Value], negated: bool = False) -> Test:
    """That the input is, or is not, among `values`. A negation stays one only if that lists fewer values."""
    known = known_values(item)
    if negated and len(known) <= 2 * len(values):
        excluded = set(values)
        values, negated = [value for value in known if value not in excluded], False
    return membership(item.name, values, negated)


def _extended(path: Path | None, condition: Condition, tree: Tree) -> Path | None:
    """None for `x is missing` below a test on the value of x: only the parts of divided rows get there."""
    tests = list(iter_tests(condition))
    name = tests[0].name
    if path is None or (name in path and condition == IsMissing(name)):
        return None
    own = {kind: test for kind, test in path.get(name, {}).items() if kind != "missing"}  # other tests imply it
    for test in tests:
        kind = role(test)
        if kind == "values" and kind in own:
            own[kind] = _intersection(own[kind], test, tree.schema.by_name[name])
        elif kind != "missing" or not own:
            own[kind] = test  # a deeper bound is a tighter one
    return path | {name: own}


def _intersection(first: Test, second: Test, item: Input) -> Test:
    first, second = sorted((first, second), key=excludes)
    if excludes(first):
        return value_test(item, sorted({*literals(first), *literals(second)}), negated=True)
    others = set(literals(second))
    return value_test(item, [value for value in literals(first) if (value in others) != excludes(second)])
