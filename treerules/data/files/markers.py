"""Text that stands for a missing value: stated by the user, declared by the rules, or assumed."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treerules.data.files.expected import Expected
from treerules.data.files.numbers import Mask
from treerules.data.inference import OTHER_MARKERS, TEXT_MARKERS
from treerules.data.raw import Moments, Numbers, RawColumn
from treerules.model.phrases import listing
from treerules.model.schema import Value
from treerules.model.values import as_datetime, as_number, fold

_LONGEST_ASSUMED = max(map(len, OTHER_MARKERS))


class Markers:
    """Remembers what it assumed, so that a note can tell and learned rules can keep it."""

    def __init__(self) -> None:
        self._assumed: dict[str, dict[str, None]] = {}
        self._kept_as_text: dict[str, str] = {}

    def assume(self, column: str, markers: Sequence[str]) -> None:
        if markers:
            self._assumed.setdefault(column, {}).update(dict.fromkeys(markers))

    def all_of(self, expected: Expected) -> list[Value] | None:
        """The markers to save with an input; None if nothing was stated or found."""
        assumed = sorted(self._assumed.get(expected.name, ()))
        markers = [*expected.declared_markers, *(expected.stated_markers or ()), *assumed]
        return markers if markers or expected.stated_markers is not None else None

    def notes(self) -> list[str]:
        columns: dict[tuple[str, ...], list[str]] = {}
        for name, markers in self._assumed.items():
            columns.setdefault(tuple(sorted(markers)), []).append(name)
        return [
            *(f"Read {listing(found)} as missing in {listing(names)} (--missing)." for found, names in columns.items()),
            *(
                f"Read {text!r} in {name!r} as a category. If it means missing, add --missing {name + '=' + text!r}."
                for name, text in self._kept_as_text.items()
            ),
        ]

    def among_typed(self, text: pa.Array, expected: Expected) -> tuple[Mask, list[str]]:
        """Which trimmed texts of a column of numbers or dates are blank or a marker, and the markers assumed."""
        given = _given(expected)
        longest = max([_LONGEST_ASSUMED, *map(len, given)])
        short = pc.less_equal(pc.utf8_length(text), longest)
        if not any(character.isdigit() for marker in given for character in marker):
            short = pc.and_not(short, pc.match_substring_regex(text, r"\d"))
        words = text.filter(short).to_pylist()
        assumed = _usual_markers([word for word in words if fold(word) not in given])
        found = [word for word in words if not word or word in assumed or fold(word) in given]
        return np.asarray(pc.is_in(text, pa.array(found, text.type))), assumed

    def among_categories(self, texts: Sequence[str], counts: Sequence[int], expected: Expected) -> list[str | None]:
        """The texts, with None for each marker. A category that the rules or a stated order know is never one."""
        given = _given(expected)
        present = {text.strip() for text, count in zip(texts, counts, strict=True) if count}
        unknown = {text for text in present if len(text) <= _LONGEST_ASSUMED and fold(text) not in given}
        unknown.difference_update(expected.known)
        assumed = set() if expected.stated_markers is not None else unknown & TEXT_MARKERS
        if expected.form == "boolean":
            assumed = set(_usual_markers(unknown))
        elif expected.declared and (words := {text for text in assumed if text.isalpha()}):
            self._kept_as_text[expected.name] = min(words)  # NA can be a region that the rules have not met
            assumed -= words
        self.assume(expected.name, sorted(assumed))
        stated = set(map(fold, expected.stated_markers or ()))
        return [None if text.strip() in assumed or (stated and fold(text) in stated) else text for text in texts]

    def without_stated(self, raw: RawColumn, expected: Expected) -> RawColumn:
        """With the user's markers blanked by value, so that -999 also matches -999.0."""
        stated = expected.stated_markers
        if not stated:
            return raw
        numbers = [number for text in stated if (number := as_number(text)) is not None]
        if isinstance(raw, Numbers):
            found = np.isin(raw.values, np.array(numbers, raw.values.dtype if raw.values.dtype.kind == "f" else float))
            if raw.values.dtype.kind == "f":
                return Numbers(np.where(found, raw.values.dtype.type("nan"), raw.values))
            return Numbers(raw.values, found if raw.blank is None else found | raw.blank)
        moments = [moment for text in stated if (moment := as_datetime(text)) and not moment.tzinfo]
        if isinstance(raw, Moments):
            found = np.isin(raw.values, np.array(moments, "datetime64[us]"))
            never = np.datetime64("NaT", "us")
            return Moments(
                np.where(found, never, raw.values), None if raw.local is None else np.where(found, never, raw.local)
            )
        blank = [
            (type(value) in (int, float) and value in numbers) or as_datetime(value) in moments for value in raw.values
        ]
        return replace(raw, values=[None if gone else value for gone, value in zip(blank, raw.values, strict=True)])


def _given(expected: Expected) -> set[str]:
    markers = (*expected.declared_markers, *(expected.stated_markers or ()))
    return {fold(marker) for marker in markers if isinstance(marker, str)}


def _usual_markers(words: Iterable[str]) -> list[str]:
    """Those of the words that mean missing where they cannot be a category."""
    return [word for word in words if fold(word) in OTHER_MARKERS]
