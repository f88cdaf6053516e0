"""Reads new rows, and compares them with what the rule file records."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from treerules.analysis.drift.causes import Sample, with_causes
from treerules.analysis.drift.profile import Profile, profile_cases
from treerules.analysis.drift.results import Comparison, Drift
from treerules.analysis.drift.shifts import compare, has_record, recorded_rows
from treerules.analysis.judging import Terms
from treerules.analysis.pieces import Cases, column_names, file_pieces, sum_pieces
from treerules.data.columns import take_rows
from treerules.data.frames import UnknownValues
from treerules.engine.table import TableEngine
from treerules.language.literals import format_name
from treerules.model.errors import DataError
from treerules.model.phrases import listing
from treerules.model.rules import RuleModel
from treerules.model.values import fold

if TYPE_CHECKING:
    from treerules.data.files.reader import TableReader

_SAMPLE_ROWS, _SAMPLED_PIECES = 2_000, 4
_FEW_ROWS = 100


@dataclass(frozen=True)
class _Sums:
    """The samples with the lowest draws are kept, so that they come from anywhere in the table."""

    profile: Profile = field(default_factory=Profile)
    samples: Sequence[tuple[float, Sample]] = ()

    def __add__(self, other: "_Sums") -> "_Sums":
        samples = sorted([*self.samples, *other.samples], key=lambda drawn: drawn[0])
        return _Sums(self.profile + other.profile, samples[:_SAMPLED_PIECES])


def drift(model: RuleModel, X: Any, *, sample_weight: Any = None, count: Any = None) -> Drift:
    """How the table `X`, in memory or lazy, differs from the rows that the rules were measured on."""
    recorded_rows(model)
    terms = _terms(model, column_names(X), sample_weight, count)
    unknown: UnknownValues = {}
    sums = sum_pieces(partial(_sum, TableEngine(model)), _Sums(), model, X, None, terms, unknown)
    return _judge(model, sums, terms, unknown)


def drift_of_file(model: RuleModel, file: "TableReader", *, sample_weight: Any = None, count: Any = None) -> Drift:
    recorded_rows(model)
    terms = _terms(model, file.layout.columns.names, sample_weight, count)
    unknown: UnknownValues = {}
    sums = sum(map(partial(_sum, TableEngine(model)), file_pieces(file, terms, unknown)), _Sums())
    return _judge(model, sums, terms, unknown)


def _terms(model: RuleModel, names: Sequence[str], sample_weight: Any, count: Any) -> Terms:
    """Live rows often lack the columns that a sample for learning had."""
    present = set(map(fold, names))

    def unless_absent(recorded: str | None, given: Any) -> Any:
        return 1 if given is None and recorded is not None and fold(recorded) not in present else given

    purpose = model.purpose
    given = unless_absent(purpose.weight_column, sample_weight), unless_absent(purpose.count_column, count)
    return Terms.of(model, *given, costs={})


def _sum(engine: TableEngine, cases: Cases) -> _Sums:
    n_rows, counts, profile = cases.n_rows, cases.weighting.counts, profile_cases(engine, cases)
    if not n_rows:
        return _Sums()
    generator = np.random.default_rng([0, zlib.crc32(repr(profile.decided).encode())])
    rows = np.sort(generator.choice(n_rows, min(n_rows, _SAMPLE_ROWS), replace=False))
    each = np.ones(len(rows)) if counts is None else counts[rows].astype(np.float64)
    sample = Sample(take_rows(cases.columns, rows), each * n_rows / len(rows))
    return _Sums(profile, [(generator.exponential(1 / profile.rows), sample)])


def _judge(model: RuleModel, sums: _Sums, terms: Terms, unknown: UnknownValues) -> Drift:
    if not sums.profile.rows:
        raise DataError("There are no rows to compare with the counts.")
    found = compare(model, sums.profile, by_weight=model.purpose.weighted and terms.sample_weight is None)
    if any(own.shifted for own in found):
        found = with_causes(model, found, [sample for _, sample in sums.samples])
    for position, own in enumerate(found):
        if own.kind == "unknown" and (values := unknown.get(str(own.name))):
            found[position] = replace(own, values=tuple(value for value, _ in values.most_common(3)))
    before = sum(recorded_rows(model))
    return Drift(sums.profile.rows, before, tuple(found), tuple(_notes(model, found, terms, sums.profile.rows, before)))


def _notes(model: RuleModel, found: list[Comparison], terms: Terms, rows: int, before: int) -> Iterator[str]:
    if min(rows, before) < _FEW_ROWS:
        yield "With so few rows, only a very large shift is beyond chance."
    if model.purpose.count_column is not None and terms.count is None:
        yield f"Each row is taken as one case, though the rules were counted by {model.purpose.count_column!r}."
    unjudged = [str(own.name) for own in found if own.before is None and own.now and not own.shifted]
    if not has_record(model) and (unjudged or model.used_scores):
        inputs = listing(list(dict.fromkeys(unjudged)), show=format_name)
        what = f"the blanks or unknown values of {inputs}" if unjudged else "scores"
        yield f"The rule file has no `seen` line, so {what} are judged only by their effect on the rules' shares."
        yield "To have them watched, measure the rules again: `treerules eval RULES DATA --update`, or `measure`."
