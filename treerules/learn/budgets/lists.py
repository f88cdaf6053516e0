"""First-match lists that flag a given share of the rows.

A list that pays `bar` for each flag and earns 1 for each catch flags the rows whose risk is above `bar`. So the bar is
moved until the list flags about the share, and trimming does the rest.
"""

import math
from dataclasses import replace

import numpy as np

from treerules.data.columns import LabelledTable
from treerules.learn.budgets.trimming import Trimmer
from treerules.learn.c45 import TINY_TABLE, default_tree, rules_from_tree
from treerules.learn.compact.candidates import candidate_rules
from treerules.learn.compact.method import narrowed
from treerules.learn.compact.schedule import ListBuilder, Solution
from treerules.learn.compact.screening import run_pilot
from treerules.learn.compact.soft_labels import with_hard_labels, with_soft_labels
from treerules.learn.compact.tuning import DEFAULT_TUNING, Round
from treerules.learn.core.clauses import BinRules
from treerules.learn.core.objective import Loss
from treerules.learn.core.problem import Problem, pose_problem, unit_mean
from treerules.learn.rules.assemble import assemble
from treerules.learn.rules.exact_cuts import exact_cuts
from treerules.learn.rules.finish import finish
from treerules.learn.settings import Settings
from treerules.model.rules import RuleModel

# Risks rank rare rows best when the ensemble's trees are shallow, and when it mostly overrules the labels.
# With few cases, even a handful of values can be picked to fit luck.
_TUNING = replace(DEFAULT_TUNING, tree_depth=2, ensemble_share=0.8, value_price=0.6, few_values=4)
_PRICE = 0.24  # of a condition, in catches, for each unit of noise
_LOWEST_BAR = 0.2  # as a share of the mean risk: rows that are safer than this are not worth a flag
_HIGHEST_BAR = 0.95
_LEAF_SHARE = 0.1  # of the flags, for c45: smaller leaves catch rows by luck
_C45_PRICE = 2.0  # its rules are pruned without a price, so trimming must add few conditions
_BARS = 5
_FIRST_STEP = 0.4  # of the bar's log odds


