"""The parts of a condition that can be deleted without changing which records its rule decides."""

from collections.abc import Iterator
from dataclasses import replace
from typing import assert_never

from treerules.analysis.check.findings import Finding, Severity, listed
from treerules.analysis.solver.queries import WORK_LIMIT, RecordFinder
from treerules.analysis.solver.search import BOUNDS_PER_WORK, size
from treerules.language.formatter import format_condition
from treerules.language.literals import format_name
from treerules.model.algebra.axes import members
from treerules.model.algebra.formulas import ALWAYS, NEVER, Formula, Space
from treerules.model.algebra.prefilter import FormulaIndex
from treerules.model.conditions import And, Condition, Not, Or, Test, count_conditions, iter_tests
from treerules.model.rules import Rule, RuleModel

_FREE_WORK = 200  # this much is allowed even when the solver's budget is spent
# One rule's share of the work grows only with its width.
_WORK_PER_RULE = 120_000
_WORK_PER_TEST = 40
_MOST_IN_ONE_GROUP = 32
_MOST_IN_ONE_GOAL = 32
_MASK_BITS_PER_WORK = 1_000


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


class _Siblings:
    """The parts of a wide `and` or `or`, each as the records on which it settles the result.

    They are too many to put into every goal, so a goal takes in only those that the records found for it meet.
    """

    def __init__(self, space: Space, settling: list[Formula]) -> None:
        self._indexed, self._settling = settling, list(settling)
        self._index = FormulaIndex(space, settling)
        self._rewritten = 0  # the index does not know these
        n_axes = len({axis for formula in settling for axis in formula.axes()})
        self._lookup = n_axes // BOUNDS_PER_WORK * (1 + len(settling) // _MASK_BITS_PER_WORK)

    @property
    def effort(self) -> int:
        """The work of one call of `met`."""
        return 1 + self._lookup + self._rewritten.bit_count() // 2

    def put(self, position: int, formula: Formula) -> None:
        self._settling[position] = formula
        self._rewritten |= (formula not in (NEVER, self._indexed[position])) << position

    def met(self, point: list[int]) -> Formula | None:
        candidates = members(self._index.at(point, -1) | self._rewritten)
        return next((formula for at in candidates if (formula := self._settling[at]).holds(point)), None)


class _Deletions:
    """Deletes redundant `parts` from right to left, each with the mask of the rules that make it so, leaving `rest`."""

    def __init__(self, finder: RecordFinder, condition: Condition, earlier: int) -> None:
        self._finder, self._space, self._earlier = finder, finder.space, earlier
        self.parts: list[tuple[Condition, int]] = []
        self.doubt: str | None = None
        self._work_left = _WORK_PER_RULE + _WORK_PER_TEST * count_conditions(condition)
        self._siblings: list[_Siblings] = []  # of the wide nodes around the part in hand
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

        def examine(position: int, decisive: Formula) -> Formula:
            """Deletes or simplifies a part that alone gives the result on `decisive`, and says where it is neutral."""
            part = kept[position]
            if len(kept) > 1 and self._deleted(part, space.all_of(decisive, space.complement(own[position]))):
                del kept[position]
                return ALWAYS
            if isinstance(part, Test):
                return own[position]
            kept[position] = self._simplified(part, truth, decisive)
            return neutral(kept[position])

        for group in self._independent_groups(node.parts, own, context):
            together = space.all_of(context, *(own[at] for at in group))
            if min(len(group), len(together.parts)) > _MOST_IN_ONE_GOAL:
                self._siblings.append(siblings := _Siblings(space, [space.complement(own[at]) for at in group]))
                for at in reversed(range(len(group))):
                    if self._spent():
                        break
                    siblings.put(at, NEVER)
                    siblings.put(at, space.complement(examine(group[at], context)))
                self._siblings.pop()
            # Each part is compared with all others of its group, so the work grows with the square of the group.
            elif self._spend(len(group) * size(together) // 4):
                before, after = [context], ALWAYS
                for position in group[:-1]:
                    before.append(space.all_of(before[-1], own[position]))
                for position in reversed(group):
                    after = space.all_of(after, examine(position, space.all_of(before.pop(), after)))
        return next(iter(kept.values())) if len(kept) == 1 else replace(node, parts=tuple(kept.values()))

    def _independent_groups(
        self, parts: tuple[Condition, ...], formulas: list[Formula], context: Formula
    ) -> list[list[int]]:
        """The positions of the parts that need a search, in groups that have no bearing on each other."""
        if len(formulas) <= _MOST_IN_ONE_GROUP or self._siblings:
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

        def plainly_needed(group: list[int]) -> bool:
            """Whether each test is the only one on its axis, so that nothing can stand in for it."""
            axes = {axis for position in group for axis in tested[position]}
            n_tests = sum(1 for position in group for _ in iter_tests(parts[position]))
            return len(axes) == n_tests and leader(axes.pop()) != leader(-1)

        return [group for group in reversed(groups.values()) if not plainly_needed(group)]

    def _spent(self) -> bool:
        if spent := self._work_left <= 0 or self._finder.exhausted:
            self.doubt = WORK_LIMIT
        return spent

    def _spend(self, work: int) -> bool:
        solver = self._finder.solver
        if work > max(min(solver.work_left // 2, self._work_left), _FREE_WORK):
            self.doubt = WORK_LIMIT
            return False
        solver.work_left -= work
        self._work_left -= work
        return True

    def _deleted(self, part: Condition, matters: Formula) -> bool:
        solver, space = self._finder.solver, self._space
        while True:
            work_before = solver.work_left
            answer = self._finder.find(matters, self._earlier)
            if not self._siblings:
                break
            solver.work_left -= sum(siblings.effort for siblings in self._siblings)
            self._work_left -= work_before - solver.work_left
            if not (met := [own for level in self._siblings if answer.point and (own := level.met(answer.point))]):
                break
            if self._spent():
                return False
            matters = space.all_of(matters, *map(space.complement, met))
        self.doubt = self.doubt or answer.doubt
        if answer.causes is not None:
            self.parts.append((part, answer.causes))
        return answer.impossible
