"""Which rules of a decision table can match one record."""

from collections.abc import Iterator
from dataclasses import replace

from treerules.formats.lowering import by_input, lower
from treerules.model.algebra.axes import MISSING, Axis, ListAxis, make_axis, members, run
from treerules.model.algebra.formulas import NEVER, Space, derived_tests, group_tests
from treerules.model.algebra.prefilter import FormulaIndex
from treerules.model.conditions import And, Condition, IsMissing, Or, iter_tests
from treerules.model.rules import RuleModel
from treerules.model.schema import Input, InputType

MAX_RULES = 20_000  # the work takes a bit for each pair


def overlapping_pairs(model: RuleModel) -> Iterator[tuple[int, int]]:
    """Pairs of positions. It is exact if each cell tests one input against values; otherwise it gives too many."""
    cells: dict[str, list[Condition]] = {}
    rows: list[list[Condition]] = []
    for rule in model.rules:
        rows.append([])
        for name, parts in by_input(lower(rule.condition, model.schema)).items():
            if name is not None:
                rows[-1] += (plain := [part for part in parts if not derived_tests([part])])
                cells.setdefault(name, []).extend(plain)
    inputs = {item.name: item for item in model.used_inputs}
    space = Space(_axis(inputs.get(name, Input(name, InputType.NUMBER)), own) for name, own in cells.items() if own)
    formulas = [space.formula(And(tuple(row))) for row in rows]
    index = FormulaIndex(space, formulas)
    for second, formula in enumerate(formulas):
        for first in reversed(list(members(index.overlapping(formula, 0 if formula == NEVER else run(0, second))))):
            if space.all_of(formulas[first], formula) != NEVER:
                yield first, second


def _axis(item: Input, cells: list[Condition]) -> Axis:
    """A table's cells overlap or not by what they say, whatever limits the input has besides."""
    axis = make_axis(replace(item, required=False, valid=None, missing_markers=()), group_tests(cells)[item.name])
    if isinstance(axis, ListAxis) and (axis.other is None or (item.categories and not item.open)):
        # A table that lists an input's values says nothing about others, nor about a missing one unless a cell asks.
        asked = any(isinstance(t, IsMissing) for cell in cells if not isinstance(cell, Or) for t in iter_tests(cell))
        axis.possible = run(1, len(axis.values) + 1) | MISSING * asked
    return axis
