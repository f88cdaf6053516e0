"""Completing the inputs that a sample suggests with what only the other rows of its frame show."""

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from treerules.data.columns import LabelledTable
from treerules.data.frames import UnknownValues, read_inputs
from treerules.data.inference import MAX_CATEGORIES, NO_VALUES, Inferred, infer_input, left_out
from treerules.data.lazy.labelled import LabelledFrame, Piece
from treerules.data.raw import RawColumn, from_objects
from treerules.data.training import labelled_table, markers_by_column, warn_of_notes
from treerules.learn.trees.cluster.piece_reader import Reader, add_up
from treerules.model.errors import DataError
from treerules.model.schema import Input, InputType, Schema, Value
from treerules.model.values import plain

_ENOUGH_COPIES = 10  # beyond the number of distinct values, for a column not to look like IDs


def typed_sample(frame: LabelledFrame, sample: Piece, n_rows: int, types: Any, missing: Any) -> LabelledTable:
    """The table that stands for the frame's `n_rows` while a tree grows on them."""
    table = labelled_table(
        sample.X, sample.y, sample_weight=sample.weights, types=types, missing=missing, target_name=frame.target_name
    )
    if len(table) < n_rows:
        table = _with_types_of_all_rows(table, sample, frame, types, missing)
        table = _with_all_categories(table, sample, frame, missing)
    warn_of_notes(table.notes)
    return replace(table, weight_column=frame.weight_name)


def _with_types_of_all_rows(
    table: LabelledTable, sample: Piece, frame: LabelledFrame, types: Mapping[Any, Any] | None, missing: Any
) -> LabelledTable:
    """A column that is blank in the `sample` may have values elsewhere, and one of dates may have times of day."""
    columns, stated = dict(table.columns_by_name), {str(name): kind for name, kind in (types or {}).items()}
    markers, own = markers_by_column(missing, list(columns)), [name for name in frame.input_names if name in columns]
    blank = [name for name in own if left_out(name, NO_VALUES).notes[0] in table.notes]
    days = [name for name in own if columns[name].input.type is InputType.DATE and name not in stated]
    if not blank and not days:
        return table
    positions = map(frame.input_names.index, blank + days)
    counted, timed = frame.sum_pieces(positions, partial(_values_and_times, blank, days, markers), add_up)
    found: list[Inferred] = []
    for name, counts in zip(blank, counted, strict=True):
        values = [value for value, count in counts.items() for _ in range(min(count, len(counts) + _ENOUGH_COPIES))]
        if values:
            inferred = infer_input(name, from_objects(values), stated.get(name), markers.get(name))
            miscounts = inferred.learnable and len(values) < counts.total()  # its notes count rows
            found.append(inferred._replace(notes=()) if miscounts else inferred)
    for name, has_times in zip(days, timed, strict=True):
        if has_times:
            found.append(infer_input(name, _raw(sample, name), "datetime", markers.get(name)))
    notes = table.notes
    for item, learnable, new_notes in found:
        if learnable:
            columns[item.name] = read_inputs(sample.X, [item], Schema((item,)), {})[item.name]
        notes = (*(note for note in notes if not note.startswith(f"Column {item.name!r}")), *new_notes)
    return replace(table, columns=tuple(columns.values()), notes=notes)


def _values_and_times(
    blank: list[str], days: list[str], markers: Mapping[str, Any], piece: Piece
) -> tuple[tuple[Counter[Any], ...], tuple[int, ...]]:
    kinds = (infer_input(name, _raw(piece, name), None, markers.get(name)).input.type for name in days)
    return tuple(_values(_raw(piece, name)) for name in blank), tuple(int(own is InputType.DATETIME) for own in kinds)


def _values(raw: RawColumn) -> Counter[Any]:
    coded, counts = raw.coded(), Counter[Any]()
    for value, count in zip(map(plain, coded.values), coded.counts().tolist(), strict=True):
        if count and isinstance(value, Hashable) and value is not None:
            counts[value] += count
    return counts


def _raw(piece: Piece, name: str) -> RawColumn:
    return piece.X.column(piece.X.names.index(name))


def _with_all_categories(table: LabelledTable, sample: Piece, frame: LabelledFrame, missing: Any) -> LabelledTable:
    """`table` is the typed `sample`. Its inputs gain the categories that only other rows of the frame have."""
    nominal = tuple(own.input for own in table.columns if own.learnable and own.input.type is InputType.CATEGORY)
    if not nominal:
        return table
    reader, columns = Reader(nominal, table.target), table.columns_by_name
    for item, rare in zip(nominal, reader.sum(frame, partial(_unknown_values, reader)), strict=True):
        if rare:
            wider = _widened(item, rare, guess_markers=missing is None)
            columns[item.name] = read_inputs(sample.X, [wider], Schema((wider,)), {})[item.name]
    return replace(table, columns=tuple(columns.values()))


def _unknown_values(reader: Reader, piece: Piece) -> tuple[Counter[Value], ...]:
    unknown: UnknownValues = {}
    reader.table(piece, unknown)
    for item in reader.inputs:
        _refuse_too_many(item, unknown[item.name])
    return tuple(unknown[item.name] for item in reader.inputs)


def _refuse_too_many(item: Input, rare: Counter[Value]) -> None:
    if len(item.categories) + len(rare) > MAX_CATEGORIES:
        raise DataError(f"Column {item.name!r} has more than {MAX_CATEGORIES:,} categories. Leave it out.", item.name)


def _widened(item: Input, rare: Counter[Value], guess_markers: bool) -> Input:
    _refuse_too_many(item, rare)
    values = from_objects([*item.categories, *item.missing_markers, *sorted(rare)])
    return infer_input(item.name, values, "category", None if guess_markers else item.missing_markers).input
