"""From the settings of a learner to the record of them in a rule file, and back."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from treerules.data.columns import LabelledTable
from treerules.learn.budgets.share import flagged_class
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
        flag_rate=settings.flag_rate and float(settings.flag_rate),
        min_precision=settings.min_precision and float(settings.min_precision),
        weighted=table.weights is not None,
        flagged=classes[flagged_class(table, settings)] if settings.has_budget else None,
    )


def with_purpose(settings: Settings, purpose: Purpose, actions: Mapping[Outcome, object]) -> Settings:
    """The recorded costs, class weights and budget, where `settings` have none. An empty dict asks for none.

    A budget and costs or class weights replace each other. `actions` has, for each class, the outcome that rules for
    it will give. The record may name either.
    """
    if not settings.has_budget and settings.costs is None and settings.class_weight is None:
        settings = replace(settings, flag_rate=purpose.flag_rate, min_precision=purpose.min_precision)
    if settings.has_budget:
        others = [label for label, action in actions.items() if purpose.flagged not in (label, action)]
        recorded_default = others[0] if len(others) == 1 and settings.default_class is None else settings.default_class
        return replace(settings, default_class=recorded_default)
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
