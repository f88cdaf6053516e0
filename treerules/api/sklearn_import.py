"""A fitted scikit-learn decision tree as a ruleset with exactly its predictions."""

from dataclasses import replace
from math import inf
from typing import Any, NamedTuple

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from treerules.data.adapters import open_table
from treerules.data.inference import infer_input
from treerules.learn.rules.assemble import rule_names
from treerules.model.conditions import Compare, Condition, IsMissing, Or, all_of
from treerules.model.counts import Counts
from treerules.model.errors import TreeRulesError
from treerules.model.rules import Default, Rule, RuleModel
from treerules.model.schema import Input, InputType, Outcome, Schema, Target
from treerules.model.values import plain
from treerules.ruleset import RuleSet


class _Range(NamedTuple):
    """The values of one input that follow a path: above `low`, at most `high`, and perhaps a missing one."""

    low: float = -inf
    high: float = inf
    blank: bool = True


def from_sklearn(
    tree: Any, X: Any = None, *, feature_names: Any = None, target: str = "target", missing: bool = True
) -> RuleSet:
    """A rule for each leaf of a fitted `DecisionTreeClassifier`.

    The tree takes every input for a number. `X`, rows like those it was fitted to, shows which are booleans.
    Each of its splits sends missing values one way, which the rules spell out. With `missing=False` they
    are shorter, and the inputs are `required` instead.
    """
    if not isinstance(tree, DecisionTreeClassifier):
        raise TreeRulesError(f"from_sklearn takes a DecisionTreeClassifier, not a {type(tree).__name__}.")
    if not hasattr(tree, "tree_"):
        raise TreeRulesError("The tree is not fitted yet.")
    if tree.n_outputs_ != 1:
        raise TreeRulesError(f"Rules predict one target, but this tree predicts {tree.n_outputs_}.")
    names, classes = _names(tree, feature_names), tuple(map(plain, tree.classes_))
    if not all(isinstance(label, Outcome) for label in classes):
        raise TreeRulesError("The tree's classes must be numbers, booleans or text that is not blank.")
    booleans = set() if X is None else _boolean_columns(X, names)
    nodes, paths = tree.tree_, _paths(tree.tree_, names, booleans, missing)
    shares = nodes.value[:, 0]
    outcomes = [classes[label] for label in shares.argmax(axis=1).tolist()]
    # With weights, or shares that were bent to be monotone, the tree does not tell the rows of each class.
    rows = shares * nodes.n_node_samples[:, None]
    counted = (nodes.n_node_samples == nodes.weighted_n_node_samples).all() and np.allclose(rows, rows.round(), 0, 1e-6)
    counted &= getattr(tree, "monotonic_cst", None) is None

    def counts(node: int | None) -> Counts | None:
        return None if not counted else Counts() if node is None else Counts.of(classes, rows[node].round().tolist())

    # A path without tests leaves no rows to the others.
    lone = next((leaf for leaf, condition in paths.items() if not condition), None)
    leaves = list(paths) if lone is None else []
    rules = tuple(
        Rule(name, all_of(paths[leaf]), outcomes[leaf], counts=counts(leaf))
        for name, leaf in zip(rule_names([outcomes[leaf] for leaf in leaves]), leaves, strict=True)
    )
    while target in names:
        target += "_"
    kinds = {name: InputType.BOOLEAN if name in booleans else InputType.NUMBER for name in names}
    schema = Schema(tuple(Input(name, kinds[name], required=not missing) for name in names), Target(target, classes))
    model = RuleModel(schema, rules, Default(outcomes[lone or 0], counts=counts(lone)))
    return RuleSet(replace(model, measured=model.fingerprint) if counted else model)


def widened_threshold(threshold: float) -> float:
    """The largest float64 that is at most `threshold` once it is rounded to float32, as scikit-learn's inputs are."""
    below = np.float32(threshold)
    if float(below) > threshold:
        below = np.nextafter(below, np.float32(-inf))
    middle = (float(below) + float(np.nextafter(below, np.float32(inf)))) / 2
    return middle if np.float32(middle) == below else float(np.nextafter(middle, -inf))


def _names(tree: Any, stated: Any) -> list[str]:
    own = getattr(tree, "feature_names_in_", None) if stated is None else stated
    names = [f"x{position}" for position in range(tree.n_features_in_)] if own is None else [*map(str, own)]
    if isinstance(own, str) or not len(names) == len(set(names)) == tree.n_features_in_:
        raise TreeRulesError(f"feature_names must be {tree.n_features_in_} different names, one for each column.")
    return names


def _boolean_columns(X: Any, names: list[str]) -> set[str]:
    table = open_table(X)
    if len(table.names) != len(names):
        raise TreeRulesError(f"X has {len(table.names)} columns, but the tree was fitted to {len(names)}.")
    own = table.names if set(table.names) == set(names) else names
    inputs = (infer_input(name, table.column(position)).input for position, name in enumerate(own))
    return {item.name for item in inputs if item.type is InputType.BOOLEAN}


def _paths(nodes: Any, names: list[str], booleans: set[str], missing: bool) -> dict[int, list[Condition]]:
    """Per leaf that some row can reach, from left to right, the tests of its path."""
    lefts, rights, features = nodes.children_left.tolist(), nodes.children_right.tolist(), nodes.feature.tolist()
    thresholds, blanks_go_left = nodes.threshold.tolist(), nodes.missing_go_to_left.astype(bool).tolist()
    paths = {}
    pending: list[tuple[int, dict[str, _Range]]] = [(0, {})]
    while pending:
        node, ranges = pending.pop()
        if lefts[node] < 0:
            paths[node] = [
                test for name, own in ranges.items() for test in _tests(name, own, name in booleans, missing)
            ]
            continue
        name, cut = names[features[node]], widened_threshold(thresholds[node])
        low, high, blank = ranges.get(name, _Range(blank=missing))
        left = _Range(low, min(high, cut), blank and blanks_go_left[node])
        right = _Range(max(low, cut), high, blank and not blanks_go_left[node])
        for child, own in ((rights[node], right), (lefts[node], left)):
            if own.blank or own.low < own.high:
                pending.append((child, ranges | {name: own}))
    return paths


def _tests(name: str, values: _Range, boolean: bool, missing: bool) -> list[Condition]:
    truths = [truth for truth in (False, True) if values.low < truth <= values.high]
    if values.low >= values.high or (boolean and not truths):
        return [IsMissing(name)]  # a threshold beyond all values parts the missing ones from the others
    bounds: list[Condition] = [Compare(name, ">", values.low)] if values.low > -inf else []
    bounds += [Compare(name, "<=", values.high)] if values.high < inf else []
    if boolean:
        bounds = [Compare(name, "=", truths[0])] if len(truths) == 1 else []
    if values.blank:
        # One test per bound, so that pruning can drop either.
        return [Or((bound, IsMissing(name))) for bound in bounds]
    return bounds or ([IsMissing(name, negated=True)] if missing else [])
