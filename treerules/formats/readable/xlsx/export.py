"""A workbook to read, edit and import again: a row for each rule and a column for each input."""

import io
import math
import re
import textwrap
from typing import Any

import xlsxwriter

from treerules.formats.executable import ExportError
from treerules.formats.lowering import by_input, joined, without_not
from treerules.formats.readable import english
from treerules.formats.readable.xlsx.cells import COMPUTED, is_plain_text
from treerules.language.display import printable
from treerules.language.formatter import format_expression
from treerules.language.literals import format_value
from treerules.model.conditions import And, CompareNames, Condition, iter_tests
from treerules.model.expressions import Computed, Constant, Given, Let
from treerules.model.rules import RuleModel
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
        how_to_read = english.HOW_TO_READ.replace(". ", ".\n").splitlines()
        notes = [english.title(model), *english.about(model), *how_to_read, _BLANK_CELLS]
        _add_sheet(book, "Rules", notes, _decision_table(model), frozen_columns=2)
        if any(score.adds for score in model.used_scores):
            _add_sheet(book, "Points", ["Points", english.ABOUT_SCORES, _BLANK_CELLS], _points(model), frozen_columns=1)
        names = [_name(own.name) for own in model.used_inputs] + [_name(let.name) for let in model.used_lets]
        meanings = [english.describe_input(item) for item in model.used_inputs]
        meanings += ["derived as " * isinstance(let, Let) + english.describe_derived(let) for let in model.used_lets]
        notes = ["Inputs", *english.about_derived(model)]
        _add_sheet(book, "Inputs", notes, [("Name", _LABEL, names), ("Is", _LABEL, meanings)], frozen_columns=0)
    return output.getvalue()


def _decision_table(model: RuleModel) -> list[Column]:
    deciders = model.deciders
    results = [(english.outcome_name(model), [rule.outcome for rule in deciders])]
    results += ((name, [rule.outputs[at][1] for rule in deciders]) for at, name in enumerate(model.output_names))
    return _filled(
        ("#", _LABEL, list(range(1, len(deciders) + 1))),
        ("Rule", _LABEL, [_name(rule.name) for rule in deciders]),
        *_condition_columns([*(rule.condition for rule in model.rules), None]),
        *((f"Then {_name(name)} is", _RESULT, list(map(_result, given))) for name, given in results),
        ("Reason", _LABEL, [rule.reason or "" for rule in deciders]),
        ("Right for", _LABEL, [english.describe_accuracy(model, position) for position in range(len(deciders))]),
    )


def _points(model: RuleModel) -> list[Column]:
    adds = [add for score in model.used_scores for add in score.adds]
    amounts = [add.amount.value if isinstance(add.amount, Constant) else Computed(add.amount) for add in adds]
    return _filled(
        ("#", _LABEL, list(range(1, len(adds) + 1))),
        *_condition_columns([add.condition for add in adds]),
        ("Add", _RESULT, list(map(_result, amounts))),
        ("To", _RESULT, [_name(score.name) for score in model.used_scores for _ in score.adds]),
        ("Reason", _LABEL, [add.reason or "" for add in adds]),
    )


def _filled(*columns: Column) -> list[Column]:
    if len(columns) > MAX_COLUMNS:
        raise ExportError("xlsx", f"the table needs {len(columns):,} columns, and a sheet has {MAX_COLUMNS:,}.")
    return [column for column in columns if any(cell != "" for cell in column[2])]


def _condition_columns(conditions: list[Condition | None]) -> list[Column]:
    rows = [_cells(condition) if condition else {} for condition in conditions]
    tested = sorted(dict.fromkeys(name for row in rows for name in row), key=lambda name: name is None)
    return [
        (
            "Other conditions" if name is None else f"If {_name(name)} is",
            _CONDITION,
            [row.get(name, "") for row in rows],
        )
        for name in tested
    ]


def _cells(condition: Condition) -> dict[str | None, str]:
    """Words for what tests one input. The rest is in the rule language, where a name cannot be misread."""
    groups = by_input(without_not(condition))
    others = groups.pop(None, [])
    cells: dict[str | None, str] = {}
    for name, parts in groups.items():
        if any(isinstance(test, CompareNames) for part in parts for test in iter_tests(part)):
            others += parts
        else:
            cells[name] = english.describe_condition(joined(And, parts), subject=False)
    return cells | ({None: english.condition_text(joined(And, others))} if others else {})


def _name(name: str) -> str:
    """In quotes, unless it reads back without."""
    return name if re.fullmatch(r"[^\W\d][\w.]*( [\w.]+)*", name) and name.isprintable() else format_value(name)


def _result(given: Given) -> Outcome:
    if isinstance(given, Computed):
        return COMPUTED + format_expression(given.expression)
    return format_value(given) if isinstance(given, str) and not is_plain_text(given) else given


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
