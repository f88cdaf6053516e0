"""Terms worth trying: the branches of shallow trees on the gradients, grown from the root and from the chosen terms."""

from collections.abc import Iterator, Sequence

import numpy as np

from treerules.learn.core.arrays import Flags, Floats, Ints
from treerules.learn.core.binning import NOMINAL
from treerules.learn.core.clauses import ABOVE, AMONG, AT_MOST, COLUMN, CUT, KIND, KNOWN, MASK, MISSING, clause_width
from treerules.learn.core.problem import Problem
from treerules.learn.points.slopes import Slopes
from treerules.learn.points.splitting import BEND, STEP, Limits, Nodes, Residuals, best_splits
from treerules.learn.points.terms import CONSTANT, Basis, Clause, Term
from treerules.learn.points.tuning import Tuning

_PER_NODE = 3


class Proposer:
    def __init__(self, problem: Problem, slopes: Slopes, tuning: Tuning) -> None:
        self._problem, self._slopes, self._tuning = problem, slopes, tuning
        self._depth = min(problem.max_conditions, tuning.max_conditions)
        self._merits = np.zeros(len(problem.bins))  # per column, the most that it has gained at the root
        self._width, grid = clause_width(problem.grid), problem.grid
        self._nominal, self._sizes = (grid.scales == NOMINAL).tolist(), grid.n_bins.tolist()
        self._blanks = (grid.codes.max(axis=1) == grid.n_bins).tolist()

    def propose(self, chosen: Sequence[Term], residuals: Residuals, limits: Limits, price: float) -> list[Term]:
        """None of them is among the `chosen`."""
        tuning, n_columns = self._tuning, len(self._merits)
        gains, clauses = self._split([Term()], [-1], np.ones((1, n_columns), bool), residuals, limits)
        self._merits = np.maximum(self._merits, gains[0].max(axis=1))
        found = list(self._best([Term()], gains, clauses, tuning.candidates // 2, price / 4))
        branches = [term for term in found if term.slope == CONSTANT][: tuning.branches]

        parts = [term.without(clause) for term in chosen for clause in term.clauses]
        stems = [*chosen, *parts, *branches, *(Term(term.clauses) for term in chosen)]
        stems += [Term((self._opposite(term.clauses[0]),)) for term in stems if len(term.clauses) == 1]
        nodes = [term for term in dict.fromkeys(stems) if len(term.clauses) < self._depth and term != Term()]
        moves = [(at, term, own) for at, term in enumerate(chosen) for own in term.clauses if own[KIND] <= AMONG]
        if not nodes and not moves:
            return [term for term in found if term not in chosen]
        columns = np.zeros((len(nodes) + len(moves), n_columns), bool)
        columns[: len(nodes), np.argsort(-self._merits, kind="stable")[: tuning.columns_to_combine]] = True
        for at, node in enumerate(nodes):
            for clause in node.clauses:
                if clause[KIND] > ABOVE or clause[COLUMN] == node.slope:
                    columns[at, clause[COLUMN]] = False
        columns[range(len(nodes), len(columns)), [clause[COLUMN] for _, _, clause in moves]] = True
        loosened = [
            Term(term.without(own).clauses) if own is term.hinge else term.without(own) for _, term, own in moves
        ]
        replaces = [-1] * len(nodes) + [at for at, _, _ in moves]
        gains, clauses = self._split(nodes + loosened, replaces, columns, residuals, limits)

        found += self._best(nodes, gains[: len(nodes)], clauses, tuning.candidates // 2, price / 2)
        for at, (_, term, old) in enumerate(moves, len(nodes)):
            shape = BEND if old is term.hinge else STEP
            new = tuple(clauses[at, old[COLUMN], shape].tolist())
            if gains[at, old[COLUMN], shape] > 0 and new[CUT] >= 0 and new[KIND] != MISSING:
                sides = new, self._opposite(new)
                if old not in sides:
                    found += [term.without(old).narrowed(own, term.slope) for own in sides if own[KIND] == old[KIND]]
        taken = set(chosen)
        return [term for term in dict.fromkeys(found + parts) if term not in taken and self._is_plain(term)]

    def _split(
        self, terms: list[Term], replaces: list[int], columns: Flags, residuals: Residuals, limits: Limits
    ) -> tuple[Floats, Ints]:
        basis = Basis.of(terms, self._problem, self._slopes)
        nodes = Nodes(basis.covers, basis.rules.labels, basis.knots, np.array(replaces, np.int64), columns)
        gains, clauses = np.zeros((*columns.shape, 2)), np.zeros((*columns.shape, 2, self._width), np.int64)
        best_splits(nodes, residuals, self._problem.grid, self._slopes[:4], limits, gains, clauses)
        return gains, clauses

    def _best(self, nodes: list[Term], gains: Floats, clauses: Ints, count: int, least: float) -> Iterator[Term]:
        """Both sides of the best splits. No one node takes all the places, since its splits say much the same."""
        flat = gains.reshape(len(nodes), 2 * gains.shape[1])
        if len(nodes) > 1 and flat.shape[1] > _PER_NODE:
            flat = np.where(flat >= np.partition(flat, -_PER_NODE)[:, [-_PER_NODE]], flat, 0)
        good = np.flatnonzero(flat > least)
        places = np.unravel_index(good[np.argsort(-flat.ravel()[good], kind="stable")[:count]], gains.shape)
        for at, shape, found in zip(places[0].tolist(), places[2].tolist(), clauses[places].tolist(), strict=True):
            node, clause = nodes[at], tuple(found)
            if shape == BEND:
                yield Term(node.clauses, clause[COLUMN])
            if clause[CUT] >= 0:
                slope = clause[COLUMN] if shape == BEND else node.slope
                yield node.narrowed(clause, slope)
                # With the start value, one side of a split of all rows says as much as the other.
                if node != Term() or shape == BEND or self._blanks[clause[COLUMN]]:
                    yield node.narrowed(self._opposite(clause), slope)

    def _opposite(self, clause: Clause) -> Clause:
        column, kind = clause[COLUMN], clause[KIND]
        if kind != AMONG:
            return column, {AT_MOST: ABOVE, ABOVE: AT_MOST, MISSING: KNOWN, KNOWN: MISSING}[kind], *clause[CUT:]
        left = (self._sizes[column] - 64 * word for word in range(self._width - MASK))
        masks = (~word & (-1 if n >= 64 else (1 << max(n, 0)) - 1) for word, n in zip(clause[MASK:], left, strict=True))
        return *clause[:MASK], *masks

    def with_narrow_sides(self, terms: Sequence[Term]) -> list[Term]:
        """A lone test is negated if most rows pass it. A blank or a new value then scores like the majority."""
        wide = (Basis.of(terms, self._problem, self._slopes).sizes > len(self._problem) / 2).tolist()
        return [
            Term((self._opposite(term.clauses[0]),))
            if many and term.slope == CONSTANT and len(term.clauses) == 1 and self._is_two_sided(term.clauses[0])
            else term
            for term, many in zip(terms, wide, strict=True)
        ]

    def _is_two_sided(self, clause: Clause) -> bool:
        return clause[KIND] >= MISSING or not self._blanks[clause[COLUMN]]

    @staticmethod
    def _is_plain(term: Term) -> bool:
        """A slope has at most one test of its own input: the bound where it starts."""
        own = [clause[KIND] for clause in term.clauses if clause[COLUMN] == term.slope]
        return own in ([], [AT_MOST], [ABOVE])
