"""The search of an `ArrayIndex` by compiled loops on all cores, for large tables."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treerules.data.adapters import buffers_of
from treerules.data.columns import Column
from treerules.engine.table import kernels
from treerules.engine.table.array_index import ArrayIndex, Lookup
from treerules.engine.table.kernels import Locator, as_codes, as_read_only
from treerules.engine.table.scan import scan_if_quicker
from treerules.model.schema import InputType
from treerules.support.compiled import map_threads, thread_count

# A thread that finds the GIL taken sleeps for longer than a short loop runs. So pieces are long, though not in cache.
_MOST_AT_ONCE, _FEWEST_FOR_A_THREAD = 250_000, 30_000
_BUCKETS_PER_START, _MOST_BUCKETS = 32, 16_384


class CompiledIndex:
    """Piece by piece, each column's values are located in a line of a work array, and the lines are then matched."""

    def __init__(self, index: ArrayIndex, n_jobs: int | None) -> None:
        scan = scan_if_quicker(index.block, index.default)
        self._matcher = scan or _Groups(index)
        self._threads = thread_count(n_jobs)
        self.reads_in_place = scan is not None
        self.unexpanded = () if scan else index.unexpanded

    def search(self, columns: Mapping[str, Column], n_rows: int) -> NDArray[np.int32]:
        """The same as `ArrayIndex.search`."""
        matcher, found = self._matcher, np.empty(n_rows, np.int32)
        threads = max(1, min(self._threads, n_rows // _FEWEST_FOR_A_THREAD))
        most = min(_MOST_AT_ONCE, matcher.cells_at_once // (1 + matcher.n_lines))
        n_pieces = threads * (1 + n_rows // (1 + threads * most))
        size = 64 * (1 + n_rows // (64 * n_pieces))  # so that each line starts on a cache line
        pieces = [slice(first, first + size) for first in range(0, n_rows, size)]
        queue = iter(pieces)  # shared by the threads

        def work(_: int) -> None:
            lines = _aligned(matcher.n_lines, size, matcher.dtype)
            steps = [(locate, columns[name], lines[at]) for at, (name, locate) in enumerate(matcher.locators.items())]
            for rows in queue:
                for locate, column, line in steps:
                    values = column.values[rows]
                    values, blank = (values, None) if isinstance(values, np.ndarray) else buffers_of(values)
                    locate(values, line)
                    if blank is not None:
                        line[: len(blank)] &= blank.view(np.uint8) - 1  # to cell 0
                matcher.match(lines, found[rows])

        map_threads(work, range(threads), threads)
        return found


class _Groups:
    """The lines hold rows of the index's masks, which are ANDed a group of words at a time."""

    dtype, cells_at_once = np.uint32, 500_000

    def __init__(self, index: ArrayIndex) -> None:
        self.locators = {lookup.name: _locating(lookup) for lookup in index.lookups}
        self.n_lines = len(self.locators)
        self._masks, self._expanded = _in_groups(index.masks), _in_groups(index.expanded)
        self._owners = np.append(index.owners, np.full(kernels.GROUP_SLOTS, index.default, np.int32))

    def match(self, lines: NDArray[Any], found: NDArray[np.int32]) -> None:
        kernels.search_groups(lines, self._masks, self._expanded, self._owners, found)


def _locating(lookup: Lookup) -> Locator:
    _, kind, keys, offset = lookup
    if offset is None:
        keys = keys.astype(np.uint32)
        return lambda codes, rows: kernels.rows_of_codes(as_codes(codes), keys, rows)
    if kind is not InputType.NUMBER:
        return lambda times, rows: np.copyto(rows[: len(times)], keys.searchsorted(times, "right") + offset, "unsafe")
    buckets, missing = _buckets(keys[:-1]), offset + len(keys)
    return lambda values, rows: kernels.rows_by_search(
        as_read_only(np.float64, values), *buckets, offset, missing, rows
    )


def _aligned(n_lines: int, length: int, dtype: type) -> NDArray[Any]:
    """Uninitialised, and starting on a cache line."""
    size = n_lines * length * np.dtype(dtype).itemsize
    space = np.empty(size + 64, np.uint8)
    return space[-space.ctypes.data % 64 :][:size].view(dtype).reshape(n_lines, length)


def _in_groups(masks: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """One row for each group of words, with that part of every mask."""
    (n_masks, words), width = masks.shape, kernels.GROUP_WORDS
    groups = _aligned(-(-words // width), n_masks * width, np.uint64)
    groups.fill(0)
    for number, group in enumerate(groups):
        part = masks[:, number * width : (number + 1) * width]
        group.reshape(n_masks, width)[:, : part.shape[1]] = part
    return groups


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
