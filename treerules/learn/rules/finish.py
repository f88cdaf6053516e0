"""The last steps of both methods: keeping to the user's limits, and ranking."""

import numpy as np

from treerules.learn.core.arrays import Bits
from treerules.learn.core.clauses import BinRules
from treerules.learn.core.objective import Loss
from treerules.learn.core.problem import Problem
from treerules.learn.core.rule_list import RuleList, insert, remove, savings
from treerules.learn.rules.rank import choose_default, rank_within_classes


def drop_harmful(rules: RuleList, loss: Loss) -> None:
    """Remove, from the bottom up, each rule without which the list does strictly better."""
    for position in np.flatnonzero(savings(rules, loss) < -1e-9).tolist()[::-1]:
        if remove(rules, position, loss) >= -1e-9:
            insert(rules, position)


def drop_weakest(rules: RuleList, loss: Loss, size: int) -> None:
    """Remove the rules that save least until `size` are left. Far from that size, several go at once."""
    while (excess := int(rules.size[0]) - size) > 0:
        saved = savings(rules, loss)
        weakest = np.argsort(saved, kind="stable")[: 1 + excess // 4]
        limit = saved[weakest[-1]] + 1e-9
        for position in np.sort(weakest)[::-1].tolist():
            if remove(rules, position, loss) > limit:  # it now decides the rows of a rule that was just removed
                insert(rules, position)


def finish(rules: BinRules, default: int, problem: Problem) -> RuleList:
    """Drop rules that do harm, rank the rest, drop those with too few rows, and settle the default; until all hold."""
    loss, listed = Loss.of(problem), RuleList.of(rules, default, problem)
    while True:
        drop_harmful(listed, loss)
        rules, covers, before = listed.rules(), listed.covers[listed.slots], listed.default
        ranking = rank_within_classes(covers, rules.labels, problem.weighing, problem.confidence)
        listed = RuleList.of(rules.take(ranking), default_for(covers, problem), problem)
        if not _drop_unsupported(listed, loss, problem.min_support) and listed.default == before:
            return listed


def default_for(covers: Bits, problem: Problem) -> int:
    if problem.default_class is not None:
        return problem.default_class
    return choose_default(covers, problem.weighing, problem.costs)


def _drop_unsupported(rules: RuleList, loss: Loss, min_support: int) -> bool:
    before = int(rules.size[0])
    while rules.size[0]:
        # One at a time, smallest first: its rows may give another rule enough support.
        decided = np.bincount(rules.deciders, minlength=len(rules.order))[rules.slots]
        if decided.min() >= min_support:
            break
        remove(rules, int(decided.argmin()), loss)
    return int(rules.size[0]) < before
