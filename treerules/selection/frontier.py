"""Rulesets from one rule upward, each with its held-out accuracy."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from treerules.analysis.figures import amount, percent
from treerules.analysis.text_table import text_table
from treerules.data.training import labelled_table, warn_of_notes
from treerules.keep_pinned import open_relearner
from treerules.language.display import TextResult
from treerules.language.formatter import format_model
from treerules.learn.learner import Learner, Progress
from treerules.learn.settings import Settings
from treerules.model.errors import DataError, TreeRulesError
from treerules.model.rules import RuleModel
from treerules.ruleset import RuleSet
from treerules.selection.cross_validation import Trial
from treerules.selection.held_out import FEWEST_ROWS, Validation, held_out_figures, try_learner
from treerules.selection.splits import Split, k_fold_or_hold_out
from treerules.selection.sweep import Limit, rising_limits, sweep

_GROWTH = 1.35  # from one limit to the next


@dataclass(frozen=True)
class Point:
    """`ruleset` is learned from all rows with this `max_rules`; `validation` repeats that on part of them."""

    ruleset: RuleSet
    max_rules: int | None
    validation: Validation

    @property
    def model(self) -> RuleModel:
        return self.ruleset.model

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
class Frontier(TextResult):
    """Points from the smallest ruleset to the largest. `suggested` is the smallest that is about as good as any."""

    points: tuple[Point, ...]
    suggested: Point

    def __iter__(self) -> Iterator[Point]:
        return iter(self.points)

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, position: int) -> Point:
        return self.points[position]

    def pick(self, n_rules: int) -> Point:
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


def frontier(
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    types: Mapping[Any, Any] | None = None,
    missing: Any = None,
    keep: RuleSet | None = None,
    **settings: Any,
) -> Frontier:
    """Rulesets from one rule upward, each with its held-out accuracy. `settings` are those of `RuleClassifier`."""
    chosen = Settings.from_keywords(settings)
    if keep is None:
        learner = Learner(labelled_table(X, y, sample_weight=sample_weight, types=types, missing=missing))
    else:
        learner = open_relearner(keep, X, y, sample_weight, types, missing)
    warn_of_notes(learner.table.notes)
    return trace_frontier(learner, chosen)


def trace_frontier(learner: Learner, settings: Settings, progress: Progress | None = None) -> Frontier:
    """The largest point is what `settings` give as they are."""
    too_few_rows = DataError(f"A frontier needs at least {FEWEST_ROWS} rows, so that some can be held out.")
    if len(learner.table) < FEWEST_ROWS:
        raise too_few_rows

    def run(limit: Limit, split: Split) -> Trial:
        return try_learner(learner, replace(settings, max_rules=limit), split)

    models = _models_by_limit(learner, settings, progress)
    results = sweep(run, list(models), k_fold_or_hold_out(learner.table), progress)
    points = []
    for (limit, model), held_out in zip(models.items(), results, strict=True):
        validation = held_out_figures(held_out, learner.table, settings)
        if validation is None:
            raise too_few_rows
        points.append(Point(RuleSet(model), limit, validation))
    return Frontier(tuple(points), _suggest(points, settings))


def _models_by_limit(learner: Learner, settings: Settings, progress: Progress | None) -> dict[Limit, RuleModel]:
    """Models learned from all rows, by their `max_rules`: one of each size, the smallest first."""
    largest = learner.learn(settings, progress)
    by_size = {len(largest.rules): (settings.max_rules, largest)}
    for limit in rising_limits(sum(not rule.pinned for rule in largest.rules), _GROWTH)[1:-1]:
        if progress:
            progress(f"Learning at most {limit} rules")
        model = learner.learn(replace(settings, max_rules=limit))
        if any(not rule.pinned for rule in model.rules) and len(model.rules) < len(largest.rules):
            by_size.setdefault(len(model.rules), (limit, model))
    return dict(by_size[size] for size in sorted(by_size))


def _suggest(points: Sequence[Point], settings: Settings) -> Point:
    """The smallest point within one standard error of the best, by the figure that the settings aim at."""

    def loss(point: Point) -> float:
        figures = point.validation
        if figures.cost is not None:
            return figures.cost
        return 1 - (figures.accuracy if settings.class_weight is None else figures.balanced_accuracy)

    best = min(points, key=loss)
    # The error rate's relative standard error stands in for that of the other figures.
    slack = best.validation.standard_error / (1 - best.accuracy) if best.accuracy < 1 else 0.0
    return next(point for point in points if loss(point) <= loss(best) * (1 + slack))
