"""Writes a file whole or not at all. Standard library only."""

import errno
import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from treerules.model.errors import TreeRulesError


@contextmanager
def atomic_path(path: str | os.PathLike[str], *, overwrite: bool = True) -> Iterator[Path]:
    """Yields an empty temporary file, with the same suffix, that becomes `path` if the block succeeds.

    An existing file keeps its permissions, and a symbolic link is followed. A device or pipe, such
    as /dev/stdout, cannot be replaced and is yielded itself.
    """
    given = Path(path)
    if given.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(given))
    if given.exists() and not given.is_file():
        yield given
        return
    target = Path(os.path.realpath(given))
    old = target.stat() if target.exists() else None
    if old and not overwrite:
        raise _exists(given)
    if old and not os.access(target, os.W_OK):  # renaming would get around a read-only file
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(given))
    try:
        descriptor, name = tempfile.mkstemp(given.suffix, ".treerules-", target.parent)
    except OSError as error:
        error.filename = str(given)
        raise
    temporary = Path(name)
    try:
        os.close(descriptor)
        if not old:  # mkstemp's file is private, but a new file gets the permissions that its folder gives
            temporary.unlink()
            temporary.touch(exist_ok=False)
        yield temporary
        with temporary.open("rb+") as file:
            os.fsync(file.fileno())
        if old:
            _copy_access(old, temporary)
        if not overwrite:
            _claim(temporary, target, given)
        os.replace(temporary, target)
    except OSError as error:
        if error.errno and error.filename in (None, str(temporary), temporary):
            error.filename = str(given)  # the user never asked for the temporary file
        raise
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_text(path: str | os.PathLike[str], text: str, *, overwrite: bool = True) -> None:
    """Writes UTF-8, with the line ends that `text` has."""
    with atomic_path(path, overwrite=overwrite) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")


def _exists(path: Path) -> TreeRulesError:
    return TreeRulesError(f"{path} already exists.")


def _copy_access(old: os.stat_result, temporary: Path) -> None:
    if hasattr(os, "chown"):
        with suppress(OSError):  # a member may set the group; only root may set the owner
            os.chown(temporary, -1, old.st_gid)
            os.chown(temporary, old.st_uid, -1)
    temporary.chmod(stat.S_IMODE(old.st_mode))


def _claim(temporary: Path, target: Path, given: Path) -> None:
    """Refuses a file that appeared meanwhile. A hard link does that without a race, where the disk has them."""
    try:
        os.link(temporary, target)
    except OSError:
        if target.exists():
            raise _exists(given) from None
