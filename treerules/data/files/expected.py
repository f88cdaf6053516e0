"""What the rules and the options say about each column of a file."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from treerules.data.files.cells import Source
from treerules.data.files.header import Columns
from treerules.data.files.options import ColumnType, ReadOptions
from treerules.data.files.values.notation import Notation
from treerules.model.errors import DataError
from treerules.model.magnitudes import divided_by_100, magnitudes
from treerules.model.rules import RuleModel
from treerules.model.schema import Input, InputType, Outcome, Schema, Value
from treerules.model.seen import Seen
from treerules.model.values import as_number

_PLAIN = Notation()
_USUAL_POINTS = 10.0  # of a percentage that the rules divide by 100
_FAR = 30  # a limit is seldom this many times a usual value, or that small a part of it


@dataclass(frozen=True)
class Expected:
    """What is known of a column before it is read.

    `form` is "number", "boolean", "date", "datetime", "time" or "text"; "label" or "category" for numbers if
    all values are, else text; or None to guess. `declared` says that a ruleset gives the type. `magnitude` is
    the largest number that it compares the column with, or records as its mean or spread.
    """

    name: str
    form: str | None = None
    known: Collection[object] = ()
    stated_markers: Sequence[str] | None = None
    declared_markers: Sequence[Value] = ()
    declared: bool = False
    stated_type: str | Sequence[object] | None = None  # as `labelled_table` takes it
    written: Notation = _PLAIN
    magnitude: float = 0
    is_target: bool = False

    @property
    def largest_fraction(self) -> float:
        """Rules that go beyond 100% are about a ratio, which can well be a few times their limits."""
        return 10 * self.magnitude if self.magnitude >= 1 else min(1, _FAR * self.magnitude) or 1

    def on_other_scale(self, sizes: NDArray[np.float64]) -> NDArray[np.bool_]:
        """For percentages: which numbers without a sign are likelier to be a hundred times off."""
        if not self.written.percent:
            return (sizes <= max(1, self.magnitude / _FAR)) & (self.magnitude > 1)
        return sizes > self.largest_fraction

    def is_far_from(self, values: NDArray[np.float64]) -> bool:
        sizes = np.abs(values[np.isfinite(values)])
        return bool(self.magnitude and sizes.any() and not 1 / _FAR < sizes.mean() / self.magnitude < _FAR)

    def dwarfs(self, sizes: NDArray[np.float64]) -> bool:
        """Whether most of these that are not 0 are far below the rules' numbers."""
        if self.is_target:  # whose magnitude is a mean or spread
            return bool(0 < _FAR * np.sqrt(np.mean(sizes**2)) < self.magnitude)
        return bool(2 * np.sum((sizes > 0) & (_FAR * sizes < self.magnitude)) > np.sum(sizes > 0))


@dataclass(frozen=True)
class Declared:
    """The inputs and labels to read a file by, where there are no rules yet."""

    schema: Schema
    used_inputs: Sequence[Input]
    labels: Sequence[Outcome]
    computes_outcome: bool = False
    seen: Seen | None = None
    seen_outcome: str = ""


Consumer = RuleModel | Declared


