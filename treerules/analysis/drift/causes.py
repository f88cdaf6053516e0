"""The input behind a shift of the decisions.

An input that has shifted itself is the plain answer. But the file holds no spread of values for most inputs. So each
candidate is put to a trial on a sample of the new rows: would other values in it alone bring back the recorded counts?
"""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.analysis.drift.results import Comparison
from treerules.analysis.drift.shifts import LARGE_FACTOR, recorded_rows
from treerules.data.columns import MISSING_CODE, MISSING_TIME, Column, take_rows
from treerules.data.convert import TIME_TYPES, missing_mask, stored
from treerules.engine.table import TableEngine
from treerules.engine.table.masks import condition_mask, with_lets
from treerules.model.algebra.formulas import group_tests
from treerules.model.conditions import conjuncts, literals
from treerules.model.errors import TreeRulesWarning
from treerules.model.expressions import Computed, names_used
from treerules.model.rules import RuleModel
from treerules.model.schema import InputType

Floats = NDArray[np.float64]
_UNIT_FACTORS = (1e-3, 1e-2, 0.1, 1 / 3, 1 / 2, 2, 3, 10, 100, 1e3)
_MOST_VALUES, _MOST_CANDIDATES, _MOST_NAMED = 12, 60, 4
_FEWEST_IN_STRATUM = 20
_FITTING_STEPS = 150
# Inputs are about as good an explanation as the best one if they mend at least this part of what that one mends.
_NEARLY = 0.9


class Sample(NamedTuple):
    """Some rows of one piece of the table, and the cases that each stands for."""

    columns: dict[str, Column]
    cases: Floats


def with_causes(model: RuleModel, found: Sequence[Comparison], samples: Sequence[Sample]) -> list[Comparison]:
    moved = {name for own in found if own.shifted for name in own.inputs if len(own.inputs) == 1}
    moved.update(_starved_inputs(model, found, samples))
    # Of the `add` lines that this leaves unexplained, an input that all have in common is the simplest explanation.
    lines = [set(own.inputs) for own in found if own.shifted and own.inputs and moved.isdisjoint(own.inputs)]
    common = set.intersection(*lines) if lines else set()
    moved.update(common if len(common) == 1 else ())
    suspects = common or {name for line in lines for name in line}
    trials = _Trials(model, samples)

    def explained(own: Comparison) -> Comparison:
        if own.inputs or not own.shifted:
            sure = tuple(name for name in own.inputs if name in moved)
            return replace(own, inputs=sure or own.inputs, certain=bool(sure) or len(own.inputs) < 2)
        candidates = _candidates(model, own)
        if sure := tuple(name for name in candidates if name in moved):
            return replace(own, inputs=sure)
        likely = [name for name in candidates if name in suspects]
        if not likely:
            likely = candidates if own.kind == "mean" or len(candidates) < 2 else trials.best(candidates)
        return replace(own, inputs=tuple(likely), certain=len(likely) < 2)

    return list(map(explained, found))


def _starved_inputs(model: RuleModel, found: Sequence[Comparison], samples: Sequence[Sample]) -> Iterator[str]:
    """Each part of a rule held for at least the rows that the rule decided. Where far fewer pass, its input moved."""
    before = {own.name: own.before or 0 for own in found if own.kind == "rule" and own.shifted}
    values = [(with_lets(model, columns, len(cases)), cases) for columns, cases in samples]
    whole, n_rows = sum(cases.sum() for _, cases in samples), sum(len(cases) for _, cases in samples)
    for rule in model.rules:
        for part in conjuncts(rule.condition) if before.get(rule.name, 0) * n_rows >= _FEWEST_IN_STRATUM else ():
            passing = sum(cases[condition_mask(part, columns)].sum() for columns, cases in values) / whole
            if passing * LARGE_FACTOR < before[rule.name] and len(names := model.inputs_of(part)) == 1:
                yield names[0]


def _candidates(model: RuleModel, shift: Comparison) -> list[str]:
    """The inputs that can have moved it at all."""
    if shift.kind == "mean" and shift.name in model.inputs_behind:
        return model.inputs_behind[str(shift.name)]
    own = (rule.name if shift.kind == "rule" else rule.outcome for rule in model.deciders)
    last = max((at for at, key in enumerate(own) if key == shift.name), default=len(model.rules))
    names = [name for rule in reversed(model.rules[: last + 1]) for name in model.inputs_of(rule.condition)]
    for rule in model.deciders if shift.kind == "mean" else ():
        if isinstance(rule.outcome, Computed):
            names += (name for used in names_used(rule.outcome) for name in model.inputs_behind[used])
    return list(dict.fromkeys(names))


