"""Decisions on one record at a time. Standard library only."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, partial
from typing import Any

from treerules.engine.index import index_blocks
from treerules.engine.layout import Layout, subject
from treerules.engine.record.calculations import Calculator, ZeroDivisor
from treerules.engine.record.decision import NO_OUTPUTS, Decision, made_by
from treerules.engine.record.input_lines import fetch, validate
from treerules.engine.record.matching import axis_values, look_up, try_in_turn
from treerules.engine.record.program import Program
from treerules.engine.record.reasons import Reasons, reasons_vary
from treerules.model.calibration import Calibration
from treerules.model.expressions import Computed, Passed, Reference
from treerules.model.rules import RuleModel
from treerules.model.values import ValueReader

__all__ = ["Decision", "RecordEngine"]

# Up to this many conditions, trying the rules one after another is quicker than looking every value up in the index.
_MOST_TRIED_IN_TURN = 1200
_MOST_KEPT_SCORES = 1000


class RecordEngine:
    """`decide(record)` gives the `Decision` for a mapping, or for an object with the inputs as attributes."""

    def __init__(self, model: RuleModel) -> None:
        self.model = model
        self._layout = Layout(model)
        self._blocks = index_blocks(self._layout)
        self.decide: Callable[[Any], Decision] = self._deciding()

    def __reduce__(self) -> tuple[Any, ...]:
        return RecordEngine, (self.model,)

    def matches(self, record: Any) -> list[str]:
        """The names of all rules that are true, in order. The default is not among them."""
        return [self.model.rules[position].name for position in self._true_rules(self._read(record))]

    @cached_property
    def reasons(self) -> Reasons:
        return Reasons(self._layout, self._blocks)

    @cached_property
    def _read(self) -> Callable[[Any], Sequence[Any]]:
        program, calculator = self._start()
        calculator.derive()
        program.add(f"return {axis_values(program)}")
        return program.function("record")

    def _true_rules(self, values: Sequence[Any]) -> Iterator[int]:
        for block in self._blocks:
            yield from block.true_rules(values)

    def _first_true_rule(self, values: Sequence[Any]) -> int:
        return next(self._true_rules(values), -1)

    def _start(self) -> tuple[Program, Calculator]:
        program = Program(self._layout)
        fetch(program)
        validate(program)
        if self.model.used_lets or self.model.computed:
            program.add("z = ()")
        return program, Calculator(program)

    def _deciding(self) -> Callable[[Any], Decision]:
        (program, calculator), (block, *others) = self._start(), self._blocks
        in_turn = not others and (block.n_conditions <= _MOST_TRIED_IN_TURN or not block.masks)
        if in_turn or not (others or block.unexpanded):
            calculator.derive(self._layout.tested_inexactly)
            (try_in_turn if in_turn else look_up)(program, block)
        else:
            calculator.derive()
            program.add(f"found = {program.constant(self._first_true_rule)}({axis_values(program)})")
        self._answer(program, calculator)
        return program.function("record")

    def _answer(self, program: Program, calculator: Calculator) -> None:
        """A decision that is the same for every record is made once."""
        model, fields, shared = self.model, [], []
        for position, (rule, varies) in enumerate(zip(model.deciders, reasons_vary(model), strict=True)):
            outcome = None if isinstance(rule.outcome, Computed) else rule.outcome
            origin = _Origin(self, position, varies)
            own = outcome, rule.name, rule.reason, model.confidences[position]
            fields.append((origin, *own, (), dict(rule.outputs) or NO_OUTPUTS))
            constant = not (varies or rule.outputs or outcome is None)
            shared.append(made_by(*fields[-1]) if constant else None)
        unusual = "w or z" if calculator.divides else "w"
        if line := model.fresh_calibration:
            score = calculator.given(Computed(Reference(line.score)), line.score)
            confidences = [partial(_confidence, line, own) for own in model.confidence_lines]
            if all(shared):
                by_score = [
                    _ByScore(partial(_scored, *own[:4], at)) for own, at in zip(fields, confidences, strict=True)
                ]
                program.add(f"if not ({unusual}): return {program.constant(by_score)}[found][{score}]")
        elif all(shared):
            program.add(f"if not ({unusual}): return {program.constant(shared)}[found]")
        elif any(shared):
            program.add(f"d = {program.constant(shared)}[found]", f"if d is not None and not ({unusual}): return d")
        # Filling in its attributes' dict takes a quarter of the time of a frozen class's `__init__`.
        attributes = [dict(vars(made_by(*own))) for own in fields]
        program.add(
            f"d = {program.constant(object.__new__)}({program.constant(Decision)})",
            "a = d.__dict__",
            f"a |= {program.constant(attributes)}[found]",
        )
        if model.output_names:
            program.add("a['outputs'] = o = a['outputs'].copy()")
        if line:
            program.add(f"a['confidence'] = {program.constant([*map(_ByScore, confidences)])}[found][{score}]")
        if model.computed:
            self._compute(program, calculator)
        if calculator.divides:
            program.add(f"if z: w += {program.constant(_warnings)}(z, found)")
        program.add("if w: a['warnings'] = w", "a['_raw'] = raw", "return d")

    def _compute(self, program: Program, calculator: Calculator) -> None:
        """Each distinct set of formulas has one branch, which a binary search finds."""
        numbers = {results: number for number, results in enumerate(dict.fromkeys(self._layout.computed))}
        distinct = list(numbers)
        reader = cache(lambda at: ValueReader(self.model.used_inputs[at]))

        def branch(first: int, stop: int) -> None:
            if stop - first > 1:
                with program.block(f"if g < {(middle := (first + stop) // 2)}:"):
                    branch(first, middle)
                with program.block("else:"):
                    branch(middle, stop)
                return
            program.add("pass")
            for name, computed in distinct[first]:
                target = "a['outcome']" if name is None else f"o[{program.constant(name)}]"
                if isinstance(computed, Passed):
                    at = self._layout.positions[computed.expression.name]
                    program.add(f"{target} = {program.constant(reader(at).read)}(raw[{at}])")
                else:
                    program.add(f"{target} = {calculator.given(computed, subject(name))}")

        program.add(f"g = {program.constant([numbers[results] for results in self._layout.computed])}[found]")
        branch(0, len(distinct))


class _ByScore(dict[float | None, Any]):
    """What follows from a score. A scorecard has few scores, so the first ones are kept."""

    def __init__(self, make: Callable[[float | None], Any]) -> None:
        self._make = make

    def __missing__(self, score: float | None) -> Any:
        made = self._make(score)
        if len(self) < _MOST_KEPT_SCORES:
            self[score] = made
        return made


def _confidence(calibration: Calibration, line: tuple[float, float] | None, score: float | None) -> float | None:
    chance = calibration.probability_at(calibration.anchor if score is None else score)
    return None if line is None else line[0] + line[1] * chance


def _scored(origin: "_Origin", outcome: Any, rule: str, reason: Any, confidence: Any, score: float | None) -> Decision:
    return made_by(origin, outcome, rule, reason, confidence(score), (), NO_OUTPUTS)


class _Origin:
    def __init__(self, engine: RecordEngine, position: int, varies: bool) -> None:
        self._engine, self._position, self._varies = engine, position, varies

    @property
    def version(self) -> str | None:
        return self._engine.model.version

    @property
    def digest(self) -> str:
        return self._engine.model.digest

    def reasons(self, raw: Any) -> tuple[str, ...]:
        if self._varies:
            return self._engine.reasons.of(self._position, raw)
        reason = self._engine.model.deciders[self._position].reason
        return (reason,) if reason else ()


def _warnings(divisors: tuple[ZeroDivisor, ...], found: int) -> tuple[str, ...]:
    return tuple(dict.fromkeys(warning for warning, relying in divisors if relying is None or relying[found]))
