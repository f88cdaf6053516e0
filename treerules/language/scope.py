"""The names of a ruleset and their types: declared, or inferred from the literals that they meet."""

from datetime import date, datetime
from typing import Any, NoReturn

from treerules.language.declarations import KINDS, as_moment, members, refuse_blank, suggest
from treerules.language.errors import shorten
from treerules.language.lark_parser import Branch, Token
from treerules.language.literals import format_value, read_name, read_value
from treerules.language.source_text import SourceText
from treerules.model.schema import Input, InputType, Value
from treerules.model.values import as_boolean, as_datetime, as_number

_TYPE_OF_LITERAL = {
    float: InputType.NUMBER,
    str: InputType.CATEGORY,
    bool: InputType.BOOLEAN,
    date: InputType.DATE,
    datetime: InputType.DATETIME,
}
_LITERAL_OF_TYPE = {kind: literal for literal, kind in _TYPE_OF_LITERAL.items()}


def infer_inputs(source: SourceText, lets: list[Branch], rules: list[Branch]) -> list[Input]:
    """The inputs of a file that declares none, in order of first use. The first literal gives the type."""
    derived = {read_name(source, let.children[1]) for let in lets}
    first_use: dict[str, Token] = {}
    types: dict[str, InputType] = {}
    pending = [*(rule.children[-3] for rule in reversed(rules)), *(let.children[3] for let in reversed(lets))]
    literals: list[Value]
    while pending:
        node = pending.pop()
        if node.type == "NAME":  # only an expression leads to a bare name
            token, literals = node, [0.0]
        elif node.type in ("compare", "between", "in_set", "is_missing"):
            token, literals = node.children[0], [read_value(source, value) for value in literal_nodes(source, node)]
        else:
            pending += reversed(getattr(node, "children", ()))
            continue
        name = read_name(source, token)
        first_use.setdefault(name, token)
        for literal in literals:
            kind = _TYPE_OF_LITERAL[type(literal)]
            if types.setdefault(name, kind) is InputType.DATE and kind is InputType.DATETIME:
                types[name] = kind
    kinds = {name: types.get(name, InputType.CATEGORY) for name in first_use if name not in derived}
    return [
        Input(name, kind, open=kind is InputType.CATEGORY, span=source.span(first_use[name]))
        for name, kind in kinds.items()
    ]


def literal_nodes(source: SourceText, test: Branch) -> list[Any]:
    if test.type == "in_set":
        return members(source, test.children[-1])
    return [] if test.type == "is_missing" else test.children[2::2]


class Scope:
    """Checks each use of a name."""

    def __init__(self, source: SourceText, inputs: list[Input], *, declared: bool) -> None:
        self.source = source
        self.declared = declared
        self._names = {item.name: item for item in inputs}
        self._categories = {item.name: frozenset(item.categories) for item in inputs if item.categories}
        self._literal_types: dict[str, type] = {
            item.name: type(item.categories[0]) if item.categories else _LITERAL_OF_TYPE[item.type]
            for item in inputs
            if not item.open
        }
        self._aware: dict[str, bool] = {}

    def add_let(self, name: str) -> None:
        self._names[name] = Input(name, InputType.NUMBER)
        self._literal_types[name] = float

    def find(self, token: Token) -> Input:
        name = read_name(self.source, token)
        if name not in self._names:
            self.source.fail(token, f"Unknown input {shorten(name)!r}.", suggest(name, self._names, "inputs"))
        return self._names[name]

    def require_order(self, item: Input, where: Any) -> None:
        if item.type is InputType.CATEGORY:
            example = "1, 2" if self._literal_types.get(item.name) is float else '"low", "high"'
            hint = f"Declare it as 'ordered {{{example}}}', or test it with '=' or 'in'."
            self.source.fail(where, f"The categories of {shorten(item.name)!r} have no order.", hint)
        if item.type is InputType.BOOLEAN:
            self.source.fail(where, f"{shorten(item.name)!r} is a boolean, which has no order.", "Test it with '='.")

    def literal(self, item: Input, node: Any) -> Value:
        """The value at `node`, which a test compares with `item`."""
        value = read_value(self.source, node)
        expected = self._literal_types.get(item.name)
        if expected is None:  # an open category takes its kind from its first literal
            expected = self._literal_types[item.name] = float if type(value) is float else str
        if expected is datetime:
            value = as_moment(value)
        if type(value) is not expected:
            self._refuse_type(item, node, value, expected)
        if item.name in self._categories:
            if value not in self._categories[item.name]:
                message = f"{shorten(format_value(value))} is not a category of {shorten(item.name)!r}."
                self.source.fail(node, message, suggest(value, item.categories, "categories"))
        elif isinstance(value, str):
            refuse_blank(self.source, node, value)
        elif isinstance(value, datetime):
            aware = value.tzinfo is not None
            if self._aware.setdefault(item.name, aware) != aware:
                message = f"{shorten(item.name)!r} is compared with times both with and without a time zone."
                self.source.fail(node, message, "Give all of them a zone, as in 2024-01-31T00:00:00Z, or none.")
        return value

    def _refuse_type(self, item: Input, node: Any, value: Value, expected: type) -> NoReturn:
        hint = ""
        if expected is str:
            hint = f'Put it in double quotes: "{shorten(self.source.text[node.start : node.end])}".'
        elif expected is bool and as_boolean(value) is not None:
            hint = f"Write {format_value(bool(as_boolean(value)))}."
        elif isinstance(value, str) and (as_number if expected is float else as_datetime)(value) is not None:
            hint = "Remove the quotes."
        elif isinstance(value, str) and value in item.missing_markers:
            hint = "Test for a missing value with 'is missing'."
        elif not self.declared and item.span:
            hint = f"Its type follows from its first comparison; it is first used on line {item.span.line}."
        elif item.span:
            hint = f"It is declared on line {item.span.line}."
        self.source.fail(node, f"{shorten(item.name)!r} is {KINDS[expected]}, but this is {KINDS[type(value)]}.", hint)
