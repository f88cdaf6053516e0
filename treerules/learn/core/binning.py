"""Each column is sorted once and replaced by small integer codes, on which all learning runs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.data.columns import MISSING_TIME, Column
from treerules.data.convert import missing_mask
from treerules.learn.core.arrays import Codes, Flags, Floats, Ints
from treerules.model.schema import Input, InputType
from treerules.support.compiled import kernel, map_threads

# How the codes of a column relate: cut from a continuum, a declared order, or no order.
NUMERIC, ORDERED, NOMINAL = range(3)
# A value set is a bitmask, so the rarest values of a column with more than this many cannot be tested.
MAX_TESTED_CATEGORIES = 4096
_MAX_COUNTED_BINS = 4096
_CELLS_WORTH_THREADS = 200_000


class Grid(NamedTuple):
    """A binned table, as the kernels see it. The code of a missing value is its column's `n_bins`."""

    codes: Codes  # (columns, rows)
    n_bins: Ints
    scales: Ints  # NUMERIC, ORDERED or NOMINAL
    shares: Floats  # (columns, most nominal bins): the part of the known rows in each bin of a nominal column
    rare_as_missing: Flags  # rare categories share the missing code, so only `in` is exact
    has_rest: Flags  # the last bin stands for all values that have none of their own
    directions: Ints  # +1 or -1 where larger values may only favour, or only disfavour, class 1

    def take(self, rows: NDArray[Any]) -> "Grid":
        return self._replace(codes=self.codes.take(rows, axis=1))


@dataclass(frozen=True)
class Bins:
    """What the codes of one column stand for: per bin, its smallest and largest value as the `Column` holds them."""

    input: Input
    lows: NDArray[Any]
    highs: NDArray[Any]
    narrow: type[np.floating[Any]] | None = None
    rare_as_missing: bool = False
    shares: Floats | None = None
    has_rest: bool = False

    @property
    def scale(self) -> int:
        if self.input.type in (InputType.CATEGORY, InputType.BOOLEAN):
            return NOMINAL
        return ORDERED if self.input.type is InputType.ORDERED else NUMERIC


def bin_columns(columns: Sequence[Column], n_rows: int, max_bins: int, threads: int = 1) -> tuple[Grid, list[Bins]]:
    """Bin the learnable columns. One with at most `max_bins` distinct values gets a bin for each."""
    learnable = [column for column in columns if column.learnable]
    widest = max([min(max_bins, n_rows), *(len(column.input.categories) for column in learnable)])
    codes = np.empty((len(learnable), n_rows), np.uint16 if widest < 2**16 else np.uint32)
    bins = map_threads(
        lambda position: _bin_column(learnable[position], max_bins, codes[position]),
        range(len(learnable)),
        threads if codes.size > _CELLS_WORTH_THREADS else 1,
    )
    return grid_of(codes, bins), bins


def grid_of(codes: Codes, bins: Sequence[Bins]) -> Grid:
    nominal = {position: own.shares for position, own in enumerate(bins) if own.shares is not None}
    shares = np.zeros((len(bins), max(map(len, nominal.values()), default=0)))
    for position, own_shares in nominal.items():
        shares[position, : len(own_shares)] = own_shares
    return Grid(
        codes,
        np.array([len(own.highs) for own in bins], np.int64),
        np.array([own.scale for own in bins], np.int64),
        shares,
        np.array([own.rare_as_missing for own in bins], bool),
        np.array([own.has_rest for own in bins], bool),
        np.zeros(len(bins), np.int64),
    )


def _bin_column(column: Column, max_bins: int, codes: Codes) -> Bins:
    if column.input.type is InputType.NUMBER:
        return Bins(column.input, *_bin_numbers(column.values, max_bins, codes), column.narrow)
    if column.input.type in (InputType.DATE, InputType.DATETIME, InputType.TIME):
        # By rank, because float64 cannot tell all microseconds apart.
        times, ranks = np.unique(column.values, return_inverse=True)
        lows, highs = _bin_numbers(np.where(column.values == MISSING_TIME, np.nan, ranks), max_bins, codes)
        return Bins(column.input, times[lows.astype(int)], times[highs.astype(int)])
    bins = category_bins(column.input, category_counts(column))
    _assign_categories(column, bins, codes)
    return bins


