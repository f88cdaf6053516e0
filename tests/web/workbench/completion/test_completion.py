import pandas as pd
import pytest

from tests.web.workbench_fixtures import RULES, open_workbench
from treerules.language.parse import parse_model
from treerules.web.workbench.completion import complete
from treerules.web.workbench.completion.vocabulary import Vocabulary

MODEL = parse_model("""
    target status: "stop" means "bad", "go" means "good"
    input score: number
    input customer.country: category {"KP", "FR"}
    input ship: category {"KP", "FR"}
    input opened: date
    let banned = {"KP"}
    score risk starts at 0
    rule risky: if risk > 3 then "stop" with {queue: "fraud"}
    default "go" with {queue: "none"}
""")
KNOWN = Vocabulary(MODEL, pd.DataFrame(), ["bad", "good"])
AWKWARD = parse_model("""
    target default: "yes", "no"
    input default: category {"yes", "no"}
    input debt: number
    input debt_ratio: number
    input OverTime: boolean
    input `capital-gain`: number
    input job: category {"permanent", "temporary", "other", "self-employed"}
    default "no"
""")


@pytest.mark.parametrize(
    ("before", "typed", "offered"),
    [
        ("if customer.", "customer.", ["score", "customer.country", "ship", "opened", "risk", "not"]),
        ("if customer.country = ", "", ['"KP"', '"FR"']),
        ("if ship != cus", "cus", ['"KP"', '"FR"', "customer.country"]),
        ("if ship in b", "b", ["banned"]),
        ("if score > r", "r", ["risk"]),
        ("if score > 1 then ", "", ['"stop"', '"go"']),
        ('if score > 1 then "go" with {q', "q", ["queue"]),
        ('if score > 1 then "go" with {queue: ', "", ['"fraud"', '"none"']),
        ("let age = days_between(o", "o", ["opened"]),
        ("add 5 to r", "r", ["risk"]),
        ("add 5 to risk if ship = ", "", ['"KP"', '"FR"']),
        ('example {} gives "go" by r', "r", ["risky", "default"]),
    ],
)
def test_format_2_is_completed(before, typed, offered):
    answer = complete(before, "", KNOWN, explicit=False)
    assert (answer["typed"], [option["label"] for option in answer["options"]]) == (typed, offered)


def test_a_calculation_is_offered_numbers_and_functions():
    labels = [option["label"] for option in complete("let x = 2 * m", "", KNOWN, explicit=False)["options"]]
    assert labels[:4] == ["score", "risk", "min", "max"]


@pytest.mark.parametrize(
    ("before", "typed", "offered"),
    [
        ("if ag", "ag", ["age", "home", "grade", "not"]),
        ("if home = ", "", ['"owner"', '"rent"']),
        ('if age < 3 and home not in {"owner", "r', '"r', ['"owner"', '"rent"']),
        ('if grade between "low" and ', "", ['"low"', '"medium"', '"high"']),
        ('if age < 3\nthen "', '"', ['"good"', '"bad"']),
        ("if age b", "b", ["between", "contains", "ends", "in", "is", "not", "starts"]),
        ("example {home: ", "", ['"owner"', '"rent"']),
        ("input i", "i", ["id"]),
        ("input id: ", "", ["number", "category", "ordered", "boolean", "date", "datetime", "text", "time"]),
        ("if age", "age", []),
        ("if age < 3", "", []),
        ("# if ag", "", []),
        ('default "good" because "ren', '"ren', []),
    ],
)
def test_completion(before, typed, offered, tmp_path):
    answer = open_workbench(tmp_path).complete(RULES, before, "", explicit=False)
    assert (answer["typed"], [option["label"] for option in answer["options"]]) == (typed, offered)


def test_an_input_without_a_list_completes_from_the_data(tmp_path):
    text = 'target status\ndefault "good"'
    options = open_workbench(tmp_path, text).complete(text, "if home = ", "", explicit=False)["options"]
    assert [option["label"] for option in options] == ['"owner"', '"rent"']


