"""The names of a ruleset and their types."""

from datetime import datetime, time
from typing import Any, NoReturn

from treerules.language.declarations import KINDS, LITERAL_OF_TYPE, as_moment, refuse_blank, suggest
from treerules.language.errors import shorten
from treerules.language.lark_parser import Token
from treerules.language.limits import MAX_NAMED_VALUES
from treerules.language.literals import format_value, read_name, read_value
from treerules.language.mistakes import CLOCK_HINT, CLOCK_WORDS, MISSING_HINT, MISSING_WORDS
from treerules.language.source_text import SourceText
from treerules.model.conditions import spread
from treerules.model.errors import did_you_mean
from treerules.model.schema import Input, InputType, NamedConstant, Value
from treerules.model.values import as_boolean, as_datetime, as_number

_WORDS = {InputType.CATEGORY, InputType.TEXT}


class Scope:
    """Checks each use of a name. `pending` holds the `let`s and scores that are not complete yet."""

    def __init__(
        self, source: SourceText, inputs: list[Input], constants: dict[str, NamedConstant], *, declared: bool
    ) -> None:
        self.source = source
        self.declared = declared
        self.pending: set[str] = set()
        self._constants = constants
        self._checked_sets: dict[tuple[str, str], tuple[Value, ...]] = {}
        self._named_values = 0
        self._compared: dict[tuple[str, str], Token] = {}
        self._names = {item.name: item for item in inputs}
        self._categories = {item.name: frozenset(item.categories) for item in inputs if item.categories}
        self._literal_types: dict[str, type] = {
            item.name: type(item.categories[0]) if item.categories else LITERAL_OF_TYPE[item.type]
            for item in inputs
            if not item.open
        }
        self._aware = {
            item.name: item.valid[0].tzinfo is not None
            for item in inputs
            if item.valid and isinstance(item.valid[0], datetime)
        }

    def add_let(self, name: str) -> None:
        self._names[name] = Input(name, InputType.NUMBER)
        self._literal_types[name] = float
        self.pending.discard(name)

    def knows(self, token: Token) -> bool:
        name = read_name(self.source, token)
        return name in self._names or name in self._constants or name in self.pending

    def find(self, token: Token) -> Input:
        """An input, or a `let` or score as if it were one."""
        name = read_name(self.source, token)
        if name in self._names:
            return self._names[name]
        if name in self.pending:
            hint = "A line can use inputs, and the 'let's and scores that are complete above it."
            self.source.fail(token, f"{shorten(name)!r} is used before it is defined.", hint)
        if name in self._constants:
            hint = "It can stand only on the right of a test. Elsewhere, write its value."
            self.source.fail(token, f"{shorten(name)!r} is a constant, but no number.", hint)
        hint = CLOCK_HINT if name.lower() in CLOCK_WORDS else suggest(name, self._names, "inputs")
        if any(name in categories for categories in self._categories.values()):
            hint += f" Text needs double quotes: {format_value(shorten(name))}."
        self.source.fail(token, f"Unknown input {shorten(name)!r}.", hint)

    def constant(self, token: Token) -> NamedConstant | None:
        return self._constants.get(read_name(self.source, token))

    def named_set(self, token: Token) -> NamedConstant:
        constant = self.constant(token)
        if constant is None or not isinstance(constant.value, tuple):
            name = shorten(read_name(self.source, token))
            sets = [other.name for other in self._constants.values() if isinstance(other.value, tuple)]
            hint = did_you_mean(name, sets) or 'A set stands in braces, here or in a \'let\': {"a", "b"}.'
            self.source.fail(token, f"{name!r} is not a set.", hint)
        return constant

    def members_for(self, item: Input, constant: NamedConstant, node: Token) -> tuple[Value, ...]:
        """The values of a named set, which are checked once for each input."""
        key = (item.name, constant.name)
        if key not in self._checked_sets and isinstance(constant.value, tuple):
            self._checked_sets[key] = tuple(self.checked(item, node, value) for value in constant.value)
        self._named_values += len(self._checked_sets[key])
        if self._named_values > MAX_NAMED_VALUES:
            hint = (
                f"Counted once for each test, they may hold {MAX_NAMED_VALUES:,} values. Join rules that share a set."
            )
            self.source.fail(node, "The named sets are too large for so many tests.", hint)
        return self._checked_sets[key]

    def refuse_word(self, token: Token, item: Input | None = None) -> NoReturn:
        """A name stands where only a value can, or is unknown. Mostly its quotes were forgotten."""
        word = shorten(read_name(self.source, token))
        if self.knows(token):
            hint = "Compare two names with '=', '<=' or '>=', one test for each pair."
            self.source.fail(
                token, f"Expected a value or a constant, but {word!r} differs from record to record.", hint
            )
        hint = f"Text needs double quotes: {format_value(word)}."
        others = [name for name in (*self._names, *self._constants) if item is None or name != item.name]
        if word.lower() in MISSING_WORDS:
            hint = MISSING_HINT
        elif word.lower() in CLOCK_WORDS:
            hint = CLOCK_HINT
        elif item and self._literal_types.get(item.name, str) is not str and self.declared:
            hint = suggest(word, others, "names")
        elif self.declared:
            hint = f"{hint} {did_you_mean(word, others)}".strip()
        else:
            kind = item.type if item else InputType.NUMBER
            hint += f" If it is an input, declare the inputs, as in: input {shorten(token.text)}: {kind}"
        self.source.fail(token, f"Unknown name {word!r}: expected a value, an input or a 'let'.", hint)

    def partner(self, item: Input, token: Token) -> Input:
        """The name on the right of a test of `item`."""
        if not self.knows(token):
            self.refuse_word(token, item)
        other = self.find(token)
        left, right = shorten(item.name), shorten(other.name)
        if item.type is not other.type and {item.type, other.type} != _WORDS:
            quotes = (
                f"Text needs double quotes: {format_value(right)}." if item.type in (*_WORDS, InputType.ORDERED) else ""
            )
            message = f"The type of {left!r} is {item.type}, but that of {right!r} is {other.type}."
            self.source.fail(token, message, quotes or "A test compares two names of one type.")
        if item.type is InputType.ORDERED and item.categories != other.categories:
            self.source.fail(token, f"{left!r} and {right!r} list different values.", "Give both the same list.")
        self._compared.setdefault((item.name, other.name), token)
        return other

    def check_partners(self) -> None:
        """Once every literal is known: names that are compared, even through others, must hold one kind of value."""
        kinds = {name: KINDS[kind] for name, kind in self._literal_types.items()}
        kinds |= {name: f"a time {'with' if aware else 'without'} a zone" for name, aware in self._aware.items()}
        kinds = {name: kind for name, kind in kinds.items() if kind != KINDS[datetime]}

        def pass_on(known: str, name: str) -> bool:
            if known in kinds and name not in kinds:
                kinds[name] = kinds[known]
                return True
            if known in kinds and kinds[name] != kinds[known]:
                token = next(token for pair, token in self._compared.items() if {*pair} == {known, name})
                message = f"{shorten(known)!r} is {kinds[known]}, but {shorten(name)!r} is {kinds[name]}."
                self.source.fail(token, message, "A test compares two names of one type.")
            return False

        spread(self._compared, pass_on)

    def require_text(self, item: Input, where: Any) -> None:
        """Of a category that an output passes on."""
        if self._literal_types.setdefault(item.name, str) is not str:
            message = f"The categories of {shorten(item.name)!r} are numbers, so an output cannot pass them on."
            self.source.fail(where, message, "Declare it as a number.")

    def require_order(self, item: Input, where: Any) -> None:
        if item.type is InputType.CATEGORY:
            example = "1, 2" if self._literal_types.get(item.name) is float else '"low", "high"'
            hint = f"Declare it as 'ordered {{{example}}}', or test it with '=' or 'in'."
            self.source.fail(where, f"The categories of {shorten(item.name)!r} have no order.", hint)
        if item.type is InputType.TEXT:
            hint = "Test it with '=', 'in', 'contains', 'starts with' or 'ends with'."
            self.source.fail(where, f"{shorten(item.name)!r} is text, which has no order.", hint)
        if item.type is InputType.BOOLEAN:
            self.source.fail(where, f"{shorten(item.name)!r} is a boolean, which has no order.", "Test it with '='.")

    def literal(self, item: Input, node: Any, blank: bool = False) -> Value:
        """The value at `node`, which a test compares with `item`."""
        return self.checked(item, node, read_value(self.source, node), blank)

    def checked(self, item: Input, node: Any, value: Value, blank: bool = False) -> Value:
        """`value` as `item` holds it. With `blank`, text may be only spaces."""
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
        elif isinstance(value, str) and not blank:
            refuse_blank(self.source, node, value)
        elif isinstance(value, datetime):
            aware = value.tzinfo is not None
            if self._aware.setdefault(item.name, aware) != aware:
                message = f"{shorten(item.name)!r} is compared with times both with and without a time zone."
                self.source.fail(node, message, "Give all of them a zone, as in 2024-01-31T00:00:00Z, or none.")
        return value

    def _refuse_type(self, item: Input, node: Any, value: Value, expected: type) -> NoReturn:
        hint = ""
        if node.type == "NAME":
            hint = f"{shorten(node.text)} holds {shorten(format_value(value))}."
        elif expected is time:
            hint = "Write a time of day as 18:00 or 18:00:30."
        elif expected is float and isinstance(value, time):
            hint = "Write a duration as a number of seconds."
        elif expected is str:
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
