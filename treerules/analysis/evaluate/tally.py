"""The counts behind every evaluation. They add up, so the parts of a table can be counted apart."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.analysis.evaluate.metrics import sum_by_pair
from treerules.analysis.evaluate.platt_scaling import ScoreSums, sum_by_score
from treerules.analysis.judging import Terms, label_positions
from treerules.analysis.pieces import Cases, sum_pieces
from treerules.data.columns import Column
from treerules.data.frames import UnknownValues
from treerules.data.labels import Labels, read_labels
from treerules.data.roles import Amounts
from treerules.engine.table.masks import Mask, condition_mask, first_two, with_lets
from treerules.model.errors import DataError, TreeRulesError
from treerules.model.expressions import Given
from treerules.model.phrases import listing
from treerules.model.rules import Rule, RuleModel
from treerules.model.schema import Outcome, same_kind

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
    scores: NDArray[np.float64] | None = None  # per row, the score of `model.calibration`


@dataclass(frozen=True)
class Tally:
    """Rows, and their weights if any, by `Group`. `matched` has one number for each of `model.rules`."""

    matched: tuple[int, ...]
    rows: Mapping[Group, int]
    weights: Mapping[Group, float] | None = None
    by_score: ScoreSums = field(default_factory=dict, compare=False)  # of the rows that `model.calibration` is for

    def __add__(self, other: "Tally") -> "Tally":
        weighted = self.weights is not None or other.weights is not None
        return Tally(
            tuple(mine + theirs for mine, theirs in zip(self.matched, other.matched, strict=True)),
            _added(self.rows, other.rows),
            _added(self.weights or self.rows, other.weights or other.rows) if weighted else None,
            _added(self.by_score, other.by_score),
        )


def _added(left: Mapping[Any, Any], right: Mapping[Any, Any]) -> dict[Any, Any]:
    return {**left, **{key: left.get(key, 0) + own for key, own in right.items()}}


def case_labels(model: RuleModel, cases: Cases) -> Labels:
    labels, classes = read_true_labels(model, cases.y, cases.table.n_rows)
    return labels[cases.kept], classes


def judged_labels(model: RuleModel, cases: Cases) -> Labels:
    """The same, of rows that can tell whether an edit helps."""
    labels, classes = case_labels(model, cases)
    if not cases.n_rows:
        raise DataError("There are no rows to judge the rules on.")
    if labels.min() >= len(model.labels):
        raise no_label_matches(model, classes[len(model.labels) :])
    return labels, classes


def read_true_labels(model: RuleModel, y: Any, n_rows: int | None = None) -> Labels:
    """Each row's position among the classes, and the classes: `model.labels`, then any others."""
    refuse_computed_outcome(model)
    # An outcome without `means` may be of another type than the labels.
    kind = next(iter(model.means.values()), model.labels[0])
    labels, found = read_labels(y, [label for label in model.labels if same_kind(label, kind)], n_rows)
    position = {label: code for code, label in enumerate(dict.fromkeys((*model.labels, *found)))}
    classes = tuple(position)
    return labels if classes == found else np.array([position[label] for label in found], np.int32)[labels], classes


def refuse_computed_outcome(model: RuleModel) -> None:
    if model.computes_outcome:
        raise TreeRulesError(
            "These rules compute their outcome, so there are no classes to count. "
            "`treerules eval` and `evaluate` give their R², MAE and RMSE."
        )


def no_label_matches(model: RuleModel, labels: Sequence[Outcome]) -> DataError:
    means = f'If an outcome stands for a label, say so in the `target` line: "{model.outcomes[0]}" means "{labels[0]}".'
    return DataError(
        f"No label matches an outcome of the rules. Labels: {listing(labels, 8)}. "
        f"{'The outcomes mean' if model.means else 'Outcomes'}: {listing(model.labels, 8)}. "
        f"Is this the right target column? {'' if model.means else means}".strip()
    )


def known_classes(model: RuleModel) -> set[Outcome]:
    """The labels that the file shows to be classes. Any other may be an action, such as "refer", that no row has."""
    counted = (label for rule in model.deciders if rule.counts for label, _ in rule.counts.rows)
    return {*counted, *model.means.values(), *dict(model.purpose.class_weights)}


def tally_table(model: RuleModel, X: Any, y: Any, terms: Terms, unknown: UnknownValues | None = None) -> Tally:
    """The counts of a table, in memory or lazy. `unknown` is as in `read_columns`."""
    return sum_pieces(partial(tally_cases, model), Tally((0,) * len(model.rules), {}), model, X, y, terms, unknown)


