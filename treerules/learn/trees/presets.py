"""What a user can ask of a tree."""

from dataclasses import dataclass
from typing import Any

from treerules.learn.core.checks import is_number, is_whole, require
from treerules.learn.core.problem import UNLIMITED
from treerules.learn.trees.split import ERROR, GAIN_RATIO, GINI, INFORMATION_GAIN, MAX_BRANCHES, Growth
from treerules.model.errors import TreeRulesError
from treerules.model.phrases import series

CRITERIA = {"gain_ratio": GAIN_RATIO, "information_gain": INFORMATION_GAIN, "gini": GINI, "error": ERROR}
_CHOICES: dict[str, tuple[str | None, ...]] = {
    "criterion": tuple(CRITERIA),
    "splits": ("multiway", "binary"),
    "discretize": ("equal_width", "equal_frequency", None),
    "pruning": ("pessimistic", "cost_complexity", "reduced_error", "mdl", None),
}
FROM_PRESET = "preset"
PRESETS: dict[str, dict[str, Any]] = {
    "id3": {"criterion": "information_gain", "splits": "multiway", "min_leaf": 1, "pruning": None},
    "c45": {"criterion": "gain_ratio", "splits": "multiway", "min_leaf": 2, "pruning": "pessimistic"},
    "cart": {"criterion": "gini", "splits": "binary", "min_leaf": 1, "pruning": "cost_complexity"},
}


@dataclass(frozen=True)
class TreeSettings:
    """See docs/trees.md."""

    criterion: str
    splits: str
    min_leaf: float
    pruning: str | None
    discretize: str | None = None
    n_intervals: int = 4
    max_bins: int | None = None
    missing_tests: bool = False
    max_depth: int | None = None
    min_gain: float = 0.0
    significance: float | None = None
    confidence: float = 0.25
    subtree_raising: bool = True
    alpha: float | None = None
    validation_fraction: float = 0.25
    random_state: int = 0

    @classmethod
    def of(cls, preset: str = "c45", **changes: Any) -> "TreeSettings":
        """The settings of a preset, with changes."""
        if not isinstance(preset, str) or preset not in PRESETS:
            raise TreeRulesError(f"preset must be {_either(tuple(PRESETS))}, not {preset!r}.")
        stated = {
            name: value for name, value in changes.items() if not (name in PRESETS[preset] and value == FROM_PRESET)
        }
        return cls(**PRESETS[preset] | stated)

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            require(self, name, getattr(self, name) in choices, _either(choices))
        for name in ("confidence", "validation_fraction", "significance"):
            share = getattr(self, name)
            valid = (is_number(share) and 0 < share < 1) or (share is None and name == "significance")
            require(self, name, valid, "between 0 and 1")
        for name in ("missing_tests", "subtree_raising"):
            require(self, name, getattr(self, name) in (True, False), "True or False")
        for name, least in (("max_depth", 0), ("max_bins", 2)):
            size = getattr(self, name)
            require(self, name, size is None or is_whole(size, least), f"a whole number, {least} or more")
        require(self, "min_leaf", is_number(self.min_leaf) and self.min_leaf >= 1, "a number of rows, 1 or more")
        require(self, "min_gain", is_number(self.min_gain) and self.min_gain >= 0, "a number, 0 or more")
        require(self, "alpha", self.alpha is None or (is_number(self.alpha) and self.alpha >= 0), "a number, 0 or more")
        valid = self.alpha is None or self.pruning == "cost_complexity"
        require(self, "alpha", valid, 'None unless pruning is "cost_complexity"')
        valid = is_whole(self.n_intervals, 2) and self.n_intervals <= MAX_BRANCHES
        require(self, "n_intervals", valid, f"a whole number from 2 to {MAX_BRANCHES}")
        require(self, "random_state", is_whole(self.random_state, 0), "a whole number, 0 or more")

    @property
    def growth(self) -> Growth:
        return Growth(
            criterion=CRITERIA[self.criterion],
            multiway=self.splits == "multiway",
            penalised=self.criterion == "gain_ratio",  # C4.5's charge for the choice of a threshold
            blank_tests=bool(self.missing_tests),
            min_leaf=float(self.min_leaf),
            max_depth=UNLIMITED if self.max_depth is None else min(int(self.max_depth), UNLIMITED),
            min_gain=float(self.min_gain),
        )

    @property
    def needs_validation(self) -> bool:
        return self.pruning == "reduced_error" or (self.pruning == "cost_complexity" and self.alpha is None)


def _either(choices: tuple[str | None, ...]) -> str:
    return series(("None" if choice is None else f'"{choice}"' for choice in choices), "or")
