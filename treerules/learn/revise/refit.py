"""Pruning and ranking the rules of an existing file, by the learner's steps.

Written rules lean on their order, so each is judged on the rows that reach it. Pinned rules go on top. They, the
default, and rules whose outcome the data lacks are never edited. Passing examples, and rows that get an outcome
that the data lacks from a rule, keep their outcome.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from treerules.analysis.check.run_examples import example_record
from treerules.analysis.evaluate.recount import measure
from treerules.data.frames import read_columns, row_count
from treerules.data.labels import read_labels, warn_if_misaligned
from treerules.data.weights import read_weights
from treerules.engine.table.masks import condition_mask, with_lets
from treerules.language.formatter import format_model, format_rule
from treerules.language.parse import parse_model
from treerules.learn.core.arrays import Bits, Ints, pack, unpack
from treerules.learn.core.coverage import Weighing, weigh
from treerules.learn.core.objective import Loss, row_saving
from treerules.learn.core.pessimistic import error_limit
from treerules.learn.core.problem import split_costs, unit_mean
from treerules.learn.core.rule_list import DEFAULT_SLOT, RuleList, insert, remove
from treerules.learn.rules.prune import prune_conditions
from treerules.learn.rules.rank import order_classes, rank_within_classes
from treerules.learn.settings import Settings
from treerules.model.conditions import Condition, all_of, conjuncts, count_conditions
from treerules.model.costs import Costs, cost_matrix
from treerules.model.errors import DataError
from treerules.model.reference import Values, first_match, read_record, truth
from treerules.model.rules import Rule, RuleModel
from treerules.model.schema import Outcome

_TINY = 1e-9
# To stay, a rule must save more than this many errors per condition, and half as many for itself.
_PRICE = 0.5


class Entry(NamedTuple):
    """A rule with its class, the rows where it is true, and whether it must stay as it is."""

    rule: Rule
    label: int
    cover: Bits
    fixed: bool


class Rows:
    """The rows that the rules are judged on: those of the table, then the file's examples.

    `counted` rows are evidence. Protected rows are not, but changing their outcome has an infinite loss.
    """

    def __init__(self, model: RuleModel, X: Any, y: Any, sample_weight: Any, costs: Costs | None) -> None:
        if not (n_rows := row_count(X)):
            raise DataError("There are no rows to judge the rules on.")
        warn_if_misaligned(X, y)
        labels, classes = read_labels(y, model.outcomes, n_rows)
        given = read_weights(sample_weight, n_rows)
        weights = np.ones(n_rows) if given is None else given
        examples = list(_passing_examples(model))
        self._schema, self._examples = model.schema, [values for values, _ in examples]
        # Unknown values are reported when the result is measured.
        self._columns = with_lets(model, read_columns(X, model, unknown={}), n_rows)
        position = {outcome: label for label, outcome in enumerate(classes)}
        self._default = position[model.default.outcome]

        seen = set(np.unique(labels[weights > 0]).tolist())
        if costs is not None:
            weights = weights * split_costs(np.array(cost_matrix(costs, classes))[:, sorted(seen)])[0][labels]
        self.all = pack(np.ones(n_rows + len(examples), bool))
        self.entries = [
            Entry(rule, label, self.passing(rule.condition), rule.pinned or label not in seen)
            for rule, label in ((rule, position[rule.outcome]) for rule in model.rules)
        ]

        labels = np.append(labels, [position[outcome] for _, outcome in examples]).astype(np.int32)
        protected = np.arange(len(labels)) >= n_rows
        self._n_rows, self._n_classes = len(labels), len(classes)
        listed = self.listed(self.entries)
        unjudged = ~np.isin(listed.predictions(), sorted(seen)) & (listed.deciders != DEFAULT_SLOT)
        labels[unjudged], protected[unjudged] = listed.predictions()[unjudged], True
        counted = np.append(weights > 0, np.zeros(len(examples), bool)) & ~protected
        scaled = np.ones(len(labels))
        if counted.any():
            scaled[counted] = unit_mean(weights[counted[:n_rows]])
        self.counted = pack(counted)
        self.weighing = Weighing.of(labels.astype(np.uint16), len(classes), scaled)
        errors = 1 - np.eye(len(classes))  # the costs are in the weights
        table = np.vstack([errors, np.where(errors, np.inf, 0)])
        self.loss = Loss(scaled * (counted | protected), (labels + len(classes) * protected).astype(np.uint32), table)

    def passing(self, condition: Condition) -> Bits:
        of_examples = np.array([bool(truth(condition, values, self._schema)) for values in self._examples], bool)
        return pack(np.append(condition_mask(condition, self._columns), of_examples))

    def listed(self, entries: Sequence[Entry]) -> RuleList:
        """The entries as a list in which entry i has slot i + 1."""
        listed = RuleList.empty(self._default, self._n_rows, self._n_classes, (len(entries) + 1, 0, 0))
        for position, entry in enumerate(entries):
            listed.covers[position + 1], listed.labels[position + 1] = entry.cover, entry.label
            insert(listed, position)
        return listed

    def indices(self, rows: Bits) -> Ints:
        return np.flatnonzero(unpack(rows, self._n_rows))


def refit(
    model: RuleModel,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    costs: Costs | None = None,
    confidence: float = 0.25,
    *,
    pruning: bool = True,
    ranking: bool = True,
) -> RuleModel:
    """The rules with fresh counts, after either step or both.

    Pruning drops the conditions and rules that the data does not bear out. Ranking puts the rules in the learner's
    order, unless that raises the loss.
    """
    confidence = float(Settings(confidence=confidence).confidence)
    ordered = replace(model, rules=tuple(sorted(model.rules, key=lambda rule: not rule.pinned)))
    rows = Rows(ordered, X, y, sample_weight, costs)
    entries = rows.entries
    if pruning:
        entries = _drop_rules(_drop_conditions(entries, rows, confidence), rows)
    if ranking:
        entries = _ranked(entries, rows, confidence)
    if pruning and ranking:
        entries = _drop_rules(entries, rows)
    kept = {entry.rule.name for entry in entries}
    dropped = [line for rule in model.rules if rule.name not in kept for line in _commented_out(rule)]
    comments = model.comments._replace(below=(*model.comments.below, *dropped))
    result = replace(model, rules=tuple(entry.rule for entry in entries), comments=comments)
    # Read back, the result has the spans and generated names of the text that it will be saved as.
    return measure(parse_model(format_model(result, counts=False)), X, y, sample_weight=sample_weight)


def _drop_conditions(entries: list[Entry], rows: Rows, confidence: float) -> list[Entry]:
    listed, reach, pruned = rows.listed(entries), rows.all.copy(), []
    for position, entry in enumerate(entries):
        if not entry.fixed and len(conjuncts(entry.rule.condition)) > 1 and (entry.cover & reach & rows.counted).any():
            entry = _shortened(entry, reach, listed, rows, confidence)
            remove(listed, position, rows.loss)
            listed.covers[position + 1] = entry.cover
            insert(listed, position)
        pruned.append(entry)
        reach &= ~entry.cover
    return pruned


def _shortened(entry: Entry, reach: Bits, listed: RuleList, rows: Rows, confidence: float) -> Entry:
    """The rule without the conditions that the learner would delete, unless it would take rows that it gets wrong."""
    parts = conjuncts(entry.rule.condition)
    passing, scope = np.stack([rows.passing(part) for part in parts]), reach & rows.counted
    places = np.arange(len(parts))
    length, _, _ = prune_conditions(passing.copy(), places, scope, entry.label, rows.weighing, confidence, len(parts))
    needed = sorted(places[:length].tolist())
    # The loss may rise by as much as the rule's pessimistic error exceeds its observed one.
    errors, total = weigh(entry.cover & scope, ~rows.counted, entry.label, rows.weighing)
    allowance = total * error_limit(errors, total, confidence) - errors

    def harmless(kept: list[int]) -> bool:
        gained = rows.indices(np.bitwise_and.reduce(passing[kept]) & reach & ~entry.cover)
        saved = row_saving(rows.loss, gained, listed.labels[listed.deciders[gained]], entry.label).sum()
        return bool(-saved <= allowance + _TINY)

    kept = needed
    if not harmless(needed):
        kept = list(range(len(parts)))
        for place in reversed(range(len(parts))):
            if place not in needed and harmless(fewer := [other for other in kept if other != place]):
                kept = fewer
    if len(kept) == len(parts):
        return entry
    comments = entry.rule.comments
    comments = comments._replace(above=(*comments.above, *(comment.text for comment in comments.inside)), inside=())
    rule = replace(entry.rule, condition=all_of([parts[place] for place in kept]), comments=comments)
    return entry._replace(rule=rule, cover=np.bitwise_and.reduce(passing[kept]))


def _drop_rules(entries: list[Entry], rows: Rows) -> list[Entry]:
    """From the bottom up, drop each rule that does not pay. One that gives some row a reason need only do no harm."""
    listed, before = rows.listed(entries), -1
    while listed.size[0] != before:
        before = int(listed.size[0])
        for position, slot in reversed(list(enumerate(listed.slots.tolist()))):
            entry = entries[slot - 1]
            gives_reason = entry.rule.reason is not None and (listed.deciders == slot).any()
            saved = remove(listed, position, rows.loss)
            price = _PRICE * (count_conditions(entry.rule.condition) + 0.5)
            if entry.fixed or saved > price + _TINY or (gives_reason and saved > -_TINY):
                insert(listed, position)
    return [entries[slot - 1] for slot in listed.slots]


def _ranked(entries: list[Entry], rows: Rows, confidence: float) -> list[Entry]:
    """Each stretch between fixed rules is ordered by itself: by class, then by pessimistic error within a class."""
    ranked: list[Entry] = []
    stretches = [list(own) for _, own in groupby(entries, key=lambda entry: entry.fixed)]
    reach = rows.all.copy()
    for stretch in stretches:
        covers = np.stack([entry.cover for entry in stretch])
        taken = np.bitwise_or.reduce(covers) & reach
        if not stretch[0].fixed:
            covers &= reach & rows.counted
            labels = np.array([entry.label for entry in stretch], np.int64)
            order = order_classes(covers, labels, rows.weighing)
            decided, reordered = rows.indices(taken), [stretch[place] for place in order]
            old, new = (rows.listed(own).predictions()[decided] for own in (stretch, reordered))
            if row_saving(rows.loss, decided, old, new).sum() < -_TINY:
                order = np.arange(len(stretch))
            order = order[rank_within_classes(covers[order], labels[order], rows.weighing, confidence)]
            stretch = [stretch[place] for place in order]
        ranked += stretch
        reach &= ~taken
    return ranked


def _commented_out(rule: Rule) -> list[str]:
    """A dropped rule's comments are not lost: they go to the end of the file, with the rule commented out."""
    comments = rule.comments
    if not (any(comments.above) or comments.beside or comments.inside):
        return []
    lines = format_rule(rule, counts=False).strip("\n").split("\n")
    return ["", "# Removed by pruning:", *(line if line.startswith("#") else f"# {line}".rstrip() for line in lines)]


def _passing_examples(model: RuleModel) -> Iterator[tuple[Values, Outcome]]:
    for example in model.examples:
        record = example_record(model, example)
        with suppress(DataError):
            if model.deciders[first_match(model, record)].outcome == example.outcome:
                yield read_record(model, record), example.outcome
