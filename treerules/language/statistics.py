"""Writes fresh statistics into the text of a ruleset, and changes nothing else."""

import re
from dataclasses import replace
from itertools import takewhile

from treerules.language.builder import ModelBuilder
from treerules.language.formatter import format_counts, format_purpose, format_statistics
from treerules.language.lark_parser import Branch
from treerules.language.source_text import SourceText
from treerules.language.syntax import Syntax, parse_syntax
from treerules.model.counts import Counts
from treerules.model.errors import TreeRulesError
from treerules.model.rules import RuleModel

_Edit = tuple[int, int, str]  # text[start:end] is replaced


def rewrite_counts(text: str, measured: RuleModel) -> str:
    """`text` with the counts, purpose and closing statistics of `measured`, which must have the same logic."""
    source = SourceText(text)
    syntax = parse_syntax(source)
    old = ModelBuilder(source, syntax).build()
    if old.fingerprint != measured.fingerprint:
        raise TreeRulesError("The rules have changed since they were measured. Measure them again.")
    verdicts = (statement.children[-1] for statement in syntax.statements if statement.type in ("rule", "default"))
    edits = _format_edits(source, syntax, old, measured) + _purpose_edits(source, syntax, old, measured)
    for verdict, rule in zip(verdicts, measured.deciders, strict=True):
        edits += _count_edits(source, syntax, verdict, rule.counts)
    edits += _closing_edits(source, syntax, measured)
    pieces, done = [], 0
    for start, end, replacement in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [text[done:start], replacement]
        done = end
    return "".join(pieces) + text[done:]


def _comments_within(source: SourceText, syntax: Syntax, node: Branch) -> str:
    return "".join(f"  {comment.text}{source.newline}" for comment in syntax.comments_within(node.start, node.end))


def _count_edits(source: SourceText, syntax: Syntax, verdict: Branch, counts: Counts | None) -> list[_Edit]:
    fresh = format_counts(counts) if counts else ""
    old = [note for note in verdict.children[1:] if note.children[0].type in ("COUNTS", "WEIGHTS")]
    if not old:
        return [(verdict.end, verdict.end, f" {fresh}")] if fresh else []
    edits = []
    for note in old:
        start = note.start
        while not fresh and source.text[start - 1] == " ":
            start -= 1
        edits.append((start, note.end, fresh + _comments_within(source, syntax, note)))
        fresh = ""
    return edits


def _format_edits(source: SourceText, syntax: Syntax, old: RuleModel, new: RuleModel) -> list[_Edit]:
    """Raises the stated format if the lines that are written need it."""
    needed = replace(old, purpose=new.purpose, held_out=new.held_out, seen=new.seen).format_version
    if needed <= max(syntax.format_version, old.format_version):
        return []
    header = syntax.statements[0]
    if header.type != "header":
        return [(source.start, source.start, f"ruleset format {needed}{source.newline}{source.newline}")]
    last = header.children[-1]
    return [(last.start, last.end, str(needed)) if last.type == "NUMBER" else (last.end, last.end, f" format {needed}")]


def _purpose_edits(source: SourceText, syntax: Syntax, old: RuleModel, new: RuleModel) -> list[_Edit]:
    before, after = format_purpose(old.purpose), format_purpose(new.purpose)
    lines = {node.children[1].type: node for node in syntax.statements if node.type == "purpose"}
    edits = [
        _replacement(source, syntax, node, after.get(setting, ""))
        for setting, node in lines.items()
        if before.get(setting) != after.get(setting)
    ]
    added = "\n".join(text for setting, text in after.items() if setting not in lines).replace("\n", source.newline)
    if not added:
        return edits
    opening = list(takewhile(lambda node: node.type in ("header", "target", "purpose"), syntax.statements))
    if not opening:
        return [*edits, (source.start, source.start, added + 2 * source.newline)]
    offset = _after(source, opening[-1])
    return [*edits, (offset, offset, source.newline * (1 if opening[-1].type == "purpose" else 2) + added)]


def _closing_edits(source: SourceText, syntax: Syntax, measured: RuleModel) -> list[_Edit]:
    new = format_statistics(measured)
    old = {node.type: node for node in syntax.statements if node.type in new}
    edits = [_replacement(source, syntax, node, new[kind]) for kind, node in old.items()]
    added = "\n".join(text for kind, text in new.items() if text and kind not in old).replace("\n", source.newline)
    if added and "measured" in old:
        return [*edits, (old["measured"].start, old["measured"].start, added + source.newline)]
    # After the last statement's line, so that the file's closing comments stay last.
    offset = _after(source, syntax.statements[-1])
    return [*edits, (offset, offset, 2 * source.newline + added)] if added else edits


def _replacement(source: SourceText, syntax: Syntax, statement: Branch, text: str) -> _Edit:
    """A statement that is deleted takes its line with it, if it had that to itself."""
    start, end = statement.start, statement.end
    if not text and source.text.endswith(source.newline, 0, start) and source.text.startswith(source.newline, end):
        start -= len(source.newline)
    return start, end, text.replace("\n", source.newline) + _comments_within(source, syntax, statement)


def _after(source: SourceText, statement: Branch) -> int:
    """The end of the statement's line, unless another statement starts on it."""
    rest = re.compile(r"[ \t]*(#[^\r\n]*)?(?=[\r\n]|\Z)").match(source.text, statement.end)
    return rest.end() if rest else statement.end
