"""From a tree to its paths to pruned and ranked rules, one step at a time, on the synthetic loans.

`RuleClassifier(method="c45")` takes these steps for you. The tree is kept small here, so that each stage can be read.
"""

from pathlib import Path

import pandas as pd

from treerules.learn import extract, grow, prune, rank, select

loans = pd.read_csv(Path(__file__).with_name("loans.csv"))
training, test = loans[:1500], loans[1500:]
X, y = training.drop(columns="status"), training.status


def show(title, rules):
    print(f"\n{title}: {len(rules.rules)} rules, {rules.n_conditions} conditions")
    print(rules.to_frame()[["condition", "outcome"]].to_string(index=False))


# 1. Grow a tree by gain ratio, and undo the splits that save no errors.
tree = grow(X, y, max_depth=4, min_leaf=20)
print(tree)

# 2. Each path from the root to a leaf is a rule. No two of them overlap.
paths = extract(tree)
show("Paths", paths)

# 3. Drop each condition without which the rule's pessimistic error is no higher. Now rules overlap.
pruned = prune(paths, X, y)
show("Pruned", pruned)

# 4. For each class, keep the rules that describe its rows in the fewest bits.
selected = select(pruned, X, y)
show("Selected", selected)

# 5. Order the classes, rank the rules within each, and give the rows that are left a default.
rules = rank(selected, X, y)
print(f"\nRanked:\n{rules}")

accuracy = rules.evaluate(test, test.status).accuracy
print(f"\nAccuracy on the {len(test)} other loans: {accuracy:.1%}")
