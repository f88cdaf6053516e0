"""Decisions on whole tables."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from treerules.data.adapters import is_lazy, open_table
from treerules.data.columns import MISSING_CODE, Column
from treerules.data.frames import find_columns, read_columns
from treerules.engine.index import index_blocks
from treerules.engine.table.array_index import ArrayIndex
from treerules.engine.table.masks import condition_mask, with_lets
from treerules.model.errors import TreeRulesError
from treerules.model.rules import RuleModel
from treerules.model.schema import Input, Outcome

if TYPE_CHECKING:
    from treerules.engine.table.compiled_index import CompiledIndex

# Loading the compiled loops takes as long as numpy needs to look up this many values. So an engine switches to them
# only after it has done that many look-ups, and never for a small table.
LOOKUPS_BEFORE_COMPILING = 15_000_000
FEWEST_COMPILED_ROWS = 5_000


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
        source = open_table(X)
        return self.match_columns(read_columns(source, self.model), source.n_rows)

    def predict(self, X: Any) -> Any:
        """The outcomes, as a numpy array (of objects, if they are text) or, for a lazy frame, in its own engine."""
        if is_lazy(X):
            return self._lazily(X, TableEngine.predict, "outcome", self.outcomes)
        return self.outcomes.take(self.first_matches(X))

    def apply(self, X: Any) -> Any:
        """The names of the deciding rules, in the same form."""
        if is_lazy(X):
            return self._lazily(X, TableEngine.apply, "rule", self.names)
        return self.names.take(self.first_matches(X))

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """One column for each of `model.outcomes`."""
        return self._probabilities.take(self.first_matches(X), axis=0)

    def match_columns(self, columns: Mapping[str, Column], n_rows: int, start: int = 0) -> NDArray[np.int32]:
        """`first_matches` of columns that are already typed, ignoring the rules before position `start`."""
        columns = with_lets(
            self.model, {item.name: _as_read_by(item, columns) for item in self.model.used_inputs}, n_rows
        )
        found = self._search(0, columns, n_rows, start)
        for number in range(1, len(self._indexes)):
            rows = np.flatnonzero(found == len(self.model.rules))
            found[rows] = self._search(number, _take(columns, rows), len(rows), start)
        return found

    @cached_property
    def outcomes(self) -> NDArray[Any]:
        """The outcome of each of `model.deciders`."""
        return _as_array([rule.outcome for rule in self.model.deciders])

    @cached_property
    def names(self) -> NDArray[Any]:
        """The name of each of `model.deciders`."""
        return _as_array([rule.name for rule in self.model.deciders])

    @cached_property
    def _probabilities(self) -> NDArray[np.float64]:
        if None in self.model.probabilities:
            why = "were measured before the rules were edited" if self.model.stale else "are not there for every rule"
            raise TreeRulesError(
                f"Probabilities come from the rules' counts, which {why}. "
                "Measure them with `rules.measure(X, y)` or `treerules eval RULES DATA --update`."
            )
        return np.array(self.model.probabilities, np.float64)

    @cached_property
    def _indexes(self) -> list[ArrayIndex]:
        return [ArrayIndex(block, len(self.model.rules)) for block in index_blocks(self.model)]

    @cached_property
    def _compiled(self) -> list["CompiledIndex"]:
        from treerules.engine.table.compiled_index import CompiledIndex

        return [CompiledIndex(index, self._n_jobs) for index in self._indexes]

    def _lazily(self, X: Any, method: Callable[["TableEngine", Any], Any], name: str, like: NDArray[Any]) -> Any:
        from treerules.data.lazy.partitions import open_lazy

        frame = open_lazy(X)
        worker = TableEngine(self.model, n_jobs=1)  # the frame's engine already keeps every core busy
        return frame.map_rows(find_columns(frame.names, self.model), partial(method, worker), name, like)

    def _search(self, number: int, columns: dict[str, Column], n_rows: int, start: int) -> NDArray[np.int32]:
        index = self._indexes[number]
        self._lookups += n_rows * len(index.lookups) * (1 + index.words // 8)  # long masks cost more
        large = n_rows >= FEWEST_COMPILED_ROWS and self._lookups >= LOOKUPS_BEFORE_COMPILING
        found = (self._compiled[number] if large else index).search(columns, n_rows, start)
        for position in index.block.unexpanded:
            if position >= start and (later := found > position).any():
                found[later & condition_mask(self.model.rules[position].condition, columns)] = position
        return found


def _as_read_by(item: Input, columns: Mapping[str, Column]) -> Column:
    """Codes are positions in a column's own categories, which need not be those of the rules."""
    column = columns[item.name]
    if column.input.categories == item.categories:
        return column
    positions = item.positions
    codes = [positions.get(category, len(positions)) for category in column.input.categories]
    return Column(item, np.array([*codes, len(positions), MISSING_CODE], np.int32).take(column.values))


def _take(columns: dict[str, Column], rows: NDArray[np.intp]) -> dict[str, Column]:
    return {name: column.take(rows) for name, column in columns.items()}


def _as_array(values: Sequence[Outcome]) -> NDArray[Any]:
    exact = not isinstance(values[0], str) and np.array(values).tolist() == list(values)
    return np.array(values, None if exact else object)
