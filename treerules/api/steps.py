"""The steps of the c45 method on trees and rulesets, which `treerules.learn` exports.

`prune` and `select` rate each rule by itself, whatever its place in the list. No step changes or drops a pinned rule.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from treerules.analysis.evaluate.tally import judged_labels
from treerules.analysis.judging import Terms
from treerules.analysis.pieces import read_cases
from treerules.analysis.verdicts import plain_outcome
from treerules.data.convert import missing_mask
from treerules.data.training import labelled_table
from treerules.engine.table.masks import condition_mask, with_lets
from treerules.estimators.decision_tree import DecisionTree
from treerules.learn.c45 import default_tree
from treerules.learn.core.arrays import Bits, Floats, pack
from treerules.learn.core.coverage import Covers, Weighing
from treerules.learn.core.problem import MAX_BINS, effective_weights, exact_bins, pose_problem, unit_mean
from treerules.learn.revise.policy_actions import as_action
from treerules.learn.rules.prune import prior_errors, prune_conditions
from treerules.learn.rules.rank import choose_default, order_classes, rank_within_classes
from treerules.learn.rules.select import best_subset, encoding_bits
from treerules.learn.settings import Settings
from treerules.learn.trees.freeze import freeze
from treerules.learn.trees.presets import TreeSettings
from treerules.model.conditions import Condition, IsMissing, Test, all_of, conjuncts, iter_tests, literals
from treerules.model.errors import TreeRulesError
from treerules.model.purpose import Purpose
from treerules.model.rules import Default, Rule
from treerules.model.schema import InputType
from treerules.ruleset import RuleSet, parse


def grow(
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    max_depth: int | None = None,
    min_leaf: float = 2,
    types: Any = None,
    missing: Any = None,
) -> DecisionTree:
    """The c45 method's tree: grown by gain ratio, without the splits that save no training errors."""
    limits = TreeSettings.of(max_depth=max_depth, min_leaf=min_leaf).growth
    table = labelled_table(X, y, sample_weight=sample_weight, types=types, missing=missing)
    problem = pose_problem(table, Settings(method="c45"), exact_bins(table))
    tree = freeze(default_tree(problem, limits.max_depth, limits.min_leaf), problem, table)
    return DecisionTree(tree, Purpose(weighted=table.weights is not None)).with_rows_seen(table)


def extract(tree: DecisionTree) -> RuleSet:
    """A rule for each path from the root to a leaf, with the tests on one input merged."""
    if not isinstance(tree, DecisionTree):
        raise TreeRulesError(f"extract takes a tree from grow, or a TreeClassifier's tree_, not {type(tree).__name__}.")
    return tree.to_rules()


def prune(rules: RuleSet, X: Any, y: Any, *, sample_weight: Any = None, confidence: float = 0.25) -> RuleSet:
    """Each rule without the conditions that do not lower its pessimistic error rate.

    A rule goes if it then repeats an earlier one, covers no row, or is worse than guessing its class.
    """
    rows, confidence = _Training(rules, X, y, sample_weight), float(Settings(confidence=confidence).confidence)
    max_errors, kept, seen = prior_errors(rows.class_weights), [], set()
    for rule in rules.rules:
        if rule.pinned:
            kept.append(rule)
            continue
        parts, label = conjuncts(rule.condition), rows.label_of(rule)
        places = np.arange(len(parts))
        length, limit, support = prune_conditions(
            rows.covers(parts), places, rows.all, label, rows.weighing, confidence, len(parts)
        )
        needed = [parts[place] for place in places[:length]]
        if support and limit <= max_errors[label] + 1e-9 and (key := (frozenset(needed), label)) not in seen:
            seen.add(key)
            kept.append(replace(rule, condition=all_of(needed)))
    return rows.measured(kept, rules.default)


def select(rules: RuleSet, X: Any, y: Any, *, sample_weight: Any = None) -> RuleSet:
    """For each class, the subset of its rules that describes its rows in the fewest bits."""
    rows, chosen = _Training(rules, X, y, sample_weight), set()
    for label in range(len(rows.classes)):
        if own := [rule for rule in rules.rules if rows.label_of(rule) == label and not rule.pinned]:
            dense = rows.covers(rule.condition for rule in own)
            starts = np.append(0, np.count_nonzero(dense, axis=1).cumsum())
            covers = Covers(starts, dense.nonzero()[1].astype(np.uint32), dense[dense != 0])
            subset = best_subset(covers, rows.bits(own), label, rows.weighing, rows.class_weights)
            chosen |= {own[place].name for place in np.flatnonzero(subset)}
    return rows.measured([rule for rule in rules.rules if rule.pinned or rule.name in chosen], rules.default)


