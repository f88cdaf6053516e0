"""The inputs and the target of a ruleset."""

from dataclasses import dataclass
from datetime import date, datetime, time
from enum import StrEnum
from functools import cached_property

from treerules.model.source import Node

# A value as the rules hold it: every number is a float, and an aware datetime is in UTC.
Value = float | str | bool | date | datetime | time
Category = str | float
Outcome = str | int | float | bool


def same_kind(one: Outcome, other: Outcome) -> bool:
    """Whether both are text, both numbers or both booleans."""
    return all(isinstance(one, kind) == isinstance(other, kind) for kind in (str, bool))


class InputType(StrEnum):
    NUMBER = "number"
    CATEGORY = "category"
    ORDERED = "ordered"
    BOOLEAN = "boolean"
    DATE = "date"
    DATETIME = "datetime"
    TEXT = "text"
    TIME = "time"


@dataclass(frozen=True)
class Input(Node):
    """One column or key.

    A category that lists no values is `open`: no value of it is reported as unknown. The text
    states neither an open input's `categories` nor `aware`; `RuleModel.used_inputs` fills both in
    from the literals that the rules compare it with.

    A value outside `valid`, whose ends are included, is an error. A `fixed` input is never offered as the way to
    another outcome. `written` says how data files spell the column.
    """

    name: str
    type: InputType
    categories: tuple[Category, ...] = ()
    required: bool = False
    missing_markers: tuple[Value, ...] = ()
    open: bool = False
    aware: bool | None = None
    valid: tuple[Value, Value] | None = None
    fixed: bool = False
    written: str | None = None

    @property
    def written_parts(self) -> list[str]:
        return [part for part in map(str.strip, (self.written or "").split(";")) if part]

    @cached_property
    def positions(self) -> dict[Value, int]:
        """Of each of `categories`."""
        return {category: position for position, category in enumerate(self.categories)}


@dataclass(frozen=True)
class Target(Node):
    """`means` pairs an outcome with the label that it stands for. Any other outcome stands for itself."""

    name: str
    outcomes: tuple[Outcome, ...] = ()
    means: tuple[tuple[Outcome, Outcome], ...] = ()


@dataclass(frozen=True)
class NamedConstant(Node):
    """A `let` of one value, or of a set as a tuple. Tests hold the value itself, so only text shows the name."""

    name: str
    value: Value | tuple[Value, ...]

    @property
    def values(self) -> tuple[Value, ...]:
        return self.value if isinstance(self.value, tuple) else (self.value,)


@dataclass(frozen=True)
class Schema:
    """`declared` is false when the text has no `input` lines and the types follow from its literals."""

    inputs: tuple[Input, ...] = ()
    target: Target | None = None
    declared: bool = True

    @cached_property
    def by_name(self) -> dict[str, Input]:
        return {item.name: item for item in self.inputs}
