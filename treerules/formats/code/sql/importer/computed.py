"""What a SQL expression comes to, and the `let`s and scores that imported numbers need."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from treerules.formats.code.sql.importer.inputs import Field
from treerules.formats.code.sql.importer.logic import ALWAYS, every, some
from treerules.formats.executable import identifier
from treerules.formats.lowering import NEVER
from treerules.language.formatter import format_expression
from treerules.model.conditions import Condition, IsMissing
from treerules.model.expressions import Add, Arithmetic, Call, Constant, Derived, Expression, Let, Reference, Score
from treerules.model.schema import Outcome

_WORDS = {" / ": " per ", " * ": " times ", " + ": " plus ", " - ": " minus "}


class Number(NamedTuple):
    expression: Expression
    whole: bool | None = False  # whether the database holds it as an integer; None if that is not known


Term = Outcome | Field | Number


class Choice(NamedTuple):
    """The term whose condition is true, of which there is at most one, or else NULL. A term may be missing itself."""

    options: Sequence[tuple[Condition, Term]]
    never_null: bool = False

    @property
    def only(self) -> Term | None:
        return self.options[0][1] if len(self.options) == 1 and self.options[0][0] == ALWAYS else None


NULL = Choice(())


def just(term: Term) -> Choice:
    return Choice([(ALWAYS, term)], not isinstance(term, Field | Number))


class Derivations:
    """Equal definitions share one name."""

    def __init__(self, taken: Iterable[str]) -> None:
        self.lets: list[Derived] = []
        self._taken = {name.lower() for name in taken}
        self._names: dict[object, str] = {}

    def name(self, term: Field | Number) -> str:
        """The name under which a rule can test the term."""
        if isinstance(term, Field):
            return term.name
        expression = term.expression
        if isinstance(expression, Reference):
            return expression.name
        if expression not in self._names:
            words = format_expression(expression)
            for symbol, word in _WORDS.items():
                words = words.replace(symbol, word)
            self._names[expression] = self._fresh(identifier(words) if len(words) <= 40 else "amount")
            self.lets.append(Let(self._names[expression], expression))
        return self._names[expression]

    def score(self, start: float, adds: Sequence[Add], name: str = "score") -> Reference:
        key = (start, tuple(adds))
        if key not in self._names:
            self._names[key] = self._fresh(name)
            self.lets.append(Score(self._names[key], start, tuple(adds)))
        return Reference(self._names[key])

    def present(self, term: Term) -> Condition:
        return IsMissing(self.name(term), negated=True) if isinstance(term, Field | Number) else ALWAYS

    def not_null(self, choice: Choice) -> Condition:
        if choice.never_null:
            return ALWAYS
        return some(every([condition, self.present(term)]) for condition, term in choice.options)

    def only_if(self, condition: Condition, expression: Expression) -> Expression:
        """The number, but missing unless the condition is true: it is then divided by zero."""
        if condition == ALWAYS:
            return expression
        known = Constant(0.0) if condition == NEVER else self.score(0.0, [Add(Constant(1.0), condition)], "known")
        return Arithmetic("/", expression, known)

    def _fresh(self, wanted: str) -> str:
        name, number = wanted, 1
        while name.lower() in self._taken:
            name = f"{wanted}_{(number := number + 1)}"
        self._taken.add(name.lower())
        return name


def truncated(quotient: Expression) -> Expression:
    """Without its fraction, as the division of integers leaves it."""

    def side(op: str, pick: str) -> Expression:
        return Call(pick, (Call("round", (Arithmetic(op, quotient, Constant(0.5)),)), Constant(0.0)))  # type: ignore[arg-type]

    return Arithmetic("+", side("-", "max"), side("+", "min"))
