"""Writes a file whole or not at all. Standard library only."""

import errno
import os
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from treerules.model.errors import TreeRulesError

_PAUSES = 0.01, 0.05, 0.2, 0.75, 2  # seconds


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
    # Named before it exists, so that no signal can come between making it and knowing what to remove.
    temporary = target.with_name(f".treerules-{os.urandom(8).hex()}{given.suffix}")
    try:
        temporary.touch(0o600 if old else 0o666, exist_ok=False)
        yield temporary
        _flush_to_disk(temporary)
        if old:
            _copy_access(old, temporary)
        if not overwrite:
            _claim(temporary, target, given)
        _replace(temporary, target)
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


def _flush_to_disk(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())
        if sys.platform == "darwin":  # there, fsync leaves the data in the drive's own cache
            import fcntl

            with suppress(OSError):  # not every file system has it
                fcntl.fcntl(file, fcntl.F_FULLFSYNC)


def _replace(temporary: Path, target: Path) -> None:
    """Windows refuses while the target is open, as it briefly is for a service that reloads it."""
    for pause in _PAUSES if sys.platform == "win32" else ():
        with suppress(PermissionError):
            return os.replace(temporary, target)
        time.sleep(pause)
    return os.replace(temporary, target)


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
