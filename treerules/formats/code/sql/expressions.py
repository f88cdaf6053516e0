"""Conditions and computed numbers in SQL. An expression has no variables, so each `let` is written where it is used."""

from collections.abc import Mapping
from functools import reduce
from typing import assert_never

from treerules.formats.code.sql.dialects.base import Dialect, fill
from treerules.formats.code.sql.typed_inputs import Column
from treerules.formats.executable import ExportError
from treerules.formats.lowering import NEVER, Lowered, LoweredTest, lower, negated_match, parts_of
from treerules.language.limits import MAX_FILE_BYTES
from treerules.model.conditions import And, Compare, CompareNames, Condition, InSet, IsMissing, Not, Or, TextMatch
from treerules.model.expressions import (
    CALENDAR_FUNCTIONS,
    Arithmetic,
    Call,
    Computed,
    Constant,
    Derived,
    Expression,
    Given,
    Let,
    Negate,
    Passed,
    Reference,
    precedence,
)
from treerules.model.rules import RuleModel
from treerules.model.schema import Value
from treerules.model.tolerance import Accuracy
from treerules.model.values import fold

_LONGEST_CHAIN = 100  # databases parse `a OR b OR c` into a tree, and limit its depth
_ADVICE = "Compute it beforehand and make it an input, or export to Python or PMML, which have variables."


def chain(operator: str, parts: list[str], gap: str = "") -> str:
    joiner = f"{gap} {operator} "
    while len(parts) > _LONGEST_CHAIN:
        parts = [f"({joiner.join(parts[i : i + _LONGEST_CHAIN])})" for i in range(0, len(parts), _LONGEST_CHAIN)]
    return joiner.join(parts)


def refuse_long(length: int, what: str) -> None:
    if length > MAX_FILE_BYTES:
        size = f"over {MAX_FILE_BYTES // 10**6} MB"
        raise ExportError("SQL", f"with every `let` written out in full, {what} would take {size}. {_ADVICE}")


