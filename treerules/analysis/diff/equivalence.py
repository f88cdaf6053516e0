"""Whether two rulesets give the same outcome for every record."""

from collections.abc import Iterator

from treerules.analysis.diff.joint_space import JointSpace
from treerules.analysis.diff.results import Ruling, Verdict, Witness, outcome_key
from treerules.analysis.solver.prefilter import masks_by_key
from treerules.analysis.solver.queries import TOO_LARGE, WORK_LIMIT, Answer, Record, RecordFinder, too_large
from treerules.language.formatter import format_name
from treerules.model.algebra.axes import first_member, members, run
from treerules.model.algebra.formulas import ALWAYS
from treerules.model.errors import DataError
from treerules.model.reference import first_match
from treerules.model.rules import RuleModel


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
        for answer in _disagreements(old, new, finder):
            if answer.point is not None:
                found = witness(old, new, finder.record(answer))
                assert found is not None, "the reference evaluator must confirm every record that the solver finds"
                return "different", found, None
            doubt = doubt or answer.doubt
    blank = _plainest_record(old, new, joint)
    for name, value in joint.disputed:
        if found := witness(old, new, {**blank, name: value}):
            return "different", found, None
    if joint.sampled and not doubt:
        doubt = f"the input {format_name(joint.sampled[0])} is read differently"
    return "undecided" if doubt else "equivalent", None, doubt


def witness(old: RuleModel, new: RuleModel, record: Record) -> Witness | None:
    """What the reference evaluator makes of the record, if the rulesets disagree on it."""
    before, after = _ruling(old, record), _ruling(new, record)
    return None if outcome_key(before.outcome) == outcome_key(after.outcome) else Witness(record, before, after)


def _ruling(model: RuleModel, record: Record) -> Ruling:
    try:
        rule = model.deciders[first_match(model, record)]
    except DataError as error:
        return Ruling(None, None, str(error))
    return Ruling(rule.outcome, rule.name)


def _plainest_record(old: RuleModel, new: RuleModel, joint: JointSpace) -> Record:
    axes = {
        item.name: view.axes[view.positions[item.name]]
        for model, view in zip((old, new), joint.views, strict=True)
        for item in model.used_inputs
    }
    return {name: axis.example(first_member(axis.possible or 2)) for name, axis in axes.items()}


def _disagreements(old: RuleModel, new: RuleModel, finder: RecordFinder) -> Iterator[Answer]:
    """An answer for each old and new decider with different outcomes: do both decide some record?

    The finder numbers the new rules after the old ones. Most pairs need no search: a condition that both
    lists hold cannot be passed over in one and decide in the other.
    """
    first_new, end = len(old.rules), len(finder.formulas)
    giving = masks_by_key((outcome_key(rule.outcome) for rule in new.rules), first_new)
    twins = masks_by_key(finder.formulas[first_new:], first_new)
    unpassed = run(first_new, end)
    for position, rule in enumerate(old.deciders):
        formula = finder.formulas[position] if position < first_new else ALWAYS
        outcome, earlier, own_twins = outcome_key(rule.outcome), run(0, position), twins.get(formula, 0)
        if not own_twins and outcome != outcome_key(new.default.outcome):
            yield finder.find(formula, earlier | run(first_new, end))
        rivals = unpassed & ~giving.get(outcome, 0) & run(0, first_member(own_twins) + 1 if own_twins else end)
        for tried, rival in enumerate(members(finder.solver.index.overlapping(formula, rivals))):
            if tried and finder.exhausted:
                yield Answer(doubt=WORK_LIMIT)
                break
            yield finder.find(finder.space.all_of(formula, finder.formulas[rival]), earlier | run(first_new, rival))
        unpassed &= ~own_twins
