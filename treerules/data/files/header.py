"""Finding the row that names the columns, and a column by its name."""

from collections import Counter
from collections.abc import Collection, Sequence

from treerules.data.files.cells import Source
from treerules.model.errors import did_you_mean
from treerules.model.phrases import listing, plural
from treerules.model.values import fold

SAMPLE_ROWS = 100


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


def note_title_rows(source: Source, above: Sequence[Sequence[str]], header_number: int) -> None:
    if count := sum(1 for row in above if "".join(row).strip()):
        source.note(
            f"Took row {header_number} as the header and skipped {plural(count, 'row')} above it (--header-row)."
        )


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
