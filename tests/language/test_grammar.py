import logging
import random
from pathlib import Path

import pytest
from lark import Lark, Tree, UnexpectedInput

from tests.generators import random_model, random_policy
from treerules import RuleFileError
from treerules.language.formatter import format_model
from treerules.language.lark_parser import KEYWORDS, Branch, next_terminals, scan
from treerules.language.source_text import SourceText
from treerules.language.syntax import parse_syntax

GRAMMAR = Path(__file__).parents[2] / "grammar" / "rules.lark"


def plain_lark(**options):
    with GRAMMAR.open(encoding="utf-8") as file:
        return Lark(file, parser="lalr", **options)


@pytest.fixture(scope="module")
def lark():
    return plain_lark(keep_all_tokens=True, maybe_placeholders=False)


def shape(node):
    if isinstance(node, Branch | Tree):
        return str(node.type if isinstance(node, Branch) else node.data), [shape(child) for child in node.children]
    return getattr(node, "text", None) or str(node)


def assert_same_tree(lark, text):
    assert list(map(shape, lark.parse(text).children)) == list(map(shape, parse_syntax(SourceText(text)).statements))


def test_the_grammar_has_no_conflicts(caplog):
    with caplog.at_level(logging.DEBUG, "lark"):
        plain_lark(debug=True)
    assert "conflict" not in caplog.text


def test_lark_alone_parses_a_rule_file():
    text = (Path(__file__).parent / "format_1" / "everything.rules").read_text("utf-8")
    tree = plain_lark().parse("\ufeff" + text.replace("\n", "\r\n"))
    assert [statement.data for statement in tree.children].count("rule") == 4


def test_lark_alone_reads_keywords_and_text_as_names(lark):
    for word in [*sorted(set(KEYWORDS.values()) - {"not", "pinned"}), '"a\\tb"']:
        name = word.upper()
        assert_same_tree(lark, f"input {name}: date let x = -{name} rule {name}: IF {name} > 2024-01-31 then 1")


def test_lark_alone_parses_format_2(lark):
    assert_same_tree(lark, (Path(__file__).parent / "format_2" / "everything.rules").read_text("utf-8"))


def test_lark_alone_agrees_on_sound_and_shuffled_tokens(lark):
    refused = 0
    for seed in range(100):
        rng = random.Random(seed)
        words = [
            token.text for token in scan(format_model((random_model if seed < 50 else random_policy)(rng, n_rules=3)))
        ]
        if seed % 2:
            words.insert(rng.randrange(len(words)), words.pop(rng.randrange(len(words))))
        text = "\n".join(words)
        try:
            parse_syntax(SourceText(text))
        except RuleFileError:
            refused += 1
            with pytest.raises(UnexpectedInput):
                lark.parse(text)
        else:
            assert_same_tree(lark, text)
    assert 30 < refused <= 50


@pytest.mark.parametrize(
    ("text", "terminals"),
    [
        ("if", {"NAME", "NOT", "LPAR"}),
        ("if (a > 1", {"AND", "OR", "RPAR"}),
        ("default 1 because", {"STRING"}),
        ("if a a", set()),
    ],
)
def test_what_may_follow(text, terminals):
    assert next_terminals(list(scan(text))) == terminals
