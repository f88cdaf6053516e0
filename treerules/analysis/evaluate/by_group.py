"""The figures of a ruleset for each value of a column, or each month of a date."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.analysis.evaluate.breakdown import Breakdown, Figure, GroupFigures, Kind, Measure
from treerules.analysis.evaluate.metrics import Z_95, wilson_interval
from treerules.analysis.evaluate.numeric import true_numbers
from treerules.analysis.evaluate.tally import case_labels, known_classes, no_label_matches, outcome_codes
from treerules.analysis.judging import Terms, find_column
from treerules.analysis.pieces import Cases, column_names, file_pieces, sum_pieces
from treerules.data.adapters import is_lazy, open_column
from treerules.data.frames import UnknownValues, warn_of_unknown
from treerules.data.labels import refuse_misaligned
from treerules.data.raw import Coded, Moments, RawColumn
from treerules.engine.table import TableEngine
from treerules.model.errors import DataError
from treerules.model.rules import RuleModel
from treerules.model.schema import Outcome
from treerules.model.values import as_datetime, fold, plain

if TYPE_CHECKING:
    from treerules.data.files.reader import TableReader

MAX_GROUPS = 1_000
# A group, the position of an outcome, and a label. Each is None where there is none.
_Cell = tuple[Any, int | None, Outcome | None]
# What is summed over the rows of a cell. The last five are only for computed outcomes, with e for outcome minus truth.
_CASES, _WEIGHT, _WEIGHT_SQUARED, _GIVEN, _GIVEN_SQUARED, _ERROR, _ABSOLUTE, _ERROR_SQUARED = range(8)


class _Sums(dict[_Cell, NDArray[np.float64]]):
    def __add__(self, other: "_Sums") -> "_Sums":
        sums = _Sums(self | {cell: self.get(cell, 0) + own for cell, own in other.items()})
        _refuse_too_many(len({_identity(group) for group, _, _ in sums}))
        return sums


class _Month(NamedTuple):
    year: int
    month: int


def evaluate_by(
    model: RuleModel,
    X: Any,
    y: Any,
    by: Any,
    *,
    sample_weight: Any = None,
    count: Any = None,
    name: str | None = None,
    quiet: bool = False,
) -> Breakdown:
    """`by` names a column of `X`, or has a value for each row. Without labels `y`, there are only the rates.

    `name` is what to call the column. It is `quiet` about unknown values if the caller has warned of them already.
    """
    terms, names = Terms.of(model, sample_weight, count), column_names(X)
    refuse_misaligned(X, y, by=by)
    if is_lazy(X) and not (isinstance(by, str) and isinstance(y, str | None)):
        raise DataError("With a lazy or distributed table, by and y are the names of its columns.")
    if isinstance(by, str):
        by = name = names[find_column(names, by, "group", advice="")]
    if isinstance(y, str):
        y = names[find_column(names, y, "label", advice="")]
    others = [given for given in (by, y) if isinstance(given, str)]
    summing = partial(_sum, TableEngine(model), by, y)
    sums = sum_pieces(summing, _Sums(), model, X, None, terms, {} if quiet else None, others)
    title = name or getattr(by, "name", None)
    return _summarise(model, sums, str(title or "group"), y is not None, terms.sample_weight is not None)


def rates_of_file(
    model: RuleModel, file: "TableReader", by: str, *, sample_weight: Any = None, count: Any = None
) -> Breakdown:
    """The figures that need no labels. The file need not fit in memory."""
    terms, at = Terms.of(model, sample_weight, count), file.layout.columns.require(by, "which --by names")
    name, expected = file.layout.columns.names[at], file.layout.expected
    unknown: UnknownValues = {}
    kinds: set[type] = set()

    def sum_batches() -> _Sums:
        unknown.clear()
        engine, sums = TableEngine(model), _Sums()
        for piece in file_pieces(file, terms, unknown, [at]):
            raw = piece.table.column(piece.table.names.index(name))
            if not isinstance(raw, Coded) or any(plain(value) is not None for value in raw.values):
                kinds.add(type(raw))
            sums += _sum(engine, raw, None, piece)
        return sums

    sums = sum_batches()
    if len(kinds) > 1:  # numbers or dates in one batch and words in another: the column as a whole is text
        expected[at] = replace(expected[at], form="text")
        sums = sum_batches()
    warn_of_unknown(unknown)
    return _summarise(model, sums, by, False, terms.sample_weight is not None)


def _sum(engine: TableEngine, by: Any, y: Any, piece: Cases) -> _Sums:
    model, (columns, weighting, n_rows, kept, table, _) = engine.model, piece
    by, y = (table.column(table.names.index(given)) if isinstance(given, str) else given for given in (by, y))
    if len(raw := open_column(by, "by")) != table.n_rows:
        raise DataError(f"The table has {table.n_rows:,} rows, but by has {len(raw):,} values.")
    if not n_rows:
        return _Sums()
    group_codes, groups = _read_groups(raw)
    decided = engine.decide_columns(columns, n_rows, (None,) if model.computes_outcome else ())
    cases = np.ones(n_rows) if weighting.counts is None else weighting.counts.astype(np.float64)
    weights = np.ones(n_rows) if weighting.weights is None else weighting.weights
    amounts = cases * weights
    summed = [cases, amounts, amounts * weights]
    labels: NDArray[Any] = np.zeros(n_rows, np.intp)
    classes: Sequence[Outcome | None] = [None]
    outcomes: Sequence[int | None] = range(len(model.outcomes))
    if model.computes_outcome:
        given = decided.computed[None]
        errors = np.zeros(n_rows) if y is None else given - true_numbers(y, table.n_rows)[kept]
        missing = ~np.isfinite(given)
        given, errors = np.where(missing, 0, given), np.where(missing, 0, errors)
        summed += [amounts * own for own in (given, given**2, errors, np.abs(errors), errors**2)]
        given_codes, outcomes = missing.astype(np.int32), [0, None]
    else:
        given_codes = outcome_codes(model)[decided.deciders]
        if y is not None:
            labels, classes = case_labels(model, piece._replace(y=y))
    shape = (len(groups), len(outcomes), len(classes))
    cell_codes = np.ravel_multi_index((group_codes[kept], given_codes, labels), shape)
    keys, cell_of_row = np.unique(cell_codes, return_inverse=True)
    totals = np.array([np.bincount(cell_of_row, own) for own in summed]).T
    cells = zip(*(part.tolist() for part in np.unravel_index(keys, shape)), totals, strict=True)
    return _Sums({(groups[group], outcomes[at], classes[label]): own for group, at, label, own in cells})


def _read_groups(raw: RawColumn) -> tuple[NDArray[np.intp], list[Any]]:
    """Each row's position in a list of distinct groups, among which None is that of the blanks."""
    if isinstance(raw, Moments):  # the month that the row's own clock showed
        months, codes = np.unique(
            (raw.values if raw.local is None else raw.local).astype("datetime64[M]"), return_inverse=True
        )
        coded = Coded(codes, months.tolist())
    else:
        coded = raw.coded()
    positions: dict[Any, int] = {None: 0}
    table = np.zeros(len(coded.values) + 1, np.intp)
    for at in np.flatnonzero(coded.counts()).tolist():
        table[at] = positions.setdefault(_group(plain(coded.values[at])), len(positions))
        if len(positions) > 10 * MAX_GROUPS:  # spares reading a million IDs; spellings are merged later
            _refuse_too_many(len(positions))
    return table[coded.codes], list(positions)


