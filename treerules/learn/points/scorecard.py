"""A scorecard for two classes: whole points, a rule that cuts the score, and the line that makes it a probability."""

import math
from dataclasses import replace

import numpy as np

from treerules.analysis.evaluate.platt_scaling import fit_calibration, sum_by_score
from treerules.data.columns import LabelledTable
from treerules.engine.table import TableEngine
from treerules.learn.compact.boosting import boost
from treerules.learn.compact.tuning import DEFAULT_TUNING
from treerules.learn.core.arrays import Flags, Floats
from treerules.learn.core.problem import Problem, unit_mean
from treerules.learn.evidence import counts_by_decider
from treerules.learn.points.lines import free_name, write_lines
from treerules.learn.points.losses import LogLoss
from treerules.learn.points.posing import one_blas_thread, pose
from treerules.learn.points.rounding import whole_points
from treerules.learn.points.search import Fit, Search
from treerules.learn.points.sharp_cuts import with_sharp_cuts
from treerules.learn.points.slopes import no_slopes
from treerules.learn.points.tuning import FOR_CLASSES, Tuning
from treerules.learn.rules.assemble import rule_names, schema_of
from treerules.learn.settings import Settings
from treerules.model.calibration import Calibration
from treerules.model.conditions import Compare
from treerules.model.errors import DataError
from treerules.model.expressions import Add, Score
from treerules.model.phrases import listing
from treerules.model.rules import Default, Rule, RuleModel


def learn_scorecard(table: LabelledTable, settings: Settings, tuning: Tuning = FOR_CLASSES) -> RuleModel:
    """Points count towards the class that is not the default: unless that is given, towards the rarer one.

    Costs and class weights move only the cut.
    """
    classes = table.classes
    if len(classes) > 2:
        raise DataError(
            f"Only binary classification is supported by the points method, but the target has {len(classes)} classes: "
            f"{listing(classes)}. Join them into two, or use the compact method."
        )
    problem, rows = pose(table, settings, tuning)
    stakes, totals = problem.stakes[:, None] * problem.costs, problem.without_costs.class_weights
    usual = int(np.argmax(totals.round(6))) if problem.default_class is None else problem.default_class
    scored, schema = 1 - usual, schema_of(table)
    adds, repeats = tuple[Add, ...](), 1.0
    if len(totals) == 2 and totals.all() and problem.bins:
        with one_blas_thread():
            adds, repeats = _point_lines(problem.without_costs, rows, scored, settings.simplicity, tuning)
    if not adds:
        cheapest = int(np.argmin(totals @ stakes)) if problem.default_class is None else usual
        model = RuleModel(schema, (), Default(classes[cheapest]))
        return model.with_counts(counts_by_decider(np.zeros(len(table), np.intp), 1, table))

    name = free_name("points", {*table.columns_by_name, table.target.name})

    def cut_at(points: float) -> RuleModel:
        rule = Rule(rule_names([classes[scored]])[0], Compare(name, ">=", points), classes[scored])
        return RuleModel(schema, (rule,), Default(classes[usual]), (Score(name, 0.0, adds),))

    scores = TableEngine(cut_at(0.0)).decide_columns(table.columns_by_name, len(table)).scores[name]
    hits, weights = table.labels == scored, np.ones(len(table)) if table.weights is None else table.weights
    luck = tuning.luck * len(adds) * repeats * _unevenness(hits, weights)
    calibration = fit_calibration(classes[scored], name, sum_by_score(scores, hits, table.weights, None), luck)
    cut = _cheapest_cut(calibration, stakes[usual, scored], stakes[scored, usual], scores)
    model = cut_at(cut).with_counts(counts_by_decider((scores < cut).astype(np.intp), 2, table))
    return replace(model, calibration=calibration)


