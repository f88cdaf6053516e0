"""Rules, and the whole of a rule file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, time
from functools import cached_property
from typing import TypeVar

from treerules.model.calibration import Calibration
from treerules.model.conditions import (
    CompareNames,
    Condition,
    InSet,
    LiteralTest,
    Test,
    TextMatch,
    count_conditions,
    iter_tests,
    literals,
    names_in,
    spread,
)
from treerules.model.counts import Counts
from treerules.model.expressions import Call, Computed, Derived, Outputs, Score, iter_nodes, names_used
from treerules.model.fingerprint import digest, fingerprint
from treerules.model.purpose import HeldOut, Purpose
from treerules.model.schema import Input, InputType, NamedConstant, Outcome, Schema, Value
from treerules.model.seen import Seen
from treerules.model.source import Node
from treerules.model.tolerance import Tolerance

FORMAT_VERSION = 2  # the newest
DEFAULT_RULE_NAME = "default"
_Figure = TypeVar("_Figure")


@dataclass(frozen=True)
class Rule(Node):
    """`name` is unique in its ruleset; `named` is false if the text gave none and it was generated."""

    name: str
    condition: Condition
    outcome: Outcome | Computed
    pinned: bool = False
    reason: str | None = None
    counts: Counts | None = None
    named: bool = field(default=True, compare=False)
    outputs: Outputs = ()


@dataclass(frozen=True)
class Default(Node):
    outcome: Outcome | Computed
    reason: str | None = None
    counts: Counts | None = None
    outputs: Outputs = ()

    @property
    def name(self) -> str:
        return DEFAULT_RULE_NAME


@dataclass(frozen=True)
class Example(Node):
    """A record with the outcome that it must get, and any rule that must decide. Inputs left out are missing."""

    record: tuple[tuple[str, Value], ...]
    outcome: Outcome
    rule: str | None = None


@dataclass(frozen=True)
class RuleModel(Node):
    """A whole ruleset. `measured` is the fingerprint that the logic had when the counts were taken.

    `lets` holds scores too, each after all that it uses. A `let` of a number is among them; `constants` has the others.
    """

    schema: Schema
    rules: tuple[Rule, ...]
    default: Default
    lets: tuple[Derived, ...] = ()
    examples: tuple[Example, ...] = ()
    name: str | None = None
    measured: str | None = None
    version: str | None = None
    constants: tuple[NamedConstant, ...] = ()
    purpose: Purpose = field(default_factory=Purpose)
    held_out: HeldOut | None = None
    calibration: Calibration | None = None
    seen: Seen | None = None

    @cached_property
    def deciders(self) -> tuple[Rule | Default, ...]:
        """The rules, then the default. Engines answer with a position in this tuple."""
        return (*self.rules, self.default)

    @cached_property
    def n_conditions(self) -> int:
        return sum(map(count_conditions, self.used_conditions))

    @cached_property
    def n_terms(self) -> int:
        """The numbers that scores hold: each start, and the amount of each `add`."""
        return sum(1 + len(score.adds) for score in self.used_scores)

    @cached_property
    def n_values(self) -> int:
        """The values that `in` and `not in` list."""
        return sum(len(test.values) for test in self.used_tests if isinstance(test, InSet))

    @cached_property
    def output_names(self) -> tuple[str, ...]:
        """Every decider gives these outputs, in this order."""
        return tuple(name for name, _ in self.default.outputs)

    @cached_property
    def computed(self) -> tuple[Computed, ...]:
        """Every outcome and output that is calculated."""
        given = (value for rule in self.deciders for _, value in (("", rule.outcome), *rule.outputs))
        return tuple(value for value in given if isinstance(value, Computed))

    @cached_property
    def computes_outcome(self) -> bool:
        return any(isinstance(rule.outcome, Computed) for rule in self.deciders)

    @property
    def seen_outcome(self) -> str:
        """What the `seen` line calls a computed outcome."""
        name = "outcome"
        while name in self.inputs_behind:
            name += "_"
        return name

    @cached_property
    def outcomes(self) -> tuple[Outcome, ...]:
        """The declared outcomes, then any others that the rules give or count. Computed ones are not among them."""
        declared = self.schema.target.outcomes if self.schema.target else ()
        given = (rule.outcome for rule in self.deciders if not isinstance(rule.outcome, Computed))
        return tuple(dict.fromkeys((*declared, *given, *(() if self.means else self._counted()))))

    @cached_property
    def means(self) -> dict[Outcome, Outcome]:
        return dict(self.schema.target.means) if self.schema.target else {}

    def label_of(self, outcome: Outcome) -> Outcome:
        """The label in data that an outcome stands for."""
        return self.means.get(outcome, outcome)

    @cached_property
    def labels(self) -> tuple[Outcome, ...]:
        """The classes that counts and probabilities are of. Without `means`, these are the outcomes."""
        scored = [self.calibration.label] if self.calibration else []
        return tuple(dict.fromkeys((*map(self.label_of, self.outcomes), *self._counted(), *scored)))

    def _counted(self) -> Iterator[Outcome]:
        return (label for rule in self.deciders if rule.counts for label, _ in rule.counts.rows)

    @cached_property
    def used_lets(self) -> tuple[Derived, ...]:
        """The `let`s and scores that the rules, outcomes and outputs depend on, each after those that it refers to."""
        return tuple(let for let in self.lets if let.name in self._literals_by_used_name)

    @cached_property
    def tolerance(self) -> Tolerance:
        return Tolerance(self.used_lets)

    @cached_property
    def used_scores(self) -> tuple[Score, ...]:
        return tuple(let for let in self.used_lets if isinstance(let, Score))

    @cached_property
    def used_conditions(self) -> tuple[Condition, ...]:
        """Those of the rules, then those of the `add` lines of the used scores."""
        added = (add.condition for score in self.used_scores for add in score.adds if add.condition)
        return (*(rule.condition for rule in self.rules), *added)

    @property
    def used_tests(self) -> Iterator[Test]:
        return (test for condition in self.used_conditions for test in iter_tests(condition))

    @cached_property
    def name_comparisons(self) -> tuple[CompareNames, ...]:
        """The used tests that compare two names."""
        return tuple(dict.fromkeys(test for test in self.used_tests if isinstance(test, CompareNames)))

    @cached_property
    def used_constants(self) -> dict[str, NamedConstant]:
        """The constants that any test names, numbers included."""
        tests = (test for test in self._tests() if isinstance(test, LiteralTest))
        return {constant.name: constant for test in tests for constant in test.constants if constant}

    @property
    def written_constants(self) -> tuple[NamedConstant, ...]:
        """`constants`, and those of tests that came from another ruleset without their `let`."""
        defined = {let.name for let in self.lets} | {constant.name for constant in self.constants}
        return (*self.constants, *(constant for name, constant in self.used_constants.items() if name not in defined))

    @cached_property
    def used_inputs(self) -> tuple[Input, ...]:
        """The inputs that the rules depend on, completed with what their literals imply."""
        used = self._literals_by_used_name
        inputs = {item.name: _completed(item, used[item.name]) for item in self.schema.inputs if item.name in used}
        _share_kinds(inputs, self.name_comparisons)
        return tuple(inputs.values())

    def inputs_of(self, condition: Condition) -> list[str]:
        """The inputs that a part of a rule tests, directly or through a `let`, in the order of its text."""
        return list(dict.fromkeys(name for own in names_in(condition) for name in self.inputs_behind[own]))

    @cached_property
    def inputs_behind(self) -> dict[str, list[str]]:
        """For each used input and `let`, the inputs that its value comes from."""
        behind = {item.name: [item.name] for item in self.used_inputs}
        for let in self.used_lets:
            names = (name for operand in dict.fromkeys(names_used(let)) for name in behind[operand])
            behind[let.name] = list(dict.fromkeys(names))
        return behind

    @cached_property
    def fingerprint(self) -> str:
        """Identifies the logic. Names, reasons, comments, counts and examples are no part of it."""
        decisions = [(rule.condition, rule.outcome, rule.outputs) for rule in self.rules]
        default = (self.default.outcome, self.default.outputs)
        return fingerprint(self.used_inputs, self.used_lets, decisions, default, self.means.items())

    @cached_property
    def digest(self) -> str:
        """Identifies all that a caller can see: the logic, and names, reasons and statistics too. Not comments."""
        rules = [(rule.name, rule.reason, rule.counts) for rule in self.deciders]
        pinned = [rule.name for rule in self.rules if rule.pinned]
        definitions = [self.schema.inputs, self.schema.target, self.lets, self.constants, self.output_names]
        statistics: list[object] = [self.stale, self.purpose, self.fresh_held_out, *filter(None, [self.fresh_seen])]
        statistics += [self.fresh_calibration] if self.fresh_calibration else []
        return digest([self.fingerprint, self.name, self.version, rules, pinned, definitions, statistics])

    @property
    def fresh_held_out(self) -> HeldOut | None:
        """`held_out`, unless the logic was edited since."""
        return self.held_out if self.held_out and self.measured == self.fingerprint else None

    @property
    def fresh_seen(self) -> Seen | None:
        """`seen`, unless the logic was edited since."""
        return self.seen if self.seen and self.measured == self.fingerprint else None

    @cached_property
    def fresh_calibration(self) -> Calibration | None:
        """`calibration`, unless the logic was edited since it was measured, or does not use its score."""
        fresh = self.calibration and not self.stale and self.measured in (None, self.fingerprint)
        return self.calibration if fresh and any(self.calibrated) else None

    @cached_property
    def calibrated(self) -> tuple[bool, ...]:
        """Per decider, whether `calibration` speaks for its rows: it does for rules on its score, and the default."""
        name = self.calibration.score if self.calibration else None
        testing = [name is not None and name in names_in(rule.condition) for rule in self.rules]
        return (*testing, any(score.name == name for score in self.used_scores))

    @property
    def stale(self) -> bool:
        """Whether there are counts that were not measured on this logic."""
        return any(rule.counts for rule in self.deciders) and self.measured != self.fingerprint

    @cached_property
    def probabilities(self) -> tuple[tuple[float, ...] | None, ...]:
        """Per decider, the probability of each of `labels`; None where counts are stale or absent."""
        fresh = not self.stale
        return tuple(
            rule.counts.probabilities(self.labels) if fresh and rule.counts else None for rule in self.deciders
        )

    @cached_property
    def confidences(self) -> tuple[float | None, ...]:
        """Per decider, the probability of its own outcome."""
        return self._of_own_outcomes(self.probabilities)

    @cached_property
    def probability_lines(self) -> tuple[tuple[tuple[float, float], ...] | None, ...]:
        """Per decider and label, (a, b): a row's probability is a + b * p, where p is that of `fresh_calibration`.

        The other labels share 1 - p as they share the counted rows.
        """
        lines = [tuple((share, 0.0) for share in counted) if counted else None for counted in self.probabilities]
        if not (calibration := self.fresh_calibration):
            return tuple(lines)
        counted = [dict(rule.counts.weights or rule.counts.rows) for rule in self.deciders if rule.counts]
        others = {label: sum(own.get(label, 0) for own in counted) for label in self.labels}
        del others[calibration.label]
        whole = sum(others.values())
        shares = {label: total / whole if whole else 1 / len(others) for label, total in others.items()}
        scored = tuple((shares[label], -shares[label]) if label in shares else (0.0, 1.0) for label in self.labels)
        return tuple(scored if follows else line for line, follows in zip(lines, self.calibrated, strict=True))

    @cached_property
    def confidence_lines(self) -> tuple[tuple[float, float] | None, ...]:
        """Per decider, the line of its own outcome."""
        return self._of_own_outcomes(self.probability_lines)

    def _of_own_outcomes(self, by_label: Sequence[Sequence[_Figure] | None]) -> tuple[_Figure | None, ...]:
        position = {label: index for index, label in enumerate(self.labels)}
        return tuple(
            own[position[self.label_of(rule.outcome)]] if own and not isinstance(rule.outcome, Computed) else None
            for rule, own in zip(self.deciders, by_label, strict=True)
        )

    def with_counts(self, counts: Sequence[Counts]) -> "RuleModel":
        """A copy with freshly measured counts, one per decider. What was measured on other logic is dropped."""
        rules = tuple(replace(rule, counts=own) for rule, own in zip(self.rules, counts[:-1], strict=True))
        default = replace(self.default, counts=counts[-1])
        return replace(self.with_seen(None), rules=rules, default=default)

    def with_seen(self, seen: Seen | None) -> "RuleModel":
        """A copy that is marked as measured on these rows. Any counts must be of the same rows."""
        copy = replace(
            self, seen=seen, measured=self.fingerprint, held_out=self.fresh_held_out, calibration=self.fresh_calibration
        )
        # Its logic is the same, and these each take a pass over all tests.
        vars(copy).update({name: getattr(self, name) for name in ("fingerprint", "used_inputs", "used_lets")})
        return copy

    @cached_property
    def format_version(self) -> int:
        """The lowest format that can write this ruleset."""
        target = self.schema.target
        new = (
            self.version is not None
            or any((self.constants, self.purpose, self.held_out, self.seen, self.output_names, self.computed))
            or (target is not None and target.means)
            or any(example.rule is not None for example in self.examples)
            or any(isinstance(value, time) for example in self.examples for _, value in example.record)
            or any(map(_is_new_input, self.schema.inputs))
            or any(isinstance(let, Score) or Call in map(type, iter_nodes(let.expression)) for let in self.lets)
            or any(isinstance(test, CompareNames | TextMatch) for test in self._tests())
            or self.used_constants
        )
        return 2 if new else 1

    def _tests(self) -> Iterator[Test]:
        """Those of the rules, then those of every `add` line."""
        scores = (let for let in self.lets if isinstance(let, Score))
        added = (add.condition for score in scores for add in score.adds if add.condition)
        for condition in (*(rule.condition for rule in self.rules), *added):
            yield from iter_tests(condition)

    @cached_property
    def _literals_by_used_name(self) -> dict[str, list[Value]]:
        used: dict[str, list[Value]] = {name: [] for given in self.computed for name in names_used(given)}

        def note(condition: Condition) -> None:
            for test in iter_tests(condition):
                used.setdefault(test.name, []).extend(literals(test))
                if isinstance(test, CompareNames):
                    used.setdefault(test.other, [])

        for rule in self.rules:
            note(rule.condition)
        for let in reversed(self.lets):
            if let.name in used:
                for name in names_used(let):
                    used.setdefault(name, [])
                for add in let.adds if isinstance(let, Score) else ():
                    if add.condition:
                        note(add.condition)
        return used


def _is_new_input(item: Input) -> bool:
    return item.type in (InputType.TEXT, InputType.TIME) or item.fixed or (item.valid, item.written) != (None, None)


def _completed(item: Input, values: list[Value]) -> Input:
    if item.open:
        return replace(item, categories=tuple(dict.fromkeys(v for v in values if isinstance(v, str | float))))
    first = next(iter(values or item.valid or ()), None)
    if item.type is InputType.DATETIME and isinstance(first, datetime):
        return replace(item, aware=first.tzinfo is not None)
    return item


def _share_kinds(inputs: dict[str, Input], comparisons: Sequence[CompareNames]) -> None:
    """An input that meets no literal is read like one that it is compared with: as text or numbers, zoned or not."""

    def pass_on(source: str, name: str) -> bool:
        known, item = inputs[source], inputs[name]
        if item.open and known.categories and not item.categories:
            inputs[name] = replace(item, categories=known.categories[:1])
        elif item.aware is None and known.aware is not None:
            inputs[name] = replace(item, aware=known.aware)
        return inputs[name] is not item

    spread(((test.name, test.other) for test in comparisons if {test.name, test.other} <= inputs.keys()), pass_on)
