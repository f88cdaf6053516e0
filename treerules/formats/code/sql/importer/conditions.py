"""SQL conditions as conditions of rules. SQL has three truth values, so "is true" and "is false" are asked apart."""

import re
from collections.abc import Callable, Sequence
from typing import NoReturn

from sqlglot import exp
from sqlglot.errors import SqlglotError

from treerules.formats.code.sql.importer.computed import Choice, Derivations, Number, Term
from treerules.formats.code.sql.importer.idioms import Node, bare
from treerules.formats.code.sql.importer.inputs import Field, Inputs
from treerules.formats.code.sql.importer.logic import ALWAYS, blank, every, not_true, some
from treerules.formats.code.sql.importer.statement import Statement
from treerules.formats.lowering import NEVER
from treerules.model.conditions import (
    MIRRORED,
    OPPOSITE,
    And,
    Between,
    Comparator,
    Compare,
    CompareNames,
    Condition,
    InSet,
    IsMissing,
    Not,
    TextMatch,
    TextOperator,
)
from treerules.model.reference import COMPARISONS
from treerules.model.schema import InputType, Value
from treerules.model.values import as_number

COMPARATORS: dict[type, Comparator] = {
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.EQ: "=",
    exp.NEQ: "!=",
}
_MATCHES: dict[tuple[bool, bool], TextOperator] = {
    (True, True): "contains",
    (False, True): "starts with",
    (True, False): "ends with",
}
_MOST_PAIRS = 10_000


