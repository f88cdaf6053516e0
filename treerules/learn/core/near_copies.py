"""Finding the rows of one customer or the like in a table that does not say whose they are.

Such rows repeat their owner's attributes. So rows that agree on one column with many values also agree on others,
which have nothing to do with it.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.data.columns import Column, LabelledTable
from treerules.data.convert import missing_mask
from treerules.data.suspects import FEWEST_ENTITIES, MOST_ROWS_EACH, SURELY_MANY, names_an_entity
from treerules.learn.core.arrays import Flags, Ints
from treerules.learn.core.copies import row_keys, scrambled
from treerules.model.schema import InputType

_TRIED_COLUMNS, _LONGEST_KEY = 3, 2
_SAMPLED_ROWS, _LEAST_SAMPLED = 2500, 0.02
_REPEATED_SHARE = 0.25  # of the rows
_LARGEST_SHARE = 0.05  # a value that fills more of the table is its usual case, such as 0
_FEWEST_PAIRS, _MOST_PAIRS = 200, 1500
_FIXED, _RELATED = 0.9, 0.1  # agreement beyond chance
_TELLING = 0.9  # a column on which unrelated rows agree more often than this shows nothing
_VARIED = 0.2  # and one on which they agree more often than this does little to tell them apart
_RARE_AGREEMENT = 1 / 16  # one attribute is enough if unrelated rows share it this seldom


class NearCopies(NamedTuple):
    names: list[str]  # of the columns that such rows agree on
    groups: Ints  # per row; negative where it has no near copy


class _Pairs(NamedTuple):
    """Rows next to each other in the order of a key: with the same key, and with the next one."""

    same: Ints  # (2, pairs)
    next: Ints

    def agreement(self, values: NDArray[Any]) -> tuple[float, float]:
        """Of rows with the same key, beyond chance; and by chance."""
        same, chance = (np.count_nonzero(values[one] == values[other]) / len(one) for one, other in self)
        return (same - chance) / max(1 - chance, 1e-9), chance

    def follows_key(self, values: NDArray[Any]) -> bool:
        """Whether numbers change smoothly along the key, as its logarithm would."""
        before, after = values[self.next].astype(float)
        near, far = np.abs(after - before), np.abs(np.roll(after, len(after) // 3) - before)
        return bool(np.count_nonzero(near < far) > 3 * np.count_nonzero(near > far))


def find_near_copies(table: LabelledTable) -> NearCopies | None:
    """None too if they do not share their class beyond chance, since they then bias nothing."""
    columns = sorted((own for own in table.columns if own.learnable), key=lambda own: own.input.name)
    table = replace(table, columns=tuple(columns), identifiers={})
    likely = sorted((_likelihood(own), at) for at, own in enumerate(columns) if _may_identify(own))
    keys = [key for rank, at in likely[-_TRIED_COLUMNS:] if rank and (key := _key_from(at, _sample(table, at)))]
    return min((_grouped_by([columns[at] for at in key]) for key in keys), key=_n_groups, default=None)


def _likelihood(column: Column) -> int:
    """0 if the column cannot tell customers apart; else the higher, the more of its values recur."""
    ascending, n_rows = np.sort(column.values), len(column.values)
    repeats = ascending[1:] == ascending[:-1]
    distinct = n_rows - int(np.count_nonzero(repeats))
    enough = distinct >= SURELY_MANY or (distinct >= FEWEST_ENTITIES and n_rows <= MOST_ROWS_EACH * distinct)
    if not enough or n_rows - distinct < max(_REPEATED_SHARE * n_rows, _FEWEST_PAIRS):
        return 0
    return 1 + int(np.count_nonzero(repeats[:-2] & repeats[1:-1] & ~repeats[2:]))


def _sample(table: LabelledTable, column: int) -> LabelledTable:
    """All rows of some of the column's values."""
    if len(table) < 2 * _SAMPLED_ROWS:
        return table
    keys = scrambled(table.columns[column].values)
    return table.take(np.flatnonzero(keys < np.uint64(2**64 * max(_SAMPLED_ROWS / len(table), _LEAST_SAMPLED))))


