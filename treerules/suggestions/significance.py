"""Whether the gain of an edit, on rows that did not choose it, is more than luck."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from treerules.learn.core.arrays import Floats, Ints
from treerules.suggestions.effects import Effect
from treerules.suggestions.goals import Goal

FALSE_ALARMS = 0.05  # the chance of offering any edit where none gains


class Sample(NamedTuple):
    """Per row of the trial: the cases that it gives to the sample, and the weight of each."""

    cases: Floats
    each: Floats

    @property
    def weights(self) -> Floats:
        return self.cases * self.each


class Gain(NamedTuple):
    value: float
    low: float
    high: float


def critical_value(n_tried: int) -> float:
    """In standard errors, by Bonferroni's correction."""
    return NormalDist().inv_cdf(1 - FALSE_ALARMS / max(n_tried, 2))


def even_variances(costs: Floats, old: Ints, new: Ints | int) -> Floats:
    """The variance of each change's saving if its mean were 0. A sample may miss the rare large loss."""
    pairs, kinds = np.unique(old * costs.shape[1] + new, return_inverse=True)
    saved = costs[:, pairs // costs.shape[1]] - costs[:, pairs % costs.shape[1]]
    variances: Floats = saved.max(axis=0).clip(0) * (-saved).max(axis=0).clip(0)
    return variances[kinds]


class Judge:
    """`whole` has every row that counts. Rows of one of the `groups` are not independent."""

    def __init__(self, goal: Goal, whole: Sample, groups: Ints | None) -> None:
        self._goal, self._groups, n_labels = goal, groups, len(goal.prices)
        cases = np.bincount(goal.labels, whole.cases, n_labels)
        typical = np.bincount(goal.labels, whole.weights, n_labels)[cases > 0] / cases[cases > 0]
        self._costs = goal.prices[cases > 0] * typical[:, None]

    def gain(self, tests: Sequence[tuple[Effect, Sample]], critical: float) -> Gain:
        """Of the effects together, each on its own sample."""
        goal, parts, base, n_cases = self._goal, [], 0.0, 0.0
        for effect, sample in tests:
            base, n_cases = base + goal.base(sample.weights, effect), n_cases + sample.cases.sum()
            saved = goal.savings(effect) * sample.each[effect.rows] * ~goal.trial.forbidden(*effect)
            counts = np.flatnonzero(saved * sample.cases[effect.rows])
            rows = effect.rows[counts]
            parts.append((rows, effect.verdicts[counts], saved[counts], sample.cases[rows]))
        rows, verdicts, saved, cases = map(np.concatenate, zip(*parts, strict=True))
        if not len(rows) or not base:
            return Gain(0.0, 0.0, 0.0)
        total, seen = float(saved @ cases), float(np.square(saved) @ cases)
        variance = max(
            seen - total**2 / n_cases, float(even_variances(self._costs, goal.trial.now[rows], verdicts) @ cases)
        )
        if self._groups is not None:
            variance *= max(float(np.square(np.bincount(self._groups[rows], saved * cases)).sum()) / seen, 1.0)
        margin = critical * variance**0.5
        return Gain(total / base, (total - margin) / base, (total + margin) / base)
