"""Building a whole list from candidates, by rounds of local search."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from treerules.learn.compact.local_search import Candidates, improve
from treerules.learn.compact.soft_labels import TrainingSet
from treerules.learn.compact.tuning import Round, Tuning
from treerules.learn.compact.workspace import GAIN_TOLERANCE, Search
from treerules.learn.core.arrays import Floats, Ints
from treerules.learn.core.clauses import BinRules
from treerules.learn.core.coverage import cover_rules
from treerules.learn.core.objective import Prices, rule_prices
from treerules.learn.core.problem import Problem
from treerules.learn.core.rule_list import RuleList
from treerules.learn.rules.finish import drop_weakest
from treerules.support.interrupts import stop_if_interrupted


@dataclass(frozen=True)
class Solution:
    rules: BinRules
    default: int
    cost: float = np.inf  # loss plus price
    predictions: Ints = field(default_factory=lambda: np.empty(0, np.int64))  # per row


def cheapest(solutions: Sequence[Solution]) -> Solution:
    return min(solutions, key=lambda solution: solution.cost)


def _price_shares(problem: Problem, tuning: Tuning) -> Prices:
    """As shares of an ordinary condition's price."""
    grid = problem.grid
    doublings = np.log2(np.maximum(grid.n_bins, 2) / tuning.usual_bins)
    # Prices rise with the cube root of the rows, so k rows that are worth one must save k^(2/3) times as much.
    factors = problem.design_effects ** (2 / 3)
    usual = float(factors.mean()) if len(factors) else 1.0
    return Prices(
        conditions=factors * (1 + tuning.choice_price * doublings + tuning.pooled_value_price * grid.has_rest),
        missing_test=usual * tuning.missing_test_price,
        value=usual * tuning.value_price,
        rule=tuning.rule_price,
        pooled_value=usual * tuning.pooled_value_price,
    )


class ListBuilder:
    """Holds what all searches on one table share. `build` may run in several threads at once."""

    def __init__(self, training: TrainingSet, candidates: BinRules, tuning: Tuning) -> None:
        self._training, self._tuning, self._problem = training, tuning, training.problem
        self.no_rules = candidates.take(np.arange(0))
        covers = cover_rules(candidates, self._problem.index)
        self._candidates = Candidates(candidates.clauses, candidates.starts, candidates.labels, covers)
        self._shares = _price_shares(self._problem, tuning)
        self._unit_prices = self._rule_prices(candidates, 1.0)

    def build(self, start: Solution, price: float, rounds: Sequence[Round]) -> Solution:
        """Improve on `start`, with `price` per ordinary condition."""
        problem, tuning = self._problem, self._tuning
        room = min(len(self._unit_prices), int(problem.max_rules * tuning.spare_rules) + 1 - len(start.rules))
        listed = RuleList.of(start.rules, start.default, problem, room, problem.max_conditions)
        search = Search.allocate(self._training, listed, self.prices(price), tuning)
        for factor, harm_weight, group_price in rounds:
            stop_if_interrupted()
            own = price * factor
            relaxed = search._replace(
                prices=self.prices(own), harm_weight=harm_weight, group_price=own * group_price + GAIN_TOLERANCE
            )
            improve(listed, self._candidates, self._unit_prices * (own * tuning.trial_share), relaxed)
        add_none = np.empty(0)
        while listed.size[0] > problem.max_rules:
            drop_weakest(listed, search.loss, max(problem.max_rules, int(listed.size[0] * tuning.shrink_factor)))
            improve(listed, self._candidates, add_none, search)
        improve(listed, self._candidates, add_none, search)
        return self._solution(listed, price)

    def priced(self, solution: Solution, price: float) -> Solution:
        """The same list, with its cost at another price."""
        return self._solution(RuleList.of(solution.rules, solution.default, self._problem), price)

    def prices(self, price: float) -> Prices:
        return Prices._make(price * share for share in self._shares)

    def _solution(self, listed: RuleList, price: float) -> Solution:
        rules, predictions = listed.rules(), listed.predictions()
        cost = self._training.loss.total(predictions) + self._rule_prices(rules, price).sum()
        return Solution(rules, listed.default, cost, predictions)

    def _rule_prices(self, rules: BinRules, price: float) -> Floats:
        return rule_prices(rules.clauses, rules.starts, self._problem.grid, self.prices(price))
