"""The paths that only many cuts, conditions or reasons lead to."""

import math
import random

import pandas as pd
import pytest

from treerules import parse


@pytest.mark.parametrize("n_rules", [150, 700, 1500])
def test_a_number_with_many_cuts_finds_its_band(n_rules):
    bands = "".join(f"if x >= {n} and x < {n + 0.5} then {n}\n" for n in range(n_rules))
    rules = parse(f"{bands}if x is missing then -2\ndefault -1")
    values = [edge for n in range(-1, n_rules + 1) for edge in (math.nextafter(n, -math.inf), n, n + 0.25, n + 0.5)]
    expected = [int(x) if 0 <= x < n_rules and x % 1 < 0.5 else -1 for x in values] + [-1, -1, -2]
    values += [-math.inf, math.inf, None]
    assert [rules.decide({"x": x}).outcome for x in values] == expected
    assert rules.predict({"x": values}).tolist() == expected


def test_a_score_with_many_steps():
    rules = parse("score s starts at 0\n" + "".join(f"add 1 to s if x > {n}\n" for n in range(230)) + "default s")
    values = [half / 2 for half in range(-2, 465)]
    expected = [min(max(math.ceil(x), 0), 230) for x in values]
    assert [rules.decide({"x": x}).outcome for x in [*values, None]] == [*expected, 0]
    assert rules.predict({"x": [*values, None]}).tolist() == [*expected, 0]
    assert rules.predict({"x": values}).tolist() == expected


def test_rows_that_differ_in_one_of_over_64_reasons_keep_their_own():
    rules = parse("".join(f'if x{n} > 0 then "no" because "r{n}"\n' for n in range(150)) + 'default "yes"')
    rng = random.Random(0)
    chosen = [sorted({0, n, *rng.sample(range(150), n % 2)}) for n in range(150)]
    X = pd.DataFrame([{f"x{n}": float(n in own) for n in range(150)} for own in chosen])
    found = rules.decisions(X, reasons=True)["reasons"]
    assert [list(own) for own in found] == [[f"r{n}" for n in own] for own in chosen]
