"""Rows at the top and the bottom of a table that are no records: units, totals and remarks."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treerules.data.files.cells import Cells, Source, is_text, join_cells, python_values
from treerules.data.files.expected import Expected
from treerules.data.files.header import SAMPLE_ROWS, is_amount
from treerules.data.files.values.numbers import number_readings
from treerules.data.inference import OTHER_MARKERS
from treerules.model.values import fold, shown

FOOTER = re.compile(
    r'(?i)\s*"?(((grand |sub)?total(s|e|es)?|totaal|sum|summe|gesamt(summe)?)\b|(sources?|notes?):|\(\d+ rows?\b)'
)
_DASHES = re.compile(r"[\[(:]?[-=\u2010-\u2015\u2212]+[\]):]?")


def records(source: Source, batches: Iterator[Cells], expected: Sequence[Expected], stated: bool) -> Iterator[Cells]:
    """The source's batches, without the rows that sum up or comment on the others. The header may be `stated`."""
    if not source.laid_out_by_hand:
        yield from batches
        return
    cells = next(batches)
    if not stated:
        _refuse_units(source, cells, expected)
    for following in batches:
        if len(following) == 1 and FOOTER.match(str(following.columns[0][0])):  # a total needs rows above it
            cells = join_cells([cells, following])
        else:
            yield cells
            cells = following
    while len(cells) > 1 and len(cells.columns) > 1 and (label := _closing_label(cells, expected)):
        source.note(f"Skipped the row {shown(label)} at the end, which is no record.")
        cells = cells.take(np.arange(len(cells) - 1))
    yield cells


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


def _closing_label(cells: Cells, expected: Sequence[Expected]) -> str | None:
    """The first cell of a last row that holds a word such as Total, and beside it only sums or nothing."""
    last = {at: column[-1:].cast(pa.string())[0].as_py() for at, column in enumerate(cells.columns)}
    filled = {at: cell for at, cell in last.items() if cell and cell.strip()}
    if not filled:
        return None
    (first, label), *others = filled.items()
    # A name such as Total Wine needs a sum beside it.
    bare_name = not others and " " in label.strip() and ":" not in label and not fold(label).startswith(("grand", "("))
    if not FOOTER.match(label) or bare_name or fold(label) in {fold(str(value)) for value in expected[first].known}:
        return None
    if pc.sum(pc.equal(cells.columns[first], label)).as_py() > 1 or not all(is_amount(cell) for _, cell in others):
        return None
    return (
        label
        if not others or any(_ends_with_sum(cells.columns[at], cells.records[0] == 0) for at, _ in others)
        else None
    )


def _ends_with_sum(column: pa.ChunkedArray, whole: bool) -> bool:
    """Unless the column is `whole`, a sum is known only by being at least that of the rows at hand."""
    readings = number_readings(pc.utf8_trim_whitespace(column.cast(pa.string()).combine_chunks()))
    values = np.asarray(min(readings.values(), key=lambda plain: plain.null_count).cast(pa.float64()))
    last, total = abs(values[-1]), abs(np.nansum(values[:-1]))
    return bool(0 < 0.99 * total <= last and (last <= 1.01 * total or not whole))
