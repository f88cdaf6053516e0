"""Ties each comment of a file to a statement."""

from bisect import bisect_left
from collections.abc import Sequence
from operator import attrgetter

from treerules.language.lark_parser import PUNCTUATION, Branch, Token
from treerules.language.source_text import SourceText
from treerules.language.syntax import Syntax
from treerules.model.source import Comments, InnerComment

_start = attrgetter("start")


def attach_comments(source: SourceText, syntax: Syntax) -> tuple[dict[Branch, Comments], Comments]:
    """The comments of each statement that has any, and those of the file as a whole."""
    if not syntax.comments:
        return {}, Comments()
    words = [token for token in syntax.tokens if token.text not in PUNCTUATION]
    gaps: dict[int, list[Token]] = {}  # by the number of words before them
    for comment in syntax.comments:
        gaps.setdefault(bisect_left(words, comment.start, key=_start), []).append(comment)

    def ends_line(comment: Token) -> bool:
        before = bisect_left(syntax.tokens, comment.start, key=_start)
        return before > 0 and source.line_of(syntax.tokens[before - 1].end) == source.line_of(comment.start)

    attached = {}
    for statement in syntax.statements:
        first, end = bisect_left(words, statement.start, key=_start), bisect_left(words, statement.end, key=_start)
        inside = tuple(
            InnerComment(gap - first, comment.text.rstrip(), index > 0 or not ends_line(comment))
            for gap in range(first + 1, end)
            for index, comment in enumerate(gaps.get(gap, ()))
        )
        after = gaps.get(end, [])
        beside = after.pop(0).text.rstrip() if after and ends_line(after[0]) else None
        attached[statement] = Comments(_lines(source, gaps.get(first, []), [statement]), beside, inside)

    whole = Comments(below=_lines(source, gaps.get(len(words), []), []))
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


def _lines(source: SourceText, comments: list[Token], following: Sequence[Branch]) -> tuple[str, ...]:
    lines = []
    numbers = [source.line_of(item.start) for item in (*comments, *following)]  # type: ignore[attr-defined]
    for index, comment in enumerate(comments):
        lines.append(comment.text.rstrip())
        if index + 1 < len(numbers) and numbers[index + 1] > numbers[index] + 1:
            lines.append("")
    return tuple(lines)
