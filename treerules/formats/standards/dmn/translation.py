"""The inputs, conditions and formulas of a ruleset as FEEL.

Drools fails the whole decision if a function gets null or a divisor is zero, so every such case is checked first.
"""

from datetime import datetime, time
from typing import assert_never

from treerules.formats.case_variants import caseless, needle_of, spared_categories, twin_categories
from treerules.formats.executable import identifier, unique_name
from treerules.formats.lowering import (
    NEVER,
    Lowered,
    holds_numbers,
    holds_text,
    negated_match,
    parts_of,
    text_markers,
    typed_markers,
)
from treerules.formats.standards.arithmetic import Operation, Part, Term, Terms
from treerules.formats.standards.dmn import feel
from treerules.model.conditions import (
    OPPOSITE,
    And,
    Comparator,
    Compare,
    CompareNames,
    InSet,
    IsMissing,
    Not,
    Or,
    TextMatch,
)
from treerules.model.expressions import Call, Expression, Reference, iter_references
from treerules.model.rules import RuleModel
from treerules.model.schema import Input, InputType, Value
from treerules.model.tolerance import DECADES, Accuracy

_TIMES = {InputType.DATE: "date", InputType.DATETIME: "date and time", InputType.TIME: "time"}
_LEVELS = {"+": 1, "-": 1, "*": 2, "/": 2}
_ZONE = '"(Z|[+-][0-9][0-9]:[0-9][0-9]|@).*$"'
_NO_TIME = 'duration("PT0S")'


