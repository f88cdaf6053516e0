"""The terms of a sum, and their values on the rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.learn.core.arrays import Bits, Floats, Ints
from treerules.learn.core.clauses import ABOVE, AT_MOST, COLUMN, CUT, KIND, BinRules, clause_width
from treerules.learn.core.coverage import clause_covers
from treerules.learn.core.problem import Problem
from treerules.learn.points.slopes import Slopes
from treerules.support.compiled import kernel

Clause = tuple[int, ...]
Singles = NDArray[np.float32]
CONSTANT = -1
IMPOSSIBLE = 2
_ROWS_AT_ONCE = 1024  # so that the values of all terms stay in the processor's cache


class Term(NamedTuple):
    """1 where all clauses hold or, with a `slope` column, how far that lies from a knot; elsewhere 0.

    The knot is the term's bound on that column, so that the sum does not jump there, or else the column's centre.
    """

    clauses: tuple[Clause, ...] = ()
    slope: int = CONSTANT

    @property
    def hinge(self) -> Clause | None:
        return next((own for own in self.clauses if own[COLUMN] == self.slope and own[KIND] <= ABOVE), None)

    @property
    def columns(self) -> list[int]:
        return list({self.slope, *[clause[COLUMN] for clause in self.clauses]} - {CONSTANT})

    def without(self, clause: Clause) -> "Term":
        return Term(tuple([own for own in self.clauses if own != clause]), self.slope)

    def narrowed(self, clause: Clause, slope: int) -> "Term":
        """`clause` takes the place of one of its kind on its column."""
        kept = [own for own in self.clauses if own[:CUT] != clause[:CUT]]
        return Term(tuple(sorted([*kept, clause])), slope)

    def sign(self, directions: Sequence[int]) -> int:
        """The sign that its amount must have to keep the monotone `directions`: 0 for any, or IMPOSSIBLE."""
        hinge, signs = self.hinge, set()
        if self.slope != CONSTANT:
            signs.add(directions[self.slope])
        own_sign = 1 if self.slope == CONSTANT else 0 if hinge is None else 1 if hinge[KIND] == ABOVE else -1
        for clause in self.clauses:
            if clause is not hinge and clause[KIND] <= ABOVE and (direction := directions[clause[COLUMN]]):
                signs.add(direction * own_sign * (-1 if clause[KIND] == AT_MOST else 1) or IMPOSSIBLE)
        signs.discard(0)
        return IMPOSSIBLE if len(signs) > 1 else sum(signs)


@dataclass(frozen=True)
class Basis:
    """Terms as the kernels take them. The labels of `rules` are their slope columns."""

    rules: BinRules
    covers: Bits  # (terms, words)
    knots: Floats
    slopes: Slopes
    n_rows: int

    @classmethod
    def of(cls, terms: Sequence[Term], problem: Problem, slopes: Slopes) -> "Basis":
        flat = [clause for term in terms for clause in term.clauses]
        clauses = np.array(flat, np.int64).reshape(len(flat), -1 if flat else clause_width(problem.grid))
        lengths, columns = np.array([(len(term.clauses), term.slope) for term in terms], np.int64).T.copy()
        rules = BinRules.from_lengths(clauses, lengths, columns)
        passing, owners = clause_covers(clauses, problem.index), np.repeat(np.arange(len(terms)), lengths)
        covers, knots = np.tile(problem.index.planes[-1], (len(terms), 1)), np.zeros(len(terms))
        if flat:
            covers[lengths > 0] = np.bitwise_and.reduceat(passing, rules.starts[:-1][lengths > 0])
        hinges = (clauses[:, COLUMN] == columns[owners]) & (clauses[:, KIND] <= ABOVE)
        knots[owners[hinges]] = slopes.cuts[clauses[hinges, COLUMN], clauses[hinges, CUT]]
        return cls(rules, covers, knots, slopes, len(problem))

    def values(self, scales: Singles | None = None, first: int = 0, stop: int | None = None) -> Singles:
        """(terms, rows), each row multiplied by its scale. `first` is a multiple of 64."""
        stop = self.n_rows if stop is None else min(stop, self.n_rows)
        scales = np.ones(self.n_rows, np.float32) if scales is None else scales
        out = np.empty((len(self.knots), stop - first), np.float32)
        _fill(self.covers.view(np.uint8), self.rules.labels, self.knots, self.slopes.values, scales, first, _BITS, out)
        return out

    @cached_property
    def sizes(self) -> Ints:
        sizes: Ints = np.bitwise_count(self.covers.view(np.uint64)).sum(axis=1, dtype=np.int64)
        return sizes

    def moments(self, gradients: Floats, curvatures: Floats) -> tuple[Floats, Floats, Floats]:
        """The Hessian and the negative gradient of the loss in the amounts of the terms, and each term's noise.

        The noise is the sandwich estimate of how much the term's gradient varies by chance, as a multiple of what it
        would if all rows were equally noisy. The first term is the start value.
        """
        roots = np.sqrt(curvatures.clip(1e-12))
        scales, pulls = roots.astype(np.float32), (gradients / roots).astype(np.float32)
        squares = np.square(pulls)
        hessian, (gradient, linear, square) = np.zeros((len(self.knots),) * 2), np.zeros((3, len(self.knots)))
        for first in range(0, self.n_rows, _ROWS_AT_ONCE):
            block, rows = self.values(scales, first, first + _ROWS_AT_ONCE), slice(first, first + _ROWS_AT_ONCE)
            hessian += block @ block.T
            gradient += block @ pulls[rows]
            linear += block @ (squares[rows] * scales[rows])
            square += np.square(block, out=block) @ squares[rows]
        means = hessian[0] / hessian[0, 0]
        # The variance that the term itself explains, on the smaller side of its split, is not counted as noise.
        few = np.where(self.rules.labels == CONSTANT, np.minimum(self.sizes, self.n_rows - self.sizes), self.sizes)
        scatter = square - 2 * means * linear + means**2 * square[0] - gradient**2 / few.clip(1)
        even = (hessian.diagonal() - means * hessian[0]).clip(1e-3) * square[0] / hessian[0, 0]
        return hessian, gradient, scatter / even.clip(1e-30)


_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little").astype(np.float32)


@kernel
def _fill(
    covers: NDArray[np.uint8],
    columns: Ints,
    knots: Floats,
    values: Singles,
    scales: Singles,
    first: int,
    bits: Singles,
    out: Singles,
) -> None:
    size, scales = out.shape[1], scales[first:]
    for term in range(len(columns)):
        row, cover = out[term], covers[term, first // 8 :]
        for byte in range(size // 8):
            pattern = cover[byte]
            for bit in range(8):
                row[np.uint64(8 * byte + bit)] = bits[pattern, bit]
        for at in range(size // 8 * 8, size):
            row[at] = bits[cover[at // 8], at % 8]
        for at in range(size):
            row[at] *= scales[at]
        if columns[term] != CONSTANT:
            own, knot = values[columns[term], first:], np.float32(knots[term])
            for at in range(size):
                row[at] *= own[at] - knot if own[at] == own[at] else np.float32(0)
