"""Decisions on one record at a time. Standard library only."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from treerules.engine.index import index_blocks
from treerules.engine.record.program import Program, look_up, try_in_turn
from treerules.model.fields import record_fields
from treerules.model.rules import RuleModel
from treerules.model.schema import Outcome

# Up to this many conditions, trying the rules one after another is quicker than looking every value up in the index.
_MOST_TRIED_IN_TURN = 900


@dataclass(frozen=True, slots=True)
class Decision:
    """`rule` is the name of the rule that decided. `confidence` is None unless the rules have fresh counts."""

    outcome: Outcome
    rule: str
    reason: str | None = None
    confidence: float | None = None
    warnings: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return {**asdict(self), "warnings": list(self.warnings)}


class RecordEngine:
    """`decide(record)` gives the `Decision` for a mapping, or for an object with the inputs as attributes."""

    def __init__(self, model: RuleModel) -> None:
        self.model = model
        self._names = [item.name for item in model.used_inputs]
        self._blocks = index_blocks(model)
        self._decisions = [
            Decision(rule.outcome, rule.name, rule.reason, confidence)
            for rule, confidence in zip(model.deciders, model.confidences, strict=True)
        ]
        self._program = Program(model, self._blocks[0], self._as_dict)
        self.decide: Callable[[Any], Decision] = self._program.function(self._deciding_lines())

    def __reduce__(self) -> tuple[Any, ...]:
        return RecordEngine, (self.model,)

    def matches(self, record: Any) -> list[str]:
        """The names of all rules that are true, in order. The default is not among them."""
        return [self.model.rules[position].name for position in self._true_rules(self._read(record))]

    @cached_property
    def _read(self) -> Callable[[Any], Sequence[Any]]:
        program = Program(self.model, self._blocks[0], self._as_dict)
        return program.function([f"return {program.values()}"])

    def _true_rules(self, values: Sequence[Any]) -> Iterator[int]:
        for block in self._blocks:
            yield from block.true_rules(values)

    def _first_true_rule(self, values: Sequence[Any]) -> int:
        return next(self._true_rules(values), -1)

    def _deciding_lines(self) -> list[str]:
        program, block = self._program, self._blocks[0]
        if len(self._blocks) == 1 and self.model.n_conditions <= _MOST_TRIED_IN_TURN:
            lines = try_in_turn(program, block)
        elif len(self._blocks) == 1 and not block.unexpanded:
            lines = look_up(program, block)
        else:
            lines = [f"found = {program.constant(self._first_true_rule)}({program.values()})"]
        decision = f"{program.constant(self._decisions)}[found]"
        return [*lines, f"return {program.constant(replace)}({decision}, warnings=w) if w else {decision}"]

    def _as_dict(self, record: Any) -> dict[str, Any]:
        return record_fields(record, self._names)
