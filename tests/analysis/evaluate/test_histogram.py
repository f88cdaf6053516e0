import random

import numpy as np
import pytest

from tests.generators import probe_records, random_model
from treerules import parse
from treerules.analysis.evaluate import evaluate
from treerules.analysis.evaluate.histogram import threshold_histograms
from treerules.analysis.input_usage import input_usage
from treerules.data.frames import read_columns
from treerules.engine.table.masks import condition_mask, with_lets
from treerules.model.conditions import Compare
from treerules.model.reference import truth


def histograms(model, X, labels, condition, reached=None):
    columns = with_lets(model, read_columns(X, model, {}), len(labels))
    reached = np.ones(len(labels), bool) if reached is None else np.array(reached)
    return threshold_histograms(condition, columns, np.array(labels), 2, reached)


@pytest.mark.parametrize("seed", range(40))
def test_every_bar_lies_on_one_side_of_every_cut(seed):
    rng = random.Random(seed)
    model = random_model(rng, n_rules=4, extreme_numbers=False)
    records = probe_records(model, rng, 60)
    for rule in model.rules:
        for histogram in histograms(model, records, [rng.randrange(2) for _ in records], rule.condition):
            for cut in histogram.cuts:
                test = Compare(histogram.name, cut.op, cut.value)
                for right_edge, held in zip(histogram.edges[1:], histogram.ranges, strict=True):
                    passes = (right_edge <= cut.place) == cut.op.startswith("<")
                    assert all(truth(test, {test.name: value}, model.schema) == passes for value in held or ())
                assert histogram.edges[0] < cut.place < histogram.edges[-1]


@pytest.mark.parametrize("cut", ["0", "5e-324", "0.5", "1e15", "-1.7e308", "1.7e308"])
@pytest.mark.parametrize("values", [[None], [0.5] * 3, [-np.inf, 0.1, np.inf], [-1e308, 1e308], [1e-320, 0], [1 / 3]])
def test_extreme_numbers_lose_no_row(cut, values):
    model = parse(f"if x <= {cut} then 1\ndefault 0").model
    (histogram,) = histograms(model, {"x": values}, [0] * len(values), model.rules[0].condition)
    assert sum(map(sum, histogram.counts)) + histogram.missing == len(values)
    assert histogram.edges[0] < histogram.cuts[0].place < histogram.edges[-1]


@pytest.mark.parametrize("seed", range(40))
def test_the_passing_zones_hold_the_rows_that_pass(seed):
    rng = random.Random(seed)
    model = random_model(rng, n_rules=4, extreme_numbers=False)
    records = probe_records(model, rng, 60)
    for rule in model.rules:
        passes = condition_mask(rule.condition, with_lets(model, read_columns(records, model, {}), len(records)))
        for histogram in histograms(model, records, passes.astype(int), rule.condition):
            for left, (failed, passed) in zip(histogram.edges, histogram.counts, strict=False):
                zone = next((zone for zone in histogram.passing if zone.left <= left < zone.right), None)
                assert not (passed if zone is None else zone.for_all and failed)


@pytest.mark.parametrize(
    ("condition", "cuts", "zones"),
    [
        ("not x > 5", ["<= 5"], [(0, 5)]),
        ("not (x >= 5 or y = 1)", ["< 5"], [(0, 4)]),
        ("not x between 3 and 6", ["< 3", "> 6"], [(0, 2), (7, 9)]),
        ("x between 3 and 6 or y = 1", [">= 3", "<= 6"], [(3, 6)]),
    ],
)
def test_a_cut_is_labelled_as_the_condition_asks(condition, cuts, zones):
    model = parse(f"if {condition} then 1\ndefault 0").model
    (histogram,) = histograms(model, {"x": list(range(10)), "y": [0] * 10}, [0] * 10, model.rules[0].condition)
    assert [f"{cut.op} {cut.value:g}" for cut in histogram.cuts] == cuts
    inside = [[x for x in range(10) if zone.left < x < zone.right] for zone in histogram.passing]
    assert [(own[0], own[-1]) for own in inside] == zones


def test_it_shows_the_rows_that_moving_the_cut_could_affect():
    model = parse('if age <= 30 and home = "rent" then 1\ndefault 0').model
    X = {"age": [20, 30, 31, 25, None, 22], "home": ["rent", "rent", "rent", "own", "rent", "rent"]}
    (age,) = histograms(model, X, [0, 1, 0, 1, 1, 1], model.rules[0].condition, [True] * 5 + [False])
    filled = {held: counts for held, counts in zip(age.ranges, age.counts, strict=True) if held}
    assert (filled, age.missing) == ({(20, 20): (1, 0), (30, 30): (0, 1), (31, 31): (1, 0)}, 1)


def test_evenly_spread_decimals_give_even_bars():
    model = parse("if x > 0.35 then 1\ndefault 0").model
    (histogram,) = histograms(model, {"x": [i / 100 for i in range(70)]}, [0] * 70, model.rules[0].condition)
    assert {sum(counts) for counts in histogram.counts[1:-1]} == {3}


def test_input_usage_looks_through_lets():
    model = parse("let r = a / b\nif r > 1 and a > 0 then 1\nif b > 5 then 1\ndefault 0").model
    X = {"a": [4, 1, None, 1], "b": [2, 9, 1, 2]}
    usage = input_usage(model, evaluate(model, X, [1, 1, 0, 0]), read_columns(X, model))
    assert [(u.input.name, u.rules, u.coverage, u.missing) for u in usage] == [("b", 2, 0.5, 0), ("a", 1, 0.25, 0.25)]


def test_a_sum_that_equals_the_cut_on_paper_is_drawn_on_its_side():
    model = parse('let total = a + b\nif total > 0.3 then "x"\ndefault "y"').model
    columns = with_lets(model, read_columns({"a": [0.1, 0.1], "b": [0.2, 0.5]}, model), 2)
    (drawn,) = threshold_histograms(model.rules[0].condition, columns, np.array([0, 1]), 2, np.ones(2, bool))
    assert [own for own in drawn.ranges if own] == [(0.3, 0.3), (0.6, 0.6)]
