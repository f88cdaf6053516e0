"""What the pictures of trees and rulesets share."""

import textwrap
from html import escape
from typing import Any

from treerules.support.plotting import new_axes

FONT_SIZE = 9
# Of the monospaced font at that size, in inches, with room for rounding to pixels.
CHARACTER_WIDTH, LINE_HEIGHT = 0.645 * FONT_SIZE / 72, 1.35 * FONT_SIZE / 72
# Okabe and Ito's colours, which colour-blind readers can tell apart.
_PALETTE = ((230, 159, 0), (86, 180, 233), (0, 158, 115), (204, 121, 167), (240, 228, 66), (213, 94, 0), (0, 114, 178))
_DOT_LINE = 80


def class_colour(label: int, strength: float = 1.0) -> str:
    """Light enough for black text; paler as `strength` falls to 0."""
    ink = 0.1 + 0.5 * strength**2
    return "#" + "".join(f"{round(255 - ink * (255 - part)):02x}" for part in _PALETTE[label % len(_PALETTE)])


def dot_text(text: str) -> str:
    """For an HTML-like label, in which Graphviz still expands escapes such as \\N."""
    return "<br/>".join(escape(line.replace("\\", "\\\\")) for line in textwrap.wrap(text, _DOT_LINE))


def canvas(ax: Any, width: float, height: float) -> tuple[Any, dict[str, Any]]:
    """Bare axes whose units are inches, from the top left, and the style of text that fits them."""
    if ax is None:
        ax = new_axes(width, height)
        ax.set_position((0, 0, 1, 1))
    ax.set(xlim=(0, width), ylim=(height, 0))
    ax.set_axis_off()
    box = ax.get_position().transformed(ax.figure.transFigure + ax.figure.dpi_scale_trans.inverted())
    size = FONT_SIZE * min(box.width / width, box.height / height)
    # A user's "$" or "_" is no formula.
    return ax, {"fontsize": size, "family": "monospace", "parse_math": False, "usetex": False, "va": "center"}
