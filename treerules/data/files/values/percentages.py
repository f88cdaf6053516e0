"""Refusing a column that counts to 100 where the rules count to 1, or the other way round."""

from collections import Counter

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from treerules.data.convert import CellError
from treerules.data.files.cells import is_text
from treerules.data.files.expected import Expected
from treerules.data.files.values.conventions import UnsettledError
from treerules.data.files.values.numbers import matches
from treerules.data.raw import Numbers
from treerules.model.values import as_number

_QUORUM = 4  # fewer large numbers than one in so many are outliers among fractions
_BY_COLUMN = (
    'To settle it for one column, write 12 or 0.12, or give its `input` line `written "unit %"` or `"percent"`.'
)


def has_percentages(text: pa.Array, values: NDArray[np.float64], expected: Expected, earlier: bool) -> bool:
    """Whether there are any. They are refused where the column or the rules seem to count to 100 rather than to 1.

    `earlier` says that those of an earlier batch were taken.
    """
    percent = matches(text, "%") & ~np.isnan(values)
    if percent.any() and not expected.written.percent:
        advice = "To read 12% as 12, add --unit '%'"
        # A target's magnitude is no limit, but says how large its values were.
        above_one = expected.magnitude > 1 and not expected.is_target
        if above_one or (not earlier and expected.dwarfs(np.abs(values[percent]))):
            larger = "values above 1" if above_one else "far larger values"
            problem = f"is a percentage, but the rules expect {larger}. {advice}."
            raise UnsettledError(percent, _with_advice(problem, expected))
        if not expected.declared and (bare := ~percent & (np.abs(values) > 1)).any():
            raise UnsettledError(bare, f"has no percent sign, but others have. {advice}.")
    return bool(percent.any())


def refuse_unit_among_fractions(text: pa.Array, values: NDArray[np.float64], expected: Expected, stored: bool) -> None:
    """--unit '%' holds also for a column in which the rules count to 1. A workbook may have `stored` 12% as 12."""
    if expected.magnitude and "%" not in expected.written.units:
        percent = matches(text, "%") & (np.abs(values) > 0)
        large = percent & (np.abs(values) > expected.largest_fraction)
        if large.any() and _QUORUM * large.sum() >= percent.sum():
            cause = "the sheet holds 12 for 12%" if stored else "--unit '%' reads 12% as 12. Leave that option out"
            raise UnsettledError(large, _with_advice(f"is far more than the rules expect, because {cause}.", expected))


def _with_advice(problem: str, expected: Expected) -> str:
    return problem if expected.is_target else f"{problem} {_BY_COLUMN}"


def refuse_other_scale(cells: pa.ChunkedArray, raw: Numbers, expected: Expected, tally: Counter[str]) -> None:
    """For a column that the rules know as percentages, whose numbers may have lost their sign.

    `tally` adds up the batches, so that the last few rows of a file are not judged alone.
    """
    sizes = np.abs(raw.values.astype(np.float64))
    markers = [number for marker in expected.declared_markers if (number := as_number(marker)) is not None]
    bare = (sizes > 0) & ~np.isin(raw.values, markers)
    signed = matches(cells, "%") if is_text(cells) else np.zeros_like(bare)
    bare &= ~signed
    bare &= True if raw.blank is None else ~raw.blank
    doubtful = bare & expected.on_other_scale(sizes)
    tally.update(doubtful=int(doubtful.sum()), judged=int((bare if expected.written.percent else sizes > 0).sum()))
    enough: float = tally["judged"]  # under `unit %`, one large number shows that the small ones are no fractions
    if expected.written.percent:
        enough = 1 if signed.any() else enough / _QUORUM
    if doubtful.any() and tally["doubtful"] >= enough:
        row, name = int(doubtful.argmax()), expected.name
        value = float(raw.values[row])
        twelve, word, read, other = (
            (0.12, "percent", 100 * value, value) if expected.written.percent else (12, "unit %", value, 100 * value)
        )
        raise CellError(
            f"In column {name!r}, {value:g} would be {read:g}%, because the rules take 12% as {twelve}. It could also "
            f"mean {other:g}%. Write the column with percent signs or, if {read:g}% is right, take `{word}` out of "
            "the input's `written`.",
            name,
            row,
        )
