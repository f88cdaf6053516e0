"""From text to a syntax tree."""

from collections.abc import Iterator
from typing import NamedTuple

from lark import UnexpectedToken

from treerules.language.errors import shorten
from treerules.language.lark_parser import Branch, Token, feed, new_parser, scan
from treerules.language.limits import MAX_EXPRESSION_TERMS, MAX_PARENTHESES
from treerules.language.mistakes import explain_mistake
from treerules.language.source_text import SourceText
from treerules.model.rules import FORMAT_VERSION

# No ruleset within the limits needs a deeper parser stack; this refuses `not not not …` without reading it all.
_MAX_STACK = 10 * MAX_PARENTHESES
_OPERATORS = frozenset({"PLUS", "MINUS", "STAR", "SLASH"})
_OPERAND_ENDS = frozenset({"NAME", "NUMBER", "RPAR"})


class Syntax(NamedTuple):
    statements: list[Branch]
    tokens: list[Token]
    comments: list[Token]


def parse_syntax(source: SourceText) -> Syntax:
    parser = new_parser()
    stack = parser.parser_state.state_stack
    tokens: list[Token] = []
    comments: list[Token] = []
    depth = operators = 0
    for token in _with_end(source):
        kind = token.type
        if kind == "COMMENT":
            comments.append(token)
            continue
        try:
            tree = feed(parser, token)
        except UnexpectedToken:
            explain_mistake(source, tokens, token)
        depth += (kind == "LPAR") - (kind == "RPAR")
        if depth > MAX_PARENTHESES or len(stack) > _MAX_STACK:
            source.fail(token, "This is nested too deeply.", f"At most {MAX_PARENTHESES} parentheses may be open.")
        if kind in _OPERATORS and tokens and tokens[-1].type in _OPERAND_ENDS:
            operators += 1
            if operators > MAX_EXPRESSION_TERMS:
                source.fail(token, "This calculation is too long.", f"It may have {MAX_EXPRESSION_TERMS:,} terms.")
        elif token.type == "LET":
            operators = 0
        tokens.append(token)
        if len(tokens) == 4 and kind == "NUMBER" and tokens[2].type == "FORMAT":
            _check_format(source, token)  # checked now, since the rest of a newer file may not parse
    return Syntax(tree.children, tokens[:-1], comments)


def _with_end(source: SourceText) -> Iterator[Token]:
    end = source.start
    for token in scan(source.text, source.start):
        if token.type != "COMMENT":
            end = token.end
        yield token
    yield Token("$END", "", end, end)


def _check_format(source: SourceText, version: Token) -> None:
    if float(version.text) > FORMAT_VERSION:
        message = f"This file is in format {shorten(version.text)}, but this treerules reads format {FORMAT_VERSION}."
        source.fail(version, message, "Upgrade treerules.")
    if version.text not in map(str, range(1, FORMAT_VERSION + 1)):
        source.fail(version, f"There is no format {shorten(version.text)}.", f"Write 'format {FORMAT_VERSION}'.")
