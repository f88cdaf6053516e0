"""A table to learn from, whole or in parts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.analysis.drift.profile import with_rows_seen
from treerules.analysis.evaluate.ranking import has_risks
from treerules.data.columns import Column, LabelledTable
from treerules.engine.table import TableEngine
from treerules.learn.budgets.cuts import FlaggingCuts
from treerules.learn.budgets.lists import FlaggingLists
from treerules.learn.budgets.share import NOTHING_SPENT, Spent, flagged_class, with_default, within_budget
from treerules.learn.core.groups import with_groups
from treerules.learn.evidence import counts_by_decider, expanded, without_copies
from treerules.learn.pipeline import learn_rules
from treerules.learn.purpose import purpose_of
from treerules.learn.rules.assemble import without_idle_lists
from treerules.learn.settings import Settings
from treerules.learn.warm_up import warm_up
from treerules.model.expressions import Computed
from treerules.model.rules import RuleModel
from treerules.model.schema import Outcome
from treerules.support.compiled import thread_count
from treerules.support.interrupts import interruptible

NO_CLASS = -1

Rows = NDArray[np.intp]
Progress = Callable[[str], None]


class Part(NamedTuple):
    """Positions in a table and, if its rows stand for several cases, how many of them each gives to this part."""

    rows: Rows
    cases: NDArray[np.int64] | None = None

    def of(self, table: LabelledTable) -> LabelledTable:
        """The cases replace the counts or, in a table without counts, the weights."""
        part = table.take(self.rows)
        if self.cases is None:
            return part
        if table.counts is None:
            return replace(part, weights=self.cases.astype(np.float64))
        return replace(part, counts=self.cases)

    def where(self, mask: NDArray[np.bool_]) -> "Part":
        """`mask` is over the whole table."""
        own = mask[self.rows]
        return Part(self.rows[own], None if self.cases is None else self.cases[own])


class Predicted(NamedTuple):
    """Per row: its number, or the position of its class or NO_CLASS; and, of two classes, the second's risk."""

    outcomes: NDArray[Any]
    risks: NDArray[np.float64] | None = None


@interruptible
def learn_from(
    table: LabelledTable,
    settings: Settings,
    progress: Progress | None = None,
    search: Callable[[LabelledTable, Settings, Progress | None], RuleModel] = learn_rules,
    spent: Spent = NOTHING_SPENT,
) -> RuleModel:
    """Rules with the real counts of `table`, and a record of what they were learned for."""
    if table.numbers is not None:
        settings.refuse_classes()
    settings = with_default(table, settings)
    warm_up(settings.method if table.numbers is None else "number", thread_count(settings.n_jobs))
    table = table if settings.method == "c45" else with_groups(table)
    if table.counts is not None:
        searched = expanded(table)
        if settings.min_support > 1 and len(searched) < table.n_cases:
            settings = replace(settings, min_support=min(settings.min_support / table.n_cases, 1 - 1e-9))
    else:  # min_support is in real rows, so it needs them all
        searched = without_copies(table) if settings.min_support == 1 else table
    if settings.has_budget:
        if progress:
            progress("Fitting rules to the budget")
        model = within_budget(searched, settings, partial(_flagger, settings), spent)
    else:
        model = search(searched, settings, progress)
    if searched is not table and table.numbers is None:
        deciders = TableEngine(model).match_columns(table.columns_by_name, len(table))
        model = model.with_counts(counts_by_decider(deciders, len(model.deciders), table))
    model = with_rows_seen(without_idle_lists(model), table.columns_by_name, len(table), table.counts)
    purpose = purpose_of(table, settings)
    return replace(model, purpose=purpose) if purpose else model


def _flagger(settings: Settings, table: LabelledTable) -> Callable[[float], RuleModel]:
    if settings.method != "points":
        return FlaggingLists(table, settings)
    card = learn_rules(table, replace(settings, flag_rate=None, min_precision=None))
    return FlaggingCuts(card, table, flagged_class(table, settings), settings)


class Learner:
    """Learns from all rows of a table, or from some in order to predict others."""

    def __init__(self, table: LabelledTable) -> None:
        self.table = table

    def completed(self, settings: Settings) -> Settings:
        """The settings that will be used. Empty costs or class weights are none."""
        settings = replace(settings, costs=settings.costs or None, class_weight=settings.class_weight or None)
        return with_default(self.table, settings)

    def spent(self, settings: Settings) -> Spent:
        """What is used of a budget before any rule is learned."""
        return NOTHING_SPENT

    def learn(self, settings: Settings, progress: Progress | None = None) -> RuleModel:
        return learn_from(self.table, settings, progress)

    def predict_held_out(self, settings: Settings, learned_from: Part, held_out: Rows) -> Predicted:
        settings = self.completed(settings)
        model = learn_from(learned_from.of(self.table), settings, spent=self.spent(settings))
        columns = self.table.take(held_out).columns_by_name
        return predict_columns(model, columns, len(held_out), self.table.classes)


def predict_columns(
    model: RuleModel, columns: Mapping[str, Column], n_rows: int, classes: Sequence[Outcome]
) -> Predicted:
    engine = TableEngine(model)
    if model.computes_outcome:
        return Predicted(engine.decide_columns(columns, n_rows, (None,)).computed[None])
    predicted = class_codes(model, classes)[engine.match_columns(columns, n_rows)]
    if len(classes) != 2 or classes[1] not in model.labels or not has_risks(model):
        return Predicted(predicted)
    return Predicted(predicted, engine.probabilities_of(columns, n_rows)[:, model.labels.index(classes[1])])


def class_codes(model: RuleModel, classes: Sequence[Outcome]) -> Rows:
    positions = {label: position for position, label in enumerate(classes)}
    return np.array([positions.get(label, NO_CLASS) for label in given_labels(model)], np.intp)


def given_labels(model: RuleModel) -> list[Any]:
    """Per decider, the label that it stands for."""
    return [None if isinstance(rule.outcome, Computed) else model.label_of(rule.outcome) for rule in model.deciders]
