"""Shares, changes and amounts as text, and results that are made of them."""

from dataclasses import asdict
from typing import Any

from treerules.language.display import TextResult

NO_VALUE = "-"


class Figures(TextResult):
    """A dataclass whose fields are its `to_dict`."""

    def to_dict(self: Any) -> dict[str, Any]:
        return asdict(self, dict_factory=lambda fields: {name: _plain(value) for name, value in fields})


def _plain(value: Any) -> Any:
    return value.to_dict() if hasattr(value, "to_dict") else value


def percent(share: float | None) -> str:
    """Only none is 0.0% and only all is 100.0%."""
    if share is None:
        return NO_VALUE
    text = f"{share:.1%}"
    if text == "100.0%" and share < 1:
        return ">99.9%"
    return "<0.1%" if text == "0.0%" and share > 0 else text


def decimals(figure: float | None) -> str:
    """For a figure of about 1, such as an AUC or R²."""
    return NO_VALUE if figure is None else f"{figure:.3f}"


def points(change: float) -> str:
    """A change of a share, in percentage points."""
    if change == 0:
        return "0"
    return f"{change * 100:+.2f}" if abs(change) >= 0.00005 else f"{change * 100:+.1g}"


def amount(value: float | None, sign: str = "") -> str:
    """A count, or a total of weights or costs."""
    if value is None:
        return NO_VALUE
    if value == 0:
        return "0"
    return f"{value:{sign},.0f}" if abs(value) >= 1000 else f"{value:{sign}.4g}"
