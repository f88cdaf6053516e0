"""A ruleset from a decision table in a workbook: one that people laid out, or the xlsx export."""

import re
from collections.abc import Sequence
from dataclasses import replace

from treerules.formats.decision_table import Cell, Draft, Row
from treerules.formats.overlaps import MAX_RULES, overlapping_pairs
from treerules.formats.readable import english
from treerules.formats.readable.xlsx import cells
from treerules.formats.readable.xlsx.locating import Table, find_table
from treerules.formats.readable.xlsx.sheets import Sheet, read_sheets
from treerules.language.errors import RuleFileError, shorten
from treerules.language.literals import format_name
from treerules.model.errors import TreeRulesError
from treerules.model.rules import DEFAULT_RULE_NAME, RuleModel
from treerules.model.schema import InputType, Outcome
from treerules.model.values import fold

_POLICIES = ("FIRST", "UNIQUE", "ANY", "SUM")
# The inverse of `english.describe_input`, clause by clause.
_CLAUSES = {
    **{re.escape(words): kind.value for kind, words in english.KINDS.items()},
    r"one of (.+), from lowest to highest": "ordered {{{}}}",
    r"one of (.+)": "category {{{}}}",
    r"(.+) means missing": "missing {{{}}}",
    r"valid from (.+) to (.+)": "between {} and {}",
    r"it is (required|fixed)": "{}",
    r"files write it as (.+)": "written {}",
}


def read(
    content: bytes,
    filename: str,
    *,
    default: Outcome | None = None,
    sheet: str | None = None,
    outcomes: Sequence[str] | str = (),
    hit_policy: str | None = None,
) -> RuleModel:
    if hit_policy is not None and hit_policy.upper() not in _POLICIES:
        raise TreeRulesError(f"The hit policy is first, unique, any or sum, not {hit_policy!r}.")
    draft = Draft(filename)
    sheets = {own.name: own for own in read_sheets(content, filename)}
    starts = _read_definitions(draft, sheets)
    points = sheets.pop("Points", None) if starts else None
    table = find_table(draft, _chosen(sheets, sheet, filename), [outcomes] if isinstance(outcomes, str) else outcomes)
    _read_title(draft, table)
    _read_scores(draft, points, starts)
    rows, names = _rows(draft, table), [column.name for column in table.having("result")]
    signs = _signs(draft, table)
    if not draft.inputs:  # an export's outcomes are those of its rules
        _refuse_respelt_results(draft, table)
        _refuse_formulas_among_text(draft, table)
    policy = hit_policy.upper() if hit_policy else table.policy
    if policy == "SUM":
        if len(names) > 1:
            draft.fail(table.sheet.place(table.header), "A sum has one column of points.", "Name it with --outcome.")
        score, place = draft.unused_name(names[0]), table.sheet.place(table.header)
        draft.add_score(score, Cell("0", place), rows)
        model = draft.finish([Row(place, [], [Cell(format_name(score), place)])], names, "FIRST", None)
        return _with_units(model, signs)
    model = draft.finish(rows, names, policy or "FIRST", default)
    if policy is None and fold(names[0]) in ("points", "score") and not draft.inputs and _may_overlap(model):
        message = "Several rows can match one record. Their points could add up, or the first could decide."
        draft.fail(table.sheet.place(table.header), message, "Give --hit-policy sum or --hit-policy first.")
    return _with_units(model, signs)


def _signs(draft: Draft, table: Table) -> dict[str, str]:
    """The sign of each column that has one. Numbers lose it, so a column cannot have two."""
    found: dict[str, str] = {}
    for column in table.having("input", "result"):
        for row, value in zip(table.rows, column.values, strict=True):
            amounts = column.role == "input" or cells.is_number(value)
            for sign in cells.signs(value) if amounts else ():
                if (first := found.setdefault(column.name, sign)) != sign:
                    hint = "Convert the amounts or, if another column tells the currency, delete the signs."
                    draft.fail(
                        table.sheet.place(row, column.number), f"It is in {sign}, and its column in {first}.", hint
                    )
    return found


def _with_units(model: RuleModel, signs: dict[str, str]) -> RuleModel:
    """Records the signs, so that a data file in another currency or on another scale is refused."""
    inputs = tuple(
        replace(item, written="percent" if signs[item.name] == "%" else f"unit {signs[item.name]}")
        if item.name in signs and item.type is InputType.NUMBER and item.written is None
        else item
        for item in model.schema.inputs
    )
    return replace(model, schema=replace(model.schema, inputs=inputs)) if signs else model


