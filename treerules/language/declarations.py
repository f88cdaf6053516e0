"""Builds the inputs and the target, and checks every outcome against them."""

import re
from collections.abc import Hashable, Iterable
from datetime import date, datetime, time
from itertools import pairwise
from typing import Any, TypeVar

from treerules.language.errors import shorten
from treerules.language.lark_parser import Branch, Token
from treerules.language.literals import format_outcome, format_value, read_name, read_outcome, read_text, read_value
from treerules.language.source_text import SourceText
from treerules.model.errors import did_you_mean
from treerules.model.phrases import listing
from treerules.model.schema import Input, InputType, Outcome, Target, Value

_Key = TypeVar("_Key", bound=Hashable)

KINDS = {
    str: "text",
    float: "a number",
    int: "a number",
    bool: "a boolean",
    date: "a date",
    datetime: "a datetime",
    time: "a time of day",
}
TYPE_OF_LITERAL = {
    float: InputType.NUMBER,
    str: InputType.CATEGORY,
    bool: InputType.BOOLEAN,
    date: InputType.DATE,
    datetime: InputType.DATETIME,
    time: InputType.TIME,
}
LITERAL_OF_TYPE = {kind: literal for literal, kind in TYPE_OF_LITERAL.items()} | {InputType.TEXT: str}
_ONE_KIND = "Outcomes are all text, all numbers or all booleans."
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}(\.\d*)?")
_OTHER_TYPE_NAMES = {
    "number": ("int", "integer", "float", "double", "decimal", "numeric", "real", "duration", "money"),
    "category": ("str", "string", "enum", "nominal"),
    "boolean": ("bool", "flag"),
    "datetime": ("timestamp",),
    "text": ("varchar",),
}


def members(source: SourceText, braces: Branch) -> list[Any]:
    """The value nodes of a `set`."""
    return separate_values(source, braces.children[1:-1:2])


def separate_values(source: SourceText, nodes: list[Any]) -> list[Any]:
    """The nodes of a list, unless a comma between two of them may be a thousands separator."""
    for left, right in pairwise(nodes):
        if source.text[right.start - 1] != ",":
            continue
        left, right = _edge(left, -1), _edge(right, 0)
        if right.type == "NUMBER" and _THOUSANDS.fullmatch(source.text, left.start, right.end):
            hint = "Leave the comma out for one number, or put a space after it for two."
            source.fail(Branch("", [left, right]), "This could be one number or two.", hint)
    return nodes


