"""Telling copies of a row from rows that merely coincide."""

import math
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.data.columns import Column, LabelledTable
from treerules.learn.core.arrays import Flags, Floats

Keys = NDArray[np.uint64]

_BEYOND_CHANCE = 3  # times as many equal rows as chance explains
_USUAL_SHARE, _USUAL_ROWS = 0.05, 10  # a row that fills more of the table is its usual case, such as all zeros
_VARIED = 0.75  # two rows agree on a column at most this often, or it says little about chance
_ROWS_TO_SEE_EVENNESS = 50
_ISOLATED_SHARE = 0.25


def scrambled(values: NDArray[Any], salt: str = "") -> Keys:
    """SplitMix64 of each value. Keys add up to a key of several values, whatever their order."""
    if values.dtype.kind == "f":
        keys = np.where(np.isnan(values), np.nan, values.astype(np.float64) + 0.0).view(np.uint64)  # one NaN, one 0
    else:
        keys = values.astype(np.uint64)
    keys += np.uint64((zlib.crc32(salt.encode(errors="replace")) + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys ^= keys >> np.uint64(shift)
        keys *= np.uint64(factor)
    keys ^= keys >> np.uint64(31)
    return keys


def input_keys(table: LabelledTable) -> Keys:
    """Equal for rows that a learner cannot tell apart. The order of rows and columns changes no row's key."""
    return sum(_column_keys(_learnable(table)), np.zeros(len(table), np.uint64))


def row_keys(table: LabelledTable) -> Keys:
    """Equal for rows with the same inputs and target."""
    return input_keys(table) + _target_keys(table)


def find_copies(table: LabelledTable, least_share: float = 0.0) -> NDArray[np.intp] | None:
    """Per row, the position of the first row that it is a copy of, or else its own.

    None if copies are no more than `least_share` of the rows.
    """
    columns, least = _learnable(table), least_share * len(table)
    keys = _target_keys(table)
    for number, own in enumerate(_column_keys(columns), 1):
        keys += own
        # Most tables' rows all differ within a few columns, and then the rest need not be read.
        if number in (3, 8, 24, len(columns)) and _repeats(keys) <= least:
            return None
    if not columns:
        return None
    _, firsts, patterns, sizes = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    rare = sizes <= max(_USUAL_ROWS, _USUAL_SHARE * len(table))
    copied = rare & (sizes > 1)
    chances, agreements = _chances(columns, firsts[copied])
    copied[copied] = sizes[copied] - 1 > _BEYOND_CHANCE * len(table) * chances
    if (sizes[copied] - 1).sum() <= least:
        return None
    if not _evenly_repeated(sizes) and not _beyond_chance(columns, firsts, keys[firsts], sizes, rare, agreements):
        return None
    return np.where(copied[patterns], firsts[patterns], np.arange(len(table)))


def _target_keys(table: LabelledTable) -> Keys:
    return scrambled(table.labels if table.numbers is None else table.numbers)


def _learnable(table: LabelledTable) -> list[Column]:
    return [column for column in table.columns if column.learnable]


def _column_keys(columns: Iterable[Column]) -> Iterator[Keys]:
    return (scrambled(column.values, column.input.name) for column in columns)


def _repeats(keys: Keys) -> int:
    ranked = np.sort(keys)
    return int(np.count_nonzero(ranked[1:] == ranked[:-1]))


def _chances(columns: list[Column], rows: NDArray[np.intp]) -> tuple[Floats, list[float]]:
    """The chance of each of `rows` if the columns were independent; and per column, that two rows agree on it."""
    chances, agreements = np.ones(len(rows)), []
    for column in columns:
        values, sizes = np.unique(column.values, return_counts=True)
        shares = sizes / len(column.values)
        chances *= shares[values.searchsorted(column.values[rows])]
        agreements.append(float(shares @ shares))
    return chances, agreements


def _evenly_repeated(sizes: NDArray[np.intp]) -> bool:
    """By chance, at most a third of the distinct rows occur the same number of times, unless that is once."""
    return len(sizes) >= _ROWS_TO_SEE_EVENNESS and bool(np.bincount(sizes[sizes > 1]).max() > len(sizes) / 2)


def _beyond_chance(
    columns: list[Column],
    rows: NDArray[np.intp],
    keys: Keys,
    sizes: NDArray[np.intp],
    rare: Flags,
    agreements: list[float],
) -> bool:
    """Columns that go together make rows coincide, but then many more rows differ in just one column.

    Of the rows that agree on all other columns, chance lets a known share agree on the last one too.
    `rows` all differ, and each occurs `sizes` times. Each counts once, so that no common row outweighs the rest.
    """
    repeats = (sizes - 1) * rare
    if repeats.sum() <= _BEYOND_CHANCE * math.prod(agreements) * sizes[rare].sum() * rare.sum():
        return False
    # A usual case has its near misses like any row, but must not outweigh all the others.
    sizes = np.minimum(sizes, _BEYOND_CHANCE * sizes[rare].max())
    varied = [at for at, agreement in enumerate(agreements) if agreement <= _VARIED]
    explained, isolated = False, rare.copy()
    for at in varied or [int(np.argmin(agreements))]:
        rest = keys - scrambled(columns[at].values[rows], columns[at].input.name)
        alike = np.unique(rest, return_inverse=True)[1]
        near = np.bincount(alike, sizes)[alike] - sizes
        explained |= repeats.sum() * (1 - agreements[at]) < _BEYOND_CHANCE * near.sum() * agreements[at]
        isolated &= near == 0
        if explained and np.count_nonzero(repeats[isolated]) < _USUAL_ROWS:
            return False
    # Chance may explain the repeats where rows crowd, and yet not those of rows without any near miss.
    return not explained or bool(np.count_nonzero(repeats[isolated]) >= _ISOLATED_SHARE * isolated.sum())
