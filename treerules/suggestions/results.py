"""Suggested edits, as callers and readers get them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, overload

from treerules.analysis.figures import amount, percent, points
from treerules.language.display import TextResult, printable
from treerules.language.rewriting import TextEdit
from treerules.model.phrases import plural
from treerules.ruleset import RuleSet


@dataclass(frozen=True)
class Suggestion(TextResult):
    """One edit. `gain` and its `interval` are held out: the rise in `measure`, or the fall of a cost or flag rate.

    `mended` and `spoiled` are the rows of all the data that it makes better and worse. `text` is the whole file after
    `edit`, and `ruleset` what that gives. `rule` names the rule that is changed, if one is.
    """

    kind: str
    description: str
    rule: str | None
    gain: float
    interval: tuple[float, float]
    measure: str
    mended: int
    spoiled: int
    cautions: tuple[str, ...]
    edit: TextEdit = field(repr=False)
    text: str = field(repr=False)
    ruleset: RuleSet = field(repr=False)

    @property
    def effect(self) -> str:
        """The rows and the gain, in words."""
        rows = f"Mends {plural(self.mended, 'row')} and spoils {self.spoiled:,}."
        verb = "falls" if self.measure in ("cost", "flag rate") else "rises"
        if self.measure == "cost":
            gain, low, high = (f"{own:.3g}" for own in (self.gain, *self.interval))
            return f"{rows} The cost per row {verb} by {gain} ({low} to {high})."
        gain, low, high = (points(own).lstrip("+") for own in (self.gain, *self.interval))
        return f"{rows} {self.measure.capitalize()} {verb} by {gain} points ({low} to {high})."

    def to_dict(self) -> dict[str, Any]:
        start, end, replacement, span = self.edit
        names = ("kind", "description", "rule", "gain", "measure", "mended", "spoiled")
        return {
            **{name: getattr(self, name) for name in names},
            "interval": list(self.interval),
            "cautions": list(self.cautions),
            "edit": {"start": start, "end": end, **span._asdict(), "replacement": replacement},
        }

    def __str__(self) -> str:
        lines = (self.description, self.effect, *(f"Caution: {text}" for text in self.cautions))
        return "\n".join(map(printable, lines))


@dataclass(frozen=True)
class Suggestions(TextResult, Sequence[Suggestion]):
    """The best first. `current` is the rules' own figure in `measure`, and `method` says which rows were held out."""

    items: tuple[Suggestion, ...]
    measure: str
    current: float
    rows: int
    method: str
    notes: tuple[str, ...] = ()

    @overload
    def __getitem__(self, index: int) -> Suggestion: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Suggestion]: ...
    def __getitem__(self, index: int | slice) -> Suggestion | Sequence[Suggestion]:
        return self.items[index]

    def __len__(self) -> int:
        return len(self.items)

    def noting_lines_of(self, text: str) -> "Suggestions":
        """For a text that the reader may not have open, whose lines differ from those of their file."""
        cited = any(" on line " in str(own) for own in self.items)
        return replace(self, notes=(*self.notes, f"Line numbers are those of {text}.")) if cited else self

    def to_dict(self) -> dict[str, Any]:
        return {
            **{name: getattr(self, name) for name in ("measure", "current", "rows", "method")},
            "suggestions": [{"number": number, **own.to_dict()} for number, own in enumerate(self.items, 1)],
            "notes": list(self.notes),
        }

    def __str__(self) -> str:
        name, figure = self.measure.capitalize(), percent(self.current)
        if self.measure == "cost":
            name, figure = "The cost per row", amount(self.current)
        parts = [f"{name} is now {figure}, on {plural(self.rows, 'row')}."]
        parts += [f"{number}. " + str(own).replace("\n", "\n   ") for number, own in enumerate(self.items, 1)]
        if self.items:
            parts.append(f"Each gain is that of one edit alone, by {printable(self.method)}.")
        else:
            parts.append(f"No edit gains more than luck could explain, by {printable(self.method)}.")
        return "\n\n".join([*parts, *map(printable, self.notes)])
