"""What makes an edit better: a lower cost, or more caught within a budget."""

from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from treerules.analysis.figures import percent
from treerules.learn.core.arrays import Flags, Floats, Ints
from treerules.suggestions.edits import Edit
from treerules.suggestions.effects import Effect, Trial

_SURE = NormalDist().inv_cdf(0.95)
_BISECTIONS = 7


class Tried(NamedTuple):
    """`merit` ranks edits on the rows that chose them."""

    edit: Edit
    effect: Effect
    merit: float


# From the prices to propose by, as (labels, verdicts), to the edit at one place.
Attempt = Callable[[Floats], tuple[Edit, Effect] | None]


@dataclass(frozen=True)
class Goal:
    """The least cost. A gain is the fall in `prices`, as (labels, verdicts), per unit of weight."""

    trial: Trial
    labels: Ints
    prices: Floats
    measure: str

    def savings(self, effect: Effect, prices: Floats | None = None) -> Floats:
        """For each changed row, before its weight."""
        prices, labels = self.prices if prices is None else prices, self.labels[effect.rows]
        saved: Floats = prices[labels, self.trial.now[effect.rows]] - prices[labels, effect.verdicts]
        return saved

    def hurdles(self, weights: Floats) -> "list[Goal]":
        """The goals by which an edit must gain, its own first."""
        return [self]

    def mending(self, effect: Effect) -> Floats:
        """Above zero for the rows that get better, and below for those that get worse."""
        return self.savings(effect)

    def current(self, weights: Floats) -> float:
        """The rules' own figure in `measure`."""
        cost = float(weights @ self.prices[self.labels, self.trial.now] / weights.sum())
        return 1 - cost if self.measure == "accuracy" else cost

    def notes(self, weights: Floats) -> list[str]:
        return []

    def worth(self, tried: Tried, gain: float) -> float:
        """What edits are listed by."""
        return gain

    def base(self, weights: Floats, effect: Effect) -> float:
        """What a sum of savings is divided by, to give a gain."""
        return float(weights.sum())

    def best(self, attempt: Attempt, weights: Floats) -> Tried | None:
        if (found := attempt(self.prices)) is None:
            return None
        merit = float(self.savings(found[1]) @ weights[found[1].rows])
        return Tried(*found, merit) if merit > 1e-9 else None


class _Standing(NamedTuple):
    """Of the unedited rules on one sample. It holds the `weights`, so that their id stays theirs."""

    slack: float
    needed: float
    precision: float
    base_rate: float
    total: float
    weights: Floats


