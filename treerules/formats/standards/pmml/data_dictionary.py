"""The fields of a PMML document: the inputs, and what is derived from them."""

from datetime import date, datetime
from typing import assert_never
from xml.etree.ElementTree import Element

from treerules.formats.executable import unique_name
from treerules.formats.lowering import holds_numbers, holds_text, text_markers, typed_markers
from treerules.formats.standards.xml_tree import element
from treerules.language.display import printable
from treerules.model.expressions import Arithmetic, Constant, Expression, Negate, Reference
from treerules.model.rules import RuleModel
from treerules.model.schema import Input, InputType, Outcome, Value

# Not every consumer has PMML's date types, and pypmml reads them as missing. So times come as ISO text, and
# these patterns and replacements turn them into numbers that sort as time does. Other text stays invalid.
_DAY = r"^(\d{4})-(\d\d)-(\d\d)"
_MOMENT = _DAY + r"[T ](\d\d):(\d\d):(\d\d)(\.\d+)?(Z|\+00:00)?$"
_TIME_PARTS = {
    "day": (_DAY + r"([T ].*)?$", "$1$2$3"),
    "second": (_MOMENT, "$1$2$3$4$5$6"),
    "fraction": (_MOMENT, "0$7"),
}


def time_part(value: date, part: str) -> float:
    """The number that `Fields.time_part` derives for this value."""
    if part == "day":
        return float(value.isoformat().replace("-", ""))
    assert isinstance(value, datetime)
    return value.microsecond / 10**6 if part == "fraction" else float(f"{value.year}{value:%m%d%H%M%S}")


def text(value: Value | Outcome) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def data_type(item: Input) -> str:
    return "double" if holds_numbers(item) else "boolean" if item.type is InputType.BOOLEAN else "string"


def data_field(item: Input) -> Element:
    kind = data_type(item)
    missing = {"string": ["", *text_markers(item)] if not holds_text(item) else [""], "double": ["NaN"]}.get(kind, [])
    missing += [spelling for marker in typed_markers(item) for spelling in _spellings(marker)]
    # No value is listed as valid: a consumer would then reject the unknown categories that the rules accept.
    values = (element("Value", value=spelling, property="missing") for spelling in missing)
    return element("DataField", *values, name=item.name, optype=_optype(kind), dataType=kind)


def mining_field(item: Input) -> Element:
    if data_type(item) == "string":
        return element("MiningField", name=item.name)
    return element("MiningField", name=item.name, invalidValueTreatment="asMissing")  # empty text, or "?"


def _spellings(marker: Value) -> list[str]:
    if not isinstance(marker, datetime):
        return [text(marker)]
    spelt = [marker.isoformat(separator) for separator in "T "]
    return list(dict.fromkeys([*spelt, *(moment.replace("+00:00", "Z") for moment in spelt)]))


def _optype(kind: str) -> str:
    return "continuous" if kind == "double" else "categorical"


class Fields:
    """Gives the name of each field that a predicate needs, and collects the derived ones."""

    def __init__(self, model: RuleModel, taken: set[str]) -> None:
        self.derived: list[Element] = []
        self._taken = taken
        self._names = {item.name: item.name for item in model.used_inputs}
        self._views: dict[tuple[str, str], str] = {}
        for let in model.used_lets:
            self._names[let.name] = self._derive(let.name, self._calculation(let.expression))

    def plain(self, name: str) -> str:
        return self._names[name]

    def unless_blank(self, name: str) -> str:
        length = _apply("stringLength", _apply("trimBlanks", _field(name)))
        filled = _apply("greaterThan", length, element("Constant", "0", dataType="integer"))
        return self._view(name, "unless blank", _apply("if", filled, _field(name)), "string")

    def time_part(self, name: str, part: str) -> str:
        arguments = (element("Constant", argument, dataType="string") for argument in _TIME_PARTS[part])
        return self._view(name, part, _apply("replace", _field(name), *arguments), "double")

    def _view(self, name: str, label: str, value: Element, kind: str) -> str:
        if (name, label) not in self._views:
            self._views[name, label] = self._derive(f"{name} ({label})", _if_present(name, value), kind)
        return self._views[name, label]

    def _derive(self, wanted: str, value: Element, kind: str = "double") -> str:
        name = unique_name(printable(wanted), self._taken)
        self.derived.append(element("DerivedField", value, name=name, optype=_optype(kind), dataType=kind))
        return name

    def _calculation(self, expression: Expression) -> Element:
        match expression:
            case Constant(value):
                return _number(value)
            case Reference(name):
                return _field(self._names[name])
            case Negate(operand):
                return _arithmetic("*", _number(-1.0), self._calculation(operand))
            case Arithmetic("/", left, right):
                divisor = self._derive("divisor", self._calculation(right))
                nonzero = _apply("if", _apply("notEqual", _field(divisor), _number(0.0)), _field(divisor))
                return _arithmetic("/", self._calculation(left), _if_present(divisor, nonzero))
            case Arithmetic(op, left, right):
                return _arithmetic(op, self._calculation(left), self._calculation(right))
        assert_never(expression)


def _if_present(field: str, value: Element) -> Element:
    """An `if` without a third argument gives missing."""
    return _apply("if", _apply("isNotMissing", _field(field)), value)


def _arithmetic(op: str, left: Element, right: Element) -> Element:
    return element("Apply", left, right, function=op, invalidValueTreatment="asMissing")  # infinity minus infinity


def _apply(function: str, *arguments: Element) -> Element:
    return element("Apply", *arguments, function=function)


def _field(name: str) -> Element:
    return element("FieldRef", field=name)


def _number(value: float) -> Element:
    return element("Constant", repr(value), dataType="double")
