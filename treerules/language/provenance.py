"""Builds the `purpose`, `probability`, `held out` and `seen` lines: what a ruleset is for, and what was measured."""

from collections.abc import Collection, Mapping
from typing import Any

from treerules.language.declarations import Outcomes, distinct, entries
from treerules.language.lark_parser import Branch
from treerules.language.literals import read_name, read_outcome, read_text, read_value
from treerules.language.source_text import SourceText
from treerules.language.verdicts import totals
from treerules.model.calibration import Calibration
from treerules.model.errors import did_you_mean
from treerules.model.purpose import Directions, HeldOut, Purpose
from treerules.model.seen import BY_NUMBER, FIGURES, Seen
from treerules.model.source import Comments


def build_purpose(
    source: SourceText, outcomes: Outcomes, statements: list[Branch], comments: Mapping[Branch, Comments]
) -> Purpose:
    """The grammar names each setting as `Purpose` does."""
    settings = [statement.children[1] for statement in statements]
    found = distinct(source, ((node.type, node) for node in settings), "This purpose is given twice.")
    values = {name: _setting(source, outcomes, node) for name, node in found.items()}
    own = tuple((node.children[1].type, comments[node]) for node in statements if node in comments)
    return Purpose(**values, weighted="weight_column" in values, comments=own)


def _setting(source: SourceText, outcomes: Outcomes, setting: Branch) -> Any:
    last = setting.children[-1]
    if setting.type == "costs":
        listed = setting.children[2:-1:2]
        pairs = (((outcomes.label(cost.children[0]), outcomes.either(cost.children[2])), cost) for cost in listed)
        costs = distinct(source, pairs, "This mistake already has a cost.")
        return tuple((pair, read_value(source, cost.children[-1])) for pair, cost in costs.items())
    if setting.type == "class_weights":
        return totals(source, outcomes, last, float)
    if setting.type == "monotone":
        return _directions(source, outcomes, setting)
    if setting.type == "flagged":
        return outcomes.either(last)
    if setting.type in ("weight_column", "count_column"):
        return None if last.type == "WEIGHTED" else read_name(source, last)
    share = read_value(source, last)
    if not isinstance(share, float) or not 0 < share <= 1:
        source.fail(last, "This is a share: above 0, and at most 1.", "Write 0.1 for a tenth.")
    return share


def _directions(source: SourceText, outcomes: Outcomes, setting: Branch) -> Directions:
    _, mapping, *ending = setting.children
    if not (pairs := entries(mapping)):
        source.fail(mapping, "No input is listed.", 'Write, for example: {debt: "increasing"}')
    ways = distinct(source, ((_name_key(source, name), way) for name, way in pairs), "This is listed twice.")
    for way in ways.values():
        if read_value(source, way) not in ("increasing", "decreasing"):
            source.fail(way, 'Expected "increasing" or "decreasing".')
    raised = outcomes.either(ending[-1]) if ending else None
    return Directions(tuple((name, read_text(source, way)) for name, way in ways.items()), raised)


def build_held_out(source: SourceText, statement: Branch, **origin: Any) -> HeldOut:
    _, _, *listed, _, size, _, _, method = statement.children
    pairs = zip(listed[::3], listed[1::3], strict=True)
    first, *others = ((read_text(source, metric), _number(source, result)) for metric, result in pairs)
    return HeldOut(*first, read_text(source, method), _whole(source, size), tuple(others), **origin)


def build_calibration(
    source: SourceText, outcomes: Outcomes, statement: Branch, scores: Collection[str], **origin: Any
) -> Calibration:
    _, _, label, _, share, _, score, _, anchor, *odds = statement.children
    name, probability, doubling = read_name(source, score), _number(source, share), None
    if name not in scores:
        source.fail(score, f"There is no score named {name!r}.", did_you_mean(name, scores))
    if not 0 < probability < 1:
        source.fail(share, "A probability is above 0 and below 1 here.", "Write 0.05 for 5%.")
    if odds:
        *_, way, _, points, _ = odds[0].children
        if _number(source, points) < 1e-100:
            source.fail(points, "Expected a number of points above 0.")
        doubling = _number(source, points) * (1 if way.type == "DOUBLE" else -1)
    return Calibration(outcomes.label(label), name, probability, _number(source, anchor), doubling, **origin)


def build_seen(source: SourceText, statement: Branch, **origin: Any) -> Seen:
    """Names and line numbers are not looked up: an edit may have removed them, and then the record is stale."""
    _, size, _, *rest = statement.children
    rows = _whole(source, size)
    words = distinct(source, ((word.text.lower(), word) for word in rest[::2]), "This part is given twice.")
    parts: dict[str, Any] = {}
    for part, mapping in zip(words, rest[1::2], strict=True):
        read_key = _whole if part in BY_NUMBER else _name_key
        keys = ((read_key(source, pair.first), pair) for pair in mapping.children[1:-1:2])
        found = distinct(source, keys, "This is listed twice.")
        parts[part] = tuple((key, _seen_amount(source, part, pair.children[-1], rows)) for key, pair in found.items())
    return Seen(rows, **parts, **origin)


def _name_key(source: SourceText, key: Any) -> str:
    if key.type not in ("NAME", "STRING"):
        source.fail(key, "Expected a name.")
    return read_name(source, key)


def _seen_amount(source: SourceText, part: str, node: Any, rows: int) -> float:
    if part not in FIGURES:
        if (count := _whole(source, node)) > rows:
            source.fail(node, f"This is more than the {rows:,} rows that were seen.")
        return count
    value = read_value(source, node)
    if not isinstance(value, float) or (part == "spread" and value < 0):
        source.fail(node, "Expected a number of 0 or more." if part == "spread" else "Expected a number.")
    return value


def _whole(source: SourceText, node: Any) -> int:
    number = read_outcome(source, node) if node.type == "NUMBER" else None
    if not isinstance(number, int):
        source.fail(node, "Expected a whole number of 0 or more.")
    return number


def _number(source: SourceText, node: Any) -> float:
    value = read_value(source, node)
    if not isinstance(value, float):
        source.fail(node, "Expected a number.")
    return value