def tally_cases(model: RuleModel, cases: Cases) -> Tally:
    matches = find_matches(model, cases.columns, cases.n_rows, cases.weighting.counts)
    return tally_matches(model, matches, *case_labels(model, cases), cases.weighting)


def outcome_codes(model: RuleModel) -> NDArray[np.int32]:
    """Per decider, the position of its outcome in `model.outcomes`."""
    position: dict[Given, int] = {outcome: code for code, outcome in enumerate(model.outcomes)}
    return np.array([position[rule.outcome] for rule in model.deciders], dtype=np.int32)


def label_codes(model: RuleModel) -> NDArray[np.int32]:
    """Per decider, the position in `model.labels` of the label that its outcome means."""
    return label_positions(model)[outcome_codes(model)]


def find_matches(
    model: RuleModel, columns: dict[str, Column], n_rows: int, counts: NDArray[np.int64] | None = None
) -> Matches:
    """Try every rule on every row of the used inputs' typed columns. A row stands for its `counts` of cases."""
    values, matched = with_lets(model, columns, n_rows), []

    def counted(rule: Rule) -> Mask:
        mask = condition_mask(rule.condition, values)
        matched.append(int(np.count_nonzero(mask) if counts is None else counts[mask].sum()))
        return mask

    first, second = first_two(map(counted, model.rules), n_rows, len(model.rules))
    scores = values[model.calibration.score].values if model.calibration and any(model.calibrated) else None
    return Matches(first, second, tuple(matched), scores)


def tally_matches(
    model: RuleModel, matches: Matches, labels: NDArray[np.int32], classes: Sequence[Outcome], weighting: Amounts
) -> Tally:
    """`labels` are positions in `classes`."""
    shape = (len(model.deciders), len(model.outcomes), len(classes))
    keys = np.ravel_multi_index((matches.first, outcome_codes(model)[matches.second], labels), shape)
    weights = None if weighting.weights is None else weighting.per_row
    if weighting.per_row is None:
        distinct, rows = np.unique(keys, return_counts=True)
    else:
        distinct, group_of_row, rows = np.unique(keys, return_inverse=True, return_counts=True)
        if weighting.counts is not None:
            rows = np.bincount(group_of_row, weighting.counts).astype(np.int64)
    deciders, fallbacks, codes = (part.tolist() for part in np.unravel_index(distinct, shape))
    groups = list(zip(deciders, fallbacks, (classes[code] for code in codes), strict=True))
    totals = None if weights is None else dict(zip(groups, np.bincount(group_of_row, weights).tolist(), strict=True))
    by_score: ScoreSums = {}
    if model.calibration and matches.scores is not None:
        scores = np.where(np.array(model.calibrated).take(matches.first), matches.scores, np.nan)
        by_score = sum_by_score(scores, labels == classes.index(model.calibration.label), weights, weighting.counts)
    return Tally(matches.matched, dict(zip(groups, rows.tolist(), strict=True)), totals, by_score)


class Groups:
    """A complete tally as parallel arrays. `classes` are the model's labels, then any others in the data."""

    def __init__(self, model: RuleModel, tally: Tally) -> None:
        if not tally.rows:
            raise DataError("There are no rows to measure the rules on.")
        groups = list(tally.rows)
        labels = {label for _, _, label in groups}
        others = sorted(labels.difference(model.labels), key=str)
        if len(others) == len(labels):
            raise no_label_matches(model, others)
        self.classes = (*model.labels, *others)
        if len(self.classes) > MAX_MATRIX_SIDE:
            raise DataError(
                f"The labels and outcomes make {len(self.classes):,} classes, and at most {MAX_MATRIX_SIDE:,} "
                "can be evaluated. Is this the right target column?"
            )
        position = {label: code for code, label in enumerate(self.classes)}
        coded = np.array([(decider, fallback, position[label]) for decider, fallback, label in groups])
        self.decider, self.fallback, self.label = coded.T
        self.outcome = outcome_codes(model)[self.decider]
        meant = label_positions(model)
        # What the outcome and the fallback mean, as positions in `classes`.
        self.predicted, self.fallback_label = meant[self.outcome], meant[self.fallback]
        self.rows = np.array(list(tally.rows.values()), dtype=np.int64)
        self.amounts = self.rows if tally.weights is None else np.array([float(tally.weights[key]) for key in groups])
        self._shape = (len(model.deciders), len(self.classes))

    def by_decider_and_label(self, amounts: NDArray[Any]) -> NDArray[Any]:
        return sum_by_pair(self.decider, self.label, self._shape, amounts)

    def by_decider(self, amounts: NDArray[Any]) -> NDArray[Any]:
        return np.bincount(self.decider, amounts, minlength=self._shape[0]).astype(amounts.dtype)
