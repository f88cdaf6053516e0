from types import SimpleNamespace

import pandas as pd
import pytest

from treerules.language.parse import parse_model
from treerules.web.workbench.completion import complete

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
TRIAL = SimpleNamespace(model=MODEL, classes=["bad", "good"], table=SimpleNamespace(X=pd.DataFrame()))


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
    answer = complete(before, TRIAL, explicit=False)
    assert (answer["typed"], [option["label"] for option in answer["options"]]) == (typed, offered)


def test_a_calculation_is_offered_numbers_and_functions():
    labels = [option["label"] for option in complete("let x = 2 * m", TRIAL, explicit=False)["options"]]
    assert labels[:4] == ["score", "risk", "min", "max"]