class Translator:
    """`names` has the FEEL name of each input, derived number and scale. `used` collects those that were written."""

    def __init__(self, model: RuleModel) -> None:
        self.terms = Terms(model.tolerance, "DMN", has_calendar=True)
        self._tolerance = model.tolerance
        self._inputs = {item.name: item for item in model.used_inputs}
        self.in_record = not all(map(feel.is_name, self._inputs))
        self._taken = {*feel.RESERVED, *self._inputs, "given", "key", "known", "digits"}
        self.names: dict[str, str] = {}
        self.used: set[str] = set()
        for name, item in self._inputs.items():
            plain = (
                not self.in_record and not item.missing_markers and item.type in (InputType.NUMBER, InputType.BOOLEAN)
            )
            self.names[name] = name if plain else self.new_name(f"{name}_read")
        for let in model.used_lets:
            self.names[let.name] = self.new_name(let.name)
            if scale := model.tolerance.scales.get(let.name):
                self.names[scale.name] = self.new_name(f"{let.name}_scale")

    def new_name(self, wanted: str) -> str:
        return unique_name(identifier(wanted), self._taken)

    def name(self, name: str) -> str:
        self.used.add(self.names[name])
        return self.names[name]

    def reading(self, item: Input) -> str:
        """The input's value as the rules see it: null if it is missing, a category as declared, a time in UTC."""
        source = _from_record(item.name) if self.in_record else item.name
        self.used.add("record" if self.in_record else item.name)
        markers = typed_markers(item)
        if holds_text(item):
            return f"{{given: {source}, {_text_reading(item, markers)}}}.known"
        if item.type not in _TIMES:
            markers = (*markers, *text_markers(item))
            listed = f"if given in ({feel.listed(markers)}) then null else given"
            return f"{{given: {source}, known: {listed}}}.known" if markers else source
        # Camunda 8 has JSON variables, so there a time is always text.
        kind = _TIMES[item.type]
        parsed = f'if given instance of string then {kind}(replace(given, " ", "T")) else given'
        if item.type is InputType.DATE:
            parsed = "if given instance of string then date(substring(given, 1, 10)) else date(given)"
        elif item.type is InputType.DATETIME and item.aware is not False:
            as_utc = f'date and time(replace(string(key), {_ZONE}, "Z")) - key.time offset'
            parsed = f"{{key: {parsed}, known: if matches(string(key), {_ZONE}) then {as_utc} else key}}.known"
        blanks = feel.listed(["", *(marker for marker in item.missing_markers if isinstance(marker, str))])
        blank = f"given instance of string and given in ({blanks})"
        key = f"if given = null then null else if {blank} then null else {parsed}"
        tests = " or ".join(_compare_times("key", "=", marker, item) for marker in markers)
        known = f"if key = null then null else if {tests} then null else key" if markers else "key"
        return f"{{given: {source}, key: {key}, known: {known}}}.known"

    def passed(self, name: str) -> str:
        """A known category is spelt as declared, and any other as it came."""
        read, known = self.name(name), self._inputs[name].categories
        self.used.add("record" if self.in_record else name)
        declared = f"if {read} in ({feel.listed(known)}) then {read} else " if known else ""
        return f"if {read} = null then null else {declared}string({_from_record(name) if self.in_record else name})"

    def wrong_type(self) -> str:
        """True if a number or a boolean is something else, which FEEL would compare as null without an error."""
        kinds = {name: feel_type(item) for name, item in self._inputs.items()}
        tests = [
            f"({self.name(name)} != null and not({self.name(name)} instance of {kind}{self._no_nan(name)}))"
            for name, kind in kinds.items()
            if kind in ("number", "boolean")
        ]
        return " or ".join(tests)

    def _no_nan(self, name: str) -> str:
        """FEEL has no NaN, but an engine in JavaScript lets one in."""
        return f" and {self.name(name)} = {self.name(name)}" if holds_numbers(self._inputs[name]) else ""

    def condition(self, condition: Lowered) -> str:
        match condition:
            case And() | Or():
                joiner = " and " if isinstance(condition, And) else " or "
                return "false" if condition == NEVER else f"({joiner.join(map(self.condition, parts_of(condition)))})"
            case IsMissing(name, negated):
                return f"{self.name(name)} {'!=' if negated else '='} null"
            case InSet(name, values, negated):
                if isinstance(values[0], datetime | time) or self.terms.slack(name) is not None:
                    among = " or ".join(self._compare(name, "=", value) for value in values)
                else:
                    among = f"{self.name(name)} in ({feel.listed(self.as_read(condition).values)})"
                return self._if_present([name], f"not({among})" if negated else among)
            case Compare(name, op, value):
                test = self._compare(name, op, value)
                exact = isinstance(value, float) and self.terms.slack(name) is None
                return test if exact else self._if_present([name], test)
            case CompareNames(name, op, other):
                return self._if_present([name, other], self._compare(name, op, Reference(other)))
            case TextMatch() | Not():
                match = negated_match(condition) if isinstance(condition, Not) else condition
                found = f"{match.op}({self.name(match.name)}, {feel.literal(needle_of(match))})"
                return self._if_present([match.name], found if match is condition else f"not({found})")
        assert_never(condition)

    def as_read(self, test: InSet) -> InSet:
        """Free text is read in lower case, and so must be the values that it is compared with."""
        if test.name in self._inputs and self._inputs[test.name].type is InputType.TEXT:
            return InSet(test.name, tuple(caseless(value) for value in test.values), test.negated)
        return test

    def formula(self, expression: Expression, plain: bool = False, otherwise: str = "null", given: bool = False) -> str:
        """A number that is `given` to the caller is rounded as by `on_paper`."""
        names = dict.fromkeys(self.name(reference.name) for reference in iter_references(expression))
        checks = [" or ".join(f"{name} = null" for name in names)] if names else []
        checks += map(self.term, self.terms.zero_divisors(expression, plain))
        if isinstance(expression, Reference) and otherwise == "null":
            checks = []
        value = self.term(self.terms.of(expression, plain))
        if given and self._tolerance.accuracy(expression) is not Accuracy.EXACT:
            scale = self.term(self.terms.of(self._tolerance.scale(expression), True))
            above = f"count([{feel.listed(DECADES)}][item > key])"
            rounded = f"if digits in [2..{len(DECADES)}] then decimal(given, digits) else given"
            value = f"{{given: {value}, key: {scale}, digits: 1 + {above}, known: {rounded}}}.known"
        return "".join(f"if {check} then {otherwise} else " for check in dict.fromkeys(checks)) + value

    def term(self, term: Term, level: int = 0) -> str:
        """In parentheses if it binds less tightly than `level`."""
        assert not isinstance(term, Part)
        if isinstance(term, Reference):
            return self.name(term.name)
        if isinstance(term, Call):
            days = [self.name(own.name) for own in term.arguments if isinstance(own, Reference)]
            if term.function == "days_between":
                return f"(date({days[1]}) - date({days[0]})).days"
            return f"{days[0]}.{term.function}"
        if not isinstance(term, Operation):
            return f"({feel.literal(term)})" if term < 0 and level else feel.literal(term)
        if term.operator in ("min", "max", "abs", "floor"):
            return f"{term.operator}({', '.join(map(self.term, term.operands))})"
        if term.operator == "if":
            return "(if {} then {} else {})".format(*map(self.term, term.operands))
        own = _LEVELS.get(term.operator, 0)
        text = f"{self.term(term.operands[0], own)} {term.operator} {self.term(term.operands[1], own + 1)}"
        return f"({text})" if own < level else text

    def _compare(self, name: str, op: Comparator, other: Value | Reference) -> str:
        item, left = self._inputs.get(name), self.name(name)
        right = self.name(other.name) if isinstance(other, Reference) else feel.literal(other)
        if item and item.type in _TIMES:
            return _compare_times(left, op, right if isinstance(other, Reference) else other, item)
        if item and holds_text(item):
            return f"{_caseless(left)} {op} {_caseless(right)}"
        tolerant = self.terms.compare(name, op, other)
        return self.term(tolerant) if tolerant else f"{left} {op} {right}"

    def _if_present(self, names: list[str], test: str) -> str:
        return f"(if {' or '.join(f'{self.name(name)} = null' for name in names)} then false else {test})"


