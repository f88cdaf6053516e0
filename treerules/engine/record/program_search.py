"""Two ways for a `Program` to find the deciding rule. Each leaves its position in `found`, or -1 for the default."""

from bisect import bisect_right

from treerules.engine.index import Block
from treerules.engine.record.program import Program
from treerules.model.algebra.axes import MISSING, Axis, RangeAxis, members
from treerules.model.algebra.formulas import Formula
from treerules.model.schema import InputType

_MOST_CELLS_SPELT_OUT = 100  # a binary search written as comparisons beats `bisect`, but takes time to compile
_MOST_RANGES_TRIED = 4


def try_in_turn(program: Program, block: Block) -> list[str]:
    def holds(formula: Formula) -> str:
        parts = [_within(program, f"v{axis}", block.space.axes[axis], cells) for axis, cells in formula.bounds]
        parts += map(holds, formula.parts)
        return f"({(' and ' if formula.conjunctive else ' or ').join(parts) or formula.conjunctive})"

    tries = [f"    if {holds(formula)}: found = {position}; break" for position, formula in enumerate(block.formulas)]
    return ["while True:", *tries, "    found = -1; break"]


def look_up(program: Program, block: Block) -> list[str]:
    """`Block.true_rules`, unrolled and cut short at the first rule. No rule may be unexpanded."""
    lines = [f"slots = {program.constant((1 << len(block.boxes)) - 1)}"]
    for position, masks in block.masks.items():
        v, axis = f"v{position}", block.space.axes[position]
        if not isinstance(axis, RangeAxis):
            mask = f"{program.constant(masks)}[{v}]"
        elif axis.input.type is InputType.NUMBER and axis.size <= _MOST_CELLS_SPELT_OUT:
            mask = _binary_search(program, v, axis, masks, 1, axis.size)
        else:
            mask = f"{program.constant(masks)}[{_cell(program, v, axis)}]"
        lines.append(f"slots &= {mask}")
    return [*lines, f"found = {program.constant([-1, *block.owners])}[(slots & -slots).bit_length()]"]


def _cell(program: Program, v: str, axis: RangeAxis) -> str:
    return f"({program.constant(bisect_right)}({program.constant(axis.starts)}, {v}) if {v} == {v} else 0)"


def _binary_search(program: Program, v: str, axis: RangeAxis, masks: list[int], first: int, stop: int) -> str:
    if stop - first > 1:
        middle = (first + stop) // 2
        below, above = (_binary_search(program, v, axis, masks, *half) for half in ((first, middle), (middle, stop)))
        return f"({below} if {v} < {program.constant(axis.starts[middle - 1])} else {above})"
    if stop == axis.size:  # NaN is less than nothing, so it ends up here
        return f"({program.constant(masks[first])} if {v} == {v} else {program.constant(masks[0])})"
    return program.constant(masks[first])


def _within(program: Program, v: str, axis: Axis, cells: int) -> str:
    if not isinstance(axis, RangeAxis):
        if cells.bit_count() == 1:
            return f"{v} == {cells.bit_length() - 1}"
        if 2 * cells.bit_count() <= axis.size:
            return f"{v} in {program.constant(frozenset(members(cells)))}"
        return f"{v} not in {program.constant(frozenset(members(axis.possible & ~cells)))}"
    present = cells & ~MISSING
    edges = list(members(present ^ (present << 1)))
    if len(edges) > 2 * _MOST_RANGES_TRIED:
        return f"{_cell(program, v, axis)} in {program.constant(frozenset(members(cells)))}"
    options = [f"{v} != {v}"] if cells & MISSING else []
    for first, stop in zip(edges[::2], edges[1::2], strict=True):
        tests = [f"{v} >= {program.constant(axis.starts[first - 1])}"] if first > 1 else []
        tests += [f"{v} < {program.constant(axis.starts[stop - 1])}"] if stop < axis.size else []
        if not tests or axis.input.type is not InputType.NUMBER:  # a date cannot be compared with NaN
            tests.insert(0, f"{v} == {v}")
        options.append(" and ".join(tests))
    return f"({' or '.join(options) or False})"
