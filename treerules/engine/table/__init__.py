"""Decisions on whole tables."""

import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from treerules.data.adapters import is_lazy, map_in_threads, open_table
from treerules.data.columns import MISSING_CODE, Column, take_rows
from treerules.data.convert import coded_texts, python_values, typed_column
from treerules.data.frames import callers_level, find_columns, read_inputs
from treerules.data.raw import from_objects
from treerules.engine.index import index_blocks
from treerules.engine.layout import SIDES, Layout, edge_name, subject
from treerules.engine.record import RecordEngine
from treerules.engine.scorecard import score_terms
from treerules.engine.table.array_index import ArrayIndex, column_name, truth_name
from treerules.engine.table.calculations import Calculation, Terms
from treerules.engine.table.conditions import Columns, condition_mask, derived_truth, ready_to_compare
from treerules.engine.table.probabilities import require_probabilities, row_probabilities
from treerules.engine.table.results import (
    Decided,
    Listed,
    Result,
    distinct_names,
    passed_column,
    reasons_column,
    result_columns,
)
from treerules.model.errors import ZeroDivisorWarning
from treerules.model.expressions import Computed, Given, Passed, Reference, names_used
from treerules.model.phrases import plural
from treerules.model.rules import RuleModel
from treerules.model.schema import Input, InputType
from treerules.model.tolerance import scale_name

if TYPE_CHECKING:
    from treerules.engine.table.compiled_index import CompiledIndex

# Loading the compiled loops takes as long as numpy needs to look up this many values. So an engine switches to them
# only after it has done that many look-ups, and never for a small table.
LOOKUPS_BEFORE_COMPILING = 15_000_000
FEWEST_COMPILED_ROWS = 5_000
# Of rules that calculate. With more, the arrays in between leave the cache; with fewer, threads wait for the GIL.
ROWS_AT_ONCE = 131_072


