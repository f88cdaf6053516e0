"""What the logic alone says about whole rules: which can decide, which matter, and where order matters.

Each step leaves out the rules that earlier steps have reported. So the findings can all be acted on at once:
of two rules that make each other redundant, only one is reported.
"""

from collections.abc import Iterable, Iterator

from treerules.analysis.check.findings import Finding, Kind, Severity, listed
from treerules.analysis.check.needless_tests import redundant_conditions
from treerules.analysis.solver.queries import TOO_LARGE, WORK_LIMIT, Answer, Record, RecordFinder, too_large
from treerules.analysis.verdicts import outcome_key, verdict_key
from treerules.language.formatter import format_condition, format_given
from treerules.language.literals import format_name
from treerules.model.algebra.axes import first_member, mask_of, masks_by_key, members, run
from treerules.model.algebra.formulas import ALWAYS, Formula, space_of
from treerules.model.conditions import Condition, all_of, conjuncts
from treerules.model.rules import RuleModel

MAX_OVERLAPS = 10_000
# Making a set of causes minimal takes a search per member, so larger sets are reported as they are.
_MOST_CAUSES_MINIMISED = 30


def logic_findings(model: RuleModel, overlaps: bool) -> Iterator[Finding]:
    if too_large(model):
        message = f"It is undecided whether any rule is dead or redundant: {TOO_LARGE}."
        yield Finding("undecided", "info", message, span=model.deciders[0].span)
        return
    rules = _Rules(model)
    reset_budget = rules.finder.solver.reset_budget  # each kind of finding gets a full budget
    yield from rules.dead()
    yield from rules.dead_adds()
    reachable = rules.kept
    reset_budget()
    yield from rules.redundant()
    reset_budget()
    for position in members(reachable):
        yield from rules.needless_tests(position)
    if overlaps:
        reset_budget()
        yield from rules.overlaps(reachable)


def redundant_rules(model: RuleModel, among: Iterable[int]) -> set[int]:
    """Of the rules at these positions, some that are proven to change nothing if they all go."""
    candidates = mask_of(among)
    if not candidates or too_large(model):
        return set()
    rules = _Rules(model)
    for _ in rules.redundant(candidates):
        pass
    return set(members(candidates & ~rules.kept))


