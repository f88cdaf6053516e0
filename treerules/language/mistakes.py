"""Explains why the parser stopped, in the user's words."""

import re
from typing import NoReturn

from treerules.language.errors import shorten
from treerules.language.lark_parser import KEYWORDS, SPELLINGS, STATEMENT_STARTS, Token, last_statement, next_terminals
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
    (r"(?i)\b\d\d?(:\d\d)? ?[ap]m\b", "A time of day takes no 'am' or 'pm'.", "Use the 24-hour clock: 18:00."),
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
MISSING_WORDS = ("null", "none", "nan", "na", "missing", "empty")
MISSING_HINT = "Test for a missing value with 'is missing'. In an example, leave the input out."
CLOCK_WORDS = ("today", "now", "current_date", "current_timestamp", "getdate")
CLOCK_HINT = "Make the date an input and pass it with each record, so that a decision can be repeated."
_IN_A_LET = "belongs in a 'let' line above the rule. Then test that name."
_AFTER_OUTCOME = ("default", "rule", "because", "with", "example")
_FORMS = {
    "SCORE": "score risk starts at 0",
    "ADD": "add 5 to risk if amount > 500",
    "PURPOSE": 'purpose costs {"bad" as "good": 5}',
    "SEEN": "seen 500 rows blank {income: 12}",
    "PROBABILITY": 'probability of "bad" is 0.05 at risk = 10 and the odds double every 4 points',
    "HELD": 'held out "accuracy" 0.8 on 500 rows by "a test file"',
}
_OPERATORS = ("PLUS", "MINUS", "STAR", "SLASH")
_BACKTICKS = "A name with spaces or signs stands between backticks: `annual income`."


def explain_mistake(source: SourceText, before: list[Token], token: Token) -> NoReturn:
    """`token` cannot follow the tokens `before` it."""
    _blame_open_quote(source, before, token)
    _blame_known_mistake(source, token)
    expected = next_terminals(before)
    if _took_keyword_for_name(before):
        token, before = before[-1], before[:-1]  # a reserved word was read as a name: blame that word
        expected = next_terminals(before)
    found = "The file ends too early" if token.type == "$END" else f"Unexpected {shorten(token.text)!r}"
    source.fail(token, f"{found}: expected {_describe(expected)}.", _hint(before, token, expected))


def _took_keyword_for_name(before: list[Token]) -> bool:
    if len(before) < 2 or before[-1].type != "NAME":
        return False
    word = before[-1].text.lower()
    return word in RESERVED or (before[-2].type in ("THEN", "DEFAULT") and word in _AFTER_OUTCOME)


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
    if token.type in ("STRING", "DATE", "$END"):
        return
    for pattern, message, hint in _MISTAKES:
        # Only a number or an operator can have begun before the token; a quote further back belongs to other text.
        reach = 0 if "quotes" in message else 30
        for match in re.compile(pattern).finditer(source.text, max(0, token.start - reach), token.start + 200):
            if match.start() <= token.start < match.end():
                source.fail(Token("STRAY", match[0], *match.span()), message, hint)


