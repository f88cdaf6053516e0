"""The last steps of both methods: keeping to the user's limits, and ranking."""

import numpy as np

from treerules.learn.compact.rule_list import RuleList, Stakes, insert, remove, savings
from treerules.learn.core.arrays import Bits
from treerules.learn.core.clauses import BinRules
from treerules.learn.core.problem import Problem
from treerules.learn.rules.rank import choose_default, rank_within_classes


def drop_harmful(rules: RuleList, stakes: Stakes) -> None:
    """Remove, from the bottom up, each rule without which the list does strictly better."""
    for position in np.flatnonzero(savings(rules, stakes) < -1e-9).tolist()[::-1]:
        if remove(rules, position, stakes) >= -1e-9:
            insert(rules, position)


def drop_weakest(rules: RuleList, stakes: Stakes, size: int) -> None:
    """Remove the rules that save least until `size` are left. Far from that size, several go between ratings."""
    while (excess := int(rules.size[0]) - size) > 0:
        saved = savings(rules, stakes)
        weakest = np.argsort(saved, kind="stable")[: 1 + excess // 4]
        bar = saved[weakest[-1]] + 1e-9
        for position in np.sort(weakest)[::-1].tolist():
            if remove(rules, position, stakes) > bar:  # it has taken over from one that just went
                insert(rules, position)


def finish(rules: BinRules, default: int, problem: Problem) -> RuleList:
    """Drop rules that do harm, rank the rest, drop those with too few rows, and settle the default; until all hold."""
    stakes, listed = Stakes.of(problem), RuleList.of(rules, default, problem)
    while True:
        drop_harmful(listed, stakes)
        rules, covers, before = listed.rules(), listed.covers[listed.slots], listed.default
        ranking = rank_within_classes(covers, rules.labels, problem.weighing, problem.confidence)
        listed = RuleList.of(rules.take(ranking), default_for(covers, problem), problem)
        if not _drop_unsupported(listed, stakes, problem.min_support) and listed.default == before:
            return listed


def default_for(covers: Bits, problem: Problem) -> int:
    if problem.default_class is not None:
        return problem.default_class
    return choose_default(covers, problem.weighing, problem.costs)


def _drop_unsupported(rules: RuleList, stakes: Stakes, min_support: int) -> bool:
    before = int(rules.size[0])
    while rules.size[0]:
        # One at a time, smallest first: its rows may lift another rule over the bar.
        decided = np.bincount(rules.deciders, minlength=len(rules.order))[rules.slots]
        if decided.min() >= min_support:
            break
        remove(rules, int(decided.argmin()), stakes)
    return int(rules.size[0]) < before
