"""The gains chart: how much of a class is caught by flagging the riskiest rows."""

from collections.abc import Sequence
from typing import Any

from treerules.support.plotting import new_axes


def plot_gains(curve: Sequence[tuple[float, float]], base_rate: float, label: str, name: str, ax: Any) -> Any:
    ax = new_axes(5.2, 4.4) if ax is None else ax
    if not ax.lines:
        ax.plot([0, 100], [0, 100], ":", color="0.5", label="at random")
        ax.plot([0, 100 * base_rate, 100], [0, 100, 100], "--", color="0.75", label="perfect")
    ax.plot([100 * share for share, _ in curve], [100 * caught for _, caught in curve], label=name)
    ax.set(xlim=(0, 100), ylim=(0, 101), xticks=range(0, 101, 10), xlabel="Rows flagged, the riskiest first (%)")
    ax.set_ylabel(f"Rows of {label} caught (%)", parse_math=False, usetex=False)
    ax.grid(color="0.93")
    ax.legend(frameon=False, loc="lower right")
    return ax
