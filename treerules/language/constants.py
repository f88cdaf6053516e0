"""Finds the `let`s that name one value or a set."""

from typing import Any

from treerules.language.declarations import KINDS, members
from treerules.language.lark_parser import Branch
from treerules.language.literals import read_name, read_value
from treerules.language.source_text import SourceText
from treerules.language.usage import iter_uses, ungrouped
from treerules.model.schema import Value

_BOOLEANS = {"true": True, "false": False}


def constant_values(
    source: SourceText, logic: list[Branch], defined: set[str], *, declared: bool, format_version: int
) -> dict[Branch, Value | tuple[Value, ...]]:
    """The value of each such statement among `logic`, which holds every statement that uses names."""
    lets = [node for node in logic if node.type == "let"]
    doubtful = any(_may_be_name(let.children[3]) for let in lets)
    uses = {(use.name, use.role) for use in iter_uses(source, logic)} if doubtful else set()
    numbers = {name for name, role in uses if role not in ("compared", "given")}
    values: dict[Branch, Value | tuple[Value, ...]] = {}
    for let in lets:
        name, body = read_name(source, let.children[1]), let.children[3]
        if _may_be_name(body):
            # Format 1 reads `let x = "a"` and `let x = true` as a second name for a number.
            word = read_name(source, body)
            aliased = format_version < 2 and (word in defined or not (declared or (name, "compared") in uses))
            if not aliased and (name not in numbers or (declared and word not in defined)):
                values[let] = word if body.type == "STRING" else _BOOLEANS[word.lower()]
        elif body.type == "set":
            values[let] = _members(source, body)
        elif ungrouped(body).type in ("NUMBER", "negative", "DATE", "time"):
            values[let] = read_value(source, ungrouped(body))
    return values


def _may_be_name(body: Any) -> bool:
    return bool(body.type == "STRING" or (body.type == "NAME" and body.text.lower() in _BOOLEANS))


def _members(source: SourceText, braces: Branch) -> tuple[Value, ...]:
    nodes = members(source, braces)
    values = tuple(read_value(source, node) for node in nodes)
    first = KINDS[type(values[0])]
    for node, value in zip(nodes, values, strict=True):
        kind = KINDS[type(value)]
        if kind != first and {kind, first} != {"a date", "a datetime"}:
            source.fail(node, f"This is {kind}, but the set starts with {first}.", "A set holds values of one kind.")
    return values
