"""A short list of rules as steps on bytes: one for each row and input, which says what cell the value is in."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treerules.engine.index import Block
from treerules.engine.table import kernels
from treerules.engine.table.array_index import column_name, stored_starts
from treerules.engine.table.calculations import cells_of_codes
from treerules.engine.table.kernels import AND, DECIDE, FILL, OR, Locator, as_codes, as_read_only
from treerules.model.algebra.axes import Axis, ListAxis, RangeAxis, edges, first_member, members, run
from treerules.model.algebra.formulas import Formula

_BYTE = 256
_START_COST, _INDEX_COST = 3, 150  # in steps: comparing with one start, and looking one input up in the index


class Scan:
    """Tries every rule on every row, from the last rule to the first, so that the first true one is left.

    The work array has a line for each input, then one for the decider, then one for each level of `and` and `or`.
    A step `(action, target, source, low, high)` tests line `source` for a range of bytes, which may wrap round.
    """

    dtype, cells_at_once = np.uint8, 6_500_000

    def __init__(self, block: Block, default: int) -> None:
        tested: dict[int, set[int]] = {}
        for axis, cells in (bound for formula in block.formulas for bound in formula.all_bounds()):
            tested.setdefault(axis, set()).add(cells)
        self._lines = {axis: line for line, axis in enumerate(tested)}
        self.locators: dict[str, Locator] = {}
        self._cells: dict[int, list[int]] = {}
        for axis, sets in tested.items():
            self.locators[column_name(block, axis)], self._cells[axis] = _in_bytes(block.space.axes[axis], sets)
        decider = len(tested)
        steps = [(FILL, decider, 0, default, 0)]
        for position, formula in reversed([*enumerate(block.formulas)]):
            steps += [*self._steps(formula, decider + 1), (DECIDE, decider, decider + 1, position, 0)]
        self._program = np.array(steps, np.int32)
        self.n_lines = 1 + max(step[1] for step in steps)
        n_starts = sum(own.size for axis in tested if isinstance(own := block.space.axes[axis], RangeAxis))
        fits = all(len(cells) <= _BYTE for cells in self._cells.values())
        self.pays = fits and len(steps) + _START_COST * n_starts <= _INDEX_COST * (len(tested) + 2)

    def match(self, lines: NDArray[Any], found: NDArray[np.int32]) -> None:
        kernels.run_steps(self._program, lines, len(self._lines), found)

    def _steps(self, formula: Formula, line: int) -> Iterator[tuple[int, int, int, int, int]]:
        """They leave 1 in this line where the formula holds, and use the lines after it."""
        action = AND if formula.conjunctive else OR
        yield FILL, line, 0, formula.conjunctive, 0
        for axis, cells in formula.bounds:
            ends = [*edges(sum(1 << byte for byte, cell in enumerate(self._cells[axis]) if cells >> cell & 1))]
            if formula.conjunctive and not ends:
                yield FILL, line, 0, False, 0
            elif formula.conjunctive:
                ends = [ends[0], *ends[:0:-1]]  # from the first run to the last, and then round each gap
            for low, stop in zip(ends[::2], ends[1::2], strict=True):
                yield action, line, self._lines[axis], low, stop - 1
        for part in formula.parts:
            yield from self._steps(part, line + 1)
            yield action, line, line + 1, 1, 1


def scan_if_quicker(block: Block, default: int) -> Scan | None:
    """A decider's position must fit a byte too."""
    return scan if len(block.formulas) == default < _BYTE and (scan := Scan(block, default)).pays else None


def _in_bytes(axis: Axis, sets: set[int]) -> tuple[Locator, list[int]]:
    """What turns values into bytes, and a cell for each byte. The `sets` of cells are all that must be told apart."""
    if isinstance(axis, RangeAxis):
        starts = stored_starts(axis)
        unreached = np.nan if starts.dtype.kind == "f" else np.iinfo(np.int64).max
        starts = np.pad(starts, (0, -len(starts) % kernels.STARTS_AT_ONCE), constant_values=unreached)
        cells = [*range(axis.size)]
        return lambda values, line: kernels.count_starts(as_read_only(starts.dtype.type, values), starts, line), cells
    assert isinstance(axis, ListAxis)
    cells = cells_of_codes(axis, axis.input)
    if len(cells) <= _BYTE:
        return _after_missing, [0, *cells[:-1]]
    alike = [run(0, axis.size)]
    for own in sets:
        alike = [part for group in alike for part in (group & own, group & ~own) if part]
    byte_of = {cell: byte % _BYTE for byte, group in enumerate(alike) for cell in members(group)}
    keys = np.array([byte_of[cell] for cell in cells], np.uint8)
    return lambda codes, line: kernels.rows_of_codes(as_codes(codes), keys, line), [*map(first_member, alike)]


def _after_missing(codes: NDArray[Any], line: NDArray[Any]) -> None:
    np.add(codes, 1, line[: len(codes)].view(np.int8), casting="unsafe")
