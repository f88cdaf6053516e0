"""A tree as text, as HTML for a notebook and in Graphviz's DOT language."""

from collections import Counter
from collections.abc import Iterator
from html import escape
from numbers import Integral
from typing import NamedTuple

from treerules.formats.pictures.drawing import class_colour, dot_text
from treerules.language.display import bare_paths, printable
from treerules.language.formatter import format_condition
from treerules.language.literals import format_outcome
from treerules.model.errors import TreeRulesError
from treerules.model.tree import Tree

_MOST_HTML_NODES = 1_000
_MOST_HTML_DEPTH = 100  # browsers flatten elements that nest a few hundred deep
_OPEN_HTML_DEPTH = 2


class NodeView(NamedTuple):
    """A node as it is shown. One whose branches are cut off ends the tree like a leaf, and its `verdict` says so."""

    node: int
    depth: int
    test: str
    verdict: str
    is_end: bool
    colour: str


def views(tree: Tree, max_depth: int | None = None, most_classes: int | None = None) -> Iterator[NodeView]:
    """In reading order. A verdict lists at most `most_classes` classes, the heaviest first."""
    if max_depth is not None and (not isinstance(max_depth, Integral) or max_depth < 0):
        raise TreeRulesError(f"max_depth must be a whole number, 0 or more, not {max_depth!r}.")
    names = [printable(format_outcome(label)) for label in tree.classes]
    for node, depth in tree.walk(max_depth):
        # The last bits of a sum of fractions follow the order of the rows, and must not show.
        weights = [float(f"{weight:.12g}") if weight % 1 else weight for weight in tree.class_weights(node)]
        present = sorted((at for at, weight in enumerate(weights) if weight), key=lambda at: -weights[at])
        parts = [f"{names[at]}: {_rows(weights[at])}" for at in present[:most_classes]]
        if len(parts) < len(present):
            parts.append(f"others: {_rows(sum(weights[at] for at in present[len(parts) :]))}")
        cut_off = depth == max_depth and bool(tree.children[node])
        yield NodeView(
            node,
            depth,
            printable(bare_paths(format_condition(tree.condition(node)))) if node else "all rows",
            f"{names[tree.labels[node]]} {{{', '.join(parts)}}}{', splits further' * cut_off}",
            cut_off or not tree.children[node],
            class_colour(tree.labels[node], max(weights) / (sum(weights) or 1)),
        )


def deepest_with(tree: Tree, most_ends: int, most_levels: int) -> int:
    """The greatest depth, at least 1, at which the tree can be cut off and show no more ends than this."""
    added: Counter[int] = Counter()
    for node, depth in tree.walk(most_levels):
        added[depth + 1] += max(len(tree.children[node]) - 1, 0)
    depth, ends = 1, 1 + added[1]
    while depth < most_levels and (ends := ends + added[depth + 1]) <= most_ends:
        depth += 1
    return depth


def tree_text(tree: Tree, max_depth: int | None = None) -> str:
    lines = (
        f"{'|   ' * (view.depth - 1)}{view.test}{f': {view.verdict}' if view.is_end else ''}\n"
        for view in views(tree, max_depth)
        if view.depth or view.is_end
    )
    return "".join(lines)


def tree_html(tree: Tree) -> str:
    """Branches that fold, without scripts."""
    parts, open_depth = [], 0
    for view in views(tree, deepest_with(tree, _MOST_HTML_NODES, _MOST_HTML_DEPTH)):
        parts.append("</details>" * (open_depth - view.depth))
        verdict = f'<span style="background:{view.colour};color:#000;padding:0 .3em">{escape(view.verdict)}</span>'
        line = f"{escape(view.test)} {verdict}"
        if view.is_end:
            parts.append(f'<div style="margin-left:2.6em">{line}</div>')
        else:
            unfolded = " open" * (view.depth < _OPEN_HTML_DEPTH)
            parts.append(
                f'<details style="margin-left:1.5em"{unfolded}><summary style="display:list-item">{line}</summary>'
            )
        open_depth = view.depth + (not view.is_end)
    body = "".join(parts) + "</details>" * open_depth
    return f'<div class="tex2jax_ignore mathjax_ignore" style="font-family:monospace;line-height:1.6">{body}</div>'


def tree_dot(tree: Tree, max_depth: int | None = None) -> str:
    lines = ["digraph tree {", "  rankdir=LR;", '  node [shape=box, style="filled,rounded", fontname="Helvetica"];']
    for view in views(tree, max_depth):
        lines.append(
            f'  {view.node} [label=<{dot_text(view.test)}<br/>{dot_text(view.verdict)}>, fillcolor="{view.colour}"];'
        )
        lines += () if view.is_end else (f"  {view.node} -> {child};" for child in tree.children[view.node])
    return "\n".join([*lines, "}\n"])


def _rows(weight: float) -> str:
    return f"{weight:.0f}" if weight >= 99.95 else f"{weight:.3g}" if weight >= 1 else f"{weight:.2g}"
