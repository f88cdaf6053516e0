import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import r2_score

import treerules
from treerules import DataError, RuleRegressor, TreeRulesError, parse
from treerules.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::treerules.TreeRulesWarning")


def houses(size=1500, seed=0, noise=5000):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "area": random.uniform(30, 200, size),
            "age": random.integers(0, 100, size),
            "zone": random.choice(["north", "south", "centre"], size),
            "noise": random.normal(size=size),
        }
    )
    price = 50_000 + 1500 * X.area + 40_000 * (X.zone == "centre") + 2000 * (30 - X.age).clip(0)
    return X, (price + random.normal(0, noise, size)).round().rename("price")


def learn(X, y, sample_weight=None, **settings):
    return RuleRegressor(**settings).fit(X, y, sample_weight).ruleset_


def test_a_planted_formula_is_found():
    rules, (X, y) = learn(*houses()), houses(seed=1, noise=0)
    assert {item.name for item in rules.model.used_inputs} == {"area", "age", "zone"}
    assert rules.n_terms <= 5
    assert r2_score(y, rules.predict(X)) > 0.9995
    assert parse(rules.to_text()) == rules


@pytest.mark.parametrize("unit", [1, 1e-9, 1e12])
def test_an_exact_line_is_written_exactly(unit):
    X = pd.DataFrame({"x": np.arange(101.0)})
    rules = learn(X, (3 + 2 * X.x) * unit)
    assert rules.n_terms == 2
    np.testing.assert_allclose(rules.predict(X), (3 + 2 * X.x) * unit, rtol=1e-9)


def test_blanks_and_far_values_give_a_number_in_range():
    X, y = houses()
    rules = learn(X, y)
    odd = [
        {"area": area, "age": age, "zone": None} for area in (None, -1e9, 1e300, np.inf) for age in (None, -500, 1e6)
    ]
    found = np.array([rules.decide(record).outcome for record in odd])
    assert ((found > 0.8 * y.min()) & (found < 1.1 * y.max())).all()
    assert abs(found[0] - y.median()) < y.std() / 2
    np.testing.assert_allclose(rules.predict(odd), found)


def test_blanks_and_outliers_in_training_do_not_spoil_a_slope():
    X, y = houses()
    X.loc[:150, "area"], X.loc[151:153, "area"] = np.nan, [1e9, np.inf, -np.inf]
    assert r2_score(y[200:], learn(X, y).predict(X[200:])) > 0.98


@pytest.mark.parametrize("seed", range(4))
def test_monotone_inputs_never_turn_back(seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(800, 3)), columns=["a", "b", "c"])
    y = X.a + np.sin(3 * X.a) - X.b + X.a * X.b + X.b * X.c + random.normal(0, 0.1, 800)
    rules = learn(X, y, monotone={"a": "increasing", "b": "decreasing"})
    assert r2_score(y, rules.predict(X)) > 0.4
    for name, way in (("a", 1), ("b", -1)):
        curves = np.array([rules.predict(X[:60].assign(**{name: value})) for value in np.linspace(-4, 4, 81)])
        assert (np.diff(curves, axis=0) * way >= -1e-12).all()


def test_weights_and_counts_pull_the_estimate():
    X, y = pd.DataFrame({"x": [0.0] * 40}), [0.0, 10.0] * 20
    assert learn(X, y, [1, 3] * 20).predict(X[:1]) == 7.5
    assert RuleRegressor().fit(X, y, count=[1, 3] * 20).predict(X[:1]) == 7.5


def test_the_order_of_rows_and_columns_changes_nothing():
    X, y = houses(noise=30_000)
    order = np.random.default_rng(1).permutation(len(y))
    assert learn(X.iloc[order, ::-1], y.iloc[order]).fingerprint == learn(X, y).fingerprint


def test_towns_are_listed_only_if_they_matter():
    X, y = houses(3000, noise=20_000)
    towns = np.random.default_rng(2).integers(100, size=len(y))
    X["town"] = [f"t{number}" for number in towns]
    assert "if town" not in learn(X, y).to_text()
    assert 'if town in {"t0", "t1", "t2"}' in learn(X, y + 100_000 * (towns < 3)).to_text()


def test_bad_targets_are_refused():
    X, y = houses(50)
    with pytest.raises(DataError, match="blank"):
        learn(X, y.where(y.index != 3))
    with pytest.raises(DataError, match=r"north|south|centre"):
        learn(X, X.zone)
    with pytest.raises(TreeRulesError, match=r"flag_rate.*number"):
        treerules.validate(X, y, numeric=True, flag_rate=0.1)


def test_a_lazy_frame_is_sampled():
    X, y = houses(5000)
    frame = pl.from_pandas(X.assign(price=y)).lazy()
    with pytest.warns(treerules.TreeRulesWarning, match="1,000 of the 5,000"):
        model = RuleRegressor(sample_size=1000).fit(frame, "price")
    assert model.ruleset_.model.schema.target.name == "price"
    assert model.score(X, y) > 0.99


def test_relearning_keeps_pinned_rules():
    X, y = houses()
    old = parse(
        learn(X[:200], y[:200]).to_text().replace("default", "rule big pinned: if area > 190 then 4e5\ndefault")
    )
    new = treerules.relearn(old, X, y)
    assert set(new.predict(X[X.area > 190])) == {4e5}
    assert sorted(let.name for let in new.model.lets) == ["age_capped", "area_capped", "estimate"]
    assert 0.9 < treerules.validate(X, y, keep=old).validation.r2 < treerules.validate(X, y).validation.r2


