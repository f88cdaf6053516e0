"""Is there a point where a goal holds and none of some other formulas does?

The search keeps a box of candidates and looks at one corner of it. If that point fails, the formula at fault
gives a gap: a box around the point in which every point fails. The search steps out of the gap along one axis.
When a gap swallows all candidates, it is joined with the gaps that led there into a larger one, which is kept.
This is conflict-driven clause learning on sets of cells; formulas that no visited point meets cost nothing.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from treerules.analysis.solver.scores import PointScore
from treerules.model.algebra.axes import first_member
from treerules.model.algebra.formulas import ALWAYS, Box, Formula, Space, intersection
from treerules.model.algebra.prefilter import FormulaIndex

# Work is counted in formulas and gaps looked at, not in seconds, so that answers are the same on every machine.
SHARED_WORK = 2_000_000
WORK_PER_FORMULA = 25
MOST_WORK_PER_SEARCH = 300_000
LEAST_WORK_PER_SEARCH = 50
GAPS_COMPARED = 6
KEPT_GAPS_PER_WORK = 8
BOUNDS_PER_WORK = 12
WIDE_EFFORT = 4  # of a formula whose alternatives are stepped out of in one pass
STEPS_COMPARED = 32  # in a row without a conflict; later ones take gaps as they come, and exits in turn


class Gap(NamedTuple):
    """A box without solutions, and the mask of the listed formulas that show it."""

    box: Box
    causes: int


class Search(NamedTuple):
    """A `point` (per axis, the mask of one cell), or the formulas that leave none, or neither if work ran out."""

    point: list[int] | None = None
    causes: int | None = None


def size(formula: Formula) -> int:
    return len(formula.bounds) + sum(map(size, formula.parts))


def effort(formula: Formula) -> int:
    """The work of looking at a formula once."""
    return 1 + size(formula) // BOUNDS_PER_WORK


class Solver:
    """Searches among `formulas`, which callers pick by masks of positions. All searches share one budget of work."""

    def __init__(self, space: Space, formulas: Sequence[Formula], scores: Sequence[PointScore] = ()) -> None:
        self.space = space
        self._scores = scores
        self.formulas = formulas
        self.index = FormulaIndex(space, formulas)
        self._efforts = [effort(formula) for formula in formulas]
        self._least_work = LEAST_WORK_PER_SEARCH * (1 + sum(score.effort for score in scores))
        self.reset_budget()
        self._corner = [cells & -cells for cells in space.possible]

    def reset_budget(self) -> None:
        self.work_left = SHARED_WORK + WORK_PER_FORMULA * len(self.formulas)

    @property
    def exhausted(self) -> bool:
        return self.work_left <= 0

    def holding(self, point: Sequence[int], among: int) -> Iterator[int]:
        """The positions of the formulas that hold at the point, from both ends: lists often grow ever wider."""
        candidates, from_end = self.index.at(point, among), False
        while candidates:
            position = candidates.bit_length() - 1 if from_end else first_member(candidates)
            candidates, from_end = candidates ^ 1 << position, not from_end
            self.work_left -= self._efforts[position]
            if self.formulas[position].holds(point):
                yield position

    def search(self, goal: Formula, avoid: int, floors: Mapping[int, int] | None = None) -> Search:
        """On each axis, try the lowest cells first (so the missing value), or those from its floor upwards."""
        floors = floors or {}
        box, point = list(self.space.possible), list(self._corner)

        def narrow(axis: int, cells: int) -> None:
            box[axis] = cells
            if axis in floors:
                cells = cells >> floors[axis] << floors[axis] or cells
            point[axis] = cells & -cells

        for axis in floors:
            narrow(axis, box[axis])
        for axis, cells in goal.bounds if goal.conjunctive else ():
            narrow(axis, cells)
        wanted = dict.fromkeys(goal.parts if goal.conjunctive else (goal,))
        step_effort = effort(goal)
        steps: list[tuple[int, int, Gap | None]] = []  # an axis, its cells before, and the gap that forced the step
        kept: list[Gap] = []
        stop_at = self.work_left - max(self._least_work, min(MOST_WORK_PER_SEARCH, self.work_left // 10))
        gaps: Iterator[Gap] = iter(())  # as it goes on, it sees the point as that is by then
        in_a_row = 0
        while self.work_left > stop_at:
            if not (found := in_a_row > STEPS_COMPARED and self._tightest(gaps, box, 1)):
                self.work_left -= step_effort + len(kept) // KEPT_GAPS_PER_WORK
                gaps = self._gaps(point, wanted, avoid, kept)
                if not (found := self._tightest(gaps, box, GAPS_COMPARED)):
                    return Search(point)
            gap, exits = found
            in_a_row = in_a_row + 1 if exits else 0
            while not exits:
                if not steps:
                    return Search(causes=gap.causes)
                axis, before, forced_by = steps.pop()
                narrow(axis, before)
                if before & ~gap.box.get(axis, before):
                    if forced_by is None:
                        kept.append(gap)
                        exits = [axis]
                    else:
                        gap = _resolve(gap, forced_by, axis)
            axis = exits[in_a_row % len(exits) if in_a_row > STEPS_COMPARED else 0]
            steps.append((axis, box[axis], gap if len(exits) == 1 else None))
            narrow(axis, box[axis] & ~gap.box[axis])
        return Search()

    def _gaps(self, point: list[int], wanted: Collection[Formula], avoid: int, kept: list[Gap]) -> Iterator[Gap]:
        for gap in reversed(kept):
            for axis, cells in gap.box.items():
                if not cells & point[axis]:
                    break
            else:
                yield gap
        for formula in wanted:
            if not formula.holds(point):
                yield Gap(self._same_truth(formula, False, point, {}), 0)
        for position in self.holding(point, avoid):
            formula = self.formulas[position]
            if formula.parts and formula.conjunctive:
                # What the goal demands anyway need not shrink the gap: this keeps a repeated list of `or`s cheap.
                formula = formula._replace(parts=tuple(part for part in formula.parts if part not in wanted))
            if self._efforts[position] >= WIDE_EFFORT and (formula.parts or not formula.conjunctive):
                yield from (Gap(box, 1 << position) for box in self._alternatives(formula, point))
            else:
                yield Gap(self._same_truth(formula, True, point, {}), 1 << position)
        for score in self._scores:
            self.work_left -= score.effort
            if box := score.gap(point, self._same_truth):
                yield Gap(box, 0)

    def _alternatives(self, formula: Formula, point: list[int]) -> Iterator[Box]:
        """A box within the formula for each alternative of its longest `or` that holds."""
        longest, rest = formula, ALWAYS
        if formula.conjunctive:
            longest = max(formula.parts, key=size)
            rest = formula._replace(parts=tuple(part for part in formula.parts if part is not longest))
        for alternative in chain((Formula(True, (bound,)) for bound in longest.bounds), longest.parts):
            if alternative.holds(point):
                if not rest.holds(point):
                    return
                yield self._same_truth(alternative, True, point, self._same_truth(rest, True, point, {}))
                self.work_left -= effort(rest)

    @staticmethod
    def _tightest(gaps: Iterator[Gap], box: list[int], most: int) -> tuple[Gap, list[int]] | None:
        """Of the first few gaps, the one that leaves the least of the box, with its exits: the axes that lead out."""
        best, lowest = None, (len(box) + 1, 0)
        for count, gap in enumerate(gaps, start=1):
            exits = [axis for axis, cells in gap.box.items() if box[axis] & cells != box[axis]]
            score = len(exits), (box[exits[0]] & ~gap.box[exits[0]]).bit_count() if len(exits) == 1 else 0
            if score < lowest:
                best, lowest = (gap, exits), score
            if not exits or count == most:
                break
        return best

    def _same_truth(self, formula: Formula, truth: bool, point: list[int], box: Box) -> Box:
        """Narrow `box` around the point until the formula has throughout it the `truth` that it has there."""
        needs_all = formula.conjunctive is truth
        for axis, cells in formula.bounds:
            alike = cells if truth else self.space.possible[axis] ^ cells
            if alike & point[axis]:
                box[axis] = box[axis] & alike if axis in box else alike
                if not needs_all:
                    return box
        for part in formula.parts:
            if needs_all or part.holds(point) is truth:
                self._same_truth(part, truth, point, box)
                if not needs_all:
                    break
        return box


def _resolve(one: Gap, other: Gap, along: int) -> Gap:
    """The resolution step: the union of two gaps along one axis, and their intersection on the others."""
    box = intersection(one.box, other.box) | {along: one.box[along] | other.box[along]}
    return Gap(box, one.causes | other.causes)
