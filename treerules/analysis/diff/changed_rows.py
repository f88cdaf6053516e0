"""How the decisions on a table change from one ruleset to another."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.analysis.diff.results import DataDiff, Figure, Shift
from treerules.analysis.evaluate.numeric import given_numbers, sum_errors, summarise_errors
from treerules.analysis.evaluate.ranking import Ranking, has_risks, label_of_interest, ranking_of
from treerules.analysis.evaluate.tally import (
    Groups,
    Tally,
    find_matches,
    label_codes,
    no_label_matches,
    outcome_codes,
    read_true_labels,
    tally_matches,
)
from treerules.analysis.judging import Terms
from treerules.analysis.pieces import read_cases
from treerules.analysis.verdicts import outcome_key, plain_outcome
from treerules.data.adapters import open_table
from treerules.data.columns import Column
from treerules.data.frames import UnknownValues, read_columns, row_count, warn_of_unknown
from treerules.data.labels import refuse_misaligned
from treerules.data.roles import Amounts
from treerules.engine.table import TableEngine
from treerules.engine.table.masks import with_lets
from treerules.engine.table.results import passed_column
from treerules.model.errors import DataError
from treerules.model.expressions import Computed, Given, Passed
from treerules.model.rules import RuleModel
from treerules.model.schema import Outcome, Target
from treerules.model.tolerance import EPSILON, MOST_SLACK
from treerules.model.values import fold

Flags = NDArray[np.bool_]
Cases = NDArray[np.int64]


class Decided(NamedTuple):
    """A ruleset with its typed columns and, per row, the position of the rule that decides."""

    model: RuleModel
    columns: dict[str, Column]
    deciders: NDArray[Any]

    def given(self, output: str | None) -> list[Given]:
        """Per decider: this output, or the outcome."""
        return [rule.outcome if output is None else dict(rule.outputs)[output] for rule in self.model.deciders]

    def numbers(self, given: Sequence[Given]) -> NDArray[np.float64]:
        return given_numbers(self.model, given, with_lets(self.model, self.columns, len(self.deciders)), self.deciders)

    def values(self, output: str | None, rows: NDArray[Any]) -> list[Outcome | None]:
        given = self.given(output)
        if _passes(given):
            texts, codes = passed_column(given, self.columns, self.deciders)
            return [texts[code] for code in codes[rows].tolist()]
        if _computes(given):
            return [None if number != number else number for number in self.numbers(given)[rows].tolist()]
        return [plain_outcome(given[position]) for position in self.deciders[rows].tolist()]


class _Judged(NamedTuple):
    right: Flags
    accuracy: float
    cost: float
    model: RuleModel
    tally: Tally | None  # for two classes


def decide_both(old: RuleModel, new: RuleModel, X: Any, y: Any) -> tuple[Decided, Decided]:
    if not (n_rows := row_count(X)):
        raise DataError("There are no rows to compare the rules on.")
    refuse_misaligned(X, y)
    was, now = UnknownValues(), UnknownValues()
    sides = _decide(old, X, n_rows, was), _decide(new, X, n_rows, now)
    warn_of_unknown({name: was.get(name, Counter()) | now.get(name, Counter()) for name in was | now})
    return sides


def cases_of(X: Any, terms: Terms, *, optional: bool) -> Cases:
    """How many cases each row stands for. Rows that await a decision need not have the recorded count column."""
    if optional and terms.count is not None and fold(terms.count) not in map(fold, open_table(X).names):
        terms = Terms()
    counts = Terms(count=terms.count).read(X).counts
    return np.ones(row_count(X), np.int64) if counts is None else counts


def compare_on_data(before: Decided, after: Decided, X: Any, y: Any, terms: Terms, cases: Cases) -> DataDiff:
    old, new = before.model, after.model
    changed = changed_rows(before, after, cases)
    columns: dict[str, Sequence[Outcome | None]] = {}
    for age, side in (("old", before), ("new", after)):
        columns[f"{age}_outcome"] = side.values(None, changed)
        columns[f"{age}_rule"] = [side.model.deciders[position].name for position in side.deciders[changed].tolist()]
        for name in side.model.output_names:
            columns[f"{age}_{'with_' * (name in ('outcome', 'rule'))}{name}"] = side.values(name, changed)
    judged, accuracy, cost, errors = None, None, None, {}
    numeric = not any(isinstance(rule.outcome, str | bool) for rule in (*old.deciders, *new.deciders))
    if y is not None and (old.computes_outcome or new.computes_outcome):
        errors = _errors(old, new, X, y, terms) if numeric else {}
    elif y is not None:
        weighting = terms.read(X)
        was, now = judged = _judge(before, new, y, terms, weighting), _judge(after, old, y, terms, weighting)
        accuracy, cost = Figure(was.accuracy, now.accuracy), Figure(was.cost, now.cost)
    by_outcome, by_rule = (
        tuple(_shifts((before, after), judged, changed, cases[changed], by_rule)) for by_rule in (False, True)
    )
    has_outputs, weighted = bool(old.output_names or new.output_names), terms.sample_weight is not None
    return DataDiff(
        int(cases.sum()),
        by_outcome,
        by_rule,
        accuracy,
        cost,
        terms.has_costs,
        changed.tolist(),
        columns,
        has_outputs,
        weighted,
        judged and _rankings(*judged),
        errors,
    )


def changed_rows(before: Decided, after: Decided, cases: Cases) -> NDArray[np.intp]:
    """The rows that stand for some case, and get another outcome or other outputs."""
    names = before.model.output_names
    if set(names) != set(after.model.output_names):
        return np.flatnonzero(cases)
    differs = np.logical_or.reduce([_differs(before, after, name) for name in (None, *names)])
    return np.flatnonzero(differs & (cases > 0))


def _differs(before: Decided, after: Decided, output: str | None) -> Flags:
    old, new = before.given(output), after.given(output)
    differs: Flags
    if _passes([*old, *new]):
        rows = np.arange(len(before.deciders))
        differs = np.array(before.values(output, rows), object) != np.array(after.values(output, rows), object)
    elif not _computes([*old, *new]):
        codes: dict[Hashable, int] = {}
        was, now = (np.array([codes.setdefault(outcome_key(own), len(codes)) for own in side]) for side in (old, new))
        differs = was[before.deciders] != now[after.deciders]
    elif any(isinstance(own, str | bool) for own in (*old, *new)):
        differs = np.ones(len(before.deciders), np.bool_)
    else:
        was, now = before.numbers(old), after.numbers(new)
        with np.errstate(all="ignore"):
            close = np.abs(was - now) <= np.minimum(EPSILON * (np.abs(was) + np.abs(now)), MOST_SLACK)
        differs = ~(close | (was == now) | (np.isnan(was) & np.isnan(now)))
    return differs


def _passes(given: Sequence[Given]) -> bool:
    return any(isinstance(own, Passed) for own in given)


def _computes(given: Sequence[Given]) -> bool:
    return any(isinstance(own, Computed) for own in given)


def _decide(model: RuleModel, X: Any, n_rows: int, unknown: UnknownValues) -> Decided:
    columns = read_columns(X, model, unknown)
    return Decided(model, columns, TableEngine(model).match_columns(columns, n_rows))


def _judge(side: Decided, other: RuleModel, y: Any, terms: Terms, weighting: Amounts) -> _Judged:
    """Each ruleset reads the labels as `evaluate` does. One without `means` borrows those of the other."""
    model = side.model
    if not model.means and (means := tuple(pair for pair in other.means.items() if pair[0] in model.outcomes)):
        target = replace(model.schema.target or Target(""), means=means)
        model = replace(model, schema=replace(model.schema, target=target))
    labels, classes = read_true_labels(model, y, len(side.deciders))
    if labels.min() >= len(model.labels) and not set(classes[len(model.labels) :]) & set(other.labels):
        raise no_label_matches(model, classes[len(model.labels) :])
    right = labels == label_codes(model)[side.deciders]
    prices = terms.prices(model, classes, (*other.labels, *other.outcomes))[labels, outcome_codes(model)[side.deciders]]
    amounts = weighting.per_row
    cost = prices.sum() if amounts is None else prices @ amounts
    tally = None
    if np.count_nonzero(np.bincount(labels, amounts)) == 2 and labels.min() < len(model.labels):
        tally = tally_matches(model, find_matches(model, side.columns, len(labels)), labels, classes, weighting)
    return _Judged(right, float(np.average(right, weights=amounts)), float(cost), model, tally)


def _rankings(was: _Judged, now: _Judged) -> tuple[Ranking, Ranking] | None:
    """Both on one footing: by their files' probabilities only if both have them."""
    if was.tally is None or now.tally is None:
        return None
    groups, fitted = Groups(now.model, now.tally), not (has_risks(was.model) and has_risks(now.model))
    totals = np.bincount(groups.label, groups.amounts, len(groups.classes)).tolist()
    label = label_of_interest(now.model, dict(zip(groups.classes, totals, strict=True)))
    old = ranking_of(was.model, was.tally, Groups(was.model, was.tally), label, fitted)
    new = ranking_of(now.model, now.tally, groups, label, fitted)
    return (old, new) if old and new else None


