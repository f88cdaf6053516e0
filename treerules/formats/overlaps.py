"""Which rules of a decision table can match one record."""

from collections.abc import Iterator
from datetime import date, timedelta
from functools import reduce
from operator import and_, or_
from typing import Any

from treerules.formats.lowering import lower
from treerules.model.conditions import And, Compare, Condition, InSet, IsMissing, Or, conjuncts, iter_tests, literals
from treerules.model.rules import RuleModel
from treerules.model.schema import Input, InputType

MAX_RULES = 20_000  # the work takes a bit for each pair
_MISSING = 1


def overlapping_pairs(model: RuleModel) -> Iterator[tuple[int, int]]:
    """Pairs of positions. It is exact if each cell tests one input against values; otherwise it gives too many."""
    cells: dict[str, dict[int, list[Condition]]] = {}
    for position, rule in enumerate(model.rules):
        for part in conjuncts(lower(rule.condition, model.schema)):
            tests = list(iter_tests(part))
            if len({test.name for test in tests}) == 1 and all(
                isinstance(t, Compare | InSet | IsMissing) for t in tests
            ):
                cells.setdefault(tests[0].name, {}).setdefault(position, []).append(part)
    # Bit j of rivals[i] stays set while no input keeps the rules i and j apart.
    rivals = [(1 << position) - 1 for position in range(len(model.rules))]
    for name, by_rule in cells.items():
        line = _Line(model.schema.by_name.get(name), [part for parts in by_rule.values() for part in parts])
        masks = [line.mask(And(tuple(by_rule.get(position, ())))) for position in range(len(rivals))]
        rules_with: dict[int, int] = {}
        for position, mask in enumerate(masks):
            rules_with[mask] = rules_with.get(mask, 0) | 1 << position
        meeting = _meeting(rules_with)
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


class _Line:
    """The values of one name as bits: missing, then in rising order each gap and each value that is tested."""

    def __init__(self, item: Input | None, conditions: list[Condition]) -> None:
        listed: tuple[Any, ...] = () if item is None or item.open else item.categories
        listed = (False, True) if item and item.type is InputType.BOOLEAN else listed
        values: list[Any] = sorted(
            {*listed, *(v for part in conditions for t in iter_tests(part) for v in literals(t))}
        )
        self._bits = {value: 4 << 2 * position for position, value in enumerate(values)}
        self._present = sum(self._bits.values()) if listed else (4 << 2 * len(values)) - 2
        for value in values[1:]:
            if type(value) is date and value - timedelta(days=1) in self._bits:
                self._present &= ~(self._bits[value] >> 1)
        # A table that lists an input's values says nothing about a missing one, unless a cell asks for it.
        asked = any(
            isinstance(t, IsMissing) for part in conditions if not isinstance(part, Or) for t in iter_tests(part)
        )
        self._all = self._present | _MISSING * (asked or not listed)

    def mask(self, condition: Condition) -> int:
        if isinstance(condition, And):
            return reduce(and_, map(self.mask, condition.parts), self._all)
        if isinstance(condition, Or):
            return reduce(or_, map(self.mask, condition.parts), 0)
        if isinstance(condition, IsMissing):
            return self._present if condition.negated else _MISSING
        if isinstance(condition, InSet):
            among = sum(self._bits[value] for value in condition.values)
            return self._present & ~among if condition.negated else among
        assert isinstance(condition, Compare)
        below = self._bits[condition.value] * (2 if condition.op in ("<=", ">") else 1) - 1
        return self._present & (below if "<" in condition.op else ~below)
