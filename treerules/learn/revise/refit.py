"""Pruning and ranking the rules of an existing file.

Written rules lean on their order, so each is judged on the rows that reach it. No edit raises the cost on these rows,
and each needs evidence or a proof: a rule or condition that no row tests is kept.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from treerules.analysis.check.needless_tests import without_covered_parts
from treerules.analysis.check.on_data import is_clear
from treerules.analysis.check.reachability import redundant_rules
from treerules.analysis.evaluate.flagging import Flagging, counted_flagging
from treerules.analysis.evaluate.recount import measure
from treerules.analysis.judging import Terms, aims_at_a_rate
from treerules.analysis.solver.queries import RecordFinder, too_large
from treerules.language.formatter import format_model, format_rule
from treerules.language.literals import format_value
from treerules.language.parse import parse_model
from treerules.learn.core.arrays import Bits, pack
from treerules.learn.core.objective import row_saving
from treerules.learn.core.pessimistic import error_limit
from treerules.learn.core.rule_list import RuleList, insert, remove
from treerules.learn.revise.judged_rows import Entry, JudgedRows
from treerules.learn.rules.rank import order_classes, rank_within_classes
from treerules.learn.settings import Settings
from treerules.model.algebra.axes import mask_of
from treerules.model.algebra.formulas import space_of
from treerules.model.conditions import Condition, all_of, conjuncts
from treerules.model.costs import Costs
from treerules.model.errors import TreeRulesError
from treerules.model.rules import Default, Rule, RuleModel

_TINY = 1e-9
_MOST_PASSES = 3


def refit(
    model: RuleModel,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    costs: Costs | None = None,
    confidence: float = 0.25,
    *,
    count: Any = None,
    pruning: bool = True,
    ranking: bool = True,
) -> RuleModel:
    """The rules with fresh counts, after either step or both.

    Pruning drops the conditions and rules that the data speaks against. Ranking puts the rules in the learner's order.
    """
    confidence = float(Settings(confidence=confidence).confidence)
    budgeted = aims_at_a_rate(model) and costs is None
    before = counted_flagging(measure(model, X, y, sample_weight=sample_weight, count=count)) if budgeted else None
    if budgeted and before is None:
        raise TreeRulesError("These rules have a budget, but do not say of which class. Add a `purpose flags` line.")
    costs = costs if before is None else before.costs(model.labels)
    rows = JudgedRows(model, X, y, Terms.of(model, sample_weight, count, costs, recounting=True))
    for entries in _revisions(model, rows, confidence, pruning, ranking):
        # Read back, the result has the spans and generated names of the text that it will be saved as.
        result = parse_model(format_model(_with_entries(model, entries)))
        result = measure(result, X, y, sample_weight=sample_weight, count=count)
        if before is None or _keeps_to(before, counted_flagging(result)):
            break
    return result


def _revisions(
    model: RuleModel, rows: JudgedRows, confidence: float, pruning: bool, ranking: bool
) -> Iterator[list[Entry]]:
    """The boldest first. The later ones are for when that would break a budget, and the last changes no decision."""
    for widening in (True, False):
        entries = _pinned_first(rows.entries, rows)
        if pruning:
            entries = _without_repeats(model, entries)
            entries = _drop_rules(_drop_conditions(entries, rows, confidence) if widening else entries, rows)
        if ranking:
            entries = _ranked(entries, rows, confidence)
        yield _drop_redundant(model, _drop_rules(entries, rows) if ranking else entries) if pruning else entries
    yield _drop_redundant(model, _without_repeats(model, rows.entries)) if pruning else rows.entries


def _keeps_to(before: Flagging, after: Flagging | None) -> bool:
    """Whether each limit holds, or at least is missed by no more than before."""
    if after is None:
        return False
    most, least = before.max_flag_rate or 1, before.min_precision or 0
    within = after.flag_rate <= max(most, before.flag_rate) + _TINY
    return within and (after.precision or 0) >= min(least, before.precision or 0) - _TINY


def _with_entries(model: RuleModel, entries: list[Entry]) -> RuleModel:
    kept = {entry.rule.name for entry in entries}
    dropped = [rule for rule in model.rules if rule.name not in kept]
    notes = (line for rule in dropped for line in _commented_out(rule))
    cited = {example.rule for example in model.examples}  # a generated name would change with its place
    return replace(
        model,
        rules=tuple(replace(entry.rule, named=entry.rule.named or entry.rule.name in cited) for entry in entries),
        default=_default_after(model, dropped),
        comments=model.comments._replace(below=(*model.comments.below, *notes)),
    )


def _saving(rows: JudgedRows, old: list[Entry], new: list[Entry], among: Bits) -> float:
    judged = rows.indices(among)
    return float(row_saving(rows.loss, judged, *(rows.listed(own).predictions()[judged] for own in (old, new))).sum())


def _pinned_first(entries: list[Entry], rows: JudgedRows) -> list[Entry]:
    """Unless the rules above them are exceptions that lower the cost."""
    moved = sorted(entries, key=lambda entry: not entry.rule.pinned)
    unmoved = all(one is other for one, other in zip(entries, moved, strict=True))
    return entries if unmoved or _saving(rows, entries, moved, rows.all) < -_TINY else moved


def _without_repeats(model: RuleModel, entries: list[Entry]) -> list[Entry]:
    """Without the conditions that the rest of their rule is proven to cover. No rule's records change."""
    if too_large(model):
        return entries
    finder = RecordFinder((model, space_of(model)))
    return [
        entry
        if entry.fixed or entry.rule.reason is not None
        else _rewritten(entry, without_covered_parts(entry.rule.condition, finder))
        for entry in entries
    ]


