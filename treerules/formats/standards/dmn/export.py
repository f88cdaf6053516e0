"""A DMN 1.3 decision table with hit policy FIRST: a column for each input and a row for each rule."""

from typing import assert_never
from xml.etree.ElementTree import Element

from treerules.formats.arithmetic import infix
from treerules.formats.executable import ExportError, answers, header, identifier, notices_blanks, unique_name
from treerules.formats.lowering import (
    NEVER,
    Lowered,
    by_input,
    holds_numbers,
    holds_text,
    lower,
    parts_of,
    typed_markers,
)
from treerules.formats.readable.english import outcome_name, title
from treerules.formats.standards.dmn import feel
from treerules.formats.standards.xml_tree import document, element
from treerules.language.display import printable
from treerules.model.conditions import And, Compare, Condition, InSet, IsMissing, Or, iter_tests
from treerules.model.expressions import Constant, Let, Reference, iter_references
from treerules.model.rules import RuleModel
from treerules.model.schema import Input, InputType, Outcome

NAMESPACE = "https://www.omg.org/spec/DMN/20191111/MODEL/"
_TYPES = {InputType.BOOLEAN: "boolean", InputType.DATE: "date", InputType.DATETIME: "date and time"}
_RECORD_NOTE = 'Not every input has a name that FEEL can read, so pass them all in one context named "record".'
_DECIMAL_NOTE = "Derived numbers are computed in decimal, and may differ from float64 in the last digit."


def write(model: RuleModel, *, gives: str = "outcome", decimal_lets: bool = False) -> str:
    given = answers(model, gives)
    if model.used_lets and not decimal_lets:
        raise ExportError(
            "DMN",
            f"it would compute `let` {model.used_lets[0].name!r} in decimal, not in float64, so a value right on a "
            "threshold could get another decision. Make it an input, or accept that with decimal_lets=True "
            "(--decimal-lets).",
        )
    writer = _Writer(model)
    notes = header(model, *[_RECORD_NOTE] * writer.in_record, *[_DECIMAL_NOTE] * bool(model.used_lets))
    name = unique_name(identifier(outcome_name(model) if gives == "outcome" else "rule"), writer.taken)
    return document(
        element(
            "definitions",
            element("description", " ".join(notes)),
            *writer.input_data(),
            *map(writer.derived, model.used_lets),
            writer.decision(name, "decision", _type_of(given[0]), list(writer.ids), writer.table(given)),
            xmlns=NAMESPACE,
            id=f"ruleset_{model.fingerprint}",
            name=title(model),
            namespace=f"urn:treerules:{model.fingerprint}",
            exporter="treerules",
        )
    )


