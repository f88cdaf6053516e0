"""The share of rows to flag, so that a budget holds on new rows.

Rules flag about as many new rows as training rows, but with far less precision. So a limit on the precision is turned
into a share by cross-validation.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from treerules.analysis.evaluate.metrics import wilson_interval
from treerules.data.columns import LabelledTable
from treerules.engine.table import TableEngine
from treerules.learn.core.arrays import Flags
from treerules.learn.core.copies import row_keys
from treerules.learn.core.folds import FOLDS, fold_rows
from treerules.learn.core.groups import numbered
from treerules.learn.settings import Settings
from treerules.model.costs import class_position
from treerules.model.errors import TreeRulesError
from treerules.model.purpose import HeldOut
from treerules.model.rules import RuleModel

# Given a table, learns what it can once, and then gives the rules for any share.
Flagger = Callable[[LabelledTable], Callable[[float], RuleModel]]

_SHARE_STEP = 1.6  # from one share that is tried to the next
_REFINEMENTS = 2
_FEWEST_FLAGS = 10
# The best of several estimates is too high, above all if it rests on few flags. So a margin is taken off, in standard
# errors, which is one more at so many flags.
_MARGIN, _FEW_FLAGS = 0.3, 40
_SURE = 2.0  # the margin by which shares are compared if none meets the limit
_ROWS_FOR_ONE_FOLD = 100_000


class Spent(NamedTuple):
    """Rows that pinned rules decide first, each as a multiple of the weight of the rows that are learned from."""

    decided: float = 0.0
    flagged: float = 0.0
    caught: float = 0.0


NOTHING_SPENT = Spent()


class _Trial(NamedTuple):
    share: float  # the most that the rules took on their training rows
    precision: float  # on held-out rows
    assured: float  # the same, less the margin
    sure: float
    caught: float


def with_default(table: LabelledTable, settings: Settings) -> Settings:
    """With `default_class` set to the class that a budget does not flag: the commoner one, unless it is named."""
    if not settings.has_budget:
        return settings
    name = "flag_rate" if settings.flag_rate is not None else "min_precision"
    if len(table.classes) != 2:
        raise TreeRulesError(f"{name} needs a target with two classes, but this one has {len(table.classes)}.")
    if settings.costs or settings.class_weight:
        raise TreeRulesError(f"{name} takes the place of costs and class weights. Give one or the other.")
    if settings.default_class is not None:
        return settings
    return replace(settings, default_class=table.classes[np.bincount(table.labels, table.counts, 2).argmax()])


def flagged_class(table: LabelledTable, settings: Settings) -> int:
    return 1 - class_position(with_default(table, settings).default_class, table.classes, "default_class")


def within_budget(table: LabelledTable, settings: Settings, flagger: Flagger, spent: Spent) -> RuleModel:
    """If no share reaches `min_precision`, the most precise rules, with their held-out precision on record."""
    most = min(max((settings.flag_rate or 1) * (1 + spent.decided) - spent.flagged, 0), 1)
    rules_for, wanted = flagger(table), settings.min_precision
    if wanted is None or not most:
        return rules_for(most)
    flagged = flagged_class(table, settings)
    rate = float(np.average(table.labels == flagged, weights=table.weights))
    most = min(most, (rate + spent.caught) / wanted)  # more flags would miss the limit even if they caught everything
    folds = _Folds(table, flagged, flagger, spent)
    trials = _search(folds, most, wanted)
    met = [trial for trial in trials if trial.assured >= wanted]
    best = max(met, key=lambda trial: trial.caught) if met else max(trials, key=lambda trial: trial.sure)
    model = rules_for(share := best.share)
    if best.precision < wanted:
        return replace(model, held_out=HeldOut("precision", round(best.precision, 4), folds.method, folds.rows))
    # These are other rules than those of the folds, and must at least keep to the limit on their own rows.
    while (flags := _flags(model, table, flagged)).any() and _precision(flags, table, flagged, spent) < wanted:
        share = min(share, float(np.average(flags, weights=table.weights))) / math.sqrt(_SHARE_STEP)
        model = rules_for(share)
    return model


def _search(folds: "_Folds", most: float, wanted: float) -> list[_Trial]:
    """Falling shares until one is precise enough, then some between it and the one before."""
    trials, share = [folds.trial(most)], most
    while trials[-1].assured < wanted and share / _SHARE_STEP * folds.rows >= _FEWEST_FLAGS:
        trials.append(folds.trial(share := share / _SHARE_STEP))
    if len(trials) > 1 and trials[-1].assured >= wanted:
        low, high = share, share * _SHARE_STEP
        for _ in range(_REFINEMENTS):
            trials.append(folds.trial(middle := math.sqrt(low * high)))
            low, high = (middle, high) if trials[-1].assured >= wanted else (low, middle)
    return trials


class _Folds:
    def __init__(self, table: LabelledTable, flagged: int, flagger: Flagger, spent: Spent) -> None:
        order = np.argsort(row_keys(table), kind="stable")  # so that the order of the rows changes no fold
        groups = None if table.groups is None else numbered(table.groups[order])
        folds = fold_rows(table.labels[order], None if groups is None or groups.max() < FOLDS else groups, order)
        used = folds[: 1 if len(table) > _ROWS_FOR_ONE_FOLD else len(table)]
        parts = [(table.take(training), rows) for training, rows in used]
        self._folds = [(flagger(training), training, table.take(rows)) for training, rows in parts]
        self._tested = replace(table, columns=()).take(np.concatenate([rows for _, rows in parts]))
        self._flagged, self._spent, self.rows = flagged, spent, len(self._tested)
        self.method = f"{len(parts)}-fold cross-validation" if len(parts) > 1 else f"a hold-out of 1 row in {FOLDS}"

    def trial(self, share: float) -> _Trial:
        taken, answers, tested = 0.0, [], self._tested
        for rules_for, training, test in self._folds:
            model = rules_for(share)
            taken = max(taken, float(np.average(_flags(model, training, self._flagged), weights=training.weights)))
            answers.append(_flags(model, test, self._flagged))
        flags = np.concatenate(answers)
        weights = flags * (1.0 if tested.weights is None else tested.weights)
        precision = _precision(flags, tested, self._flagged, self._spent)
        evidence = weights.sum() ** 2 / np.square(weights).sum() if flags.any() else 0
        if tested.groups is not None and 0 < precision < 1:  # the flags of one customer are right or wrong together
            errors = np.bincount(tested.groups, weights * ((tested.labels == self._flagged) - precision))
            evidence = min(evidence, precision * (1 - precision) * weights.sum() ** 2 / max(errors @ errors, 1e-12))
        evidence += self._spent.flagged * self.rows
        margins = _MARGIN + _FEW_FLAGS / (evidence or 1), _SURE
        assured, sure = (float(wilson_interval(precision, evidence or 1, z)[0]) for z in margins)
        return _Trial(taken or share, precision, assured, sure, float(weights @ (tested.labels == self._flagged)))


def _flags(model: RuleModel, table: LabelledTable, flagged: int) -> Flags:
    flagging: Flags = np.array([rule.outcome == table.classes[flagged] for rule in model.deciders])
    return flagging.take(TableEngine(model).match_columns(table.columns_by_name, len(table)))


def _precision(flags: Flags, table: LabelledTable, flagged: int, spent: Spent) -> float:
    share, caught = (np.average(own, weights=table.weights) for own in (flags, flags & (table.labels == flagged)))
    return float((caught + spent.caught) / (share + spent.flagged)) if share + spent.flagged else 0.0
