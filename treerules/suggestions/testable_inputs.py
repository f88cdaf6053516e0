"""The columns that an edit may test, read as the edited rules would read them."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from treerules.data.adapters import MemoryTable
from treerules.data.columns import MISSING_CODE, Column
from treerules.data.frames import read_columns, read_inputs
from treerules.data.inference import infer_input
from treerules.model.errors import DataError
from treerules.model.rules import RuleModel
from treerules.model.schema import Input, InputType
from treerules.model.values import fold

_MOST_CATEGORIES = 60_000  # so that codes fit the 16 bits for which the kernels are compiled


def read_testable(model: RuleModel, source: MemoryTable, no_inputs: Collection[Any]) -> dict[str, Column]:
    """The used inputs, and every other one that the table has and that reads without a fault.

    Without `input` lines, any column can become an input, unless it would need a declaration to be read.
    """
    columns = read_columns(source, model)
    named = (*no_inputs, *(own.name for own in (*model.lets, *model.constants)))
    if model.schema.declared:
        others = [own for own in model.schema.inputs if own.name not in {*columns, *named}]
        others = [own for own in others if own.type is not InputType.TEXT]
    else:
        taken = {fold(name) for name in (*columns, *named) if isinstance(name, str)}
        found = (_plain_input(name, source, at) for at, name in enumerate(source.names) if fold(name) not in taken)
        others = [item for item in found if item]
    for item in others:
        with suppress(DataError):
            columns |= read_inputs(source, [item], model.schema, unknown={})
    return columns


def _plain_input(name: str, source: MemoryTable, position: int) -> Input | None:
    try:
        inferred = infer_input(name, source.column(position))
    except DataError:
        return None
    item = inferred.input
    if not inferred.learnable or item.missing_markers:
        return None
    if item.type in (InputType.CATEGORY, InputType.ORDERED):
        return Input(name, InputType.CATEGORY, open=True) if isinstance(item.categories[0], str) else None
    return item


def stacked(parts: Sequence[Column], model: RuleModel) -> Column:
    """One input's rows from several tables. An open category lists every value that they hold."""
    item = parts[0].input
    values = np.concatenate([part.values for part in parts]) if parts[1:] else parts[0].values
    column = replace(parts[0], values=values, unlisted=None)
    if item.type is InputType.TEXT:
        import pyarrow as pa

        texts = pa.concat_arrays([part.texts.cast(pa.large_string()) for part in parts])
        return replace(column, texts=texts, learnable=False)
    if any(part.zoned is not None for part in parts):
        zoned = np.concatenate([np.zeros(len(own.values), bool) if own.zoned is None else own.zoned for own in parts])
        return replace(column, zoned=zoned, input=replace(item, aware=bool(zoned.any())))
    if all(part.unlisted is None for part in parts):
        return replace(column, learnable=len(item.categories) < _MOST_CATEGORIES)
    listed, codes = _all_values(parts)
    if not item.open:
        return replace(column, unlisted=(codes, listed), learnable=len(item.categories) < _MOST_CATEGORIES)
    # Without a declaration, an input that meets no value has no type, and a test would give it one.
    typed = model.schema.declared or bool(item.categories) or item.name not in model.schema.by_name
    learnable = typed and len(listed) < _MOST_CATEGORIES and set(map(type, listed)) in ({str}, {float})
    return Column(replace(item, categories=tuple(listed)), codes, learnable=learnable)


def _all_values(parts: Sequence[Column]) -> tuple[list[Any], Any]:
    """The listed values, then the others; and each row's position among them."""
    listed, codes = list(parts[0].input.categories), []
    known, places = parts[0].input.positions, dict[Any, int]()
    for part in parts:
        own, values = part.unlisted or (part.values, part.input.categories)
        positions = []
        for value in values:
            if value is not None and value not in known:
                place = places.setdefault(fold(value) if isinstance(value, str) else value, len(listed))
                listed += [value] * (place == len(listed))
            else:
                place = MISSING_CODE if value is None else known[value]
            positions.append(place)
        codes.append(np.array([*positions, MISSING_CODE], np.int32).take(own))
    return listed, np.concatenate(codes)
