"""Loads JSON by translating it to rule text. Only its shape is checked here; the rule parser checks all the rest."""

import re
from collections.abc import Callable
from typing import Any, NoReturn

from treerules.language.builder import ModelBuilder
from treerules.language.errors import RuleFileError, shorten
from treerules.language.json.nodes import Node, Number, read_json
from treerules.language.literals import braces, format_name, format_value
from treerules.language.source_text import Located, SourceText
from treerules.language.syntax import parse_syntax
from treerules.model.reference import ARITHMETIC, COMPARISONS
from treerules.model.rules import FORMAT_VERSION, RuleModel
from treerules.model.schema import InputType

_NOTES = ("because", "counts", "weights")
_OPERANDS = {
    **dict.fromkeys(COMPARISONS, ("value",)),
    "between": ("low", "high"),
    **dict.fromkeys(("in", "not in"), ("values",)),
    **dict.fromkeys(("is missing", "is not missing"), ()),
}
_TIMES = {
    "date": re.compile(r"\d{4}-\d\d-\d\d", re.ASCII),
    "datetime": re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)?", re.ASCII),
}


def model_from_json(text: str, filename: str | None = None) -> RuleModel:
    """`parse_model` calls this for text that starts with a brace, once it has checked the size."""
    try:
        source = _TranslatedSource(_statements(read_json(text.removeprefix("\ufeff"))))
        return ModelBuilder(source, parse_syntax(source)).build()
    except RuleFileError as error:
        raise RuleFileError(error.message, error.span, error.hint, filename, error.line) from None


class _TranslatedSource(SourceText):
    """Rule text with one statement on each line. The user never sees it, so places are given as JSON paths."""

    def __init__(self, statements: list[tuple[Node, str]]) -> None:
        super().__init__("\n".join(text for _, text in statements))
        self._nodes = [node for node, _ in statements]

    def span(self, where: Located) -> Any:
        return None

    def fail(self, where: Located, message: str, hint: str = "") -> NoReturn:
        self._nodes[self.line_of(where.start) - 1].fail(message, "" if re.search(r"on line \d", hint) else hint)


def _statements(root: Node) -> list[tuple[Node, str]]:
    _check_format(root)
    optional = ("$schema", "name", "target", "inputs", "lets", "rules", "examples", "measured")
    members = root.members("format", "default", optional=optional)
    statements = []
    for key, (translate, is_list) in _SECTIONS.items():
        if key in members:
            nodes = members[key].items() if is_list else [members[key]]
            statements += [(node, translate(node)) for node in nodes]
    return statements


def _check_format(root: Node) -> None:
    """Checked before the shape, since a newer format may have any shape."""
    version = root.entries().get("format")
    if version is None:
        raise RuleFileError("This JSON is not a ruleset: it has no 'format'.", hint="Export one with --to json.")
    if float(version.expect(Number).text) not in range(1, FORMAT_VERSION + 1):
        message = f"The file is in format {shorten(version.value.text)}; this treerules reads format {FORMAT_VERSION}."
        raise RuleFileError(message, hint="A newer format needs a newer treerules.")


def _name(node: Node) -> str:
    return format_name(node.expect(str))


def _text(node: Node) -> str:
    return format_value(node.expect(str))


def _value(node: Node) -> str:
    value = node.expect(str, Number, bool, dict)
    if not isinstance(value, dict):
        return value.text if isinstance(value, Number) else format_value(value)
    kind = "datetime" if "datetime" in value else "date"
    moment: str = node.members(kind)[kind].expect(str)
    if not _TIMES[kind].fullmatch(moment):
        node.fail(f"{shorten(moment)!r} is not a {kind}.", "Write a date as 2024-01-31, a time as 2024-01-31T09:30:00.")
    return moment


def _values(node: Node) -> str:
    return ", ".join(map(_value, node.items(allow_empty=False)))


