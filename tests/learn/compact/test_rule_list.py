import numpy as np
import pytest

from tests.learn.tables import mixed_table, problem_of
from treerules.learn.compact.boosting import convene
from treerules.learn.compact.candidates import candidate_rules
from treerules.learn.compact.method import narrowed
from treerules.learn.compact.rule_list import RuleList, Stakes, insert, remove
from treerules.learn.compact.schedule import Draft, ListBuilder, Round
from treerules.learn.compact.screening import survey
from treerules.learn.compact.soft_labels import by_labels
from treerules.learn.core.arrays import unpack


@pytest.fixture(scope="module")
def problem():
    return narrowed(problem_of(*mixed_table(0), sample_weight=np.random.default_rng(0).uniform(0.5, 2, 600)))


def test_the_list_keeps_its_predictions_true_as_rules_move(problem):
    rng, stakes = np.random.default_rng(0), Stakes.of(problem)
    listed = RuleList.of(candidate_rules(survey(problem).trees, problem).take(np.arange(20)), 0, problem)
    for _ in range(50):
        before = listed.loss(stakes)
        saved = remove(listed, int(rng.integers(20)), stakes)
        assert listed.loss(stakes) - before == pytest.approx(saved)
        insert(listed, int(rng.integers(20)))
        slots = listed.order[:21]
        np.testing.assert_array_equal(listed.deciders, slots[unpack(listed.covers[slots], 600).argmax(axis=0)])
        predicted = np.arange(3)[:, None] == listed.labels[listed.deciders]
        np.testing.assert_array_equal(unpack(listed.predicted, 600), predicted)


def test_each_round_at_the_true_price_lowers_the_cost(problem):
    builder = ListBuilder(by_labels(problem), candidate_rules(survey(problem).trees, problem))
    drafts = [builder.rated(Draft(builder.no_rules, 0), 1.0)]
    for _ in range(3):
        drafts.append(builder.build(drafts[-1], 1.0, [Round()]))
    costs = [draft.cost for draft in drafts]
    assert costs == sorted(costs, reverse=True)
    assert costs[-1] < 0.7 * costs[0]


def test_the_committee_fits_better_as_it_grows(problem):
    shares = [convene(problem, problem.index, size)[1] for size in (3, 40)]
    few, many = (own[np.arange(600), problem.labels].mean() for own in shares)
    assert 1 / 3 < few < 0.7 < many
    np.testing.assert_allclose(shares[1].sum(axis=1), 1)
