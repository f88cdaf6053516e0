"""Probabilities from models that are too large to read. They are smoother than the labels, so a scorecard that is
fitted to them spends no lines on noise."""

from dataclasses import replace

import numpy as np

from treerules.learn.compact.boosting import boost
from treerules.learn.compact.tuning import DEFAULT_TUNING
from treerules.learn.core.arrays import Floats
from treerules.learn.core.binning import NOMINAL
from treerules.learn.core.problem import Problem
from treerules.learn.points.losses import LogLoss, newton
from treerules.learn.points.tuning import Tuning

_MOST_COLUMNS = 100  # of the linear model


def softened(labels: Floats, problem: Problem, scored: int, tuning: Tuning) -> Floats:
    """The labels, mixed with the probabilities of boosted trees and of a logistic regression."""
    if not problem.bins:
        return labels
    depth, rate, ridge = tuning.teacher_depth, tuning.teacher_rate, tuning.teacher_ridge
    boosting = replace(
        DEFAULT_TUNING,
        tree_depth=depth,
        learning_rate=rate,
        ridge=ridge,
        column_share=tuning.cs,
        min_tree_rows=tuning.mr,
        max_row_chance=tuning.rc,
    )
    by_trees: Floats = boost(problem, problem.index, tuning.teacher_trees, boosting)[1][:, scored]
    loss = LogLoss(labels, problem.weights)
    by_line = 1 / (1 + np.exp(-_linear_sums(loss, problem, tuning).clip(-30, 30)))
    # The line misleads where a few thresholds say it all, and then it fits far worse than the trees.
    lead = loss.total(np.log(by_line / (1 - by_line))) / loss.total(np.log(by_trees / (1 - by_trees).clip(1e-12)))
    share = tuning.line_share * np.clip(1 - (lead - 1) / tuning.line_lag, 0, 1)
    return labels + tuning.teacher_share * (by_trees + share * (by_line - by_trees) - labels)


def _linear_sums(loss: LogLoss, problem: Problem, tuning: Tuning) -> Floats:
    """Linear in the number of a value's bin. A category stands for the share of its rows in the class."""
    grid, weights = problem.grid, loss.weights
    errors = weights * (loss.targets - np.average(loss.targets, weights=weights))
    values, merits = [np.ones(len(problem), np.float32)], [np.inf]
    for codes, size, scale in zip(grid.codes, grid.n_bins.tolist(), grid.scales.tolist(), strict=True):
        sizes, pulls = np.bincount(codes, weights, size + 1), np.bincount(codes, errors, size + 1)
        levels = pulls / (sizes + tuning.line_ridge) if scale == NOMINAL else np.arange(size + 1.0)
        if scale != NOMINAL:
            levels[size] = levels[:size] @ sizes[:size] / max(sizes[:size].sum(), 1e-12)
        levels -= levels @ sizes / len(problem)
        levels /= max(np.sqrt(np.square(levels) @ sizes / len(problem)), 1e-12)
        values.append(levels.astype(np.float32).take(codes))
        merits.append(abs(levels @ pulls))
    kept = np.stack([values[at] for at in np.argsort(-np.array(merits), kind="stable")[: _MOST_COLUMNS + 1]])
    return newton(loss, kept, np.append(loss.start(), np.zeros(len(kept) - 1)), tuning.line_ridge)[1]
