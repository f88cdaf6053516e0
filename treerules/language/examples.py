"""Reads the records of `example` lines."""

from typing import Any

from treerules.language.declarations import distinct, entries, suggest
from treerules.language.errors import shorten
from treerules.language.lark_parser import Branch, Token
from treerules.language.literals import format_value, read_name, read_value
from treerules.language.source_text import SourceText
from treerules.model.errors import DataError, did_you_mean
from treerules.model.rules import RuleModel
from treerules.model.schema import Value
from treerules.model.values import ValueReader


class ExampleReader:
    """An example may hold whatever a caller may send, except a likely misspelling of a known name or category."""

    def __init__(self, source: SourceText, model: RuleModel) -> None:
        self._source = source
        self._schema = model.schema
        self._lets = {let.name for let in model.lets} | {constant.name for constant in model.constants}
        self._rules = {rule.name for rule in model.deciders}
        self._readers = {item.name: ValueReader(item) for item in (*model.schema.inputs, *model.used_inputs)}

    def record(self, mapping: Branch) -> tuple[tuple[str, Value], ...]:
        pairs = entries(mapping)
        keys = distinct(self._source, ((self._name(key), key) for key, _ in pairs), "{} is given twice.")
        for name, key in keys.items():
            if name not in self._readers:
                self._check_extra(name, key, [other for other in self._readers if other not in keys])
        return tuple((name, self._value(name, node)) for name, (_, node) in zip(keys, pairs, strict=True))

    def rule(self, token: Token) -> str:
        """The name after `by`."""
        name = read_name(self._source, token)
        if name not in self._rules:
            self._source.fail(
                token, f"No rule is named {shorten(name)!r}.", suggest(name, sorted(self._rules), "rules")
            )
        return name

    def _name(self, key: Token) -> str:
        if key.type not in ("NAME", "STRING"):
            self._source.fail(key, "Expected the name of an input.", "Put it between backticks.")
        return read_name(self._source, key)

    def _check_extra(self, name: str, key: Token, left_out: list[str]) -> None:
        if name in self._lets:
            self._source.fail(
                key, f"{shorten(name)!r} is derived, and no input.", "Give the inputs that it is made from."
            )
        # Without declarations, this may be an input whose last rule was just deleted.
        if self._schema.declared or did_you_mean(shorten(name), left_out):
            self._source.fail(key, f"Unknown input {shorten(name)!r}.", suggest(name, left_out, "inputs left out"))

    def _value(self, name: str, node: Any) -> Value:
        value = read_value(self._source, node)
        if reader := self._readers.get(name):
            try:
                typed = reader.read(value)
            except DataError as error:
                self._source.fail(node, str(error))
            unknown = isinstance(typed, str) and reader.is_unknown(typed)
            if unknown and (hint := did_you_mean(shorten(str(typed)), reader.input.categories)):
                self._source.fail(node, f"{shorten(format_value(value))} is not a category of {shorten(name)!r}.", hint)
        return value
