"""Ties each comment of a file to a statement."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import chain, takewhile

from treerules.language.lark_parser import PUNCTUATION, Branch, Token, scan
from treerules.language.source_text import Located, SourceText
from treerules.language.syntax import Syntax
from treerules.model.source import Comments, InnerComment


def attach_comments(source: SourceText, syntax: Syntax) -> tuple[dict[Branch, Comments], Comments]:
    """The comments of each statement that has any, and those of the file as a whole."""
    if not syntax.comments:
        return {}, Comments()
    pending = syntax.comments[::-1]

    def taken_before(offset: int) -> list[Token]:
        taken = []
        while pending and pending[-1].start < offset:
            taken.append(pending.pop())
        return taken

    attached = {}
    ends = [*(statement.start for statement in syntax.statements), len(source.text)]
    above = taken_before(ends[0])
    for statement, end in zip(syntax.statements, ends[1:], strict=True):
        inside = _inside(source, statement, pending) if pending and pending[-1].start < statement.end else ()
        after = taken_before(end)
        beside = after.pop(0).text.rstrip() if after and source.indent(after[0].start) is None else None
        attached[statement] = Comments(_lines(source, above, [statement]), beside, inside)
        above = after

    whole = Comments(below=_lines(source, above, []))
    for statement in syntax.statements:
        own = attached[statement]
        if statement.type == "header":
            whole = own._replace(below=whole.below)
        elif statement is syntax.statements[0] and "" in own.above:
            # Comments above a blank line at the top describe the file, so they stay there when statements move.
            split = len(own.above) - own.above[::-1].index("")
            whole = whole._replace(above=own.above[:split])
            attached[statement] = own._replace(above=own.above[split:])
        if statement.type == "measured":
            whole = whole._replace(measured=attached[statement])
    return attached, whole


def _inside(source: SourceText, statement: Branch, pending: list[Token]) -> tuple[InnerComment, ...]:
    """Takes from `pending` those that stand before the statement's last word."""
    tokens = takewhile(lambda token: token.start < statement.end, scan(source.text, statement.start))
    words = [token.start for token in tokens if token.type != "COMMENT" and token.text not in PUNCTUATION]
    found: list[InnerComment] = []
    while pending and (position := bisect_left(words, pending[-1].start)) < len(words):
        comment, follows_another = pending.pop(), bool(found) and found[-1].position == position
        own_line = follows_another or source.indent(comment.start) is not None
        found.append(InnerComment(position, comment.text.rstrip(), own_line))
    return tuple(found)


def _lines(source: SourceText, comments: list[Token], following: Sequence[Branch]) -> tuple[str, ...]:
    lines = []
    numbers = [source.line_of(item.start) for item in chain[Located](comments, following)]
    for index, comment in enumerate(comments):
        lines.append(comment.text.rstrip())
        if index + 1 < len(numbers) and numbers[index + 1] > numbers[index] + 1:
            lines.append("")
    return tuple(lines)
