"""JSONLogic. Null counts as 0 there, so a test that it could pass comes after a check that the value is present."""

import json
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from datetime import date, time
from typing import Any, NoReturn, assert_never

from treerules.formats.executable import ExportError, answers, header, refuse_characters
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
from treerules.formats.standards.arithmetic import MAX_TERMS, Operation, Part, Term, Terms, moment_digits
from treerules.model.conditions import (
    And,
    Comparator,
    Compare,
    CompareNames,
    InSet,
    IsMissing,
    Not,
    Or,
    TextMatch,
    iter_tests,
    literals,
    tested_names,
)
from treerules.model.errors import TreeRulesError
from treerules.model.expressions import (
    Call,
    Computed,
    Derived,
    Expression,
    Given,
    Let,
    Passed,
    Reference,
    iter_references,
)
from treerules.model.rules import RuleModel
from treerules.model.schema import Input, InputType, Value
from treerules.model.tolerance import DECADES, GRIDS, Accuracy
from treerules.model.values import ValueReader, fold

Logic = Any

_FORBIDDEN = re.compile(r"[\ud800-\udfff]")
# datalogic compares such text by meaning, so that "1d" equals "24h".
_LIKE_A_TIME = re.compile(r"\d.*[dhmsT]", re.DOTALL)
# Where the digits stand in ISO text. Times are compared as numbers, because json-logic-java orders no text.
_DIGITS = {
    InputType.DATE: [(0, 4), (5, 2), (8, 2)],
    InputType.DATETIME: [(0, 4), (5, 2), (8, 2), (11, 2), (14, 2), (17, 2)],
    InputType.TIME: [(0, 2), (3, 2), (6, 2)],
}
_SPACES = list(" \t\r\n\xa0\u3000")
_NO_FRACTION = 1.5 * 2**52  # adding this and taking it off again rounds a float to a whole number
_OPERATORS = {"=": "===", "!=": "!=="}


def write(model: RuleModel, *, gives: str = "outcome", dotted: str | None = None) -> str:
    """`dotted` says whether a name with a dot is a `path` into nested objects, or one `key`."""
    if dotted not in (None, "path", "key"):
        raise TreeRulesError(f"A dotted name is a 'path' or a 'key', not {dotted!r}.")
    given = answers(model, gives)
    refuse_characters(model, given, _FORBIDDEN, "JSONLogic")
    writer = _Writer(model, dotted)
    # The format has no comments, so the header is the result of a branch that is never taken.
    branches: list[list[Logic]] = [[False, " ".join(header(model, times_as_text=True))]]
    branches += ([fault, None] for item in model.used_inputs for fault in writer.faults(item))
    for rule, answer in zip(model.rules, given, strict=False):
        branches.append([writer.condition(lower(rule.condition, model.schema), set()), writer.given(answer)])
    branches.append([writer.given(given[-1])])
    if model.used_lets:
        writer.refuse_if_long(branches, writer.longest)
    lines = ",\n".join("  " + json.dumps(branch, ensure_ascii=False)[1:-1] for branch in branches)
    return f'{{"if": [\n{lines}\n]}}\n'


