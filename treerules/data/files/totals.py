"""Rows that sum up other rows. Learned as records, a single one can ruin every estimate.

The less clearly a row is labelled, the more of its numbers must be sums.
"""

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
from treerules.data.written import CURRENCY_WORDS, MONEY
from treerules.model.values import fold

_TOTAL = r"(grand |sub-?)?total(s|e|es)?|totaal|sum|summe|gesamt(summe|ergebnis)?"
FOOTER = re.compile(rf'(?i)\s*"?(({_TOTAL})\b|(sources?|notes?):|\(\d+ rows?\b)')
_PLAIN_LABEL = re.compile(rf"(?i)\s*({_TOTAL})\W*")
_LABEL = rf"(?i)^\s*({_TOTAL})\b|\s({_TOTAL}|ergebnis):?\s*$"  # also a name, such as Total Wine
_STATISTIC = re.compile(r"(?i)\s*(average|avg|mean|median|count|min(imum)?|max(imum)?)\W*")
_WITH_CURRENCY = rf"^(?:(?:{CURRENCY_WORDS})\.? ?)?(-?\$? ?{MONEY})(?:[ \xa0]?(?:{CURRENCY_WORDS})\.?)?$"
_ROUNDING = 0.01  # the share by which a total may differ from the sum of its rounded terms
_FEWEST_TERMS = 5  # of a sum that is no chance: 6 may well follow 1, 2 and 3
_GLANCE = 50  # rows


def subtotals(cells: Cells, expected: Sequence[Expected]) -> list[int]:
    """The rows, such as "East Total", that sum the group above or below them, or those sums."""
    texts = [at for at, column in enumerate(cells.columns) if is_text(column) and _has_letters(column)]
    named = {row: at for at in texts for row in np.flatnonzero(matches(cells.columns[at], _LABEL)).tolist()}
    found = _group_sums(cells, expected, dict(sorted(named.items())))
    if found or not texts or not (nameless := np.all([_blanks(cells.columns[at]) for at in texts], axis=0)).any():
        return found
    blanks, width = sum(map(_blanks, cells.columns), np.zeros(len(cells), int)), len(cells.columns)
    bare = np.flatnonzero(nameless & (2 * blanks >= width) & (blanks < width))
    return _group_sums(cells, expected, dict.fromkeys(bare.tolist()))


def total_label(cells: Cells, row: int, expected: Sequence[Expected], whole: bool) -> str | None:
    """The words, such as Total, of a first or last row that has sums beside them. The last may have nothing."""
    filled = filled_cells(cells, row)
    words = {at: cell for at, cell in filled.items() if not is_amount(cell) and re.search(r"\w", cell)}
    named = (at for at, cell in words.items() if FOOTER.match(cell) or re.search(_LABEL, cell) or cell == "All")
    if (at := next(named, None)) is None or _is_known(label := words[at], expected[at]):
        return None
    plain = bool(_PLAIN_LABEL.fullmatch(label))
    if pc.sum(pc.equal(cells.columns[at], label)).as_py() > 1 or (len(words) > 1 and not plain):
        return None
    if len(filled) == 1:
        remark = plain or ":" in label or label.lstrip().startswith("(")
        return label if row and remark and FOOTER.match(label) else None
    terms = [_terms_summed(cells.columns[own], row, whole) for own, cell in filled.items() if is_amount(cell)]
    enough = 1 if plain and len(words) == 1 else _FEWEST_TERMS
    return label if terms and (max(terms) >= enough or min(terms) > 1) else None


def ends_with_bare_sums(cells: Cells, batches: Iterable[Cells]) -> bool:
    """Whether the last row is what AutoSum leaves. Without a label, most of its cells must be sums to the cent.

    `batches` are all the records, and are read only if that may be so.
    """
    filled = filled_cells(cells, len(cells) - 1)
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


def is_statistic(cells: Cells, row: int) -> bool:
    """Whether the row is labelled as the Average or the like that may follow a total."""
    words = [cell for cell in filled_cells(cells, row).values() if not is_amount(cell)]
    return len(words) == 1 and bool(_STATISTIC.fullmatch(words[0]))


