"""Growing subtrees apart from each other, and joining them into one tree."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from treerules.learn.core.problem import Problem
from treerules.learn.trees.grow import GrownTree, Sample, grow_tree, split_once
from treerules.learn.trees.split import Growth
from treerules.support.compiled import map_threads

_CELLS_WORTH_THREADS = 200_000
_CELLS_AT_ONCE = 2_000_000  # about a second's work, which goes on unseen after a Ctrl-C
_SUBTREES_PER_THREAD = 4  # their sizes differ, so with fewer a thread would be left waiting
_MOST_LEVELS_APART = 16
_MOST_COPIES = 4  # of the rows, over all waiting branches. A row with a blank may be in each.

Path = tuple[int, ...]  # the branches that lead to a node


class _Branch(NamedTuple):
    path: Path
    sample: Sample


def grow_on_threads(problem: Problem, growth: Growth, threads: int) -> GrownTree:
    """The tree of `grow_tree`, node for node. Large nodes are split level by level, and the rest grow whole."""
    table, whole = (problem.grid, problem.labels, problem.n_classes), Sample.whole(problem.weights)
    if problem.grid.codes.size < (_CELLS_WORTH_THREADS if threads > 1 else _CELLS_AT_ONCE):
        return grow_tree(*table, whole, growth)
    share = problem.grid.codes.size / (_SUBTREES_PER_THREAD * threads)
    fewest = min(max(share, _CELLS_WORTH_THREADS), _CELLS_AT_ONCE) / len(problem.grid.codes)
    parts: dict[Path, GrownTree] = {}

    def below(path: Path) -> Growth:
        return growth._replace(max_depth=growth.max_depth - len(path))

    def split(branch: _Branch) -> list[_Branch]:
        parts[branch.path], samples = split_once(*table, branch.sample, below(branch.path))
        return [_Branch((*branch.path, number), sample) for number, sample in enumerate(samples)]

    def finish(branch: _Branch) -> None:
        parts[branch.path] = grow_tree(*table, branch.sample, below(branch.path))

    waiting = [_Branch((), whole)]
    for _ in range(_MOST_LEVELS_APART):
        large = [branch for branch in waiting if len(branch.sample.rows) >= fewest]
        if not large or sum(len(branch.sample.rows) for branch in waiting) > _MOST_COPIES * len(problem):
            break
        waiting = [branch for branch in waiting if len(branch.sample.rows) < fewest]
        waiting += [child for children in map_threads(split, large, threads) for child in children]
    map_threads(finish, sorted(waiting, key=lambda branch: -len(branch.sample.rows)), threads)
    return grafted(parts.pop(()), _in_growing_order(parts))


def _in_growing_order(parts: dict[Path, GrownTree]) -> Iterator[tuple[int, GrownTree]]:
    """Each part with the number of its root, as `grow_tree` gives them: depth first, from the last branch."""
    first_children: dict[Path, int] = {(): 1}
    size = 1 + sum(len(path) == 1 for path in parts)
    for path in sorted(parts, key=lambda path: [-number for number in path]):
        yield first_children[path[:-1]] + path[-1], parts[path]
        first_children[path], size = size, size + len(parts[path].parents) - 1


def grafted(top: GrownTree, subtrees: Iterable[tuple[int, GrownTree]]) -> GrownTree:
    """With each subtree in the place of a leaf of the tree so far."""
    parts, roots, size = [top], [], len(top.parents)
    for node, subtree in subtrees:
        offset = size - 1  # its root is `node`
        roots.append((node, size, subtree.n_children[0]))
        parents = np.where(subtree.parents == 0, node, subtree.parents + offset)
        moved = subtree._replace(parents=parents, first_children=subtree.first_children + offset)
        parts.append(GrownTree._make(array[1:] for array in moved))
        size += len(parents) - 1
    tree = GrownTree._make(np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    for node, first_child, n_children in roots:
        tree.first_children[node], tree.n_children[node] = first_child, n_children
    return tree
