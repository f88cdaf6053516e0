"""From terms on bins to `add` lines, in an order for reading."""

from collections.abc import Collection, Sequence

import numpy as np

from treerules.learn.core.arrays import Floats
from treerules.learn.core.clauses import ABOVE, COLUMN, CUT, KIND
from treerules.learn.core.problem import Problem
from treerules.learn.points.slopes import Slopes
from treerules.learn.points.terms import CONSTANT, Term
from treerules.learn.rules.unbinning import Unbinner
from treerules.model.expressions import Add, Arithmetic, Call, Constant, Expression, Let, Reference


def free_name(wanted: str, taken: Collection[str]) -> str:
    while wanted in taken:
        wanted += "_"
    return wanted


def held(name: str, low: float, high: float) -> Expression:
    return Call("min", (Call("max", (Reference(name), Constant(float(low)))), Constant(float(high))))


def write_lines(
    terms: Sequence[Term], amounts: Floats, effects: Floats, problem: Problem, slopes: Slopes, taken: Collection[str]
) -> tuple[tuple[Let, ...], tuple[Add, ...]]:
    """The lines of one input stand together, and the inputs with the largest `effects` come first.

    The amount of a slope is per unit of its input. Each such input gets a `let` that holds it in its range.
    """
    present = np.flatnonzero(amounts).tolist()
    merits = np.zeros(len(problem.bins))
    for at in present:
        merits[terms[at].columns] += effects[at] / len(terms[at].columns)
    ranks = np.argsort(-merits, kind="stable").argsort().tolist()

    def place(at: int) -> tuple[object, ...]:
        term = terms[at]
        own, tests = sorted(ranks[column] for column in term.columns), [own[KIND:] for own in term.clauses]
        return len(own) > 1, own, term.slope == CONSTANT, tests

    lets: dict[int, Let] = {}
    adds, unbinner = [], Unbinner(problem.grid, problem.bins)
    for at in sorted(present, key=place):
        (clauses, column), hinge = terms[at], terms[at].hinge
        amount: Expression = Constant(float(amounts[at]))
        if column != CONSTANT:
            name, low, high = problem.bins[column].input.name, slopes.lows[column], slopes.highs[column]
            if column not in lets:
                others = {*taken, *(let.name for let in lets.values())}
                lets[column] = Let(free_name(f"{name}_capped", others), held(name, low, high))
            knot = slopes.centres[column] if hinge is None else problem.bins[column].highs[hinge[CUT]].clip(low, high)
            falling = hinge is not None and hinge[KIND] != ABOVE
            distance = _distance(Reference(lets[column].name), float(knot), falling)
            amount = Arithmetic("*", Constant(float(-amounts[at] if falling else amounts[at])), distance)
        ordered = np.array(sorted(clauses, key=lambda own: (own[COLUMN] != column, ranks[own[COLUMN]])), np.int64)
        adds.append(Add(amount, unbinner.conjunction(ordered) if clauses else None))
    return tuple(lets.values()), tuple(adds)


def _distance(value: Expression, knot: float, falling: bool) -> Expression:
    if falling:
        return Arithmetic("-", Constant(knot), value)
    return Arithmetic("-" if knot > 0 else "+", value, Constant(abs(knot))) if knot else value
