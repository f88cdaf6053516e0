import os
import stat
import subprocess
import sys

import pytest

from treerules import TreeRulesError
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
