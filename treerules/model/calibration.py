"""How a score becomes a probability."""

import math
from dataclasses import dataclass

from treerules.model.schema import Outcome
from treerules.model.source import Node

MOST_LOG_ODDS = 36.0  # beyond this, a float cannot tell the probability from 1


@dataclass(frozen=True)
class Calibration(Node):
    """`label` has this `probability` where the `score` is `anchor`, and its odds double every `doubling` points.

    They halve if `doubling` is negative, and do not depend on the score if it is None.
    """

    label: Outcome
    score: str
    probability: float
    anchor: float
    doubling: float | None = None

    @property
    def slope(self) -> float:
        """The log-odds that a point adds."""
        return 0.0 if self.doubling is None else math.log(2) / self.doubling

    @property
    def anchor_log_odds(self) -> float:
        return math.log(self.probability / (1 - self.probability))

    def probability_at(self, score: float) -> float:
        log_odds = self.anchor_log_odds + (self.slope * (score - self.anchor) if self.slope else 0.0)
        return 1 / (1 + math.exp(-min(max(log_odds, -MOST_LOG_ODDS), MOST_LOG_ODDS)))

    def score_at(self, log_odds: float) -> float:
        """For a slope other than 0."""
        return self.anchor + (log_odds - self.anchor_log_odds) / self.slope
