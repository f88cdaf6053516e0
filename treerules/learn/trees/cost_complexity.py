"""0.1.0's pickles of a `TreeClassifier` name this module as the home of `PruningPath`."""

from treerules.learn.trees.prune.cost_complexity import PruningPath

__all__ = ["PruningPath"]
