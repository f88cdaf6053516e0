"""Which decimal mark and which order of day and month a column uses.

It matters only for doubtful cells, such as 1.250 and 01/02/2024. When rules are applied, a cell that has a reading
on its own, from the rule file or the file's dialect, gets that reading or an error: its neighbours never give it
another. Where it has none, and in learning, the column's other values decide, then the file's other columns.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from treerules.data.files.cells import Cells, Source
from treerules.data.files.expected import Expected
from treerules.data.files.options import ReadOptions
from treerules.data.files.values.dates import date_readings
from treerules.data.files.values.notation import WAYS
from treerules.data.files.values.numbers import POINT_OR_THOUSANDS, Mask, Readings, matches, number_readings

_EVIDENCE_ROWS = 2000
_OUTVOTED = 20  # of numbers with three decimals, one in ten shows fewer
_FLAGS = {".": "--decimal point", ",": "--decimal comma"} | {way: f"--dates {way}" for way in ("dmy", "mdy", "ymd")}


@dataclass
class UnsettledError(Exception):
    """The first of the distinct texts in `where` cannot be read, because it `problem`."""

    where: Mask
    problem: str


def readable(readings: Readings) -> Mask:
    """Which texts can be read in any way."""
    return np.asarray(np.any([np.asarray(plain.is_valid()) for plain in readings.values()], axis=0))


def _doubtful(readings: Readings, ways: list[str]) -> Mask:
    pairs = (pc.not_equal(readings[one], readings[other]).fill_null(False) for one, other in combinations(ways, 2))
    return np.asarray(np.any([np.zeros(len(readings[ways[0]]), bool), *map(np.asarray, pairs)], axis=0))


def _best_fits(readings: Readings, text: pa.Array) -> list[str]:
    """The ways in which most of the texts can be read."""
    fewest = min(plain.null_count for plain in readings.values())
    ways = [way for way, plain in readings.items() if plain.null_count == fewest]
    if "ymd" in ways and len(ways) > 1:
        # In 31/01/24 the year comes last if that part hardly changes while the first runs through a month's days.
        parts = pc.extract_regex(text, r"^(?P<first>\d\d)[-/.]\d\d?[-/.](?P<last>\d\d)\b").drop_null()
        first, last = (np.asarray(parts.field(name).cast(pa.int64())) for name in ("first", "last"))
        monthly = len(last) == 0 or last.min() == 1 or last.min() >= 28  # the first or last days of months
        if not monthly and first.max() >= 29 and np.ptp(first) >= max(20, 3 * np.ptp(last)):
            ways.remove("ymd")
    return ways


class Conventions:
    """A column keeps its convention through all batches of a file."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self._delimiter, self._options = source.delimiter, options
        # Spreadsheets write semicolons where the decimal mark is a comma, and their own text can be in any locale.
        self._local = source.laid_out_by_hand and source.delimiter in (None, ";")
        self.settled: dict[str, str] = {}
        self._evidence: dict[tuple[bool, int], str | None] = {}

    def uses_comma(self, cells: Cells) -> bool:
        """Whether numbers that are added to this file should have a decimal comma."""
        return self._options.decimal == "," or self._shown_by_others(True, cells, None) == {","}

    def settle(
        self, readings: Readings, text: pa.Array, expected: Expected, cells: Cells, position: int
    ) -> tuple[str, bool]:
        """The way to read a column, and whether later files may need to be told so."""
        if len(readings) == 1:
            return next(iter(readings)), False
        numeric = "." in readings
        doubtful = _doubtful(readings, list(readings))
        stated = self._options.decimal if numeric else self._options.dates
        fitting = _best_fits(readings, text)
        earlier = self.settled.get(expected.name)
        way = stated if stated in readings else earlier if earlier in readings else fitting[0]
        assert way is not None
        usual = self._usual_mark(text.filter(pa.array(doubtful))) if numeric else None
        if stated not in readings and doubtful.any() and readings[way].null_count == (~readable(readings)).sum():
            alone = {each for each in (usual, expected.written.way) if each in readings}
            open_ways = [way] if earlier in readings else fitting
            if _doubtful(readings, open_ways).any():
                # Where the rule file and the dialect disagree, other columns cannot say which holds for this one.
                shown = set() if len(alone) > 1 else self._shown_by_others(numeric, cells, position) & set(open_ways)
                open_ways = list(shown if len(shown) == 1 else alone & set(open_ways) or open_ways)
                if (undecided := _doubtful(readings, open_ways)).any():
                    raise _ambiguous(undecided, [each for each in fitting if each in open_ways])
            elif numeric and not earlier and way != (expected.written.way or usual or ","):
                self._refuse_lone_witness(readings, way, doubtful, cells, position)
            way = open_ways[0]
            if expected.declared and len(alone) == 1 and (changed := _doubtful(readings, [*alone, way])).any():
                raise _ambiguous(changed, [each for each in readings if each in (*alone, way)])
        if (misfits := readable(readings) & np.asarray(readings[way].is_null())).any():
            noun = "number with a" if numeric else "date with the"
            raise UnsettledError(misfits, f"is no {noun} {WAYS[way]}, which the column is read with.")
        if doubtful.any() or len(fitting) == 1:
            self.settled[expected.name] = way
        return way, (bool(doubtful.any()) and way != usual) if way == "." else expected.name in self.settled

    def _usual_mark(self, doubtful: pa.Array) -> str | None:
        """What the dialect says."""
        bare = matches(doubtful, POINT_OR_THOUSANDS)
        if self._delimiter == ",":
            return "." if (bare | matches(doubtful, ",")).all() else None
        return "." if not self._local and bare.all() else None

    def _refuse_lone_witness(self, readings: Readings, way: str, doubtful: Mask, cells: Cells, position: int) -> None:
        """One slip, such as 12,50 among 1,200 and 3,400, must not divide all the others by a thousand."""
        witnesses = readable(readings) & np.asarray(readings["," if way == "." else "."].is_null())
        if _OUTVOTED * witnesses.sum() < doubtful.sum() and self._shown_by_others(True, cells, position) != {way}:
            raise UnsettledError(
                witnesses,
                f"has a {WAYS[way]}, but in most other values that mark could separate thousands. "
                f"Correct the value, or add {_FLAGS[way]}.",
            )

    def _shown_by_others(self, numeric: bool, cells: Cells, position: int | None) -> set[str]:
        rows = pa.array(np.arange(0, len(cells), 1 + len(cells) // _EVIDENCE_ROWS))
        for at, column in enumerate(cells.columns):
            if (numeric, at) not in self._evidence and pa.types.is_string(column.type):
                text = pc.utf8_trim_whitespace(column.take(rows).unique().drop_null())
                text = text.filter(pc.match_substring_regex(text, r"\d"))
                readings = number_readings(text, self._options.units) if numeric else date_readings(text)
                first, *others = _best_fits(readings, text)
                self._evidence[numeric, at] = None if others or readings[first].null_count else first
        return {way for (kind, at), way in self._evidence.items() if way and kind == numeric and at != position}


def _ambiguous(where: Mask, ways: list[str]) -> UnsettledError:
    names = " or ".join(("a " if way in ".," else "the ") + WAYS[way] for way in ways)
    flags = " or ".join(_FLAGS[way] for way in ways)
    return UnsettledError(where, f"can be read with {names}. Say which, with {flags}.")
