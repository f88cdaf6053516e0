"""From text to the typed model. A file is accepted whole or not at all."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from os import PathLike, fspath
from typing import BinaryIO

from treerules.language.builder import ModelBuilder
from treerules.language.errors import RuleFileError
from treerules.language.lark_parser import Token
from treerules.language.limits import MAX_FILE_BYTES
from treerules.language.source_text import SourceText
from treerules.language.syntax import parse_syntax
from treerules.model.errors import TreeRulesError
from treerules.model.rules import RuleModel

_TOO_LARGE = f"A rule file may hold at most {MAX_FILE_BYTES // 10**6} MB."


def parse_model(text: str, filename: str | None = None) -> RuleModel:
    """The model of a rule file's text, or of its JSON export."""
    if not isinstance(text, str):
        raise TreeRulesError(f"Rules are parsed from text, not from {type(text).__name__}. Open a file with load().")
    if len(text) > MAX_FILE_BYTES:
        raise RuleFileError(_TOO_LARGE, filename=filename)
    if is_json(text):
        from treerules.language.json.loader import model_from_json

        return model_from_json(text, filename)
    source = SourceText(text, filename)
    return ModelBuilder(source, parse_syntax(source)).build()


def is_json(text: str) -> bool:
    """Whether this is the JSON export: no statement starts with a brace."""
    return text.removeprefix("\ufeff").lstrip().startswith("{")


def load_model(path: str | PathLike[str]) -> RuleModel:
    return parse_model(read_rule_text(path), fspath(path))


def read_rule_text(path: str | PathLike[str]) -> str:
    """The file's text, with its line ends and any UTF-8 byte order mark as they are."""
    with open(path, "rb") as file:
        return read_rule_stream(file, fspath(path))


def read_rule_stream(stream: BinaryIO, filename: str) -> str:
    content = stream.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise RuleFileError(_TOO_LARGE, filename=filename)
    # Windows PowerShell's `>` writes UTF-16, with its mark.
    encoding = "UTF-16" if content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "UTF-8"
    try:
        return content.decode(encoding)
    except UnicodeDecodeError as error:
        offset = len(content[: error.start].decode(encoding))
        source = SourceText(content.decode(encoding, "replace"), filename)
        source.fail(Token("STRAY", "", offset, offset + 1), f"The file is not {encoding} text.", "Save it as UTF-8.")
