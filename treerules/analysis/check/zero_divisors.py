"""Where a division by zero, which gives a missing value, lets a record slip past a rule or an `add` line."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from treerules.analysis.check.findings import Finding
from treerules.analysis.solver.queries import RecordFinder, too_large
from treerules.language.display import decider_text
from treerules.language.formatter import format_expression, format_given
from treerules.language.literals import format_name
from treerules.model.algebra.axes import mask_of, run
from treerules.model.algebra.formulas import ALWAYS, Formula, Space, space_of
from treerules.model.conditions import Compare, Condition, IsMissing, iter_tests, names_in
from treerules.model.expressions import Arithmetic, Computed, Expression, Let, Reference, iter_nodes, iter_references
from treerules.model.reference import first_match
from treerules.model.rules import Rule, RuleModel
from treerules.model.source import Node

_MOST_DIVISORS = 50
_MOST_USES_TRIED = 10


class _Use(NamedTuple):
    """A place that a missing quotient reaches, on the records of `where` that the first `earlier` rules leave."""

    node: Node
    effect: str
    where: Formula
    earlier: int
    rule: str | None = None
    skipped: bool = False


def zero_divisors(model: RuleModel) -> Iterator[Finding]:
    """For each divisor that can be zero, the first place where that matters, with a record."""
    amounts = (add.amount for score in model.used_scores for add in score.adds)
    lets = (let.expression for let in model.used_lets if isinstance(let, Let))
    expressions = (*lets, *amounts, *(given.expression for given in model.computed))
    found = dict.fromkeys(divisor for expression in expressions for divisor in _divisors(expression))
    varying = (own for own in found if any(model.inputs_behind[name.name] for name in iter_references(own)))
    divisors = list(islice(varying, _MOST_DIVISORS))
    if not divisors or too_large(model):
        return
    # One more rule for each divisor gives it an axis that is cut at zero. No name in a file can hold a line break.
    names = [own.name if isinstance(own, Reference) else f"divisor\n{at}" for at, own in enumerate(divisors)]
    added = [Let(name, own) for name, own in zip(names, divisors, strict=True) if not isinstance(own, Reference)]
    probes = [Rule(name, Compare(name, "=", 0.0), model.default.outcome) for name in names]
    probed = replace(model, lets=(*model.lets, *added), rules=(*model.rules, *probes))
    space = space_of(probed)
    finder = RecordFinder((probed, space))
    for divisor, name, zero in zip(divisors, names, finder.formulas[len(model.rules) :], strict=True):
        voided = _voided(model, divisor)
        handlers = mask_of(at for at, rule in enumerate(model.rules) if _handles(rule.condition, name, voided))
        for use in islice(_uses(model, space, divisor, voided), _MOST_USES_TRIED):
            answer = finder.find(space.all_of(zero, use.where), run(0, use.earlier) | handlers * use.skipped)
            if answer.point:
                record = finder.record(answer)
                then = model.deciders[first_match(model, record)]
                sequel = (
                    f": in one such case, {decider_text(then.name)} gives {format_given(then.outcome)}" * use.skipped
                )
                message = f"Where the divisor {format_expression(divisor)} is 0, {use.effect}{sequel}."
                yield Finding("zero-divisor", "info", message, use.rule, use.node.span, record)
                break


def _divisors(expression: Expression) -> Iterator[Expression]:
    return (node.right for node in iter_nodes(expression) if isinstance(node, Arithmetic) and node.op == "/")


def _is_void(expression: Expression, divisor: Expression, voided: set[str]) -> bool:
    return divisor in _divisors(expression) or any(name.name in voided for name in iter_references(expression))


def _voided(model: RuleModel, divisor: Expression) -> set[str]:
    """The `let`s that are missing where the divisor is zero."""
    voided: set[str] = set()
    for let in model.used_lets:
        if isinstance(let, Let) and _is_void(let.expression, divisor, voided):
            voided.add(let.name)
    return voided


def _handles(condition: Condition, divisor: str, voided: set[str]) -> bool:
    """Whether the author has thought of the zero."""
    return any(
        (isinstance(test, IsMissing) and test.name in voided and not test.negated)
        or test in (Compare(divisor, "=", 0.0), Compare(divisor, "<=", 0.0))
        for test in iter_tests(condition)
    )


def _uses(model: RuleModel, space: Space, divisor: Expression, voided: set[str]) -> Iterator[_Use]:
    def present(names: list[str]) -> Formula:
        return space.all_of(*(space.formula(IsMissing(name, negated=True)) for name in names))

    def unknown(condition: Condition) -> Formula | None:
        """Where the condition is unknown although no input is missing. None if the divisor cannot make it so."""
        if voided.isdisjoint(names_in(condition)):
            return None
        undecided = (space.complement(space.formula(condition, truth)) for truth in (True, False))
        return space.all_of(*undecided, present(model.inputs_of(condition)))

    def operands_present(expression: Expression) -> Formula:
        return present([name for own in iter_references(expression) for name in model.inputs_behind[own.name]])

    for position, rule in enumerate(model.deciders):
        who = decider_text(rule.name)
        if isinstance(rule, Rule) and (where := unknown(rule.condition)):
            yield _Use(rule, f"the quotient is missing, so {who} is skipped", where, position, rule.name, skipped=True)
        for name, given in ((None, rule.outcome), *rule.outputs):
            if isinstance(given, Computed) and _is_void(given.expression, divisor, voided):
                holds = space.formula(rule.condition) if isinstance(rule, Rule) else ALWAYS
                effect = f"{who} gives a missing {'outcome' if name is None else format_name(name)}"
                yield _Use(rule, effect, space.all_of(holds, operands_present(given.expression)), position, rule.name)
    derived = {let.name for let in model.used_lets}
    earlier = next((at for at, rule in enumerate(model.rules) if not derived.isdisjoint(names_in(rule.condition))), 0)
    for score in model.used_scores:
        for add in score.adds:
            where = unknown(add.condition) if add.condition else None
            if _is_void(add.amount, divisor, voided):
                holds = space.formula(add.condition) if add.condition else ALWAYS
                where = space.any_of(space.all_of(holds, operands_present(add.amount)), *filter(None, [where]))
            if where:
                yield _Use(add, f"this line adds nothing to {format_name(score.name)}", where, earlier)
