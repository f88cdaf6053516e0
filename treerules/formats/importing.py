"""The formats that rules are imported from, and what their importers share.

Each importer is a module of this package with a function `read(content, filename, **options)`. It builds a model from
plain nodes and returns it through `checked`.
"""

from collections.abc import Sequence
from importlib import import_module
from inspect import signature
from os import PathLike, fspath
from pathlib import Path

from treerules.formats.targets import refuse_unknown_options
from treerules.language.errors import RuleFileError
from treerules.language.formatter import format_model, format_rule
from treerules.language.limits import MAX_FILE_BYTES
from treerules.language.parse import parse_model
from treerules.model.errors import TreeRulesError
from treerules.model.rules import RuleModel

IMPORTER_BY_SUFFIX = {
    ".sql": "code.sql.importer",
    ".dmn": "standards.dmn.importer",
    ".xlsx": "readable.xlsx.importer",
}


def import_model(path: str | PathLike[str], **options: object) -> RuleModel:
    """The rules in a file of another format, which its extension names. An option that is None is not given."""
    filename, suffix = fspath(path), Path(path).suffix.lower()
    if suffix not in IMPORTER_BY_SUFFIX:
        known = ", ".join(IMPORTER_BY_SUFFIX)
        raise TreeRulesError(f"Cannot import {filename}: the file's name must end in one of {known}.")
    read = import_module(f"treerules.formats.{IMPORTER_BY_SUFFIX[suffix]}").read
    given = {name: value for name, value in options.items() if value is not None}
    refuse_unknown_options(f"The import of {suffix} files", given, list(signature(read).parameters)[2:])
    with open(path, "rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise RuleFileError(f"A file to import may hold at most {MAX_FILE_BYTES // 10**6} MB.", filename=filename)
    model: RuleModel = read(content, filename, **given)
    return model


def checked(model: RuleModel, filename: str, places: Sequence[str] = ()) -> RuleModel:
    """The model as its own text parses, so that it has passed every check and limit of a rule file.

    `places` says where each of `model.deciders` came from, such as "line 7" or "row 12", for the error.
    """
    try:
        text = format_model(model)
    except RecursionError:
        raise RuleFileError("A condition or formula is nested too deeply.", filename=filename) from None
    if len(text.encode(errors="replace")) > MAX_FILE_BYTES:
        raise RuleFileError(f"The rules would take over {MAX_FILE_BYTES // 10**6} MB.", filename=filename)
    try:
        return parse_model(text, filename)
    except RuleFileError as error:
        place = _place(model, text, error.span.line, places) if error.span else None
        cause = f"{error.message} As a rule file, it would read: {error.line.strip()[:200]}"
        raise RuleFileError(f"{place}: {cause}" if place else cause, hint=error.hint, filename=filename) from None


def _place(model: RuleModel, text: str, line: int, places: Sequence[str]) -> str | None:
    """The place of the rule that covers this line of the text."""
    offset, end = sum(len(part) + 1 for part in text.split("\n")[: line - 1]), 0
    for rule, place in zip(model.deciders, places, strict=False):
        written = format_rule(rule).strip("\n")
        start = text.find(written, end)
        end = start + len(written)
        if start <= offset < end:
            return place
    return None
