"""A caller's table and labels, made ready to learn from."""

import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.data.adapters import MemoryTable, open_table
from treerules.data.columns import MISSING_CODE, Column, LabelledTable
from treerules.data.convert import CellError, missing_mask, typed_column
from treerules.data.frames import callers_level
from treerules.data.inference import infer_input, left_out
from treerules.data.labels import is_quantity, learn_labels, learn_numbers, open_labels, refuse_misaligned
from treerules.data.nested import follow_path
from treerules.data.raw import Coded, Numbers, RawColumn
from treerules.data.suspects import is_code, is_numbering, suspect_notes, target_notes
from treerules.data.weights import read_weights
from treerules.model.errors import DataError, TreeRulesError, TreeRulesWarning, did_you_mean
from treerules.model.phrases import listing
from treerules.model.schema import Target
from treerules.model.values import plain


def labelled_table(
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    types: Mapping[Any, Any] | None = None,
    missing: Sequence[Any] | Mapping[Any, Sequence[Any]] | None = None,
    target_name: str | None = None,
    keep_case: bool = False,
    numeric: bool | None = False,
) -> LabelledTable:
    """Infer the inputs and the classes, and read the table through them.

    `types` maps a column to "number", "category", "case-sensitive", "boolean", "date", "datetime", "time" or a
    list of its values in order.
    `missing` lists the markers of a missing value, for all columns or per column, in place of the usual guesses.
    Rows of weight 0 are dropped before anything is inferred. With `numeric`, the target is a quantity;
    None leaves that to its values.
    """
    source = open_table(X)
    _check_shape(source)
    raws, notes = _by_path(source)
    stated_types = _by_column(types, list(raws), "types")
    markers = markers_by_column(missing, list(raws))
    raw_labels = open_labels(y, source.n_rows)
    refuse_misaligned(X, y, sample_weight=sample_weight)
    weights = read_weights(sample_weight, source.n_rows)
    kept: NDArray[np.intp] | None = None
    if weights is not None and not weights.all():
        kept = np.flatnonzero(weights)
        weights = weights[kept]
    if weights is not None and (weights == 1).all():
        weights = None

    def weighted(raw: RawColumn) -> RawColumn:
        return raw if kept is None else raw.take(kept)

    columns: list[Column] = []
    identifiers = {}
    try:
        raw_labels = weighted(raw_labels)
        numeric = is_quantity(raw_labels) if numeric is None else numeric
        numbers, (labels, classes) = learn_numbers(raw_labels) if numeric else (None, learn_labels(raw_labels))
        for name, raw in raws.items():
            raw = weighted(raw)
            inferred = infer_input(name, raw, stated_types.get(name), markers.get(name), keep_case)
            column = typed_column(raw, inferred.input)
            if name not in stated_types and is_numbering(column):
                inferred = left_out(name, "its numbers are IDs. If they are amounts, give it the type number")
                column = Column(inferred.input, np.where(missing_mask(column), MISSING_CODE, 0))
            elif name not in stated_types and is_code(column):
                inferred = infer_input(name, raw, "category", markers.get(name), keep_case)
                column = typed_column(raw, inferred.input)
            if column.values.itemsize < 4 or not inferred.learnable or column.input.categories:
                column = Column(column.input, column.values.astype(np.int32, copy=False), None, inferred.learnable)
            elif isinstance(raw, Numbers) and raw.values.dtype in (np.float16, np.float32):
                column = replace(column, narrow=raw.values.dtype.type)
            columns.append(column)
            if not inferred.learnable and (column.values != MISSING_CODE).any():
                identifiers[name] = np.where(column.values == MISSING_CODE, MISSING_CODE, raw.coded().codes)
            notes.extend(inferred.notes)
    except CellError as error:
        raise CellError(error.reason, error.field, error.row if kept is None else int(kept[error.row])) from None
    notes += target_notes(classes, len(labels)) + suspect_notes(columns, labels)
    target = Target(_target_name(target_name, y, source.names), classes)
    return LabelledTable(
        tuple(columns), target, labels, weights, tuple(notes), identifiers=identifiers, numbers=numbers
    )


def warn_of_notes(notes: Iterable[str]) -> None:
    for note in notes:
        warnings.warn(note, TreeRulesWarning, stacklevel=callers_level())


def _check_shape(source: MemoryTable) -> None:
    if not source.n_rows:
        raise DataError("The table is empty: it has no rows to learn from.")
    if not source.names:
        shape = (source.n_rows, 0)
        raise DataError(f"The table has no inputs: 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    if len(set(source.names)) < len(source.names):
        name, count = Counter(source.names).most_common(1)[0]
        raise DataError(f"{count} columns are named {name!r}. Give each column its own name.", name)


def _by_path(source: MemoryTable) -> tuple[dict[str, RawColumn], list[str]]:
    """The columns, with the fields of each column of records in its place; and notes."""
    raws: dict[str, RawColumn] = {}
    lists = []
    for position, raw in enumerate(source.columns_at(range(len(source.names)))):
        name = source.names[position]
        values = raw.values if isinstance(raw, Coded) and source.named else ()
        if not isinstance(next((value for value in values if plain(value) is not None), None), Mapping):
            raws[name] = raw
            continue
        for path, is_list in _paths(name, values).items():
            if is_list:
                lists.append(path)
            elif path not in source.names:
                table, at = follow_path(source, position, path)
                raws[path] = table.column(at)
    return raws, [f"Left out the lists in {listing(lists)}."] if lists else []


def _paths(name: str, values: Sequence[Any]) -> dict[str, bool]:
    """The path of each innermost field, and whether it holds lists."""
    records = [value for value in values if isinstance(value, Mapping)]
    if not records:
        return {name: any(isinstance(value, list | tuple | np.ndarray) for value in values)}
    paths: dict[str, bool] = {}
    for key in dict.fromkeys(key for record in records for key in record):
        paths |= _paths(f"{name}.{key}", [record.get(key) for record in records])
    return paths


def _by_column(setting: Mapping[Any, Any] | None, names: list[str], option: str) -> dict[str, Any]:
    if setting is None:
        return {}
    if not isinstance(setting, Mapping):
        raise TreeRulesError(f"{option} must be a dict with column names as keys, not {setting!r}.")
    for name in sorted(set(map(str, setting)) - set(names)):
        raise TreeRulesError(f"{option} names {name!r}, which is not a column. {did_you_mean(name, names)}".strip())
    return {str(name): value for name, value in setting.items()}


def markers_by_column(missing: Any, names: list[str]) -> dict[str, list[Any]]:
    if missing is None:
        return {}
    stated = _by_column(missing, names, "missing") if isinstance(missing, Mapping) else dict.fromkeys(names, missing)
    return {
        name: list(markers) if isinstance(markers, Iterable) and not isinstance(markers, str) else [markers]
        for name, markers in stated.items()
    }


def _target_name(stated: str | None, y: Any, inputs: list[str]) -> str:
    own = getattr(y, "name", None)
    name = stated or (own if isinstance(own, str) and own else "target")
    while name in inputs:
        name += "_"
    return name
