"""Which rows a model learns from, and which it is tested on."""

from typing import NamedTuple

import numpy as np

from treerules.data.columns import LabelledTable
from treerules.learn.core.checks import is_whole
from treerules.learn.core.folds import FOLDS, stratified_folds
from treerules.learn.learner import Rows
from treerules.model.errors import TreeRulesError

# Above this, one fold of five is enough: its standard error is at most 0.8 points.
MOST_CROSS_VALIDATED_ROWS = 20_000


class Split(NamedTuple):
    """Positions in one table."""

    training: Rows
    test: Rows


class Plan(NamedTuple):
    """A way to validate; `method` names it for the user. No row is tested twice, but some may never be tested."""

    method: str
    splits: tuple[Split, ...]


def k_fold(table: LabelledTable, folds: int = FOLDS) -> Plan:
    """Seeded, stratified folds, each of which is tested once."""
    if not is_whole(folds, 2):
        raise TreeRulesError(f"folds must be a whole number, 2 or more, not {folds!r}.")
    if folds > len(table):
        raise TreeRulesError(f"{folds} folds need at least {folds} rows, but the table has {len(table)}.")
    fold = stratified_folds(table.labels, folds)
    splits = (Split(np.flatnonzero(fold != number), np.flatnonzero(fold == number)) for number in range(folds))
    return Plan(f"{folds}-fold cross-validation", tuple(splits))


def k_fold_or_hold_out(table: LabelledTable, folds: int = FOLDS) -> Plan:
    """All folds of a small table, and only the first of a large one."""
    plan = k_fold(table, folds)
    if len(table) <= MOST_CROSS_VALIDATED_ROWS:
        return plan
    return Plan(f"a hold-out of 1 row in {folds}", plan.splits[:1])
