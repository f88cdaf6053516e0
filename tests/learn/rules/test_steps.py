"""Each step of the C4.5 method, against a plain twin or a known answer."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta

from tests.learn.tables import mixed_table, problem_of
from treerules.data.training import labelled_table
from treerules.learn.c45 import default_tree
from treerules.learn.core.arrays import pack, unpack
from treerules.learn.core.binning import bin_columns
from treerules.learn.core.clauses import ABOVE, AMONG, AT_MOST, COLUMN, KIND, MISSING, BinRules
from treerules.learn.core.coverage import Weighing, dense_covers
from treerules.learn.core.value_sets import shorten_value_sets
from treerules.learn.rules.extract import extract_rules, leaves, node_labels
from treerules.learn.rules.prune import drop_duplicates, prune_conditions, prune_rules
from treerules.learn.rules.rank import choose_default, order_classes, rank_within_classes
from treerules.learn.rules.select import description_length, rule_bits, select_rules
from treerules.learn.trees.grow import Sample, grow_tree
from treerules.learn.trees.prune.subtree_replacement import prune_pessimistic
from treerules.learn.trees.split import Growth


def plain_cover(clauses, grid):
    rows = np.ones(grid.codes.shape[1], bool)
    for column, kind, cut, *mask in clauses.tolist():
        codes, blank = grid.codes[column], grid.codes[column] == grid.n_bins[column]
        members = [code for code in range(64 * len(mask)) if mask[code // 64] >> code % 64 & 1]
        passes = {AT_MOST: codes <= cut, ABOVE: codes > cut, AMONG: np.isin(codes, members)}.get(kind, True)
        rows &= blank if kind == MISSING else passes & ~blank
    return rows


def path_rules(problem):
    tree = default_tree(problem)
    return extract_rules(tree, leaves(tree), node_labels(tree))


def grown(problem, **growth):
    return grow_tree(problem.grid, problem.labels, problem.n_classes, Sample.whole(problem.weights), Growth(**growth))


def test_bins_keep_order_and_give_a_thin_tail_its_own():
    values = np.concatenate([np.zeros(5000), np.arange(1.0, 601), [np.nan, np.inf]])
    table = labelled_table(pd.DataFrame({"x": values}), values > 3)
    grid, (bins,) = bin_columns(table.columns, len(values), 64)
    known = ~np.isnan(values)
    assert 30 < grid.n_bins[0] <= 64
    assert grid.codes[0, ~known] == grid.n_bins[0]
    assert (bins.lows[grid.codes[0, known]] <= values[known]).all()
    assert (values[known] <= bins.highs[grid.codes[0, known]]).all()


def test_a_missing_value_enters_each_branch_by_its_share():
    X = pd.DataFrame({"x": [1.0] * 6 + [2.0] * 2 + [np.nan]})
    tree = grown(problem_of(X, [0] * 6 + [1] * 3), blank_tests=False)
    np.testing.assert_allclose(tree.totals, [[6, 3], [6, 0.75], [0, 2.25]])


def test_a_tree_deeper_than_the_recursion_limit():
    values = np.arange(4800.0)
    table = labelled_table(pd.DataFrame({"x": values}), values // 2 % 2 == 0)
    grid, _ = bin_columns(table.columns, len(values), 5000)
    tree = grow_tree(grid, table.labels.astype(np.uint16), 2, Sample.whole(np.ones(4800)), Growth(penalised=False))
    depths = [0]
    for parent in tree.parents[1:]:
        depths.append(depths[parent] + 1)
    assert max(depths) > 2000
    assert extract_rules(tree, leaves(tree), node_labels(tree)).lengths.max() == 2


def test_pure_leaves_of_6_9_and_1_are_merged():
    X = pd.DataFrame({"vote": pd.Categorical(["n"] * 6 + ["y"] * 9 + ["u"])})
    tree = grown(problem_of(X, [0] * 15 + [1]), multiway=True)
    assert len(leaves(tree)) == 3
    assert leaves(prune_pessimistic(tree, 0.25)).tolist() == [0]


@pytest.mark.parametrize("seed", range(3))
def test_path_rules_part_the_complete_rows_and_hold_each_bound_once(seed):
    X, y = mixed_table(seed)
    X["wide"] = pd.Categorical([f"v{i}" for i in (pd.factorize(y)[0] * 20 + np.arange(len(y)) % 47)])
    problem = problem_of(X, y)
    rules = path_rules(problem)
    covers = unpack(dense_covers(rules, problem.index), len(y))
    for rule in range(len(rules)):
        np.testing.assert_array_equal(covers[rule], plain_cover(rules[rule], problem.grid))
        assert len({(clause[COLUMN], clause[KIND]) for clause in rules[rule]}) == len(rules[rule])
    assert (covers.sum(axis=0)[X.notna().all(axis=1)] == 1).all()


def plain_prune(passing, is_class, weights):
    def rates(kept):
        rows = passing[kept].all(axis=0)
        errors, total = weights[rows & ~is_class].sum(), weights[rows].sum()
        return beta.ppf(0.75, errors + 1, total - errors), errors / total

    kept = list(range(len(passing)))
    while len(kept) > 1:
        limit, rate = rates(kept)
        options = [rates([other for other in kept if other != gone]) for gone in kept]
        if not any(own_limit <= limit or own_rate <= rate for own_limit, own_rate in options):
            break
        del kept[min(range(len(kept)), key=lambda position: (options[position][0], -position))]
    return kept


@pytest.mark.parametrize("weighted", [False, True])
def test_condition_deletion_matches_a_plain_twin(weighted):
    rng, lengths = np.random.default_rng(0), set()
    for _ in range(25):
        passing = rng.random((6, 700)) < 0.75
        is_class = passing[: rng.integers(1, 5)].all(axis=0) ^ (rng.random(700) < 0.15)
        weights = rng.uniform(0.2, 1.8, 700) if weighted else np.ones(700)
        kept, weighing = np.arange(6), Weighing.of(is_class.astype(np.uint16), 2, weights)
        length, _, support = prune_conditions(pack(passing), kept, pack(np.ones(700, bool)), 1, weighing, 0.25, 99)
        assert kept[:length].tolist() == plain_prune(passing, is_class, weights)
        assert support == passing[kept[:length]].all(axis=0).sum()
        lengths.add(length)
    assert len(lengths) > 2


def test_duplicates_go_whatever_the_order_of_their_conditions():
    a, b = [0, AT_MOST, 3], [1, ABOVE, 5]
    rules = BinRules.from_lengths(np.array([a, b, b, a, a, b, a]), np.array([2, 2, 2, 1]), np.array([0, 0, 1, 0]))
    unique = drop_duplicates(rules)
    assert (unique.lengths.tolist(), unique.labels.tolist()) == ([2, 2, 1], [0, 1, 0])


def test_selection_finds_the_shortest_description_of_few_rules():
    problem = problem_of(*mixed_table(1, n_classes=2))
    rules = drop_duplicates(prune_rules(path_rules(problem), problem))
    rules = rules.take(np.flatnonzero(rules.labels == 0)[:9])

    def length(subset):
        rows = unpack(np.bitwise_or.reduce(dense_covers(subset, problem.index)), len(problem))
        bits = rule_bits(subset, problem.grid).sum() if len(subset) else 0.0
        wrong = (rows & (problem.labels != 0)).sum()
        return description_length(len(subset), bits, wrong, rows.sum(), problem.class_weights[0], len(problem))

    subsets = [rules.take(np.array(chosen)) for chosen in itertools.product([False, True], repeat=len(rules))]
    selected = select_rules(rules, problem)
    assert 0 < len(selected) < len(rules)
    assert length(selected) == pytest.approx(min(map(length, subsets)))


def test_shorter_value_sets_cover_the_same_rows():
    problem = problem_of(*mixed_table(2, n=300))
    rules = path_rules(problem)
    shortened = shorten_value_sets(rules, problem)
    assert (shortened.clauses != rules.clauses).any()
    np.testing.assert_array_equal(dense_covers(shortened, problem.index), dense_covers(rules, problem.index))


def covers_of(*row_lists, n=12):
    return pack(np.array([np.isin(np.arange(n), rows) for rows in row_lists]))


def test_order_rank_and_default():
    weighing = Weighing.of(np.array([0] * 4 + [1] * 5 + [2] * 3, np.uint16), 3, np.ones(12))
    covers, labels = covers_of([0, 1, 4], [4], [4, 5, 6, 7]), np.array([0, 1, 1])
    assert order_classes(covers, labels, weighing).tolist() == [1, 2, 0]
    assert rank_within_classes(covers, labels, weighing, 0.25).tolist() == [0, 2, 1]
    assert choose_default(covers, weighing) == 2
    assert choose_default(covers_of(range(12)), weighing) == 1  # nothing is uncovered: the majority of all rows
