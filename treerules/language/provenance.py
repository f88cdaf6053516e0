"""Builds the `purpose` and `held out` lines: what a ruleset was made for, and how well it did."""

from collections.abc import Mapping
from typing import Any

from treerules.language.declarations import Outcomes, distinct
from treerules.language.lark_parser import Branch
from treerules.language.literals import read_name, read_outcome, read_text, read_value
from treerules.language.source_text import SourceText
from treerules.language.verdicts import totals
from treerules.model.purpose import HeldOut, Purpose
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
    if setting.type == "flagged":
        return outcomes.either(last)
    if setting.type in ("weight_column", "count_column"):
        return None if last.type == "WEIGHTED" else read_name(source, last)
    share = read_value(source, last)
    if not isinstance(share, float) or not 0 < share <= 1:
        source.fail(last, "This is a share: above 0, and at most 1.", "Write 0.1 for a tenth.")
    return share


def build_held_out(source: SourceText, statement: Branch, **origin: Any) -> HeldOut:
    _, _, metric, result, _, size, _, _, method = statement.children
    value, rows = read_value(source, result), read_outcome(source, size)
    if not isinstance(value, float):
        source.fail(result, "Expected a number.")
    if not isinstance(rows, int):
        source.fail(size, "Expected a whole number of 0 or more.")
    return HeldOut(read_text(source, metric), value, read_text(source, method), rows, **origin)