def _group(value: Any) -> Any:
    if isinstance(value, str):
        value = value.strip()
        value = (value[4:5] == "-" and len(value) >= 10 and as_datetime(value)) or value
    if isinstance(value, date):
        return _Month(value.year, value.month)
    if isinstance(value, float) and math.isfinite(value):
        return int(value) if value.is_integer() else value
    return value if isinstance(value, str | int | None) else str(value)


def _identity(group: Any) -> Any:
    return fold(group) if isinstance(group, str) else group


def _refuse_too_many(n_groups: int) -> None:
    if n_groups > MAX_GROUPS:
        raise DataError(
            f"The column to group by has more than {MAX_GROUPS:,} distinct values. "
            "If it is a quantity, cut it into bands first; if it is an ID, choose another column."
        )


def _summarise(model: RuleModel, sums: _Sums, column: str, labelled: bool, weighted: bool) -> Breakdown:
    if not sums:
        raise DataError("There are no rows to measure the rules on.")
    by_group: dict[Any, _Sums] = {}
    for cell, own in sums.items():
        by_group.setdefault(_identity(cell[0]), _Sums())[cell] = own
    _refuse_too_many(len(by_group))
    order = sorted(by_group, key=lambda key: (key is None, isinstance(key, str), isinstance(key, _Month), key or 0))
    parts = [by_group[key] for key in order]
    if model.computes_outcome:
        measures = list(_number_measures(parts, labelled))
    else:
        measures = list(_class_measures(model, sums, parts, labelled))
    groups = (
        GroupFigures(_name(part), int(sum(own[_CASES] for own in part.values())), tuple(figures))
        for part, *figures in zip(parts, *(_with_ratios(*own) for own in measures), strict=True)
    )
    monthly = all(isinstance(key, _Month | None) for key in order) and order != [None]
    return Breakdown(column, monthly, labelled, weighted, tuple(measure for measure, _ in measures), tuple(groups))


