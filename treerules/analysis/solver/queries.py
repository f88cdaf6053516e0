"""Questions about real records, answered with the solver.

To the solver a `let` is an axis like any other. Its proofs therefore hold, but its points may ask for a
combination that no inputs give. Only a record whose `let`s and derived tests have really been calculated counts
as found.
"""

from collections.abc import Iterator
from copy import copy
from random import Random
from typing import NamedTuple

from treerules.analysis.solver.derived_axes import Calculated
from treerules.analysis.solver.derived_axes import Record as Record
from treerules.analysis.solver.moves import Moves, some_value
from treerules.analysis.solver.search import Solver
from treerules.language.literals import format_name
from treerules.model.algebra.axes import first_member, mask_of, run
from treerules.model.algebra.formulas import NEVER, Formula, Space, group_tests
from treerules.model.conditions import Condition, literals, names_in
from treerules.model.rules import RuleModel

RESTARTS = 16
FEWEST_MOVES, MOST_MOVES = 8, 32  # per restart
ARITHMETIC = "`let` arithmetic prevents a proof"
DERIVED_TESTS = "a comparison of two names or a test on text prevents a proof"
WORK_LIMIT = "the work limit was reached"
TOO_LARGE = "there are too many rules and distinct values to reason about"
# Sets are bitmasks, so memory grows with tests times cells. 20,000 bands on one input take an eighth of this.
MAX_MASK_BITS = 10**10


def too_large(*models: RuleModel) -> bool:
    bits = 0
    for model in models:
        bits += len(model.rules) ** 2
        for name, tests in group_tests(model.used_conditions).items():
            listed = model.schema.by_name[name].categories if name in model.schema.by_name else ()
            bits += len(tests) * len({*listed, *(value for test in tests for value in literals(test))})
    return bits > MAX_MASK_BITS


class Answer(NamedTuple):
    """Found at `point`; or ruled out by the rules in the mask `causes`; or undecided, for the reason `doubt`."""

    point: list[int] | None = None
    causes: int | None = None
    doubt: str | None = None
    numbers: Record | None = None  # the values that the inputs of `let`s and derived tests must have

    @property
    def impossible(self) -> bool:
        return self.causes is not None


def _obstacle_in(condition: Condition, obstacles: dict[str, str]) -> str | None:
    return next(filter(None, map(obstacles.get, names_in(condition))), None) if obstacles else None


def _obstacles(lets: Calculated) -> dict[str, str]:
    why = "is tested against numbers so close that a large amount can equal both"
    found = {name: f"{format_name(name)} {why}" for name in lets.blurred()}
    for score in lets.model.used_scores:
        for add in score.adds:
            if add.condition and (obstacle := _obstacle_in(add.condition, found)):
                found.setdefault(score.name, obstacle)
    return found


