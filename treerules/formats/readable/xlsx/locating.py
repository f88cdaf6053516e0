"""Finding the table on a sheet, and what each of its columns is for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from treerules.formats.decision_table import Draft
from treerules.formats.readable.xlsx import cells, ranges
from treerules.formats.readable.xlsx.sheets import Sheet
from treerules.model.errors import did_you_mean
from treerules.model.values import fold

POLICIES = {"f": "FIRST", "u": "UNIQUE", "a": "ANY", "c+": "SUM", "first": "FIRST", "unique": "UNIQUE"}
_ALL_POLICIES = (*POLICIES, "p", "c", "r", "o", "c<", "c>", "c#")
_ROLES = {
    "number": r"#|no\.?|nr\.?|(rule|row) ?(#|no\.?|nr\.?|number)",
    "name": r"rule|rule[ _](name|id)",
    "reason": r"reasons?|because",
    "note": r"notes?|comments?|remarks?|annotations?|description|explanation|rationale",
    "statistics": r"right for",
    "other": r"other conditions",
}
_BANDS = {
    "input": r"if|when|conditions?|inputs?|criteria",
    "result": r"then|actions?|outputs?|outcomes?|results?|decisions?",
}
_MARKED = {
    "input": re.compile(r"(?:if |when |input ?: ?|condition ?: ?)(.+?)(?: is)?", re.IGNORECASE | re.DOTALL),
    "result": re.compile(r"(?:then |(?:output|outcome|action) ?: ?)(.+?)(?: is)?", re.IGNORECASE | re.DOTALL),
}


@dataclass
class Column:
    number: int
    name: str
    role: str | None
    values: list[object]


@dataclass
class Table:
    sheet: Sheet
    header: int
    rows: list[int]
    columns: list[Column] = field(default_factory=list)
    policy: str | None = None

    def having(self, *roles: str | None) -> list[Column]:
        return [column for column in self.columns if column.role in roles]


def find_table(draft: Draft, sheet: Sheet, outcomes: Sequence[str] = ()) -> Table:
    header = _header_row(draft, sheet)
    headings = sheet.rows[header]
    table = Table(sheet, header, _body(draft, sheet, header))
    for (row, number), fault in sheet.faults.items():
        if row >= header:
            draft.fail(sheet.place(row, number), fault, "Text that starts with = needs an apostrophe before it.")
    bands = _bands(sheet, header)
    for number, heading in headings.items():
        if sheet.merged.get((header, number), (0, number))[1] != number:
            if any(sheet.rows[row].get(number) != sheet.rows[row].get(number - 1) for row in table.rows):
                draft.fail(sheet.place(header, number), "One heading spans two columns.", "Give each its own.")
            continue
        values = [sheet.rows[row].get(number) for row in table.rows]
        column = _column(number, heading, values, bands.get(number))
        counting = list(map(str, values)) == [str(row + 1) for row in range(len(values))] and len(headings) > 2
        if not table.columns and counting and str(heading)[0].isupper() and fold(str(heading)) in _ALL_POLICIES:
            if fold(str(heading)) not in POLICIES:
                draft.fail(sheet.place(header, number), f"The hit policy {heading} cannot be imported from a workbook.")
            column.role, table.policy = "number", POLICIES[fold(str(heading))]
        table.columns.append(column)
    _join_ranges(draft, table, outcomes)
    _choose_results(draft, table, outcomes)
    _read_bounds(draft, table)
    return table


def _width(sheet: Sheet, row: int) -> int:
    """How many cells of the row have a value, with a merged range counted once."""
    return len({sheet.merged.get((row, number), (row, number)) for number in sheet.rows[row]})


def _band(value: object) -> str | None:
    return next((role for role, words in _BANDS.items() if re.fullmatch(words, fold(str(value)).rstrip(":"))), None)


def _header_row(draft: Draft, sheet: Sheet) -> int:
    """The first row of headings that covers every column in use below it, but for row numbers at the left."""
    used: set[int] = set()
    candidates = []
    for row in reversed(sheet.rows):
        own = sheet.rows[row]
        spanning = any(sheet.merged.get((row, number), (0, number))[1] != number for number in own)
        roles = [_band(value) for value in own.values()]
        banded = "input" in roles and "result" in roles and (spanning or all(roles))
        labels = all(isinstance(value, str) and not cells.is_number(value) for value in own.values())
        if used and _width(sheet, row) > 1 and labels and not banded:
            candidates.append((len({n for n in used - own.keys() if n > min(own)}), row))
        if _width(sheet, row) > 1:
            used |= own.keys()
    if not candidates:
        message = "There is no decision table: a row of headings, with a row for each rule below it."
        draft.fail(f"sheet {sheet.name!r}", message)
    # A full row of the body must not pass for the headings because one of them is blank.
    best, possible = min(candidates)[1], {row for _, row in candidates}
    while best - 1 in possible and _width(sheet, best - 1) >= _width(sheet, best) - 1:
        if any(str(value).endswith(":") for value in sheet.rows[best - 1].values()):  # such as "Owner:"
            break
        best -= 1
    for number, value in sheet.rows[best].items():
        if re.match(r"[<>≤≥\[]|[-–]$", str(value)):
            draft.fail(sheet.place(best, number), f"{value!r} is no heading.", "Give each column a name.")
    return best


def _body(draft: Draft, sheet: Sheet, header: int) -> list[int]:
    headings = sheet.rows[header]
    rows = [row for row in sheet.rows if row > header and sheet.rows[row] != headings]
    # Footnotes stand apart, in the first column. Anything else below the headings has to be a rule.
    for position in reversed(range(1, len(rows))):
        own = sheet.rows[rows[position]]
        if _width(sheet, rows[position]) > 1 or min(own) > min(headings) or not isinstance(own[min(own)], str):
            break
        if rows[position] - 1 not in sheet.rows and " " in str(own[min(own)]) and str(own[min(own)])[0] not in "<>":
            rows = rows[:position]
    for row in rows:
        last = sheet.rows[row].get(max(headings))
        if row - 1 not in sheet.rows and (last == headings[max(headings)] or _band(last) == "result"):
            draft.fail(sheet.place(row), "It seems to head a second table.", "Give each table a sheet of its own.")
        for number, value in sheet.rows[row].items():
            if number not in headings and not (number < min(headings) and value == rows.index(row) + 1):
                draft.fail(sheet.place(row, number), "Its column has no heading.", "Head a column of remarks 'Notes'.")
    return rows


def _bands(sheet: Sheet, header: int) -> dict[int, str]:
    """The roles that a row such as "Conditions ... Actions" above the headings gives to the columns."""
    above, role, found = sheet.rows.get(header - 1, {}), None, {}
    if not any(_band(value) == "result" for value in above.values()):
        return {}
    for number in sheet.rows[header]:
        role = _band(above[number]) if number in above else role
        if role:
            found[number] = role
    return found


def _column(number: int, heading: object, values: list[object], band: str | None) -> Column:
    hidden, quoted = cells.hide_quoted(str(heading))
    for role, pattern in _MARKED.items():
        if found := pattern.fullmatch(hidden):
            return Column(number, cells.unquoted(cells.show_quoted(found[1], quoted)), role, values)
    name = cells.unquoted(cells.show_quoted(hidden, quoted))
    named = next((role for role, words in _ROLES.items() if re.fullmatch(words, fold(hidden))), None)
    if re.fullmatch(r"id|order|row|priority|seq(uence)?", fold(hidden)) and band is None:  # or else an input
        named = "number" if list(map(str, values)) == [str(row + 1) for row in range(len(values))] else None
    return Column(number, name, "input" if band == "input" and named in ("reason", "note") else named or band, values)


def _join_ranges(draft: Draft, table: Table, outcomes: Sequence[str]) -> None:
    """Makes one input of two columns such as "Age from" and "Age to". Among the outcomes, they stay two."""
    sheet, lower_ends = table.sheet, {}
    for column in table.having(None, "input", "result")[:-1]:
        named = fold(column.name) in map(fold, outcomes)
        titled = column.role is None and column is not table.columns[0] and _band(column.name) == "result"
        if not outcomes and (column.role == "result" or titled):
            break
        marked = _MARKED["input"].fullmatch(str(sheet.rows[table.header][column.number]))
        bare = all(ranges.is_open(value) or ranges.is_point(value) for value in column.values)
        end = ranges.end_of(column.name) if bare and not (named or marked) else None
        if end and end.is_lower:
            lower_ends[fold(end.name)] = column, end
        if not end or end.is_lower or fold(end.name) not in lower_ends:
            continue
        (lower, start), place = lower_ends.pop(fold(end.name)), sheet.place(table.header, column.number)
        name = start.name or sheet.rows.get(table.header - 1, {}).get(lower.number)
        if not isinstance(name, str) or (not start.name and not _heads_only(table, lower, column)):
            draft.fail(place, "It is the end of a range, but names no input.", "Write, for example, 'Age to'.")
        if end.op == "to" and start.op == ">=" and (shared := ranges.shared_end(lower.values, column.values)):
            hint = f"Head it '{name} below', or '{name} up to and including'."
            draft.fail(place, f"One range ends at {shared} and another starts there, so which has it?", hint)
        pairs = zip(lower.values, column.values, strict=True)
        lower.values = [ranges.as_cell(start.op, low, end.op, high) for low, high in pairs]
        lower.name = name
        table.columns.remove(column)


def _read_bounds(draft: Draft, table: Table) -> None:
    """Numbers under "Score >=" are bounds. Under "Min score" they could be, or that could be an input's name."""
    # Whoever writes a test in one cell would have written it in the others too.
    given = (value for column in table.having("input") for value in column.values if not ranges.is_open(value))
    only_values = all(map(cells.is_single_value, given))
    for column in table.having("input"):
        heading = str(table.sheet.rows[table.header][column.number])
        end, points = ranges.end_of(column.name), [*map(ranges.is_point, column.values)]
        steps = only_values and ranges.looks_like_steps(column.values)
        if not any(points) or not (end or steps or ranges.may_be_bounds(column.name, column.values)):
            continue
        if end and end.name and re.search("[<>≤≥]", heading):
            column.values = [
                ranges.as_bound(end.op, value) if point or ranges.is_open(value) else value
                for value, point in zip(column.values, points, strict=True)
            ]
            column.name = end.name
        elif not _MARKED["input"].fullmatch(heading):
            bound = f"'{end.name or 'NAME'} {end.op.replace('to', '<=')}'" if end else "'NAME >=', 'NAME <='"
            hint = f"Head it {bound} or 'Input: {column.name}'. The first row that matches decides."
            message = f"The values under {column.name!r} could be bounds, or values to be equal to."
            draft.fail(table.sheet.place(table.header, column.number), message, hint)


