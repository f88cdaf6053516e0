"""Lines that fetch and validate a record's inputs. They take the usual values, and leave the rest to `ValueReader`."""

import math
import sys
from collections.abc import Callable
from datetime import date, datetime, time
from functools import partial
from operator import itemgetter
from typing import Any

from treerules.engine.record.program import Program, as_tuple
from treerules.model.algebra.axes import Axis, ListAxis, make_axis
from treerules.model.conditions import tested_names
from treerules.model.fields import record_fields
from treerules.model.reference import refuse_mixed_zones
from treerules.model.schema import Input, InputType
from treerules.model.values import EXACT_INTEGERS, ValueReader, fold, shown

Warnings = tuple[str, ...]
_LONGEST_PATH_SPELT_OUT = 4


def fetch(program: Program) -> None:
    """Sets `raw` to the tuple of the used inputs' values in `record`."""
    names = [sys.intern(item.name) for item in program.layout.model.used_inputs]
    as_dict = program.constant(partial(record_fields, names=names))
    flat = as_tuple([f"record[{program.constant(name)}]" for name in names])
    if len(names) > 1:
        flat = f"{program.constant(itemgetter(*names))}(record)"
    paths = [name.split(".") for name in names]
    nested = 1 < max(map(len, paths), default=0) <= _LONGEST_PATH_SPELT_OUT
    program.add(
        f"if type(record) is not dict: record = {as_dict}(record)",
        f"try: raw = {as_tuple([_path(program, 'record', path) for path in paths]) if nested else flat}",
        f"except KeyError: record = {as_dict}(record); raw = {flat}",
    )


def _path(program: Program, holder: str, path: list[str]) -> str:
    """Follows plain dicts whose keys hold no dots. Anything else raises KeyError."""
    first, *longer = (program.constant(sys.intern(".".join(path[: stop + 1]))) for stop in range(len(path)))
    if not longer:
        return f"{holder}[{first}]"
    part, give_up = f"p{len(path)}", "{}[0]"
    inner = f"{_path(program, part, path[1:])} if ({part} := {holder}[{first}]).__class__ is dict"
    dotted = "".join(f"{give_up} if {key} in {holder} else " for key in longer[:-1])
    flat = f"{holder}[{longer[-1]}] if {longer[-1]} in {holder}"
    return f"({flat} else {dotted}{inner} else None if {part} is None else {give_up})"


def validate(program: Program) -> None:
    """Sets the variables of the inputs from `raw`."""
    layout = program.layout
    inputs = layout.inputs
    program.add(f"{as_tuple([program.variable(item.name) for item in inputs])} = raw", "w = ()")
    looked_into = {name for test in layout.derived for name in tested_names(test)}
    for item in inputs:
        v, axis = program.variable(item.name), make_axis(item)
        if item.type is InputType.NUMBER:
            _number(program, v, item)
        elif not isinstance(axis, ListAxis):
            _moment(program, v, item)
        elif item.type is InputType.TEXT or (item.name in looked_into and item.type is not InputType.BOOLEAN):
            _folded(program, v, program.variable(item.name, "x"), axis)
        else:
            _listed(program, v, axis)
    for test in layout.model.name_comparisons:
        item = layout.items[layout.positions[test.name]]
        if item.type is InputType.DATETIME and item.aware is None:
            sides = ", ".join(map(program.variable, tested_names(test)))
            program.add(f"{program.constant(partial(refuse_mixed_zones, test))}({sides})")


def _number(program: Program, v: str, item: Input) -> None:
    general = f"{v} = {program.constant(_value_reader(item))}({v})"
    program.add(
        f"if {v}.__class__ is not float:",
        f"    if {v}.__class__ is int and {-EXACT_INTEGERS} <= {v} <= {EXACT_INTEGERS}: {v} = float({v})",
        *([] if item.required else [f"    elif {v} is None: {v} = nan"]),
        f"    else: {general}",
    )
    markers = frozenset(marker for marker in item.missing_markers if not isinstance(marker, str))
    suspect = [f"{v} in {program.constant(markers)}"] if markers else []
    suspect += [f"{v} != {v}"] * item.required
    if item.valid:
        suspect += [f"{v} < {program.constant(item.valid[0])}", f"{v} > {program.constant(item.valid[1])}"]
    if suspect:
        program.add(f"if {' or '.join(suspect)}: {general}")


