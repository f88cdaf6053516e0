"""Moving the cuts of a list from the edges of bins to the real values.

A true threshold mostly lies inside a bin. The search then misses it by a few rows, and may patch those with
conditions on other inputs. Once the cut is exact, the patches save nothing and are dropped.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.data.columns import Column
from treerules.learn.core.arrays import Bits, Flags, Floats, Ints
from treerules.learn.core.binning import NUMERIC, Bins, grid_of
from treerules.learn.core.clauses import ABOVE, AT_MOST, COLUMN, CUT, KIND, BinRules
from treerules.learn.core.coverage import clause_covers
from treerules.learn.core.objective import Loss, row_saving
from treerules.learn.core.problem import Problem
from treerules.learn.core.rule_list import RuleList, free_slot, insert, remove, saving_on
from treerules.learn.rules.unbinning import roundest

_REACH = 2  # a cut moves through at most this many bins either way
_MAX_PASSES = 4
_TIE_BREAK = 1e-6
_TOLERANCE = 1e-9


@dataclass
class _Cut:
    """A bound, and the rows near it by rising value. The first `length` of them lie below it."""

    bins: Bins
    above: bool
    rows: Ints
    values: NDArray[Any]
    length: int


def exact_cuts(
    rules: BinRules, default: int, problem: Problem, columns: Mapping[str, Column], price: float
) -> tuple[BinRules, Problem]:
    """The rules with exact cuts and no idle parts, and the problem on bins that end at those cuts.

    A rounder threshold may lose up to `price`, that of a condition.
    """
    cuts = _inexact_cuts(rules, problem, columns)
    if not cuts:
        return rules, problem
    state = _List(rules, default, problem, cuts)
    for _ in range(_MAX_PASSES):
        state.move_cuts()
        if not state.drop_idle():
            break
    state.move_cuts(slack=price)
    kept = [state.kept[slot] for slot in state.listed.slots.tolist()]
    positions = np.array([position for own in kept for position in own], np.int64)
    clauses, problem = _rebinned(rules.clauses, {at: cuts[at] for at in positions if at in cuts}, problem, columns)
    lengths = np.array([len(own) for own in kept], np.int64)
    return BinRules.from_lengths(clauses[positions], lengths, state.listed.labels[state.listed.slots]), problem


class _List:
    """A list whose clauses are held as the rows that pass them, so that a cut may fall inside a bin."""

    def __init__(self, rules: BinRules, default: int, problem: Problem, cuts: dict[int, _Cut]) -> None:
        self.listed, self._loss, self._cuts = RuleList.of(rules, default, problem), Loss.of(problem), cuts
        self._passing, self._n_rows = clause_covers(rules.clauses, problem.index), len(problem)
        self._everything = problem.index.planes[-1]
        starts = rules.starts.tolist()
        self.kept = {slot: list(range(*starts[at : at + 2])) for at, slot in enumerate(self.listed.slots.tolist())}

    def move_cuts(self, slack: float | None = None) -> None:
        """With `slack`, to round thresholds. Without, a cut also takes rows that a patch gets right, to idle it."""
        listed = self.listed
        for position, slot in enumerate(listed.slots.tolist()):
            if movable := [clause for clause in self.kept[slot] if clause in self._cuts]:
                remove(listed, position, self._loss)
                for clause in movable:
                    self._move(clause, slot, position, slack)
                self._put_back(position)

    def drop_idle(self) -> bool:
        """Drop each rule and condition that saves nothing, from the bottom up. Returns whether there was any."""
        listed, loss, dropped = self.listed, self._loss, False
        for position, slot in reversed(list(enumerate(listed.slots.tolist()))):
            saved, own = remove(listed, position, loss), self.kept[slot]
            if saved <= _TOLERANCE:
                dropped = True
                continue
            for clause in own[::-1]:
                admitted = self._others(slot, clause) & ~self._passing[clause]
                if len(own) > 1 and saving_on(listed, admitted, position, loss) >= -_TOLERANCE:
                    own.remove(clause)
                    dropped = True
            self._put_back(position)
        return dropped

    def _put_back(self, position: int) -> None:
        slot = free_slot(self.listed)
        self.listed.covers[slot] = self._others(slot, -1)
        insert(self.listed, position)

    def _others(self, slot: int, clause: int) -> Bits:
        """The rows that pass all other clauses of the rule."""
        rows: Bits = self._everything
        for other in self.kept[slot]:
            rows = rows if other == clause else rows & self._passing[other]
        return rows

    def _move(self, clause: int, slot: int, position: int, slack: float | None) -> None:
        cut, listed, loss = self._cuts[clause], self.listed, self._loss
        rows, label = cut.rows, listed.labels[slot]
        deciders, in_rule = listed.deciders[rows], _contains(self._others(slot, clause), rows)
        savings = row_saving(loss, rows, listed.labels[deciders], label) * (listed.positions[deciders] >= position)
        if slack is None:
            savings += _TIE_BREAK * loss.weights[rows] * np.where(loss.targets[rows] == label, 1, -1)
        before = cut.length
        _place(cut, savings * in_rule * (-1 if cut.above else 1), slack)
        crossed = rows[min(before, cut.length) : max(before, cut.length)]
        np.bitwise_xor.at(self._passing[clause], crossed >> 6, 1 << (crossed & 63))


def _contains(bits: Bits, rows: Ints) -> Flags:
    inside: Flags = (bits[rows >> 6] >> (rows & 63)) & 1 != 0
    return inside


def _place(cut: _Cut, gains: Floats, slack: float | None) -> None:
    """Move the cut to where the `gains` of the rows below it sum highest: the nearest such place, or the roundest."""
    values = cut.values
    lengths = np.flatnonzero(values[1:] != values[:-1]) + 1
    sums = gains.cumsum()[lengths - 1]
    highest = sums.max()
    best = int(np.where(sums >= highest - _TOLERANCE, abs(lengths - cut.length), len(values)).argmin())
    cut.length = int(lengths[best])
    if slack is not None:
        # Where rows on both sides disagree with the cut, a place that is worse by less than chance is as good.
        wrong = np.minimum(np.concatenate([gains[: cut.length], -gains[cut.length :]]), 0)
        worse = np.flatnonzero(sums < highest - _TOLERANCE - min(math.sqrt(wrong @ wrong) / 2, slack))
        first, last = worse[worse < best].max(initial=-1) + 1, worse[worse > best].min(initial=len(sums)) - 1
        threshold = roundest(cut.bins, values[lengths[first] - 1].item(), values[lengths[last]].item())
        cut.length = int(values.searchsorted(threshold, "right"))


def _inexact_cuts(rules: BinRules, problem: Problem, columns: Mapping[str, Column]) -> dict[int, _Cut]:
    """By the position of their clause: the bounds on columns whose bins hold several values."""
    cuts = {}
    inexact = [own.scale == NUMERIC and bool((own.lows < own.highs).any()) for own in problem.bins]
    for position, (column, kind, code) in enumerate(rules.clauses[:, [COLUMN, KIND, CUT]].tolist()):
        if inexact[column] and kind in (AT_MOST, ABOVE):
            bins, codes = problem.bins[column], problem.grid.codes[column]
            rows = np.flatnonzero(
                (codes >= max(code + 1 - _REACH, 0)) & (codes <= min(code + _REACH, len(bins.lows) - 1))
            )
            values = columns[bins.input.name].values[rows]
            order = values.argsort()
            cuts[position] = _Cut(bins, kind == ABOVE, rows[order], values[order], int((codes[rows] <= code).sum()))
    return cuts


def _rebinned(
    clauses: Ints, cuts: dict[int, _Cut], problem: Problem, columns: Mapping[str, Column]
) -> tuple[Ints, Problem]:
    clauses, grid, bins = clauses.copy(), problem.grid, list(problem.bins)
    codes, by_column = grid.codes.copy(), dict[int, list[int]]()
    for position in cuts:
        by_column.setdefault(clauses[position, COLUMN], []).append(position)
    for column, positions in by_column.items():
        gaps = np.array([cuts[at].values[cuts[at].length - 1 :][:2] for at in positions])
        below, firsts, clauses[positions, CUT] = np.unique(gaps[:, 0], return_index=True, return_inverse=True)
        own, values = bins[column], columns[bins[column].input.name].values
        codes[column] = np.where(codes[column] == len(own.lows), len(below) + 1, below.searchsorted(values))
        bins[column] = replace(own, lows=np.append(own.lows[0], gaps[firsts, 1]), highs=np.append(below, own.highs[-1]))
    return clauses, replace(problem, grid=grid_of(codes, bins)._replace(directions=grid.directions), bins=bins)
