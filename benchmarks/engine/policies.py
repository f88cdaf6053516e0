"""Rulesets with the features of format 2, and the same logic for zen-engine and Polars."""

import json
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import zen

from benchmarks.engine.workload import CATEGORIES, NUMBERS

ORDERS = """ruleset "orders" format 2 version "1"
input amount: number between 0 and 1000000
input credit_limit: number
input customer.country: category
input ship_country: category
input email: text
input opened: date
input ordered_on: date

let embargoed = {"KP", "IR"}
let account_days = days_between(opened, ordered_on)

score risk starts at -12
add 14 to risk if account_days < 30 because "New account"
add 9 to risk if customer.country != ship_country because "Ships abroad"
add 0.002 * amount to risk if amount > 500

rule blocked: if customer.country in embargoed or email ends with "@example.org"
    then "decline" with {queue: "sanctions", limit: 0} because "Blocked party"
rule over_limit: if amount > credit_limit or amount > 5000
    then "review" with {queue: "credit", limit: min(amount, credit_limit / 2)}
rule risky: if risk >= 11 then "review" with {queue: "fraud", limit: 0}
default "approve" with {queue: "none", limit: round(amount, 2)}
"""


def make_orders(n_rows):
    rng = np.random.default_rng(0)
    countries = np.array(["US", "DE", "FR", "GB", "BR", "IN", "KP"])
    home = rng.choice(countries, n_rows, p=[0.4, 0.15, 0.15, 0.1, 0.1, 0.09, 0.01])
    ordered = np.datetime64("2026-01-01") + rng.integers(0, 365, n_rows)
    domains = rng.choice(["mail.com", "Example.org", "post.net"], n_rows, p=[0.6, 0.02, 0.38])
    columns = {
        "amount": rng.lognormal(5.5, 1.3, n_rows).round(2),
        "credit_limit": rng.choice([1000.0, 3000.0, 10000.0], n_rows),
        "customer": pl.DataFrame({"country": home}).to_struct(),
        "ship_country": np.where(rng.random(n_rows) < 0.9, home, rng.choice(countries, n_rows)),
        "email": [f"user{row}@{domain}" for row, domain in enumerate(domains)],
        "opened": ordered - rng.integers(0, 400, n_rows),
        "ordered_on": ordered,
    }
    return pl.DataFrame(columns)


def zen_orders():
    derived = {
        "risk": "-12 + ((date(ordered_on) - date(opened)) / 86400 < 30 ? 14 : 0)"
        " + (customer.country != ship_country ? 9 : 0) + (amount > 500 ? 0.002 * amount : 0)"
    }
    blocked = "customer.country in ['KP', 'IR'] or endsWith(lower(email), '@example.org')"
    rows = [
        (blocked, "'decline'", "'sanctions'", "0"),
        ("amount > credit_limit or amount > 5000", "'review'", "'credit'", "min([amount, credit_limit / 2])"),
        ("risk >= 11", "'review'", "'fraud'", "0"),
        ("", "'approve'", "'none'", "round(amount, 2)"),
    ]
    names = ("outcome", "queue", "limit")
    table = {
        "hitPolicy": "first",
        "inputs": [{"id": "if", "name": "if"}],
        "outputs": [{"id": name, "name": name, "field": name} for name in names],
        "rules": [dict(zip(("_id", "if", *names), (str(at), *row), strict=True)) for at, row in enumerate(rows)],
    }
    return _zen([_expressions(derived, through=True), ("decisionTableNode", table)])