class Layout:
    """`expected` has an entry for each column of the file; `used` holds the positions of the inputs that rules use."""

    def __init__(self, source: Source, options: ReadOptions, models: Sequence[Consumer]) -> None:
        self.columns = Columns(source)
        self.expected = [Expected(name) for name in self.columns.names]
        self.ignored = {self.columns.require(name, "which --ignore names") for name in options.ignore}
        for name, kind in options.types.items():
            position = self.columns.require(name, "which --type names")
            self.expected[position] = _from_option(self.columns.names[position], kind)
        typed_by_option = {at for at, expected in enumerate(self.expected) if expected.form}
        self.used: list[tuple[int, Input]] = []
        self._claimed: dict[int, str] = {}
        self._outcome_magnitude = 0.0
        for model in models:
            sizes = _magnitudes(model)
            for item in model.used_inputs:
                position = self._require_input(source, item)
                self._declare(position, item, sizes.get(item.name, 0))
                self.used.append((position, item))
            if model.computes_outcome:
                self._outcome_magnitude = max(self._outcome_magnitude, sizes.get(model.seen_outcome, 0))
        for item in (item for model in models for item in model.schema.inputs):
            found = self.columns.find(item.name)
            if found is not None and not (item.open or found in typed_by_option or self.expected[found].declared):
                self._declare(found, item)
        for position, item in self.used:
            if position in typed_by_option:
                source.note(f"The rules declare the type of {item.name!r}, so --type does not apply to it.")
        self._state_markers(options.missing)

    def expect_labels(self, position: int, outcomes: Sequence[Outcome]) -> Expected:
        expected = self.expected[position]
        if outcomes:
            return replace(expected, form="text" if isinstance(outcomes[0], str) else "label", known=set(outcomes))
        return replace(expected, form="text" if expected.form == "text" else "label")

    def expect_amounts(self, position: int) -> Expected:
        """For the target of rules that compute their outcome."""
        return replace(self.expected[position], magnitude=self._outcome_magnitude, is_target=True)

    def _require_input(self, source: Source, item: Input) -> int:
        position = self.columns.require(item.name, "which the rules use")
        if position in self.ignored:
            raise source.error(f"The rules use {item.name!r}, so it cannot be ignored.", item.name)
        if (other := self._claimed.setdefault(position, item.name)) != item.name:
            raise source.error(f"The rules use both {other!r} and {item.name!r}, but there is one such column.")
        return position

    def _declare(self, position: int, item: Input, magnitude: float = 0) -> None:
        earlier, declared = self.expected[position], replace(_from_input(item), magnitude=magnitude)
        if earlier.declared:
            # Two rulesets read the same column: each applies its own markers, and can read text as any type.
            form = declared.form if declared.form == earlier.form else "text"
            one, other = earlier.written, declared.written
            if _on_two_scales(earlier, declared) or _on_two_scales(declared, earlier):
                problem = f"One ruleset reads 12% in {item.name!r} as 12, and the other as 0.12."
                raise DataError(f"{problem} Give both the same `written`, with limits to match.", item.name)
            if one.symbols and other.symbols and not set(one.symbols) & set(other.symbols):
                units = f"{one.symbols[0]!r}, and the other in {other.symbols[0]!r}"
                raise DataError(f"One ruleset has {item.name!r} in {units}.", item.name)
            written = one if other == _PLAIN else other
            known, magnitude = {*earlier.known, *declared.known}, max(earlier.magnitude, magnitude)
            declared = replace(declared, form=form, known=known, written=written, magnitude=magnitude)
        self.expected[position] = replace(declared, declared_markers=(*earlier.declared_markers, *item.missing_markers))

    def _state_markers(self, texts: Sequence[str]) -> None:
        general: list[str] = []
        own: dict[int, list[str]] = {}
        for text in texts:
            name, equals, marker = text.rpartition("=")
            if equals and name:
                own.setdefault(self.columns.require(name, "which --missing names"), []).append(marker)
            else:
                general.append(marker)
        for position, expected in enumerate(self.expected):
            if stated := general + own.get(position, []):
                self.expected[position] = replace(expected, stated_markers=[text for text in stated if text.strip()])


def _magnitudes(model: Consumer) -> dict[str, float]:
    largest: dict[str, float] = {}
    if isinstance(model, RuleModel):
        largest = magnitudes(model.used_tests, model.used_lets)
        unstated = {item.name for item in model.used_inputs if not item.written}
        for name in unstated.intersection(divided_by_100(model.used_lets, model.computed)):
            largest[name] = max(largest.get(name, 0), _USUAL_POINTS)
    for name, number in (*model.seen.mean, *model.seen.spread) if model.seen else ():
        largest[name] = max(largest.get(name, 0), abs(number))
    return largest


def _on_two_scales(one: Expected, other: Expected) -> bool:
    """Whether `one` knows the column as percentages, and `other` has numbers for it that are a hundred times off."""
    if "%" in other.written.symbols:
        return one.written.percent and not other.written.percent
    return "%" in one.written.symbols and other.magnitude > 0 and bool(one.on_other_scale(np.array(other.magnitude)))


def _from_option(name: str, kind: ColumnType) -> Expected:
    if not isinstance(kind, str):
        numeric = all(as_number(value) is not None for value in kind)
        return Expected(name, "label" if numeric else "text", set(kind), stated_type=list(kind))
    if kind in ("category", "text"):
        return Expected(name, kind, stated_type="category")
    return Expected(name, kind, stated_type=kind)


def _from_input(item: Input) -> Expected:
    form = item.type.value
    if item.type in (InputType.CATEGORY, InputType.ORDERED):
        form = "number" if item.categories and isinstance(item.categories[0], float) else "text"
    stated = list(item.categories) if item.type is InputType.ORDERED else item.type.value
    # An open category may be an ID, which only a guess leaves out of learning.
    guessed = item.open or item.type is InputType.TEXT
    return Expected(
        item.name,
        form,
        set(item.categories),
        declared=True,
        stated_type=None if guessed else stated,
        written=Notation.of(item),
    )
