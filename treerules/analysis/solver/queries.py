"""Questions about real records, answered with the solver.

To the solver a `let` is an axis like any other. Its proofs therefore hold, but its points may ask for a
combination that no inputs give. Only a record whose `let`s have really been calculated counts as found.
"""

import math
from collections.abc import Iterator
from random import Random
from typing import Any, NamedTuple, assert_never

from treerules.analysis.solver.search import Solver
from treerules.model.algebra.axes import RangeAxis, first_member, run
from treerules.model.algebra.formulas import Formula, Space, group_tests
from treerules.model.conditions import And, IsMissing, literals
from treerules.model.errors import DataError
from treerules.model.expressions import Arithmetic, Constant, Expression, Negate, Reference, iter_references
from treerules.model.reference import calculate
from treerules.model.rules import RuleModel
from treerules.model.schema import Value
from treerules.model.values import ValueReader

Record = dict[str, Value | None]

RESTARTS = 16
MOVES_PER_RESTART = 8
ARITHMETIC = "`let` arithmetic prevents a proof"
WORK_LIMIT = "the work limit was reached"
TOO_LARGE = "there are too many rules and distinct values to reason about"
# Sets are bitmasks, so memory grows with tests times cells. 20,000 bands on one input take an eighth of this.
MAX_MASK_BITS = 10**10


def too_large(*models: RuleModel) -> bool:
    bits = 0
    for model in models:
        bits += len(model.rules) ** 2
        for name, tests in group_tests(rule.condition for rule in model.rules).items():
            listed = model.schema.by_name[name].categories if name in model.schema.by_name else ()
            bits += len(tests) * len({*listed, *(value for test in tests for value in literals(test))})
    return bits > MAX_MASK_BITS


class Answer(NamedTuple):
    """Found at `point`; or ruled out by the rules in the mask `causes`; or undecided, for the reason `doubt`."""

    point: list[int] | None = None
    causes: int | None = None
    doubt: str | None = None
    numbers: Record | None = None  # the values that the inputs of `let`s must have

    @property
    def impossible(self) -> bool:
        return self.causes is not None


class RecordFinder:
    """Searches among the rules of one or more models, numbered in a row. Their spaces share one list of axes."""

    def __init__(self, *views: tuple[RuleModel, Space]) -> None:
        self.space = views[0][1]
        self.formulas = [space.formula(rule.condition) for model, space in views for rule in model.rules]
        self._lets = [_Lets(model, space) for model, space in views if model.used_lets]
        impossible = [formula for lets in self._lets for formula in lets.impossible_records()]
        self._impossible = run(len(self.formulas), len(self.formulas) + len(impossible))
        self._inputs = {item.name: space.positions[item.name] for model, space in views for item in model.used_inputs}
        self._operands = {name: self._inputs[name] for lets in self._lets for name in lets.readers}
        self._calculated = [*self._operands.values(), *(axis for lets in self._lets for axis in lets.axes.values())]
        self._rng = Random(0)
        self.solver = Solver(self.space, self.formulas + impossible)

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
        return Answer(doubt=ARITHMETIC)

    def refute(self, goal: Formula, avoid: int = 0) -> Answer:
        """Like `find`, for when only a proof matters: with `let`s, the point may be one that no record gives."""
        point, causes = self.solver.search(goal, avoid | self._impossible)
        if causes is not None:
            return Answer(causes=causes & avoid)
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

    def _near(self, aim: list[int], box: dict[int, int], spread: int) -> Iterator[tuple[Record, dict[int, int]]]:
        """Operands that put themselves and the `let`s in the box, with their cells. One moves at a time."""
        rng = self._rng
        numbers = {name: _some_value(self.space, at, aim[at], rng, spread) for name, at in self._operands.items()}
        trial, movable = numbers, []
        for _ in range(MOVES_PER_RESTART):
            self.solver.work_left -= len(self._calculated)
            cells = self._cells(trial)
            outside = [axis for axis, cell in cells.items() if not cell & box.get(axis, self.space.possible[axis])]
            if cells and not outside:
                yield trial, cells
            if cells and set(outside).isdisjoint(self._operands.values()):
                numbers = trial
                off_aim = outside or [axis for axis, cell in cells.items() if cell != aim[axis]]
                movable = [(lets, name) for lets in self._lets for name, axis in lets.axes.items() if axis in off_aim]
            if not movable:
                return
            lets, name = rng.choice(movable)
            target = _some_value(self.space, lets.axes[name], aim[lets.axes[name]], rng, spread)
            trial = {**numbers, **lets.move(numbers, name, target, rng)}

    def _cells(self, numbers: Record) -> dict[int, int]:
        """The mask of the one cell of each operand and `let`. Empty if a model refuses the operands."""
        found = {axis: numbers[name] for name, axis in self._operands.items()}
        for lets in self._lets:
            if (values := lets.values(numbers)) is None:
                return {}
            found |= {axis: values[name] for name, axis in lets.axes.items()}
        return {axis: 1 << self.space.axes[axis].cell(value) for axis, value in found.items()}


