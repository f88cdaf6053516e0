"""A ruleset from a DMN decision table, and the decisions that compute its inputs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from xml.parsers import expat

from treerules.formats.decision_table import Cell, Draft, Row
from treerules.formats.standards.dmn.export import EXTENSION
from treerules.formats.standards.dmn.feel import seal
from treerules.formats.standards.dmn.feel_reader import FeelReader
from treerules.language.errors import RuleFileError
from treerules.language.formatter import format_input
from treerules.language.literals import format_name, format_value
from treerules.language.parse import parse_model
from treerules.model.errors import TreeRulesError, did_you_mean
from treerules.model.rules import DEFAULT_RULE_NAME, RuleModel
from treerules.model.schema import Input, InputType, Outcome, Value

_TYPES = {
    **dict.fromkeys(("number", "integer", "long", "double"), "number"),
    **dict.fromkeys(("dateandtime", "datetime"), "datetime"),
    **{kind: kind for kind in ("boolean", "date", "time")},
    "string": "category",
}
_SINGLE_HITS = ("FIRST", "UNIQUE", "ANY", "PRIORITY")
_FEEL = re.compile(r"(?i)(.*\W)?feel(\W.*)?")


@dataclass
class _Element:
    tag: str
    attributes: dict[str, str]
    line: int
    ours: bool = False
    children: list["_Element"] = field(default_factory=list)
    content: list[str] = field(default_factory=list)

    @property
    def place(self) -> str:
        return f"line {self.line}"

    def all(self, tag: str) -> list["_Element"]:
        return [child for child in self.children if child.tag == tag]

    def one(self, tag: str) -> "_Element":
        """The first such child, or an empty element."""
        return next(iter(self.all(tag)), _Element("", {}, self.line))

    def get(self, attribute: str) -> str:
        return self.attributes.get(attribute, "")

    @property
    def text(self) -> str:
        """Its own, or that of its `text` element."""
        return "".join((self.all("text") or [self])[0].content).strip()


def read(content: bytes, filename: str, *, default: Outcome | None = None, decision: str | None = None) -> RuleModel:
    try:
        return _Importer(_parse_xml(content, filename), Draft(filename)).model(decision, default)
    except RecursionError:
        raise RuleFileError("An expression or a chain of decisions is nested too deeply.", filename=filename) from None


def _parse_xml(content: bytes, filename: str) -> _Element:
    parser, stack = expat.ParserCreate(namespace_separator=" "), [_Element("", {}, 0)]

    def start(name: str, attributes: dict[str, str]) -> None:
        namespace, _, tag = name.rpartition(" ")
        stack[-1].children.append(_Element(tag, attributes, parser.CurrentLineNumber, namespace == EXTENSION))
        stack.append(stack[-1].children[-1])

    def doctype(*_: object) -> None:
        message = f"line {parser.CurrentLineNumber}: A DOCTYPE may declare entities, and is not read."
        raise RuleFileError(message, hint="DMN needs none; remove it.", filename=filename)

    parser.StartElementHandler, parser.StartDoctypeDeclHandler = start, doctype
    parser.EndElementHandler = lambda _: stack.pop()
    parser.CharacterDataHandler = lambda text: stack[-1].content.append(text)
    try:
        parser.Parse(content, True)
    except RuleFileError:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise RuleFileError(f"The file is not XML that can be read: {error}.", filename=filename) from None
    return stack[0].children[0]


class _Importer:
    def __init__(self, root: _Element, draft: Draft) -> None:
        self._root, self._draft = root, draft
        self._decisions = {_variable(own): own for own in root.all("decision")}
        self._definitions = {own.get("name"): own for own in root.all("itemDefinition")}
        self._data = {_variable(own): own for own in root.all("inputData")}
        notes = [own for own in root.one("extensionElements").children if own.ours]
        # In Camunda, a required table hands on its outputs under their own names.
        required = {target for own in root.all("decision") for target in _required(own)}
        self._givers = {
            output.get("name"): name
            for name, own in self._decisions.items()
            for output in own.one("decisionTable").all("output")
            if own.get("id") in required
        }
        self._meanings = {(own.tag, own.get("of")): own.text for own in notes}
        self._names: dict[str, str | None] = {}
        self._open: set[str] = set()  # decisions that are being read
        self._declared: dict[str, Input] = {}
        for note in notes:
            name = note.get("name")
            text = self._decisions[name].one("literalExpression").text if name in self._decisions else ""
            if note.tag == "input" and seal(f"{name} {text}") == note.get("of"):
                self._declare(name, note)

    def model(self, wanted: str | None, default: Outcome | None) -> RuleModel:
        draft, decision = self._draft, self._chosen(wanted)
        table = decision.one("decisionTable")
        if not table.tag:
            draft.fail(decision.place, f"The decision {decision.get('name')!r} is no decision table.")
        policy = self._policy(table)
        outputs = table.all("output")
        names = [own.get("name") or own.get("label") or decision.get("name") or "outcome" for own in outputs]
        draft.name = decision.get("name") or None
        if self._root.get("exporter") == "treerules" or self._meanings:
            draft.name = None if self._root.get("name") == "Rules" else self._root.get("name")
        draft.version = self._meaning("version", "")
        if target := self._meaning("target", names[0]):
            draft.target = Cell(target, self._root.place)
        rows = self._rows(decision, table, policy)
        if not rows:
            draft.fail(table.place, "The table has no rules.")
        fallback: Row | Outcome | None = default
        if any(own.one("defaultOutputEntry").text for own in outputs):
            entries = [own.one("defaultOutputEntry") for own in outputs]
            fallback = Row(entries[0].place, [], [self._result(entry) for entry in entries])
        if policy == "SUM":
            rows, policy = self._summed(names[0], rows, table, fallback), "FIRST"
        if policy == "PRIORITY":
            rows.sort(key=partial(self._priority, outputs))
        self._admit_new_categories()
        return draft.finish(rows, names, policy, fallback)

    def _chosen(self, wanted: str | None) -> _Element:
        decisions = self._root.all("decision")
        if self._root.tag != "definitions" or not decisions:
            self._draft.fail(self._root.place, "The file holds no DMN decision.")
        if wanted is None:
            required = {target for own in decisions for target in _required(own)}
            found = [own for own in decisions if own.get("id") not in required]
            found = [own for own in found if own.all("decisionTable")] or found
        else:
            found = [own for own in decisions if wanted in (own.get("name"), own.get("id"))]
        if len(found) != 1:
            names = [own.get("name") for own in found or decisions]
            cause = f"There is no decision {wanted!r}." if wanted and not found else "There are several decisions."
            self._draft.fail(self._root.place, cause, f"Choose with --decision: {', '.join(map(repr, names))}.")
        return found[0]

    def _policy(self, table: _Element) -> str:
        policy = " ".join(filter(None, [table.get("hitPolicy") or "UNIQUE", table.get("aggregation")]))
        if not table.all("output") or (policy == "COLLECT SUM" and len(table.all("output")) > 1):
            self._draft.fail(table.place, "The table needs an output, and a sum only one.")
        if policy not in (*_SINGLE_HITS, "COLLECT SUM"):
            hint = "FIRST, UNIQUE, ANY, PRIORITY and COLLECT SUM can."
            self._draft.fail(table.place, f"The hit policy {policy} cannot be imported.", hint)
        return policy.removeprefix("COLLECT ")

    def _rows(self, decision: _Element, table: _Element, policy: str) -> list[Row]:
        self._open.add(_variable(decision))
        subjects = [self._subject(column) for column in table.all("input")]
        rows: list[Row] = []
        for rule in table.all("rule"):
            entries, results = rule.all("inputEntry"), rule.all("outputEntry")
            if (len(entries), len(results)) != (len(subjects), len(table.all("output"))):
                self._draft.fail(rule.place, "The rule does not have one entry for each column.")
            if any(self._meaning("guard", entry.text) is not None for entry in entries):
                continue  # the export's check of types, which the rules make by themselves
            pairs = zip(entries, subjects, strict=True)
            tests = [self._test(entry, subject) for entry, subject in pairs if entry.text not in ("", "-")]
            if policy == "FIRST" and not rows and self._is_refusal(tests, results):
                continue
            notes = [own.text for own in (*rule.all("description"), *rule.all("annotationEntry")) if own.text]
            name = rule.get("label") if rule.get("label") != DEFAULT_RULE_NAME else None
            given = [self._result(entry, policy == "SUM") for entry in results]
            rows.append(Row(rule.place, tests, given, name, "; ".join(notes)))
        self._open.discard(_variable(decision))
        return rows

    def _is_refusal(self, tests: list[Cell], results: list[_Element]) -> bool:
        """Whether this is a row by which the export gives null for a value that its input line does not allow."""
        if len(tests) != 1 or any(entry.text != "null" for entry in results):
            return False
        plain = tests[0].text.replace("(", "").replace(")", "")
        for item in self._declared.values():
            name = format_name(item.name)
            ends = [format_value(end) for end in item.valid or ()]
            refusals = [f"{name} is missing"] * item.required + (
                [f"{name} < {ends[0]} or {name} > {ends[1]}"] if ends else []
            )
            if plain in (text.replace("(", "").replace(")", "") for text in refusals):
                return True
        return False

    def _subject(self, column: _Element) -> str | FeelReader | None:
        """The name that a column tests, or the condition that it holds, or None if its cells are conditions."""
        expression, draft = column.one("inputExpression"), self._draft
        if expression.text == "true":
            return None
        if not expression.text:
            draft.fail(column.place, f"The column {column.get('label')!r} has no input expression.")
        text = " ".join(expression.text.split())
        if text in self._data or text in self._decisions:  # such a name may hold signs and keywords
            name = self._resolve(text, column.place)
        else:
            reader = self._reader(expression)
            if reader.is_condition():
                return reader
            name = reader.name() or draft.let(self._result(expression).text, column.place)
        if name is None:
            draft.fail(column.place, "The column tests a slack.")
        self._note_type(name, expression.get("typeRef"), column.one("inputValues"), column.place)
        return name

    def _test(self, entry: _Element, subject: str | FeelReader | None) -> Cell:
        if isinstance(subject, FeelReader):
            if entry.text not in ("true", "false"):
                self._draft.fail(entry.place, f"Under a condition, a cell is true, false or -, not {entry.text}.")
            return Cell(subject.condition(entry.text == "true"), entry.place)
        meaning = self._meaning("condition", entry.text) if subject is None else None
        return Cell(self._known(meaning) if meaning else self._reader(entry, subject).cell(), entry.place)

    def _result(self, entry: _Element, is_amount: bool = False) -> Cell:
        if meaning := self._meaning("formula", entry.text):
            return Cell(f"({self._known(meaning)})", entry.place)
        result = self._reader(entry).result() if entry.text not in ("", "-") else None
        if result is None:
            self._draft.fail(entry.place, "The entry gives no value, and a rule must.", 'For no text, write "".')
        if is_amount and not re.fullmatch(r"-?[\d.e+-]+", result):
            message = f"A sum is null if the amount {entry.text} is, whereas a score would go on without it."
            self._draft.fail(entry.place, message, "Write the `add` line by hand.")
        return Cell(result, entry.place)

    def _known(self, meaning: str) -> str:
        """Text that the export kept may use any of its derived numbers, so those are read first."""
        for name, decision in self._decisions.items():
            if name in self._open:
                break
            if ("derived", seal(name)) in self._meanings:
                self._resolve(name, decision.place)
        return meaning

    def _reader(self, entry: _Element, subject: str | None = None) -> FeelReader:
        language = entry.get("expressionLanguage") or self._root.get("expressionLanguage")
        if language and not _FEEL.fullmatch(language):
            self._draft.fail(entry.place, f"The expression language is {language}; only FEEL can be imported.")
        return FeelReader(self._draft, partial(self._resolve, place=entry.place), entry.text, entry.place, subject)

    def _resolve(self, name: str, place: str) -> str | None:
        if name not in self._names:
            if name in self._open and name not in self._data:
                self._draft.fail(place, f"The decision {name!r} depends on itself.")
            if name in self._decisions and name not in self._open:
                self._names[name] = self._derive(name, self._decisions[name])
            elif name not in self._data and self._givers.get(name, "") not in ("", *self._open):
                hint = "Import each decision with --decision, from a file in which neither requires the other."
                self._draft.fail(place, f"{name!r} is an output of the required decision {self._givers[name]!r}.", hint)
            else:
                self._names[name] = name
                self._note_data_type(name, place)
        return self._names[name]

    def _derive(self, name: str, decision: _Element) -> str | None:
        """A required decision becomes a `let` or a score."""
        draft, expression, table = self._draft, decision.one("literalExpression"), decision.one("decisionTable")
        if ("slack", seal(f"{name} {expression.text}")) in self._meanings:
            return None
        kept = self._meaning("derived", name)
        values = FeelReader(draft, str, kept, decision.place).values() if kept else None
        own = str(values[0]) if values else name
        if expression.tag:
            self._open.add(name)
            formula = self._result(expression)
            self._open.discard(name)
            draft.derived[own] = [Cell(f"let {format_name(own)} = {formula.text}", formula.place)]
            return own
        rows = self._rows(decision, table, "SUM") if table.tag and self._policy(table) == "SUM" else []
        if all(row.tests for row in rows):
            hint = "A required decision can be a formula, or a COLLECT SUM table with a row that always matches."
            draft.fail(decision.place, f"The required decision {name!r} cannot be imported.", hint)
        self._add_score(own, rows)
        return own

    def _add_score(self, name: str, rows: list[Row]) -> None:
        first = rows[0]
        starts = not first.tests and not first.reason and re.fullmatch(r"-?[\d.e+-]+", first.results[0].text)
        self._draft.add_score(name, first.results[0] if starts else Cell("0", first.place), rows[bool(starts) :])

    def _summed(self, name: str, rows: list[Row], table: _Element, default: Row | Outcome | None) -> list[Row]:
        """The sum of no rows is the table's default, not zero."""
        score = self._draft.unused_name(name)
        self._add_score(score, rows)
        result = [Cell(format_name(score), table.place)]
        fallback = default.results[0].text if isinstance(default, Row) else default
        if fallback in (0, "0") or not all(row.tests for row in rows):
            return [Row(table.place, [], result)]
        matches = (" and ".join(f"({test.text})" for test in row.tests) for row in rows)
        return [Row(table.place, [Cell(" or ".join(f"({match})" for match in matches), table.place)], result, "scored")]

    def _priority(self, outputs: list[_Element], row: Row) -> list[int]:
        ranks = []
        for output, result in zip(outputs, row.results, strict=True):
            listed = output.one("outputValues")
            listed = listed if listed.text else self._definition(output.get("typeRef")).one("allowedValues")
            if listed.text:
                order = [format_value(value) for value in self._reader(listed).values() or ()]
                if result.text.removesuffix(".0") not in order:
                    self._draft.fail(
                        result.place, f"{result.text} has no priority: it is not among the output's values."
                    )
                ranks.append(order.index(result.text.removesuffix(".0")))
        if not ranks:
            self._draft.fail(outputs[0].place, "The hit policy PRIORITY needs an output that lists its values.")
        return ranks

    def _definition(self, reference: str) -> _Element:
        return self._definitions.get(reference.rpartition(":")[2], _Element("", {}, 0))

    def _note_data_type(self, name: str, place: str) -> None:
        root, *steps = [name] if name in self._data else name.split(".")
        if self._data and root not in self._data:
            self._draft.fail(place, f"The file declares no input {root!r}.", did_you_mean(root, self._data))
        if root not in self._data:
            return
        reference, holder = self._data[root].one("variable").get("typeRef"), _Element("", {}, 0)
        for step in steps:
            parts = (holder if holder.all("itemComponent") else self._definition(reference)).all("itemComponent")
            holder = next((part for part in parts if part.get("name") == step), _Element("", {}, 0))
            reference = holder.one("typeRef").text
        if holder.get("isCollection") == "true":
            self._draft.fail(place, f"{name!r} is a list, which rules cannot test.")
        self._note_type(name, reference, holder.one("allowedValues"), place)

    def _note_type(self, name: str, reference: str, allowed: _Element, place: str) -> None:
        draft = self._draft
        for _ in self._definitions:  # a type may be defined by another
            if not (definition := self._definition(reference)).tag:
                break
            if definition.get("isCollection") == "true":
                draft.fail(place, f"{name!r} is a list, which rules cannot test.")
            allowed = allowed if allowed.text else definition.one("allowedValues")
            reference = definition.one("typeRef").text
        kind = _TYPES.get(reference.rpartition(":")[2].replace(" ", "").lower())
        if kind:
            draft.suggest_type(name, kind, place)
        if allowed.text in ("", "-") or name in draft.inputs or name in draft.derived:
            return
        reader = self._reader(allowed, name)
        if (values := reader.values()) and isinstance(values[0], str):
            draft.inputs[name] = Cell(f"input {format_name(name)}: category {{{_listed(values)}}}", allowed.place)
        elif not (values and isinstance(values[0], bool)):
            ends = reader.extent()
            draft.literal(name, ends[0], place)
            kind = draft.types[name].text
            valid = " and ".join(map(format_value, ends))
            draft.inputs[name] = Cell(f"input {format_name(name)}: {kind} between {valid}", allowed.place)

    def _declare(self, name: str, note: _Element) -> None:
        try:
            (item,) = parse_model(f"{note.text}\ndefault 0").schema.inputs
        except (TreeRulesError, ValueError):
            self._draft.fail(note.place, "This is not the input line that the export wrote.")
        self._names[name], self._declared[item.name] = item.name, item
        self._draft.inputs[item.name] = Cell(format_input(item), note.place)

    def _admit_new_categories(self) -> None:
        """The export's table lists no values, so an edited cell may bring a new one."""
        for name, item in self._declared.items():
            if item.type is InputType.CATEGORY and not item.open:
                used = [
                    value for value in self._draft.literals.get(name, ()) if type(value) is type(item.categories[0])
                ]
                widened = replace(item, categories=tuple(dict.fromkeys((*item.categories, *used))))
                self._draft.inputs[name] = Cell(format_input(widened), self._draft.inputs[name].place)

    def _meaning(self, kind: str, text: str) -> str | None:
        """What a FEEL text stood for when it was exported, if it has not been edited."""
        return self._meanings.get((kind, seal(text)))


def _variable(element: _Element) -> str:
    return " ".join((element.one("variable").get("name") or element.get("name") or element.get("id")).split())


def _required(decision: _Element) -> Iterator[str]:
    return (own.one("requiredDecision").get("href").removeprefix("#") for own in decision.all("informationRequirement"))


def _listed(values: list[Value]) -> str:
    return ", ".join(map(format_value, values))
