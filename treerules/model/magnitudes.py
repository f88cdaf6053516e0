"""How large the rules expect each number to be, which tells whether a percentage counts to 1 or to 100."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import assert_never

from treerules.model.conditions import Between, Compare, Test
from treerules.model.expressions import (
    Arithmetic,
    Call,
    Computed,
    Constant,
    Derived,
    Expression,
    Let,
    Negate,
    Reference,
    iter_nodes,
)


def limit_of(test: Test) -> float | None:
    """The number that a test compares with; of a range, the end that is further from 0."""
    ends = (test.value,) if isinstance(test, Compare) else (test.low, test.high) if isinstance(test, Between) else ()
    return max((end for end in ends if isinstance(end, int | float)), key=abs, default=None)


def magnitudes(tests: Iterable[Test], lets: Sequence[Derived] = ()) -> dict[str, float]:
    """The size of each name's largest limit. That of a `let` counts for the names in it, where it can be solved."""
    limits: dict[str, float] = {}

    def note(pairs: Iterable[tuple[str, float]]) -> None:
        for name, limit in pairs:
            limits[name] = max(limits.get(name, 0), limit, key=abs)

    note((test.name, limit) for test in tests if (limit := limit_of(test)) is not None)
    formulas = {let.name: let.expression for let in lets if isinstance(let, Let)}
    constants = {name: own.value for name, own in formulas.items() if isinstance(own, Constant)}
    for name, formula in reversed(formulas.items()):
        if name in limits:
            note(_solved(formula, limits[name], constants))
    return {name: abs(limit) for name, limit in limits.items()}


def divided_by_100(lets: Sequence[Derived], given: Iterable[Computed]) -> Iterator[str]:
    """The factors of each product such as `amount * rate / 100`."""
    amounts = (add.amount for let in lets if not isinstance(let, Let) for add in let.adds)
    formulas = (own.expression for own in (*lets, *given) if isinstance(own, Let | Computed))
    for node in (node for formula in (*formulas, *amounts) for node in iter_nodes(formula)):
        if isinstance(node, Arithmetic) and node.op == "/" and node.right == Constant(100):
            yield from _factors(node.left)


def _factors(product: Expression) -> list[str]:
    if isinstance(product, Arithmetic) and product.op == "*":
        return [*_factors(product.left), *_factors(product.right)]
    return [product.name] if isinstance(product, Reference) else []


def _solved(formula: Expression, limit: float, constants: Mapping[str, float]) -> Iterator[tuple[str, float]]:
    """The values of its names at which the formula reaches the limit. Weighted sums and products do not tell."""

    def number(part: Expression) -> float | None:
        if isinstance(part, Reference):
            return constants.get(part.name)
        return part.value if isinstance(part, Constant) else None

    if isinstance(formula, Reference):
        yield formula.name, limit
    elif isinstance(formula, Negate):
        yield from _solved(formula.operand, -limit, constants)
    elif isinstance(formula, Call):
        for argument in formula.arguments if formula.function in ("min", "max", "abs", "round") else ():
            yield from _solved(argument, limit, constants)
    elif isinstance(formula, Arithmetic):
        op, left, right = formula.op, formula.left, formula.right
        if value := number(right):
            undone = {"+": limit - value, "-": limit + value, "*": limit / value, "/": limit * value}
            yield from _solved(left, undone[op], constants)
        elif (value := number(left)) and op != "/":
            yield from _solved(right, {"+": limit - value, "-": value - limit, "*": limit / value}[op], constants)
        elif op == "-" and abs(limit) > 1 and isinstance(left, Reference) and isinstance(right, Reference):
            yield from ((left.name, limit), (right.name, limit))  # a small gap says nothing of their size
    elif not isinstance(formula, Constant):
        assert_never(formula)