def _name(part: _Sums) -> Outcome | None:
    """The commonest spelling."""
    rows: dict[Any, float] = {}
    for (group, _, _), own in part.items():
        rows[group] = rows.get(group, 0) + own[_CASES]
    name = min(rows, key=lambda group: (-rows[group], str(group)))
    return f"{name.year:04}-{name.month:02}" if isinstance(name, _Month) else name


def _class_measures(
    model: RuleModel, sums: _Sums, parts: list[_Sums], labelled: bool
) -> Iterator[tuple[Measure, list[Figure]]]:
    labels = list(dict.fromkeys(label for _, _, label in sums if label is not None))
    if labelled and set(labels).isdisjoint(model.labels):
        raise no_label_matches(model, labels)
    # An action such as "refer", which no label can confirm, is neither right nor wrong.
    classes, meant = {*labels, *known_classes(model)}, [model.label_of(outcome) for outcome in model.outcomes]
    totals: dict[Any, NDArray[np.float64]] = {}
    for position, part in enumerate(parts):
        for (_, at, label), own in part.items():
            assert at is not None
            keys: list[Any] = ["all", ("outcome", at), ("label", label)]
            if labelled and meant[at] in classes and meant[at] != label:
                keys += ["errors", ("mistake", label, meant[at])]
            for key in keys:
                totals.setdefault(key, np.zeros((len(parts), 3)))[position] += own

    def rates(key: Any, of: Any = "all") -> list[Figure]:
        return _rates(totals.get(key, np.zeros((len(parts), 3))), totals[of])

    given = set(outcome_codes(model).tolist())
    yield from (
        (Measure("outcome", own), rates(("outcome", at))) for at, own in enumerate(model.outcomes) if at in given
    )
    if labelled:
        yield Measure("errors"), rates("errors")
        mistakes = [key for key in totals if key[0] == "mistake"]
        for key in sorted(mistakes, key=lambda key: (-totals[key][:, _CASES].sum(), str(key))):
            yield Measure("mistake", key[2], key[1]), rates(key, ("label", key[1]))


def _rates(part: NDArray[np.float64], whole: NDArray[np.float64]) -> list[Figure]:
    with np.errstate(invalid="ignore", divide="ignore"):
        shares = np.minimum(part[:, _WEIGHT] / whole[:, _WEIGHT], 1)
        lows, highs = wilson_interval(shares, _effective_rows(whole))
    figures = zip(part[:, _CASES], whole[:, _CASES], shares.tolist(), lows.tolist(), highs.tolist(), strict=True)
    return [
        Figure(int(rows), int(of), share, (low, high)) if of else Figure(0, 0, None, None)
        for rows, of, share, low, high in figures
    ]


def _effective_rows(sums: NDArray[np.float64]) -> NDArray[np.float64]:
    """Kish's: uneven weights leave less evidence than there are rows."""
    return sums[..., _WEIGHT] ** 2 / sums[..., _WEIGHT_SQUARED]


def _number_measures(parts: list[_Sums], labelled: bool) -> Iterator[tuple[Measure, list[Figure]]]:
    known, missing = (
        np.array([sum((own for cell, own in part.items() if cell[1] == at), np.zeros(8)) for part in parts])
        for at in (0, None)
    )
    means: list[tuple[Kind, int, int]] = [("mean", _GIVEN, _GIVEN_SQUARED)]
    means += [("mae", _ABSOLUTE, _ERROR_SQUARED), ("bias", _ERROR, _ERROR_SQUARED)] if labelled else []
    yield from ((Measure(kind), [_mean(own, first, second) for own in known]) for kind, first, second in means)
    if missing.any():
        yield Measure("missing"), _rates(missing, known + missing)


def _mean(sums: NDArray[np.float64], first: int, second: int) -> Figure:
    from scipy.special import ndtr, stdtrit

    if not (rows := int(sums[_CASES])):
        return Figure(0, 0, None, None)
    mean, freedom = float(sums[first] / sums[_WEIGHT]), float(_effective_rows(sums)) - 1
    if freedom < 0.5:
        return Figure(rows, rows, mean, None)
    radius = float(stdtrit(freedom, ndtr(Z_95))) * math.sqrt(max(0, sums[second] / sums[_WEIGHT] - mean**2) / freedom)
    return Figure(rows, rows, mean, (mean - radius, mean + radius))


def _with_ratios(measure: Measure, figures: list[Figure]) -> list[Figure]:
    values = [figure.value for figure in figures if figure.value is not None]
    if measure.kind == "bias" or min(values, default=0) < 0 or not (highest := max(values, default=0)):
        return figures
    return [figure if figure.value is None else replace(figure, ratio=figure.value / highest) for figure in figures]
