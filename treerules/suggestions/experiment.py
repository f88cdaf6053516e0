"""From a caller's arguments to the rows, the goal and the splits on which edits are judged."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from treerules.analysis.check.run_examples import run_example
from treerules.analysis.evaluate.flagging import flagged_label
from treerules.analysis.evaluate.tally import judged_labels, known_classes
from treerules.analysis.judging import Terms
from treerules.analysis.pieces import Cases
from treerules.data.adapters import MemoryTable, is_lazy, open_table
from treerules.data.columns import Column, LabelledTable
from treerules.data.convert import typed_column
from treerules.data.frames import read_inputs
from treerules.data.labels import refuse_misaligned
from treerules.data.raw import Coded, RawColumn, from_objects
from treerules.data.roles import Amounts, find_role
from treerules.learn.core.arrays import Floats, Ints
from treerules.learn.learner import Part
from treerules.learn.settings import Settings
from treerules.model.costs import Costs, class_position
from treerules.model.errors import DataError, TreeRulesError
from treerules.model.phrases import listing
from treerules.model.rules import RuleModel
from treerules.model.schema import Outcome, Target, same_kind
from treerules.model.values import fold, shown
from treerules.selection.design import TestRows, design_for, split_test
from treerules.selection.splits import plan_validation
from treerules.suggestions.effects import Trial
from treerules.suggestions.goals import Budget, Goal
from treerules.suggestions.significance import Sample
from treerules.suggestions.testable_inputs import read_testable, stacked

_MOST_CROSS_VALIDATED_ROWS = 50_000


@dataclass(frozen=True)
class Options:
    """See `RuleSet.suggest`."""

    sample_weight: Any = None
    count: Any = None
    costs: Costs | None = None
    flag_rate: float | None = None
    min_precision: float | None = None
    group: Any = None
    time: Any = None
    test: Any = None

    def __post_init__(self) -> None:
        Settings(flag_rate=self.flag_rate, min_precision=self.min_precision)  # checks them
        if [self.costs or None, self.flag_rate, self.min_precision].count(None) < 2:
            raise TreeRulesError("Give only one of costs, a flag rate and a least precision.")


class Fold(NamedTuple):
    choosing: Sample
    testing: Sample


class Setting(NamedTuple):
    """`data` is the caller's table, without any test rows. `classes` are those that occur."""

    goal: Goal
    data: Sample
    folds: list[Fold]
    groups: Ints | None
    method: str
    classes: list[Outcome]
    current: float
    notes: list[str]


def read_setting(model: RuleModel, X: Any, y: Any, options: Options) -> Setting:
    refuse_computed_outcome(model)
    _refuse_unfit_data(X, y)
    terms = Terms.of(model, options.sample_weight, options.count, options.costs, recounting=True)
    source = open_table(X)
    refuse_misaligned(X, y)
    roles = find_role(source, options.group, "group"), find_role(source, options.time, "time")
    named = [given for given in (terms.sample_weight, terms.count) if isinstance(given, str)]
    no_inputs: set[Any] = {name for name in source.names if fold(name) in map(fold, named)}
    no_inputs |= {*named, *(role.name for role in roles if role), getattr(y, "name", None)}
    no_inputs |= {model.purpose.weight_column, model.purpose.count_column, (model.schema.target or Target("")).name}
    table, amounts = _labelled(model, source, y, terms, read_testable(model, source, no_inputs))
    tables, apart = [table], None
    if options.test is not None:
        tested, apart = _test_rows(model, options.test, terms, table)
        tables.append(tested)
    classes = tuple(dict.fromkeys(label for own in tables for label in own.classes))
    model = _open_to(model, classes)
    examples = [dict(own.record) for own in model.examples if run_example(model, own) is None]
    inputs = _inputs(model, tables, examples)
    blanks = np.zeros(len(examples), np.int64)
    labels = np.concatenate([*(np.array([*map(classes.index, own.classes)])[own.labels] for own in tables), blanks])
    each, cases = (
        np.concatenate(
            [*(np.ones(len(own)) if getattr(own, name) is None else getattr(own, name) for own in tables), blanks]
        )
        for name in ("weights", "counts")
    )
    present = [classes[at] for at in np.flatnonzero(np.bincount(labels, cases))]
    each = each / each.max()
    each /= np.average(each, weights=cases)
    data = Sample(cases * (np.arange(len(cases)) < len(table)), each)

    judged = _judged_outcomes(model, present, terms)
    trial = Trial(model, inputs, len(labels), len(examples), judged)
    prices = terms.prices(model, classes)[:, trial.outcomes]
    goal = _goal(Goal(trial, labels, prices, "cost" if terms.has_costs else "accuracy"), classes, data, options)

    own_rows = slice(len(table))
    table = replace(table, columns=tuple(column.take(own_rows) for column in inputs.values()))
    unread = {} if any(roles) or apart else _unread_columns(source, {*inputs, *no_inputs})
    table, design = design_for(table, amounts, *roles, apart, unread)
    plan = plan_validation(table, design, every_fold=len(table) <= _MOST_CROSS_VALIDATED_ROWS)

    def sample(part: Part, offset: int = 0) -> Sample:
        own = np.zeros(len(labels))
        own[part.rows + offset] = cases[part.rows + offset] if part.cases is None else part.cases
        return Sample(own, each if part.cases is None or table.counts is not None else np.ones(len(labels)))

    folds = [Fold(sample(own.training), sample(own.test, len(table) if apart else 0)) for own in plan.splits]
    if table.counts is None and plan.splits[0].test.cases is not None:  # the weights were read as counts
        data = Sample(folds[0].testing.cases + folds[0].choosing.cases, np.ones(len(labels)))
    groups = None if plan.groups is None else np.pad(plan.groups, (0, len(labels) - len(plan.groups)))
    notes = []
    if unjudged := list(dict.fromkeys(own.outcome for own in model.deciders if own.outcome not in judged)):
        notes.append(
            f"No label is {listing(unjudged)}, so the rows that get it were left as they are. "
            "To judge them, say in the `target` line which label it `means`, or give it costs."
        )
    return Setting(goal, data, folds, groups, plan.method, present, goal.current(data.weights), notes)