class _Rules:
    """Sets of rules are masks of positions. `kept` is the set that no finding has reported yet.

    No proof may rest on a test that has an obstacle. So a rule's entry in `formulas` is without the parts that hold
    one: it is true wherever the rule is, and what is ruled out for it is ruled out for the rule.
    """

    def __init__(self, model: RuleModel) -> None:
        self.model = model
        self.space = space_of(model)
        self._wary = RecordFinder((model, self.space))
        self.finder = self._wary.for_sharp_goals()
        self.formulas = list(self.finder.formulas)
        for position in members(self.finder.blurred_rules):
            self.formulas[position] = self._sharp_formula(model.rules[position].condition)
        self.kept = run(0, len(model.rules))
        self._verdicts = [verdict_key(rule) for rule in model.deciders]
        self._giving = masks_by_key(self._verdicts[:-1])
        self._in_doubt: set[int] = set()

    def dead(self) -> Iterator[Finding]:
        for position, formula in enumerate(self.formulas):
            answer = self._find(self.kept & run(0, position), position)
            if answer.causes is not None:
                self.kept ^= 1 << position
                never = not answer.causes or self.finder.refute(formula).impossible
                yield self._never_true(position) if never else self._shadowed(position, answer.causes)
            elif answer.doubt:
                self._in_doubt.add(position)
                yield self._undecided(position, "can ever decide", answer.doubt)

    def dead_adds(self) -> Iterator[Finding]:
        for score in self.model.used_scores:
            for add in score.adds:
                if add.condition and self.finder.refute(self._sharp_formula(add.condition)).impossible:
                    clash = format_condition(self._clash(add.condition))
                    message = f"This line never adds to {format_name(score.name)}: no record has {clash}."
                    yield Finding("never-true", "error", message, span=add.span, related=(score.name,))

    def redundant(self, among: int = -1) -> Iterator[Finding]:
        for position in reversed(list(members(self.kept & among))):
            answer = self._effect(position)
            if answer.impossible:
                self.kept ^= 1 << position
                rule = self.model.rules[position]
                message = (
                    f"is redundant: without it, every record that it decides would still get "
                    f"{format_given(rule.outcome)}{' with the same outputs' * bool(rule.outputs)}"
                    f"{', though not its reason' * (rule.reason is not None)}."
                )
                yield self._finding("redundant-rule", "info", position, message)
            elif answer.doubt and position not in self._in_doubt:
                yield self._undecided(position, "is redundant", answer.doubt)

    def needless_tests(self, position: int) -> Iterator[Finding]:
        rule = self.model.rules[position]
        earlier = self.kept & run(0, position) if self.kept >> position & 1 else 0
        if (obstacle := self.finder.obstacle_in(rule.condition)) is None:
            yield from redundant_conditions(self.model, rule, self.finder, earlier)
        elif any(redundant_conditions(self.model, rule, self._wary, earlier)) and position not in self._in_doubt:
            yield self._undecided(position, "has a redundant condition", obstacle)

    def overlaps(self, reachable: int) -> Iterator[Finding]:
        """Pairs with different outcomes, where the first decides a record of which the second is true too."""
        n_listed, giving = 0, masks_by_key(outcome_key(rule.outcome) for rule in self.model.rules)
        for position in members(reachable):
            rule, formula = self.model.rules[position], self.formulas[position]
            other_outcome = reachable & ~run(0, position) & ~giving[outcome_key(rule.outcome)]
            for later in members(self._overlapping(formula, other_outcome)):
                if n_listed == MAX_OVERLAPS or self.finder.exhausted:
                    limit = WORK_LIMIT if self.finder.exhausted else f"{MAX_OVERLAPS:,} overlaps are listed already"
                    yield self._undecided(position, "and those after it have more overlaps", limit)
                    return
                opposing = self.model.rules[later]
                answer = self._find(reachable & run(0, position), position, later)
                n_listed += not answer.impossible
                if answer.point:
                    message = (
                        f"gives {format_given(rule.outcome)} where the later rule {format_name(opposing.name)} "
                        f"would give {format_given(opposing.outcome)}."
                    )
                    yield self._finding("overlap", "info", position, message, 1 << later, self.finder.record(answer))
                elif answer.doubt:
                    yield self._undecided(position, f"overlaps rule {format_name(opposing.name)}", answer.doubt)

    def _find(self, avoid: int, *positions: int) -> Answer:
        """A record of which these rules are true, and none in `avoid`."""

        def goal(formulas: list[Formula]) -> Formula:
            return self.space.all_of(*(formulas[at] for at in positions)) if positions[1:] else formulas[positions[0]]

        if not any(self.finder.blurred_rules >> at & 1 for at in positions):
            return self.finder.find(goal(self.formulas), avoid)
        answer = self.finder.refute(goal(self.formulas), avoid)
        return answer if answer.impossible else self._wary.find(goal(self.finder.formulas), avoid)

    def _overlapping(self, formula: Formula, among: int) -> int:
        return self.finder.solver.index.overlapping(formula, among) | among & self.finder.blurred_rules

    def _sharp_parts(self, condition: Condition) -> list[Condition]:
        return [part for part in conjuncts(condition) if not self.finder.obstacle_in(part)]

    def _sharp_formula(self, condition: Condition) -> Formula:
        parts = self._sharp_parts(condition)
        return self.space.formula(all_of(parts)) if parts else ALWAYS

    def _effect(self, position: int) -> Answer:
        """A record that would get another outcome or other outputs without the rule."""
        formula, verdict = self.formulas[position], self._verdicts[position]
        earlier = self.kept & run(0, position)
        later = self.kept & ~run(0, position + 1)
        same_outcome = later & self._giving[verdict]
        doubt = None
        if verdict != self._verdicts[-1]:
            answer = self._find(earlier | same_outcome, position)
            if answer.point:
                return answer
            doubt = answer.doubt
        for tried, opposing in enumerate(members(self._overlapping(formula, later ^ same_outcome))):
            if tried and self.finder.exhausted:
                return Answer(doubt=WORK_LIMIT)
            answer = self._find(earlier | same_outcome & run(0, opposing), position, opposing)
            if answer.point:
                return answer
            doubt = doubt or answer.doubt
        return Answer(doubt=doubt) if doubt else Answer(causes=0)

    def _never_true(self, position: int) -> Finding:
        clash = format_condition(self._clash(self.model.rules[position].condition))
        return self._finding("never-true", "error", position, f"can never be true: no record has {clash}.")

    def _clash(self, condition: Condition) -> Condition:
        """As few parts of a condition that is never true as it takes to show that."""
        parts = self._sharp_parts(condition)
        needed = list(parts)
        for part in parts if len(parts) <= _MOST_CAUSES_MINIMISED else ():
            rest = [other for other in needed if other is not part]
            if rest and self.finder.refute(self.space.formula(all_of(rest))).impossible:
                needed = rest
        return all_of(needed)

    def _shadowed(self, position: int, causes: int) -> Finding:
        shadowing = self._single_cause(position) or self._minimal_causes(position, causes)
        names = listed([self.model.rules[cause].name for cause in members(shadowing)])
        takers = f"rule {names} takes" if shadowing.bit_count() == 1 else f"rules {names} together take"
        message = f"never decides: the earlier {takers} every record of which it is true."
        return self._finding("shadowed", "error", position, message, shadowing)

    def _single_cause(self, position: int) -> int:
        """The mask of the first rule that shadows this one by itself, or 0. Each counterexample removes candidates."""
        candidates, tested = self.kept & run(0, position), 0
        while True:
            answer = self.finder.refute(self.formulas[position], tested)
            if answer.point is None:
                return tested if answer.impossible else 0
            candidates = mask_of(self.finder.solver.holding(answer.point, candidates))
            if not candidates or self.finder.exhausted:
                return 0
            tested = 1 << first_member(candidates)

    def _minimal_causes(self, position: int, shadowing: int) -> int:
        for cause in members(shadowing) if shadowing.bit_count() <= _MOST_CAUSES_MINIMISED else ():
            if shadowing >> cause & 1 and not self.finder.exhausted:
                shadowing = self.finder.refute(self.formulas[position], shadowing ^ 1 << cause).causes or shadowing
        return shadowing

    def _undecided(self, position: int, question: str, doubt: str) -> Finding:
        rule = self.model.rules[position]
        message = f"It is undecided whether rule {format_name(rule.name)} {question}: {doubt}."
        return Finding("undecided", "info", message, rule.name, rule.span)

    def _finding(
        self, kind: Kind, severity: Severity, position: int, text: str, others: int = 0, record: Record | None = None
    ) -> Finding:
        rule = self.model.rules[position]
        related = tuple(self.model.rules[other].name for other in members(others))
        return Finding(kind, severity, f"Rule {format_name(rule.name)} {text}", rule.name, rule.span, record, related)
