"""Whether two rulesets give the same outcome and outputs for every record."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from treerules.analysis.diff.joint_space import JointSpace
from treerules.analysis.diff.results import Ruling, Verdict, Witness
from treerules.analysis.solver.queries import TOO_LARGE, WORK_LIMIT, Record, RecordFinder, too_large
from treerules.analysis.verdicts import same_outputs, same_value, verdict_key
from treerules.language.literals import format_name
from treerules.model.algebra.axes import first_member, masks_by_key, members, run
from treerules.model.algebra.formulas import ALWAYS, Formula
from treerules.model.errors import DataError
from treerules.model.expressions import Passed
from treerules.model.reference import first_true, outcome, outputs, read_record
from treerules.model.rules import RuleModel

COMPUTED = "a result is computed in another way, and no record was found on which it differs"
_RECORDS_TRIED = 40  # where two deciders compute in different ways


class _Meeting(NamedTuple):
    """The records that an old and a new decider both decide: those of `goal` that no rule in `avoid` takes."""

    goal: Formula
    avoid: int


def compare_logic(old: RuleModel, new: RuleModel) -> tuple[Verdict, Witness | None, str | None]:
    """The verdict, with a witness if it is "different" and the reason if it is "undecided"."""
    if old.fingerprint == new.fingerprint:
        return "equivalent", None, None
    if too_large(old, new):
        return "undecided", None, TOO_LARGE
    joint = JointSpace(old, new)
    doubt = None
    if all(joint.views[0].possible):
        finder = RecordFinder((old, joint.views[0]), (new, joint.views[1]))
        doubt, spellings = finder.obstacle, list(islice(_spellings(old, new), _RECORDS_TRIED))
        for meeting in _meetings(old, new, joint, finder):
            if meeting is None:
                doubt = doubt or WORK_LIMIT
                continue
            answer = finder.find(*meeting)
            if answer.point is not None:
                first = finder.record(answer)
                respelt = ({**first, name: text} for name, text in spellings)
                for record in chain([first], respelt, finder.variations(*meeting, _RECORDS_TRIED)):
                    if found := witness(old, new, record):
                        return "different", found, None
                    if finder.exhausted:
                        break
            doubt = doubt or answer.doubt or (COMPUTED if answer.point is not None else None)
    blank = _plainest_record(old, new, joint)
    for name, value in joint.disputed:
        if found := witness(old, new, {**blank, name: value}):
            return "different", found, None
    if joint.sampled:
        doubt = (
            doubt if doubt and doubt != COMPUTED else f"the input {format_name(joint.sampled[0])} is read differently"
        )
    return "undecided" if doubt else "equivalent", None, doubt


def witness(old: RuleModel, new: RuleModel, record: Record) -> Witness | None:
    """What the reference evaluator makes of the record, if the rulesets disagree on it."""
    before, after = _ruling(old, record), _ruling(new, record)
    alike = (before.rule is None) == (after.rule is None) and same_value(before.outcome, after.outcome)
    return None if alike and same_outputs(before.outputs, after.outputs) else Witness(record, before, after)


def _spellings(old: RuleModel, new: RuleModel) -> Iterator[tuple[str, str]]:
    """Text that only one of the rulesets respells when an output passes it on."""
    passed = (given.expression.name for given in old.computed if isinstance(given, Passed))
    for name in dict.fromkeys(passed):
        if name in new.schema.by_name:
            one, other = (set(model.schema.by_name[name].categories) for model in (old, new))
            yield from ((name, f"{text}{end}") for text in sorted(map(str, one ^ other)) for end in ("", " "))


def _ruling(model: RuleModel, record: Record) -> Ruling:
    try:
        values = read_record(model, record)
    except DataError as error:
        return Ruling(None, None, str(error))
    position = first_true(model.rules, values, model.schema)
    name = model.deciders[position].name
    return Ruling(outcome(model, position, values), name, outputs=outputs(model, position, values))


def _plainest_record(old: RuleModel, new: RuleModel, joint: JointSpace) -> Record:
    axes = {
        item.name: view.axes[view.positions[item.name]]
        for model, view in zip((old, new), joint.views, strict=True)
        for item in model.used_inputs
    }
    return {name: axis.example(first_member(axis.possible or 2)) for name, axis in axes.items()}


def _meetings(old: RuleModel, new: RuleModel, joint: JointSpace, finder: RecordFinder) -> Iterator[_Meeting | None]:
    """One for each old and new decider that may give different things. None stands for those that work ran out on.

    The finder numbers the new rules after the old ones. Most pairs need no search: a condition that both
    lists hold cannot be passed over in one and decide in the other.
    """
    first_new, end = len(old.rules), len(finder.formulas)
    was, now = (
        [verdict_key(rule, own.of_expression) for rule in model.deciders]
        for model, own in zip((old, new), joint.identities, strict=True)
    )
    giving = masks_by_key(now[:-1], first_new)
    twins = masks_by_key(finder.formulas[first_new:], first_new)
    unpassed = run(first_new, end)
    for position, verdict in enumerate(was):
        formula = finder.formulas[position] if position < first_new else ALWAYS
        earlier, own_twins = run(0, position), twins.get(formula, 0)
        if not own_twins and verdict != now[-1]:
            yield _Meeting(formula, earlier | run(first_new, end))
        rivals = unpassed & ~giving.get(verdict, 0) & run(0, first_member(own_twins) + 1 if own_twins else end)
        for tried, rival in enumerate(members(finder.solver.index.overlapping(formula, rivals))):
            if tried and finder.exhausted:
                yield None
                break
            yield _Meeting(finder.space.all_of(formula, finder.formulas[rival]), earlier | run(first_new, rival))
        unpassed &= ~own_twins
