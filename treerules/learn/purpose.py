"""From the settings of a learner to the record of them in a rule file, and back."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from treerules.data.columns import LabelledTable
from treerules.learn.budgets.share import flagged_class
from treerules.learn.settings import DIRECTIONS, Settings
from treerules.model.costs import class_position, cost_matrix
from treerules.model.expressions import names_used
from treerules.model.purpose import Directions, Purpose
from treerules.model.rules import RuleModel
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
        monotone=_directions(table, settings),
    )


def raised_class(table: LabelledTable, settings: Settings) -> Outcome | None:
    """The class that an increasing input makes more likely. A numeric target has none."""
    if table.numbers is not None:
        return None
    default = settings.default_class
    lowered = 0 if default is None else class_position(default, table.classes, "default_class")
    return table.classes[0 if lowered else -1]


def with_directions(table: LabelledTable, settings: Settings, model: RuleModel) -> Settings:
    """The recorded monotone inputs, where `settings` have none. An empty dict asks for none."""
    if model.purpose.monotone is None or settings.monotone is not None:
        return settings
    ways, raised = recorded_directions(model, table.columns_by_name, table.classes)
    sign = 1 if raised == raised_class(table, settings) else -1
    return replace(settings, monotone={name: sign * way for name, way in ways.items()})


def derived_from(model: RuleModel, inputs: Iterable[str]) -> set[str]:
    """The `let`s and scores that move with any of these inputs, in a direction that is not known."""
    moving = set(inputs)
    for let in model.lets:
        moving.update([let.name] if moving.intersection(names_used(let)) else ())
    return moving.intersection(let.name for let in model.lets)


def recorded_directions(
    model: RuleModel, columns: Container[str], classes: Sequence[Outcome]
) -> tuple[dict[str, int], Outcome | None]:
    """The monotone inputs and the class that they raise. A declared input that the data lacks is left out."""
    listed, raised = model.purpose.monotone or Directions(())
    ways = {name: DIRECTIONS[way] for name, way in listed if name in columns or name not in model.schema.by_name}
    return ways, None if raised is None else classes[
        class_position(model.label_of(raised), classes, "purpose monotone")
    ]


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


def _directions(table: LabelledTable, settings: Settings) -> Directions | None:
    signs = {name: DIRECTIONS[way] for name, way in (settings.monotone or {}).items()}
    ways = tuple((name, "increasing" if sign > 0 else "decreasing") for name, sign in signs.items() if sign)
    return Directions(ways, raised_class(table, settings)) if ways else None


def _class_weights(table: LabelledTable, settings: Settings) -> tuple[tuple[Outcome, float], ...]:
    classes, stated = table.classes, settings.class_weight
    if not isinstance(stated, str):
        weights = {class_position(label, classes, "class_weight"): own for label, own in (stated or {}).items()}
        return tuple((classes[at], float(weights[at])) for at in sorted(weights))
    totals = np.bincount(table.labels, table.amounts, len(classes))
    each = totals.sum() / np.count_nonzero(totals)
    return tuple((label, float(f"{each / total:.6g}")) for label, total in zip(classes, totals, strict=True) if total)
