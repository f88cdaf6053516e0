"""The counts behind every evaluation. They add up, so the parts of a table can be counted apart."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.analysis.evaluate.metrics import sum_by_pair
from treerules.data.adapters import is_lazy
from treerules.data.columns import Column
from treerules.data.frames import UnknownValues, read_columns, row_count
from treerules.data.labels import read_labels, warn_if_misaligned
from treerules.data.weights import read_weights
from treerules.engine.table.masks import condition_mask, with_lets
from treerules.model.errors import DataError
from treerules.model.phrases import listing
from treerules.model.rules import RuleModel
from treerules.model.schema import Outcome

# A confusion matrix grows with the square of this.
MAX_MATRIX_SIDE = 2000

# The deciding rule's position in `model.deciders`; the position in `model.outcomes` of what the
# row would get without that rule (for the default: its own outcome); and the row's label.
Group = tuple[int, int, Outcome]


class Matches(NamedTuple):
    """Per row, the positions in `model.deciders` of the first two true rules; per rule, the rows where it is true."""

    first: NDArray[np.int32]
    second: NDArray[np.int32]
    matched: tuple[int, ...]


@dataclass(frozen=True)
class Tally:
    """Rows, and their weights if any, by `Group`. `matched` has one number for each of `model.rules`."""

    matched: tuple[int, ...]
    rows: Mapping[Group, int]
    weights: Mapping[Group, float] | None = None

    def __add__(self, other: "Tally") -> "Tally":
        weighted = self.weights is not None or other.weights is not None
        return Tally(
            tuple(mine + theirs for mine, theirs in zip(self.matched, other.matched, strict=True)),
            _added(self.rows, other.rows),
            _added(self.weights or self.rows, other.weights or other.rows) if weighted else None,
        )


def _added(left: Mapping[Group, Any], right: Mapping[Group, Any]) -> dict[Group, Any]:
    total = Counter(left)
    total.update(right)
    return dict(total)


def tally_table(
    model: RuleModel, X: Any, y: Any, sample_weight: Any = None, unknown: UnknownValues | None = None
) -> Tally:
    """The counts of a table. A row of weight 0 is left out. `unknown` is as in `read_columns`."""
    if is_lazy(X):
        from treerules.analysis.evaluate.distributed import tally_lazy

        return tally_lazy(model, X, y, sample_weight)
    n_rows = row_count(X)
    warn_if_misaligned(X, y)
    labels, classes = read_labels(y, model.outcomes, n_rows)
    weights = read_weights(sample_weight, n_rows)
    columns = read_columns(X, model, unknown)
    if weights is not None and not weights.all():
        kept = np.flatnonzero(weights)
        columns = {name: column.take(kept) for name, column in columns.items()}
        labels, weights = labels[kept], weights[kept]
    return tally_matches(model, find_matches(model, columns, len(labels)), labels, classes, weights)


def outcome_codes(model: RuleModel) -> NDArray[np.int32]:
    """Per decider, the position of its outcome in `model.outcomes`."""
    position = {outcome: code for code, outcome in enumerate(model.outcomes)}
    return np.array([position[rule.outcome] for rule in model.deciders], dtype=np.int32)


def find_matches(model: RuleModel, columns: dict[str, Column], n_rows: int) -> Matches:
    """Try every rule on every row of the used inputs' typed columns."""
    values = with_lets(model, columns, n_rows)
    default = len(model.rules)
    first, second = np.full((2, n_rows), default, dtype=np.int32)
    wants_second = np.ones(n_rows, dtype=np.bool_)
    matched = []
    for position, rule in enumerate(model.rules):
        mask = condition_mask(rule.condition, values)
        matched.append(int(np.count_nonzero(mask)))
        # A row passes here at most twice, so the indexing below costs little however many rules match it.
        rows = np.flatnonzero(mask & wants_second)
        undecided = first[rows] == default
        first[rows[undecided]] = position
        decided = rows[~undecided]
        second[decided] = position
        wants_second[decided] = False
    return Matches(first, second, tuple(matched))


def tally_matches(
    model: RuleModel,
    matches: Matches,
    labels: NDArray[np.int32],
    classes: Sequence[Outcome],
    weights: NDArray[np.float64] | None = None,
) -> Tally:
    """`labels` are positions in `classes`."""
    shape = (len(model.deciders), len(model.outcomes), len(classes))
    keys = np.ravel_multi_index((matches.first, outcome_codes(model)[matches.second], labels), shape)
    if weights is None:
        distinct, rows = np.unique(keys, return_counts=True)
    else:
        distinct, group_of_row, rows = np.unique(keys, return_inverse=True, return_counts=True)
    deciders, fallbacks, codes = (part.tolist() for part in np.unravel_index(distinct, shape))
    groups = list(zip(deciders, fallbacks, (classes[code] for code in codes), strict=True))
    totals = None if weights is None else dict(zip(groups, np.bincount(group_of_row, weights).tolist(), strict=True))
    return Tally(matches.matched, dict(zip(groups, rows.tolist(), strict=True)), totals)


class Groups:
    """A complete tally as parallel arrays. `classes` are the model's outcomes, then the labels that match none."""

    def __init__(self, model: RuleModel, tally: Tally) -> None:
        if not tally.rows:
            raise DataError("There are no rows to measure the rules on.")
        groups = list(tally.rows)
        labels = {label for _, _, label in groups}
        others = sorted(labels.difference(model.outcomes), key=str)
        if len(others) == len(labels):
            raise DataError(
                f"No label matches an outcome of the rules. Labels: {listing(others, 8)}. "
                f"Outcomes: {listing(model.outcomes, 8)}. Is this the right target column?"
            )
        self.classes = (*model.outcomes, *others)
        if len(self.classes) > MAX_MATRIX_SIDE:
            raise DataError(
                f"The labels and outcomes make {len(self.classes):,} classes, and at most {MAX_MATRIX_SIDE:,} "
                "can be evaluated. Is this the right target column?"
            )
        position = {label: code for code, label in enumerate(self.classes)}
        coded = np.array([(decider, fallback, position[label]) for decider, fallback, label in groups])
        self.decider, self.fallback, self.label = coded.T
        self.rows = np.array(list(tally.rows.values()), dtype=np.int64)
        self.amounts = self.rows if tally.weights is None else np.array([float(tally.weights[key]) for key in groups])
        self._shape = (len(model.deciders), len(self.classes))

    def by_decider_and_label(self, amounts: NDArray[Any]) -> NDArray[Any]:
        return sum_by_pair(self.decider, self.label, self._shape, amounts)

    def by_decider(self, amounts: NDArray[Any]) -> NDArray[Any]:
        return np.bincount(self.decider, amounts, minlength=self._shape[0]).astype(amounts.dtype)
