"""The search for a short sum of terms: propose candidates, choose among them, refit, and repeat."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from treerules.learn.core.arrays import Floats, Ints
from treerules.learn.core.objective import Prices, rule_prices
from treerules.learn.core.problem import Problem
from treerules.learn.points.candidates import Proposer
from treerules.learn.points.losses import Loss, newton, penalised, with_ridge
from treerules.learn.points.slopes import Slopes
from treerules.learn.points.splitting import Limits, Residuals
from treerules.learn.points.stepwise import stepwise
from treerules.learn.points.terms import IMPOSSIBLE, Basis, Singles, Term
from treerules.learn.points.tuning import Tuning


@dataclass(frozen=True)
class Fit:
    """The first term is the start value. `length` is what there is to read, in conditions."""

    terms: list[Term]
    amounts: Floats
    values: Singles
    sums: Floats
    length: float


class Search:
    """`price` is what a condition must save, in units of the loss's dispersion."""

    def __init__(self, problem: Problem, slopes: Slopes, loss: Loss, price: float, tuning: Tuning) -> None:
        self.problem, self.slopes, self.loss, self.price, self.tuning = problem, slopes, loss, price, tuning
        self._proposer = Proposer(problem, slopes, tuning)
        self._lengths = Prices(np.ones(len(problem.bins)), 1.0, tuning.value_price, tuning.line_price)
        self._min_rows = max(problem.min_support, min(tuning.min_rows, len(problem) // 10))

    def run(self) -> Fit:
        tuning, loss = self.tuning, self.loss
        fit = self._refit([Term()], np.array([loss.start()]), 0.0, tuning.ridge)
        for number in range(tuning.rounds if self.problem.bins and self.problem.max_rules else 0):
            dispersion = loss.dispersion(fit.sums, len(fit.terms))
            price, ridge = self.price * dispersion, tuning.ridge * dispersion
            found = self._improved(fit, price, ridge, tuning.first_moves + number * tuning.more_moves)
            progress = self._cost(fit, price, ridge) - self._cost(found, price, ridge)
            fit = found if progress > 0 else fit
            if progress < tuning.least_progress * price:
                break
        return self._turned(fit)

    def signs(self, terms: Sequence[Term]) -> Ints:
        directions = self.problem.grid.directions.tolist()
        return np.array([term.sign(directions) for term in terms] if any(directions) else [0] * len(terms), np.int64)

    def _improved(self, fit: Fit, price: float, ridge: float, most_adds: int) -> Fit:
        problem, size = self.problem, len(fit.terms)
        residuals = Residuals(*self.loss.derivatives(fit.sums), fit.values, fit.amounts)
        limits = Limits(ridge, float(self._min_rows), price * self.tuning.value_price)
        terms = fit.terms + self._proposer.propose(fit.terms, residuals, limits, price)
        basis, signs = Basis.of(terms, problem, self.slopes), self.signs(terms)
        hessian, gradient = basis.moments(residuals.gradients, residuals.curvatures)
        matrix = np.zeros((len(terms) + 1, len(terms) + 1))
        matrix[:-1, :-1] = with_ridge(hessian, ridge)
        matrix[-1, :-1] = matrix[:-1, -1] = gradient + hessian[:, :size] @ fit.amounts
        lengths = rule_prices(basis.rules.clauses, basis.rules.starts, problem.grid, self._lengths)
        lengths += self.tuning.joint_price * np.array([max(len(term.columns) - 1, 0) for term in terms])
        allowed = (np.bitwise_count(basis.covers.view(np.uint64)).sum(axis=1) >= self._min_rows) & (signs != IMPOSSIBLE)
        chosen, most_terms = np.arange(len(terms)) < size, min(problem.max_rules, self.tuning.max_lines)
        stepwise(matrix, chosen, np.where(allowed, price * lengths, np.inf), signs, most_terms, most_adds)
        if chosen[:size].all() and not chosen[size:].any():
            return fit
        kept, amounts = np.flatnonzero(chosen), matrix[-1, :-1][chosen]
        while True:
            fit = self._refit([terms[at] for at in kept], amounts, lengths[kept[1:]].sum(), ridge)
            if (right := fit.amounts * signs[kept] >= 0).all():
                return fit
            kept, amounts = kept[right], fit.amounts[right]

    def _refit(self, terms: list[Term], amounts: Floats, length: float, ridge: float) -> Fit:
        values = Basis.of(terms, self.problem, self.slopes).values()
        amounts, sums = newton(self.loss, values, amounts, ridge)
        return Fit(terms, amounts, values, sums, length)

    def _turned(self, fit: Fit) -> Fit:
        """The same sums, from tests that are put the narrow way."""
        terms, amounts = self._proposer.with_narrow_sides(fit.terms), fit.amounts.copy()
        turned = np.array([new != old for new, old in zip(terms, fit.terms, strict=True)])
        amounts[0] += amounts[turned].sum()
        amounts[turned] *= -1
        return Fit(terms, amounts, np.where(turned[:, None], 1 - fit.values, fit.values), fit.sums, fit.length)

    def _cost(self, fit: Fit, price: float, ridge: float) -> float:
        return penalised(self.loss, fit.sums, fit.amounts, ridge) + price * fit.length
