"""A DMN 1.3 decision table with hit policy FIRST: a column for each input and a row for each rule.

Each derived number is a decision of its own, and a score is a table that sums. Where FEEL needs more than the rule
file did, an extension element keeps what the FEEL stands for, so that the import can read it back.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple
from xml.etree.ElementTree import Element

from treerules.formats.executable import ExportError, answers, header, identifier, unique_name
from treerules.formats.lowering import by_input, joined, lower, without_not
from treerules.formats.readable.english import condition_text, outcome_name, title
from treerules.formats.standards.dmn import feel
from treerules.formats.standards.dmn.translation import Translator, feel_type
from treerules.formats.standards.xml_tree import NOT_XML, document, element
from treerules.language.display import printable
from treerules.language.formatter import format_expression, format_input, format_target
from treerules.model.conditions import And, Between, Condition, InSet, IsMissing, Not, Or, conjuncts
from treerules.model.expressions import Computed, Constant, Derived, Expression, Given, Let, Passed
from treerules.model.rules import Rule, RuleModel
from treerules.model.source import Comments

NAMESPACE = "https://www.omg.org/spec/DMN/20191111/MODEL/"
EXTENSION = "urn:treerules"
# Camunda 7 refuses a decision that does not say for how many days its history is kept. This is its modeler's default.
_HISTORY = {"camunda:historyTimeToLive": "180"}
_RECORD_NOTE = 'Not every input has a name that FEEL can read, so pass them all in one context named "record".'


class _Row(NamedTuple):
    condition: Condition | str | None  # text is FEEL
    results: list[str]
    name: str | None = None
    reason: str | None = None


def write(model: RuleModel, *, gives: str = "outcome") -> str:
    writer = _Writer(model, gives)
    notes = header(model, *[_RECORD_NOTE] * writer.feel.in_record, strict=False)
    content = writer.content()
    root = element(
        "definitions",
        element("description", " ".join(notes).replace(" NaN,", "")),  # FEEL has none
        element("extensionElements", *writer.meanings.values()),
        *content,
        xmlns=NAMESPACE,
        id=f"{writer.id}_definitions",
        name=title(model),
        namespace=f"{EXTENSION}:{writer.id}",
        exporter="treerules",
    )
    root.attrib |= {"xmlns:camunda": "http://camunda.org/schema/1.0/dmn", "xmlns:treerules": EXTENSION}
    return document(root)


class _Writer:
    def __init__(self, model: RuleModel, gives: str) -> None:
        self._model, self._gives, self._given = model, gives, answers(model, gives)
        self.feel = Translator(model)
        self.meanings: dict[tuple[str, str], Element] = {}
        # Camunda takes a decision of a known id for its next version, so only rulesets of one name may share it.
        self.id = _id(model.name) if model.name else f"rules_{model.fingerprint}"
        self.id += "" if gives == "outcome" else f"_{_id(gives)}"
        self._requirements: dict[str, tuple[str, str]] = {}
        self._slacks: dict[str, str] = {}
        self._elements: list[Element] = []

    def content(self) -> list[Element]:
        model = self._model
        self._add_inputs()
        for let in model.used_lets:
            self._add_derived(let, False)
            if scale := model.tolerance.scales.get(let.name):
                self._add_derived(scale, True)
                self._add_slack(let.name)
        if model.version is not None:
            self._note("version", "", printable(model.version))
        first = self._gives if self._gives != "outcome" else outcome_name(model)
        further = model.output_names if self._gives == "outcome" else ()
        for name in further:
            if found := NOT_XML.search(name):
                raise ExportError("DMN", f"the output {name!r} holds the character {found[0]!r}, which XML lacks.")
        first = unique_name(printable(first).strip() or "outcome", set(further))
        if model.schema.target and model.means and self._gives == "outcome":
            self._note("target", first, format_target(replace(model.schema.target, comments=Comments())))
        nothing = ["null"] * (1 + len(further))
        rows = [
            _Row(IsMissing(i.name), nothing, None, "A required input is missing")
            for i in model.used_inputs
            if i.required
        ]
        if wrong_type := self.feel.wrong_type():
            rows.insert(0, _Row(wrong_type, nothing, None, "A value has the wrong type"))
            self._note("guard", wrong_type, "")
        for item in model.used_inputs:
            if item.valid:
                rows.append(_Row(Not(Between(item.name, *item.valid)), nothing, None, "A value is out of range"))
        for rule, given in zip(model.deciders, self._given, strict=True):
            results = [self._result(own) for own in (given, *(value for _, value in rule.outputs if further))]
            rows.append(_Row(rule.condition if isinstance(rule, Rule) else None, results, rule.name, rule.reason))
        table = self._table(self.id, rows, [first, *further], hitPolicy="FIRST")
        self._add_decision(self.feel.new_name(first), "Any" if further else _type_of(self._given[0]), table, self.id)
        return self._elements

    def _add_inputs(self) -> None:
        inputs = self._model.used_inputs
        for name, kind in [("record", "Any")] if self.feel.in_record else [(i.name, feel_type(i)) for i in inputs]:
            own_id = f"{self.id}_input_{name}"
            self._requirements[name] = ("requiredInput", own_id)
            variable = element("variable", name=name, typeRef=kind)
            self._elements.append(element("inputData", variable, id=own_id, name=name))
        for item in inputs:
            name, text = self.feel.names[item.name], ""
            if name not in self._requirements:
                text = self.feel.reading(item)
                self._add_decision(name, "Any", _literal_expression(text))
            declared = replace(self._model.schema.by_name[item.name], comments=Comments())
            self._note("input", f"{name} {text}", format_input(declared), name=name)

    def _add_derived(self, let: Derived, plain: bool) -> None:
        name = self.feel.names[let.name]
        if isinstance(let, Let):
            logic = _literal_expression(self._formula(let.expression, plain, "null"))
        else:
            rows = [_Row(None, [feel.literal(let.start)])]
            rows += (_Row(add.condition, [self._formula(add.amount, plain, "0")], None, add.reason) for add in let.adds)
            logic = self._table(f"{self.id}_of_{name}", rows, [name], hitPolicy="COLLECT", aggregation="SUM")
        self._add_decision(name, "number", logic)
        if not plain:
            self._note("derived", name, feel.literal(let.name))

    def _add_slack(self, name: str) -> None:
        slack, own = self.feel.terms.slack(name), self.feel.new_name(f"{name}_slack")
        assert slack is not None
        text = f"if {self.feel.name(name)} = null then 0 else {self.feel.term(slack)}"
        self._add_decision(own, "number", _literal_expression(text))
        self._note("slack", f"{own} {text}", "")
        self._slacks[name] = own

    def _result(self, given: Given) -> str:
        if not isinstance(given, Computed):
            return feel.literal(given)
        if isinstance(given, Passed):
            text = self.feel.passed(given.expression.name)
            self._note("formula", text, format_expression(given.expression))
            return text
        return self._formula(given.expression, False, "null", given=True)

    def _formula(self, expression: Expression, plain: bool, otherwise: str, given: bool = False) -> str:
        text = self.feel.formula(expression, plain, otherwise, given)
        if not plain and not isinstance(expression, Constant):
            self._note("formula", text, format_expression(expression))
        return text

    def _note(self, kind: str, text: str, meaning: str, **attributes: str) -> None:
        seal = feel.seal(text)
        self.meanings.setdefault((kind, seal), element(f"treerules:{kind}", meaning, of=seal, **attributes))

    def _add_decision(self, name: str, kind: str, logic: Element, own_id: str | None = None) -> None:
        """It requires the names that were written since the last decision."""
        own_id = own_id or f"{self.id}_of_{name}"
        needed = (requirement for used, requirement in self._requirements.items() if used in self.feel.used)
        links = [element("informationRequirement", element(tag, href=f"#{target}")) for tag, target in needed]
        variable = element("variable", name=name, typeRef=kind)
        self._elements.append(element("decision", variable, *links, logic, id=own_id, name=name, **_HISTORY))
        self._requirements[name] = ("requiredDecision", own_id)
        self.feel.used.clear()

    def _table(self, own_id: str, rows: list[_Row], outputs: Sequence[str], **policy: str) -> Element:
        cells = [self._cells(row.condition) if row.condition else {} for row in rows]
        filled = {name for own in cells for name in own}
        columns = [name for name in (*self.feel.names, None) if name in filled] or [None]
        rules = [
            element(
                "rule",
                *([element("description", printable(row.reason))] if row.reason else []),
                *(element("inputEntry", element("text", own.get(name, "-"))) for name in columns),
                *(element("outputEntry", element("text", result)) for result in row.results),
                id=f"{own_id}_row{number}",
                **({"label": printable(row.name)} if row.name else {}),
            )
            for number, (row, own) in enumerate(zip(rows, cells, strict=True), 1)
        ]
        heads = [self._column(name, f"{own_id}_in{number}") for number, name in enumerate(columns, 1)]
        heads += (element("output", id=f"{own_id}_out{number}", name=name) for number, name in enumerate(outputs, 1))
        return element("decisionTable", *heads, *rules, id=f"{own_id}_table", **policy)

    def _column(self, name: str | None, own_id: str) -> Element:
        """The column None holds what no single input's cell can say, as expressions that must equal `true`.

        Columns state no type, because Camunda 7 would convert the value and knows other types than FEEL.
        """
        label, value = ("Other conditions", "true") if name is None else (printable(name), self.feel.name(name))
        return element("input", element("inputExpression", element("text", value)), id=own_id, label=label)

    def _cells(self, condition: Condition | str) -> dict[str | None, str]:
        if isinstance(condition, str):
            return {None: condition}
        cells: dict[str | None, str] = {}
        others: list[Condition] = []
        for name, parts in by_input(without_not(condition)).items():
            lowered = conjuncts(lower(joined(And, parts), self._model.schema))
            if name is not None and (cell := feel.unary_tests(self._as_read(lowered), self._slacks.get(name))):
                cells[name] = cell
                self.feel.used.add(self._slacks.get(name, ""))
            else:
                others += parts
        if others:
            rest = joined(And, others)
            cells[None] = self.feel.condition(lower(rest, self._model.schema))
            self._note("condition", cells[None], condition_text(rest))
        return cells

    def _as_read(self, parts: Sequence[Condition]) -> list[Condition]:
        return [
            self.feel.as_read(part)
            if isinstance(part, InSet)
            else replace(part, parts=tuple(self._as_read(part.parts)))
            if isinstance(part, And | Or)
            else part
            for part in parts
        ]


def _literal_expression(text: str) -> Element:
    return element("literalExpression", element("text", text))


def _id(name: str) -> str:
    plain = identifier(name)
    return plain if plain == name else f"{plain}_{feel.seal(ascii(name))[:8]}"


def _type_of(given: Given) -> str:
    return "string" if isinstance(given, str | Passed) else "boolean" if isinstance(given, bool) else "number"
