"""The semantics table, case by case, through the reference evaluator and both engines."""

import enum
import math
import warnings
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

from treerules import TreeRulesError, parse
from treerules.model import reference

TRUE, FALSE, UNKNOWN = "true", "false", "unknown"
NUMBER = "number"
HOME = 'category {"owner", "rent", "café"}'
CODES = "category {1, 2.5}"
GRADE = 'ordered {"low", "medium", "high"}'
TOKYO = timezone(timedelta(hours=9))
BLANKS = [None, math.nan, np.float32("nan"), Decimal("NaN"), pd.NA, pd.NaT, np.datetime64("NaT", "s"), "", " \t"]


class Home(enum.Enum):
    RENT = "rent"


CASES = [
    # Missing values make every test unknown, but for `is missing`.
    *[
        (kind, test, blank, UNKNOWN)
        for kind, test in [
            (NUMBER, "x != 1"),
            (HOME, 'x not in {"rent"}'),
            (GRADE, 'x <= "high"'),
            ("boolean", "x != true"),
            ("date", "x < 2024-01-31"),
            ("datetime", "x != 2024-01-31T09:30:00"),
        ]
        for blank in BLANKS
    ],
    (NUMBER, "x is missing", None, TRUE),
    (NUMBER, "x is not missing", "", FALSE),
    (NUMBER, "x < 1 or x is missing", None, TRUE),
    (NUMBER, "x < 1 and x is not missing", None, FALSE),
    (NUMBER, "x < 1 or x >= 1", None, UNKNOWN),
    ("number missing {-999}", "x < 0", -999, UNKNOWN),
    ("number missing {-999}", "x < 0", "-999.0", UNKNOWN),
    ("number missing {-999}", "x < 0", -998, TRUE),
    ('number missing {"?"}', "x is missing", " ? ", TRUE),
    (f'{HOME} missing {{"NA"}}', "x is missing", "na", TRUE),
    ('category {"NA", "EU"}', 'x = "NA"', "NA", TRUE),
    ('category {"Na", "K"} missing {"NA"}', 'x = "Na"', "Na", TRUE),
    ("date missing {1900-01-01}", "x is missing", "1900-01-01T08:00", TRUE),
    (f"{NUMBER}\nlet y = 1 / x", "y > 0", 0, UNKNOWN),
    (f"{NUMBER}\nlet y = 1 / x", "y is missing", -0.0, TRUE),
    (f"{NUMBER}\nlet y = x - x", "y is missing", math.inf, TRUE),
    (f"{NUMBER}\nlet y = x * 0", "y = 0", None, UNKNOWN),
    (f"{NUMBER}\nlet y = x * x", "y > 1e308", 1e200, TRUE),
    # Numbers
    *[(NUMBER, "x = 42", value, TRUE) for value in (42, "42", " 4.2e1 ", Decimal(42), np.uint8(42), Fraction(84, 2))],
    (NUMBER, "x = 0.1", Decimal("0.1"), TRUE),
    (NUMBER, "x = 0.1", np.float32(0.1), TRUE),
    (NUMBER, "x = 90", np.timedelta64(90_000, "ms"), TRUE),
    (NUMBER, "x = 90.5", timedelta(seconds=90.5), TRUE),
    (NUMBER, "x = 0", -0.0, TRUE),
    (NUMBER, "x > 1e15", 2**60, TRUE),
    (NUMBER, "x < -1e308", -math.inf, TRUE),
    (NUMBER, "x between 1 and 2", 1, TRUE),
    (NUMBER, "x between 1 and 2", 2, TRUE),
    (NUMBER, "x between 1 and 2", math.nextafter(2, 3), FALSE),
    (NUMBER, "x in {1, 3, 5, 7, 9, 11}", 9, TRUE),
    (NUMBER, "x in {1, 3, 5, 7, 9, 11}", 8, FALSE),
    # Categories
    *[(HOME, 'x = "rent"', value, TRUE) for value in ("RENT", " rent ", "\uff52ent", np.str_("rent"), Home.RENT)],
    (HOME, 'x = "café"', "cafe\u0301", TRUE),
    ('category {"a", "A"}', 'x = "a"', "A", FALSE),
    ('category {"a", "A"}', 'x in {"a", "A"}', "a ", FALSE),
    (HOME, 'x in {"owner", "rent", "café"}', "boat", FALSE),
    (HOME, 'x not in {"owner"}', "boat", TRUE),
    (HOME, 'x != "rent"', "boat", TRUE),
    (GRADE, 'x <= "medium"', "LOW", TRUE),
    (GRADE, 'x <= "medium"', "high", FALSE),
    (GRADE, 'x <= "high"', "top", UNKNOWN),
    (GRADE, 'x != "high"', "top", TRUE),
    *[(CODES, "x = 1", value, TRUE) for value in (1, 1.0, "1", "1.0", np.int64(1))],
    (CODES, "x != 1", 7, TRUE),
    ('category {"007", "7"}', 'x = "7"', "007", FALSE),
    # Booleans
    *[("boolean", "x = true", value, TRUE) for value in (True, np.True_, 1, 1.0, "TRUE", "yes", " Yes ")],
    *[("boolean", "x = true", value, FALSE) for value in (False, 0, "false", "NO")],
    # Dates
    *[
        ("date", "x = 2024-01-31", value, TRUE)
        for value in (
            date(2024, 1, 31),
            "2024-01-31",
            datetime(2024, 1, 31, 23, 59),
            datetime(2024, 1, 31, 1, tzinfo=TOKYO),
            "2024-01-31T01:00+09:00",
            pd.Timestamp("2024-01-31 23:59:59.999999999"),
            np.datetime64("2024-01-31"),
        )
    ],
    ("date", "x = 1969-12-31", datetime(1969, 12, 31, 12), TRUE),
    ("datetime", "x > 2024-01-31T09:30:00", datetime(2024, 1, 31, 9, 30, 0, 1), TRUE),
    ("datetime", "x > 2024-01-31T09:30:00", pd.Timestamp("2024-01-31 09:30:00.000000999"), FALSE),
    ("datetime", "x = 2024-01-31T00:00:00", date(2024, 1, 31), TRUE),
    ("datetime", "x = 2024-01-31T00:00:00Z", datetime(2024, 1, 31, 9, tzinfo=TOKYO), TRUE),
]

