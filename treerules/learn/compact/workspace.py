"""What the kernels of one list search read, and the scratch space that they write."""

from typing import NamedTuple

import numpy as np

from treerules.learn.compact.soft_labels import TrainingSet
from treerules.learn.compact.tuning import Tuning
from treerules.learn.core.arrays import Bits, Codes, Floats, Ints, Rows, pack
from treerules.learn.core.binning import Grid
from treerules.learn.core.coverage import RowIndex
from treerules.learn.core.objective import Loss, Prices
from treerules.learn.core.rule_list import RuleList

# A smaller gain is rounding error.
GAIN_TOLERANCE = 1e-7


class Workspace(NamedTuple):
    """Allocated once, so that the inner loops allocate nothing."""

    offsets: Rows  # per column, and one more: where its bins start in a histogram
    histograms: Floats  # (2, bins of all columns)
    passing: Bits  # (most conditions, words)
    rows: Bits  # (3, words)
    clauses: Ints  # (3, width)
    by_slot: Floats  # a saving for each rule; all zero between uses
    groups: Ints  # per class: its runs of adjacent rules
    all_words: Rows  # 0, 1, 2, ...: lets a full bitset be read as a sparse one


class Search(NamedTuple):
    grid: Grid
    row_index: RowIndex
    row_codes: Codes  # (rows, columns)
    loss: Loss
    prices: Prices
    min_support: int
    real_rows: Bits  # synthetic rows do not count towards support
    max_groups: Ints  # per class
    work: Workspace
    # `Tuning` and `Round` explain the rest; kernels cannot read a dataclass.
    threshold_decay: float
    last_threshold: float
    patience: int
    max_edits: int
    max_moves: int
    harm_weight: float = 1.0
    group_price: float = GAIN_TOLERANCE

    @classmethod
    def allocate(cls, training: TrainingSet, rules: RuleList, prices: Prices, tuning: Tuning) -> "Search":
        problem, (n_slots, max_length, width), n_words = training.problem, rules.clauses.shape, rules.covers.shape[1]
        offsets = np.append(0, np.cumsum(problem.grid.n_bins + 1)).astype(np.uint32)
        work = Workspace(
            offsets,
            np.empty((2, offsets[-1])),
            np.empty((max_length, n_words), np.int64),
            np.empty((3, n_words), np.int64),
            np.empty((3, width), np.int64),
            np.zeros(n_slots),
            np.empty(problem.n_classes, np.int64),
            np.arange(n_words, dtype=np.uint32),
        )
        return cls(
            problem.grid,
            problem.index,
            training.row_codes,
            training.loss,
            prices,
            problem.min_support,
            pack(np.arange(len(problem)) < training.n_real),
            np.where(np.arange(problem.n_classes) == problem.default_class, 0, tuning.max_groups),
            work,
            tuning.threshold_decay,
            tuning.last_threshold,
            tuning.patience,
            tuning.max_edits,
            tuning.max_moves,
        )
