"""Spellings of one category that differ only in letter case, outer spaces or Unicode form."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable

from treerules.model.phrases import listing
from treerules.model.values import fold, shown

_RARE_SHARE = 0.1
_SLIPS = (".", ",", ";")


def usual_spellings(
    name: str, counts: Iterable[tuple[str, int]], known: Collection[object] = (), keep_case: bool = False
) -> tuple[dict[str, str], list[str]]:
    """For each text its `known` spelling, or else its commonest one; and notes on the column `name`."""
    key = _tidied if keep_case else fold
    rows: Counter[str] = Counter()
    tidy = {}
    for text, count in counts:
        tidy[text] = text if text in known else _tidied(text)
        rows[tidy[text]] += count
    choices: dict[str, list[str]] = {}
    for value in known:
        if isinstance(value, str):
            choices.setdefault(key(value), []).append(value)
    for text in sorted(rows, key=lambda text: (-rows[text], text)):
        choices.setdefault(key(text), [text])
    # Spellings that are known apart stay apart.
    usual = {text: alike[0] if len(alike := choices[key(own)]) == 1 else own for text, own in tidy.items()}
    merged = {own: usual[text] for text, own in sorted(tidy.items()) if own != usual[text] and rows[own]}
    notes = [f"Merged spellings in {name!r}: read {listing(list(merged))} as {listing(list(merged.values()))}."]
    slips = [
        f"In {name!r}, {shown(text)} is kept apart from {shown(text[:-1])}, but may be a slip for it."
        for text in sorted(rows)
        if text.endswith(_SLIPS) and text not in known and 0 < rows[text] <= _RARE_SHARE * rows[text[:-1]]
    ]
    return usual, notes * bool(merged) + slips[:1]


def is_tidy(text: str) -> bool:
    """Whether the text is its own usual spelling, and no slip, as long as no other differs from it only in case."""
    return text == _tidied(text) and not text.endswith(_SLIPS)


def _tidied(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip())
