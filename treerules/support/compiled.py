"""How hot loops are compiled and spread over threads."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import overload, register_jitable

from treerules.support.interrupts import in_background, stop_if_interrupted
from treerules.support.kernel_cache import cached, module_digest

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL, and keep the machine code on disk."""
    return cast(Function, cached(function, nogil=True, error_model="numpy"))


def subkernel(function: Function) -> Function:
    """For a function that only kernels call. It needs no wrapper for Python, so it compiles sooner."""
    module_digest(function.__module__)  # the digests of its callers build on this one
    return cast(Function, register_jitable(error_model="numpy")(function))


def section(function: Function) -> Function:
    """A kernel that numba pastes into the kernels that call it. For a one-liner, or a function that is called once.

    Otherwise it would be optimised on its own, and then again inside each function above it.
    """
    return cast(Function, cached(function, nogil=True, error_model="numpy", inline="always"))


def thread_count(n_jobs: int | None) -> int:
    """None means every core that numba may use, which joblib lowers in its workers; -2 means all but one."""
    cores = min(numba.config.NUMBA_NUM_THREADS, os.cpu_count() or 1)
    return int(cores if n_jobs is None else n_jobs if n_jobs > 0 else max(1, cores + 1 + n_jobs))


def map_threads(function: Callable[[Item], Result], items: Sequence[Item], threads: int) -> list[Result]:
    """Results in the order of `items`. Unlike numba's own pool, this one is safe under fork and in any thread."""

    def run(item: Item) -> Result:
        stop_if_interrupted()
        return function(item)

    if threads < 2 or len(items) < 2:
        return [run(item) for item in items]
    return in_background([partial(run, item) for item in items], threads)


def count_bits(word: Any) -> int:
    """The number of set bits in a 64-bit word, signed or not."""
    return (int(word) % 2**64).bit_count()


def lowest_bit(word: Any) -> int:
    """The position of the lowest set bit in a 64-bit word, or 64 if none is set."""
    return count_bits(~int(word) & (int(word) - 1))


# What kernels run for the two functions above. LLVM knows both idioms, and makes one instruction of each.
@partial(numba.njit, inline="always")
def _ones(bits: Any) -> Any:
    bits = bits - ((bits >> np.uint64(1)) & np.uint64(0x5555555555555555))
    bits = (bits & np.uint64(0x3333333333333333)) + ((bits >> np.uint64(2)) & np.uint64(0x3333333333333333))
    bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((bits * np.uint64(0x0101010101010101)) >> np.uint64(56))


overload(count_bits)(lambda word: lambda word: _ones(np.uint64(word)))
overload(lowest_bit)(lambda word: lambda word: _ones(~np.uint64(word) & (np.uint64(word) - np.uint64(1))))
