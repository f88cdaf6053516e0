"""What each SQL expression comes to: a choice among literals, columns and computed numbers."""

import math
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import reduce
from typing import Any, cast

from sqlglot import exp

from treerules.formats.code.sql.dialects.sqlite import TINY
from treerules.formats.code.sql.importer.computed import NULL, Choice, Derivations, Number, Term, just, truncated
from treerules.formats.code.sql.importer.conditions import COMPARATORS, Conditions, is_condition
from treerules.formats.code.sql.importer.idioms import Holes, Node, bare
from treerules.formats.code.sql.importer.inputs import Field, Inputs
from treerules.formats.code.sql.importer.logic import ALWAYS, every, not_true
from treerules.formats.code.sql.importer.statement import Statement
from treerules.formats.lowering import NEVER
from treerules.model.conditions import And, Condition, Or
from treerules.model.expressions import (
    CALENDAR_FUNCTIONS,
    Add,
    Arithmetic,
    Call,
    Constant,
    Expression,
    Negate,
    Reference,
)
from treerules.model.schema import InputType
from treerules.model.values import as_number, fold

_PARTS = {"YEAR": "year", "MONTH": "month", "HOUR": "hour", "ISODOW": "weekday"}
_FUNCTIONS = {exp.Year: "year", exp.Month: "month", exp.Hour: "hour", exp.DayOfWeekIso: "weekday"}
_CASTS = {
    **dict.fromkeys(("DOUBLE", "FLOAT"), "number"),
    **dict.fromkeys(("TEXT", "VARCHAR", "NVARCHAR"), "text"),
    **dict.fromkeys(("TIMESTAMP", "DATETIME", "DATETIME2", "TIMESTAMPNTZ", "TIMESTAMPTZ"), "naive"),
    "DATE": "date",
    "TIME": "time",
}
_WORK_PER_VALUE = 3


