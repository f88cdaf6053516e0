"""The learner's refinement, put to rules that people wrote.

A written condition need not be a conjunction of clauses on bins. So the learner is shown only what it would save on
each row if the condition held there, and finds the clauses that keep the most of that.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from treerules.data.columns import Column
from treerules.learn.compact.refine import refine
from treerules.learn.compact.schedule import ListBuilder
from treerules.learn.compact.soft_labels import with_hard_labels
from treerules.learn.compact.tuning import DEFAULT_TUNING
from treerules.learn.compact.workspace import Search
from treerules.learn.core.arrays import Floats, Ints, Labels, pack, unpack
from treerules.learn.core.binning import bin_columns
from treerules.learn.core.clauses import ABOVE, AT_MOST, CUT, KIND, BinRules, clause_width
from treerules.learn.core.coverage import clause_covers
from treerules.learn.core.objective import Loss, Prices
from treerules.learn.core.problem import Problem
from treerules.learn.core.rule_list import RuleList, free_slot
from treerules.learn.rules.unbinning import lower_bound, threshold
from treerules.model.conditions import Comparator
from treerules.model.schema import Value
from treerules.support.compiled import kernel

LONGEST_RULE = 8
_EXACT_BINS = 2048
_ROUNDING_LOSS = 0.03  # the share of a threshold's gain that a rounder number may give up
_SAVED_IF_COVERED = np.array([[1.0, 0.0]])


@kernel
def _refine(rules: RuleList, search: Search) -> None:
    refine(rules, 0, search)


class Refiner:
    """Rows are positions in `problem`. A condition must save `price`."""

    def __init__(self, problem: Problem, price: float, longest: int = LONGEST_RULE) -> None:
        self.problem, width = problem, clause_width(problem.grid)
        self.no_clauses = np.zeros((0, width), np.int64)
        self._rules = RuleList.empty(0, len(problem), 2, (2, longest, width))
        self._rules.labels[free_slot(self._rules)] = 1
        training, none = with_hard_labels(problem), np.zeros(0, np.int64)
        if price:
            builder = ListBuilder(training, BinRules.from_lengths(self.no_clauses, none, none), DEFAULT_TUNING)
        prices = builder.prices(price) if price else Prices(np.zeros(len(problem.bins)), np.inf, 0.0, 0.0)
        self._search = Search.allocate(training, self._rules, prices, DEFAULT_TUNING)
        self._targets = np.zeros(len(problem), np.uint32)

    def refined(self, start: Ints, savings: Floats, sign: int, max_edits: int, harm_weight: float = 1.0) -> Ints:
        """The clauses after that many edits at most. `sign` is that of the outcome in the monotone directions."""
        rules, slot, grid = self._rules, free_slot(self._rules), self.problem.grid
        start = start[: rules.clauses.shape[1]]
        rules.clauses[slot, : len(start)], rules.lengths[slot] = start, len(start)
        rules.predicted[1] = pack(savings == 0)
        search = self._search._replace(
            grid=grid._replace(directions=grid.directions * sign),
            loss=Loss(savings, self._targets, _SAVED_IF_COVERED),
            max_edits=max_edits,
            harm_weight=harm_weight,
        )
        _refine(rules, search)
        return np.array(rules.clauses[slot, : rules.lengths[slot]])

    def rows_of(self, clauses: Ints) -> Ints:
        covers = clause_covers(clauses, self.problem.index)
        return np.flatnonzero(unpack(np.bitwise_and.reduce(covers), len(self.problem)))


def posed(
    columns: Sequence[Column], labels: Labels, n_classes: int, directions: Mapping[str, int], max_bins: int
) -> Problem:
    """A problem without weights or costs."""
    grid, bins = bin_columns(columns, len(labels), max_bins)
    grid = grid._replace(directions=np.array([directions.get(own.input.name, 0) for own in bins], np.int64))
    ones = np.ones(len(labels))
    return Problem(
        grid, bins, labels, ones, ones, 1 - np.eye(n_classes), np.ones(n_classes), max_conditions=LONGEST_RULE
    )


def best_threshold(column: Column, savings: Floats, op: Comparator, passing: float) -> Value | None:
    """The value for `column op value` that keeps the most of the rows' savings, if that is more than `passing`."""
    kind = ABOVE if op[0] == ">" else AT_MOST
    directions = {column.input.name: 1 if kind == ABOVE else -1}
    problem = posed([replace(column, learnable=True)], np.zeros(len(savings), np.uint16), 2, directions, _EXACT_BINS)
    refiner = Refiner(problem, 0.0, longest=1)
    clauses = refiner.refined(refiner.no_clauses, savings, 1, max_edits=1)
    if not len(clauses) or clauses[0, KIND] != kind:
        return None
    kept = savings[refiner.rows_of(clauses)].sum()
    if kept <= passing + 1e-9:
        return None
    value = (threshold if op in ("<=", ">") else lower_bound)(problem.bins[0], int(clauses[0, CUT]))
    return _rounded(value, column.values, savings, op, kept - passing) if isinstance(value, float) else value


def _rounded(value: float, values: Floats, savings: Floats, op: Comparator, gain: float) -> float:
    """With the fewest digits that lose little of the gain, and no more than chance explains."""
    below = np.less_equal if op in ("<=", ">") else np.less
    was_below = below(values, value)
    for digits in range(1, 7):
        if (rounder := float(f"{value:.{digits}g}")) == value:
            break
        moved = savings[below(values, rounder) != was_below]
        lost = moved.sum() * (1 if (rounder > value) == (op[0] == ">") else -1)
        if not len(moved) or lost < min(math.sqrt(moved @ moved), _ROUNDING_LOSS * gain):
            return rounder
    return value
