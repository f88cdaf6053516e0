"""The search kernels against naive twins, which work out the cost of every list from nothing."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from tests.learn.tables import problem_of
from treerules.learn.compact.boosting import boost
from treerules.learn.compact.candidates import candidate_rules
from treerules.learn.compact.local_search import Candidates, improve
from treerules.learn.compact.method import narrowed
from treerules.learn.compact.refine import refine
from treerules.learn.compact.schedule import ListBuilder, Solution
from treerules.learn.compact.screening import run_pilot
from treerules.learn.compact.soft_labels import TrainingSet
from treerules.learn.compact.tuning import Round, Tuning
from treerules.learn.compact.workspace import Search
from treerules.learn.core.arrays import unpack
from treerules.learn.core.clauses import ABOVE, AMONG, AT_MOST, KNOWN, MISSING
from treerules.learn.core.coverage import cover_rules
from treerules.learn.core.objective import Loss, Prices
from treerules.learn.core.rule_list import RuleList, fill_free_slot, insert, remove

N_ROWS = 300
PRICES = Prices(conditions=np.array([0.9, 1.0, 1.1]), missing_test=0.95, value=0.0, rule=0.5)


@pytest.fixture(scope="module")
def problem():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.integers(9, size=N_ROWS) / 2, "b": rng.integers(7, size=N_ROWS) / 2})
    X["c"] = rng.choice(list("pqrs"), N_ROWS).astype(object)
    y = np.digitize(X.a + X.b + 2 * X.c.isin(["p", "r"]) + rng.normal(size=N_ROWS), [3.5, 5.5])
    posed = narrowed(problem_of(X.mask(rng.random(X.shape) < 0.1), y, rng.uniform(0.5, 2, N_ROWS)), Tuning())
    return posed.with_columns(np.argsort([own.input.name for own in posed.bins]))


@pytest.fixture(scope="module")
def candidates(problem):
    return candidate_rules(run_pilot(problem, Tuning()).trees, problem)


@pytest.fixture(params=["errors", "cost matrix", "squared loss"])
def training(request, problem):
    loss = Loss.of(problem)
    if request.param == "cost matrix":
        loss = loss._replace(table=np.array([[0, 1, 4], [2, 0, 1], [3, 0.5, 0]]))
    elif request.param == "squared loss":
        amounts = problem.labels + np.random.default_rng(1).normal(0, 0.3, N_ROWS)
        loss = Loss.per_row(problem.weights, (amounts[:, None] - np.arange(3)) ** 2)
    return TrainingSet(problem, np.ascontiguousarray(problem.grid.codes.T), loss, N_ROWS)


def plain(rules):
    return [(rules[rule].tolist(), int(rules.labels[rule])) for rule in range(len(rules))]


def naive_cost(rules, training, priced=True):
    """Loss plus price, with class 0 as the default."""
    grid, predictions, price = training.problem.grid, np.zeros(N_ROWS, int), 0.0
    for clauses, label in reversed(rules):
        covered = np.ones(N_ROWS, bool)
        price += PRICES.rule
        for column, kind, cut, mask in clauses:
            codes = grid.codes[column].astype(int)
            known = codes != grid.n_bins[column]
            tests = {AT_MOST: codes <= cut, ABOVE: codes > cut, AMONG: (mask >> codes) & 1 == 1, KNOWN: True}
            covered &= ~known if kind == MISSING else known & tests[kind]
            price += PRICES.missing_test if kind in (MISSING, KNOWN) else PRICES.conditions[column]
        predictions[covered] = label
    weights, targets, table = training.loss
    return weights @ table[targets, predictions] + price * priced


def naive_edits(clauses):
    """The rule itself, and every rule that adds, drops or swaps one clause."""
    options = [[column, kind, 0, 0] for column in range(3) for kind in (MISSING, KNOWN)]
    options += [
        [column, kind, cut, 0] for column, n in enumerate((8, 6)) for cut in range(n) for kind in (AT_MOST, ABOVE)
    ]
    options += [[2, AMONG, 0, mask] for mask in range(1, 15)]
    for rest in [clauses, *map(list, combinations(clauses, len(clauses) - 1))]:
        if rest:
            yield rest
        yield from ([*rest, option] for option in options)


def naive_round(rules, candidates, training, tuning):
    """`improve` without refining: move or drop each rule, then add the candidates in passes, best first."""

    def best_insertion(rule):
        lists = [[*rules[:position], rule, *rules[position:]] for position in range(len(rules), -1, -1)]
        best = min(lists, key=lambda own: round(naive_cost(own, training), 9))
        return naive_cost(rules, training) - naive_cost(best, training), best

    for rule in rules.copy():
        rules.remove(rule)
        gain, longer = best_insertion(rule)
        rules = longer if gain > 0 else rules
    gains = [best_insertion(rule)[0] for rule in candidates]
    threshold = max(gains)
    while threshold > 0:
        threshold *= tuning.threshold_decay if threshold > tuning.last_threshold * PRICES.rule else 0
        for position, rule in enumerate(candidates):
            if gains[position] > threshold:
                gains[position], longer = best_insertion(rule)
                if gains[position] > threshold:
                    rules, gains[position] = longer, -np.inf
    return rules


@pytest.mark.filterwarnings("ignore:overflow")  # called from Python, `refine` is not compiled, and its bitsets wrap
def test_refine_makes_the_best_single_edit(problem, candidates, training):
    rng, improved = np.random.default_rng(0), 0
    for _ in range(15):
        chosen, position = rng.choice(len(candidates), 4, replace=False), int(rng.integers(4))
        *others, (clauses, label) = plain(candidates.take(chosen))
        listed = RuleList.of(candidates.take(chosen[:3]), 0, problem, 1, 8)
        fill_free_slot(listed, np.array(clauses), label)
        refine(listed, position, Search.allocate(training, listed, PRICES, Tuning(max_edits=1)))
        insert(listed, position)
        lists = [[*others[:position], (own, label), *others[position:]] for own in naive_edits(clauses)]
        costs, refined = [naive_cost(own, training) for own in lists], plain(listed.rules())
        best = lists[np.argmin(costs)]
        assert naive_cost(refined, training, priced=False) == pytest.approx(naive_cost(best, training, priced=False))
        assert naive_cost(refined, training) < min(costs) + 1e-9  # less where the new clause merges with another
        improved += min(costs) < costs[0]
    assert improved > 5


def test_a_round_builds_the_same_list_as_its_naive_twin(problem, candidates, training):
    tuning, start = Tuning(max_edits=0, max_groups=99), candidates.take(np.arange(0, len(candidates), 5))
    listed = RuleList.of(start, 0, problem, len(candidates), 8)
    search = Search.allocate(training, listed, PRICES, tuning)._replace(group_price=0.0)
    offered = Candidates(
        candidates.clauses, candidates.starts, candidates.labels, cover_rules(candidates, problem.index)
    )
    prices = [naive_cost([(clauses, 0)], training) - naive_cost([], training) for clauses, _ in plain(candidates)]
    improve(listed, offered, np.array(prices), search)
    expected = naive_round(plain(start), plain(candidates), training, tuning)
    assert len(expected) > 2
    assert expected != plain(start)
    assert plain(listed.rules()) == expected


def test_the_list_keeps_its_predictions_true_as_rules_move(problem, candidates, training):
    rng, loss = np.random.default_rng(0), training.loss
    listed = RuleList.of(candidates.take(np.arange(20)), 0, problem)
    for _ in range(50):
        before = loss.total(listed.predictions())
        saved = remove(listed, int(rng.integers(20)), loss)
        assert loss.total(listed.predictions()) - before == pytest.approx(saved)
        insert(listed, int(rng.integers(20)))
        slots = listed.order[:21]
        np.testing.assert_array_equal(listed.deciders, slots[unpack(listed.covers[slots], N_ROWS).argmax(axis=0)])
        np.testing.assert_array_equal(unpack(listed.predicted, N_ROWS), np.arange(3)[:, None] == listed.predictions())


def test_each_round_at_the_true_price_lowers_the_cost(candidates, training):
    builder = ListBuilder(training, candidates, Tuning())
    solutions = [builder.priced(Solution(builder.no_rules, 0), 1.0)]
    for _ in range(3):
        solutions.append(builder.build(solutions[-1], 1.0, [Round()]))
    costs = [round(solution.cost, 9) for solution in solutions]
    assert costs == sorted(costs, reverse=True)
    assert costs[-1] < 0.7 * costs[0]


def test_the_ensemble_fits_better_as_it_grows(problem):
    probabilities = [boost(problem, problem.index, size, Tuning())[1] for size in (3, 40)]
    few, many = (own[np.arange(N_ROWS), problem.labels].mean() for own in probabilities)
    assert 1 / 3 < few < 0.6 < many
    np.testing.assert_allclose(probabilities[1].sum(axis=1), 1)