def _rewritten(entry: Entry, condition: Condition) -> Entry:
    if condition == entry.rule.condition:
        return entry
    comments = entry.rule.comments
    comments = comments._replace(above=(*comments.above, *(comment.text for comment in comments.inside)), inside=())
    return entry._replace(rule=replace(entry.rule, condition=condition, comments=comments))


def _drop_conditions(entries: list[Entry], rows: JudgedRows, confidence: float) -> list[Entry]:
    """A rule with a reason keeps its conditions: without one, the reason could be false."""
    # Nor may a rule grow into policy below it, where the data cannot show what that would do.
    last_policy = {
        entry.verdict: position
        for position, entry in enumerate(entries)
        if entry.rule.pinned or not _tried(entry.cover, rows)
    }
    listed, reach, pruned = rows.listed(entries), rows.all.copy(), []
    for position, entry in enumerate(entries):
        above_policy = any(at > position and verdict != entry.verdict for verdict, at in last_policy.items())
        free = not (entry.fixed or above_policy) and entry.rule.reason is None
        if free and len(conjuncts(entry.rule.condition)) > 1 and (entry.cover & reach & rows.counted).any():
            entry = _shortened(entry, reach, listed, rows, confidence)
            remove(listed, position, rows.loss)
            listed.covers[position + 1] = entry.cover
            insert(listed, position)
        pruned.append(entry)
        reach &= ~entry.cover
    return pruned


def _tried(cover: Bits, rows: JudgedRows) -> bool:
    return bool(rows.cases[rows.flags(cover)].sum() >= rows.least_evidence)


def _shortened(entry: Entry, reach: Bits, listed: RuleList, rows: JudgedRows, confidence: float) -> Entry:
    """Without each condition whose loss raises neither the rule's error rate nor the cost. Linear in its width."""
    parts = dict(enumerate(conjuncts(entry.rule.condition)))
    failing = {place: pack(~rows.mask(part)) for place, part in parts.items()}
    failures = sum((rows.flags(own) for own in failing.values()), np.zeros(len(rows.cases), np.int32))
    reached, weights = rows.flags(reach), rows.weighing.weights * (rows.cases > 0)
    wrong = weights * ~rows.flags(rows.weighing.members[entry.label])
    errors, total = (float(own[reached & (failures == 0)].sum()) for own in (wrong, weights))
    for _ in range(_MOST_PASSES):
        width = len(parts)
        for place in reversed(list(parts)):
            fails = rows.flags(failing[place])
            near_misses = np.flatnonzero(fails & (failures == 1))
            gained = near_misses[reached[near_misses]]
            saved = row_saving(rows.loss, gained, listed.labels[listed.deciders[gained]], entry.verdict).sum()
            untried = rows.cases[near_misses].sum() < rows.least_evidence
            if len(parts) == 1 or saved < -_TINY or (saved <= _TINY and untried):
                continue
            more_errors, more = float(wrong[gained].sum()), float(weights[gained].sum())
            limits = error_limit(errors + more_errors, total + more, confidence), error_limit(errors, total, confidence)
            if more_errors * total <= errors * more + _TINY or limits[0] <= limits[1]:
                del parts[place]
                errors, total, failures = errors + more_errors, total + more, failures - fails
        if len(parts) == width:
            break
    return _rewritten(entry, all_of(list(parts.values())))._replace(cover=pack(failures == 0))


