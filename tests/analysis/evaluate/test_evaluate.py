import json
import pickle
import random
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn import metrics as sk

from tests.generators import probe_records, random_model
from treerules import TreeRulesError, parse
from treerules.analysis.evaluate import evaluate, summarise
from treerules.analysis.evaluate.metrics import wilson_interval
from treerules.analysis.evaluate.recount import measure
from treerules.analysis.evaluate.tally import tally_table
from treerules.analysis.figures import percent, points
from treerules.analysis.judging import Terms
from treerules.model.reference import first_match, read_record, truth

pytestmark = pytest.mark.filterwarnings("ignore::treerules.model.errors.UnknownValueWarning")

POLICY = parse('rule minor: if age < 18 then "refer"\nrule young: if age < 30 then "bad"\ndefault "good"')
AGES = {"age": [10, 12, 20, 22, 25, 40, 50, 60]}
STATUS = ["good", "bad", "bad", "bad", "good", "good", "good", "bad"]


def case(seed):
    rng = random.Random(seed)
    model = random_model(rng, n_rules=rng.randint(1, 6), outcomes=["text"], awkward=False, counts=False)
    records = probe_records(model, rng, 80)
    y = [*model.outcomes, "other", *rng.choices([*model.outcomes, "other"], k=80)][:80]
    weights = [rng.choice([0.5, 1, 3.25]) for _ in y] if seed % 2 else None
    return model, records, y, weights


def predictions(model, records):
    return [model.deciders[first_match(model, record)].outcome for record in records]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(20))
def test_figures_are_those_of_scikit_learn(seed):
    model, records, y, weights = case(seed)
    predicted, options = predictions(model, records), {"sample_weight": weights}
    result = evaluate(model, records, y, beta=2, **options)
    assert result.accuracy == pytest.approx(sk.accuracy_score(y, predicted, **options))
    assert result.error_rate == pytest.approx(sk.zero_one_loss(y, predicted, **options))
    assert result.balanced_accuracy == pytest.approx(sk.balanced_accuracy_score(y, predicted, **options))
    np.testing.assert_allclose(result.confusion, sk.confusion_matrix(y, predicted, labels=result.classes, **options))
    options |= {"labels": [score.label for score in result.per_class], "average": None, "zero_division": np.nan}
    ours = np.array([(s.precision, s.recall, s.f_beta, s.f1) for s in result.per_class], dtype=float).T
    np.testing.assert_allclose(ours[:3], sk.precision_recall_fscore_support(y, predicted, beta=2, **options)[:3])
    np.testing.assert_allclose(ours[3], sk.f1_score(y, predicted, **options))


@pytest.mark.parametrize("seed", range(20))
def test_rule_figures_agree_with_the_reference_and_with_really_removing_the_rule(seed):
    model, records, y, weights = case(seed)
    options = {"sample_weight": weights, "costs": {("other", model.default.outcome): 4}}
    whole = evaluate(model, records, y, **options)
    firsts = [first_match(model, record) for record in records]
    for position, (rule, score) in enumerate(zip(model.rules, whole.rules, strict=False)):
        assert score.matched == sum(bool(truth(rule.condition, read_record(model, r), model.schema)) for r in records)
        labels = [label for label, first in zip(y, firsts, strict=True) if first == position]
        assert (score.decided, score.errors) == (len(labels), len(labels) - labels.count(rule.outcome))
        # Last, and with the default outcome, the rule has no effect, but its literals still type the inputs.
        without = replace(
            model,
            rules=(*model.rules[:position], *model.rules[position + 1 :], replace(rule, outcome=model.default.outcome)),
        )
        rest = evaluate(without, records, y, **options)
        assert score.removal.accuracy_change == pytest.approx(rest.accuracy - whole.accuracy)
        assert score.removal.cost_change == pytest.approx(rest.cost - whole.cost)
        pairs = zip(predictions(model, records), predictions(without, records), strict=True)
        assert score.removal.changed == sum(old != new for old, new in pairs)


@pytest.mark.parametrize("seed", range(8))
def test_the_tallies_of_parts_add_up_to_the_whole(seed):
    model, records, y, weights = case(seed)
    parts = [slice(0, 1), slice(1, 1), slice(1, 30), slice(30, None)]
    first, *others = (tally_table(model, records[part], y[part], Terms(weights and weights[part])) for part in parts)
    total = sum(pickle.loads(pickle.dumps(others)), first)
    assert summarise(model, total) == evaluate(model, records, y, sample_weight=weights)


@pytest.mark.parametrize(("right", "rows"), [(0, 1), (1, 1), (3, 7), (41, 44), (0, 500), (10**6, 10**6)])
def test_the_interval_is_that_of_scipy(right, rows):
    expected = binomtest(right, rows).proportion_ci(method="wilson")
    assert wilson_interval(right / rows, rows) == pytest.approx(tuple(expected), abs=1e-12)


