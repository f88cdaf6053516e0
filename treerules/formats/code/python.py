"""A standalone Python module that needs only the standard library."""

import builtins
import keyword
from datetime import date
from typing import assert_never

from treerules.formats.arithmetic import infix
from treerules.formats.executable import header, identifier, unique_name
from treerules.formats.lowering import Lowered, holds_numbers, holds_text, lower, parts_of, text_markers, typed_markers
from treerules.model.conditions import And, Compare, InSet, IsMissing, Or
from treerules.model.expressions import Constant, Reference
from treerules.model.rules import Default, Rule, RuleModel
from treerules.model.schema import Input, Value

_PRELUDE = """\
import datetime
from collections import namedtuple

Decision = namedtuple("Decision", ["outcome", "rule", "reason"])

# Every missing value is read as MISSING. It fails every comparison and spreads through arithmetic.
MISSING = float("nan")
"""

_READ = """\
def _read(record, name, convert, markers=()):
    value = record[name]
    if value is None or type(value).__name__ == "NAType" or value != value:
        return MISSING
    if isinstance(value, str) and (not value.strip() or value in markers):
        return MISSING
    try:
        value = convert(value)
    except (TypeError, ValueError) as error:
        raise ValueError(f"Input {name!r} cannot be {value!r}: {error}") from None
    return MISSING if value in markers else value


def _present(value):
    return value == value
"""

_CONVERTERS = {
    "_text": """\
def _text(value):
    if not isinstance(value, str):
        raise TypeError("it needs text")
    return value
""",
    "_boolean": """\
def _boolean(value):
    if value not in (True, False):
        raise TypeError("it needs True or False")
    return bool(value)
""",
    "_date": """\
def _date(value):
    return datetime.date.fromisoformat(str(value)[:10])
""",
    "_datetime": """\
def _datetime(value):
    return datetime.datetime.fromisoformat(str(value).replace("Z", "+00:00"))
""",
}


def write(model: RuleModel) -> str:
    writer = _Writer(model)
    body = [f"{writer.names[item.name]} = {_reading(item)}" for item in model.used_inputs]
    for item in model.used_inputs:
        if item.required:
            body += [f"if not _present({writer.names[item.name]}):", "    return Decision(None, None, None)"]
    for let in model.used_lets:
        body.append(f"{writer.names[let.name]} = {infix(let.expression, writer.atom, '({} or MISSING)')}")
    for rule in model.rules:
        body += [f"if {writer.condition(lower(rule.condition, model.schema))}:", f"    return {_decision(rule)}"]
    body.append(f"return {_decision(model.default)}")
    decide = 'def decide(record):\n    """The Decision for a mapping from input names to values."""\n'
    converters = {_converter(item) for item in model.used_inputs}
    sections = [
        '"""' + "\n".join(header(model)) + '\n"""\n\n' + _PRELUDE,
        decide + "".join(f"    {line}\n" for line in body),
        *([_READ] if converters else []),
        *(source for name, source in _CONVERTERS.items() if name in converters),
    ]
    return "\n\n".join(sections)


class _Writer:
    def __init__(self, model: RuleModel) -> None:
        taken = {*keyword.kwlist, *vars(builtins), "datetime", "record", "Decision", "MISSING"}
        used = [item.name for item in model.used_inputs] + [let.name for let in model.used_lets]
        self.names = {name: unique_name(identifier(name), taken) for name in used}

    def atom(self, atom: Constant | Reference) -> str:
        return self.names[atom.name] if isinstance(atom, Reference) else repr(atom.value)

    def condition(self, condition: Lowered) -> str:
        if isinstance(condition, Or):
            return " or ".join(map(self.condition, parts_of(condition))) or "False"
        if isinstance(condition, And):
            parts = parts_of(condition)
            return " and ".join(f"({self.condition(p)})" if isinstance(p, Or) else self.condition(p) for p in parts)
        variable = self.names[condition.name]
        present = f"_present({variable})"
        match condition:
            case IsMissing(_, negated):
                return present if negated else f"not {present}"
            case InSet(_, values, negated):
                if negated:
                    return f"{present} and {variable} {'!=' if len(values) == 1 else 'not in'} {_members(values)}"
                return f"{variable} {'==' if len(values) == 1 else 'in'} {_members(values)}"
            case Compare(_, op, value):
                guard = f"{present} and " if isinstance(value, date) else ""
                return f"{guard}{variable} {op} {value!r}"
        assert_never(condition)


def _members(values: tuple[Value, ...]) -> str:
    return repr(values[0]) if len(values) == 1 else "{" + ", ".join(map(repr, values)) + "}"


def _converter(item: Input) -> str:
    if holds_text(item):
        return "_text" if item.categories else "str"
    return "float" if holds_numbers(item) else f"_{item.type.value}"


def _reading(item: Input) -> str:
    markers = tuple(dict.fromkeys((*typed_markers(item), *text_markers(item))))
    return f"_read(record, {item.name!r}, {_converter(item)}{f', {markers!r}' if markers else ''})"


def _decision(rule: Rule | Default) -> str:
    return f"Decision({rule.outcome!r}, {rule.name!r}, {rule.reason!r})"