class _Writer:
    def __init__(self, model: RuleModel, dotted: str | None) -> None:
        self._model, self._dotted = model, dotted
        self._inputs = {item.name: item for item in model.used_inputs}
        self._terms = Terms(model.tolerance, "JSONLogic")
        self._sizes: dict[int, tuple[int, Logic]] = {}
        # There are no variables, so a derived number is written out wherever it is used.
        self._values: dict[str, Logic] = {}
        self._checks: dict[str, list[Logic]] = {}
        for let in model.used_lets:
            self._derive(let, False)
            self.refuse_if_long([self._values[let.name], self._checks[let.name]], let.name, MAX_TERMS // 5)
            if scale := model.tolerance.scales.get(let.name):
                self._derive(scale, True)

    @property
    def longest(self) -> str:
        return max((let.name for let in self._model.used_lets), key=lambda name: self._size(self._values[name]))

    def refuse_if_long(self, logic: Logic, name: str, most: int = 4 * MAX_TERMS) -> None:
        if self._size(logic) > most:
            advice = "Compute it beforehand and make it an input, or export to a target that has variables."
            raise ExportError("JSONLogic", f"`let` {name!r} is too long to write out wherever it is used. {advice}")

    def faults(self, item: Input) -> list[Logic]:
        """When the input's value allows no answer."""
        name, raw = item.name, self._variable(item.name)
        unusable: list[Logic] = []
        if holds_numbers(item):
            unusable.append({"!==": [raw, {"+": [raw]}]})
        if item.type is InputType.BOOLEAN:
            unusable.append({"and": [{"!==": [raw, True]}, {"!==": [raw, False]}]})
        if item.type in _DIGITS:
            marks, where = (":", [2]) if item.type is InputType.TIME else ("--", [4, 7])
            unusable.append({"!==": [{"cat": [_text(raw, at, 1) for at in where]}, marks]})
        if item.type is InputType.DATETIME:
            offset = {"and": [{"in": [_text(raw, -6, 1), ["+", "-"]]}, {"===": [_text(raw, -3, 1), ":"]}]}
            utc = {"or": [_ends_with(raw, "Z"), _ends_with(raw, "+00:00")]}
            unusable += [{"!": [utc]}] if item.aware else [{"and": [offset, {"!": [utc]}]}]
            unusable += [utc] if item.aware is False else []
        if item.valid:
            unusable += (self._compare(name, "<", item.valid[0]), self._compare(name, ">", item.valid[1]))
        if holds_text(item) and (item.categories or item.missing_markers):  # nothing here can trim text
            padded = {"or": [{"in": [end, _SPACES]} for end in (_text(raw, 0, 1), _text(raw, -1))]}
            listed: list[Value | None] = [value for value in item.categories if value != str(value).strip()]
            unusable.append({"and": [padded, {"!": [_among(raw, listed)]}]} if listed else padded)
            unusable += self._in_another_case(item)
        found = [self.missing(name)] if item.required else []
        return [*found, {"and": [{"!": [self.missing(name)]}, _joined("or", unusable)]}] if unusable else found

    def _in_another_case(self, item: Input) -> list[Logic]:
        """True for a spelling such as `rEnT`, which treerules reads as a value that matters and the tests here miss."""
        raw = self._variable(item.name)
        tested = (value for test in self._model.used_tests if test.name == item.name for value in literals(test))
        values = item.categories if item.type is InputType.ORDERED else tuple(tested)
        texts = dict.fromkeys(map(str, (*values, *typed_markers(item))))
        alike = [_letter_by_letter(raw, text) for text in texts if text.lower() != text.upper()]
        usual = _spellings(item, dict.fromkeys([*item.categories, *texts]))
        return [{"and": [{"!": [_among(raw, usual)]}, _joined("or", alike)]}] if alike else []

    def given(self, given: Given) -> Logic:
        if not isinstance(given, Computed):
            return given
        if isinstance(given, Passed):
            cause = f"an output passes on {given.expression.name!r} in its declared letter case, which it cannot do."
            raise ExportError("JSONLogic", cause)
        value, checks = self._calculation(given.expression, False)
        tolerance = self._model.tolerance
        if tolerance.accuracy(given.expression) is not Accuracy.EXACT:
            value = _on_paper(value, self._logic(self._terms.of(tolerance.scale(given.expression), True)))
        return {"if": [_joined("or", checks), None, value]} if checks else value

    def condition(self, condition: Lowered, present: set[str]) -> Logic:
        """`present` holds the names that earlier parts of the enclosing conjunctions have checked."""
        if condition == NEVER:
            return False
        if isinstance(condition, Or):
            return {"or": [self.condition(part, set(present)) for part in parts_of(condition)]}
        parts = []
        for part in parts_of(condition) if isinstance(condition, And) else (condition,):
            if isinstance(part, And | Or):
                parts.append(self.condition(part, present))
                continue
            for name in self._to_check(part):
                if name not in present and self._checks.get(name, True):
                    present.add(name)
                    parts.append({"!": [self.missing(name)]})
            parts.append(self._test(part))
        return _joined("and", parts)

    def missing(self, name: str) -> Logic:
        if name in self._values:
            return _joined("or", self._checks[name]) if self._checks[name] else False
        item, raw = self._inputs[name], self._variable(name)
        blanks: list[Value | None] = [None] if holds_text(item) else [None, "", *text_markers(item)]
        markers = typed_markers(item)
        if item.type in _DIGITS:
            found = [_among(raw, blanks), *(self._compare(name, "=", marker) for marker in markers)]
        else:
            found = [_among(raw, [*blanks, *_spellings(item, markers)])]
        if holds_text(item):  # only a run of spaces reads the same with a space before it and after it
            found.append({"===": [{"cat": ["#", raw, " "]}, {"cat": ["# ", raw]}]})
        if holds_numbers(item) or (holds_text(item) and not item.categories):
            found.append(_is_nan(raw))
        return _joined("or", found)

    def _to_check(self, test: LoweredTest) -> tuple[str, ...]:
        if isinstance(test, InSet):
            fails_anyway = not (test.negated or test.name in self._values or isinstance(test.values[0], date | time))
            return () if fails_anyway else (test.name,)
        return tested_names(test) if isinstance(test, Compare | CompareNames) else ()

    def _test(self, test: LoweredTest) -> Logic:
        if isinstance(test, TextMatch | Not):
            self._refuse_text(next(iter_tests(test)).name)
        item = self._inputs.get(test.name)
        if isinstance(test, CompareNames):
            if item and holds_text(item):
                self._refuse_text(test.name)
            return self._compare(test.name, test.op, Reference(test.other))
        if isinstance(test, Compare):
            return self._compare(test.name, test.op, test.value)
        if isinstance(test, IsMissing):
            holds = self.missing(test.name)
        elif not isinstance(test, InSet):
            assert_never(test)
        elif item and item.type is InputType.TEXT:
            self._refuse_text(test.name)
        elif (item and item.type in _DIGITS) or self._terms.slack(test.name) is not None:
            holds = _joined("or", [self._compare(test.name, "=", value) for value in test.values])
        else:
            holds = _among(self._logic(Reference(test.name)), _spellings(item, test.values) if item else [*test.values])
        return {"!": [holds]} if test.negated else holds

    def _refuse_text(self, name: str) -> NoReturn:
        raise ExportError("JSONLogic", f"the test on the text of {name!r} ignores letter case, which it cannot do.")

    def _compare(self, name: str, op: Comparator, other: Value | Reference) -> Logic:
        operator = _OPERATORS.get(op, op)
        if name in self._inputs and self._inputs[name].type in _DIGITS:
            (whole, fraction), (other_whole, other_fraction) = self._moment(Reference(name)), self._moment(other)
            if self._inputs[name].type is InputType.DATE:
                return {operator: [whole, other_whole]}
            return {operator: [{"+": [{"-": [whole, other_whole]}, {"-": [fraction, other_fraction]}]}, 0]}
        if tolerant := self._terms.compare(name, op, other):
            return self._logic(tolerant)
        assert isinstance(other, float | Reference)
        return {operator: [self._logic(Reference(name)), self._logic(other)]}

    def _moment(self, moment: Value | Reference) -> tuple[Logic, Logic]:
        """Its digits down to the second as one number, and the fraction of that second."""
        if not isinstance(moment, Reference):
            return moment_digits(moment)
        item, text = self._inputs[moment.name], self._padded(moment.name)
        spans = _DIGITS[item.type]
        return _number([_text(text, *span) for span in spans]), _number(["0.", _text(text, spans[-1][0] + 3, 6)])

    def _padded(self, name: str) -> Logic:
        """ISO text without its zone, and with zeros for the digits that it leaves out."""
        item, raw = self._inputs[name], self._variable(name)
        if item.type is InputType.DATE:
            return raw
        if item.type is InputType.DATETIME and item.aware is not False:
            raw = {"if": [_ends_with(raw, "Z"), _text(raw, 0, -1), _ends_with(raw, "+00:00"), _text(raw, 0, -6), raw]}
        return {"cat": [raw, "0" * 16]}

    def _derive(self, let: Derived, plain: bool) -> None:
        if isinstance(let, Let):
            self._values[let.name], self._checks[let.name] = self._calculation(let.expression, plain)
            return
        amounts = [_literal(float(let.start))]
        for add in let.adds:
            amount, checks = self._calculation(add.amount, plain)
            tests = [self.condition(lower(add.condition, self._model.schema), set())] if add.condition else []
            tests += [{"!": [_joined("or", checks)]}] if checks else []
            amounts.append({"if": [_joined("and", tests), amount, 0]} if tests else amount)
        self._values[let.name], self._checks[let.name] = _joined("+", amounts), []

    def _calculation(self, expression: Expression, plain: bool) -> tuple[Logic, list[Logic]]:
        """The value, and the checks for it being missing: in an order in which no engine meets a null or a zero."""
        term = self._terms.of(expression, plain)
        names = dict.fromkeys(reference.name for reference in iter_references(expression))
        checks = [self.missing(name) for name in names if self._checks.get(name, True)]
        checks += map(self._logic, self._terms.zero_divisors(expression, plain))
        value = self._logic(term)
        return value, [*checks, _is_nan(value)] if names and isinstance(term, Operation) else checks

    def _logic(self, term: Term) -> Logic:
        assert not isinstance(term, Call)
        if isinstance(term, Reference):
            return self._values[term.name] if term.name in self._values else self._variable(term.name)
        if isinstance(term, Part):
            spans = _DIGITS[self._inputs[term.name].type]
            span = spans[-3] if term.part == "hour" else spans[("year", "month", "day").index(term.part)]
            return {"+": [_text(self._padded(term.name), *span)]}
        if not isinstance(term, Operation):
            return _literal(term)
        parts = [self._logic(operand) for operand in term.operands]
        if term.operator == "abs":
            return {"max": [parts[0], {"-": parts}]}
        if term.operator == "floor":
            return {"-": [parts[0], {"%": [parts[0], 1]}]}
        return {_OPERATORS.get(term.operator, term.operator): parts}

    def _variable(self, name: str) -> Logic:
        """`var` reads a dot as a step into an object, and "" as the whole record. `val` takes any key."""
        if name and "." not in name:
            return {"var": name}
        if self._dotted is None or (self._dotted == "path" and not all(name.split("."))):
            raise ExportError(
                "JSONLogic",
                f"no operator reads {name!r} both as one key and as a path. Give dotted='path' (--dotted path) if your "
                "records nest it, or dotted='key' for an engine that has the operator `val`, such as datalogic.",
            )
        return {"var" if self._dotted == "path" else "val": name}

    def _size(self, logic: Logic) -> int:
        if not isinstance(logic, dict | list):
            return 1
        if id(logic) not in self._sizes:  # parts are shared; keeping each alive keeps its id its own
            self._sizes[id(logic)] = sum(map(self._size, logic.values() if isinstance(logic, dict) else logic)), logic
        return self._sizes[id(logic)][0]


def _spellings(item: Input, values: Iterable[Value]) -> list[Value | None]:
    """The values, and each text in the usual letter cases if the input reads those as the same."""
    if not holds_text(item):
        return list(values)
    read = ValueReader(replace(item, required=False)).read
    found: dict[Value | None, None] = {}
    for text in map(str, values):
        cased = (text, text.lower(), text.upper(), text.title(), text.capitalize())
        forms = (*cased, *(unicodedata.normalize(form, own) for own in cased for form in ("NFC", "NFD")))
        found |= dict.fromkeys(other for other in forms if read(other) == read(text))
    return list(found)


def _letter_by_letter(raw: Logic, text: str) -> Logic:
    """Whether `raw` is this text in any mix of cases. Engines count an emoji differently, so the test ends there."""
    tests: list[Logic] = []
    for at, letter in enumerate(text.strip()):
        if letter > "\uffff":
            return _joined("and", tests or [False])
        forms = (own for own in (letter, letter.lower(), letter.upper()) if fold(own) == fold(letter))
        tests.append({"in": [_text(raw, at, 1), list(dict.fromkeys(forms))]})
    return {"and": [*tests, {"===": [_text(raw, len(tests), 1), ""]}]}


def _on_paper(value: Logic, scale: Logic) -> Logic:
    """As `on_paper`. A `reduce` over one item is the only way to name a value."""
    steps = [
        part for pair in zip(DECADES, GRIDS, strict=False) for part in ({"<": [{"var": "current"}, pair[0]]}, pair[1])
    ]
    grid = {"reduce": [[scale], {"if": [*steps, GRIDS[-1]]}, 0]}
    number, unit = {"var": "current.0"}, {"var": "current.1"}
    whole = {"-": [{"+": [{"*": [number, unit]}, _NO_FRACTION]}, _NO_FRACTION]}
    return {"reduce": [[[value, grid]], {"if": [unit, {"/": [whole, unit]}, number]}, 0]}


def _text(text: Logic, *span: int) -> Logic:
    return {"substr": [text, *span]}


def _number(digits: list[Logic]) -> Logic:
    return {"+": [{"cat": digits}]}


def _ends_with(text: Logic, ending: str) -> Logic:
    return {"===": [_text(text, -len(ending)), ending]}


def _is_nan(number: Logic) -> Logic:
    return {"!==": [number, number]}


def _among(operand: Logic, values: list[Value | None]) -> Logic:
    timelike = [value for value in values if isinstance(value, str) and _LIKE_A_TIME.match(value)]
    if timelike:
        others = [value for value in values if value not in timelike]
        prefixed = _among({"cat": ["#", operand]}, [f"#{text}" for text in timelike])
        return {"or": [_among(operand, others), prefixed]} if others else prefixed
    listed = [_literal(value) for value in values]
    return {"===": [operand, listed[0]]} if len(listed) == 1 else {"in": [operand, listed]}


def _literal(value: Value | None) -> Logic:
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value


def _joined(operator: str, parts: list[Logic]) -> Logic:
    return parts[0] if len(parts) == 1 else {operator: parts}
