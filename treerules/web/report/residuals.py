"""How far computed outcomes are from the true numbers, in figures that each rest on several rows."""

import math
from decimal import ROUND_CEILING, Context
from typing import NamedTuple

import numpy as np

from treerules.web.report.privacy import FEWEST_ROWS
from treerules.web.trial import NumericTrial

_MOST_BANDS = 10
_TWO_DIGITS_UP = Context(2, ROUND_CEILING)  # a quantile is the error of one row, so it is not given exactly


class Band(NamedTuple):
    """Rows with like outcomes: their means, and where the first two lie on the chart's scale, from 0 to 1."""

    rows: int
    outcome: float
    truth: float
    error: float
    x: float
    y: float


class ErrorProfile(NamedTuple):
    """`within` has shares of the rows, each with an error that they do not exceed. A tick is a place and a value."""

    too_low: float
    too_high: float
    within: list[tuple[float, float]]
    bands: list[Band]
    ticks: list[tuple[float, float]]


def error_profile(trial: NumericTrial) -> ErrorProfile:
    amounts = np.ones(len(trial.errors)) if trial.weighting.per_row is None else trial.weighting.per_row
    known = ~np.isnan(trial.errors) & (amounts > 0)
    errors, truths, amounts = trial.errors[known], trial.truths[known], amounts[known]
    too_low, too_high = (float(np.average(side, weights=amounts)) for side in (errors < 0, errors > 0))
    if len(errors) < FEWEST_ROWS:
        return ErrorProfile(too_low, too_high, [], [], [])
    sizes, outcomes = np.abs(errors), trial.outcomes[known]
    order = np.argsort(sizes)
    reached = amounts[order].cumsum() / amounts.sum()
    quantiles = {share: sizes[order[reached.searchsorted(share - 1e-12)]] for share in (0.5, 0.8, 0.95)}
    within = [(share, float(_TWO_DIGITS_UP.create_decimal(f"{size:.10g}"))) for share, size in quantiles.items()]
    groups = _bands(outcomes)
    means = np.array(
        [[np.average(own[rows], weights=amounts[rows]) for own in (outcomes, truths, sizes)] for rows in groups]
    )
    marks = _marks(float(means[:, :2].min()), float(means[:, :2].max()))
    places = (means[:, :2] - marks[0]) / (marks[-1] - marks[0] or 1)
    bands = [Band(len(rows), *own) for rows, own in zip(groups, np.hstack([means, places]).tolist(), strict=True)]
    return ErrorProfile(
        too_low, too_high, within, bands, [(at / (len(marks) - 1), own) for at, own in enumerate(marks)]
    )


def _marks(low: float, high: float) -> list[float]:
    """Up to four round values that enclose both."""
    least = (high - low) / 2 or 1
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= least)
    first = math.floor(low / step)
    return [step * count for count in range(first, max(math.ceil(high / step), first + 1) + 1)]


def _bands(outcomes: np.ndarray) -> list[np.ndarray]:
    """The rows from the lowest outcome to the highest, cut only between different outcomes."""
    order = np.argsort(outcomes, kind="stable")
    rising, size = outcomes[order], max(FEWEST_ROWS, len(order) // _MOST_BANDS)
    cuts = [0]
    while cuts[-1] + size <= len(order):
        cuts.append(int(rising.searchsorted(rising[cuts[-1] + size - 1], "right")))
    return np.split(order, cuts[1:-1] if len(order) - cuts[-1] < FEWEST_ROWS else cuts[1:])