def _refuse_respelt_results(draft: Draft, table: Table) -> None:
    """A spreadsheet takes "Refer" and "refer" for one value, and a program would not."""
    for column in table.having("result"):
        spellings: dict[str, str] = {}
        for row, value in zip(table.rows, column.values, strict=True):
            plain = isinstance(value, str) and cells.is_plain_text(value)
            if plain and (first := spellings.setdefault(fold(str(value)), str(value))) != value:
                hint = "Spell them alike or, if they are two values, put them in double quotes."
                draft.fail(table.sheet.place(row, column.number), f"{value!r} is {first!r} further up.", hint)


def _refuse_formulas_among_text(draft: Draft, table: Table) -> None:
    """Without a number in its column, "Price * 0.9" would be given as these words."""
    names = "|".join(re.escape(name) for name in sorted((c.name for c in table.columns), key=len, reverse=True))
    for column in table.having("result"):
        if any(map(cells.is_number, column.values)):
            continue
        for row, value in zip(table.rows, column.values, strict=True):
            if isinstance(value, str) and cells.is_plain_text(value):
                rest, named = re.subn(rf"(?i)(?<!\w)(?:{names})(?!\w)", "1", value)
                arithmetic = named and re.fullmatch(r"[\d.%() ]+(?:[-+*/][\d.%() ]+)+", rest)
                if arithmetic or re.search(r"[\w)] \* [\w(]|[a-z)]\*[\d(]", value):
                    hint = f"Write '{cells.COMPUTED}' before a formula, and put text in double quotes."
                    draft.fail(table.sheet.place(row, column.number), "It could be a formula or text.", hint)


def _may_overlap(model: RuleModel) -> bool:
    return len(model.rules) > MAX_RULES or any(overlapping_pairs(model))


def _chosen(sheets: dict[str, Sheet], wanted: str | None, filename: str) -> Sheet:
    if wanted is not None:
        found = [own for name, own in sheets.items() if fold(name) == fold(wanted)]
    else:
        tables = (own for own in sheets.values() if sum(len(row) > 1 for row in own.rows.values()) > 1)
        found = [own for own in tables if not own.hidden] or list(sheets.values())
        found = [own for own in found if fold(own.name) == "rules"] or found
    if len(found) == 1:
        return found[0]
    if not sheets:
        raise RuleFileError("The workbook is empty.", filename=filename)
    cause = "Several sheets could hold the table." if wanted is None else f"There is no sheet {wanted!r} with values."
    raise RuleFileError(cause, hint=f"Choose with --sheet: {', '.join(map(repr, sheets))}.", filename=filename)


def _read_title(draft: Draft, table: Table) -> None:
    """The export's title is the ruleset's name, and its lines below hold the version and the target."""
    above = [(row, own[min(own)]) for row, own in table.sheet.rows.items() if row < table.header and len(own) == 1]
    if not any(text == english.HOW_TO_READ.partition(". ")[0] + "." for _, text in above):
        return
    draft.name = None if above[0][1] == "Rules" else str(above[0][1])
    for row, text in above[1:]:
        if found := re.fullmatch(r"Version (.+)", str(text)):
            draft.version = cells.unquoted(found[1])
        elif found := re.fullmatch(r"Outcomes and the labels that they stand for: (.+)", str(text)):
            listed = cells.fragment(draft, found[1], table.sheet.place(row))
            name = format_name(table.having("result")[0].name)
            draft.target = Cell(f"target {name}: {listed}", table.sheet.place(row))


def _read_definitions(draft: Draft, sheets: dict[str, Sheet]) -> dict[str, Cell]:
    """Takes the export's sheet "Inputs" out of `sheets`, if it is there. Gives the start of each score."""
    sheet, starts = sheets.get("Inputs"), {}
    header = next((row for row, own in sheet.rows.items() if [*own.values()] == ["Name", "Is"]), 0) if sheet else 0
    if sheet is None or not header:
        return {}
    del sheets["Inputs"]
    for row, own in sheet.rows.items():
        if row <= header:
            continue
        if len(own) != 2:
            draft.fail(sheet.place(row), "It needs a name, what that is, and nothing else.")
        (_, heading), (column, meaning) = own.items()
        name, place = cells.unquoted(str(heading)), sheet.place(row, column)
        text = cells.fragment(draft, str(meaning), place)
        if name in draft.inputs or name in draft.derived:
            draft.fail(sheet.place(row), f"{name!r} is listed twice.")
        if text.startswith("derived as "):
            draft.derived[name] = [Cell(f"let {format_name(name)} = {text.removeprefix('derived as ')}", place)]
        elif text.startswith(english.SCORE_START):
            starts[name], draft.derived[name] = Cell(text.removeprefix(english.SCORE_START), place), []
        else:
            draft.inputs[name] = Cell(f"input {format_name(name)}: {_declaration(draft, text, place)}", place)
    return starts


