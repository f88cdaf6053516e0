"""Fitting the line that turns a score into a probability."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.model.calibration import Calibration
from treerules.model.schema import Outcome

# By score, and whether the label is the calibration's: the number of cases, and their weight. These add up.
ScoreSums = Mapping[tuple[float, bool], NDArray[np.float64]]

_BITS = 16  # of a score that are told apart, which bounds the sums' number
_NEWTON_STEPS = 50
_MOST_SHRINKING = 0.5


def sum_by_score(
    scores: NDArray[np.float64], hits: NDArray[np.bool_], weights: NDArray[Any] | None, cases: NDArray[Any] | None
) -> ScoreSums:
    """`weights` are of whole rows, with all their `cases`. Rows without a finite score are left out."""
    fractions, exponents = np.frexp(scores)
    rounded = np.ldexp(np.round(np.ldexp(fractions, _BITS)), exponents - _BITS)
    distinct = np.unique(rounded)
    groups = 2 * distinct.searchsorted(rounded) + hits
    sums = np.array([np.bincount(groups, own) for own in (cases, cases if weights is None else weights)], np.float64).T
    values = distinct.tolist()
    present = (at for at in np.flatnonzero(sums[:, 0]).tolist() if math.isfinite(values[at // 2]))
    return {(values[at // 2], bool(at % 2)): sums[at] for at in present}


def fit_calibration(label: Outcome, score: str, sums: ScoreSums, luck: float = 0.0) -> Calibration:
    """Logistic regression on the score, with Platt's smoothed targets, so that a perfect score still has a line.

    `luck` is the log-likelihood that the score gains only because it was fitted to these rows. The slope loses that
    share of the whole gain, as in van Houwelingen and le Cessie's shrinkage.
    """
    (scores, hits), (cases, weights) = np.array(sorted(sums)).T, np.array([sums[key] for key in sorted(sums)]).T
    weights = weights * cases.sum() / weights.sum()
    found, others = weights @ hits, weights @ (1 - hits)
    targets = np.where(hits, (found + 1) / (found + 2), 1 / (others + 2))
    mean = float(np.average(scores, weights=weights))
    unit = float(np.sqrt(np.average(np.square(scores - mean), weights=weights))) if np.ptp(scores) else 1.0
    level, slope = _logistic_line((scores - mean) / unit, targets, weights, luck)
    # Stated at a round score amid the rows, where the probability has few digits.
    whole = unit < 100 and (unit > 1 or not (scores % 1).any())
    anchor = round(mean, 0 if whole else -math.floor(math.log10(unit))) + 0.0
    chance = 1 / (1 + math.exp(-min(max(level + slope * (anchor - mean) / unit, -30), 30)))
    digits = 2 - math.floor(math.log10(min(chance, 1 - chance)))
    doubling = float(f"{math.log(2) * unit / slope:.3g}") if abs(slope) > 1e-6 else None
    return Calibration(label, score, round(chance, digits), anchor, doubling)


def refitted(old: Calibration, sums: ScoreSums) -> Calibration:
    return replace(fit_calibration(old.label, old.score, sums), comments=old.comments)


def _logistic_line(
    values: NDArray[Any], targets: NDArray[Any], weights: NDArray[Any], luck: float
) -> tuple[float, float]:
    design = np.stack([np.ones(len(values)), values])

    def loss(line: NDArray[Any]) -> float:
        return float(weights @ (np.logaddexp(0, line @ design) - targets * (line @ design)))

    def fitted(line: NDArray[Any], free: list[int]) -> NDArray[Any]:
        moving = design * np.array(free)[:, None]
        for _ in range(_NEWTON_STEPS):
            chances = np.exp(-np.logaddexp(0, -line @ design))
            pulls = moving @ (weights * (targets - chances))
            step = np.linalg.solve(moving * (weights * chances * (1 - chances)) @ moving.T + 1e-9 * np.eye(2), pulls)
            if step @ pulls < 1e-9:
                break
            before = loss(line)
            line = next((line + step / 2**n for n in range(40) if loss(line + step / 2**n) < before), line)
        return line

    share = np.average(targets, weights=weights)
    flat = np.array([math.log(share / (1 - share)), 0.0])
    line = fitted(flat, [1, 1])
    if luck and (gain := loss(flat) - loss(line)) > 0:
        line = fitted(line * [1, 1 - min(luck / gain, _MOST_SHRINKING)], [1, 0])
    return float(line[0]), float(line[1])
