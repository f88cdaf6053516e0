"""matplotlib, which is optional."""

from typing import Any

from treerules.model.errors import TreeRulesError


def load_pyplot() -> Any:
    try:
        from matplotlib import pyplot
    except ImportError:
        raise TreeRulesError('Plots need matplotlib. Install it with: pip install "treerules[plot]"') from None
    return pyplot


def new_axes(width: float, height: float) -> Any:
    """Axes on a new figure of this size in inches."""
    return load_pyplot().figure(figsize=(width, height), layout="constrained").add_subplot()
