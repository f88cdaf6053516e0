"""Rulesets of format 2 with records, for the standards and the importers."""

import math
import random
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone

from tests.formats import cases
from tests.generators import probe_records, random_policy
from treerules.language.formatter import format_model
from treerules.model import reference
from treerules.model.errors import DataError
from treerules.model.expressions import Computed
from treerules.model.rules import RuleModel


def decide(model, record):
    """The rule, the outcome and the outputs; all None where the record is refused."""
    try:
        values = reference.read_record(model, record)
    except DataError:
        return None, None, dict.fromkeys(model.output_names)
    at = reference.first_true(model.rules, values, model.schema)
    return model.deciders[at].name, reference.outcome(model, at, values), reference.outputs(model, at, values)


@dataclass
class Policy:
    model: RuleModel
    records: list

    def check(self, answers, gives):
        """With `gives` None, each answer holds the outcome and the outputs."""
        for record, answer in zip(self.records, answers, strict=True):
            rule, outcome, outputs = decide(self.model, record)
            if gives is None and outputs:
                found = answer or dict.fromkeys(["", *outputs])
                pairs = [(found.get(name), value) for name, value in outputs.items()]
                pairs.append((next((value for name, value in found.items() if name not in outputs), None), outcome))
            else:
                pairs = [(answer, {**outputs, None: outcome, "outcome": outcome, "rule": rule}[gives])]
            for got, expected in pairs:
                close = self.model.computed and type(expected) is float and type(got) in (int, float)
                same = math.isclose(got, expected, rel_tol=1e-12, abs_tol=1e-9) if close else got == expected
                assert same, f"{got!r} for {expected!r}: {record}\n{format_model(self.model, counts=False)}"

    def check_import(self, imported):
        for record in self.records:
            (rule, *given), (own_rule, *own) = decide(self.model, record), decide(imported, record)
            same = given == own and (rule == own_rule or not rule.isprintable() or not rule.strip())
            assert same, f"{record}\n{format_model(self.model, counts=False)}\n{format_model(imported)}"

    @property
    def fixed_answers(self):
        """What can be asked for without a computed value in it."""
        rules = self.model.deciders
        given = {"outcome": [rule.outcome for rule in rules]}
        given |= {name: [dict(rule.outputs)[name] for rule in rules] for name in self.model.output_names}
        return [name for name, values in given.items() if not any(isinstance(value, Computed) for value in values)]


def of(case):
    return Policy(case.model, case.records)


def generated(count, seed, n_records=25, respelt=False, **switches):
    rng = random.Random(seed)
    for _ in range(count * cases.EFFORT):
        model = random_policy(rng, **switches)
        probes = probe_records(model, rng, n_records, respelt=respelt, loose_types=False)
        yield Policy(model, [{item.name: probe[item.name] for item in model.used_inputs} for probe in probes])


def grid(text, **values):
    return of(cases.grid(text, **values))


MONEY = grid(
    """
    let paid = first + second
    let rest = total - first - second
    let share = 1 / rest
    let fee = round(first, 2)
    rule undefined: if share is missing and paid = total and fee = 1.01 then "settled, rounded up"
    rule settled: if paid = total and rest in {0, 7} then "settled"
    rule over: if paid > total then "over"
    rule third: if paid between 0.3 and 1.205 then "small"
    default "under"
    """,
    total=[0.3, 0.31, 1.205, 999999999.9, None],
    first=[0.1, 1.005, 999999999.7],
    second=[0.2, 0.19],
)
PASSING = grid(
    """
    input ship: category {"DE", "Fr"} missing {"n/a"}
    input bill: category
    input amount: number
    rule large: if amount > 10 then "review" with {country: ship, fee: amount / 4}
    rule free: if amount = 0 then "approve" with {country: "none", fee: 0}
    default "approve" with {country: bill, fee: 0}
    """,
    ship=["DE", " fR", "Mars ", "N/A", None],
    bill=["It", "", None],
    amount=[0.0, 5.0, 50.0],
)
PRICES = grid(
    "if net > 0 then net + fee with {third: net / 3} default net * 1.1 with {third: 0}",
    net=[0.1, 999999999.7, 1e-7, 19.99, -3.0, -1e13],
    fee=[0.2, None],
)
SPELLINGS = grid(
    """
    input home: category {"Rent", "owner"} missing {"n/a"}
    if home is missing then "missing"
    if home = "Rent" then "rents"
    if home != "owner" then "other"
    default "owns"
    """,
    home=["Rent", "RENT", "rent", " Rent ", "Owner", "N/A", " n/a", "boat", "", None],
)
CALENDAR = grid(
    """
    input opened: date
    input at: datetime
    input clock: time
    let days = days_between(opened, at)
    let code = year(at) * 1000 + month(opened) * 10 + weekday(opened) + hour(at) / 100
    rule same: if days = 0 and code = 2024024.23 then "leap day"
    rule week: if days in {-1, 307, 45290} and clock > 18:00 then "listed"
    rule early: if clock <= 09:30 and code > 2024024 and at > 2024-02-29T23:00:00Z then "early"
    default "other"
    """,
    opened=[date(2024, 2, 29), date(2024, 3, 1), date(1900, 3, 1), None],
    at=[datetime(2024, 2, 29, 23, 0, 0, micro, UTC) for micro in (0, 250000)] + [datetime(2025, 1, 1, tzinfo=UTC)],
    clock=[time(9, 30), time(18), time(18, 0, 0, 500000), None],
)
ZONES = grid(
    'input at: datetime\nlet h = hour(at)\nlet d = weekday(at)\nif h = 23 and d = 7 then "late" default "other"',
    at=[datetime(2024, 1, 1, hour, tzinfo=timezone(timedelta(hours=2))) for hour in (1, 23)],
)
TEXT = grid(
    """
    input email: text
    input home: category
    input away: category
    rule ends: if email ends with "@Example.org" then 1
    rule abroad: if home != away and not (email contains "a.b") then 2
    rule named: if email in {"STRASSE", "x"} then 3
    default 0
    """,
    email=[" A@EXAMPLE.ORG ", "a.b@c", "axb", "Straße", None],
    home=["US", "us ", None],
    away=["US", "FR"],
)
SCORECARD = grid(
    """
    ruleset "orders" format 2 version "2027-01"
    target status: "decline" means "fraud", "approve" means "fine"
    input amount: number between 0 and 1000000
    input limit: number
    input country: category {"KP", "US"} required
    let embargoed = {"KP"}
    score risk starts at -12
    add 14.1 to risk if amount > limit because "Over the limit"
    add 0.2 to risk if country not in embargoed or amount < 5
    add 0.002 * limit to risk if amount > 500
    rule blocked: if country in embargoed then "decline" with {queue: "sanctions", most: 0} because "Blocked"
    rule risky: if risk >= 2.3 then "decline" with {queue: "fraud", most: min(amount, limit / 2)}
    default "approve" with {queue: "none", most: round(amount, 2)}
    """,
    amount=[-1.0, 2.675, 600.0, None],
    limit=[0.0, 7150.0, 7000.0, None],
    country=["KP", "US", None],
)
