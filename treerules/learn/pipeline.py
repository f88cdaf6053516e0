"""From a table to a ruleset, by any method."""

from collections.abc import Callable

from treerules.data.columns import LabelledTable
from treerules.learn.c45 import default_tree, rules_from_tree
from treerules.learn.compact.method import compact_rules, narrowed
from treerules.learn.compact.tuning import DEFAULT_TUNING, Tuning
from treerules.learn.core.problem import exact_bins, pose_problem
from treerules.learn.points.regression import learn_estimate
from treerules.learn.points.scorecard import learn_scorecard
from treerules.learn.rules.assemble import assemble
from treerules.learn.rules.exact_cuts import exact_cuts
from treerules.learn.rules.finish import finish
from treerules.learn.settings import Settings
from treerules.model.rules import RuleModel


def learn_rules(
    table: LabelledTable,
    settings: Settings,
    progress: Callable[[str], None] | None = None,
    tuning: Tuning = DEFAULT_TUNING,
) -> RuleModel:
    """`progress` hears the name of each step as it starts."""
    progress = progress or (lambda _step: None)
    if table.numbers is not None or settings.method == "points":
        progress("Choosing what adds up")
        return (learn_scorecard if table.numbers is None else learn_estimate)(table, settings)
    progress("Sorting columns")
    if settings.method == "compact":
        problem = narrowed(pose_problem(table, settings), tuning)
        rules, default, price = compact_rules(problem, float(settings.simplicity), progress, tuning)
        rules, problem = exact_cuts(rules, default, problem, table.columns_by_name, price)
    else:
        problem = pose_problem(table, settings, exact_bins(table))
        progress("Growing the tree")
        rules, default = rules_from_tree(default_tree(problem), problem, progress)
    return assemble(finish(rules, default, problem), problem, table)
