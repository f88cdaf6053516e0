"""What a rule list minimises: its loss on the rows, plus a price for its size.

The list search, `finish` and the pruning of written rules all judge a change by `row_saving`.
"""

from typing import Any, NamedTuple

import numpy as np

from treerules.learn.core.arrays import Floats, Ints, Rows
from treerules.learn.core.binning import Grid
from treerules.learn.core.clauses import AMONG, COLUMN, KIND, MISSING
from treerules.learn.core.problem import Problem
from treerules.learn.core.value_sets import written_form
from treerules.support.compiled import kernel, section, subkernel


class Loss(NamedTuple):
    """Giving a row the prediction p loses `weights[row] * table[targets[row], p]`.

    Another loss is another table, and needs no new kernel: a cost matrix has a line per class, while soft labels,
    or squared loss over a set of predicted values, have a line per row.
    """

    weights: Floats  # (rows,)
    targets: Rows  # (rows,): the row's line of the table
    table: Floats  # (lines, predictions)

    @classmethod
    def of(cls, problem: Problem) -> "Loss":
        """The misclassification cost."""
        return cls(problem.weights, problem.labels.astype(np.uint32), problem.costs)

    @classmethod
    def per_row(cls, weights: Floats, table: Floats) -> "Loss":
        return cls(weights, np.arange(len(weights), dtype=np.uint32), table)

    def total(self, predictions: Ints) -> float:
        return float((self.weights * self.table[self.targets, predictions]).sum())


class Prices(NamedTuple):
    """The loss that each part of a list must save to be worth reading."""

    conditions: Floats  # per column
    missing_test: float
    value: float  # each listed value after the first
    rule: float
    pooled_value: float = 0.0  # in place of `value`, on a column with so many values that some are pooled


@subkernel
def row_saving(loss: Loss, row: Any, old: Any, new: Any) -> Any:
    """The loss saved when a row's prediction changes from `old` to `new`. Outside kernels, it also takes arrays."""
    return loss.weights[row] * (loss.table[loss.targets[row], old] - loss.table[loss.targets[row], new])


@section
def value_price(has_rest: bool, prices: Prices) -> float:
    return prices.pooled_value if has_rest else prices.value


@subkernel
def clause_price(clause: Ints, grid: Grid, prices: Prices) -> float:
    column, kind = clause[COLUMN], clause[KIND]
    extra_values = max(written_form(clause, grid)[0] - 1, 0) if kind == AMONG else 0
    price = prices.conditions[column] + value_price(grid.has_rest[column], prices) * extra_values
    return prices.missing_test if kind >= MISSING else float(price)


@subkernel
def rule_price(clauses: Ints, first: int, end: int, grid: Grid, prices: Prices) -> float:
    price = prices.rule
    for position in range(first, end):
        price += clause_price(clauses[position], grid, prices)
    return price


@kernel
def rule_prices(clauses: Ints, starts: Ints, grid: Grid, prices: Prices) -> Floats:
    each = np.empty(len(starts) - 1)
    for rule in range(len(each)):
        each[rule] = rule_price(clauses, starts[rule], starts[rule + 1], grid, prices)
    return each
