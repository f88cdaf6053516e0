"""The inputs of a PMML document."""

from datetime import datetime
from xml.etree.ElementTree import Element

from treerules.formats.lowering import holds_numbers, holds_text, text_markers, typed_markers
from treerules.formats.standards.xml_tree import element
from treerules.model.schema import Input, InputType, Outcome, Value


def text(value: Value | Outcome) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def data_type(item: Input) -> str:
    return "double" if holds_numbers(item) else "boolean" if item.type is InputType.BOOLEAN else "string"


def data_field(item: Input) -> Element:
    kind = data_type(item)
    missing = ["", *(() if holds_text(item) else text_markers(item)), *["NaN"] * (kind == "double")]
    if kind == "boolean":  # pypmml cannot load other text for a boolean, so there it stays an error
        missing = []
    missing += [spelling for marker in typed_markers(item) for spelling in _spellings(marker)]
    # No value is listed as valid: a consumer would then reject the unknown categories that the rules accept.
    values = (element("Value", value=spelling, property="missing") for spelling in missing)
    return element("DataField", *values, name=item.name, optype=optype(kind), dataType=kind)


def _spellings(marker: Value) -> list[str]:
    if not isinstance(marker, datetime):
        return [text(marker)]
    spelt = [marker.isoformat(separator) for separator in "T "]
    return list(dict.fromkeys([*spelt, *(moment.replace("+00:00", "Z") for moment in spelt)]))


def optype(kind: str) -> str:
    return "continuous" if kind == "double" else "categorical"
