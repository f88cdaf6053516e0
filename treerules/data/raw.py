"""A caller's column in one of three forms, whatever library it came from, before it is given a type."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.data.columns import MISSING_CODE
from treerules.data.narrow_floats import widen
from treerules.model.values import EXACT_INTEGERS, plain

_SHORT_RANGE = 256


@dataclass(frozen=True)
class Coded:
    """Each row as a position in `values`, or MISSING_CODE. Values may repeat, be blank or occur in no row.

    `declared` says that the column had a categorical dtype, and `ordered` that `values` are in its order.
    """

    codes: NDArray[Any]
    values: list[Any]
    declared: bool = False
    ordered: bool = False

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: NDArray[Any]) -> "Coded":
        return replace(self, codes=self.codes[rows])

    def coded(self) -> "Coded":
        return self

    def counts(self) -> NDArray[np.intp]:
        """The number of rows of each value."""
        return np.bincount(np.add(self.codes, 1, dtype=np.intp), minlength=len(self.values) + 1)[1:]

    def first_row(self, positions: list[int]) -> int | None:
        """The first row that holds one of the values at these positions."""
        found = np.isin(self.codes, positions)
        return int(found.argmax()) if found.any() else None


@dataclass(frozen=True)
class Numbers:
    """Floats, with NaN for a blank, or integers, with a mask of the blanks."""

    values: NDArray[Any]
    blank: NDArray[np.bool_] | None = None

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: NDArray[Any]) -> "Numbers":
        return Numbers(self.values[rows], None if self.blank is None else self.blank[rows])

    def coded(self) -> Coded:
        values = self.values
        if values.dtype.kind == "i" and len(values) and int(values.max()) - (low := int(values.min())) < _SHORT_RANGE:
            codes, distinct = np.subtract(values, low, dtype=np.intp), list(range(low, int(values.max()) + 1))
        else:
            unique = np.unique(values)
            codes, distinct = np.searchsorted(unique, values), _as_list(unique)
        return Coded(codes if self.blank is None else np.where(self.blank, MISSING_CODE, codes), distinct)

    def floats(self) -> NDArray[np.float64] | None:
        """The values as float64, or None if an integer would be rounded."""
        if self.values.dtype.kind == "f":
            return widen(self.values)
        floats = self.values.astype(np.float64)
        if self.blank is not None:
            floats[self.blank] = np.nan
        if (
            self.values.itemsize == 8
            and len(floats)
            and max(self.values.max(), -int(self.values.min())) > EXACT_INTEGERS
        ):
            large = self.values[np.abs(floats) >= EXACT_INTEGERS].tolist()
            if any(float(number) != number for number in large):
                return None
        return floats


@dataclass(frozen=True)
class Moments:
    """datetime64[us] values. Those with a time zone are in UTC, and `local` is what their own clocks showed."""

    values: NDArray[np.datetime64]
    local: NDArray[np.datetime64] | None = None

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: NDArray[Any]) -> "Moments":
        return Moments(self.values[rows], None if self.local is None else self.local[rows])

    def coded(self) -> Coded:
        unique, codes = np.unique(self.values, return_inverse=True)
        distinct = unique.tolist()
        if self.local is not None:
            distinct = [value.replace(tzinfo=UTC) if isinstance(value, datetime) else value for value in distinct]
        return Coded(codes, distinct)


RawColumn = Coded | Numbers | Moments


def _as_list(numbers: NDArray[Any]) -> list[Any]:
    values: list[Any] = (widen(numbers) if numbers.dtype.kind == "f" else numbers).tolist()
    return values


def from_array(values: NDArray[Any], blank: NDArray[np.bool_] | None = None) -> RawColumn:
    """A one-dimensional numpy array of any dtype, with a mask of further blanks."""
    kind = values.dtype.kind
    if kind == "f":
        return Numbers(values if blank is None else np.where(blank, values.dtype.type("nan"), values))
    if kind in "iu":
        return Numbers(values, blank)
    if kind == "M":
        moments = values.astype("datetime64[us]", copy=False)
        return Moments(moments if blank is None else np.where(blank, np.datetime64("NaT", "us"), moments))
    if kind == "b":
        codes = values.astype(np.int8)
        return Coded(codes if blank is None else np.where(blank, np.int8(MISSING_CODE), codes), [False, True])
    if kind == "m":
        return from_array(values / np.timedelta64(1, "s"), blank)
    objects = values.tolist()
    if blank is not None:
        objects = [None if hidden else value for value, hidden in zip(objects, blank, strict=True)]
    return from_objects(objects)


def from_objects(objects: list[Any]) -> RawColumn:
    """Python values of any kinds. Equal values of different kinds, such as 1 and True, are kept apart."""
    kinds = set(map(type, objects))
    if kinds == {int}:
        integers = np.array(objects)
        if integers.dtype.kind == "i":
            return Numbers(integers)
    if float in kinds and kinds <= {float, type(None)}:
        return Numbers(np.array(objects, dtype=np.float64))
    if kinds == {np.float32}:
        return Numbers(np.array(objects))
    if any(issubclass(kind, timedelta) for kind in kinds):
        return from_objects([plain(value) for value in objects])
    # Equal times in different zones show different days and hours, so they are not merged.
    zoned = time in kinds and any(type(value) is time and value.tzinfo for value in objects)
    if not zoned and not any(issubclass(kind, datetime) and kind.__name__ != "NaTType" for kind in kinds):
        comparable = len(kinds - {str, type(None)}) <= 1
        keys = objects if comparable else list(zip(map(type, objects), objects, strict=True))
        try:
            positions = {key: position for position, key in enumerate(dict.fromkeys(keys))}
        except TypeError:  # a list or another unhashable value, for the reader to refuse by name
            pass
        else:
            codes = np.fromiter(map(positions.__getitem__, keys), np.int32, len(keys))
            return Coded(codes, list(positions) if comparable else [value for _, value in positions])
    return Coded(np.arange(len(objects)), objects)
