"""From clauses on bins to conditions on the user's own values."""

from decimal import Decimal
from typing import Any

import numpy as np

from treerules.data.convert import stored_moment
from treerules.learn.core.arrays import Ints
from treerules.learn.core.binning import NOMINAL, NUMERIC, ORDERED, Bins, Grid
from treerules.learn.core.clauses import ABOVE, AMONG, AT_MOST, COLUMN, CUT, KIND, KNOWN, MISSING
from treerules.learn.core.thresholds import roundest_time, shortest_decimal
from treerules.learn.core.value_sets import written_form
from treerules.model.conditions import Between, Compare, Condition, IsMissing, all_of
from treerules.model.schema import InputType, Value
from treerules.model.tree import known_values, membership

Clause = tuple[int, ...]


class Unbinner:
    """Converts the clauses of one binned table. Rules share most of their clauses, so each is converted once."""

    def __init__(self, grid: Grid, bins: list[Bins]) -> None:
        self._grid, self._bins = grid, bins
        self._converted: dict[tuple[Clause, ...], list[Condition]] = {}

    def conjunction(self, clauses: Ints) -> Condition:
        """The two bounds of an input stand together, as one range."""
        by_column: dict[int, tuple[Clause, ...]] = {}
        for clause in map(tuple, clauses.tolist()):
            others = by_column.get(clause[COLUMN], ())
            by_column[clause[COLUMN]] = (clause, *others) if clause[KIND] == ABOVE else (*others, clause)
        return all_of([part for own in by_column.values() for part in self._parts(*own)])

    def _parts(self, *clauses: Clause) -> list[Condition]:
        """For clauses on one column."""
        if clauses not in self._converted:
            bins, cuts = self._bins[clauses[0][COLUMN]], [clause[CUT] for clause in clauses]
            bounded = [clause[KIND] for clause in clauses] == [ABOVE, AT_MOST]
            if bounded and (bins.scale == ORDERED or cuts[0] < cuts[1]):
                self._converted[clauses] = _range(bins, *cuts)
            else:
                self._converted[clauses] = [self._convert(clause) for clause in clauses]
        return self._converted[clauses]

    def _convert(self, clause: Clause) -> Condition:
        column, kind, cut, *mask = clause
        bins = self._bins[column]
        name = bins.input.name
        if kind in (MISSING, KNOWN):
            return IsMissing(name, negated=kind == KNOWN)
        if kind != AMONG and _is_flag(bins):
            return Compare(name, "=", float(kind == ABOVE))
        if kind != AMONG:
            return Compare(name, "<=" if kind == AT_MOST else ">", threshold(bins, cut))
        negated = bins.scale == NOMINAL and written_form(np.array(clause), self._grid)[1]
        values = [
            known_values(bins.input)[position]
            for code, position in enumerate(bins.highs.tolist())
            if bool(mask[code >> 6] >> (code & 63) & 1) != negated
        ]
        return membership(name, values, negated) if values or not negated else IsMissing(name, negated=True)


def _is_flag(bins: Bins) -> bool:
    two_numbers = bins.input.type is InputType.NUMBER and len(bins.lows) == 2
    return two_numbers and bins.lows.tolist() == bins.highs.tolist() == [0, 1]


def _range(bins: Bins, above: int, at_most: int) -> list[Condition]:
    """The bins after `above`, up to `at_most`.

    `between` includes its lower end, which must therefore lie higher. It is not worth a less round number.
    """
    if bins.scale == ORDERED:
        return [membership(bins.input.name, known_values(bins.input)[bins.highs[above] + 1 : bins.highs[at_most] + 1])]
    name, outside, high = bins.input.name, threshold(bins, above), threshold(bins, at_most)
    low = lower_bound(bins, above)
    if _decimals(low) > _decimals(outside):
        return [Compare(name, ">", outside), Compare(name, "<=", high)]
    return [Compare(name, "=", low) if low == high else Between(name, low, high)]


def _decimals(value: Value) -> int:
    if isinstance(value, float):
        return max(0, -int(Decimal(repr(value)).normalize().as_tuple().exponent))
    return len(f"{getattr(value, 'microsecond', 0):06}".rstrip("0"))


def threshold(bins: Bins, cut: int) -> Value:
    """The value t such that `x <= t` holds for the bins up to `cut` and for no others."""
    return _value(bins, roundest(bins, bins.highs[cut].item(), bins.lows[cut + 1].item(), bins.narrow))


def lower_bound(bins: Bins, cut: int) -> Value:
    """The value t such that `x >= t` holds for the bins after `cut` and for no others."""
    below, above = bins.highs[cut].item(), bins.lows[cut + 1].item()
    if bins.scale == ORDERED or bins.input.type is InputType.DATE:
        return _value(bins, roundest(bins, below, above) + 1)
    return _value(bins, 0 - roundest(bins, -above, -below, bins.narrow))  # not -0.0


def roundest(bins: Bins, below: Any, above: Any, narrow: type[np.floating[Any]] | None = None) -> Any:
    """The most readable t with `below <= t < above`, all as the column holds them."""
    if bins.input.type is InputType.NUMBER:
        return shortest_decimal(below, above, narrow)
    if bins.input.type is InputType.DATE:
        return (below + above) // 2
    return roundest_time(below, above) if bins.scale == NUMERIC else below


def _value(bins: Bins, held: Any) -> Value:
    if bins.input.type is InputType.NUMBER:
        return float(held)
    return stored_moment(bins.input, held) if bins.scale == NUMERIC else known_values(bins.input)[int(held)]
