"""Relearning: pinned rules stay on top, and the rest is learned from the rows that they leave."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from treerules.analysis.check.run_examples import failing_examples
from treerules.analysis.drift.profile import with_rows_seen
from treerules.data.adapters import open_table
from treerules.data.columns import MISSING_CODE, Column, LabelledTable, take_rows
from treerules.data.frames import read_columns
from treerules.data.labels import match_labels
from treerules.data.roles import Amounts
from treerules.engine.table import TableEngine
from treerules.engine.table.masks import with_lets
from treerules.language.formatter import format_model
from treerules.language.parse import parse_model
from treerules.learn.budgets.share import NOTHING_SPENT, Spent, flagged_class
from treerules.learn.evidence import counts_by_decider
from treerules.learn.learner import (
    Learner,
    Part,
    Predicted,
    Progress,
    Rows,
    class_codes,
    given_labels,
    learn_from,
    predict_columns,
)
from treerules.learn.purpose import derived_from, purpose_of, with_directions, with_purpose
from treerules.learn.revise.learned_score import without_learned_score
from treerules.learn.revise.policy_actions import as_action, choices_made
from treerules.learn.rules.assemble import rule_names
from treerules.learn.settings import Settings
from treerules.model.conditions import IsMissing
from treerules.model.errors import DataError, TreeRulesError
from treerules.model.expressions import Computed, Constant, names_used
from treerules.model.phrases import listing, plural
from treerules.model.purpose import Purpose
from treerules.model.rules import DEFAULT_RULE_NAME, Default, Rule, RuleModel
from treerules.model.schema import Input, InputType, Outcome, Schema, Target, same_kind
from treerules.model.size import learned_score
from treerules.model.values import ValueReader, shown


def pinned_part(old: RuleModel) -> RuleModel:
    return replace(old, rules=tuple(rule for rule in old.rules if rule.pinned))


def gives_amounts(old: RuleModel) -> bool:
    """Whether its outcomes are fixed numbers that nothing marks as classes, so that the target must say."""
    listed = bool(old.schema.target and old.schema.target.outcomes) or old.default.counts is not None
    return not listed and all(type(rule.outcome) in (int, float) for rule in old.deciders)


def relearning_notes(old: RuleModel, new: RuleModel) -> list[str]:
    kept = sum(rule.pinned for rule in old.rules)
    summary = f"Kept {plural(kept, 'pinned rule')} and replaced {plural(len(old.rules) - kept, 'other rule')}."
    if score := learned_score(old):
        stays = score in without_learned_score(old).lets
        summary += (
            f" The score {score.name!r} {'stays as it was, since what is kept uses it' if stays else 'was replaced'}."
        )
    known = {item.name for item in old.schema.inputs}
    if added := [item.name for item in new.used_inputs if item.name not in known]:
        summary += f" Tested now, but no input before: {listing(added)}."  # such as a column that was ignored
    notes = [summary, *choices_made(old, new)]
    if old.version != new.version:
        notes.append(f"The rules are no longer those of version {shown(old.version)}, so they have no version yet.")
    limits = [(own.purpose.flag_rate, own.purpose.min_precision) for own in (old, new)]
    if limits[0] != limits[1] == (None, None):
        notes.append("The costs or class weights that were given replace the old limit on the flag rate or precision.")
    pairs = list(zip(old.examples, new.examples, strict=True))
    if replaced := [before.rule for before, after in pairs if before.rule != after.rule]:
        notes.append(f"Examples no longer say `by` {listing(list(dict.fromkeys(replaced)))}, which was replaced.")
    examples = {after.span: before for before, after in pairs}
    failures = [(examples[finding.span].span, finding.message) for finding in failing_examples(new)]
    return [*notes, *(f"Line {span.line} of the old rules: {text}" if span else text for span, text in failures)]


class Relearner(Learner):
    """`table` was made from the frame `X` and these amounts. Each `let` and score is offered as an input."""

    def __init__(self, old: RuleModel, table: LabelledTable, X: Any, amounts: Amounts) -> None:
        if old.computes_outcome and table.numbers is None:
            raise TreeRulesError("These rules calculate their outcome, so classes cannot be learned around them.")
        self._before, self._old_score, old = old.fingerprint, learned_score(old), without_learned_score(old)
        # The table may have left out an ID that a pinned rule tests, so those rules read X themselves.
        self._old, self._pinned, self._source, self._kept = old, pinned_part(old), open_table(X), amounts.kept
        self._deciders = self._decide(self._pinned)
        self._left = self._deciders == len(self._pinned.rules)
        self._inputs, columns = _reconciled(old, table.columns)
        table = _with_old_labels(table, old) if table.numbers is None else table
        super().__init__(replace(table, columns=(*columns, *self._let_columns(table))))

    def completed(self, settings: Settings) -> Settings:
        if self.table.numbers is None:
            actions = {label: as_action(Default(label), self._old).outcome for label in self.table.classes}
            settings = super().completed(with_purpose(settings, self._old.purpose, actions))
        return with_directions(self.table, settings, self._old)

    def spent(self, settings: Settings) -> Spent:
        table = self.table
        if not (settings.has_budget and self._left.any()):
            return NOTHING_SPENT
        flagged = flagged_class(table, settings)
        flags = ~self._left & (class_codes(self._pinned, table.classes)[self._deciders] == flagged)
        amounts = table.amounts
        parts = ~self._left, flags, flags & (table.labels == flagged)
        return Spent(*(float(amounts[own].sum() / amounts[self._left].sum()) for own in parts))

    def learn(self, settings: Settings, progress: Progress | None = None) -> RuleModel:
        old, rules, default = self._old, self._pinned.rules, self._old.default
        staying = {None, DEFAULT_RULE_NAME, *(rule.name for rule in rules)}
        used, held_out, lets, calibration = self.completed(settings), None, old.lets, None
        if self._left.any():
            learned = learn_from(self._testable(used).take(self._left), used, progress, spent=self.spent(used))
            held_out, lets, calibration = learned.held_out, (*lets, *learned.lets), learned.calibration
            rules = (*rules, *_renamed([as_action(rule, old) for rule in learned.rules], {own.name for own in rules}))
            if learned.computes_outcome:
                default = replace(default, outcome=learned.default.outcome)
            elif given_labels(learned)[-1] != given_labels(old)[-1]:
                default = replace(as_action(learned.default, old), comments=default.comments._replace(inside=()))
        elif self.table.numbers is not None:
            raise DataError("The pinned rules decide every row, so there is nothing to learn an estimate from.")
        model = replace(
            old,
            lets=lets,
            schema=Schema(self._inputs, self._target((*rules, default))),
            rules=rules,
            default=default,
            examples=tuple(own if own.rule in staying else replace(own, rule=None) for own in old.examples),
            purpose=self._purpose(settings),
            held_out=None,
        )
        if self.table.numbers is None:
            model = model.with_counts(counts_by_decider(self._decide(model), len(model.deciders), self.table))
        model = replace(model, measured=model.fingerprint, calibration=calibration)
        columns = take_rows(read_columns(self._source, model, {}), self._kept)
        model = with_rows_seen(replace(model, seen=old.seen), columns, len(self.table), self.table.counts)
        model = replace(model, version=old.version if model.fingerprint == self._before else None, held_out=held_out)
        return parse_model(format_model(model))  # proves that the old parts and the new make one valid file

    def predict_held_out(self, settings: Settings, learned_from: Part, held_out: Rows) -> Predicted:
        table, deciders = self.table, self._deciders[held_out]
        predicted, risks = class_codes(self._pinned, table.classes)[deciders], None
        if table.numbers is not None:
            # With a computed default, as the learned one will be, the pinned rules' literals are numbers too.
            pinned = replace(self._pinned, default=replace(self._pinned.default, outcome=Computed(Constant(0.0))))
            given = predict_columns(pinned, read_columns(self._source, pinned, {}), self._source.n_rows, ()).outcomes
            predicted = np.where(self._left, np.nan, given[self._kept])[held_out]
        elif len(table.classes) == 2:
            counts = counts_by_decider(
                self._deciders[learned_from.rows], len(self._pinned.deciders), learned_from.of(table)
            )
            risks = np.array([own.probabilities(table.classes)[1] for own in counts])[deciders]
        left, learned_from = self._left[held_out], learned_from.where(self._left)
        if left.any() and len(learned_from.rows):
            used = self.completed(settings)
            model = learn_from(learned_from.of(self._testable(used)), used, spent=self.spent(used))
            rest = table.take(held_out[left])
            predicted[left], learned_risks = predict_columns(model, rest.columns_by_name, len(rest), table.classes)
            if risks is not None and learned_risks is not None:
                risks[left] = learned_risks
        return Predicted(predicted, risks)

    def _testable(self, settings: Settings) -> LabelledTable:
        """A test of a `let` that is calculated from a monotone input could go against its direction."""
        barred = derived_from(self._old, (name for name, way in (settings.monotone or {}).items() if way))
        columns = (replace(own, learnable=False) if own.input.name in barred else own for own in self.table.columns)
        return replace(self.table, columns=tuple(columns))

    def _purpose(self, settings: Settings) -> Purpose:
        """What is not overruled stays as it was written, even if it names a class that this table lacks."""
        old, used = self._old.purpose, self.completed(settings)
        new = purpose_of(self.table, used if used.has_budget else settings)
        monotone = new.monotone
        if old.monotone and settings.monotone is None:
            ways = tuple(own for own in old.monotone.ways if any(item.name == own[0] for item in self._inputs))
            monotone = old.monotone._replace(ways=ways) if ways else None
        new = replace(new, monotone=monotone, comments=old.comments)
        if used.has_budget:
            return new
        return replace(
            new,
            costs=old.costs if settings.costs is None else new.costs,
            class_weights=old.class_weights if settings.class_weight is None else new.class_weights,
        )

    def _decide(self, model: RuleModel) -> Rows:
        columns = read_columns(self._source, model, {})
        return TableEngine(model).match_columns(columns, self._source.n_rows)[self._kept].astype(np.intp)

    def _target(self, deciders: Sequence[Rule | Default]) -> Target:
        old = self._old
        target, meant = old.schema.target or Target(self.table.target.name), set(old.means.values())
        if self.table.numbers is not None:
            return replace(target, name=self.table.target.name)
        given = [rule.outcome for rule in (*deciders, *old.examples) if not isinstance(rule.outcome, Computed)]
        outcomes = (*target.outcomes, *(label for label in self.table.classes if label not in meant), *given)
        return replace(target, name=self.table.target.name, outcomes=tuple(dict.fromkeys(outcomes)))

    def _let_columns(self, table: LabelledTable) -> list[Column]:
        """Those that follow from the table's inputs. A named number is the same in every row, so it tells nothing."""
        texts = {item.name for item in self._inputs if item.type is InputType.TEXT and item.name in self._source.names}
        there, varying = {*table.columns_by_name, *texts}, {*table.columns_by_name, *texts}
        for let in self._old.lets:
            if there.issuperset(used := list(names_used(let))):
                there.add(let.name)
                varying.update([let.name] * bool(varying.intersection(used)))
        names = [let.name for let in self._old.lets if let.name in varying]
        # A score that was learned from these labels would leak them.
        names = [name for name in names if not (self._old_score and name == self._old_score.name)]
        tests = tuple(Rule(name, IsMissing(name), self._old.default.outcome) for name in names)
        probe = replace(self._old, rules=tests, default=Default(self._old.default.outcome))
        calculated = with_lets(probe, read_columns(self._source, probe, {}), self._source.n_rows)
        offered = [
            Column(Input(name, InputType.NUMBER), np.array(calculated[name].values[self._kept])) for name in names
        ]
        # The other names are there so that a new score takes none of them.
        others = {own.name for own in (*self._old.lets, *self._old.constants, *self._inputs)} - {
            *names,
            *table.columns_by_name,
        }
        blank = np.broadcast_to(np.nan, len(table))
        return [*offered, *(Column(Input(name, InputType.NUMBER), blank, learnable=False) for name in sorted(others))]


