"""Misclassification costs."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

from treerules.model.errors import TreeRulesError, did_you_mean
from treerules.model.phrases import listing
from treerules.model.schema import Outcome

Costs = Mapping[tuple[Any, Any], float]


def class_position(label: object, classes: Sequence[Outcome], option: str) -> int:
    """Where `label`, named in the setting `option`, stands among the classes."""
    if label not in classes:
        known = listing(classes, 20)
        message = f"{option} names {label!r}, which is not a class ({known}). {did_you_mean(label, classes)}"
        raise TreeRulesError(message.strip())
    return classes.index(label)


def cost_matrix(costs: Costs | None, classes: Sequence[Outcome]) -> list[list[float]]:
    """`matrix[actual][predicted]` from `{(actual, predicted): cost}`. Unlisted errors cost 1, right answers 0."""
    matrix = [[float(actual != predicted) for predicted in range(len(classes))] for actual in range(len(classes))]
    if costs is not None and not isinstance(costs, Mapping):
        raise TreeRulesError("costs must be a dict such as {(actual, predicted): 5}.")
    for pair, cost in (costs or {}).items():
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise TreeRulesError(f"costs are keyed by (actual, predicted), not by {pair!r}.")
        if not isinstance(cost, Real) or not 0 <= float(cost) < math.inf:
            raise TreeRulesError(f"The cost of {pair!r} must be a finite number of 0 or more, not {cost!r}.")
        actual, predicted = (class_position(label, classes, "costs") for label in pair)
        matrix[actual][predicted] = float(cost)
    return matrix
