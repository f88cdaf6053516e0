"""Narrowing and widening rules that all flag, until they flag just what a budget allows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from treerules.learn.core.arrays import Flags, Floats, Ints, unpack
from treerules.learn.core.binning import NOMINAL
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

_MOST_WIDENINGS = 8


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
        self._weights = problem.row_weights

    def excess(self, rules: BinRules) -> float:
        flagged = self._times_covered([self._cover(rules[at]) for at in range(len(rules))]) > 0
        return float(self._weights[flagged].sum()) - self._room

    def trimmed(self, start: BinRules) -> Trimmed:
        rules = [start[at] for at in range(len(start))]
        covers, widenings = [self._cover(rule) for rule in rules], 0
        while True:
            times = self._times_covered(covers)
            excess = float(self._weights[times > 0].sum()) - self._room
            edits: list[_Edit] = []
            for at, rule in enumerate(rules):
                if excess > 0:
                    edits += self._narrowings(at, rule, np.flatnonzero(covers[at] & (times == 1)), excess)
                elif widenings < _MOST_WIDENINGS:
                    edits += self._widenings(at, rule, times == 0, -excess)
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

    def _histograms(self, column: int, rows: Ints) -> Floats:
        """The weight and the gains in each bin, without the missing values."""
        codes, n_bins = self._problem.grid.codes[column, rows], self._problem.grid.n_bins[column]
        return np.array([np.bincount(codes, own[rows], n_bins + 1)[:-1] for own in (self._weights, self._gains)])

    def _narrowings(self, at: int, rule: Ints, rows: Ints, excess: float) -> Iterator[_Edit]:
        """The merit is minus the loss for each unit of the excess that goes. Only this rule flags `rows`."""
        grid, weight, gain = self._problem.grid, self._weights[rows].sum(), self._gains[rows].sum()
        yield _Edit((self._price * len(rule) - gain) / min(weight, excess) if len(rows) else np.inf, at, rule[:0])
        flagged = 1 - (self._problem.default_class or 0)
        for column in np.flatnonzero(grid.n_bins > 1).tolist() if len(rows) else ():
            bins = self._histograms(column, rows)
            if grid.scales[column] == NOMINAL:
                listable = np.flatnonzero(bins[0, : grid.n_bins[column] - grid.has_rest[column]])
                order = listable[np.argsort(-bins[1, listable] / bins[0, listable], kind="stable")]
                kept = {AMONG: bins[:, order].cumsum(axis=1)}
            else:
                below = bins.cumsum(axis=1)
                kept = {AT_MOST: below[:, :-1], ABOVE: below[:, -1:] - below[:, :-1]}
            for kind, (weights, gains) in kept.items():
                new = not ((rule[:, COLUMN] == column) & (rule[:, KIND] == kind)).any()
                useful = (weights > 1e-9 * weight) & (weights < weight * (1 - 1e-9))
                barred = against_direction(kind, grid.directions[column], flagged)
                if barred or not useful.any() or len(rule) + new > self._problem.max_conditions:
                    continue
                merits = (gains - gain - self._price * new) / np.clip(weight - weights, 1e-300, excess).clip(1e-12)
                best = int(np.where(useful, merits, -np.inf).argmax())
                clause, longer = np.zeros(rule.shape[1], np.int64), np.pad(rule, ((0, 1), (0, 0)))
                clause[[COLUMN, KIND, CUT]] = column, kind, 0 if kind == AMONG else best
                for code in order[: best + 1].tolist() if kind == AMONG else ():
                    flip_bin(clause, code)
                yield _Edit(merits[best], at, longer[: add_clause(longer, len(rule), clause)])

    def _widenings(self, at: int, rule: Ints, unflagged: Flags, room: float) -> Iterator[_Edit]:
        """Each bound, moved outward as far as gains most."""
        for place in np.flatnonzero(rule[:, KIND] <= ABOVE).tolist():
            column, kind, cut = rule[place, [COLUMN, KIND, CUT]].tolist()
            bins = self._histograms(column, np.flatnonzero(self._cover(np.delete(rule, place, axis=0)) & unflagged))
            weights, gains = (bins[:, cut + 1 : -1] if kind == AT_MOST else bins[:, cut:0:-1]).cumsum(axis=1)
            gains = np.where(weights <= room * (1 - 1e-9), gains, 0)
            if gains.max(initial=0) > 1e-9:
                wider = rule.copy()
                wider[place, CUT] += (gains.argmax() + 1) * (1 if kind == AT_MOST else -1)
                yield _Edit(gains.max(), at, wider)
