"""Typed columns: what the learners and the table engine work on."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.model.schema import Input, Outcome, Target

MISSING_CODE = -1
MISSING_TIME = np.iinfo(np.int64).min  # numpy's NaT


@dataclass(frozen=True)
class Column:
    """The values of one input.

    | Type              | `values`                                      | Missing      |
    |-------------------|-----------------------------------------------|--------------|
    | number            | float64                                       | NaN          |
    | category, ordered | integer position in `input.categories`; an    | MISSING_CODE |
    |                   | unknown value is `len(input.categories)`      |              |
    | boolean           | integer 0 or 1                                | MISSING_CODE |
    | date              | int64 days since 1970                         | MISSING_TIME |
    | datetime          | int64 microseconds since 1970, UTC if aware   | MISSING_TIME |
    | time              | int64 microseconds since midnight             | MISSING_TIME |
    | text              | as for a category, ignoring case              | MISSING_CODE |

    `values` may be the caller's own memory: never write to it. A column that learning must not use is not `learnable`.
    In a table to learn from, `narrow` is the float type that the numbers came in, if it is not float64.

    Codes do not tell unlisted values apart. So text has `texts`, an Arrow array of its folded values, and a category
    with unlisted values has `unlisted`: each row's position in a list of typed values, and that list. Where the input
    takes times both with and without a zone, `zoned` marks the rows that had one.

    Only a caller that reads `in_place` gets numbers whose `values` are an Arrow array, with its chunks and nulls.
    """

    input: Input
    values: NDArray[Any]
    narrow: type[np.floating[Any]] | None = None
    learnable: bool = True
    texts: Any = None
    unlisted: tuple[NDArray[Any], list[Any]] | None = None
    zoned: NDArray[np.bool_] | None = None

    def take(self, rows: NDArray[Any] | slice) -> "Column":
        texts = self.texts
        if texts is not None:
            texts = texts[rows] if isinstance(rows, slice) else texts.take(np.arange(len(texts))[rows])
        unlisted = self.unlisted and (self.unlisted[0][rows], self.unlisted[1])
        zoned = None if self.zoned is None else self.zoned[rows]
        return replace(self, values=self.values[rows], texts=texts, unlisted=unlisted, zoned=zoned)


def take_rows(columns: Mapping[str, Column], rows: NDArray[Any] | slice) -> dict[str, Column]:
    return {name: column.take(rows) for name, column in columns.items()}


@dataclass(frozen=True)
class LabelledTable:
    """Rows to learn from. `labels` are positions in `target.outcomes`; `weights` are all positive.

    `counts` are the cases that each row stands for: evidence, whereas weights are only relative. `identifiers`
    has, for each column that is left out as an ID, a code for each row's value, or MISSING_CODE. Rows with the
    same number in `groups` are of one customer or the like.

    If the target is a quantity, `numbers` holds it, and the labels are its quartiles, by which rows are stratified.
    """

    columns: tuple[Column, ...]
    target: Target
    labels: NDArray[np.int32]
    weights: NDArray[np.float64] | None = None
    notes: tuple[str, ...] = ()
    counts: NDArray[np.int64] | None = None
    weight_column: str | None = None
    count_column: str | None = None
    identifiers: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    numbers: NDArray[np.float64] | None = None
    groups: NDArray[np.intp] | None = None

    @property
    def classes(self) -> tuple[Outcome, ...]:
        return self.target.outcomes

    @property
    def columns_by_name(self) -> dict[str, Column]:
        return {column.input.name: column for column in self.columns}

    @property
    def n_cases(self) -> int:
        return len(self) if self.counts is None else int(self.counts.sum())

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def amounts(self) -> NDArray[np.float64]:
        """What each row weighs, with all its cases."""
        weights = np.ones(len(self)) if self.weights is None else self.weights
        return weights if self.counts is None else weights * self.counts

    def take(self, rows: NDArray[Any]) -> "LabelledTable":
        """The rows at these positions, or where this mask is true, with the same inputs and classes."""
        return replace(
            self,
            columns=tuple(column.take(rows) for column in self.columns),
            labels=self.labels[rows],
            weights=None if self.weights is None else self.weights[rows],
            counts=None if self.counts is None else self.counts[rows],
            identifiers={name: codes[rows] for name, codes in self.identifiers.items()},
            numbers=None if self.numbers is None else self.numbers[rows],
            groups=None if self.groups is None else self.groups[rows],
        )
