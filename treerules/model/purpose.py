"""What a ruleset was made for, and how well it did on rows that it had not seen."""

from dataclasses import dataclass, field
from typing import NamedTuple

from treerules.model.schema import Outcome
from treerules.model.source import Comments, Node


class Directions(NamedTuple):
    """The monotone inputs, each "increasing" or "decreasing" in the class `raised`, or else in a computed outcome."""

    ways: tuple[tuple[str, str], ...]
    raised: Outcome | None = None


@dataclass(frozen=True)
class Purpose:
    """The settings that measuring, pruning and relearning take up again. It is false if there are none.

    `costs` are keyed by (actual, predicted), so `dict(costs)` is the setting. `weighted` is true whenever rows had
    weights, also if these came from no named column. `flagged` is the class that `flag_rate` or `min_precision` is of.
    """

    costs: tuple[tuple[tuple[Outcome, Outcome], float], ...] = ()
    class_weights: tuple[tuple[Outcome, float], ...] = ()
    weight_column: str | None = None
    count_column: str | None = None
    flag_rate: float | None = None
    min_precision: float | None = None
    weighted: bool = False
    flagged: Outcome | None = None
    monotone: Directions | None = None
    # Each setting is a line of its own, so comments go by the name of its field.
    comments: tuple[tuple[str, Comments], ...] = field(default=(), compare=False, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        if self.weight_column is not None:
            object.__setattr__(self, "weighted", True)

    def __bool__(self) -> bool:
        return self != Purpose()


@dataclass(frozen=True)
class HeldOut(Node):
    """Such as ("accuracy", 0.83, "5-fold cross-validation", 1000). `others` are further metrics, with their values."""

    metric: str
    value: float
    method: str
    rows: int
    others: tuple[tuple[str, float], ...] = ()