def accepted(line, label, explicit=False):
    """The line after `label` is accepted at the `|`, or None if it is not offered."""
    before, after = line.split("|")
    answer = complete(before, after, Vocabulary(AWKWARD, pd.DataFrame(), ["yes", "no"]), explicit)
    option = next((own for own in answer["options"] if own["label"] == label), None)
    return option and before.removesuffix(answer["typed"]) + label + option["gap"] + after.removeprefix(option["rest"])


@pytest.mark.parametrize(
    ("line", "label", "result"),
    [
        ("if deb|t_ratio > 1", "debt_ratio", None),
        ("if deb|t_ratio > 1", "debt", None),
        ("if de|t_ratio > 1", "debt_ratio", "if debt_ratio > 1"),
        ("if de|job = ", "debt", "if debt job = "),
        ('if job = "per|temporary" then', '"permanent"', 'if job = "permanent" then'),
        ('if job = "per|" then "no"', '"permanent"', 'if job = "permanent" then "no"'),
        ('if job = "per| then "no"', '"permanent"', 'if job = "permanent" then "no"'),
        ('if job in {"per|"other"}', '"permanent"', 'if job in {"permanent", "other"}'),
        ('if job in {"|"other"}', '"permanent"', 'if job in {"permanent", "other"}'),
        ('if job in {|"other"}', '"permanent"', 'if job in {"permanent", "other"}'),
        ('if job in {"per|, "other"}', '"permanent"', 'if job in {"permanent", "other"}'),
        ('if job = "per|manent"', '"permanent"', None),
        ("if overtime|", "OverTime", "if OverTime"),
        ("if capital-|", "`capital-gain`", "if `capital-gain`"),
        ("if capital-g|ain > 1", "`capital-gain`", "if `capital-gain` > 1"),
        ("if capi|tal-gain > 1", "`capital-gain`", "if `capital-gain` > 1"),
        ("if `capital-|` > 1", "`capital-gain`", "if `capital-gain` > 1"),
        ("if job = self-|", '"self-employed"', 'if job = "self-employed"'),
        ('if job = "self-|', '"self-employed"', 'if job = "self-employed"'),
        ("let x = debt-de|", "debt_ratio", "let x = debt-debt_ratio"),
        ("target default\nif de|", "debt", "target default\nif debt"),
        ("target default\ninput j|", "job", None),
        ("if default = |", '"yes"', 'if default = "yes"'),
        ('if default = "no" and j|', "job", 'if default = "no" and job'),
        ('if debt > 1 and\ndefault = "no" and j|', "job", 'if debt > 1 and\ndefault = "no" and job'),
        ("if debt > 1 and default is not missing and j|", "job", "if debt > 1 and default is not missing and job"),
    ],
)
def test_accepting_leaves_the_text_around_it_whole(line, label, result):
    assert accepted(line, label) == result


def test_a_value_that_is_asked_for_replaces_the_only_one_and_joins_a_list():
    assert accepted('if job = |"other" then "no"', '"permanent"', explicit=True) == 'if job = "permanent" then "no"'
    assert accepted('if job in {|"other"}', '"permanent"', explicit=True) == 'if job in {"permanent", "other"}'


def test_a_rule_may_be_of_any_length():
    rule = 'default "no"\nif debt > 0' + "\n    and debt > 1" * 500 + "\n    and "
    assert accepted(rule + "j|", "job") == rule + "job"


@pytest.mark.parametrize(
    "text",
    [
        RULES.replace("< 30", "=< 30"),
        RULES.replace("input age: number", "input age:"),
        RULES.replace("input age: number", "input age: numbre"),
        'target status\nif age =< 30 then "bad"',
    ],
)
def test_a_file_that_opened_with_an_error_is_completed(text, tmp_path):
    workbench = open_workbench(tmp_path, text)
    for before, label in (("if ho", "home"), ("if home = ", '"rent"'), ("if age < 3 then ", '"good"')):
        assert label in [option["label"] for option in workbench.complete(text, before, "", False)["options"]]
