"""The fields that a PMML document derives from its inputs, and the predicates on them."""

import re
from collections.abc import Iterable
from datetime import date, time
from typing import assert_never
from xml.etree.ElementTree import Element

from treerules.formats.case_variants import caseless, needle_of, spared_categories, twin_categories
from treerules.formats.executable import unique_name
from treerules.formats.lowering import NEVER, Lowered, holds_text, lower, negated_match, parts_of, typed_markers
from treerules.formats.standards.arithmetic import Operation, Part, Term, Terms, moment_digits
from treerules.formats.standards.pmml.data_dictionary import data_type, optype, text
from treerules.formats.standards.xml_tree import element
from treerules.language.display import printable
from treerules.model.conditions import And, Comparator, Compare, CompareNames, InSet, IsMissing, Not, Or, TextMatch
from treerules.model.expressions import Call, Constant, Derived, Expression, Let, Reference, iter_references
from treerules.model.rules import RuleModel
from treerules.model.schema import Input, InputType, Value

_FUNCTIONS = {
    "<": "lessThan",
    "<=": "lessOrEqual",
    ">": "greaterThan",
    ">=": "greaterOrEqual",
    "=": "equal",
    "!=": "notEqual",
}
# An Array is split at spaces and has no escape for a backslash, so other text is compared value by value.
_FITS_AN_ARRAY = re.compile(r"[\w.+:/<>=-]+( [\w.+:/<>=-]+)*")
# Not every consumer has PMML's date types, and pypmml reads them as missing. So times come as ISO text, and
# these patterns and replacements turn them into numbers that sort as time does. Other text stays invalid.
_DAY, _CLOCK = r"(\d{4})-(\d\d)-(\d\d)", r"(\d\d):(\d\d):(\d\d)(\.\d+)?"
_DAY_PARTS = {"year": "$1", "month": "$2", "day": "$3"}
_TIMES = {
    InputType.DATE: (rf"^{_DAY}([T ].*)?$", {**_DAY_PARTS, "digits": "$1$2$3"}),
    InputType.DATETIME: (
        rf"^{_DAY}[T ]{_CLOCK}(Z|\+00:00)?$",
        {**_DAY_PARTS, "hour": "$4", "digits": "$1$2$3$4$5$6", "fraction": "0$7"},
    ),
    InputType.TIME: (rf"^{_CLOCK}$", {"hour": "$1", "digits": "$1$2$3", "fraction": "0$4"}),
}


