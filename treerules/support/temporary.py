"""Temporary copies of a user's data, which must not outlive the process."""

import shutil
from contextlib import ExitStack
from io import BufferedIOBase
from pathlib import Path
from tempfile import mkstemp
from typing import BinaryIO

_copies: set[Path] = set()


def copy_to_disk(stream: BinaryIO | BufferedIOBase, stack: ExitStack) -> Path:
    """The copy is removed when `stack` closes."""
    descriptor, name = mkstemp(prefix="treerules-")
    _copies.add(path := Path(name))
    stack.callback(_remove, path)
    with open(descriptor, "wb") as copy:
        shutil.copyfileobj(stream, copy)
    return path


def remove_copies() -> None:
    """For an exit that runs no finalisers."""
    for path in [*_copies]:
        _remove(path)


def _remove(path: Path) -> None:
    path.unlink(missing_ok=True)
    _copies.discard(path)
