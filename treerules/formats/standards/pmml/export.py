"""A PMML 4.4 RuleSetModel that takes the first hit."""

import re
from datetime import date, datetime
from typing import Any, assert_never
from xml.etree.ElementTree import Element

from treerules.formats.executable import answers, header, notices_blanks, refuse_characters, unique_name
from treerules.formats.lowering import NEVER, Lowered, holds_text, lower, parts_of
from treerules.formats.readable.english import outcome_name, title
from treerules.formats.standards.pmml.data_dictionary import Fields, data_field, mining_field, text, time_part
from treerules.formats.standards.xml_tree import NOT_XML, document, element
from treerules.language.display import printable
from treerules.model.conditions import And, Compare, InSet, IsMissing, Or, literals
from treerules.model.rules import RuleModel
from treerules.model.schema import Outcome, Value

_OPERATORS = {
    "<": "lessThan",
    "<=": "lessOrEqual",
    ">": "greaterThan",
    ">=": "greaterOrEqual",
    "=": "equal",
    "!=": "notEqual",
}
# An Array is split at spaces and has no escape for a backslash, so other text is compared value by value.
_FITS_AN_ARRAY = re.compile(r"[\w.+:/<>=-]+( [\w.+:/<>=-]+)*")


def write(model: RuleModel) -> str:
    refuse_characters(model, answers(model, "outcome") + answers(model, "rule"), NOT_XML, "PMML")
    writer = _Writer(model)
    notes = header(model, times_as_text=True)
    whole_model = writer.whole_model()
    fields = [*map(data_field, model.used_inputs), writer.target_field()]
    return document(
        element(
            "PMML",
            element("Header", element("Application", name="treerules"), description=" ".join(notes)),
            element("DataDictionary", *fields, numberOfFields=str(len(fields))),
            *([element("TransformationDictionary", *writer.fields.derived)] if writer.fields.derived else []),
            whole_model,
            xmlns="http://www.dmg.org/PMML-4_4",
            version="4.4",
        )
    )


class _Writer:
    def __init__(self, model: RuleModel) -> None:
        self._model = model
        self._inputs = {item.name: item for item in model.used_inputs}
        taken = set(self._inputs)
        self._target = unique_name(printable(outcome_name(model)) or "outcome", taken)
        self._outputs = [unique_name(name, taken) for name in (f"predicted_{self._target}", "rule")]
        self._outcomes = list(dict.fromkeys(rule.outcome for rule in model.deciders))
        self.fields = Fields(model, taken)

    def target_field(self) -> Element:
        values = (element("Value", value=text(outcome)) for outcome in self._outcomes)
        data_type = _outcome_type(self._outcomes)
        return element("DataField", *values, name=self._target, optype="categorical", dataType=data_type)

    def whole_model(self) -> Element:
        rule_set = self._rule_set()
        present = [self._predicate(IsMissing(item.name, True)) for item in self._inputs.values() if item.required]
        if not present:
            return self._wrap("RuleSetModel", self._output(), rule_set)
        # A RuleSet always gives a score. A segment that is not selected gives null.
        segment = element("Segment", _compound("and", present), self._wrap("RuleSetModel", rule_set), id="rules")
        segmentation = element("Segmentation", segment, multipleModelMethod="selectFirst")
        return self._wrap("MiningModel", self._output(segmentId="rules"), segmentation)

    def _wrap(self, tag: str, *content: Element) -> Element:
        fields = map(mining_field, self._inputs.values())
        schema = element("MiningSchema", *fields, element("MiningField", name=self._target, usageType="target"))
        return element(tag, schema, *content, modelName=title(self._model), functionName="classification")

    def _output(self, **rule_source: str) -> Element:
        outcome, rule = (element("OutputField", name=name, optype="categorical") for name in self._outputs)
        outcome.attrib.update(dataType=_outcome_type(self._outcomes), feature="predictedValue")
        rule.attrib.update(dataType="string", feature="entityId", **rule_source)
        return element("Output", outcome, rule)

    def _rule_set(self) -> Element:
        model = self._model
        predicates = [*(self._predicate(lower(rule.condition, model.schema)) for rule in model.rules), element("True")]
        rules = [
            element("SimpleRule", predicate, id=rule.name, score=text(rule.outcome))
            for rule, predicate in zip(model.deciders, predicates, strict=True)
        ]
        for rule, confidence in zip(rules, model.confidences, strict=True):
            if confidence is not None:
                rule.set("confidence", f"{confidence:.6g}")
        method = element("RuleSelectionMethod", criterion="firstHit")
        return element("RuleSet", method, *rules, defaultScore=text(model.default.outcome))

    def _predicate(self, condition: Lowered) -> Element:
        if condition == NEVER:
            return element("False")
        if isinstance(condition, And | Or):
            parts = list(map(self._predicate, parts_of(condition)))
            return _compound("and" if isinstance(condition, And) else "or", parts)
        name, item = condition.name, self._inputs.get(condition.name)
        if isinstance(condition, Compare | InSet) and isinstance(literals(condition)[0], date):
            return self._time_predicate(condition)
        is_text = item is not None and holds_text(item)
        field = self.fields.unless_blank(name) if is_text and notices_blanks(condition) else self.fields.plain(name)
        if isinstance(condition, InSet):
            return _membership(field, condition)
        if isinstance(condition, Compare):
            return _simple(field, condition.op, condition.value)
        if not isinstance(condition, IsMissing):
            assert_never(condition)
        return element("SimplePredicate", field=field, operator="isNotMissing" if condition.negated else "isMissing")

    def _time_predicate(self, test: Compare | InSet) -> Element:
        def compare(part: str, op: str, moment: Any) -> Element:
            return _simple(self.fields.time_part(test.name, part), op, time_part(moment, part))

        parts = ("second", "fraction") if isinstance(literals(test)[0], datetime) else ("day",)
        if isinstance(test, InSet):
            outer, inner, op = ("and", "or", "!=") if test.negated else ("or", "and", "=")
            each = [_compound(inner, [compare(part, op, moment) for part in parts]) for moment in test.values]
            return _compound(outer, each)
        if parts == ("day",):
            return compare("day", test.op, test.value)
        tie = _compound("and", [compare("second", "=", test.value), compare("fraction", test.op, test.value)])
        return _compound("or", [compare("second", test.op.rstrip("="), test.value), tie])


def _outcome_type(outcomes: list[Outcome]) -> str:
    if isinstance(outcomes[0], str | bool):
        return "string" if isinstance(outcomes[0], str) else "boolean"
    return "integer" if all(isinstance(n, int) and abs(n) < 2**31 for n in outcomes) else "double"


def _membership(field: str, test: InSet) -> Element:
    texts = [text(value) for value in test.values]
    if len(texts) > 1 and isinstance(test.values[0], str | float) and all(map(_FITS_AN_ARRAY.fullmatch, texts)):
        quoted = isinstance(test.values[0], str)
        members = " ".join(f'"{member}"' if quoted else member for member in texts)
        array = element("Array", members, n=str(len(texts)), type="string" if quoted else "real")
        return element("SimpleSetPredicate", array, field=field, booleanOperator="isNotIn" if test.negated else "isIn")
    tests = [_simple(field, "!=" if test.negated else "=", value) for value in test.values]
    return _compound("and" if test.negated else "or", tests)


def _simple(field: str, op: str, value: Value) -> Element:
    return element("SimplePredicate", field=field, operator=_OPERATORS[op], value=text(value))


def _compound(operator: str, parts: list[Element]) -> Element:
    return parts[0] if len(parts) == 1 else element("CompoundPredicate", *parts, booleanOperator=operator)
