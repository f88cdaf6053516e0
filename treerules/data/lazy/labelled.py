"""A lazy frame with its labels and weights: reading it in pieces, and drawing a stratified sample."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.data.adapters import MemoryTable, open_table
from treerules.data.labels import Labels, learn_labels, refuse_too_many_classes
from treerules.data.lazy.partitions import Add, Result, open_lazy, rows_at
from treerules.data.raw import RawColumn
from treerules.data.weights import read_weights
from treerules.model.errors import DataError
from treerules.model.schema import Outcome


class Piece(NamedTuple):
    """Some rows in memory, none of weight 0. `table` has them in the engine's own form."""

    table: Any
    X: MemoryTable
    y: RawColumn
    weights: NDArray[np.float64] | None


class LabelledFrame:
    """`y` and `sample_weight` each name a column, which is then no input, or are an expression of the engine."""

    def __init__(self, X: Any, y: Any, sample_weight: Any = None) -> None:
        self._frame = open_lazy(X)
        n_columns = len(self._frame.names)
        self._frame, position = self._frame.locate(y, "y")
        self._roles = [position]
        if sample_weight is not None:
            self._frame, position = self._frame.locate(sample_weight, "sample_weight")
            self._roles.append(position)
        self._inputs = [position for position in range(n_columns) if position not in self._roles]
        self.input_names = [self._frame.names[position] for position in self._inputs]
        self.weight_name = sample_weight if isinstance(sample_weight, str) else None
        own_name = y if isinstance(y, str) else getattr(y, "name", None)
        self.target_name = own_name if isinstance(own_name, str) and own_name not in self.input_names else None

    def map_partitions(self, inputs: Iterable[int], function: Callable[[int, Iterator[Piece]], Result]) -> list[Result]:
        """`function` gets each partition's number and its pieces, which hold these of `input_names`."""
        positions = [self._inputs[number] for number in inputs]
        reader = partial(_on_pieces, function, len(positions))
        return self._frame.map_partitions([*positions, *self._roles], reader)

    def sum_pieces(self, inputs: Iterable[int], function: Callable[[Piece], Result | None], add: Add[Result]) -> Result:
        """The sum of `function` over all pieces, which the engine adds up. None adds nothing."""
        positions = [self._inputs[number] for number in inputs]
        reader = partial(_on_pieces, partial(_sum_of_pieces, function, add), len(positions))
        total = self._frame.sum_partitions([*positions, *self._roles], reader, add)
        if total is None:
            raise DataError("The table has no rows left. It must give the same rows each time that it is read.")
        return total

    def sample(self, size: int, stratified: bool = True) -> tuple[Piece, int]:
        """`size` random rows, with the classes in their true shares but none left out, and the number of all."""
        strata = learn_labels if stratified else _one_stratum
        counts: Counter[Outcome] = sum(self.map_partitions([], partial(_count_classes, strata)), Counter())
        refuse_too_many_classes(list(counts))
        if not counts:
            raise DataError("The table is empty: it has no rows to learn from.")
        quotas = _quotas(counts, size)
        # Each row draws a number, and the lowest of each class are taken. A little more than the quota is fetched,
        # so that the chance of falling short is below one in a billion.
        limits = {label: (quota + 7 * math.sqrt(quota) + 30) / counts[label] for label, quota in quotas.items()}
        parts = self.map_partitions(range(len(self._inputs)), partial(_draw, strata, limits))
        tables, draws = zip(*(drawn for part in parts for drawn in part), strict=True)
        fetched = _piece(self._frame.concat(list(tables)), len(self._inputs))
        labels, classes = strata(fetched.y)
        order = np.lexsort((np.concatenate(draws), labels))
        starts = labels[order].searchsorted(np.arange(len(classes) + 1))
        chosen = [order[starts[code] : starts[code + 1]][: quotas[label]] for code, label in enumerate(classes)]
        rows = rows_at(fetched.table, np.sort(np.concatenate(chosen)))
        return _piece(rows, len(self._inputs)), counts.total()


def _piece(table: Any, n_inputs: int) -> Piece:
    source = open_table(table)
    inputs = replace(source, names=source.names[:n_inputs])
    weighted = len(source.names) > n_inputs + 1
    weights = read_weights(source.column(n_inputs + 1), source.n_rows, whole=False) if weighted else None
    return Piece(table, inputs, source.column(n_inputs), weights)


def _on_pieces(function: Callable[..., Any], n_inputs: int, number: int, tables: Iterable[Any]) -> Any:
    def pieces() -> Iterator[Piece]:
        for table in tables:
            piece = _piece(table, n_inputs)
            if piece.weights is not None and not piece.weights.all():
                piece = _piece(rows_at(table, np.flatnonzero(piece.weights)), n_inputs)
            if piece.X.n_rows:
                yield piece

    return function(number, pieces())


def _sum_of_pieces(function: Callable[[Piece], Any], add: Add[Any], _number: int, pieces: Iterator[Piece]) -> Any:
    results = (result for result in map(function, pieces) if result is not None)
    return reduce(add, results, next(results, None))


def _one_stratum(y: RawColumn) -> Labels:
    return np.zeros(len(y), np.int32), (0,)


def _count_classes(strata: Callable[[RawColumn], Labels], _number: int, pieces: Iterator[Piece]) -> Counter[Outcome]:
    counts: Counter[Outcome] = Counter()
    for piece in pieces:
        labels, classes = strata(piece.y)
        counts.update(dict(zip(classes, np.bincount(labels).tolist(), strict=True)))
        refuse_too_many_classes(list(counts))
    return counts


def _quotas(counts: Mapping[Outcome, int], size: int) -> dict[Outcome, int]:
    """The rarest class is served first, so that rounding falls on the large ones."""
    quotas, rows_left = {}, sum(counts.values())
    for label in sorted(counts, key=lambda label: (counts[label], repr(label))):
        quotas[label] = min(counts[label], max(1, round(size * counts[label] / rows_left)))
        size -= quotas[label]
        rows_left -= counts[label]
    return quotas


def _draw(
    strata: Callable[[RawColumn], Labels], limits: Mapping[Outcome, float], number: int, pieces: Iterator[Piece]
) -> Sequence[tuple[Any, NDArray[np.float64]]]:
    # One stream per partition, however the engine cuts it into pieces; and none that simulated data is made from.
    generator = np.random.default_rng([number, 0x5A3B1E])
    drawn = []
    for piece in pieces:
        labels, classes = strata(piece.y)
        draws = generator.random(len(labels))
        rows = np.flatnonzero(draws < np.array([limits.get(label, 0.0) for label in classes])[labels])
        drawn.append((rows_at(piece.table, rows), draws[rows]))
    return drawn
