"""Conditions and derived numbers on whole columns, for analyses and learners that need more than the first match."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.data.columns import Column
from treerules.engine.layout import Layout
from treerules.engine.scorecard import score_terms
from treerules.engine.table.calculations import Calculation
from treerules.engine.table.conditions import Columns, Mask, condition_mask, ready_to_compare
from treerules.model.expressions import Computed, Derived, Expression
from treerules.model.rules import RuleModel
from treerules.model.tolerance import Tolerance

__all__ = ["Mask", "calculate_column", "calculate_lets", "condition_mask", "first_two", "with_lets"]


def first_two(masks: Iterable[Mask], n_rows: int, default: int) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """From each rule's mask: per row, the position of its decider, and of the one that would decide without it."""
    first, second = np.full((2, n_rows), default, np.int32)
    wants_second = np.ones(n_rows, np.bool_)
    for position, mask in enumerate(masks):
        # A row passes here at most twice, so the indexing below costs little however many rules match it.
        rows = np.flatnonzero(mask & wants_second)
        undecided = first[rows] == default
        first[rows[undecided]] = position
        decided = rows[~undecided]
        second[decided] = position
        wants_second[decided] = False
    return first, second


def with_lets(model: RuleModel, columns: Columns, n_rows: int) -> dict[str, Column]:
    """The columns, one more for each `let` and score that the rules use, and others that `condition_mask` needs."""
    calculation = Calculation(model.tolerance, {**columns, **ready_to_compare(model.name_comparisons, columns)}, n_rows)
    layout = Layout(model) if model.used_scores else None
    calculation.derive(model.used_lets, {s.name: score_terms(layout, s) for s in model.used_scores} if layout else {})
    return calculation.columns


def calculate_lets(lets: Iterable[Derived], columns: Columns, n_rows: int) -> dict[str, Column]:
    """The same for these `lets`, which may refer to columns and to earlier `let`s."""
    lets = list(lets)
    calculation = Calculation(Tolerance(lets), columns, n_rows)
    calculation.derive(lets, {})
    return calculation.columns


def calculate_column(model: RuleModel, expression: Expression, columns: Columns, n_rows: int) -> NDArray[Any]:
    """A computed outcome or output as callers get it, with NaN where it is missing. `columns` are from `with_lets`."""
    return np.broadcast_to(Calculation(model.tolerance, columns, n_rows).given(Computed(expression), ""), n_rows)
