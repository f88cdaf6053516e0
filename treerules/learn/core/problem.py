"""A table and its settings, in the form that every learning step takes."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from treerules.data.columns import LabelledTable
from treerules.learn.core.arrays import Floats, Ints, Labels
from treerules.learn.core.binning import NOMINAL, Bins, Grid, bin_columns
from treerules.learn.core.canonical import column_order, row_order
from treerules.learn.core.coverage import RowIndex, Weighing, index_rows
from treerules.learn.core.groups import Groups, design_effects
from treerules.learn.settings import DIRECTIONS, Settings
from treerules.model.costs import class_position, cost_matrix
from treerules.model.errors import TreeRulesError, did_you_mean
from treerules.support.compiled import thread_count

MAX_BINS = 256
UNLIMITED = 2**31
_MAX_HISTOGRAM_CELLS = 2**24  # one per bin and class


@dataclass(frozen=True)
class Problem:
    """Predicting p for a row of class a loses `weights[row] * costs[a, p]`.

    `weights` has a mean of 1. It holds sample weights, class weights, and each class's mean cost
    of error, so that steps which know only weights follow the costs too. `row_weights` holds the first alone, and
    `class_factors` the other two. `groups` are given only where they matter, and then with their `group_effects`.
    """

    grid: Grid
    bins: list[Bins]
    labels: Labels
    weights: Floats
    row_weights: Floats
    costs: Floats
    class_factors: Floats
    confidence: float = 0.25
    max_rules: int = UNLIMITED
    max_conditions: int = UNLIMITED
    min_support: int = 1
    default_class: int | None = None
    threads: int = 1
    groups: Groups | None = None
    group_effects: Floats | None = None

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def n_classes(self) -> int:
        return len(self.costs)

    @property
    def design_effects(self) -> Floats:
        """Per column, how many rows are worth one independent row."""
        return np.ones(len(self.bins)) if self.group_effects is None else self.group_effects

    @cached_property
    def class_weights(self) -> Floats:
        return np.bincount(self.labels, self.weights, self.n_classes).astype(float)

    @cached_property
    def without_costs(self) -> "Problem":
        """What is estimated from this is the same at any costs and class weights."""
        if np.ptp(self.class_factors) == 0:
            return self
        return replace(
            self, weights=self.row_weights, costs=1 - np.eye(self.n_classes), class_factors=np.ones(self.n_classes)
        )

    @cached_property
    def stakes(self) -> Floats:
        """Per class, what turns a row's weight in `without_costs` into its weight here."""
        return self.class_factors * float(self.weights.sum() / (self.without_costs.class_weights @ self.class_factors))

    @cached_property
    def index(self) -> RowIndex:
        return index_rows(self.grid)

    @cached_property
    def weighing(self) -> Weighing:
        return Weighing.of(self.labels, self.n_classes, self.weights)

    def prepare(self) -> None:
        """Build the bitsets now, so that threads do not each build their own."""
        _ = self.index, self.weighing

    def with_columns(self, columns: Ints) -> "Problem":
        bins = [self.bins[column] for column in columns]
        effects = None if self.group_effects is None else self.group_effects[columns]
        return replace(self, grid=Grid._make(array[columns] for array in self.grid), bins=bins, group_effects=effects)

    def with_columns_in_order(self) -> "Problem":
        """The columns in an order that does not depend on how they came, since ties go to the earlier one."""
        return self.with_columns(column_order(self.grid, self.bins, self.labels))

    def with_rows_in_order(self) -> "Problem":
        """The same for the rows, for steps that draw rows at random."""
        return self.with_rows(row_order(self.grid, self.labels, self.row_weights))

    def with_rows(self, rows: Ints, factors: Floats | float = 1.0) -> "Problem":
        """These rows, with their weights multiplied by `factors`."""
        weights, row_weights = (unit_mean(own[rows] * factors) for own in (self.weights, self.row_weights))
        part = replace(
            self, grid=self.grid.take(rows), labels=self.labels[rows], weights=weights, row_weights=row_weights
        )
        if self.groups is None:
            return part
        effects = 1 + (self.design_effects - 1) * (len(rows) / len(self))  # a sample has fewer rows of each group
        return replace(part, groups=self.groups[rows], group_effects=effects)

    def sampled(self, size: int) -> "Problem":
        """About `size` rows that stand for all: a rare class keeps more than its share, at a lower weight."""
        if len(self) <= size:
            return self
        sizes = np.bincount(self.labels, minlength=self.n_classes)
        rates = np.clip(size / (10 * self.n_classes * np.maximum(sizes, 1)), size / len(self), 1)[self.labels]
        rows = np.flatnonzero(np.random.default_rng(0).random(len(self)) < rates)
        return replace(self.with_rows(rows, 1 / rates[rows]), min_support=max(1, self.min_support * size // len(self)))


def unit_mean(weights: Floats) -> Floats:
    """Weights are relative: confidence comes from the number of rows, not from the unit of their weights."""
    scaled: Floats = weights / weights.max()
    scaled /= np.sort(scaled).mean()  # sorted, so that even the rounding is the same in any order of the rows
    return scaled.clip(1e-12)


def effective_weights(weights: Floats, counts: Ints | None = None) -> Floats:
    """Weights with a mean of 1, scaled to sum to Kish's effective sample size.

    One row of weight 10 is weaker evidence than ten rows. A row with a count stands for that many rows.
    """
    weights = weights if counts is None else weights / float(np.average(weights, weights=counts))
    each = weights / float(np.average(np.square(weights), weights=counts))
    return each if counts is None else each * counts


def split_costs(costs: Floats) -> tuple[Floats, Floats]:
    """A cost matrix as a weight per actual class, its mean cost of error, and the costs relative to that weight."""
    costs = costs - costs.min(axis=1, keepdims=True)  # what a row costs whatever is predicted changes no choice
    mean_costs = costs.sum(axis=1) / max(len(costs) - 1, 1)
    mean_costs = np.maximum(mean_costs, 1e-6 * mean_costs.max()) if mean_costs.any() else np.ones(len(costs))
    return mean_costs, costs / mean_costs[:, None]


def weigh_classes(table: LabelledTable, settings: Settings) -> LabelledTable:
    """The table with `class_weight` multiplied into its weights. Rows whose weight becomes 0 are left out."""
    if settings.class_weight is None:
        return table
    weights = class_factors_of(table, settings)[table.labels] * (1 if table.weights is None else table.weights)
    weighted = replace(table, weights=weights)
    return weighted if weights.all() else weighted.take(weights > 0)


def class_factors_of(table: LabelledTable, settings: Settings) -> Floats:
    factors = np.ones(len(table.classes))
    if isinstance(settings.class_weight, str):
        totals = np.bincount(table.labels, table.weights, len(factors))
        np.divide(totals.sum() / np.count_nonzero(totals), totals, out=factors, where=totals > 0)
    else:
        for label, factor in (settings.class_weight or {}).items():
            factors[class_position(label, table.classes, "class_weight")] = factor
    if not factors[table.labels].any():
        raise TreeRulesError("class_weight gives every row a weight of zero, so there is nothing to learn from.")
    return factors


def pose_problem(table: LabelledTable, settings: Settings, max_bins: int = MAX_BINS) -> Problem:
    """Bin the table and resolve the settings against it. A class's weight multiplies the costs of its errors."""
    threads, n_classes = thread_count(settings.n_jobs), len(table.classes)
    default = settings.default_class
    default_class = None if default is None else class_position(default, table.classes, "default_class")
    weights, costs = np.ones(len(table)) if table.weights is None else unit_mean(table.weights), 1 - np.eye(n_classes)
    labels, row_weights, class_factors = table.labels.astype(np.uint16), weights, np.ones(n_classes)
    if settings.costs is not None or settings.class_weight is not None:
        costs = costs if settings.costs is None else np.array(cost_matrix(settings.costs, table.classes))
        class_factors, costs = split_costs(costs * class_factors_of(table, settings)[:, None])
        weights = unit_mean(weights * class_factors[labels])
    grid, bins = bin_columns(table.columns, len(table), max_bins, threads)
    if settings.monotone:
        grid = grid._replace(directions=_directions(table, settings, bins) * (-1 if default_class == 1 else 1))
    support = settings.min_support
    problem = Problem(
        grid,
        bins,
        labels,
        weights,
        row_weights,
        costs,
        class_factors,
        float(settings.confidence),
        UNLIMITED if settings.max_rules is None else min(int(settings.max_rules), UNLIMITED),
        UNLIMITED if settings.max_conditions is None else min(int(settings.max_conditions), UNLIMITED),
        min(max(1, math.ceil(round(support * len(table), 6) if support < 1 else support)), UNLIMITED),
        default_class,
        threads,
    )
    if table.groups is not None and (effects := design_effects(grid, labels, table.groups)) is not None:
        problem = replace(problem, groups=table.groups, group_effects=effects)
    return problem.with_columns_in_order()


def exact_bins(table: LabelledTable) -> int:
    """The `max_bins` that gives each value a bin of its own, as far as the grower's histogram has room."""
    return max(_MAX_HISTOGRAM_CELLS // len(table.classes), MAX_BINS)


def _directions(table: LabelledTable, settings: Settings, bins: list[Bins]) -> Ints:
    if len(table.classes) > 2 and table.numbers is None:
        raise TreeRulesError(f"monotone needs a target with two classes, but this one has {len(table.classes)}.")
    positions = {own.input.name: position for position, own in enumerate(bins)}
    directions = np.zeros(len(bins), np.int64)
    for name, way in (settings.monotone or {}).items():
        if name not in positions:
            hint = did_you_mean(name, positions)
            raise TreeRulesError(f"monotone names {name!r}, which is not an input that is learned from. {hint}".strip())
        if bins[positions[name]].scale == NOMINAL:
            raise TreeRulesError(f"monotone names {name!r}, whose values have no order. Declare one with `types`.")
        directions[positions[name]] = DIRECTIONS[way]
    return directions
