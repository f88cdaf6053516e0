"""Rulesets from one rule upward, each with its held-out accuracy."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

from treerules.analysis.figures import amount, percent
from treerules.analysis.text_table import text_table
from treerules.language.display import TextResult
from treerules.language.formatter import format_model
from treerules.learn.learner import Learner, Progress
from treerules.learn.settings import Settings
from treerules.model.errors import DataError, TreeRulesError
from treerules.model.rules import RuleModel
from treerules.selection.validate import FEWEST_ROWS, Validation, validate

Rules = TypeVar("Rules")

_EVERY_SIZE_UP_TO = 6
_GROWTH = 1.35


@dataclass(frozen=True)
class Point(Generic[Rules]):
    """`ruleset` is learned from all rows with this `max_rules`; `validation` repeats that on part of them."""

    ruleset: Rules
    model: RuleModel
    max_rules: int | None
    validation: Validation

    @property
    def n_rules(self) -> int:
        return len(self.model.rules)

    @property
    def n_conditions(self) -> int:
        return self.model.n_conditions

    @property
    def accuracy(self) -> float:
        return self.validation.accuracy

    def to_dict(self) -> dict[str, Any]:
        size = {"n_rules": self.n_rules, "n_conditions": self.n_conditions, "max_rules": self.max_rules}
        return {**size, "validation": self.validation.to_dict(), "rules": format_model(self.model)}

    def __repr__(self) -> str:
        return f"<Point: n_rules={self.n_rules}, n_conditions={self.n_conditions}, accuracy={self.accuracy:.4f}>"


@dataclass(frozen=True)
class Frontier(TextResult, Generic[Rules]):
    """Points from the smallest ruleset to the largest. `suggested` is the smallest that is about as good as any."""

    points: tuple[Point[Rules], ...]
    suggested: Point[Rules]

    def __iter__(self) -> Iterator[Point[Rules]]:
        return iter(self.points)

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, position: int) -> Point[Rules]:
        return self.points[position]

    def pick(self, n_rules: int) -> Point[Rules]:
        """The point with this many rules."""
        for point in self.points:
            if point.n_rules == n_rules:
                return point
        sizes = ", ".join(str(point.n_rules) for point in self.points)
        raise TreeRulesError(f"No point of the frontier has {n_rules} rules. Its sizes are {sizes}.")

    def to_dict(self) -> dict[str, Any]:
        return {"points": [point.to_dict() for point in self.points], "suggested": self.suggested.n_rules}

    def __str__(self) -> str:
        costly = self.suggested.validation.cost is not None
        rows = [
            [
                point.n_rules,
                point.n_conditions,
                percent(point.accuracy),
                percent(point.validation.balanced_accuracy),
                *[amount(point.validation.cost)] * costly,
                "<- suggested" * (point is self.suggested),
            ]
            for point in self.points
        ]
        return text_table(["Rules", "Conditions", "Held-out accuracy", "Balanced", *["Cost"] * costly, ""], rows, 0)


def trace_frontier(
    learner: Learner, settings: Settings, wrap: Callable[[RuleModel], Rules], progress: Progress | None = None
) -> Frontier[Rules]:
    """The largest point is what `settings` give as they are. `wrap` makes each point's `ruleset`."""
    tell = progress or (lambda step: None)
    largest = learner.learn(settings, progress)
    candidates = {len(largest.rules): (settings, largest)}
    for size in _sizes(sum(not rule.pinned for rule in largest.rules)):
        tell(f"Learning at most {size} rules")
        limited = replace(settings, max_rules=size)
        model = learner.learn(limited)
        if any(not rule.pinned for rule in model.rules) and len(model.rules) < len(largest.rules):
            candidates.setdefault(len(model.rules), (limited, model))
    points = []
    for number, (_, (limited, model)) in enumerate(sorted(candidates.items()), 1):
        tell(f"Measuring held-out accuracy (ruleset {number} of {len(candidates)})")
        validation = validate(learner, limited)
        if validation is None:
            raise DataError(f"A frontier needs at least {FEWEST_ROWS} rows, so that some can be held out.")
        points.append(Point(wrap(model), model, limited.max_rules, validation))
    return Frontier(tuple(points), _suggest(points, settings))


def _sizes(largest: int) -> Iterator[int]:
    """Every small size, then ever wider steps: the work grows with the logarithm of `largest`."""
    size = 1
    while size < largest:
        yield size
        size = size + 1 if size < _EVERY_SIZE_UP_TO else math.floor(size * _GROWTH)


def _suggest(points: Sequence[Point[Rules]], settings: Settings) -> Point[Rules]:
    """The smallest point within one standard error of the best, by the figure that the settings aim at."""

    def loss(point: Point[Rules]) -> float:
        figures = point.validation
        if figures.cost is not None:
            return figures.cost
        return 1 - (figures.accuracy if settings.class_weight is None else figures.balanced_accuracy)

    best = min(points, key=loss)
    # The error rate's relative standard error stands in for that of the other figures.
    slack = best.validation.standard_error / (1 - best.accuracy) if best.accuracy < 1 else 0.0
    return next(point for point in points if loss(point) <= loss(best) * (1 + slack))