class _Trials:
    def __init__(self, model: RuleModel, samples: Sequence[Sample]) -> None:
        self._model, self._samples = model, samples
        self._engine = TableEngine(model)
        self._tests = group_tests(model.used_conditions)
        rows = np.array(recorded_rows(model), np.float64)
        self._recorded = rows / rows.sum()
        self._verdicts: dict[str, tuple[float, bool]] = {}

    def best(self, candidates: list[str]) -> list[str]:
        """Those that do best. Among them, one that looks broken comes before any that do not."""
        candidates = candidates[:_MOST_CANDIDATES]
        for name in candidates:
            if name not in self._verdicts:
                self._verdicts[name] = self._try(name)
        ranked = sorted(candidates, key=lambda name: -self._verdicts[name][0])
        near = [name for name in ranked if self._verdicts[name][0] >= _NEARLY * self._verdicts[ranked[0]][0]]
        return ([name for name in near if self._verdicts[name][1]] or near)[:_MOST_NAMED]

    def _try(self, name: str) -> tuple[float, bool]:
        """How much nearer to the record other values of the input bring the rules' shares, and if it looks broken."""
        n_deciders, first = len(self._recorded), self._samples[0].columns[name]
        cuts, values = self._cuts(first), self._values(first)
        changed: list[NDArray[Any]] = []
        strata, broken = np.zeros((len(cuts) + 2, n_deciders)), True
        for columns, cases in self._samples:
            column, n_rows = columns[name], len(cases)
            versions = [column.values, *self._versions(column, values)]
            rows = np.tile(np.arange(n_rows), len(versions))
            tiled = take_rows(columns, rows)
            if len(versions) > 1:
                tiled[name] = replace(tiled[name], values=np.concatenate(versions), unlisted=None)
            with warnings.catch_warnings(action="ignore", category=TreeRulesWarning):
                deciders = self._engine.match_columns(tiled, len(rows)).reshape(len(versions), n_rows)
            changed.append(np.array([np.bincount(own, cases, n_deciders) for own in deciders]))
            cells = np.where(missing_mask(column), 0, 1 + np.searchsorted(cuts, column.values))
            np.add.at(strata, (cells, deciders[0]), cases)
            broken &= _looks_broken(column, cells, len(cuts))
        enough = strata.sum(axis=1) >= _FEWEST_IN_STRATUM * np.mean([own.cases.mean() for own in self._samples])
        parts = np.vstack([np.sum(changed, axis=0), strata[enough]])
        parts = parts / parts.sum(axis=1, keepdims=True) + 1e-4 / n_deciders
        return float(self._recorded @ np.log(_nearest_mixture(parts, self._recorded) / parts[0])), broken

    def _cuts(self, column: Column) -> NDArray[Any]:
        """Upper ends of the ranges of stored values that the rules treat alike."""
        item = column.input
        if item.type is not InputType.NUMBER and item.type not in TIME_TYPES:
            return np.arange(len(item.categories) or 1)
        return np.unique([stored(value) for test in self._tests.get(item.name, ()) for value in literals(test)])

    def _values(self, column: Column) -> list[Any]:
        """Stored values to give to every row."""
        kind, cuts = column.input.type, self._cuts(column)
        if kind is InputType.TEXT or (column.input.open and self._model.name_comparisons):
            return []  # their codes do not stand for the values
        if kind is not InputType.NUMBER and kind not in TIME_TYPES:
            codes = np.arange(2 if kind is InputType.BOOLEAN else len(column.input.categories))
            tested = [value for test in self._tests.get(column.input.name, ()) for value in literals(test)]
            named = [column.input.positions[value] for value in tested if value in column.input.positions]
            return [*list(dict.fromkeys([*named, *codes.tolist()]))[: 4 * _MOST_VALUES], MISSING_CODE]
        if not len(cuts) and len(present := column.values[~missing_mask(column)]):  # only a `let` uses it
            cuts = np.quantile(present, [0, 0.25, 0.5, 0.75, 1], method="nearest")
        above = np.nextafter(cuts, np.inf) if kind is InputType.NUMBER else cuts + 1
        values = np.concatenate([cuts[:1] - 1, above])
        step = -(-len(values) // _MOST_VALUES) or 1
        return [*values[::step].tolist(), np.nan if kind is InputType.NUMBER else MISSING_TIME]

    @staticmethod
    def _versions(column: Column, values: list[Any]) -> Iterator[NDArray[Any]]:
        yield from (np.full(len(column.values), value) for value in values)
        if column.input.type is InputType.NUMBER:
            with np.errstate(over="ignore"):
                yield from [column.values * factor for factor in _UNIT_FACTORS]


def _looks_broken(column: Column, cells: NDArray[Any], n_cuts: int) -> bool:
    """Whether it is often blank or unknown, or so one-sided that no test of it tells rows apart."""
    item = column.input
    unknown = cells > n_cuts if item.categories and not item.open else False
    filled = cells[cells > 0]
    return bool(((cells == 0) | unknown).mean() > 0.2 or (n_cuts and np.bincount(filled).max() > 0.995 * len(filled)))


def _nearest_mixture(parts: Floats, target: Floats) -> Floats:
    """Of all mixtures of these distributions, the one under which the target is likeliest, by the EM algorithm."""
    weights = np.full(len(parts), 1 / len(parts))
    for _ in range(_FITTING_STEPS):
        weights *= parts @ (target / (weights @ parts))
    return np.asarray(weights @ parts)
