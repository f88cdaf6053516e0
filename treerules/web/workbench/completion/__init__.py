"""Completion: which characters around the cursor are the word being typed, and what may take their place."""

import re
from collections.abc import Sequence
from typing import Any

from treerules.language.lark_parser import KEYWORDS, Token, last_statement, scan
from treerules.web.workbench.completion.choices import Option, options_after
from treerules.web.workbench.completion.vocabulary import Vocabulary

_QUOTES = '"`'
_FIRST_WINDOW = 2000
_WORD_START = re.compile(r'[\w"`]')
_WORD_REST = re.compile(r"\w*(?:\.\w+)*")
_HYPHENATED_REST = re.compile(r"[\w.-]*")
_HYPHENATED = re.compile(r"(?<![\w.-])[^\W\d][\w.]*-[\w.-]*\Z")
_UP_TO_QUOTE = {'"': re.compile(r'(?:[^"\\]|\\.)*"'), "`": re.compile(r"(?:[^`]|``)*`")}
_QUOTED_VALUE = re.compile('"' + _UP_TO_QUOTE['"'].pattern)


def complete(before: str, after: str, known: Vocabulary, explicit: bool) -> dict[str, Any]:
    """`before` is the text up to the cursor, and `after` the rest of its line.

    An option is inserted, followed by its `gap`, in place of the `typed` end of `before` and the `rest` that starts
    `after`.
    """
    before, tokens = _last_statement(before)
    if tokens and tokens[-1].type == "COMMENT" and tokens[-1].end == len(before) and not _open_quote(before, tokens):
        return {"typed": "", "options": []}
    tokens = [token for token in tokens if token.type != "COMMENT"]
    typed, options = _hyphenated(before, tokens, known) or _unfinished(before, tokens, known, explicit)
    rest = _rest_of_word(typed, after)
    # A word that is whole needs no list, and Enter must start a new line.
    if rest is None or (not explicit and any(_is_whole(typed + rest, option) for option in options)):
        options = []
    words = {*KEYWORDS.values(), *known.model.schema.by_name, *known.X, *(option.label for option in options)}
    in_set = [token.type for token in tokens if token.type in ("LBRACE", "RBRACE")][-1:] == ["LBRACE"]
    listed = []
    for place, option in enumerate(options):
        own = _replaced(option, typed, rest or "", after, words)
        if explicit and not typed and not in_set and option.label.startswith('"'):
            own = _start(_QUOTED_VALUE, after)  # there is room for one value, and another was asked for
        touching = _start(_WORD_START, after[len(own) :])
        gap = ", " if in_set and touching == '"' else " " * len(touching)
        listed.append({**option._asdict(), "sortText": f"{place:06}", "rest": own, "gap": gap})
    return {"typed": typed, "options": listed}


def _last_statement(before: str) -> tuple[str, list[Token]]:
    """As few whole lines as hold the statement at the cursor, with their tokens. A long file is slow to scan."""
    size = _FIRST_WINDOW
    while True:
        lines = before[before.rfind("\n", 0, max(0, len(before) - size)) + 1 :]
        tokens = list(scan(lines))
        earlier = [token for token in tokens[:-1] if token.type != "COMMENT"]
        if len(lines) == len(before) or len(last_statement(earlier)) < len(earlier):
            return lines, tokens
        size *= 4


def _open_quote(before: str, tokens: Sequence[Token]) -> Token | None:
    line_start = before.rfind("\n") + 1
    strays = (token for token in tokens if token.start >= line_start and token.type == "STRAY")
    return next((token for token in strays if token.text in _QUOTES), None)


def _hyphenated(before: str, tokens: Sequence[Token], known: Vocabulary) -> tuple[str, list[Option]] | None:
    """`capital-g` is no subtraction if a name or a value holds it."""
    match = _HYPHENATED.search(before, before.rfind("\n") + 1)
    if not match or _open_quote(before, tokens):
        return None
    names, values, _ = options_after([token for token in tokens if token.start < match.start()], known)
    options = [option for option in (*values, *names) if match[0].lower() in option.label.lower()]
    return (match[0], options) if options else None


def _unfinished(before: str, tokens: Sequence[Token], known: Vocabulary, explicit: bool) -> tuple[str, list[Option]]:
    """The word or open quote at the end, and all that may stand in its place."""
    start = len(before)
    if quote := _open_quote(before, tokens):
        start = quote.start
    elif tokens and tokens[-1].end == len(before):
        last = tokens[-1]
        if last.text == "." and len(tokens) > 1 and tokens[-2].end == last.start:  # within a path
            start = tokens[-2].start
        elif last.text.replace(".", "_").isidentifier() and last.type != "NUMBER":
            start = last.start
        elif last.text not in "({,=:" and not (explicit and last.text in "+-*/<=>=!="):
            return "", []
    names, values, words = options_after([token for token in tokens if token.start < start], known)
    # With nothing typed, the list opens by itself only to offer values.
    return before[start:], [*values, *names, *words] if before[start:] or explicit else values


def _rest_of_word(typed: str, after: str) -> str | None:
    """What follows the cursor of the word or quoted text that it is in. None if that cannot be told."""
    if not typed or typed[0] not in _QUOTES:
        return _start(_WORD_REST, after) if typed else ""
    quote = typed[0]
    closing = _start(_UP_TO_QUOTE[quote], after)
    # The next quote either closes this text or opens another. Read the wrong way, the line has one left over.
    closes, opens = (not _has_stray(quote, text) for text in (after[len(closing) :], after))
    if closing and closes:
        return None if opens else closing
    return _start(_WORD_REST, after)


def _replaced(option: Option, typed: str, rest: str, after: str, words: set[str]) -> str:
    """A word that the cursor only touches, as when a test is typed in front of another, stays."""
    bare, longer = option.label.strip(_QUOTES), _start(_HYPHENATED_REST, after)
    if typed and not rest.endswith(tuple(_QUOTES)) and longer and bare.endswith(longer):
        return longer
    return "" if rest in words and not rest.endswith(tuple(_QUOTES)) else rest


def _is_whole(word: str, option: Option) -> bool:
    """Keywords and functions, which have no boost, take any letter case. Names do not."""
    return option.label == (word if option.boost else word.lower())


def _has_stray(quote: str, text: str) -> bool:
    return any(token.type == "STRAY" and token.text == quote for token in scan(text))


def _start(pattern: re.Pattern[str], text: str) -> str:
    match = pattern.match(text)
    return match[0] if match else ""
