"""Where the machine code of kernels is kept, and how old code is told from current code.

numba's own choice is the package's `__pycache__`. Files there would outlive an uninstall, and the folder that holds
them would hide the next editable install. So they go to the user's cache folder.
"""

import hashlib
import inspect
import shutil
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from numbers import Number
from pathlib import Path
from typing import Any

import numba
import numpy as np
from platformdirs import user_cache_path

# If numba cannot save a kernel, the call that compiled it fails. So a disk with less room than this is not used.
_BYTES_NEEDED = 64 * 2**20
_setting_lock = threading.Lock()
_digests: dict[str, str] = {}


def cached(function: Callable[..., Any], **options: Any) -> Any:
    """`numba.njit(function, **options)`, kept on disk if there is a place for it."""
    # RuntimeError: the user has no home, or numba may write nowhere.
    with _setting_lock, suppress(OSError, RuntimeError):
        users_setting = numba.config.CACHE_DIR
        folder = _root() / module_digest(function.__module__)
        if not numba.config.DISABLE_JIT and _has_room(folder):
            # numba reads the setting as it decorates, so the user's own functions keep their place.
            numba.config.CACHE_DIR = str(folder)
            try:
                compiled = numba.njit(function, cache=True, **options)
            finally:
                numba.config.CACHE_DIR = users_setting
            if Path(compiled.stats.cache_path).is_relative_to(folder):  # else numba fell back on `__pycache__`
                return compiled
    return numba.njit(function, **options)


def cache_is_new() -> bool:
    """Whether no kernel has been defined yet, by any process. Defining one makes its folder."""
    with suppress(OSError, RuntimeError):
        return not numba.config.DISABLE_JIT and not _root().exists()
    return False


def _root() -> Path:
    setting = numba.config.CACHE_DIR
    root = Path(setting) / "treerules" if setting else user_cache_path("treerules", appauthor=False)
    return root.expanduser().absolute()


def awaits_compiling(kernel: Any) -> bool:
    """Whether the kernel has a place on disk, where no process has put it yet."""
    folder = None if numba.config.DISABLE_JIT else kernel.stats.cache_path
    return folder is not None and not any(Path(folder).glob(f"*.{kernel.__name__}-*.nbi"))


def module_digest(name: str) -> str:
    """Changes with anything that a module's kernels may compile in. Taken when its first kernel is defined.

    numba looks only at a kernel's own file, and would miss a change in a callee or constant that the file imports.
    """
    if name not in _digests:
        module = sys.modules[name]
        parts, imported = [_source(name)], set()
        for key, value in vars(module).items():
            if _is_constant(value) and not key.startswith("__"):
                parts.append(repr((key, value)))
            elif isinstance(value, np.ndarray):
                parts.append(repr((key, value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest())))
            elif inspect.ismodule(value):
                imported.add(value.__name__)
            else:
                imported.add(str(getattr(value, "__module__", None)))
        packages = {name.partition(".")[0], "treerules"}
        ours = sorted(other for other in imported - {name} if other.partition(".")[0] in packages)
        parts += [_digests.get(other) or _source(other) for other in ours]
        _digests[name] = hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
    return _digests[name]


def _source(module: str) -> str:
    path = Path(sys.modules[module].__file__ or "")
    # In a frozen program or a zip archive there is no such file, and numba checks the whole bundle.
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else ""


def _is_constant(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return isinstance(value, Number | str | type | np.generic | np.dtype)


def _has_room(folder: Path) -> bool:
    folder.mkdir(parents=True, exist_ok=True)
    return shutil.disk_usage(folder).free >= _BYTES_NEEDED