def _heads_only(table: Table, lower: Column, upper: Column) -> bool:
    """Whether a cell above the headings is merged over just these two columns."""
    first = (table.header - 1, lower.number)
    return {number for (_, number), own in table.sheet.merged.items() if own == first} == {lower.number, upper.number}


def _choose_results(draft: Draft, table: Table, outcomes: Sequence[str]) -> None:
    place = table.sheet.place(table.header)
    for name in outcomes:
        chosen = [column for column in table.columns if fold(column.name) == fold(name)]
        if not chosen:
            draft.fail(place, f"There is no column {name!r}.", did_you_mean(name, [c.name for c in table.columns]))
        chosen[-1].role = "result"
    if outcomes:
        order = [fold(name) for name in outcomes]
        rank = {name: at - len(order) for at, name in enumerate(order)}
        table.columns.sort(key=lambda column: rank.get(fold(column.name), 0) if column.role == "result" else 0)
    open_columns = table.having(None)
    if not table.having("result"):
        if not open_columns:
            draft.fail(place, "No column holds the outcome.", "Head it 'Then NAME'.")
        named = next((at for at, column in enumerate(open_columns) if at and _band(column.name) == "result"), None)
        for column in open_columns[_first_result(draft, table, open_columns) if named is None else named :]:
            column.role = "result"
    first = min(column.number for column in table.having("result"))
    for column in table.having(None):
        column.role = "result" if column.number > first and not outcomes else "input"
    for column in table.having("reason", "note"):
        tests = any(re.match(r"[<>≤≥]|[-–]$", str(value)) for value in column.values)
        if column.number < first and (column.role == "reason" or tests):  # such as the reason for a return
            column.role = "input"
    for column in table.having("input"):
        distinct = len(set(column.values)) == len(column.values) > 1
        if fold(column.name) == "priority" and distinct and all(type(value) is int for value in column.values):
            hint = "Sort the rows by it and delete the column, or head it 'Input: Priority'."
            if fold(str(table.sheet.rows[table.header][column.number])) == "priority":
                draft.fail(
                    table.sheet.place(table.header, column.number), "It could give the order of the rules.", hint
                )


def _first_result(draft: Draft, table: Table, columns: list[Column]) -> int:
    """The last column is an outcome. So is one before it that is filled in even where all before it always hold."""
    first = len(columns) - 1
    while first > 1 and all(map(cells.is_single_value, columns[first - 1].values)):
        doubtful = columns[first - 1]
        before = [
            tuple(
                None if fold(str(value or "")) in cells.ALWAYS | cells.OTHERWISE and value != 0 else str(value)
                for value in row
            )
            for row in zip(*(column.values for column in columns[: first - 1]), strict=True)
        ]
        if len(set(before)) < len(before):  # it tells rows apart
            break
        if any(before[-1]):
            hint = "Name each outcome column with --outcome, or head it 'Then NAME'."
            place = table.sheet.place(table.header, doubtful.number)
            draft.fail(place, f"{doubtful.name!r} could be an input or an outcome.", hint)
        first -= 1
    return first
