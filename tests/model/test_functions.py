import pytest

from treerules import DataError, parse
from treerules.model import reference

INPUTS = "input a: number input gone: number input day: date input moment: datetime input at: time"
RECORD = {"a": -2.5, "gone": None, "day": "2024-02-28", "moment": "2024-03-04T01:30:00+02:00", "at": "18:45"}


@pytest.mark.parametrize(
    ("calculation", "expected"),
    [
        ("min(a, 1, -3)", -3),
        ("max(a, gone)", None),
        ("abs(a)", 2.5),
        ("round(a)", -3),
        ("round(2.675, 2)", 2.68),
        ("round(1250, -2)", 1300),
        ("days_between(day, moment)", 4),
        ("days_between(moment, day)", -4),
        ("year(day) * 100 + month(day)", 202402),
        ("weekday(moment)", 7),
        ("hour(moment) - hour(at)", 5),
        ("1 / (0.1 + 0.2 - 0.3)", None),
        ("total", 11),
    ],
)
def test_each_function(calculation, expected):
    score = "score total starts at 1 add gone to total add 5 to total if not gone > 0 add 10 to total"
    model = parse(f"{INPUTS} {score} default {calculation}").model
    assert reference.outcome(model, 0, reference.read_record(model, RECORD)) == expected


def test_times_with_and_without_a_zone_do_not_compare():
    model = parse("input a: datetime input b: datetime if a < b then 1 default 0").model
    with pytest.raises(DataError, match="only one of them has a time zone"):
        reference.first_match(model, {"a": "2024-01-01T00:00Z", "b": "2024-01-02T00:00"})
