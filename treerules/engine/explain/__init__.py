"""Why a record gets its outcome. Standard library only."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from treerules.engine.explain.counterfactuals import InputChange, smallest_changes
from treerules.engine.record import Decision, RecordEngine
from treerules.language.display import TextResult, json_record, json_value, printable, value_text, verdict_text
from treerules.language.formatter import format_condition, format_name, format_value
from treerules.model.conditions import And, Condition, Not, Or
from treerules.model.expressions import Computed, Reference
from treerules.model.fields import record_fields
from treerules.model.reference import Values, given_value, read_record, truth
from treerules.model.rules import RuleModel
from treerules.model.schema import Outcome, Schema, Value


@dataclass(frozen=True)
class Evidence:
    """A `test` as text, the value that the record has for the input or `let` `name`, and the result (None: unknown)."""

    test: str
    name: str
    value: Value | None
    result: bool | None

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "value": json_value(self.value)}

    def __str__(self) -> str:
        result = {True: "", False: " is false", None: " is unknown"}[self.result]
        return f"{self.test}{result} ({format_name(self.name)} is {value_text(self.value)})"


@dataclass(frozen=True)
class Stop:
    """An earlier rule and the test that stopped it. An `or` takes one test for each of its parts."""

    rule: str
    outcome: Outcome
    tests: tuple[Evidence, ...]

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "tests": [test.to_dict() for test in self.tests]}


@dataclass(frozen=True)
class Explanation(TextResult):
    """The `decision`, the `tests` that made its rule true, and what `stopped` each earlier rule.

    `changes` holds, for each input that can alter the outcome by itself, its least such change; the smallest
    comes first. For the inputs in `undecided`, `let` arithmetic kept the search from finishing.
    """

    decision: Decision
    values: Mapping[str, Value | None]
    tests: tuple[Evidence, ...]
    stopped: tuple[Stop, ...]
    changes: tuple[InputChange, ...]
    undecided: tuple[str, ...] = ()

    @property
    def outcome(self) -> Outcome:
        return self.decision.outcome

    @property
    def rule(self) -> str:
        return self.decision.rule

    @property
    def smallest_change(self) -> InputChange | None:
        return self.changes[0] if self.changes else None

    def to_dict(self) -> dict[str, Any]:
        return {
            **self.decision.to_dict(),
            "values": json_record(self.values),
            "tests": [test.to_dict() for test in self.tests],
            "stopped": [stop.to_dict() for stop in self.stopped],
            "changes": [change.to_dict() for change in self.changes],
            "undecided": list(self.undecided),
        }

    def __str__(self) -> str:
        return "\n".join(map(printable, self._lines()))

    def __repr__(self) -> str:
        return f"<Explanation: {self.outcome!r} by {self.rule!r}>"

    def _lines(self) -> Iterator[str]:
        decision = self.decision
        confidence = "" if decision.confidence is None else f" (confidence {decision.confidence:.3g})"
        yield verdict_text(decision.outcome, decision.rule) + confidence
        yield from (f"  {test}" for test in self.tests)
        if decision.reason is not None:
            yield f"Reason: {format_value(decision.reason)}"
        yield from (f"Warning: {warning}" for warning in decision.warnings)
        if self.stopped:
            yield from ("", "Earlier rules, and what stopped each:")
            yield from (f"  {format_name(stop.rule)}: {'; '.join(map(str, stop.tests))}" for stop in self.stopped)
        yield ""
        if self.changes:
            yield "Changes of one input that would alter the outcome, the smallest first:"
            yield from (f"  {change} gives {verdict_text(change.outcome, change.rule)}" for change in self.changes)
        elif not self.undecided:
            yield "No change of one input alone would alter the outcome."
        if self.undecided:
            names = ", ".join(map(format_name, self.undecided))
            yield f"Undecided for {names}: `let` arithmetic prevents a full search."


def explain(model: RuleModel, record: Any, engine: RecordEngine | None = None) -> Explanation:
    """`record` is a mapping or an object with attributes, as for `decide`."""
    record = record_fields(record, [item.name for item in model.used_inputs])
    values = read_record(model, record)
    stopped: list[Stop] = []
    tests: tuple[Evidence, ...] = ()
    for rule in model.rules:
        fires, evidence = _evidence(rule.condition, True, values, model.schema)
        if fires:
            tests = tuple(evidence)
            break
        stopped.append(Stop(rule.name, rule.outcome, tuple(evidence)))
    decision = (engine or RecordEngine(model)).decide(record)
    shown = _shown(model, values)
    return Explanation(decision, shown, tests, tuple(stopped), *smallest_changes(model, values, decision.outcome))


def _shown(model: RuleModel, values: Values) -> Values:
    shown = {item.name: values[item.name] for item in model.used_inputs}
    for let in model.used_lets:
        number = given_value(model, Computed(Reference(let.name)), values)
        shown[let.name] = None if number is None else float(number)
    return shown


def _evidence(node: Condition, wanted: bool, values: Values, schema: Schema) -> tuple[bool, list[Evidence]]:
    """Whether the condition has the `wanted` truth, and the tests that settle it: one part where one is enough."""
    if isinstance(node, Not):
        return _evidence(node.part, not wanted, values, schema)
    if isinstance(node, And | Or):
        needs_all = isinstance(node, And) == wanted
        gathered = []
        for part in node.parts:
            met, evidence = _evidence(part, wanted, values, schema)
            if met != needs_all:
                return met, evidence
            gathered += evidence
        return needs_all, gathered
    test = node if wanted else Not(node)
    result = truth(test, values, schema)
    return bool(result), [Evidence(format_condition(test), node.name, values[node.name], result)]
