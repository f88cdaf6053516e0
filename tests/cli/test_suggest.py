import json

import pytest

from treerules.cli import main

TEXT = '\ufeff# Café\r\ntarget y\r\nIF   a>80 THEN "bad"   # too high?\r\n\r\n\r\ndefault "good"'


@pytest.fixture
def files(tmp_path):
    rules, data = tmp_path / "a.rules", tmp_path / "a.csv"
    rules.write_bytes(TEXT.encode())
    data.write_text("a,y\n" + "".join(f"{a / 4},{'bad' if a > 200 else 'good'}\n" for a in range(400)))
    return rules, data


def test_apply_changes_no_other_byte(files, capsys):
    arguments = ["suggest", *map(str, files)]
    assert main(arguments) == 0
    assert "1. In the rule on line 3, change `a > 80` to `a > 50`.\n   Mends 120 rows" in capsys.readouterr().out
    assert main([*arguments, "--apply", "2"]) == 2
    assert "only 1 edit" in capsys.readouterr().err
    assert files[0].read_bytes() == TEXT.encode()
    assert main([*arguments, "--apply", "1", "--json"]) == 0
    edit = json.loads(capsys.readouterr().out)["suggestions"][0]["edit"]
    assert (edit["line"], edit["column"], edit["end_column"], edit["replacement"]) == (3, 8, 10, "50")
    assert files[0].read_bytes() == TEXT.replace("80", "50").encode()
    assert main(arguments) == 0
    assert "No edit gains more than luck" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--target", "z"], "'z'"),
        (["--group", "who"], "'who'"),
        (["--flag-rate", "10"], "such as 10% or 0.1"),
        (["--monotone", "b=increasing"], "'b'"),
    ],
)
def test_bad_options_are_named(files, capsys, options, message):
    assert main(["suggest", *map(str, files), *options]) == 2
    assert message in capsys.readouterr().err
