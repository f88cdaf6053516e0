"""Which rows a model learns from, and which it is tested on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.data.columns import LabelledTable
from treerules.data.roles import read_groups, read_times
from treerules.learn.core.checks import is_whole
from treerules.learn.core.copies import find_copies, input_keys, row_keys, scrambled
from treerules.learn.core.folds import FOLDS, fold_rows
from treerules.learn.core.groups import LARGEST_GROUP, guessed_ties, in_content_order, numbered
from treerules.learn.learner import Part, Rows
from treerules.model.errors import DataError, TreeRulesError
from treerules.model.phrases import plural, series
from treerules.selection.design import Design, TestRows

# Above this, one fold of five is enough: its standard error is at most 0.8 points.
MOST_CROSS_VALIDATED_ROWS = 20_000
_LATEST_SHARE = 0.2
_MOST_CASES_DRAWN = 10**9  # numpy's limit. Chance alone shares so many evenly.


@dataclass(frozen=True)
class Split:
    training: Part
    test: Part


@dataclass(frozen=True)
class Plan:
    """A way to validate; `method` names it for the user. No case is tested twice, but some may never be tested.

    Tested rows are those of `tested`. Rows in one of its `groups` are not independent of each other.
    """

    method: str
    splits: tuple[Split, ...]
    tested: LabelledTable
    groups: Rows | None = None
    apart: TestRows | None = None


def plan_validation(
    table: LabelledTable, design: Design | None = None, folds: int = FOLDS, *, every_fold: bool = False
) -> Plan:
    """Seeded, stratified folds unless `design` asks otherwise. Of a large table's, only the first is tested."""
    design = design or Design()
    if not is_whole(folds, 2):
        raise TreeRulesError(f"folds must be a whole number, 2 or more, not {folds!r}.")
    if design.test is not None:
        tested = design.test.labelled(table)
        split = Split(Part(np.arange(len(table))), Part(np.arange(len(tested))))
        return Plan(f"a test on {design.test.name}", (split,), tested, apart=design.test)
    order = _content_order(table)
    if design.time is not None:
        return _by_time(table, design, order)
    cases = table.counts if table.counts is not None else _weights_as_counts(table)
    if folds > (total := len(table) if cases is None else int(cases.sum())):
        raise TreeRulesError(f"{folds} folds need at least {folds} rows, but the table has {total}.")
    groups, ties = _tied_rows(table, design, counted=cases is not None)
    if groups is None and cases is not None:
        splits = _case_splits(cases, table.labels, order, folds)
        how = " of the counted cases" if table.counts is not None else " with the weights read as counts of cases"
    else:
        splits = _row_splits(table, groups, order, folds)
        how = f", keeping together {series(ties, 'and')}" if ties else ""
    independent = total if groups is None else int(groups.max()) + 1
    if every_fold or independent <= MOST_CROSS_VALIDATED_ROWS:
        return Plan(f"{folds}-fold cross-validation{how}", splits, table, groups)
    return Plan(f"a hold-out of 1 row in {folds}{how}", splits[:1], table, groups)


def _content_order(table: LabelledTable) -> Rows:
    """An order that follows from what the rows hold, so that their order in the file changes no fold."""
    keys = row_keys(table)
    for name, amounts in (("weight", table.weights), ("count", table.counts)):
        if amounts is not None:
            # Ranks, since weights are relative.
            keys += scrambled(np.unique(amounts, return_inverse=True)[1], name)
    return np.argsort(keys, kind="stable")


def _row_splits(table: LabelledTable, groups: Rows | None, order: Rows, folds: int) -> tuple[Split, ...]:
    if groups is not None:
        if (n_groups := int(groups.max()) + 1) < folds:
            raise DataError(f"{folds} folds need at least {folds} groups, but the rows form {n_groups}.")
        groups = in_content_order(groups, table)[order]
    return tuple(Split(*map(Part, rows)) for rows in fold_rows(table.labels[order], groups, order, folds))


