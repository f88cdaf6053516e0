"""One condition on whole columns."""

from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from typing import Any, assert_never

import numpy as np
from numpy.typing import NDArray

from treerules.data.columns import MISSING_CODE, Column
from treerules.data.convert import CellError, missing_mask, python_values, stored
from treerules.engine.layout import side_tested
from treerules.model.algebra.axes import RANGE_TYPES
from treerules.model.conditions import (
    Among,
    And,
    Bounded,
    Comparator,
    CompareNames,
    Condition,
    IsMissing,
    Not,
    Or,
    TextMatch,
    constraint,
    tested_names,
)
from treerules.model.errors import DataError
from treerules.model.reference import COMPARISONS, refuse_mixed_zones
from treerules.model.schema import Input, InputType, Value
from treerules.model.tolerance import MOST_SLACK
from treerules.model.values import fold

Mask = NDArray[np.bool_]
Columns = Mapping[str, Column]
_Given = Callable[[Condition, bool], Mask | None]
_BOOLEAN_CODES: dict[Value, int] = {False: 0, True: 1}
_MOST_COMPARED = 4  # more values than this are quicker to look up in a table
_LISTED = (InputType.CATEGORY, InputType.ORDERED)
_MATCHES = {"contains": "match_substring", "starts with": "starts_with", "ends with": "ends_with"}


def slack_name(name: str) -> str:
    """The column that holds the slack of an inexact number."""
    return f"slack\n{name}"


def condition_mask(condition: Condition, columns: Columns, truth: bool = True, given: _Given | None = None) -> Mask:
    """A new array that marks the rows on which the condition is true, or false. Unknown is neither.

    `given` may answer for any part, with a mask or with one truth for all rows, and else returns None.
    Its answer may be returned as it is.
    """
    mask: Mask
    if given and (answer := given(condition, truth)) is not None:
        return answer
    if isinstance(condition, Not):
        return condition_mask(condition.part, columns, not truth, given)
    if isinstance(condition, And | Or):
        combine = np.logical_and if isinstance(condition, And) == truth else np.logical_or
        return reduce(combine, (condition_mask(part, columns, truth, given) for part in condition.parts))
    if isinstance(condition, CompareNames | TextMatch):
        mask, known = derived_truth(condition, columns)
        return (mask if truth else ~mask) & known
    column, asked = columns[condition.name], constraint(condition)
    if isinstance(asked, IsMissing):
        return missing_mask(column) if truth != asked.negated else ~missing_mask(column)
    slack = columns.get(slack_name(condition.name))
    if isinstance(asked, Among):
        if slack is None:
            mask = _among(column, asked.values)
        else:
            mask = reduce(np.logical_or, (_compare(column.values, "=", v, slack.values) for v in asked.values))
        return mask if truth != asked.negated else ~mask & ~missing_mask(column)
    if isinstance(asked, Bounded):
        return _within(column, asked, truth, slack and slack.values)
    assert_never(asked)


def derived_truth(test: CompareNames | TextMatch, columns: Columns) -> tuple[Mask, Mask]:
    """Whether the test holds, and the rows on which that is known."""
    one = columns[test.name]
    if isinstance(test, TextMatch):
        return _arrow_test(_MATCHES[test.op], one.texts, pattern=test.needle), ~missing_mask(one)
    other, kind = columns[test.other], one.input.type
    known = ~(missing_mask(one) | missing_mask(other))
    left, right = one.values, other.values
    if kind is InputType.TEXT:
        return _arrow_test("equal" if test.op == "=" else "not_equal", one.texts, other.texts), known
    if kind in _LISTED and test.op in ("=", "!="):
        names = [_identity_name(name) for name in tested_names(test)]
        identities = columns if all(name in columns for name in names) else _identities([one, other])
        left, right = (identities[name].values for name in names)
    elif kind is InputType.ORDERED:
        places = one.input.positions
        right = np.array([*(places.get(own, len(places)) for own in other.input.categories), len(places), 0]).take(
            right
        )
        known &= (left < len(places)) & (right < len(places))
    slacks = [columns[own].values for own in map(slack_name, tested_names(test)) if own in columns]
    slack = np.minimum(slacks[0] + slacks[1], MOST_SLACK) if slacks[1:] else next(iter(slacks), None)
    return _compare(left, test.op, right, slack), known


def ready_to_compare(tests: Iterable[CompareNames], columns: Columns) -> dict[str, Column]:
    """Checks the inputs that are compared with each other, and gives the columns that this needs besides theirs."""
    listed: dict[str, Column] = {}
    for test in (test for test in tests if test.name in columns and test.other in columns):
        one, other = columns[test.name], columns[test.other]
        if one.input.type in _LISTED:
            listed |= {test.name: one, test.other: other}
        elif one.zoned is not None or other.zoned is not None:
            mixed = (False if one.zoned is None else one.zoned) != (False if other.zoned is None else other.zoned)
            for row in np.flatnonzero(mixed & ~missing_mask(one) & ~missing_mask(other))[:1].tolist():
                try:
                    refuse_mixed_zones(test, *(python_values(own.take(slice(row, row + 1)))[0] for own in (one, other)))
                except DataError as error:
                    raise CellError(str(error), error.field, row) from None
    return _identities(listed.values()) if listed else {}


def _identity_name(name: str) -> str:
    return f"identity\n{name}"


def _identities(columns: Iterable[Column]) -> dict[str, Column]:
    """Codes that are equal, across these columns of categories, where the values are."""
    numbers: dict[object, int] = {}
    found = {}
    for column in columns:
        codes, values = column.unlisted or (column.values, column.input.categories)
        own = [numbers.setdefault(fold(value) if isinstance(value, str) else value, len(numbers)) for value in values]
        if own != list(range(len(own))):
            codes = np.array([*own, MISSING_CODE], np.min_scalar_type(-len(numbers))).take(codes)
        name = _identity_name(column.input.name)
        found[name] = Column(Input(name, InputType.CATEGORY), codes)
    return found


def _arrow_test(function: str, *texts: Any, **options: str) -> Mask:
    import pyarrow.compute as pc

    if len(texts) > 1 and texts[0].type != texts[1].type:
        texts = tuple(own.cast("large_string") for own in texts)
    return np.asarray(getattr(pc, function)(*texts, **options).fill_null(False))


def _compare(left: Any, op: Comparator, right: Any, slack: Any) -> Mask:
    """As `tolerance.equal` has it. The answer for a missing number is false only for `<`, `<=`, `>`, `>=` and `=`."""
    mask: Any
    if slack is None:
        mask = COMPARISONS[op](left, right)
    elif op in ("=", "!="):
        mask = np.equal((left - slack <= right) & (right <= left + slack), op == "=")
    else:
        mask = COMPARISONS[op](left - slack if side_tested(op) == "low" else left + slack, right)
    return np.asarray(mask, np.bool_)


def _within(column: Column, asked: Bounded, truth: bool, slack: Any) -> Mask:
    item, ordered = column.input, column.input.type is InputType.ORDERED
    passes = (_compare(column.values, op, item.positions[v] if ordered else stored(v), slack) for op, v in asked.bounds)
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
    if column.input.type is InputType.TEXT:
        import pyarrow as pa

        return _arrow_test("is_in", column.texts, value_set=pa.array([fold(str(value)) for value in values]))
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
