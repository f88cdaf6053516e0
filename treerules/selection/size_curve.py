"""Training and test error against the size of a model: under- and overfitting in one picture."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from treerules.analysis.figures import Figures, amount, percent
from treerules.analysis.text_table import text_table
from treerules.data.columns import LabelledTable
from treerules.estimators.base import LearningClassifier, fresh_copy
from treerules.estimators.tree_classifier import TreeClassifier
from treerules.learn.core.folds import FOLDS
from treerules.selection.cross_validation import Limit, Trial, cross_validate, rising_limits, try_model, typed_test_rows
from treerules.selection.design import Arguments, Design
from treerules.selection.splits import Split, plan_validation
from treerules.support.plotting import new_axes

_GROWTH = 1.3  # from one limit to the next


@dataclass(frozen=True)
class SizeCurve(Figures):
    """Means over the folds, for each of `limits`: values of `setting`. Sizes count leaves, or rules and default."""

    setting: str
    limits: tuple[int, ...]
    sizes: tuple[float, ...]
    training_errors: tuple[float, ...]
    test_errors: tuple[float, ...]

    @property
    def best_limit(self) -> int:
        """The lowest limit with the lowest test error."""
        return self.limits[self._best]

    def plot(self, ax: Any = None) -> Any:
        """Draw with matplotlib. Returns the Axes."""
        ax = new_axes(6.4, 4.2) if ax is None else ax
        ax.plot(self.sizes, 100 * np.array(self.training_errors), "o--", color="#0072b2", label="training rows")
        ax.plot(self.sizes, 100 * np.array(self.test_errors), "s-", color="#d55e00", label="test rows")
        best = self.sizes[self._best]
        ax.axvline(best, color="0.5", linestyle=":", label=f"lowest test error: {self.setting}={self.best_limit}")
        ax.set(xscale="log", xlabel=self._unit.capitalize(), ylabel="Error (%)", ylim=(0, None))
        ax.xaxis.set_major_formatter("{x:,.0f}")
        for side, word, shown in (("left", "underfitting", self._best > 0), ("right", "overfitting", self._overfits)):
            ax.set_title(word * shown, loc=side, color="0.35")
        ax.legend(frameon=False)
        return ax

    def parts(self) -> Iterator[str]:
        errors = (map(percent, own) for own in (self.training_errors, self.test_errors))
        rows = zip(self.limits, map(amount, self.sizes), *errors, strict=True)
        yield text_table([self.setting, self._unit, "training error", "test error"], rows, 0)

    @property
    def _best(self) -> int:
        return self.test_errors.index(min(self.test_errors))

    @property
    def _overfits(self) -> bool:
        return self.test_errors[-1] > min(self.test_errors)

    @property
    def _unit(self) -> str:
        return "leaves" if self.setting == "max_depth" else "rules"


def size_curve(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    count: Any = None,
    group: Any = None,
    time: Any = None,
    folds: int = FOLDS,
) -> SizeCurve:
    """Refit a `TreeClassifier`, unpruned, at rising `max_depth`, or a `RuleClassifier` at rising `max_rules`."""
    model = fresh_copy(estimator)
    arguments = Arguments(X, y, sample_weight, count, group, time)
    table, design = arguments.design(arguments.table(types=model.types, missing=model.missing))
    return table_size_curve(model, table, folds, design)


def table_size_curve(
    model: LearningClassifier, table: LabelledTable, folds: int = FOLDS, design: Design | None = None
) -> SizeCurve:
    """Changes the settings of `model`. On a large table one fold is enough."""
    plan = plan_validation(table, design, folds)
    tested = typed_test_rows(table, plan)
    if isinstance(model, TreeClassifier):
        model.set_params(pruning=None, alpha=None, max_depth=None)
        setting, largest = "max_depth", model.fit_table(table).tree_.depth
    else:
        setting, largest = "max_rules", model.set_params(max_rules=None).fit_table(table).size_[0] - 1

    def run(limit: Limit, split: Split) -> Trial:
        return try_model(model.set_params(**{setting: limit}), table, tested, split, on_training=True)

    limits = rising_limits(largest, _GROWTH)
    results = [cross_validate(partial(run, limit), plan) for limit in limits]
    return SizeCurve(
        setting,
        tuple(limits),
        sizes=tuple(own.mean_size[0] for own in results if own.mean_size),
        training_errors=tuple(float(np.mean([trial.training_error for trial in own.trials])) for own in results),
        test_errors=tuple(own.error() for own in results),
    )
