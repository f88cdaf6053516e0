"""Breaks a formatted statement into lines and puts its comments back."""

from collections.abc import Sequence
from itertools import groupby, pairwise

from treerules.language.lark_parser import PUNCTUATION, scan
from treerules.model.source import Comments, InnerComment

WIDTH = 100
INDENT = "    "


def wrap(line: str) -> str:
    """Breaks a long line after commas, and before `and`, `or`, `because` and the outputs."""
    if len(line) <= WIDTH:
        return line
    tokens = list(scan(line))
    breaks = [token.end + 1 for token in tokens if token.text == ","]
    in_between = False
    for token, following in pairwise([*tokens[1:], tokens[-1]]):
        if (token.type in ("AND", "OR", "BECAUSE") and not in_between) or (token.type, following.text) == ("WITH", "{"):
            breaks.append(token.start)
        in_between = token.type == "BETWEEN" or (in_between and token.type != "AND")
    breaks.sort()
    indent = _indent_of(line) + INDENT
    pieces = [line[start:end] for start, end in zip([0, *breaks], [*breaks, len(line)], strict=True)]
    lines = pieces[:1]
    for piece in pieces[1:]:
        if len(lines[-1]) + len(piece.rstrip()) > WIDTH:
            lines[-1:] = [lines[-1].rstrip(), indent + piece]
        else:
            lines[-1] += piece
    return "\n".join(lines)


def with_comments(statement: str, comments: Comments) -> str:
    if comments.inside:
        statement = _weave(statement, comments.inside)
    if comments.beside:
        statement += f"  {comments.beside}"
    return "\n".join((*comments.above, statement))


def _indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" "))]


def _weave(statement: str, comments: Sequence[InnerComment]) -> str:
    words = [token for token in scan(statement) if token.text not in PUNCTUATION]
    pieces, done = [], 0
    # A statement that a program has shortened keeps its later comments before its last word.
    for position, group in groupby(comments, key=lambda comment: min(comment.position, len(words) - 1)):
        start, end = words[position - 1].end, words[position].start
        gap = statement[start:end]
        closing = gap.rstrip("( \n")
        if "\n" in gap:
            indent = _indent_of(gap.rpartition("\n")[2])
        else:
            indent = INDENT * (2 if statement.rfind("\n", 0, start) >= 0 else 1)
        pieces.append(statement[done:start] + closing)
        for index, comment in enumerate(group):
            pieces.append(f"\n{indent}{comment.text}" if comment.own_line or index else f"  {comment.text}")
        pieces.append(f"\n{indent}{gap[len(closing) :].lstrip()}")
        done = end
    return "".join(pieces) + statement[done:]
