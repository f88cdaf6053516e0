"""Reading each piece of a frame through the same inputs, classes and bins."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from treerules.data.columns import LabelledTable
from treerules.data.frames import UnknownValues, read_inputs
from treerules.data.labels import read_labels
from treerules.data.lazy.labelled import LabelledFrame, Piece
from treerules.data.lazy.partitions import Result
from treerules.data.nested import find_roots
from treerules.learn.core.arrays import Floats
from treerules.learn.core.binning import Bins, Grid, assign_bins, grid_of
from treerules.learn.core.problem import Problem
from treerules.learn.trees.grow import GrownTree
from treerules.learn.trees.large_holdout import Side
from treerules.learn.trees.routing import Arrivals, Summed, route
from treerules.model.errors import DataError
from treerules.model.schema import Input, Schema, Target


def add_up(one: Any, other: Any) -> Any:
    """The sum of arrays or counts, also inside tuples. Lists are joined."""
    if isinstance(one, tuple):
        return tuple(map(add_up, one, other))
    return None if one is None else one + other


@dataclass(frozen=True)
class Reader:
    """Goes to the workers, so it holds no rows. `factors` multiply the weights of each class."""

    inputs: tuple[Input, ...]
    target: Target
    factors: Floats | None = None

    def table(self, piece: Piece, unknown: UnknownValues | None = None) -> LabelledTable:
        columns = read_inputs(piece.X, self.inputs, Schema(self.inputs), {} if unknown is None else unknown)
        labels, classes = read_labels(piece.y, self.target.outcomes)
        if len(classes) > len(self.target.outcomes):
            raise DataError(
                f"The label {classes[-1]!r} is new. The table must give the same rows each time it is read."
            )
        table = LabelledTable(tuple(columns.values()), self.target, labels, piece.weights)
        if self.factors is None:
            return table
        weights = self.factors[labels] * (1 if piece.weights is None else piece.weights)
        return replace(table, weights=weights) if weights.all() else replace(table, weights=weights).take(weights > 0)

    def sum(self, frame: LabelledFrame, function: Callable[[Piece], Result | None]) -> Result:
        """Reads the frame once, and of its inputs only those needed."""
        used = dict.fromkeys(find_roots([item.name for item in self.inputs], frame.input_names))
        total: Result = frame.sum_pieces(used, function, add_up)
        return total


def binned(table: LabelledTable, bins: Sequence[Bins]) -> Grid:
    widest, columns = max((len(own.highs) for own in bins), default=0), table.columns_by_name
    codes = np.empty((len(bins), len(table)), np.uint16 if widest < 2**16 else np.uint32)
    for own, own_codes in zip(bins, codes, strict=True):
        assign_bins(columns[own.input.name], own, own_codes)
    return grid_of(codes, bins)


def binned_problem(table: LabelledTable, bins: list[Bins]) -> Problem:
    """With the weights as they are, since only all pieces together have a mean of 1."""
    weights, n_classes = np.ones(len(table)) if table.weights is None else table.weights.clip(1e-12), len(table.classes)
    labels, costs = table.labels.astype(np.uint16), 1 - np.eye(n_classes)
    return Problem(binned(table, bins), bins, labels, weights, weights, costs, np.ones(n_classes))


@dataclass(frozen=True)
class BinnedFrame:
    """All rows of a frame, or one `side` of them."""

    frame: LabelledFrame
    reader: Reader
    bins: list[Bins]
    side: Side | None = None

    def sum(self, function: Callable[[Problem], Result]) -> Result:
        return self.reader.sum(self.frame, partial(_on_bins, function, self.reader, self.bins, self.side))

    def routed(self, tree: GrownTree) -> Summed:
        return lambda function: self.sum(partial(_on_arrivals, function, tree))


def _on_arrivals(function: Callable[[Problem, Arrivals], Result], tree: GrownTree, problem: Problem) -> Result:
    return function(problem, route(tree, problem))


def _on_bins(
    function: Callable[[Problem], Result], reader: Reader, bins: list[Bins], side: Side | None, piece: Piece
) -> Result | None:
    problem = binned_problem(reader.table(piece), bins)
    if side is not None:
        problem = side.of(problem)
    return function(problem) if len(problem) else None
