"""How close held-out estimates come to the true numbers. Imports no scikit-learn, since `treerules learn` runs it."""

from typing import NamedTuple

import numpy as np

from treerules.learn.core.arrays import Floats
from treerules.selection.cross_validation import Answers


class Errors(NamedTuple):
    """`standard_error` is that of `r2`. Both are None if all true numbers are equal."""

    r2: float | None
    standard_error: float | None
    mae: float
    rmse: float


def errors_of(answers: Answers) -> Errors:
    squares = squared_errors(answers)
    r2, error = share_of_variance(answers, squares) or (None, None)
    mae = answers.mean(np.abs(answers.predicted - answers.actual))
    return Errors(None if r2 is None else 1 - r2, error, mae, answers.mean(squares) ** 0.5)


def squared_errors(answers: Answers) -> Floats:
    squares: Floats = np.square(answers.predicted - answers.actual)
    return squares


def share_of_variance(answers: Answers, squares: Floats) -> tuple[float, float] | None:
    """The mean of `squares` over the variance of the true numbers, and its standard error to first order."""
    if not np.ptp(answers.actual):
        return None
    spreads = np.square(answers.actual - answers.mean(answers.actual))
    variance = answers.mean(spreads)
    share = answers.mean(squares) / variance
    return share, answers.standard_error(squares - share * spreads) / variance
