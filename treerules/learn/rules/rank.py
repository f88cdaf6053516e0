"""Ordering the classes, ranking the rules within a class, and choosing the default.

`covers` is always (rules, words): the rows that each rule matches.
"""

import numpy as np

from treerules.learn.core.arrays import Bits, Floats, Ints, unpack
from treerules.learn.core.coverage import Weighing, weigh
from treerules.learn.core.pessimistic import error_limit
from treerules.support.compiled import kernel


def order_classes(covers: Bits, labels: Ints, weighing: Weighing) -> Ints:
    """The rules grouped by class. Next comes the class whose rules make fewest false positives on the rows left."""
    classes, groups = np.unique(labels, return_inverse=True)
    unions = np.zeros((len(classes), covers.shape[1]), np.int64)
    for group in range(len(classes)):
        unions[group] = np.bitwise_or.reduce(covers[groups == group])
    return np.argsort(_places(unions, classes, weighing)[groups], kind="stable")


def rank_within_classes(covers: Bits, labels: Ints, weighing: Weighing, confidence: float) -> Ints:
    """Each run of rules for one class, by rising pessimistic error on the rows that reach it. No outcome changes."""
    runs = np.cumsum(np.diff(labels, prepend=-1) != 0)
    return np.lexsort((_limits(covers, labels, weighing, confidence), runs))


def choose_default(covers: Bits, weighing: Weighing, costs: Floats | None = None) -> int:
    """The majority class of the uncovered rows, or the cheapest under `costs`; of equals, that of all rows."""
    n_rows = len(weighing.weights)
    uncovered = ~np.bitwise_or.reduce(covers)
    totals = np.array(
        [[weighing.weights[unpack(rows, n_rows)].sum() for rows in (own, own & uncovered)] for own in weighing.members]
    ).T
    losses = -totals if costs is None else totals @ costs
    return int(np.lexsort(losses.round(9))[0])


@kernel
def _places(unions: Bits, classes: Ints, weighing: Weighing) -> Ints:
    places, taken = np.zeros(len(classes), np.int64), np.zeros(unions.shape[1], np.int64)
    for place in range(1, len(classes) + 1):
        best, fewest = 0, np.inf
        for group in range(len(classes)):
            if not places[group]:
                false_positives, _ = weigh(unions[group], taken, classes[group], weighing)
                if false_positives < fewest - 1e-9:
                    best, fewest = group, false_positives
        places[best] = place
        for word in range(len(taken)):
            taken[word] |= unions[best, word]
    return places


def _limits(covers: Bits, labels: Ints, weighing: Weighing, confidence: float) -> Floats:
    limits, taken, run_start = np.empty(len(labels)), np.zeros(covers.shape[1], np.int64), 0
    for rule, label in enumerate(labels):
        if label != labels[run_start]:
            taken |= np.bitwise_or.reduce(covers[run_start:rule])
            run_start = rule
        limits[rule] = error_limit(*weigh(covers[rule], taken, label, weighing), confidence)
    return limits