def _drop_rules(entries: list[Entry], rows: JudgedRows) -> list[Entry]:
    """From the bottom up, drop each rule that does not lower the cost. One with a reason must clearly raise it."""
    listed, before = rows.listed(entries), -1
    while listed.size[0] != before:
        before = int(listed.size[0])
        for position, slot in reversed(list(enumerate(listed.slots.tolist()))):
            entry = entries[slot - 1]
            if entry.fixed:
                continue
            decided = np.flatnonzero(listed.deciders == slot)
            saved = remove(listed, position, rows.loss)
            changed = rows.cases[decided[listed.labels[listed.deciders[decided]] != entry.verdict]].sum()
            if entry.rule.reason is None:
                goes = saved < -_TINY or (saved <= _TINY and _tried(entry.cover, rows))
            else:
                goes = is_clear(-saved - _TINY, changed, rows.dearest_error)
            if not goes:
                insert(listed, position)
    return [entries[slot - 1] for slot in listed.slots]


def _drop_redundant(model: RuleModel, entries: list[Entry]) -> list[Entry]:
    """Those that are proven to change nothing, and that no reason or example needs."""
    named = {example.rule for example in model.examples}
    free = (at for at, e in enumerate(entries) if not e.fixed and e.rule.reason is None and e.rule.name not in named)
    redundant = redundant_rules(replace(model, rules=tuple(entry.rule for entry in entries)), free)
    return [entry for position, entry in enumerate(entries) if position not in redundant]


def _default_after(model: RuleModel, dropped: list[Rule]) -> Default:
    """The default's reason tells why no rule applied, so it may be false for the records of a dropped rule."""
    default = model.default
    names = {rule.name for rule in dropped}
    positions = [position for position, rule in enumerate(model.rules) if rule.name in names]
    if default.reason is None or _never_reach_default(model, positions):
        return default
    note = f"# Pruning sent more records here, so check this reason: because {format_value(default.reason)}"
    return replace(default, reason=None, comments=default.comments._replace(above=(*default.comments.above, note)))


def _never_reach_default(model: RuleModel, positions: list[int]) -> bool:
    """Whether it is proven that the other rules take all records of the rules at these positions."""
    if not positions or too_large(model):
        return not positions
    finder = RecordFinder((model, space_of(model)))
    others = (1 << len(model.rules)) - 1 - mask_of(positions)
    return all(finder.refute(finder.formulas[position], others).impossible for position in positions)


def _ranked(entries: list[Entry], rows: JudgedRows, confidence: float) -> list[Entry]:
    """Each stretch between fixed or untried rules is ordered by itself: by class, then by pessimistic error."""
    ranked: list[Entry] = []
    reach = rows.all.copy()
    for stays, group in groupby(entries, key=lambda entry: entry.fixed or not _tried(entry.cover, rows)):
        stretch = list(group)
        covers = np.stack([entry.cover for entry in stretch])
        if not stays:
            labels = np.array([entry.label for entry in stretch], np.int64)
            grouped = [stretch[place] for place in order_classes(covers & reach & rows.counted, labels, rows.weighing)]
            if _saving(rows, stretch, grouped, np.bitwise_or.reduce(covers) & reach) >= -_TINY:
                stretch = grouped
        for _, alike in groupby(stretch, key=lambda entry: entry.verdict):
            run = list(alike)
            covers = np.stack([entry.cover for entry in run]) & reach
            if not stays:
                labels = np.full(len(run), run[0].label, np.int64)
                run = [run[at] for at in rank_within_classes(covers & rows.counted, labels, rows.weighing, confidence)]
            ranked += run
            reach &= ~np.bitwise_or.reduce(covers)
    return ranked


def _commented_out(rule: Rule) -> list[str]:
    """A dropped rule's comments are not lost: they go to the end of the file, with the rule commented out."""
    comments = rule.comments
    if not (any(comments.above) or comments.beside or comments.inside):
        return []
    lines = format_rule(rule, counts=False).strip("\n").split("\n")
    return ["", "# Removed by pruning:", *(line if line.startswith("#") else f"# {line}".rstrip() for line in lines)]