def _renamed(rules: Sequence[Rule], taken: set[str]) -> list[Rule]:
    """Learned names count up, as in `bad_1`; the count skips names that pinned rules have."""
    numbers: dict[str, int] = {}
    renamed = []
    for rule, name in zip(rules, rule_names([cast(Outcome, rule.outcome) for rule in rules]), strict=True):
        stem = name.rpartition("_")[0]
        numbers[stem] = numbers.get(stem, 0) + 1
        while f"{stem}_{numbers[stem]}" in taken:
            numbers[stem] += 1
        renamed.append(replace(rule, name=f"{stem}_{numbers[stem]}"))
    return renamed


def _with_old_labels(table: LabelledTable, old: RuleModel) -> LabelledTable:
    """With the labels in the type and spelling of the old outcomes."""
    matched = match_labels(table.classes, old.labels)
    for label in matched:
        if not same_kind(label, old.labels[0]):
            raise DataError(f"The label {shown(label)} is not of the same type as the outcome {shown(old.labels[0])}.")
    classes = tuple(dict.fromkeys(matched))
    labels = np.array([classes.index(label) for label in matched], np.int32)[table.labels]
    return replace(table, target=replace(table.target, outcomes=classes), labels=labels)


def _reconciled(old: RuleModel, columns: Sequence[Column]) -> tuple[tuple[Input, ...], list[Column]]:
    """The inputs to declare, and the columns to learn from. What is kept must go on meaning what it did."""
    binding = {item.name for item in pinned_part(old).used_inputs}
    binding |= {name for derived in (*old.lets, *old.computed) for name in names_used(derived)}
    binding |= {item.name for item in old.schema.inputs if item.type is InputType.TEXT}
    completed = old.schema.by_name | {item.name: item for item in old.used_inputs}
    # A column that held weights or counts is no input, even when it now serves as neither.
    no_inputs = {old.purpose.weight_column, old.purpose.count_column} - old.schema.by_name.keys()
    no_inputs |= {named.name for named in (*old.lets, *old.constants)}
    inputs, usable = {}, []
    for column in columns:
        name, earlier = column.input.name, completed.get(column.input.name)
        if name in no_inputs:
            continue
        if earlier is not None and _agree(earlier, column.input):
            column = _as_declared(column, earlier)
        elif earlier is not None and name in binding:
            inputs[name] = old.schema.by_name[name]
            continue
        elif earlier is not None:
            item = replace(column.input, required=earlier.required, fixed=earlier.fixed, comments=earlier.comments)
            column = replace(column, input=item)
        stays_open = column.input.open or (earlier is not None and earlier.open and column.input.type is earlier.type)
        item = replace(column.input, aware=None)
        inputs[name] = replace(item, categories=(), open=True) if stays_open else item
        usable.append(column)
    mentioned = binding | {name for example in old.examples for name, _ in example.record}
    declared = list(inputs.values())
    for position, item in enumerate(old.schema.inputs):
        if item.name in mentioned and item.name not in inputs:
            declared.insert(position, item)  # arrays are matched by position
    return tuple(declared), usable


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
    item = replace(item, written=old.written or column.input.written)
    if old.type is not InputType.CATEGORY:
        return replace(column, input=item)
    reader = ValueReader(replace(old, required=False, categories=old.categories or column.input.categories))
    values: list[Any] = [reader.read(category) for category in column.input.categories]
    categories = tuple(value for value in dict.fromkeys((*old.categories, *values)) if value is not None)
    positions = {category: position for position, category in enumerate(categories)}
    codes = np.array([*(positions.get(value, MISSING_CODE) for value in values), MISSING_CODE], np.int32)
    return replace(column, input=replace(item, categories=categories), values=codes[column.values])