def _point_lines(
    problem: Problem, rows: LabelledTable, scored: int, simplicity: float, tuning: Tuning
) -> tuple[tuple[Add, ...], float]:
    """The lines, and the mean of their `Search.repeats`."""
    weights, labels = problem.weights, (problem.labels == scored).astype(np.float64)
    problem = replace(problem, grid=problem.grid._replace(directions=problem.grid.directions * (2 * scored - 1)))
    share = np.average(labels, weights=weights)
    # The price rises with uneven weights, which add noise, and with the cases, to keep tiny effects out.
    unevenness = _unevenness(labels > 0, weights)
    cases = min(share, 1 - share) * len(problem) / unevenness
    price = simplicity * tuning.price * unevenness * math.cbrt(max(cases, 30) / 300)
    real = LogLoss(labels, weights)

    def searched(own: Problem) -> tuple[Search, Fit]:
        chances = _taught_chances(own, scored, tuning).clip(1e-9, 1 - 1e-9)
        loss = LogLoss(labels + tuning.teacher_share * (chances - labels), weights)
        search, explained = Search(own, no_slopes(own), loss, tuning), _gain(loss, np.log(chances / (1 - chances)))
        return search, search.run(price, simplicity * tuning.least_explained * explained)

    search, fit = searched(problem)
    luck = unevenness * min(simplicity, 1) * math.log(problem.grid.n_bins.sum() + 1)
    if len(fit.terms) == 1 or _best_gain(real, fit, search.repeats(fit.terms[1:])) < luck:
        return (), 1.0
    if sharper := with_sharp_cuts(search, fit, real, rows.columns_by_name):
        search, fit = searched(sharper)
    hessian = (fit.values * real.derivatives(fit.sums)[1]) @ fit.values.T
    points = whole_points(fit.amounts, hessian, tuning.most_points, tuning.rounding_loss * price)
    effects = np.abs(points) * fit.values[1:].std(axis=1)
    adds = write_lines(fit.terms[1:], points, effects, search.problem, search.slopes, ())[1]
    return adds, float(search.repeats(fit.terms)[1:].mean())


def _unevenness(hits: Flags, weights: Floats) -> float:
    """The factor by which these weights, scaled to a mean of 1, raise the variance over that of equal ones."""
    weights, errors = unit_mean(weights), hits - np.average(hits, weights=weights)
    return float(np.square(weights * errors).sum() / (weights @ np.square(errors)))


def _gain(loss: LogLoss, sums: Floats) -> float:
    return loss.total(np.full(len(sums), loss.start())) - loss.total(sums)


def _best_gain(loss: LogLoss, fit: Fit, repeats: Floats) -> float:
    """The mean gain of the lines, or that of the best line alone if it is more. Without a signal, both are small."""
    errors, curvatures = loss.derivatives(np.full(len(fit.sums), loss.start()))
    inside, whole = fit.values[1:] @ curvatures, curvatures.sum()
    alone = np.square(fit.values[1:] @ errors) / (2 * (inside * (1 - inside / whole) + 1))
    return max(float((alone / repeats).max()), _gain(loss, fit.sums) / float(repeats.sum()))


def _taught_chances(problem: Problem, scored: int, tuning: Tuning) -> Floats:
    """Probabilities from boosted trees. They are smoother than the labels, so no line is spent on their noise."""
    shape = replace(DEFAULT_TUNING, tree_depth=tuning.teacher_depth, column_share=tuning.teacher_columns)
    boosting = replace(shape, learning_rate=tuning.teacher_rate, ridge=tuning.teacher_ridge)
    chances: Floats = boost(problem, problem.index, tuning.teacher_trees, boosting)[1][:, scored]
    return chances


def _cheapest_cut(calibration: Calibration, false_alarm: float, miss: float, scores: Floats) -> float:
    """The fewest points at which the scored class is the cheaper answer. It may be more than any row has."""
    if calibration.slope <= 0 or not (false_alarm and miss):
        return float(scores.min() if calibration.probability * (miss + false_alarm) > false_alarm else scores.max() + 1)
    return float(math.floor(calibration.score_at(math.log(false_alarm / miss))) + 1)
