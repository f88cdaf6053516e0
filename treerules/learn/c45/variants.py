"""The c45 rule method on a tree of the user's choosing, or with rules pruned on validation rows."""

from dataclasses import replace

from treerules.data.columns import LabelledTable
from treerules.data.lazy.labelled import LabelledFrame
from treerules.learn.c45 import default_tree, rules_from_tree
from treerules.learn.rules.assemble import assemble
from treerules.learn.rules.finish import finish
from treerules.learn.settings import Settings
from treerules.learn.trees.build import build_tree
from treerules.learn.trees.cluster.build import grow_for_rules
from treerules.learn.trees.presets import TreeSettings
from treerules.learn.trees.rows import InMemory
from treerules.learn.trees.validation_rows import hold_out, pose_tree_problem
from treerules.model.rules import RuleModel

# At this confidence the upper limit is the median. It is close to the observed error rate, but still rates
# 0 errors in 1 row worse than 0 in 99.
_NO_PESSIMISM = 0.5


def learn_tree_rules(
    table: LabelledTable,
    settings: Settings,
    tree: TreeSettings | None = None,
    validation_fraction: float | None = None,
    validation: LabelledTable | None = None,
    frame: LabelledFrame | None = None,
) -> RuleModel:
    """With `validation_fraction`, rules are pruned on the `validation` rows, or else on that part of the table.

    If the table is a sample of `frame`, the `tree` grows on all rows of that.
    """
    if frame is not None and tree is not None:
        grown, problem, held = grow_for_rules(frame, table, tree, settings, validation)
    else:
        problem, held = pose_tree_problem(table, settings, tree, validation)
        growing = problem
        if validation_fraction is not None and held is None:
            growing, held = next(iter(hold_out(problem, validation_fraction)), (problem, None))
        grown = default_tree(growing) if tree is None else build_tree(InMemory(growing), tree, held)[0]
    pruning_rows = None
    if validation_fraction is not None and held is not None:
        pruning_rows = replace(held, confidence=_NO_PESSIMISM, min_support=1)
    rules, default = rules_from_tree(grown, problem, lambda _step: None, pruning_rows)
    return assemble(finish(rules, default, problem), problem, table)
