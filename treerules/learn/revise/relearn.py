"""Relearning: pinned rules stay on top, and the rest is learned from the rows that they leave."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.analysis.check.run_examples import failing_examples
from treerules.analysis.evaluate.metrics import sum_by_pair
from treerules.data.adapters import open_table
from treerules.data.columns import MISSING_CODE, Column, LabelledTable
from treerules.data.frames import read_columns
from treerules.data.labels import match_labels
from treerules.engine.table import TableEngine
from treerules.engine.table.masks import calculate_lets
from treerules.language.formatter import format_model
from treerules.language.parse import parse_model
from treerules.learn.learner import Learner, Progress, Rows
from treerules.learn.pipeline import learn_rules
from treerules.learn.settings import Settings
from treerules.model.counts import Counts
from treerules.model.errors import DataError
from treerules.model.expressions import iter_references
from treerules.model.phrases import listing, plural
from treerules.model.rules import Rule, RuleModel
from treerules.model.schema import Input, InputType, Schema, Target, same_kind
from treerules.model.values import ValueReader, shown


def pinned_part(old: RuleModel) -> RuleModel:
    return replace(old, rules=tuple(rule for rule in old.rules if rule.pinned))


def relearning_notes(old: RuleModel, new: RuleModel) -> list[str]:
    kept = sum(rule.pinned for rule in old.rules)
    summary = f"Kept {plural(kept, 'pinned rule')} and replaced {plural(len(old.rules) - kept, 'other rule')}."
    known = {item.name for item in old.schema.inputs}
    if added := [item.name for item in new.used_inputs if item.name not in known]:
        summary += f" Tested now, but no input before: {listing(added)}."  # such as a column that was ignored
    examples = dict(zip((example.span for example in new.examples), old.examples, strict=True))
    failures = [(examples[finding.span].span, finding.message) for finding in failing_examples(new)]
    return [summary, *(f"Line {span.line} of the old rules: {text}" if span else text for span, text in failures)]


class Relearner(Learner):
    """`table` was made from the frame `X` and these weights. Each `let` is offered to the learner as an input."""

    def __init__(self, old: RuleModel, table: LabelledTable, X: Any, weights: NDArray[Any] | None = None) -> None:
        self._old, self._pinned = old, pinned_part(old)
        # The table may have left out an ID that a pinned rule tests, so those rules read X themselves.
        source = open_table(X)
        deciders = TableEngine(self._pinned).match_columns(read_columns(source, self._pinned, {}), source.n_rows)
        self._deciders = deciders if weights is None else deciders[weights > 0]
        self._left = self._deciders == len(self._pinned.rules)
        self._inputs, columns = _reconciled(old, table.columns)
        table = _with_old_labels(table, old)
        super().__init__(replace(table, columns=(*columns, *self._let_columns(columns, len(table)))))

    def learn(self, settings: Settings, progress: Progress | None = None) -> RuleModel:
        old, rules, default = self._old, self._pinned.rules, self._old.default
        counts = self._pinned_counts()
        if self._left.any():
            learned = learn_rules(self.table.take(self._left), settings, progress)
            rules = (*rules, *_renamed(learned.rules, {rule.name for rule in rules}))
            counts[-1:] = [rule.counts or Counts() for rule in learned.deciders]
            if learned.default.outcome != default.outcome:
                default = replace(learned.default, comments=default.comments._replace(inside=()))
        target = old.schema.target or Target(self.table.target.name)
        given = [*(rule.outcome for rule in rules), default.outcome, *(example.outcome for example in old.examples)]
        outcomes = tuple(dict.fromkeys((*target.outcomes, *self.table.classes, *given)))
        schema = Schema(self._inputs, replace(target, name=self.table.target.name, outcomes=outcomes))
        model = replace(old, schema=schema, rules=rules, default=default).with_counts(counts)
        return parse_model(format_model(model))  # proves that the old parts and the new make one valid file

    def predict_held_out(self, settings: Settings, learned_from: Rows, held_out: Rows) -> NDArray[np.intp]:
        predicted = self.class_codes(self._pinned)[self._deciders[held_out]]
        left, learned_from = self._left[held_out], learned_from[self._left[learned_from]]
        if left.any() and len(learned_from):
            predicted[left] = super().predict_held_out(settings, learned_from, held_out[left])
        return predicted

    def _pinned_counts(self) -> list[Counts]:
        table = self.table
        shape = len(self._pinned.deciders), len(table.classes)
        rows = sum_by_pair(self._deciders, table.labels, shape).tolist()
        if table.weights is None:
            return [Counts.of(table.classes, own) for own in rows]
        weights = sum_by_pair(self._deciders, table.labels, shape, table.weights).tolist()
        return [Counts.of(table.classes, *own) for own in zip(rows, weights, strict=True)]

    def _let_columns(self, columns: Sequence[Column], n_rows: int) -> list[Column]:
        numbers = {column.input.name: column for column in columns if column.input.type is InputType.NUMBER}
        names: list[str] = []
        for let in self._old.lets:
            if all(part.name in numbers or part.name in names for part in iter_references(let.expression)):
                names.append(let.name)
        calculated = calculate_lets((let for let in self._old.lets if let.name in names), numbers, n_rows)
        return [replace(calculated[name], values=np.array(calculated[name].values)) for name in names]


def _renamed(rules: Sequence[Rule], taken: set[str]) -> list[Rule]:
    """Learned names count up, as in `bad_1`; the count skips names that pinned rules have."""
    numbers: dict[str, int] = {}
    renamed = []
    for rule in rules:
        stem = rule.name.rpartition("_")[0]
        numbers[stem] = numbers.get(stem, 0) + 1
        while f"{stem}_{numbers[stem]}" in taken:
            numbers[stem] += 1
        renamed.append(replace(rule, name=f"{stem}_{numbers[stem]}"))
    return renamed


def _with_old_labels(table: LabelledTable, old: RuleModel) -> LabelledTable:
    """With the labels in the type and spelling of the old outcomes."""
    matched = match_labels(table.classes, old.outcomes)
    for label in matched:
        if not same_kind(label, old.outcomes[0]):
            raise DataError(
                f"The label {shown(label)} is not of the same type as the outcome {shown(old.outcomes[0])}."
            )
    classes = tuple(dict.fromkeys(matched))
    labels = np.array([classes.index(label) for label in matched], np.int32)[table.labels]
    return replace(table, target=replace(table.target, outcomes=classes), labels=labels)


def _reconciled(old: RuleModel, columns: Sequence[Column]) -> tuple[tuple[Input, ...], list[Column]]:
    """The inputs to declare, and the columns to learn from. What is kept must go on meaning what it did."""
    binding = {item.name for item in pinned_part(old).used_inputs}
    binding |= {part.name for let in old.lets for part in iter_references(let.expression)}
    completed = old.schema.by_name | {item.name: item for item in old.used_inputs}
    lets = {let.name for let in old.lets}
    inputs, usable = {}, []
    for column in columns:
        name, earlier = column.input.name, completed.get(column.input.name)
        if name in lets:
            continue
        if earlier is not None and _agree(earlier, column.input):
            column = _as_declared(column, earlier)
        elif earlier is not None and name in binding:
            inputs[name] = old.schema.by_name[name]
            continue
        elif earlier is not None:
            column = replace(column, input=replace(column.input, required=earlier.required, comments=earlier.comments))
        stays_open = column.input.open or (earlier is not None and earlier.open and column.input.type is earlier.type)
        item = replace(column.input, aware=None)
        inputs[name] = replace(item, categories=(), open=True) if stays_open else item
        usable.append(column)
    mentioned = binding | {name for example in old.examples for name, _ in example.record}
    absent = [item for item in old.schema.inputs if item.name in mentioned and item.name not in inputs]
    return (*inputs.values(), *absent), usable


def _agree(old: Input, new: Input) -> bool:
    if old.type is not new.type or new.open or (old.type is InputType.ORDERED and old.categories != new.categories):
        return False
    if None not in (old.aware, new.aware) and old.aware != new.aware:
        return False
    return not (old.categories and new.categories) or type(old.categories[0]) is type(new.categories[0])


def _as_declared(column: Column, old: Input) -> Column:
    """The column under the old declaration, widened by its new categories and markers."""
    markers = tuple(dict.fromkeys((*old.missing_markers, *column.input.missing_markers)))
    item = replace(old, missing_markers=markers, aware=column.input.aware, open=False)
    if old.type is not InputType.CATEGORY:
        return replace(column, input=item)
    reader = ValueReader(replace(old, required=False, categories=old.categories or column.input.categories))
    values: list[Any] = [reader.read(category) for category in column.input.categories]
    categories = tuple(value for value in dict.fromkeys((*old.categories, *values)) if value is not None)
    positions = {category: position for position, category in enumerate(categories)}
    codes = np.array([*(positions.get(value, MISSING_CODE) for value in values), MISSING_CODE], np.int32)
    return replace(column, input=replace(item, categories=categories), values=codes[column.values])
