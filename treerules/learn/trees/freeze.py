"""From a tree on bins to a tree on the user's own values."""

from array import array
from dataclasses import replace
from functools import cache

import numpy as np

from treerules.data.columns import LabelledTable
from treerules.engine.tree import TreeEngine
from treerules.learn.core.arrays import Floats, Ints
from treerules.learn.core.binning import NOMINAL, Bins
from treerules.learn.core.clauses import AT_MOST, MISSING
from treerules.learn.core.problem import Problem
from treerules.learn.evidence import tallies
from treerules.learn.rules.assemble import schema_of
from treerules.learn.rules.unbinning import threshold
from treerules.learn.trees.grow import GrownTree
from treerules.learn.trees.paths import value_test
from treerules.learn.trees.routing import compacted, route
from treerules.model.conditions import And, Compare, Condition, IsMissing
from treerules.model.schema import InputType
from treerules.model.tree import Tree, known_values

_NO_NODE = -1


def freeze(tree: GrownTree, problem: Problem, table: LabelledTable) -> Tree:
    """With the rows that each leaf decides. `problem` is `table`, binned."""
    tree = compacted(tree)
    frozen, order = freeze_uncounted(tree, problem.bins, table)
    if problem.grid.rare_as_missing.any():  # the bins do not tell a rare category from a blank, but the rules do
        return frozen
    numbers = np.zeros(len(tree.parents) + 1, np.int64)  # the last is for _NO_NODE
    numbers[order] = np.arange(len(order))
    deciders = np.where(tree.n_children > 0, 0, numbers[:-1])[route(tree, problem, divide=False).nodes]
    return with_tallies(frozen, *tallies(deciders, len(order), table))


def leaf_tallies(engine: TreeEngine, table: LabelledTable) -> tuple[Ints, Floats | None]:
    """Per node and class, the cases that its rule decides, and their weight. The root stands for the default."""
    stops = engine.stops(table.columns_by_name, len(table))
    is_leaf = np.array([not children for children in engine.tree.children])
    return tallies(np.where(is_leaf[stops], stops, 0), len(is_leaf), table)


def with_tallies(tree: Tree, cases: Ints, weights: Floats | None) -> Tree:
    weighed = None if weights is None else array("d", weights.tobytes())
    return replace(tree, decided_rows=array("q", cases.tobytes()), decided_weights=weighed)


def freeze_uncounted(tree: GrownTree, bins: list[Bins], table: LabelledTable) -> tuple[Tree, Ints]:
    """The tree, and the node of `tree` that each of its nodes comes from. `table` gives the inputs and classes."""
    first_children, n_children = tree.first_children.tolist(), tree.n_children.tolist()
    splits = np.flatnonzero(tree.n_children)
    clauses = dict(zip(splits.tolist(), tree.clauses[tree.first_children[splits]].tolist(), strict=True))

    @cache
    def branches(size: int, column: int, kind: int, cut: int, *mask: int) -> list[Condition]:
        return _branches(bins[column], size, kind, cut, mask)

    sources, parents, tests, children = [0], [0], [], []
    for number, node in enumerate(sources):  # grows as it goes
        if node not in clauses:
            children.append(range(0))
            continue
        own = branches(n_children[node], *clauses[node])
        children.append(range(len(sources), len(sources) + len(own)))
        sources += range(first_children[node], first_children[node] + n_children[node])
        sources += [_NO_NODE] * (len(own) - n_children[node])
        parents += [number] * len(own)
        tests += own
    order = np.array(sources)
    weights = np.where(order[:, None] == _NO_NODE, 0.0, tree.tied_totals()[order])
    filled = weights[np.where(weights.any(axis=1), np.arange(len(order)), parents)]
    # From the shares, as predicted probabilities are, so that the two cannot round differently.
    labels = (filled / filled.sum(axis=1, keepdims=True)).argmax(axis=1)
    frozen = Tree(
        schema_of(table),
        table.classes,
        tuple(tests),
        tuple(children),
        tuple(labels.tolist()),
        array("d", weights.tobytes()),
    )
    return frozen, order


def _branches(bins: Bins, size: int, kind: int, cut: int, mask: tuple[int, ...]) -> list[Condition]:
    """The conditions of a split whose first branch has this clause. There may be one more than `size`."""
    item = bins.input
    if kind == MISSING:
        return [IsMissing(item.name), IsMissing(item.name, negated=True)]
    if kind == AT_MOST or item.type is InputType.NUMBER:
        cuts = [threshold(bins, own) for own in ([cut] if kind == AT_MOST else range(size - 1))]
        uppers = [Compare(item.name, "<=", value) for value in cuts]
        lowers = [Compare(item.name, ">", value) for value in cuts]
        return [uppers[0], *map(And, zip(lowers, uppers[1:], strict=False)), lowers[-1]]
    values, positions = known_values(item), bins.highs.tolist()
    if bins.scale != NOMINAL:  # a level that no row has joins the next, as it does at a cut
        ends = [position + 1 for position in positions[:-1]]
        return [value_test(item, values[a:b]) for a, b in zip([0, *ends], [*ends, len(values)], strict=True)]
    if size == 2:
        group = [values[position] for code, position in enumerate(positions) if mask[code >> 6] >> (code & 63) & 1]
        return [value_test(item, group), value_test(item, group, negated=True)]
    seen = [values[position] for position in positions]
    others = [value_test(item, seen, negated=True)] if len(seen) < len(values) else []
    return [*(value_test(item, [value]) for value in seen), *others]
