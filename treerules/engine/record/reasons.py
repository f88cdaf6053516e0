"""`Decision.reasons`, as `model.reasons` defines them, by generated code and the index."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

from treerules.engine.index import Block
from treerules.engine.layout import Layout
from treerules.engine.record.calculations import Calculator
from treerules.engine.record.input_lines import validate
from treerules.engine.record.matching import axis_values, conditions_hold
from treerules.engine.record.program import Program, as_tuple
from treerules.model import reasons as defined
from treerules.model.conditions import And, Compare, CompareNames, Condition, IsMissing, Not, Or, all_of, tested_names
from treerules.model.expressions import Computed, Constant, names_used
from treerules.model.reference import read_record
from treerules.model.rules import Rule, RuleModel

_DIRECTIONS = {">": 1, ">=": 1, "<": -1, "<=": -1}


def reasons_vary(model: RuleModel) -> list[bool]:
    """Per decider, whether it can have reasons besides its own."""
    scored = any(add.reason for score in model.used_scores for add in score.adds)
    later: dict[object, set[str]] = {}
    varying = []
    for rule in reversed(model.deciders):
        others = later.setdefault(None if model.computes_outcome else rule.outcome, set())
        varying.append(scored or len(others) > (rule.reason in others))
        if isinstance(rule, Rule) and rule.reason:
            others.add(rule.reason)
    return varying[::-1]


class Reasons:
    def __init__(self, layout: Layout, blocks: list[Block]) -> None:
        self._layout, self._blocks, self._model = layout, blocks, layout.model
        self._adds = [(score.name, add) for score in self._model.used_scores for add in score.adds if add.reason]
        self._scores = {name for name, _ in self._adds}
        # Numbers that a score goes into. How an `add` pushed one takes calculating it again, as the reference does.
        self._downstream: set[str] = set()
        for let in self._model.used_lets:
            if not (self._scores | self._downstream).isdisjoint(names_used(let)):
                self._downstream.add(let.name)
        self._asking = [list(self._questions(position)) for position in range(len(self._model.deciders))]

    def of(self, position: int, raw: Sequence[Any]) -> tuple[str, ...]:
        model, asking = self._model, self._asking[position]
        decider = model.deciders[position]
        axes, amounts, answers = self._function(raw, position)
        true_rules = (at for block in self._blocks for at in block.true_rules(axes))
        later = [model.rules[at] for at in true_rules if at > position and model.rules[at].reason]
        asked = {(name, direction) for (_, name, direction), yes in zip(asking, answers, strict=True) if yes}
        if (later and model.computes_outcome) or any(name in self._downstream for name, _ in asked):
            record = {item.name: value for item, value in zip(model.used_inputs, raw, strict=True)}
            return defined.reasons(model, position, read_record(model, record))
        found = [decider.reason, *(rule.reason for rule in later if rule.outcome == decider.outcome)]
        pushes = [
            (-size, number)
            for name, direction in asked
            for number, amount in enumerate(amounts)
            if (size := amount * direction if direction else abs(amount)) > 0 and self._adds[number][0] == name
        ]
        found += [self._adds[number][1].reason for _, number in sorted(pushes)]
        return tuple(dict.fromkeys(filter(None, found)))

    def settling_conditions(self) -> list[Condition] | None:
        """Records with one decider have the same reasons if they agree on these. None if amounts matter too."""
        model, questions = self._model, [question for own in self._asking for question in own]
        if (
            (model.computes_outcome and any(rule.reason for rule in model.rules[1:]))
            or any(name in self._downstream for _, name, _ in questions)
            or not all(isinstance(add.amount, Constant) for _, add in self._adds)
        ):
            return None
        conditions = [rule.condition for rule in model.rules[1:] if rule.reason]
        return [*conditions, *filter(None, [*(add.condition for _, add in self._adds), *(q[0] for q in questions)])]

    def _questions(self, position: int) -> Iterator[tuple[Condition | None, str, int]]:
        """When the decider asks for a number to be high (1), low (-1) or either (0)."""
        rule, watched = self._model.deciders[position], self._scores | self._downstream
        if isinstance(rule.outcome, Computed):
            yield from ((None, name, 0) for name in names_used(rule.outcome) if name in watched)
        if isinstance(rule, Rule) and watched:
            yield from (question for question in _asked(rule.condition, True, ()) if question[1] in watched)

    @cached_property
    def _function(self) -> Callable[..., Any]:
        program = Program(self._layout)
        validate(program)
        program.add("z = ()")
        calculator = Calculator(program)
        calculator.derive()
        tests = iter(conditions_hold(program, [add.condition for _, add in self._adds if add.condition]))
        for number, (name, add) in enumerate(self._adds):
            amount = calculator.number(add.amount, repr(name))
            program.add(f"a{number} = {amount}" + (f" if {next(tests)} else 0.0" if add.condition else ""))
        program.add(
            f"axes = {axis_values(program)}", f"amounts = {as_tuple([f'a{n}' for n in range(len(self._adds))])}"
        )
        tests = iter(conditions_hold(program, [when for own in self._asking for when, _, _ in own if when]))
        for position, own in enumerate(self._asking):
            if own:
                answers = as_tuple([next(tests) if when else "True" for when, _, _ in own])
                program.add(f"if position == {position}: return axes, amounts, {answers}")
        program.add("return axes, amounts, ()")
        return program.function("raw, position")


def _asked(node: Condition, wanted: bool, path: tuple[Condition, ...]) -> Iterator[tuple[Condition | None, str, int]]:
    """A test of a true rule counts if each choice of an `or` that it is in comes out as wanted."""
    if isinstance(node, Not):
        yield from _asked(node.part, not wanted, path)
    elif isinstance(node, And | Or):
        choices = isinstance(node, Or) == wanted
        for part in node.parts:
            yield from _asked(part, wanted, (part if wanted else Not(part), *path) if choices else path)
    elif not isinstance(node, IsMissing):
        direction = _DIRECTIONS.get(node.op, 0) if isinstance(node, Compare | CompareNames) else 0
        direction *= 1 if wanted else -1
        for name, asked in zip(tested_names(node), (direction, -direction), strict=False):
            yield all_of(path) if path else None, name, asked
