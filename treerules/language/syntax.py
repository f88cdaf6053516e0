"""From text to a syntax tree."""

from bisect import bisect_left
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

from lark import UnexpectedToken

from treerules.language.errors import shorten
from treerules.language.lark_parser import (
    STATEMENT_STARTS,
    Branch,
    PackedRule,
    Token,
    feed,
    new_parser,
    scan,
    starts_statement,
)
from treerules.language.limits import MAX_EXPRESSION_TERMS, MAX_PARENTHESES
from treerules.language.mistakes import explain_mistake
from treerules.language.source_text import SourceText
from treerules.model.rules import FORMAT_VERSION

# No ruleset within the limits needs a deeper parser stack; this refuses `not not not …` without reading it all.
_MAX_STACK = 10 * MAX_PARENTHESES
_OPERATORS = frozenset({"PLUS", "MINUS", "STAR", "SLASH"})
_OPERAND_ENDS = frozenset({"NAME", "NUMBER", "STRING", "RPAR"})
_COUNTED = _OPERATORS | STATEMENT_STARTS | {"LPAR", "RPAR", "COLON"}
_TOKENS_KEPT = 8  # from before the statement in hand, to explain a mistake


class Syntax(NamedTuple):
    statements: list[Branch]
    comments: list[Token]
    format_version: int  # as the file states it, or 1

    def comments_within(self, start: int, end: int) -> list[Token]:
        first, last = (bisect_left(self.comments, offset, key=attrgetter("start")) for offset in (start, end))
        return self.comments[first:last]


def parse_syntax(source: SourceText) -> Syntax:
    parser = new_parser()
    stack = parser.parser_state.state_stack
    tokens: list[Token] = []
    comments: list[Token] = []
    depth = operators = 0
    version = 1
    for token in chain(scan(source.text, source.start), [None]):
        if token is None:
            end = tokens[-1].end if tokens else source.start
            token = Token("$END", "", end, end)
        elif token.type == "COMMENT":
            comments.append(token)
            continue
        try:
            tree = feed(parser, token)
        except UnexpectedToken:
            break  # explained below: Dask pickles an error with its context, and Lark's cannot be pickled
        if tree:
            return Syntax([part for statement in tree.children for part in _parts(statement)], comments, version)
        tokens.append(token)
        kind = token.type
        if kind in _COUNTED:
            depth += (kind == "LPAR") - (kind == "RPAR")
            if kind == "COLON" or kind in STATEMENT_STARTS:
                operators = 0
                if starts_statement(tokens, len(tokens) - 1):
                    del tokens[:-_TOKENS_KEPT]
            elif kind in _OPERATORS and tokens[-2].type in _OPERAND_ENDS:
                operators += 1
                if operators > MAX_EXPRESSION_TERMS:
                    source.fail(token, "This calculation is too long.", f"It may have {MAX_EXPRESSION_TERMS:,} terms.")
        elif kind == "NUMBER" and len(tokens) <= 4 and tokens[-2].type == "FORMAT":
            version = _read_format(source, token)  # checked now, since the rest of a newer file may not parse
        if depth > MAX_PARENTHESES or len(stack) > _MAX_STACK:
            source.fail(token, "This is nested too deeply.", f"At most {MAX_PARENTHESES} parentheses may be open.")
    assert token is not None
    explain_mistake(source, tokens, token)


def _parts(statement: Branch) -> tuple[Branch, ...]:
    if statement.type == "add_and_rule":
        return Branch("add", statement.children[:4]), PackedRule(statement.children[4:])
    return (statement,)


def _read_format(source: SourceText, version: Token) -> int:
    if float(version.text) > FORMAT_VERSION:
        message = f"This file is in format {shorten(version.text)}, but this treerules reads format {FORMAT_VERSION}."
        source.fail(version, message, "Upgrade treerules.")
    if version.text not in map(str, range(1, FORMAT_VERSION + 1)):
        source.fail(version, f"There is no format {shorten(version.text)}.", f"Write 'format {FORMAT_VERSION}'.")
    return int(version.text)
