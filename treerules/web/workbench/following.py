"""Finds the rule or `add` line of an open panel again after an edit, and never takes another for it."""

import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

from treerules.language.formatter import format_condition
from treerules.model.conditions import Condition, iter_tests


class Line(NamedTuple):
    """Unless it is `named`, its name is made from its text, and so changes with each edit."""

    name: str
    condition: Condition | None
    named: bool


def bookmark(lines: Sequence[Line], position: int) -> dict[str, Any]:
    """What a view keeps to find this line again. A link needs only `line` and `at`."""
    line = lines[position]
    return {"line": line.name, "at": position, "others": _others(lines, position), "signs": _signs(line, line.named)}


def find_line(lines: Sequence[Line], view: dict[str, Any]) -> int | None:
    """By name. Or else the line in its place, if no other was edited and it is still about the same."""
    names, position = [line.name for line in lines], int(view.get("at", -1))
    there = 0 <= position < len(lines)
    if view["line"] in names:
        return position if there and names[position] == view["line"] else names.index(view["line"])
    alone = there and view.get("others") == _others(lines, position)
    return position if alone and set(view["signs"]) & set(_signs(lines[position], False)) else None


def _signs(line: Line, named: bool) -> list[str]:
    """A named rule is followed through a change of name; any other line while it tests one of the same names."""
    if line.condition is None:
        return [""]
    return [format_condition(line.condition), *(() if named else (test.name for test in iter_tests(line.condition)))]


def _others(lines: Sequence[Line], position: int) -> str:
    names = [line.name if at != position else None for at, line in enumerate(lines)]
    return hashlib.sha256(ascii(names).encode()).hexdigest()[:16]