def test_an_outcome_that_the_data_lacks_is_reported_on_its_own():
    result = POLICY.evaluate(AGES, STATUS, costs={("bad", "good"): 5, ("good", "refer"): 0.25})
    assert (result.accuracy, result.accuracy_on_rest, result.cost) == (4 / 8, 4 / 6, 5 + 1 + 1 + 0.25)
    (absent,) = result.absent_outcomes
    assert (absent.outcome, absent.rows, dict(absent.labels)) == ("refer", 2, {"good": 1, "bad": 1})
    assert [score.label for score in result.per_class] == ["bad", "good"]
    minor, young, default = result.rules
    assert (minor.decided, minor.errors, minor.precision, minor.lift) == (2, None, None, None)
    assert (young.matched, young.decided, young.errors, young.lift) == (5, 3, 1, pytest.approx(4 / 3))
    assert (default.matched, default.removal) == (8, None)
    assert "Accuracy on the other rows: 66.7%" in str(result)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["absent_outcomes"][0]["rows"] == 2


@pytest.mark.parametrize(
    ("yes", "no", "labels"),
    [
        ("1", "0", ["1", "0", "0"]),
        ("1", "0", np.array([1.0, 0.0, 0.0])),
        ("true", "false", ["Yes", "no", "FALSE"]),
        ("true", "false", [1, 0, 0]),
        ('"1"', '"0"', [1, 0, 0]),
        ('"bad"', '"good"', pd.Categorical([" Bad", "good", "GOOD"])),
    ],
)
def test_labels_are_read_as_the_outcomes_type(yes, no, labels):
    assert parse(f"if x < 3 then {yes}\ndefault {no}").evaluate({"x": [1, 2, 3]}, labels).accuracy == 2 / 3


def test_a_row_of_weight_zero_is_left_out():
    weighted = POLICY.evaluate(AGES, STATUS, sample_weight=[0, 0, *[1] * 6])
    assert replace(weighted, weighted=False) == POLICY.evaluate({"age": AGES["age"][2:]}, STATUS[2:])


@pytest.mark.parametrize(
    ("X", "y", "options", "message"),
    [
        (AGES, ["x"] * 8, {}, "No label matches an outcome"),
        (AGES, STATUS[1:], {}, "8 rows, but there are 7 labels"),
        ({"age": []}, [], {}, "no rows"),
        (AGES, STATUS, {"beta": 0}, "beta must be"),
        (AGES, STATUS, {"beta": float("nan")}, "beta must be"),
        (AGES, STATUS, {"costs": {("god", "bad"): 2}}, "Did you mean 'good'"),
    ],
)
def test_bad_input_is_refused(X, y, options, message):
    with pytest.raises(TreeRulesError, match=message):
        POLICY.evaluate(X, y, **options)


def test_measure_gives_fresh_counts_that_survive_saving():
    measured = parse(POLICY.measure(AGES, STATUS, sample_weight=[1, 1, 2, 2, 1, 1, 1, 1]).to_text())
    counts = measured.rules[1].counts
    assert (dict(counts.rows), dict(counts.weights)) == ({"bad": 2, "good": 1}, {"bad": 4, "good": 1})
    assert measured.decide({"age": 20}).confidence is not None


def test_measure_counts_a_new_label_and_refuses_one_of_another_type():
    assert parse(POLICY.measure(AGES, [*STATUS[:-1], "fraud"]).to_text()).model.outcomes[-1] == "fraud"
    with pytest.raises(TreeRulesError, match="'n/a' cannot be counted"):
        measure(parse("default 1").model, {"x": [1, 2]}, ["1", "n/a"])


def test_to_frame_hides_stale_statistics():
    text = POLICY.measure(AGES, STATUS).to_text()
    frame = parse(text).to_frame()
    assert frame[["rule", "outcome", "rows", "errors"]].to_numpy().tolist()[1:] == [
        ["young", "bad", 3, 1],
        ["default", "good", 3, 1],
    ]
    assert frame["condition"][0] == "age < 18"
    assert parse(text.replace("< 30", "< 31")).to_frame()[["rows", "errors", "confidence"]].isna().all(axis=None)


def test_rounding_never_hides_an_error_or_a_change():
    assert [percent(share) for share in (0, 1e-5, 0.99999, 1)] == ["0.0%", "<0.1%", ">99.9%", "100.0%"]
    assert [points(change) for change in (0, -1e-5, 0.0123)] == ["0", "-0.001", "+1.23"]


def test_evaluating_imports_no_scikit_learn():
    code = "import sys, treerules as t; t.parse('default 1').evaluate({'x': [1]}, [1]); print('sklearn' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_a_printed_matrix_has_only_the_commonest_classes():
    model = parse("".join(f'if x = {n} then "c{n}"\n' for n in range(40)) + 'default "c0"')
    x = [n for n in range(40) for _ in range(n + 1)]
    header, *rows, note = str(model.evaluate({"x": x}, [f"c{n}" for n in x])).split("\n\n")[1].splitlines()
    assert sorted(header.split()[3:]) == [f"c{n}" for n in range(10, 40)]
    assert {row.split()[0]: sum(map(int, row.split()[1:])) for row in rows} == {f"c{n}": n + 1 for n in range(10, 40)}
    assert note == "The 10 rarest classes are not shown."


def test_r2_of_partitions_with_different_means_is_that_of_the_whole():
    dd = pytest.importorskip("dask.dataframe")
    rows = pd.DataFrame({"a": np.arange(700.0)})
    rows["y"] = 2 * rows.a + np.random.default_rng(0).normal(0, 200, len(rows))
    found = parse("default a * 2").evaluate(dd.from_pandas(rows, npartitions=7), "y")
    assert found.r2 == pytest.approx(sk.r2_score(rows.y, 2 * rows.a))