def _edge(node: Any, side: int) -> Any:
    while node.type in ("arithmetic", "negate"):
        node = node.children[side]
    return node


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
    options = {option.children[0].type: option.children[1:] for option in rest}
    return Input(
        read_name(source, name),
        kind,
        _categories(source, listed) if listed else (),
        "REQUIRED" in options,
        tuple(_marker(source, node, kind) for node in members(source, options["MISSING"][0]))
        if "MISSING" in options
        else (),
        open=kind is InputType.CATEGORY and not listed,
        valid=_valid_range(source, options["BETWEEN"], kind) if "BETWEEN" in options else None,
        fixed="FIXED" in options,
        written=read_text(source, options["WRITTEN"][0]) if "WRITTEN" in options else None,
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


def _valid_range(source: SourceText, nodes: list[Any], kind: InputType) -> tuple[Value, Value]:
    both = Branch("", nodes)
    if LITERAL_OF_TYPE.get(kind, str) in (str, bool):
        source.fail(both, f"A {kind} input has no range.", "'between' goes with numbers, dates and times.")
    ends: list[Any] = [read_value(source, node) for node in nodes[::2]]
    low, high = ends = [as_moment(end) if kind is InputType.DATETIME else end for end in ends]
    for node, end in zip(nodes[::2], ends, strict=True):
        if type(end) is not LITERAL_OF_TYPE[kind]:
            source.fail(node, f"A {kind} input never holds {KINDS[type(end)]}.")
    if kind is InputType.DATETIME and (low.tzinfo is None) != (high.tzinfo is None):
        source.fail(both, "Only one end of this range has a time zone.", "Give both a zone, or neither.")
    if low > high:
        source.fail(both, "This range is empty.", "Put the lower end first.")
    return low, high


def _marker(source: SourceText, node: Any, kind: InputType) -> Value:
    value = read_value(source, node)
    if kind is InputType.DATETIME:
        value = as_moment(value)
    if type(value) not in (str, float, LITERAL_OF_TYPE.get(kind)):
        source.fail(node, f"A {kind} input never holds {KINDS[type(value)]}.", "Put the marker in double quotes.")
    return value


class Outcomes:
    """Reads outcomes: all of one kind, and among those of the target if it lists any. Likewise the labels of data."""

    def __init__(self, source: SourceText) -> None:
        self._source = source
        self._outcomes: dict[Outcome, Outcome] = {}  # 1 and 1.0 are one outcome, of the type that came first
        self._labels = self._outcomes  # they part only if the target says what its outcomes mean
        self._declared: dict[Outcome, Any] = {}
        self._computed = False

    def build_target(self, statement: Branch, **origin: Any) -> Target:
        _, name, *rest = statement.children
        listed = [entry.children[::2] for entry in rest[1::2]]
        found = [(self._read(nodes[0], self._outcomes, "outcome"), nodes[0]) for nodes in listed]
        self._declared = distinct(self._source, found, "The outcome {} is listed twice.")
        if any(nodes[1:] for nodes in listed):
            self._labels = {}
        labels = [self.label(nodes[-1]) for nodes in listed]
        means = tuple(
            (own, label) for own, label, nodes in zip(self._declared, labels, listed, strict=True) if nodes[1:]
        )
        return Target(read_name(self._source, name), tuple(self._declared), means, **origin)

    def outcome(self, node: Any) -> Outcome:
        outcome = self._read(node, self._outcomes, "outcome")
        if self._declared and outcome not in self._declared:
            hint = suggest(outcome, self._declared, "outcomes") + " A new outcome must be added to the 'target' line."
            self._source.fail(node, f"Unknown outcome {shorten(format_outcome(outcome))}.", hint)
        return outcome

    def label(self, node: Any) -> Outcome:
        """It need not be declared: counts hold whatever labels the data had."""
        return self._read(node, self._labels, "outcome" if self._labels is self._outcomes else "label")

    def either(self, node: Any) -> Outcome:
        """An outcome or a label."""
        return self.outcome(node) if read_outcome(self._source, node) in self._declared else self.label(node)

    def allow_computed(self, node: Any) -> None:
        first = next(iter(self._outcomes), 0)
        if isinstance(first, str | bool):
            quotes = f"Text needs double quotes: {format_value(shorten(node.text))}. " if node.type == "NAME" else ""
            message = f"This is a number, but the outcome {shorten(format_outcome(first))} is not."
            self._source.fail(node, message, f"{quotes}{_ONE_KIND}")
        if self._declared:
            self._source.fail(node, "A computed outcome can be any number.", "Take the list off the 'target' line.")
        self._computed = True

    def _read(self, node: Any, spelling: dict[Outcome, Outcome], what: str) -> Outcome:
        value = read_outcome(self._source, node)
        first, kind = next(iter(spelling), value), KINDS[type(value)]
        if KINDS[type(first)] != kind:
            message = f"This is {kind}, but the {what} {shorten(format_outcome(first))} is not."
            self._source.fail(
                node, message, _ONE_KIND if what == "outcome" else "Give each outcome a 'means' of one kind."
            )
        if self._computed and isinstance(value, str | bool):
            self._source.fail(node, f"This is {kind}, but an earlier outcome is a computed number.", _ONE_KIND)
        return spelling.setdefault(value, value)
