import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import treerules
from treerules.cli import main, output, predict
from treerules.cli.shell import COMMANDS

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("name", COMMANDS)
def test_the_manual_names_every_option(name, capsys):
    assert main([name, "--help"]) == 0
    options = set(re.findall(r"^  (?:-\w, )?(--[a-z-]+)", capsys.readouterr().out, re.MULTILINE))
    commands, files = ((EXAMPLES.parent / "docs" / page).read_text("utf-8") for page in ("reference.md", "files.md"))
    own = set(re.findall(r"`(--[a-z-]+)", commands.split(f"\n| [`{name} ")[1].split("\n")[0]))
    shared = commands.split("## Shared options")[1].split("\n##")[0] + files.split("## Reading options")[1]
    assert options - own - set(re.findall(r"`(--[a-z-]+)", shared)) == {"--help"}
    assert own - options <= {"--no-browser"}


def test_version_and_mistakes(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"treerules {treerules.__version__}\n"
    assert main(["lern"]) == 2
    assert main(["predict", "absent.rules", "absent.csv"]) == 2
    assert "error: absent.rules" in capsys.readouterr().err


def test_ctrl_c(monkeypatch, capsys):
    def interrupt(path):
        raise KeyboardInterrupt

    monkeypatch.setattr(predict, "load", interrupt)
    assert main(["predict", "a", "b"]) == 130
    assert "Traceback" not in capsys.readouterr().err


def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "treerules", "export", EXAMPLES / "loans.rules", "--to", "json"]
    ended = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (ended.returncode, ended.stderr) == (141, b"")


def test_help_loads_no_heavy_library():
    script = (
        "import sys; from treerules.cli import main; [main([name, '--help']) for name in ('learn', 'predict')];"
        "sys.exit(' '.join({'numpy', 'pandas', 'pyarrow', 'numba'} & set(sys.modules)) or 0)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).stderr == b""


def test_a_new_process_reads_dates_from_text_and_from_zoned_timestamps(tmp_path):
    (tmp_path / "r.rules").write_text('if at = 2024-01-31 then "own day"\ndefault "other"')
    (tmp_path / "plain.csv").write_text("at\n2024-01-31\n")
    pd.DataFrame({"at": [pd.Timestamp("2024-01-31 23:00", tz="America/New_York")]}).to_parquet(tmp_path / "zoned.pq")
    script = (
        "from treerules.cli import main; main(['predict', 'r.rules', 'plain.csv']);"
        "main(['predict', 'r.rules', 'zoned.pq'])"
    )
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, cwd=tmp_path)
    assert (ended.stdout.count(b"own day"), ended.stderr) == (2, b"")


def test_a_terminal_never_obeys_the_users_text(monkeypatch, capsys):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    output.emit("a\x1b[2Jb")
    output.note("[bold]\x07")
    assert capsys.readouterr() == ("a\\u001b[2Jb\n", "note: [bold]\\u0007\n")
