import numpy as np
import pandas as pd
import pytest

from treerules import RuleClassifier, validate
from treerules.data.roles import Amounts
from treerules.data.training import labelled_table
from treerules.learn.core.groups import design_effects
from treerules.learn.core.near_copies import find_near_copies
from treerules.learn.core.problem import pose_problem
from treerules.learn.settings import Settings
from treerules.model.conditions import iter_tests
from treerules.selection.design import design_for

pytestmark = pytest.mark.filterwarnings("ignore::treerules.TreeRulesWarning")


def purchases(effect=0.0, n_customers=200, each=8):
    """Each customer has a leaning that no column explains. Only `score` may matter."""
    rng = np.random.default_rng(0)
    customers = pd.DataFrame(
        {
            "age": rng.integers(18, 80, n_customers),
            "income": rng.lognormal(10, 0.5, n_customers).round(),
            "score": rng.integers(300, 850, n_customers),
            "town": [f"t{code}" for code in rng.integers(60, size=n_customers)],
        }
    )
    owners = np.repeat(np.arange(n_customers), each)
    X = customers.iloc[owners].reset_index(drop=True).assign(amount=rng.random(len(owners)))
    leaning = rng.normal(size=n_customers)[owners] + rng.normal(0, 0.3, len(owners))
    return X, leaning + effect * ((X.score < 500) - 0.5) > 0, owners


def inputs_of(rules):
    return {test.name for rule in rules.rules for test in iter_tests(rule.condition)}


@pytest.mark.parametrize("known_by", ["group", "identifier", "attributes"])
def test_the_luck_of_customers_gives_no_rules(known_by):
    X, y, owners = purchases()
    if known_by != "attributes":  # so that nothing but the owner shows which rows belong together
        X = X.assign(income=X.income + X.amount, score=X.score + X.amount, age=X.age + X.amount)
    X = X.assign(customer_id=owners) if known_by == "identifier" else X
    result = validate(X, y, group=owners if known_by == "group" else None)
    assert not result.ruleset.rules
    assert result.ruleset.held_out.value < 0.58
    assert "keeping together rows of one" in result.ruleset.held_out.method


def test_a_real_effect_among_customers_is_found_alone_and_in_any_order():
    X, y, _ = purchases(effect=2.5)
    rules = RuleClassifier().fit(X, y).ruleset_
    assert inputs_of(rules) == {"score"}
    rows = np.random.default_rng(1).permutation(len(X))
    assert RuleClassifier().fit(X.iloc[rows, ::-1], y.iloc[rows]).ruleset_.rules == rules.rules


def test_a_customers_attribute_has_one_case_for_each_customer():
    X, _, owners = purchases(each=5)
    problem = pose_problem(labelled_table(X, owners % 2), Settings())
    effects = design_effects(problem.grid, problem.labels, owners)
    by_name = {bins.input.name: effect for bins, effect in zip(problem.bins, effects, strict=True)}
    assert by_name == pytest.approx({"age": 5, "income": 5, "score": 5, "town": 5, "amount": 1}, abs=0.2)


def test_rounded_attributes_identify_customers_together():
    X, y, owners = purchases(n_customers=800)
    near = find_near_copies(labelled_table(X.assign(income=X.income.round(-3)), y))
    assert len(near.names) > 1
    assert pd.Series(near.groups).groupby(owners).nunique().max() == 1
    assert len(set(near.groups)) > 750


@pytest.mark.parametrize("others", ["derived", "a category"])
def test_columns_that_follow_from_another_make_no_near_copies(others):
    X, y, owners = purchases()
    if others == "derived":
        X = X[["income", "amount"]].assign(
            log=np.log(X.income), root=X.income**0.5, band=pd.qcut(X.income, 5).astype(str)
        )
    else:
        X = X.assign(branch=[f"b{owner}" for owner in owners])
    assert find_near_copies(labelled_table(X, y)) is None


def test_folds_keep_the_groups_that_only_the_whole_table_shows():
    X, y, _ = purchases(n_customers=55, each=5)
    assert find_near_copies(labelled_table(X[:220], y[:220])) is None
    table, _ = design_for(labelled_table(X, y), Amounts())
    assert len(set(table.take(np.arange(220)).groups)) <= 44
