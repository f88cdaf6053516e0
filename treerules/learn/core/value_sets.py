"""Whether a set of categories is written with `in` or `not in`, and how many values that lists."""

import numpy as np

from treerules.learn.core.arrays import Ints
from treerules.learn.core.binning import Grid
from treerules.learn.core.clauses import AMONG, COLUMN, KIND, BinRules, copy_words, flip_bin, has_bin
from treerules.learn.core.coverage import RowIndex, clause_rows, near_misses
from treerules.learn.core.problem import Problem
from treerules.support.compiled import kernel, lowest_bit


@kernel
def written_form(clause: Ints, grid: Grid) -> tuple[int, bool]:
    """The number of values that an AMONG clause lists, and whether it is written with `not in`.

    `not in` also admits values never seen in training. So it is used only where it is shorter and
    the set already holds most rows: a narrow set does not speak for the unseen. The bin of pooled
    values does speak for them, and is never listed.
    """
    column, inside, share = clause[COLUMN], 0, 0.0
    for code in range(grid.n_bins[column]):
        if has_bin(clause, code):
            inside += 1
            share += grid.shares[column, code]
    outside = grid.n_bins[column] - inside
    if grid.has_rest[column]:
        return (outside, True) if has_bin(clause, grid.n_bins[column] - 1) else (inside, False)
    if outside < inside and share >= 0.5 and not grid.rare_as_missing[column]:
        return outside, True
    return inside, False


def shorten_value_sets(rules: BinRules, problem: Problem) -> BinRules:
    """Stop listing values that no row meeting the rest of the rule has. Each rule covers the same rows."""
    clauses = rules.clauses.copy()
    _shorten(clauses, rules.starts, int(rules.lengths.max(initial=0)), problem.grid, problem.index)
    return BinRules(clauses, rules.starts, rules.labels)


@kernel
def _shorten(clauses: Ints, starts: Ints, longest: int, grid: Grid, index: RowIndex) -> None:
    n_words = index.planes.shape[1]
    passing, rows = np.empty((longest, n_words), np.int64), np.empty((2, n_words), np.int64)
    forms, seen = np.empty((2, clauses.shape[1]), np.int64), np.empty(grid.shares.shape[1] + 1, np.int64)
    for rule in range(len(starts) - 1):
        own = clauses[starts[rule] : starts[rule + 1]]
        for position in range(len(own)):
            clause_rows(own[position], index, passing[position])
        for position in range(len(own)):
            clause, column = own[position], own[position, COLUMN]
            if clause[KIND] != AMONG or grid.n_bins[column] <= 2:
                continue
            near_misses(passing, len(own), index.planes[-1], rows[0], rows[1])
            for code in range(grid.n_bins[column]):
                seen[code] = 0
            for word in range(n_words):
                bits = rows[0, word] | (rows[1, word] & ~passing[position, word])
                while bits:
                    seen[grid.codes[column, word * 64 + lowest_bit(bits)]] = 1
                    bits &= bits - 1
            for form in range(2):  # without the unseen values, and with them
                copy_words(clause, forms[form])
                for code in range(grid.n_bins[column]):
                    if not seen[code] and has_bin(clause, code) != form:
                        flip_bin(forms[form], code)
            copy_words(forms[int(written_form(forms[1], grid)[0] < written_form(forms[0], grid)[0])], clause)
            clause_rows(clause, index, passing[position])
