"""Builds the inputs and the target, and checks every outcome against them."""

import re
from collections.abc import Hashable, Iterable
from datetime import date, datetime, time
from itertools import pairwise
from typing import Any, TypeVar

from treerules.language.errors import shorten
from treerules.language.lark_parser import Branch, Token
from treerules.language.literals import format_outcome, format_value, read_name, read_outcome, read_value
from treerules.language.source_text import SourceText
from treerules.model.errors import did_you_mean
from treerules.model.phrases import listing
from treerules.model.schema import Input, InputType, Outcome, Target, Value

_Key = TypeVar("_Key", bound=Hashable)

KINDS = {str: "text", float: "a number", int: "a number", bool: "a boolean", date: "a date", datetime: "a datetime"}
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}(\.\d*)?")
_OTHER_TYPE_NAMES = {
    "number": ("int", "integer", "float", "double", "decimal", "numeric", "real"),
    "category": ("str", "string", "text", "enum", "nominal"),
    "boolean": ("bool", "flag"),
    "datetime": ("timestamp", "time"),
}


def members(source: SourceText, braces: Branch) -> list[Any]:
    """The value nodes of a `set`."""
    nodes = braces.children[1:-1:2]
    for left, right in pairwise(nodes):
        if right.type == "NUMBER" and _THOUSANDS.fullmatch(source.text, left.start, right.end):
            hint = "Leave the comma out for one number, or put a space after it for two."
            source.fail(Branch("", [left, right]), "This could be one number or two.", hint)
    return nodes


def entries(mapping: Branch) -> list[list[Any]]:
    """The key node and value node of each pair of a `mapping`."""
    return [pair.children[::2] for pair in mapping.children[1:-1:2]]


def distinct(source: SourceText, found: Iterable[tuple[_Key, Any]], message: str) -> dict[_Key, Any]:
    """Nodes by their key. The second with the same key is an error; `message` has {} for its text."""
    nodes: dict[_Key, Any] = {}
    for key, node in found:
        if key in nodes:
            text = shorten(source.text[node.start : node.end])
            source.fail(node, message.format(text), f"The first is on line {source.line_of(nodes[key].start)}.")
        nodes[key] = node
    return nodes


def suggest(word: object, known: Iterable[Any], what: str) -> str:
    """A hint with the closest of `known`, or else with the first few."""
    options = list(known)
    listed = listing(options, 10, lambda option: shorten(format_value(option)))
    return did_you_mean(shorten(str(word)), options) or (f"The {what} are {listed}." if options else "")


def as_moment(value: Value) -> Value:
    """A date written for a datetime input is its midnight."""
    return datetime.combine(value, time()) if type(value) is date else value


def refuse_blank(source: SourceText, node: Any, value: Value) -> None:
    if isinstance(value, str) and not value.strip():
        source.fail(node, "Empty text is a missing value, not a category.", "Test for it with 'is missing'.")


def build_input(source: SourceText, statement: Branch, **origin: Any) -> Input:
    _, name, _, type_name, *rest = statement.children
    kind = _input_type(source, type_name)
    listed = rest.pop(0) if rest and rest[0].type == "set" else None
    if listed and kind not in (InputType.CATEGORY, InputType.ORDERED):
        source.fail(listed, f"A {kind} input lists no values.", "Make it a category, or put 'missing' before the set.")
    if kind is InputType.ORDERED and not listed:
        source.fail(type_name, "An ordered input needs its values.", 'List them lowest first: ordered {"low", "high"}.')
    distinct(source, ((option.children[0].type, option.children[0]) for option in rest), "'{}' is given twice.")
    options = {option.children[0].type: option.children[-1] for option in rest}
    return Input(
        read_name(source, name),
        kind,
        _categories(source, listed) if listed else (),
        "REQUIRED" in options,
        tuple(_marker(source, node, kind) for node in members(source, options["MISSING"]))
        if "MISSING" in options
        else (),
        open=kind is InputType.CATEGORY and not listed,
        **origin,
    )


def _input_type(source: SourceText, token: Token) -> InputType:
    word = token.text.lower()
    try:
        return InputType(word)
    except ValueError:
        meant = next((name for name, others in _OTHER_TYPE_NAMES.items() if word in others), word)
        hint = suggest(meant, [kind.value for kind in InputType], "types")
        source.fail(token, f"Unknown type {shorten(token.text)!r}.", hint)


def _categories(source: SourceText, listed: Branch) -> tuple[Any, ...]:
    found = [(read_value(source, node), node) for node in members(source, listed)]
    for value, node in found:
        refuse_blank(source, node, value)
        if type(value) not in (str, float) or type(value) is not type(found[0][0]):
            source.fail(node, "An input's categories are all text or all numbers.", "Put each in double quotes.")
    return tuple(distinct(source, found, "The category {} is listed twice."))


def _marker(source: SourceText, node: Any, kind: InputType) -> Value:
    value = read_value(source, node)
    if kind is InputType.DATETIME:
        value = as_moment(value)
    own_type = {InputType.BOOLEAN: bool, InputType.DATE: date, InputType.DATETIME: datetime}.get(kind)
    if type(value) not in (str, float, own_type):
        source.fail(node, f"A {kind} input never holds {KINDS[type(value)]}.", "Put the marker in double quotes.")
    return value


class Outcomes:
    """Reads outcomes: all of one kind, and among those of the target if it lists any."""

    def __init__(self, source: SourceText) -> None:
        self._source = source
        self._spelling: dict[Outcome, Outcome] = {}  # 1 and 1.0 are one outcome, of the type that came first
        self._declared: dict[Outcome, Any] = {}

    def build_target(self, statement: Branch, **origin: Any) -> Target:
        _, name, *listed = statement.children
        nodes = listed[1::2]
        found = [(self.label(node), node) for node in nodes]
        self._declared = distinct(self._source, found, "The outcome {} is listed twice.")
        return Target(read_name(self._source, name), tuple(self._declared), **origin)

    def outcome(self, node: Any) -> Outcome:
        outcome = self.label(node)
        if self._declared and outcome not in self._declared:
            hint = suggest(outcome, self._declared, "outcomes") + " A new outcome must be added to the 'target' line."
            self._source.fail(node, f"Unknown outcome {shorten(format_outcome(outcome))}.", hint)
        return outcome

    def label(self, node: Any) -> Outcome:
        """An outcome that need not be declared: counts hold whatever labels the data had."""
        label = read_outcome(self._source, node)
        first = next(iter(self._spelling), label)
        if KINDS[type(first)] != KINDS[type(label)]:
            message = f"This is {KINDS[type(label)]}, but the outcome {shorten(format_outcome(first))} is not."
            self._source.fail(node, message, "Outcomes are all text, all numbers or all booleans.")
        return self._spelling.setdefault(label, label)