def rank(rules: RuleSet, X: Any, y: Any, *, sample_weight: Any = None, confidence: float = 0.25) -> RuleSet:
    """Pinned rules, then the classes by fewest false positives, each with its rules by rising pessimistic error.

    The default becomes the majority class of the rows that no rule covers.
    """
    rows, confidence = _Training(rules, X, y, sample_weight), float(Settings(confidence=confidence).confidence)
    pinned, free = ([rule for rule in rules.rules if rule.pinned is wanted] for wanted in (True, False))
    covers = rows.covers(rule.condition for rule in free + pinned)
    labels = np.array([rows.label_of(rule) for rule in free], np.int64)
    order = order_classes(covers[: len(free)], labels, rows.weighing)
    order = order[rank_within_classes(covers[order], labels[order], rows.weighing, confidence)]
    label = choose_default(covers, rows.weighing)
    same = label == rows.label_of(rules.default)
    default = rules.default if same else as_action(Default(rows.classes[label]), rules.model)
    return rows.measured(pinned + [free[place] for place in order], default)


class _Training:
    """The rows of positive weight, read through the inputs of a ruleset."""

    def __init__(self, rules: RuleSet, X: Any, y: Any, sample_weight: Any) -> None:
        if not isinstance(rules, RuleSet):
            raise TreeRulesError(f"This step takes a RuleSet, such as extract gives, not {type(rules).__name__}.")
        self._model, self._given = rules.model, (X, y, sample_weight)
        # Unknown values are reported when the result is measured.
        cases = read_cases(self._model, X, y, Terms.of(self._model, sample_weight), {}, whole=True)
        (labels, self.classes), n_rows = judged_labels(self._model, cases), cases.n_rows
        given, counts = cases.weighting.weights, cases.weighting.counts
        weights = effective_weights(np.ones(n_rows) if given is None else unit_mean(given), counts)
        self._columns, self.all = with_lets(self._model, cases.columns, n_rows), pack(np.ones(n_rows, bool))
        self.weighing = Weighing.of(labels.astype(np.uint16), len(self.classes), weights)
        self.class_weights = np.bincount(labels, weights, len(self.classes)).astype(np.float64)

    def label_of(self, rule: Rule | Default) -> int:
        return self.classes.index(self._model.label_of(plain_outcome(rule.outcome)))

    def covers(self, conditions: Iterable[Condition]) -> Bits:
        """(conditions, words): the rows on which each is true."""
        covers = [pack(condition_mask(condition, self._columns)) for condition in conditions]
        return np.array(covers, np.int64).reshape(-1, len(self.all))

    def bits(self, rules: list[Rule]) -> Floats:
        """The bits that it takes to write down each rule."""

        @cache
        def n_values(name: str) -> int:
            column = self._columns[name]
            return len(np.unique(column.values[~missing_mask(column)]))

        def choices(test: Test) -> tuple[int, int]:
            if isinstance(test, IsMissing):
                return 1, -1
            if self._columns[test.name].input.type in (InputType.CATEGORY, InputType.BOOLEAN):
                return n_values(test.name), min(len(literals(test)), n_values(test.name))
            return min(n_values(test.name), MAX_BINS), -1

        tests = [[*iter_tests(rule.condition)] for rule in rules]
        sizes, listed = np.array([choices(test) for own in tests for test in own]).T
        return encoding_bits(sizes, listed, np.array([len(own) for own in tests]), len(self._model.schema.inputs))

    def measured(self, rules: list[Rule], default: Default) -> RuleSet:
        """Read back from its text, the result has the spans and generated names that it will be saved with."""
        X, y, sample_weight = self._given
        text = RuleSet(replace(self._model, rules=tuple(rules), default=default)).to_text(counts=False)
        return parse(text).measure(X, y, sample_weight=sample_weight)
