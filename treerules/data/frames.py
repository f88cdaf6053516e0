"""The inputs that a ruleset uses, read from a table in memory."""

import os
import sys
import warnings
from collections import Counter
from collections.abc import Sequence
from typing import Any

from treerules.data.adapters import MemoryTable, open_table
from treerules.data.columns import Column
from treerules.data.convert import typed_column
from treerules.data.raw import from_objects
from treerules.model.errors import DataError, UnknownValueWarning
from treerules.model.fields import find_fields
from treerules.model.phrases import listing, plural
from treerules.model.rules import RuleModel
from treerules.model.schema import Input, Schema, Value
from treerules.model.values import shown

UnknownValues = dict[str, Counter[Value]]
_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


def row_count(X: Any) -> int:
    return open_table(X).n_rows


def read_columns(X: Any, model: RuleModel, unknown: UnknownValues | None = None) -> dict[str, Column]:
    """The typed column of each input that the rules use."""
    return read_inputs(X, model.used_inputs, model.schema, unknown)


def read_inputs(
    X: Any, inputs: Sequence[Input], schema: Schema, unknown: UnknownValues | None = None
) -> dict[str, Column]:
    """The typed column of each of `inputs`. `schema` gives the order of an array's columns.

    Unknown categories draw one warning. A caller that reads a table in pieces passes `unknown` to have them
    counted there instead, and calls `warn_of_unknown` at the end.
    """
    source = open_table(X)
    if not source.n_rows and not source.names:  # an empty list of records
        return {item.name: typed_column(from_objects([]), item) for item in inputs}
    found: UnknownValues = {} if unknown is None else unknown
    columns = {}
    for item, raw in zip(inputs, source.columns_at(_positions(source, inputs, schema)), strict=True):
        counts = found.setdefault(item.name, Counter()) if item.categories else None
        columns[item.name] = typed_column(raw, item, counts)
    if unknown is None:
        warn_of_unknown(found)
    return columns


def find_columns(names: Sequence[str], model: RuleModel) -> list[int]:
    """Where each used input stands among the column names."""
    return find_fields([item.name for item in model.used_inputs], names)


def warn_of_unknown(unknown: UnknownValues) -> None:
    def counted(entry: tuple[Value, int]) -> str:
        return f"{shown(entry[0])} ({plural(entry[1], 'row')})"

    parts = [f"{name!r} has {listing(own.most_common(), show=counted)}" for name, own in unknown.items() if own]
    if parts:
        message = f"The table holds values that the rules do not know: {'; '.join(parts)}."
        warnings.warn(message, UnknownValueWarning, stacklevel=_callers_level())


def _callers_level() -> int:
    """The `stacklevel` of the nearest code outside this package."""
    level, frame = 1, sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        level, frame = level + 1, frame.f_back
    return level


def _positions(source: MemoryTable, inputs: Sequence[Input], schema: Schema) -> list[int]:
    wanted = [item.name for item in inputs]
    if source.named or (not schema.declared and not inputs):
        return find_fields(wanted, source.names)
    if not schema.declared:
        raise DataError("An array has no column names, so the rules need `input` lines that give its columns' order.")
    declared = [item.name for item in schema.inputs]
    if len(declared) != len(source.names):
        raise DataError(
            f"The array has {len(source.names)} columns, but the rules declare {len(declared)} inputs. "
            "An array is matched by position; use a data frame to match by name."
        )
    return find_fields(wanted, declared)