class TableEngine:
    """Takes pandas, Polars and PyArrow tables, arrays, dicts of columns and lists of records."""

    def __init__(self, model: RuleModel, n_jobs: int | None = None) -> None:
        self.model = model
        self._n_jobs = n_jobs
        self._lookups = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return TableEngine, (self.model, self._n_jobs)

    def first_matches(self, X: Any) -> NDArray[np.int32]:
        """Per row, the position in `model.deciders` of the rule that decides it."""
        return self._decide_table(X, ())[1].deciders

    def predict(self, X: Any) -> Any:
        """The outcomes, as a numpy array (of objects, if they are text) or, for a lazy frame, in its own engine."""
        computed = self.model.computes_outcome
        if is_lazy(X):
            return self._lazily(X, TableEngine.predict, "outcome", np.zeros(1) if computed else self.outcomes)
        decided = self._decide_table(X, (None,))[1]
        return decided.computed[None] if computed else self._spread(self.outcomes, decided.deciders)

    def apply(self, X: Any) -> Any:
        """The names of the deciding rules, in the same form."""
        if is_lazy(X):
            return self._lazily(X, TableEngine.apply, "rule", self.names)
        return self._spread(self.names, self.first_matches(X))

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """One column for each of `model.labels`."""
        require_probabilities(self.model)
        decided = self._decide_table(X, None if self.model.fresh_calibration else ())[1]
        return row_probabilities(self.model, decided.deciders, decided.scores)

    def probabilities_of(self, columns: Columns, n_rows: int) -> NDArray[np.float64]:
        """The same for columns that are already typed."""
        decided = self.decide_columns(columns, n_rows, None if self.model.fresh_calibration else ())
        return row_probabilities(self.model, decided.deciders, decided.scores)

    def decisions(self, X: Any, reasons: bool = False) -> Any:
        """A frame of each row's outcome, rule, confidence, outputs, scores and perhaps reasons."""
        from treerules.engine.table.result_frame import in_library_of

        if not is_lazy(X):
            return in_library_of(X, self._results(X, reasons))
        from treerules.data.lazy.partitions import open_lazy

        frame, work = open_lazy(X), partial(_plain_decisions, TableEngine(self.model, n_jobs=1), reasons)
        return frame.map_to_columns(find_columns(frame.names, self.model), work, work([]).schema)

    def match_columns(self, columns: Columns, n_rows: int) -> NDArray[np.int32]:
        """`first_matches` of columns that are already typed."""
        return self.decide_columns(columns, n_rows, ()).deciders

    def decide_columns(self, columns: Columns, n_rows: int, wanted: Sequence[None] | None = None) -> Decided:
        """All results, or only those `wanted`: none, or `(None,)` for the outcome."""
        columns = self._as_read(columns)
        self._lookups += n_rows * self._lookups_per_row
        indexes = self._compiled if self._compiles(n_rows) else self._indexes
        if not self._calculates:
            return Decided(self._search(indexes, columns, n_rows), {}, {}, Counter())
        columns |= ready_to_compare(self.model.name_comparisons, columns)
        decided = Decided(
            np.empty(n_rows, np.int32),
            {name: np.empty(n_rows) for name in self._formulas if wanted is None or name in wanted},
            {score.name: np.empty(n_rows) for score in self.model.used_scores if wanted is None},
            Counter(),
        )
        pieces = [slice(first, min(first + ROWS_AT_ONCE, n_rows)) for first in range(0, n_rows, ROWS_AT_ONCE)]
        work = partial(self._decide_piece, indexes, columns, decided)
        for zero_divisors in map_in_threads(work, pieces, 1 if n_rows < 1.5 * ROWS_AT_ONCE else self._n_jobs):
            decided.zero_divisors.update(zero_divisors)
        passed = self._passed.items() if wanted is None else ()
        return decided._replace(passed={name: passed_column(own, columns, decided.deciders) for name, own in passed})

    def reasons(self, columns: Columns, deciders: NDArray[np.int32]) -> Listed:
        return reasons_column(self._record_engine, self._as_read(columns), deciders)

    @cached_property
    def outcomes(self) -> NDArray[Any]:
        """The outcome of each of `model.deciders`."""
        return _as_array([rule.outcome for rule in self.model.deciders])

    @cached_property
    def names(self) -> NDArray[Any]:
        """The name of each of `model.deciders`."""
        return _as_array([rule.name for rule in self.model.deciders])

    @cached_property
    def _layout(self) -> Layout:
        return Layout(self.model)

    @cached_property
    def _record_engine(self) -> RecordEngine:
        return RecordEngine(self.model)

    @cached_property
    def _calculates(self) -> bool:
        return bool(self.model.used_lets or self.model.computed or self._layout.derived)

    @cached_property
    def _terms(self) -> Terms:
        return {score.name: score_terms(self._layout, score) for score in self.model.used_scores}

    @cached_property
    def _formulas(self) -> dict[str | None, tuple[list[Given], NDArray[np.intp]]]:
        """For each result that some decider calculates, what is given for it, and each decider's position in that."""
        formulas = {}
        for name in dict.fromkeys(name for results in self._layout.computed for name, _ in results):
            if name in self._passed:
                continue
            given = [rule.outcome if name is None else dict(rule.outputs)[name] for rule in self.model.deciders]
            numbers = {own: number for number, own in enumerate(dict.fromkeys(given))}
            formulas[name] = list(numbers), np.array([numbers[own] for own in given])
        return formulas

    @cached_property
    def _passed(self) -> dict[str, list[Given]]:
        """For each output for which some decider passes on an input, what each decider gives."""
        names = (name for rule in self.model.deciders for name, own in rule.outputs if isinstance(own, Passed))
        return {name: [dict(rule.outputs)[name] for rule in self.model.deciders] for name in dict.fromkeys(names)}

    @cached_property
    def _relying(self) -> dict[str, NDArray[np.bool_]]:
        return {repr(let.name): np.array(self._layout.relying_on(let.name)) for let in self.model.used_lets}

    @cached_property
    def _indexes(self) -> list[ArrayIndex]:
        return [ArrayIndex(block, len(self.model.rules)) for block in index_blocks(self._layout)]

    @cached_property
    def _lookups_per_row(self) -> int:
        searched = sum(len(index.lookups) * (1 + index.words // 8) for index in self._indexes)  # long masks cost more
        return searched + self.model.n_terms // 4

    @cached_property
    def _compiled(self) -> list["CompiledIndex"]:
        from treerules.engine.table.compiled_index import CompiledIndex

        n_jobs = 1 if self._calculates else self._n_jobs  # calculated pieces already have a thread each
        return [CompiledIndex(index, n_jobs) for index in self._indexes]

    def _compiles(self, n_rows: int) -> bool:
        return n_rows >= FEWEST_COMPILED_ROWS and self._lookups >= LOOKUPS_BEFORE_COMPILING

    def _spread(self, values: NDArray[Any], deciders: NDArray[np.int32]) -> NDArray[Any]:
        if values.dtype == object and self._compiles(len(deciders)):
            from treerules.engine.table.kernels import take_objects

            return take_objects(values, deciders)
        return values.take(deciders)

    def _lazily(self, X: Any, method: Callable[["TableEngine", Any], Any], name: str, like: NDArray[Any]) -> Any:
        from treerules.data.lazy.partitions import open_lazy

        frame = open_lazy(X)
        worker = TableEngine(self.model, n_jobs=1)  # the frame's engine already keeps every core busy
        return frame.map_rows(find_columns(frame.names, self.model), partial(method, worker), name, like)

    def _as_read(self, columns: Columns) -> dict[str, Column]:
        return {item.name: _as_read_by(item, columns) for item in self._layout.inputs}

    def _decide_table(self, X: Any, wanted: Sequence[None] | None) -> tuple[Columns, Decided]:
        source = open_table(X)
        only_searched = wanted is not None and not self._calculates
        in_place = only_searched and self._compiles(source.n_rows) and self._compiled[0].reads_in_place
        columns = read_inputs(source, self.model.used_inputs, self.model.schema, in_place=in_place)
        decided = self.decide_columns(columns, source.n_rows, wanted)
        warn_of_zero_divisors(decided.zero_divisors)
        return columns, decided

    def _results(self, X: Any, reasons: bool) -> dict[str, Result]:
        columns, decided = self._decide_table(X, None)
        results = result_columns(self.model, decided)
        results += [("reasons", self.reasons(columns, decided.deciders))] if reasons else []
        return dict(zip(distinct_names(name for name, _ in results), (own for _, own in results), strict=True))

    def _decide_piece(self, indexes: Any, columns: Columns, into: Decided, rows: slice) -> dict[str, int]:
        """Fills in these rows, and counts those that divide by zero."""
        layout, n_rows = self._layout, rows.stop - rows.start
        own = columns if n_rows == len(into.deciders) else take_rows(columns, rows)
        calculation = Calculation(self.model.tolerance, own, n_rows, compiled := indexes is not self._indexes)
        calculation.derive(self.model.used_lets, self._terms, self._tested.__contains__)
        columns = calculation.columns
        for name in self._looked_up - columns.keys():
            if name in layout.positions:
                calculation.keep(name, calculation.edge(name))
            else:
                holds, known = derived_truth(self._derived_tests[name], columns)
                columns[name] = Column(Input(name, InputType.BOOLEAN), holds.view(np.int8) | known.view(np.int8) - 1)
        into.deciders[rows] = found = self._search(indexes, columns, n_rows)
        counts = {
            place: int(np.count_nonzero(self._relying[place].take(found[zero])))
            for place, zero in calculation.zero_divisors.items()
        }
        for name, values in into.scores.items():
            values[rows] = calculation.given(Computed(Reference(name)), name)
        for result, values in into.computed.items():
            counts[subject(result)] = self._give(result, columns, found, compiled, values[rows])
        return {place: count for place, count in counts.items() if count}

    @cached_property
    def _derived_tests(self) -> dict[str, Any]:
        return {truth_name(axis): test for axis, test in enumerate(self._layout.derived, len(self._layout.items))}

    @cached_property
    def _looked_up(self) -> set[str]:
        return {
            column_name(own.block, axis) for own in self._indexes for rule in own.block.formulas for axis in rule.axes()
        }

    @cached_property
    def _tested(self) -> set[str]:
        """The inexact numbers that need their slack."""
        tested, names = self._layout.tested_inexactly, self.model.tolerance.scales
        return {name for name in names if not tested.isdisjoint((name, *(edge_name(name, side) for side in SIDES)))}

    def _give(
        self, result: str | None, columns: Columns, found: NDArray[Any], compiled: bool, out: NDArray[Any]
    ) -> int:
        """Each formula is calculated on its own rows. Returns how many divide by zero."""
        given, numbers = self._formulas[result]
        chosen = numbers.take(found, mode="clip") if len(given) > 1 else None
        if chosen is not None:
            np.array([np.nan if isinstance(own, Computed) else own for own in given], np.float64).take(
                chosen, out=out, mode="clip"
            )
        n_zero = 0
        for number, own in enumerate(given):
            if not isinstance(own, Computed):
                continue
            rows = slice(None) if chosen is None else np.flatnonzero(chosen == number)
            names = {name for used in names_used(own) for name in (used, scale_name(used)) if name in columns}
            n_rows = len(found) if isinstance(rows, slice) else len(rows)
            if n_rows:
                calculation = Calculation(
                    self.model.tolerance, {n: columns[n].take(rows) for n in names}, n_rows, compiled
                )
                out[rows] = calculation.given(own, "")
                n_zero += sum(map(np.count_nonzero, calculation.zero_divisors.values()))
        return int(n_zero)

    def _search(self, indexes: Any, columns: Columns, n_rows: int) -> NDArray[np.int32]:
        """In the first block, and then in the others for the rows that it leaves."""
        index, rules = indexes[0], self.model.rules
        found: NDArray[np.int32] = index.search(columns, n_rows)
        for position in index.unexpanded:
            if (later := found > position).any():
                found[later & condition_mask(rules[position].condition, columns)] = position
        for index in indexes[1:]:
            rows = np.flatnonzero(found == len(rules))
            found[rows] = self._search([index], take_rows(columns, rows), len(rows))
        return found


def warn_of_zero_divisors(rows: Counter[str]) -> None:
    if rows:
        places = ", ".join(f"{place} ({plural(count, 'row')})" for place, count in rows.items())
        warnings.warn(
            f"Division by zero gave missing values in {places}.", ZeroDivisorWarning, stacklevel=callers_level()
        )


def _plain_decisions(engine: TableEngine, reasons: bool, X: Any) -> Any:
    """Without dictionaries, which the engines of lazy frames would have to unite."""
    from treerules.engine.table.result_frame import arrow_table, without_dictionaries

    return without_dictionaries(arrow_table(engine._results(X, reasons)))


def _as_read_by(item: Input, columns: Columns) -> Column:
    """Codes are positions in a column's own categories, which need not be those of the rules."""
    column = columns[item.name]
    if column.input is item or (column.input.categories == item.categories and column.input.type is item.type):
        return column
    if item.type is InputType.TEXT:
        texts = column.texts
        return typed_column(from_objects(python_values(column)), item) if texts is None else coded_texts(texts, item)
    positions = item.positions
    codes = [positions.get(category, len(positions)) for category in column.input.categories]
    values = np.array([*codes, len(positions), MISSING_CODE], np.int32).take(column.values)
    unlisted = column.unlisted or (column.values, list(column.input.categories))
    return replace(column, input=item, values=values, unlisted=unlisted)


def _as_array(values: Sequence[Given]) -> NDArray[Any]:
    exact = not isinstance(values[0], str) and np.array(values).tolist() == list(values)
    return np.array(values, None if exact else object)
