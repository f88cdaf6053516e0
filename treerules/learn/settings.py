"""What a user can ask of the rule learners."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any, Self

from treerules.learn.core.checks import is_number, is_whole, require
from treerules.model.costs import Costs
from treerules.model.errors import TreeRulesError, did_you_mean

METHODS = ("compact", "c45", "points")
DIRECTIONS = {"increasing": 1, "decreasing": -1, 1: 1, -1: -1, 0: 0}


@dataclass(frozen=True)
class Settings:
    """See docs/learning.md. Settings that name classes or inputs are checked against the table when learning."""

    method: str = "compact"
    confidence: float = 0.25
    max_rules: int | None = None
    max_conditions: int | None = None
    min_support: float = 1
    simplicity: float = 1.0
    class_weight: str | Mapping[Any, float] | None = None
    costs: Costs | None = None
    default_class: Any = None
    monotone: Mapping[str, str | int] | None = None
    n_jobs: int | None = None
    flag_rate: float | None = None
    min_precision: float | None = None

    @classmethod
    def from_keywords(cls, given: Mapping[str, Any]) -> Self:
        """Like `Settings(**given)`, but a misspelt name gets a suggestion."""
        known = [field.name for field in fields(cls)]
        for name in sorted(given.keys() - known):
            raise TreeRulesError(f"There is no setting {name!r}. {did_you_mean(name, known)}".strip())
        return cls(**given)

    def refuse_classes(self) -> None:
        for name in about_classes(vars(self)):
            raise TreeRulesError(f"{name} {getattr(self, name)!r} is for classes, but the target is a number.")

    def __post_init__(self) -> None:
        require(self, "method", self.method in METHODS, '"compact", "c45" or "points"')
        require(self, "confidence", is_number(self.confidence) and 0 < self.confidence < 1, "between 0 and 1")
        require(self, "max_rules", self.max_rules is None or is_whole(self.max_rules, 0), "a whole number, 0 or more")
        positive = "a whole number, 1 or more"
        require(self, "max_conditions", self.max_conditions is None or is_whole(self.max_conditions, 1), positive)
        support = self.min_support
        valid = is_number(support) and support >= 0 and (support < 1 or support == int(support))
        require(self, "min_support", valid, "a whole number of rows, or a share below 1")
        require(self, "simplicity", is_number(self.simplicity) and self.simplicity > 0, "a number above 0")
        weights = self.class_weight
        if isinstance(weights, Mapping):
            valid = all(is_number(weight) and weight >= 0 for weight in weights.values())
        else:
            valid = weights is None or (isinstance(weights, str) and weights == "balanced")
        require(self, "class_weight", valid, '"balanced" or a dict of weights, each 0 or more, by label')
        valid = self.monotone is None or (
            isinstance(self.monotone, Mapping)
            and all(isinstance(way, str | Integral) and way in DIRECTIONS for way in self.monotone.values())
        )
        require(self, "monotone", valid, 'a dict of "increasing" or "decreasing" by input name')
        valid = self.n_jobs is None or (is_whole(self.n_jobs, -math.inf) and self.n_jobs != 0)
        require(self, "n_jobs", valid, "a number of threads, or -1 for all cores")
        for name in ("flag_rate", "min_precision"):
            share = getattr(self, name)
            require(self, name, share is None or (is_number(share) and 0 < share <= 1), "a share above 0, such as 0.1")

    @property
    def has_budget(self) -> bool:
        return self.flag_rate is not None or self.min_precision is not None


def about_classes(given: Mapping[str, Any]) -> list[str]:
    """The names of those settings that have no meaning for a numeric target, and so ask for classes."""
    names = "class_weight", "costs", "default_class", "flag_rate", "min_precision"
    return ["method"] * (given["method"] == "c45") + [name for name in names if given[name] not in (None, {})]
