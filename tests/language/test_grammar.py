import logging
import random

import pytest
from lark import Tree, UnexpectedToken

from grammar.build_tables import TABLES, lark_parser, tables_source
from tests.generators import random_model
from treerules.language.formatter import format_model
from treerules.language.lalr import Parser
from treerules.language.tokens import Branch, Token, scan


def test_the_tables_are_those_of_the_grammar():
    assert TABLES.read_text("utf-8") == tables_source(), "Run python grammar/build_tables.py"


def test_the_grammar_has_no_conflicts(caplog):
    with caplog.at_level(logging.DEBUG, "lark"):
        lark_parser(debug=True)
    assert "conflict" not in caplog.text


def as_tree(node):
    return Tree(node.type, list(map(as_tree, node.children))) if isinstance(node, Branch) else node


def test_the_parser_agrees_with_lark_on_sound_and_shuffled_tokens():
    lark, refused = lark_parser(), 0
    for seed in range(100):
        rng = random.Random(seed)
        tokens = list(scan(format_model(random_model(rng, n_rules=3))))
        if seed % 2:
            tokens.insert(rng.randrange(len(tokens)), tokens.pop(rng.randrange(len(tokens))))
        ours, theirs = Parser(), lark.parse_interactive()
        for token in [*tokens, Token("$END", "", 0, 0)]:
            if not ours.feed(token):
                with pytest.raises(UnexpectedToken):
                    theirs.feed_token(token)
                refused += 1
                break
            tree = theirs.feed_token(token)
        else:
            assert as_tree(ours.nodes[0]) == tree
    assert 30 < refused <= 50
