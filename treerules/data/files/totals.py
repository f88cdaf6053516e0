"""Rows that sum up other rows. Learned as records, a single one can ruin every estimate."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from treerules.data.files.cells import Cells, is_text
from treerules.data.files.expected import Expected
from treerules.data.files.header import is_amount
from treerules.data.files.values.numbers import matches, number_readings
from treerules.data.written import MONEY
from treerules.model.values import fold

_TOTAL = r"(grand |sub-?)?total(s|e|es)?|totaal|sum|summe|gesamt(summe|ergebnis)?"
FOOTER = re.compile(rf'(?i)\s*"?(({_TOTAL})\b|(sources?|notes?):|\(\d+ rows?\b)')
_SUBTOTAL = rf"(?i)^\s*({_TOTAL})\b|\s({_TOTAL}|ergebnis):?\s*$"
_WITH_CURRENCY = rf"^(?:[A-Za-z]{{1,3}}\.? ?)?(-?\$? ?{MONEY})(?:[ \xa0]?[A-Za-złč]{{1,3}}\.?)?$"  # as in 5,00 kr
_ROUNDING = 0.01  # the share by which a total may differ from the sum of its rounded terms
_FEWEST_TERMS = 5  # of a sum without a label: 6 may well follow 1, 2 and 3
_GLANCE = 50  # rows


def subtotals(cells: Cells, expected: Sequence[Expected]) -> dict[int, str]:
    """The label of each row such as "East Total" that sums the group above or below it, or those sums."""
    texts = [at for at, column in enumerate(cells.columns) if is_text(column) and _has_letters(column)]
    named = {row: at for at in texts for row in np.flatnonzero(matches(cells.columns[at], _SUBTOTAL)).tolist()}
    rows = sorted(named)
    # The first few show soon whether such words are ordinary values, which may be in most rows.
    if len(rows) > _GLANCE and not _sums(cells.take(np.arange(rows[_GLANCE])), expected, named):
        return {}
    return _sums(cells, expected, named)


def _sums(cells: Cells, expected: Sequence[Expected], named: Mapping[int, int]) -> dict[int, str]:
    """`named` gives the column in which a row has such a word."""
    labels = {}
    for row in sorted(row for row in named if row < len(cells)):
        beside = _filled(cells, row)
        label = beside.pop(named[row])
        if _is_unknown(label, expected[named[row]]) and all(map(is_amount, beside.values())):
            labels[row] = label
    if len(labels) < 2:
        return {}
    rows = np.array(list(labels))
    values = np.array([_amounts(column) for column in cells.columns])
    stated, values[:, rows] = np.nan_to_num(values[:, rows]), 0
    groups = np.diff(np.nancumsum(values, axis=1)[:, [*rows, -1]], prepend=0)
    sizes, needed = np.diff([-1, *rows, len(cells)]) - 1, np.maximum(np.count_nonzero(stated, axis=0) / 2, 1)
    above, below = (_agree(stated, own).sum(axis=0) >= needed for own in (groups[:, :-1], groups[:, 1:]))
    sums, sizes = (above, sizes[:-1]) if above.sum() >= below.sum() else (below, sizes[1:])
    if np.sum(sums & (sizes > 1)) < min(2, len(rows) - 1):  # to equal one other row shows little
        return {}
    for at, (row, following) in enumerate(pairwise(rows), 1):  # a total of totals comes right after one
        sums[at] |= sums[at - 1] and following == row + 1
    return {row: labels[row] for row in rows[sums].tolist()} if 2 * sums.sum() > len(rows) else {}


def total_label(cells: Cells, row: int, expected: Sequence[Expected], whole: bool) -> str | None:
    """The words, such as Total, of a first or last row that has only sums beside them. The last may have nothing."""
    others = _filled(cells, row)
    words = [at for at, cell in others.items() if not is_amount(cell)]
    if len(words) != 1:
        return None
    label = others.pop(at := words[0])
    # A name such as Total Wine needs a sum beside it.
    bare_name = not others and " " in label.strip() and ":" not in label and not fold(label).startswith(("grand", "("))
    if not (FOOTER.match(label) or re.search(_SUBTOTAL, label)) or bare_name or not _is_unknown(label, expected[at]):
        return None
    if pc.sum(pc.equal(cells.columns[at], label)).as_py() > 1:
        return None
    summed = (_is_sum(_amounts(cells.columns[own]), row, whole) for own in others)
    return label if (row and not others) or any(summed) else None


def ends_with_bare_sums(cells: Cells, batches: Iterable[Cells]) -> bool:
    """Whether the last row is what AutoSum leaves. Without a label, most of its cells must be sums to the cent.

    `batches` are all the records, and are read only if that may be so.
    """
    filled = _filled(cells, len(cells) - 1)
    if not (filled and all(map(is_amount, filled.values()))):
        return False
    needed = len(filled) // 2 + 1 if len(filled) == len(cells.columns) else (len(filled) + 1) // 2
    tails = [chunk for at in filled for chunk in cells.columns[at][-_GLANCE:].cast(pa.string()).chunks]
    sizes = np.abs(_amounts(pa.chunked_array(tails))).reshape(len(filled), -1)
    largest = list(compress(filled, sizes[:, -1] > np.nanmax(sizes[:, :-1], axis=1, initial=0)))
    if len(largest) < needed:
        return False
    totals, terms = np.zeros((2, len(largest)))
    for batch in batches:
        above = batch.records < cells.records[-1]
        values = np.nan_to_num([_amounts(batch.columns[at])[above] for at in largest])
        totals, terms = totals + values.sum(axis=1), terms + np.count_nonzero(values, axis=1)
    stated = np.array([_amounts(cells.columns[at])[-1] for at in largest])
    # Terms that are shown rounded are off by a cent each, in either direction.
    close = np.abs(stated - totals) <= np.minimum(0.01 * np.sqrt(terms), 1e-3 * np.abs(totals))
    return bool(np.sum(close & (terms >= _FEWEST_TERMS)) >= needed)


def _filled(cells: Cells, row: int) -> dict[int, str]:
    texts = (column[row : row + 1].cast(pa.string())[0].as_py() for column in cells.columns)
    return {at: re.sub(_WITH_CURRENCY, r"\1", text) for at, text in enumerate(texts) if text and text.strip()}


def _has_letters(column: pa.ChunkedArray) -> bool:
    """By the bytes alone, which spares a column of numbers the search for words."""
    texts = (chunk.buffers()[2] for chunk in column.chunks)
    return any(np.frombuffer(text, np.uint8).max() >= ord("A") for text in texts if text)


def _is_unknown(label: str, expected: Expected) -> bool:
    return fold(label) not in {fold(str(value)) for value in expected.known}


def _amounts(column: pa.ChunkedArray) -> NDArray[np.float64]:
    text = pc.utf8_trim_whitespace(column.cast(pa.string()).combine_chunks())
    readings = number_readings(pc.replace_substring_regex(text, _WITH_CURRENCY, r"\1"))
    values = np.array(min(readings.values(), key=lambda plain: plain.null_count).cast(pa.float64()))
    return np.where(np.isfinite(values), values, np.nan)


def _agree(stated: NDArray[np.float64], sums: NDArray[np.float64]) -> NDArray[np.bool_]:
    return np.asarray((sums != 0) & np.isclose(stated, sums, rtol=_ROUNDING, atol=0))


def _is_sum(values: NDArray[np.float64], row: int, whole: bool) -> bool:
    """Unless the column is `whole`, a sum is known only by being at least that of the rows at hand."""
    stated, total = np.abs(values[row]), np.abs(np.nansum(np.delete(values, row)))
    return bool(_agree(stated, total) or (not whole and 0 < total <= stated))
