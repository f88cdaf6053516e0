"""How much each input tells about the class: the entropy that its tests remove, as a share of all that is removed."""

from itertools import takewhile

import numpy as np

from treerules.learn.core.arrays import Floats
from treerules.learn.trees.measures import entropy
from treerules.model.conditions import iter_tests
from treerules.model.errors import TreeRulesError
from treerules.model.expressions import Constant, Score
from treerules.model.rules import RuleModel
from treerules.model.size import learned_score
from treerules.model.tree import Tree


class NoCountsError(TreeRulesError, AttributeError):
    """Also an AttributeError, so that `hasattr` tells whether there are importances."""


def tree_importances(tree: Tree) -> Floats:
    bits = _bits(np.frombuffer(tree.weights).reshape(len(tree), -1)).tolist()
    removed = dict.fromkeys(tree.schema.by_name, 0.0)
    for node, children in enumerate(tree.children):
        if children:
            removed[next(iter_tests(tree.condition(children[0]))).name] += bits[node] - sum(bits[at] for at in children)
    return _shares(removed)


def rule_importances(model: RuleModel) -> Floats:
    """A rule parts the rows that reach it into its own and the rest. Its inputs share that gain equally."""
    if model.calibration and (score := learned_score(model)) and score in model.used_scores:
        return score_importances(model, score)
    counts = [rule.counts for rule in model.deciders if rule.counts is not None]
    if model.stale or len(counts) < len(model.deciders):
        raise NoCountsError("Importances come from the rules' counts. Measure them with `rules.measure(X, y)`.")
    amounts = [dict(own.rows if own.weights is None else own.weights) for own in counts]
    decided = np.array([[own.get(outcome, 0) for outcome in model.labels] for own in amounts], float)
    reaching = _bits(decided[::-1].cumsum(axis=0)[::-1])
    gains = reaching[:-1] - reaching[1:] - _bits(decided)[:-1]
    removed = dict.fromkeys(model.schema.by_name, 0.0)
    for rule, gain in zip(model.rules, gains.tolist(), strict=True):
        used = model.inputs_of(rule.condition)
        for name in used:
            removed[name] += gain / len(used)
    return _shares(removed)


def score_importances(model: RuleModel, score: Score) -> Floats:
    """Of a scorecard: each line's share is the deviation of its points, which its inputs share equally."""
    if (seen := model.fresh_seen) is None:
        raise NoCountsError("Importances come from the `seen` line. Measure the rules with `rules.measure(X, y)`.")
    earlier = takewhile(lambda own: own is not score, model.used_scores)
    shares, moved = {line: rows / seen.rows for line, rows in seen.added}, dict.fromkeys(model.schema.by_name, 0.0)
    for line, add in enumerate(score.adds, 1 + sum(len(own.adds) for own in earlier)):
        if add.condition and isinstance(add.amount, Constant):
            share, used = shares.get(line, 0.0), model.inputs_of(add.condition)
            for name in used:
                moved[name] += abs(add.amount.value) * (share * (1 - share)) ** 0.5 / len(used)
    return _shares(moved)


def _bits(weights: Floats) -> Floats:
    bits: Floats = entropy(weights) * weights.sum(axis=1)
    return bits


def _shares(removed: dict[str, float]) -> Floats:
    amounts = np.maximum(list(removed.values()), 0.0)
    shares: Floats = amounts / (amounts.sum() or 1)
    return shares