def _flag(members: dict[str, Node], word: str) -> str:
    return f" {word}" if word in members and members[word].expect(bool) else ""


def _target(node: Node) -> str:
    members = node.members("name", optional=("outcomes",))
    return f"target {_name(members['name'])}" + (f": {_values(members['outcomes'])}" if "outcomes" in members else "")


def _input(node: Node) -> str:
    members = node.members("name", "type", optional=("values", "required", "missing"))
    text = f"input {_name(members['name'])}: {members['type'].one_of([kind.value for kind in InputType])}"
    if "values" in members:
        text += f" {{{_values(members['values'])}}}"
    if "missing" in members:
        text += f" missing {{{_values(members['missing'])}}}"
    return text + _flag(members, "required")


def _let(node: Node) -> str:
    members = node.members("name", "expression")
    return f"let {_name(members['name'])} = {_expression(members['expression'])}"


def _expression(node: Node, enclose: bool = False) -> str:
    value = node.expect(Number, dict)
    if isinstance(value, Number):
        return value.text
    if "name" in value:
        return _name(node.members("name")["name"])
    if "negate" in value:
        return f"-({_expression(node.members('negate')['negate'])})"
    members = node.members("op", "left", "right")
    left, right = (_expression(members[side], enclose=True) for side in ("left", "right"))
    text = f"{left} {members['op'].one_of(ARITHMETIC)} {right}"
    return f"({text})" if enclose else text


def _rule(node: Node) -> str:
    members = node.members("if", "then", optional=("name", "pinned", *_NOTES))
    label = (f" {_name(members['name'])}" if "name" in members else "") + _flag(members, "pinned")
    return f"{f'rule{label}: ' if label else ''}if {_condition(members['if'])} then {_verdict(members)}"


def _condition(node: Node, enclose: bool = False) -> str:
    keys = node.expect(dict)
    for word in ("and", "or"):
        if word in keys:
            parts = node.members(word)[word].items(allow_empty=False)
            text = f" {word} ".join([_condition(part, enclose=True) for part in parts])
            return f"({text})" if enclose else text
    if "not" in keys:
        return f"not ({_condition(node.members('not')['not'])})"
    members = node.members("name", "op", optional=("value", "values", "low", "high"))
    op = members["op"].one_of(_OPERANDS)
    if members.keys() != {"name", "op", *_OPERANDS[op]}:
        node.members("name", "op", *_OPERANDS[op])  # names the key at fault
    operands = [f"{{{_values(members[key])}}}" if key == "values" else _value(members[key]) for key in _OPERANDS[op]]
    return f"{_name(members['name'])} {op} {' and '.join(operands)}"


def _default(node: Node) -> str:
    return f"default {_verdict(node.members('then', optional=_NOTES))}"


def _verdict(members: dict[str, Node]) -> str:
    notes = (f"{word} {(_text if word == 'because' else _totals)(members[word])}" for word in _NOTES if word in members)
    return " ".join([_value(members["then"]), *notes])


def _totals(node: Node) -> str:
    pairs = (item.members("outcome", "total") for item in node.items())
    return braces(f"{_value(pair['outcome'])}: {_value(pair['total'])}" for pair in pairs)


def _example(node: Node) -> str:
    members = node.members("record", "gives")
    record = braces(f"{format_name(name)}: {_value(value)}" for name, value in members["record"].entries().items())
    return f"example {record} gives {_value(members['gives'])}"


# In the order of a rule file: how to translate each member of the document, and whether it is a list.
_SECTIONS: dict[str, tuple[Callable[[Node], str], bool]] = {
    "name": (lambda node: f"ruleset {_text(node)}", False),
    "target": (_target, False),
    "inputs": (_input, True),
    "lets": (_let, True),
    "rules": (_rule, True),
    "default": (_default, False),
    "examples": (_example, True),
    "measured": (lambda node: f"measured {_text(node)}", False),
}
