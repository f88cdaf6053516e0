"""The array types that the kernels take, declared once so that each kernel compiles once."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
# Unsigned, because numba then omits its check for negative indices.
Rows = NDArray[np.uint32]
Labels = NDArray[np.uint16]
Codes = NDArray[np.unsignedinteger[Any]]
# A set of rows: row i is bit i % 64 of word i // 64. Signed, because numba mixes uint64 and int64 into floats.
Bits = NDArray[np.int64]

# In a kernel, `int(code)` stays unsigned and narrow; this widens it.
signed: Callable[[Any], int] = np.int64  # type: ignore[assignment]


def pack(mask: Flags) -> Bits:
    """Flags along the last axis as bitsets."""
    packed = np.packbits(mask, axis=-1, bitorder="little")
    padded = np.zeros((*mask.shape[:-1], (mask.shape[-1] + 63) // 64 * 8), np.uint8)
    padded[..., : packed.shape[-1]] = packed
    return padded.view("<i8")


def unpack(bits: Bits, length: int) -> Flags:
    return np.unpackbits(np.ascontiguousarray(bits).view(np.uint8), axis=-1, count=length, bitorder="little").view(bool)
