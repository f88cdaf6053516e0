"""What the sum of the terms is fitted to. Each loss is a negative log-likelihood, up to the `dispersion`."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from treerules.learn.core.arrays import Floats


@dataclass(frozen=True)
class LogLoss:
    """The sum is the log-odds. `targets` are 0 or 1, or probabilities."""

    targets: Floats
    weights: Floats
    quadratic: ClassVar[bool] = False

    def start(self) -> float:
        share = (self.weights @ self.targets + 0.5) / (self.weights.sum() + 1)
        return float(np.log(share / (1 - share)))

    def total(self, sums: Floats) -> float:
        softplus = np.maximum(sums, 0) + np.log1p(np.exp(-np.abs(sums)))
        return float(self.weights @ (softplus - self.targets * sums))

    def derivatives(self, sums: Floats) -> tuple[Floats, Floats]:
        """Per row, the negative gradient and the curvature."""
        chances = 1 / (1 + np.exp(-sums.clip(-30, 30)))
        return self.weights * (self.targets - chances), self.weights * chances * (1 - chances)

    def dispersion(self, sums: Floats, n_terms: int) -> float:
        return 1.0


@dataclass(frozen=True)
class SquaredLoss:
    """`targets` have a mean of 0 and a variance of 1."""

    targets: Floats
    weights: Floats
    least_dispersion: float
    quadratic: ClassVar[bool] = True

    def start(self) -> float:
        return 0.0

    def total(self, sums: Floats) -> float:
        return float(self.weights @ np.square(self.targets - sums)) / 2

    def derivatives(self, sums: Floats) -> tuple[Floats, Floats]:
        return self.weights * (self.targets - sums), self.weights

    def dispersion(self, sums: Floats, n_terms: int) -> float:
        """The variance of the noise. Each term has used up about two rows: one for its amount, one for its cut."""
        return max(2 * self.total(sums) / max(len(sums) - 2 * n_terms, len(sums) / 4), self.least_dispersion)


Loss = LogLoss | SquaredLoss
