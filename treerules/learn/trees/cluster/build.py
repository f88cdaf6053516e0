"""A tree from all rows of a frame, grown and pruned by the steps that a table in memory takes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from treerules.analysis.drift.profile import Profile, count_gaps
from treerules.data.columns import LabelledTable
from treerules.data.lazy.labelled import LabelledFrame, Piece
from treerules.engine.tree import TreeEngine
from treerules.learn.core.arrays import Floats
from treerules.learn.core.binning import ORDERED, Grid
from treerules.learn.core.problem import Problem, class_factors_of, pose_problem, unit_mean, weigh_classes
from treerules.learn.settings import Settings
from treerules.learn.trees import large_holdout
from treerules.learn.trees.build import build_tree
from treerules.learn.trees.cluster.levels import LevelGrower
from treerules.learn.trees.cluster.piece_reader import BinnedFrame, Reader, binned, binned_problem
from treerules.learn.trees.cluster.survey import bin_frame, class_table
from treerules.learn.trees.freeze import freeze_uncounted, leaf_tallies, with_tallies
from treerules.learn.trees.grow import GrownTree
from treerules.learn.trees.presets import TreeSettings
from treerules.learn.trees.prune.cost_complexity import PruningPath
from treerules.learn.trees.routing import Summed, compacted
from treerules.learn.trees.rows import InMemory, TreeRows
from treerules.learn.trees.split import Growth
from treerules.model.schema import InputType
from treerules.model.tree import Tree

# Types are guessed from this many rows, and a frame with no more is learned from in memory.
SAMPLE_ROWS = 200_000


@dataclass
class InFrame:
    """The `TreeRows` of a frame. Their weights have a mean of 1."""

    rows: BinnedFrame
    grid: Grid  # of a sample
    weight: float
    threads = 1

    def __len__(self) -> int:
        return round(self.weight)

    def grow(self, growth: Growth, threads: int) -> GrownTree:
        return LevelGrower(self.rows, self.grid, growth).grow()

    def routed(self, tree: GrownTree) -> Summed:
        return self.rows.routed(tree)

    def hold_out(self, fraction: float, seed: int, limit: int = 1) -> Sequence[tuple[TreeRows, TreeRows]]:
        if len(self) <= large_holdout.SHUFFLED_ROWS:
            return InMemory(self._fetched()).hold_out(fraction, seed, limit)
        sides = large_holdout.sides(self.rows.sum, len(self), fraction, seed)
        weights = self.rows.sum(partial(_side_weights, sides))
        training, held = (
            InFrame(replace(self.rows, side=side), self.grid, weight)
            for side, weight in zip(sides, weights, strict=True)
        )
        return [(training, held)] if all(weights) else []

    def _fetched(self) -> Problem:
        parts = self.rows.sum(_listed)
        grid = self.grid._replace(codes=np.hstack([part.grid.codes for part in parts]))
        labels, weights = np.hstack([part.labels for part in parts]), np.hstack([part.weights for part in parts])
        return replace(parts[0], grid=grid, bins=self.rows.bins, labels=labels, weights=weights, row_weights=weights)


def learn_frame_tree(
    frame: LabelledFrame,
    sample: LabelledTable,
    tree: TreeSettings,
    settings: Settings,
    validation: LabelledTable | None,
) -> tuple[Tree, PruningPath | None, LabelledTable, Profile]:
    """As `learn_tree`, with the inputs and classes of `sample`. Also returns the frame's `class_table` and blanks."""
    classes = class_table(sample, frame)
    factors = class_factors_of(replace(classes, weights=classes.amounts), settings)
    validation = validation and weigh_classes(validation, settings)
    whole, held = _pose(frame, sample, classes, factors, tree, validation)
    grown, path = build_tree(whole, tree, held)
    model = freeze_uncounted(compacted(grown), whole.rows.bins, sample)[0]
    engine = TreeEngine(model)
    reader = Reader(engine.inputs, sample.target)
    cases, weights, gaps = reader.sum(frame, partial(_tallies, reader, engine))
    return with_tallies(model, cases, None if classes.weights is None else weights), path, classes, gaps


def grow_for_rules(
    frame: LabelledFrame,
    sample: LabelledTable,
    tree: TreeSettings,
    settings: Settings,
    validation: LabelledTable | None,
) -> tuple[GrownTree, Problem, Problem | None]:
    """The tree of all rows; and the sample and the validation rows on its bins, to make rules from its paths."""
    posed, classes = pose_problem(sample, settings), class_table(sample, frame)
    whole, held = _pose(frame, sample, classes, posed.class_factors, tree, validation)
    by_name = {own.input.name: way for own, way in zip(posed.bins, posed.grid.directions, strict=True)}
    grid = whole.grid._replace(directions=np.array([by_name[own.input.name] for own in whole.rows.bins], np.int64))
    problem = replace(posed, grid=grid, bins=whole.rows.bins)
    if held is not None:
        weights = unit_mean(held.weights * posed.class_factors[held.labels])
        held_grid = grid._replace(codes=held.grid.codes)
        held = replace(problem, grid=held_grid, labels=held.labels, weights=weights, row_weights=held.weights)
    return build_tree(replace(whole, grid=grid), tree, held)[0], problem, held


def _pose(
    frame: LabelledFrame,
    sample: LabelledTable,
    classes: LabelledTable,
    factors: Floats,
    tree: TreeSettings,
    validation: LabelledTable | None,
) -> tuple[InFrame, Problem | None]:
    """The frame, the sample and the validation rows, all on the same bins."""
    assert classes.counts is not None
    n_rows = float(classes.counts[factors > 0].sum())
    if validation is not None:
        validation = validation.take(validation.labels < len(sample.classes))
        weights = None if validation.weights is None else unit_mean(validation.weights)
        validation = replace(validation, target=sample.target, weights=weights)
    rows = bin_frame(frame, sample, factors * (n_rows / (classes.amounts @ factors)), tree, validation)
    grid = binned(sample, rows.bins)
    if tree.discretize:
        grid.scales[[own.input.type is InputType.NUMBER for own in rows.bins]] = ORDERED
    return InFrame(rows, grid, n_rows), None if validation is None else binned_problem(validation, rows.bins)


def _side_weights(sides: list[large_holdout.Side], problem: Problem) -> tuple[float, ...]:
    return tuple(float(side.of(problem).weights.sum()) for side in sides)


def _listed(problem: Problem) -> list[Problem]:
    return [replace(problem, bins=[])]  # the driver has the bins


def _tallies(reader: Reader, engine: TreeEngine, piece: Piece) -> tuple[Any, Any, Profile]:
    table = reader.table(piece)
    return *leaf_tallies(engine, table), count_gaps(engine.inputs, table.columns_by_name, len(table), None)