def _describe(expected: set[str]) -> str:
    groups = [
        ("COMPARATOR", "a comparison such as '<' or '='", {"EQUAL", "CONTAINS", "STARTS", "ENDS"}),
        (
            "DATE",
            "a name" if {"NAME", "RBRACE"} <= expected else "a value",
            {"NAME", "STRING", "NUMBER", "TRUE", "FALSE", "MINUS", "LPAR"},
        ),
        ("STAR", "arithmetic", {*_OPERATORS, "LPAR"}),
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
    if word in MISSING_WORDS and ("DATE" in expected or "MISSING" in expected):
        return MISSING_HINT
    if hint := _hint_on_newer_syntax(before, token, expected):
        return hint
    if previous == "IS":
        return "'is' goes only with 'missing'. Compare values with '=' or '!='."
    if previous == "IN" or (token.type == "LPAR" and "LBRACE" in expected):
        return 'A set stands in braces: {"a", "b"}.'
    if token.type == "COMPARATOR" and "NAME" in expected:
        return "Each test starts with a name. Write a range as 'age between 18 and 25'."
    if token.type == "NAME" and (expected == {"STRING"} or previous == "RULESET"):
        return "Text stands in double quotes."
    if token.type == "RBRACE" and previous == "LBRACE":
        return "A set needs at least one value."
    if word in RESERVED and "NAME" in expected:
        return f"Something is left out here. If {token.text!r} is a name, put it between backticks."
    if token.type == "NAME" and "DATE" in expected:
        return f"Text needs double quotes: {format_value(shorten(token.text))}."
    keywords = [keyword for terminal, keyword in KEYWORDS.items() if terminal in expected]
    if token.type == "NAME" and (guess := did_you_mean(token.text, keywords)):
        return guess
    if "COMPARATOR" in expected:
        return _hint_after_name(before[-1], token)
    if token.type in _OPERATORS and "AND" in expected:
        return f"Arithmetic {_IN_A_LET}"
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


def _hint_on_newer_syntax(before: list[Token], token: Token, expected: set[str]) -> str:
    """For mistakes with functions, text tests, scores and outputs."""
    statement = last_statement(before)
    kinds = ["", "", *(earlier.type for earlier in statement)]
    word, first = token.text.lower(), kinds[2] if statement else ""
    testing = "IF" in kinds and "THEN" not in kinds
    if testing and token.type == "LPAR" and kinds[-1] == "NAME":
        if statement[-1].text.lower() in CLOCK_WORDS:
            return f"There is no clock. {CLOCK_HINT}"
        return f"A function {_IN_A_LET}"
    if testing and kinds[-2] == "IN" and kinds[-1] == "NAME" and token.type == "COMMA":
        return 'A set stands in braces: {"a", "b"}.'
    if testing and "LPAR" in kinds[-2:] and {"COMPARATOR", "EQUAL"} & set(kinds[-3:-1]):
        return f"Arithmetic {_IN_A_LET}"
    if "CONTAINS" in expected and word in ("like", "ilike", "matches", "includes", "startswith", "endswith", "begins"):
        return "Text is tested with 'contains', 'starts with' or 'ends with'. There are no patterns."
    if (kinds[-1] == "NOT" and token.type in ("CONTAINS", "STARTS", "ENDS")) or (
        "CONTAINS" in expected and word == "does"
    ):
        return "Put 'not' before the whole test: not email contains \"@\"."
    if (
        testing
        and kinds[-1] == "NAME"
        and kinds[-2] in ("EQUAL", "CONTAINS", "WITH")
        and token.type in ("NAME", "STRAY")
    ):
        return "" if did_you_mean(word, ["and", "or", "then"]) else "Text needs double quotes."
    if kinds[-2:] == ["THEN", "NAME"] and token.type in ("NAME", "STRAY"):
        return "Text needs double quotes."
    if kinds[-2:] == ["THEN", "NAME"] and statement[-1].text.lower() == "add":
        return "Points are added on a line of their own: add 5 to risk if amount > 500"
    if token.type == "DATE" and "NAME" in expected and first in ("LET", "ADD", "IF", "DEFAULT") and not testing:
        return "A calculation takes dates from inputs only. To compare with a fixed date, test the input."
    if kinds[-2] == "TO" and word in ("when", "where", "for", "unless"):
        return "Write 'if' before the condition."
    if first == "LET" and token.type == "COMMA" and "RBRACE" not in expected:
        return 'A set stands in braces: {"a", "b"}.'
    if kinds[-1] in ("THEN", "DEFAULT") and word in _AFTER_OUTCOME:
        return "The outcome is left out."
    if word == "subtract" and "$END" in expected:
        return "Add a negative amount: add -5 to risk if amount > 500"
    if first == "LET" and token.type in ("COMPARATOR", "EQUAL", "AND", "OR", "IN") and "STAR" in expected:
        return "A 'let' holds a number, a value or a set. Conditions stand in rules and 'add' lines."
    if token.type == "LBRACE" and "WITH" in expected:
        return "Put 'with' before the outputs."
    if "THEN" not in kinds and "$END" not in expected and not testing and first in _FORMS:
        return f"Write it as in: {_FORMS[first]}"
    if (kinds[-1] == "WITH" and "LBRACE" in expected) or ("WITH" in kinds and not testing and expected == {"COLON"}):
        return 'Write outputs as in: with {queue: "fraud", limit: 0}'
    return ""


def _hint_after_name(name: Token, token: Token) -> str:
    if name.text.startswith('"'):
        return 'Each test starts with a name. For one of several values, write: home in {"rent", "other"}.'
    if token.type in ("THEN", "AND", "OR", "RPAR"):
        return f"Test a boolean with '{shorten(name.text)} = true'."
    if token.type in _OPERATORS:
        return f"Arithmetic {_IN_A_LET} {_BACKTICKS}"
    return _BACKTICKS
