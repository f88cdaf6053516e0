"""JSON values that know where they stand, so that a fault in a document's shape is reported with its path."""

from __future__ import annotations

import json
from collections.abc import Collection
from typing import Any, NoReturn

from treerules.language.errors import RuleFileError, shorten
from treerules.language.limits import MAX_EXPRESSION_DEPTH
from treerules.model.errors import did_you_mean
from treerules.model.json_objects import refusing_repeats
from treerules.model.source import Span

_MAX_DEPTH = 2 * MAX_EXPRESSION_DEPTH + 20  # more than any valid ruleset needs
_TOO_DEEP = "The JSON is nested too deeply."
# A number is kept as it was written, and the rule parser decides whether float64 holds it.
Number = bytes

_KINDS = {dict: "an object", list: "a list", str: "text", bool: "true or false", Number: "a number", type(None): "null"}


class Node:
    """`key` is the name or the position of `value` in its `parent`."""

    __slots__ = ("depth", "key", "parent", "value")

    def __init__(self, value: Any, parent: Node | None = None, key: str | int = "") -> None:
        self.value, self.parent, self.key = value, parent, key
        self.depth: int = parent.depth + 1 if parent else 0
        if self.depth > _MAX_DEPTH:
            self.fail(_TOO_DEEP)

    @property
    def path(self) -> str:
        above = self.parent.path if self.parent else ""
        if isinstance(self.key, int):
            return f"{above}[{self.key}]"
        return f"{above}.{shorten(self.key)}" if above else shorten(self.key)

    def fail(self, message: str, hint: str = "") -> NoReturn:
        fail_at(self.path, message, hint)

    def expect(self, *kinds: type) -> Any:
        if type(self.value) not in kinds:
            self.fail(f"Expected {' or '.join(_KINDS[kind] for kind in kinds)}, not {_KINDS[type(self.value)]}.")
        return self.value

    def one_of(self, options: Collection[str]) -> str:
        word: str = self.expect(str)
        if word not in options:
            self.fail(f"Unknown {shorten(word)!r}.", f"Choose from {', '.join(map(repr, options))}.")
        return word

    def items(self, *, allow_empty: bool = True) -> list[Node]:
        if not self.expect(list) and not allow_empty:
            self.fail("This list cannot be empty.")
        return [Node(item, self, index) for index, item in enumerate(self.value)]

    def entries(self) -> dict[str, Node]:
        return {key: Node(value, self, key) for key, value in self.expect(dict).items()}

    def members(self, *required: str, optional: tuple[str, ...] = ()) -> dict[str, Node]:
        """The entries of an object that has exactly these keys."""
        entries = self.entries()
        for key in entries:
            if key not in required and key not in optional:
                self.fail(f"Unknown key {shorten(key)!r}.", did_you_mean(shorten(key), required + optional))
        for key in required:
            if key not in entries:
                self.fail(f"The key {key!r} is missing.")
        return entries


def fail_at(path: str, message: str, hint: str) -> NoReturn:
    raise RuleFileError(f"At {shorten(path)}: {message}" if path else message, hint=hint) from None


def read_json(text: str) -> Node:
    try:
        return Node(
            json.loads(
                text, parse_int=str.encode, parse_float=str.encode, parse_constant=_refuse, object_pairs_hook=_object
            )
        )
    except json.JSONDecodeError as error:
        span = Span(error.lineno, error.colno, error.lineno, error.colno + 1)
        line = text.split("\n", error.lineno)[error.lineno - 1]
        raise RuleFileError(f"This is not valid JSON: {error.msg.removesuffix(' at')}.", span, line=line) from None
    except RecursionError:
        raise RuleFileError(_TOO_DEEP) from None


def _refuse(constant: str) -> NoReturn:
    raise RuleFileError(f"JSON has no number {constant}.")


@refusing_repeats
def _object(key: str) -> RuleFileError:
    return RuleFileError(f"An object has the key {shorten(key)!r} twice.")
