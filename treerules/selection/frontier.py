"""Rulesets from one rule upward, each with its held-out accuracy."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from treerules.analysis.text_table import text_table
from treerules.api.keep_pinned import open_relearner, recorded_amounts, settings_for
from treerules.language.display import TextResult
from treerules.language.formatter import format_model
from treerules.learn.learner import Learner, Progress
from treerules.learn.settings import Settings, about_classes
from treerules.model.errors import DataError, TreeRulesError
from treerules.model.rules import RuleModel
from treerules.model.size import count_rules
from treerules.ruleset import RuleSet
from treerules.selection.cross_validation import Limit, rising_limits
from treerules.selection.design import Arguments, Design
from treerules.selection.held_out import (
    FEWEST_ROWS,
    NumericValidation,
    Validation,
    measure_held_out,
    plan_for,
    with_validation,
)

_GROWTH = 1.35  # from one limit to the next


@dataclass(frozen=True)
class Point:
    """`ruleset` is learned from all rows with this `max_rules`; `validation` repeats that on part of them."""

    ruleset: RuleSet
    max_rules: int | None
    validation: Validation | NumericValidation

    @property
    def model(self) -> RuleModel:
        return self.ruleset.model

    @property
    def n_rules(self) -> int:
        return count_rules(self.model)

    @property
    def n_conditions(self) -> int:
        return self.model.n_conditions

    @property
    def n_values(self) -> int:
        return self.model.n_values

    @property
    def accuracy(self) -> float:
        if isinstance(self.validation, NumericValidation):
            raise AttributeError("The target is a number, so there is no accuracy. See validation.r2.")
        return self.validation.accuracy

    def to_dict(self) -> dict[str, Any]:
        size = {"n_rules": self.n_rules, "n_conditions": self.n_conditions, "n_values": self.n_values}
        figures = {"max_rules": self.max_rules, "validation": self.validation.to_dict()}
        return {**size, **figures, "rules": format_model(self.model)}

    def cells(self) -> dict[str, object]:
        """Its line of a frontier's table, by heading."""
        size = {"Rules": self.n_rules, "Conditions": self.n_conditions, "Listed values": self.n_values}
        return {**size, **self.validation.cells()}

    def _repr_html_(self) -> str:
        return self.ruleset._repr_html_() + self.validation._repr_html_()

    def __str__(self) -> str:
        return f"{self.ruleset}\n\n{self.validation}"

    def __repr__(self) -> str:
        figures = self.validation
        figure = (
            f"rmse={figures.rmse:.4g}" if isinstance(figures, NumericValidation) else f"accuracy={figures.accuracy:.4f}"
        )
        return f"<Point: n_rules={self.n_rules}, n_conditions={self.n_conditions}, {figure}>"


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
        """The largest point with at most this many rules."""
        if fitting := [point for point in self.points if point.n_rules <= n_rules]:
            return fitting[-1]
        sizes = ", ".join(str(point.n_rules) for point in self.points)
        raise TreeRulesError(f"No point of the frontier has at most {n_rules} rules. Its sizes are {sizes}.")

    def to_dict(self) -> dict[str, Any]:
        return {"points": [point.to_dict() for point in self.points], "suggested": self.suggested.n_rules}

    def parts(self) -> list[str]:
        cells = [point.cells() for point in self.points]
        header = [title for title in cells[0] if all(title in own for own in cells)]
        marks = ("<- suggested" * (point is self.suggested) for point in self.points)
        rows = ([*(own[title] for title in header), mark] for own, mark in zip(cells, marks, strict=True))
        return [text_table([*header, ""], rows, 0), "", f"Held out by {self.suggested.validation.method}."]


def frontier(
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    count: Any = None,
    group: Any = None,
    time: Any = None,
    test: Any = None,
    types: Mapping[Any, Any] | None = None,
    missing: Any = None,
    keep: RuleSet | None = None,
    numeric: bool | None = None,
    **settings: Any,
) -> Frontier:
    """Rulesets from one rule upward, each with its held-out accuracy. The arguments are those of `validate`."""
    chosen = settings_for(keep, settings)
    given = Arguments(X, y, *recorded_amounts(keep, X, sample_weight, count), group, time, test)
    learner, design = _open(given, X, y, types, missing, keep, numeric, chosen)
    return trace_frontier(learner, chosen, design)


