"""A PMML 4.4 RuleSetModel that takes the first hit."""

from xml.etree.ElementTree import Element

from treerules.formats.executable import ExportError, answers, header, refuse_characters, unique_name
from treerules.formats.lowering import lower
from treerules.formats.readable.english import outcome_name, title
from treerules.formats.standards.pmml.data_dictionary import data_field, text
from treerules.formats.standards.pmml.derived_fields import Fields, compound
from treerules.formats.standards.xml_tree import NOT_XML, document, element
from treerules.language.display import printable
from treerules.model.conditions import Between, Condition, IsMissing, Or
from treerules.model.expressions import Computed
from treerules.model.rules import RuleModel
from treerules.model.schema import Outcome


def write(model: RuleModel, *, gives: str | None = None) -> str:
    if model.output_names and gives is None:
        advice = "Choose it with gives= (--gives): 'outcome', or the name of an output."
        raise ExportError(
            "PMML", f"a rule there gives one value, and these give {model.output_names[0]!r} too. {advice}"
        )
    given = answers(model, gives or "outcome")
    for rule, answer in zip(model.deciders, given, strict=True):
        if isinstance(answer, Computed):
            raise ExportError("PMML", f"a rule there gives a fixed value, and rule {rule.name!r} computes one.")
    refuse_characters(model, given + answers(model, "rule"), NOT_XML, "PMML")
    writer = _Writer(model, [answer for answer in given if not isinstance(answer, Computed)], gives or "outcome")
    notes = header(model, times_as_text=True, strict=False)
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
    def __init__(self, model: RuleModel, given: list[Outcome], gives: str) -> None:
        self._model, self._given, self._gives = model, given, gives
        self._inputs = {item.name: item for item in model.used_inputs}
        taken = set(self._inputs)
        self._target = unique_name(printable(outcome_name(model) if gives == "outcome" else gives) or "outcome", taken)
        self._outputs = [unique_name(name, taken) for name in (f"predicted_{self._target}", "rule")]
        self._outcomes = list(dict.fromkeys(given))
        self.fields = Fields(model, taken)

    def target_field(self) -> Element:
        values = (element("Value", value=text(outcome)) for outcome in self._outcomes)
        data_type = _outcome_type(self._outcomes)
        return element("DataField", *values, name=self._target, optype="categorical", dataType=data_type)

    def whole_model(self) -> Element:
        rule_set = self._rule_set()
        present = [self._predicate(IsMissing(item.name, True)) for item in self._inputs.values() if item.required]
        for item in self._inputs.values():
            if item.valid:
                present.append(self._predicate(Or((IsMissing(item.name), Between(item.name, *item.valid)))))
        if not present:
            return self._wrap("RuleSetModel", self._output(), rule_set)
        # A RuleSet always gives a score. A segment that is not selected gives null.
        segment = element("Segment", compound("and", present), self._wrap("RuleSetModel", rule_set), id="rules")
        segmentation = element("Segmentation", segment, multipleModelMethod="selectFirst")
        return self._wrap("MiningModel", self._output(segmentId="rules"), segmentation)

    def _wrap(self, tag: str, *content: Element) -> Element:
        fields = (element("MiningField", name=name) for name in self._inputs)
        schema = element("MiningSchema", *fields, element("MiningField", name=self._target, usageType="target"))
        return element(tag, schema, *content, modelName=title(self._model), functionName="classification")

    def _output(self, **rule_source: str) -> Element:
        outcome, rule = (element("OutputField", name=name, optype="categorical") for name in self._outputs)
        outcome.attrib.update(dataType=_outcome_type(self._outcomes), feature="predictedValue")
        rule.attrib.update(dataType="string", feature="entityId", **rule_source)
        return element("Output", outcome, rule)

    def _rule_set(self) -> Element:
        model = self._model
        predicates = [*(self._predicate(rule.condition) for rule in model.rules), element("True")]
        rules = [
            element("SimpleRule", predicate, id=rule.name, score=text(given))
            for rule, predicate, given in zip(model.deciders, predicates, self._given, strict=True)
        ]
        for rule, confidence in zip(rules, model.confidences, strict=True):
            if confidence is not None and self._gives == "outcome":
                rule.set("confidence", f"{confidence:.6g}")
        method = element("RuleSelectionMethod", criterion="firstHit")
        return element("RuleSet", method, *rules, defaultScore=text(self._given[-1]))

    def _predicate(self, condition: Condition) -> Element:
        return self.fields.predicate(lower(condition, self._model.schema))


def _outcome_type(outcomes: list[Outcome]) -> str:
    if isinstance(outcomes[0], str | bool):
        return "string" if isinstance(outcomes[0], str) else "boolean"
    return "integer" if all(isinstance(n, int) and abs(n) < 2**31 for n in outcomes) else "double"
