"""One condition, or one `let`, on whole columns."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.data.columns import MISSING_CODE, Column
from treerules.data.convert import missing_mask, stored
from treerules.model.algebra.axes import RANGE_TYPES
from treerules.model.conditions import And, Between, Compare, Condition, InSet, IsMissing, Not, Or, literals
from treerules.model.expressions import Constant, Expression, Negate, Reference
from treerules.model.reference import ARITHMETIC, COMPARISONS
from treerules.model.rules import RuleModel
from treerules.model.schema import Input, InputType, Value

Mask = NDArray[np.bool_]
_BOOLEAN_CODES: dict[Value, int] = {False: 0, True: 1}
_MOST_COMPARED = 4  # more values than this are quicker to look up in a table


def with_lets(model: RuleModel, columns: Mapping[str, Column], n_rows: int) -> dict[str, Column]:
    """The columns, and one more for each `let` that the rules use."""
    columns = dict(columns)
    for let in model.used_lets:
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
    column = columns[condition.name]
    if isinstance(condition, IsMissing):
        return missing_mask(column) if truth != condition.negated else ~missing_mask(column)
    if column.input.type not in RANGE_TYPES:
        return _listed_mask(condition, column, truth)
    if isinstance(condition, InSet):
        mask = np.isin(column.values, [stored(value) for value in condition.values], invert=condition.negated)
    elif isinstance(condition, Between):
        mask = (column.values >= stored(condition.low)) & (column.values <= stored(condition.high))
    else:
        mask = np.asarray(COMPARISONS[condition.op](column.values, stored(condition.value)), np.bool_)
        if truth and condition.op != "!=" and column.input.type is InputType.NUMBER:
            return mask  # NaN has already failed
    mask = (mask if truth else ~mask) & ~missing_mask(column)
    return mask


def _listed_mask(test: Compare | Between | InSet, column: Column, truth: bool) -> Mask:
    item, codes = column.input, column.values
    positions = _BOOLEAN_CODES if item.type is InputType.BOOLEAN else item.positions
    mask: Mask
    if isinstance(test, InSet) or (isinstance(test, Compare) and test.op in ("=", "!=")):
        mask = _among(codes, [positions[value] for value in literals(test) if value in positions], len(positions))
        negated = test.negated if isinstance(test, InSet) else test.op == "!="
        return mask if truth != negated else ~mask & (codes != MISSING_CODE)
    if isinstance(test, Between):
        mask = (codes >= positions[test.low]) & (codes <= positions[test.high])
    else:
        mask = COMPARISONS[test.op](codes, positions[test.value])
    comparable: Mask = (codes != MISSING_CODE) & (codes < len(positions))
    return (mask if truth else ~mask) & comparable


def _among(codes: NDArray[Any], wanted: list[int], n_listed: int) -> Mask:
    if len(wanted) > _MOST_COMPARED:
        by_code = np.zeros(n_listed + 2, np.bool_)  # the last two are for an unknown and a missing value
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
    left, right = _calculate(expression.left, columns), _calculate(expression.right, columns)
    result = ARITHMETIC[expression.op](left, right)
    return np.where(right == 0, np.nan, result) if expression.op == "/" else result