class Fields:
    """Writes predicates, and collects the derived fields that they need."""

    def __init__(self, model: RuleModel, taken: set[str]) -> None:
        self.derived: list[Element] = []
        self._model, self._taken = model, taken
        self._inputs = {item.name: item for item in model.used_inputs}
        self._terms = Terms(model.tolerance, "PMML")
        self._names = {name: name for name in self._inputs}
        self._views: dict[tuple[str, object], str] = {}
        for let in model.used_lets:
            self._add_let(let, let.name, False)
            if scale := model.tolerance.scales.get(let.name):
                self._add_let(scale, f"{let.name} (scale)", True)

    def predicate(self, condition: Lowered) -> Element:
        match condition:
            case And() | Or():
                operator, parts = "and" if isinstance(condition, And) else "or", parts_of(condition)
                return element("False") if condition == NEVER else compound(operator, map(self.predicate, parts))
            case IsMissing(name, negated):
                return element("SimplePredicate", field=self._plain(name), operator=f"is{'Not' * negated}Missing")
            case Compare(name, op, value):
                return self._compare(name, op, value)
            case CompareNames(name, op, other):
                return self._compare(name, op, Reference(other))
            case InSet(name, values, negated):
                if isinstance(values[0], date | time) or self._terms.slack(name) is not None:
                    tests = (self._compare(name, "!=" if negated else "=", value) for value in values)
                    return compound("and" if negated else "or", tests)
                if name in self._inputs and holds_text(self._inputs[name]):
                    return self._text_membership(self._inputs[name], condition)
                return _membership(self._names[name], values, negated)
            case TextMatch() | Not():
                test = negated_match(condition) if isinstance(condition, Not) else condition
                return _simple(self._match(test), "=", float(test is condition))
        assert_never(condition)

    def _plain(self, name: str) -> str:
        """The field that is missing exactly when the name is."""
        return self._folded(name) if name in self._inputs and holds_text(self._inputs[name]) else self._names[name]

    def _folded(self, name: str) -> str:
        """Text without its outer spaces and letter case, or missing if it is blank or a marker."""
        if (name, "folded") not in self._views:
            item = self._inputs[name]
            lowered = _apply("lowercase", _apply("uppercase", _apply("trimBlanks", _field(name))))
            key = self._derive(f"{name} (lower case)", _if_present([name], _replace(lowered, "ς", "σ")), "string")
            filled = _apply("greaterThan", _apply("stringLength", _field(key)), _number(0.0))
            if markers := [_string(caseless(marker)) for marker in typed_markers(item)]:
                listed = [_apply("equal", _field(name), _string(own)) for own in spared_categories(item, caseless)]
                unmarked = _joined("and", [_apply("notEqual", _field(key), marker) for marker in markers])
                filled = _apply("and", filled, _joined("or", [unmarked, *listed]))
            value = _if_present([key], _apply("if", filled, _field(key)))
            self._views[name, "folded"] = self._derive(f"{name} (folded)", value, "string")
        return self._views[name, "folded"]

    def _text_membership(self, item: Input, test: InSet) -> Element:
        """Categories that differ only in case or spaces match in their own spelling alone."""
        twins = twin_categories(item, caseless)
        exact = [value for value in test.values if value in twins]
        loose = list(dict.fromkeys(caseless(value) for value in test.values if value not in exact))
        parts = [_membership(self._folded(item.name), loose, test.negated)] if loose else []
        if exact:
            present = self.predicate(IsMissing(item.name, True))
            parts.append(compound("and", [present, _membership(item.name, exact, test.negated)]))
        return compound("and" if test.negated else "or", parts)

    def _match(self, test: TextMatch) -> str:
        if (test.name, test) not in self._views:
            needle = "".join(f"\\{letter}" if letter in r"\.^$|?*+()[]{}" else letter for letter in needle_of(test))
            pattern = {"contains": ".*{}.*", "starts with": "{}.*", "ends with": ".*{}"}[test.op].format(needle)
            folded = self._folded(test.name)
            found = _apply("matches", _field(folded), _string(f"(?s)^{pattern}$"))
            value = _if_present([folded], _apply("if", found, _number(1.0), _number(0.0)))
            self._views[test.name, test] = self._derive(f"{test.name} {test.op} {test.value}", value)
        return self._views[test.name, test]

    def _compare(self, name: str, op: Comparator, other: Value | Reference) -> Element:
        item = self._inputs.get(name)
        names = [name, other.name] if isinstance(other, Reference) else [name]
        tolerant = self._terms.compare(name, op, other)
        if isinstance(other, float) and tolerant is None:
            return _simple(self._names[name], op, other)
        if item and item.type is InputType.DATE and isinstance(other, date):
            return _simple(self._time_part(name, "digits"), op, float(moment_digits(other)[0]))
        key = (name, (op, other))
        if key not in self._views:  # a predicate takes one field and one value, so the test becomes a field
            present = [self._plain(own) for own in names]
            if item and item.type in _TIMES:
                holds = _apply(_FUNCTIONS[op], self._time_difference(item, other), _number(0.0))
            else:
                holds = self._element(tolerant) if tolerant else _apply(_FUNCTIONS[op], *map(_field, present))
            value = _if_present(present, _apply("if", holds, _number(1.0), _number(0.0)))
            self._views[key] = self._derive(f"{name} {op} {names[1] if names[1:] else other}", value)
        return _simple(self._views[key], "=", 1.0)

    def _time_difference(self, item: Input, other: Value | Reference) -> Element:
        """Only its sign means anything."""
        differences = []
        for part in ("digits",) if item.type is InputType.DATE else ("digits", "fraction"):
            if isinstance(other, Reference):
                right = _field(self._time_part(other.name, part))
            else:
                right = _number(moment_digits(other)[part == "fraction"])
            differences.append(_apply("-", _field(self._time_part(item.name, part)), right))
        return _joined("+", differences)

    def _time_part(self, name: str, part: str) -> str:
        if (name, part) not in self._views:
            pattern, parts = _TIMES[self._inputs[name].type]
            value = _if_present([name], _replace(_field(name), pattern, parts[part]))
            self._views[name, part] = self._derive(f"{name} ({part})", value)
        return self._views[name, part]

    def _derive(self, wanted: str, value: Element, kind: str = "double") -> str:
        name = unique_name(printable(wanted), self._taken)
        self.derived.append(element("DerivedField", value, name=name, optype=optype(kind), dataType=kind))
        return name

    def _add_let(self, let: Derived, label: str, plain: bool) -> None:
        if isinstance(let, Let):
            self._names[let.name] = self._derive(label, self.calculation(let.expression, plain))
            return
        amounts = [_number(let.start)]
        for add in let.adds:
            if isinstance(add.amount, Constant):
                amount = _number(add.amount.value)
            else:
                own = self._derive(f"{label} (amount)", self.calculation(add.amount, plain))
                amount = _apply("if", _apply("isMissing", _field(own)), _number(0.0), _field(own))
            if add.condition:
                holds = self._as_function(self.predicate(lower(add.condition, self._model.schema)))
                amount = _apply("if", holds, amount, _number(0.0))
            amounts.append(amount)
        total = amounts[0]
        for start in range(1, len(amounts), 20):  # `sum` may add in any order, and XML parsers limit the nesting
            for amount in amounts[start : start + 20]:
                total = _apply("+", total, amount)
            total = _field(self._derive(f"{label} (so far)", total)) if amounts[start + 20 :] else total
        self._names[let.name] = self._derive(label, total)

    def calculation(self, expression: Expression, plain: bool = False) -> Element:
        value = self._element(self._terms.of(expression, plain))
        for zero in reversed(list(self._terms.zero_divisors(expression, plain))):
            value = _apply("if", _apply("not", self._element(zero)), value)
        return _if_present(dict.fromkeys(self._names[own.name] for own in iter_references(expression)), value)

    def _element(self, term: Term) -> Element:
        assert not isinstance(term, Call)
        if isinstance(term, Reference):
            return _field(self._names[term.name])
        if isinstance(term, Part):
            return _field(self._time_part(term.name, term.part))
        if not isinstance(term, Operation):
            return _number(term)
        parts = [self._element(operand) for operand in term.operands]
        if term.operator == "floor":  # PMML's own gives a 32-bit integer
            return _apply("-", parts[0], _apply("modulo", self._element(term.operands[0]), _number(1.0)))
        found = _apply(_FUNCTIONS.get(term.operator, term.operator), *parts)
        if term.operator in ("+", "-", "*", "/"):
            found.set("invalidValueTreatment", "asMissing")  # infinity minus infinity
        return found

    def _as_function(self, predicate: Element) -> Element:
        """The predicate as an expression that is false where the predicate is unknown."""
        if predicate.tag == "False":
            return _apply("equal", _number(0.0), _number(1.0))
        if predicate.tag == "CompoundPredicate":
            return _apply(predicate.attrib["booleanOperator"], *map(self._as_function, predicate))
        name = predicate.attrib["field"]
        operator = predicate.get("operator") or predicate.attrib["booleanOperator"]
        if operator.endswith("Missing"):
            return _apply(operator, _field(name))
        derived = (own.attrib["dataType"] for own in reversed(self.derived) if own.get("name") == name)
        kind = data_type(self._inputs[name]) if name in self._inputs else next(derived)
        if len(predicate):
            values = [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', predicate[0].text or "")]
        else:
            values = [predicate.attrib["value"]]
        holds = _apply(operator, _field(name), *(element("Constant", value, dataType=kind) for value in values))
        return _apply("if", _apply("isMissing", _field(name)), element("Constant", "false", dataType="boolean"), holds)


def compound(operator: str, predicates: Iterable[Element]) -> Element:
    parts = list(predicates)
    return parts[0] if len(parts) == 1 else element("CompoundPredicate", *parts, booleanOperator=operator)


def _membership(field: str, members: Iterable[Value], negated: bool) -> Element:
    values = list(members)
    texts = [text(value) for value in values]
    if len(texts) > 1 and isinstance(values[0], str | float) and all(map(_FITS_AN_ARRAY.fullmatch, texts)):
        quoted = isinstance(values[0], str)
        listed = " ".join(f'"{member}"' if quoted else member for member in texts)
        array = element("Array", listed, n=str(len(texts)), type="string" if quoted else "real")
        return element("SimpleSetPredicate", array, field=field, booleanOperator="isNotIn" if negated else "isIn")
    return compound("and" if negated else "or", (_simple(field, "!=" if negated else "=", value) for value in values))


def _simple(field: str, op: str, value: Value) -> Element:
    return element("SimplePredicate", field=field, operator=_FUNCTIONS[op], value=text(value))


def _if_present(fields: Iterable[str], value: Element) -> Element:
    """An `if` without a third argument gives missing."""
    tests = [_apply("isNotMissing", _field(field)) for field in fields]
    return _apply("if", _joined("and", tests), value) if tests else value


def _replace(value: Element, pattern: str, replacement: str) -> Element:
    return _apply("replace", value, _string(pattern), _string(replacement))


def _joined(function: str, parts: list[Element]) -> Element:
    return parts[0] if len(parts) == 1 else _apply(function, *parts)


def _apply(function: str, *arguments: Element) -> Element:
    return element("Apply", *arguments, function=function)


def _field(name: str) -> Element:
    return element("FieldRef", field=name)


def _string(value: str) -> Element:
    return element("Constant", value, dataType="string")


def _number(value: float) -> Element:
    return element("Constant", repr(float(value)), dataType="double")
