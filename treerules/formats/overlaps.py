"""Which rules of a decision table can match one record."""

from collections.abc import Iterator
from dataclasses import replace

from treerules.formats.lowering import lower
from treerules.model.algebra.axes import MISSING, ListAxis, make_axis, masks_by_key, run
from treerules.model.algebra.formulas import NEVER, Space, derived_tests, group_tests
from treerules.model.conditions import (
    And,
    Condition,
    IsMissing,
    Or,
    conjuncts,
    iter_tests,
    names_in,
)
from treerules.model.rules import RuleModel
from treerules.model.schema import Input, InputType

MAX_RULES = 20_000  # the work takes a bit for each pair


def overlapping_pairs(model: RuleModel) -> Iterator[tuple[int, int]]:
    """Pairs of positions. It is exact if each cell tests one input against values; otherwise it gives too many."""
    cells: dict[str, dict[int, list[Condition]]] = {}
    for position, rule in enumerate(model.rules):
        for part in conjuncts(lower(rule.condition, model.schema)):
            if len(names := set(names_in(part))) == 1 and not derived_tests([part]):
                cells.setdefault(names.pop(), {}).setdefault(position, []).append(part)
    inputs = {item.name: item for item in model.used_inputs}
    # Bit j of rivals[i] stays set while no input keeps the rules i and j apart.
    rivals = [(1 << position) - 1 for position in range(len(model.rules))]
    for name, by_rule in cells.items():
        masks = _allowed_values(inputs.get(name, Input(name, InputType.NUMBER)), by_rule, len(rivals))
        meeting = _meeting(masks_by_key(masks))
        rivals = [left & meeting[mask] for left, mask in zip(rivals, masks, strict=True)]
    for second, left in enumerate(rivals):
        while left:
            first = left.bit_length() - 1
            yield first, second
            left ^= 1 << first


def _meeting(rules_with: dict[int, int]) -> dict[int, int]:
    """For each set of values, the rules whose sets share a value with it. Only sets whose spans meet are compared."""
    meeting = {mask: rules if mask else 0 for mask, rules in rules_with.items()}
    reaching: list[int] = []
    for lowest, mask in sorted(((mask & -mask).bit_length(), mask) for mask in rules_with):
        reaching = [other for other in reaching if other.bit_length() >= lowest]
        for other in reaching:
            if other & mask:
                meeting[mask] |= rules_with[other]
                meeting[other] |= rules_with[mask]
        reaching.append(mask)
    return meeting


def _allowed_values(item: Input, by_rule: dict[int, list[Condition]], n_rules: int) -> list[int]:
    """For each rule, the cells of the input's axis that pass its tests."""
    parts = [part for own in by_rule.values() for part in own]
    # A table's cells overlap or not by what they say, whatever limits the input has besides.
    item = replace(item, required=False, valid=None, missing_markers=())
    axis = make_axis(item, group_tests(parts).get(item.name, ()))
    space, considered = Space([axis]), axis.possible
    if isinstance(axis, ListAxis) and (axis.other is None or (item.categories and not item.open)):
        # A table that lists an input's values says nothing about others, nor about a missing one unless a cell asks.
        asked = any(isinstance(t, IsMissing) for part in parts if not isinstance(part, Or) for t in iter_tests(part))
        considered = run(1, len(axis.values) + 1) | MISSING * asked
    formulas = (space.formula(And(tuple(by_rule.get(position, ())))) for position in range(n_rules))
    return [0 if own == NEVER else considered & space.hull(own).get(0, considered) for own in formulas]
