"""Rules for a number: a start value, and amounts that are constant or linear in an input."""

from dataclasses import replace

import numpy as np

from treerules.data.columns import LabelledTable
from treerules.learn.core.arrays import Floats
from treerules.learn.core.problem import Problem
from treerules.learn.points.lines import free_name, held, write_lines
from treerules.learn.points.losses import SquaredLoss
from treerules.learn.points.outliers import fences
from treerules.learn.points.posing import one_blas_thread, pose
from treerules.learn.points.rounding import round_amounts
from treerules.learn.points.search import Fit, Search
from treerules.learn.points.sharp_cuts import with_sharp_cuts
from treerules.learn.points.slopes import outward, slopes_of
from treerules.learn.points.terms import CONSTANT
from treerules.learn.points.tuning import FOR_NUMBERS, Tuning
from treerules.learn.rules.assemble import schema_of
from treerules.learn.settings import Settings
from treerules.model.errors import DataError
from treerules.model.expressions import Computed, Derived, Reference, Score
from treerules.model.rules import Default, RuleModel
from treerules.model.schema import Target

_SIZES = 1e-100, 1e100
_FINEST = 1e-4  # of the target's deviation: no amount gets digits that matter less


def learn_estimate(table: LabelledTable, settings: Settings, tuning: Tuning = FOR_NUMBERS) -> RuleModel:
    assert table.numbers is not None
    if np.abs(table.numbers).max() > _SIZES[1]:
        raise DataError(f"The target has values beyond the limit of {_SIZES[1]:g}. Give it in a larger unit.")
    problem, rows = pose(table, settings, tuning)
    assert rows.numbers is not None
    weights, taken = problem.row_weights, {*table.columns_by_name, table.target.name}
    # What lies beyond the fences still counts in the mean, so it is spread evenly over all estimates.
    mean, targets = float(np.average(rows.numbers, weights=weights)), rows.numbers.clip(*fences(table.numbers))
    targets -= np.average(targets, weights=weights)
    deviation = float(np.sqrt(np.average(np.square(targets), weights=weights)))
    name, schema = free_name("estimate", taken), replace(schema_of(table), target=Target(table.target.name))
    if deviation < max(_SIZES[0], 1e-13 * abs(mean)):
        model = RuleModel(schema, (), Default(Computed(Reference(name))), (Score(name, float(f"{mean:.13g}")),))
        return replace(model, measured=model.fingerprint)

    # The price rises with uneven weights, which add noise, and with the rows, to keep tiny effects out.
    price = tuning.price * float(np.square(weights).mean()) * max(len(rows) / 1000, 1) ** (1 / 3)
    least_price = tuning.least_explained * len(rows) / 2
    loss = SquaredLoss(targets / deviation, weights)

    def searched(own: Problem) -> tuple[Search, Fit]:
        search = Search(own, slopes_of(own, rows.columns_by_name), loss, tuning)
        return search, search.run(price * settings.simplicity, least_price * settings.simplicity)

    with one_blas_thread():
        search, fit = searched(problem)
        if sharper := with_sharp_cuts(search, fit, loss, rows.columns_by_name):
            search, fit = searched(sharper)
        amounts = _final_amounts(search, fit, mean, deviation)
    effects = np.abs(fit.amounts) * fit.values.std(axis=1)
    lets, adds = write_lines(fit.terms[1:], amounts[1:], effects[1:], search.problem, search.slopes, taken)
    (low,), (high,) = outward(table.numbers.min(keepdims=True), table.numbers.max(keepdims=True), to_zero=False)
    derived: tuple[Derived, ...] = (*lets, Score(name, float(amounts[0]), adds))
    model = RuleModel(schema, (), Default(Computed(held(name, low, high))), derived)
    return replace(model, measured=model.fingerprint)


def _final_amounts(search: Search, fit: Fit, mean: float, deviation: float) -> Floats:
    """Refitted in double precision, shrunk no more than the real noise asks, and rounded in the user's units."""
    loss, values = search.loss, fit.values.astype(np.float64)
    noise = max(2 * loss.total(fit.sums) / len(fit.sums), _FINEST**2 * len(fit.sums) / 100)
    weighted = values * loss.weights
    hessian = weighted @ values.T
    hessian += np.diag(fit.ridges * noise + 1e-10 * hessian.diagonal())
    amounts = np.linalg.solve(hessian, weighted @ loss.targets) * deviation
    amounts[0] += mean
    units = np.array([1.0 if term.slope == CONSTANT else search.slopes.units[term.slope] for term in fit.terms])
    signs = search.signs(fit.terms)
    return round_amounts(amounts / units, hessian * np.outer(units, units), signs, 2 * noise * deviation**2)
