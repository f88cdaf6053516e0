"""The search of an `ArrayIndex` by compiled loops on all cores, for large tables."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.data.columns import Column
from treerules.engine.table import kernels
from treerules.engine.table.array_index import ArrayIndex, Lookup
from treerules.model.schema import InputType
from treerules.support.compiled import map_threads, thread_count

_CELLS_AT_ONCE = 500_000
_FEWEST_AT_ONCE, _MOST_AT_ONCE = 1_000, 125_000
_MOST_SINGLE_WORDS = 2
_MOST_FLIPS = 24
_BUCKETS_PER_START, _MOST_BUCKETS = 32, 16_384

# Takes a piece of one column, and the array that receives the result.
Step = Callable[[NDArray[Any], NDArray[Any]], None]


class CompiledIndex:
    """Short masks are ANDed word by word and column by column. Long ones are located, then ANDed row by row."""

    def __init__(self, index: ArrayIndex, n_jobs: int | None) -> None:
        self._index = index
        self._threads = thread_count(n_jobs)
        if index.words <= _MOST_SINGLE_WORDS:
            self._by_word = [[_narrowing(lookup, word) for lookup in index.lookups] for word in index.masks.T.copy()]
            self._piece = _MOST_AT_ONCE
        else:
            self._steps = [_locating(lookup) for lookup in index.lookups]
            self._piece = max(_FEWEST_AT_ONCE, min(_MOST_AT_ONCE, _CELLS_AT_ONCE // max(1, len(self._steps))))
            self._groups = _in_groups(index.masks)
            self._owners = np.append(index.owners, np.full(kernels.GROUP_SLOTS, index.default, np.int32))

    def search(self, columns: Mapping[str, Column], n_rows: int, start: int) -> NDArray[np.int32]:
        """The same as `ArrayIndex.search`."""
        found = np.empty(n_rows, np.int32)
        values = [columns[lookup.name].values for lookup in self._index.lookups]
        wanted = self._index.slots_from(start)
        pieces = [slice(first, first + self._piece) for first in range(0, n_rows, self._piece)]
        queue = iter(pieces)  # shared by the threads
        search = self._search_words if self._index.words <= _MOST_SINGLE_WORDS else self._search_groups
        threads = min(self._threads, len(pieces))
        map_threads(lambda _: search(queue, values, wanted, found), range(threads), threads)
        return found

    def _search_words(self, pieces: Iterator[slice], columns: list[Any], wanted: Any, found: Any) -> None:
        slots = np.empty(self._piece, np.uint64)
        for piece in pieces:
            found[piece] = self._index.default
            for word, steps in enumerate(self._by_word):
                slots.fill(wanted[word])
                for narrow, values in zip(steps, columns, strict=True):
                    narrow(values[piece], slots)
                kernels.keep_first_owners(slots, self._index.owners[64 * word :], found[piece])

    def _search_groups(self, pieces: Iterator[slice], columns: list[Any], wanted: Any, found: Any) -> None:
        rows = np.empty((len(columns), self._piece), np.uint32)
        for piece in pieces:
            for locate, values, out in zip(self._steps, columns, rows, strict=True):
                locate(values[piece], out)
            kernels.search_groups(rows, self._groups, _in_groups(wanted[None]), self._owners, found[piece])


def _narrowing(lookup: Lookup, masks: NDArray[np.uint64]) -> Step:
    """ANDs each value's mask into the result."""
    if lookup.offset is None:
        by_code = masks[lookup.keys]
        return lambda codes, slots: kernels.narrow_by_codes(as_codes(codes), by_code, slots)
    own = masks[lookup.offset :][: len(lookup.keys) + 1]
    changes = np.flatnonzero(own[:-2] != own[1:-1])
    if lookup.type is InputType.NUMBER and len(changes) <= _MOST_FLIPS:
        padding = (0, -len(changes) % kernels.FLIPS_AT_ONCE if len(changes) else kernels.FLIPS_AT_ONCE)
        starts, flips = np.pad(lookup.keys[changes], padding), np.pad(own[changes] ^ own[changes + 1], padding)
        ends = own[0], own[-1]
        return lambda values, slots: kernels.narrow_by_flips(
            as_read_only(np.float64, values), starts, flips, *ends, slots
        )
    locate = _locating(lookup)

    def narrow(values: NDArray[Any], slots: NDArray[Any]) -> None:
        rows = np.empty(len(values), np.uint32)
        locate(values, rows)
        kernels.narrow_by_codes(as_codes(rows.view(np.int32)), masks, slots)

    return narrow


def _locating(lookup: Lookup) -> Step:
    """Puts each value's row of the masks in the result."""
    if lookup.offset is None:
        return lambda codes, rows: kernels.rows_of_codes(as_codes(codes), lookup.keys, rows)
    if lookup.type is not InputType.NUMBER:
        return lambda times, rows: np.copyto(rows[: len(times)], lookup.rows(times), "unsafe")
    buckets, offset, missing = _buckets(lookup.keys[:-1]), lookup.offset, lookup.offset + len(lookup.keys)
    return lambda values, rows: kernels.rows_by_search(
        as_read_only(np.float64, values), *buckets, offset, missing, rows
    )


def as_read_only(dtype: type, values: NDArray[Any]) -> NDArray[Any]:
    """Contiguous and read-only, so that one compiled version serves all callers. `values` must be our own view."""
    array: NDArray[Any] = np.ascontiguousarray(values, dtype)
    array.setflags(write=False)
    return array


def as_codes(codes: NDArray[Any]) -> NDArray[Any]:
    return as_read_only(np.int8 if codes.itemsize == 1 else np.int32, codes)


def _in_groups(masks: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """One row for each group of words, with that part of every mask. It starts on a cache line."""
    (n_masks, words), width = masks.shape, kernels.GROUP_WORDS
    n_groups = -(-words // width)
    space = np.zeros(n_groups * n_masks * width + 8, np.uint64)
    groups = space[-space.ctypes.data % 64 // 8 :][: len(space) - 8].reshape(n_groups, n_masks, width)
    for number, group in enumerate(groups):
        part = masks[:, number * width : (number + 1) * width]
        group[:, : part.shape[1]] = part
    return groups.reshape(n_groups, n_masks * width)


class _Buckets(NamedTuple):
    """Equal-width buckets, each with the number of starts in those before it, to cut a binary search short."""

    starts: NDArray[np.float64]  # padded with NaN, which no value reaches
    low: float
    scale: float
    before: NDArray[np.uint32]
    first_step: int


def _buckets(starts: NDArray[np.float64]) -> _Buckets:
    count = min(_BUCKETS_PER_START * (len(starts) + 1), _MOST_BUCKETS)
    inner = starts[1:-1] if len(starts) > 10 else starts  # an outlier at either end would leave most buckets empty
    low, width = (float(inner[0]), float(inner[-1]) - float(inner[0])) if len(inner) else (0.0, 0.0)
    low, scale = (low, min((count - 2) / width, 1e300)) if 0 < width < np.inf else (0.0, 1.0)
    with np.errstate(over="ignore"):
        homes = np.clip((starts - low) * scale + 1.0, 0.0, count - 1.0).astype(np.intp)
    first_step = (1 << int(np.bincount(homes, minlength=1).max()).bit_length()) >> 1
    padded = np.append(starts, np.full(2 * first_step, np.nan))
    return _Buckets(padded, low, scale, homes.searchsorted(np.arange(count)).astype(np.uint32), first_step)
