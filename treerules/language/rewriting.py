"""Edits of a rule file's text that leave every other character, and every comment, as it is."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from treerules.language.lark_parser import Branch, Token, scan
from treerules.language.source_text import SourceText
from treerules.language.syntax import parse_syntax
from treerules.language.usage import ungrouped
from treerules.model.source import Node, Span

_REST_OF_LINE = re.compile(r"[^\S\r\n]*(?:#[^\r\n]*)?(?:\r\n?|\n|\Z)")
_BLANK_LINE = re.compile(r"[^\S\r\n]*(?:\r\n?|\n)")


class TextEdit(NamedTuple):
    """`replacement` takes the place of `text[start:end]`. `span` is the same stretch in lines and columns."""

    start: int
    end: int
    replacement: str
    span: Span

    def applied_to(self, text: str) -> str:
        return text[: self.start] + self.replacement + text[self.end :]


class Rewriter:
    """Takes nodes of the model that was parsed from `text`."""

    def __init__(self, text: str) -> None:
        self._text, self._source = text, SourceText(text)
        self._syntax = parse_syntax(self._source)
        self._line_end = self._source.newline

    def replace(self, node: Node, new: str) -> TextEdit:
        return self._edit(*self._extent(node), new)

    def replace_operand(self, node: Node, position: int, new: str) -> TextEdit:
        """The value of a comparison or a `let`, the set of an `in`, or one of the two ends of a `between`."""
        branch = self._branch(node)
        operand = branch.children[2 + 2 * position] if branch.type == "between" else branch.children[-1]
        return self._edit(operand.start, operand.end, new)

    def add_member(self, node: Node, new: str) -> TextEdit:
        """To the set that an `in` or a `let` lists."""
        last = self._members(node)[-1]
        return self._edit(last.end, last.end, f", {new}")

    def drop_member(self, node: Node, position: int) -> TextEdit:
        return self._without(self._members(node), position)

    def drop_part(self, node: Node, position: int) -> TextEdit:
        """Of an `and` or an `or`."""
        return self._without(self._branch(node).children[::2], position)

    def add_part(self, condition: Node, new: str) -> TextEdit:
        """Join `new` to a whole condition with `and`, on a line of its own if the last part has one."""
        branch = self._branch(condition)
        if branch.type == "or":
            old = self._text[branch.start : branch.end]
            return self._edit(branch.start, branch.end, f"({old}) and {new}", keeps_comments=True)
        indent = self._source.indent(branch.children[-2].start) if branch.type == "and" else None
        if indent is not None and (rest := _REST_OF_LINE.match(self._text, branch.end)):
            return self._edit(rest.end(), rest.end(), f"{indent}and {new}{self._line_end}")
        return self._edit(branch.end, branch.end, f" and {new}")

    def insert_before(self, statement: Node, new: str) -> TextEdit:
        """A statement, above the comments of another and spaced as that is."""
        at, text = self._placed(statement, new.replace("\n", self._line_end) + self._line_end)
        return self._edit(at, at, text)

    def remove(self, statement: Node) -> TextEdit:
        """Its comments stay."""
        start, end = self._extent(statement)
        indent, rest = self._source.indent(start), _BLANK_LINE.match(self._text, end)
        if indent is not None and rest and not self._syntax.comments_within(start, end):
            start, end = self._with_blank_line(start - len(indent), rest.end())
        return self._edit(start, end, "")

    def move_before(self, statement: Node, other: Node) -> TextEdit:
        """It takes its comments along."""
        start, end = self._extent(statement)
        rest = _REST_OF_LINE.match(self._text, end)
        if rest and self._source.indent(start) is not None:
            start, end = self._top(start), rest.end()
            moved, (start, end) = self._text[start:end], self._with_blank_line(start, end)
        else:
            moved = self._text[start:end] + self._line_end
        at, moved = self._placed(other, moved)
        if at <= start:
            return self._edit(at, end, moved + self._text[at:start], keeps_comments=True)
        return self._edit(start, at, self._text[end:at] + moved, keeps_comments=True)

    def _edit(self, start: int, end: int, new: str, keeps_comments: bool = False) -> TextEdit:
        if not keeps_comments:
            indent = re.split(r"[\r\n]", self._text[:end])[-1].removeprefix("\ufeff")
            indent = indent[: len(indent) - len(indent.lstrip())]
            new += "".join(
                f"  {comment.text}{self._line_end}{indent}" for comment in self._syntax.comments_within(start, end)
            )
        # Words that an operator, a bracket or a quote kept apart must not run together.
        before, after = self._text[max(start - 1, 0) : start], self._text[end : end + 1]
        new = " " * _joins(before, new or after) + new
        new += " " * _joins(new, after)
        return TextEdit(start, end, new, self._source.span(Token("", "", start, end)))

    def _without(self, parts: list[Branch | Token], position: int) -> TextEdit:
        """One of several parts goes, and so does the word or comma that joins it to the others."""
        if not position:
            return self._edit(parts[0].start, parts[1].start, "")
        start, end = parts[position - 1].end, parts[position].end
        joint = next(token.start for token in scan(self._text, start) if token.type != "COMMENT")
        if (indent := self._source.indent(joint)) is not None and (rest := _BLANK_LINE.match(self._text, end)):
            return self._edit(joint - len(indent), rest.end(), "")
        return self._edit(start, end, "")

    def _placed(self, statement: Node, lines: str) -> tuple[int, str]:
        start = self._extent(statement)[0]
        if self._source.indent(start) is None:
            return start, lines
        at = self._top(start)
        return at, lines + self._line_end * self._follows_blank_line(at)

    def _with_blank_line(self, start: int, end: int) -> tuple[int, int]:
        """Whole lines that stand between two blank ones take one with them."""
        blank = _BLANK_LINE.match(self._text, end)
        return start, blank.end() if blank and self._follows_blank_line(start) else end

    def _follows_blank_line(self, line_start: int) -> bool:
        line = self._source.line_of(line_start)
        return line > 1 and not self._text[self._source.offset(line - 1, 1) : line_start].strip()

    def _top(self, start: int) -> int:
        """Where the comment lines just above a statement begin. Those that open the file describe the file."""
        own = line = self._source.line_of(start)
        above = {
            self._source.line_of(c.start) for c in self._syntax.comments if self._source.indent(c.start) is not None
        }
        while line - 1 in above:
            line -= 1
        return self._source.offset(line if line > 1 else own, 1)

    def _members(self, node: Node) -> list[Branch | Token]:
        return [part for part in self._branch(node).children[-1].children[1:-1] if part.type != "COMMA"]

    def _extent(self, node: Node) -> tuple[int, int]:
        assert node.span is not None
        return self._source.offset(*node.span[:2]), self._source.offset(*node.span[2:])

    def _branch(self, node: Node) -> Branch:
        start, end = self._extent(node)
        statement = next(own for own in self._syntax.statements if own.start <= start < own.end)
        found: Branch = next(ungrouped(own) for own in _branches(statement) if (own.start, own.end) == (start, end))
        return found


def _branches(branch: Branch) -> Iterator[Branch]:
    yield branch
    for child in branch.children:
        if isinstance(child, Branch):
            yield from _branches(child)


def _joins(left: str, right: str) -> bool:
    return bool(re.fullmatch(r"[\w.][\w.]|``", left[-1:] + right[:1]))
