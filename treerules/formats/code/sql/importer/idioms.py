"""Recognises a dialect's templates in an export, so that each is imported as the one step that it stands for."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from sqlglot import exp

from treerules.formats.code.sql.dialects.base import FORMS, Dialect, fill

Node = Any  # sqlglot types its children loosely
_HOLE = "treerules_hole_"
Holes = dict[str, Node]
Matcher = Callable[[Node, Holes], bool]  # whether a node fits a pattern; it fills the holes


class Idioms:
    """Templates with their meanings. The first that fits counts."""

    def __init__(self, dialect: Dialect, templates: Iterable[tuple[str, str | None]]) -> None:
        self._patterns: dict[type, list[tuple[str, Matcher]]] = {}
        # By id, since nodes compare by content. Holding the node keeps its id from being used again.
        self._found: dict[int, tuple[Node, tuple[str | None, Holes]]] = {}
        for meaning, template in templates:
            if template and template != "{x}":
                sql = re.sub(r"\{([a-z])\}", rf"{_HOLE}\1", template)
                select: Node = dialect.grammar.parse(f"SELECT 1 WHERE {sql}")[0]
                pattern = bare(select.args["where"].this)
                self._patterns.setdefault(type(pattern), []).append((meaning, _matcher(pattern)))

    def find(self, node: Node) -> tuple[str | None, Holes]:
        node = bare(node)
        if known := self._found.get(id(node)):
            return known[1]
        for meaning, fits in self._patterns.get(type(node), ()):
            holes: Holes = {}
            if fits(node, holes):
                self._found[id(node)] = node, (meaning, holes)
                return meaning, holes
        return None, {}


def value_templates(dialect: Dialect) -> list[tuple[str, str | None]]:
    calendar = ("days_between", "year", "month", "weekday", "hour")
    return [
        ("passed", dialect.passed),
        ("same", dialect.on_paper),
        ("round", dialect.rounded(True)),
        ("round to tens", dialect.rounded(False)),
        ("divisor", dialect.nonzero),
        ("min", dialect.extreme(True)),
        ("max", dialect.extreme(False)),
        ("boolean", dialect.boolean),
        ("folded", dialect.untyped),
        ("folded", dialect.key),
        ("same", dialect.translated),
        ("usual", dialect.quick_key),
        ("number", dialect.narrow),
        ("number", dialect.narrow_between),
        *((function, fill(dialect.double, getattr(dialect, function))) for function in calendar),
        *((kind, dialect.reading(kind)) for kind in reversed(FORMS)),
        ("number", dialect.double),
        ("date", dialect.day),
        ("exact", dialect.text),
        ("same", dialect.without_nan),
        ("same", "CASE WHEN {x} <= 0 OR -{x} < 0 THEN {x} END"),  # without NaN, as 0.1.0 wrote it
    ]


def condition_templates(dialect: Dialect) -> list[tuple[str, str | None]]:
    guards = [template for kind in (*FORMS, "boolean", "text") for template in dialect.unreadable(kind)]  # type: ignore[arg-type]
    return [
        ("true", dialect.is_truth(True)),
        ("false", dialect.is_truth(False)),
        ("slack", dialect.slack),
        *(("guard", template) for template in (*guards, dialect.too_long, dialect.quick_guard)),
    ]


def bare(node: Node) -> Node:
    while isinstance(node, exp.Paren):
        node = node.this
    return node


def _matcher(pattern: Node) -> Matcher:
    pattern = bare(pattern) or None
    if isinstance(pattern, list):
        if [getattr(part, "name", None) for part in pattern] == [f"{_HOLE}l"]:  # stands for a whole list
            return lambda node, holes: isinstance(holes.setdefault("l", node), list)
        members = list(map(_matcher, pattern))
        return lambda node, holes: (
            isinstance(node, list)
            and len(node) == len(members)
            and all(fits(own, holes) for fits, own in zip(members, node, strict=True))
        )
    if not hasattr(pattern, "args"):
        return lambda node, holes: bool(pattern == (node or None))
    hole = pattern.name[-1] if isinstance(pattern, exp.Column) and pattern.name.startswith(_HOLE) else None
    parts = {key: _matcher(part) for key, part in pattern.args.items() if part}

    def fits(node: Node, holes: Holes) -> bool:
        node = bare(node)
        if hole:
            first = holes.setdefault(hole, node)
            return bool(node and (first is node or first == node))
        if type(node) is not type(pattern):
            return False
        given = 0
        for key, own in node.args.items():
            if own:
                given += 1
                if key not in parts or not parts[key](own, holes):
                    return False
        return given == len(parts)

    return fits
