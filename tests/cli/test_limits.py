"""Refusals, interruptions and a full disk, as a user of the command line meets them."""

import csv
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from threading import current_thread, main_thread

import pyarrow.csv
import pytest

from treerules.cli import main
from treerules.data import inference
from treerules.data.files.sources import quoting

EXAMPLES = Path(__file__).parents[2] / "examples"
RULES, DATA = str(EXAMPLES / "loans.rules"), str(EXAMPLES / "loans.csv")
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals, pipes and resource limits")


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def files():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize("rows", [1500, 5000])
@pytest.mark.parametrize(
    ("row", "message"),
    [("1,id{}", "limit on classes"), ("c{},a", "the limit is 500")],
)
def test_a_table_past_a_limit_is_refused(row, message, rows, capsys, monkeypatch):
    monkeypatch.setattr(inference, "MAX_CATEGORIES", 500)
    repeats = 2 if row.startswith("c") else 1  # unrepeated, they would be left out as IDs
    Path("in.csv").write_text("x,y\n" + "".join(row.format(number // repeats) + "\n" for number in range(rows)))
    assert main(["learn", "in.csv", "-t", "y", "-o", "out.rules"]) == 2
    assert message in capsys.readouterr().err
    assert list(files()) == ["in.csv"]


def test_a_huge_cell_is_read_unless_its_quote_stays_open(capsys):
    cell = "a" * (quoting.LONGEST_CELL + 1)
    Path("r.rules").write_text("if x > 0 then 1\ndefault 0")
    Path("in.csv").write_text(f'x,y\n1,"{cell}')
    assert main(["predict", "r.rules", "in.csv"]) == 2
    assert "quote that opens in row 2" in capsys.readouterr().err
    Path("in.csv").write_text(f"x,y\n1,{cell}")
    assert main(["predict", "r.rules", "in.csv"]) == 0
    assert list(csv.reader(capsys.readouterr().out.splitlines()))[1][:3] == ["1", cell, "1"]


@posix
@pytest.mark.parametrize(
    "arguments",
    [
        *(["predict", RULES, DATA, "-o", f"old.{kind}"] for kind in ("csv", "xlsx", "parquet")),
        ["export", RULES, "--force", "-o", "old.xlsx"],
        ["report", RULES, DATA, "--force", "-o", "old.html"],
        ["eval", "old.rules", DATA, "--update"],
    ],
)
def test_a_write_that_fails_part_way_loses_nothing(arguments, capsys, monkeypatch):
    import resource

    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # under the limit, Python would cache modules cut short
    Path(next(word for word in arguments if word.startswith("old."))).write_bytes(Path(RULES).read_bytes())
    before, limits = files(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]))
    try:
        code = main(arguments)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (code, files()) == (2, before)
    assert "File too large" in capsys.readouterr().err


@posix
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_stopping_a_write_leaves_the_old_file_and_no_other(stop):
    Path("out.csv").write_text("old")
    stalled = (
        "import signal, sys, time; from treerules.cli import main; from treerules.data.files import write as writers\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "writers.csv_rows = lambda *_: time.sleep(60); sys.exit(main())"
    )
    command = [sys.executable, "-c", stalled, "predict", RULES, DATA, "-o", "out.csv"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        while len(os.listdir()) == 1 and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(stop)
        assert (process.communicate()[1], process.returncode) == (b"", 128 + stop)
    assert files() == {"out.csv": b"old"}


@posix
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_that_a_library_swallows_comes_again_and_spares_the_cleaning_up(stop):
    script = f"""
import signal, sys, time
from treerules.cli import main
from treerules.language import parse

class Finalised:
    def __del__(self):
        signal.raise_signal({stop:d})

def swallow(*_):
    Finalised()
    try:
        signal.raise_signal({stop:d})
    except BaseException:
        pass
    try:
        time.sleep(20)
    finally:
        time.sleep(0.5)
        print("cleaned up")

signal.signal(signal.SIGINT, signal.default_int_handler)
parse.load_model = swallow
sys.exit(main())
"""
    result = subprocess.run([sys.executable, "-c", script, "export", RULES, "--to", "json"], capture_output=True)
    assert (result.returncode, result.stdout, result.stderr) == (128 + stop, b"cleaned up\n", b"")


@posix
def test_a_stop_while_another_thread_reads_leaves_no_copy_of_the_input(tmp_path):
    script = (
        "import os, signal, sys, time, pyarrow.csv; from treerules.cli import main\n"
        "def stall(*_): assert os.listdir(); os.kill(os.getpid(), signal.SIGTERM); time.sleep(60)\n"
        "pyarrow.csv.read_csv = stall; sys.exit(main())"
    )
    command, piped = [sys.executable, "-c", script, "predict", RULES, "-"], Path(DATA).read_bytes()
    result = subprocess.run(command, input=piped, capture_output=True, env=os.environ | {"TMPDIR": str(tmp_path)})
    assert (result.returncode, files()) == (128 + signal.SIGTERM, {})


@posix
def test_a_background_job_goes_on_ignoring_ctrl_c():
    script = (
        "import signal, sys; from treerules.cli import main; from treerules.language import parse\n"
        "signal.signal(signal.SIGINT, signal.SIG_IGN); load = parse.load_model\n"
        "parse.load_model = lambda *given: signal.raise_signal(signal.SIGINT) or load(*given); sys.exit(main())"
    )
    result = subprocess.run([sys.executable, "-c", script, "export", RULES, "--to", "json"], capture_output=True)
    assert (result.returncode, result.stdout[:1]) == (0, b"{")


def test_arrow_reads_outside_the_main_thread_where_it_would_take_over_the_signals(monkeypatch):
    read_csv, threads = pyarrow.csv.read_csv, set()
    monkeypatch.setattr(pyarrow.csv, "read_csv", lambda *given: threads.add(current_thread()) or read_csv(*given))
    assert main(["predict", RULES, DATA, "-o", "out.csv"]) == 0
    assert threads
    assert main_thread() not in threads


@pytest.mark.parametrize(("platform", "name", "code"), [("win32", None, 141), ("win32", "a?", 2), ("linux", None, 2)])
def test_windows_reports_a_closed_pipe_as_an_invalid_argument(platform, name, code):
    script = (
        "import errno, sys; from treerules.cli import main; from treerules.language import parse\n"
        f"def fail(*_): sys.platform = {platform!r}; raise OSError(errno.EINVAL, 'Invalid argument', {name!r})\n"
        "parse.load_model = fail; sys.exit(main())"
    )
    result = subprocess.run([sys.executable, "-c", script, "export", RULES, "--to", "json"], capture_output=True)
    assert (result.returncode, bool(result.stderr)) == (code, code == 2)
