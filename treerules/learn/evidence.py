"""The rows that a search should see: one for each independent case. Every learner takes a row as evidence."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.analysis.evaluate.metrics import sum_by_pair
from treerules.data.columns import LabelledTable
from treerules.learn.core.copies import find_copies
from treerules.model.counts import Counts

MOST_EXPANDED_CASES = 1_000_000
_MOST_EXPANDED_CELLS = 50_000_000
_COPIES_THAT_MISLEAD = 0.1  # as a share of the rows


def expanded(table: LabelledTable) -> LabelledTable:
    """A row for each counted case. Beyond the limits, rows repeat in proportion and weights make up the rest."""
    if table.counts is None:
        return table
    room = min(MOST_EXPANDED_CASES, _MOST_EXPANDED_CELLS // max(len(table.columns), 1))
    repeats, weights = table.counts, table.weights
    if table.n_cases > room:
        repeats = np.ceil(table.counts * (room / table.n_cases)).astype(np.int64)
        weights = table.counts / repeats * (1 if weights is None else weights)
    return replace(table, counts=None, weights=weights).take(np.repeat(np.arange(len(table)), repeats))


def without_copies(table: LabelledTable) -> LabelledTable:
    """Copies of a row as one row with their joint weight, or else they would confirm each other's noise."""
    firsts = find_copies(table, _COPIES_THAT_MISLEAD)
    if firsts is None:
        return table
    weights = np.bincount(firsts, table.weights, len(table)).astype(np.float64)
    if table.groups is not None:  # the same group, whichever copy comes first
        groups = table.groups.copy()
        np.minimum.at(groups, firsts, table.groups)
        table = replace(table, groups=groups)
    merged = replace(table, weights=weights).take(weights > 0)
    return replace(merged, weights=None) if np.ptp(weights[weights > 0]) == 0 else merged


def tallies(
    deciders: NDArray[Any], n_deciders: int, table: LabelledTable
) -> tuple[NDArray[np.int64], NDArray[np.float64] | None]:
    """Per decider and class: the cases, and their weight if the rows have weights."""
    shape = n_deciders, len(table.classes)
    cases = sum_by_pair(deciders, table.labels, shape, table.counts)
    return cases, None if table.weights is None else sum_by_pair(deciders, table.labels, shape, table.amounts)


def counts_by_decider(deciders: NDArray[Any], n_deciders: int, table: LabelledTable) -> list[Counts]:
    cases, weights = tallies(deciders, n_deciders, table)
    weighed = [None] * n_deciders if weights is None else weights.tolist()
    return [Counts.of(table.classes, *own) for own in zip(cases.tolist(), weighed, strict=True)]