class FlaggingLists:
    """Learns from one table for any share. `settings.default_class` is the class that is not flagged."""

    def __init__(self, table: LabelledTable, settings: Settings) -> None:
        self._table, self._settings, self._compact = table, settings, settings.method == "compact"
        self._posed = pose_problem(table, settings)
        self._posed = narrowed(self._posed, _TUNING) if self._compact else self._posed
        self._default = self._posed.default_class or 0
        self._problem = problem = self._posed.with_rows_in_order().sampled(_TUNING.max_search_rows)
        self._sample = problem.sampled(_TUNING.candidate_rows)
        pilot = run_pilot(self._sample, _TUNING)
        self._training, self._trees = with_hard_labels(problem), pilot.trees
        rate = float(np.average(problem.labels != self._default, weights=problem.weights))
        if len(problem) >= TINY_TABLE and pilot.error >= _TUNING.clean_error * rate:
            self._training, trees = with_soft_labels(problem, _TUNING)
            self._trees = [*self._trees, *trees[:: max(1, len(trees) // _TUNING.candidate_trees)]]
        loss = self._training.loss
        self._risks = loss.table[loss.targets, self._default]
        self._signal, self._rate = pilot.signal, rate
        self._floor = min(max(rate * (_LOWEST_BAR if pilot.signal else 1), 1e-9), _HIGHEST_BAR)

    def __call__(self, share: float) -> RuleModel:
        problem, first = self._problem, self._first_bar(share)
        price = self._price(first, share)
        gains = problem.weights * (self._risks[: len(problem)] - self._floor)
        trimmer = Trimmer(problem, gains, share * len(problem), price)
        candidates = candidate_rules(self._trees, _at_bar(self._sample, first))
        bar, step, was_over, found, rules = first, _FIRST_STEP, None, [], candidates.take(np.arange(0))
        for _ in range(_BARS):
            rules = self._rules_at(bar, share, price, candidates, rules)
            found.append((trimmer.trimmed(rules), bar))
            # At a low bar, flagging everything may beat any rule.
            over = trimmer.excess(rules) > 0 or (not len(rules) and bar < self._rate)
            if not over and bar == self._floor:
                break
            step, was_over = step * (1.5 if was_over in (None, over) else 0.45), over
            odds = bar / (1 - bar) * math.exp(step if over else -step)
            bar = min(max(odds / (1 + odds), self._floor), _HIGHEST_BAR)
        best, bar = max(found, key=lambda own: own[0].worth)
        return self._finished(best.rules, share, bar, price)

    def _first_bar(self, share: float) -> float:
        problem = self._problem
        risks = self._risks[: len(problem)]
        edge = float(np.quantile(risks, 1 - share, weights=problem.weights, method="inverted_cdf"))
        return min(max(edge, self._floor, float(np.average(risks, weights=problem.weights)) / 2), 0.6)

    def _price(self, bar: float, share: float) -> float:
        """Chance alone catches more with many flags, uneven weights and a risk near one half."""
        flags, noise = share * len(self._problem), math.sqrt(bar * (1 - bar) * np.square(self._problem.weights).mean())
        size = _PRICE * math.cbrt(flags) if self._signal else math.sqrt(flags)
        return noise * size * (float(self._settings.simplicity) if self._compact else _C45_PRICE)

    def _rules_at(self, bar: float, share: float, price: float, candidates: BinRules, start: BinRules) -> BinRules:
        if not self._compact:
            problem = _at_bar(self._problem, bar)
            tree = default_tree(problem, min_leaf=max(2, _LEAF_SHARE * min(share, 1 - share) * len(problem)))
            return rules_from_tree(tree, problem, lambda _step: None)[0]
        table = np.full((len(self._risks), 2), bar)
        table[:, self._default] = self._risks
        training = replace(self._training, loss=Loss.per_row(self._training.loss.weights, table))
        builder, rounds = ListBuilder(training, candidates, _TUNING), [Round(3.0)] * (not len(start)) + [Round()]
        best = builder.build(Solution(start, self._default), price, rounds)
        # A rule without conditions is refined from the best single test, which the candidates may lack.
        blank = BinRules.from_lengths(candidates.clauses[:0], np.zeros(1, np.int64), np.array([1 - self._default]))
        if len(best.rules) < self._problem.max_rules:
            longer = builder.build(Solution(BinRules.join([best.rules, blank]), self._default), price, [])
            best = longer if longer.cost < best.cost else best
        return best.rules.take(best.rules.lengths > 0)

    def _finished(self, rules: BinRules, share: float, bar: float, price: float) -> RuleModel:
        """On all rows, with round thresholds if they keep to the share."""

        def trimmer(problem: Problem) -> Trimmer:
            gains = problem.row_weights * ((problem.labels != self._default) - self._floor)
            return Trimmer(problem, gains, share * len(problem), price)

        problem = self._posed
        if len(self._problem) < len(problem):
            rules = trimmer(problem).trimmed(rules).rules
        exact, rebinned = exact_cuts(rules, self._default, _at_bar(problem, bar), self._table.columns_by_name, price)
        if len(exact.clauses) == len(rules.clauses) and trimmer(rebinned).excess(exact) <= 0:
            rules, problem = exact, rebinned
        problem = _at_bar(problem, self._floor)
        return assemble(finish(rules, self._default, problem), problem, self._table)


def _at_bar(problem: Problem, bar: float) -> Problem:
    """With the class weights at which flagging pays where the risk is above `bar`."""
    factors = np.where(np.arange(2) == problem.default_class, bar, 1 - bar)
    return replace(problem, weights=unit_mean(problem.row_weights * factors[problem.labels]), class_factors=factors)
