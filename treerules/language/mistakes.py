"""Explains why the parser stopped, in the user's words."""

import re
from typing import NoReturn

from treerules.language.errors import shorten
from treerules.language.lark_parser import KEYWORDS, SPELLINGS, STATEMENT_STARTS, Token, next_terminals
from treerules.language.literals import RESERVED, format_value
from treerules.language.source_text import SourceText
from treerules.model.errors import did_you_mean
from treerules.model.phrases import series

# (pattern, message, hint): the first pattern whose match covers the refused token explains it.
_MISTAKES = [
    (r"[“”„][^“”„\"\r\n]*[“”„\"]?", "Curly quotes cannot mark text.", 'Use straight double quotes: "text".'),
    (r"['‘’][^'‘’\r\n]*['‘’]?", "Single quotes cannot mark text.", 'Use straight double quotes: "text".'),
    (r"=<", "'=<' is not a comparison.", "Write '<='."),
    (r"=>", "'=>' is not a comparison.", "Write '>=' to compare, or 'then' before an outcome."),
    (r"<>|=!|≠", "This is not a comparison.", "Write '!='."),
    (r"[≤≥]|[<>!] =", "This is not a comparison.", "Write '<=', '>=' or '!='."),
    (r"===", "'===' is not a comparison.", "Write '='."),
    (r"&&?|\|\|?|!", "Conditions are joined with words.", "Write 'and', 'or' or 'not'."),
    (r"//|/\*|--", "This does not start a comment.", "Comments start with '#'."),
    (r"[−–—]", "This dash is not a minus sign.", "Write '-'."),
    (r"\b\d{1,4}([/.-])\d\d?\1\d{1,4}", "This is no number or date.", "Write a date as year-month-day: 2024-01-31."),
    (
        r"\b\d+([,_'’ \u00a0\u202f]\d{3})+\b(\.\d+)?",
        "A number cannot have thousands separators.",
        "Write 1500 for one thousand five hundred, and 1.5 for one and a half.",
    ),
    (r"\b\d+,\d+", "A number cannot have a comma.", "Use a decimal point: 1.5."),
    (r"\b[\d.]+ ?%", "A number cannot have a percent sign.", "Write it as the data does, such as 0.4 or 40."),
    (r"\b\d[\d.]*[^\W\d]+", "A number cannot have a unit or suffix.", "Write it in full, as the data does: 10000."),
    (r"\+(?<=[<>=] \+)(?=\d)", "A number takes no plus sign.", "Write the number alone."),
    (r"[$€£¥]", "A number cannot have a currency sign.", "Write the number alone."),
    (r"[\[\]]", "Square brackets are not used.", 'A set stands in braces: {"a", "b"}.'),
    (
        r"[\0-\x08\x0e-\x1b\x7f\xad\u200b-\u200f\u202a-\u202e\u2060\ufeff]",
        "There is an invisible character here.",
        "Delete it, or type the line again.",
    ),
    (r";", "Unexpected ';'.", "A statement needs no mark at its end, and values are separated by commas."),
]
_BACKTICKS = "A name with spaces or signs stands between backticks: `annual income`."


def explain_mistake(source: SourceText, before: list[Token], token: Token) -> NoReturn:
    """`token` cannot follow the tokens `before` it."""
    _blame_open_quote(source, before, token)
    _blame_known_mistake(source, token)
    expected = next_terminals(before)
    if before and before[-1].type == "NAME" and before[-1].text.lower() in RESERVED:
        token, before = before[-1], before[:-1]  # a reserved word was read as a name: blame that word
        expected = next_terminals(before)
    found = "The file ends too early" if token.type == "$END" else f"Unexpected {shorten(token.text)!r}"
    source.fail(token, f"{found}: expected {_describe(expected)}.", _hint(before, token, expected))


def _blame_open_quote(source: SourceText, before: list[Token], token: Token) -> None:
    for earlier in [*before[-3:], token]:
        if earlier.text == "`" or (earlier.text.startswith("`") and "\n" in earlier.text):
            source.fail(earlier, "This name has no closing backtick on its line.", "Add ` after the name.")
    # In `"x then "yes"`, the opening quote of the second text closes the first, and a word follows without a gap.
    overrun = before and before[-1].type == "STRING" and before[-1].end == token.start and token.text[:1].isalnum()
    if overrun or token.text == '"':
        hint = 'End it on the same line with a straight quote, and write \\" for a quote within it.'
        source.fail(before[-1] if overrun else token, "This text has no closing quote.", hint)


