"""`DecisionTree`: the public face of a fitted tree."""

from dataclasses import replace
from functools import cached_property
from typing import Any

from treerules.analysis.drift.profile import Profile, count_gaps, with_profile
from treerules.data.columns import LabelledTable
from treerules.engine.tree import TreeEngine
from treerules.formats.pictures.tree_views import tree_dot, tree_html, tree_text
from treerules.learn.trees.paths import path_rules
from treerules.model.purpose import Purpose
from treerules.model.tree import Tree
from treerules.ruleset import RuleSet


class DecisionTree:
    """An immutable tree. The methods that show it cut it off below `max_depth`, and say what they leave out."""

    def __init__(self, model: Tree, purpose: Purpose | None = None, gaps: Profile | None = None) -> None:
        self._model, self._purpose, self._gaps = model, purpose or Purpose(), gaps

    def with_rows_seen(self, table: LabelledTable) -> "DecisionTree":
        """A copy whose rules record the blanks of `table`, which must hold the rows that the tree counted."""
        gaps = count_gaps(self._model.schema.inputs, table.columns_by_name, len(table), table.counts)
        return DecisionTree(self._model, self._purpose, gaps)

    @property
    def model(self) -> Tree:
        """The frozen nodes."""
        return self._model

    @property
    def n_leaves(self) -> int:
        return self._model.n_leaves

    @property
    def depth(self) -> int:
        return self._model.depth

    @cached_property
    def engine(self) -> TreeEngine:
        return TreeEngine(self._model)

    def to_rules(self) -> RuleSet:
        """A rule per leaf. They give the tree's answer for every row whose tested values are there and known."""
        model = replace(path_rules(self._model), purpose=self._purpose)
        return RuleSet(with_profile(model, self._gaps) if self._gaps and model.default.counts else model)

    def to_text(self, max_depth: int | None = None) -> str:
        return tree_text(self._model, max_depth)

    def to_graphviz(self, max_depth: int | None = None) -> str:
        """The tree in the DOT language."""
        return tree_dot(self._model, max_depth)

    def plot(self, ax: Any = None, max_depth: int | None = None) -> Any:
        """Draw with matplotlib, by default as deep as stays readable. Returns the Axes."""
        from treerules.formats.pictures.tree_plot import plot_tree

        return plot_tree(self._model, ax, max_depth)

    def _repr_html_(self) -> str:
        return tree_html(self._model)

    def __reduce__(self) -> tuple[Any, ...]:
        return DecisionTree, (self._model, self._purpose, self._gaps)

    def __str__(self) -> str:
        return self.to_text().rstrip("\n")

    def __repr__(self) -> str:
        return f"<DecisionTree: {self.n_leaves} {'leaf' if self.n_leaves == 1 else 'leaves'}, depth {self.depth}>"
