"""A tree drawn with matplotlib, from left to right, so that long conditions have room."""

import textwrap
from typing import Any

from treerules.formats.pictures.drawing import CHARACTER_WIDTH, LINE_HEIGHT, canvas
from treerules.formats.pictures.tree_views import deepest_with, views
from treerules.model.tree import Tree

_MOST_ENDS, _MOST_LEVELS, _MOST_CLASSES = 32, 6, 3
_LINE_LENGTH, _MOST_LINES = 36, 3
_GAP, _PADDING = 0.3, 0.06  # inches


def plot_tree(tree: Tree, ax: Any = None, max_depth: int | None = None) -> Any:
    depth = deepest_with(tree, _MOST_ENDS, _MOST_LEVELS) if max_depth is None else max_depth
    shown = list(views(tree, depth, _MOST_CLASSES))
    lines = {view.node: [*_wrapped(view.test), *_wrapped(view.verdict)] for view in shown}
    widths = [0.0] * (1 + max(view.depth for view in shown))
    for view in shown:
        widths[view.depth] = max(widths[view.depth], CHARACTER_WIDTH * max(map(len, lines[view.node])) + 2 * _PADDING)
    lefts = [_PADDING + sum(widths[:level]) + level * _GAP for level in range(len(widths))]
    pitch = LINE_HEIGHT * max(map(len, lines.values())) + 3 * _PADDING
    ends = [view.node for view in shown if view.is_end]
    middles = {node: pitch * (position + 0.5) for position, node in enumerate(ends)}

    ax, style = canvas(ax, lefts[-1] + widths[-1] + _PADDING, pitch * len(ends))
    for view in reversed(shown):
        left, right = lefts[view.depth], lefts[view.depth] + widths[view.depth]
        if not view.is_end:
            branches = [middles[child] for child in tree.children[view.node]]
            middles[view.node], fork = (branches[0] + branches[-1]) / 2, right + _GAP / 2
            for y in branches:
                ax.plot([right, fork, fork, right + _GAP], [middles[view.node]] * 2 + [y, y], c="0.5", lw=0.8)
        middle, half = middles[view.node], LINE_HEIGHT * len(lines[view.node]) / 2 + _PADDING
        edge = "0.2" if view.is_end else "0.7"
        ax.fill_between([left, right], middle - half, middle + half, facecolor=view.colour, edgecolor=edge, lw=0.8)
        ax.text(left + _PADDING, middle, "\n".join(lines[view.node]), color="black", **style)
    return ax


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(text, _LINE_LENGTH, max_lines=_MOST_LINES, placeholder=" ...")
