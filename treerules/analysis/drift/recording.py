"""Records what a caller's table is like, when the rules are measured on it."""

from functools import partial
from typing import Any

from treerules.analysis.drift.profile import Profile, take_profile, with_profile
from treerules.analysis.evaluate.distributed import sum_lazily, sum_of_frame
from treerules.analysis.judging import Terms
from treerules.data.adapters import is_lazy
from treerules.data.columns import take_rows
from treerules.data.frames import UnknownValues, read_columns, row_count
from treerules.data.lazy.labelled import LabelledFrame
from treerules.engine.table import TableEngine
from treerules.model.errors import DataError
from treerules.model.rules import RuleModel


def with_table_seen(model: RuleModel, X: Any, y: Any, terms: Terms) -> RuleModel:
    """The ruleset with a record of these rows, which must be those of its counts. Only a lazy frame needs `y`."""
    summing = partial(_profile_table, TableEngine(model))
    pieces = sum_lazily(summing, model, X, y, terms) if is_lazy(X) else [summing(model, X, y, terms)]
    if not (profile := sum(pieces, Profile())).rows:
        raise DataError("There are no rows to measure the rules on.")
    return with_profile(model, profile)


def with_frame_seen(model: RuleModel, frame: LabelledFrame) -> RuleModel:
    pieces = sum_of_frame(partial(_profile_table, TableEngine(model)), model, frame, None, {})
    return with_profile(model, sum(pieces, Profile()))


def _profile_table(
    engine: TableEngine, model: RuleModel, X: Any, _y: Any, terms: Terms, _unknown: UnknownValues | None = None
) -> Profile:
    # Counting the labels has warned of unknown values already.
    columns, weighting, n_rows = read_columns(X, model, {}), terms.read(X, whole=False), row_count(X)
    if (kept := weighting.evidence()) is not None:
        columns, n_rows, weighting = take_rows(columns, kept), len(kept), weighting.take(kept)
    return take_profile(engine, model, columns, n_rows, weighting.counts)
