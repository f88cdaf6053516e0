"""An order for columns and rows that depends on their contents alone.

Ties go to the earlier column, and random draws pick rows by position. In this order, a shuffled table gives the
same result.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from treerules.learn.core.arrays import Codes, Floats, Ints, Labels
from treerules.learn.core.binning import Bins, Grid
from treerules.learn.core.copies import scrambled
from treerules.support.compiled import kernel, section

Hashes = NDArray[np.uint64]


def column_order(grid: Grid, bins: Sequence[Bins], labels: Labels) -> Ints:
    return order_by_hashes(bins, lambda keys: column_hashes(grid, labels, keys))


def order_by_hashes(bins: Sequence[Bins], hashes: Callable[[Hashes | None], Hashes]) -> Ints:
    """Columns with fewer bins come first. Names decide only between columns that hold the same."""
    keys = hashes(None)
    # Columns that are alike beside the class are compared beside the whole row.
    tie_breaks = hashes(keys) if len(np.unique(keys)) < len(keys) else keys
    names, sizes = np.array([own.input.name for own in bins]), np.array([len(own.highs) for own in bins])
    return np.lexsort((names, tie_breaks, keys, sizes))


def column_hashes(grid: Grid, labels: Labels, keys: Hashes | None) -> Hashes:
    """Beside the class or, given those `keys`, beside the whole row. The hashes of a table's parts add up."""
    tags = labels.astype(np.uint64) if keys is None else _row_hashes(grid.codes, keys, labels)
    return _column_hashes(grid.codes, tags)


def row_order(grid: Grid, labels: Labels, weights: Floats) -> Ints:
    """For a grid whose columns are in order. Rows that tie are interchangeable."""
    hashes = _row_hashes(grid.codes, _column_hashes(grid.codes, labels.astype(np.uint64)), labels)
    if (weights == weights[0]).all():
        return hashes.argsort()
    return np.lexsort((weights, hashes))  # not hashed, since another unit changes a weight's last digit


def input_hashes(grid: Grid, seed: int) -> Hashes:
    """For a grid whose columns are in order: per row, a random number that only its codes and the seed decide."""
    tags = np.random.default_rng(seed).integers(2**64, size=len(grid.codes), dtype=np.uint64)
    return scrambled(_row_hashes(grid.codes, tags, np.zeros(grid.codes.shape[1], np.uint16)))


@section
def _scrambled(value: np.uint64) -> np.uint64:
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@kernel
def _column_hashes(codes: Codes, row_tags: Hashes) -> Hashes:
    hashes = np.empty(len(codes), np.uint64)
    for column in range(len(codes)):
        total = np.uint64(0)
        for row in range(len(row_tags)):
            total += _scrambled((row_tags[row] << np.uint64(32)) + row_tags[row] + np.uint64(codes[column, row]))
        hashes[column] = total
    return hashes


@kernel
def _row_hashes(codes: Codes, column_tags: Hashes, labels: Labels) -> Hashes:
    hashes = np.empty(len(labels), np.uint64)
    for row in range(len(labels)):
        hashes[row] = labels[row]
    for column in range(len(codes)):
        tag = column_tags[column]
        for row in range(len(labels)):
            hashes[row] += _scrambled(tag + np.uint64(codes[column, row]))
    return hashes
