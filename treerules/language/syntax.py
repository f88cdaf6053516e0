"""From text to a syntax tree."""

from collections.abc import Iterator
from typing import NamedTuple

from lark import UnexpectedToken

from treerules.language.errors import shorten
from treerules.language.lark_parser import STATEMENT_STARTS, Branch, Token, feed, new_parser, scan
from treerules.language.limits import MAX_EXPRESSION_TERMS, MAX_PARENTHESES
from treerules.language.mistakes import explain_mistake
from treerules.language.source_text import SourceText
from treerules.model.rules import FORMAT_VERSION

# No ruleset within the limits needs a deeper parser stack; this refuses `not not not …` without reading it all.
_MAX_STACK = 10 * MAX_PARENTHESES
_OPERATORS = frozenset({"PLUS", "MINUS", "STAR", "SLASH"})
_OPERAND_ENDS = frozenset({"NAME", "NUMBER", "STRING", "RPAR"})


class Syntax(NamedTuple):
    statements: list[Branch]
    tokens: list[Token]
    comments: list[Token]
    format_version: int  # as the file states it, or 1


def parse_syntax(source: SourceText) -> Syntax:
    parser = new_parser()
    stack = parser.parser_state.state_stack
    tokens: list[Token] = []
    comments: list[Token] = []
    depth = operators = 0
    version = 1
    for token in _with_end(source):
        kind = token.type
        if kind == "COMMENT":
            comments.append(token)
            continue
        try:
            tree, fits = feed(parser, token), True
        except UnexpectedToken:
            fits = False
        if not fits:  # raised out here: Dask pickles an error with its context, and Lark's cannot be pickled
            explain_mistake(source, tokens, token)
        depth += (kind == "LPAR") - (kind == "RPAR")
        if depth > MAX_PARENTHESES or len(stack) > _MAX_STACK:
            source.fail(token, "This is nested too deeply.", f"At most {MAX_PARENTHESES} parentheses may be open.")
        if kind in _OPERATORS and tokens and tokens[-1].type in _OPERAND_ENDS:
            operators += 1
            if operators > MAX_EXPRESSION_TERMS:
                source.fail(token, "This calculation is too long.", f"It may have {MAX_EXPRESSION_TERMS:,} terms.")
        elif kind == "COLON" or token.type in STATEMENT_STARTS:
            operators = 0
        tokens.append(token)
        if kind == "NUMBER" and len(tokens) <= 4 and tokens[-2].type == "FORMAT":
            version = _read_format(source, token)  # checked now, since the rest of a newer file may not parse
    return Syntax([part for statement in tree.children for part in _parts(statement)], tokens[:-1], comments, version)


def _parts(statement: Branch) -> tuple[Branch, ...]:
    if statement.type == "add_and_rule":
        return Branch("add", statement.children[:4]), Branch("rule", statement.children[4:])
    return (statement,)


def _with_end(source: SourceText) -> Iterator[Token]:
    end = source.start
    for token in scan(source.text, source.start):
        if token.type != "COMMENT":
            end = token.end
        yield token
    yield Token("$END", "", end, end)


def _read_format(source: SourceText, version: Token) -> int:
    if float(version.text) > FORMAT_VERSION:
        message = f"This file is in format {shorten(version.text)}, but this treerules reads format {FORMAT_VERSION}."
        source.fail(version, message, "Upgrade treerules.")
    if version.text not in map(str, range(1, FORMAT_VERSION + 1)):
        source.fail(version, f"There is no format {shorten(version.text)}.", f"Write 'format {FORMAT_VERSION}'.")
    return int(version.text)