def feel_type(item: Input) -> str:
    if holds_numbers(item):
        return "number"
    return "boolean" if item.type is InputType.BOOLEAN else "string" if holds_text(item) and item.categories else "Any"


def _compare_times(left: str, op: Comparator, right: Value, item: Input) -> str:
    """`right` is a literal, or a FEEL name as text. Durations keep the fractions of a second in every engine."""
    written = right if isinstance(right, str) else feel.literal(right)
    if item.type is InputType.DATE or not (isinstance(right, str) or feel.needs_fractions(op, right)):
        return f"{left} {op} {written}"
    if op in ("=", "!="):  # feelin takes durations for equal if their whole seconds are
        apart = f"{left} - {written} < {_NO_TIME} or {left} - {written} > {_NO_TIME}"
        return f"not({apart})" if op == "=" else f"({apart})"
    strict = f"{left} - {written} {OPPOSITE[op] if '=' in op else op} {_NO_TIME}"
    return f"not({strict})" if "=" in op else strict


def _caseless(text: str) -> str:
    return f'replace(lower case(upper case({text})), "ς", "σ")'


def _text_reading(item: Input, markers: tuple[Value, ...]) -> str:
    trimmed = _caseless(r'replace(string(given), "^\\s+|\\s+$", "")')
    blanks = feel.listed(["", *dict.fromkeys(map(caseless, markers))])
    steps = ["if given = null then null"]
    if spared := spared_categories(item, caseless):
        steps.append(f"if given in ({feel.listed(spared)}) then given")
    steps.append(f"if key in ({blanks}) then null")
    if item.type is not InputType.TEXT:
        # Other categories are their own keys. Those that differ only in case match in their own spelling alone.
        twins = dict.fromkeys(map(caseless, twin_categories(item, caseless)))
        respelt = {key: own for own in item.categories if (key := caseless(own)) != own and key not in twins}
        if twins:
            steps.append(f"if key in ({feel.listed(list(twins))}) then given")
        if respelt:
            keys, values = feel.listed(list(respelt)), feel.listed(list(respelt.values()))
            steps.append(f"if key in ({keys}) then [{values}][index of([{keys}], key)[1]]")
    return f"key: if given = null then null else {trimmed}, known: {' else '.join(steps)} else key"


def _from_record(name: str) -> str:
    """A key of this very name is taken first, then the path."""
    flat = f"get value(record, {feel.literal(name)})"
    steps = name.split(".")
    if len(steps) == 1 or not all(steps):
        return flat
    path, checks = "record", []
    for step in steps:
        checks.append(f"if {path} = null then null else ")
        path = f"get value({path}, {feel.literal(step)})"
    return f"(if {flat} != null then {flat} else {''.join(checks[1:])}{path})"
