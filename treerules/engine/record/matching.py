"""Python expressions for conditions, and lines that find the first true rule."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import cache
from typing import Any

from treerules.engine.index import Block
from treerules.engine.record.program import Program, as_tuple
from treerules.model.algebra.axes import MISSING, Axis, RangeAxis, edges, members
from treerules.model.algebra.formulas import TRUTH_CELLS, DerivedTest, Formula, Space
from treerules.model.conditions import OPPOSITE, CompareNames, Condition, TextMatch
from treerules.model.schema import InputType
from treerules.model.tolerance import MOST_SLACK

_MOST_CELLS_SPELT_OUT = 100  # a binary search written as comparisons beats `bisect`, but takes time to compile
_BRANCHES_BEFORE_BISECT = 16  # so with more cells, only its first steps are written out
_MOST_RANGES_TRIED = 4
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
_MATCHES = {"contains": "{1} in {0}", "starts with": "{0}.startswith({1})", "ends with": "{0}.endswith({1})"}
# With the slack {2}, as `tolerance.equal` has it.
_INEXACT = {
    "<": "{0} + {2} < {1}",
    "<=": "{0} - {2} <= {1}",
    ">": "{0} - {2} > {1}",
    ">=": "{0} + {2} >= {1}",
    "=": "{0} - (e := {2}) <= {1} <= {0} + e",
    "!=": "({0} - (e := {2}) > {1} or {0} + e < {1})",
}


def try_in_turn(program: Program, block: Block) -> None:
    """Tests rule after rule, and sets `found` to the first true one's position, or to -1."""
    with program.block("while True:"):
        for position, formula in enumerate(block.formulas):
            program.add(f"if {holds(program, block.space, formula)}: found = {position}; break")
        program.add("found = -1; break")


def look_up(program: Program, block: Block) -> None:
    """Sets `found` from the index: `Block.true_rules`, unrolled. Some rule tests something, and none is unexpanded."""
    size = (len(block.boxes) + 7) // 8

    @cache
    def mirrored(slots: int) -> int:
        """Python finds the highest bit at once, but the lowest only by making two more long integers."""
        return int.from_bytes(slots.to_bytes(size, "little").translate(_MIRRORED), "big")

    for number, (position, masks) in enumerate(block.masks.items()):
        allowed = by_cell(program, _axis_value(program, position), block.space.axes[position], [*map(mirrored, masks)])
        program.add(f"slots {'&=' if number else '='} {allowed}")
    owners = [-1] * (1 + 8 * size - len(block.owners)) + block.owners[::-1]
    program.add(f"found = {program.constant(owners)}[slots.bit_length()]")


def axis_values(program: Program) -> str:
    """The argument of `Block.true_rules`."""
    layout = program.layout
    return as_tuple([_axis_value(program, axis) for axis in range(len(layout.items) + len(layout.derived))])


