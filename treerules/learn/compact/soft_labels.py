"""What the list is fitted to: the labels as they are, or smoothed by a boosted ensemble."""

from dataclasses import dataclass, replace

import numpy as np

from treerules.learn.compact.augmentation import synthetic_rows
from treerules.learn.compact.boosting import boost
from treerules.learn.compact.tuning import Tuning
from treerules.learn.core.arrays import Codes
from treerules.learn.core.objective import Loss
from treerules.learn.core.problem import Problem
from treerules.learn.trees.grow import GrownTree


@dataclass(frozen=True)
class TrainingSet:
    """`problem` holds the `n_real` real rows, then the synthetic ones, which have a loss but no label."""

    problem: Problem
    row_codes: Codes  # (rows, columns)
    loss: Loss
    n_real: int


def with_hard_labels(problem: Problem) -> TrainingSet:
    return TrainingSet(problem, np.ascontiguousarray(problem.grid.codes.T), Loss.of(problem), len(problem))


def with_soft_labels(problem: Problem, tuning: Tuning) -> tuple[TrainingSet, list[GrownTree]]:
    """The loss is the expected cost under a mix of each row's label and the ensemble's probabilities.

    The ensemble does not see the costs, so a higher cost only moves the line through the same probabilities.
    """
    costs, problem = problem.stakes[:, None] * problem.costs, problem.without_costs
    n_real, row_codes, augmented = len(problem), np.ascontiguousarray(problem.grid.codes.T), problem
    effort = tuning.small_table_effort if n_real < tuning.small_table else 1
    if n_real < tuning.rows_without_synthetic:
        count = effort * min(tuning.synthetic_per_real * n_real, tuning.max_synthetic)
        row_codes = np.concatenate([row_codes, synthetic_rows(problem, row_codes, count, tuning)])
        weights = np.concatenate([problem.weights, np.full(count, min(1.0, tuning.synthetic_weight * n_real / count))])
        augmented = replace(
            problem,
            grid=problem.grid._replace(codes=np.ascontiguousarray(row_codes.T)),
            labels=np.pad(problem.labels, (0, count)),
            weights=weights * (n_real / weights.sum()),
        )
    n_trees = tuning.n_trees if problem.n_classes == 2 else tuning.many_class_trees
    trees, probabilities = boost(problem, augmented.index, effort * n_trees, tuning)
    probabilities[:n_real] *= tuning.ensemble_share
    probabilities[np.arange(n_real), problem.labels] += 1 - tuning.ensemble_share
    loss = Loss.per_row(augmented.weights, probabilities @ costs)
    return TrainingSet(augmented, row_codes, loss, n_real), trees
