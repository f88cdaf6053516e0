"""`let`s, scores and computed results on whole columns. NaN carries a missing value along."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from typing import Any, assert_never

import numpy as np
from numpy.typing import NDArray

from treerules.data.columns import MISSING_TIME, Column
from treerules.data.convert import DAY, coded_texts, stored
from treerules.engine.scorecard import PointsTable
from treerules.engine.table.conditions import Columns, Mask, condition_mask, slack_name
from treerules.model.algebra.axes import ListAxis, RangeAxis
from treerules.model.expressions import (
    CALENDAR_FUNCTIONS,
    Add,
    Arithmetic,
    Call,
    Computed,
    Constant,
    Derived,
    Expression,
    Let,
    Negate,
    Reference,
    Score,
)
from treerules.model.schema import Input, InputType
from treerules.model.tolerance import (
    DECADES,
    EPSILON,
    GRIDS,
    MOST_NUDGE,
    MOST_SLACK,
    WHOLE_FROM,
    Accuracy,
    Tolerance,
)

Terms = Mapping[str, Sequence[Add | PointsTable]]
_OPERATIONS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
_MOST_STARTS_COMPARED = 60  # a binary search mispredicts its jumps, so it pays only beyond this


class Calculation:
    """A `place` is what a warning about a zero divisor names. Inside a scale, which has no guards, it is None."""

    def __init__(self, tolerance: Tolerance, columns: Columns, n_rows: int, compiled: bool = False) -> None:
        self.columns = dict(columns)
        self.zero_divisors: dict[str, Mask] = {}
        self._tolerance, self._n_rows, self._compiled = tolerance, n_rows, compiled
        self._known: dict[tuple[Any, ...], tuple[Any, Any]] = {}
        self._applying: Any = True

    @np.errstate(all="ignore")
    def derive(self, lets: Iterable[Derived], terms: Terms, tested: Callable[[str], bool] = bool) -> None:
        """Adds a column for each, with its scale if it has one, and then its slack if it is `tested`."""
        for let in lets:
            own = self._tolerance.scales.get(let.name)
            scale: Any = None
            if isinstance(let, Score):
                values, scale = self._score(let, terms.get(let.name, let.adds), own)
            else:
                values = self._number(let.expression, repr(let.name))
            self.keep(let.name, values)
            if own is not None:
                scale = self._number(own.expression, None) if isinstance(own, Let) else scale
                self.keep(own.name, scale)
                if tested(let.name):
                    slack = EPSILON * scale
                    capped = slack if slack.max(initial=0.0) <= MOST_SLACK else np.minimum(slack, MOST_SLACK)
                    self.keep(slack_name(let.name), capped if capped is slack else np.fmax(capped, 0.0))
            self._known.clear()

    def keep(self, name: str, values: Any) -> None:
        whole = values if np.ndim(values) else np.broadcast_to(values, self._n_rows)
        self.columns[name] = Column(Input(name, InputType.NUMBER), whole)

    @np.errstate(all="ignore")
    def given(self, computed: Computed, place: str) -> Any:
        """The numbers as a caller gets them."""
        values = self._number(computed.expression, place)
        if self._tolerance.accuracy(computed.expression) is Accuracy.EXACT:
            return values
        if self._compiled and np.ndim(values):
            return self._on_paper_by_kernel(values, computed.expression)
        grid = _step_function(self._number(self._tolerance.scale(computed.expression), None), DECADES, GRIDS, 0.0)
        rounded = np.rint(values * grid) / grid
        return (rounded if np.min(grid, initial=1.0) else np.where(grid, rounded, values)) + 0.0

    def _on_paper_by_kernel(self, values: Any, expression: Expression) -> Any:
        from treerules.engine.table import score_kernels
        from treerules.engine.table.kernels import as_read_only

        scale = np.broadcast_to(self._number(self._tolerance.scale(expression), None), self._n_rows)
        return score_kernels.on_paper(as_read_only(np.float64, values.view()), as_read_only(np.float64, scale))

    def _once(self, function: Any, *operands: Any) -> Any:
        """A scale repeats parts of its expression. Keeping the operands keeps their ids apart."""
        key = (function, *(id(own) if isinstance(own, np.ndarray) else repr(own) for own in operands))
        if key not in self._known:
            self._known[key] = function(*operands), operands
        return self._known[key][0]

    def _number(self, expression: Expression, place: str | None) -> Any:
        if isinstance(expression, Constant):
            return np.float64(expression.value)
        if isinstance(expression, Reference):
            return self.columns[expression.name].values
        if isinstance(expression, Negate):
            return self._once(np.negative, self._number(expression.operand, place))
        if isinstance(expression, Call):
            return self._call(expression, place)
        if not isinstance(expression, Arithmetic):
            assert_never(expression)
        left, right = self._number(expression.left, place), self._number(expression.right, place)
        result = self._once(_OPERATIONS[expression.op], left, right)
        if expression.op != "/":
            return result
        zero = right == 0
        if place is not None and (slack := self._tolerance.divisor_slack(expression.right)):
            zero = zero | (self._once(np.abs, right) <= self._number(slack, None))
        if not zero.any():
            return result
        if place is not None:
            noted = np.broadcast_to(zero & (left == left) & self._applying, self._n_rows)
            self.zero_divisors[place] = noted | self.zero_divisors.get(place, False)
        return np.where(zero, np.nan, result)

    def _call(self, call: Call, place: str | None) -> Any:
        if call.function in CALENDAR_FUNCTIONS:
            names = [argument.name for argument in call.arguments if isinstance(argument, Reference)]
            return _calendar(call.function, [self.columns[name] for name in names])
        parts = [self._number(argument, place) for argument in call.arguments]
        if call.function == "abs":
            return self._once(np.abs, parts[0])
        if call.function != "round":
            pairwise = np.minimum if call.function == "min" else np.maximum
            return reduce(lambda one, other: self._once(pairwise, one, other), parts)
        slack = 0.0 if place is None else self._number(self._tolerance.rounding_slack(call.arguments[0]), None)
        return self._once(_round_half_away, parts[0], call.digits, slack)

    def _score(self, score: Score, terms: Iterable[Add | PointsTable], own: Derived | None) -> tuple[Any, Any]:
        total = np.full(self._n_rows, float(score.start))
        scale = np.full(self._n_rows, float(own.start)) if isinstance(own, Score) else None
        for term in terms:
            if self._compiled and self._add_by_kernel(term, repr(score.name), total, scale):
                continue
            if isinstance(term, PointsTable):
                total += self._points(term)
                continue
            self._applying = True if term.condition is None else condition_mask(term.condition, self.columns)
            amount = _or_zero(self._number(term.amount, repr(score.name)), self._applying)
            total += amount
            if scale is not None and not isinstance(term.amount, Constant):
                if self._tolerance.is_own_scale(term.amount):
                    scale += np.abs(amount)
                else:
                    scale += _or_zero(self._number(self._tolerance.scale(term.amount), None), self._applying)
            self._known.clear()
        self._applying = True
        return total, scale

    def _add_by_kernel(self, term: Add | PointsTable, place: str, total: Any, scale: Any) -> bool:
        """Takes the terms of a regression: points for categories, and a factor times a number."""
        from treerules.engine.table import score_kernels
        from treerules.engine.table.kernels import as_codes, as_read_only

        if isinstance(term, PointsTable):
            if not isinstance(term.axis, ListAxis):
                return False
            codes, points = self._points_by_code(term.axis, term.points)
            score_kernels.add_by_code(as_codes(codes.view()), points, total)
            return True
        if isinstance(term.amount, Constant) or not self._tolerance.is_own_scale(term.amount):
            return False
        match term.amount:
            case Arithmetic("*", Constant(factor), rest) | Arithmetic("*", rest, Constant(factor)):
                pass
            case rest:
                factor = 1.0
        self._applying = True if term.condition is None else condition_mask(term.condition, self.columns)
        values = as_read_only(np.float64, np.broadcast_to(self._number(rest, place), self._n_rows))
        applying = np.empty(0, np.bool_) if self._applying is True else self._applying
        score_kernels.add_products(float(factor), values, applying, total, scale)
        self._known.clear()
        return True

    def _points_by_code(self, axis: ListAxis, points: list[float]) -> tuple[NDArray[Any], NDArray[np.float64]]:
        column = self.columns[axis.input.name]
        if column.texts is not None and column.input.categories != axis.input.categories:
            column = coded_texts(column.texts, axis.input)
        return column.values, np.array(points).take(cells_of_codes(axis, column.input))

    def _points(self, table: PointsTable) -> Any:
        axis, points = table
        name = axis.input.name
        if isinstance(axis, ListAxis):
            codes, by_code = self._points_by_code(axis, points)
            return by_code.take(codes)
        assert isinstance(axis, RangeAxis)
        values = self.edge(name) if name not in self.columns else self.columns[name].values
        starts, steps = table.steps()
        if axis.input.type is InputType.NUMBER:
            return _step_function(values, starts, steps, points[0])
        return _step_function(values, [MISSING_TIME + 1, *map(stored, starts)], [points[0], *steps], 0.0)

    def edge(self, name: str) -> Any:
        """The values of an edge, by its `edge_name`."""
        side, _, own = name.partition("\n")
        return _OPERATIONS["-" if side == "low" else "+"](
            self.columns[own].values, self.columns[slack_name(own)].values
        )


def cells_of_codes(axis: ListAxis, item: Input) -> list[int]:
    """The cell of each code of a column of `item`. That of the missing value is last."""
    if axis.other is None:
        return [axis.cell(False), axis.cell(True), 0]
    return [*map(axis.cell, item.categories), axis.other, 0]


def _or_zero(amounts: Any, applying: Any) -> Any:
    """Multiplying by the mask is several times quicker than choosing by it, but leaves NaN and infinity."""
    product = amounts if applying is True else amounts * applying
    if not np.isnan(np.min(product, initial=0.0)):
        return product
    return np.where(product == product, product, 0.0)


def _step_function(values: Any, starts: Sequence[Any], steps: Sequence[float], missing: float) -> Any:
    """Per value, `steps[i]` if it reaches i of the starts, or `missing` if it is NaN."""
    if not np.size(values):
        return np.empty(0)
    first, stop, blanks = 0, len(starts), True
    if len(starts) > 8 and not np.isnan(least := np.min(values)):
        first, stop, blanks = bisect_right(starts, least), bisect_right(starts, np.max(values)), False
        if first == stop:
            return np.float64(steps[first])
    table = np.array([missing, *steps[first : stop + 1]])
    if stop - first > _MOST_STARTS_COMPARED:
        return table.take((np.searchsorted(starts[first:stop], values, "right") + 1) * (values == values))
    cells = np.array(values == values).view(np.uint8) if blanks else np.ones(np.shape(values), np.uint8)
    for start in starts[first:stop]:
        cells += np.asarray(values >= start).view(np.uint8)
    return table.take(cells.astype(np.intp), mode="clip")


def _round_half_away(values: Any, digits: int, slack: Any) -> Any:
    unit = float(10 ** abs(digits))
    there, back = (np.multiply, np.divide) if digits >= 0 else (np.divide, np.multiply)
    size = there(np.abs(values), unit)
    whole = np.floor(size + (0.5 + np.fmax(np.minimum(there(slack, unit), MOST_NUDGE), 0.0)))
    rounded = np.copysign(back(whole, unit), values) + 0.0
    return np.where(size < WHOLE_FROM, rounded, values) if (size >= WHOLE_FROM).any() else rounded


def _calendar(function: str, columns: list[Column]) -> NDArray[np.float64]:
    if function == "hour":
        numbers = columns[0].values // (DAY // 24) % 24
    else:
        days = [own.values if own.input.type is InputType.DATE else own.values // DAY for own in columns]
        if function == "days_between":
            numbers = days[1] - days[0]
        elif function == "weekday":
            numbers = (days[0] + 3) % 7 + 1  # 1970 began on a Thursday
        else:
            import pyarrow as pa
            import pyarrow.compute as pc

            numbers = np.asarray(getattr(pc, function)(pa.array(days[0].astype(np.int32), pa.date32())))
    result: NDArray[np.float64] = numbers.astype(np.float64)
    for column in columns:
        if column.values.min(initial=0) == MISSING_TIME:
            result[column.values == MISSING_TIME] = np.nan
    return result