class _Lets:
    """The arithmetic of one model."""

    def __init__(self, model: RuleModel, space: Space) -> None:
        self._space = space
        self._expressions = {let.name: let.expression for let in model.used_lets}
        self.axes = {name: space.positions[name] for name in self._expressions}
        operands = {reference.name for let in model.used_lets for reference in iter_references(let.expression)}
        self.readers = {item.name: ValueReader(item) for item in model.used_inputs if item.name in operands}

    def impossible_records(self) -> Iterator[Formula]:
        """The records that cannot exist: those where a `let` has a value although an operand is missing."""
        for name, expression in self._expressions.items():
            for operand in dict.fromkeys(reference.name for reference in iter_references(expression)):
                yield self._space.formula(And((IsMissing(operand), IsMissing(name, negated=True))))

    def values(self, numbers: Record) -> dict[str, Any] | None:
        """The operands as this model reads them, and its `let`s. None if it refuses the operands."""
        try:
            values = {name: reader.read(numbers[name]) for name, reader in self.readers.items()}
        except DataError:
            return None
        for name, expression in self._expressions.items():
            values[name] = calculate(expression, values)
        return values

    def move(self, numbers: Record, name: str, target: Any, rng: Random) -> Record:
        """A new value for one operand that gives the `let` the `target` value, found by undoing its arithmetic."""
        values = self.values(numbers) or {}
        node: Expression = self._expressions[name]
        while not isinstance(node, Constant):
            if isinstance(node, Arithmetic):
                node, target = _undo(node, target, values, rng)
            elif isinstance(node, Negate):
                node, target = node.operand, target and -target
            elif not isinstance(node, Reference):
                assert_never(node)
            elif node.name in self._expressions:
                node = self._expressions[node.name]
            else:
                return {node.name: target if target == target else None}
        return {}


def _undo(node: Arithmetic, target: Any, values: dict[str, Any], rng: Random) -> tuple[Expression, Any]:
    """One side of the operation, and the value that it needs for the result to be `target` (None for missing)."""
    leftward = isinstance(node.right, Constant) or (not isinstance(node.left, Constant) and rng.random() < 0.5)
    side, other = (node.left, calculate(node.right, values)) if leftward else (node.right, calculate(node.left, values))
    if target is None:
        return side, 0.0 if node.op == "/" and not leftward else None
    if other is None:
        return side, 1.0
    if node.op == "+":
        return side, target - other
    if node.op == "-":
        return side, target + other if leftward else other - target
    if node.op == "*":
        return side, target / other if other else 1.0
    return side, target * other if leftward else other / target if target else 1.0


def _some_value(space: Space, position: int, cell_mask: int, rng: Random, spread: int) -> Any:
    """The cell's example, or a random number in it. The first tries stay near the example, for a plain record."""
    axis, cell = space.axes[position], first_member(cell_mask)
    example = axis.example(cell)
    if not isinstance(axis, RangeAxis) or not isinstance(example, float):
        return example
    if not spread:
        return (
            1.0 if example == 0 and axis.cell(1.0) == cell else example
        )  # a zero operand would fix a product, or void a quotient
    low, high = axis.bounds(cell)
    drawn = round(example + rng.choice((-1, 1, 1)) * 10 ** rng.uniform(-2, spread), 2)
    if not low <= drawn <= high and math.isfinite(high - low):
        drawn = rng.uniform(low, high)
    return drawn if low <= drawn <= high and rng.random() < 0.7 else example
