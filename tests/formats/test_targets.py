"""What all targets share, through `export` and the command line."""

import pickle

import pytest

from treerules.cli import main
from treerules.formats.targets import TARGET_BY_SUFFIX, export
from treerules.language.parse import parse_model
from treerules.model.errors import TreeRulesError

RULES = 'rule minor: if âge < 18 then "refer" default "ok"'


@pytest.fixture
def rules(tmp_path):
    path = tmp_path / "ages.rules"
    path.write_text(RULES, "utf-8")
    return str(path)


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("pmm", {}, "Did you mean 'pmml'"),
        ("python", {"dialect": "sqlite"}, "no option 'dialect'"),
        ("sql", {"gives": "reason"}, "'outcome' or 'rule'"),
    ],
)
def test_wrong_arguments_are_named(target, options, message):
    with pytest.raises(TreeRulesError, match=message):
        export(parse_model(RULES), target, **options)


@pytest.mark.parametrize("target", ["sql", "python", "jsonlogic", "dmn", "pmml"])
def test_the_header_says_what_an_export_takes(target):
    model = parse_model(RULES)
    assert "are missing values" in export(model, target)
    assert model.fingerprint in export(model, target)


def test_divisors_within_divisors_are_refused_where_they_would_be_repeated():
    model = parse_model(f"let y = {'1 / (x + ' * 40}x{')' * 40} if y > 1 then 1 default 0")
    with pytest.raises(TreeRulesError, match="written out in full, `let` 'y'") as caught:
        export(model, "sql")
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    assert len(export(model, "python")) < 1_000_000


def test_a_long_let_is_not_repeated_without_end():
    lets = "".join(f"let y{n + 1} = y{n} + y{n}\n" for n in range(12))
    model = parse_model(lets + "".join(f"if y12 > {n} then 1\n" for n in range(200)) + "default 0")
    with pytest.raises(TreeRulesError, match="written out in full"):
        export(model, "sql")
    with pytest.raises(TreeRulesError, match="too long to write out"):
        export(model, "jsonlogic")
    assert len(export(model, "pmml")) < 300_000


def test_the_command_prints_the_export(rules, capsys):
    assert main(["export", rules, "--to", "sql", "--dialect", "sqlite", "--gives", "rule"]) == 0
    assert capsys.readouterr().out == export(parse_model(RULES), "sql", dialect="sqlite", gives="rule")


@pytest.mark.parametrize(("suffix", "target"), TARGET_BY_SUFFIX.items())
def test_the_extension_names_the_format(rules, tmp_path, suffix, target):
    output = tmp_path / f"out{suffix}"
    assert main(["export", rules, "-o", str(output)]) == 0
    assert output.read_bytes().startswith(b"PK" if target == "xlsx" else export(parse_model(RULES), target).encode())


def test_the_command_loses_no_file(rules, tmp_path, capsys):
    output = tmp_path / "out.py"
    output.write_text("mine")
    assert main(["export", rules, "-o", str(output)]) == 2
    assert main(["export", rules, "-o", str(output), "--force", "--dialect", "sqlite"]) == 2
    assert output.read_text() == "mine"
    assert main(["export", rules, "--to", "sql", "-o", rules, "--force"]) == 2
    assert "is an input of this command" in capsys.readouterr().err
    assert main(["export", rules, "-o", str(output), "--force"]) == 0


@pytest.mark.parametrize(("arguments", "message"), [([], "--to"), (["--to", "xlsx"], "-o")])
def test_the_command_asks_for_what_it_lacks(rules, capsys, arguments, message):
    assert main(["export", rules, *arguments]) == 2
    assert message in capsys.readouterr().err
