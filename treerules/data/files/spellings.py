"""Spellings of one category that differ only in letter case, outer spaces or Unicode form."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence

from treerules.model.phrases import listing
from treerules.model.values import as_boolean, as_number, fold, shown

_RARE_SHARE = 0.1


class Spellings:
    """Merges them, and remembers what it did for the notes."""

    def __init__(self, keep_case: bool) -> None:
        self._key = (lambda text: text) if keep_case else fold
        self._merged: dict[str, dict[str, str]] = {}
        self._suspects: dict[str, tuple[str, str]] = {}

    def notes(self) -> list[str]:
        return [
            *(
                f"Merged spellings in {name!r}: read {listing(list(pairs))} as {listing(list(pairs.values()))}."
                for name, pairs in self._merged.items()
            ),
            *(
                f"In {name!r}, {shown(rare)} is kept apart from {shown(usual)}, but may be a slip for it."
                for name, (rare, usual) in self._suspects.items()
            ),
        ]

    def merge(
        self, column: str, texts: Sequence[str | None], counts: Sequence[int], known: Collection[object]
    ) -> list[str | None]:
        """Each text in the spelling that the rules know, or else in its commonest one."""
        tidy = [text if text is None or text in known else _tidied(text) for text in texts]
        rows: Counter[str] = Counter()
        for text, count in zip(tidy, counts, strict=True):
            if text is not None:
                rows[text] += count
        usual = self._usual_spellings(rows, known)
        merged = [None if text is None else usual[text] for text in tidy]
        # Padding that every cell has is layout, and an accent's encoding is invisible: neither is worth a note.
        spelt = {text for text, count in zip(texts, counts, strict=True) if count}
        for text, own, chosen in zip(texts, tidy, merged, strict=True):
            if text and chosen and text in spelt and (own != chosen or (text != text.strip() and chosen in spelt)):
                self._merged.setdefault(column, {})[text] = chosen
        for text, count in rows.items():
            if text[-1] in ".,;" and text not in known and 0 < count <= _RARE_SHARE * rows[text[:-1]]:
                self._suspects[column] = text, text[:-1]
        return merged

    def restore(self, column: str, texts: list[str], known: Collection[object], typed: Collection[str]) -> list[str]:
        """A spreadsheet stores the code 01234 as the number 1234, and pandas writes 94105 as 94105.0.

        A `typed` cell has no spelling of its own, so it is the one category of its value. Text stays, with a note.
        """
        by_value: dict[object, list[str]] = {}
        for category in known:
            if isinstance(category, str) and (value := _value_of(category)) is not None:
                by_value.setdefault(value, []).append(category)
        if not by_value:
            return texts
        restored = list(texts)
        for at, text in enumerate(texts):
            alike = () if text.strip() in known else by_value.get(_value_of(text), ())
            if len(alike) == 1 and fold(text) != fold(alike[0]):
                if text in typed:
                    restored[at] = self._merged.setdefault(column, {})[text] = alike[0]
                else:
                    self._suspects[column] = text, alike[0]
        return restored

    def _usual_spellings(self, rows: Counter[str], known: Collection[object]) -> dict[str, str]:
        listed: dict[str, list[str]] = {}
        for value in known:
            if isinstance(value, str):
                listed.setdefault(self._key(value), []).append(value)
        groups: dict[str, list[str]] = {}
        for text in rows:
            groups.setdefault(self._key(text), []).append(text)
        usual = {}
        for key, group in groups.items():
            choices = listed.get(key) or [min(group, key=lambda text: (-rows[text], text))]
            # Spellings that the rules tell apart stay apart.
            usual.update({text: choices[0] if len(choices) == 1 else text for text in group})
        return usual


def _value_of(text: str) -> float | str | None:
    number, truth = as_number(text), as_boolean(text)
    return number if number is not None or truth is None else str(truth)  # as text, because True == 1


def _tidied(text: str) -> str | None:
    return unicodedata.normalize("NFC", text.strip("\0").strip()) or None
