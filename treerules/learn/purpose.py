"""From the settings of a learner to the record of them in a rule file, and back."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from treerules.data.columns import LabelledTable
from treerules.learn.settings import Settings
from treerules.model.costs import class_position, cost_matrix
from treerules.model.purpose import Purpose
from treerules.model.schema import Outcome


def purpose_of(table: LabelledTable, settings: Settings) -> Purpose:
    """Labels are spelt as the table has them. "balanced" becomes the numbers that it stood for."""
    classes = table.classes
    matrix = cost_matrix(settings.costs, classes) if settings.costs else []
    pairs = sorted((classes.index(actual), classes.index(predicted)) for actual, predicted in settings.costs or ())
    return Purpose(
        costs=tuple(((classes[actual], classes[predicted]), matrix[actual][predicted]) for actual, predicted in pairs),
        class_weights=_class_weights(table, settings),
        weight_column=table.weight_column,
        count_column=table.count_column,
        weighted=table.weights is not None,
    )


def with_purpose(settings: Settings, purpose: Purpose, actions: Mapping[Outcome, object]) -> Settings:
    """The recorded costs and class weights, where `settings` have none. An empty dict asks for none.

    `actions` has, for each class, the outcome that rules for it will give. A recorded cost may name either.
    """
    recorded: dict[Any, float] = dict(purpose.costs)
    costs = {
        (actual, label): cost
        for actual in actions
        for label, action in actions.items()
        if (cost := recorded.get((actual, action), recorded.get((actual, label)))) is not None
    }
    weights = {label: weight for label, weight in purpose.class_weights if label in actions}
    return replace(
        settings,
        costs=(costs if settings.costs is None else settings.costs) or None,
        class_weight=(weights if settings.class_weight is None else settings.class_weight) or None,
    )


def _class_weights(table: LabelledTable, settings: Settings) -> tuple[tuple[Outcome, float], ...]:
    classes, stated = table.classes, settings.class_weight
    if not isinstance(stated, str):
        weights = {class_position(label, classes, "class_weight"): own for label, own in (stated or {}).items()}
        return tuple((classes[at], float(weights[at])) for at in sorted(weights))
    amounts = np.prod([np.ones(len(table)), *(own for own in (table.weights, table.counts) if own is not None)], axis=0)
    totals = np.bincount(table.labels, amounts, len(classes))
    each = totals.sum() / np.count_nonzero(totals)
    return tuple((label, float(f"{each / total:.6g}")) for label, total in zip(classes, totals, strict=True) if total)
