"""One condition, or one `let`, on whole columns."""

from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Any, assert_never

import numpy as np
from numpy.typing import NDArray

from treerules.data.columns import Column
from treerules.data.convert import missing_mask, stored
from treerules.model.algebra.axes import RANGE_TYPES
from treerules.model.conditions import (
    Among,
    And,
    Bounded,
    Condition,
    IsMissing,
    Not,
    Or,
    constraint,
)
from treerules.model.expressions import Arithmetic, Constant, Expression, Let, Negate, Reference
from treerules.model.reference import ARITHMETIC, COMPARISONS
from treerules.model.rules import RuleModel
from treerules.model.schema import Input, InputType, Value

Mask = NDArray[np.bool_]
_BOOLEAN_CODES: dict[Value, int] = {False: 0, True: 1}
_MOST_COMPARED = 4  # more values than this are quicker to look up in a table


def with_lets(model: RuleModel, columns: Mapping[str, Column], n_rows: int) -> dict[str, Column]:
    """The columns, and one more for each `let` that the rules use."""
    return calculate_lets(model.used_lets, columns, n_rows)


def calculate_lets(lets: Iterable[Let], columns: Mapping[str, Column], n_rows: int) -> dict[str, Column]:
    """The columns, and one more for each of `lets`, which may refer to columns and to earlier `let`s."""
    columns = dict(columns)
    for let in lets:
        with np.errstate(all="ignore"):
            values = _calculate(let.expression, columns)
        columns[let.name] = Column(Input(let.name, InputType.NUMBER), np.broadcast_to(values, n_rows))
    return columns


def condition_mask(condition: Condition, columns: Mapping[str, Column], truth: bool = True) -> Mask:
    """A new array that marks the rows on which the condition is true, or false. Unknown is neither."""
    mask: Mask
    if isinstance(condition, Not):
        return condition_mask(condition.part, columns, not truth)
    if isinstance(condition, And | Or):
        combine = np.logical_and if isinstance(condition, And) == truth else np.logical_or
        mask = condition_mask(condition.parts[0], columns, truth)
        for part in condition.parts[1:]:
            combine(mask, condition_mask(part, columns, truth), out=mask)
        return mask
    column, asked = columns[condition.name], constraint(condition)
    if isinstance(asked, IsMissing):
        return missing_mask(column) if truth != asked.negated else ~missing_mask(column)
    if isinstance(asked, Among):
        mask = _among(column, asked.values)
        return mask if truth != asked.negated else ~mask & ~missing_mask(column)
    if isinstance(asked, Bounded):
        return _within(column, asked, truth)
    assert_never(asked)


def _within(column: Column, asked: Bounded, truth: bool) -> Mask:
    item, ordered = column.input, column.input.type is InputType.ORDERED
    passes = (COMPARISONS[op](column.values, item.positions[v] if ordered else stored(v)) for op, v in asked.bounds)
    mask: Mask = reduce(np.logical_and, passes)
    if truth and item.type is InputType.NUMBER:
        return mask  # NaN has already failed
    comparable = ~missing_mask(column)
    if ordered:
        comparable &= column.values < len(item.positions)  # an unknown value has no place in the order
    return (mask if truth else ~mask) & comparable


def _among(column: Column, values: tuple[Value, ...]) -> Mask:
    if column.input.type in RANGE_TYPES:
        return np.isin(column.values, [stored(value) for value in values])
    positions = _BOOLEAN_CODES if column.input.type is InputType.BOOLEAN else column.input.positions
    codes, wanted = column.values, [positions[value] for value in values if value in positions]
    if len(wanted) > _MOST_COMPARED:
        by_code = np.zeros(len(positions) + 2, np.bool_)  # the last two are for an unknown and a missing value
        by_code[wanted] = True
        return by_code.take(codes)
    mask = np.zeros(len(codes), np.bool_)
    for code in wanted:
        mask |= codes == code
    return mask


def _calculate(expression: Expression, columns: Mapping[str, Column]) -> Any:
    if isinstance(expression, Constant):
        return np.float64(expression.value)
    if isinstance(expression, Reference):
        return columns[expression.name].values
    if isinstance(expression, Negate):
        return -_calculate(expression.operand, columns)
    if not isinstance(expression, Arithmetic):
        assert_never(expression)
    left, right = _calculate(expression.left, columns), _calculate(expression.right, columns)
    result = ARITHMETIC[expression.op](left, right)
    return np.where(right == 0, np.nan, result) if expression.op == "/" else result
