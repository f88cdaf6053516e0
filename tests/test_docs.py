"""The manual is true: its code runs, its rules parse, its links lead somewhere, and it names the whole API."""

import inspect
import re
import shlex
import shutil
import warnings
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

import treerules
from treerules.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "examples" / "README.md",
    *sorted((ROOT / "docs").glob("*.md")),
]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


@every_page
def test_the_code_runs(page, tmp_path, monkeypatch, capsys):
    """Top to bottom, in one namespace, in a folder that holds a copy of the examples."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    namespace = {"__name__": "manual"}
    for block in (token for token in tokens_of(page) if token.type == "fence"):
        code = "\n" * (block.map[0] + 1) + block.content  # so that errors give the line in the page
        if block.info == "python":
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", treerules.TreeRulesWarning)
                exec(compile(code, str(page), "exec"), namespace)
        elif block.info == "rules":
            treerules.parse(code, str(page))
        elif block.info == "console":
            for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", code.replace("\\\n", ""), re.MULTILINE):
                run_command(command, shown, capsys)


def run_command(command, shown, capsys):
    """Output that the page shows must be what is printed. A line `...` stands for any lines."""
    program, *arguments = shlex.split(command, comments=True)
    if program != "treerules" or arguments[0] in ("serve", "edit") or "--watch" in arguments:
        return
    capsys.readouterr()
    code, printed = main(arguments), capsys.readouterr()
    reports_findings = arguments[0] in ("check", "diff") or "--check" in arguments
    assert code in ((0, 1) if reports_findings else (0,)), f"{command}\n{printed.err}"
    if shown.strip():
        lines = (r"(?:.*\n)*" if line == "..." else re.escape(line) + "\n" for line in shown.rstrip().split("\n"))
        assert re.fullmatch("".join(lines), printed.out), f"{command} prints:\n{printed.out}"


@every_page
def test_relative_links_lead_somewhere(page):
    inline = (child for token in tokens_of(page) for child in token.children or ())
    for link in filter(None, (token.attrs.get("href") or token.attrs.get("src") for token in inline)):
        address = urlsplit(link)
        if not address.scheme:
            target = page.parent / unquote(address.path) if address.path else page
            assert target.exists(), link
            assert not address.fragment or address.fragment in anchors_of(target), link


def anchors_of(page):
    """As GitHub makes them from the headings."""
    tokens = tokens_of(page)
    headings = (tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


API = (ROOT / "docs" / "reference.md").read_text("utf-8").split("\n## Python API\n")[1]
# Cross-validation calls these on tables that it has typed once; users have no need of them.
INTERNAL = {"read_table", "fit_table", "predict_table", "decide_table", "probabilities_of", "tree_settings"}


def words_in_code(text):
    return set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]*)`", text))))


@pytest.mark.parametrize("name", treerules.__all__)
def test_the_api_page_has_every_public_name(name):
    public = getattr(treerules, name)
    assert name in words_in_code(API) or f"\n### {name}\n" in API
    if inspect.isfunction(public):
        assert parameters_of(public) == written_parameters(name, API)
    elif not issubclass(public, Exception):
        section = API.split(f"\n### {name}\n")[1].split("\n### ")[0]
        own = (kind for kind in public.__mro__ if kind.__module__.startswith("treerules"))
        members = {member: value for kind in own for member, value in vars(kind).items() if member[0] != "_"}
        members = {member: value for member, value in members.items() if member not in INTERNAL}
        members = {member: value for member, value in members.items() if not member.endswith("_request")}  # routing
        assert set(members) - words_in_code(section) == set()
        if name in ("RuleSet", "LiveRules"):
            for member, value in members.items():
                assert not inspect.isfunction(value) or parameters_of(value) == written_parameters(member, section)
        if name != "RuleSet":
            assert set(parameters_of(public)) - words_in_code(section) == set()


def parameters_of(function):
    return [name for name in inspect.signature(function).parameters if name != "self"]


def written_parameters(name, text):
    listed = re.search(rf"`{name}\(([^`]*)\)`", text)[1]
    return re.findall(r"(?:^|, )\**(\w+)", listed)