class Conditions:
    def __init__(
        self, statement: Statement, inputs: Inputs, derived: Derivations, value: Callable[[Node], Choice]
    ) -> None:
        self._statement, self._inputs, self._derived, self._value = statement, inputs, derived, value
        self._idioms = statement.condition_idioms

    def holds(self, node: Node, wanted: bool = True) -> Condition:
        """True where the SQL condition is `wanted`. Where that is unknown, it is neither."""
        node = bare(node)
        meaning, holes = self._idioms.find(node)
        if meaning in ("true", "false"):
            return self._compare(node, self._value(holes["x"]), "=", (meaning == "true") == wanted)
        if isinstance(node, exp.Not):
            return self.holds(node.this, not wanted)
        if isinstance(node, exp.And | exp.Or):
            join = every if isinstance(node, exp.And) == wanted else some
            return join([self.holds(part, wanted) for part in node.flatten()])
        if type(node) in COMPARATORS:
            left, op, right = self._without_slack(node.this, COMPARATORS[type(node)], node.expression)
            return self.compare(node, self._value(left), op if wanted else OPPOSITE[op], self._value(right))
        if isinstance(node, exp.Escape | exp.Like | exp.ILike):
            return self._like(node, wanted)
        wanted = wanted != bool(node.args.get("negate"))
        if isinstance(node, exp.Between) and not node.args.get("symmetric"):
            return self._between(node, wanted)
        if isinstance(node, exp.In) and node.expressions:
            return self._in(node, wanted)
        if isinstance(node, exp.Is) and isinstance(node.expression, exp.Null):
            not_null = self._derived.not_null(self._used(node.this))
            return not_true(not_null) if wanted else not_null
        if isinstance(node, exp.Is) and isinstance(node.expression, exp.Boolean):
            found = self.holds(node.this, node.expression.this)
            return found if wanted else not_true(found)
        if isinstance(node, exp.NullSafeEQ | exp.NullSafeNEQ):
            left, right = self._value(node.this), self._value(node.expression)
            both_null = every(not_true(self._derived.not_null(side)) for side in (left, right))
            same = some([self.compare(node, left, "=", right), both_null])
            return same if wanted == isinstance(node, exp.NullSafeEQ) else not_true(same)
        if is_condition(node):
            self.refuse(node)
        return self._compare(node, self._value(node), "=", wanted)

    def refuse(self, node: Node) -> NoReturn:
        try:
            sql = node.sql(dialect=self._statement.dialect.grammar, comments=False)
        except SqlglotError:  # it reads some calls that it cannot write
            sql = node.key.upper()
        hint = "Compute it beforehand and make it a column."
        if node.find(exp.CurrentDate, exp.CurrentTimestamp):
            hint = "Rules have no clock, so that a decision can be repeated. Pass the date as a column."
        elif node.find(exp.Interval):
            hint = "Count the days between two dates, as in CAST(closed AS DATE) - CAST(opened AS DATE) > 30."
        self._statement.fail(node, f"Rules cannot say exactly what this does: {sql[:80]}", hint)

    def compare(self, node: Node, left: Choice, op: Comparator, right: Choice) -> Condition:
        if len(left.options) * len(right.options) > _MOST_PAIRS:
            self._statement.fail(node, "This comparison has too many cases to write out.")
        return some(
            every([first, second, self._test(node, one, op, other)])
            for first, one in left.options
            for second, other in right.options
        )

    def _compare(self, node: Node, left: Choice, op: Comparator, term: Term) -> Condition:
        return self.compare(node, left, op, Choice([(ALWAYS, term)]))

    def _used(self, node: Node) -> Choice:
        choice = self._value(node)
        for _, term in choice.options:
            if isinstance(term, Field):
                self._inputs.use(term._replace(as_day=False), node)
        return choice

    def _without_slack(self, left: Node, op: Comparator, right: Node) -> tuple[Node, Comparator, Node]:
        """An export widens each comparison of a computed number. Rules do that by themselves."""
        left, right = bare(left), bare(right)
        widened = isinstance(right, exp.Add if op in (">", "<=") else exp.Sub) and op not in ("=", "!=")
        if widened and self._idioms.find(right.expression)[0] == "slack":
            return left, op, right.this
        if op in ("<=", ">") and isinstance(left, exp.Abs) and self._idioms.find(right)[0] == "slack":
            gap = bare(left.this)
            if isinstance(gap, exp.Sub):
                return gap.this, "=" if op == "<=" else "!=", gap.expression
        return left, op, right

    def _test(self, node: Node, left: Term, op: Comparator, right: Term) -> Condition:
        inputs = self._inputs
        if not isinstance(left, Field | Number):
            if isinstance(right, Field | Number):
                return self._test(node, right, MIRRORED[op], left)
            if isinstance(left, str) != isinstance(right, str) or (isinstance(left, str) and op not in ("=", "!=")):
                self.refuse(node)
            if isinstance(left, str) and not self._statement.exported:
                left, right = map(self._statement.dialect.as_compared, (left, str(right)))
            return ALWAYS if COMPARISONS[op](left, right) else NEVER
        name = self._derived.name(left)
        fields = [side for side in (left, right) if isinstance(side, Field)]
        for field in fields:
            inputs.use(field, node)
        if isinstance(right, Field | Number):
            for field in fields:
                use = "number" if len(fields) == 1 else "category" if field.case else "ordered"
                if use != "ordered" or op not in ("=", "!="):
                    inputs.note(field.name, use)
            if len(fields) == 2:
                inputs.link(fields[0], fields[1], node)
            return CompareNames(name, op, self._derived.name(right))
        if isinstance(right, str) and not right.strip() and op in ("=", "!="):
            return blank(name) if op == "=" else IsMissing(name, negated=True)
        if isinstance(left, Field):
            return Compare(name, op, inputs.literal(left, right, op, node))
        number = as_number(right)
        return self.refuse(node) if number is None else Compare(name, op, number)

    def _between(self, node: Node, wanted: bool) -> Condition:
        value, low, high = (self._value(node.args[key]) for key in ("this", "low", "high"))
        if not wanted:
            return some([self.compare(node, value, "<", low), self.compare(node, value, ">", high)])
        found = every([self.compare(node, value, ">=", low), self.compare(node, value, "<=", high)])
        match found:
            case And((Compare(name, ">=", first), Compare(other, "<=", last))) if name == other:
                return Between(name, first, last)
        return found

    def _in(self, node: Node, wanted: bool) -> Condition:
        """A NULL in the list makes NOT IN unknown for every value that is not listed, and so never true."""
        value, members = self._value(node.this), [self._value(member) for member in node.expressions]
        op: Comparator = "=" if wanted else "!="
        parts = []
        for condition, term in value.options:
            tests = [self.compare(node, Choice([(ALWAYS, term)]), op, member) for member in members]
            parts.append(every([condition, (some if wanted else every)(_as_set(tests, op))]))
        return some(parts)

    def _like(self, node: Node, wanted: bool) -> Condition:
        dialect = self._statement.dialect
        escape, like = (
            (node.expression.name, node.this) if isinstance(node, exp.Escape) else (dialect.like_escape, node)
        )
        pattern = self._value(like.expression).only if isinstance(like, exp.Like | exp.ILike) else None
        if not isinstance(pattern, str) or (escape is None and "\\" in pattern and dialect.name == "standard"):
            self.refuse(node)
        pieces = re.findall(f"{re.escape(escape)}.|." if escape else ".", pattern, re.DOTALL)
        open_start, open_end = pieces[:1] == ["%"], pieces[-1:] == ["%"]
        while pieces[:1] == ["%"]:
            pieces.pop(0)
        while pieces[-1:] == ["%"]:
            pieces.pop()
        if any(len(piece) == 1 and (piece in dialect.wildcards or piece == escape) for piece in pieces):
            hint = "Only 'text%', '%text' and '%text%' can be. For a plain _ or %, use ESCAPE."
            self._statement.fail(node, f"The pattern {pattern!r} cannot be imported.", hint)
        text, wanted = "".join(piece[-1] for piece in pieces), wanted != bool(like.args.get("negate"))
        parts = []
        for condition, term in self._value(like.this).options:
            if isinstance(term, str) and not term.strip() and text.strip():  # as in COALESCE(name, '')
                parts.append(NEVER if wanted else condition)
                continue
            if not isinstance(term, Field) or not text:
                self.refuse(node)
            outer = (not open_start and text[0].isspace()) or (not open_end and text[-1].isspace())
            if outer and not self._statement.exported:
                self._statement.fail(node, "This pattern looks for outer spaces, which rules ignore.")
            self._check_case(like, term, text)
            self._inputs.note(term.name, "text")
            self._inputs.use(term, node)
            if self._inputs.settled and self._inputs.type(term.name) is not InputType.TEXT:
                self._statement.fail(node, f"LIKE needs text, but {term.name} is a {self._inputs.type(term.name)}.")
            op = _MATCHES.get((open_start, open_end))
            test = TextMatch(term.name, op, text) if op else Compare(term.name, "=", text)
            parts.append(every([condition, test if wanted else Not(test) if op else Compare(term.name, "!=", text)]))
        return some(parts)

    def _check_case(self, like: Node, field: Field, text: str) -> None:
        dialect = self._statement.dialect
        ignored = dialect.like_ignores_case and (text.isascii() or not dialect.lowers_only_ascii)
        if isinstance(like, exp.ILike) or ignored or text.lower() == text.upper():
            return
        if field.case in (None, "exact"):
            hint = "If case should not count, write ILIKE. If it is for SQLite, MySQL or SQL Server, add --dialect."
            self._statement.fail(like, "This LIKE tells capitals from small letters, and rules do not.", hint)
        self._inputs.refuse_unmatchable(field, text, like)


def is_condition(node: Node) -> bool:
    return isinstance(node, exp.Predicate | exp.Connector | exp.Not | exp.Escape)


def _as_set(tests: Sequence[Condition], op: Comparator) -> list[Condition]:
    """The comparisons with literals, as one test."""
    plain = [test for test in tests if isinstance(test, Compare) and test.op == op]
    if len(plain) < 2 or len({test.name for test in plain}) > 1:
        return list(tests)
    values: tuple[Value, ...] = tuple(dict.fromkeys(test.value for test in plain))
    rest = [test for test in tests if not (isinstance(test, Compare) and test.op == op)]
    return [InSet(plain[0].name, values, op == "!="), *rest]
