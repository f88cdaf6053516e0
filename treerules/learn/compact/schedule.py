"""Building a whole list from candidates: rounds of adding and revisiting at falling prices."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from treerules.learn.compact.local_search import Candidates, Search, Shape, improve, prices_of
from treerules.learn.compact.refine import GAIN_TOLERANCE, Bench, Prices
from treerules.learn.compact.rule_list import RuleList
from treerules.learn.compact.soft_labels import Guidance
from treerules.learn.core.arrays import Ints, pack
from treerules.learn.core.clauses import BinRules
from treerules.learn.core.coverage import cover_rules
from treerules.learn.rules.finish import drop_weakest

# A class may have further groups of rules, so that exceptions can stand above the rules that they limit.
MAX_GROUPS = 3
# Parts of a rule, as shares of the price of a condition.
_RULE_PRICE = 0.5
_VALUE_PRICE = 0.15
# A column with many thresholds or values fits noise more easily: each doubling adds this to its price.
_CHOICE_PRICE = 0.12
# Refining may make a candidate pay, so it is tried if it saves this share of its price.
_HOPE = 0.2


class Round(NamedTuple):
    """How one round departs from the true objective."""

    markup: float = 1.0  # on all prices
    caution: float = 1.0  # below 1, rules may overreach and leave the exceptions to later rounds
    group_price: float = 0.0  # for opening a group, as a share of the price of a condition


@dataclass(frozen=True)
class Draft:
    rules: BinRules
    default: int
    cost: float = np.inf  # loss plus price
    predicted: Ints = field(default_factory=lambda: np.empty(0, np.int64))  # per row


def cheapest(drafts: Sequence[Draft]) -> Draft:
    return min(drafts, key=lambda draft: draft.cost)


class ListBuilder:
    """Holds what all attempts on one table share. `build` may run in several threads at once."""

    def __init__(self, guidance: Guidance, candidates: BinRules) -> None:
        problem = self._problem = guidance.problem
        self._row_codes, self._stakes = guidance.row_codes, guidance.stakes
        self.no_rules = candidates.take(np.arange(0))
        self._candidates = Candidates.of(candidates, cover_rules(candidates, problem.index))
        max_groups = np.full(problem.n_classes, MAX_GROUPS, np.int64)
        if problem.default_class is not None:
            max_groups[problem.default_class] = 0
        self._shape = Shape(max_groups, problem.min_support, pack(np.arange(len(problem)) < guidance.n_real))
        self._unit_prices = prices_of(candidates.clauses, candidates.starts, problem.grid, self._prices(1.0))

    def build(self, start: Draft, price: float, rounds: Sequence[Round]) -> Draft:
        """Improve on `start`, with `price` per ordinary condition."""
        problem, stakes = self._problem, self._stakes
        room = min(len(self._unit_prices), problem.max_rules * 3 // 2 + 1 - len(start.rules))
        listed = RuleList.of(start.rules, start.default, problem, room, problem.max_conditions)
        bench = Bench.allocate(problem.grid, self._row_codes, listed)
        search = Search.allocate(listed, problem.grid, problem.index, stakes, self._shape, bench)
        for markup, caution, group_price in rounds:
            prices = self._prices(price * markup, caution, group_price)
            improve(listed, self._candidates, self._unit_prices * (price * markup * _HOPE), search, prices)
        prices, add_none = self._prices(price), np.empty(0)
        while listed.size[0] > problem.max_rules:
            drop_weakest(listed, stakes, max(problem.max_rules, int(listed.size[0]) * 5 // 6))
            improve(listed, self._candidates, add_none, search, prices)
        improve(listed, self._candidates, add_none, search, prices)
        return self._draft(listed, prices)

    def rated(self, draft: Draft, price: float) -> Draft:
        """The same list, with its cost at another price."""
        return self._draft(RuleList.of(draft.rules, draft.default, self._problem), self._prices(price))

    def _draft(self, listed: RuleList, prices: Prices) -> Draft:
        rules = listed.rules()
        price = prices_of(rules.clauses, rules.starts, self._problem.grid, prices).sum()
        return Draft(rules, listed.default, listed.loss(self._stakes) + price, listed.labels[listed.deciders])

    def _prices(self, price: float, caution: float = 1.0, group_price: float = 0.0) -> Prices:
        doublings = np.log2(np.maximum(self._problem.grid.n_bins, 2) / 16)
        return Prices(
            conditions=price * (1 + _CHOICE_PRICE * doublings),
            blank_test=price * (1 - 3 * _CHOICE_PRICE),
            value=price * _VALUE_PRICE,
            rule=price * _RULE_PRICE,
            group=price * group_price + GAIN_TOLERANCE,
            caution=caution,
        )