def _moment(program: Program, v: str, item: Input) -> None:
    general = f"{v} = {program.constant(_value_reader(item))}({v})"
    if item.valid or item.aware or any(not isinstance(marker, str) for marker in item.missing_markers):
        program.add(general)
        return
    kind: Any = {InputType.DATE: date, InputType.DATETIME: datetime, InputType.TIME: time}[item.type]
    if not item.missing_markers:
        colon = f" and {v}[2:3] == ':'" * (kind is time)  # else 1800 would be a time
        program.add(
            f"if {v}.__class__ is str{colon}:",
            f"    try: {v} = {program.constant(kind.fromisoformat)}({v})",
            "    except ValueError: pass",
        )
    program.add(f"if {v}.__class__ is not {program.constant(kind)}{f' or {v}.tzinfo' * (kind is not date)}: {general}")


def _listed(program: Program, v: str, axis: ListAxis) -> None:
    cells: dict[object, int] = {value: cell for cell, value in enumerate(axis.values, 1) if axis.possible >> cell & 1}
    known = program.constant(cells if axis.input.required else {None: 0, **cells})
    general = f"{v}, _, w = {program.constant(_cell_reader(axis))}({v}, w)"
    if axis.values and isinstance(axis.values[0], float):  # True equals 1, but is no number
        program.add(f"if type({v}) in (int, float) and {v} in {known}: {v} = {known}[{v}]", f"else: {general}")
    elif axis.input.open:  # most values may be unlisted, and an exception is slow
        with program.block(f"if ({v}.__class__ is str or {v} is None) and {v} in {known}:"):
            program.add(f"{v} = {known}[{v}]")
        with program.block("else:"):
            _folded(program, v, "x", axis)
    else:
        program.add(f"try: {v} = {known}[{v}]", f"except (KeyError, TypeError): {general}")


def _folded(program: Program, v: str, x: str, axis: ListAxis) -> None:
    item = axis.input
    general = f"{v}, {x}, w = {program.constant(_cell_reader(axis))}({v}, w)"
    cells = {fold(value): cell for cell, value in enumerate(axis.values, 1) if isinstance(value, str)}
    if len(cells) < len(axis.values) or not all(isinstance(marker, str) for marker in item.missing_markers):
        program.add(general)
        return
    usual = f"{v}.__class__ is str and {v}.isascii() and ({x} := {v}.lower().strip())"
    if item.missing_markers:
        usual += f" and {x} not in {program.constant({fold(str(marker)) for marker in item.missing_markers})}"
    known = program.constant(cells)
    if item.open or item.type is InputType.TEXT:
        program.add(f"if {usual}: {v} = {f'{known}.get({x}, {axis.other})' if cells else axis.other}")
    else:
        program.add(f"if {usual} and {x} in {known}: {v} = {known}[{x}]")
    program.add(*([] if item.required else [f"elif {v} is None: {v} = 0; {x} = None"]), f"else: {general}")


def _value_reader(item: Input) -> Callable[[object], Any]:
    read = ValueReader(item).read
    return lambda raw: math.nan if (value := read(raw)) is None else value


def _cell_reader(axis: Axis) -> Callable[[object, Warnings], tuple[int, object, Warnings]]:
    reader = ValueReader(axis.input)

    def read(raw: object, warnings: Warnings) -> tuple[int, object, Warnings]:
        value = reader.read(raw)
        if reader.is_unknown(value):
            warnings += (f"Input {axis.input.name!r} has the value {shown(value)}, which the rules do not know.",)
        return axis.cell(value), fold(value) if isinstance(value, str) else value, warnings

    return read
