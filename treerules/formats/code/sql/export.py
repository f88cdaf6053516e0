"""SQL: one CASE expression. Each column is first made NULL where it is missing; SQL's own logic does the rest."""

import re
from collections.abc import Callable, Iterable
from typing import assert_never

from treerules.formats.arithmetic import expand_lets, infix
from treerules.formats.code.sql.dialects import Standard, dialect_named
from treerules.formats.executable import ExportError, answers, header, notices_blanks, refuse_characters
from treerules.formats.lowering import (
    NEVER,
    Lowered,
    LoweredTest,
    holds_numbers,
    holds_text,
    lower,
    parts_of,
    text_markers,
    typed_markers,
)
from treerules.model.conditions import And, Compare, InSet, IsMissing, Or
from treerules.model.expressions import Constant, Reference
from treerules.model.rules import Rule, RuleModel
from treerules.model.schema import Input, InputType, Outcome, Value

_FORBIDDEN = re.compile(r"[\x00\ud800-\udfff]")
_FLOAT_TYPES = "'double', 'double precision', 'float', 'numeric', 'real'"
_STANDARD_NOTE = "Standard SQL, for DuckDB and PostgreSQL. For another database, export with its dialect."
_LONGEST_CHAIN = 100  # databases parse `a OR b OR c` into a tree, and limit its depth


def write(model: RuleModel, *, dialect: str = "standard", gives: str = "outcome") -> str:
    given = answers(model, gives)
    refuse_characters(model, given, _FORBIDDEN, "SQL")
    writer = _Writer(model, dialect_named(dialect))
    guards = [f"  WHEN {writer.condition(IsMissing(i.name))} THEN NULL\n" for i in model.used_inputs if i.required]
    branches = [writer.branch(rule, answer) for rule, answer in zip(model.rules, given, strict=False)]
    default, size = writer.answer(given[-1]), writer.dialect.longest_case
    if size and len(branches) > size:
        groups = [_case(branches[start : start + size], "NULL") for start in range(0, len(branches), size)]
        sql = _case(guards, "COALESCE(\n" + ",\n".join([*groups, default]) + ")")
    else:
        sql = _case(guards + branches, default)
    writer.dialect.refuse_unparsable(sql)
    name = writer.dialect.name
    notes = "\n   ".join(header(model, _STANDARD_NOTE if name == "standard" else f"The SQL dialect is {name}."))
    return f"/* {notes} */\n{sql}\n"


def _case(branches: list[str], otherwise: str) -> str:
    return f"CASE\n{''.join(branches)}  ELSE {otherwise}\nEND" if branches else otherwise


class _Writer:
    def __init__(self, model: RuleModel, dialect: Standard) -> None:
        self.dialect = dialect
        self._schema = model.schema
        self._inputs = {item.name: item for item in model.used_inputs}
        if dialect.name == "standard" and any(name.lower() in ("true", "false") for name in model.schema.by_name):
            dialect.true, dialect.false = "(1 = 1)", "(1 = 0)"  # SQLite would read the column
        if dialect.folds_names:
            _refuse_twins(self._inputs, str.lower, "column", dialect)
        for item in model.used_inputs if dialect.ignores_trailing_spaces else ():
            texts = [value for value in (*item.categories, *typed_markers(item)) if isinstance(value, str)]
            _refuse_twins(texts, lambda text: text.rstrip(" "), f"value of {item.name!r}", dialect)
        self._operands = {item.name: self._input(item) for item in model.used_inputs}
        for name, expression in expand_lets(model, "SQL").items():
            self._operands[name] = f"({infix(expression, self._atom, 'NULLIF({}, 0)')})"

    def branch(self, rule: Rule, answer: Outcome) -> str:
        label = re.sub(r"[^\w .-]", "_", rule.name)
        condition = self.condition(lower(rule.condition, self._schema), "\n   ")
        return f"  /* {label} */\n  WHEN {condition}\n  THEN {self.answer(answer)}\n"

    def answer(self, value: Outcome) -> str:
        literal = self.dialect.literal(value)
        return self.dialect.double(literal) if isinstance(value, float) else literal

    def condition(self, condition: Lowered, gap: str = "") -> str:
        if condition == NEVER:
            return "1 = 0"
        if not isinstance(condition, And | Or):
            return self._test(condition)
        joiner = f"{gap} {'AND' if isinstance(condition, And) else 'OR'} "
        parts = [
            f"({self.condition(p)})" if isinstance(p, And | Or) else self.condition(p) for p in parts_of(condition)
        ]
        while len(parts) > _LONGEST_CHAIN:
            parts = [f"({joiner.join(parts[i : i + _LONGEST_CHAIN])})" for i in range(0, len(parts), _LONGEST_CHAIN)]
        return joiner.join(parts)

    def _test(self, test: LoweredTest) -> str:
        operand, item = self._operands[test.name], self._inputs.get(test.name)
        if item is None or holds_numbers(item):
            if notices_blanks(test) or (isinstance(test, Compare) and test.op in (">", ">=")):
                operand = self.dialect.without_nan.format(operand)
        elif holds_text(item) and notices_blanks(test):
            operand = f"CASE WHEN TRIM({operand}) <> '' THEN {operand} END"
        if isinstance(test, InSet):
            return self._membership(operand, test.values, test.negated)
        if isinstance(test, Compare):
            return f"{operand} {test.op} {self.dialect.literal(test.value)}"
        if isinstance(test, IsMissing):
            return f"{operand} IS {'NOT ' if test.negated else ''}NULL"
        assert_never(test)

    def _membership(self, operand: str, values: tuple[Value, ...], negated: bool) -> str:
        listed = ", ".join(map(self.dialect.literal, values))
        if len(values) == 1:
            return f"{operand} {'<>' if negated else '='} {listed}"
        return f"{operand} {'NOT IN' if negated else 'IN'} ({listed})"

    def _atom(self, atom: Constant | Reference) -> str:
        if isinstance(atom, Reference):
            return self._operands[atom.name]
        return self.dialect.double(self.dialect.number(atom.value))

    def _input(self, item: Input) -> str:
        """The column as a value of its type, or NULL where it holds a marker."""
        value = self._converted(item, self.dialect.column(item.name))
        markers = typed_markers(item)
        return f"CASE WHEN {self._membership(value, markers, True)} THEN {value} END" if markers else value

    def _converted(self, item: Input, column: str) -> str:
        dialect = self.dialect
        if holds_text(item) and item.categories:
            return dialect.text_column(column)
        if holds_text(item):
            return self._any_type_as_text(column)
        column = dialect.stored(column, text_markers(item))
        if item.type is InputType.DATE:
            return dialect.date_column(column)
        if item.type is InputType.DATETIME:
            return dialect.datetime_column(column)
        return column if item.type is InputType.BOOLEAN else dialect.double(column)

    def _any_type_as_text(self, column: str) -> str:
        """Rules that only ask whether an input is missing leave its type open."""
        text = self.dialect.cast_to_text(column)
        if self.dialect.type_name is None:
            return text
        is_float = f"LOWER({self.dialect.type_name.format(column)}) IN ({_FLOAT_TYPES})"
        return f"CASE WHEN NOT ({is_float} AND LOWER({text}) IN ('nan', '-nan')) THEN {text} END"


def _refuse_twins(texts: Iterable[str], as_read: Callable[[str], str], what: str, dialect: Standard) -> None:
    seen: dict[str, str] = {}
    for text in texts:
        twin = seen.setdefault(as_read(text), text)
        if twin != text:
            raise ExportError(f"{dialect.name} SQL", f"it takes {twin!r} and {text!r} for the same {what}. Rename one.")
