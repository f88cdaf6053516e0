"""Growing subtrees apart from each other, and joining them into one tree."""

from collections.abc import Iterable
from functools import partial
from threading import Semaphore

import numpy as np

from treerules.learn.core.problem import Problem
from treerules.learn.trees.grow import GrownTree, Sample, grow_tree, split_once
from treerules.learn.trees.split import Growth
from treerules.support.compiled import map_threads

_CELLS_WORTH_THREADS = 200_000
_SUBTREES_PER_THREAD = 4  # their sizes differ, so with fewer a thread would be left waiting
_MOST_LEVELS_APART = 16  # each such level holds a copy of its rows


def grow_on_threads(problem: Problem, growth: Growth, threads: int) -> GrownTree:
    """The tree of `grow_tree`, node for node."""
    grid, cores = problem.grid, Semaphore(threads)  # the branches of branches start more threads than may work
    fewest = max(_CELLS_WORTH_THREADS / max(len(grid.codes), 1), len(problem) / (_SUBTREES_PER_THREAD * threads))

    def grow(depth: int, sample: Sample) -> GrownTree:
        own = growth._replace(max_depth=growth.max_depth - depth)
        with cores:
            if threads < 2 or len(sample.rows) < fewest or depth == _MOST_LEVELS_APART:
                return grow_tree(grid, problem.labels, problem.n_classes, sample, own)
            top, samples = split_once(grid, problem.labels, problem.n_classes, sample, own)
        subtrees = map_threads(partial(grow, depth + 1), samples, threads)
        return grafted(top, reversed([*enumerate(subtrees, 1)]))  # `grow_tree` takes the last branch first

    return grow(0, Sample.whole(problem.weights))


def grafted(top: GrownTree, subtrees: Iterable[tuple[int, GrownTree]]) -> GrownTree:
    """With each subtree in the place of a leaf of `top`, which is changed."""
    parts, size = [top], len(top.parents)
    for node, subtree in subtrees:
        offset = size - 1  # its root is `node`
        top.first_children[node], top.n_children[node] = size, subtree.n_children[0]
        parents = np.where(subtree.parents == 0, node, subtree.parents + offset)
        moved = subtree._replace(parents=parents, first_children=subtree.first_children + offset)
        parts.append(GrownTree._make(array[1:] for array in moved))
        size += len(parents) - 1
    return GrownTree._make(np.concatenate(arrays) for arrays in zip(*parts, strict=True))
