"""Rulesets of format 2, and loosely written records, for the exports that take all that the library does."""

import random
from datetime import UTC, datetime

import pytest

from tests.formats.cases import EFFORT, Case, grid
from tests.generators import probe_records, random_policy
from treerules.language.formatter import format_model
from treerules.language.parse import parse_model
from treerules.model import reference
from treerules.model.errors import DataError


def decision(model, record):
    """The outcome, the rule's name and each output. All are None if the library refuses the record."""
    try:
        values = reference.read_record(model, record)
    except DataError:
        return [None] * (2 + len(model.output_names))
    position = reference.first_true(model.rules, values, model.schema)
    outputs = reference.outputs(model, position, values)
    return [reference.outcome(model, position, values), model.deciders[position].name, *outputs.values()]


def check_decisions(case, decisions):
    for record, found in zip(case.records, decisions, strict=True):
        expected = decision(case.model, record)
        # A database may round a tie in the 14th digit the other way.
        close = [pytest.approx(value, rel=1e-11, abs=0) if isinstance(value, float) else value for value in expected]
        assert list(found) == close, f"{found} != {expected} for {record}\n{format_model(case.model)}"


def policies(count, seed, **switches):
    rng = random.Random(seed)
    for _ in range(count * EFFORT):
        model = random_policy(rng, extreme_numbers=False, **switches)
        names = [item.name for item in model.used_inputs]
        records = probe_records(model, rng, 30, respelt=False, loose_types=False)
        case = Case(model, [{name: record[name] for name in names} for record in records])
        yield case.keeping(lambda value: not isinstance(value, float) or not 1e-70 > abs(value) > 0)


def invoices():
    """Exactly paid, or a cent off, up to a thousand million."""
    rng, records = random.Random(1), []
    for _ in range(300):
        first, second = (rng.randrange(10 ** rng.randint(1, 11)) // 2 for _ in range(2))
        total = first + second + rng.choice([0, 0, 1, -1])
        records.append({"total": total / 100, "first": first / 100, "second": second / 100})
    rules = """
        let paid = first + second
        let owed = total - first - second
        let share = first / owed
        rule settled: if paid = total and owed in {0, 7} and share is missing then 0 with {fee: round(first * 0.035, 2)}
        rule short: if owed > 0 and paid < total then 1 with {fee: min(owed, 5)}
        default 2 with {fee: paid}
    """
    return Case(parse_model(rules), records)


INVOICES = invoices()
ROUNDING = grid("default round(x, 2) with {tens: round(x, -1), sum: x + 0.2}", x=[1.005, -2.675, 0.1, 15.0, 1e20, None])
SPELLINGS = grid(
    """
    input c: category {"Gold", "São Paulo", "Москва", "Straße", "ΟΔΟΣ", "a", "A", "NA"} missing {"na", "Ü"}
    rule metal: if c = "Gold" then 1
    rule city: if c in {"São Paulo", "Москва", "Straße", "ΟΔΟΣ"} then 2
    rule small: if c = "a" then 3
    rule blank: if c is missing then 4
    rule other: if c not in {"A", "NA"} then 5
    default 0
    """,
    c=[
        *["Gold", " gold ", "GOLD", "gol d", "SÃO PAULO", "Sa\u0303o Paulo", "Sao Paulo", "МОСКВА", " москва"],
        *["STRASSE", "straße", "οδος", "ΟΔΟΣ", "a", "A", " a", "NA", "na", " Na", "ü", "", " ", None],
    ],
)
SPACES = grid('if c = "a" then 1 if c is missing then 2 default 0', c=["a\r", "\ta", "a\xa0", "\t", "b\n"])
TEXTS = grid(
    r"""
    input t: text
    if t ends with "@Example.org" then 1
    if t starts with "100%" or t contains "a_b" or t contains "\\" or t contains "[x]!" then 2
    if t contains " ltd" or t contains "É" then 3
    if not (t contains "z") then 4
    default 0
    """,
    t=["A@EXAMPLE.ORG ", "100% a", "1000", "a_b", "axb", "c\\d", "[x]!", "x!", "X Ltd", " ltd", "CAFÉ", "z", "", None],
)
COUNTRIES = grid(
    "input a: category input b: category if a = b then 1 if a != b then 2 default 0",
    a=["de", " DE", "Österreich", "", None],
    b=["De", "ÖSTERREICH", "österreich", "fr"],
)
# Each is one column of text. The library refuses the records for which it has no answer.
AS_TEXT = [
    grid(
        'input x: number missing {"?"} if x < 5 then 1 if x is missing then 2 default 0',
        x=["4", " 4.5 ", "5", "1e1", "+.5", "?", " ? ", "", "  ", None, "NA", "abc", "1,200", "4 kg", "1-2"],
    ),
    grid("if x < 5 then 1 default 0", x=["4", "0x1", "0X1.8p1", "1_000"]),
    grid(
        "if x > 2024-01-31 then 1 default 0", x=["2024-02-29", "2023-02-29", "1900-02-29", "2000-02-29", "2024-04-31"]
    ),
    grid(
        "if x = true then 1 if x = false then 2 default 0",
        x=["1", "0", "true", " TRUE", "No", "yes", "1.0", "", None, "maybe", "2", "t"],
    ),
    grid(
        "if x <= 2024-01-31 then 1 if x is missing then 2 default 0",
        x=["2024-01-31", " 2024-02-01", "2024-01-31 23:59:00-08:00", "", "01/02/2024", "soon", "2024-02-30", "24-1-5"],
    ),
    grid(
        "if x > 2024-01-31T09:30:00 then 1 if x is missing then 2 default 0",
        x=["2024-01-31T09:30:00", "2024-01-31 09:30:00.000001", "2024-02-01", "2024-01-31T09:31:00Z", "", "1/2/2024"],
    ),
    grid(
        "if x = 2024-01-31T09:30:00Z then 1 if x is missing then 2 default 0",
        x=[
            "2024-01-31T09:30:00Z",
            "2024-01-31 15:00:00+05:30",
            "2024-01-31T09:00:00-00:30",
            "2024-01-31T09:30:01Z",
            "x",
        ],
    ),
    grid(
        "if x > 18:00 then 1 if x is missing then 2 default 0",
        x=["18:00", "18:00:00.5", "9:30", " 19:00:00", "", "evening", "25:00", "1900"],
    ),
]
IN_UTC = grid(
    "input t: datetime let h = hour(t) if t >= 2024-01-31T23:30:00Z then h default weekday(t)",
    t=[datetime(2024, 1, 31, 23, minute, tzinfo=UTC) for minute in (29, 30, 31)],
)
WRITTEN = [INVOICES, ROUNDING, SPELLINGS, TEXTS, COUNTRIES, IN_UTC]
