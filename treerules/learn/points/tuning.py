"""The constants of the additive learner, in one place so that a benchmark can vary them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    """Prices are in log-likelihood."""

    max_rows: int = 50_000  # a larger table is searched by a sample
    max_bins: int = 48
    rows_per_bin: int = 200  # a large table gets more than `max_bins`, up to 255
    few_values: int = 6  # of a column with more, only those are listed whose own rows show an effect
    max_lines: int = 100
    max_conditions: int = 2
    min_rows: int = 5
    rounds: int = 12
    first_moves: int = 4
    more_moves: int = 2  # with each round
    branches: int = 3  # the best single tests that are extended, although the model lacks them
    candidates: int = 40
    columns_to_combine: int = 16
    least_progress: float = 0.5  # of a price, or the search ends
    split_ridge: float = 1.0  # in proposing candidates
    ridge: float = 1.0
    joint_ridge: float = 3.0  # for a line with several tests, or a test and another input's slope
    most_shrinking: float = 16.0  # what a ridge may cost a term that is strong on its own
    price: float = 1.2
    least_explained: float = 0.003  # by a condition: a share of what the teacher explains, or of a number's variance
    line_price: float = 0.0  # this and the next three are shares of a condition's price
    joint_price: float = 1.0  # for each test or slope of a line after the first
    wide_price: float = 2.0  # for a line with several tests that holds for most rows
    value_price: float = 1.0
    noise_price: float = 0.0  # times how much noisier than others a line's rows are, if that makes more than 1
    repeat_price: float = 2.0  # scales design effects: labels correlate about half as much as their probabilities
    outlier: float = 1e100  # in deviations: residuals are clipped here when candidates are proposed
    # Two classes
    teacher_share: float = 0.75
    teacher_trees: int = 150
    teacher_rate: float = 0.08
    teacher_depth: int = 2
    teacher_ridge: float = 2.0
    teacher_columns: float = 0.5
    luck: float = 1.8  # the log-likelihood by which a line looks better on the rows that chose it
    most_points: int = 20
    rounding_loss: float = 0.1  # of a price


FOR_CLASSES = Tuning()
FOR_NUMBERS = Tuning(
    few_values=12,
    max_conditions=3,
    rounds=8,
    first_moves=10,
    more_moves=8,
    price=1.0,
    least_explained=1e-4,
    split_ridge=50.0,
    ridge=50.0,
    joint_ridge=200.0,
    joint_price=1.2,
    value_price=0.6,
    min_rows=15,
    line_price=0.7,
    noise_price=0.85,
    outlier=4.0,
)
