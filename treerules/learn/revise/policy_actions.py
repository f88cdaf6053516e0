"""Learned rules give labels. A written policy gives actions that mean labels, and further outputs."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar

from treerules.model.expressions import Computed
from treerules.model.rules import Default, Rule, RuleModel
from treerules.model.schema import Outcome
from treerules.model.values import shown

Decider = TypeVar("Decider", Rule, Default)


def as_action(learned: Decider, old: RuleModel) -> Decider:
    """The learned rule with the outcome and outputs that `old` most often gives for its label."""
    assert not isinstance(learned.outcome, Computed)
    if precedents := _precedents(old, learned.outcome):
        outcome, outputs = Counter((rule.outcome, rule.outputs) for rule in precedents).most_common(1)[0][0]
        return replace(learned, outcome=outcome, outputs=outputs)
    outcome = next((own for own in old.outcomes if old.label_of(own) == learned.outcome), learned.outcome)
    return replace(learned, outcome=outcome, outputs=old.default.outputs)


def choices_made(old: RuleModel, new: RuleModel) -> Iterator[str]:
    """A sentence for each label whose action or outputs the data could not settle."""
    learned = {rule.outcome: rule for rule in new.deciders if isinstance(rule, Default) or not rule.pinned}
    for outcome, rule in learned.items():
        if isinstance(outcome, Computed) or (rule is new.default and outcome == old.default.outcome):
            continue
        label = old.label_of(outcome)
        if others := [own for own in old.outcomes if own != outcome and old.label_of(own) == label]:
            yield f"Learned rules give {shown(outcome)} for {shown(label)}, though {shown(others[0])} means that too."
        if old.output_names:
            source = next((own for own in _precedents(old, label) if own.outputs == rule.outputs), old.default)
            yield f"Learned rules for {shown(outcome)} have the outputs of the old {source.name!r}. Check them."


def _precedents(old: RuleModel, label: Outcome) -> list[Rule | Default]:
    """The old deciders for this label. Pinned rules are exceptions, so they count only if there is no other."""
    alike = [
        own for own in old.deciders if not isinstance(own.outcome, Computed) and old.label_of(own.outcome) == label
    ]
    return [own for own in alike if isinstance(own, Default) or not own.pinned] or alike
