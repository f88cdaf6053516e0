"""The exports for readers: plain English, Markdown and the spreadsheet."""

import io

import pytest
from markdown_it import MarkdownIt

from tests.formats import cases, policies
from treerules.formats.pictures.rule_table import rules_dot, rules_html
from treerules.formats.readable.english import describe_condition, describe_rule
from treerules.formats.readable.xlsx.cells import is_plain_text
from treerules.formats.targets import export
from treerules.language.display import printable
from treerules.language.literals import format_value
from treerules.language.parse import parse_model
from treerules.model.counts import Counts
from treerules.model.errors import TreeRulesError

LOANS = parse_model(
    """
    target status: "good", "bad"
    input age: number required
    input debt: number missing {-999}
    input home: category {"owner", "rent"}
    let burden = debt / age
    rule young: if age >= 18 and home = "rent" and age < 25 then "bad" because "Short record"
    rule deep: if burden > 0.4 or home is missing then "bad"
    default "good"
    """
)
MARKUP = [
    *["<script>x</script>", "![a](b)", "**a**", "_a_", "a_b", "~~a~~", "`a`", "a\\|b", "# a", "&lt;", "$x$", "@a"],
    *["http://example.com", "www.example.com", "a@example.com", "+1", "-1", "{=1+1}", "_x0041_"],
]


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("x <= 1.5", "x is at most 1.5"),
        ("not (x < 1)", "x is at least 1"),
        ("x > 2024-01-31", "x is after 2024-01-31"),
        ("x between 1 and 2", "x is from 1 to 2 inclusive"),
        ("not (x between 1 and 2) and y = true", "(x is less than 1 or x is more than 2) and y is true"),
        ('not (x in {"a", "b"} and `y z` is missing)', 'x is none of "a", "b" or y z is not missing'),
        ('x not in {"a"}', 'x is not "a"'),
    ],
)
def test_conditions_in_words(condition, words):
    assert describe_condition(parse_model(f"if {condition} then 1 default 0").rules[0].condition) == words


def test_rules_in_words():
    assert describe_rule(LOANS.default) == 'Otherwise, the outcome is "good".'
    text = export(LOANS, "english")
    assert '2. deep: If burden is more than 0.4 or home is missing, then status is "bad".' in text
    assert "- debt is a number; -999 means missing.\n" in text
    assert "- burden is debt / age." in text


@pytest.mark.parametrize("target", ["english", "markdown"])
def test_only_fresh_counts_are_shown(target):
    measured = LOANS.with_counts([Counts((("good", 3), ("bad", 1041)))] * 3)
    assert "1,041 of 1,044 rows" in export(measured, target)
    edited = parse_model(export(measured, "json").replace("0.4", "0.5"))
    assert "1,041" not in export(edited, target)


@pytest.mark.parametrize(
    ("show", "parts"),
    [
        ("english", ["risk is a score that starts at -12.", "Add 14.1 if amount is more than limit. Reason: Over",
                     'queue is "none" and most is round(amount, 2).', "valid from 0 to 1000000"]),
        ("markdown", ["| at the start | -12 |", "| amount is more than limit | 14.1 | Over", "And queue is"]),
        (rules_html, ["add 14.1", "most: min(amount, limit / 2)", "embargoed = {"]),
        (rules_dot, ["add 14.1", "most: min(amount, limit / 2)"]),
    ],
)  # fmt: skip
def test_scores_outputs_and_versions_are_shown(show, parts):
    model = policies.SCORECARD.model
    text = export(model, show) if isinstance(show, str) else show(model)
    assert [part for part in [*parts, "2027-01", "means"] if part not in text] == []


def test_text_cannot_start_a_line_or_reach_the_terminal():
    text = export(cases.for_each_value(["a\n2. fake", "\x1b[2J", "\u202e", "\ud800"]).model, "english")
    assert text.replace("\n", "").isprintable()
    assert "\n2. fake" not in text


def test_markdown_keeps_text_as_text():
    texts = map(format_value, cases.AWKWARD_TEXT + MARKUP)
    model = parse_model("".join(f"rule {text}: if x = {text} then 1\n" for text in texts) + "default 0")
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    spans = [token.children for token in parser.parse(export(model, "markdown")) if token.type == "inline"]
    assert {child.type for children in spans for child in children} == {"text"}
    cells = {"".join(child.content for child in children) for children in spans}
    for rule in model.rules:
        assert {printable(rule.name).strip(), describe_condition(rule.condition)} <= cells


def sheet(model):
    openpyxl = pytest.importorskip("openpyxl", reason="openpyxl is not installed")
    return openpyxl.load_workbook(io.BytesIO(export(model, "xlsx")))["Rules"]


def test_the_decision_table():
    assert list(sheet(LOANS).values)[-4:] == [
        ("#", "Rule", "If age is", "If home is", "Other conditions", "Then status is", "Reason"),
        (1, "young", "at least 18 and less than 25", '"rent"', None, "bad", "Short record"),
        (2, "deep", None, None, "burden > 0.4 or home is missing", "bad", None),
        (3, "default", None, None, None, "good", None),
    ]


def test_cells_are_never_formulas_or_links():
    texts = [*cases.AWKWARD_TEXT, *MARKUP[:-1], "<r><t>x</t></r>"]
    rules = "".join(f"if x = {n} then {format_value(text)}\n" for n, text in enumerate(texts))
    rows = list(sheet(parse_model(f'{rules} default "z"')).rows)[-len(texts) - 1 : -1]
    assert [(row[3].value, row[3].data_type, row[3].hyperlink) for row in rows] == [
        (text if is_plain_text(text) else format_value(text), "s", None) for text in texts
    ]


def test_text_that_a_cell_would_cut_is_refused():
    values = ", ".join(f'"value {n}"' for n in range(4000))
    with pytest.raises(TreeRulesError, match="32,767 characters"):
        export(parse_model(f"if x in {{{values}}} then 1 default 0"), "xlsx")


@pytest.mark.parametrize("target", ["english", "markdown", "xlsx"])
def test_every_ruleset_can_be_described(target):
    for case in [*cases.WRITTEN, *cases.generated(10, seed=1), *policies.generated(20, seed=1)]:
        if target == "xlsx":
            assert [row[0] for row in sheet(case.model).values][-1] == len(case.model.deciders)
        else:
            start = "\n{}. default" if target == "english" else "\n| {} | default"
            assert start.format(len(case.model.deciders)) in export(case.model, target)
