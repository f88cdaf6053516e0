"""A ruleset as a table: in a notebook, with matplotlib and in Graphviz's DOT language."""

import textwrap
from html import escape
from typing import Any, NamedTuple

from treerules.formats.pictures.drawing import CHARACTER_WIDTH, LINE_HEIGHT, canvas, class_colour, dot_text
from treerules.formats.readable.english import about, describe_given
from treerules.language.display import bare_paths, printable
from treerules.language.formatter import format_condition, format_expression, format_values
from treerules.language.literals import format_name, format_value
from treerules.model.expressions import Computed, Let
from treerules.model.rules import Rule, RuleModel

_MOST_HTML_RULES, _MOST_PLOTTED_RULES = 200, 40
_LINE_LENGTH = 70
_PADDING = 0.06  # inches
_OUTCOME = 2


class _Row(NamedTuple):
    cells: list[str]
    colour: str = "#ffffff"  # of the outcome's cell


def rules_html(model: RuleModel) -> str:
    header, *rows = _rows(model, _MOST_HTML_RULES)
    lines = ["".join(f'<th style="text-align:left">{cell}</th>' for cell in header.cells)]
    for row in rows:
        tint = [f";color:#000;background:{row.colour}" * (at == _OUTCOME) for at in range(len(row.cells))]
        pairs = zip(row.cells, tint, strict=True)
        lines.append("".join(f'<td style="text-align:left{own}">{escape(cell)}</td>' for cell, own in pairs))
    caption = "<br>".join(map(escape, _notes(model)))
    body = "".join(f"<tr>{line}</tr>" for line in lines)
    return (
        '<table class="tex2jax_ignore mathjax_ignore">'
        f'<caption style="caption-side:bottom;text-align:left">{caption}</caption>{body}</table>'
    )


def rules_dot(model: RuleModel) -> str:
    rows = _rows(model, len(model.rules))
    lines = [
        "".join(
            f'<td align="left" balign="left" bgcolor="{row.colour if at == _OUTCOME else "#ffffff"}">'
            f"{dot_text(cell)}</td>"
            for at, cell in enumerate(row.cells)
        )
        for row in rows
    ]
    lines += (f'<td align="left" colspan="{len(rows[0].cells)}">{dot_text(note)}</td>' for note in _notes(model))
    body = "".join(f"    <tr>{line}</tr>\n" for line in lines)
    table = f'<table border="0" cellborder="1" cellspacing="0" cellpadding="4">\n{body}  </table>'
    return f'digraph rules {{\n  rules [shape=plain, fontname="Helvetica", label=<{table}>];\n}}\n'


def plot_rules(model: RuleModel, ax: Any = None) -> Any:
    rows = _rows(model, _MOST_PLOTTED_RULES)
    cells = [[textwrap.wrap(cell, _LINE_LENGTH) or [""] for cell in row.cells] for row in rows]
    widths = [
        CHARACTER_WIDTH * max(len(line) for cell in column for line in cell) + 3 * _PADDING
        for column in zip(*cells, strict=True)
    ]
    notes = [line for note in _notes(model) for line in textwrap.wrap(note, int(sum(widths) / CHARACTER_WIDTH) - 2)]
    heights = [LINE_HEIGHT * size + 2 * _PADDING for size in (*(max(map(len, row)) for row in cells), len(notes))]
    ax, style = canvas(ax, sum(widths), sum(heights))
    top = 0.0
    for row, own, height in zip(rows, cells, heights, strict=False):
        for at, lines in enumerate(own):
            left = sum(widths[:at])
            if at == _OUTCOME:
                ax.fill_between([left, left + widths[at]], top, top + height, facecolor=row.colour)
            ax.text(left + _PADDING, top + height / 2, "\n".join(lines), weight="normal" if top else "bold", **style)
        top += height
        ax.axhline(top, c="0.7", lw=0.6)
    ax.text(_PADDING, top + heights[-1] / 2, "\n".join(notes), color="0.35", **style)
    return ax


def _rows(model: RuleModel, most_rules: int) -> list[_Row]:
    """The header, the first rules and the default, without the columns that would be empty."""
    rows = [_Row(["rule", "if", "then", "with", "because", "rows", "confidence"])]
    for score in model.used_scores:
        name = bare_paths(format_name(score.name))
        lines = [[name, "at the start", format_value(score.start), "", ""]]
        for add in score.adds[:most_rules]:
            condition = bare_paths(format_condition(add.condition)) if add.condition else "always"
            lines.append(["", condition, f"add {bare_paths(format_expression(add.amount))}", "", add.reason or ""])
        if len(score.adds) > most_rules:
            lines.append(["...", f"{len(score.adds) - most_rules:,} more", "", "", ""])
        rows += (_Row([*map(printable, line), "", ""]) for line in lines)
    left_out = len(model.rules) - most_rules
    for position, (rule, confidence) in enumerate(zip(model.deciders, model.confidences, strict=True)):
        if position == most_rules and left_out > 0:
            rows.append(_Row(["...", f"{left_out:,} more", "", "", "", "", ""]))
        if position < most_rules or rule is model.default:
            cells = [
                rule.name,
                bare_paths(format_condition(rule.condition)) if isinstance(rule, Rule) else "otherwise",
                describe_given(rule.outcome),
                ", ".join(f"{bare_paths(format_name(name))}: {describe_given(given)}" for name, given in rule.outputs),
                rule.reason or "",
                "" if confidence is None or rule.counts is None else f"{rule.counts.total:,}",
                "" if confidence is None else f"{confidence:.3f}",
            ]
            row = _Row([*map(printable, cells)])
            fixed = not isinstance(rule.outcome, Computed)
            rows.append(row._replace(colour=class_colour(model.outcomes.index(rule.outcome))) if fixed else row)
    kept = [at for at in range(len(rows[0].cells)) if any(row.cells[at] for row in rows[1:])]
    return [row._replace(cells=[row.cells[at] for at in kept]) for row in rows]


def _notes(model: RuleModel) -> list[str]:
    lets = [(let.name, format_expression(let.expression)) for let in model.used_lets if isinstance(let, Let)]
    lets += ((name, format_values(constant.value)) for name, constant in model.used_constants.items())
    definitions = [printable(bare_paths(f"{format_name(name)} = {text}")) for name, text in dict(lets).items()]
    scores = ["Every line of a score that is true adds to it."] * bool(model.used_scores)
    return [
        *definitions,
        *about(model),
        *scores,
        "The first rule that is true decides." + " The counts are stale, and not shown." * model.stale,
    ]