def polars_orders(frame):
    amount, limit, country = pl.col("amount"), pl.col("credit_limit"), pl.col("customer").struct.field("country")
    risk = (
        -12.0
        + pl.when((pl.col("ordered_on") - pl.col("opened")).dt.total_days() < 30).then(14.0).otherwise(0.0)
        + pl.when(country != pl.col("ship_country")).then(9.0).otherwise(0.0)
        + pl.when(amount > 500).then(0.002 * amount).otherwise(0.0)
    )
    blocked = country.is_in(["KP", "IR"]) | pl.col("email").str.to_lowercase().str.ends_with("@example.org")
    first = pl.when(blocked).then(0).when((amount > limit) | (amount > 5000)).then(1).when(pl.col("risk") >= 11).then(2)
    at = pl.col("at")

    def listed(*values):
        return pl.lit(pl.Series(values, dtype=pl.Enum(list(dict.fromkeys(values))))).gather(at)

    query = frame.lazy().with_columns(risk=risk).with_columns(at=first.otherwise(3))
    query = query.select(
        "risk",
        outcome=listed("decline", "review", "review", "approve"),
        rule=listed("blocked", "over_limit", "risky", "default"),
        queue=listed("sanctions", "credit", "fraud", "none"),
        limit=pl.when(at == 1)
        .then(pl.min_horizontal(amount, limit / 2))
        .when(at == 3)
        .then(amount.round(2))
        .otherwise(0),
    )
    return query.collect


def make_terms(rows: pd.DataFrame, linear: bool):
    """(amount, input to multiply by, input tested, low, high or listed values): five bands for each number."""
    rng, terms = np.random.default_rng(2), []
    for name in NUMBERS:
        if linear:
            terms.append((round(rng.normal(), 3), name, None, None, None))
            continue
        cuts = [float(f"{cut:.3g}") for cut in rows[name].quantile([0.1, 0.3, 0.5, 0.7, 0.9, 0.99])]
        terms += [(int(rng.integers(1, 30)), None, name, *band) for band in pairwise(cuts)]
    for name, levels in CATEGORIES.items():
        amounts = (round(rng.normal(), 2) if linear else int(rng.integers(1, 30)) for _ in range(2))
        terms += [(amount, None, name, None, levels[at::3]) for at, amount in enumerate(amounts)]
    return terms


def _conditions(terms, listed):
    for _, _, name, low, high in terms:
        yield name and (f"{name} in {listed(high)}" if low is None else f"{name} > {low} and {name} <= {high}")


def sum_text(terms):
    def listed(values):
        return "{" + json.dumps(values)[1:-1] + "}"

    lines = [f"input {name}: number" for name in NUMBERS]
    lines += [f"input {name}: category {listed(levels)}" for name, levels in CATEGORIES.items()]
    lines.append("score total starts at 0")
    for (amount, factor, *_), condition in zip(terms, _conditions(terms, listed), strict=True):
        lines.append(f"add {amount} * {factor} to total" if factor else f"add {amount} to total if {condition}")
    return "\n".join([*lines, "default total", ""])


def zen_sum(terms):
    parts = [
        f"{amount} * ({factor} ?? 0)" if factor else f"({name} != null and {condition} ? {amount} : 0)"
        for (amount, factor, name, *_), condition in zip(terms, _conditions(terms, json.dumps), strict=True)
    ]
    return _zen([_expressions({"outcome": " + ".join(parts)}, through=False)])


def polars_sum(terms, frame):
    def part(amount, factor, name, low, high):
        if factor:
            return amount * pl.col(factor).fill_null(0.0)
        test = pl.col(name).is_in(high) if low is None else pl.col(name).is_between(low, high, "right")
        return pl.when(test).then(float(amount)).otherwise(0.0)

    query = frame.lazy().select(pl.sum_horizontal(part(*term) for term in terms))
    return lambda: query.collect().to_series()


def _expressions(formulas, through):
    listed = [{"id": name, "key": name, "value": value} for name, value in formulas.items()]
    return "expressionNode", {"expressions": listed, "passThrough": through}


def _zen(steps):
    steps = [("inputNode", None), *steps, ("outputNode", None)]
    nodes = [
        {"id": str(at), "name": str(at), "type": kind} | ({"content": content} if content else {})
        for at, (kind, content) in enumerate(steps)
    ]
    edges = [{"id": f"e{at}", "sourceId": str(at), "targetId": str(at + 1)} for at in range(len(nodes) - 1)]
    engine = zen.ZenEngine({"loader": {"type": "static", "content": {"rules": {"nodes": nodes, "edges": edges}}}})
    return lambda record: engine.evaluate("rules", record)["result"]
