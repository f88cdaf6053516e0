"""Codes for a long Arrow column of few, short texts, in half the time of Arrow's own hashing."""

from typing import Any

import numpy as np
import pyarrow as pa

from treerules.data.columns import MISSING_CODE
from treerules.data.raw import Coded
from treerules.support.compiled import kernel, subkernel

_MOST_TEXTS = 127  # codes are int8
_MOST_WORDS = 8  # a text is held as its length, then words of eight bytes, padded with zeros
_SLOT_BITS = 13  # so sparse that nearly every text is found at the first try
u64 = np.uint64
_WORD, _SCRAMBLE = u64(8), u64(0x9E3779B97F4A7C15)


def code_few_texts(array: Any) -> Coded | None:
    """None if the texts are too many or too long. The buffers are read as Arrow's columnar format lays them out."""
    codes, done, count = np.empty(len(array), np.int8), 0, 0
    texts, slots = np.zeros((_MOST_TEXTS, 1 + _MOST_WORDS), u64), np.full(1 << _SLOT_BITS, -1, np.int8)
    for chunk in filter(len, getattr(array, "chunks", [array])):
        valid, offsets, *rest = (np.frombuffer(memoryview(part or b"").toreadonly(), "B") for part in chunk.buffers())
        viewed = pa.types.is_string_view(chunk.type)
        content = offsets if viewed else rest[0]
        if len(content) < _WORD:
            content = np.frombuffer(content.tobytes().ljust(8), "B")
        n_rows, out = chunk.offset + len(chunk), codes[done : done + len(chunk)]
        kind = "i8" if pa.types.is_large_string(chunk.type) else "i4"
        ends = np.frombuffer(offsets, kind, 4 * n_rows if viewed else n_rows + 1)
        count = _code_chunk(valid, ends, content, viewed, chunk.offset, texts, slots, count, out)
        if count < 0:
            return None
        done += len(chunk)
    return Coded(codes, [text[1:].astype("<u8").tobytes()[: text[0]].decode() for text in texts[:count]])


@kernel
def _code_chunk(
    valid: Any, ends: Any, content: Any, viewed: bool, first: int, texts: Any, slots: Any, count: int, codes: Any
) -> int:
    """Returns the new number of `texts`, or -1 to give up. `valid` is Arrow's bitmap, empty if nothing is null.

    Texts that are `viewed` have 16 bytes each: the length, and then the text itself if it fits.
    """
    for i in range(len(codes)):
        row = u64(first + i)
        if len(valid) and not valid[row >> u64(3)] >> (row & u64(7)) & 1:
            codes[i] = MISSING_CODE
            continue
        start = u64(16) * row + u64(4) if viewed else u64(ends[row])
        end = start + u64(ends[u64(4) * row]) if viewed else u64(ends[row + u64(1)])
        length = end - start
        if length > (12 if viewed else 8 * _MOST_WORDS):
            return -1
        head = _word(content, start, end)
        digest, at = (head + length) * _SCRAMBLE, start + _WORD
        while at < end:
            digest, at = (digest ^ digest >> u64(32) ^ _word(content, at, end)) * _SCRAMBLE, at + _WORD
        slot = digest >> u64(64 - _SLOT_BITS)
        while slots[slot] >= 0:
            code, at = u64(slots[slot]), _WORD
            same = texts[code, 0] == length and texts[code, 1] == head
            while same and at < length:
                same, at = texts[code, at // _WORD + u64(1)] == _word(content, start + at, end), at + _WORD
            if same:
                break
            slot = (slot + u64(1)) % u64(1 << _SLOT_BITS)
        if slots[slot] < 0:
            if count == _MOST_TEXTS:
                return -1
            slots[slot], texts[count, 0] = count, length
            for word in range((np.int64(length) + 7) // 8):
                texts[count, 1 + word] = _word(content, start + u64(8 * word), end)
            count += 1
        codes[i] = slots[slot]
    return count


@subkernel
def _word(content: Any, start: Any, end: Any) -> Any:
    """Up to eight bytes from `start` to `end`, little-endian. The compiler makes one load of the loop."""
    first, word = min(start, u64(len(content)) - _WORD), u64(0)
    for byte in range(8):
        word |= u64(content[first + u64(byte)]) << u64(8 * byte)
    kept = ~u64(0) >> _WORD * ((_WORD - min(end - start, _WORD)) & u64(7))
    return word >> _WORD * ((start - first) & u64(7)) & kept if start < end else u64(0)
