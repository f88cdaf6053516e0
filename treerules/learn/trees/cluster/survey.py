"""The first passes over a frame: its class weights and bins, as a table in memory would give them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from treerules.data.columns import Column, LabelledTable
from treerules.data.convert import TIME_TYPES
from treerules.data.lazy.labelled import LabelledFrame, Piece
from treerules.learn.core.arrays import Floats, Ints
from treerules.learn.core.binning import Bins, bin_ends, category_bins, category_counts
from treerules.learn.core.canonical import Hashes, column_hashes, order_by_hashes
from treerules.learn.core.problem import MAX_BINS, Problem, exact_bins
from treerules.learn.trees.cluster.distinct import Distinct
from treerules.learn.trees.cluster.piece_reader import BinnedFrame, Reader, add_up, binned_problem
from treerules.learn.trees.discretize import counted_frequency_cuts, equal_width_cuts, interval_bins
from treerules.learn.trees.presets import TreeSettings
from treerules.model.schema import InputType


def class_table(table: LabelledTable, frame: LabelledFrame) -> LabelledTable:
    """A row per class, with the number of the frame's rows as its count, and their mean weight if they have any."""
    reader = Reader((), table.target)
    counts, totals = reader.sum(frame, partial(_class_totals, reader))
    weights = None if (counts == totals).all() else totals / counts
    return LabelledTable((), table.target, np.arange(len(counts), dtype=np.int32), weights, counts=counts)


def _class_totals(reader: Reader, piece: Piece) -> tuple[Ints, Any]:
    table = reader.table(piece)
    size = len(table.classes)
    return np.bincount(table.labels, minlength=size), np.bincount(table.labels, table.weights, size)


def bin_frame(
    frame: LabelledFrame, table: LabelledTable, factors: Floats, tree: TreeSettings, validation: LabelledTable | None
) -> BinnedFrame:
    """`table` gives the inputs. As in memory, the `validation` rows are binned together with the others."""
    columns = [column for column in table.columns if column.learnable]
    reader = Reader(tuple(column.input for column in columns), table.target, factors)
    counted = both = reader.sum(frame, partial(_count_piece, reader))
    if validation is not None:
        both = add_up(counted, _count(reader, validation))
    max_bins = MAX_BINS if tree.discretize else min(int(tree.max_bins or MAX_BINS), exact_bins(table))
    bins = [_bins(column, own, max_bins) for column, own in zip(columns, both, strict=True)]

    def hashes(keys: Hashes | None) -> Hashes:
        function: Callable[[Problem], Hashes] = partial(_hashes, keys)
        total = BinnedFrame(frame, reader, bins).sum(function)
        return total if validation is None else total + function(binned_problem(validation, bins))

    order = order_by_hashes(bins, hashes)
    for position, column in enumerate(columns):
        if tree.discretize and column.input.type is InputType.NUMBER:
            bins[position] = _intervals(column, counted[position], tree)
    return BinnedFrame(frame, reader, [bins[position] for position in order])


def _count_piece(reader: Reader, piece: Piece) -> tuple[Any, ...]:
    return _count(reader, reader.table(piece))


def _count(reader: Reader, table: LabelledTable) -> tuple[Any, ...]:
    columns, continuous = table.columns_by_name, (InputType.NUMBER, *TIME_TYPES)
    return tuple(
        (Distinct.of if own.type in continuous else category_counts)(columns[own.name]) for own in reader.inputs
    )


def _bins(column: Column, counted: Distinct | Ints, max_bins: int) -> Bins:
    if not isinstance(counted, Distinct):
        return category_bins(column.input, counted)
    ends = bin_ends(counted.counts, max_bins)
    return Bins(column.input, counted.lows[np.append(0, ends + 1)[:-1]], counted.highs[ends], column.narrow)


def _intervals(column: Column, counted: Distinct, tree: TreeSettings) -> Bins:
    if tree.discretize == "equal_width":
        cuts = equal_width_cuts(np.append(counted.lows, counted.highs), tree.n_intervals, column.narrow)
    else:
        finite = np.isfinite(counted.highs)
        cuts = counted_frequency_cuts(counted.highs[finite], counted.counts[finite], tree.n_intervals, column.narrow)
    return interval_bins(column.input, np.array(cuts))


def _hashes(keys: Hashes | None, problem: Problem) -> Hashes:
    return column_hashes(problem.grid, problem.labels, keys)
