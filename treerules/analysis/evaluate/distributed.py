"""The tally of a Dask, Spark or lazy Polars frame, counted where the rows are."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

from treerules.analysis.evaluate.tally import Tally, tally_table
from treerules.data.frames import UnknownValues, find_columns, warn_of_unknown
from treerules.data.lazy.labelled import LabelledFrame, Piece
from treerules.model.rules import RuleModel


def tally_lazy(model: RuleModel, X: Any, y: Any, sample_weight: Any) -> Tally:
    unknown: UnknownValues = {}
    tally = tally_frame(model, LabelledFrame(X, y, sample_weight), unknown)
    warn_of_unknown(unknown)
    return tally


def tally_frame(model: RuleModel, frame: LabelledFrame, unknown: UnknownValues) -> Tally:
    """Unknown categories are counted in `unknown`."""
    total = _no_rows(model)
    for tally, strangers in frame.map_partitions(find_columns(frame.input_names, model), partial(_tally_part, model)):
        total += tally
        for name, counts in strangers.items():
            unknown.setdefault(name, Counter()).update(counts)
    return total


def _no_rows(model: RuleModel) -> Tally:
    return Tally((0,) * len(model.rules), {})


def _tally_part(model: RuleModel, _number: int, pieces: Iterator[Piece]) -> tuple[Tally, UnknownValues]:
    unknown: UnknownValues = {}
    tallies = (tally_table(model, piece.X, piece.y, piece.weights, unknown) for piece in pieces)
    return sum(tallies, _no_rows(model)), unknown
