"""Holding rows out by their contents, so that the parts of a large table agree without knowing each other's rows.

Rows with the same inputs hash alike, and so go to one side together. That is harmless where they are a tiny part of
the table. Common rows are counted instead, and their weight is divided as drawing them one by one would divide it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from treerules.learn.core.arrays import Floats, Ints
from treerules.learn.core.canonical import Hashes, input_hashes
from treerules.learn.core.problem import Problem

# Up to this many rows are shuffled in memory instead, which gives each class its exact share.
SHUFFLED_ROWS = 200_000
COMMON_ONE_IN = 100_000


@dataclass(frozen=True)
class Side:
    """The held-out rows, or else the others."""

    fraction: float
    seed: int
    common: Hashes  # ascending: the hash of the inputs, plus the class
    shares: Floats  # of each of those, the part that is held out
    held: bool

    def of(self, problem: Problem) -> Problem:
        keys = input_hashes(problem.grid, self.seed)
        shares = (keys / 2.0**64 < self.fraction).astype(np.float64)
        rows, places = _find(keys + problem.labels, self.common)
        shares[rows] = self.shares[places]
        shares = shares if self.held else 1 - shares
        rows = np.flatnonzero(shares)
        weights, row_weights = (own[rows] * shares[rows] for own in (problem.weights, problem.row_weights))
        grid, labels = problem.grid.take(rows), problem.labels[rows]
        return replace(problem, grid=grid, labels=labels, weights=weights, row_weights=row_weights)


def sides(total: Callable[[Callable[[Problem], Any]], Any], n_rows: int, fraction: float, seed: int) -> list[Side]:
    """The training side and the held-out side. `total` adds up a function's results over the parts of the table."""
    candidates = total(partial(_count_inputs, seed, COMMON_ONE_IN)).keys
    cells = total(partial(_count_classes, seed, candidates))
    places, labels = np.divmod(cells.keys.astype(np.int64), 2**16)
    kept = np.bincount(places, cells.counts)[places] > max(n_rows / COMMON_ONE_IN, 1)
    common, counts = candidates[places[kept]] + labels[kept].astype(np.uint64), cells.counts[kept]
    shares, order = np.random.default_rng(seed).binomial(counts, fraction) / counts, common.argsort()
    return [Side(fraction, seed, common[order], shares[order], held) for held in (False, True)]


@dataclass(frozen=True)
class _Tally:
    """With `room`, the summary of Misra and Gries: its counts are too low, but it keeps every common key."""

    keys: Hashes
    counts: Ints
    room: int | None

    @classmethod
    def of(cls, keys: Hashes, counts: Ints | None = None, room: int | None = None) -> "_Tally":
        keys, places = np.unique(keys, return_inverse=True)
        sums = np.bincount(places, counts).astype(np.int64)
        if room is not None and len(keys) > room:
            sums -= np.sort(sums)[-room - 1]
        return cls(keys[sums > 0], sums[sums > 0], room)

    def __add__(self, other: "_Tally") -> "_Tally":
        return self.of(np.append(self.keys, other.keys), np.append(self.counts, other.counts), self.room)


def _count_inputs(seed: int, room: int, problem: Problem) -> _Tally:
    return _Tally.of(input_hashes(problem.grid, seed), room=room)


def _count_classes(seed: int, candidates: Hashes, problem: Problem) -> _Tally:
    rows, places = _find(input_hashes(problem.grid, seed), candidates)
    return _Tally.of((places * 2**16 + problem.labels[rows]).astype(np.uint64))


def _find(keys: Hashes, ascending: Hashes) -> tuple[Ints, Ints]:
    """The positions of the keys that are among `ascending`, and their places there."""
    places = ascending.searchsorted(keys)
    rows = np.flatnonzero(places < len(ascending))
    rows = rows[ascending[places[rows]] == keys[rows]]
    return rows, places[rows]