def by_cell(program: Program, v: str, axis: Axis, table: Sequence[Any]) -> str:
    """The entry of `table` for the cell that `v` is in."""
    if not isinstance(axis, RangeAxis):
        return f"{program.constant(table)}[{v}]"
    changes = [1, *(cell for cell in range(2, axis.size) if table[cell] != table[cell - 1])]
    if axis.input.type is not InputType.NUMBER:
        return f"{program.constant(table)}[{_cell(program, v, axis)}]"
    most_bisected = 1 if len(changes) <= _MOST_CELLS_SPELT_OUT else len(changes) // _BRANCHES_BEFORE_BISECT + 1

    def search(cells: list[int]) -> str:
        if len(cells) > most_bisected:
            start = program.constant(axis.starts[cells[middle := len(cells) // 2] - 1])
            return f"({search(cells[:middle])} if {v} < {start} else {search(cells[middle:])})"
        if cells[1:]:
            starts = program.constant([axis.starts[cell - 1] + 0.0 for cell in cells[1:]])  # copies lie close together
            entries = program.constant([table[cell] for cell in cells])
            entry = f"{entries}[{program.constant(bisect_right)}({starts}, {v})]"
        else:
            entry = program.constant(table[cells[0]])
        if cells[-1] == changes[-1] and table[0] != table[-1]:  # NaN fails every `<`, so it ends up here
            return f"({entry} if {v} == {v} else {program.constant(table[0])})"
        return entry

    return search(changes)


def conditions_hold(program: Program, conditions: list[Condition]) -> list[str]:
    """For each of these parts of the model, whether it is true."""
    exact = [program.layout.exact(condition) for condition in conditions]
    space = program.layout.space(exact) if exact else Space(())
    return [holds(program, space, space.formula(condition)) for condition in exact]


def holds(program: Program, space: Space, formula: Formula) -> str:
    layout, parts = program.layout, []
    for axis, cells in sorted(formula.bounds, key=lambda bound: _expected_cost(space, formula, *bound)):
        if axis < len(layout.items):
            parts.append(_within(program, f"v{axis}", space.axes[axis], cells))
        else:
            test = layout.derived[axis - len(layout.items)]
            wanted = [truth for truth in (True, False) if cells >> TRUTH_CELLS[truth] & 1]
            parts.append(f"({' or '.join(_derived(program, test, truth) for truth in wanted)})")
    parts += [holds(program, space, part) for part in formula.parts]
    return f"({(' and ' if formula.conjunctive else ' or ').join(parts) or formula.conjunctive})"


def _expected_cost(space: Space, formula: Formula, axis: int, cells: int) -> float:
    """Of settling the formula by this test. Cuts lie where values do, so all cells count as equally likely."""
    own = space.axes[axis]
    share = (cells >> 1).bit_count() / own.size
    cost = 1 if isinstance(own, RangeAxis) else 2  # a set takes longer than a comparison
    return cost / (1 - share if formula.conjunctive else share + 1 / own.size)


def _axis_value(program: Program, axis: int) -> str:
    layout = program.layout
    if axis < len(layout.items):
        return f"v{axis}"
    test = layout.derived[axis - len(layout.items)]
    options = (f"{TRUTH_CELLS[truth]} if {_derived(program, test, truth)} else " for truth in (False, True))
    return f"({''.join(options)}{TRUTH_CELLS[None]})"


def _derived(program: Program, test: DerivedTest, truth: bool) -> str:
    """Whether the test has this truth value."""
    if isinstance(test, TextMatch):
        x = program.variable(test.name, "x")
        return (
            f"({x} is not None and {'not ' * (not truth)}{_MATCHES[test.op].format(x, program.constant(test.needle))})"
        )
    return f"({_compare_names(program, test, test.op if truth else OPPOSITE[test.op])})"


def _compare_names(program: Program, test: CompareNames, op: str) -> str:
    layout, names = program.layout, (test.name, test.other)
    item = layout.items[layout.positions[test.name]]
    a, b = map(program.variable, names)
    python_op = "==" if op == "=" else op
    if slacks := [program.variable(name, "e") for name in names if name in layout.model.tolerance.scales]:
        return _INEXACT[op].format(a, b, f"min({' + '.join(slacks)}, {MOST_SLACK})" if slacks[1:] else slacks[0])
    if item.type is InputType.NUMBER:
        return f"{a} < {b} or {a} > {b}" if op == "!=" else f"{a} {python_op} {b}"
    if item.type in (InputType.DATE, InputType.DATETIME, InputType.TIME):
        return f"{a} == {a} and {b} == {b} and {a} {python_op} {b}"
    if item.type is InputType.BOOLEAN:
        return f"{a} and {b} and {a} {python_op} {b}"
    if op in ("=", "!="):
        a, b = (program.variable(name, "x") for name in names)
        return f"{a} is not None and {b} is not None and {a} {python_op} {b}"
    other = layout.items[layout.positions[test.other]]
    nan = float("nan")
    ranks = ([nan, *(float(item.positions.get(value, nan)) for value in own.categories), nan] for own in (item, other))
    return f" {op} ".join(f"{program.constant(own)}[{v}]" for own, v in zip(ranks, (a, b), strict=True))


def _cell(program: Program, v: str, axis: RangeAxis) -> str:
    return f"({program.constant(bisect_right)}({program.constant(axis.starts)}, {v}) if {v} == {v} else 0)"


def _within(program: Program, v: str, axis: Axis, cells: int) -> str:
    if not isinstance(axis, RangeAxis):
        if cells.bit_count() == 1:
            return f"{v} == {cells.bit_length() - 1}"
        if 2 * cells.bit_count() <= axis.size:
            return f"{v} in {program.constant(frozenset(members(cells)))}"
        return f"{v} not in {program.constant(frozenset(members(axis.possible & ~cells)))}"
    ends = list(edges(cells & ~MISSING))
    if len(ends) > 2 * _MOST_RANGES_TRIED:
        return f"{_cell(program, v, axis)} in {program.constant(frozenset(members(cells)))}"
    options = [f"{v} != {v}"] if cells & MISSING else []
    for first, stop in zip(ends[::2], ends[1::2], strict=True):
        tests = [f"{v} >= {program.constant(axis.starts[first - 1])}"] if first > 1 else []
        tests += [f"{v} < {program.constant(axis.starts[stop - 1])}"] if stop < axis.size else []
        if not tests or axis.input.type is not InputType.NUMBER:  # a date cannot be compared with NaN
            tests.insert(0, f"{v} == {v}")
        options.append(" and ".join(tests))
    return f"({' or '.join(options) or False})"
