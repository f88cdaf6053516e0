"""Sentences and rule text on a page, where a right-to-left name must not turn round the words beside it."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from markupsafe import Markup

from treerules.language.display import for_reading, printable

_LETTER = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]"
_RIGHT_TO_LEFT = re.compile(_LETTER)
# Quoted text, or a name in a right-to-left script, which ends before an operator or a Latin word.
_TERM = rf'"[^"]*"|“[^”]*”|`[^`]*`|{_LETTER}(?:(?:(?! - )[^A-Za-z<>=!+*/,{{}}"“`])*{_LETTER})?\w*'
_TERMS = re.compile(f"({_TERM})")
_TOKENS = re.compile(rf"{_TERM}|-?\d(?:[\d.:T-]*\d)?|\w+|.", re.DOTALL)
_CLAUSES = re.compile(rf"(?:{_TERM}|.)+?(?=,? (?:and|or|then) |, |$)", re.DOTALL)


def prose(text: object) -> Markup:
    """A name, or a sentence that holds names and values."""
    text = printable(text)
    if not _RIGHT_TO_LEFT.search(text):
        return Markup.escape(text)
    pieces = _TERMS.split(text)
    return Markup().join(Markup("<bdi>%s</bdi>") % own if _RIGHT_TO_LEFT.search(own) else own for own in pieces)


def rule_text(text: object) -> Markup:
    """Text in the rule language, or a message that quotes it."""
    return prose(for_reading(str(text)))


def marked(old: str, new: str) -> tuple[Markup, Markup]:
    """Both sentences, with the words that differ in `<del>` and `<ins>`."""
    was, now = [], []
    for clauses in _aligned(old, new):
        before, after = map(_TOKENS.findall, clauses)
        # Spaces match nothing by themselves, so that a changed phrase is marked in one piece.
        for step, start, end, new_start, new_end in SequenceMatcher(str.isspace, before, after).get_opcodes():
            gone, come = prose("".join(before[start:end])), prose("".join(after[new_start:new_end]))
            was.append(Markup("<del>%s</del>") % gone if gone and step != "equal" else gone)
            now.append(Markup("<ins>%s</ins>") % come if come and step != "equal" else come)
    return Markup().join(was), Markup().join(now)


def _aligned(old: str, new: str) -> Iterator[tuple[str, str]]:
    """Clauses are matched first, because the words of one test recur in the next."""
    before, after = _CLAUSES.findall(old), _CLAUSES.findall(new)
    for _, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        gone, come = before[start:end], after[new_start:new_end]
        yield from zip(gone, come, strict=True) if len(gone) == len(come) else [("".join(gone), "".join(come))]
