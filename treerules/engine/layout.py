"""The values that the engines' tests look at, which are the axes of the index. Standard library only.

They are the inputs, the `let`s and scores, and the derived tests. An inexact number is tested through its edges, the
number minus and plus its slack: `x > 5` holds if the low edge is above 5. So every test in the index is exact.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Literal

from treerules.model.algebra.axes import make_axis
from treerules.model.algebra.formulas import DerivedTest, Space, derived_tests, group_tests
from treerules.model.conditions import (
    Among,
    And,
    Bounded,
    Comparator,
    Compare,
    Condition,
    Not,
    Or,
    all_of,
    constraint,
    literals,
    names_in,
    tested_names,
)
from treerules.model.expressions import Computed, names_used
from treerules.model.rules import RuleModel
from treerules.model.schema import Input, InputType, Value

Side = Literal["low", "high"]
SIDES: tuple[Side, ...] = ("low", "high")


def edge_name(name: str, side: Side) -> str:
    return f"{side}\n{name}"


def side_tested(op: Comparator) -> Side:
    """The edge on which `<`, `<=`, `>` or `>=` is exact."""
    return "low" if op in (">", "<=") else "high"


def subject(output: str | None) -> str:
    """How a message names an output, or the outcome."""
    return "the outcome" if output is None else f"the output {output!r}"


class Layout:
    """`items` and then `derived` are the axes of every space. `conditions` are those of the rules, made exact."""

    def __init__(self, model: RuleModel) -> None:
        self.model = model
        self._inexact = {let.name for let in model.used_lets if let.name in model.tolerance.scales}
        self.conditions = [self.exact(rule.condition) for rule in model.rules]
        numbers = [let.name for let in model.used_lets]
        numbers += [edge_name(name, side) for name in numbers if name in self._inexact for side in SIDES]
        self.inputs = tuple(_with_literals(model, item) for item in model.used_inputs)
        self.items = (*self.inputs, *(Input(name, InputType.NUMBER) for name in numbers))
        self.positions = {item.name: position for position, item in enumerate(self.items)}

    @cached_property
    def derived(self) -> list[DerivedTest]:
        return derived_tests(self.model.used_conditions)

    def space(self, conditions: Iterable[Condition]) -> Space:
        """For these exact conditions."""
        tests = group_tests(conditions)
        return Space((make_axis(item, tests.get(item.name, ())) for item in self.items), self.derived)

    def space_of_one(self, name: str, conditions: Iterable[Condition]) -> Space:
        """For exact conditions that test this name alone."""
        return Space([make_axis(self.items[self.positions[name]], group_tests(conditions)[name])])

    @cached_property
    def tested_inexactly(self) -> set[str]:
        """The edges that some test looks at, and the inexact numbers that are compared with another name."""
        if not self._inexact:
            return set()
        added = [self.exact(condition) for condition in self.model.used_conditions[len(self.conditions) :]]
        edges = group_tests([*self.conditions, *added]).keys() - self.model.inputs_behind.keys()
        return edges | self._inexact.intersection(name for test in self.derived for name in tested_names(test))

    def exact(self, condition: Condition) -> Condition:
        """The same condition, on the edges of its inexact numbers."""
        if not self._inexact:
            return condition
        if isinstance(condition, Not):
            return Not(self.exact(condition.part))
        if isinstance(condition, And | Or):
            return replace(condition, parts=tuple(map(self.exact, condition.parts)))
        if isinstance(condition, DerivedTest) or condition.name not in self._inexact:
            return condition
        name, asked = condition.name, constraint(condition)

        def within(*bounds: tuple[Comparator, Value]) -> Condition:
            return all_of([Compare(edge_name(name, side_tested(op)), op, value) for op, value in bounds])

        if isinstance(asked, Among):
            among = Or(tuple(within((">=", value), ("<=", value)) for value in asked.values))
            return Not(among) if asked.negated else among
        return within(*asked.bounds) if isinstance(asked, Bounded) else condition

    def relying_on(self, name: str) -> list[bool]:
        """Per decider, whether a `let` or score has a part in its decisions: in what it gives, or in a rule so far."""
        users = {name}
        for let in self.model.used_lets:
            if not users.isdisjoint(names_used(let)):
                users.add(let.name)
        tested, relying = False, []
        for in_tests, in_results in self._names_by_decider:
            tested = tested or not users.isdisjoint(in_tests)
            relying.append(tested or not users.isdisjoint(in_results))
        return relying

    @cached_property
    def _names_by_decider(self) -> list[tuple[set[str], set[str]]]:
        tested = [set(names_in(rule.condition)) for rule in self.model.rules]
        given = [{name for _, own in results for name in names_used(own)} for results in self.computed]
        return list(zip([*tested, set()], given, strict=True))

    @cached_property
    def computed(self) -> list[tuple[tuple[str | None, Computed], ...]]:
        """Per decider, its computed outputs by name, and its computed outcome under None."""
        given = (((None, rule.outcome), *rule.outputs) for rule in self.model.deciders)
        return [tuple((name, value) for name, value in own if isinstance(value, Computed)) for own in given]


def _with_literals(model: RuleModel, item: Input) -> Input:
    """A text has the same cells in every space only if its input lists all that it is compared with."""
    if item.type is not InputType.TEXT:
        return item
    tests = (test for test in model.used_tests if test.name == item.name)
    return replace(item, categories=tuple(dict.fromkeys(str(value) for test in tests for value in literals(test))))
