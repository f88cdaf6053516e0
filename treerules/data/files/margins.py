"""Rows of a table that are no records: units, totals and remarks."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain

import numpy as np

from treerules.data.files.cells import Cells, Source, is_text, join_cells, python_values
from treerules.data.files.expected import Expected
from treerules.data.files.header import SAMPLE_ROWS, is_amount
from treerules.data.files.totals import FOOTER, ends_with_bare_sums, filled_cells, is_statistic, subtotals, total_label
from treerules.data.inference import OTHER_MARKERS
from treerules.model.phrases import plural
from treerules.model.values import fold, shown

_MOST_STATISTICS = 7  # rows below a total
_DASHES = re.compile(r"[\[(:]?[-=\u2010-\u2015\u2212]+[\]):]?")


def records(
    source: Source, from_start: Callable[[], Iterator[Cells]], expected: Sequence[Expected], stated: bool
) -> Iterator[Cells]:
    """The source's batches, without the rows that sum up or comment on the others. The header may be `stated`."""
    batches = from_start()
    if not source.laid_out_by_hand:
        yield from batches
        return
    cells = next(batches)
    if not stated:
        _refuse_units(source, cells, expected)
    following = next(batches, None)
    whole = following is None
    cells = _without_opening_totals(source, cells, expected, whole)
    for batch in () if following is None else chain([following], batches):
        if len(batch) == 1 and FOOTER.match(str(batch.columns[0][0])):  # a total needs rows above it
            cells = join_cells([cells, batch])
        else:
            yield cells
            cells = batch
    yield _without_closing_totals(source, cells, expected, None if whole else from_start)


def _without_opening_totals(source: Source, cells: Cells, expected: Sequence[Expected], whole: bool) -> Cells:
    """The first batch without its subtotals, or a total right below the header."""
    if len(cells.columns) < 2 or len(cells) < 3:
        return cells
    if sums := subtotals(cells, expected):
        if not whole:  # a group may run over from one batch into the next
            raise source.cell_error(sums[0], "This row sums others. Take the subtotals out of this long file.")
        source.note(f"Skipped {plural(len(sums), 'row')} of totals, from row {source.row_number(sums[0])}.")
        cells = _without(cells, sums)
    if label := total_label(cells, 0, expected, whole):
        source.note(f"Skipped the row {shown(label)} at the top, which is no record.")
        cells = _without(cells, [0])
    return cells


def _without_closing_totals(
    source: Source, cells: Cells, expected: Sequence[Expected], from_start: Callable[[], Iterator[Cells]] | None
) -> Cells:
    """`from_start` is None if this last batch is the only one."""
    while len(cells) > 1 and len(cells.columns) > 1:
        last = len(cells) - 1
        while last > max(1, len(cells) - _MOST_STATISTICS) and is_statistic(cells, last):
            last -= 1
        above = cells if last == len(cells) - 1 else cells.take(np.arange(last + 1))
        if label := total_label(above, last, expected, from_start is None):
            source.note(f"Skipped the row {shown(label)} at the end, which is no record.")
        elif ends_with_bare_sums(above, from_start() if from_start else [above]):
            source.note("Skipped the row at the end that holds the sums of the others.")
        else:
            break
        cells = _without(cells, range(last, len(cells)))
    return cells


def _without(cells: Cells, rows: Sequence[int]) -> Cells:
    """An empty row beside one of these only sets it apart, and goes too."""
    beside = {row + step for row in rows for step in (-1, 1)} & set(range(len(cells)))
    gone = {*rows, *(row for row in beside if not filled_cells(cells, row))}
    return cells.take(np.delete(np.arange(len(cells)), list(gone)))


def _refuse_units(source: Source, cells: Cells, expected: Sequence[Expected]) -> None:
    """A first row of dashes, or one without a number in any column of numbers, and with a word in some."""
    advice = "Delete the row or, if it is a record, state --header-row."
    first = [str(cell).strip() for column in cells.columns for cell in python_values(column[:1]) if cell is not None]
    if sum(map(bool, first)) > 1 and all(map(_DASHES.fullmatch, filter(None, first))):
        raise source.cell_error(0, f"This row has only dashes, like a row of units or a line under a header. {advice}")
    words = []
    for column, own in zip(cells.columns, expected, strict=True):
        if not is_text(column):
            if len(column) and column[0].is_valid:
                return
            continue
        markers = {"", *OTHER_MARKERS, *(fold(str(m)) for m in (*own.declared_markers, *(own.stated_markers or ())))}
        top = [cell if cell and fold(cell) not in markers else None for cell in column[:SAMPLE_ROWS].to_pylist()]
        below = list(filter(None, top[1:]))
        if own.form in (None, "number") and len(below) > 1 and all(map(is_amount, below)) and top[0]:
            if is_amount(top[0]) or len(top[0]) > 20:
                return
            words.append(top[0])
    if words:
        raise source.cell_error(0, f"This looks like a row of units, with {shown(words[0])} above numbers. {advice}")