class Values:
    def __init__(self, statement: Statement, inputs: Inputs) -> None:
        self._statement, self._dialect, self._inputs = statement, statement.dialect, inputs
        self.derived = Derivations(inputs.names)
        self.conditions = Conditions(statement, inputs, self.derived, self.value)
        self._idioms = statement.value_idioms

    def value(self, node: Node) -> Choice:
        choice = self._value(node)
        self._spend(node, [condition for condition, _ in choice.options])
        return choice

    def _spend(self, node: Node, conditions: Sequence[Condition], times: int = 1) -> None:
        if not self._inputs.settled:  # the second reading does the same work
            self._statement.spend(node, _WORK_PER_VALUE + times * sum(map(_work, conditions)))

    def _value(self, node: Node) -> Choice:
        node = bare(node)
        if node is None:  # sqlglot lets some operators stand without an operand
            self._statement.fail(node, "An operator or function lacks a value.")
        meaning, holes = self._idioms.find(node)
        if meaning:
            return self._idiom(node, meaning, holes)
        if isinstance(node, exp.Column) and not node.is_star:
            return just(self._inputs.field(node))
        if isinstance(node, exp.Dot) and isinstance(inner := bare(node.this), exp.Column):  # PostgreSQL's (a).b
            return just(self._inputs.field(exp.column(node.expression, table=inner.this)))
        if isinstance(node, exp.Null):
            return NULL
        if (literal := self._literal(node)) is not None:
            return just(literal)
        if is_condition(node):
            options = [(self.conditions.holds(node, truth), truth) for truth in (True, False)]
            two_valued = isinstance(node, exp.Is) or (
                type(node) in COMPARATORS and all(self.value(side).never_null for side in (node.this, node.expression))
            )
            constants = (just(truth) for condition, truth in options if condition == ALWAYS)
            return next(constants, Choice(options, two_valued))
        if isinstance(node, exp.Case | exp.If):
            return self._marked(node) or self._first(
                node, [(c, self.value(then)) for c, then, _ in self.branches(node)]
            )
        if isinstance(node, exp.Coalesce):
            return self._coalesce(node, [self.value(part) for part in (node.this, *node.expressions)])
        if isinstance(node, exp.Nullif):
            first, second = self.value(node.this), self.value(node.expression)
            if second.only == "":
                return first
            differs = not_true(self.conditions.compare(node, first, "=", second))
            return Choice([(every([condition, differs]), term) for condition, term in first.options])
        return self._conversion(node) or self._calculation(node) or self.conditions.refuse(node)

    def is_plain_case(self, node: Node) -> bool:
        """Whether its branches can be rules of their own."""
        return isinstance(node, exp.Case | exp.If) and not self._idioms.find(node)[0] and not self._marked(node)

    def branches(self, case: Node) -> Iterator[tuple[Condition, Node, Node]]:
        """Each WHEN as its condition, its result and its own node, and then the ELSE."""
        whens = case.args["ifs"] if isinstance(case, exp.Case) else [case]
        subject = self.value(case.this) if isinstance(case, exp.Case) and case.this else None
        for when in whens:
            result = when.args["true"]
            if isinstance(result, exp.Null) and self._statement.condition_idioms.find(when.this)[0] == "guard":
                continue  # rules refuse these values by themselves
            if subject is None:
                yield self.conditions.holds(when.this), result, when.this
            else:
                yield self.conditions.compare(when.this, subject, "=", self.value(when.this)), result, when.this
        otherwise = case.args.get("default" if isinstance(case, exp.Case) else "false")
        yield ALWAYS, otherwise or exp.Null(), otherwise or whens[-1].args["true"]

    def number(self, node: Node, choice: Choice) -> tuple[Condition, Number]:
        """The choice as one number, and the condition under which it has one."""
        if len(choice.options) == 1:
            return choice.options[0][0], self._as_number(node, choice.options[0][1])
        return self._score(node, [(1.0, choice)])

    def category(self, node: Node, choice: Choice) -> str | None:
        """The name of the input, if the choice is just a category as it is."""
        field, inputs = choice.only, self._inputs
        if not (isinstance(field, Field) and inputs.settled and inputs.type(field.name) is InputType.CATEGORY):
            return None
        if field.case in ("lower", "upper"):
            self.conditions.refuse(node)
        inputs.use(field, node)
        return field.name

    def _literal(self, node: Node) -> Term | None:
        if isinstance(node, exp.Boolean):
            return bool(node.this)
        if isinstance(node, exp.Introducer) and isinstance(node.expression, exp.HexString):
            return bytes.fromhex(node.expression.name).decode(errors="replace")
        # sqlglot takes PostgreSQL's E'' for bytes.
        if isinstance(node, exp.National | exp.RawString | exp.ByteString) or (
            isinstance(node, exp.Literal) and node.is_string
        ):
            return str(node.name)
        if not isinstance(node, exp.Literal):
            return None
        number = as_number(node.name)
        if number is None or math.isinf(number):
            self._statement.fail(
                node, f"float64 cannot hold {node.name[:40]} exactly.", "If it is a code, put it in quotes."
            )
        return int(node.name) if node.name.isdigit() else number

    def _first(self, node: Node, branches: Sequence[tuple[Condition, Choice]]) -> Choice:
        options: list[tuple[Condition, Term]] = []
        unmet: list[Condition] = []
        for condition, choice in branches:
            options += [(every([*unmet, condition, own]), term) for own, term in choice.options]
            unmet.append(not_true(condition))
            self._spend(node, unmet, times=max(len(choice.options), 1))
        return Choice([option for option in options if option[0] != NEVER], all(c.never_null for _, c in branches))

    def _coalesce(self, node: Node, choices: Sequence[Choice]) -> Choice:
        branches = [(self.derived.not_null(choice), choice) for choice in choices[:-1]]
        found = self._first(node, [*branches, (ALWAYS, choices[-1])])
        return found._replace(never_null=any(choice.never_null for choice in choices))

    def _marked(self, case: Node) -> Choice | None:
        """An export's `CASE WHEN x NOT IN (markers) THEN x END`."""
        whens: list[Node] = case.args.get("ifs") or []
        if not self._statement.exported or len(whens) != 1 or case.args.get("default") or case.this:
            return None
        test = bare(whens[0].this)
        if isinstance(test, exp.Or):  # a category that is spelt like a marker; testing it notes its spelling
            self.conditions.holds(test.expression)
            test = bare(test.this)
        listing = bare(test.this) if isinstance(test, exp.Not) else test if test.args.get("negate") else None
        if not isinstance(listing, exp.In):
            return None
        tested, field = self.value(listing.this).only, self.value(whens[0].args["true"]).only
        if not (isinstance(tested, Field) and isinstance(field, Field) and tested.name == field.name):
            return None
        listed: list[Any] = [self.value(member).only for member in listing.expressions]
        if any(marker is None or isinstance(marker, Field | Number) for marker in listed):
            return None
        markers = [m if tested.case else self._inputs.literal(tested, m, "=", listing) for m in listed]
        return just(field._replace(markers=(*field.markers, *markers)))

    def _idiom(self, node: Node, meaning: str, holes: Holes) -> Choice:
        if meaning in CALENDAR_FUNCTIONS:
            return self._calendar(node, meaning, [holes[hole] for hole in sorted(holes)])
        if meaning == "passed":
            field = self.value(holes["x"]).only
            spellings = [self.value(when.args["true"]).only for when in holes["y"].args.get("ifs") or ()]
            if not isinstance(field, Field) or not all(isinstance(text, str) for text in spellings):
                self.conditions.refuse(node)
            self._inputs.note_categories(field.name, list(map(str, spellings)))
            return just(field)
        if meaning == "usual":
            choice = self.value(holes["x"])
            if isinstance(choice.only, Field):
                self._inputs.note_usual(choice.only.name, [literal.name for literal in holes["l"]])
            return choice
        if meaning in ("min", "max"):
            return self._call(node, meaning, [self.value(holes["x"]), self.value(holes["y"])])
        if meaning.startswith("round"):
            unit = self.value(holes["u"]).only
            digits = round(math.log10(unit)) if isinstance(unit, float) and unit >= 1 else 0
            if unit != 10.0**digits:
                self.conditions.refuse(node)
            return self._round(node, self.value(holes["x"]), digits if meaning == "round" else -digits)
        return self._converted(node, self.value(holes["x"]), meaning)

    def _conversion(self, node: Node) -> Choice | None:
        if isinstance(node, exp.Cast):
            kind, sizes = node.to.this.name, [int(size.name) for size in node.to.expressions if size.name.isdigit()]
            if self._dialect.lacks_types and _CASTS.get(kind) not in ("number", "text"):
                self._statement.fail(node, "SQLite has no such type, and takes the value's leading number instead.")
            if kind == "DECIMAL" and (sizes or self._dialect.name in ("postgres", "standard")):
                number = self._converted(node, self.value(node.this), "number")
                return self._round(node, number, [*sizes, 0][1]) if sizes else number
            if kind not in _CASTS or (_CASTS[kind] == "text" and sizes):
                return None
            return self._converted(node, self.value(node.this), _CASTS[kind])
        if isinstance(node, exp.Collate) and self._statement.exported:  # as 0.1.0 wrote it
            text = node.this.this if isinstance(node.this, exp.Cast) else node.this
            return self.value(text)
        others = [key for key, part in node.args.items() if part and key != "this"]
        if isinstance(node, exp.Lower | exp.Upper):
            return self._converted(node, self.value(node.this), node.key)
        if isinstance(node, exp.Trim) and not others:
            return self._converted(node, self.value(node.this), "trimmed")
        if isinstance(node, exp.Date | exp.TsOrDsToDate | exp.DateStrToDate) and set(others) <= {
            "default_date",
            "safe",
        }:
            return self._converted(node, self.value(node.this), "date")
        if isinstance(node, exp.Replace) and self._statement.exported:
            old, new = (self.value(node.args.get(key) or exp.Null()).only for key in ("expression", "replacement"))
            if isinstance(old, str) and isinstance(new, str) and fold(old) == fold(new):
                return self.value(node.this)
        return None

    def _converted(self, node: Node, choice: Choice, how: str) -> Choice:
        if how in ("same", "divisor") or (how == "text" and self._statement.exported):
            return choice
        return choice._replace(options=[(when, self._convert(node, term, how)) for when, term in choice.options])

    def _convert(self, node: Node, term: Term, how: str) -> Term:
        if how == "number":
            if isinstance(term, Field):
                self._inputs.note(term.name, "number")
                return (
                    term
                    if self._statement.exported
                    else self._as_number(node, term._replace(cast=None))._replace(whole=False)
                )
            number = term._replace(whole=False) if isinstance(term, Number) else as_number(term)
            return self.conditions.refuse(node) if number is None else number
        if isinstance(term, str):
            if how in ("date", "time") and re.search(r"-\d+[ T]\d", term):  # a timestamp, which the cast would cut
                self._statement.fail(node, f"{term!r} is more than a {how}.", f"Write only the {how}.")
            changes: dict[str, Callable[[str], str]] = {"lower": str.lower, "upper": str.upper, "trimmed": str.strip}
            return changes.get(how, str)(term)
        if not isinstance(term, Field):
            self.conditions.refuse(node)
        if how in ("lower", "upper", "folded", "exact"):
            return term._replace(case=how)
        if how == "trimmed":
            return term
        if how != "text":
            self._inputs.note(term.name, how)
        if how == "time":
            self._inputs.note(term.name, "cut to time")
        return term._replace(as_day=term.as_day or how == "date", cast=how if how in ("text", "time") else None)

    def _calculation(self, node: Node) -> Choice | None:
        if isinstance(node, exp.Add | exp.Sub):
            return self._sum(node)
        if isinstance(node, exp.Mul):
            left, right = self.value(node.this), self.value(node.expression)
            if right.only == TINY and isinstance(left.only, float):  # how an export writes a tiny number
                return just(left.only * TINY)
            return self._combined(node, [left, right], _product)
        if isinstance(node, exp.Div | exp.IntDiv):
            return self._quotient(node)
        if isinstance(node, exp.Neg):
            operand = self.value(node.this)
            if isinstance(operand.only, int | float):
                return just(-operand.only)
            return self._combined(node, [operand], Negate)
        if isinstance(node, exp.Abs):
            return self._call(node, "abs", [self.value(node.this)])
        if isinstance(node, exp.Round) and not node.args.get("truncate"):
            digits = self.value(node.args["decimals"]).only if node.args.get("decimals") else 0
            if type(digits) is not int:
                return None
            return self._round(node, self.value(node.this), digits if self._dialect.rounds_to_tens else max(digits, 0))
        if isinstance(node, exp.Least | exp.Greatest) or (isinstance(node, exp.Min | exp.Max) and node.expressions):
            choices = [self.value(part) for part in (node.this, *node.expressions)]
            return reduce(lambda left, right: self._extreme(node, left, right), choices)
        if isinstance(node, exp.Extract) and node.name.upper() in _PARTS:
            return self._calendar(node, _PARTS[node.name.upper()], [node.expression])
        if type(node) in _FUNCTIONS:
            return self._calendar(node, _FUNCTIONS[type(node)], [node.this])
        # With DAY, some databases count periods of 24 hours.
        units = {"standard": (), "trino": (), "spark": ("",), "databricks": ()}.get(self._dialect.name, ("", "DAY"))
        if isinstance(node, exp.DateDiff) and node.text("unit").upper() in units:
            return self._calendar(node, "days_between", [node.expression, node.this])
        return None

    def _as_number(self, node: Node, term: Term) -> Number:
        if isinstance(term, Number):
            return term
        if isinstance(term, Field):
            self._inputs.note(term.name, "ordered")
            self._inputs.use(term, node)
            if self._inputs.settled and self._inputs.type(term.name) is not InputType.NUMBER:
                kind = self._inputs.type(term.name)
                self._statement.fail(node, f"A number is needed here, but {term.name} is a {kind}.")
            return Number(Reference(term.name), self._inputs.is_whole(term.name))
        if isinstance(term, str):
            self._statement.fail(node, f"A number is needed here, but {term!r} is text.")
        return Number(Constant(float(term)), isinstance(term, int))

    def _combined(self, node: Node, choices: Sequence[Choice], build: Callable[..., Expression]) -> Choice:
        conditions, numbers = zip(*(self.number(node, choice) for choice in choices), strict=True)
        expression = build(*(number.expression for number in numbers))
        picks = isinstance(node, exp.Min | exp.Max | exp.Least | exp.Greatest)
        whole = self._whole_if_picked(numbers) if picks else _whole([own.whole for own in numbers])
        return Choice([(every(conditions), Number(expression, whole))], all(choice.never_null for choice in choices))

    def _call(self, node: Node, function: Any, choices: Sequence[Choice]) -> Choice:
        return self._combined(node, choices, lambda *parts: Call(function, parts))

    def _round(self, node: Node, choice: Choice, digits: int) -> Choice:
        condition, number = self.number(node, choice)
        rounded = Call("round", (number.expression, Constant(float(digits))))
        # A rounded integer is an integer in some databases only.
        return Choice([(condition, Number(rounded, False if number.whole is False else None))], choice.never_null)

    def _extreme(self, node: Node, left: Choice, right: Choice) -> Choice:
        both = self._call(node, "min" if isinstance(node, exp.Least | exp.Min) else "max", [left, right])
        skips = self._dialect.least_skips_null
        if skips is None:
            hint = "Name the database with --dialect."
            self._statement.fail(node, "Some databases skip a NULL here, and others give NULL.", hint)
        return self._coalesce(node, [both, left, right]) if skips else both

    def _sum(self, node: Node) -> Choice:
        terms, first = [], node
        while isinstance(first, exp.Add | exp.Sub):
            terms.append((1.0 if isinstance(first, exp.Add) else -1.0, first.expression))
            first = first.this
        parts = [(sign, self.value(part)) for sign, part in [(1.0, first), *reversed(terms)]]
        known = [choice.only for _, choice in parts]
        if all(isinstance(text, str) and sign > 0 for text, (sign, _) in zip(known, parts, strict=True)):
            return just("".join(map(str, known))) if self._dialect.name == "tsql" else self.conditions.refuse(node)
        days = [t for t in known if isinstance(t, Field) and (t.as_day or self._inputs.is_named_date(t.name))]
        if len(days) == len(parts) == 2 and parts[1][0] < 0 and self._dialect.subtracts_dates:
            return self._calendar(node, "days_between", [node.expression, node.this])
        if any(len(choice.options) > 1 for _, choice in parts):
            return Choice([self._score(node, parts)], all(choice.never_null for _, choice in parts))
        total = parts[0][1]
        for sign, choice in parts[1:]:
            total = self._combined(node, [total, choice], lambda x, y, s=sign: Arithmetic("+" if s > 0 else "-", x, y))
        return total

    def _score(self, node: Node, parts: Sequence[tuple[float, Choice]]) -> tuple[Condition, Number]:
        """A sum with a CASE or COALESCE among its terms. The condition says when SQL's sum is not NULL."""
        start, adds, kinds = 0.0, [], []
        for sign, choice in parts:
            numbers = [self._as_number(node, term) for _, term in choice.options]
            kinds.append(self._whole_if_picked(numbers))
            for (condition, term), (amount, _) in zip(choice.options, numbers, strict=True):
                if sign < 0:
                    amount = Constant(-amount.value) if isinstance(amount, Constant) else Negate(amount)
                if isinstance(amount, Constant) and condition == ALWAYS and not start:
                    start = amount.value
                elif amount != Constant(0.0):
                    adds.append(Add(amount, None if condition in (ALWAYS, self.derived.present(term)) else condition))
        not_null = every(self.derived.not_null(choice) for _, choice in parts)
        return not_null, Number(self.derived.score(start, adds), _whole(kinds))

    def _whole_if_picked(self, numbers: Sequence[Number]) -> bool | None:
        """SQLite leaves the one that is picked as it is. The others give all of them one type."""
        kinds = {number.whole for number in numbers}
        return None if self._dialect.lacks_types and len(kinds) > 1 else _whole(kinds)

    def _quotient(self, node: Node) -> Choice:
        divisor = bare(node.expression)
        guarded = isinstance(divisor, exp.Nullif) and self.value(divisor.expression).only == 0
        sides = [self.value(node.this), self.value(divisor.this if guarded else divisor)]
        [(condition, term)] = self._combined(node, sides, lambda x, y: Arithmetic("/", x, y)).options
        quotient, dialect = cast(Number, term), self._dialect
        if self._statement.exported:  # every number in an export is a double
            return Choice([(condition, quotient._replace(whole=False))])
        if dialect.divides_by_zero and not guarded and not (isinstance(sides[1].only, int | float) and sides[1].only):
            hint = "Write NULLIF(divisor, 0), which makes it missing, as in rules."
            self._statement.fail(node, "In DuckDB, a division by zero gives infinity.", hint)
        divides_whole = isinstance(node, exp.IntDiv) or dialect.divides_whole
        if quotient.whole and divides_whole:
            return Choice([(condition, Number(truncated(quotient.expression), True))])
        if isinstance(node, exp.IntDiv) or (quotient.whole is not False and divides_whole is not False):
            hint = "Say what a column holds with --type COLUMN=number or COLUMN=integer, and name the --dialect."
            self._statement.fail(node, "Some databases drop the fraction when they divide integers.", hint)
        return Choice([(condition, quotient._replace(whole=False))])

    def _calendar(self, node: Node, function: Any, arguments: Sequence[Node]) -> Choice:
        names = []
        for argument in arguments:
            while isinstance(argument, exp.TimeStrToTime):  # sqlglot's own wrapping
                argument = argument.this
            field = self.value(argument).only
            if not isinstance(field, Field) or (field.as_day and function == "hour" and not self._statement.exported):
                self.conditions.refuse(node)
            self._inputs.note(field.name, "naive" if function == "hour" else "date")
            self._inputs.use(field._replace(as_day=False), node)
            names.append(Reference(field.name))
        # EXTRACT gives an integer in some databases and a decimal in others.
        return just(Number(Call(function, tuple(names)), True if function == "days_between" else None))


def _work(condition: Condition, depth: int = 0) -> int:
    """Its tests. Each is compared again at every level above it, so the deep ones count more."""
    if isinstance(condition, And | Or):
        return sum(_work(part, depth + 1) for part in condition.parts)
    return max(depth - 1, 1)


def _product(left: Expression, right: Expression) -> Expression:
    """People multiply by 1.0 only to keep the fraction of a quotient."""
    return right if left == Constant(1.0) else left if right == Constant(1.0) else Arithmetic("*", left, right)


def _whole(kinds: Collection[bool | None]) -> bool | None:
    return False if False in kinds else None if None in kinds else True
