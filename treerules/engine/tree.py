"""A tree's answers on whole tables.

Every split becomes a map from intervals of a number to children: categories are numbered, times are ranked.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import date, datetime, time
from math import inf
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.data.columns import Column
from treerules.data.convert import missing_mask, stored
from treerules.model.conditions import Compare, Test, iter_tests, literals
from treerules.model.schema import Input, InputType, Schema
from treerules.model.tree import Tree, excludes, known_values, role
from treerules.support.compiled import kernel, subkernel

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

_ALL_BRANCHES = -1
_CELLS_PER_BATCH = 2**16  # a batch of rows stays in the cache from being copied until it is decided


class _Splits(NamedTuple):
    columns: Ints  # per node; -1 for a leaf
    starts: Ints  # per node, and one more: its first interval
    blank_targets: Ints
    highs: Floats  # per interval, its largest value
    targets: Ints


class TreeEngine:
    """A row whose value is missing or unknown follows every branch, in the proportions of the training rows."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        tests = {node: next(iter_tests(tree.condition(own[0]))) for node, own in enumerate(tree.children) if own}
        self.inputs = _tested_inputs(tree.schema, tests.values())
        self._times = _time_cuts(tests)
        self._codes = {item.name: {value: at for at, value in enumerate(known_values(item))} for item in self.inputs}
        self._splits = self._number_splits(tests)
        self._labels = np.array(tree.labels)
        self._children = np.array([(own.start, own.stop) for own in tree.children], np.int64)
        self._shares, self._probabilities = _shares(tree)

    def stops(self, columns: Mapping[str, Column], n_rows: int) -> Ints:
        """Per row, its leaf, or else the first node whose test it cannot answer."""
        stops = np.empty(n_rows, np.int64)
        for rows, values in self._batches(columns, n_rows):
            _find_stops(self._splits, values, stops[rows])
        return stops

    def probabilities(self, columns: Mapping[str, Column], n_rows: int) -> Floats:
        mixed = np.zeros((n_rows, len(self.tree.classes)))
        for rows, values in self._batches(columns, n_rows):
            stops = np.empty(values.shape[1], np.int64)
            _find_stops(self._splits, values, stops)
            _mix(self._splits, self._children, self._shares, self._probabilities, values, stops, mixed[rows])
        return mixed

    def labels(self, columns: Mapping[str, Column], n_rows: int) -> Ints:
        """Per row, the position of its most probable class."""
        stops = self.stops(columns, n_rows)
        labels: Ints = self._labels[stops]
        divided = np.flatnonzero(self._splits.columns[stops] >= 0)
        if len(divided):
            own = {item.name: columns[item.name].take(divided) for item in self.inputs}
            labels[divided] = self.probabilities(own, len(divided)).argmax(axis=1)
        return labels

    def _batches(self, columns: Mapping[str, Column], n_rows: int) -> Iterator[tuple[slice, Floats]]:
        numbers = [self._numbers(columns[item.name]) for item in self.inputs]
        size = max(_CELLS_PER_BATCH // max(len(numbers), 1), 1024)
        for start in range(0, n_rows, size):
            values = np.empty((len(numbers), min(size, n_rows - start)))
            for position, own in enumerate(numbers):
                values[position] = own[start : start + size]
            yield slice(start, start + size), values

    def _numbers(self, column: Column) -> Floats:
        if column.input.type is InputType.NUMBER:
            return column.values
        cuts = self._times.get(column.input.name)
        return np.where(
            missing_mask(column), np.nan, column.values if cuts is None else cuts.searchsorted(column.values)
        )

    def _number_splits(self, tests: dict[int, Test]) -> _Splits:
        positions = {item.name: position for position, item in enumerate(self.inputs)}
        columns, sizes, blank_targets = np.full((3, len(self.tree)), [[-1], [0], [_ALL_BRANCHES]], np.int64)
        intervals: list[tuple[float, int]] = []
        for node, test in tests.items():
            children = self.tree.children[node]
            if role(test) == "missing":
                blank_targets[node], own = children[0], [(inf, children[1])]
            elif role(test) == "values":
                own = self._by_value(test.name, children)
            else:
                own = self._by_cut(test.name, children)
            columns[node], sizes[node] = positions[test.name], len(own)
            intervals += own
        highs, targets = np.array(intervals).reshape(-1, 2).T
        return _Splits(columns, np.append(0, sizes.cumsum()), blank_targets, highs.copy(), targets.astype(np.int64))

    def _by_cut(self, name: str, children: range) -> list[tuple[float, int]]:
        """Branches ascend, and each but the last ends with its upper bound."""
        cuts: list[Any] = [literals([*iter_tests(self.tree.condition(child))][-1])[0] for child in children[:-1]]
        if codes := self._codes[name]:
            return [(codes[cuts[0]], children[0]), (len(codes) - 1, children[1]), (inf, _ALL_BRANCHES)]
        if name in self._times:
            cuts = self._times[name].searchsorted([stored(cut) for cut in cuts]).tolist()
        return list(zip([*cuts, inf], children, strict=True))

    def _by_value(self, name: str, children: range) -> list[tuple[float, int]]:
        codes, listed, other = self._codes[name], {}, _ALL_BRANCHES
        for child in children:
            (test,) = iter_tests(self.tree.condition(child))
            if excludes(test):
                other = child
            else:
                listed.update({codes[value]: child for value in literals(test)})
        intervals = [pair for code in sorted(listed) for pair in ((code - 0.5, other), (code + 0.0, listed[code]))]
        return [*intervals, (len(codes) - 0.5, other), (inf, _ALL_BRANCHES)]


def _tested_inputs(schema: Schema, tests: Iterable[Test]) -> tuple[Input, ...]:
    """As in rules, the thresholds of a datetime say whether it must have a time zone."""
    tested: dict[str, Input] = {}
    for test in tests:
        item = tested.setdefault(test.name, schema.by_name[test.name])
        if isinstance(test, Compare) and isinstance(test.value, datetime):
            tested[test.name] = replace(item, aware=test.value.tzinfo is not None)
    return tuple(tested[item.name] for item in schema.inputs if item.name in tested)


def _time_cuts(tests: dict[int, Test]) -> dict[str, Ints]:
    """float64 cannot tell all microseconds apart, but it holds a time's rank among the thresholds."""
    cuts: dict[str, list[float]] = {}
    for test in tests.values():
        if isinstance(test, Compare) and isinstance(test.value, date | time):
            cuts.setdefault(test.name, []).append(stored(test.value))
    return {name: np.unique(np.array(own, np.int64)) for name, own in cuts.items()}


def _shares(tree: Tree) -> tuple[Floats, Floats]:
    """Per node, its share of its parent's weight, and its class distribution: the parent's if it is empty."""
    weights = np.frombuffer(tree.weights).reshape(len(tree), -1)
    parents = np.append(0, np.repeat(np.arange(len(tree)), [len(own) for own in tree.children]))
    sizes = weights.sum(axis=1)
    sources = np.where(sizes > 0, np.arange(len(tree)), parents)
    return sizes / sizes[parents], weights[sources] / sizes[sources, None]


@subkernel
def _child(splits: _Splits, values: Floats, row: Any, node: Any) -> int:
    """Where a split sends the row. Unsigned positions spare numba its checks for negative ones."""
    value = values[np.uint64(splits.columns[node]), row]
    if np.isnan(value):
        return int(splits.blank_targets[node])
    interval = np.uint64(splits.starts[node])
    interval += np.uint64(splits.highs[interval] < value)  # settles a binary split without a jump to mispredict
    while splits.highs[interval] < value:
        interval += np.uint64(1)
    return int(splits.targets[interval])


@kernel
def _find_stops(splits: _Splits, values: Floats, stops: Ints) -> None:
    """All rows take a step in turn. One row's steps wait for each other, but those of different rows overlap."""
    moving = np.empty(len(stops), np.uint32)
    for row in range(len(stops)):
        moving[row], stops[row] = row, 0
    count = len(stops) if splits.columns[0] >= 0 else 0
    while count:
        kept = np.uint64(0)
        for position in range(count):
            row = moving[position]
            child = _child(splits, values, row, np.uint64(stops[row]))
            if child != _ALL_BRANCHES:
                stops[row], moving[kept] = child, row
                kept += np.uint64(splits.columns[np.uint64(child)] >= 0)
        count = int(np.int64(kept))


@kernel
def _mix(
    splits: _Splits, children: Ints, shares: Floats, probabilities: Floats, values: Floats, stops: Ints, out: Floats
) -> None:
    nodes, parts = np.empty(len(shares), np.int64), np.empty(len(shares))
    for row in range(len(out)):
        nodes[0], parts[0], waiting = stops[row], 1.0, 1
        while waiting:
            waiting -= 1
            node, part = nodes[waiting], parts[waiting]
            while splits.columns[node] >= 0:
                child = _child(splits, values, row, node)
                if child == _ALL_BRANCHES:
                    break
                node = child
            if splits.columns[node] < 0:
                for c in range(out.shape[1]):
                    out[row, c] += part * probabilities[node, c]
                continue
            for child in range(children[node, 0], children[node, 1]):
                nodes[waiting], parts[waiting] = child, part * shares[child]
                waiting += shares[child] > 0
