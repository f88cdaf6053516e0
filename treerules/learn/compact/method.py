"""The steps of the compact method, in order."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from treerules.learn.c45 import TINY_TABLE, default_tree
from treerules.learn.compact.boosting import boost
from treerules.learn.compact.candidates import candidate_rules, residual_rules
from treerules.learn.compact.schedule import ListBuilder, Solution, cheapest
from treerules.learn.compact.screening import Pilot, run_pilot, screen_columns
from treerules.learn.compact.soft_labels import TrainingSet, with_hard_labels, with_soft_labels
from treerules.learn.compact.tuning import Round, Tuning
from treerules.learn.compact.workspace import GAIN_TOLERANCE
from treerules.learn.core.clauses import BinRules
from treerules.learn.core.many_values import pool_values
from treerules.learn.core.problem import Problem
from treerules.learn.core.rule_list import RuleList
from treerules.support.compiled import map_threads


def narrowed(problem: Problem, tuning: Tuning) -> Problem:
    """The problem within this method's limits: on the values that it may list, the columns and a rule's length."""
    problem = pool_values(problem, tuning.few_values, tuning.false_discovery_rate)
    return screen_columns(replace(problem, max_conditions=min(problem.max_conditions, tuning.max_conditions)), tuning)


def compact_rules(
    whole: Problem, simplicity: float, progress: Callable[[str], None], tuning: Tuning
) -> tuple[BinRules, int, float]:
    """The rules, grouped by class, the default class and a condition's price, for a problem that is `narrowed`."""
    progress("Growing trees")
    whole = whole.with_rows_in_order()
    size = max(tuning.min_search_rows, int(len(whole) * tuning.search_share))
    problem = whole.sampled(min(size, tuning.max_search_rows, tuning.max_search_cells // whole.n_classes))
    sample = problem.sampled(tuning.candidate_rows)
    pilot = run_pilot(sample, tuning)
    if len(problem) < TINY_TABLE:  # too few rows for boosting
        training, trees = with_hard_labels(problem), [default_tree(problem.without_costs)]
    elif pilot.error < tuning.clean_error:
        training, trees = (
            with_hard_labels(problem),
            boost(sample.without_costs, sample.index, tuning.candidate_trees, tuning)[0],
        )
    else:
        # With a weak signal, boosting at the full learning rate overfits, and so would the soft labels.
        rate = tuning.learning_rate / (1 + tuning.slowing * (1 - pilot.explained) ** 2)
        training, trees = with_soft_labels(problem, replace(tuning, learning_rate=rate))

    progress("Pruning rules")
    candidates = candidate_rules(pilot.trees + trees[:: max(1, len(trees) // tuning.candidate_trees)], sample)

    progress("Choosing and refining rules")
    builder, base_price = ListBuilder(training, candidates, tuning), _noise_price(problem, pilot, tuning)
    best = _first_solution(builder, problem, simplicity * base_price, tuning)
    # Length is judged by ratio: ten more conditions matter in a short list, and hardly in a long one.
    relative_length = (len(best.rules.clauses) + tuning.length_offset) / tuning.usual_length
    factor = simplicity * relative_length**-tuning.length_discount
    price = factor * base_price
    best = _restart(builder, best, price, problem.threads, tuning)
    best = _fit_residuals(training, best, problem, sample, price, tuning)

    if problem is not whole:
        progress("Refining on all rows")
        training, price = with_hard_labels(whole), factor * _noise_price(whole, pilot, tuning)
        best = ListBuilder(training, builder.no_rules, tuning).priced(best, price)
        best = _fit_residuals(training, best, whole, sample, price, tuning)
    best = _or_last_class_as_default(best, ListBuilder(training, builder.no_rules, tuning), whole, price, tuning)
    best = _or_one_test(best, whole, price, tuning)
    return best.rules, best.default, price


def _or_last_class_as_default(
    best: Solution, builder: ListBuilder, problem: Problem, price: float, tuning: Tuning
) -> Solution:
    """The last rules may take nearly all that is left, as `year > 2020` and `year <= 2020` would: a clumsy default."""
    labels = best.rules.labels
    if problem.default_class is not None or not len(labels):
        return best
    listed = RuleList.of(best.rules, best.default, problem)
    if (listed.positions[listed.deciders] == len(labels)).mean() > tuning.idle_default:
        return best
    kept = np.arange(np.flatnonzero(labels != labels[-1]).max(initial=-1) + 1)
    return cheapest([best, builder.priced(Solution(best.rules.take(kept), int(labels[-1])), price)])


def _or_one_test(best: Solution, problem: Problem, price: float, tuning: Tuning) -> Solution:
    """The list, or the best rule of one test if that is cheaper on the real labels, prices included."""
    no_rules, one_test = (
        best.rules.take(np.arange(0)),
        replace(problem, max_conditions=1, max_rules=min(problem.max_rules, 1)),
    )
    builder = ListBuilder(with_hard_labels(one_test), no_rules, tuning)
    best, classes = builder.priced(best, price), range(problem.n_classes)
    commonest = np.argsort(-problem.without_costs.class_weights, kind="stable").tolist()
    for default in commonest if problem.default_class is None else [problem.default_class]:
        # No list of two outcomes does better than giving every row the cheaper of them.
        floors = problem.class_weights @ np.minimum(problem.costs, problem.costs[:, [default]])
        for label in classes:
            if label != default and floors[label] < best.cost:
                blank = BinRules.from_lengths(no_rules.clauses, np.zeros(1, np.int64), np.array([label]))
                found = builder.build(Solution(blank, default), price, [])
                best = found if found.cost < best.cost - GAIN_TOLERANCE else best
    return best


def _noise_price(problem: Problem, pilot: Pilot, tuning: Tuning) -> float:
    """The errors that a condition must save. Chance alone saves more with noise, many rows and uneven weights."""
    noise = math.sqrt(pilot.error * float(np.square(problem.weights).mean()))
    rows = len(problem) / problem.n_classes
    if not pilot.signal:  # then a condition must save a whole standard deviation of the number of errors
        return max(tuning.min_price, noise * math.sqrt(rows))
    return max(tuning.min_price, tuning.noise_price * noise * math.cbrt(rows))


def _first_solution(builder: ListBuilder, problem: Problem, price: float, tuning: Tuning) -> Solution:
    """The default shapes the whole list, so a list is built for each of the likeliest."""
    rows = np.bincount(problem.labels, minlength=problem.n_classes)
    likeliest = np.lexsort((-rows, (problem.class_weights @ problem.costs).round(6)))[: tuning.n_defaults].tolist()
    defaults = likeliest if problem.default_class is None else [problem.default_class]
    starts = [Solution(builder.no_rules, default) for default in defaults]
    solutions = map_threads(lambda start: builder.build(start, price, tuning.first_rounds), starts, problem.threads)

    def penalised(solution: Solution) -> float:
        """The default also gets every record with missing values, so a rare class must be clearly better."""
        rarity = 1 - rows[solution.default] / rows[defaults].max()
        return float(solution.cost + rarity * (price + tuning.rare_default_penalty * solution.cost))

    return min(solutions, key=penalised)


def _restart(builder: ListBuilder, best: Solution, price: float, threads: int, tuning: Tuning) -> Solution:
    """Escape local optima: drop some rules at random, search again, and keep the best list."""
    random, best = np.random.default_rng(0), builder.priced(best, price)
    for _ in range(tuning.restarts):
        kept = random.random((tuning.lists_per_restart, len(best.rules))) > tuning.dropped_share
        starts = [Solution(best.rules.take(own), best.default) for own in kept]
        rebuilt = map_threads(lambda start: builder.build(start, price, tuning.restart_rounds), starts, threads)
        best = cheapest([best, *rebuilt])
    return best


def _fit_residuals(
    training: TrainingSet, best: Solution, problem: Problem, sample: Problem, price: float, tuning: Tuning
) -> Solution:
    """Search with new candidates for the list's errors on `problem`, while that lowers the cost."""
    for seed in range(tuning.max_residual_trees):
        candidates = residual_rules(problem, best.predictions[: len(problem)], sample, seed, tuning)
        before, best = best, cheapest([best, ListBuilder(training, candidates, tuning).build(best, price, [Round()])])
        if best.cost >= before.cost * (1 - tuning.min_residual_gain):
            break
    return best
