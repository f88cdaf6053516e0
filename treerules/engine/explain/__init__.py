"""Why a record gets its outcome. Standard library only."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from treerules.engine.explain.counterfactuals import InputChange, smallest_changes
from treerules.engine.record import Decision, RecordEngine
from treerules.language.display import (
    TextResult,
    bare_paths,
    decider_text,
    json_record,
    json_value,
    printable,
    value_text,
)
from treerules.language.formatter import format_add, format_condition
from treerules.language.literals import format_name, format_value
from treerules.model.conditions import And, CompareNames, Condition, Not, Or
from treerules.model.expressions import Add, Computed, Reference
from treerules.model.fields import record_fields
from treerules.model.reference import Values, added, given_value, read_record, truth
from treerules.model.rules import RuleModel
from treerules.model.schema import Outcome, Schema, Value


@dataclass(frozen=True)
class Evidence:
    """A `test` as text, the value that the record has for the input or `let` `name`, and the result (None: unknown).

    A test of two names has the second in `other`, and its value in `other_value`.
    """

    test: str
    name: str
    value: Value | None
    result: bool | None
    other: str | None = None
    other_value: Value | None = None

    def to_dict(self) -> dict[str, Any]:
        own = {"test": self.test, "name": self.name, "value": json_value(self.value), "result": self.result}
        return own if self.other is None else own | {"other": self.other, "other_value": json_value(self.other_value)}

    def __str__(self) -> str:
        result = {True: "", False: " is false", None: " is unknown"}[self.result]
        other = "" if self.other is None else f", {format_name(self.other)} is {value_text(self.other_value)}"
        return f"{self.test}{result} ({format_name(self.name)} is {value_text(self.value)}{other})"


@dataclass(frozen=True)
class Points:
    """What an `add` line, given as text, added to its `score`."""

    score: str
    amount: float
    line: str
    reason: str | None

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "amount": json_value(self.amount)}


@dataclass(frozen=True)
class Stop:
    """An earlier rule and the test that stopped it. An `or` takes one test for each of its parts."""

    rule: str
    outcome: Outcome | None
    tests: tuple[Evidence, ...]

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "tests": [test.to_dict() for test in self.tests]}


@dataclass(frozen=True)
class Explanation(TextResult):
    """The `decision`, the `tests` that made its rule true, and what `stopped` each earlier rule.

    `changes` holds, for each input that can alter the outcome by itself, its least such change; the smallest
    comes first. For the inputs in `undecided`, the search did not finish. `points` make up the scores.
    """

    decision: Decision
    values: Mapping[str, Value | None]
    tests: tuple[Evidence, ...]
    stopped: tuple[Stop, ...]
    changes: tuple[InputChange, ...]
    undecided: tuple[str, ...] = ()
    points: tuple[Points, ...] = ()
    fixed: tuple[str, ...] = ()
    computed: bool = False

    @property
    def outcome(self) -> Outcome | None:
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
            "points": [points.to_dict() for points in self.points],
            "fixed": list(self.fixed),
        }

    def __str__(self) -> str:
        return "\n".join(printable(bare_paths(line)) for line in self._lines())

    def __repr__(self) -> str:
        return f"<Explanation: {self.outcome!r} by {self.rule!r}>"

    def _lines(self) -> Iterator[str]:
        decision = self.decision
        confidence = "" if decision.confidence is None else f" (confidence {decision.confidence:.3g})"
        yield _verdict(decision.outcome, decision.rule) + confidence
        yield from (f"  {test}" for test in self.tests)
        if decision.outputs:
            yield "Outputs: " + ", ".join(f"{format_name(n)} is {value_text(v)}" for n, v in decision.outputs.items())
        yield from (f"Reason: {format_value(reason)}" for reason in decision.reasons)
        yield from (f"Warning: {warning}" for warning in decision.warnings)
        for score, lines in groupby(self.points, lambda points: points.score):
            yield from ("", f"The score {format_name(score)} is {value_text(self.values[score])}:")
            yield from (f"  {'+' * (own.amount > 0)}{value_text(own.amount)}: {own.line}" for own in lines)
        if self.stopped:
            yield from ("", "Earlier rules, and what stopped each:")
            yield from (f"  {format_name(stop.rule)}: {'; '.join(map(str, stop.tests))}" for stop in self.stopped)
        yield ""
        effect = "bring in another formula" if self.computed else "alter the outcome"
        if self.changes:
            yield f"Changes of one input that would {effect}, the smallest first:"
            yield from (f"  {change} gives {_verdict(change.outcome, change.rule)}" for change in self.changes)
        elif not self.undecided:
            yield f"No change of one input alone would {effect}."
        if self.fixed:
            yield f"Fixed, and so not tried: {', '.join(map(format_name, self.fixed))}."
        if self.undecided:
            names = ", ".join(map(format_name, self.undecided))
            yield f"Undecided for {names}: `let` arithmetic or text patterns prevent a full search."


def _verdict(outcome: Outcome | None, rule: str) -> str:
    return f"{value_text(outcome)} by {decider_text(rule)}"


def explain(model: RuleModel, record: Any, engine: RecordEngine | None = None) -> Explanation:
    """`record` is a mapping or an object with attributes, as for `decide`."""
    record = record_fields(record, [item.name for item in model.used_inputs])
    values = read_record(model, record)
    shown = _shown(model, values)
    stopped: list[Stop] = []
    tests: tuple[Evidence, ...] = ()
    for rule in model.rules:
        fires, evidence = _evidence(rule.condition, True, values, shown, model.schema)
        if fires:
            tests = tuple(evidence)
            break
        stopped.append(Stop(rule.name, given_value(model, rule.outcome, values), tuple(evidence)))
    outcome = model.deciders[len(stopped)].outcome
    return Explanation(
        (engine or RecordEngine(model)).decide(record),
        shown,
        tests,
        tuple(stopped),
        *smallest_changes(model, values, outcome),
        points=tuple(_points(model, values)),
        fixed=tuple(item.name for item in model.used_inputs if item.fixed),
        computed=isinstance(outcome, Computed),
    )


def _points(model: RuleModel, values: Values) -> Iterator[Points]:
    for score in model.used_scores:
        yield Points(score.name, float(score.start), "the start", None)
        for add in score.adds:
            if added(add, values, model.schema, model.tolerance):
                amount = float(given_value(model, Computed(add.amount), values) or 0.0)
                yield Points(
                    score.name, amount, format_add(Add(add.amount, add.condition, add.reason), score.name), add.reason
                )


def _shown(model: RuleModel, values: Values) -> Values:
    shown = {item.name: values[item.name] for item in model.used_inputs}
    for let in model.used_lets:
        number = given_value(model, Computed(Reference(let.name)), values)
        shown[let.name] = None if number is None else float(number)
    return shown


def _evidence(
    node: Condition, wanted: bool, values: Values, shown: Values, schema: Schema
) -> tuple[bool, list[Evidence]]:
    """Whether the condition has the `wanted` truth, and the tests that settle it: one part where one is enough."""
    if isinstance(node, Not):
        return _evidence(node.part, not wanted, values, shown, schema)
    if isinstance(node, And | Or):
        needs_all = isinstance(node, And) == wanted
        gathered = []
        for part in node.parts:
            met, evidence = _evidence(part, wanted, values, shown, schema)
            if met != needs_all:
                return met, evidence
            gathered += evidence
        return needs_all, gathered
    test = node if wanted else Not(node)
    result = truth(test, values, schema)
    other = (node.other, shown[node.other]) if isinstance(node, CompareNames) else (None, None)
    return bool(result), [Evidence(format_condition(test), node.name, shown[node.name], result, *other)]
