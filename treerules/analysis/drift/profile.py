"""What some rows are like to a ruleset. Profiles add up, so the pieces of a table can be taken apart."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from treerules.analysis.evaluate.metrics import Moments
from treerules.analysis.pieces import Cases
from treerules.data.columns import Column
from treerules.data.convert import missing_mask
from treerules.engine.table import TableEngine
from treerules.engine.table.masks import condition_mask, with_lets
from treerules.model.expressions import Add, Computed, Score, names_used
from treerules.model.magnitudes import magnitudes
from treerules.model.rules import RuleModel
from treerules.model.schema import Input, InputType
from treerules.model.seen import Seen

Columns = Mapping[str, Column]
RowCounts = NDArray[np.int64] | None


@dataclass
class Profile:
    """All numbers are of cases. `decided` and `added` count positions from 1, as `Seen` does."""

    rows: int = 0
    blank: Counter[str] = field(default_factory=Counter)
    unknown: Counter[str] = field(default_factory=Counter)
    decided: Counter[int] = field(default_factory=Counter)
    added: Counter[int] = field(default_factory=Counter)
    moments: dict[str, Moments] = field(default_factory=dict)

    def __add__(self, other: "Profile") -> "Profile":
        names = {**self.moments, **other.moments}
        return Profile(
            self.rows + other.rows,
            self.blank + other.blank,
            self.unknown + other.unknown,
            self.decided + other.decided,
            self.added + other.added,
            {name: self.moments.get(name, Moments()).joined(other.moments.get(name, Moments())) for name in names},
        )


def profile_cases(engine: TableEngine, cases: Cases) -> Profile:
    return _take_profile(engine, cases.columns, cases.n_rows, cases.weighting.counts)


def _take_profile(engine: TableEngine, columns: Columns, n_rows: int, cases: RowCounts) -> Profile:
    """`columns` are the used inputs, and each row stands for its `cases`."""
    model = engine.model
    profile = count_gaps(model.used_inputs, columns, n_rows, cases)
    if not n_rows:
        return profile
    decided = engine.decide_columns(columns, n_rows)
    totals = np.bincount(decided.deciders, cases).astype(np.int64).tolist()
    profile.decided.update(dict(enumerate(totals, start=1)))
    numbers = {name: columns[name].values for name in calculated_inputs(model)} | decided.scores
    if model.computes_outcome:
        numbers[model.seen_outcome] = decided.computed[None]
    profile.moments = _scales(model, columns, cases) | {name: Moments.of(own, cases) for name, own in numbers.items()}
    if adds := conditional_adds(model):
        values = with_lets(model, dict(columns), n_rows)
        for number, (_, add) in adds.items():
            assert add.condition is not None
            profile.added[number] = _total(condition_mask(add.condition, values), cases)
    return profile


def with_rows_seen(model: RuleModel, columns: Columns, n_rows: int, cases: RowCounts = None) -> RuleModel:
    """The ruleset with a record of these rows, which must be those of its counts."""
    if model.used_scores or model.default.counts is None:
        return with_profile(model, _take_profile(TableEngine(model), columns, n_rows, cases))
    gaps = count_gaps(model.used_inputs, columns, n_rows, cases)
    return with_profile(model, replace(gaps, moments=_scales(model, columns, cases)))


def with_profile(model: RuleModel, profile: Profile) -> RuleModel:
    names = [item.name for item in model.used_inputs]
    uncounted = range(1, len(model.deciders) + 1) if model.rules and model.default.counts is None else ()
    small = {name for name in _with_small_limits(model) if abs(profile.moments.get(name, Moments()).mean) <= 1}
    small -= set(calculated_inputs(model))
    figures = {name: _rounded(own) for name, own in profile.moments.items() if own.rows and name not in small}
    seen = Seen(
        profile.rows,
        blank=tuple((name, profile.blank[name]) for name in names if profile.blank[name]),
        unknown=tuple((name, profile.unknown[name]) for name in names if profile.unknown[name]),
        decided=tuple((number, profile.decided[number]) for number in uncounted),
        added=tuple((number, profile.added[number]) for number in conditional_adds(model)),
        mean=tuple((name, mean) for name, (mean, _) in figures.items()),
        spread=tuple((name, spread) for name, (_, spread) in figures.items()),
    )
    if old := model.seen:
        seen = replace(seen, comments=old.comments._replace(inside=()))
    return model.with_seen(seen)


def conditional_adds(model: RuleModel) -> dict[int, tuple[Score, Add]]:
    """By their numbers among all `add` lines of the used scores."""
    lines = ((score, add) for score in model.used_scores for add in score.adds)
    return {number: line for number, line in enumerate(lines, start=1) if line[1].condition}


def calculated_inputs(model: RuleModel) -> list[str]:
    """The number inputs that go into a computed outcome, or the amount of an `add`."""
    amounts = [Computed(add.amount) for score in model.used_scores for add in score.adds]
    outcomes = [rule.outcome for rule in model.deciders if isinstance(rule.outcome, Computed)]
    behind = {own for given in (*amounts, *outcomes) for name in names_used(given) for own in model.inputs_behind[name]}
    return [item.name for item in model.used_inputs if item.name in behind and item.type is InputType.NUMBER]


def _with_small_limits(model: RuleModel) -> list[str]:
    """Number inputs that would pass for fractions. Where they are larger, the record shows that 12% would be 12."""
    sizes = magnitudes(model.used_tests)
    bare = (
        item for item in model.used_inputs if not any(p.startswith(("percent", "unit")) for p in item.written_parts)
    )
    return [item.name for item in bare if item.type is InputType.NUMBER and 0 < sizes.get(item.name, 0) <= 1]


def _scales(model: RuleModel, columns: Columns, cases: RowCounts) -> dict[str, Moments]:
    return {name: Moments.of(columns[name].values, cases) for name in _with_small_limits(model)}


def lists_its_values(item: Input) -> bool:
    return item.type in (InputType.CATEGORY, InputType.ORDERED) and not item.open


def count_gaps(inputs: Iterable[Input], columns: Columns, n_rows: int, cases: RowCounts) -> Profile:
    """A profile of the blanks and unknown values alone."""
    profile = Profile(n_rows if cases is None else int(cases.sum()))
    for item in inputs:
        column = columns[item.name]
        profile.blank[item.name] = _total(missing_mask(column), cases)
        if lists_its_values(item):
            profile.unknown[item.name] = _total(column.values == len(column.input.categories), cases)
    return profile


def _total(mask: NDArray[np.bool_], cases: RowCounts) -> int:
    return int(np.count_nonzero(mask) if cases is None else cases[mask].sum())


def _rounded(moments: Moments) -> tuple[float, float]:
    """The spread to three digits, and the mean to the same place."""
    mean = float(f"{moments.mean:.12g}")
    if moments.spread <= 1e-11 * abs(mean):
        return mean + 0.0, 0.0
    place = 2 - math.floor(math.log10(moments.spread))
    return round(mean, place) + 0.0, round(moments.spread, place)
