"""The search for a short sum of terms: propose candidates, choose among them, refit, and repeat."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from treerules.learn.core.arrays import Floats, Ints
from treerules.learn.core.clauses import AMONG, COLUMN, KIND, MASK
from treerules.learn.core.objective import Prices, rule_prices
from treerules.learn.core.problem import Problem
from treerules.learn.points.candidates import Proposer
from treerules.learn.points.losses import Loss, newton, penalised, with_ridge
from treerules.learn.points.slopes import Slopes
from treerules.learn.points.splitting import Limits, Residuals
from treerules.learn.points.stepwise import stepwise
from treerules.learn.points.terms import CONSTANT, IMPOSSIBLE, Basis, Singles, Term
from treerules.learn.points.tuning import Tuning
from treerules.support.interrupts import stop_if_interrupted

_NO_RIDGE = 1e-6  # but enough to solve for terms that repeat each other
_NOISE_SETTLED = 0.7  # a round that leaves less of the dispersion than this has lowered the prices, so more may pay


@dataclass(frozen=True)
class Fit:
    """The first term is the start value. `ridges` are in units of the dispersion."""

    terms: list[Term]
    amounts: Floats
    ridges: Floats
    values: Singles
    sums: Floats


class Search:
    def __init__(self, problem: Problem, slopes: Slopes, loss: Loss, tuning: Tuning) -> None:
        self.problem, self.slopes, self.loss, self.tuning = problem, slopes, loss, tuning
        self._proposer = Proposer(problem, slopes, tuning)
        self._lengths = Prices(np.ones(len(problem.bins)), 1.0, tuning.value_price, tuning.line_price)
        self._min_rows = max(problem.min_support, min(tuning.min_rows, len(problem) // 10))

    def run(self, price: float, least_price: float = 0.0) -> Fit:
        """A condition must save `price` times the loss's dispersion, and at least `least_price`."""
        tuning, loss = self.tuning, self.loss
        fit = self._refit([Term()], np.array([loss.start()]), np.zeros(1), 1.0)
        dispersion = loss.dispersion(fit.sums, 1)
        for number in range(tuning.rounds if self.problem.bins and self.problem.max_rules else 0):
            stop_if_interrupted()
            own, before = max(price * dispersion, least_price), dispersion
            most_adds = tuning.first_moves + number * tuning.more_moves
            found, progress = self._improved(fit, own, price * dispersion, dispersion, most_adds)
            fit = found if progress > 0 else fit
            dispersion = max(loss.dispersion(fit.sums, len(fit.terms)), 1e-9)
            if progress < tuning.least_progress * own and dispersion > _NOISE_SETTLED * before:
                break
        return self._unnested(self._turned(fit))

    def signs(self, terms: Sequence[Term]) -> Ints:
        directions = self.problem.grid.directions.tolist()
        return np.array([term.sign(directions) for term in terms] if any(directions) else [0] * len(terms), np.int64)

    def repeats(self, terms: Sequence[Term]) -> Floats:
        """Per term, the design effect: the factor by which correlated rows of one group raise its variance."""
        effects = (1 + self.tuning.repeat_price * (self.problem.design_effects - 1)).tolist()
        if max(effects, default=1) == 1:
            return np.ones(len(terms))
        return np.array([max([1.0, *(effects[column] for column in term.columns)]) for term in terms])

    def _ridges(self, n_parts: Ints, hessian: Floats, pulls: Floats) -> Floats:
        """Tests and slopes, a term's parts, seldom act together as strongly as each does alone.

        An input that is strong on its own is shrunk less, or it would pay to spread its amount over several lines.
        """
        tuning, means = self.tuning, hessian[0] / hessian[0, 0]
        alone = (pulls - means * pulls[0]) / (hessian.diagonal() - means * hessian[0]).clip(1e-3)
        single = tuning.ridge / (1 + tuning.ridge * np.square(alone) / (2 * tuning.most_shrinking))
        return np.where(n_parts > 1, tuning.joint_ridge, single * n_parts)

    def _improved(self, fit: Fit, price: float, luck: float, dispersion: float, most_adds: int) -> tuple[Fit, float]:
        """Another fit, and how much less it costs. A condition costs `price`, or `luck` scaled to its rows' noise."""
        problem, size = self.problem, len(fit.terms)
        residuals = Residuals(*self.loss.derivatives(fit.sums), fit.values, fit.amounts)
        limits = Limits(self.tuning.split_ridge * dispersion, float(self._min_rows), price * self.tuning.value_price)
        # A few outliers would otherwise attract all candidates.
        farthest = self.tuning.outlier * np.sqrt(dispersion) * self.loss.weights
        tamed = residuals._replace(gradients=residuals.gradients.clip(-farthest, farthest))
        terms = fit.terms + self._proposer.propose(fit.terms, tamed, limits, price)
        basis, signs = Basis.of(terms, problem, self.slopes), self.signs(terms)
        hessian, gradient, noise = basis.moments(residuals.gradients, residuals.curvatures)
        pulls = gradient + hessian[:, :size] @ fit.amounts
        n_parts = basis.rules.lengths + [term.slope != CONSTANT and not term.hinge for term in terms]
        ridges = self._ridges(n_parts, hessian, pulls)
        ridges[:size] = np.minimum(ridges[:size], fit.ridges)
        matrix = _bordered(with_ridge(hessian, ridges * dispersion), pulls)
        lengths = rule_prices(basis.rules.clauses, basis.rules.starts, problem.grid, self._lengths)
        # Two tests that most rows pass amount to an "or" of their opposites, which is hard to read.
        wide = (basis.rules.lengths > 1) & (basis.sizes > len(problem) / 2)
        lengths += self.tuning.joint_price * (n_parts - 1).clip(0) + self.tuning.wide_price * wide
        prices = lengths * np.maximum(price, luck * (self.tuning.noise_price * noise).clip(1) * self.repeats(terms))
        cost = penalised(self.loss, fit.sums, fit.amounts, ridges[:size] * dispersion) + prices[1:size].sum()
        allowed = (basis.sizes >= self._min_rows) & (signs != IMPOSSIBLE)
        chosen, most_terms = np.arange(len(terms)) < size, min(problem.max_rules, self.tuning.max_lines)
        stepwise(matrix, chosen, np.where(allowed, prices, np.inf), signs, most_terms, most_adds)
        kept, loose = self._needed(np.flatnonzero(chosen), hessian, pulls, signs, price)
        # What is left of a large amount must not be shrunk so hard that spreading it pays again.
        ridges[kept] = np.minimum(ridges[kept], 2 * self.tuning.most_shrinking / np.square(loose).clip(1e-12))
        shrunk = with_ridge(hessian[np.ix_(kept, kept)], ridges[kept] * dispersion)
        amounts = np.asarray(np.linalg.solve(shrunk, pulls[kept]), np.float64)
        while True:
            fit = self._refit([terms[at] for at in kept], amounts, ridges[kept], dispersion)
            if (right := fit.amounts * signs[kept] >= 0).all():
                new_cost = penalised(self.loss, fit.sums, fit.amounts, fit.ridges * dispersion) + prices[kept[1:]].sum()
                return fit, float(cost - new_cost)
            kept, amounts = kept[right], fit.amounts[right]

    def _needed(self, kept: Ints, hessian: Floats, pulls: Floats, signs: Ints, price: float) -> tuple[Ints, Floats]:
        """The terms that pay their price without a ridge too, and their amounts then.

        Under a ridge it pays to spread a large amount over several lines that say the same.
        """
        matrix = _bordered(with_ridge(hessian[np.ix_(kept, kept)], np.full(len(kept), _NO_RIDGE)), pulls[kept])
        needed, prices = np.ones(len(kept), bool), np.full(len(kept), price * (1 + self.tuning.line_price))
        stepwise(matrix, needed, prices, signs[kept], len(kept), 0)
        return kept[needed], matrix[-1, :-1][needed]

    def _refit(self, terms: list[Term], amounts: Floats, ridges: Floats, dispersion: float) -> Fit:
        values = Basis.of(terms, self.problem, self.slopes).values()
        amounts, sums = newton(self.loss, values, amounts, ridges * dispersion)
        return Fit(terms, amounts, ridges, values, sums)

    def _turned(self, fit: Fit) -> Fit:
        """The same sums, with each lone test on the side that fewer rows pass."""
        terms, amounts = self._proposer.with_narrow_sides(fit.terms), fit.amounts.copy()
        turned = np.array([new != old for new, old in zip(terms, fit.terms, strict=True)])
        amounts[0] += amounts[turned].sum()
        amounts[turned] *= -1
        return replace(fit, terms=terms, amounts=amounts, values=np.where(turned[:, None], 1 - fit.values, fit.values))

    def _unnested(self, fit: Fit) -> Fit:
        """The same sums, without a list of values that repeats those of another line, unless that is shorter."""
        lone = [(at, own.clauses[0]) for at, own in enumerate(fit.terms) if len(own.clauses) == 1]
        lists = [(at, clause) for at, clause in lone if clause[KIND] == AMONG and fit.terms[at].slope == CONSTANT]
        for (inner, few), (outer, many) in permutations(lists, 2):
            masks = list(zip(few[MASK:], many[MASK:], strict=True))
            if few[COLUMN] != many[COLUMN] or any(own & ~other for own, other in masks):
                continue
            rest = Term(((*many[:MASK], *(other & ~own for own, other in masks)),))
            both = Basis.of([rest, fit.terms[outer]], self.problem, self.slopes)
            new, old = rule_prices(both.rules.clauses, both.rules.starts, self.problem.grid, self._lengths)
            if new <= old and both.sizes[0] >= max(self._min_rows, 1) and rest not in fit.terms:
                terms, amounts, values = fit.terms.copy(), fit.amounts.copy(), fit.values.copy()
                terms[outer], values[outer] = rest, values[outer] - values[inner]
                amounts[inner] += amounts[outer]
                return self._unnested(replace(fit, terms=terms, amounts=amounts, values=values))
        return fit


def _bordered(hessian: Floats, pulls: Floats) -> Floats:
    """The normal equations, as `stepwise` takes them."""
    matrix = np.zeros((len(pulls) + 1, len(pulls) + 1))
    matrix[:-1, :-1] = hessian
    matrix[-1, :-1] = matrix[:-1, -1] = pulls
    return matrix
