"""A block of the index as arrays, and its search by numpy alone."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.data.columns import MISSING_TIME, Column
from treerules.data.convert import stored
from treerules.engine.index import Block
from treerules.engine.table.calculations import cells_of_codes
from treerules.model.algebra.axes import ListAxis, RangeAxis
from treerules.model.schema import InputType

_WORDS_AT_ONCE = 1 << 16  # keeps the work arrays in the processor's cache


def column_name(block: Block, axis: int) -> str:
    return block.space.axes[axis].input.name if axis < len(block.space.positions) else truth_name(axis)


def truth_name(axis: int) -> str:
    """The boolean column of a derived test."""
    return f"truth\n{axis}"


def stored_starts(axis: RangeAxis) -> NDArray[Any]:
    """The number of these that a value reaches is its cell. A missing time is the least integer, so it reaches none."""
    if axis.input.type is InputType.NUMBER:
        return np.array(axis.starts, np.float64)
    return np.array([MISSING_TIME + 1, *map(stored, axis.starts[1:])], np.int64)


class Lookup(NamedTuple):
    """How a column leads to its rows of `ArrayIndex.masks`.

    Numbers and times: `offset`, plus the number of `keys` that are no greater than the value; a missing number has
    the row after the last of those. Anything else: `keys[code]`, with the missing value's row last.
    """

    name: str
    type: InputType
    keys: NDArray[Any]
    offset: int | None = None


class ArrayIndex:
    """`masks[row]` holds 64 slots per word. `owners[slot]` is the rule's position; after the last comes the default."""

    def __init__(self, block: Block, default: int) -> None:
        self.block = block
        self.default = default
        self.unexpanded: Iterable[int] = block.unexpanded  # the rules that `search` leaves out
        self.words = max(1, -(-len(block.boxes) // 64))
        self.owners = np.full(64 * self.words + 1, default, np.int32)
        self.owners[: len(block.owners)] = block.owners
        slots = (1 << slot for slot, owner in enumerate(block.owners) if owner not in block.unexpanded)
        self.expanded = self._as_words([sum(slots)])  # the slots that settle a rule
        self.lookups: list[Lookup] = []
        rows: list[int] = []
        for position, masks in block.masks.items():
            axis = block.space.axes[position]
            item = axis.input
            if isinstance(axis, ListAxis):
                distinct = {mask: row for row, mask in enumerate(dict.fromkeys(masks), len(rows))}
                keys = np.array(
                    [distinct[mask] for mask in map(masks.__getitem__, cells_of_codes(axis, item))], np.intp
                )
                self.lookups.append(Lookup(column_name(block, position), item.type, keys))
                rows += distinct
                continue
            assert isinstance(axis, RangeAxis)
            if item.type is InputType.NUMBER:
                # numpy sorts NaN last, and the first start is minus infinity, which every number reaches.
                self.lookups.append(Lookup(item.name, item.type, np.array([*axis.starts[1:], np.nan]), len(rows)))
                rows += (*masks[1:], masks[0])
            else:
                self.lookups.append(Lookup(item.name, item.type, stored_starts(axis), len(rows)))
                rows += masks
        self.masks = self._as_words(rows)

    def search(self, columns: Mapping[str, Column], n_rows: int) -> NDArray[np.int32]:
        """Per row, the first true rule, leaving out the unexpanded ones; else the default."""
        found, step = np.empty(n_rows, np.int32), max(1, _WORDS_AT_ONCE // self.words)
        for first in range(0, n_rows, step):
            rows = slice(first, first + step)
            slots = self.expanded.repeat(len(found[rows]), 0)
            for name, _, keys, offset in self.lookups:
                values = columns[name].values[rows]
                if offset is None:
                    slots &= self.masks.take(keys.take(values), 0)
                else:
                    slots &= self.masks[offset:].take(keys.searchsorted(values, "right"), 0)
            word = (slots != 0).argmax(axis=1) if self.words > 1 else 0
            bits = slots[np.arange(len(slots)), word]
            slot = np.add(64 * word, np.bitwise_count(~bits & (bits - np.uint64(1))), dtype=np.intp)
            found[rows] = np.where(bits, self.owners.take(slot), self.default)
        return found

    def _as_words(self, masks: list[int]) -> NDArray[np.uint64]:
        packed = b"".join([mask.to_bytes(8 * self.words, "little") for mask in masks])
        return np.frombuffer(packed, "<u8").astype(np.uint64).reshape(-1, self.words)
