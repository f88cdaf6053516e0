import os
import stat
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from treerules import TreeRulesError
from treerules.support import atomic
from treerules.support.atomic import atomic_path, write_text

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions, links and limits")


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "a.rules"
    path.write_text("old")
    return path


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_text_is_utf8_with_its_own_line_ends(old):
    write_text(old, "é\r\nb\n")
    assert old.read_bytes() == b"\xc3\xa9\r\nb\n"
    assert os.listdir(old.parent) == ["a.rules"]


def test_ctrl_c_leaves_the_old_file_and_nothing_else(old):
    def interrupted():
        with atomic_path(old) as temporary:
            temporary.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert contents(old.parent) == {"a.rules": "old"}


@posix_only
def test_a_write_that_runs_out_of_room_leaves_the_old_file_and_names_it(old):
    script = f"""
import resource
from treerules.support.atomic import write_text
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
write_text({str(old)!r}, "x" * 5000)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stderr.endswith(f"File too large: {str(old)!r}\n")
    assert contents(old.parent) == {"a.rules": "old"}


@posix_only
def test_permissions_and_links_are_kept(old):
    old.chmod(0o640)
    link = old.with_name("link")
    link.symlink_to(old.name)
    write_text(link, "new")
    assert (link.is_symlink(), old.read_text(), stat.S_IMODE(old.stat().st_mode)) == (True, "new", 0o640)


def test_a_new_file_gets_the_usual_permissions(old):
    write_text(old.with_name("b"), "new", overwrite=False)
    assert old.with_name("b").stat().st_mode == old.stat().st_mode
    assert contents(old.parent) == {"a.rules": "old", "b": "new"}


def test_a_file_that_appears_meanwhile_is_not_replaced(tmp_path):
    with pytest.raises(TreeRulesError, match="exists"), atomic_path(tmp_path / "a", overwrite=False):
        (tmp_path / "a").write_text("theirs")
    assert contents(tmp_path) == {"a": "theirs"}


@posix_only
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    write_text(tmp_path / "pipe", "text")
    assert os.read(reader, 10) == b"text"
    os.close(reader)


def test_a_missing_folder_is_reported_under_the_name_given(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"a\.rules"):
        write_text(tmp_path / "none" / "a.rules", "")


def test_a_signal_just_as_the_temporary_file_appears_leaves_nothing(old, monkeypatch):
    touch = Path.touch

    def interrupted(*arguments, **options):
        touch(*arguments, **options)
        raise SystemExit

    monkeypatch.setattr(Path, "touch", interrupted)
    with pytest.raises(SystemExit):
        write_text(old, "new")
    assert contents(old.parent) == {"a.rules": "old"}


def test_windows_waits_a_while_for_a_reader_to_close_the_file(old, monkeypatch):
    replace, pauses, busy_for = os.replace, [], 2

    def refusing(source, target):
        if len(pauses) < busy_for:
            raise PermissionError(13, "Access is denied", source)
        replace(source, target)

    monkeypatch.setattr(atomic, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(atomic, "time", SimpleNamespace(sleep=pauses.append))
    monkeypatch.setattr(os, "replace", refusing)
    write_text(old, "new")
    busy_for = 100
    with pytest.raises(PermissionError, match=r"a\.rules"):
        write_text(old, "newer")
    assert contents(old.parent) == {"a.rules": "new"}


def test_macos_flushes_the_drive_before_the_old_file_goes(old, monkeypatch):
    calls = []
    fcntl = SimpleNamespace(F_FULLFSYNC=51, fcntl=lambda file, command: calls.append((command, old.read_text())))
    monkeypatch.setitem(sys.modules, "fcntl", fcntl)
    monkeypatch.setattr(atomic, "sys", SimpleNamespace(platform="darwin"))
    write_text(old, "new")
    assert calls == [(51, "old")]