@dataclass(frozen=True)
class Budget(Goal):
    """The most caught, within a limit. Rules that are clearly past the limit gain by coming back towards it.

    `room` is, per label, what flagging a row adds to the slack under the limit, and `allowance` what any row adds.
    """

    wanted: Flags  # per label
    flags: Flags  # per verdict
    room: Floats
    allowance: float
    breached: bool
    _standings: dict[int, _Standing] = field(default_factory=dict)

    @classmethod
    def of(
        cls, goal: Goal, wanted: Flags, flags: Flags, weights: Floats, rate: float | None, precision: float | None
    ) -> "Budget":
        room: Floats = np.full(len(wanted), -1.0) if precision is None else wanted.astype(float) - precision
        budget = cls(goal.trial, goal.labels, goal.prices, "", wanted, flags, room, rate or 0.0, False)
        slack, error = budget._slack(weights, flags[goal.trial.now])
        breached, measure, prices = slack < -_SURE * error, "recall", budget._prices(0.0)
        if breached and precision is None:
            measure, prices = "flag rate", np.ones((len(wanted), 1)) * flags
        elif breached:
            measure, prices = "precision", budget._prices(budget._precision(weights))
        return cls(goal.trial, goal.labels, prices, measure, wanted, flags, room, rate or 0.0, breached)

    def hurdles(self, weights: Floats) -> list[Goal]:
        """More flags always catch more, so they must also beat flags given at random."""
        at_random = self._prices(self._standing(weights).base_rate)
        return [self] if self.breached else [self, Goal(self.trial, self.labels, at_random, self.measure)]

    def mending(self, effect: Effect) -> Floats:
        return self.savings(effect, self._prices(0.5))

    def current(self, weights: Floats) -> float:
        if self.measure == "precision":
            return self._precision(weights)
        among = weights if self.breached else weights * self.wanted[self.labels]
        return float(among @ self.flags[self.trial.now] / among.sum())

    def notes(self, weights: Floats) -> list[str]:
        if self.allowance:
            limit, now = (
                f"a flag rate of {percent(self.allowance)}",
                weights @ self.flags[self.trial.now] / weights.sum(),
            )
        else:
            limit = f"a precision of {percent(-self.room.min())}"
            now = self._precision(weights) if weights @ self.flags[self.trial.now] else None
        return [
            f"The limit is {limit}, and the rules " + ("flag no row." if now is None else f"are at {percent(now)}.")
        ]

    def worth(self, tried: Tried, gain: float) -> float:
        """Past the limit, the best edit meets it and still catches most. The largest gain would flag nothing."""
        return tried.merit if self.breached else gain

    def base(self, weights: Floats, effect: Effect) -> float:
        if self.measure == "flag rate":
            return float(weights.sum())
        return float(weights @ (self._flagged(effect) if self.breached else self.wanted[self.labels]))

    def best(self, attempt: Attempt, weights: Floats) -> Tried | None:
        """At a price of `bar` for a flag and 1 for a miss, an edit flags what is riskier than `bar`: bisect on it."""
        if id(weights) not in self._standings:
            self._standings[id(weights)] = self._standing(weights)
        before, needed, usual, base_rate, total, _ = self._standings[id(weights)]
        tried: list[Tried] = []

        def saved(effect: Effect, prices: Floats) -> float:
            return float(self.savings(effect, prices) @ weights[effect.rows])

        def within(edit: Edit, effect: Effect) -> bool:
            """Also notes its merit. Past the limit, edits that meet it come before those that shed poor flags."""
            after, caught = before - saved(effect, self.room[:, None] * self.flags), saved(effect, self._prices(0.0))
            if after >= needed:
                tried.append(Tried(edit, effect, caught + 2 * total * self.breached))
            elif self.breached and after > before:
                tried.append(Tried(edit, effect, saved(effect, self._prices(usual))))
            return after >= needed

        low, high, overshooting = 0.0, 1.0, None
        for step in range(_BISECTIONS):
            bar = (low + high) / 2 if step else min(max(usual, 0.01), 0.99) if self.breached else base_rate
            found = attempt(self._prices(bar))
            # Finding none, it has gone too far if a lower bar gave an edit: a threshold cannot shut out every row.
            meets = within(*found) if found else not self.breached or bool(tried)
            if meets and not step and not self.breached:  # a lower bar would flag rows that are safer than average
                break
            overshooting = found[0] if found and meets == self.breached else overshooting
            low, high = (low, bar) if meets else (bar, high)
        # The best threshold for a bar jumps as the bar moves, so the last stretch is found by its value.
        if overshooting and overshooting.partway:
            low, high = 0.0, 1.0
            for _ in range(_BISECTIONS):
                edit = overshooting.partway(share := (low + high) / 2)
                meets = within(edit, self.trial.effect(edit.model))
                low, high = (low, share) if meets == self.breached else (share, high)
        return max((own for own in tried if own.merit > 1e-9), key=lambda own: own.merit, default=None)

    def _standing(self, weights: Floats) -> _Standing:
        slack, error = self._slack(weights, self.flags[self.trial.now])
        total = float(weights.sum())
        needed = 0 if self.breached else min(slack, _SURE * error)  # slack within the sampling error may not be spent
        base_rate = float(weights @ self.wanted[self.labels]) / total
        return _Standing(slack, needed - 1e-9 * total, self._precision(weights), base_rate, total, weights)

    def _prices(self, bar: float) -> Floats:
        prices: Floats = np.where(self.wanted[:, None], (1 - bar) * ~self.flags, bar * self.flags)
        return prices

    def _flagged(self, effect: Effect) -> Flags:
        flagged: Flags = self.flags[self.trial.now]
        flagged[effect.rows] = self.flags[effect.verdicts]
        return flagged

    def _precision(self, weights: Floats) -> float:
        flagged = weights * self.flags[self.trial.now]
        return float(flagged @ self.wanted[self.labels] / flagged.sum()) if flagged.any() else 0.5

    def _slack(self, weights: Floats, flagged: Flags) -> tuple[float, float]:
        """With its standard error. The weights are in cases."""
        each = self.allowance + flagged * self.room[self.labels]
        return float(weights @ each), float(np.sqrt(weights @ each**2))
