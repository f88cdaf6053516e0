"""Cutting delimited text into blocks of whole rows.

Arrow's reader lets a quote that is never closed swallow the rows after it, and does not know
padding around quoted cells. So quoting is checked, and mended where its meaning is plain, first.
"""

import re
from collections.abc import Iterator
from typing import TextIO

from treerules.data.files.cells import BLOCK_CHARACTERS

LONGEST_CELL = 1 << 24

_QUOTED = r'"(?:[^"]++|"")*+"'


class UnclosedQuoteError(Exception):
    """A quoted cell does not end where a cell can. `lines` counts the line ends before it in its block."""

    def __init__(self, lines: int) -> None:
        self.lines = lines


def count_lines(text: str) -> int:
    return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)


class Quoting:
    def __init__(self, delimiter: str) -> None:
        inner = f"[^{re.escape(delimiter)}\\r\\n]"
        plain = f'[^"{re.escape(delimiter)}\\r\\n]'
        pad = "" if delimiter == " " else " *+"
        self._padded = delimiter + ' "'
        self._well_quoted = re.compile(rf'(?:[^"]++|(?<!{inner}){_QUOTED}(?!{inner})|(?<={inner})")*+')
        # A quoted cell with padding; a cell that merely starts with a quoted word; a cell that is not closed.
        self._irregular = re.compile(
            rf'(?<!{inner}){pad}(?:({_QUOTED}){pad}(?!{inner})|("{plain}++"(?!"){inner}++)|("(?s:.*)))'
        )

    def blocks(self, stream: TextIO) -> Iterator[str]:
        """The rest of the stream in blocks that end with a row. Mending never adds or drops a line."""
        while block := stream.read(BLOCK_CHARACTERS) + stream.readline():
            block, fault = self._check(block)
            while fault < len(block):
                # The block may have ended inside a cell of several lines: read on from that cell's start.
                cell = block[fault:]
                more = "" if re.match(_QUOTED, cell) else _until_quote_closes(stream)
                if not more or len(cell) + len(more) > LONGEST_CELL:
                    raise UnclosedQuoteError(count_lines(block[:fault]))
                cell, sound = self._check(cell + more)
                block, fault = block[:fault] + cell, fault + sound
            yield block

    def _check(self, text: str) -> tuple[str, int]:
        """The text, mended if need be, and how much of it is well quoted."""
        if '"' not in text:
            return text, len(text)
        if self._padded not in text and self._well_quoted.fullmatch(text):
            return text, len(text)
        text = self._irregular.sub(lambda found: found[1] or found[3] or quoted(found[2]), text)
        sound = self._well_quoted.match(text)
        return text, sound.end() if sound else 0


def quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _until_quote_closes(stream: TextIO) -> str:
    lines, length = [], 0
    while length <= LONGEST_CELL and (line := stream.readline()):
        lines.append(line)
        length += len(line)
        if '"' in line.replace('""', ""):
            break
    return "".join(lines)
