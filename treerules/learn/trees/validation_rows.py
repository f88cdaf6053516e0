"""Validation rows: given by the user, or held out of the training rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from treerules.data.adapters import open_table
from treerules.data.columns import LabelledTable
from treerules.data.frames import read_inputs
from treerules.data.labels import read_labels
from treerules.data.weights import read_weights
from treerules.learn.core.arrays import Flags, Labels
from treerules.learn.core.folds import stratified_folds
from treerules.learn.core.problem import Problem, exact_bins, pose_problem, unit_mean
from treerules.learn.settings import Settings
from treerules.learn.trees.discretize import discretize
from treerules.learn.trees.presets import TreeSettings
from treerules.model.errors import DataError, TreeRulesError
from treerules.model.schema import Schema


def read_validation(
    table: LabelledTable, X_val: Any, y_val: Any, sample_weight_val: Any = None
) -> LabelledTable | None:
    """Any rows given, read through the inputs of `table`. Labels that it lacks become further classes."""
    if X_val is None and y_val is None and sample_weight_val is None:
        return None
    if X_val is None or y_val is None:
        raise TreeRulesError("Validation rows need both X_val and y_val.")
    source, inputs = open_table(X_val), tuple(column.input for column in table.columns)
    columns = read_inputs(source, inputs, Schema(inputs))
    (labels, classes), weights = read_labels(y_val, table.classes), read_weights(sample_weight_val, source.n_rows)
    if len(labels) != source.n_rows:
        raise DataError(f"X_val has {source.n_rows:,} rows, but y_val has {len(labels):,} labels.")
    usable = np.ones(len(labels), bool) if weights is None else weights > 0
    if not (labels[usable] < len(table.classes)).any():
        raise DataError("No validation row has a class of the training rows.")
    return LabelledTable(tuple(columns.values()), replace(table.target, outcomes=classes), labels, weights).take(usable)


def pose_tree_problem(
    table: LabelledTable, settings: Settings, tree: TreeSettings | None, validation: LabelledTable | None = None
) -> tuple[Problem, Problem | None]:
    """The training rows and the validation rows, binned together so that no threshold falls inside a bin of either."""
    both = table if validation is None else _joined(table, validation)
    if tree is None:
        problem = pose_problem(both, settings, exact_bins(table))
    elif tree.discretize:
        problem = discretize(pose_problem(both, settings), both, tree.discretize, tree.n_intervals, len(table))
    else:
        room = exact_bins(table)
        problem = pose_problem(both, settings, min(int(tree.max_bins or room), room))
    if validation is None:
        return problem, None
    if settings.min_support < 1:
        problem = replace(problem, min_support=max(1, int(np.ceil(round(settings.min_support * len(table), 6)))))
    return _parted(problem, np.arange(len(both)) >= len(table))


def held_out_rows(labels: Labels, fraction: float, seed: int = 0, limit: int = 1) -> list[Flags]:
    """Up to `limit` disjoint sets, each with this fraction of every class. Too few rows give none."""
    places = stratified_folds(labels.astype(np.int32), len(labels), seed)  # in a shuffled order, class by class
    phases = ((places + 1) * fraction + 1e-7) % 1
    sets = (phases // fraction == number for number in range(min(limit, int(1 / fraction + 1e-7))))
    return [held for held in sets if held.any() and not held.all()]


def hold_out(problem: Problem, fraction: float, seed: int = 0, limit: int = 1) -> list[tuple[Problem, Problem]]:
    ordered = problem.with_rows_in_order()
    return [_parted(ordered, held) for held in held_out_rows(ordered.labels, fraction, seed, limit)]


def _parted(problem: Problem, held: Flags) -> tuple[Problem, Problem]:
    return problem.with_rows(np.flatnonzero(~held)), problem.with_rows(np.flatnonzero(held))


def _joined(first: LabelledTable, second: LabelledTable) -> LabelledTable:
    second = second.take(second.labels < len(first.classes))  # every model gets the other rows wrong
    pairs = zip(first.columns, second.columns, strict=True)
    columns = tuple(replace(own, values=np.concatenate([own.values, other.values])) for own, other in pairs)
    weights = [np.ones(len(own)) if own.weights is None else unit_mean(own.weights) for own in (first, second)]
    return LabelledTable(columns, first.target, np.concatenate([first.labels, second.labels]), np.concatenate(weights))
