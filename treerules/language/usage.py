"""How a file uses its names, read from its syntax before any type is known."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from treerules.language.declarations import members
from treerules.language.lark_parser import Branch, Token
from treerules.language.literals import read_name
from treerules.language.source_text import SourceText

_TESTS = ("compare", "between", "in_set", "text_match", "is_missing")


class Use(NamedTuple):
    """`role` is the kind of test that the name starts, the function that it is given to, or one of:

    "arithmetic"; "given", alone as an outcome or output; "compared", on the right of `test`.
    """

    name: str
    token: Token
    role: str
    test: Branch | None = None


def ungrouped(node: Any) -> Any:
    while node.type == "group":
        node = node.children[1]
    return node


def is_name(node: Any) -> bool:
    """Where a value may stand, quoted text is a name only in parentheses."""
    return node.type == "NAME" or (node.type == "group" and ungrouped(node).type in ("NAME", "STRING"))


def compared_nodes(source: SourceText, test: Branch) -> list[Any]:
    """The values and names on the right of a test."""
    if test.type == "between":
        return test.children[2::2]
    last = test.children[-1]
    return [] if test.type == "is_missing" else members(source, last) if last.type == "set" else [last]


def iter_uses(source: SourceText, statements: list[Branch]) -> Iterator[Use]:
    """Every name in these `let`, `add`, rule and default statements, but for those that they define."""
    return (use for statement in statements for use in _uses(source, _parts(statement)[::-1]))


def _uses(source: SourceText, pending: list[tuple[Any, str]]) -> Iterator[Use]:
    while pending:
        node, role = pending.pop()
        kind = node.type
        if kind in _TESTS:
            yield Use(read_name(source, node.children[0]), node.children[0], kind, node)
            for token in map(ungrouped, filter(is_name, node.children[2:])):
                yield Use(read_name(source, token), token, "compared", node)
        elif kind in ("NAME", "STRING"):
            yield Use(read_name(source, node), node, role)
        elif kind == "call":
            pending += [(child, node.children[0].text.lower()) for child in reversed(node.children[2:-1])]
        elif kind in ("and", "or"):
            pending += [(child, role) for child in node.children[::-2]]
        elif isinstance(node, Branch):
            pending += [(child, role if kind == "group" else "arithmetic") for child in reversed(node.children)]


def _parts(statement: Branch) -> list[tuple[Any, str]]:
    children = statement.children
    if statement.type == "let":
        return [(children[3], "arithmetic")]
    if statement.type == "add":
        return [(children[1], "arithmetic"), *((part, "") for part in [add_condition(statement)] if part)]
    outcome, *notes = children[-1].children
    outputs = [note.children[1] for note in notes if note.children[0].type == "WITH"]
    given = [outcome, *(output.children[2] for listed in outputs for output in listed.children[1:-1:2])]
    condition = [(children[-3], "")] if statement.type == "rule" else []
    return condition + [(node, "given") for node in given if node.type != "STRING"]


def add_condition(statement: Branch) -> Any:
    rest = statement.children[4:]
    return rest[1] if rest and rest[0].type == "IF" else None
