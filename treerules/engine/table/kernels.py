"""The loops of `CompiledIndex`. Each works on one piece of a table; its last argument receives the result."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from treerules.support.compiled import kernel, lowest_bit

GROUP_WORDS = 8  # one cache line
GROUP_SLOTS = 64 * GROUP_WORDS
FLIPS_AT_ONCE = 4
_STRIP = 512  # rows whose work arrays fit the first-level cache
u32, u64 = np.uint32, np.uint64  # numba checks signed indices for being negative, at a cost


@kernel
def narrow_by_codes(codes: Any, masks: Any, slots: Any) -> None:
    last = u32(len(masks) - 1)
    for i in range(len(codes)):
        slots[i] &= masks[min(u32(codes[i]), last)]  # the missing code wraps round to a large number


@kernel
def narrow_by_flips(values: Any, starts: Any, flips: Any, lowest: Any, missing: Any, slots: Any) -> None:
    """A value's mask is `lowest` with the flips of every start that it reaches. No look-up, so it vectorises."""
    masks = np.empty(_STRIP, np.uint64)
    for first in range(0, len(values), _STRIP):
        strip, out = values[first : first + _STRIP], slots[first : first + _STRIP]
        for k in range(0, len(starts), FLIPS_AT_ONCE):
            a, b, c, d = starts[k], starts[k + 1], starts[k + 2], starts[k + 3]
            fa, fb, fc, fd = flips[k], flips[k + 1], flips[k + 2], flips[k + 3]
            is_first, is_last = k == 0, k + FLIPS_AT_ONCE == len(starts)
            for i in range(len(strip)):
                x = strip[i]
                mask = lowest if is_first else masks[i]
                mask ^= (fa & -u64(x >= a)) ^ (fb & -u64(x >= b)) ^ (fc & -u64(x >= c)) ^ (fd & -u64(x >= d))
                if is_last:
                    out[i] &= mask ^ ((lowest ^ missing) & -u64(x != x))
                else:
                    masks[i] = mask


@kernel
def keep_first_owners(slots: Any, owners: Any, found: Any) -> None:
    for i in range(len(found)):
        owner = owners[u64(lowest_bit(np.int64(slots[i])))]  # 64 if no bit is set
        found[i] = min(found[i], owner | (np.int32(slots[i] == 0) << 30))  # no branch: it could not be predicted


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
