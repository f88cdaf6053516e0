import random
from datetime import date
from itertools import combinations, product

from treerules.formats.overlaps import overlapping_pairs
from treerules.language.parse import parse_model
from treerules.model.reference import read_record, truth

TESTS = {
    "n": ["n < 1", "n <= 1", "n > 1", "n >= 2", "n between 1 and 2", "n != 2", "(n < 1 or n > 2)", "n is missing"],
    "c": ['c = "a"', 'c in {"a", "b"}', 'c != "a"', '(c != "b" or c is missing)', "c is missing"],
    "d": ["d > 2024-01-01", "d < 2024-01-02", "d < 2024-01-03"],
}
VALUES = {"n": [0, 1, 1.5, 2, 3, None], "c": ["a", "b", "z", None], "d": [date(2024, 1, day) for day in (1, 2, 3)]}


def test_the_pairs_are_those_that_a_record_shows():
    rng = random.Random(0)
    records = [dict(zip(VALUES, row, strict=True)) for row in product(*VALUES.values())]
    for _ in range(30):
        rows = [[rng.choice(TESTS[name]) for name in rng.sample(list(TESTS), rng.randint(1, 3))] for _ in range(8)]
        rules = "".join(f"if {' and '.join(row)} then 1\n" for row in rows)
        model = parse_model(f"input n: number\ninput c: category\ninput d: date\n{rules}default 0")
        expected = set()
        for values in (read_record(model, record) for record in records):
            matching = [at for at, rule in enumerate(model.rules) if truth(rule.condition, values, model.schema)]
            expected |= set(combinations(matching, 2))
        assert set(overlapping_pairs(model)) == expected
