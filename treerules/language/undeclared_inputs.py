"""The inputs of a file that declares none."""

from collections.abc import Container, Mapping

from treerules.language.declarations import TYPE_OF_LITERAL
from treerules.language.lark_parser import Branch, Token
from treerules.language.literals import read_value
from treerules.language.mistakes import MISSING_WORDS
from treerules.language.source_text import SourceText
from treerules.language.usage import Use, compared_nodes, is_name, iter_uses
from treerules.model.conditions import spread
from treerules.model.expressions import CALENDAR_FUNCTIONS
from treerules.model.schema import Input, InputType, NamedConstant

# The second of each pair takes every test of the first.
_WIDENINGS = {(InputType.DATE, InputType.DATETIME), (InputType.CATEGORY, InputType.TEXT)}


def infer_inputs(
    source: SourceText, statements: list[Branch], derived: Container[str], constants: Mapping[str, NamedConstant]
) -> list[Input]:
    """In order of first use. The first literal gives the type; failing that, a function or the name compared with."""
    first_use: dict[str, Token] = {}
    types: dict[str, InputType] = {}
    calendar: dict[str, InputType] = {}
    comparisons: list[tuple[str, str, bool]] = []
    held = {name: dict.fromkeys(map(type, constant.values)) for name, constant in constants.items()}
    given: list[str] = []
    subject = ""
    for use in iter_uses(source, statements):
        if use.role == "compared" and use.name in constants:
            for literal_type in held[use.name]:
                _note(types, subject, TYPE_OF_LITERAL[literal_type])
            continue
        if use.role == "compared":
            comparisons.append((subject, use.name, _is_ordering(use)))
        elif use.test:
            subject = use.name
            for node in compared_nodes(source, use.test):
                if not is_name(node):
                    _note(types, subject, TYPE_OF_LITERAL[type(read_value(source, node))])
            if use.role == "text_match":
                _note(types, subject, InputType.TEXT)
        elif use.role in CALENDAR_FUNCTIONS:
            _note(calendar, use.name, CALENDAR_FUNCTIONS[use.role][0])
        elif use.role == "given":
            given.append(use.name)
        else:
            _note(types, use.name, InputType.NUMBER)
        if not _may_lack_quotes(use):
            first_use.setdefault(use.name, use.token)
    for name, kind in calendar.items():
        _note(types, name, kind)
    types |= {name: InputType.NUMBER for pair in comparisons for name in pair[:2] if name in derived}
    _spread(types, comparisons)
    types |= {name: InputType.NUMBER for name in given if name not in types}
    for *names, ordering in comparisons:
        types |= {name: InputType.NUMBER for name in names if ordering and name not in types}
    _spread(types, comparisons)
    kinds = {name: types.get(name, InputType.CATEGORY) for name in first_use}
    return [
        Input(name, kind, open=kind is InputType.CATEGORY, span=source.span(first_use[name]))
        for name, kind in kinds.items()
        if name not in derived and name not in constants
    ]


def _is_ordering(use: Use) -> bool:
    return use.test is not None and use.test.children[1].text[0] in "<>"


def _may_lack_quotes(use: Use) -> bool:
    """As in `home = rent` and `then bad`: such a use does not make the word an input."""
    if use.role == "compared":
        return not _is_ordering(use) or use.name.lower() in MISSING_WORDS
    return use.role == "given"


def _note(types: dict[str, InputType], name: str, kind: InputType) -> bool:
    """Whether this is news."""
    news = name not in types or (types[name], kind) in _WIDENINGS
    if news:
        types[name] = kind
    return news


def _spread(types: dict[str, InputType], comparisons: list[tuple[str, str, bool]]) -> None:
    spread((own[:2] for own in comparisons), lambda known, name: known in types and _note(types, name, types[known]))