def filled_cells(cells: Cells, row: int) -> dict[int, str]:
    """As text by column, with amounts such as 5,00 kr bare."""
    texts = (column[row : row + 1].cast(pa.string())[0].as_py() for column in cells.columns)
    return {at: re.sub(_WITH_CURRENCY, r"\1", text) for at, text in enumerate(texts) if text and text.strip()}


def _group_sums(cells: Cells, expected: Sequence[Expected], named: Mapping[int, int | None]) -> list[int]:
    """Those of some rows that are sums, if most are. `named` gives the column of each one's label."""
    if len(named) > _GLANCE:  # the first few show soon whether these are ordinary rows, which most may be
        *first, (end, _) = list(named.items())[: _GLANCE + 1]
        if not _group_sums(cells.take(np.arange(end)), expected, dict(first)):
            return []
    rows = np.array(_labelled_as_totals(cells, expected, named), int)
    if len(rows) < 2:
        return []
    values = np.array([_amounts(column) for column in cells.columns])
    stated, values[:, rows] = np.nan_to_num(values[:, rows]), 0
    groups = np.diff(np.nancumsum(values, axis=1)[:, [*rows, -1]], prepend=0)
    sizes, needed = np.diff([-1, *rows, len(cells)]) - 1, np.maximum(np.count_nonzero(stated, axis=0) / 2, 1)
    above, below = (_agree(stated, own).sum(axis=0) >= needed for own in (groups[:, :-1], groups[:, 1:]))
    sums, sizes = (above, sizes[:-1]) if above.sum() >= below.sum() else (below, sizes[1:])
    # To equal one other row shows little.
    smallest, fewest = (3, 2) if None in named.values() else (2, min(2, len(rows) - 1))
    if np.sum(sums & (sizes >= smallest)) < fewest:
        return []
    for at, (row, following) in enumerate(pairwise(rows), 1):  # a total of totals comes right after one
        sums[at] |= sums[at - 1] and following == row + 1
    return list(rows[sums].tolist()) if 2 * sums.sum() > len(rows) else []


def _labelled_as_totals(cells: Cells, expected: Sequence[Expected], named: Mapping[int, int | None]) -> list[int]:
    rows = []
    for row, at in named.items():
        beside = filled_cells(cells, row)
        label = "" if at is None else beside.pop(at)
        plain = _PLAIN_LABEL.fullmatch(label)
        # In a full row, Total is a value like Male and Female beside it.
        category = plain and len(beside) + 1 == len(cells.columns) and not re.search("(?i)sub|grand", label)
        known = at is not None and _is_known(label, expected[at])
        if not (category or known) and (plain or all(map(is_amount, beside.values()))):
            rows.append(row)
    return rows


def _terms_summed(column: pa.ChunkedArray, row: int, whole: bool) -> int:
    """How many numbers the row's is the sum of. Unless the column is `whole`, it need only be at least that."""
    values = _amounts(column)
    others = np.nan_to_num(np.delete(values, row))
    stated, total = np.abs(values[row]), np.abs(others.sum())
    return int(np.count_nonzero(others)) if _agree(stated, total) or (not whole and 0 < total <= stated) else 0


def _has_letters(column: pa.ChunkedArray) -> bool:
    """By the bytes alone, which spares a column of numbers the search for words."""
    texts = (chunk.buffers()[2] for chunk in column.chunks)
    return any(np.frombuffer(text, np.uint8).max() >= ord("A") for text in texts if text)


def _blanks(column: pa.ChunkedArray) -> NDArray[np.bool_]:
    return np.asarray(pc.equal(column, "").fill_null(True) if is_text(column) else column.is_null())


def _is_known(label: str, expected: Expected) -> bool:
    return fold(label) in {fold(str(value)) for value in expected.known}


def _amounts(column: pa.ChunkedArray) -> NDArray[np.float64]:
    text = pc.utf8_trim_whitespace(column.cast(pa.string()).combine_chunks())
    readings = number_readings(pc.replace_substring_regex(text, _WITH_CURRENCY, r"\1"))
    values = np.array(min(readings.values(), key=lambda plain: plain.null_count).cast(pa.float64()))
    return np.where(np.isfinite(values), values, np.nan)


def _agree(stated: NDArray[np.float64], sums: NDArray[np.float64]) -> NDArray[np.bool_]:
    return np.asarray((sums != 0) & np.isclose(stated, sums, rtol=_ROUNDING, atol=0))
