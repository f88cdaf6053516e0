"""Writes fresh counts into the text of a ruleset, and changes nothing else."""

import re
from bisect import bisect_left
from operator import attrgetter

from treerules.language.builder import ModelBuilder
from treerules.language.formatter import format_counts, format_value
from treerules.language.lark_parser import Branch
from treerules.language.source_text import SourceText
from treerules.language.syntax import Syntax, parse_syntax
from treerules.model.counts import Counts
from treerules.model.errors import TreeRulesError
from treerules.model.rules import RuleModel

_Edit = tuple[int, int, str]  # text[start:end] is replaced


def rewrite_counts(text: str, measured: RuleModel) -> str:
    """`text` with the statistics of `measured`, which must have the same logic."""
    source = SourceText(text)
    syntax = parse_syntax(source)
    if ModelBuilder(source, syntax).build().fingerprint != measured.fingerprint:
        raise TreeRulesError("The rules have changed since they were measured. Measure them again.")
    line_end = re.search(r"\r\n?|\n", text)
    newline = line_end[0] if line_end else "\n"
    verdicts = [statement.children[-1] for statement in syntax.statements if statement.type in ("rule", "default")]
    edits = []
    for verdict, rule in zip(verdicts, measured.deciders, strict=True):
        edits += _count_edits(source, syntax, verdict, rule.counts, newline)
    edits += _stamp_edits(source, syntax, measured.measured, newline)
    pieces, done = [], 0
    for start, end, replacement in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [text[done:start], replacement]
        done = end
    return "".join(pieces) + text[done:]


def _comments_within(syntax: Syntax, node: Branch, newline: str) -> str:
    first, last = (bisect_left(syntax.comments, offset, key=attrgetter("start")) for offset in (node.start, node.end))
    return "".join(f"  {comment.text}{newline}" for comment in syntax.comments[first:last])


def _count_edits(
    source: SourceText, syntax: Syntax, verdict: Branch, counts: Counts | None, newline: str
) -> list[_Edit]:
    fresh = format_counts(counts) if counts else ""
    old = [note for note in verdict.children[1:] if note.children[0].type != "BECAUSE"]
    if not old:
        return [(verdict.end, verdict.end, f" {fresh}")] if fresh else []
    edits = []
    for note in old:
        start = note.start
        while not fresh and source.text[start - 1] == " ":
            start -= 1
        edits.append((start, note.end, fresh + _comments_within(syntax, note, newline)))
        fresh = ""
    return edits


def _stamp_edits(source: SourceText, syntax: Syntax, stamp: str | None, newline: str) -> list[_Edit]:
    for statement in syntax.statements:
        if statement.type == "measured":
            if stamp is None:
                return [(statement.start, statement.end, _comments_within(syntax, statement, newline))]
            return [(statement.children[1].start, statement.end, format_value(stamp))]
    if stamp is None:
        return []
    # After the last statement's line, so that the file's closing comments stay last.
    line_end = re.compile(r"[\r\n]|\Z").search(source.text, syntax.statements[-1].end)
    offset = line_end.start() if line_end else len(source.text)
    return [(offset, offset, f"{newline}{newline}measured {format_value(stamp)}")]
