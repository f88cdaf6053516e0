"""A spreadsheet for readers: a decision table with a row for each rule and a column for each input."""

import io
import math
import textwrap
from typing import Any

import xlsxwriter

from treerules.formats.executable import ExportError
from treerules.formats.lowering import by_input, joined, without_not
from treerules.formats.readable import english
from treerules.language.display import printable
from treerules.language.formatter import format_expression
from treerules.model.conditions import And
from treerules.model.rules import Default, Rule, RuleModel
from treerules.model.schema import Outcome

# Excel's limits, past which the library would drop text without a word.
MAX_CELL_CHARACTERS = 32_767
MAX_COLUMNS = 16_384
_MAX_ROW_HEIGHT = 409
_WIDEST, _LINE_HEIGHT = 40, 15
_CONDITION, _RESULT, _LABEL = "#DDEBF7", "#E2EFDA", "#EDEDED"
_BLANK_CELLS = "A rule applies if all the cells of its row hold; an empty cell always holds."

# A heading, its colour and the cells below it.
Column = tuple[str, str, list[Any]]


def write(model: RuleModel) -> bytes:
    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"in_memory": True}) as book:
        notes = [english.title(model), *english.HOW_TO_READ.replace(". ", ".\n").splitlines(), _BLANK_CELLS]
        _add_sheet(book, "Rules", notes, _decision_table(model), frozen_columns=2)
        names = [item.name for item in model.used_inputs] + [let.name for let in model.used_lets]
        meanings = [english.describe_input(item) for item in model.used_inputs]
        meanings += [f"derived as {format_expression(let.expression)}" for let in model.used_lets]
        notes = ["Inputs", *[english.ABOUT_LETS] * bool(model.used_lets)]
        _add_sheet(book, "Inputs", notes, [("Name", _LABEL, names), ("Is", _LABEL, meanings)], frozen_columns=0)
    return output.getvalue()


def _decision_table(model: RuleModel) -> list[Column]:
    rows = [_cells(rule) for rule in model.deciders]
    tested = sorted(dict.fromkeys(name for row in rows for name in row), key=lambda name: name is None)
    if len(tested) + 5 > MAX_COLUMNS:
        raise ExportError("xlsx", f"the rules test {len(tested):,} inputs, and a sheet has {MAX_COLUMNS:,} columns.")
    columns: list[Column] = [
        ("#", _LABEL, list(range(1, len(rows) + 1))),
        ("Rule", _LABEL, [rule.name for rule in model.deciders]),
        *(
            ("Other conditions" if name is None else f"If {name} is", _CONDITION, [row.get(name, "") for row in rows])
            for name in tested
        ),
        (f"Then {english.outcome_name(model)} is", _RESULT, [rule.outcome for rule in model.deciders]),
        ("Reason", _LABEL, [rule.reason or "" for rule in model.deciders]),
        ("Right for", _LABEL, [english.describe_accuracy(model, position) for position in range(len(rows))]),
    ]
    return [column for column in columns if any(cell != "" for cell in column[2])]


def _cells(rule: Rule | Default) -> dict[str | None, str]:
    groups = by_input(without_not(rule.condition)) if isinstance(rule, Rule) else {}
    return {name: english.describe_condition(joined(And, parts), name is None) for name, parts in groups.items()}


def _add_sheet(book: Any, name: str, notes: list[str], columns: list[Column], frozen_columns: int) -> None:
    sheet = book.add_worksheet(name)
    for row, note in enumerate(notes):
        _write_cell(sheet, row, 0, note, book.add_format({"bold": True, "font_size": 14} if row == 0 else {}))
    top = len(notes) + 1
    style = {"border": 1, "border_color": "#BFBFBF", "text_wrap": True, "valign": "top", "align": "left"}
    plain = book.add_format(style)
    lines: dict[int, int] = {}
    for position, (heading, colour, cells) in enumerate(columns):
        width = min(max(len(str(cell)) for cell in (heading, *cells)), _WIDEST)
        sheet.set_column(position, position, width + 3)
        _write_cell(sheet, top, position, heading, book.add_format({**style, "bold": True, "bg_color": colour}))
        for row, cell in enumerate(cells, top + 1):
            _write_cell(sheet, row, position, cell, plain)
        for row, cell in enumerate((heading, *cells), top):
            if len(str(cell)) > width:
                lines[row] = max(lines.get(row, 1), len(textwrap.wrap(str(cell), width)))
    for row, count in lines.items():
        sheet.set_row(row, min(count * _LINE_HEIGHT, _MAX_ROW_HEIGHT))
    sheet.freeze_panes(top + 1, frozen_columns)
    sheet.repeat_rows(top)
    sheet.hide_gridlines(2)
    sheet.set_landscape()
    sheet.fit_to_pages(math.ceil(len(columns) / 20), 0)


def _write_cell(sheet: Any, row: int, column: int, value: Outcome, style: Any) -> None:
    """Text is always written as text, never as a formula or a link."""
    if isinstance(value, bool):
        sheet.write_boolean(row, column, value, style)
    elif not isinstance(value, str) and float(f"{value:.15g}") == value:  # Excel shows 15 digits
        sheet.write_number(row, column, value, style)
    elif value == "":
        sheet.write_blank(row, column, None, style)
    else:
        text = printable(str(value))
        if len(text) > MAX_CELL_CHARACTERS:
            cause = f"a cell holds {MAX_CELL_CHARACTERS:,} characters, and {text[:40]!r}... has {len(text):,}."
            raise ExportError("xlsx", cause)
        if text.startswith("<r>") and text.endswith("</r>"):  # the library would take this for its own XML
            sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:], style)
        else:
            sheet.write_string(row, column, text, style)