def validate(
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    count: Any = None,
    group: Any = None,
    time: Any = None,
    test: Any = None,
    types: Mapping[Any, Any] | None = None,
    missing: Any = None,
    keep: RuleSet | None = None,
    numeric: bool | None = None,
    **settings: Any,
) -> Point:
    """Rules learned from all rows, with their accuracy on held-out ones. `settings` are those of `RuleClassifier`.

    `sample_weight`, `count`, `group` and `time` each name a column of `X`, which is then no input, or hold its
    values. `test` is `(X, y)`, or `(X, y, sample_weight)`. `numeric` says whether `y` is a quantity, in
    place of the guess. See docs/evaluation.md.
    """
    chosen = settings_for(keep, settings)
    given = Arguments(X, y, *recorded_amounts(keep, X, sample_weight, count), group, time, test)
    learner, design = _open(given, X, y, types, missing, keep, numeric, chosen)
    return _points(learner, chosen, design, lambda: {chosen.max_rules: learner.learn(chosen)})[0]


def _open(
    given: Arguments, X: Any, y: Any, types: Any, missing: Any, keep: RuleSet | None, numeric: Any, settings: Settings
) -> tuple[Learner, Design]:
    numeric = False if numeric is None and about_classes(vars(settings)) else numeric
    if keep is None:
        learner = Learner(given.table(types=types, missing=missing, numeric=numeric))
    else:
        learner = open_relearner(keep, given.inputs, y, given.amounts, types, missing, X, numeric)
    learner.table, design = given.design(learner.table)  # now with its groups
    return learner, design


def trace_frontier(
    learner: Learner, settings: Settings, design: Design | None = None, progress: Progress | None = None
) -> Frontier:
    """The largest point is what `settings` give as they are."""
    points = _points(learner, settings, design, lambda: _models_by_limit(learner, settings, progress), progress)
    return Frontier(points, _suggest(points, learner.completed(settings)))


def _points(
    learner: Learner,
    settings: Settings,
    design: Design | None,
    learn: Callable[[], dict[Limit, RuleModel]],
    progress: Progress | None = None,
) -> tuple[Point, ...]:
    """Every model meets the same splits, so that their figures can be compared."""
    too_few_rows = DataError(f"Held-out accuracy needs at least {FEWEST_ROWS} rows, so that some can be held out.")
    if (plan := plan_for(learner, design)) is None:
        raise too_few_rows
    points, models = [], learn()
    for number, (limit, model) in enumerate(models.items(), 1):
        if progress:
            progress(f"Measuring held-out accuracy (ruleset {number} of {len(models)})")
        validation = measure_held_out(learner, replace(settings, max_rules=limit), model, plan)
        if validation is None:
            raise too_few_rows
        points.append(Point(RuleSet(with_validation(model, validation)), limit, validation))
    return tuple(points)


def _models_by_limit(learner: Learner, settings: Settings, progress: Progress | None) -> dict[Limit, RuleModel]:
    """Models learned from all rows, by their `max_rules`: one of each size, the smallest first."""
    largest = learner.learn(settings, progress)
    pinned = sum(rule.pinned for rule in largest.rules)
    by_size = {count_rules(largest): (settings.max_rules, largest)}
    for limit in rising_limits(count_rules(largest) - pinned, _GROWTH)[1:-1]:
        if progress:
            progress(f"Learning at most {limit} rules")
        model = learner.learn(replace(settings, max_rules=limit))
        if pinned < count_rules(model) < count_rules(largest):
            by_size.setdefault(count_rules(model), (limit, model))
    return dict(by_size[size] for size in sorted(by_size))


def _suggest(points: Sequence[Point], settings: Settings) -> Point:
    """The smallest point within one standard error of the best, by the figure that the settings aim at."""

    def loss(point: Point) -> tuple[float, float]:
        figures = point.validation
        if isinstance(figures, NumericValidation):
            return 1 - (figures.r2 or 0.0), figures.standard_error or 0.0
        if (flagging := figures.flagging) and flagging.caught is not None and figures.ranking:
            error = math.sqrt(flagging.caught * (1 - flagging.caught) / (figures.ranking.base_rate * flagging.rows))
            return 1 - flagging.caught + any(flagging.breaches()), error
        if figures.cost is not None:
            return figures.cost, figures.cost_standard_error or 0.0
        if settings.method == "points" and settings.class_weight is None and (ranking := figures.ranking):
            cases = figures.rows * min(ranking.base_rate, 1 - ranking.base_rate)
            return 1 - ranking.auc, math.sqrt(ranking.auc * (1 - ranking.auc) / (3 * cases))  # exact for a random score
        if settings.class_weight is None:
            return 1 - figures.accuracy, figures.standard_error
        return 1 - figures.balanced_accuracy, figures.balanced_standard_error

    best, error = min(map(loss, points))
    return next(point for point in points if loss(point)[0] <= best + error)
