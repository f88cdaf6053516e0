"""What the sum of the terms is fitted to. Each loss is a negative log-likelihood, up to the `dispersion`."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from treerules.learn.core.arrays import Floats, Ints
from treerules.learn.points.terms import Singles

_ALL = slice(None)
_NEWTON_STEPS = 12
_SINGLE_PRECISION = 1e-5  # added to the diagonal, as a share of it, since a Hessian is summed in float32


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
        return float(self.of_rows(sums).sum())

    def of_rows(self, sums: Floats, rows: Ints | slice = _ALL) -> Floats:
        softplus = np.maximum(sums, 0) + np.log1p(np.exp(-np.abs(sums)))
        losses: Floats = self.weights[rows] * (softplus - self.targets[rows] * sums)
        return losses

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
    quadratic: ClassVar[bool] = True

    def start(self) -> float:
        return 0.0

    def total(self, sums: Floats) -> float:
        return float(self.of_rows(sums).sum())

    def of_rows(self, sums: Floats, rows: Ints | slice = _ALL) -> Floats:
        losses: Floats = self.weights[rows] * np.square(self.targets[rows] - sums) / 2
        return losses

    def derivatives(self, sums: Floats) -> tuple[Floats, Floats]:
        return self.weights * (self.targets - sums), self.weights

    def dispersion(self, sums: Floats, n_terms: int) -> float:
        """The variance of the noise. Each term has used up about two rows: one for its amount, one for its cut."""
        return 2 * self.total(sums) / max(len(sums) - 2 * n_terms, len(sums) / 4)


Loss = LogLoss | SquaredLoss


def newton(loss: Loss, values: Singles, amounts: Floats, ridges: Floats) -> tuple[Floats, Floats]:
    """The best amounts, and their sums. Those given must be the best already if the loss is quadratic."""

    def summed(own: Floats) -> Floats:
        return (own.astype(np.float32) @ values).astype(np.float64)

    sums, cost = summed(amounts), np.inf
    for _ in range(0 if loss.quadratic else _NEWTON_STEPS):
        gradients, curvatures = loss.derivatives(sums)
        scaled = values * np.sqrt(curvatures).astype(np.float32)
        pulls = values @ gradients.astype(np.float32) - ridges * amounts
        step = np.linalg.solve(with_ridge((scaled @ scaled.T).astype(np.float64), ridges), pulls)
        if step @ pulls < 0.1:
            return amounts + step, summed(amounts + step)
        cost = penalised(loss, sums, amounts, ridges) if cost == np.inf else cost
        for halved in range(20):
            tried = amounts + step / 2**halved
            if (new_cost := penalised(loss, new_sums := summed(tried), tried, ridges)) < cost:
                amounts, sums, cost = tried, new_sums, new_cost
                break
    return amounts, sums


def penalised(loss: Loss, sums: Floats, amounts: Floats, ridges: Floats) -> float:
    return loss.total(sums) + float(ridges @ np.square(amounts)) / 2


def with_ridge(hessian: Floats, ridges: Floats) -> Floats:
    """The first term is the start value, which is not shrunk."""
    added = hessian.diagonal() * _SINGLE_PRECISION + ridges
    added[0] = 1e-9
    return hessian + np.diag(added)
