"""How the decisions on a table change from one ruleset to another."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.analysis.diff.results import DataDiff, Figure, Shift, outcome_key
from treerules.analysis.evaluate import metrics
from treerules.data.labels import read_labels, warn_if_misaligned
from treerules.engine.table import TableEngine
from treerules.model.costs import Costs, cost_matrix
from treerules.model.errors import DataError
from treerules.model.rules import RuleModel
from treerules.model.schema import Outcome, same_kind
from treerules.model.values import shown


class _Side(NamedTuple):
    """Per row: the deciding rule's position, a code for its outcome that both sides share, and whether it is right."""

    model: RuleModel
    deciders: NDArray[Any]
    outcomes: NDArray[Any]
    right: NDArray[np.bool_] | None = None
    cost: float = 0.0


def compare_on_data(old: RuleModel, new: RuleModel, X: Any, y: Any, costs: Costs | None) -> DataDiff:
    outcomes = list({outcome_key(outcome): outcome for outcome in (*old.outcomes, *new.outcomes)}.values())
    warn_if_misaligned(X, y)
    before, after = (_run(model, outcomes, X, y, costs) for model in (old, new))
    changed = np.flatnonzero(before.outcomes != after.outcomes)
    columns: dict[str, list[Outcome]] = {}
    for age, side in (("old", before), ("new", after)):
        deciders = [side.model.deciders[position] for position in side.deciders[changed].tolist()]
        columns[f"{age}_outcome"] = [rule.outcome for rule in deciders]
        columns[f"{age}_rule"] = [rule.name for rule in deciders]
    accuracy = cost = None
    if before.right is not None and after.right is not None:
        accuracy, cost = Figure(float(before.right.mean()), float(after.right.mean())), Figure(before.cost, after.cost)
    by_outcome, by_rule = (tuple(_shifts(before, after, changed, by_rule)) for by_rule in (False, True))
    return DataDiff(len(before.deciders), by_outcome, by_rule, accuracy, cost, bool(costs), changed.tolist(), columns)


def _run(model: RuleModel, outcomes: list[Outcome], X: Any, y: Any, costs: Costs | None) -> _Side:
    deciders = TableEngine(model).first_matches(X)
    if not len(deciders):
        raise DataError("There are no rows to compare the rules on.")
    side = _Side(model, deciders, _codes(model, outcomes)[deciders])
    if y is None:
        return side
    # Costs may name an outcome that only the other ruleset has.
    known = [other for other in outcomes if same_kind(other, model.default.outcome)]
    labels, classes = read_labels(y, known, len(deciders))
    if labels.min() >= len(known):
        example = shown(classes[labels[0]])
        raise DataError(f"No label, such as {example}, is an outcome of the rules. Is this the right target column?")
    predicted = _codes(model, list(classes))[deciders]
    confusion = metrics.confusion_matrix(labels, predicted, len(classes))
    return side._replace(right=labels == predicted, cost=metrics.total_cost(confusion, cost_matrix(costs, classes)))


def _codes(model: RuleModel, outcomes: list[Outcome]) -> NDArray[np.int64]:
    positions = {outcome_key(outcome): position for position, outcome in enumerate(outcomes)}
    return np.array([positions[outcome_key(rule.outcome)] for rule in model.deciders], np.int64)


def _shifts(before: _Side, after: _Side, changed: NDArray[Any], by_rule: bool) -> Iterator[Shift]:
    """The changed rows in groups, the largest first."""
    old, new = ((side.deciders if by_rule else side.outcomes)[changed].astype(np.int64) for side in (before, after))
    _, firsts, groups, sizes = np.unique(old << 32 | new, return_index=True, return_inverse=True, return_counts=True)
    mended, spoiled = (
        [None] * len(sizes) if side.right is None else np.bincount(groups, side.right[changed]).astype(int).tolist()
        for side in (after, before)
    )
    for group in np.argsort(-sizes, kind="stable").tolist():
        was, now = (side.model.deciders[side.deciders[changed[firsts[group]]]] for side in (before, after))
        names = (was.name, now.name) if by_rule else (None, None)
        yield Shift(was.outcome, now.outcome, int(sizes[group]), mended[group], spoiled[group], *names)
