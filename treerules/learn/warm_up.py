"""Compiling a method's kernels on several cores, the first time after installing.

numba compiles one function at a time in a process. So several processes each run some steps of the method on a toy
table, which leaves those steps' kernels in the cache. If a helper fails, its kernels are compiled when they are called.
"""

import numpy as np

from treerules.data.columns import Column
from treerules.learn.c45 import default_tree
from treerules.learn.compact.augmentation import synthetic_rows
from treerules.learn.compact.boosting import boost
from treerules.learn.compact.local_search import improve
from treerules.learn.compact.schedule import ListBuilder, Solution
from treerules.learn.compact.soft_labels import with_hard_labels
from treerules.learn.compact.tuning import DEFAULT_TUNING
from treerules.learn.core.binning import Bins, bin_columns, grid_of
from treerules.learn.core.clauses import MASK, BinRules
from treerules.learn.core.objective import Loss, Prices, rule_prices
from treerules.learn.core.problem import Problem
from treerules.learn.core.rule_list import RuleList, saving_on
from treerules.learn.core.value_sets import shorten_value_sets
from treerules.learn.points.candidates import Proposer
from treerules.learn.points.slopes import no_slopes
from treerules.learn.points.splitting import Limits, Residuals, best_splits
from treerules.learn.points.stepwise import stepwise
from treerules.learn.points.terms import Basis, Term
from treerules.learn.points.tuning import FOR_CLASSES
from treerules.learn.rules.extract import extract_rules
from treerules.learn.rules.finish import finish
from treerules.learn.rules.prune import prune_rules
from treerules.learn.rules.rank import order_classes
from treerules.learn.rules.select import search_subset, select_rules
from treerules.learn.trees.grow import GrownTree, find_leaves
from treerules.learn.trees.prune.subtree_replacement import prune_pessimistic
from treerules.model.schema import Input, InputType
from treerules.support.helper_processes import Step, helpers_for
from treerules.support.kernel_cache import awaits_compiling

_INPUT = Input("x", InputType.NUMBER)
_RULE = BinRules(np.zeros((1, MASK), np.int64), np.arange(2, dtype=np.int64), np.zeros(1, np.int64))


def warm_up(method: str, cores: int) -> None:
    """`method` is "number" for a numeric target. This does nothing unless the cache lacks the method."""
    kernels, steps = _untried.pop(method, ([], [])) if cores > 1 else ([], [])
    if any(map(awaits_compiling, kernels)):
        with helpers_for(__name__, cores) as helpers:
            helpers.run(steps)


def get_ready() -> None:
    """What a helper does before it knows the method. The first kernel also makes numba load its compiler."""
    _toy().prepare()


def _toy() -> Problem:
    classes, ones = np.arange(2, dtype=np.uint16), np.ones(2)
    bins = [Bins(_INPUT, classes, classes)]
    return Problem(grid_of(classes[None], bins), bins, classes, ones, ones, 1 - np.eye(2), ones, max_conditions=1)


def _sort() -> None:
    bin_columns([Column(_INPUT, np.zeros(2))], 2, 2)
    _toy().with_rows_in_order()


def _grow() -> None:
    default_tree(_toy())


def _boost() -> None:
    """This grows too. Beside `_grow`, two processes might both compile that."""
    toy = _toy()
    boost(toy, toy.index, 1, DEFAULT_TUNING)


def _blend() -> None:
    training = with_hard_labels(_toy())
    synthetic_rows(training.problem, training.row_codes, 1, DEFAULT_TUNING)


def _extract() -> None:
    zero = np.zeros(1, np.int64)
    tree = prune_pessimistic(GrownTree(zero - 1, zero, zero, _RULE.clauses, np.ones((1, 2))), 0.25)
    extract_rules(tree, np.flatnonzero(tree.reachable()), zero)


def _prune() -> None:
    prune_rules(_RULE, _toy())


def _search() -> None:
    ListBuilder(with_hard_labels(_toy()), _RULE, DEFAULT_TUNING).build(Solution(_RULE, 1), 1.0, [])


def _cut() -> None:
    toy = _toy()
    saving_on(RuleList.empty(0, 2, 2, (2, 1, MASK)), np.zeros(1, np.int64), 0, Loss.of(toy))


def _select() -> None:
    select_rules(_RULE, _toy())


def _rank() -> None:
    toy = _toy()
    listed = finish(shorten_value_sets(_RULE, toy), 1, toy)
    order_classes(listed.covers[:1], _RULE.labels, toy.weighing)


def _split() -> None:
    toy, ones = _toy(), np.ones(2)
    residuals = Residuals(ones, ones, Basis.of([Term()], toy, no_slopes(toy)).values(), ones)
    Proposer(toy, no_slopes(toy), FOR_CLASSES).propose([Term()], residuals, Limits(1.0, 1.0, 1.0), 1.0)


def _choose() -> None:
    stepwise(np.eye(2), np.ones(1, bool), np.ones(1), np.zeros(1, np.int64), 1, 0)


def _price() -> None:
    rule_prices(_RULE.clauses, _RULE.starts, _toy().grid, Prices(np.ones(1), 1.0, 1.0, 1.0))


# Per method: kernels that show whether it has been compiled, and its steps. The slowest come first, so that the
# processes finish together.
_METHODS: dict[str, tuple[list[object], list[Step]]] = {
    "compact": ([improve], [_search, _boost, _prune, _extract, _sort, _blend, _cut]),
    "c45": ([search_subset], [_grow, _rank, _select, _prune, _extract, _sort]),
    "points": ([best_splits, find_leaves], [_boost, _split, _choose, _price, _sort]),
    "number": ([best_splits], [_split, _choose, _price, _sort]),
}
STEPS = list(dict.fromkeys(step for _, steps in _METHODS.values() for step in steps))
_untried = dict(_METHODS)
