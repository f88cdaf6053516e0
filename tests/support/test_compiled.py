"""Kernels give the same results compiled or not, and their cache is never stale or inside the package."""

import os
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import numba
import numpy as np
import pytest

from treerules.support import kernel_cache
from treerules.support.compiled import count_bits, kernel, lowest_bit

FILES = {
    "__init__": "",
    "constants": "STEP = 1",
    "inner": "from shop.constants import STEP\nfrom treerules.support.compiled import subkernel\n"
    "@subkernel\ndef inner(x): return x + STEP",
    "middle": "from shop.inner import inner\nfrom treerules.support.compiled import kernel\n"
    "@kernel\ndef middle(x): return inner(x)",
    "outer": "from shop.middle import middle\nfrom treerules.support.compiled import kernel\n"
    "@kernel\ndef outer(x): return middle(x)",
}


def double(x):
    return 2 * x


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_bits_are_counted_and_found_alike_with_and_without_the_compiler(dtype):
    def both(word):
        return count_bits(word), lowest_bit(word)

    compiled = numba.njit(both)
    drawn = np.random.default_rng(0).integers(2**64, size=50, dtype=np.uint64).tolist()
    for number in [0, 2**64 - 1, *(1 << shift for shift in range(64)), *drawn]:
        digits = f"1{number:064b}"[::-1]
        word = np.uint64(number).view(dtype)
        assert compiled(word) == both(word) == (digits.count("1") - 1, digits.index("1"))


def test_the_cache_is_outside_the_package_and_follows_edits_in_other_files(tmp_path):
    package = tmp_path / "shop"
    package.mkdir()
    for name, text in FILES.items():
        (package / f"{name}.py").write_text(text)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    environment |= {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}

    def result_and_hits():
        code = "from shop.outer import outer; print(outer(10), len(outer.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-Bc", code], cwd=tmp_path, env=environment, text=True).split()

    assert result_and_hits() == ["11", "0"]
    assert result_and_hits() == ["11", "1"]
    (package / "constants.py").write_text("STEP = 2")
    assert result_and_hits() == ["12", "0"]
    (package / "inner.py").write_text(FILES["inner"].replace("+", "-"))
    assert result_and_hits() == ["8", "0"]
    assert {path.suffix for path in package.rglob("*")} == {".py"}


def test_the_users_cache_setting_is_followed_and_left_as_it_was(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert kernel(double)(2) == 4
    assert list((tmp_path / "treerules").rglob("*.nbc"))
    assert str(tmp_path) == numba.config.CACHE_DIR


def test_kernels_run_where_no_folder_can_be_made(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "file"))
    compiled = kernel(double)
    assert compiled(2) == 4
    assert compiled.stats.cache_path is None


def test_an_unusable_part_of_the_cache_does_not_send_code_into_the_package(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    place = Path(kernel(double).stats.cache_path)
    place.rmdir()
    place.touch()
    assert kernel(double).stats.cache_path is None


def test_kernels_run_on_a_full_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(kernel_cache.shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(0))
    assert kernel(double)(2) == 4
    assert not list(tmp_path.rglob("*.nb?"))
