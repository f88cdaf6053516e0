"""The loops of `CompiledIndex`. Each works on one piece of a table; its last argument receives the result."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from treerules.support.compiled import kernel

GROUP_WORDS = 8  # one cache line
GROUP_SLOTS = 64 * GROUP_WORDS
STARTS_AT_ONCE = 8
_MOST_JOINED = 8
FILL, AND, OR, DECIDE = range(4)
_STRIP, _BYTE_STRIP = 512, 4096  # rows whose work arrays fit the first-level cache
u8, u32, u64 = np.uint8, np.uint32, np.uint64  # numba checks signed indices for being negative, at a cost

# Takes a piece of one column, and the line of the work array that receives the result.
Locator = Callable[[NDArray[Any], NDArray[Any]], object]


def as_read_only(dtype: type, values: NDArray[Any]) -> NDArray[Any]:
    """Contiguous and read-only, so that one compiled version serves all callers. `values` must be our own view."""
    array: NDArray[Any] = np.ascontiguousarray(values, dtype)
    array.setflags(write=False)
    return array


def as_codes(codes: NDArray[Any]) -> NDArray[Any]:
    return as_read_only(np.int8 if codes.itemsize == 1 else np.int32, codes)


@kernel
def count_starts(values: Any, starts: Any, counts: Any) -> None:
    """How many of the sorted starts each value reaches. Its binary search has no jump, so it vectorises."""
    for k in range(0, len(starts), STARTS_AT_ONCE):
        first, a, b, c, d, e, f, g = starts[k : k + STARTS_AT_ONCE]
        for i in range(len(values)):
            x = values[i]
            half = x >= d
            low, middle, high = e if half else a, f if half else b, g if half else c
            quarter = x >= middle
            reached = (x >= first) + 4 * half + 2 * quarter + (x >= (high if quarter else low))
            counts[i] = counts[i] + reached if k else reached


@kernel
def run_steps(steps: Any, lines: Any, decider: int, found: Any) -> None:
    """See `Scan`. The loops have only bytes and no jump, so that one instruction serves up to 64 rows."""
    for first in range(0, len(found), _BYTE_STRIP):
        size = min(_BYTE_STRIP, len(found) - first)
        for step in range(len(steps)):
            action, target, source, low, high = steps[step]
            at = first if source < decider else 0  # each strip reuses the start of the other lines
            given, out, low, width = lines[source, at : at + size], lines[target, :size], u8(low), u8(high - low)
            if action == FILL:
                for i in range(len(out)):
                    out[i] = low
            elif action == AND:
                for i in range(len(out)):
                    out[i] &= u8(given[i] - low) <= width
            elif action == OR:
                for i in range(len(out)):
                    out[i] |= u8(given[i] - low) <= width
            else:
                for i in range(len(out)):
                    out[i] ^= (out[i] ^ low) & -given[i]
        given, deciders = lines[decider, :size], found[first:]
        for i in range(len(given)):
            deciders[i] = given[i]


def take_objects(values: NDArray[Any], positions: NDArray[np.int32]) -> NDArray[Any]:
    """`values.take(positions)`. numpy is three times as quick if it takes four at once, from a table of all fours."""
    numbers: dict[tuple[type, Any], int] = {}
    digits = np.array([numbers.setdefault((type(value), value), len(numbers)) for value in values], u64)
    if len(numbers) > _MOST_JOINED:
        return values.take(positions)
    fours = np.array([value for _, value in numbers], object).take(np.indices([len(numbers)] * 4).reshape(4, -1).T)
    joined = np.empty(len(positions) // 4 + 1, np.intp)
    _join_in_fours(positions, digits, u64(len(numbers)), joined)
    taken: NDArray[Any] = fours.take(joined, axis=0).ravel()[: len(positions)]
    taken[-3:] = values.take(positions[-3:])  # they may not fill a four
    return taken


@kernel
def _join_in_fours(positions: Any, digits: Any, base: Any, joined: Any) -> None:
    joined[-1] = 0
    for i in range(len(joined) - 1):
        number = u64(0)
        for k in range(4):
            number = number * base + digits[u32(positions[u64(4 * i + k)])]
        joined[i] = number


@kernel
def rows_of_codes(codes: Any, keys: Any, out: Any) -> None:
    last = u32(len(keys) - 1)
    for i in range(len(codes)):
        out[i] = keys[min(u32(codes[i]), last)]


@kernel
def rows_by_search(
    values: Any,
    starts: Any,
    low: float,
    scale: float,
    before: Any,
    first_step: int,
    offset: int,
    missing: int,
    out: Any,
) -> None:
    top = len(before) - 1.0
    for first in range(0, len(values), _STRIP):
        strip, rows = values[first : first + _STRIP], out[first : first + _STRIP]
        for i in range(len(strip)):
            home = (strip[i] - low) * scale + 1.0  # exactly as for the starts; it never falls as the value rises
            home = home if home > 0.0 else 0.0
            rows[i] = np.int32(home if home < top else top)
        for i in range(len(strip)):
            rows[i] = before[rows[i]]
        step = u32(first_step)
        while step:
            ahead = starts[step - 1 :]
            for i in range(len(strip)):
                rows[i] += step * u32(strip[i] >= ahead[rows[i]])
            step = u32(step >> 1)
        for i in range(len(strip)):
            rows[i] = rows[i] + offset if strip[i] == strip[i] else missing


@kernel
def search_groups(rows: Any, masks: Any, wanted: Any, owners: Any, found: Any) -> None:
    """Each group of words is tried only on the rows that the groups before it left undecided."""
    undecided = np.arange(len(found)).astype(np.uint32)
    n_undecided = len(found)
    for group in range(len(masks)):
        table, start, n_left = masks[group], wanted[group], 0
        group_owners = owners[GROUP_SLOTS * group :]
        for k in range(n_undecided):
            i = undecided[k]
            slot = _first_slot(start, table, rows, i)
            found[i] = group_owners[slot]  # if no bit is set, the next group overwrites it
            undecided[u64(n_left)] = i
            n_left += slot == GROUP_SLOTS
        n_undecided = n_left


def _generate_first_slot(_typing: Any, start: Any, table: Any, rows: Any, column: Any) -> Any:
    """The lowest bit of `start & table[rows[0, column]] & table[rows[1, column]] & ...`, where each is one group.

    This is LLVM IR because numba has no vector type. Word by word, a whole `predict` takes about 1.5 times as long.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first, masks, picks = (
            cgutils.create_struct_proxy(kind)(context, builder, value)
            for kind, value in zip(signature.args[:3], args[:3], strict=True)
        )
        word = ir.IntType(64)
        group = ir.VectorType(word, GROUP_WORDS)

        def load_group(words: Any, position: Any) -> Any:
            address = builder.gep(words.data, [builder.mul(position, word(GROUP_WORDS))])
            return builder.load(builder.bitcast(address, group.as_pointer()), align=8)

        slots = cgutils.alloca_once_value(builder, load_group(first, word(0)))
        n_axes, width = cgutils.unpack_tuple(builder, picks.shape)
        with cgutils.for_range(builder, n_axes) as loop:
            at = builder.add(builder.mul(loop.index, width), builder.zext(args[3], word))
            row = builder.zext(builder.load(builder.gep(picks.data, [at])), word)
            builder.store(builder.and_(builder.load(slots), load_group(masks, row)), slots)
        lowest = word(0)
        for position in reversed(range(GROUP_WORDS)):
            bits = builder.extract_element(builder.load(slots), word(position))
            empty = builder.sext(builder.icmp_unsigned("==", bits, word(0)), word)
            lowest = builder.add(builder.cttz(bits, ir.IntType(1)(0)), builder.and_(empty, lowest))
        return lowest

    return types.uint64(start, table, rows, types.uint32), generate


_first_slot = intrinsic(_generate_first_slot)
