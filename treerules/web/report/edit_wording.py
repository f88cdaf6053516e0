"""The edits between two rule files, in plain words."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from markupsafe import Markup

from treerules.analysis.diff.attribution import names_behind, names_of_rule
from treerules.analysis.diff.results import Change
from treerules.formats.readable import english
from treerules.language.display import for_reading, value_text
from treerules.language.literals import format_outcome
from treerules.model.expressions import Add, Let, Score
from treerules.model.purpose import Purpose
from treerules.model.rules import Default, Example, Rule, RuleModel
from treerules.model.schema import Input, NamedConstant, Target
from treerules.web.prose import marked, prose

_SUBJECTS = {"let": "definition of", "add": "line of the score", "purpose": "costs, weights or aim"}


class Edit(NamedTuple):
    change: Change
    subject: str
    before: Markup | None
    now: Markup | None


def describe_edits(changes: Sequence[Change], target: str) -> list[Edit]:
    edits = []
    for change in changes:
        old, new = (
            text and _in_words(node, text, target)
            for node, text in zip(change.nodes, (change.old, change.new), strict=True)
        )
        before, now = prose(old) if old else None, prose(new) if new else None
        if change.kind == "moved" or old == new:
            before = None
        elif old and new:
            before, now = marked(old, new)
        edits.append(Edit(change, _SUBJECTS.get(change.subject, change.subject), before, now))
    return edits


def edit_tags(changes: Sequence[Change], model: RuleModel) -> dict[Any, list[str]]:
    """What was done to each part of `model`, by its subject and name; for an `add` line, by the line."""
    tags: dict[Any, list[str]] = defaultdict(list)
    for change in changes:
        if change.subject == "add":
            tags[change.nodes[1]].append(change.kind)
        elif change.subject == "default":
            tags["rule", model.default.name].append(change.kind)
        elif change.new:
            tags[change.subject, change.name].append("renamed" if change.parts == ("name",) else change.kind)
    redefined = {
        own.name
        for own in changes
        if own.subject == "add" or (own.subject in ("let", "score") and own.kind == "changed")
    }
    for rule in model.deciders if redefined else ():
        behind = names_behind(model, names_of_rule(rule))
        tags["rule", rule.name] += (f"uses changed {name}" for name in sorted(behind & redefined))
    return dict(tags)


def _in_words(node: Any, text: str, target: str) -> str:
    """`text` is the node in the rule language."""
    match node:
        case Rule() | Default():
            pinned = "Pinned. " * (isinstance(node, Rule) and node.pinned)
            return pinned + english.describe_rule(node, target) + (f" Reason: {node.reason}" if node.reason else "")
        case Add():
            return english.describe_add(node)
        case Let() | Score():
            return f"{node.name} is {english.describe_derived(node)}."
        case NamedConstant():
            return f"{node.name} is {english.describe_constant(node)}."
        case Input():
            return f"{node.name} is {english.describe_input(node)}."
        case Target():
            return f"The rules decide {for_reading(text).removeprefix('target ')}."
        case Example():
            return f"The record {for_reading(text).removeprefix('example ')}."
        case Purpose():
            return " ".join(map(for_reading, _purpose_in_words(node)))
    return for_reading(text)


def _purpose_in_words(purpose: Purpose) -> Iterator[str]:
    for (actual, decided), cost in purpose.costs:
        yield f"Taking {format_outcome(actual)} as {format_outcome(decided)} costs {value_text(cost)}."
    for label, weight in purpose.class_weights:
        yield f"The class {format_outcome(label)} has the weight {value_text(weight)}."
    if purpose.weighted:
        yield f"Rows are weighted by {purpose.weight_column}." if purpose.weight_column else "Rows are weighted."
    if purpose.count_column:
        yield f"Each line stands for as many rows as {purpose.count_column} says."
    if purpose.flagged is not None:
        yield f"The aim is to catch {format_outcome(purpose.flagged)}."
    if purpose.flag_rate is not None:
        yield f"At most {100 * purpose.flag_rate:.10g}% of the rows may be flagged."
    if purpose.min_precision is not None:
        yield f"At least {100 * purpose.min_precision:.10g}% of the flags must be right."
