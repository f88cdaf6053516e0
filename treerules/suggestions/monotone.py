"""Keeping edits to the directions in which inputs may move the outcome."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from treerules.data.columns import take_rows
from treerules.data.convert import missing_mask, stored
from treerules.engine.table.masks import calculate_lets, condition_mask, first_two
from treerules.learn.core.arrays import Flags
from treerules.learn.purpose import derived_from, recorded_directions
from treerules.learn.settings import DIRECTIONS, Settings
from treerules.model.algebra.axes import RANGE_TYPES
from treerules.model.conditions import iter_tests, literals, tested_names
from treerules.model.costs import class_position
from treerules.model.errors import TreeRulesError, did_you_mean
from treerules.model.expressions import Add, Computed, Constant, Score, names_used
from treerules.model.rules import RuleModel
from treerules.model.schema import InputType, Outcome
from treerules.suggestions.edits import Line
from treerules.suggestions.effects import Trial

_PROBED_ROWS = 1000
_QUANTILES = 24


class Monotone:
    """As in learning, an increasing input raises the class that is not the `default_class`, or else the later one.

    Without `ways`, those that the file records apply.
    """

    def __init__(
        self, trial: Trial, classes: Sequence[Outcome], ways: Mapping[str, str | int] | None, default_class: object
    ) -> None:
        self._trial, self._model = trial, trial.model
        raised = None
        if ways is None:
            ways, raised = recorded_directions(self._model, trial.columns, classes)
        self.directions = {name: DIRECTIONS[way] for name, way in (Settings(monotone=ways).monotone or {}).items()}
        if self.directions and len(classes) != 2:
            raise TreeRulesError(f"monotone needs a target with two classes, but this one has {len(classes)}.")
        inputs = {name: own for name, own in trial.columns.items() if name.isprintable()}
        for name in self.directions:
            if name not in inputs or any(let.name == name for let in self._model.lets):
                hint = did_you_mean(name, inputs)
                raise TreeRulesError(f"monotone names {name!r}, which is not an input in this data. {hint}".strip())
            if inputs[name].input.type not in (*RANGE_TYPES, InputType.ORDERED):
                raise TreeRulesError(f"monotone names {name!r}, whose values have no order.")
        self.directions = {name: way for name, way in self.directions.items() if way}
        classes = sorted(classes) if self.directions else classes
        lowered = 0 if default_class is None else class_position(default_class, classes, "default_class")
        self._raised = classes[1 - lowered] if self.directions and raised is None else raised
        self.derived = derived_from(self._model, self.directions)  # no new test may name these

    def sign(self, line: Line) -> int:
        """1 if the line raises the outcome, else -1. For an `add` that is a guess, which `allows` checks."""
        if not isinstance(line.node, Add):
            return 1 if self._is_raised(line.node.outcome) else -1
        if not self.directions or line.score is None:
            return 1
        raised = np.array([self._is_raised(own.outcome) for own in self._trial.givers])[self._trial.now]
        lowers_score = isinstance(line.node.amount, Constant) and line.node.amount.value < 0
        high_raises = self._trial.columns[line.score].values @ (raised - raised.mean()) >= 0
        return 1 if high_raises != lowers_score else -1

    def allows_points(self, line: Line, old: float, new: float) -> bool:
        assert isinstance(line.node, Add)
        return old * new >= 0 or not (self.derived | self.directions.keys()) & {*names_used(Score("", 0, (line.node,)))}

    def allows(self, edited: RuleModel) -> bool:
        """Whether no sampled row, as an input rises, goes the wrong way under the edited rules alone."""
        rows = np.random.default_rng(0).permutation(self._trial.n_rows)[: _PROBED_ROWS // 2]
        changed = self._trial.effect(edited).rows
        rows = np.append(rows, changed[:: 1 + len(changed) // (_PROBED_ROWS // 2)])
        for name, way in self.directions.items():
            steps = self._steps(name, edited)[::way]
            before, after = (self._turns_back(model, rows, name, steps) for model in (self._model, edited))
            if (after & ~before).any():
                return False
        return True

    def _is_raised(self, outcome: Outcome | Computed) -> bool:
        return not isinstance(outcome, Computed) and self._model.label_of(outcome) == self._raised

    def _steps(self, name: str, edited: RuleModel) -> np.ndarray:
        """Rising values: some of the data's, and those on and beside each threshold."""
        column = self._trial.columns[name]
        if column.input.type is InputType.ORDERED:
            return np.arange(len(column.input.categories))
        conditions = (*self._model.used_conditions, *edited.used_conditions)
        tests = (test for condition in conditions for test in iter_tests(condition) if tested_names(test) == (name,))
        cuts = np.array([stored(value) for test in tests for value in literals(test)], column.values.dtype)
        gap = np.spacing(np.abs(cuts)) if column.input.type is InputType.NUMBER else 1
        known = np.sort(column.values[~missing_mask(column)])
        return np.unique(
            np.concatenate([known[:: 1 + len(known) // _QUANTILES], known[-1:], cuts - gap, cuts, cuts + gap])
        )

    def _turns_back(self, model: RuleModel, rows: np.ndarray, name: str, steps: np.ndarray) -> Flags:
        size, repeated = len(rows) * len(steps), np.repeat(rows, len(steps))
        columns = take_rows(self._trial.inputs, repeated)
        columns[name] = replace(columns[name], values=np.tile(steps, len(rows)), unlisted=None)
        columns = calculate_lets([let for let in model.lets if let.name in self._trial.columns], columns, size)
        first, _ = first_two((condition_mask(rule.condition, columns) for rule in model.rules), size, len(model.rules))
        by_row = np.array([self._is_raised(own.outcome) for own in model.deciders])[first].reshape(
            len(rows), len(steps)
        )
        turned: Flags = (by_row[:, :-1] & ~by_row[:, 1:]).any(axis=1)
        return turned
