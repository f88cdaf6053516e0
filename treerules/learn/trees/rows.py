"""What growing and pruning ask of the training rows, wherever those are kept."""

from collections.abc import Sequence
from typing import Protocol

from treerules.learn.core.binning import Grid
from treerules.learn.core.problem import Problem
from treerules.learn.trees import large_holdout
from treerules.learn.trees.grow import GrownTree
from treerules.learn.trees.routing import Summed, route
from treerules.learn.trees.split import Growth
from treerules.learn.trees.subtrees import grow_on_threads
from treerules.learn.trees.validation_rows import hold_out


class TreeRows(Protocol):
    grid: Grid  # describes the columns; it need not hold the codes
    weight: float
    threads: int

    def __len__(self) -> int: ...

    def grow(self, growth: Growth, threads: int) -> GrownTree: ...

    def routed(self, tree: GrownTree) -> Summed: ...

    def hold_out(self, fraction: float, seed: int, limit: int = 1) -> Sequence[tuple["TreeRows", "TreeRows"]]:
        """Up to `limit` pairs of training and validation rows."""


class InMemory:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self.grid, self.weight, self.threads = problem.grid, float(problem.weights.sum()), problem.threads

    def __len__(self) -> int:
        return len(self._problem)

    def grow(self, growth: Growth, threads: int) -> GrownTree:
        return grow_on_threads(self._problem, growth, threads)

    def routed(self, tree: GrownTree) -> Summed:
        arrivals = route(tree, self._problem)
        return lambda function: function(self._problem, arrivals)

    def hold_out(self, fraction: float, seed: int, limit: int = 1) -> Sequence[tuple[TreeRows, TreeRows]]:
        problem = self._problem
        if len(problem) > large_holdout.SHUFFLED_ROWS:
            sides = large_holdout.sides(lambda function: function(problem), len(problem), fraction, seed)
            training, held = (InMemory(side.of(problem)) for side in sides)
            return [(training, held)] if len(training) and len(held) else []
        pairs = hold_out(problem, fraction, seed, limit)
        return [(InMemory(training), InMemory(held)) for training, held in pairs]