def _declaration(draft: Draft, text: str, place: str) -> str:
    hidden, quoted = cells.hide_quoted(text)
    words = []
    for clause in map(str.strip, hidden.split(";")):
        for pattern, template in _CLAUSES.items():
            if found := re.fullmatch(pattern, clause):
                words.append(template.format(*(part.replace(" or ", ", ") for part in found.groups())))
                break
        else:
            hint = "Write, for example: a number; -999 means missing; it is required"
            draft.fail(place, f"Cannot read {shorten(cells.show_quoted(clause, quoted))!r}.", hint)
    return cells.show_quoted(" ".join(words), quoted)


def _read_scores(draft: Draft, sheet: Sheet | None, starts: dict[str, Cell]) -> None:
    adds: dict[str, list[Row]] = {name: [] for name in starts}
    if sheet is not None:
        table = find_table(draft, sheet, ["Add", "To"])
        owners = table.columns.pop(1)
        for row, owner in zip(_rows(draft, table), owners.values, strict=True):
            name = cells.unquoted(str(owner))
            if name not in adds:
                draft.fail(row.place, f"The sheet 'Inputs' lists no score {name!r}.")
            adds[name].append(row)
    for name, start in starts.items():
        draft.add_score(name, start, adds[name])


def _rows(draft: Draft, table: Table) -> list[Row]:
    sheet, inputs = table.sheet, table.having("input")
    rows = [Row(sheet.place(number), [], []) for number in table.rows]
    known = {*draft.inputs, *draft.derived, *(column.name for column in inputs)}
    for column in table.columns:
        reader = cells.Column(draft, column.name, column.values, known - {column.name})
        numbers = any(map(cells.is_number, column.values))
        for at, (row, value) in enumerate(zip(rows, column.values, strict=True)):
            place = sheet.place(table.rows[at], column.number)
            if column.role == "result":
                row.results.append(Cell(cells.result(draft, value, place, numbers, reader.scale), place))
            elif value is None:
                continue
            elif column.role == "input" and fold(str(value)) == "default" and _holds_labels(column.values):
                hint = "Put a value in double quotes, or write: otherwise"
                draft.fail(
                    place, f"{value!r} could be a value, such as a loan's status, or stand for all others.", hint
                )
            elif column.role == "input" and not (fold(str(value)) in cells.OTHERWISE and _is_catch_all(table, at)):
                if condition := reader.condition(value, place):
                    row.tests.append(Cell(condition, place))
            elif column.role == "other" and fold(str(value)) not in cells.ALWAYS:
                row.tests.append(Cell(cells.fragment(draft, str(value), place), place))
            elif column.role == "name" and value != DEFAULT_RULE_NAME:
                row.name = f"rule_{value}" if isinstance(value, int) else cells.unquoted(str(value))
            elif column.role == "reason" or (column.role == "note" and not table.having("reason")):
                row.reason = "; ".join(filter(None, [row.reason, str(value)]))
    formulas = [cell for row in rows for cell in row.results if cell.text.startswith("(")]
    for name in (column.name for column in inputs if not draft.types.get(column.name, ("",))[0]):
        mention = re.compile(rf"(?<![\w`]){re.escape(format_name(name))}(?![\w`])")
        if place := next((cell.place for cell in formulas if mention.search(cell.text)), ""):
            draft.suggest_type(name, "number", place)  # no cell tests it
    if not rows:
        draft.fail(sheet.place(table.header), "There are no rules below the headings.")
    return rows


def _holds_labels(values: Sequence[object]) -> bool:
    texts = (value for value in values if isinstance(value, str) and fold(value) not in cells.OTHERWISE)
    return any(text[0].isalpha() and cells.is_single_value(text) for text in texts)


def _is_catch_all(table: Table, at: int) -> bool:
    values = (column.values[at] for column in table.having("input", "other"))
    return all(value is None or fold(str(value)) in cells.ALWAYS | cells.OTHERWISE for value in values)