class RecordFinder:
    """Searches among the rules of one or more models, numbered in a row. Their spaces share one list of axes."""

    def __init__(self, *views: tuple[RuleModel, Space]) -> None:
        self.space = views[0][1]
        self.formulas = [space.formula(rule.condition) for model, space in views for rule in model.rules]
        own = [Calculated(model, space) for model, space in views]
        self._lets = [lets for lets in own if lets.axes or lets.tests]
        impossible = list(dict.fromkeys(f for lets in own for f in lets.impossible_records() if f != NEVER))
        self._impossible = run(len(self.formulas), len(self.formulas) + len(impossible))
        self._inputs = {item.name: space.positions[item.name] for model, space in views for item in model.used_inputs}
        self._operands = {name: self._inputs[name] for lets in self._lets for name in lets.readers}
        self._owners = {axis: lets for lets in self._lets for axis in (*lets.axes.values(), *lets.tests.values())}
        self._calculated = [*self._operands.values(), *self._owners]
        scores = {score.axis: score for lets in own for score in lets.scores.values()}
        # The axes that are not independent of all others.
        self.tied_axes = [*self._calculated, *(axis for score in scores.values() for axis in score.axes)]
        # For each name that lies in no one cell, or is a score that tests such a name: why proofs about it fail.
        self.obstacles = {name: why for lets in own for name, why in _obstacles(lets).items()}
        # Why no proof can be trusted, if that is so.
        self.obstacle = next(iter(self.obstacles.values()), None)
        rules = (rule for model, _ in views for rule in model.rules) if self.obstacles else ()
        self._blurred_rules = {at: why for at, rule in enumerate(rules) if (why := self.obstacle_in(rule.condition))}
        self.blurred_rules = mask_of(self._blurred_rules)
        self._doubt = ARITHMETIC if any(lets.axes for lets in self._lets) else DERIVED_TESTS
        self._rng = Random(0)
        self.solver = Solver(self.space, self.formulas + impossible, list(scores.values()))

    def obstacle_in(self, condition: Condition) -> str | None:
        return _obstacle_in(condition, self.obstacles)

    def for_sharp_goals(self) -> "RecordFinder":
        """The same finder, for goals from conditions without an obstacle. Its proofs rest on no `blurred_rules`."""
        finder = copy(self)
        finder.obstacle = None
        return finder

    def find(self, goal: Formula, avoid: int = 0) -> Answer:
        """A record for which the goal holds and none of the rules in the mask `avoid` is true."""
        answer = self.refute(goal, avoid)
        if answer.point is None or not self._lets:
            return answer
        aim: list[int] | None = answer.point
        box = self.space.hull(goal)
        for restart in range(RESTARTS):
            for numbers, cells in self._near(aim, box, restart // 2) if aim else ():
                settled = self.space.all_of(goal, Formula(True, tuple(cells.items())))
                if point := self.solver.search(settled, avoid).point:
                    return Answer(point, numbers=numbers)
            if self.exhausted:
                return Answer(doubt=WORK_LIMIT)
            floors = {axis: self._rng.randrange(self.space.axes[axis].size) for axis in self._calculated}
            aim = self.solver.search(goal, avoid | self._impossible, floors).point
        return Answer(doubt=self._doubt)

    def refute(self, goal: Formula, avoid: int = 0) -> Answer:
        """Like `find`, for when only a proof matters: with `let`s, the point may be one that no record gives."""
        point, causes = self.solver.search(goal, avoid | self._impossible)
        if causes is not None and not self.obstacle and (blurred := causes & self.blurred_rules):
            answer = self.refute(goal, avoid & ~self.blurred_rules)
            return answer if answer.impossible else Answer(doubt=self._blurred_rules[first_member(blurred)])
        if causes is not None:
            return Answer(doubt=self.obstacle) if self.obstacle else Answer(causes=causes & avoid)
        return Answer(doubt=WORK_LIMIT) if point is None else Answer(point)

    @property
    def exhausted(self) -> bool:
        """Whether the shared budget is used up. Easy searches still succeed, but no long series should start."""
        return self.solver.exhausted

    def record(self, answer: Answer) -> Record:
        """The record of an answer from `find`. Inputs that do not matter are missing where they can be."""
        assert answer.point is not None
        axes, point = self.space.axes, answer.point
        examples = {name: axes[axis].example(first_member(point[axis])) for name, axis in self._inputs.items()}
        return {**examples, **(answer.numbers or {})}

    def variations(self, goal: Formula, avoid: int, count: int) -> Iterator[Record]:
        """Up to `count` more records at points like those that `find` looks for. Their `let`s may lie elsewhere."""
        axes, rng = self.space.axes, self._rng
        for spread in range(count):
            floors = {axis: rng.randrange(1, axes[axis].size) if spread else 1 for axis in self._inputs.values()}
            if point := self.solver.search(goal, avoid | self._impossible, floors).point:
                yield {name: some_value(axes[at], point[at], rng, spread % 6) for name, at in self._inputs.items()}

    def _near(self, aim: list[int], box: dict[int, int], spread: int) -> Iterator[tuple[Record, dict[int, int]]]:
        """Operands that put themselves and what they give in the box, with their cells. One moves at a time."""
        rng, axes = self._rng, self.space.axes
        numbers = {name: some_value(axes[at], aim[at], rng, spread) for name, at in self._operands.items()}
        trial, movable = numbers, []
        for _ in range(min(FEWEST_MOVES + len(self._owners), MOST_MOVES)):
            self.solver.work_left -= len(self._calculated)
            cells = self._cells(trial)
            outside = [axis for axis, cell in cells.items() if not cell & box.get(axis, self.space.possible[axis])]
            if cells and not outside:
                yield trial, cells
            if cells and set(outside).isdisjoint(self._operands.values()):
                numbers = trial
                off_aim = outside or [axis for axis, cell in cells.items() if cell != aim[axis]]
                movable = [axis for axis in off_aim if axis in self._owners]
            if not movable:
                return
            axis = rng.choice(movable)
            trial = {**numbers, **Moves(self._owners[axis], numbers, aim, rng, spread).towards(axis)}

    def _cells(self, numbers: Record) -> dict[int, int]:
        """The mask of the one cell of each operand and calculated axis. Empty if a model refuses the operands."""
        found: dict[int, int] = {}
        for lets in self._lets:
            if (cells := lets.cells(numbers)) is None:
                return {}
            found |= cells
        found |= {axis: self.space.axes[axis].cell(numbers[name]) for name, axis in self._operands.items()}
        return {axis: 1 << cell for axis, cell in found.items()}
