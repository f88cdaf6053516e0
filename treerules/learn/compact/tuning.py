"""The constants of the compact method. A benchmark varies them through `learn_rules(..., tuning=...)`."""

from dataclasses import dataclass
from typing import NamedTuple

from treerules.learn.core.many_values import FEW_VALUES


class Round(NamedTuple):
    """How one round of the search departs from the true objective."""

    price_factor: float = 1.0
    harm_weight: float = 1.0  # of rows that a rule makes worse; below 1, it may leave exceptions to later rounds
    group_price: float = 0.0  # for starting a group of rules for one class, as a share of a condition's price


@dataclass(frozen=True)
class Tuning:
    # Limits
    max_conditions: int = 16  # in a rule
    max_columns: int = 150  # the search reads every column at every step
    max_groups: int = 3  # runs of adjacent rules per class, so that exceptions can precede the rules that they limit

    # Samples
    search_share: float = 1 / 8
    min_search_rows: int = 30_000
    max_search_rows: int = 125_000
    max_search_cells: int = 8_000_000  # rows times classes
    candidate_rows: int = 8000

    # Prices; docs/methods.md has the formulas
    noise_price: float = 0.15
    min_price: float = 0.24
    usual_length: int = 30  # conditions in a list
    length_offset: int = 5
    length_discount: float = 0.3
    rule_price: float = 0.5  # this and the next four are shares of a condition's price
    value_price: float = 0.15
    pooled_value_price: float = 1.0  # picking one of many values fits as much luck as picking a threshold
    missing_test_price: float = 0.64
    choice_price: float = 0.12  # added for each doubling of a column's bins, since more choices fit more noise
    usual_bins: int = 16

    # Screening
    few_values: int = FEW_VALUES
    false_discovery_rate: float = 0.4  # generous, since a value must still earn its price
    screening_trees: int = 12
    pilot_folds: int = 3
    rows_for_two_folds: int = 2000  # from here on, testing two folds fixes the error rate well enough
    pilot_depth: int = 32
    pilot_min_fragment: float = 0.2
    rows_to_test_signal: int = 100  # with fewer, a real signal too often fails the test
    signal_z: float = 2.0
    signal_bits: float = 1.0  # to spare, for a single test

    # Boosting
    n_trees: int = 40
    many_class_trees: int = 60  # with more than two classes
    learning_rate: float = 0.15
    slowing: float = 1.5  # where the screening trees explain nothing, the rate is divided by 1 + this
    ridge: float = 1.5
    max_step: float = 2.0
    tree_row_share: float = 0.1
    min_tree_rows: int = 2000
    max_row_chance: float = 0.7  # of being drawn for a tree
    column_share: float = 0.45
    tree_depth: int = 4  # plus a level for each doubling of the classes
    rows_for_depth: int = 5000  # and one for each doubling of the rows beyond this

    # Soft labels
    clean_error: float = 0.02  # below this error rate, the labels are used as they are
    ensemble_share: float = 0.7  # of a real row's soft label, so that many rows can still overrule the ensemble
    synthetic_weight: float = 1.5  # the most that all synthetic rows weigh, as a multiple of the real ones
    synthetic_per_real: int = 20
    max_synthetic: int = 5000
    rows_without_synthetic: int = 15_000
    neighbours_per_class: int = 8  # a row is blended with the nearest of this many random others
    max_neighbours: int = 64
    category_distance: float = 0.5  # between any two categories, as a share of a number's range
    small_table: int = 2000
    small_table_effort: int = 2  # multiplies trees and synthetic rows, which help small tables most

    # Local search
    candidate_trees: int = 5  # boosted trees whose paths become candidates
    trial_share: float = 0.2  # a candidate that saves this share of its price is tried, since refining adds to that
    threshold_decay: float = 0.8  # candidates are tried best first, in passes with a falling threshold
    last_threshold: float = 0.1  # as a share of a rule's price
    patience: int = 8  # a round ends after this many rejected candidates in a row
    max_edits: int = 16  # in one refinement of a rule
    max_moves: int = 2  # how often a rule is refined and moved before it is judged
    spare_rules: float = 1.5  # the search may exceed `max_rules` by this factor,
    shrink_factor: float = 5 / 6  # and then shrinks the list in steps of this factor

    # Schedule. High prices come first, so that broad rules and the order of the classes settle before the details.
    first_rounds: tuple[Round, ...] = (Round(9.0, group_price=2.0), Round(3.0, group_price=2.0), Round())
    n_defaults: int = 2
    rare_default_penalty: float = 0.03  # as a share of the cost
    idle_default: float = 0.005  # a default that decides at most this share of the rows may give way to another
    restarts: int = 2
    lists_per_restart: int = 2
    dropped_share: float = 0.3  # of the rules, at a restart
    restart_rounds: tuple[Round, ...] = (Round(0.6, harm_weight=0.7), Round())

    # Candidates from the remaining errors
    max_residual_trees: int = 8
    min_residual_gain: float = 0.003  # the share of the cost that one tree must save for another to be grown
    residual_rows: int = 8000  # drawn from the wrong rows, and as many from the right ones
    residual_depth: int = 6
    residual_leaf: float = 5.0


DEFAULT_TUNING = Tuning()