def test_the_command_takes_many_whole_numbers_for_a_quantity(tmp_path, capsys):
    X, y = houses(2500)
    X.assign(price=y.astype(int), grade=y // 100_000).to_csv(data := tmp_path / "in.csv", index=False)
    assert main(["learn", str(data), "-t", "price", "--ignore", "grade", "-o", str(tmp_path / "a.rules")]) == 0
    assert "Held-out R² 0.99" in capsys.readouterr().out
    held_out = treerules.load(tmp_path / "a.rules").held_out
    assert (held_out.metric, dict(held_out.others)["MAE"]) == ("R2", pytest.approx(4000, rel=0.06))
    assert main(["eval", str(tmp_path / "a.rules"), str(data)]) == 0
    capsys.readouterr()
    assert main(["learn", str(data), "-t", "grade", "--ignore", "price", "--type", "grade=number"]) == 0
    assert "score estimate" in capsys.readouterr().out


def test_a_sharp_threshold_is_found_inside_a_bin():
    X, _ = houses()
    y = 100 + 50.0 * (X.area > 123.4)
    assert learn(X, y).predict(X).tolist() == y.tolist()


def claims(size, seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(size, 8)).round(2)).add_prefix("x")
    return X, (random.random(size) < 0.7) * random.lognormal(4 + 0.4 * X.x0, 1.6), 0.7 * np.exp(5.28 + 0.4 * X.x0)


@pytest.mark.parametrize("seed", range(3))
def test_a_few_huge_claims_get_no_lines_of_their_own(seed):
    rules, (X, _, means) = learn(*claims(4000, seed)[:2]), claims(5000, 9)
    assert rules.n_conditions <= 5
    assert r2_score(means, rules.predict(X)) > 0.4


def test_a_large_steady_effect_on_few_rows_is_no_outlier():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"size": random.integers(0, 30, 20_000), "zone": random.integers(0, 30, 20_000)})
    few = (X["size"] == 29) & (X.zone == 29)
    estimates = np.asarray(learn(X, 1000 * few + random.normal(size=len(X))).predict(X))
    assert np.abs(estimates - 1000 * few).max() < 20


def test_a_price_that_was_never_zero_is_not_estimated_as_zero():
    sides = np.random.default_rng(0).uniform(0.1, 100, (500, 2))
    prices = 50 + sides.prod(axis=1)
    assert min(learn(sides, prices).predict(sides)) >= prices.min() / 2


def test_one_mistyped_target_spoils_no_line_and_is_named():
    sides = np.random.default_rng(0).uniform(10, 100, (600, 2))
    prices = 30 * sides[:, 0] + 500 * (sides[:, 1] > 50)
    with pytest.warns(treerules.TreeRulesWarning, match=r"value 200,000 lies far.*every estimate by \+3[23]0"):
        estimates = RuleRegressor().fit(sides, np.append(prices[:-1], 200_000)).predict(sides)
    assert np.std(estimates - prices) < 0.1 * prices.std()
    assert estimates.mean() == pytest.approx(np.append(prices[:-1], 200_000).mean(), rel=0.01)


def test_nested_lists_of_values_are_written_apart():
    random = np.random.default_rng(0)
    zones = pd.DataFrame({"zone": random.choice(list("abcdefgh"), 2000)})
    rules = learn(zones, zones.zone.map({"a": 130, "b": 100, "c": 100}).fillna(0) + random.normal(size=2000))
    assert {round(add.amount.value) for add in rules.model.lets[0].adds} == {100, 130}


@pytest.mark.parametrize("steps", [100, 1000, 10_000])
def test_float32_values_are_estimated_alike_once_widened(steps):
    X = pd.DataFrame({"share": np.arange(10_000) % steps / steps}).astype("float32")
    rules = learn(X, 10.0 * (X.share > 0.3) + 5 * (X.share > 0.617))
    np.testing.assert_allclose(*(np.asarray(rules.predict(own), float) for own in (X, X.astype(float))), atol=1e-3)


def test_repeated_customers_are_not_memorised():
    random, owners = np.random.default_rng(0), np.repeat(np.arange(300), 12)
    X = pd.DataFrame(random.normal(size=(300, 6)).round(3)[owners]).add_prefix("x")
    X = X.assign(spend=random.normal(size=len(X)).round(2), customer_id=owners)
    y = X.x0 + 0.3 * X.spend + random.normal(size=300)[owners] + 0.3 * random.normal(size=len(X))
    rules = learn(X, y)
    assert rules.n_conditions <= 8
    assert r2_score(X.x0 + 0.3 * X.spend, rules.predict(X)) > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_a_large_amount_is_not_spread_over_lines_that_say_the_same(seed):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"smoker": random.random(1300) < 0.2, "bmi": random.integers(16, 45, 1300)})
    y = 8000 + 14_000 * X.smoker + 20_000 * (X.smoker & (X.bmi > 30)) + random.normal(0, 4000, 1300)
    rules = learn(X, y.rename("charges"))
    assert sum(line.startswith("add ") and "smoker" in line for line in rules.to_text().splitlines()) == 2
    assert r2_score(y, rules.predict(X)) > 0.85