def _case_splits(cases: NDArray[np.int64], labels: NDArray[Any], order: Rows, folds: int) -> tuple[Split, ...]:
    """Each class is shared evenly, but each row's cases by lot. Dealing those evenly too would make every fold a
    likeness of the rest, and flatter any model."""
    cases, labels, random = cases[order], labels[order], np.random.default_rng(0)
    dealt, start = np.zeros((folds, len(cases)), np.int64), 0
    for label in np.unique(labels):
        left = cases[rows := np.flatnonzero(labels == label)]
        if (total := int(left.sum())) >= _MOST_CASES_DRAWN:
            dealt[:, rows] = random.multinomial(left, np.full(folds, 1 / folds)).T
            continue
        for fold in range(folds):
            share = total // folds + ((fold - start) % folds < total % folds)
            dealt[fold, rows] = drawn = random.multivariate_hypergeometric(left, share)
            left = left - drawn
        start += total

    def part(own: NDArray[np.int64]) -> Part:
        return Part(order[own > 0], own[own > 0])

    return tuple(Split(part(cases - own), part(own)) for own in dealt if 0 < own.sum() < cases.sum())


def _is_summary(table: LabelledTable) -> bool:
    """Whether the table has a weighted row for each combination and class. Holding out one tilts the others."""
    if table.weights is None:
        return False
    _, combinations, sizes = np.unique(input_keys(table), return_inverse=True, return_counts=True)
    return bool((sizes[combinations] > 1).mean() >= 0.5) and len(np.unique(row_keys(table))) == len(table)


def _weights_as_counts(table: LabelledTable) -> NDArray[np.int64] | None:
    weights = table.weights
    if weights is None or (weights != np.floor(weights)).any() or weights.sum() > 2**53 or not _is_summary(table):
        return None
    return weights.astype(np.int64)


def _tied_rows(table: LabelledTable, design: Design, counted: bool) -> tuple[Rows | None, list[str]]:
    """The groups of rows that must share a fold, and what ties them."""
    ties: list[tuple[str, NDArray[Any] | None]] = []
    groups, reasons = None, []
    if design.group is not None:
        groups = numbered(read_groups(design.group.raw))
        reasons.append(f"rows of one {design.group.title('group')}")
    if not counted:
        ties.append(("copies of a row", find_copies(table)))
        ties.append(("rows with the same inputs", input_keys(table) if _is_summary(table) else None))
    if design.group is None:
        ties += [(own.reason, own.groups) for own in guessed_ties(table)]
    for reason, own in ties:
        if own is None:
            continue
        joined = numbered(own) if groups is None else _joined(groups, numbered(own))
        before = np.bincount(np.arange(len(table)) if groups is None else groups)
        sizes = np.bincount(joined)
        if len(sizes) < len(before) and sizes.max() <= max(LARGEST_GROUP * len(table), before.max()):
            groups = joined
            reasons.append(reason)
    return groups, reasons


def _joined(first: Rows, second: Rows) -> Rows:
    """Groups in which no group of either kind is parted."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = len(first) * 2
    links = coo_array((np.ones(len(first), bool), (first, second + len(first))), shape=(size, size))
    return numbered(connected_components(links, directed=False)[1][first])


def _by_time(table: LabelledTable, design: Design, order: Rows) -> Plan:
    """Rows of one moment stay on one side."""
    assert design.time is not None
    title, moments = design.time.title("time"), numbered(read_times(design.time))
    if not moments.any():
        raise DataError(f"All rows have the same {title}, so none come later than the others.")
    shares = np.bincount(moments, table.counts).cumsum()[:-1] / table.n_cases
    later = moments > np.abs(shares - (1 - _LATEST_SHARE)).argmin()
    tested, method, groups = later, f"learning on the past and testing on the latest rows by {title}", None
    if design.group is not None:
        groups, group = numbered(read_groups(design.group.raw)), design.group.title("group")
        tested = later & ~np.isin(groups, groups[~later])
        method += f" whose {group} is new"
        if not tested.any():
            raise DataError(f"None of the latest {plural(int(later.sum()), 'row')} has a new {group} to test on.")
    elif table.counts is None and (copies := find_copies(table)) is not None:
        groups = numbered(copies)
    return Plan(method, (Split(Part(order[~later[order]]), Part(order[tested[order]])),), table, groups)
