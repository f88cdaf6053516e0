"""`treerules fmt`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from treerules.cli.common import JsonOption
from treerules.cli.output import emit, emit_json, say
from treerules.language.errors import RuleFileError
from treerules.language.formatter import format_model
from treerules.language.parse import is_json, parse_model, read_rule_stream, read_rule_text
from treerules.language.rule_file import Revision
from treerules.support.atomic import write_text

_STANDARD_INPUT = Path("-")


def command(
    rules: Annotated[
        list[Path], typer.Argument(metavar="RULES...", help="Rule files, or - to format standard input to output.")
    ],
    check: Annotated[bool, typer.Option("--check", help="Change nothing; exit with 1 if a file would change.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Rewrite rule files in the canonical layout, with every comment kept."""
    if _STANDARD_INPUT in rules and not check:
        if len(rules) > 1 or as_json:
            raise typer.BadParameter("- prints the formatted rules, so it goes with no other file and no --json.")
        emit(_formatted(_read(_STANDARD_INPUT), "<stdin>"))
        return
    # Every file is parsed before any is written, so a fault in one changes none.
    texts = {path: _read(path) for path in rules}
    changes = {path: new for path, old in texts.items() if (new := _formatted(old, str(path))) != old}
    for path, text in changes.items():
        if not check:
            write_text(path, text)
        if not as_json:
            emit(f"{'Would format' if check else 'Formatted'} {path}")
    if as_json:
        unchanged = [str(path) for path in texts if path not in changes]
        emit_json({"changed": list(map(str, changes)), "unchanged": unchanged, "written": not check})
    elif not changes:
        say("Already formatted.")
    if check and changes:
        raise typer.Exit(1)


def _read(path: Path) -> str:
    return read_rule_stream(sys.stdin.buffer, "<stdin>") if path == _STANDARD_INPUT else read_rule_text(path)


def _formatted(text: str, filename: str) -> str:
    if is_json(text):
        raise RuleFileError("This is JSON, and fmt formats rule text only.", filename=filename)
    formatted = format_model(parse_model(text, filename))
    # A file keeps its line ends and byte order mark, so that --check passes on a Windows checkout.
    return Revision(text).edited(formatted).content