def _key_from(start: int, table: LabelledTable) -> list[int] | None:
    """Unrelated rows may share a rounded number, so the key adds the column that agrees best until others agree."""
    columns, first, key = table.columns, table.columns[start], [start]
    known = np.flatnonzero(~missing_mask(first))
    if _shared_class(np.unique(first.values[known], return_inverse=True)[1], table.labels[known]) <= _RELATED / 2:
        return None  # the usual case. The limit is low, since unrelated rows may still be among these
    order = known[np.unique(row_keys(table)[known], return_index=True)[1]]  # exact copies are found elsewhere
    order = order[first.values[order].argsort(kind="stable")]
    numbers = _numbered_runs(first.values[order])
    while True:
        usable = _is_rare(numbers)
        order, numbers = order[usable], _numbered_runs(numbers[usable])
        same = numbers[1:] == numbers[:-1]
        if same.sum() < max(_REPEATED_SHARE * len(table), _FEWEST_PAIRS) or (~same).sum() < FEWEST_ENTITIES:
            return None
        pairs = _Pairs(*(_pairs_at(np.flatnonzero(own), order) for own in (same, ~same)))
        related = [
            (agreement, at)
            for at, own in enumerate(columns)
            if at not in key
            and (agreement := pairs.agreement(own.values))[0] > _RELATED
            and agreement[1] < _TELLING
            and (_is_nominal(own) or not pairs.follows_key(own.values))
        ]
        fixed = [(chance, columns[at]) for (beyond, chance), at in related if beyond >= _FIXED]
        if any(not _may_identify(own) and len(np.unique(own.values)) > _FIXED * numbers[-1] for _, own in fixed):
            return None  # these are the towns, say, and rules are meant to name them
        if len(fixed) > 1 or any(chance <= _RARE_AGREEMENT for chance, _ in fixed):
            break
        loose = [(beyond, at) for (beyond, chance), at in related if beyond < _FIXED and chance <= _VARIED]
        if not loose or len(key) == _LONGEST_KEY:
            return None
        key.append(max(loose)[1])
        added = scrambled(columns[key[-1]].values[order])
        within = np.lexsort((added, numbers))
        order, numbers = order[within], _numbered_runs(numbers[within] + _numbered_runs(added[within]))
    return key if _shared_class(numbers, table.labels[order]) > _RELATED else None


def _shared_class(groups: Ints, labels: NDArray[np.int32]) -> float:
    """How much more often two rows of a group have one class than rows of neighbouring groups: 0 to 1, or less."""
    n_groups, n_classes = int(groups.max(initial=0)) + 1, int(labels.max(initial=0)) + 1
    rows = np.bincount(groups * n_classes + labels, minlength=n_groups * n_classes).reshape(n_groups, n_classes)
    sizes = rows.sum(axis=1).clip(1)
    shares, pairs = rows / sizes[:, None], (sizes - 1) * (sizes <= _LARGEST_SHARE * len(groups))
    same = (shares * (rows - 1)).sum(axis=1) @ (pairs > 0)
    chance = (shares * np.roll(shares, 1, axis=0)).sum(axis=1) @ pairs
    return float((same - chance) / max(pairs.sum() - chance, 1e-9))


def _grouped_by(key: list[Column]) -> NearCopies:
    groups = np.unique(sum(scrambled(own.values, own.input.name) for own in key), return_inverse=True)[1]
    usable = _is_rare(groups) & ~missing_mask(key[0])
    return NearCopies([own.input.name for own in key], np.where(usable, groups, -1))


def _n_groups(found: NearCopies) -> int:
    return int(found.groups.max() + np.count_nonzero(found.groups < 0))


def _is_rare(groups: Ints) -> Flags:
    rare: Flags = np.bincount(groups)[groups] <= _LARGEST_SHARE * len(groups)
    return rare


def _pairs_at(positions: Ints, order: Ints) -> Ints:
    positions = positions[:: 1 + len(positions) // _MOST_PAIRS]
    return np.stack([order[positions], order[positions + 1]])


def _numbered_runs(values: NDArray[Any]) -> Ints:
    return np.append(0, np.cumsum(values[1:] != values[:-1]))[: len(values)]


def _is_nominal(column: Column) -> bool:
    return column.input.type in (InputType.CATEGORY, InputType.BOOLEAN)


def _may_identify(column: Column) -> bool:
    return not _is_nominal(column) or names_an_entity(column.input.name)