class ExpressionWriter:
    def __init__(self, model: RuleModel, dialect: Dialect, columns: Mapping[str, Column]) -> None:
        self._schema, self._tolerance = model.schema, model.tolerance
        self._dialect, self._columns = dialect, columns
        self._derived: dict[str, str] = {}
        for let in model.used_lets:
            self._written, self._subject = 0, f"`let` {let.name!r}"
            self._derived[let.name] = self._definition(let, tolerant=True)
            if scale := self._tolerance.scales.get(let.name):
                self._written = 0
                self._derived[scale.name] = self._definition(scale, tolerant=False)
        self._written, self._subject = 0, "the expression"

    def answer(self, given: Given) -> str:
        dialect = self._dialect
        if not isinstance(given, Computed):
            return fill(dialect.double, dialect.number(given)) if isinstance(given, float) else dialect.literal(given)
        if isinstance(given, Passed):
            return self._columns[given.expression.name].as_read()
        number = self._atom(given.expression)
        if self._tolerance.accuracy(given.expression) is not Accuracy.EXACT:
            number = self._fill(dialect.on_paper, number, s=self._scale(given.expression))
        return self._fill(dialect.without_nan, number)

    def condition(self, condition: Condition, gap: str = "") -> str:
        return self._condition(lower(condition, self._schema), gap)

    def _condition(self, condition: Lowered, gap: str = "") -> str:
        if condition == NEVER:
            return "1 = 0"
        if not isinstance(condition, And | Or):
            return self._test(condition)
        parts = [
            f"({self._condition(p)})" if isinstance(p, And | Or) else self._condition(p) for p in parts_of(condition)
        ]
        return chain("AND" if isinstance(condition, And) else "OR", parts, gap)

    def _test(self, test: LoweredTest) -> str:
        match test:
            case IsMissing(name, negated):
                return f"{self._operand(name, (), present=True)} IS {'NOT ' if negated else ''}NULL"
            case Compare(name, op, value):
                operand = self._operand(name, (value,), present=op in (">", ">=") and self._dialect.nan_is_largest)
                return _comparison(operand, op, self._dialect.literal(value), self._slack(name))
            case CompareNames(name, op, other):
                left, right = (self._operand(side, None, present=True) for side in (name, other))
                return _comparison(left, op, right, self._slack(name, other))
            case InSet():
                return self._membership(test)
            case TextMatch() | Not():
                found = test if isinstance(test, TextMatch) else negated_match(test)
                before, after = "%" * (found.op != "starts with"), "%" * (found.op != "ends with")
                operand = self._operand(found.name, (found.value,), present=found is not test or not found.needle)
                return (
                    f"{operand} {'' if found is test else 'NOT '}LIKE {self._dialect.like(before, found.needle, after)}"
                )
        assert_never(test)

    def _membership(self, test: InSet) -> str:
        name, values, negated = test.name, test.values, test.negated
        column, literal = self._columns.get(name), self._dialect.literal
        if column and column.kind == "boolean":
            return _joined("OR", [column.is_truth(bool(value)) for value in values])
        operand = self._operand(name, values, present=negated)
        if slack := self._slack(name):
            self._count(len(values) * (len(operand) + len(slack)))
            tests = [_comparison(operand, "!=" if negated else "=", literal(value), slack) for value in values]
            return _joined("AND" if negated else "OR", tests)
        twins = [twin for twin in column.twins if twin in values] if column else []
        loose = dict.fromkeys(fold(v) if isinstance(v, str) else v for v in values if v not in twins)
        listed = ", ".join(map(literal, loose))
        if len(loose) == 1:
            tests = [f"{operand} {'<>' if negated else '='} {listed}"]
        else:
            tests = [f"{operand} {'NOT IN' if negated else 'IN'} ({listed})"] if loose else []
        if column and twins:
            # Naming the other twins changes nothing here, but keeps them apart when the SQL is imported.
            others = [twin for twin in column.twins if twin not in twins]
            exact = column.exactly(twins, negated)
            if others:
                exact = f"({exact} {'OR' if negated else 'AND'} {column.exactly(others, not negated)})"
            tests += [exact, *[f"{operand} IS NOT NULL"] * (negated and not loose)]
        return _joined("AND" if negated else "OR", tests)

    def _operand(self, name: str, against: tuple[Value, ...] | None, present: bool) -> str:
        if column := self._columns.get(name):
            return column.present(against) if present else column.value(against)
        sql = self._atom(Reference(name))
        return self._fill(self._dialect.without_nan, sql) if present else sql

    def _slack(self, *names: str) -> str | None:
        scales = [self._scale(Reference(name)) for name in names if name in self._tolerance.scales]
        if not scales:
            return None
        return self._fill(self._dialect.slack, scales[0] if len(scales) == 1 else f"({' + '.join(scales)})")

    def _scale(self, expression: Expression) -> str:
        return self._atom(self._tolerance.scale(expression), tolerant=False)

    def _definition(self, let: Derived, tolerant: bool) -> str:
        if isinstance(let, Let):
            return self._atom(let.expression, tolerant)
        terms = [self._atom(Constant(let.start))]
        for add in let.adds:
            if isinstance(add.amount, Constant):
                amount = self._dialect.number(add.amount.value)
            else:
                amount = f"COALESCE({self._fill(self._dialect.without_nan, self._atom(add.amount, tolerant))}, 0)"
            test = add.condition and self.condition(add.condition)
            terms.append(f"CASE WHEN {test} THEN {amount} ELSE 0 END" if test else amount)
        return f"({chain('+', terms)})"

    def _atom(self, expression: Expression, tolerant: bool = True) -> str:
        sql = self._number(expression, tolerant)
        return f"({sql})" if isinstance(expression, Arithmetic) else sql

    def _number(self, expression: Expression, tolerant: bool) -> str:
        """Within a scale, which is not `tolerant`, divisors and `round` get no slack."""
        dialect = self._dialect
        match expression:
            case Constant(value):
                return fill(dialect.double, dialect.number(float(value)))
            case Reference(name):
                sql = self._derived[name] if name in self._derived else self._columns[name].value()
                self._count(len(sql))
                return sql
            case Negate(operand):
                return f"(-{self._atom(operand, tolerant)})"
            case Arithmetic(op, left, right):
                binds = precedence(left) >= precedence(expression)
                first = self._number(left, tolerant) if binds else self._atom(left, tolerant)
                second = self._atom(right, tolerant)
                if op == "/" and tolerant and self._tolerance.divisor_slack(right):
                    second = self._fill(dialect.nonzero, second, s=self._scale(right))
                elif op == "/" and not (isinstance(right, Constant) and right.value):
                    second = f"NULLIF({second}, 0)"
                return f"{first} {op} {second}"
            case Call():
                return self._call(expression, tolerant)
        assert_never(expression)

    def _call(self, call: Call, tolerant: bool) -> str:
        dialect, function = self._dialect, call.function
        if function in CALENDAR_FUNCTIONS:
            columns = [self._columns[part.name] for part in call.arguments if isinstance(part, Reference)]
            as_is = [function == "hour" or column.kind == "date" for column in columns]
            days = [
                c.value() if plain else fill(dialect.day, c.value()) for c, plain in zip(columns, as_is, strict=True)
            ]
            return fill(dialect.double, fill(getattr(dialect, function), days[0], y=days[-1]))
        parts = [self._atom(argument, tolerant) for argument in call.arguments]
        if function == "abs":
            return f"ABS({parts[0]})"
        if function == "round":
            scale = self._scale(call.arguments[0]) if tolerant else "0"
            unit = fill(dialect.double, dialect.number(float(10 ** abs(call.digits))))
            return self._fill(dialect.rounded(call.digits >= 0), parts[0], s=scale, u=unit)
        parts = [self._fill(dialect.without_nan, part) for part in parts]
        return reduce(lambda x, y: self._fill(dialect.extreme(function == "min"), x, y=y), parts)

    def _fill(self, template: str, x: str, **others: str) -> str:
        parts = {"x": x, **others}
        self._count(sum(max(template.count(f"{{{hole}}}") - 1, 0) * len(part) for hole, part in parts.items()))
        return fill(template, x, **others)

    def _count(self, length: int) -> None:
        """Refuses before the text is built, since it can double with each `let` of a chain."""
        self._written += length
        refuse_long(self._written, self._subject)


def _joined(operator: str, tests: list[str]) -> str:
    return tests[0] if len(tests) == 1 else f"({chain(operator, tests)})"


def _comparison(left: str, op: str, right: str, slack: str | None) -> str:
    if slack is None:
        return f"{left} {op.replace('!=', '<>')} {right}"
    if op in ("=", "!="):
        return f"ABS({left} - {right}) {'<=' if op == '=' else '>'} {slack}"
    return f"{left} {op} {right} {'+' if op in ('>', '<=') else '-'} {slack}"
