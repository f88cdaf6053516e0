"""Narrowing and widening rules that all flag, until they flag just what a budget allows."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from treerules.learn.core.arrays import Flags, Floats, Ints, unpack
from treerules.learn.core.binning import NOMINAL, Grid
from treerules.learn.core.clauses import (
    ABOVE,
    AMONG,
    AT_MOST,
    COLUMN,
    CUT,
    KIND,
    BinRules,
    add_clause,
    against_direction,
    flip_bin,
)
from treerules.learn.core.coverage import clause_covers
from treerules.learn.core.problem import Problem
from treerules.support.compiled import kernel

_MOST_WIDENINGS = 8
_VALUES_A_PRICE = 3


class Trimmed(NamedTuple):
    rules: BinRules
    worth: float  # the gains of the flagged rows, less the price of the conditions


class _Edit(NamedTuple):
    merit: float
    rule: int
    clauses: Ints  # none drops the rule


class Trimmer:
    """Flagging a row uses its weight of the `room`, and brings its `gains`. A condition costs `price`."""

    def __init__(self, problem: Problem, gains: Floats, room: float, price: float) -> None:
        self._problem, self._gains, self._room, self._price = problem, gains, room * (1 + 1e-12), price
        self._weights, grid, flagged = problem.row_weights, problem.grid, 1 - (problem.default_class or 0)
        self._ordered = np.flatnonzero((grid.scales != NOMINAL) & (grid.n_bins > 1))
        self._nominal = np.flatnonzero((grid.scales == NOMINAL) & (grid.n_bins > 1))
        # By kind of bound: (ordered columns, cuts).
        cuts = np.arange(grid.n_bins[self._ordered].max(initial=0)) < grid.n_bins[self._ordered, None] - 1
        ways = grid.directions[self._ordered].tolist()
        self._allowed = {
            kind: cuts & np.array([not against_direction(kind, way, flagged) for way in ways], bool)[:, None]
            for kind in (AT_MOST, ABOVE)
        }

    def excess(self, rules: BinRules) -> float:
        flagged = self._times_covered([self._cover(rules[at]) for at in range(len(rules))]) > 0
        return float(self._weights[flagged].sum()) - self._room

    def trimmed(self, start: BinRules) -> Trimmed:
        rules = [start[at] for at in range(len(start))]
        covers, widenings = [self._cover(rule) for rule in rules], 0
        while True:
            times = self._times_covered(covers)
            excess = float(self._weights[times > 0].sum()) - self._room
            alone, edits = times == 1, list[_Edit]()
            for at, rule in enumerate(rules):
                if excess > 0:
                    edits += self._narrowings(at, rule, np.flatnonzero(covers[at] & alone), excess)
                elif widenings < _MOST_WIDENINGS:
                    edits += self._widenings(at, rule, times == 0, -excess)
            if not edits and self._problem.min_support > 1:  # then the other rules may widen into the room
                sizes = [int(np.count_nonzero(cover & alone)) for cover in covers]
                few = [at for at, size in enumerate(sizes) if size < self._problem.min_support]
                edits, widenings = [_Edit(-sizes[at], at, rules[at][:0]) for at in few], 0
            if not edits:
                break
            _, at, clauses = max(edits, key=lambda edit: edit.merit)
            widenings += excess <= 0
            rules[at : at + 1] = [clauses] * bool(len(clauses))
            covers[at : at + 1] = [self._cover(clauses)] if len(clauses) else []
        lengths = np.array([len(rule) for rule in rules], np.int64)
        result = BinRules.from_lengths(np.concatenate([start.clauses[:0], *rules]), lengths, start.labels[: len(rules)])
        return Trimmed(result, float(self._gains[times > 0].sum() - self._price * lengths.sum()))

    def _cover(self, clauses: Ints) -> Flags:
        covers = clause_covers(np.ascontiguousarray(clauses), self._problem.index)
        return unpack(np.bitwise_and.reduce(covers), len(self._problem))

    def _times_covered(self, covers: list[Flags]) -> Ints:
        times = np.zeros(len(self._problem), np.int64)
        for cover in covers:
            times += cover
        return times

    def _histograms(self, columns: Ints, rows: Ints) -> Floats:
        """(2, columns, most bins): the weight and the gains in each bin, without the missing values."""
        grid = self._problem.grid
        sums = np.zeros((2, len(columns), grid.n_bins[columns].max(initial=0)))
        _add_rows(grid, columns, rows, self._weights[rows], self._gains[rows], sums)
        return sums

    def _narrowings(self, at: int, rule: Ints, rows: Ints, excess: float) -> Iterator[_Edit]:
        """The merit is minus the loss for each unit of the excess that goes. Only this rule flags `rows`."""
        grid, weight, gain = self._problem.grid, self._weights[rows].sum(), self._gains[rows].sum()
        yield _Edit((self._price * len(rule) - gain) / min(weight, excess) if len(rows) else np.inf, at, rule[:0])
        if not len(rows):
            return
        room = len(rule) < self._problem.max_conditions

        def merits(kept: Floats, columns: Any, kind: int, price: float) -> Floats:
            """`kept` are the weight and the gains that each choice of clause keeps, on these columns."""
            new = np.not_equal.outer(columns, rule[rule[:, KIND] == kind, COLUMN]).all(axis=-1)
            useful = (kept[0] > 1e-9 * weight) & (kept[0] < weight * (1 - 1e-9)) & (room | ~new)
            losses = (gain - kept[1] + price * new) / np.minimum(weight - kept[0], excess).clip(1e-12)
            return np.where(useful, -losses, -np.inf)

        def edit(merit: float, column: int, kind: int, cut: int = 0, codes: Sequence[int] = ()) -> _Edit:
            longer = np.concatenate([rule, np.zeros_like(rule[:1])])
            clause = longer[-1].copy()
            clause[[COLUMN, KIND, CUT]] = column, kind, cut
            for code in codes:
                flip_bin(clause, code)
            return _Edit(merit, at, longer[: add_clause(longer, len(rule), clause)])

        if len(ordered := self._ordered):
            below = self._histograms(ordered, rows).cumsum(axis=2)
            for kind, kept in ((AT_MOST, below), (ABOVE, below[:, :, -1:] - below)):
                found = np.where(self._allowed[kind], merits(kept, ordered[:, None], kind, self._price), -np.inf)
                place, cut = divmod(int(found.argmax()), found.shape[1])
                yield edit(found.max(), ordered[place], kind, cut)
        for column, bins in zip(self._nominal, self._histograms(self._nominal, rows).swapaxes(0, 1), strict=True):
            listable = np.flatnonzero(bins[0, : grid.n_bins[column] - grid.has_rest[column]])
            if len(listable):
                order = listable[np.argsort(-bins[1, listable] / bins[0, listable], kind="stable")]
                # Choosing among many values fits more noise than choosing a bound.
                price = self._price * max(1, len(order) / _VALUES_A_PRICE)
                found = merits(bins[:, order].cumsum(axis=1), column, AMONG, price)
                yield edit(found.max(), int(column), AMONG, codes=order[: found.argmax() + 1].tolist())

    def _widenings(self, at: int, rule: Ints, unflagged: Flags, room: float) -> Iterator[_Edit]:
        """Each bound, moved outward as far as gains most."""
        for place in np.flatnonzero(rule[:, KIND] <= ABOVE).tolist():
            column, kind, cut = rule[place, [COLUMN, KIND, CUT]].tolist()
            near = np.flatnonzero(self._cover(np.delete(rule, place, axis=0)) & unflagged)
            bins = self._histograms(np.array([column]), near)[:, 0]
            weights, gains = (bins[:, cut + 1 : -1] if kind == AT_MOST else bins[:, cut:0:-1]).cumsum(axis=1)
            gains = np.where(weights <= room * (1 - 1e-9), gains, 0)
            if gains.max(initial=0) > 1e-9:
                wider = rule.copy()
                wider[place, CUT] += (gains.argmax() + 1) * (1 if kind == AT_MOST else -1)
                yield _Edit(gains.max(), at, wider)


@kernel
def _add_rows(grid: Grid, columns: Ints, rows: Ints, weights: Floats, gains: Floats, sums: Floats) -> None:
    for place, column in enumerate(columns):
        for at, row in enumerate(rows):
            code = grid.codes[column, row]
            if code < grid.n_bins[column]:
                sums[0, place, code] += weights[at]
                sums[1, place, code] += gains[at]
