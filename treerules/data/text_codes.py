"""Codes for a long Arrow column of few, short texts, several times as fast as Arrow's own hashing."""

from typing import Any

import numba
import numpy as np
import pyarrow as pa
from numba.extending import intrinsic

from treerules.data.columns import MISSING_CODE
from treerules.data.raw import Coded
from treerules.support.compiled import kernel, subkernel

_MOST_TEXTS = 127  # codes are int8
_MOST_WORDS = 8  # a text is held as its length, then words of eight bytes, padded with zeros
_SLOT_BITS = 13  # so sparse that nearly every text is found at the first try
u64 = np.uint64
_WORD, _SCRAMBLE = u64(8), u64(0x9E3779B97F4A7C15)


def code_few_texts(array: Any) -> Coded | None:
    """None if the texts are too many or too long."""
    codes, done, count = np.empty(len(array), np.int8), 0, 0
    texts, slots = np.zeros((_MOST_TEXTS + 1, 1 + _MOST_WORDS), u64), np.full(1 << _SLOT_BITS, -1, np.int8)
    for chunk in filter(len, getattr(array, "chunks", [array])):
        valid, offsets, content = (np.frombuffer(memoryview(part or b"").toreadonly(), "B") for part in chunk.buffers())
        if len(content) < _WORD:
            content = np.frombuffer(content.tobytes().ljust(_WORD), "B")
        ends = np.frombuffer(offsets, "i4" if pa.types.is_string(chunk.type) else "i8", chunk.offset + len(chunk) + 1)
        count = _code_chunk(valid, ends, content, chunk.offset, texts, slots, count, codes[done : done + len(chunk)])
        if count < 0:
            return None
        done += len(chunk)
    return Coded(codes, [text[1:].tobytes()[: text[0]].decode() for text in texts[:count]])


@kernel
def _code_chunk(valid: Any, ends: Any, content: Any, first: int, texts: Any, slots: Any, count: int, codes: Any) -> int:
    """Returns the new number of `texts`, or -1 to give up. `valid` is Arrow's bitmap, empty if nothing is null."""
    address, size = u64(content.ctypes.data), u64(len(content))
    for i in range(len(codes)):
        row = u64(first + i)
        if len(valid) and not valid[row >> u64(3)] >> (row & u64(7)) & 1:
            codes[i] = MISSING_CODE
            continue
        start, end = u64(ends[row]), u64(ends[row + u64(1)])
        length = end - start
        if length > 8 * _MOST_WORDS:
            return -1
        head = _word(address, start, end, size)
        digest, at = (head + length) * _SCRAMBLE, start + _WORD
        while at < end:
            digest, at = (digest ^ digest >> u64(32) ^ _word(address, at, end, size)) * _SCRAMBLE, at + _WORD
        slot = digest >> u64(64 - _SLOT_BITS)
        while slots[slot] >= 0:
            code, at = u64(slots[slot]), _WORD
            same = texts[code, 0] == length and texts[code, 1] == head
            while same and at < length:
                same, at = texts[code, at // _WORD + u64(1)] == _word(address, start + at, end, size), at + _WORD
            if same:
                break
            slot = (slot + u64(1)) % u64(1 << _SLOT_BITS)
        if slots[slot] < 0:
            if count == _MOST_TEXTS:
                return -1
            slots[slot], texts[count, 0] = count, length
            for word in range((np.int64(length) + 7) // 8):
                texts[count, 1 + word] = _word(address, start + u64(8 * word), end, size)
            count += 1
        codes[i] = slots[slot]
    return count


@subkernel
def _word(address: Any, start: Any, end: Any, size: Any) -> Any:
    """Up to eight bytes from `start` to `end`, little-endian, of the `size` bytes at `address`; never beyond those."""
    if start == end:
        return u64(0)
    first = min(start, size - _WORD)
    return _load(address + first) >> _WORD * (start - first) & ~u64(0) >> _WORD * (_WORD - min(end - start, _WORD))


def _unaligned_load(_context: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.load(builder.inttoptr(args[0], context.get_value_type(numba.uint64).as_pointer()), align=1)

    return numba.uint64(address), generate


_load: Any = intrinsic(_unaligned_load)
