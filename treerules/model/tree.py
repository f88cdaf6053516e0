"""A decision tree on the user's own values."""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import assert_never

from treerules.model.conditions import Among, Bounded, Compare, Condition, InSet, IsMissing, Test, ValueTest, constraint
from treerules.model.counts import Counts
from treerules.model.schema import Input, InputType, Outcome, Schema, Value


@dataclass(frozen=True)
class Tree:
    """Flat, so that no depth meets a recursion limit. Nodes are numbered level by level from the root, 0.

    The branches of a node all test one input, and exactly one of them holds for each value that the
    schema lists. The arrays have a number per node and class.
    """

    schema: Schema
    classes: tuple[Outcome, ...]
    tests: tuple[Condition, ...]  # per node but the root: see `condition`
    children: tuple[range, ...]
    labels: tuple[int, ...]  # the position of each node's majority class
    weights: "array[float]"  # in rows; a row that lacks a tested value is divided among the branches
    # The real rows whose values lead to each leaf, and their weights if any were given. Node 0 has all the others.
    decided_rows: "array[int] | None" = None
    decided_weights: "array[float] | None" = None

    def __len__(self) -> int:
        return len(self.children)

    def condition(self, node: int) -> Condition:
        """What leads from its parent to a node other than the root."""
        return self.tests[node - 1]

    def outcome(self, node: int) -> Outcome:
        return self.classes[self.labels[node]]

    def class_weights(self, node: int) -> list[float]:
        return self.weights[self._span(node)].tolist()

    def counts(self, node: int) -> Counts | None:
        """The counts of the rule for this leaf or, for node 0, of the default."""
        if self.decided_rows is None:
            return None
        weights = None if self.decided_weights is None else self.decided_weights[self._span(node)]
        return Counts.of(self.classes, self.decided_rows[self._span(node)], weights)

    def walk(self, max_depth: int | None = None) -> Iterator[tuple[int, int]]:
        """Each node with its depth, in reading order."""
        pending = [(0, 0)]
        while pending:
            node, depth = pending.pop()
            yield node, depth
            if max_depth is None or depth < max_depth:
                pending += ((child, depth + 1) for child in reversed(self.children[node]))

    @cached_property
    def n_leaves(self) -> int:
        return sum(not children for children in self.children)

    @cached_property
    def depth(self) -> int:
        return max(depth for _, depth in self.walk())

    def _span(self, node: int) -> slice:
        return slice(node * len(self.classes), (node + 1) * len(self.classes))


def known_values(item: Input) -> tuple[Value, ...]:
    """The values that a column's codes stand for."""
    return (False, True) if item.type is InputType.BOOLEAN else item.categories


def membership(name: str, values: Sequence[Value], negated: bool = False) -> Test:
    """That an input is, or is not, among `values`, in the shortest form."""
    if len(values) == 1:
        return Compare(name, "!=" if negated else "=", values[0])
    return InSet(name, tuple(values), negated)


def role(test: Test) -> str:
    """The kind of a branch's test: `values`, `missing`, or the operator of its one bound, `>` or `<=`."""
    assert isinstance(test, ValueTest)  # trees grow no others
    match constraint(test):
        case IsMissing():
            return "missing"
        case Among():
            return "values"
        case Bounded(bounds):
            return bounds[0][0]
        case unknown:
            assert_never(unknown)


def excludes(test: Test) -> bool:
    """Whether the test names the values that fail it."""
    return isinstance(test, ValueTest) and isinstance(asked := constraint(test), Among) and asked.negated