def _bin_numbers(values: Floats, max_bins: int, codes: Codes) -> tuple[Floats, Floats]:
    scratch = np.sort(values)
    lows, highs = np.empty((2, min(max_bins, len(values))))
    n_bins = _find_bins(scratch, np.empty(0), lows, highs)
    if n_bins > _MAX_COUNTED_BINS:  # NaN sorts last, and so gets the code n_bins
        codes[np.argsort(values)] = highs[:n_bins].searchsorted(scratch)
    else:
        scratch[:] = values  # a copy is contiguous and writable whatever the caller's array was: one signature
        _assign_codes(scratch, highs[:n_bins], codes)
    return lows[:n_bins], highs[:n_bins]


def bin_ends(counts: Ints, max_bins: int) -> Ints:
    """For ascending distinct values with these numbers of rows: the position of the last value in each bin."""
    lows, highs = np.empty((2, min(max_bins, len(counts))))
    n_bins = _find_bins(np.arange(len(counts), dtype=np.float64), counts.cumsum(dtype=np.float64), lows, highs)
    return highs[:n_bins].astype(np.int64)


def assign_bins(column: Column, bins: Bins, codes: Codes) -> None:
    """Fill in `codes` for bins that were found on other rows."""
    if column.input.type is InputType.NUMBER and len(bins.highs) <= _MAX_COUNTED_BINS:
        _assign_codes(column.values.copy(), bins.highs, codes)
    elif bins.scale == NUMERIC:
        codes[:] = np.where(missing_mask(column), len(bins.highs), bins.highs.searchsorted(column.values))
    else:
        _assign_categories(column, bins, codes)


def category_counts(column: Column) -> Ints:
    size = _n_categories(column.input)
    return np.bincount(column.values.astype(np.intp) + 1, minlength=size + 1)[1 : size + 1]


def _n_categories(item: Input) -> int:
    return 2 if item.type is InputType.BOOLEAN else len(item.categories)


def category_bins(item: Input, frequencies: Ints) -> Bins:
    present = frequencies.nonzero()[0]
    too_many = len(present) > MAX_TESTED_CATEGORIES and item.type is InputType.CATEGORY
    if too_many:
        present = np.sort(np.argsort(-frequencies, kind="stable")[:MAX_TESTED_CATEGORIES])
    return Bins(item, present, present, None, too_many, frequencies[present] / max(frequencies.sum(), 1))


def _assign_categories(column: Column, bins: Bins, codes: Codes) -> None:
    code_of = np.full(_n_categories(column.input) + 2, len(bins.highs), codes.dtype)
    code_of[bins.highs + 1] = np.arange(len(bins.highs))
    code_of.take(np.add(column.values, 1, dtype=np.intp), out=codes, mode="clip")  # missing becomes 0


@kernel
def _find_bins(ascending: Floats, ranks: Floats, lows: Floats, highs: Floats) -> int:
    """Fill in the edges of at most `len(lows)` bins and return their number. NaN sorts last.

    `ranks` has the number of rows up to each value, or is empty if each stands for one row.
    """
    known = len(ascending)
    while known and np.isnan(ascending[known - 1]):
        known -= 1
    distinct = min(known, 1)
    for i in range(1, known):
        distinct += ascending[i] != ascending[i - 1]
    n_bins, seen, start = 0, 0, 0
    for i in range(known):
        if i + 1 < known and ascending[i + 1] == ascending[i]:
            continue
        seen += 1
        # Progress is half by distinct values and half by rows, with the ends stretched: a rule on the few largest
        # amounts needs narrow bins there.
        share = ranks[i] / ranks[known - 1] if len(ranks) else (i + 1) / known
        progress = ((math.sqrt(share) + 1 - math.sqrt(1 - share)) / 2 + seen / distinct) / 2
        if distinct <= len(lows) or i + 1 == known or progress * len(lows) >= n_bins + 1:
            lows[n_bins], highs[n_bins] = ascending[start], ascending[i]
            n_bins += 1
            start = i + 1
    return n_bins


@kernel
def _assign_codes(values: Floats, highs: Floats, codes: Codes) -> None:
    # Counting smaller edges, first every 16th and then 16 of them, has no branch to mispredict as bisection does.
    coarse = np.empty(len(highs) // 16)
    for block in range(len(coarse)):
        coarse[block] = highs[16 * block + 15]
    for i in range(len(values)):
        value, code = values[i], 0
        for block in range(len(coarse)):
            code += 16 * (coarse[block] < value)
        fine = highs[code : code + 16]
        for edge in range(len(fine)):
            code += fine[edge] < value
        codes[i] = len(highs) if np.isnan(value) else code
