"""Recognises a dialect's templates in an export, so that each is imported as the one step that it stands for."""

import re
from collections.abc import Iterable
from typing import Any

from sqlglot import exp

from treerules.formats.code.sql.dialects.base import FORMS, Dialect, fill

Node = Any  # sqlglot types its children loosely
_HOLE = "treerules_hole_"
Holes = dict[str, Node]


class Idioms:
    """Templates with their meanings. The first that fits counts."""

    def __init__(self, dialect: Dialect, templates: Iterable[tuple[str, str | None]]) -> None:
        self._patterns: dict[type, list[tuple[str, Node]]] = {}
        # By id, since nodes compare by content. Holding the node keeps its id from being used again.
        self._found: dict[int, tuple[Node, tuple[str | None, Holes]]] = {}
        for meaning, template in templates:
            if template and template != "{x}":
                sql = re.sub(r"\{([a-z])\}", rf"{_HOLE}\1", template)
                select: Node = dialect.grammar.parse(f"SELECT 1 WHERE {sql}")[0]
                pattern = bare(select.args["where"].this)
                self._patterns.setdefault(type(pattern), []).append((meaning, pattern))

    def find(self, node: Node) -> tuple[str | None, Holes]:
        node = bare(node)
        if known := self._found.get(id(node)):
            return known[1]
        for meaning, pattern in self._patterns.get(type(node), ()):
            holes: Holes = {}
            if _fits(pattern, node, holes):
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


def _fits(pattern: Node, node: Node, holes: Holes) -> bool:
    pattern, node = bare(pattern), bare(node)
    if isinstance(pattern, list):
        if [getattr(part, "name", None) for part in pattern] == [f"{_HOLE}l"]:  # stands for a whole list
            return isinstance(holes.setdefault("l", node), list)
        same_length = isinstance(node, list) and len(pattern) == len(node)
        return same_length and all(_fits(*pair, holes) for pair in zip(pattern, node, strict=True))
    if not hasattr(pattern, "args"):
        return bool((pattern or None) == (node or None))
    if isinstance(pattern, exp.Column) and pattern.name.startswith(_HOLE):
        first = holes.setdefault(pattern.name[-1], node)
        return node is not None and (first is node or bool(first == node))
    return type(pattern) is type(node) and all(
        _fits(pattern.args.get(key) or None, node.args.get(key) or None, holes) for key in pattern.args | node.args
    )
