import threading

import numpy as np
import pandas as pd
import pytest

from treerules.data.training import labelled_table
from treerules.learn.core.problem import exact_bins, pose_problem
from treerules.learn.settings import Settings
from treerules.learn.trees import subtrees
from treerules.learn.trees.grow import Sample, grow_tree
from treerules.learn.trees.split import GINI, Growth


def problem_with_blanks(seed, n_rows=600):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"x": random.normal(size=n_rows), "z": random.integers(0, 9, n_rows) / 2})
    X["kind"] = np.where(X["x"] > 0, random.choice(list("abc"), n_rows), random.choice(list("cdef"), n_rows))
    y = ((X["x"] > 0) + X["kind"].isin(["a", "d"]).astype(int) + (random.random(n_rows) < 0.2)) % 3
    weights = random.uniform(0.2, 3, n_rows) if seed % 2 else None
    table = labelled_table(X.mask(random.random(X.shape) < 0.15), y, sample_weight=weights)
    return pose_problem(table, Settings(method="c45"), exact_bins(table))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "growth",
    [Growth(), Growth(multiway=True, penalised=False), Growth(GINI, penalised=False, min_leaf=1.0, max_depth=3)],
)
def test_threads_grow_the_same_tree_to_the_last_bit(monkeypatch, growth, seed):
    problem = problem_with_blanks(seed)
    alone = grow_tree(problem.grid, problem.labels, problem.n_classes, Sample.whole(problem.weights), growth)
    monkeypatch.setattr(subtrees, "_CELLS_WORTH_THREADS", 1)
    shared = subtrees.grow_on_threads(problem, growth, 8)
    assert len(alone.parents) > 10
    for expected, found in zip(alone, shared, strict=True):
        np.testing.assert_array_equal(found, expected)


def test_one_thread_grows_a_large_tree_in_parts_between_which_it_can_be_stopped(monkeypatch):
    problem, sizes = problem_with_blanks(0), []

    def counting(grid, labels, n_classes, sample, growth):
        sizes.append(len(sample.rows))
        return grow_tree(grid, labels, n_classes, sample, growth)

    whole = subtrees.grow_on_threads(problem, Growth(), 1)
    monkeypatch.setattr(subtrees, "_CELLS_AT_ONCE", 300 * len(problem.grid.codes))
    monkeypatch.setattr(subtrees, "grow_tree", counting)
    for expected, found in zip(whole, subtrees.grow_on_threads(problem, Growth(), 1), strict=True):
        np.testing.assert_array_equal(found, expected)
    assert max(sizes) < 300


def test_no_more_threads_start_than_were_asked_for(monkeypatch):
    before, alive = threading.active_count(), []

    def counting(*arguments):
        alive.append(threading.active_count() - before)
        return grow_tree(*arguments)

    monkeypatch.setattr(subtrees, "_CELLS_WORTH_THREADS", 1)
    monkeypatch.setattr(subtrees, "grow_tree", counting)
    subtrees.grow_on_threads(problem_with_blanks(0), Growth(), 3)
    assert len(alive) > 6
    assert max(alive) <= 3


@pytest.mark.parametrize("growth", [Growth(max_depth=0), Growth(min_leaf=400.0)])
def test_a_root_that_may_not_be_split_stays_a_leaf(monkeypatch, growth):
    monkeypatch.setattr(subtrees, "_CELLS_WORTH_THREADS", 1)
    assert len(subtrees.grow_on_threads(problem_with_blanks(0), growth, 2).parents) == 1
