"""The parts of a condition that can be deleted without changing which records its rule decides."""

from collections.abc import Iterator
from dataclasses import replace
from typing import assert_never

from treerules.analysis.check.findings import Finding, Severity, listed
from treerules.analysis.solver.queries import WORK_LIMIT, RecordFinder
from treerules.analysis.solver.search import size
from treerules.language.formatter import format_condition
from treerules.language.literals import format_name
from treerules.model.algebra.axes import members
from treerules.model.algebra.formulas import ALWAYS, Formula
from treerules.model.conditions import And, Condition, Not, Or, Test, count_conditions
from treerules.model.rules import Rule, RuleModel

_FREE_WORK = 200  # this much is allowed even when the solver's budget is spent
# One rule's share of the work grows only with its width.
_WORK_PER_RULE = 120_000
_WORK_PER_TEST = 20
_MOST_IN_ONE_GROUP = 32


def redundant_conditions(model: RuleModel, rule: Rule, finder: RecordFinder, earlier: int) -> Iterator[Finding]:
    """`earlier` is the mask of the rules that come first. The reported parts can all be deleted together."""
    out_of_work = finder.exhausted and bool(earlier) and count_conditions(rule.condition) > 1
    earlier = 0 if out_of_work else earlier
    found = _Deletions(finder, rule.condition, earlier)
    if found.parts:
        # Parts that the rule itself makes redundant are the plainer mistakes, so they go first.
        alone = _Deletions(finder, rule.condition, 0)
        found = _Deletions(finder, alone.rest, earlier)
        found.parts[:0] = alone.parts
    name = format_name(rule.name)
    for part, causes in found.parts:
        related = tuple(model.rules[position].name for position in members(causes))
        why = f"after {listed(related)}, it makes no difference" if related else "the rest of the rule covers it"
        severity: Severity = "info" if related else "warning"
        message = f"In rule {name}, the condition {format_condition(part)} is redundant: {why}."
        yield Finding("redundant-condition", severity, message, rule.name, part.span or rule.span, related=related)
    if doubt := found.doubt or (out_of_work and WORK_LIMIT):
        message = f"It is undecided whether rule {name} has a redundant condition: {doubt}."
        yield Finding("undecided", "info", message, rule.name, rule.span)


def without_covered_parts(condition: Condition, finder: RecordFinder) -> Condition:
    """The condition without the parts that the rest of it is proven to cover."""
    return _Deletions(finder, condition, 0).rest


class _Deletions:
    """Deletes redundant `parts` from right to left, each with the mask of the rules that make it so, leaving `rest`."""

    def __init__(self, finder: RecordFinder, condition: Condition, earlier: int) -> None:
        self._finder, self._space, self._earlier = finder, finder.space, earlier
        self.parts: list[tuple[Condition, int]] = []
        self.doubt: str | None = None
        self._work_left = _WORK_PER_RULE + _WORK_PER_TEST * count_conditions(condition)
        self.rest = self._simplified(condition, True, ALWAYS)

    def _simplified(self, node: Condition, truth: bool, context: Formula) -> Condition:
        """On the records of `context`, and no others, the rule fires just if the node has the value `truth`."""
        if isinstance(node, Not):
            return replace(node, part=self._simplified(node.part, not truth, context))
        if isinstance(node, Test):
            return node
        if not isinstance(node, And | Or):
            assert_never(node)
        if self._work_left <= 0:
            self.doubt = WORK_LIMIT
            return node
        space, conjunctive = self._space, isinstance(node, And) == truth

        def neutral(part: Condition) -> Formula:
            """Where the part leaves the result to its siblings."""
            formula = space.formula(part, truth)
            return formula if conjunctive else space.complement(formula)

        own = [neutral(part) for part in node.parts]
        kept = dict(enumerate(node.parts))
        for group in self._independent_groups(own, context):
            # Each part is compared with all others of its group, so the work grows with the square of the group.
            if not self._spend(len(group) * size(space.all_of(context, *(own[at] for at in group))) // 4):
                continue
            before = [context]
            for position in group[:-1]:
                before.append(space.all_of(before[-1], own[position]))
            after = ALWAYS
            for position in reversed(group):
                part, formula = node.parts[position], own[position]
                decisive = space.all_of(before.pop(), after)
                if len(kept) > 1 and self._deleted(part, space.all_of(decisive, space.complement(formula))):
                    del kept[position]
                    continue
                if isinstance(part, And | Or | Not):
                    kept[position] = self._simplified(part, truth, decisive)
                    formula = neutral(kept[position])
                after = space.all_of(after, formula)
        return next(iter(kept.values())) if len(kept) == 1 else replace(node, parts=tuple(kept.values()))

    def _independent_groups(self, formulas: list[Formula], context: Formula) -> list[list[int]]:
        """The positions of the formulas, in groups that have no bearing on each other."""
        if len(formulas) <= _MOST_IN_ONE_GROUP:
            return [list(range(len(formulas)))]
        leaders: dict[int, int] = {}

        def leader(axis: int) -> int:
            while (next_up := leaders.setdefault(axis, axis)) != axis:
                leaders[axis], axis = leaders[next_up], next_up
            return axis

        tested = [list(formula.axes()) or [-1] for formula in formulas]
        around = [context, *(self._finder.formulas[position] for position in members(self._earlier))]
        for axes in (*tested, [-1, *self._finder.tied_axes, *(axis for own in around for axis in own.axes())]):
            for axis in axes:
                leaders[leader(axis)] = leader(axes[0])
        groups: dict[int, list[int]] = {}
        for position, axes in enumerate(tested):
            groups.setdefault(leader(axes[0]), []).append(position)
        return list(reversed(groups.values()))

    def _spend(self, work: int) -> bool:
        solver = self._finder.solver
        if work > max(min(solver.work_left // 2, self._work_left), _FREE_WORK):
            self.doubt = WORK_LIMIT
            return False
        solver.work_left -= work
        self._work_left -= work
        return True

    def _deleted(self, part: Condition, matters: Formula) -> bool:
        answer = self._finder.find(matters, self._earlier)
        self.doubt = self.doubt or answer.doubt
        if answer.causes is not None:
            self.parts.append((part, answer.causes))
        return answer.impossible
