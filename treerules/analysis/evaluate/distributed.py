"""The figures of a Dask, Spark or lazy Polars frame, counted where the rows are."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

from treerules.analysis.evaluate.tally import Tally, tally_table
from treerules.analysis.judging import Terms, find_column
from treerules.data.frames import UnknownValues, add_unknown, find_columns, warn_of_unknown
from treerules.data.lazy.labelled import LabelledFrame, Piece
from treerules.data.lazy.partitions import open_lazy
from treerules.model.errors import DataError
from treerules.model.rules import RuleModel

Sums = TypeVar("Sums")
Summing = Callable[[RuleModel, Any, Any, Terms, UnknownValues], Sums]


def tally_lazy(model: RuleModel, X: Any, y: Any, terms: Terms) -> Tally:
    return sum(sum_lazily(tally_table, model, X, y, terms), _no_rows(model))


def tally_frame(model: RuleModel, frame: LabelledFrame, unknown: UnknownValues) -> Tally:
    """Unknown categories are counted in `unknown`."""
    return sum(sum_of_frame(tally_table, model, frame, None, unknown), _no_rows(model))


def sum_lazily(summing: Summing[Sums], model: RuleModel, X: Any, y: Any, terms: Terms) -> list[Sums]:
    """The sums of each piece of the frame."""
    weight, names = terms.sample_weight, open_lazy(X).names
    if isinstance(weight, str):
        weight = names[find_column(names, weight, "weight")]
    if not isinstance(terms.count, str | None):
        raise DataError("With a lazy or distributed table, count is the name of one of its columns.")
    unknown: UnknownValues = {}
    pieces = sum_of_frame(summing, model, LabelledFrame(X, y, weight), terms.count, unknown)
    warn_of_unknown(unknown)
    return pieces


def sum_of_frame(
    summing: Summing[Sums], model: RuleModel, frame: LabelledFrame, count: str | None, unknown: UnknownValues
) -> list[Sums]:
    columns = find_columns(frame.input_names, model)
    if count is not None:
        columns = list(dict.fromkeys((*columns, find_column(frame.input_names, count, "count"))))
    found = []
    for sums, strangers in frame.map_partitions(columns, partial(_sum_partition, summing, model, count)):
        found += sums
        add_unknown(unknown, strangers)
    return found


def _no_rows(model: RuleModel) -> Tally:
    return Tally((0,) * len(model.rules), {})


def _sum_partition(
    summing: Summing[Sums], model: RuleModel, count: str | None, _number: int, pieces: Iterator[Piece]
) -> tuple[list[Sums], UnknownValues]:
    unknown: UnknownValues = {}
    return [summing(model, piece.X, piece.y, Terms(piece.weights, count), unknown) for piece in pieces], unknown
