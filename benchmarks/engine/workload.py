"""Synthetic first-match rulesets and rows for the engine benchmark."""

import json
from typing import NamedTuple

import numpy as np
import pandas as pd

NUMBERS = [f"n{i}" for i in range(14)]
CATEGORIES = {f"c{i}": [f"level{j}" for j in range(size)] for i, size in enumerate([2, 3, 5, 8, 12, 40])}
WITH_BLANKS = {"n0", "n1", "n2", "c2", "c5"}
OUTCOMES = ["accept", "refer", "decline"]
DEFAULT = "review"


class Test(NamedTuple):
    name: str
    op: str  # "<=", ">" or "in"
    value: float | list[str]


class Rule(NamedTuple):
    """True if some test of every clause is."""

    clauses: list[list[Test]]
    outcome: str


def make_rows(n_rows: int, seed: int = 0) -> pd.DataFrame:
    """Half of the numbers are log-normal, categories follow Zipf's law, and five inputs are 5% blank."""
    rng = np.random.default_rng(seed)
    columns = {}
    for i, name in enumerate(NUMBERS):
        values = (rng.lognormal(size=n_rows) if i % 2 else rng.normal(size=n_rows)).round(5)
        columns[name] = np.where(rng.random(n_rows) < 0.05 * (name in WITH_BLANKS), np.nan, values)
    for name, levels in CATEGORIES.items():
        shares = 1 / np.arange(1, len(levels) + 1)
        codes = rng.choice(len(levels), n_rows, p=shares / shares.sum())
        blank = rng.random(n_rows) < 0.05 * (name in WITH_BLANKS)
        columns[name] = pd.Categorical.from_codes(np.where(blank, -1, codes), levels)
    return pd.DataFrame(columns)


def make_floats(n_rows: int, seed: int = 0) -> pd.DataFrame:
    """16 uniform numbers without blanks."""
    return pd.DataFrame(np.random.default_rng(seed).random((n_rows, 16))).add_prefix("x")


def make_rules(n_rules: int, with_or: bool = False, on_floats: bool = False, seed: int = 1) -> list[Rule]:
    """Rules of 2 to 6 clauses, each true for about 2 / n_rules of the rows, so that matches spread through the list.

    `with_or` makes every second clause a choice of two tests. `on_floats` gives rules of 3 to 6 for `make_floats`.
    """
    rng = np.random.default_rng(seed)
    sample = (make_floats if on_floats else make_rows)(20_000, seed)
    ranked = {name: np.sort(sample[name].dropna()) for name in sample if name not in CATEGORIES}
    shares = {name: sample[name].value_counts(normalize=True).to_dict() for name in sample if name in CATEGORIES}

    def draw_test(name: str, share: float) -> Test:
        if name in ranked:
            low = rng.random() < 0.5
            threshold = ranked[name][int((share if low else 1 - share) * (len(ranked[name]) - 1))]
            return Test(name, "<=" if low else ">", float(f"{threshold:.4g}"))
        levels = rng.permutation(CATEGORIES[name]).tolist()
        count = np.searchsorted(np.cumsum([shares[name][level] for level in levels]), share)
        return Test(name, "in", levels[: max(1, count)])

    def share_of(test: Test) -> float:
        if isinstance(test.value, list):
            return sum(shares[test.name][level] for level in test.value)
        below = np.searchsorted(ranked[test.name], test.value) / len(ranked[test.name])
        return max(1e-4, below if test.op == "<=" else 1 - below)

    rules = []
    while len(rules) < n_rules:
        names = rng.permutation(list(sample)).tolist()
        clauses, left = [], 2 / n_rules
        for remaining in range(rng.integers(3 if on_floats else 2, 7), 0, -1):
            share = min(0.9, left ** (1 / remaining) * rng.uniform(0.7, 1.3))
            width = 2 if with_or and remaining % 2 else 1
            clauses.append([draw_test(names.pop(), share / width) for _ in range(width)])
            left /= sum(map(share_of, clauses[-1]))
        if 0.5 < left < 2:
            rules.append(Rule(clauses, OUTCOMES[len(rules) % len(OUTCOMES)]))
    return rules


def rule_text(rules: list[Rule], declared: bool = True) -> str:
    def listed(values: list[str]) -> str:
        return "{" + ", ".join(map(json.dumps, values)) + "}"

    def clause(tests: list[Test]) -> str:
        text = " or ".join(f"{name} {op} {listed(value) if op == 'in' else value}" for name, op, value in tests)
        return f"({text})" if len(tests) > 1 else text

    inputs = [f"input {name}: number" for name in NUMBERS]
    inputs += [f"input {name}: category {listed(levels)}" for name, levels in CATEGORIES.items()]
    lines = [f'if {" and ".join(map(clause, rule.clauses))} then "{rule.outcome}"' for rule in rules]
    return "\n".join([*(inputs if declared else []), *lines, f'default "{DEFAULT}"', ""])
