"""Pruning and ranking the rules of an existing file, by the learner's steps.

Written rules lean on their order, so each is judged on the rows that reach it. Pinned rules go on top. They, the
default, and rules whose outcome the data lacks are never edited. Passing examples, and rows that get an outcome
that the data lacks from a rule, keep their outcome.
"""

from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from treerules.analysis.evaluate.recount import measure
from treerules.language.formatter import format_model, format_rule
from treerules.language.parse import parse_model
from treerules.learn.core.arrays import Bits
from treerules.learn.revise.refit_rows import Entry, Rows
from treerules.learn.rules.prune import prune_conditions
from treerules.learn.rules.rank import order_classes, rank_within_classes
from treerules.learn.settings import Settings
from treerules.model.conditions import all_of, conjuncts, count_conditions
from treerules.model.costs import Costs
from treerules.model.rules import Rule, RuleModel

_TINY = 1e-9
# To stay, a rule must save more than this many errors per condition, and half as many for itself.
_PRICE = 0.5


def prune(
    model: RuleModel, X: Any, y: Any, *, sample_weight: Any = None, costs: Costs | None = None, confidence: float = 0.25
) -> RuleModel:
    """The rules without the conditions and the rules that the data does not bear out, with fresh counts."""
    return refit(model, X, y, sample_weight=sample_weight, costs=costs, confidence=confidence, ranking=False)


def rank(
    model: RuleModel, X: Any, y: Any, *, sample_weight: Any = None, costs: Costs | None = None, confidence: float = 0.25
) -> RuleModel:
    """The same rules in the learner's order, unless that makes more errors; with fresh counts."""
    return refit(model, X, y, sample_weight=sample_weight, costs=costs, confidence=confidence, pruning=False)


def refit(
    model: RuleModel,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    costs: Costs | None = None,
    confidence: float = 0.25,
    pruning: bool = True,
    ranking: bool = True,
) -> RuleModel:
    """`prune` and `rank` together. Rules that the new order makes useless are dropped too."""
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
    epitaphs = [line for rule in model.rules if rule.name not in kept for line in _epitaph(rule)]
    comments = model.comments._replace(below=(*model.comments.below, *epitaphs))
    result = replace(model, rules=tuple(entry.rule for entry in entries), comments=comments)
    # Read back, the result has the spans and generated names of the text that it will be saved as.
    return measure(parse_model(format_model(result, counts=False)), X, y, sample_weight=sample_weight)


def _drop_conditions(entries: list[Entry], rows: Rows, confidence: float) -> list[Entry]:
    right, reach, pruned = rows.right(entries), rows.all.copy(), []
    for entry in entries:
        scope = reach & rows.counted
        if not entry.fixed and len(conjuncts(entry.rule.condition)) > 1 and (entry.cover & scope).any():
            entry = _shortened(entry, reach, right, rows, confidence)
            right = rows.right_with(entry, entry.cover & reach, right)
        pruned.append(entry)
        reach &= ~entry.cover
    return pruned


def _shortened(entry: Entry, reach: Bits, right: Bits, rows: Rows, confidence: float) -> Entry:
    """The rule without the conditions that the learner would delete, as far as the later rules can spare the rows."""
    parts = conjuncts(entry.rule.condition)
    passing, scope = np.stack([rows.passing(part) for part in parts]), reach & rows.counted
    places = np.arange(len(parts))
    length, _, _ = prune_conditions(passing.copy(), places, scope, entry.label, rows.weighing, confidence, len(parts))
    needed = sorted(places[:length].tolist())
    allowance = rows.doubt(entry, entry.cover & scope, confidence)

    def harmless(kept: list[int]) -> bool:
        cover = np.bitwise_and.reduce(passing[kept])
        return rows.loss(right, rows.right_with(entry, cover & reach, right)) <= allowance + _TINY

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
    while True:
        right, kept = rows.right([]), []
        for entry, reach in reversed(list(zip(entries, rows.reaches(entries), strict=False))):
            with_it = rows.right_with(entry, entry.cover, right)
            worth = rows.loss(with_it & reach, right & reach)
            gives_reason = entry.rule.reason is not None and (entry.cover & reach).any() and worth > -_TINY
            price = _PRICE * (count_conditions(entry.rule.condition) + 0.5)
            if entry.fixed or worth > price + _TINY or gives_reason:
                right = with_it
                kept.append(entry)
        if len(kept) == len(entries):
            return entries
        entries = kept[::-1]


def _ranked(entries: list[Entry], rows: Rows, confidence: float) -> list[Entry]:
    """Each stretch between fixed rules is ordered by itself: by class, then by pessimistic error within a class."""
    ranked: list[Entry] = []
    stretches = [list(own) for _, own in groupby(entries, key=lambda entry: entry.fixed)]
    right, reach = rows.right(entries), rows.all.copy()
    for stretch in stretches:
        covers = np.stack([entry.cover for entry in stretch])
        taken = np.bitwise_or.reduce(covers) & reach
        if not stretch[0].fixed:
            covers &= reach & rows.counted
            labels = np.array([entry.label for entry in stretch], np.int64)
            order = order_classes(covers, labels, rows.weighing)
            if rows.loss(right & taken, rows.right([stretch[place] for place in order]) & taken) > _TINY:
                order = np.arange(len(stretch))
            order = order[rank_within_classes(covers[order], labels[order], rows.weighing, confidence)]
            stretch = [stretch[place] for place in order]
        ranked += stretch
        reach &= ~taken
    return ranked


def _epitaph(rule: Rule) -> list[str]:
    """A dropped rule's comments are not lost: they go to the end of the file, with the rule commented out."""
    comments = rule.comments
    if not (any(comments.above) or comments.beside or comments.inside):
        return []
    lines = format_rule(rule, counts=False).strip("\n").split("\n")
    return ["", "# Removed by pruning:", *(line if line.startswith("#") else f"# {line}".rstrip() for line in lines)]
