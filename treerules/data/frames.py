"""The inputs that a ruleset uses, read from a table in memory."""

import contextlib
import inspect
import os
import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any

from treerules.data.adapters import MemoryTable, open_table
from treerules.data.columns import Column
from treerules.data.convert import MOST_UNKNOWN, text_column, typed_column
from treerules.data.inference import TEXT_MARKERS
from treerules.data.nested import find_roots, follow_path
from treerules.data.raw import RawColumn, from_objects
from treerules.model.errors import DataError, UnknownValueWarning
from treerules.model.fields import find_fields
from treerules.model.phrases import listing, plural
from treerules.model.rules import RuleModel
from treerules.model.schema import Input, InputType, Schema, Value
from treerules.model.values import shown

UnknownValues = dict[str, Counter[Value]]
# Entry points are wrapped by a context manager, which puts a frame of contextlib among ours.
_OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep, contextlib.__file__


def row_count(X: Any) -> int:
    return open_table(X).n_rows


def read_columns(X: Any, model: RuleModel, unknown: UnknownValues | None = None) -> dict[str, Column]:
    """The typed column of each input that the rules use."""
    return read_inputs(X, model.used_inputs, model.schema, unknown)


def read_inputs(
    X: Any, inputs: Sequence[Input], schema: Schema, unknown: UnknownValues | None = None, in_place: bool = False
) -> dict[str, Column]:
    """The typed column of each of `inputs`. `schema` gives the order of an array's columns.

    Unknown categories draw one warning. A caller that reads a table in pieces passes `unknown` to have them
    counted there instead, and calls `warn_of_unknown` at the end. `Column` says what `in_place` allows.
    """
    source = open_table(X)
    if not source.n_rows and not source.names:  # an empty list of records
        return {item.name: typed_column(from_objects([]), item) for item in inputs}
    found: UnknownValues = {} if unknown is None else unknown
    for item in inputs:
        if item.categories and item.name not in found:
            found[item.name] = Counter()
    places, long = list(zip(inputs, _positions(source, inputs, schema), strict=True)), source.is_long
    # Threads would only slow down a column that needs neither converting nor checking.
    quick = [(item, at) for item, at in places if not (long and (item.valid or item.required or item.missing_markers))]
    at_hand = source.at_hand([at for item, at in quick if source.names[at] == item.name], in_place)

    def read(place: tuple[Input, int]) -> Column:
        table, (item, position) = source, place
        if source.named and source.names[position] != item.name:
            table, position = follow_path(source, position, item.name)
        elif isinstance(ready := at_hand.get(position), RawColumn):
            return typed_column(ready, item, found.get(item.name))
        elif ready is not None and item.type is InputType.NUMBER:
            return Column(item, ready)
        if item.type is InputType.TEXT and (texts := _strings(table.arrow(position))) is not None:
            return text_column(texts, item)
        return typed_column(table.column(position), item, found.get(item.name))

    slow = iter(source.map_columns(read, [place for place in places if place[1] not in at_hand]))
    columns = {item.name: read((item, at)) if at in at_hand else next(slow) for item, at in places}
    if unknown is None:
        warn_of_unknown(found)
    return columns


def find_columns(names: Sequence[str], model: RuleModel) -> list[int]:
    """The positions of the columns that hold the used inputs. A column of records may hold several."""
    return list(dict.fromkeys(find_roots([item.name for item in model.used_inputs], names)))


def _strings(array: Any) -> Any:
    if array is None or "string" not in str(array.type).partition("<")[0]:
        return None
    array = array.cast("large_string") if str(array.type) == "string_view" else array
    if hasattr(array, "chunks"):
        return array.chunk(0) if array.num_chunks == 1 else array.cast("large_string").combine_chunks()
    return array


def add_unknown(total: UnknownValues, part: UnknownValues) -> None:
    for name, counts in part.items():
        total.setdefault(name, Counter()).update(counts)


def warn_of_unknown(unknown: UnknownValues) -> None:
    def counted(entry: tuple[Value, int]) -> str:
        return f"{shown(entry[0])} ({plural(entry[1], 'row')})"

    def listed(own: Counter[Value]) -> str:
        return listing(own.most_common(), show=counted) + " at least" * (len(own) >= MOST_UNKNOWN)

    parts = [f"{name!r} has {listed(own)}" for name, own in unknown.items() if own]
    if parts:
        message = f"The table holds values that the rules do not know: {'; '.join(parts)}."
        if markers := sorted(text for text in TEXT_MARKERS if any(text in own for own in unknown.values())):
            message += f' If {markers[0]!r} means missing, add `missing {{"{markers[0]}"}}` to the `input` line.'
        warnings.warn(message, UnknownValueWarning, stacklevel=callers_level())


def callers_level() -> int:
    """The `stacklevel` of the nearest code outside this package."""
    level, frame = 0, inspect.currentframe()
    while frame and frame.f_back and frame.f_code.co_filename.startswith(_OURS):
        level, frame = level + 1, frame.f_back
    return level


def _positions(source: MemoryTable, inputs: Sequence[Input], schema: Schema) -> list[int]:
    wanted = [item.name for item in inputs]
    if source.named or (not schema.declared and not inputs):
        return find_roots(wanted, source.names)
    if not schema.declared:
        raise DataError("An array has no column names, so the rules need `input` lines that give its columns' order.")
    declared = [item.name for item in schema.inputs]
    if len(declared) != len(source.names):
        raise DataError(
            f"The array has {len(source.names)} columns, but the rules declare {len(declared)} inputs. "
            "An array is matched by position; use a data frame to match by name."
        )
    return find_fields(wanted, declared)
