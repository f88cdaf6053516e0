"""Finding the row that names the columns, and a column by its name."""

import re
from collections import Counter
from collections.abc import Collection, Sequence

from treerules.data.files.cells import Source
from treerules.model.errors import did_you_mean
from treerules.model.phrases import listing, plural
from treerules.model.values import fold

SAMPLE_ROWS = 100
_AMOUNT = re.compile(r"[^\w]*\d[\d\W]*([eE][-+]?\d+)?")


def is_amount(text: str) -> bool:
    """Whether the text has digits and no words, as numbers and dates have."""
    return bool(_AMOUNT.fullmatch(text))


def names_found(row: Sequence[str], wanted: Collection[str]) -> int:
    return len({fold(name) for name in wanted} & set(map(fold, row)))


def find_header(rows: Sequence[Sequence[str]], wanted: Collection[str]) -> int:
    """The position of the header among a file's first rows. `wanted` are names that it is expected to hold.

    Titles and export details fill few cells, so the header is the first row that fills many and
    holds as many wanted names as any.
    """
    filled = [sum(1 for cell in row if cell.strip()) for row in rows]
    most = max(filled)
    if filled[0] == most and names_found(rows[0], wanted):
        return 0
    found = [names_found(row, wanted) for row in rows]
    return max(range(len(rows)), key=lambda at: (found[at], 2 * filled[at] > most, -at))


def take_header(source: Source, rows: Sequence[Sequence[str]], header: int, number: int) -> None:
    """Check and announce the guess that `rows[header]`, which is row `number` of the file, names the columns."""
    if _is_record(rows[header], rows[header + 1 :]):
        raise source.error(
            f"The header seems to be absent: row {number} looks like a record. With --header-row 0 the columns are "
            f"named column_1, column_2 and so on; if that row does name them, add --header-row {number}."
        )
    if count := sum(1 for row in rows[:header] if "".join(row).strip()):
        source.note(f"Took row {number} as the header and skipped {plural(count, 'row')} above it (--header-row).")


def numbered_names(width: int) -> list[str]:
    return [f"column_{number}" for number in range(1, width + 1)]


def _is_record(first: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """Whether each cell is like those below it. Names can be numbers too, but then they count up, as years do."""
    alike = 0
    for cell, *below in zip(*(map(str.strip, row) for row in (first, *rows) if len(row) == len(first)), strict=True):
        filled = list(filter(None, below))
        if sum(map(is_amount, filled)) > len(filled) / 2:
            if any(map(str.isalpha, cell)) and not is_amount(cell):
                return False
            alike += is_amount(cell)
        elif cell and below.count(cell) > 1:
            alike += 1
        elif cell and 2 * len(set(filled)) <= len(filled):
            return False
    numbers = [int(cell) for cell in first if cell.strip().isdecimal() and len(cell) < 9]
    counts_up = len(numbers) > 1 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    return alike > max(1, len(first) / 2) and not counts_up and list(first) not in map(list, rows[:1])


class Columns:
    """The names of a file's columns, without padding. A column with no header is named by its place."""

    def __init__(self, source: Source) -> None:
        self._source = source
        names = [header.strip() for header in source.headers]
        for name, count in Counter(names).items():
            if name and count > 1:
                places = ", ".join(str(at + 1) for at, other in enumerate(names) if other == name)
                raise source.error(f"The header has duplicate columns named {name!r} (columns {places}).", name)
        # pandas saves an index that has no name under one of its own.
        self.unnamed = {at for at, name in enumerate(names) if not name or name.startswith("__index_level_")}
        taken = set(names)
        self.names = [name or unused_name(f"column {at + 1}", taken) for at, name in enumerate(names)]
        self._exact = {name: at for at, name in enumerate(self.names)}
        self._folded: dict[str, list[int]] = {}
        for at, name in enumerate(self.names):
            self._folded.setdefault(fold(name), []).append(at)

    def find(self, name: str) -> int | None:
        """The column of that name, or else the only one that differs from it in case or padding."""
        alike = self._folded.get(fold(name), ())
        return self._exact.get(name, alike[0] if len(alike) == 1 else None)

    def require(self, name: str, purpose: str) -> int:
        position = self.find(name)
        if position is None:
            hint = did_you_mean(name, self.names) or f"The columns are {listing(self.names, 20)}."
            hint += " If a name is misspelt, use --encoding." * bool(self._source.guessed_encoding)
            raise self._source.error(f"There is no column {name!r}, {purpose}. {hint}", name)
        return position


def unused_name(name: str, taken: Collection[str]) -> str:
    """`name`, numbered if need be so that it differs from all of `taken` in more than letter case."""
    folded = set(map(fold, taken))
    candidate, number = name, 1
    while fold(candidate) in folded:
        number += 1
        candidate = f"{name}_{number}"
    return candidate