def _blame_known_mistake(source: SourceText, token: Token) -> None:
    if token.type in ("STRING", "$END"):
        return
    for pattern, message, hint in _MISTAKES:
        # Only a number or an operator can have begun before the token; a quote further back belongs to other text.
        reach = 0 if "quotes" in message else 30
        for match in re.compile(pattern).finditer(source.text, max(0, token.start - reach), token.start + 200):
            if match.start() <= token.start < match.end():
                source.fail(Token("STRAY", match[0], *match.span()), message, hint)


def _describe(expected: set[str]) -> str:
    groups = [
        ("COMPARATOR", "a comparison such as '<' or '='", {"EQUAL"}),
        (
            "DATE",
            "a value" if "NAME" not in expected else "a name",
            {"NAME", "STRING", "NUMBER", "TRUE", "FALSE", "MINUS"},
        ),
        ("NAME", "a name", set()),
        ("NUMBER", "a number", set()),
        ("STRING", "text in double quotes", set()),
    ]
    phrases, left = [], set(expected)
    for terminal, phrase, covered in groups:
        if terminal in left:
            phrases.append(phrase)
            left -= {terminal, *covered}
    if "$END" in left:
        left -= {"$END", *STATEMENT_STARTS}
    phrases += sorted(repr(SPELLINGS[name]) for name in left)
    if "$END" in expected:
        phrases.append("a new statement")
    return series(phrases, "or")


def _hint(before: list[Token], token: Token, expected: set[str]) -> str:
    previous = before[-1].type if before else ""
    word = token.text.lower()
    if word in ("else", "otherwise", "elif"):
        return "Start each further rule with 'if', and end with 'default' and an outcome."
    if word in ("null", "none", "nan", "na", "missing", "empty") and ("DATE" in expected or "MISSING" in expected):
        return "Test for a missing value with 'is missing'. In an example, leave the input out."
    if previous == "IS":
        return "'is' goes only with 'missing'. Compare values with '=' or '!='."
    if previous == "IN" or (token.type == "LPAR" and "LBRACE" in expected):
        return 'A set stands in braces: {"a", "b"}.'
    if token.type == "COMPARATOR" and "NAME" in expected:
        return "Each test starts with a name. Write a range as 'age between 18 and 25'."
    if token.type == "NAME" and expected == {"STRING"}:
        return "Text stands in double quotes."
    if token.type == "RBRACE" and previous == "LBRACE":
        return "A set needs at least one value."
    if word in RESERVED and "NAME" in expected:
        return f"Something is left out here. If {token.text!r} is a name, put it between backticks."
    if token.type == "NAME" and "DATE" in expected:
        if previous == "COMPARATOR" and before[-1].text[0] in "<>":
            return "A test compares with a fixed value. To compare two inputs, test a 'let' of their difference."
        return f"Text needs double quotes: {format_value(shorten(token.text))}."
    keywords = [keyword for terminal, keyword in KEYWORDS.items() if terminal in expected]
    if token.type == "NAME" and (guess := did_you_mean(token.text, keywords)):
        return guess
    if "COMPARATOR" in expected:
        return _hint_after_name(before[-1], token)
    if token.type in ("PLUS", "MINUS", "STAR", "SLASH") and "AND" in expected:
        return "Arithmetic belongs in a 'let' line."
    if token.type == "COMPARATOR" and "AND" in expected:
        return "Write a range as 'age between 18 and 25'."
    if token.type == "NUMBER" and "NAME" in expected:
        order = "The name comes first, as in 'age > 18'. " if "NOT" in expected else ""
        return f"{order}A name that starts with a digit stands between backticks."
    if previous == "NAME" and "COLON" in expected:
        return f"Add the ':' if it is left out. {_BACKTICKS}"
    if expected & {"RPAR", "RBRACE"} and token.type in (*STATEMENT_STARTS, "THEN", "GIVES", "$END"):
        return "An earlier bracket is still open."
    if token.type == "RPAR" and "THEN" in expected:
        return "No parenthesis is open here."
    if "COMMA" in expected and "RBRACE" in expected:
        return "Separate values with commas."
    if "THEN" in expected and token.type not in ("NAME", "STRAY"):
        return "Join tests with 'and' or 'or', and put 'then' before the outcome."
    if token.type in ("NAME", "STRAY"):
        return "Remove it, or put '#' before it if it is a comment."
    return "Something is left out before this point."


def _hint_after_name(name: Token, token: Token) -> str:
    if name.text.startswith('"'):
        return 'Each test starts with a name. For one of several values, write: home in {"rent", "other"}.'
    if token.type in ("THEN", "AND", "OR", "RPAR"):
        return f"Test a boolean with '{shorten(name.text)} = true'."
    if token.type in ("PLUS", "MINUS", "STAR", "SLASH"):
        return f"Arithmetic belongs in a 'let' line. {_BACKTICKS}"
    return _BACKTICKS
