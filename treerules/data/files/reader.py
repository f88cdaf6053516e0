"""The one reader behind every command."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from treerules.data.adapters import MemoryTable, open_column
from treerules.data.columns import Column, LabelledTable
from treerules.data.convert import CellError, typed_column
from treerules.data.files.cells import Cells, Source, join_cells
from treerules.data.files.expected import Consumer, Expected, Layout
from treerules.data.files.header import is_amount
from treerules.data.files.margins import records
from treerules.data.files.opening import open_source
from treerules.data.files.options import ReadOptions
from treerules.data.files.values.decoding import Decoder
from treerules.data.frames import UnknownValues
from treerules.data.inference import OTHER_MARKERS, TEXT_MARKERS
from treerules.data.labels import MAX_CLASSES, refuse_too_many_classes
from treerules.data.raw import Coded, Numbers, RawColumn
from treerules.data.spellings import usual_spellings
from treerules.data.training import labelled_table
from treerules.data.weights import read_weights
from treerules.model.errors import DataError
from treerules.model.phrases import listing, plural
from treerules.model.rules import RuleModel
from treerules.model.schema import Input, InputType, Value
from treerules.model.values import fold, plain

# Markers that can as well be the name of a class.
_POSSIBLE_CLASSES = frozenset({"NA", "N/A", "n/a", "NULL", "null"})


class TableReader:
    """An open file, and how its columns are to be read. `held` are its batches, if they have been read already."""

    def __init__(
        self, source: Source, options: ReadOptions, models: Sequence[Consumer], held: Sequence[Cells] = ()
    ) -> None:
        self.source, self.options, self._held = source, options, held
        self.layout = Layout(source, options, models)
        self.decoder = Decoder(source, options)

    @classmethod
    def open(cls, path: Path, options: ReadOptions, models: Sequence[Consumer], extra: Sequence[str] = ()) -> Self:
        """`extra` names the columns that are expected besides the inputs of the rules."""
        wanted = {*(item.name for model in models for item in model.used_inputs), *extra}
        return cls(open_source(Path(path), options, wanted), options, models)

    def batches(self) -> Iterator[Cells]:
        stated = self.options.header_row is not None
        return records(self.source, lambda: iter(self._held or self.source.batches()), self.layout.expected, stated)

    def read(self, cells: Cells, position: int, expected: Expected | None = None) -> RawColumn:
        expected = expected or self.layout.expected[position]
        with self.decoder.locating(cells):
            raw = self.decoder.read(cells, position, expected)
        if self.source.guessed_encoding and isinstance(raw, Coded) and expected.form == "text":
            self.source.refuse_guesses(_perhaps_misread(raw.values, expected))
        return raw

    def typed_batches(self, unknown: UnknownValues) -> Iterator[tuple[Cells, dict[str, Column]]]:
        """Batch by batch: the cells, and the inputs that the rules use. Unknown categories are counted."""
        for cells in self.batches():
            with self.decoder.locating(cells):
                columns = {
                    item.name: typed_column(self.read(cells, at), item, unknown.setdefault(item.name, Counter()))
                    for at, item in self.layout.used
                }
            yield cells, columns


class FileTable:
    """A whole file in memory, without the rows whose target is blank. `cells` are those rows as the file has them."""

    def __init__(self, file: TableReader, models: Sequence[Consumer], target: int | None, weight: int | None) -> None:
        self.file = file
        layout = file.layout
        self.cells = join_cells(list(file.batches()))
        self.target = None if target is None else layout.columns.names[target]
        self._labels = None if target is None else self._read_target(target, models)
        self.weights = None if weight is None else self._read_weights(weight)
        used = {position for position, _ in layout.used}
        nested = {layout.columns.find(name) for name in file.source.nested}
        apart = ({target, weight} | layout.ignored | layout.columns.unnamed | nested) - used
        self._inputs = [position for position in range(len(layout.expected)) if position not in apart]
        self._raw = {position: file.read(self.cells, position) for position in (used if models else self._inputs)}
        with file.decoder.locating(self.cells):
            for position, item in layout.used:
                typed_column(self._raw[position], item)  # a bad value is refused here, where its row is known
        self.notes = tuple(file.decoder.notes())

    def __len__(self) -> int:
        return len(self.cells)

    @cached_property
    def X(self) -> Any:
        """The inputs as a pandas frame. A column that the rules do not use stays text if its type is in doubt."""
        from treerules.data.files.pandas_columns import as_frame

        columns = {}
        for position in self._inputs:
            expected = self.file.layout.expected[position]
            try:
                raw = self._column(position)
            except DataError:
                raw = open_column(self.cells.columns[position], expected.name)
            columns[expected.name] = raw
        return as_frame(columns, len(self))

    @cached_property
    def y(self) -> Any:
        """The labels as a pandas series, or None."""
        from treerules.data.files.pandas_columns import as_series

        return None if self._labels is None else as_series(self._labels, self.target)

    def column(self, name: str, purpose: str = "which an option names") -> RawColumn:
        """Any column of the file, ignored or not, as it is read for learning."""
        return self._column(self.file.layout.columns.require(name, purpose))

    def for_learning(self, numeric: bool | None = False) -> LabelledTable:
        """The table typed for the learners. Its notes are those that `notes` does not hold.

        If `numeric` is None, the type stated for the target, or else its values, say whether it is a quantity.
        """
        layout, decoder = self.file.layout, self.file.decoder
        if self.target is not None and (
            stated := layout.expected[layout.columns.require(self.target, "the target")].stated_type
        ):
            numeric = stated == "number" if numeric is None else numeric
        if not len(self):
            raise self.file.source.error("The table is empty: it has no rows to learn from.")
        if not self._inputs:
            raise self.file.source.error(f"There is no column to learn from besides the target {self.target!r}.")
        expected = [layout.expected[position] for position in self._inputs]
        columns = [self._in_known_spellings(self._column(at), layout.expected[at]) for at in self._inputs]
        with decoder.locating(self.cells, "See --missing, --type and --ignore."):
            table = labelled_table(
                MemoryTable([column.name for column in expected], len(self), columns.__getitem__),
                np.array(y.values, object)[y.codes] if isinstance(y := self._labels, Coded) else y,
                sample_weight=self.weights,
                types={column.name: column.stated_type for column in expected if column.stated_type},
                missing={c.name: found for c in expected if (found := self._markers(c)) is not None},
                target_name=self.target,
                keep_case=self.file.options.keep_case,
                numeric=numeric,
            )
        inputs = [column.input for column in table.columns]
        self.file.source.refuse_guesses(
            [self.target, *table.classes, *(text for item in inputs for text in (item.name, *item.categories))]
        )
        for own, raw in zip(expected, columns, strict=True):
            # Amounts whose currency sign was misread would be left out as IDs.
            if self.file.source.guessed_encoding and own.name in table.identifiers and isinstance(raw, Coded):
                self.file.source.refuse_guesses(v for v in raw.values if is_amount(re.sub(r"[^ -~]", "", str(v))))
        written = [str(decoder.notations.get(own.name, "")) or str(own.written) or None for own in expected]
        typed = (
            replace(c, input=replace(c.input, written=text)) for c, text in zip(table.columns, written, strict=True)
        )
        notes = [note for note in decoder.notes() if note not in self.notes]
        unnamed = sorted(layout.columns.unnamed - layout.ignored - set(self._inputs))
        if filled := [at + 1 for at in unnamed if any(map(plain, self.cells.columns[at].unique().to_pylist()))]:
            notes.append(f"Left out what has no header: column {listing(filled)}.")
        names = layout.columns.names
        if lists := [
            n for n in names if n in self.file.source.nested and not any(p.startswith(n + ".") for p in names)
        ]:
            notes.append(f"Left out the lists in {listing(lists)}.")
        return replace(table, columns=tuple(typed), notes=(*notes, *table.notes))

    def _markers(self, expected: Expected) -> list[Value] | None:
        """Those to save with an input. None leaves them to inference."""
        assumed = sorted(self.file.decoder.markers.get(expected.name, ()))
        markers = [*expected.declared_markers, *(expected.stated_markers or ()), *assumed]
        return markers if markers or expected.stated_markers is not None or expected.declared else None

    def _in_known_spellings(self, raw: RawColumn, expected: Expected) -> RawColumn:
        if not (expected.known and isinstance(raw, Coded)):
            return raw
        return replace(raw, values=self._respelt(raw, expected))

    def _respelt(self, raw: Coded, expected: Expected) -> list[Any]:
        counts = [pair for pair in zip(raw.values, raw.counts().tolist(), strict=True) if isinstance(pair[0], str)]
        usual, notes = usual_spellings(expected.name, counts, expected.known, self.file.options.keep_case)
        for note in notes:
            self.file.source.note(note)
        return [usual.get(value, value) if isinstance(value, str) else value for value in raw.values]

    def _column(self, position: int) -> RawColumn:
        if position not in self._raw:
            self._raw[position] = self.file.read(self.cells, position)
        return self._raw[position]

    def _read_target(self, position: int, models: Sequence[Consumer]) -> RawColumn:
        """Leaves out the rows where it is blank."""
        target: RawColumn
        if any(model.computes_outcome for model in models):
            target = Numbers(self._read_numbers(position, expected := self.file.layout.expect_amounts(position)))
            if expected.is_far_from(target.values):
                self.file.source.note(
                    f"The values of {self.target!r} are far from the outcomes that the rules gave when they were "
                    "measured. If they are in another unit, such as 12 for 0.12, the errors mean nothing."
                )
            filled = ~np.isnan(target.values)
        else:
            target = self._read_labels(position, models)
            filled = np.array([value is not None for value in (*target.values, None)])[target.codes]
        if filled.all():
            return target
        if not filled.any():
            raise self.file.source.error(f"The target {self.target!r} is blank in every row.", self.target)
        count = len(filled) - int(filled.sum())
        self.file.source.note(f"Left out {plural(count, 'row')} with a blank target ({self.target!r}).")
        self.cells = self.cells.take(rows := np.flatnonzero(filled))
        return target.take(rows)

    def _read_labels(self, position: int, models: Sequence[Consumer]) -> Coded:
        expected = self.file.layout.expect_labels(position, [label for model in models for label in model.labels])
        raw = self.file.read(self.cells, position, replace(expected, declared=False)).coded()
        if expected.stated_type == "category" and any(isinstance(v, float) and v % 1 > 0 for v in raw.values):
            expected = replace(expected, form="text")  # tiers such as 5% and 10%; a class is never a fraction
            raw = self.file.read(self.cells, position, expected).coded()
        if len(present := np.flatnonzero(raw.counts())) > 2 * MAX_CLASSES:  # spares reading a million of them
            some = [raw.values[at] for at in present[: 2 * MAX_CLASSES]]
            refuse_too_many_classes([value for value in some if not isinstance(value, int | float)])
        with self.file.decoder.locating(self.cells):
            raw = replace(raw, values=[_as_label(plain(value)) for value in _without_blank_labels(raw, expected)])
        return Coded(raw.codes, self._respelt(raw, expected))

    def _read_numbers(self, position: int, expected: Expected, hint: str = "") -> NDArray[np.float64]:
        with self.file.decoder.locating(self.cells, hint):
            raw = self.file.decoder.read(self.cells, position, replace(expected, form="number"))
            return typed_column(raw, Input(expected.name, InputType.NUMBER)).values

    def _read_weights(self, position: int) -> NDArray[np.float64] | None:
        expected = self.file.layout.expected[position]
        hint = f"Weights come from the column {expected.name!r}."
        with self.file.decoder.locating(self.cells, hint):
            return read_weights(self._read_numbers(position, expected, hint), len(self))


def read_table(
    path: Path | TableReader,
    options: ReadOptions | None = None,
    model: RuleModel | Sequence[Consumer] | None = None,
    *,
    target: str | None = None,
    weight: str | None = None,
    labels: Literal["required", "optional", "none"] = "required",
) -> FileTable:
    """Read a whole file. The types of the model's inputs drive the reading; other columns are guessed.

    `target` defaults to the model's own. With `labels="optional"`, the file need not have that column.
    A file that is open already must have been opened for the same model.
    """
    models = [] if model is None else [model] if isinstance(model, RuleModel) else list(model)
    needed = labels == "required" or (labels == "optional" and target is not None)
    if target is None:
        target = next((each.schema.target.name for each in reversed(models) if each.schema.target), None)
    if labels == "none":
        target = None
    elif target is None and needed:
        raise DataError("Name the column of true outcomes with --target: the rules have no `target` line.")
    extra = [name for name in (target, weight) if name is not None]
    file = path if isinstance(path, TableReader) else TableReader.open(path, options or ReadOptions(), models, extra)
    columns = file.layout.columns
    target_at = None if target is None else columns.require(target, "the target") if needed else columns.find(target)
    weight_at = None if weight is None else columns.require(weight, "which --weight names")
    if weight_at is not None and weight_at == target_at:
        raise DataError(f"The column {weight!r} cannot be both the target and the weight.")
    return FileTable(file, models, target_at, weight_at)


def _perhaps_misread(values: Sequence[Any], expected: Expected) -> list[str]:
    """The texts that the rules might know in another code page's spelling. One that they do know confirms the page."""
    spelt = [str(value) for value in (*expected.known, *expected.declared_markers)]
    known = set(map(fold, spelt))
    unknown = [text for text in values if isinstance(text, str) and not text.isascii() and fold(text) not in known]
    if expected.declared and not expected.known:
        return unknown
    # All code pages agree on a text up to its first byte outside ASCII.
    accented = {fold(text) for text in spelt if not text.isascii()}
    starts = {text[:end].rstrip() for text in accented for end in range(len(text))}
    return [text for text in unknown if fold(re.split(r"[^\0-\x7f]", text, maxsplit=1)[0]) in starts]


def _without_blank_labels(raw: Coded, expected: Expected) -> list[Any]:
    """The values with None for each marker, and with booleans if there are no others."""
    texts = {value for value, count in zip(raw.values, raw.counts(), strict=True) if count and isinstance(value, str)}
    words = {fold(text) for text in texts} - OTHER_MARKERS - {""}
    if words and words <= {"true", "false"} and expected.form == "label":
        return [{"true": True, "false": False}.get(fold(str(value))) for value in raw.values]
    known = {fold(str(label)) for label in expected.known}
    markers = {text for text in texts & TEXT_MARKERS if fold(text) not in known and expected.stated_markers is None}
    if not known and (doubtful := markers & _POSSIBLE_CLASSES):
        word, name = min(doubtful), expected.name
        advice = f"Leave its rows out with --missing {name + '=' + word!r}, or keep them with --missing {name + '='!r}."
        row = raw.first_row([raw.values.index(word)]) or 0
        raise CellError(f"The target {word!r} can be a class, or mean that there is none. {advice}", name, row)
    return [None if isinstance(value, str) and value in markers else value for value in raw.values]


def _as_label(value: Any) -> Any:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value.isoformat().removesuffix("T00:00:00") if hasattr(value, "isoformat") else value
