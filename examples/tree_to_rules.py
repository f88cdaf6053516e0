"""From a tree to its paths to pruned and ranked rules, one step at a time, on the synthetic loans.

`RuleClassifier(method="c45")` takes these steps for you. The tree is kept small here, so that each stage can be read.
"""

from pathlib import Path

import pandas as pd

from treerules import RuleSet
from treerules.data.training import labelled_table
from treerules.formats.pictures.tree_views import tree_text
from treerules.language.formatter import format_condition
from treerules.learn.core.coverage import dense_covers
from treerules.learn.core.problem import pose_problem
from treerules.learn.rules.assemble import assemble
from treerules.learn.rules.extract import extract_rules, leaves, node_labels
from treerules.learn.rules.finish import finish
from treerules.learn.rules.prune import drop_duplicates, prune_rules
from treerules.learn.rules.rank import choose_default, order_classes
from treerules.learn.rules.select import select_rules
from treerules.learn.rules.unbinning import Wording
from treerules.learn.settings import Settings
from treerules.learn.trees.freeze import freeze
from treerules.learn.trees.grow import Sample, grow_tree
from treerules.learn.trees.prune.subtree_replacement import undo_idle_splits
from treerules.learn.trees.split import Growth

loans = pd.read_csv(Path(__file__).with_name("loans.csv"))
training, test = loans[:1500], loans[1500:]
table = labelled_table(training.drop(columns="status"), training.status)
problem = pose_problem(table, Settings(method="c45"))  # sorts each column once; the steps work on its bins
wording = Wording(problem.grid, problem.bins)


def show(title, rules):
    print(f"\n{title}: {len(rules)} rules, {len(rules.clauses)} conditions")
    for number, label in enumerate(rules.labels):
        print(f"  if {format_condition(wording.conjunction(rules[number]))} then {table.classes[label]}")


# 1. Grow a tree by gain ratio, and undo the splits that save no errors.
growth = Growth(max_depth=4, min_leaf=20.0)
tree = grow_tree(problem.grid, problem.labels, problem.n_classes, Sample.whole(problem.weights), growth)
tree = undo_idle_splits(tree)
print(tree_text(freeze(tree, problem, table)), end="")

# 2. Each path from the root to a leaf is a rule. No two of them overlap.
paths = extract_rules(tree, leaves(tree), node_labels(tree))
show("Paths", paths)

# 3. Drop each condition without which the rule's pessimistic error is no higher. Now rules overlap, and some coincide.
pruned = drop_duplicates(prune_rules(paths, problem))
show("Pruned", pruned)

# 4. For each class, keep the rules that describe its rows in the fewest bits.
selected = select_rules(pruned, problem)
show("Selected", selected)

# 5. Order the classes, rank the rules within each, and give the rows that are left a default.
covers = dense_covers(selected, problem.index)
ordered = selected.take(order_classes(covers, selected.labels, problem.weighing))
rules = RuleSet(assemble(finish(ordered, choose_default(covers, problem.weighing), problem), problem, table))
print(f"\nRanked:\n{rules}")

accuracy = rules.evaluate(test, test.status).accuracy
print(f"\nAccuracy on the {len(test)} other loans: {accuracy:.1%}")
