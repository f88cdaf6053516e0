"""Lark's parser for grammar/rules.lark: its tokens, its syntax tree, and what may follow a token."""

import re
from collections.abc import Container, Iterator, Sequence
from pathlib import Path
from typing import Any

import lark
from lark.parsers.lalr_interactive_parser import InteractiveParser


class Token:
    """Covers `source[start:end]`. `type` is a terminal of the grammar, or STRAY for text that is none.

    Lark's parser reads only `type`, and its own tokens take several times as long to make.
    """

    __slots__ = ("end", "start", "text", "type")

    def __init__(self, type: str, text: str, start: int, end: int) -> None:
        self.type, self.text, self.start, self.end = type, text, start, end


class Branch:
    """One use of the grammar rule `type`, with all its tokens and branches."""

    __slots__ = ("children", "end", "first", "start", "type")

    def __init__(self, type: str, children: list[Any]) -> None:
        self.type = type
        self.children = children
        self.first: Any = children[0] if children else None
        self.start: int = children[0].start if children else 0
        self.end: int = children[-1].end if children else 0


class PackedRule(Branch):
    """A rule that holds all but its first child in one flat tuple, and makes its branches anew when asked for them.

    As trees, the rules of a long file are a million objects, and Python's garbage collector would spend more time on
    them than the parser does.
    """

    __slots__ = ("_packed",)

    def __init__(self, children: list[Any]) -> None:
        self.type, self.first, self.start, self.end = "rule", children[0], children[0].start, children[-1].end
        packed: list[Any] = []
        pending = children[1:]
        while pending:
            node = pending.pop()
            if type(node) is Token:
                packed += node.end, node.start, node.text, node.type
            else:
                packed += None, len(node.children), None, node.type
                pending += node.children
        self._packed = tuple(reversed(packed))

    @property
    def children(self) -> list[Any]:  # type: ignore[override]
        nodes, fields = [self.first], iter(self._packed)
        for kind, text, start_or_size, end in zip(fields, fields, fields, fields, strict=True):
            if text is None:
                nodes[-start_or_size:] = [Branch(kind, nodes[-start_or_size:])]
            else:
                nodes.append(Token(kind, text, start_or_size, end))
        return nodes


def _branch(name: str, children: list[Any]) -> Branch:
    kind = str(name)  # Lark's names are tokens, which are slow to compare
    return PackedRule(children) if kind == "rule" else Branch(kind, children)


def _grammar_text() -> str:
    """A wheel holds the grammar's folder inside the package, and a checkout holds it beside the package."""
    package = Path(__file__).parents[1]
    root = package if (package / "grammar" / "rules.lark").exists() else package.parent
    return (root / "grammar" / "rules.lark").read_text("utf-8")


# Built in each process: Lark's cache is a pickle, which would run the code of whoever can write to it.
_LARK = lark.Lark(
    _grammar_text(), parser="lalr", lexer="basic", tree_class=_branch, keep_all_tokens=True, maybe_placeholders=False
)
SPELLINGS = {item.name: item.pattern.value for item in _LARK.terminals if item.pattern.type == "str"}
PATTERNS = {item.name: item.pattern.value for item in _LARK.terminals if item.pattern.type == "re"}
KEYWORDS = {terminal: word for terminal, word in sorted(SPELLINGS.items()) if word.isalpha()}
STATEMENT_STARTS = frozenset(_LARK.parse_interactive().accepts() - {"$END"})  # type: ignore[no-untyped-call]
# The formatter adds and drops these, so a comment's position does not count them.
PUNCTUATION = frozenset("(),:")

_TERMINAL_OF = {word: terminal for terminal, word in SPELLINGS.items()}
_NAMELIKE = frozenset({*KEYWORDS, "STRING"})
# After these, a word such as `score` is a name and starts no statement.
_BEFORE_NAMES = frozenset(
    {"IF", "AND", "OR", "NOT", "IN", "BETWEEN", "THEN", "TO", "BY", "TARGET", "INPUT", "LET", "RULE", "DEFAULT"}
    | {"LPAR", "LBRACE", "COMMA", "EQUAL", "COMPARATOR", "PLUS", "MINUS", "STAR", "SLASH"}
)
_TOKEN = re.compile(
    "|".join(f"(?P<{name}>{pattern})" for name, pattern in {**PATTERNS, "STRAY": r"\S"}.items() if name != "SPACE")
)


def scan(text: str, start: int = 0) -> Iterator[Token]:
    """The grammar's tokens in any text. Unlike Lark's lexers, it keeps comments and goes on after a stray character."""
    for match in _TOKEN.finditer(text, start):
        word = match[0]
        yield Token(_TERMINAL_OF.get(word.lower()) or match.lastgroup or "", word, *match.span())


def new_parser() -> InteractiveParser:
    """A parser at the start of a file. Each has its own state, so threads can parse at once."""
    return _LARK.parse_interactive()


def feed(parser: InteractiveParser, token: Token) -> Any:
    """Gives the tree for $END. Raises Lark's `UnexpectedToken`, after which the parser is of no further use."""
    if token.type in _NAMELIKE and _is_name(token.type, parser.choices()):  # type: ignore[no-untyped-call]
        token.type = "NAME"
    return parser.feed_token(token)  # type: ignore[arg-type]


def _is_name(terminal: str, allowed: Container[str]) -> bool:
    """Where a name may stand, a keyword that has no use there is a name, and so is text unless a value may stand."""
    return "NAME" in allowed and ("DATE" if terminal == "STRING" else terminal) not in allowed


def last_statement(tokens: Sequence[Token]) -> Sequence[Token]:
    """The tokens from the start of the last statement. They need not have been parsed, or be free of mistakes."""
    return next((tokens[at:] for at in reversed(range(1, len(tokens))) if starts_statement(tokens, at)), tokens)


def starts_statement(tokens: Sequence[Token], index: int) -> bool:
    kind = tokens[index].type
    within_add = kind == "IF" and index > 1 and tokens[index - 2].type == "TO"
    return kind in STATEMENT_STARTS and tokens[index - 1].type not in _BEFORE_NAMES and not within_add


def next_terminals(tokens: Sequence[Token]) -> set[str]:
    """The terminals that may follow these tokens; none if their last statement is already wrong."""
    parser = new_parser()
    try:
        for token in last_statement(tokens):
            feed(parser, token)
    except lark.UnexpectedToken:
        return set()
    allowed = parser.accepts()  # type: ignore[no-untyped-call]
    if tokens and tokens[-1].type == "NUMBER" and len(allowed) > 1:
        allowed -= {"COLON"}  # most numbers could begin a time of day, which is not worth saying
    return {terminal for terminal in allowed if not _is_name(terminal, allowed)}
