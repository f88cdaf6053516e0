"""How hot loops are compiled and spread over threads."""

import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import intrinsic, register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

# No kernel is passed around as a value, so none needs the wrapper for that.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL, and keep the machine code on disk."""
    # numba checks only a kernel's own file, so an upgrade of a kernel that it calls would go unnoticed.
    function.__qualname__ += f"_{_kernel_sources_digest(function.__module__.split('.')[1]):08x}"
    try:
        compiled = numba.njit(function, cache=True, nogil=True, **_OPTIONS)
    except RuntimeError:  # numba found no folder that it may write to
        return cast(Function, numba.njit(function, nogil=True, **_OPTIONS))
    # A full disk would fail the call that has just compiled, and numba has no public way to ignore that.
    with suppress(AttributeError):
        compiled._cache.save_overload = _ignored_disk_errors()(compiled._cache.save_overload)
    return cast(Function, compiled)


@contextmanager
def _ignored_disk_errors() -> Iterator[None]:
    with suppress(OSError):
        yield


def subkernel(function: Function) -> Function:
    """For a function that only kernels call, and that allocates nothing.

    It needs no wrapper for Python and no reference counting, which are most of numba's compile time.
    """
    return cast(Function, register_jitable(_nrt=False, **_OPTIONS)(function))


@cache
def _kernel_sources_digest(layer: str) -> int:
    sources = (path.read_bytes() for path in sorted((Path(__file__).parents[1] / layer).rglob("*.py")))
    return zlib.crc32(b"".join(source for source in sources if b"kernel\n" in source or b"kernel\r" in source))


def thread_count(n_jobs: int | None) -> int:
    """None means every core that numba may use, which joblib lowers in its workers; -2 means all but one."""
    cores = min(numba.config.NUMBA_NUM_THREADS, os.cpu_count() or 1)
    return int(cores if n_jobs is None else n_jobs if n_jobs > 0 else max(1, cores + 1 + n_jobs))


def map_threads(function: Callable[[Item], Result], items: Sequence[Item], threads: int) -> list[Result]:
    """Results in the order of `items`. Unlike numba's own pool, this one is safe under fork and in any thread."""
    if threads < 2 or len(items) < 2:
        return [function(item) for item in items]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))


def _count_bits(_context: Any, word: Any) -> Any:
    return numba.int64(numba.int64), lambda _context, builder, _signature, args: builder.ctpop(args[0])


def _lowest_bit(_context: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(numba.boolean, False))

    return numba.int64(numba.int64), generate


# For kernels only: the number of set bits in a 64-bit word, and the position of its lowest one.
count_bits: Callable[[Any], int] = intrinsic(_count_bits)
lowest_bit: Callable[[Any], int] = intrinsic(_lowest_bit)
