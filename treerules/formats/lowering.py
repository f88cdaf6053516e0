"""Conditions rewritten with fewer constructs, so that each target has less to translate."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar, assert_never, cast

from treerules.model.conditions import (
    MIRRORED,
    OPPOSITE,
    Among,
    And,
    Between,
    Bounded,
    Compare,
    CompareNames,
    Condition,
    InSet,
    IsMissing,
    Not,
    Or,
    Test,
    TextMatch,
    conjuncts,
    constraint,
    names_in,
)
from treerules.model.reference import COMPARISONS
from treerules.model.schema import Input, InputType, Schema, Value
from treerules.model.values import ValueReader, fold

# What `lower` leaves. A new kind of test is either lowered to these, or added here and then to every target.
LoweredTest = Compare | InSet | IsMissing | CompareNames | TextMatch | Not
Lowered = LoweredTest | And | Or
_Part = TypeVar("_Part", bound=Condition)

NEVER = Or(())


def joined(kind: type[And] | type[Or], parts: Iterable[_Part]) -> _Part | And | Or:
    flat = [inner for part in parts for inner in (part.parts if isinstance(part, kind) else (part,))]
    return cast(_Part, flat[0]) if len(flat) == 1 else kind(tuple(flat))


def parts_of(condition: And | Or) -> tuple[Lowered, ...]:
    """The parts of a lowered condition, which are lowered too."""
    return cast(tuple[Lowered, ...], condition.parts)


def negated_match(condition: Not) -> TextMatch:
    """The only test that `lower` and `without_not` leave under a `Not`."""
    return cast(TextMatch, condition.part)


def without_not(condition: Condition, negate: bool = False) -> Test | And | Or | Not:
    """The same condition with every `not` moved into its tests. Unknown can then be read as false.

    A `TextMatch` has no opposite, so a `Not` stays directly around it.
    """
    match condition:
        case Not(part):
            return without_not(part, not negate)
        case And(parts) | Or(parts):
            kind = And if isinstance(condition, And) != negate else Or
            return joined(kind, [without_not(part, negate) for part in parts])
        case Compare(name, op, value):
            return Compare(name, OPPOSITE[op], value) if negate else condition
        case CompareNames(name, op, other):
            return CompareNames(name, OPPOSITE[op], other) if negate else condition
        case TextMatch():
            return Not(condition) if negate else condition
        case Between(name, low, high):
            return Or((Compare(name, "<", low), Compare(name, ">", high))) if negate else condition
        case InSet() | IsMissing():
            return replace(condition, negated=not condition.negated) if negate else condition
    assert_never(condition)


def lower(condition: Condition, schema: Schema) -> Lowered:
    """A condition that is true for the same records, made only of these:

    - `And` and `Or`, and `NEVER` in place of the whole;
    - `Compare` with `< <= > >=`, on numbers, dates and times;
    - `InSet` of at least one value; unless it is negated, no missing value passes it;
    - `IsMissing`;
    - `CompareNames`, for ordered inputs only with `=` and `!=`;
    - `TextMatch`, alone or under `Not`.
    """
    return _lower(without_not(condition), schema)


def _lower(condition: Condition, schema: Schema) -> Lowered:
    if isinstance(condition, TextMatch | Not):
        return condition
    if isinstance(condition, CompareNames):
        return _compare_names(condition, schema)
    if isinstance(condition, And | Or):
        lowered = [_lower(part, schema) for part in condition.parts]
        return NEVER if isinstance(condition, And) and NEVER in lowered else joined(type(condition), lowered)
    name, asked = condition.name, constraint(condition)
    match asked:
        case IsMissing():
            return asked
        case Among(values, negated):
            return _membership(name, values, negated, schema)
        case Bounded(bounds):
            item = schema.by_name.get(name)
            if item is None or item.type is not InputType.ORDERED:
                return joined(And, [Compare(name, op, value) for op, value in bounds])
            ranks = item.positions
            passing = (v for v in ranks if all(COMPARISONS[op](ranks[v], ranks[limit]) for op, limit in bounds))
            return _membership(name, passing, False, schema)
    assert_never(asked)


def _compare_names(test: CompareNames, schema: Schema) -> Lowered:
    item = schema.by_name.get(test.name)
    if item is None or item.type is not InputType.ORDERED or test.op in ("=", "!="):
        return test
    pairs = (And((Compare(test.name, "=", v), Compare(test.other, MIRRORED[test.op], v))) for v in item.categories)
    return _lower(Or(tuple(pairs)), schema)


def _membership(name: str, values: Iterable[Value], negated: bool, schema: Schema) -> Lowered:
    item = schema.by_name.get(name)
    markers = item.missing_markers if item else ()
    if item and item.type is InputType.BOOLEAN and negated:
        values, negated = {False, True}.difference(values), False
    if item and item.type is InputType.TEXT:
        blanks = {fold(str(marker)) for marker in typed_markers(item)}
        values = [value for value in values if fold(str(value)) not in blanks]
    kept = tuple(value for value in dict.fromkeys(values) if value not in markers and str(value).strip())
    if kept:
        return InSet(name, kept, negated)
    return IsMissing(name, negated=True) if negated else NEVER


def by_input(condition: Condition) -> dict[str | None, list[Condition]]:
    """The parts that must all hold, by the one name that each tests; under None, those that test several."""
    groups: dict[str | None, list[Condition]] = {}
    for part in conjuncts(condition):
        names = set(names_in(part))
        groups.setdefault(names.pop() if len(names) == 1 else None, []).append(part)
    return groups


def holds_text(item: Input) -> bool:
    listing = item.type in (InputType.CATEGORY, InputType.ORDERED, InputType.TEXT)
    return listing and not (item.categories and isinstance(item.categories[0], float))


def holds_numbers(item: Input) -> bool:
    return item.type in (InputType.NUMBER, InputType.CATEGORY, InputType.ORDERED) and not holds_text(item)


def typed_markers(item: Input) -> tuple[Value, ...]:
    """The values of the input's own type that count as missing, blank text and NaN aside."""
    if item.type is InputType.BOOLEAN:
        return tuple(value for value in (False, True) if value in item.missing_markers)
    if not (holds_text(item) and item.missing_markers):
        return tuple(marker for marker in item.missing_markers if not isinstance(marker, str))
    numbers = [repr(marker) for marker in item.missing_markers if isinstance(marker, float)]
    spellings = (*text_markers(item), *(number.removesuffix(".0") for number in numbers), *numbers)
    reader = ValueReader(replace(item, required=False))
    return tuple(text for text in dict.fromkeys(spellings) if reader.read(text) is None)


def text_markers(item: Input) -> tuple[str, ...]:
    """Markers such as "?", which a target without strict types may meet in an input of any type."""
    return tuple(marker for marker in item.missing_markers if isinstance(marker, str) and marker.strip())
