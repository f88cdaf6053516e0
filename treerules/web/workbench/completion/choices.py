"""What may be typed after some tokens."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from treerules.language.calculations import FUNCTION_NAMES
from treerules.language.lark_parser import KEYWORDS, Token, last_statement, next_terminals
from treerules.language.literals import format_name, format_outcome, format_value, is_path
from treerules.model.expressions import CALENDAR_FUNCTIONS, Constant, Let, Score
from treerules.model.rules import RuleModel
from treerules.model.schema import InputType
from treerules.web.workbench.completion.vocabulary import Vocabulary

_MOST_VALUES = 500
_BEFORE_OUTCOME = ("THEN", "DEFAULT", "GIVES")
_BEFORE_NEW_NAME = ("RULE", "LET", "SCORE")
_BEFORE_FREE_TEXT = ("BECAUSE", "WRITTEN", "CONTAINS", "WITH", "RULESET", "VERSION")
_AFTER_SUBJECT = ("COMPARATOR", "EQUAL", "BETWEEN", "IN", "NOT", "COLON")


class Option(NamedTuple):
    label: str
    detail: str = ""
    boost: int = 1


def options_after(tokens: Sequence[Token], known: Vocabulary) -> tuple[list[Option], list[Option], list[Option]]:
    """The names, values and keywords that the grammar takes after these tokens."""
    allowed = next_terminals(tokens)
    # Parsing has marked the keywords that are names, so `target default` no longer seems to go on into the next rule.
    statement = last_statement(tokens)
    words = [Option(word, boost=0) for terminal, word in KEYWORDS.items() if terminal in allowed]
    kinds = [token.type for token in statement] or [""]
    if kinds[0] == "INPUT" and kinds[-1] == "COLON":
        return [], [Option(kind.value) for kind in InputType], []
    if kinds[-1] in _BEFORE_NEW_NAME or kinds[-1] in _BEFORE_FREE_TEXT:
        return [], [], words
    names = list(_names(known, statement)) if "NAME" in allowed else []
    if "STRING" not in allowed or kinds[0] == "HELD":
        return names, [], words
    if kinds[-1] in _BEFORE_OUTCOME or kinds[0] in ("TARGET", "PURPOSE"):
        outcomes = known.model.outcomes if known.model.means and kinds[-1] in _BEFORE_OUTCOME else known.classes
        numeric = not any(isinstance(outcome, str | bool) for outcome in outcomes)
        return names * numeric, [Option(format_outcome(label), "outcome") for label in outcomes], []
    if kinds[0] == "LET" or "THEN" in kinds or kinds[0] == "DEFAULT":
        return names, _output_values(known.model, statement), []
    return names, _values(known, _subject(statement)), []


def _subject(statement: Sequence[Token]) -> str:
    """The name that the values being typed are for."""
    if statement[0].type == "INPUT":
        return statement[1].text
    followed = (name for name, after in pairwise(statement) if after.type in _AFTER_SUBJECT)
    return next((name.text for name in reversed(list(followed)) if name.type == "NAME"), "")


def _names(known: Vocabulary, statement: Sequence[Token]) -> Iterable[Option]:
    """Those that make sense here, of all that the grammar takes."""
    model, first, last = known.model, statement[0].type, statement[-1].type
    kinds = {token.type for token in statement}
    columns = (Option(_label(name), "column") for name in known.X if name not in model.schema.by_name)
    numbers = {let.name: "score" if isinstance(let, Score) else "derived" for let in model.lets}
    types = {item.name: item.type.value for item in model.schema.inputs} | numbers
    if last in ("INPUT", "TARGET") or first == "PURPOSE":
        return columns
    if last == "BY":
        return [Option(_label(rule.name), "rule") for rule in model.deciders]
    if last == "TO":
        return _named(types, "score")
    if first == "EXAMPLE":
        return _named(types, *InputType)
    if "IF" in kinds and "THEN" not in kinds:
        if last in ("IF", "OR", "NOT", "LPAR") or (last == "AND" and statement[-3].type != "BETWEEN"):
            return [*_named(types, *types.values()), *(() if model.schema.declared else columns)]
        return _compared_names(model, statement, types)
    if "WITH" in kinds and last in ("LBRACE", "COMMA") and _open_function(statement) is None:
        return [Option(_label(name), "output") for name in model.output_names]
    if dated := CALENDAR_FUNCTIONS.get(_open_function(statement) or ""):
        return _named(types, *dated)
    functions = [Option(name, "function", 0) for name in FUNCTION_NAMES]
    return [*_named(types, "number", "derived", "score"), *(() if model.schema.declared else columns), *functions]


def _named(types: dict[str, str], *wanted: str) -> list[Option]:
    return [Option(_label(name), kind) for name, kind in types.items() if kind in wanted]


def _compared_names(model: RuleModel, statement: Sequence[Token], types: dict[str, str]) -> list[Option]:
    """For the right of a test: constants, and the other names of the tested one's type."""
    subject, last = _subject(statement), statement[-1].type
    fitting = (item for item in model.constants if isinstance(item.value, tuple) == (last == "IN"))
    constants = [Option(_label(constant.name), "constant") for constant in fitting]
    own = next((kind for name, kind in types.items() if _spells(subject, name)), "")
    if last == "IN":
        return constants
    if last not in ("COMPARATOR", "EQUAL"):
        plain = (let for let in model.lets if isinstance(let, Let) and isinstance(let.expression, Constant))
        return [*constants, *(Option(_label(let.name), "constant") for let in plain)]
    numbers = ("number", "derived", "score")
    others = [option for option in _named(types, *(numbers if own in numbers else [own])) if option.label != subject]
    return others if own in numbers else [*others, *constants]


def _open_function(statement: Sequence[Token]) -> str | None:
    """The word before the innermost parenthesis that is still open."""
    opened = []
    for before, token in pairwise(statement):
        if token.type == "LPAR":
            opened.append(before.text.lower())
        elif token.type == "RPAR":
            del opened[-1:]
    return opened[-1] if opened else None


def _output_values(model: RuleModel, statement: Sequence[Token]) -> list[Option]:
    """The texts that other rules give for the output being typed."""
    name = statement[-2].text if statement[-1].type == "COLON" else ""
    given = (value for rule in model.deciders for own, value in rule.outputs if _spells(name, own))
    return [Option(format_value(text)) for text in dict.fromkeys(given) if isinstance(text, str)]


def _values(known: Vocabulary, written_name: str) -> list[Option]:
    """The listed categories of an input or, if it has no list, those in the data."""
    item = next((item for item in known.model.schema.inputs if _spells(written_name, item.name)), None)
    if item and item.type is InputType.BOOLEAN:
        return [Option("true"), Option("false")]
    values = list(item.categories) if item else []
    column = next((known.X[name] for name in known.X if _spells(written_name, name)), None)
    if not values and column is not None and column.dtype == "category":
        values = column.value_counts().index[:_MOST_VALUES].tolist()
    return [Option(format_value(value)) for value in values]


def _spells(written: str, name: str) -> bool:
    return written in (name, format_name(name), f"`{name}`")


def _label(name: str) -> str:
    return name if is_path(name) else format_name(name)
