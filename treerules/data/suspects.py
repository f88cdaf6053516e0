"""Notes on columns that a learner would use although it probably should not: IDs, give-aways, odd targets."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from treerules.data.columns import MISSING_CODE, MISSING_TIME, Column
from treerules.data.convert import missing_mask
from treerules.model.schema import InputType, Outcome

FEWEST_ENTITIES = 20
MOST_ROWS_EACH = 20  # on average. A column with fewer values, such as a shop's ID, is a category like any other.
SURELY_MANY = 100

_MIN_ROWS = 20
_MANY_CLASSES, _ROWS_PER_CLASS = 30, 4
_SCREEN_PAIRS = 24
_CHECKED_ROWS = 20_000
_GIVEAWAY_ERRORS = 0.05  # of the errors of always guessing the largest class
_PRESENCE_ERRORS = 0.1  # of the blank or the filled rows, whichever are fewer
_ID_NAME = re.compile(r"(^|[\W_])(?i:id|key|no|nr|number|index)$|[a-z](Id|ID)$|^(?i:id)[\W_]")
_ENTITY_NAME = re.compile(
    r"(^|[\W_])(?i:id|key|uuid)$|[a-z](Id|ID)$|^(?i:id)[\W_]|^(?i:nr|id(code|no|nr|num|number))$"
    r"|^(?i:(customer|client|patient|account|user|subject|person|member|household|employee)[\W_]?(id|no|nr|number|code|name)?)$"
)
_ENDS_IN_ID = re.compile(r"(^|[\W_])(?i:id)$|[a-z](Id|ID)$|^(?i:nr|id(code|no|nr|num|number))$")
_NUMBER_OF = re.compile(r"(?i)[a-z][\W_]?(no|nr|num|number)\.?$")
_SERIAL_NAME = re.compile(
    r"(?i)^(row([\W_]?(names?|id))?|index|idx|unnamed: 0|#|no\.?|nr\.?|__index_level_0__"
    r"|(row|record|serial|case|ticket|order|invoice|policy|claim|loan|transaction)[\W_]?(no|nr|num|number)\.?)$"
)
_MOST_SKIPPED = 20  # a table may be a sample of the rows that were numbered
_SAMPLED_ROWS = 100_000  # so many may be a sample of a table of any size
_COUNT_NAME = re.compile(r"(?i)^(n|freq|frequency|count|counts|cases)$")


def names_an_entity(name: str) -> bool:
    """Whether a column of this name says whom or what a row is about."""
    return bool(_ENTITY_NAME.search(name))


def is_numbering(column: Column) -> bool:
    """Whether both its name and its numbers say that a column only numbers the rows, or whom they are about.

    A bound on such a number fits the order of the file, and means nothing for a new row.
    """
    name, entity = column.input.name, names_an_entity(column.input.name)
    if column.input.type is not InputType.NUMBER or not (entity or _SERIAL_NAME.search(name)):
        return False
    values = column.values[~missing_mask(column)]
    distinct = len(np.unique(values))
    if distinct < FEWEST_ENTITIES or (values != np.floor(values)).any():
        return False
    if _ENDS_IN_ID.search(name) and distinct >= SURELY_MANY:
        return True
    if _ENDS_IN_ID.search(name) or (entity and np.ptp(values) < 2 * distinct):
        return len(values) <= MOST_ROWS_EACH * distinct
    dense = np.ptp(values) < _MOST_SKIPPED * distinct or distinct >= _SAMPLED_ROWS
    return distinct == len(values) and bool(dense or _NUMBER_OF.search(name))


def is_code(column: Column) -> bool:
    """Whether whole numbers name shops or the like, for a column that is no `is_numbering`. They have no order."""
    if column.input.type is not InputType.NUMBER or not _ENDS_IN_ID.search(column.input.name):
        return False
    values = np.unique(column.values[~missing_mask(column)])
    return 2 < len(values) <= len(column.values) / 2 and bool(((values == np.floor(values)) & (values < 2**53)).all())


def target_notes(classes: Sequence[Outcome], n_rows: int) -> list[str]:
    numeric = not isinstance(classes[0], str)
    if len(classes) <= _MANY_CLASSES or not (numeric or n_rows < _ROWS_PER_CLASS * len(classes)):
        return []
    return [
        f"The target has {len(classes):,} different values, and each is learned as a class of its own. "
        "If it is a quantity, use RuleRegressor; if it is an ID, choose another column."
    ]


def suspect_notes(columns: Sequence[Column], labels: NDArray[np.int32]) -> list[str]:
    """A few rows of all columns are screened in one step, so that only the rare suspects cost any time."""
    columns = [column for column in columns if column.learnable]
    if len(labels) < _MIN_ROWS or not columns:
        return []
    sizes = np.bincount(labels)
    in_largest = labels == sizes.argmax()
    sides = [np.flatnonzero(in_largest), np.flatnonzero(~in_largest)]
    pairs = min(_SCREEN_PAIRS, *map(len, sides))
    if pairs < 2:
        return []
    # Even rows of the sample are of the largest class, and odd rows of the others.
    rows = np.column_stack([side[:: len(side) // pairs][:pairs] for side in sides]).ravel()
    sample = np.array([column.values[rows] for column in columns], np.float64)
    order = sample.argsort(axis=1, kind="stable")
    ranked = np.take_along_axis(sample, order, axis=1)
    tied = ranked[:, 1:] == ranked[:, :-1]
    nominal = np.array([column.input.type is InputType.CATEGORY for column in columns])
    # Sorted by a column that gives the class away, neighbours are seldom of different classes.
    conflicts = ((order[:, 1:] ^ order[:, :-1]) & 1 & (tied | ~nominal[:, None])).sum(axis=1)
    distinct_wholes = ~tied.any(axis=1) & (sample == np.floor(sample)).all(axis=1)

    # Blanks are NaN, the lowest integer or the code -1, which a number may be too: this only picks whom to check.
    maybe_blank = (np.isnan(sample) | (sample == MISSING_CODE) | (sample == MISSING_TIME)).any(axis=1)
    by_presence = [at for at in np.flatnonzero(maybe_blank) if _gives_away_by_presence(columns[at], labels, sizes)]

    notes = [
        f"Column {columns[at].input.name!r} looks like an ID: its values are whole numbers that all differ. "
        "If it is one, leave it out."
        for at in np.flatnonzero(distinct_wholes)
        if _is_identifier(columns[at])
    ]
    notes += [
        f"Column {own.input.name!r} may count the cases that each row stands for. If so, give it as the count "
        f"(--count {own.input.name})."
        for own in columns
        if _COUNT_NAME.match(own.input.name) and _counts_cases(own, columns, labels)
    ]
    notes += [
        f"Column {columns[at].input.name!r} all but gives away the target. "
        "If it is not known before the decision is made, leave it out."
        for at in np.flatnonzero(conflicts <= 2 + pairs // 6)
        if at not in by_presence and _gives_away(columns[at], labels)
    ]
    notes += [
        f"Column {columns[at].input.name!r} all but gives away the target by whether it is filled. "
        "If it is filled in only after the decision is made, leave it out."
        for at in by_presence
    ]
    return notes


def _gives_away_by_presence(column: Column, labels: NDArray[np.int32], sizes: NDArray[np.intp]) -> bool:
    """Whether some classes nearly always have a value, and the others nearly never."""
    blank = np.bincount(labels[missing_mask(column)], minlength=len(sizes))
    filled = sizes - blank
    smaller_side = min(blank.sum(), filled.sum())
    # Among many classes, it is no give-away that a small one lacks a measurement.
    enough = max(_MIN_ROWS, len(labels) - sizes.max()) / 4
    return bool(smaller_side >= enough and np.minimum(blank, filled).sum() <= _PRESENCE_ERRORS * smaller_side)


def _counts_cases(counts: Column, columns: Sequence[Column], labels: NDArray[np.int32]) -> bool:
    """Whether the other columns list each combination once for each class, as a cross-tabulation does."""
    values, others = counts.values, [own.values for own in columns if own is not counts]
    if counts.input.type is not InputType.NUMBER or not others or len(labels) > _CHECKED_ROWS:
        return False
    if not ((values >= 0) & (values == np.floor(values))).all():
        return False
    combinations, rows = (len(np.unique(np.column_stack(own), axis=0)) for own in (others, [*others, labels]))
    return rows == len(labels) and combinations <= 2 * rows / 3


def _is_identifier(column: Column) -> bool:
    values = column.values
    if column.input.type is not InputType.NUMBER:
        return False
    counts_up = values.max() - values.min() < 2 * len(values)
    if not (counts_up or _ID_NAME.search(column.input.name)):
        return False
    return bool((values == np.floor(values)).all()) and len(np.unique(values)) == len(values)


def _gives_away(column: Column, labels: NDArray[np.int32]) -> bool:
    step = -(-len(labels) // _CHECKED_ROWS)
    distinct, groups = np.unique(column.values[::step], return_inverse=True)
    classes, codes = np.unique(labels[::step], return_inverse=True)
    table = np.bincount(groups * len(classes) + codes, minlength=len(distinct) * len(classes)).reshape(-1, len(classes))
    errors = float(len(codes) - table.max(axis=1).sum())
    if column.input.type is InputType.CATEGORY:
        errors += int((table.sum(axis=1) == 1).sum())  # a value seen only once predicts no other row
    else:  # each needless change of class along the values counts as half an error
        errors += max(0, int(np.count_nonzero(np.diff(table.argmax(axis=1)))) - len(classes) + 1) / 2
    guessing_errors = len(codes) - int(table.sum(axis=0).max())
    return guessing_errors >= _MIN_ROWS / 4 and errors <= _GIVEAWAY_ERRORS * guessing_errors
