"""The compact method: candidates from many trees, chosen and refined as one list.

The list minimises its loss plus a price for every condition, value and rule. docs/learning.md
explains the steps and the constants.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from treerules.learn.c45 import TINY_TABLE, default_tree
from treerules.learn.compact.boosting import convene
from treerules.learn.compact.candidates import candidate_rules, mending_rules
from treerules.learn.compact.schedule import Draft, ListBuilder, Round, cheapest
from treerules.learn.compact.screening import Survey, screen_columns, survey
from treerules.learn.compact.soft_labels import Guidance, by_committee, by_labels
from treerules.learn.core.clauses import BinRules
from treerules.learn.core.problem import Problem
from treerules.support.compiled import map_threads

# A longer rule is no use to a reader.
MAX_LENGTH = 16
# The search runs on a sample of larger tables, and its result is then refined on every row.
_SEARCH_ROWS = 50_000  # or an eighth of the table
_MAX_SEARCH_ROWS = 125_000
_MAX_SEARCH_CELLS = 8_000_000  # rows times classes
_CANDIDATE_ROWS = 8000
# The committee trees whose paths become candidates.
_CANDIDATE_TREES = 5
# Below this error rate the labels need no smoothing.
_CLEAN_ERROR = 0.02

_NOISE_PRICE = 0.26
_LEAST_PRICE = 0.33
_USUAL_LENGTH = 30
_LENGTH_DISCOUNT = 0.3

# High prices first, so that the broad rules and the order of the classes are settled before the details.
_FIRST_DRAFT = (Round(9.0, group_price=2.0), Round(3.0, group_price=2.0), Round())
_REDRAFT = (Round(0.6, caution=0.7), Round())
_REDRAFTS = 2
_RARE_DEFAULT_HANDICAP = 0.03  # as a share of the cost
_FORGOTTEN_SHARE = 0.3
_MAX_MENDINGS = 8
_WORTH_MENDING_AGAIN = 0.003  # the share of the cost that the last mending must have saved


def narrowed(problem: Problem) -> Problem:
    """The problem within the limits of this method, on the length of a rule and the number of columns."""
    problem = replace(problem, max_conditions=min(problem.max_conditions, MAX_LENGTH))
    return screen_columns(problem, _CANDIDATE_ROWS)


def compact_rules(whole: Problem, simplicity: float, progress: Callable[[str], None]) -> tuple[BinRules, int]:
    """The rules, grouped by class, and the default class, for a problem that is `narrowed`."""
    progress("Growing trees")
    size = min(max(_SEARCH_ROWS, len(whole) // 8), _MAX_SEARCH_ROWS, _MAX_SEARCH_CELLS // whole.n_classes)
    problem = whole.sampled(size)
    few = problem.sampled(_CANDIDATE_ROWS)
    surveyed = survey(few)
    if len(problem) < TINY_TABLE:  # too few rows for a committee
        guidance, committee = by_labels(problem), [default_tree(problem)]
    elif surveyed.error < _CLEAN_ERROR:
        guidance, committee = by_labels(problem), convene(few, few.index, _CANDIDATE_TREES)[0]
    else:
        guidance, committee = by_committee(problem)

    progress("Pruning rules")
    candidates = candidate_rules(surveyed.trees + committee[:: max(1, len(committee) // _CANDIDATE_TREES)], few)

    progress("Choosing and refining rules")
    builder = ListBuilder(guidance, candidates)
    draft = _first_draft(builder, problem, simplicity * noise_price(problem, surveyed))
    # Readers judge length by ratio: ten more conditions spoil a short list and are lost in a long one.
    markup = simplicity * ((len(draft.rules.clauses) + 5) / _USUAL_LENGTH) ** -_LENGTH_DISCOUNT
    price = markup * noise_price(problem, surveyed)
    draft = _mend(guidance, _redraft(builder, draft, problem, price), problem, few, price)

    if problem is not whole:
        progress("Refining on all rows")
        guidance, price = by_labels(whole), markup * noise_price(whole, surveyed)
        builder = ListBuilder(guidance, builder.no_rules)
        draft = _mend(guidance, builder.rated(draft, price), whole, few, price)
    return draft.rules, draft.default


def noise_price(problem: Problem, surveyed: Survey) -> float:
    """The errors that a condition must save. More can be saved by luck with noise, many rows and uneven weights."""
    luck = math.sqrt(surveyed.error * float(np.square(problem.weights).mean()))
    rows = len(problem) / problem.n_classes
    if not surveyed.signal:  # only what luck cannot explain: a standard deviation of the errors
        return max(_LEAST_PRICE, luck * math.sqrt(rows))
    return max(_LEAST_PRICE, _NOISE_PRICE * luck * math.cbrt(rows))


def _first_draft(builder: ListBuilder, problem: Problem, price: float) -> Draft:
    """The default shapes the whole list, so the two likeliest are both tried."""
    rows = np.bincount(problem.labels, minlength=problem.n_classes)
    likeliest = np.lexsort((-rows, (problem.class_weights @ problem.costs).round(6)))[:2].tolist()
    defaults = likeliest if problem.default_class is None else [problem.default_class]
    drafts = map_threads(
        lambda default: builder.build(Draft(builder.no_rules, default), price, _FIRST_DRAFT), defaults, problem.threads
    )

    def handicapped(draft: Draft) -> float:
        """The default also gets every record with blanks, so a rare class must clearly earn that place."""
        rarity = 1 - rows[draft.default] / rows[defaults].max()
        return float(draft.cost + rarity * (price + _RARE_DEFAULT_HANDICAP * draft.cost))

    return min(drafts, key=handicapped)


def _redraft(builder: ListBuilder, draft: Draft, problem: Problem, price: float) -> Draft:
    """Escape local optima: forget some rules at random and rebuild, two ways at a time, and keep the best."""
    random, draft = np.random.default_rng(0), builder.rated(draft, price)
    for _ in range(_REDRAFTS):
        kept = random.random((2, len(draft.rules))) > _FORGOTTEN_SHARE
        starts = [Draft(draft.rules.take(own), draft.default) for own in kept]
        rebuilt = map_threads(lambda start: builder.build(start, price, _REDRAFT), starts, problem.threads)
        draft = cheapest([draft, *rebuilt])
    return draft


def _mend(guidance: Guidance, draft: Draft, problem: Problem, few: Problem, price: float) -> Draft:
    """Offer new candidates where the list's mistakes on `problem` cluster, while that pays."""
    for seed in range(_MAX_MENDINGS):
        candidates = mending_rules(problem, draft.predicted[: len(problem)], few, seed)
        before, draft = draft, cheapest([draft, ListBuilder(guidance, candidates).build(draft, price, [Round()])])
        if draft.cost >= before.cost * (1 - _WORTH_MENDING_AGAIN):
            break
    return draft
