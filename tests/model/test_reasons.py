import pytest

from treerules import parse
from treerules.model import reference
from treerules.model.reasons import reasons

SCORE = """
    score points starts at 600
    add -20 to points if a > 0 because "Small fault"
    add 30 to points if a > 0 because "In favour"
    add -90 to points if a > 0 because "Large fault"
    add -500 to points if a < 0 because "Not true"
    let gap = 600 - points
"""
FAULTS = ("Large fault", "Small fault")


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("if points < 550 then 1", FAULTS),
        ("if not points >= 550 then 1", FAULTS),
        ("if gap > 50 then 1", FAULTS),
        ("if a < points then 1", ("In favour",)),
        ("if points < 100 or a > 0 then 1", ()),
        ("if a > 0 then points", ("Large fault", "In favour", "Small fault")),
        (
            'if points < 550 then 1 because "Low" if a > 0 then 2 because "No" if a > 0 then 1 because "Too"',
            ("Low", "Too", *FAULTS),
        ),
        ('if a > 0 then 1 because "Same" if a > 0 then 1 because "Same" if a < 0 then 1 because "No"', ("Same",)),
        ("if points < 100 then 1", ("Otherwise",)),
    ],
)
def test_reasons_are_those_that_led_to_the_outcome(rules, expected):
    model = parse(f'{SCORE} {rules} default 1 because "Otherwise"').model
    values = reference.read_record(model, {"a": 1})
    assert reasons(model, reference.first_true(model.rules, values, model.schema), values) == expected
