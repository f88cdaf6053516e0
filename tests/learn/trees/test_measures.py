import numpy as np
import pytest

from treerules import TreeClassifier, TreeRulesError
from treerules.analysis.evaluate import metrics
from treerules.learn.trees import measures
from treerules.learn.trees.discretize import equal_frequency_cuts, equal_width_cuts


def near(value):
    return pytest.approx(value, abs=5e-4)


def test_impurities_have_their_textbook_values():
    counts = [(0, 6), (1, 5), (2, 4)]
    assert [measures.gini(own) for own in counts] == near([0, 0.278, 0.444])
    assert measures.entropy(counts) == near([0, 0.650, 0.918])
    assert measures.classification_error(counts) == near([0, 1 / 6, 2 / 6])
    assert measures.gini((0, 0)) == measures.entropy((0, 0)) == measures.classification_error((0, 0)) == 0


def test_split_measures_have_their_textbook_values():
    assert measures.weighted_impurity([(1, 3), (8, 0), (1, 7)], measures.gini) == pytest.approx(0.1625)
    outlook = [(2, 3), (4, 0), (3, 2)]
    assert measures.information_gain(outlook) == near(0.247)
    assert measures.split_information(outlook) == near(1.577)
    assert measures.gain_ratio(outlook) == near(0.156)
    assert measures.gain_ratio([(2, 3), (0, 0)]) == 0


@pytest.mark.parametrize("branches", [[], [1, 2], [(1, 2), (3,)], [(1, -1)], [(np.nan, 1)], "ab"])
def test_bad_counts_are_refused(branches):
    with pytest.raises(TreeRulesError, match="ounts"):
        measures.information_gain(branches)


def test_the_best_cut_of_the_textbook_incomes():
    incomes = np.array([60, 70, 75, 100, 120, 125, 220, 85, 90, 95])[:, None]
    tree = TreeClassifier("cart", max_depth=1, pruning=None).fit(incomes, ["no"] * 7 + ["yes"] * 3).tree_.model
    assert 95 <= tree.condition(1).value < 100
    assert measures.weighted_impurity([tree.class_weights(node) for node in tree.children[0]]) == near(0.300)


def test_the_textbook_ages_in_two_bins():
    ages = [10, 21, 23, 40]
    assert equal_width_cuts(ages, 2) == [25]
    assert equal_frequency_cuts(ages, 2) == [22]
    for method, cut in (("equal_width", 25), ("equal_frequency", 22)):
        model = TreeClassifier("id3", discretize=method, n_intervals=2).fit({"age": ages}, list("aabb"))
        assert model.tree_.model.condition(1).value == cut


def test_cuts_are_round_and_survive_awkward_values():
    assert equal_width_cuts([0, 100], 3) == [33.3, 66.7]
    assert equal_width_cuts(np.arange(11) / 10, 5) == [0.2, 0.4, 0.6, 0.8]
    assert equal_width_cuts([-1.7e308, np.nan, 1.7e308, np.inf], 2) == [0]
    assert equal_frequency_cuts([1] * 97 + [2, 3, 4], 4) == [1]
    for find in (equal_width_cuts, equal_frequency_cuts):
        assert find([], 3) == find([np.nan], 3) == find([5, 5], 3) == []


def test_accuracy_hides_a_rare_class():
    confusion = metrics.confusion_matrix(np.repeat([0, 1], [9990, 10]), np.zeros(10_000, int), 2)
    assert metrics.accuracy(confusion) == 0.999
    assert metrics.recall(confusion)[1] == 0
