"""What the editor is told about the language: how to colour it, and what may be typed next."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from treerules.language.formatter import format_name, format_outcome, format_value
from treerules.language.lark_parser import KEYWORDS, PATTERNS, STATEMENT_STARTS, Token, next_terminals, scan
from treerules.model.schema import InputType
from treerules.web.trial import Trial

_MOST_VALUES = 500
_BEFORE_OUTCOME = ("THEN", "DEFAULT", "GIVES")
_BEFORE_NEW_NAME = ("RULE", "LET")


class Option(NamedTuple):
    label: str
    detail: str = ""
    boost: int = 1


def token_styles() -> list[tuple[str | None, str]]:
    """Styles with their patterns, which JavaScript can read; the first that matches wins."""
    string, word_end = PATTERNS["STRING"], r"(?![\p{L}\p{N}_])"
    return [
        ("comment", PATTERNS["COMMENT"]),
        ("meta", rf'(?:counts|weights)\s*\{{(?:{string}|[^}}"])*\}}|measured\s+{string}'),
        ("string", string),
        ("number", f"{PATTERNS['DATE']}|{PATTERNS['NUMBER']}"),
        ("keyword", f"(?:{'|'.join(KEYWORDS.values())}){word_end}"),
        ("operator", f"{PATTERNS['COMPARATOR']}|="),
        (None, r"[\p{L}\p{N}_]+|`[^`]*`"),
    ]


def complete(before: str, trial: Trial | None, explicit: bool) -> dict[str, Any]:
    """The start of a word that the text `before` the cursor ends with, and all that may stand there."""
    tokens = list(scan(before))
    typed = _take_unfinished(before, tokens)
    options: list[Option] = []
    if typed is not None:
        names, values, words = _options([token for token in tokens if token.type != "COMMENT"], trial)
        # With nothing typed, the list opens by itself only to offer values.
        options = values if not (typed or explicit) else [*values, *names, *words]
        if any(option.label.lower() == typed.lower() for option in options):
            options = []  # the word is whole: Enter must start a new line
    listed = [{**option._asdict(), "sortText": f"{place:06}"} for place, option in enumerate(options)]
    return {"typed": typed or "", "options": listed}


def _take_unfinished(before: str, tokens: list[Token]) -> str | None:
    """Removes the word or open quote at the end from `tokens`. None where nothing should be offered."""
    line_start = before.rfind("\n") + 1
    for index, token in enumerate(tokens):
        if token.start >= line_start and token.type == "STRAY" and token.text in '"`':
            del tokens[index:]
            return before[token.start :]
    if not tokens or tokens[-1].end < len(before) or tokens[-1].text in "({,=:":
        return ""
    return tokens.pop().text if tokens[-1].text.isidentifier() else None


def _options(tokens: list[Token], trial: Trial | None) -> tuple[list[Option], list[Option], list[Option]]:
    """The names, values and keywords that the grammar takes after these tokens."""
    start = max((index for index, token in enumerate(tokens) if token.type in STATEMENT_STARTS), default=0)
    statement = tokens[start:]
    allowed = next_terminals(statement)
    words = [Option(word, boost=0) for terminal, word in KEYWORDS.items() if terminal in allowed]
    kinds = [token.type for token in statement] or [""]
    if kinds[0] == "INPUT" and kinds[-1] == "COLON":
        return [], [Option(kind.value) for kind in InputType], []
    if trial is None or kinds[-1] in _BEFORE_NEW_NAME:
        return [], [], words
    if "NAME" in allowed:
        return list(_names(trial, declaring=kinds[-1] in ("INPUT", "TARGET"))), [], words
    if "STRING" not in allowed or kinds[-1] == "BECAUSE":
        return [], [], words
    if kinds[-1] in _BEFORE_OUTCOME or kinds[0] == "TARGET":
        return [], [Option(format_outcome(label), "outcome") for label in trial.classes], []
    names = [token.text for token in statement if token.type == "NAME"] or [""]
    return [], _values(trial, names[0 if kinds[0] == "INPUT" else -1]), []


def _names(trial: Trial, declaring: bool) -> Iterable[Option]:
    schema = trial.model.schema
    if not declaring:
        yield from (Option(format_name(item.name), item.type.value) for item in schema.inputs)
        yield from (Option(format_name(let.name), "derived") for let in trial.model.lets)
    if declaring or not schema.declared:
        yield from (Option(format_name(name), "column") for name in trial.table.X if name not in schema.by_name)


def _values(trial: Trial, written_name: str) -> list[Option]:
    """The listed categories of an input or, if it has no list, those in the data."""
    item = next((item for item in trial.model.schema.inputs if _spells(written_name, item.name)), None)
    if item and item.type is InputType.BOOLEAN:
        return [Option("true"), Option("false")]
    values = list(item.categories) if item else []
    column = next((trial.table.X[name] for name in trial.table.X if _spells(written_name, name)), None)
    if not values and column is not None and column.dtype == "category":
        values = column.value_counts().index[:_MOST_VALUES].tolist()
    return [Option(format_value(value)) for value in values]


def _spells(written: str, name: str) -> bool:
    return written in (format_name(name), f"`{name}`")