def refuse_computed_outcome(model: RuleModel) -> None:
    if model.computes_outcome:
        raise TreeRulesError(
            "These rules compute their outcome, and edits are suggested only for rules that give classes. "
            "Compare your own edits with `treerules eval` or `evaluate`."
        )


def _refuse_unfit_data(X: Any, y: Any) -> None:
    if y is None:
        raise DataError("Suggestions need each row's true outcome. Give them as y.")
    if is_lazy(X):
        raise DataError("Suggestions need the rows in memory. Collect the frame, or a sample of it.")


def _labelled(
    model: RuleModel, source: MemoryTable, y: Any, terms: Terms, columns: dict[str, Column]
) -> tuple[LabelledTable, Amounts]:
    """The rows that count."""
    cases = Cases.of(columns, amounts := terms.read(source), source, y)
    (labels, classes), inputs, own = judged_labels(model, cases), tuple(cases.columns.values()), cases.weighting
    return LabelledTable(inputs, Target("", classes), labels, own.weights, (), own.counts), amounts


def _test_rows(model: RuleModel, test: Any, terms: Terms, like: LabelledTable) -> tuple[LabelledTable, TestRows]:
    X, y, weight, count = split_test(test, terms.sample_weight, terms.count)
    source = open_table(X)
    needed = [own.input for own in like.columns if own.input.name in model.inputs_behind]
    columns = read_inputs(source, needed, model.schema)
    for item in (own.input for own in like.columns if own.input.name not in columns):
        with suppress(DataError):
            columns |= read_inputs(source, [item], model.schema, unknown={})
    table, amounts = _labelled(model, source, y, Terms(weight, count), columns)
    return table, TestRows("separate rows", source, y, amounts)


def _inputs(model: RuleModel, tables: list[LabelledTable], examples: list[dict[str, Any]]) -> dict[str, Column]:
    """The inputs that all tables have: their rows in turn, then the examples."""
    inputs, by_name = {}, [table.columns_by_name for table in tables]
    for name, column in by_name[0].items():
        if all(name in own for own in by_name):
            parts = [own[name] for own in by_name]
            if examples:
                values = from_objects([record.get(name) for record in examples])
                parts.append(typed_column(values, replace(column.input, required=False)))
            inputs[name] = stacked(parts, model)
    return inputs


def _unread_columns(source: MemoryTable, read: set[Any]) -> dict[str, RawColumn]:
    """Those of plain values. One may be an ID that ties rows together."""
    columns = {name: source.column(at) for at, name in enumerate(source.names) if source.named and name not in read}
    return {
        name: raw
        for name, raw in columns.items()
        if not isinstance(raw, Coded) or all(isinstance(value, Hashable) for value in raw.values)
    }


def _open_to(model: RuleModel, classes: tuple[Outcome, ...]) -> RuleModel:
    """Unless the file lists its outcomes, a new rule may give a label that no rule gives yet."""
    target = model.schema.target or Target("")
    if target.outcomes:
        return model
    outcomes = tuple(own for own in classes if same_kind(own, model.outcomes[0]))
    return replace(model, schema=replace(model.schema, target=replace(target, outcomes=outcomes)))


def _judged_outcomes(model: RuleModel, present: list[Outcome], terms: Terms) -> list[Outcome]:
    """An action such as "refer" is never right by the labels, which is no reason to do away with it."""
    classes, priced = {*present, *known_classes(model)}, {predicted for _, predicted in terms.costs or ()}
    return [own for own in model.outcomes if model.label_of(own) in classes or own in priced]


def _goal(goal: Goal, classes: tuple[Outcome, ...], data: Sample, options: Options) -> Goal:
    """What the caller gives takes the place of what the file records."""
    model, rate, precision = goal.trial.model, options.flag_rate, options.min_precision
    if options.costs is None and rate is None and precision is None:
        rate, precision = model.purpose.flag_rate, model.purpose.min_precision
    if rate is None and precision is None:
        return goal
    label = flagged_label(model) if model.purpose.flagged is None else model.label_of(model.purpose.flagged)
    if label is None:
        totals: Floats = np.bincount(goal.labels, data.weights, len(classes)).astype(float)
        if np.count_nonzero(totals) != 2:
            raise TreeRulesError('With other than two classes, a budget needs a line such as: purpose flags "fraud"')
        label = classes[int(np.where(totals > 0, totals, np.inf).argmin())]
    wanted = np.arange(len(classes)) == class_position(label, classes, "purpose flags")
    if not data.weights @ wanted[goal.labels]:
        raise DataError(f"No row is {shown(label)}, so there is nothing to catch.")
    flags = np.array([model.label_of(own) == label for own in model.outcomes])[goal.trial.outcomes]
    return Budget.of(goal, wanted, flags, data.weights, rate, None if rate else precision)
