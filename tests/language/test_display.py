import pytest

from treerules import parse
from treerules.language.display import bare_paths, for_reading, printable
from treerules.language.literals import format_value


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("می\u200cخواهم", '"می\u200cخواهم"'),
        ("東京\u3000本店", '"東京\u3000本店"'),
        ('27" screen', '“27" screen”'),
        ("C:\\new", "“C:\\new”"),
        ('“a” "b"', '"“a” \\"b\\""'),
        ("a\nb", '"a\\nb"'),
        ("a\u202eb", '"a\\u202eb"'),
    ],
)
def test_only_control_characters_stay_escaped_in_a_sentence(text, read):
    assert for_reading(f"x = {format_value(text)}") == f"x = {read}"


def test_a_terminal_gets_no_control_character():
    assert printable("a\u200c\x1b\u202e") == "a\u200c\\x1b\\u202e"


def test_paths_lose_their_backticks_but_text_and_other_names_keep_theirs():
    assert bare_paths('`a.b` = "`a.b`" and `a b.c` > `x``a.b`') == 'a.b = "`a.b`" and `a b.c` > `x``a.b`'
    rules = parse('if customer.age < 18 then "minor" default "adult"')
    for shown in (str(rules.explain({"customer": {"age": 3}})), rules._repr_html_().replace("&lt;", "<")):
        assert "customer.age < 18" in shown
        assert "`" not in shown
