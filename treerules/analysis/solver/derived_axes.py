"""The axes of one ruleset whose cells follow from its inputs: `let`s, scores and derived tests.

The solver is told what is cheap to know of them. Scores of constant points are known exactly; for the others, a point
counts only once its inputs have values from which the reference evaluator calculates the same cells.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from datetime import date
from itertools import permutations, product
from typing import Any

from treerules.analysis.solver.scores import PointScore, decimals_needed
from treerules.model.algebra.axes import ListAxis, RangeAxis, mask_of, run
from treerules.model.algebra.formulas import ALWAYS, TRUTH_CELLS, Formula, Space, group_tests
from treerules.model.conditions import (
    And,
    CompareNames,
    IsMissing,
    Not,
    TextMatch,
    literals,
    tested_names,
)
from treerules.model.errors import DataError
from treerules.model.expressions import Call, Constant, Expression, Let, Negate, Reference, Score, names_used
from treerules.model.reference import COMPARISONS, TEXT_MATCHES, derive, refuse_mixed_zones, truth
from treerules.model.rules import RuleModel
from treerules.model.schema import InputType, Value
from treerules.model.tolerance import EPSILON, MOST_SLACK, Accuracy, equal, scale_name
from treerules.model.values import ValueReader

Record = dict[str, Value | None]

_MOST_TEXT_TESTS_RELATED = 60  # of one input; they are compared in pairs
_MOST_DAYS = date.max.toordinal() - 1
_CALENDAR_RANGES = {
    "days_between": (-_MOST_DAYS, _MOST_DAYS),
    "year": (date.min.year, date.max.year),
    "month": (1, 12),
    "weekday": (1, 7),
    "hour": (0, 23),
}


class Calculated:
    """`axes` and `tests` are those to be calculated, and `readers` read the inputs that this takes."""

    def __init__(self, model: RuleModel, space: Space) -> None:
        self.model, self.space = model, space
        self.lets = {let.name: let for let in model.used_lets}
        tests = group_tests(model.used_conditions)
        self.scores: dict[str, PointScore] = {}
        for score in model.used_scores:
            thresholds = [value for test in tests.get(score.name, ()) for value in literals(test)]
            if exact := self._point_score(score, thresholds):
                self.scores[score.name] = exact
        self.tests = space.derived
        needed = {name for test in self.tests for name in tested_names(test)}
        self._lets_needed = []
        for let in reversed(model.used_lets):
            if let.name in needed or let.name not in self.scores:
                self._lets_needed.append(let)
                needed.update(names_used(let))
        self._lets_needed.reverse()
        self.axes = {let.name: space.positions[let.name] for let in self._lets_needed}
        self.readers = {item.name: ValueReader(item) for item in model.used_inputs if item.name in needed}

    def impossible_records(self) -> Iterator[Formula]:
        """Sets of points that no record gives."""
        formula = self.space.formula
        for let in self.lets.values():
            for operand in dict.fromkeys(names_used(let)) if isinstance(let, Let) else ():
                yield formula(And((IsMissing(operand), IsMissing(let.name, negated=True))))
            if isinstance(let, Let):
                yield from self._impossible_values(let)
        compared: dict[frozenset[str], list[CompareNames]] = {}
        matched: dict[str, list[TextMatch]] = {}
        for test, axis in self.tests.items():
            unknown = self.space.within(axis, 1 << TRUTH_CELLS[None])
            present = formula(And(tuple(IsMissing(name, negated=True) for name in tested_names(test))))
            yield self.space.all_of(self.space.complement(present), self.space.complement(unknown))
            item = self.model.schema.by_name.get(test.name)
            if item is None or item.type is not InputType.ORDERED:  # an unknown value has no place in an order
                yield self.space.all_of(present, unknown)
            if isinstance(test, TextMatch):
                matched.setdefault(test.name, []).append(test)
            else:
                compared.setdefault(frozenset(tested_names(test)), []).append(test)
        for comparisons in compared.values():
            yield from self._impossible_comparisons(comparisons)
        for name, matches in matched.items():
            yield from self._impossible_matches(name, matches[:_MOST_TEXT_TESTS_RELATED])

    def blurred(self) -> Iterator[str]:
        """Computed numbers that may count as equal to two different thresholds at once: they lie in no one cell."""
        tolerance = self.model.tolerance
        for name in filter(tolerance.scales.__contains__, self.lets):
            axis, slack = self._axis(name), tolerance.slack(Reference(name))
            widest = slack.value if isinstance(slack, Constant) else MOST_SLACK
            relative = tolerance.accuracy(Reference(name)) is Accuracy.RELATIVE
            lows = sorted(axis.lows)
            for high in filter(math.isfinite, axis.highs):
                reach = 2 * (min(widest, 2 * EPSILON * abs(high)) if relative else widest)
                if bisect_right(lows, high) < bisect_right(lows, high + reach):
                    yield name
                    break

    def values(self, operands: Record) -> dict[str, Any] | None:
        """The operands as this ruleset reads them, and its `let`s. None if it refuses the operands."""
        try:
            values = {name: reader.read(operands[name]) for name, reader in self.readers.items()}
            for test in self.model.name_comparisons:
                refuse_mixed_zones(test, values.get(test.name), values.get(test.other))
        except DataError:
            return None
        derive(self._lets_needed, values, self.model)
        return values

    def cells(self, operands: Record) -> dict[int, int] | None:
        """The cell of each calculated axis."""
        if (values := self.values(operands)) is None:
            return None
        cells = {axis: TRUTH_CELLS[truth(test, values, self.model.schema)] for test, axis in self.tests.items()}
        for name, position in self.axes.items():
            axis, value = self._axis(name), values[name]
            if value is not None and (scale := values.get(scale_name(name))):
                at = bisect_left(axis.cuts, value)
                value = next(
                    (cut for cut in axis.cuts[max(at - 1, 0) : at + 1] if equal(value, cut, EPSILON * scale)), value
                )
            cells[position] = axis.cell(value)
        return cells

    def _axis(self, name: str) -> RangeAxis:
        axis = self.space.axes[self.space.positions[name]]
        assert isinstance(axis, RangeAxis)
        return axis

    def _point_score(self, score: Score, thresholds: list[Any]) -> PointScore | None:
        points = [amount for add in score.adds if (amount := self._constant(add.amount)) is not None]
        decimals = decimals_needed([score.start, *points], thresholds)
        if len(points) < len(score.adds) or decimals is None:
            return None
        formulas = [self.space.formula(add.condition) if add.condition else ALWAYS for add in score.adds]
        adds = list(zip(formulas, points, strict=True))
        return PointScore(self.space, self.space.positions[score.name], score.start, adds, decimals)

    def _constant(self, expression: Expression) -> float | None:
        while isinstance(expression, Reference) and isinstance(let := self.lets.get(expression.name), Let):
            expression = let.expression
        if isinstance(expression, Negate):
            return (value := self._constant(expression.operand)) and -value
        return expression.value if isinstance(expression, Constant) else None

    def _impossible_values(self, let: Let) -> Iterator[Formula]:
        """A constant has one value, a size no negative one, and a calendar function only some whole numbers."""
        axis, position = self._axis(let.name), self.space.positions[let.name]
        function = let.expression.function if isinstance(let.expression, Call) else None
        if (constant := self._constant(let.expression)) is not None:
            yield self.space.within(position, ~(1 << axis.cell(constant)))
        elif function == "abs":
            yield self.space.within(position, run(1, axis.cell(0.0)))
        elif function in _CALENDAR_RANGES:
            least, most = _CALENDAR_RANGES[function]
            bounds = ((cell, *axis.bounds(cell)) for cell in range(1, axis.size))
            empty = (c for c, low, high in bounds if low > most or math.ceil(max(low, least)) > min(high, most))
            yield self.space.within(position, mask_of(empty))
            present = (IsMissing(name, negated=True) for name in names_used(let))
            yield self.space.formula(And((*present, IsMissing(let.name))))

    def _impossible_comparisons(self, tests: list[CompareNames]) -> Iterator[Formula]:
        """Of the same two names, one is below, at or above the other."""

        def holds(test: CompareNames, order: int) -> bool:
            return bool(COMPARISONS[test.op](order if test.name == tests[0].name else -order, 0))

        orders = (0,) if tests[0].name == tests[0].other else (-1, 0, 1)
        for one, other in product(tests, repeat=2):
            possible = {(holds(one, order), holds(other, order)) for order in orders}
            for truths in sorted(set(product((False, True), repeat=2)) - possible):
                yield self.space.all_of(self.space.formula(one, truths[0]), self.space.formula(other, truths[1]))

    def _impossible_matches(self, name: str, tests: list[TextMatch]) -> Iterator[Formula]:
        formula = self.space.formula
        for one, other in permutations(tests, 2):
            matches = TEXT_MATCHES[other.op]
            if other.op in ("contains", one.op) and matches(one.needle, other.needle):
                yield formula(And((one, Not(other))))
            elif one.op == other.op != "contains" and not matches(other.needle, one.needle):
                yield formula(And((one, other)))
        position = self.space.positions[name]
        axis = self.space.axes[position]
        if isinstance(axis, ListAxis) and axis.input.type is InputType.TEXT:
            for test, answer in product(tests, (False, True)):
                listed = enumerate(axis.values, start=1)
                cells = mask_of(at for at, text in listed if TEXT_MATCHES[test.op](str(text), test.needle) == answer)
                yield self.space.all_of(self.space.within(position, cells), formula(test, not answer))
