"""The text of a rule file, and places in it."""

import re
from bisect import bisect_right
from typing import NoReturn

from treerules.language.errors import RuleFileError
from treerules.language.lark_parser import Branch, Token
from treerules.model.source import Span

LINE_END = re.compile(r"\r\n?|\n")
Located = Token | Branch


class SourceText:
    """The text of a rule file, exactly as saved: turns offsets into lines and columns."""

    def __init__(self, text: str, filename: str | None = None) -> None:
        self.text = text
        self.filename = filename
        self.newline = first[0] if (first := LINE_END.search(text)) else "\n"  # what new lines should end with
        self.start = int(text.startswith("\ufeff"))
        self._line_starts = [self.start, *(match.end() for match in LINE_END.finditer(text))]

    def line_of(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def offset(self, line: int, column: int) -> int:
        return self._line_starts[line - 1] + column - 1

    def indent(self, offset: int) -> str | None:
        """What stands before this place on its line, if that is only space."""
        before = self.text[self._line_starts[self.line_of(offset) - 1] : offset]
        return None if before.strip() else before

    def span(self, where: Located) -> Span:
        starts, start, end = self._line_starts, where.start, where.end
        first, last = bisect_right(starts, start), bisect_right(starts, end)
        return Span(first, start - starts[first - 1] + 1, last, end - starts[last - 1] + 1)

    def fail(self, where: Located, message: str, hint: str = "") -> NoReturn:
        span = self.span(where)
        start, end = [*self._line_starts[span.line - 1 : span.line + 1], len(self.text)][:2]
        raise RuleFileError(message, span, hint, self.filename, self.text[start:end].rstrip("\r\n")) from None
