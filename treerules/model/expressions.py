"""Numbers derived by `let`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, assert_never

from treerules.model.source import Node


@dataclass(frozen=True)
class Constant(Node):
    value: float


@dataclass(frozen=True)
class Reference(Node):
    """A number input, or an earlier `let`."""

    name: str


@dataclass(frozen=True)
class Negate(Node):
    operand: Expression


@dataclass(frozen=True)
class Arithmetic(Node):
    op: Literal["+", "-", "*", "/"]
    left: Expression
    right: Expression


Expression = Constant | Reference | Negate | Arithmetic


def precedence(expression: Expression) -> int:
    """How tightly it binds when written out: higher needs parentheses less often."""
    if isinstance(expression, Arithmetic):
        return 1 if expression.op in "+-" else 2
    if isinstance(expression, Constant | Reference | Negate):
        return 3
    assert_never(expression)


@dataclass(frozen=True)
class Let(Node):
    name: str
    expression: Expression


def operands(expression: Expression) -> tuple[Expression, ...]:
    """The expressions directly inside this one, from left to right."""
    if isinstance(expression, Constant | Reference):
        return ()
    if isinstance(expression, Negate):
        return (expression.operand,)
    if isinstance(expression, Arithmetic):
        return expression.left, expression.right
    assert_never(expression)


def iter_references(expression: Expression) -> Iterator[Reference]:
    """Every name in the expression, from left to right."""
    pending = [expression]
    while pending:
        node = pending.pop()
        if isinstance(node, Reference):
            yield node
        pending += reversed(operands(node))
