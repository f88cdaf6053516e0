"""Loads JSON by translating it to rule text. Only its shape is checked here; the rule parser checks all the rest."""

import re
from collections.abc import Callable
from typing import Any, NoReturn

from treerules.language.builder import ModelBuilder
from treerules.language.calculations import FUNCTION_NAMES
from treerules.language.errors import RuleFileError, shorten
from treerules.language.json.nodes import Node, Number, fail_at, read_json
from treerules.language.literals import braces, format_name, format_value
from treerules.language.source_text import Located, SourceText
from treerules.language.syntax import parse_syntax
from treerules.model.reference import ARITHMETIC, COMPARISONS, TEXT_MATCHES
from treerules.model.rules import FORMAT_VERSION, RuleModel
from treerules.model.schema import InputType
from treerules.model.seen import BY_NUMBER, PARTS

_OPERANDS = {
    **dict.fromkeys((*COMPARISONS, *TEXT_MATCHES), ("value",)),
    "between": ("low", "high"),
    **dict.fromkeys(("in", "not in"), ("values",)),
    **dict.fromkeys(("is missing", "is not missing"), ()),
}
_TIMES = {
    "time": re.compile(r"\d\d:\d\d:\d\d(\.\d+)?", re.ASCII),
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
    """Rule text with a line for each part of the JSON. The user never sees it, so places are given as paths."""

    def __init__(self, statements: list[tuple[str, str]]) -> None:
        super().__init__("\n".join(text for _, text in statements))
        self._paths = [path for path, _ in statements]

    def span(self, where: Located) -> Any:
        return None

    def fail(self, where: Located, message: str, hint: str = "") -> NoReturn:
        fail_at(self._paths[self.line_of(where.start) - 1], message, "" if re.search(r"on line \d", hint) else hint)


def _statements(root: Node) -> list[tuple[str, str]]:
    """The path and the text of each."""
    _check_format(root)
    members = root.members("format", "default", optional=("$schema", "name", "version", *_SECTIONS))
    name = f" {_text(members['name'])}" if "name" in members else ""
    statements = [(root.path, f"ruleset{name} format {FORMAT_VERSION}" + _clauses(members, {"version": _text}))]
    for key, (translate, is_list) in _SECTIONS.items():
        if key in members:
            nodes = members[key].items() if is_list else [members[key]]
            statements += [(node.path, translate(node)) for node in nodes]
    return statements


def _check_format(root: Node) -> None:
    """Checked before the shape, since a newer format may have any shape."""
    version = root.entries().get("format")
    if version is None:
        raise RuleFileError("This JSON is not a ruleset: it has no 'format'.", hint="Export one with --to json.")
    if float(_number(version)) not in range(1, FORMAT_VERSION + 1):
        message = f"The file is in format {shorten(_number(version))}; this treerules reads format {FORMAT_VERSION}."
        raise RuleFileError(message, hint="A newer format needs a newer treerules.")


def _name(node: Node) -> str:
    return format_name(node.expect(str))


def _text(node: Node) -> str:
    return format_value(node.expect(str))


def _number(node: Node) -> str:
    return str(node.expect(Number).decode())


def _value(node: Node) -> str:
    value = node.expect(str, Number, bool, dict)
    if not isinstance(value, dict):
        return value.decode() if isinstance(value, Number) else format_value(value)
    kind = next((kind for kind in _TIMES if kind in value), "date")
    moment: str = node.members(kind)[kind].expect(str)
    if not _TIMES[kind].fullmatch(moment):
        node.fail(f"{shorten(moment)!r} is not a {kind}.", "Write as in 2024-01-31, 2024-01-31T09:30:00 or 09:30:00.")
    return moment


def _set(node: Node) -> str:
    return braces(map(_value, node.items(allow_empty=False)))


def _clauses(members: dict[str, Node], translations: dict[str, Callable[[Node], str]]) -> str:
    """Those of these optional members that are there, each after its key."""
    return "".join(f" {word} {translate(members[word])}" for word, translate in translations.items() if word in members)


def _flag(members: dict[str, Node], word: str) -> str:
    return f" {word}" if word in members and members[word].expect(bool) else ""


def _target(node: Node) -> str:
    members = node.members("name", optional=("outcomes", "means"))
    outcomes = list(map(_value, members["outcomes"].items(allow_empty=False))) if "outcomes" in members else []
    for item in members["means"].items() if "means" in members else ():
        pair = item.members("outcome", "label")
        if _value(pair["outcome"]) not in outcomes:
            item.fail("This outcome is not among 'outcomes', or already has a meaning.")
        outcomes[outcomes.index(_value(pair["outcome"]))] += f" means {_value(pair['label'])}"
    return f"target {_name(members['name'])}" + (f": {', '.join(outcomes)}" if outcomes else "")


def _purpose(node: Node) -> str:
    settings = node.members(optional=tuple(_SETTINGS))
    return " ".join(f"purpose {text}" for key, value in settings.items() if (text := _SETTINGS[key](value)))


def _costs(node: Node) -> str:
    costs = (item.members("actual", "predicted", "cost") for item in node.items(allow_empty=False))
    return braces(f"{_value(cost['actual'])} as {_value(cost['predicted'])}: {_number(cost['cost'])}" for cost in costs)


def _weighted(node: Node) -> str:
    value = node.expect(str, bool)
    return f"weighted by {_name(node)}" if isinstance(value, str) else "weighted" * value


def _monotone(node: Node) -> str:
    members = node.members("inputs", optional=("for",))
    ways = braces(f"{format_name(name)}: {_text(way)}" for name, way in members["inputs"].entries().items())
    return f"monotone {ways}" + _clauses(members, {"for": _value})


def _held_out(node: Node) -> str:
    members = node.members("metric", "value", "rows", "method", optional=("others",))
    others = [own.members("metric", "value") for own in members["others"].items()] if "others" in members else []
    result = ", ".join(f"{_text(own['metric'])} {_number(own['value'])}" for own in (members, *others))
    return f"held out {result} on {_number(members['rows'])} rows by {_text(members['method'])}"


def _seen(node: Node) -> str:
    members = node.members("rows", optional=PARTS)
    words = [f"seen {_number(members.pop('rows'))} rows"]
    for part, listed in members.items():
        pairs = []
        for key, amount in listed.entries().items():
            if part in BY_NUMBER and not re.fullmatch("[0-9]+", key):
                amount.fail("The key is the number of a line.")
            pairs.append(f"{key if part in BY_NUMBER else format_name(key)}: {_number(amount)}")
        words.append(f"{part} {braces(pairs)}")
    return " ".join(words)


def _probability(node: Node) -> str:
    members = node.members("label", "is", "score", "at", optional=("odds_double_every",))
    place = f"{_name(members['score'])} = {_number(members['at'])}"
    text = f"probability of {_value(members['label'])} is {_number(members['is'])} at {place}"
    if "odds_double_every" not in members:
        return text
    points = _number(members["odds_double_every"])
    return f"{text} and the odds {'halve' if points[0] == '-' else 'double'} every {points.lstrip('-')} points"


def _input(node: Node) -> str:
    members = node.members("name", "type", optional=("values", "required", "missing", "between", "fixed", "written"))
    text = f"input {_name(members['name'])}: {members['type'].one_of([kind.value for kind in InputType])}"
    text += f" {_set(members['values'])}" if "values" in members else ""
    options = _clauses(members, {"missing": _set, "between": _range, "written": _text})
    return text + options + _flag(members, "required") + _flag(members, "fixed")


def _range(node: Node) -> str:
    if len(ends := node.items()) != 2:
        node.fail("A range is a list of its two ends.")
    return " and ".join(map(_value, ends))


def _constant(node: Node) -> str:
    key = "values" if "values" in node.expect(dict) else "value"
    members = node.members("name", key)
    value = _set(members[key]) if key == "values" else _value(members[key])
    return f"let {_name(members['name'])} = {value}"


def _let(node: Node) -> str:
    if {"start", "adds"}.isdisjoint(node.expect(dict)):
        members = node.members("name", "expression")
        return f"let {_name(members['name'])} = {_expression(members['expression'])}"
    members = node.members("name", "start", "adds")
    name = _name(members["name"])
    adds = (_add(add, name) for add in members["adds"].items())
    return " ".join([f"score {name} starts at {_number(members['start'])}", *adds])


def _add(node: Node, score: str) -> str:
    members = node.members("amount", optional=("if", "because"))
    clauses = _clauses(members, {"if": _condition, "because": _text})
    return f"add {_expression(members['amount'])} to {score}{clauses}"


def _reference(node: Node) -> str:
    """A name where a value may stand too."""
    name = _name(node.members("name")["name"])
    return f"({name})" if name.startswith('"') else name


def _expression(node: Node, enclose: bool = False) -> str:
    value = node.expect(Number, dict)
    if isinstance(value, Number):
        return value.decode()
    if "name" in value:
        return _reference(node)
    if "function" in value:
        call = node.members("function", "arguments")
        return f"{call['function'].one_of(FUNCTION_NAMES)}({', '.join(map(_expression, call['arguments'].items()))})"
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
    operands = [_compared(members[key]) for key in _OPERANDS[op]]
    return f"{_name(members['name'])} {op} {' and '.join(operands)}"


def _compared(node: Node) -> str:
    if isinstance(node.value, dict) and "name" in node.value:
        return _reference(node)
    return _set(node) if node.key == "values" else _value(node)


def _default(node: Node) -> str:
    return f"default {_verdict(node.members('then', optional=tuple(_NOTES)))}"


def _verdict(members: dict[str, Node]) -> str:
    return _result(members["then"]) + _clauses(members, _NOTES)


def _result(node: Node) -> str:
    if isinstance(node.value, dict) and "computed" in node.value:
        expression = node.members("computed")["computed"]
        return f"({_number(expression)})" if isinstance(expression.value, Number) else _expression(expression)
    return _value(node)


def _outputs(node: Node) -> str:
    return braces(f"{format_name(name)}: {_result(given)}" for name, given in node.entries().items())


def _totals(node: Node, key: str = "outcome", amount: str = "total") -> str:
    pairs = (item.members(key, amount) for item in node.items())
    return braces(f"{_value(pair[key])}: {_value(pair[amount])}" for pair in pairs)


def _example(node: Node) -> str:
    members = node.members("record", "gives", optional=("by",))
    record = braces(f"{format_name(name)}: {_value(value)}" for name, value in members["record"].entries().items())
    rule = _clauses(members, {"by": _name})
    return f"example {record} gives {_value(members['gives'])}{rule}"


_NOTES: dict[str, Callable[[Node], str]] = {"with": _outputs, "because": _text, "counts": _totals, "weights": _totals}
_SETTINGS: dict[str, Callable[[Node], str]] = {
    "costs": lambda node: f"costs {_costs(node)}",
    "class_weights": lambda node: f"class weights {_totals(node, 'label', 'weight')}",
    "weighted": _weighted,
    "counted": lambda node: f"counted by {_name(node)}",
    "flags": lambda node: f"flags {_value(node)}",
    "flag_rate": lambda node: f"flag rate {_number(node)}",
    "min_precision": lambda node: f"min precision {_number(node)}",
    "monotone": _monotone,
}
# In the order of a rule file: how to translate each member of the document, and whether it is a list.
_SECTIONS: dict[str, tuple[Callable[[Node], str], bool]] = {
    "target": (_target, False),
    "purpose": (_purpose, False),
    "inputs": (_input, True),
    "constants": (_constant, True),
    "lets": (_let, True),
    "rules": (_rule, True),
    "default": (_default, False),
    "examples": (_example, True),
    "probability": (_probability, False),
    "held_out": (_held_out, False),
    "seen": (_seen, False),
    "measured": (lambda node: f"measured {_text(node)}", False),
}