def _errors(old: RuleModel, new: RuleModel, X: Any, y: Any, terms: Terms) -> dict[str, Figure]:
    was, now = (
        summarise_errors(own, sum_errors(own, read_cases(own, X, y, terms, {}), blanks=True), False).to_dict()
        for own in (old, new)
    )
    return {name: Figure(was[name], now[name]) for name in ("r2", "mae", "rmse") if None not in (was[name], now[name])}


def _shifts(
    sides: tuple[Decided, Decided],
    judged: tuple[_Judged, _Judged] | None,
    changed: NDArray[Any],
    cases: Cases,
    by_rule: bool,
) -> Iterator[Shift]:
    """The changed rows in groups, the largest first."""
    keys = []
    for side in sides:
        codes: dict[Hashable, int] = {}
        alike = [codes.setdefault(at if by_rule else own, len(codes)) for at, own in enumerate(side.given(None))]
        keys.append(np.array(alike, np.int64)[side.deciders[changed]])
    _, firsts, groups = np.unique(keys[0] << 32 | keys[1], return_index=True, return_inverse=True)
    sizes = np.bincount(groups, cases)
    mended = spoiled = [None] * len(sizes)
    if judged:
        before, after = (own.right[changed] for own in judged)
        mended, spoiled = (
            np.bincount(groups, own * cases).astype(int).tolist() for own in (after & ~before, before & ~after)
        )
    for group in np.argsort(-sizes, kind="stable").tolist():
        was, now = (side.model.deciders[side.deciders[changed[firsts[group]]]] for side in sides)
        names = (was.name, now.name) if by_rule else (None, None)
        outcomes = plain_outcome(was.outcome), plain_outcome(now.outcome)
        yield Shift(*outcomes, int(sizes[group]), mended[group], spoiled[group], *names)
