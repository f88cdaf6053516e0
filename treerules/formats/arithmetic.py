"""`let` expressions for targets: written out in infix form, or expanded where there are no variables."""

from collections.abc import Callable
from typing import NamedTuple, assert_never

from treerules.formats.executable import ExportError
from treerules.language.limits import MAX_EXPRESSION_TERMS
from treerules.model.conditions import tested_names
from treerules.model.expressions import Arithmetic, Call, Constant, Expression, Let, Negate, Reference, precedence
from treerules.model.rules import RuleModel

MAX_TOTAL_TERMS = 500_000


def infix(expression: Expression, atom: Callable[[Constant | Reference | Call], str], divisor: str = "{}") -> str:
    """The expression in its own order of evaluation. `divisor` is the template that encloses each divisor."""
    if isinstance(expression, Constant | Reference | Call):
        return atom(expression)
    if isinstance(expression, Negate):
        return f"(-({infix(expression.operand, atom, divisor)}))"
    if not isinstance(expression, Arithmetic):
        assert_never(expression)
    left, right = infix(expression.left, atom, divisor), infix(expression.right, atom, divisor)
    if precedence(expression.left) < precedence(expression):
        left = f"({left})"
    if precedence(expression.right) <= precedence(expression):
        right = f"({right})"
    return f"{left} {expression.op} {divisor.format(right) if expression.op == '/' else right}"


class _Expanded(NamedTuple):
    expression: Expression
    terms: int = 1


def expand_lets(model: RuleModel, target: str) -> dict[str, Expression]:
    """Each used `let` in terms of inputs and scores. Refuses chains whose text would explode."""
    expanded: dict[str, _Expanded] = {}
    advice = "Compute it beforehand and make it an input, or export to Python or PMML, which have variables."
    for let in model.used_lets:
        if not isinstance(let, Let):
            continue
        found = expanded[let.name] = _expand(let.expression, expanded)
        if found.terms > MAX_EXPRESSION_TERMS:
            size = f"over {MAX_EXPRESSION_TERMS:,} terms"
            raise ExportError(target, f"written out in full, `let` {let.name!r} has {size}. {advice}")
    tested = [name for test in model.used_tests for name in tested_names(test) if name in expanded]
    if sum(expanded[name].terms for name in tested) > MAX_TOTAL_TERMS:
        largest = max(tested, key=lambda name: expanded[name].terms)
        raise ExportError(target, f"`let` {largest!r} is too long to repeat in every test that uses it. {advice}")
    return {name: found.expression for name, found in expanded.items()}


def _expand(expression: Expression, known: dict[str, _Expanded]) -> _Expanded:
    if isinstance(expression, Negate):
        operand = _expand(expression.operand, known)
        return _Expanded(Negate(operand.expression), operand.terms)
    if isinstance(expression, Arithmetic):
        left, right = _expand(expression.left, known), _expand(expression.right, known)
        terms = left.terms + right.terms * (2 if expression.op == "/" else 1)  # a divisor is also tested for zero
        return _Expanded(Arithmetic(expression.op, left.expression, right.expression), terms)
    if isinstance(expression, Call):
        parts = [_expand(argument, known) for argument in expression.arguments]
        call = Call(expression.function, tuple(part.expression for part in parts))
        return _Expanded(call, sum(part.terms for part in parts))
    if isinstance(expression, Reference):
        return known.get(expression.name, _Expanded(expression))
    if isinstance(expression, Constant):
        return _Expanded(expression)
    assert_never(expression)
