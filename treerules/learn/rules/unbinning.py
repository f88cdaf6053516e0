"""From clauses on bins to conditions on the user's own values."""

from decimal import Decimal

from treerules.data.convert import stored_moment
from treerules.learn.core.arrays import Ints
from treerules.learn.core.binning import NOMINAL, ORDERED, Bins, Grid
from treerules.learn.core.clauses import ABOVE, AMONG, AT_MOST, COLUMN, CUT, KIND, KNOWN, MISSING
from treerules.learn.core.thresholds import roundest_time, shortest_decimal
from treerules.learn.core.value_sets import written_form
from treerules.model.conditions import Between, Compare, Condition, IsMissing, all_of
from treerules.model.schema import InputType, Value
from treerules.model.tree import known_values, membership


class Unbinner:
    """Converts the clauses of one binned table. Rules share most of their clauses, so each is converted once."""

    def __init__(self, grid: Grid, bins: list[Bins]) -> None:
        self._grid, self._bins = grid, bins
        self._converted: dict[bytes, Condition] = {}

    def conjunction(self, clauses: Ints) -> Condition:
        """The two bounds of an input stand together, as one range."""
        by_column: dict[int, list[Ints]] = {}
        for clause in clauses:
            by_column.setdefault(clause[COLUMN], []).append(clause)
        parts: list[Condition] = []
        for column, own in by_column.items():
            own.sort(key=lambda clause: clause[KIND] != ABOVE)
            if [clause[KIND] for clause in own] == [ABOVE, AT_MOST] and self._bins[column].scale == ORDERED:
                parts.append(self._levels(column, own[0][CUT], own[1][CUT]))
            elif [clause[KIND] for clause in own] == [ABOVE, AT_MOST] and own[0][CUT] < own[1][CUT]:
                parts += _range(self._bins[column], own[0][CUT], own[1][CUT])
            else:
                parts += map(self.condition, own)
        return all_of(parts)

    def condition(self, clause: Ints) -> Condition:
        key = clause.tobytes()
        if key not in self._converted:
            self._converted[key] = self._convert(clause)
        return self._converted[key]

    def _convert(self, clause: Ints) -> Condition:
        column, kind, cut, *mask = clause.tolist()
        bins = self._bins[column]
        name = bins.input.name
        if kind in (MISSING, KNOWN):
            return IsMissing(name, negated=kind == KNOWN)
        if kind != AMONG and _is_flag(bins):
            return Compare(name, "=", float(kind == ABOVE))
        if kind != AMONG:
            return Compare(name, "<=" if kind == AT_MOST else ">", threshold(bins, cut))
        negated = bins.scale == NOMINAL and written_form(clause, self._grid)[1]
        values = [
            _level(bins, position)
            for code, position in enumerate(bins.highs.tolist())
            if bool(mask[code >> 6] >> (code & 63) & 1) != negated
        ]
        return membership(name, values, negated) if values or not negated else IsMissing(name, negated=True)

    def _levels(self, column: int, above: int, at_most: int) -> Condition:
        bins = self._bins[column]
        positions = range(bins.highs[above] + 1, bins.highs[at_most] + 1)
        return membership(bins.input.name, [_level(bins, position) for position in positions], negated=False)


def _is_flag(bins: Bins) -> bool:
    two_numbers = bins.input.type is InputType.NUMBER and len(bins.lows) == 2
    return two_numbers and bins.lows.tolist() == bins.highs.tolist() == [0, 1]


def _range(bins: Bins, above: int, at_most: int) -> list[Condition]:
    """The bins after `above`, up to `at_most`.

    `between` includes its lower end, which must therefore lie higher. It is not worth a less round number.
    """
    name, outside, high = bins.input.name, threshold(bins, above), threshold(bins, at_most)
    below, first = bins.highs[above].item(), bins.lows[above + 1].item()
    low: Value
    if isinstance(outside, float):
        low = -shortest_decimal(-first, -below, bins.narrow) + 0.0
    elif bins.input.type is InputType.DATE:
        low = stored_moment(bins.input, (below + first) // 2 + 1)
    else:
        low = stored_moment(bins.input, -roundest_time(-first, -below))
    if _decimals(low) > _decimals(outside):
        return [Compare(name, ">", outside), Compare(name, "<=", high)]
    return [Compare(name, "=", low) if low == high else Between(name, low, high)]


def _decimals(value: Value) -> int:
    if isinstance(value, float):
        return max(0, -int(Decimal(repr(value)).normalize().as_tuple().exponent))
    return len(f"{getattr(value, 'microsecond', 0):06}".rstrip("0"))


def threshold(bins: Bins, cut: int) -> Value:
    """The value t such that `x <= t` holds for the bins up to `cut` and for no others."""
    below, above = bins.highs[cut].item(), bins.lows[cut + 1].item()
    match bins.input.type:
        case InputType.NUMBER:
            return shortest_decimal(below, above, bins.narrow)
        case InputType.DATE:
            return stored_moment(bins.input, (below + above) // 2)
        case InputType.DATETIME | InputType.TIME:
            return stored_moment(bins.input, roundest_time(below, above))
    return _level(bins, below)


def _level(bins: Bins, position: int) -> Value:
    return known_values(bins.input)[position]