class _Writer:
    def __init__(self, model: RuleModel) -> None:
        self.model = model
        inputs = [item.name for item in model.used_inputs]
        self.in_record = not all(map(feel.is_name, inputs))
        self.taken = {*feel.RESERVED, *inputs}
        self.ids = {name: "record" if self.in_record else f"input_{n}" for n, name in enumerate(inputs, 1)}
        self.ids |= {let.name: f"let_{n}" for n, let in enumerate(model.used_lets, 1)}
        self._conditions: list[Condition] = [IsMissing(item.name) for item in model.used_inputs if item.required]
        self._conditions += [lower(rule.condition, model.schema) for rule in model.rules]
        blank_matters = {t.name for condition in self._conditions for t in iter_tests(condition) if notices_blanks(t)}
        blank_matters |= {reference.name for let in model.used_lets for reference in iter_references(let.expression)}
        self._values = {item.name: self._cleaned(item, item.name in blank_matters) for item in model.used_inputs}
        self._values |= {let.name: unique_name(identifier(let.name), self.taken) for let in model.used_lets}
        self._types = {item.name: _input_type(item) for item in model.used_inputs}

    def input_data(self) -> list[Element]:
        declared = [(self.ids[name], name, kind) for name, kind in self._types.items()]
        return [
            element("inputData", element("variable", name=name, typeRef=kind), id=own_id, name=name)
            for own_id, name, kind in ([("record", "record", "Any")] if self.in_record else declared)
        ]

    def derived(self, let: Let) -> Element:
        def atom(atom: Constant | Reference) -> str:
            return self._values[atom.name] if isinstance(atom, Reference) else feel.literal(atom.value)

        logic = element("literalExpression", element("text", infix(let.expression, atom)))
        needs = [reference.name for reference in iter_references(let.expression)]
        return self.decision(self._values[let.name], self.ids[let.name], "number", needs, logic)

    def decision(self, name: str, own_id: str, kind: str, needs: list[str], logic: Element) -> Element:
        requirements = [
            element("requiredDecision" if needed.startswith("let_") else "requiredInput", href=f"#{needed}")
            for needed in dict.fromkeys(self.ids[name] for name in needs)
        ]
        wrapped = (element("informationRequirement", requirement) for requirement in requirements)
        return element("decision", element("variable", name=name, typeRef=kind), *wrapped, logic, id=own_id, name=name)

    def table(self, given: list[Outcome]) -> Element:
        n_required = len(self._conditions) - len(self.model.rules)
        results = [None] * n_required + list(given)
        labels = ["A required input is missing"] * n_required
        labels += [f"{rule.name}: {rule.reason}" if rule.reason else rule.name for rule in self.model.deciders]
        rows = [*map(self._cells, self._conditions), {}]
        filled = {name for row in rows for name in row}
        columns = [name for name in (*self._values, None) if name in filled] or [None]
        rules = [
            element(
                "rule",
                element("description", printable(label)),
                *(element("inputEntry", element("text", row.get(name, "-"))) for name in columns),
                element("outputEntry", element("text", feel.literal(result))),
                id=f"rule_{number}",
            )
            for number, (row, result, label) in enumerate(zip(rows, results, labels, strict=True), 1)
        ]
        inputs = [self._column(name, f"column_{number}") for number, name in enumerate(columns, 1)]
        return element("decisionTable", *inputs, element("output", id="output"), *rules, id="table", hitPolicy="FIRST")

    def _column(self, name: str | None, own_id: str) -> Element:
        """The column None holds what no single input's cell can say, as expressions that must equal `true`."""
        if name is None:
            label, kind, value = "Other conditions", "boolean", "true"
        else:
            label, kind, value = printable(name), self._types.get(name, "number"), self._values[name]
        return element(
            "input", element("inputExpression", element("text", value), typeRef=kind), id=own_id, label=label
        )

    def _cells(self, condition: Condition) -> dict[str | None, str]:
        cells: dict[str | None, str] = {}
        others: list[Condition] = []
        for name, parts in by_input(condition).items():
            if name is not None and (cell := feel.unary_tests(parts)):
                cells[name] = cell
            else:
                others += parts
        if others:
            cells[None] = self._expression(And(tuple(others)))
        return cells

    def _expression(self, condition: Lowered) -> str:
        match condition:
            case And() | Or():
                joiner = " and " if isinstance(condition, And) else " or "
                return "false" if condition == NEVER else f"({joiner.join(map(self._expression, parts_of(condition)))})"
            case IsMissing(name, negated):
                return f"{self._values[name]} {'!=' if negated else '='} null"
            case InSet(name, values, negated):
                among = f"{self._values[name]} in ({feel.listed(values)})"
                return f"({self._values[name]} != null and not({among}))" if negated else f"({among})"
            case Compare(name, op, value):
                return f"{self._values[name]} {op} {feel.literal(value)}"
        assert_never(condition)

    def _cleaned(self, item: Input, blank_matters: bool) -> str:
        """The input, or null where it is missing."""
        raw = f"get value(record, {feel.literal(item.name)})" if self.in_record else item.name
        markers = typed_markers(item)
        missing = [f"{raw} in ({feel.listed(markers)})"] if markers else []
        if blank_matters and holds_text(item):
            missing.append(f'matches({raw if item.categories else f"string({raw})"}, "^ *$")')
        if blank_matters and (holds_numbers(item) or _input_type(item) == "Any"):
            missing.append(f"{raw} != {raw}")  # FEEL has no NaN, but engines built on binary floats do
        return f"(if {' or '.join(f'({test})' for test in missing)} then null else {raw})" if missing else raw


def _input_type(item: Input) -> str:
    if holds_text(item):
        return "string" if item.categories else "Any"
    return _TYPES.get(item.type, "number")


def _type_of(outcome: Outcome) -> str:
    return "string" if isinstance(outcome, str) else "boolean" if isinstance(outcome, bool) else "number"