ERRORS = [
    *[(NUMBER, "x > 1", value, "needs a number") for value in ("many", "1,500", "1_0", "nan", True, np.True_, [1])],
    *[(NUMBER, "x > 1", value, "needs a number") for value in (date(2024, 1, 31), 1j)],
    *[(NUMBER, "x > 1", value, "float64 holds") for value in (2**53 + 1, str(2**53 + 1), np.uint64(2**64 - 1))],
    (NUMBER, "x > 1", 10**400, "float64 holds"),
    *[("number required", "x > 1", blank, "is required") for blank in BLANKS],
    ("number required missing {-999}", "x > 1", -999, "is required"),
    (f"{HOME} required", 'x = "rent"', None, "is required"),
    (HOME, 'x = "rent"', 1, "needs text"),
    ('category {"1", "2"}', 'x = "1"', 1, "needs text"),
    (HOME, 'x = "rent"', {"a": 1}, "needs text"),
    (CODES, "x = 1", True, "needs a number"),
    (CODES, "x = 1", "one", "needs a number"),
    *[("boolean", "x = true", value, "true or false") for value in (2, 0.5, "maybe")],
    *[("date", "x < 2024-01-31", value, "needs a date") for value in ("31/01/2024", "2024-02-30", 20240131)],
    ("datetime", "x < 2024-01-31T00:00:00", datetime(2024, 1, 1, tzinfo=UTC), "without a time zone"),
    ("datetime", "x < 2024-01-31T00:00:00Z", datetime(2024, 1, 1), "with a time zone"),
]


def ways_to_decide(declaration, test, value):
    """Rules that give the test's truth as their outcome, and each way of running them on the value."""
    rules = parse(f'input x: {declaration}\nif {test} then "true"\nif not ({test}) then "false"\ndefault "unknown"')
    record = {"x": value}
    yield lambda: rules.model.deciders[reference.first_match(rules.model, record)].outcome
    yield lambda: rules.decide(record).outcome
    yield lambda: rules.predict([record])[0]
    yield lambda: rules.predict(pd.DataFrame([record], dtype=object if type(value) is int else None))[0]


@pytest.mark.parametrize(("declaration", "test", "value", "truth"), CASES, ids=lambda part: repr(part)[:30])
def test_truth(declaration, test, value, truth):
    with warnings.catch_warnings(action="ignore"):
        assert [decide() for decide in ways_to_decide(declaration, test, value)] == [truth] * 4


@pytest.mark.parametrize(("declaration", "test", "value", "message"), ERRORS, ids=lambda part: repr(part)[:30])
def test_refused_values(declaration, test, value, message):
    for decide in ways_to_decide(declaration, test, value):
        with pytest.raises(TreeRulesError, match=f"Input 'x'.* {message}") as caught:
            decide()
        assert caught.value.field == "x"
